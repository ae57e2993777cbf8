"""Sets Permanencia up in a virtual environment, if that is needed, and then:

  python3 installer/bootstrap.py app [ARGS]           opens the window, or runs a command
  python3 installer/bootstrap.py test [PYTEST ARGS]   runs the tests
  python3 installer/bootstrap.py lint                 checks style, types and imports
  python3 installer/bootstrap.py build [--portable]   makes the files to install from, in dist/

See docs/installation.md."""

import os
import signal
import subprocess
import sys
from pathlib import Path

# This file uses only syntax that older Pythons can parse, so that they reach this check.
if sys.version_info < (3, 14):  # noqa: UP036
    sys.exit("Permanencia needs Python 3.14 or later. This is " + sys.version.split()[0] + ".")

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from installer import qt  # noqa: E402
from installer.environment import VirtualEnvironment  # noqa: E402
from installer.interpreter import find_freezing_python, has_shared_libpython  # noqa: E402
from installer.system import SetupError, print_status, require_program  # noqa: E402

USAGE_EXIT_CODE = 2
INTERRUPT_EXIT_CODE = 130
LINT_COMMANDS = [
    ["ruff", "check", "."],
    ["ruff", "format", "--check", "."],
    ["mypy"],
    ["lint-imports"],
]
# Tests start their own worker processes, so more than four would only compete for memory.
PARALLEL_PYTEST_OPTIONS = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]


def run_app(environment: VirtualEnvironment, arguments: list[str]) -> int:
    # The same condition as in main.py. A command needs neither a display nor Qt's libraries.
    if not arguments or (len(arguments) == 1 and Path(arguments[0]).is_file()):
        environment.prepare(
            include_dev_tools=False, dependencies=qt.list_dependencies(qt.resolve_window_platform())
        )
        # Check again: connecting to the display needs libxcb, which may have just been installed.
        qt.resolve_window_platform()
    else:
        environment.prepare(include_dev_tools=False)
    return _exec_python(environment, [str(environment.root / "main.py"), *arguments])


def run_tests(environment: VirtualEnvironment, arguments: list[str]) -> int:
    environment.prepare(
        include_dev_tools=True,
        dependencies=qt.list_dependencies(qt.get_requested_platform() or "offscreen"),
    )
    os.chdir(environment.root)
    return _exec_python(environment, ["-m", "pytest", *PARALLEL_PYTEST_OPTIONS, *arguments])


def run_build(environment: VirtualEnvironment, arguments: list[str]) -> int:
    if not has_shared_libpython():
        if (python := find_freezing_python()) is None:
            raise SetupError(
                "PyInstaller needs a Python with a shared libpython, and this one has none. Put a "
                "python3.15 or python3.14 that has one on PATH, then run the same command again."
            )
        print_status(f"This Python has no shared libpython, so the build uses {python}.")
        os.execv(python, [python, __file__, "build", *arguments])
    # PyInstaller finds libraries with objdump, and can bundle only those that are installed.
    build_tools = (
        [require_program("objdump", "binutils", "binutils")] if sys.platform == "linux" else []
    )
    environment.prepare(
        include_dev_tools=True,
        dependencies=[*build_tools, *qt.list_dependencies("xcb"), *qt.list_dependencies("wayland")],
    )
    os.chdir(environment.root)
    return _exec_python(environment, ["-m", "installer.build", *arguments])


def run_linters(environment: VirtualEnvironment) -> int:
    environment.prepare(include_dev_tools=True)
    failed_commands = []
    for linter, *arguments in LINT_COMMANDS:
        command_line = " ".join([linter, *arguments])
        print_status("== " + command_line)
        command = [str(environment.get_program_path(linter)), *arguments]
        if subprocess.call(command, cwd=environment.root, env=environment.get_variables()):
            failed_commands.append(command_line)
    if failed_commands:
        print_status("Failed: " + "; ".join(failed_commands))
    return 1 if failed_commands else 0


def main(arguments: list[str]) -> int:
    environment = VirtualEnvironment(ROOT)
    try:
        if arguments[:1] == ["app"]:
            return run_app(environment, arguments[1:])
        if arguments[:1] == ["test"]:
            return run_tests(environment, arguments[1:])
        if arguments[:1] == ["build"]:
            return run_build(VirtualEnvironment(ROOT, ".venv-build"), arguments[1:])
        if arguments == ["lint"]:
            return run_linters(environment)
    except (SetupError, OSError) as error:
        print_status(str(error))
        return 1
    except KeyboardInterrupt:
        print_status("Cancelled.")
        return INTERRUPT_EXIT_CODE
    print_status(__doc__)
    return 0 if arguments in (["-h"], ["--help"]) else USAGE_EXIT_CODE


def _exec_python(environment: VirtualEnvironment, arguments: list[str]) -> int:
    """Replace this process with the environment's Python, which then owns signals and exit code."""
    command = [str(environment.python), *arguments]
    if sys.platform != "win32":
        os.execve(command[0], command, environment.get_variables())
    # Windows has no true exec. The child also receives Ctrl+C, and handles it.
    signal.signal(signal.SIGINT, lambda _signal_number, _frame: None)
    return subprocess.call(command, env=environment.get_variables())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
