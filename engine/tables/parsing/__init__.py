"""Parsers for cell text: numbers, dates, terms, keys, ordinal scales and missing markers."""
