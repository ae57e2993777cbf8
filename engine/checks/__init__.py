"""Checks that precede a run, and assignment of the role of each column."""
