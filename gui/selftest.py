"""Self-test of the main window. It runs in a child process, since Qt aborts if it cannot start."""

import os
import sys
from pathlib import Path

from engine.api.selftest_check import CheckSkippedError, SelfTestCheck, assert_equal, format_error
from engine.core.child_process import ChildProcess, PipeConnection
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import LOCALES, _

_DISPLAY_ENV_VARS = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
_TIMEOUT_SECONDS = 300


def _check_window(_directory: Path) -> None:
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_ENV_VARS)):
        raise CheckSkippedError(_("There is no screen."))
    child = ChildProcess(_run_child_process)
    try:
        has_reply = child.pipe.poll(_TIMEOUT_SECONDS)
        error_message = child.pipe.recv() if has_reply else _("The window did not answer.")
    except EOFError, OSError:
        error_message = _("Qt stopped before the window was ready.")
    finally:
        child.kill()
    if error_message:
        raise create_input_error(FindingCode.SELFTEST_FAILED, error_message)


WINDOW_CHECK = SelfTestCheck(_("Open the window"), _check_window)


def _run_child_process(pipe: PipeConnection) -> None:
    """Run the smoke test, and send its error message, or None on success, through `pipe`."""
    try:
        _run_window_smoke_test()
    except Exception as error:
        pipe.send(format_error(error))
    else:
        pipe.send(None)


def _run_window_smoke_test() -> None:
    from PySide6.QtCore import QLibraryInfo, QLocale, QTranslator
    from PySide6.QtWidgets import QApplication

    from engine.api.requests.data import GetImportSummary
    from engine.config.document import StudyDocument
    from engine.config.recipe_file import SAMPLES
    from gui.main_window import MainWindow
    from gui.theme import apply_theme

    application = QApplication(["permanencia"])
    translations_directory = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    expected_locales = [locale for language, locale in LOCALES.items() if language != "en"]
    loaded_locales = [
        locale_name
        for locale_name in expected_locales
        if QTranslator().load(QLocale(locale_name), "qtbase", "_", translations_directory)
    ]
    assert_equal(loaded_locales, expected_locales)
    apply_theme(application)
    # The icon is an SVG file, which requires a Qt plugin.
    assert_equal(application.windowIcon().pixmap(32).isNull(), False)

    window, results, sample_config = MainWindow(), [], SAMPLES[0].load_config()

    def record_result(result: object) -> None:
        results.append(result)
        application.exit()

    window.show()
    # A round trip through the client's thread and the engine's process.
    window.engine_client.submit_request(
        window,
        GetImportSummary(StudyDocument(config=sample_config)),
        lambda summary: record_result(summary.is_synthetic),
        record_result,
    )
    application.exec()
    window.close()
    assert_equal(results, [True])
