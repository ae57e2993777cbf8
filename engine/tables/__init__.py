"""Reads source files into one typed table."""
