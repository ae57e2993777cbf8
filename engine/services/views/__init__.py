"""Builds response objects from the engine's data."""
