"""The modules, libraries and data files that the frozen program includes and excludes."""

import re
import sys
import tomllib
from pathlib import Path, PurePath

from babel.core import get_global

from engine.core.messages import LOCALES

ROOT = Path(__file__).resolve().parent.parent

EXCLUDED_MODULES = [
    # Development tools, which libraries import optionally.
    *("hypothesis", "mypy", "pygments", "pytest", "rich", "setuptools"),
    # Unused, and large or under the GPL.
    *("curses", "PIL.AvifImagePlugin", "readline", "sqlite3", "tkinter"),
    # The program does not use the network.
    *("PySide6.QtNetwork", "_ssl", "ssl"),
    # Optional, and it would add a library from util-linux.
    "_uuid",
]

# Libraries of Python's own modules that some builds of Python bundle, each with the directory
# of its licence in resources/licences.
INTERPRETER_LIBRARIES = {
    "libbz2": "bzip2",
    "libcrypto": "OpenSSL",
    "libexpat": "Expat",
    "libffi": "libffi",
    "liblzma": "XZ",
    "libmpdec": "mpdecimal",
    "libz": "zlib",
    "libzstd": "Zstandard",
}

# Linux system libraries that a desktop may lack or have in another version. The others are not
# bundled: the desktop's graphics drivers, fonts and dialogs work only with its own copies.
BUNDLED_SYSTEM_LIBRARIES = [
    *(f"libxcb-{part}.so*" for part in ("cursor", "icccm", "image", "keysyms", "render-util")),
    *(f"libxcb-{part}.so*" for part in ("util", "xkb")),
    *(f"lib{name}.so*" for name in ("bz2", "crypto", "ffi", "mpdec", "xkbcommon", "xkbcommon-x11")),
]

# The excluded plugins include a VNC server and a GPL-only virtual keyboard.
_BUNDLED_QT_PLUGIN_PATTERN = re.compile(
    r"(iconengines|platformthemes|styles|wayland-[\w-]+|xcbglintegrations)/"
    r"|imageformats/(lib)?q(gif|ico|jpeg|svg)\."
    r"|platforminputcontexts/lib(compose|ibus)"
    r"|platforms/(lib)?q(cocoa|offscreen|wayland|windows|xcb)\."
)
_UNUSED_QT_LIBRARY_PATTERN = re.compile(
    r"Qt6?(EglF[Ss]|Network|Pdf|Qml|Quick|VirtualKeyboard)|opengl32sw"
)
_UNUSED_DATA_PREFIXES = (
    "matplotlib/mpl-data/sample_data/",
    *(f"sklearn/datasets/{part}/" for part in ("data", "descr", "images", "tests")),
    # The PDF uses matplotlib's fonts, and one of ReportLab's is under the GPL.
    "reportlab/fonts/",
)


def list_resources() -> list[Path]:
    """Return the resource files that pyproject.toml puts in the wheel."""
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    patterns = pyproject["tool"]["setuptools"]["package-data"]["resources"]
    return [path for pattern in patterns for path in (ROOT / "resources").glob(pattern)]


def resolve_library_source(destination: str, source: str) -> str:
    """Return Python's own copy of a library, if any: its modules may not load with an older one."""
    interpreter_copy = Path(sys.base_prefix, "lib", destination)
    is_provided = (
        destination.partition(".")[0] in INTERPRETER_LIBRARIES and interpreter_copy.is_file()
    )
    return str(interpreter_copy) if is_provided else source


def is_bundled(destination: str) -> bool:
    """Return whether to keep the file that PyInstaller would put at `destination`."""
    path = PurePath(destination)
    posix_path = path.as_posix()
    if posix_path.startswith("babel/locale-data/"):
        return path.stem in _list_locales()
    if posix_path.startswith(_UNUSED_DATA_PREFIXES):
        return False
    if posix_path.startswith("PySide6/") and "/translations/" in posix_path:
        return path.stem.removeprefix("qtbase_") in _list_locales()
    if posix_path.startswith("PySide6/") and "/plugins/" in posix_path:
        return bool(_BUNDLED_QT_PLUGIN_PATTERN.match(posix_path.partition("/plugins/")[2]))
    return not _UNUSED_QT_LIBRARY_PATTERN.search(posix_path)


def _list_locales() -> set[str]:
    """Return the program's locales and their CLDR parent locales."""
    locales = {"root"}
    for name in LOCALES.values():
        while name:
            locales.add(name)
            name = get_global("parent_exceptions").get(name, name.rpartition("_")[0])
    return locales
