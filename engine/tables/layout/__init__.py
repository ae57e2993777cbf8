"""Locates the table among the titles, totals and notes of a sheet."""
