"""The `selftest` command: verifies the installation on synthetic data."""

import io
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from engine.api.selftest_check import CheckSkippedError, SelfTestCheck, format_error
from engine.core.messages import Message, _, render_text
from engine.core.version import VERSION

EXIT_FAILED, EXIT_INTERRUPTED = 1, 130


def run_selftest(*extra_checks: SelfTestCheck) -> int:
    """Run the engine's checks and then `extra_checks`, and return the exit code.

    `extra_checks` lets the caller add checks from packages that the engine may not import.
    """
    from engine.cli.selftest_checks import build_engine_checks

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    _print_message(_("Permanencia {version}: self-test on synthetic data", version=VERSION))
    try:
        with TemporaryDirectory(prefix="permanencia-") as directory:
            # Redirect the state directory, so the user's settings and autosaves are not accessed.
            os.environ["PERMANENCIA_STATE"] = str(Path(directory, "state"))
            results = [
                _run_check(check, Path(directory))
                for check in (*build_engine_checks(), *extra_checks)
            ]
    except KeyboardInterrupt:
        _print_message(_("Cancelled."))
        return EXIT_INTERRUPTED
    _print_message(_("The self-test passed.") if all(results) else _("The self-test failed."))
    return 0 if all(results) else EXIT_FAILED


def _run_check(check: SelfTestCheck, directory: Path) -> bool:
    """Run `check` and print its result. Return False if it fails, True if passed or skipped."""
    try:
        check.run(directory)
    except CheckSkippedError as error:
        _print_message(_("Skipped: {check}. {cause}", check=check.title, cause=error.reason))
    except Exception as error:
        _print_message(_("FAILED: {check}. {cause}", check=check.title, cause=format_error(error)))
        return False
    else:
        _print_message(_("Passed: {check}", check=check.title))
    return True


def _print_message(message: Message) -> None:
    print(render_text(message), flush=True)
