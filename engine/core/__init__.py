"""Errors, findings, messages and utilities that every other package may import."""
