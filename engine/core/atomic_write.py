"""Atomic replacement of one file, or of a set of files in one directory.

Temporary paths are named `.permanencia-HOST-PID-RANDOM.SUFFIX`. They may hold student data, so a
later write to the same directory removes those that a killed process left.
"""

import errno
import hashlib
import json
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import psutil

from engine.core.errors import StorageError, create_error
from engine.core.file_operations import (
    BACKUP_SUFFIX,
    copy_acl,
    create_file,
    move_file,
    remove_file,
    replace_file,
    retry_while_locked,
    sync_directory,
)
from engine.core.finding_codes import FindingCode
from engine.core.messages import _

_PREFIX = ".permanencia-"
_TEMPORARY_SUFFIX = ".part"
_STAGING_SUFFIX = ".staging"
_JOURNAL_NAME = "journal.json"

_MAX_TEMPORARY_AGE_SECONDS = 24 * 60 * 60
# A journal exists only while files are being renamed. The margin allows for clock skew.
_MAX_JOURNAL_AGE_SECONDS = 10 * 60

# Stems of the temporary paths that this process is using.
_active_stems: set[str] = set()


def write_output_file(
    source_paths: Iterable[Path],
    path: Path,
    content: bytes,
    *,
    is_private: bool = False,
    before_replace: Callable[[], None] | None = None,
) -> None:
    """Call `write_bytes_atomically`, or raise `StorageError` if `path` is in `source_paths`."""
    _check_not_source(source_paths, path)
    write_bytes_atomically(path, content, is_private=is_private, before_replace=before_replace)


def write_bytes_atomically(
    path: Path,
    content: bytes,
    *,
    is_private: bool = False,
    before_replace: Callable[[], None] | None = None,
) -> None:
    """Write `content` to `path`, or to its target if `path` is a symbolic link.

    An existing file keeps its mode, and its ACL on Windows. A new file gets mode 0600 if
    `is_private`. `before_replace` is called after the temporary file is flushed, just before each
    attempt to replace the target, and cancels the write by raising.

    Raise `StorageError` for a read-only target or any `OSError`. After an exception the target is
    unchanged and the temporary file is removed.
    """
    with _convert_os_errors(path):
        target = _resolve_link(path)
        existing_mode = get_writable_mode(target)
        _remove_abandoned_files(target.parent)
        with _reserve_path(target.parent, _TEMPORARY_SUFFIX) as temporary_path:
            try:
                create_file(temporary_path, content, is_private=is_private, mode=existing_mode)
                retry_while_locked(partial(replace_file, temporary_path, target), before_replace)
            finally:
                with suppress(OSError):
                    if not _is_half_replaced(temporary_path):
                        retry_while_locked(partial(remove_file, temporary_path))
        sync_directory(target.parent)


def write_output_files(
    source_paths: Iterable[Path],
    directory: Path,
    contents: Mapping[str, bytes],
    *,
    private_names: Collection[str],
) -> None:
    """Write `contents` (file name to bytes) to `directory`, replacing all files or none.

    Old and new files are never in `directory` together. Old files are moved aside in the reverse
    order of `contents` and new ones are moved in in order, so the last file is present only in a
    complete set. Files in `private_names` get mode 0600; the others keep their existing mode.

    Any exception rolls the write back; after a kill, `restore_interrupted_write` does. Raise
    `StorageError` if a file is in `source_paths`, is read-only or cannot be written.
    """
    _check_file_names(contents)
    restore_interrupted_write(directory)
    source_paths = tuple(source_paths)
    for name in contents:
        _check_not_source(source_paths, directory / name)
    with _convert_os_errors(directory), _reserve_path(directory, _STAGING_SUFFIX) as staging_path:
        directory.mkdir(parents=True, exist_ok=True)
        staging = _StagingDirectory(staging_path)
        try:
            staging.stage_files(contents, private_names)
            staging.install_files(list(contents))
        except BaseException:
            # If the rollback fails too, the journal and the old files stay for a later restore.
            with suppress(OSError):
                staging.roll_back()
                staging.remove()
            raise
        staging.remove()


