"""Install the programs that the CI checks need and the bootstrap does not install."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from installer.system import SetupError, install_dependencies, require_program

TOOLS = [
    require_program("git", "git", "git"),
    require_program("strace", "strace", "strace"),
    require_program("update-desktop-database", "desktop-file-utils", "desktop-file-utils"),
    require_program("update-mime-database", "shared-mime-info", "shared-mime-info"),
    require_program("gio", "libglib2.0-bin", "glib2"),
    require_program("xauth", "xauth", "xorg-x11-xauth"),
    require_program("xvfb-run", "xvfb", "xorg-x11-server-Xvfb"),
]

try:
    install_dependencies(TOOLS)
except SetupError as error:
    sys.exit(str(error))
