"""Builders of the report's sections. One that does not apply to a study returns None."""