def restore_interrupted_write(directory: Path) -> None:
    """Restore one complete set of files in `directory` after a killed `write_output_files`.

    Keep the new set if all of it was moved in, and otherwise restore the old one. Do nothing if no
    write was interrupted or `directory` does not exist. Raise `StorageError` if a file cannot be
    moved, or if another process may still be replacing the set.
    """
    with _convert_os_errors(directory):
        for staging in _list_staging_directories(directory):
            with suppress(FileNotFoundError):  # Its owner has finished since the listing.
                if staging.has_journal():
                    if not _is_abandoned(staging.path, _MAX_JOURNAL_AGE_SECONDS):
                        raise _create_concurrent_write_error(directory)
                elif not _is_abandoned(staging.path, _MAX_TEMPORARY_AGE_SECONDS):
                    continue
            if staging.path.exists():
                staging.recover()


class _StagingDirectory:
    """The subdirectory in which `write_output_files` keeps `new/`, `old/` and a journal.

    The journal lists the file names. It is created before the first file is moved, and deleted to
    commit the write or to end a rollback. Without it, the subdirectory holds nothing of value.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._new_directory = path / "new"
        self._old_directory = path / "old"
        self._journal_path = path / _JOURNAL_NAME

    def has_journal(self) -> bool:
        # Path.exists would report an I/O error as an absent journal.
        return _JOURNAL_NAME in _list_names(self.path)

    def stage_files(self, contents: Mapping[str, bytes], private_names: Collection[str]) -> None:
        # On Windows, mode 0700 sets an owner-only ACL that every file would keep when moved out.
        self.path.mkdir(mode=0o777 if sys.platform == "win32" else 0o700)
        self._new_directory.mkdir()
        self._old_directory.mkdir()
        for name, content in contents.items():
            target = self._get_target(name)
            new_path = self._new_directory / name
            is_private = name in private_names
            with _convert_os_errors(target):
                existing_mode = get_writable_mode(target)
                mode = None if is_private else existing_mode
                create_file(new_path, content, is_private=is_private, mode=mode)
                if existing_mode is not None:
                    copy_acl(target, new_path)
        sync_directory(self._new_directory)

    def install_files(self, names: list[str]) -> None:
        temporary_path = self._journal_path.with_suffix(_TEMPORARY_SUFFIX)
        create_file(temporary_path, json.dumps(names).encode(), is_private=True)
        move_file(temporary_path, self._journal_path)
        sync_directory(self.path)
        # Each writer creates its journal before it looks for others, so at most one continues.
        for other in _list_staging_directories(self.path.parent):
            with suppress(FileNotFoundError, PermissionError):
                if other.path != self.path and other.has_journal():
                    raise _create_concurrent_write_error(self.path.parent)
        for name in reversed(names):
            target = self._get_target(name)
            with _convert_os_errors(target), suppress(FileNotFoundError):
                move_file(target, self._old_directory / name)
        sync_directory(self._old_directory)
        for name in names:
            target = self._get_target(name)
            with _convert_os_errors(target):
                move_file(self._new_directory / name, target)
        sync_directory(self.path.parent)
        self._delete_journal()

    def recover(self) -> None:
        if self.has_journal() and not _list_names(self._new_directory):
            self._delete_journal()
        self.roll_back()
        self.remove()

    def roll_back(self) -> None:
        """Undo the renames in reverse order. An interrupted rollback can be run again."""
        if not self.has_journal():
            return
        names = json.loads(self._journal_path.read_bytes())
        _check_file_names(names)
        staged_names = _list_names(self._new_directory)
        for name in reversed(names):
            if name not in staged_names:
                try:
                    move_file(self._get_target(name), self._new_directory / name)
                except FileNotFoundError:
                    # The user deleted it. Without this marker, a second rollback would take the
                    # restored old file for the new one.
                    (self._new_directory / name).touch()
        old_names = _list_names(self._old_directory)
        for name in names:
            if name in old_names:
                target = self._get_target(name)
                if target.exists():  # It was saved after the kill, and belongs to neither set.
                    move_file(target, target.with_stem(f"{target.stem}-{os.urandom(4).hex()}"))
                move_file(self._old_directory / name, target)
        sync_directory(self.path.parent)
        self._delete_journal()

    def remove(self) -> None:
        for path in self.path.glob("*/*"):
            with suppress(OSError):
                retry_while_locked(partial(remove_file, path))
        shutil.rmtree(self.path, ignore_errors=True)

    def _delete_journal(self) -> None:
        try:
            retry_while_locked(self._journal_path.unlink)
        except OSError:
            # A network share can report an error for a deletion that it performed.
            if self.has_journal():
                raise
        sync_directory(self.path)

    def _get_target(self, name: str) -> Path:
        return _resolve_link(self.path.parent / name)


def _list_staging_directories(directory: Path) -> list[_StagingDirectory]:
    """Return the staging directories in `directory`, except those private to other users."""
    return [
        _StagingDirectory(path)
        for path in directory.glob(f"{_PREFIX}*{_STAGING_SUFFIX}")
        if path.is_dir(follow_symlinks=False) and os.access(path, os.R_OK)
    ]


def _list_names(directory: Path) -> set[str]:
    return {path.name for path in directory.iterdir()}


def _check_file_names(names: Iterable[str]) -> None:
    for name in names:
        if name in ("", "..") or Path(name).name != name:
            raise ValueError(f"Expected a file name without a directory, got {name!r}")


def _check_not_source(source_paths: Iterable[Path], path: Path) -> None:
    if path.exists() and any(map(path.samefile, filter(Path.exists, source_paths))):
        message = _("“{name}” is the study's own data. Choose another name.", name=path.name)
        raise create_error(StorageError, FindingCode.WOULD_OVERWRITE_DATA, message)


def get_writable_mode(path: Path) -> int | None:
    """Return the permission bits of `path`, or None if it is absent. Raise if it is read-only."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):
        error_number = errno.EISDIR if stat.S_ISDIR(mode) else errno.EINVAL
        raise OSError(error_number, os.strerror(error_number))
    # os.access is always true for root, so the mode is checked too.
    if not (mode & 0o222 and os.access(path, os.W_OK)):
        message = _(
            "“{name}” is read-only. Save under another name or in another folder, or turn off "
            "“Read-only” in the file's properties and try again.",
            name=path.name,
        )
        raise create_error(StorageError, FindingCode.READ_ONLY_FILE, message)
    return stat.S_IMODE(mode)


