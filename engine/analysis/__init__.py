"""Statistics and decisions computed from held-out predictions."""
