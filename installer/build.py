"""Freeze the program and package it for this system in dist/, with checksums."""

import argparse
import hashlib
import platform
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterable
from pathlib import Path

from engine.core.version import VERSION
from installer import windows
from installer.contents import ROOT
from installer.system import SetupError, print_status

DIST_DIRECTORY = ROOT / "dist"
PROGRAM_DIRECTORY = DIST_DIRECTORY / "permanencia"
CHECKSUM_FILE_NAME = "SHA256SUMS"
_SYSTEM_NAMES = {"darwin": "macos", "win32": "windows"}


def build_distribution(*, is_portable: bool) -> None:
    """Build the archive, and on Windows the installer too unless `is_portable`."""
    needs_installer = sys.platform == "win32" and not is_portable
    # Check the tools first, since freezing takes minutes.
    if needs_installer:
        windows.find_nsis()
    if sys.platform == "linux" and not shutil.which("dpkg-query"):
        raise SetupError("Build on Debian or Ubuntu: the system's licences are found with dpkg.")
    for stale_path in (
        *DIST_DIRECTORY.glob("permanencia-*-*-*"),
        DIST_DIRECTORY / CHECKSUM_FILE_NAME,
    ):
        stale_path.unlink(missing_ok=True)
    options = ["--noconfirm", "--clean", "--log-level=WARN"]
    freeze_command = [sys.executable, "-m", "PyInstaller", *options, "pyinstaller.spec"]
    print_status("Freezing the program. This takes a few minutes.")
    subprocess.run(freeze_command, cwd=ROOT, check=True)
    if sys.platform == "linux":
        _strip_debugging_symbols()
        shutil.copy(ROOT / "installer" / "linux" / "install.sh", PROGRAM_DIRECTORY)

    system_name = _SYSTEM_NAMES.get(sys.platform, sys.platform)
    stem = DIST_DIRECTORY / f"permanencia-{VERSION}-{system_name}-{platform.machine().lower()}"
    artifacts = [_create_zip(stem) if sys.platform == "win32" else _create_tar(stem)]
    if needs_installer:
        artifacts.append(Path(f"{stem}-setup.exe"))
        windows.build_installer(PROGRAM_DIRECTORY, artifacts[-1])
    write_checksums(artifacts, DIST_DIRECTORY / CHECKSUM_FILE_NAME)
    for path in (PROGRAM_DIRECTORY, *artifacts):
        size_bytes = sum(
            file.lstat().st_size for file in (path, *path.rglob("*")) if not file.is_dir()
        )
        print_status(f"{size_bytes / 1e6:5.0f} MB  {path}")


def write_checksums(paths: Iterable[Path], output_path: Path) -> None:
    """Write the digests of `paths` in the format that `sha256sum --check` reads."""
    lines = []
    for path in paths:
        with path.open("rb") as stream:
            lines.append(f"{hashlib.file_digest(stream, 'sha256').hexdigest()}  {path.name}\n")
    output_path.write_text("".join(lines), encoding="utf-8", newline="\n")


def _strip_debugging_symbols() -> None:
    """Strip selected libraries only: stripping breaks those that were patched for their wheel."""
    patterns = ("libpython*", "python3*/lib-dynload/*.so", "kiwisolver/*.so")
    libraries = [
        path for pattern in patterns for path in (PROGRAM_DIRECTORY / "_internal").glob(pattern)
    ]
    subprocess.run(["strip", "--strip-debug", *libraries], check=True)


def _create_zip(stem: Path) -> Path:
    return Path(shutil.make_archive(str(stem), "zip", DIST_DIRECTORY, PROGRAM_DIRECTORY.name))


def _create_tar(stem: Path) -> Path:
    def normalize_permissions(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        return member

    output_path = Path(f"{stem}.tar.gz")
    with tarfile.open(output_path, "w:gz", compresslevel=6) as archive:
        archive.add(PROGRAM_DIRECTORY, PROGRAM_DIRECTORY.name, filter=normalize_permissions)
    return output_path


def main() -> None:
    parser = argparse.ArgumentParser("bootstrap.py build", description=__doc__)
    parser.add_argument("--portable", action="store_true", help="on Windows, make no installer")
    try:
        build_distribution(is_portable=parser.parse_args().portable)
    except (SetupError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
