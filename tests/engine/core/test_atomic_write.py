"""Atomic writes of one file and of a set of files, with failures and kills at every step."""

import errno
import itertools
import os
import shutil
import stat
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from engine.core import file_operations
from engine.core.atomic_write import (
    restore_interrupted_write,
    write_bytes_atomically,
    write_output_file,
    write_output_files,
)
from engine.core.errors import StorageError
from engine.core.finding_codes import FindingCode

PROJECT_ROOT = Path(__file__).parents[3]
OLD_FILES = {"report.xlsx": b"old report", "study.bin": b"old study"}
NEW_FILES = {"report.xlsx": b"new report", "added.json": b"new JSON", "study.bin": b"new study"}
SECONDS_PER_HOUR = 3600

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Needs POSIX modes or links.")
windows_only = pytest.mark.skipif(sys.platform != "win32", reason="Needs Windows file sharing.")

# Stops before a given call of os.fsync or os.replace, until it is killed or its stdin closes.
WRITER_SCRIPT = f"""
import itertools, os, sys, types
from pathlib import Path

directory, mode, function_name, call_index, host_name = sys.argv[1:]
if host_name:
    os.environ["COMPUTERNAME"] = host_name
    os.uname = lambda: types.SimpleNamespace(nodename=host_name)
from engine.core import atomic_write

original, counter = getattr(os, function_name), itertools.count()

def pause_and_call(*args):
    if next(counter) == int(call_index):
        print(os.getpid(), flush=True)
        sys.stdin.read()
    return original(*args)

setattr(os, function_name, pause_and_call)
if mode == "set":
    atomic_write.write_output_files((), Path(directory), {NEW_FILES!r}, private_names=())
else:
    atomic_write.write_bytes_atomically(Path(directory, "other.bin"), b"student data")
"""


