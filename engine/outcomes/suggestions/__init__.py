"""Default outcome rules and aggregates, inferred from a table."""
