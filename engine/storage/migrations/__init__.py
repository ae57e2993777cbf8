"""JSON-to-JSON steps between formats. They import nothing from the rest of the engine."""
