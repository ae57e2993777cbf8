"""Qt's system dependencies on Linux: shared libraries, a font and a display.

The tables map each library that PySide6 and its platform plugins link to (`readelf -d`), and that
its wheel does not bundle, to its Debian package. On Windows and macOS the wheel bundles them all.
"""

import ctypes
import os
import sys
from functools import partial

from installer.system import SetupError, SystemDependency

LIBRARIES = {
    "libdbus-1.so.3": "libdbus-1-3",
    "libEGL.so.1": "libegl1",
    "libfontconfig.so.1": "libfontconfig1",
    "libfreetype.so.6": "libfreetype6",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgthread-2.0.so.0": "libglib2.0-0",
    "libstdc++.so.6": "libstdc++6",
    "libX11.so.6": "libx11-6",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libzstd.so.1": "libzstd1",
}
PLATFORM_LIBRARIES = {
    "xcb": {
        "libX11-xcb.so.1": "libx11-xcb1",
        "libxcb.so.1": "libxcb1",
        "libxcb-cursor.so.0": "libxcb-cursor0",
        "libxcb-icccm.so.4": "libxcb-icccm4",
        "libxcb-image.so.0": "libxcb-image0",
        "libxcb-keysyms.so.1": "libxcb-keysyms1",
        "libxcb-randr.so.0": "libxcb-randr0",
        "libxcb-render.so.0": "libxcb-render0",
        "libxcb-render-util.so.0": "libxcb-render-util0",
        "libxcb-shape.so.0": "libxcb-shape0",
        "libxcb-shm.so.0": "libxcb-shm0",
        "libxcb-sync.so.1": "libxcb-sync1",
        "libxcb-util.so.1": "libxcb-util1",
        "libxcb-xfixes.so.0": "libxcb-xfixes0",
        "libxcb-xkb.so.1": "libxcb-xkb1",
        "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    },
    "wayland": {
        "libwayland-client.so.0": "libwayland-client0",
        "libwayland-cursor.so.0": "libwayland-cursor0",
    },
}


def get_requested_platform() -> str:
    """Return the first plugin named in QT_QPA_PLATFORM, without its options, or "" if unset."""
    return os.environ.get("QT_QPA_PLATFORM", "").split(";")[0].split(":")[0]


def resolve_window_platform() -> str:
    """Return the platform plugin that Qt will use on Linux, or "" on other systems.

    Raise `SetupError` if there is no usable display, in which case Qt would abort.
    """
    if sys.platform != "linux":
        return ""
    platform = get_requested_platform() or (
        "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    )
    if platform == "xcb":
        if not os.environ.get("DISPLAY"):
            raise _create_display_error("There is no display to open the window on.")
        if _can_load_library("libxcb.so.1") and not _can_connect_to_display():
            raise _create_display_error(f"The display “{os.environ['DISPLAY']}” cannot be opened.")
    return platform


def list_dependencies(platform: str) -> list[SystemDependency]:
    """Return the system dependencies of Qt with the platform plugin `platform`."""
    if sys.platform != "linux":
        return []
    # RPM systems find a package by the library it provides, whatever the package's name.
    libraries = [
        SystemDependency(name, package, f"{name}()(64bit)", partial(_can_load_library, name))
        for name, package in (LIBRARIES | PLATFORM_LIBRARIES.get(platform, {})).items()
    ]
    return [
        *libraries,
        SystemDependency("a font", "fonts-dejavu-core", "font(dejavusans)", _has_font),
    ]


def _create_display_error(cause: str) -> SetupError:
    return SetupError(
        f"{cause} Start Permanencia from a desktop, or use its commands, which need no display:"
        "\n\n  python3 installer/bootstrap.py app --help"
    )


def _can_load_library(library_name: str) -> bool:
    try:
        ctypes.CDLL(library_name)
    except OSError:
        return False
    return True


def _has_font() -> bool:
    """Query fontconfig, as Qt does. Without a font, Qt draws every character as a box."""
    if not _can_load_library("libfontconfig.so.1"):
        return False
    fontconfig = ctypes.CDLL("libfontconfig.so.1")
    # Rescan, since a font may have been installed since the last call.
    fontconfig.FcInitReinitialize()
    # The first field of an FcFontSet is its font count.
    fontconfig.FcConfigGetFonts.restype = ctypes.POINTER(ctypes.c_int)
    font_set = fontconfig.FcConfigGetFonts(None, 0)
    return bool(font_set and font_set[0])


def _can_connect_to_display() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    has_error = xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    return not has_error
