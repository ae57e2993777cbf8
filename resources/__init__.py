"""Samples, translations and icons shipped with the program."""
