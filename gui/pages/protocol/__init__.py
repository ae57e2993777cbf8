"""The Protocol page."""