def _create_concurrent_write_error(directory: Path) -> StorageError:
    message = _(
        "Another copy of Permanencia may be saving in “{folder}”. Try again in ten minutes, or "
        "choose another folder.",
        folder=str(directory),
    )
    return create_error(StorageError, FindingCode.CANNOT_SAVE, message)


@contextmanager
def _convert_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = _(
            "“{name}” could not be saved ({cause}). If it is open in Excel, close it and try "
            "again; otherwise choose another folder.",
            name=path.name,
            cause=error.strerror or "",
        )
        raise create_error(StorageError, FindingCode.CANNOT_SAVE, message) from error


def _resolve_link(path: Path) -> Path:
    return path.resolve() if path.is_symlink() else path


@cache
def _get_host_id() -> str:
    # On Windows, platform.node queries WMI, which is slow and aborts the process under Wine.
    if sys.platform == "win32":
        host_name = os.environ.get("COMPUTERNAME", "")
    else:
        host_name = os.uname().nodename
    return hashlib.sha256(os.fsencode(host_name)).hexdigest()[:8]


@contextmanager
def _reserve_path(directory: Path, suffix: str) -> Iterator[Path]:
    """Yield a unique path that `_is_abandoned` treats as in use until the block ends."""
    stem = f"{_PREFIX}{_get_host_id()}-{os.getpid()}-{os.urandom(4).hex()}"
    _active_stems.add(stem)
    try:
        yield directory / f"{stem}{suffix}"
    finally:
        _active_stems.discard(stem)


def _is_abandoned(path: Path, max_age_seconds: float) -> bool:
    """Return whether the write that created `path` has ended on this host, or `path` is old."""
    match path.stem.removeprefix(_PREFIX).split("-"):
        case [host_id, pid, _random] if host_id == _get_host_id() and pid.isdecimal():
            if int(pid) == os.getpid():
                return path.stem not in _active_stems
            if not _is_process_running(int(pid)):
                return True
    # A process id means nothing on another host, and may have been reused on this one.
    return time.time() - path.lstat().st_mtime > max_age_seconds


def _is_process_running(pid: int) -> bool:
    try:
        if sys.platform == "win32":  # It has no zombies.
            return psutil.pid_exists(pid)
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


def _is_half_replaced(path: Path) -> bool:
    """Return whether ReplaceFileW stopped between its renames, leaving the only copies here."""
    return all(path.with_suffix(suffix).exists() for suffix in (_TEMPORARY_SUFFIX, BACKUP_SUFFIX))


def _remove_abandoned_files(directory: Path) -> None:
    for path in directory.glob(f"{_PREFIX}*"):
        if path.suffix in (_TEMPORARY_SUFFIX, BACKUP_SUFFIX) and not _is_half_replaced(path):
            with suppress(OSError):
                if _is_abandoned(path, _MAX_TEMPORARY_AGE_SECONDS):
                    remove_file(path)
