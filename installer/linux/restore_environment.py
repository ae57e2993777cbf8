"""Runtime hook that removes PyInstaller's library paths from the environment after start-up.

A spreadsheet program or PDF viewer that Permanencia starts must not load the bundled libraries.
"""

import os

for name in ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
    os.environ.pop(name, None)
if original_library_path := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
    os.environ["LD_LIBRARY_PATH"] = original_library_path
# Worker processes would otherwise expect to inherit the removed variables.
os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
