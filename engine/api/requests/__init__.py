"""Typed requests. `engine.services.handlers` has a module of the same name for each one here."""
