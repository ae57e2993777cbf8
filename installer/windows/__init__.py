"""The icon, version resource and NSIS installer for Windows."""

import os
import shutil
import subprocess
from pathlib import Path

from engine.core.version import VERSION
from installer.system import SetupError

DIRECTORY = Path(__file__).resolve().parent
ICON_PATH = DIRECTORY / "permanencia.ico"


def build_exe_options(name: str) -> dict[str, object]:
    """Return the `EXE` options for the icon and version resource that Explorer shows."""
    from PyInstaller.utils.win32 import versioninfo

    version_numbers = (*map(int, VERSION.split(".")), 0)
    version_strings = {
        "FileDescription": "Permanencia",
        "FileVersion": VERSION,
        "OriginalFilename": f"{name}.exe",
        "ProductName": "Permanencia",
        "ProductVersion": VERSION,
    }
    # Language 0x409 is en-US, and code page 0x4B0 is Unicode.
    string_table = versioninfo.StringTable(
        "040904B0", [versioninfo.StringStruct(*pair) for pair in version_strings.items()]
    )
    translation = versioninfo.VarStruct("Translation", [0x409, 0x4B0])
    sections = [versioninfo.StringFileInfo([string_table]), versioninfo.VarFileInfo([translation])]
    version = versioninfo.VSVersionInfo(
        versioninfo.FixedFileInfo(version_numbers, version_numbers), sections
    )
    return {"icon": str(ICON_PATH), "version": version}


def find_nsis() -> str:
    # NSIS's own installer does not add it to PATH.
    default_directory = Path(os.environ.get("PROGRAMFILES(X86)", "/"), "NSIS")
    if executable := shutil.which("makensis") or shutil.which("makensis", path=default_directory):
        return executable
    raise SetupError("The installer needs NSIS 3. Install it, or add --portable for the zip alone.")


def build_installer(program_directory: Path, output_path: Path) -> None:
    definitions = {
        "PROGRAM": program_directory,
        "TARGET": output_path,
        "ICON": ICON_PATH,
        "VERSION": VERSION,
    }
    options = ["-V2", "-WX", "-INPUTCHARSET", "UTF8"]
    options += (f"-D{name}={value}" for name, value in definitions.items())
    subprocess.run([find_nsis(), *options, DIRECTORY / "installer.nsi"], check=True)
