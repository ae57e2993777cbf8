"""Set-up and packaging of a checkout. The set-up uses only the standard library."""
