"""The directory for one user's preferences and autosaves."""

import os
from pathlib import Path

import platformdirs


def get_state_directory() -> Path:
    """Return `PERMANENCIA_STATE` if it is set, or else the platform's user state directory."""
    return Path(
        os.environ.get("PERMANENCIA_STATE") or platformdirs.user_state_path("Permanencia", False)
    )
