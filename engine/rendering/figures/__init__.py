"""Matplotlib figures of charts, shared by the window and the exported files."""
