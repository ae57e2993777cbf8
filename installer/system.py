"""Installation of missing system packages, or instructions for an administrator."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass


class SetupError(Exception):
    """A set-up failure. Its message gives the cause and the fix, and needs no traceback."""


@dataclass(frozen=True)
class SystemDependency:
    """A program, library or font, with the packages that provide it."""

    name: str
    debian_package: str
    rpm_package: str
    is_installed: Callable[[], bool]


def require_program(name: str, debian_package: str, rpm_package: str) -> SystemDependency:
    """Return a dependency on the executable `name` being on PATH."""
    return SystemDependency(name, debian_package, rpm_package, lambda: bool(shutil.which(name)))


def print_status(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def install_dependencies(dependencies: Sequence[SystemDependency]) -> None:
    """Install the missing `dependencies`, or raise `SetupError` with instructions."""
    if not (missing_dependencies := _find_missing(dependencies)):
        return
    commands = _build_install_commands(missing_dependencies)
    if commands and (prefix := _get_root_prefix()) is not None:
        print_status(f"Installing system packages: {shlex.join(commands[-1])}")
        # Exit codes are ignored: one unreachable repository fails an otherwise usable update.
        for command in commands:
            noninteractive_command = [*prefix, "env", "DEBIAN_FRONTEND=noninteractive", *command]
            subprocess.call(noninteractive_command, stdin=subprocess.DEVNULL, stdout=2)
        missing_dependencies = _find_missing(missing_dependencies)
    if missing_dependencies:
        raise SetupError(_format_install_advice(missing_dependencies))


def _find_missing(dependencies: Sequence[SystemDependency]) -> list[SystemDependency]:
    by_name = {dependency.name: dependency for dependency in dependencies}
    return [dependency for dependency in by_name.values() if not dependency.is_installed()]


def _build_install_commands(dependencies: Sequence[SystemDependency]) -> list[list[str]]:
    if shutil.which("apt-get"):
        packages = sorted({dependency.debian_package for dependency in dependencies})
        return [
            ["apt-get", "update"],
            ["apt-get", "install", "-y", "--no-install-recommends", *packages],
        ]
    for package_manager in ("dnf", "zypper"):
        if shutil.which(package_manager):
            packages = [dependency.rpm_package for dependency in dependencies]
            return [[package_manager, "install", "-y", *packages]]
    return []


def _get_root_prefix() -> list[str] | None:
    """Return the prefix that runs a command as root, or None if there is no way to do so."""
    if sys.platform != "win32" and os.geteuid() == 0:
        return []
    if not shutil.which("sudo"):
        return None
    # Without a terminal, sudo must not prompt for a password.
    return ["sudo"] if os.isatty(0) else ["sudo", "-n"]


def _format_install_advice(missing_dependencies: Sequence[SystemDependency]) -> str:
    names = ", ".join(dependency.name for dependency in missing_dependencies)
    summary = f"This computer lacks {names}."
    if commands := _build_install_commands(missing_dependencies):
        command_line = " && ".join(map(shlex.join, commands))
        instruction = "Ask an administrator to run this as root, then try again:"
        return f"{summary}\n{instruction}\n\n  {command_line}"
    return f"{summary}\nInstall the system packages that provide them, then try again."
