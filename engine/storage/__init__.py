"""The study file, autosaves and checkpoints."""