@contextmanager
def start_paused_writer(directory, mode, function_name, call_index=0, host_name=""):
    arguments = [str(directory), mode, function_name, str(call_index), host_name]
    with subprocess.Popen(
        [sys.executable, "-c", WRITER_SCRIPT, *arguments],
        cwd=PROJECT_ROOT,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        process.writer_pid = int(process.stdout.readline())
        yield process


def kill_writer(*args, **kwargs):
    with start_paused_writer(*args, **kwargs) as process:
        # In a virtual environment on Windows, `process` is only a launcher.
        os.kill(process.writer_pid, 9)
        process.wait()


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def set_age(directory, hours):
    timestamp = time.time() - hours * SECONDS_PER_HOUR
    for path in directory.rglob("*"):
        os.utime(path, (timestamp, timestamp))


def create_sharing_violation():
    error = PermissionError(errno.EACCES, "The file is in use")
    error.winerror = 32
    return error


@pytest.fixture
def sleep_durations(monkeypatch):
    durations = []
    monkeypatch.setattr(time, "sleep", durations.append)
    return durations


@pytest.fixture
def target(tmp_path):
    path = tmp_path / "study.bin"
    path.write_bytes(b"old")
    return path


@pytest.fixture
def default_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


# One file


def test_write_replaces_target_and_leaves_no_other_file(target):
    write_bytes_atomically(target, b"new")
    assert read_files(target.parent) == {"study.bin": b"new"}


def test_read_only_target_is_refused_and_does_not_block_later_writes(target):
    target.chmod(0o444)
    with pytest.raises(StorageError, match=r"study\.bin") as error_info:
        write_bytes_atomically(target, b"new")
    assert read_files(target.parent) == {"study.bin": b"old"}
    assert error_info.value.finding.code is FindingCode.READ_ONLY_FILE
    write_bytes_atomically(target.with_name("copy.bin"), b"new")
    assert read_files(target.parent) == {"study.bin": b"old", "copy.bin": b"new"}


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_failed_flush_keeps_target_and_removes_temporary_file(target, monkeypatch, error):
    def raise_error(_descriptor):
        raise error

    monkeypatch.setattr(os, "fsync", raise_error)
    with pytest.raises(StorageError if isinstance(error, OSError) else KeyboardInterrupt):
        write_bytes_atomically(target, b"new")
    assert read_files(target.parent) == {"study.bin": b"old"}


def test_sharing_violation_is_retried_with_before_replace_before_each_attempt(
    tmp_path, monkeypatch, sleep_durations
):
    events, original_replace = [], os.replace

    def fail_twice(source, destination):
        events.append("replace")
        if events.count("replace") <= 2:
            raise create_sharing_violation()
        original_replace(source, destination)

    monkeypatch.setattr(os, "replace", fail_twice)
    write_bytes_atomically(tmp_path / "a", b"new", before_replace=lambda: events.append("check"))
    assert events == ["check", "replace"] * 3
    assert read_files(tmp_path) == {"a": b"new"}


@pytest.mark.parametrize(
    ("error", "min_seconds", "max_seconds"),
    [(create_sharing_violation(), 1, 2.5), (OSError(errno.EIO, "I/O error"), 0, 0)],
)
def test_retries_are_limited_to_sharing_violations_and_two_seconds(
    tmp_path, monkeypatch, sleep_durations, error, min_seconds, max_seconds
):
    def raise_error(_source, _destination):
        raise error

    monkeypatch.setattr(os, "replace", raise_error)
    with pytest.raises(StorageError) as error_info:
        write_bytes_atomically(tmp_path / "a", b"new")
    assert error_info.value.finding.code is FindingCode.CANNOT_SAVE
    assert min_seconds <= sum(sleep_durations) <= max_seconds
    assert list_names(tmp_path) == []


@windows_only
def test_write_succeeds_once_a_reader_closes_the_target(target, monkeypatch):
    with target.open("rb") as reader:
        monkeypatch.setattr(time, "sleep", lambda _seconds: reader.close())
        write_bytes_atomically(target, b"new")
    assert read_files(target.parent) == {"study.bin": b"new"}


@windows_only
def test_reader_that_stays_open_fails_the_write_and_keeps_the_target(target, sleep_durations):
    with target.open("rb"), pytest.raises(StorageError, match="Excel"):
        write_bytes_atomically(target, b"new")
    assert read_files(target.parent) == {"study.bin": b"old"}


@windows_only
def test_existing_target_is_replaced_by_replace_file_which_keeps_its_acl(target, monkeypatch):
    monkeypatch.delattr(os, "replace")
    write_bytes_atomically(target, b"new")
    assert read_files(target.parent) == {"study.bin": b"new"}


@windows_only
def test_replace_file_that_fails_between_its_renames_restores_target(target, monkeypatch):
    def move_target_and_fail(_temporary_path, target_path, backup_path):
        target_path.rename(backup_path)
        raise OSError(0, "Unable to move the replacement", None, 1177)

    monkeypatch.setattr(file_operations, "_call_replace_file", move_target_and_fail)
    monkeypatch.setattr(file_operations, "_RETRY_DELAYS_SECONDS", ())
    with pytest.raises(StorageError):
        write_bytes_atomically(target, b"new")
    assert read_files(target.parent) == {"study.bin": b"old"}


@windows_only
def test_file_system_without_replace_file_falls_back_to_a_rename(target, monkeypatch):
    def raise_not_supported(*_paths):
        raise OSError(0, "The request is not supported", None, 50)

    monkeypatch.setattr(file_operations, "_call_replace_file", raise_not_supported)
    write_bytes_atomically(target, b"new")
    assert read_files(target.parent) == {"study.bin": b"new"}


def test_before_replace_that_raises_keeps_target_and_removes_temporary_file(target):
    def raise_conflict():
        assert sorted(read_files(target.parent).values()) == [b"new", b"old"]
        for path in target.parent.glob("*.part"):
            path.chmod(0o444)
        raise LookupError

    with pytest.raises(LookupError):
        write_output_file((), target, b"new", before_replace=raise_conflict)
    assert read_files(target.parent) == {"study.bin": b"old"}


def test_overlapping_writes_in_one_process_use_separate_temporary_files(target):
    def write_other_file():
        write_bytes_atomically(target.with_name("other.bin"), b"other")

    write_bytes_atomically(target, b"new", before_replace=write_other_file)
    assert read_files(target.parent) == {"study.bin": b"new", "other.bin": b"other"}


def test_read_only_temporary_file_of_a_killed_process_is_removed(target):
    kill_writer(target.parent, "file", "fsync")
    (temporary_path,) = target.parent.glob("*.part")
    temporary_path.chmod(0o444)
    write_bytes_atomically(target, b"new")
    assert list_names(target.parent) == ["study.bin"]


def test_temporary_file_of_a_running_process_is_kept(target):
    with start_paused_writer(target.parent, "file", "fsync"):
        write_bytes_atomically(target, b"new")
    assert read_files(target.parent) == {"study.bin": b"new", "other.bin": b"student data"}


def test_temporary_file_of_another_host_is_removed_only_when_old(target):
    kill_writer(target.parent, "file", "fsync", host_name="another-host")
    set_age(target.parent, hours=2)
    write_bytes_atomically(target, b"new")
    assert len(list_names(target.parent)) == 2
    set_age(target.parent, hours=25)
    write_bytes_atomically(target, b"new")
    assert list_names(target.parent) == ["study.bin"]


def test_old_read_only_temporary_file_without_a_host_in_its_name_is_removed(target):
    temporary_path = target.with_name(f".permanencia-{os.getpid()}.part")
    temporary_path.write_bytes(b"student data")
    set_age(target.parent, hours=25)
    temporary_path.chmod(0o444)
    write_bytes_atomically(target, b"new")
    assert read_files(target.parent) == {"study.bin": b"new"}


def test_backup_is_removed_only_if_its_replacement_finished(target):
    for name in ("unfinished.part", "unfinished.backup", "finished.backup"):
        target.with_name(f".permanencia-{name}").write_bytes(b"student data")
    set_age(target.parent, hours=25)
    write_bytes_atomically(target, b"new")
    expected = [".permanencia-unfinished.backup", ".permanencia-unfinished.part", "study.bin"]
    assert list_names(target.parent) == expected


@posix_only
def test_write_through_symbolic_link_replaces_its_target(target):
    link = target.parent / "links" / "link.bin"
    link.parent.mkdir()
    link.symlink_to("../study.bin")
    write_bytes_atomically(link, b"new")
    assert link.is_symlink()
    assert target.read_bytes() == b"new"


@posix_only
def test_target_that_is_not_a_regular_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(StorageError):
        write_bytes_atomically(tmp_path / "pipe", b"new")
    assert (tmp_path / "pipe").is_fifo()


@posix_only
@pytest.mark.usefixtures("default_umask")
def test_new_file_gets_default_or_private_mode_and_existing_file_keeps_its_mode(target):
    target.chmod(0o660)
    write_bytes_atomically(target, b"new", is_private=True)
    write_bytes_atomically(target.with_name("private"), b"new", is_private=True)
    write_bytes_atomically(target.with_name("public"), b"new")
    modes = {path.name: get_mode(path) for path in target.parent.iterdir()}
    assert modes == {"study.bin": 0o660, "private": 0o600, "public": 0o644}


def test_output_file_does_not_overwrite_a_source(target):
    with pytest.raises(StorageError) as error_info:
        write_output_file([target.with_name("missing.csv"), target], target, b"new")
    assert error_info.value.finding.code is FindingCode.WOULD_OVERWRITE_DATA
    assert target.read_bytes() == b"old"


# A set of files


def create_output_directory(path, files=OLD_FILES):
    path.mkdir()
    for name, content in files.items():
        (path / name).write_bytes(content)
    return path


@pytest.fixture
def output_directory(tmp_path):
    return create_output_directory(tmp_path / "out")


def write_new_files(directory, source_paths=()):
    write_output_files(source_paths, directory, NEW_FILES, private_names={"study.bin"})


def assert_contains_only(directory, expected_files):
    assert read_files(directory) == expected_files
    assert list_names(directory) == sorted(expected_files)


def assert_consistent(directory, old_files=OLD_FILES):
    """Assert that the sets are not mixed, the last file implies the others, and none is lost."""
    files = read_files(directory)
    assert files.items() <= old_files.items() or files.items() <= NEW_FILES.items()
    if "study.bin" in files:
        assert files in (old_files, NEW_FILES)
    if files != NEW_FILES:
        contents = {path.read_bytes() for path in directory.rglob("*") if path.is_file()}
        assert contents >= set(old_files.values())


@contextmanager
def intercept_file_operations(on_step):
    """Call `on_step(function_name)` before and after each call that changes the file system."""
    is_in_callback = False

    def notify(function_name):
        nonlocal is_in_callback
        if not is_in_callback:
            is_in_callback = True
            try:
                on_step(function_name)
            finally:
                is_in_callback = False

    def wrap(function_name):
        original = getattr(os, function_name)

        def call_original(*args, **kwargs):
            notify(function_name)
            original(*args, **kwargs)
            notify(function_name)

        return call_original

    with pytest.MonkeyPatch.context() as monkeypatch:
        for function_name in ("mkdir", "chmod", "fsync", "replace", "unlink", "rmdir"):
            monkeypatch.setattr(os, function_name, wrap(function_name))
        yield


def snapshot_each_step(directory, operation):
    """Run `operation(directory)` and return copies of each state that a kill could leave."""
    snapshots = {}

    def take_snapshot(_function_name):
        state = frozenset(directory.rglob("*"))
        if state not in snapshots:
            snapshot = directory.with_name(f"{directory.name}-{len(snapshots)}")
            snapshots[state] = shutil.copytree(directory, snapshot)

    with intercept_file_operations(take_snapshot):
        operation(directory)
    return list(snapshots.values())


def test_file_set_replaces_old_files_and_keeps_unrelated_ones(output_directory):
    (output_directory / "notes.txt").write_bytes(b"notes")
    write_new_files(output_directory)
    assert_contains_only(output_directory, NEW_FILES | {"notes.txt": b"notes"})


@pytest.mark.parametrize("old_files", [OLD_FILES, {}], ids=["overwrite", "empty"])
def test_kill_at_any_step_of_write_and_of_restore_leaves_one_complete_set(tmp_path, old_files):
    directory = create_output_directory(tmp_path / "out", old_files)
    restored_sets = []
    for snapshot in snapshot_each_step(directory, write_new_files):
        assert_consistent(snapshot, old_files)
        expected_files = NEW_FILES if read_files(snapshot) == NEW_FILES else old_files
        for restore_snapshot in snapshot_each_step(snapshot, restore_interrupted_write):
            assert_consistent(restore_snapshot, old_files)
            restore_interrupted_write(restore_snapshot)
            assert_contains_only(restore_snapshot, expected_files)
        assert_contains_only(snapshot, expected_files)
        restored_sets.append(expected_files)
    assert old_files in restored_sets
    assert NEW_FILES in restored_sets


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_failure_at_any_step_rolls_back_unless_the_set_is_committed(tmp_path, error):
    rollback_count = 0
    for failing_step_index in itertools.count():
        directory = create_output_directory(tmp_path / str(failing_step_index))
        steps = []

        def fail_once(function_name, steps=steps, failing_step_index=failing_step_index):
            steps.append(function_name)
            if len(steps) == failing_step_index + 1:
                raise error

        try:
            with intercept_file_operations(fail_once):
                write_new_files(directory)
        except StorageError, KeyboardInterrupt:
            # The first unlink is the commit.
            if "unlink" not in steps[:failing_step_index]:
                assert_contains_only(directory, OLD_FILES)
                rollback_count += 1
                continue
            assert isinstance(error, KeyboardInterrupt)
        restore_interrupted_write(directory)
        assert_contains_only(directory, NEW_FILES)
        if len(steps) <= failing_step_index:
            break
    assert rollback_count >= 2 * (len(OLD_FILES) + len(NEW_FILES))


def test_failed_rollback_keeps_old_files_for_a_later_restore(output_directory):
    is_disconnected = False

    def disconnect_after_first_new_file(_function_name):
        nonlocal is_disconnected
        is_disconnected |= (output_directory / "added.json").exists()
        if is_disconnected:
            raise OSError(errno.EIO, "I/O error")

    with intercept_file_operations(disconnect_after_first_new_file):
        with pytest.raises(StorageError):
            write_new_files(output_directory)
        with pytest.raises(StorageError):
            restore_interrupted_write(output_directory)
    assert_consistent(output_directory)
    restore_interrupted_write(output_directory)
    assert_contains_only(output_directory, OLD_FILES)


@pytest.mark.parametrize("rename_index", range(7))
def test_restore_after_a_killed_process_gives_the_old_set(output_directory, rename_index):
    kill_writer(output_directory, "set", "replace", rename_index)
    assert_consistent(output_directory)
    restore_interrupted_write(output_directory)
    assert_contains_only(output_directory, OLD_FILES)


def test_write_after_a_killed_process_is_not_undone_by_a_later_restore(output_directory):
    kill_writer(output_directory, "set", "replace", 5)
    write_new_files(output_directory)
    restore_interrupted_write(output_directory)
    assert_contains_only(output_directory, NEW_FILES)


def test_restore_keeps_a_file_that_was_saved_after_the_kill(output_directory):
    kill_writer(output_directory, "set", "replace", 4)
    (output_directory / "report.xlsx").write_bytes(b"saved later")
    restore_interrupted_write(output_directory)
    (conflict_path,) = output_directory.glob("report-*.xlsx")
    assert_contains_only(output_directory, OLD_FILES | {conflict_path.name: b"saved later"})


def test_restore_tolerates_a_new_file_that_was_deleted_after_the_kill(output_directory):
    kill_writer(output_directory, "set", "replace", 5)
    (output_directory / "report.xlsx").unlink()
    for snapshot in snapshot_each_step(output_directory, restore_interrupted_write):
        restore_interrupted_write(snapshot)
        assert_contains_only(snapshot, OLD_FILES)
    assert_contains_only(output_directory, OLD_FILES)


def test_set_that_a_running_process_is_replacing_is_not_restored(output_directory):
    with (
        start_paused_writer(output_directory, "set", "replace", 5),
        pytest.raises(StorageError, match="Another"),
    ):
        restore_interrupted_write(output_directory)
    assert_contains_only(output_directory, NEW_FILES)


def test_writer_that_finds_another_writers_journal_moves_no_file(output_directory):
    with start_paused_writer(output_directory, "set", "fsync") as other_writer:

        def finish_other_writer(_function_name):
            if not (output_directory / "study.bin").exists() and other_writer.poll() is None:
                other_writer.stdin.close()
                assert other_writer.wait() != 0
                assert not (output_directory / "added.json").exists()

        with intercept_file_operations(finish_other_writer):
            write_new_files(output_directory)
    assert_contains_only(output_directory, NEW_FILES)


def test_set_interrupted_on_another_host_is_restored_only_when_old(output_directory):
    kill_writer(output_directory, "set", "replace", 5, host_name="another-host")
    with pytest.raises(StorageError, match="Another"):
        write_new_files(output_directory)
    set_age(output_directory, hours=0.5)
    restore_interrupted_write(output_directory)
    assert_contains_only(output_directory, OLD_FILES)


def test_restore_does_not_create_a_missing_directory(tmp_path):
    restore_interrupted_write(tmp_path / "missing")
    assert list_names(tmp_path) == []


@windows_only
@pytest.mark.parametrize("name", OLD_FILES)
def test_file_set_with_one_open_file_is_rolled_back(output_directory, sleep_durations, name):
    with (output_directory / name).open("rb"), pytest.raises(StorageError, match=name):
        write_new_files(output_directory)
    assert_contains_only(output_directory, OLD_FILES)


def test_file_set_with_a_read_only_file_is_refused(output_directory):
    (output_directory / "study.bin").chmod(0o444)
    with pytest.raises(StorageError) as error_info:
        write_new_files(output_directory)
    assert error_info.value.finding.code is FindingCode.READ_ONLY_FILE
    assert_contains_only(output_directory, OLD_FILES)


def test_file_set_does_not_overwrite_a_source(output_directory):
    with pytest.raises(StorageError) as error_info:
        write_new_files(output_directory, iter([output_directory / "study.bin"]))
    assert error_info.value.finding.code is FindingCode.WOULD_OVERWRITE_DATA
    assert_contains_only(output_directory, OLD_FILES)


def test_file_set_does_not_replace_a_directory(output_directory):
    create_output_directory(output_directory / "added.json")
    with pytest.raises(StorageError, match=r"added\.json"):
        write_new_files(output_directory)
    assert read_files(output_directory) == read_files(output_directory / "added.json") == OLD_FILES


@pytest.mark.parametrize("name", ["", "..", "../outside", "nested/file"])
def test_file_set_rejects_a_name_that_is_a_path(output_directory, name):
    with pytest.raises(ValueError, match="file name"):
        write_output_files((), output_directory, {name: b"new"}, private_names=())


@posix_only
@pytest.mark.usefixtures("default_umask")
def test_file_set_is_staged_privately_and_private_files_get_mode_0600(output_directory):
    staging_modes = set()

    def record_staging_modes(_function_name):
        staging_modes.update(map(get_mode, filter(Path.is_dir, output_directory.iterdir())))

    for name in OLD_FILES:
        (output_directory / name).chmod(0o664)
    with intercept_file_operations(record_staging_modes):
        write_new_files(output_directory)
    modes = {path.name: get_mode(path) for path in output_directory.iterdir()}
    assert modes == {"report.xlsx": 0o664, "added.json": 0o644, "study.bin": 0o600}
    assert staging_modes == {0o700}


@posix_only
def test_file_set_replaces_the_target_of_a_symbolic_link(output_directory, target):
    (output_directory / "added.json").symlink_to(target)
    write_new_files(output_directory)
    assert (output_directory / "added.json").is_symlink()
    assert target.read_bytes() == b"new JSON"
