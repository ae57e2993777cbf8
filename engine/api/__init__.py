"""The types that the window and the engine exchange. Imports no numerical library."""
