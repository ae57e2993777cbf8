"""Generators of the synthetic samples, with fixed seeds. Run `python -m tools.samples`."""
