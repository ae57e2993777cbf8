"""Parses the bytes of a source file into a grid of cells."""
