"""Creation and updating of the project's virtual environment."""

import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
import venv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path

from installer.system import SetupError, SystemDependency, install_dependencies, print_status


def _has_ensurepip() -> bool:
    invalidate_caches()
    return find_spec("ensurepip") is not None


# Debian and Ubuntu package this part of the standard library separately.
ENSUREPIP = SystemDependency(
    "Python's ensurepip", f"python3.{sys.version_info.minor}-venv", "python3-pip", _has_ensurepip
)


class VirtualEnvironment:
    """The environment in `root / name`, with the packages that constraints.txt pins."""

    def __init__(self, root: Path, name: str = ".venv") -> None:
        self.root = root
        self.directory = root / name
        self.python = self.get_program_path("python")
        # Deleted before any change, so that an interrupted set-up is never taken as complete.
        self._stamp_path = self.directory / "receipt.txt"

    def get_program_path(self, name: str) -> Path:
        if sys.platform == "win32":
            return self.directory / "Scripts" / f"{name}.exe"
        return self.directory / "bin" / name

    def get_variables(self) -> dict[str, str]:
        """Return `os.environ` without the variables that could shadow the pinned packages."""
        variables = {
            name: value
            for name, value in os.environ.items()
            if name not in ("PYTHONPATH", "PYTHONHOME")
        }
        if sys.platform == "darwin":
            # XGBoost looks for Homebrew's OpenMP. As a fallback, it can use scikit-learn's.
            openmp_directories = self.directory.glob("lib/*/site-packages/sklearn/.dylibs")
            variables.setdefault(
                "DYLD_FALLBACK_LIBRARY_PATH", ":".join(map(str, openmp_directories))
            )
        return variables

    def prepare(
        self, *, include_dev_tools: bool, dependencies: Sequence[SystemDependency] = ()
    ) -> None:
        """Install the system `dependencies`, then create or update the environment if needed."""
        if self._get_installed_target() is None and not find_spec("pip"):
            # In the same call, so that an administrator is asked only once.
            dependencies = [*dependencies, ENSUREPIP]
        install_dependencies(dependencies)
        target = ".[dev]" if include_dev_tools else "."
        sufficient_targets = (target, ".[dev]")
        if self._get_installed_target() in sufficient_targets:
            return
        with _lock_file(self.root / ".venv.lock"):
            installed_target = self._get_installed_target()
            fingerprint = self._compute_fingerprint()
            if installed_target in sufficient_targets:
                return
            print_status(
                f"Setting up {self.directory}. This needs the internet and can take a few minutes."
            )
            if installed_target is None:
                self._create_environment()
            self._stamp_path.unlink(missing_ok=True)
            self._install_packages(target)
            self._stamp_path.write_text(f"{fingerprint} {target}")

    def _get_installed_target(self) -> str | None:
        """Return the last set-up's pip target, or None if it did not finish or is out of date."""
        if not (self._stamp_path.is_file() and self.python.exists()):
            return None
        fingerprint, _separator, target = self._stamp_path.read_text().partition(" ")
        return target if fingerprint == self._compute_fingerprint() else None

    def _compute_fingerprint(self) -> str:
        pyproject = tomllib.loads((self.root / "pyproject.toml").read_text(encoding="utf-8"))
        # An environment holds absolute paths to itself and to its Python.
        inputs = (
            self.root,
            os.path.realpath(sys.base_prefix),
            sys.version_info[:2],
            pyproject["project"],
            pyproject["tool"]["setuptools"],
            (self.root / "constraints.txt").read_bytes(),
        )
        return hashlib.sha256(ascii(inputs).encode()).hexdigest()

    def _create_environment(self) -> None:
        if self.directory.is_symlink():
            self.directory.unlink()
        elif self.directory.exists():
            self._stamp_path.unlink(missing_ok=True)
            shutil.rmtree(self.directory)
        venv.create(self.directory, symlinks=sys.platform != "win32")
        # Using the base interpreter's pip needs no privileges, so try it before a system package.
        pip_command = [sys.executable, "-m", "pip", "--python", str(self.python), "install", "pip"]
        if not ENSUREPIP.is_installed() and find_spec("pip") and self._try_command(pip_command):
            return
        install_dependencies([ENSUREPIP])
        if not self._try_command([str(self.python), "-m", "ensurepip"]):
            raise SetupError(
                f"pip could not be added to {self.directory}; the cause is shown above."
            )

    def _install_packages(self, target: str) -> None:
        pip_command = [str(self.python), "-m", "pip", "--disable-pip-version-check", "install"]
        # If a package has no wheel, fail at once instead of compiling for an hour.
        options = ["--no-user", "--only-binary=:all:", "--constraint=constraints.txt"]
        if not self._try_command([*pip_command, *options, "--editable", target]):
            raise SetupError(
                "The Python packages could not be installed; the cause is shown above. Check the "
                "internet connection and the free disk space, then run the same command again."
            )

    def _try_command(self, command: list[str]) -> bool:
        # stdout is reserved for the application's output.
        exit_code = subprocess.call(
            command, cwd=self.root, env=self.get_variables(), stdin=subprocess.DEVNULL, stdout=2
        )
        return exit_code == 0


@contextmanager
def _lock_file(path: Path) -> Iterator[None]:
    """Hold an exclusive lock, or a concurrent set-up would treat this one as interrupted."""
    with path.open("w") as stream:
        if sys.platform == "win32":
            import msvcrt

            while True:
                # Each attempt times out after ten seconds.
                with suppress(OSError):
                    msvcrt.locking(stream.fileno(), msvcrt.LK_LOCK, 1)
                    break
        else:
            import fcntl

            fcntl.flock(stream, fcntl.LOCK_EX)
        yield
