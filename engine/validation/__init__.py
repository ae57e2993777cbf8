"""Protocols, splits, and the tasks that fit and test each model."""
