"""Functions that fit each model family."""
