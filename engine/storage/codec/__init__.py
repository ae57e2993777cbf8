"""Converts between the classes in memory and the stored schema."""
