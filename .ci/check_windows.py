"""Test the zip and the installer in dist/. This installs the program: use a test machine."""

import hashlib
import os
import shutil
import subprocess
import sys
import time
import winreg
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

DIST_DIRECTORY = Path(__file__).resolve().parent.parent / "dist"
UNINSTALL_KEY = r"Software\Microsoft\Windows\CurrentVersion\Uninstall\Permanencia"
EXTENSION_KEY = r"Software\Classes\.permanencia"
PROG_ID_KEY = r"Software\Classes\Permanencia.Study"
SHORTCUT_PATH = Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs/Permanencia.lnk")
INSTALL_DIRECTORY = Path(os.environ["LOCALAPPDATA"], "Programs", "Permanencia")
ENVIRONMENT_WITHOUT_PYTHON = os.environ | {"PATH": str(Path(os.environ["SYSTEMROOT"], "System32"))}
ABORT_EXIT_CODE = 2


def read_registry_value(key: str, name: str = "") -> str | None:
    try:
        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, key) as key_handle:
            return str(winreg.QueryValueEx(key_handle, name)[0])
    except FileNotFoundError:
        return None


def check_zip(archive_path: Path, work_directory: Path) -> None:
    shutil.unpack_archive(archive_path, work_directory)
    executable = work_directory / "permanencia" / "permanencia.exe"
    subprocess.run([executable, "selftest"], env=ENVIRONMENT_WITHOUT_PYTHON, check=True)
    print("The zip passed its self-test.")


def check_installer(installer_path: Path, work_directory: Path) -> None:
    (work_directory / "_internal").mkdir()
    # NSIS requires /D to be the last argument, without quotes.
    assert subprocess.call(f'"{installer_path}" /S /D={work_directory}') == ABORT_EXIT_CODE
    assert (work_directory / "_internal").exists()
    print("Another program's directory was refused.")

    subprocess.run([installer_path, "/S"], check=True)
    window_executable = INSTALL_DIRECTORY / "permanencia-window.exe"
    assert SHORTCUT_PATH.is_file()
    assert read_registry_value(EXTENSION_KEY) == "Permanencia.Study"
    assert (
        read_registry_value(rf"{PROG_ID_KEY}\shell\open\command") == f'"{window_executable}" "%1"'
    )
    subprocess.run([window_executable, "selftest"], env=ENVIRONMENT_WITHOUT_PYTHON, check=True)
    print("The installed program passed its self-test.")

    study_path = INSTALL_DIRECTORY / "my.permanencia"
    outdated_path = INSTALL_DIRECTORY / "_internal" / "outdated.dll"
    study_path.write_text("kept")
    outdated_path.touch()
    with run_in_background(window_executable):
        assert subprocess.call([installer_path, "/S"]) == ABORT_EXIT_CODE
    assert outdated_path.exists()
    subprocess.run([installer_path, "/S"], check=True)
    assert window_executable.exists()
    assert not outdated_path.exists()
    print("The upgrade was refused while the window was open, and then replaced the program.")

    subprocess.run(read_registry_value(UNINSTALL_KEY, "QuietUninstallString") or "", check=True)
    # The uninstaller continues in a copy of itself, and removes this key last.
    for _second in range(120):
        if not read_registry_value(UNINSTALL_KEY, "InstallLocation"):
            break
        time.sleep(1)
    assert list(INSTALL_DIRECTORY.iterdir()) == [study_path]
    assert study_path.read_text() == "kept"
    assert not SHORTCUT_PATH.exists()
    assert not any(
        (
            read_registry_value(EXTENSION_KEY),
            read_registry_value(PROG_ID_KEY),
            read_registry_value(UNINSTALL_KEY, "DisplayName"),
        )
    )
    shutil.rmtree(INSTALL_DIRECTORY)
    print("Uninstalling kept the study.")


@contextmanager
def run_in_background(executable: Path) -> Iterator[None]:
    process = psutil.Popen([executable], env=ENVIRONMENT_WITHOUT_PYTHON)
    try:
        # Long enough for a start-up failure to end the process.
        time.sleep(10)
        assert process.poll() is None
        yield
    finally:
        process_tree = [process, *process.children(recursive=True)]
        for tree_process in process_tree:
            tree_process.kill()
        psutil.wait_procs(process_tree)


if INSTALL_DIRECTORY.exists() or read_registry_value(UNINSTALL_KEY, "InstallLocation"):
    sys.exit("Permanencia is installed for this user, and this check would remove it.")
for line in (DIST_DIRECTORY / "SHA256SUMS").read_text().splitlines():
    digest, name = line.split()
    assert hashlib.sha256((DIST_DIRECTORY / name).read_bytes()).hexdigest() == digest, name
for check, pattern in ((check_zip, "*.zip"), (check_installer, "*-setup.exe")):
    (artifact_path,) = DIST_DIRECTORY.glob(pattern)
    with TemporaryDirectory(prefix="año e ação ") as directory:
        check(artifact_path, Path(directory))
