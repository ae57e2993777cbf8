"""Search for a Python with a shared libpython, which PyInstaller needs and some builds lack.

Run as a script, this exits with 0 if the running interpreter has one.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

# In order of preference.
PYTHON_VERSIONS = ("3.15", "3.14")


def has_shared_libpython() -> bool:
    """Look for the file, since `Py_ENABLE_SHARED` is wrong in both directions on conda's builds."""
    if sys.platform == "win32" or sysconfig.get_config_var("PYTHONFRAMEWORK"):
        return True
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}"
    directories = (Path(sysconfig.get_config_var("LIBDIR")), Path(sys.base_prefix, "lib"))
    return any(
        (directory / f"{name}{suffix}").exists()
        for directory in directories
        for suffix in (".so.1.0", ".so", ".dylib")
    )


def find_freezing_python() -> str | None:
    """Return the newest supported interpreter on PATH that has a shared libpython."""
    for version in PYTHON_VERSIONS:
        # Every match is tried, because a version manager's shim can hide a usable one.
        matches = (shutil.which(f"python{version}", path=entry) for entry in os.get_exec_path())
        for executable in filter(None, matches):
            if subprocess.run([executable, "-I", __file__], capture_output=True).returncode == 0:
                return executable
    return None


if __name__ == "__main__":
    sys.exit(not has_shared_libpython())
