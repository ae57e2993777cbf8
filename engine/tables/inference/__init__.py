"""Type inference and parsing, from raw cells to typed columns."""
