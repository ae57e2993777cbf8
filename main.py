"""Entry point: opens the main window, or runs a command.

Worker processes import this module again on startup, so it imports no third-party library.
"""

import multiprocessing
import os
import signal
import sys
from pathlib import Path

from engine.core.warning_filters import hide_library_warnings


def _should_open_in_gui(path: Path) -> bool:
    """Return whether `path` is a file, or a missing study file, which the window reports."""
    return path.is_file() or path.suffix == ".permanencia"


def main() -> None:
    multiprocessing.freeze_support()
    hide_library_warnings()
    arguments = sys.argv[1:]
    if arguments == ["selftest"]:
        from engine.cli.selftest import run_selftest
        from gui.selftest import WINDOW_CHECK

        sys.exit(run_selftest(WINDOW_CHECK))
    # A double click, or a drop on the icon, passes a single file path.
    if arguments and not (len(arguments) == 1 and _should_open_in_gui(Path(arguments[0]))):
        try:
            from engine.cli.entry_point import run_command

            sys.exit(run_command(arguments))
        except KeyboardInterrupt:
            # During the imports, before `run_command` can handle it.
            sys.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            # The reader closed the pipe, as `head` does. A normal exit would flush and fail again.
            os._exit(1)
    from gui.application import run_application

    sys.exit(run_application(sys.argv))


if __name__ == "__main__":
    main()
