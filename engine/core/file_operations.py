"""File operations for `atomic_write` that allow for Windows's locks, ACLs and read-only flag."""

import ctypes
import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

# On Windows, `replace_file` briefly keeps the target under the temporary name with this suffix.
BACKUP_SUFFIX = ".backup"

_RETRY_DELAYS_SECONDS = (0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.6)
# ERROR_ACCESS_DENIED (a rename over an open file), ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION,
# and ReplaceFileW's three codes for a file that it could not move.
_WINDOWS_SHARING_ERRORS = frozenset({5, 32, 33, 1175, 1176, 1177})


def create_file(path: Path, content: bytes, *, is_private: bool, mode: int | None = None) -> None:
    """Create `path` and flush it to disk. `mode` overrides both `is_private` and the umask."""
    default_mode = 0o600 if is_private else 0o666
    opener = partial(os.open, mode=default_mode if mode is None else mode)
    with open(path, "xb", opener=opener) as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    if mode is not None:
        with suppress(OSError):  # FAT and some network file systems have no modes.
            path.chmod(mode)


def move_file(source: Path, destination: Path) -> None:
    retry_while_locked(partial(source.replace, destination))


def remove_file(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        if sys.platform != "win32":
            raise
        path.chmod(stat.S_IWRITE)  # Windows cannot delete a read-only file.
        path.unlink()


def sync_directory(directory: Path) -> None:
    """Flush renames to disk. Windows and some file systems cannot, which is not an error."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _is_sharing_violation(error: OSError) -> bool:
    # Linux reports a file that is open on an SMB share as EBUSY.
    return getattr(error, "winerror", None) in _WINDOWS_SHARING_ERRORS or error.errno == errno.EBUSY


def retry_while_locked(
    operation: Callable[[], object], before_attempt: Callable[[], None] | None = None
) -> None:
    """Call `operation`, retrying for 2 s while a reader (antivirus, OneDrive) holds a file open."""
    for delay_seconds in (*_RETRY_DELAYS_SECONDS, None):
        if before_attempt:
            before_attempt()
        try:
            operation()
        except OSError as error:
            if delay_seconds is None or not _is_sharing_violation(error):
                raise
            time.sleep(delay_seconds)
        else:
            return


if sys.platform == "win32":
    _REPLACEFILE_IGNORE_MERGE_ERRORS = 0x2
    _REPLACEFILE_IGNORE_ACL_ERRORS = 0x4
    _DACL_SECURITY_INFORMATION = 0x4
    _kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
    _advapi32 = ctypes.WinDLL("advapi32")

    def replace_file(temporary_path: Path, target: Path) -> None:
        """Replace `target` and keep its ACL, which `os.replace` drops."""
        # Without a backup name, a failed ReplaceFileW can leave the target deleted.
        backup_path = temporary_path.with_suffix(BACKUP_SUFFIX)
        if target.exists():
            try:
                _call_replace_file(temporary_path, target, backup_path)
            except OSError as error:
                if not target.exists() and backup_path.exists():
                    move_file(backup_path, target)
                if _is_sharing_violation(error):
                    raise
                # Some virtual and network drives do not implement ReplaceFileW.
            else:
                return
            finally:
                if target.exists():
                    with suppress(OSError):
                        retry_while_locked(partial(remove_file, backup_path))
        temporary_path.replace(target)

    def _call_replace_file(temporary_path: Path, target: Path, backup_path: Path) -> None:
        # A share that does not let the user set an ACL must not fail the save.
        flags = _REPLACEFILE_IGNORE_MERGE_ERRORS | _REPLACEFILE_IGNORE_ACL_ERRORS
        paths = map(str, (target, temporary_path, backup_path))
        if not _kernel32.ReplaceFileW(*paths, flags, None, None):
            raise ctypes.WinError(ctypes.get_last_error())

    def copy_acl(source: Path, destination: Path) -> None:
        """Copy the ACL of `source`, if the file system has ACLs and lets the user set them."""
        size = ctypes.c_ulong()
        read_acl = partial(_advapi32.GetFileSecurityW, str(source), _DACL_SECURITY_INFORMATION)
        read_acl(None, 0, ctypes.byref(size))
        descriptor = ctypes.create_string_buffer(size.value)
        if size.value and read_acl(descriptor, size, ctypes.byref(size)):
            _advapi32.SetFileSecurityW(str(destination), _DACL_SECURITY_INFORMATION, descriptor)

else:

    def replace_file(temporary_path: Path, target: Path) -> None:
        temporary_path.replace(target)

    def copy_acl(source: Path, destination: Path) -> None:
        """Do nothing: on POSIX, `create_file` sets the permissions."""
