"""Outcome rules and the label audit."""
