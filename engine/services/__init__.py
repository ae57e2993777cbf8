"""Executes the requests of the window and the command line."""
