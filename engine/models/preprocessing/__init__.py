"""Transformations that are learned from training rows only."""
