"""One directory with two executables: `permanencia-window`, and `permanencia` for the console."""

import sys
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs

ROOT = Path(CONF["specpath"])
sys.path.insert(0, str(ROOT))

from installer import contents, windows  # noqa: E402
from installer.licences import write_licences  # noqa: E402

# Imports inside functions are found too, and spawned processes run these same executables.
analysis = Analysis(
    [str(ROOT / "main.py")],
    pathex=[str(ROOT)],
    # PyInstaller has no hook for XGBoost or imbalanced-learn, which read these when imported.
    binaries=collect_dynamic_libs("xgboost"),
    datas=[
        *collect_data_files("xgboost", includes=["VERSION"]),
        *collect_data_files("imblearn", includes=["VERSION.txt"]),
        *((str(path), str(path.parent.relative_to(ROOT))) for path in contents.list_resources()),
    ],
    # These are imported by name.
    hiddenimports=[
        *(f"gui.pages.{page.parent.name}.page" for page in ROOT.glob("gui/pages/*/page.py")),
        *(
            f"engine.services.handlers.{module.stem}"
            for module in ROOT.glob("engine/services/handlers/[a-z]*.py")
        ),
        "engine.services.server",
    ],
    hooksconfig={"matplotlib": {"backends": ["Agg", "SVG"]}},
    excludes=contents.EXCLUDED_MODULES,
)
analysis.binaries = [
    (destination, contents.resolve_library_source(destination, source), kind)
    for destination, source, kind in analysis.binaries
]
analysis.exclude_system_libraries(contents.BUNDLED_SYSTEM_LIBRARIES)
bundled_entries = [
    entry for entry in (*analysis.binaries, *analysis.datas) if contents.is_bundled(entry[0])
]
# This hook gives every process a temporary font cache: each start would scan the fonts again, and
# each worker that is killed would leave a directory behind.
scripts = [entry for entry in analysis.scripts if entry[0] != "pyi_rth_mplconfig"]
if sys.platform == "linux":
    # Run it after PyInstaller's own hooks and before main.py.
    hook_path = ROOT / "installer" / "linux" / "restore_environment.py"
    scripts.insert(-1, (hook_path.stem, str(hook_path), "PYSOURCE"))
module_archive = PYZ(analysis.pure)
# The names differ by more than case, which Windows and macOS ignore.
executables = [
    EXE(
        module_archive,
        scripts,
        exclude_binaries=True,
        name=name,
        console=console,
        upx=False,
        **(windows.build_exe_options(name) if sys.platform == "win32" else {}),
    )
    for name, console in [("permanencia-window", False), ("permanencia", True)]
]
collection = COLLECT(*executables, bundled_entries, name="permanencia", upx=False)
sources = [Path(entry[1]) for entry in (*bundled_entries, *analysis.pure, *scripts) if entry[1]]
write_licences(sources, Path(collection.name, "licences"))
