"""One module for each outcome rule."""
