"""Stacking and joining of tables, and codebook labels."""
