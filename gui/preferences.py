"""Per-user settings of the window, stored in an INI file in the state directory."""

from pathlib import Path
from typing import Literal

from PySide6.QtCore import QByteArray, QSettings

from engine.core.state_directory import get_state_directory

PreferenceKey = Literal["language", "theme", "folder", "export_language", "office", "logo"]
_MAX_RECENT_STUDY_COUNT = 6


def get_preference(key: PreferenceKey) -> str:
    """Return the value stored under `key`, or an empty string if there is none."""
    return str(_open_settings().value(key, "", str))


def set_preference(key: PreferenceKey, value: str) -> None:
    _open_settings().setValue(key, value)


def get_recent_studies() -> list[Path]:
    """Return the paths of recent studies, newest first.

    Their existence is not checked, because an unreachable network drive would block the window.
    """
    return [Path(line) for line in str(_open_settings().value("recent", "", str)).splitlines()]


def update_recent_studies(path: Path, is_available: bool = True) -> None:
    """Move `path` to the front of the recent studies, or remove it if not `is_available`."""
    paths = [path] * is_available + [recent for recent in get_recent_studies() if recent != path]
    _open_settings().setValue("recent", "\n".join(map(str, paths[:_MAX_RECENT_STUDY_COUNT])))


def load_window_geometry() -> QByteArray:
    geometry = _open_settings().value("geometry")
    return geometry if isinstance(geometry, QByteArray) else QByteArray()


def save_window_geometry(window_geometry: QByteArray) -> None:
    _open_settings().setValue("geometry", window_geometry)


def _open_settings() -> QSettings:
    return QSettings(str(get_state_directory() / "window.ini"), QSettings.Format.IniFormat)
