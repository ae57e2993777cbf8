"""Response types: summaries for display, never a whole table."""
