"""The Label audit page."""
