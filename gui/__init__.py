"""The Qt user interface. It displays the engine's responses and holds no statistical logic."""
