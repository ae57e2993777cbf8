"""Fitted models as plain data, with the formula that turns each into probabilities."""
