"""Startup of Qt and the main window."""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QApplication

from engine.core.errors import create_internal_error
from gui.dialogs.error_dialog import show_error_dialog
from gui.main_window import MainWindow
from gui.text import apply_language
from gui.theme import apply_theme


def run_application(arguments: Sequence[str]) -> int:
    """Run the event loop and return its exit code. `arguments[1:]` are paths to open."""
    application = QApplication(list(arguments[:1]))
    application.setApplicationName("Permanencia")
    application.setDesktopFileName("permanencia")
    apply_language(application)
    apply_theme(application)
    window = MainWindow()
    sys.excepthook = lambda _error_type, error, _traceback: show_error_dialog(
        window, create_internal_error(error)
    )
    window.show()
    # Otherwise each full garbage collection traverses every class that Qt and pydantic have
    # created, which stalls the event loop.
    gc.freeze()
    for path in arguments[1:]:
        window.document_controller.open_path(Path(path))
    return application.exec()
