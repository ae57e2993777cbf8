"""The user's choices, as frozen and validated models."""
