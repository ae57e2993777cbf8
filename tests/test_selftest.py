"""The selftest command, run under strace to record the sockets of every process."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from engine.api.selftest_check import SelfTestCheck, assert_equal
from engine.cli import selftest_checks
from engine.cli.selftest import run_selftest
from engine.validation.overrides import get_available_models
from engine.validation.protocols import PROTOCOLS
from gui.selftest import WINDOW_CHECK
from tests.files import ROOT

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="requires Linux")


@dataclass
class TraceResult:
    exit_code: int
    output: str
    # The address families of the created sockets, or None if strace is unavailable.
    socket_families: set[str] | None


def run_traced(directory: Path, *arguments) -> TraceResult:
    """Run Python with `arguments` in `directory`, under strace if it is available.

    Unlike Python's audit hooks, strace also records the calls of Qt and other native libraries.
    """
    trace_path = directory / "trace"
    tracer = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", "trace=socket", "-o", trace_path]
    can_trace = shutil.which("strace") and subprocess.call([*tracer, "true"]) == 0
    command = [*(tracer if can_trace else []), sys.executable, *arguments]
    result = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, text=True)
    socket_families = (
        set(re.findall(r"socket\((\w+)", trace_path.read_text())) if can_trace else None
    )
    return TraceResult(result.returncode, result.stdout, socket_families)


@pytest.fixture(scope="module")
def selftest_result(tmp_path_factory):
    return run_traced(tmp_path_factory.mktemp("elsewhere"), ROOT / "main.py", "selftest")


def test_selftest_passes_every_check(selftest_result):
    _heading, *check_lines, verdict = selftest_result.output.splitlines()
    assert [line for line in check_lines if not line.startswith("Passed: ")] == []
    assert check_lines[-1] == "Passed: Open the window"
    assert (verdict, selftest_result.exit_code) == ("The self-test passed.", 0)


def test_selftest_opens_no_network_socket(selftest_result, tmp_path):
    if selftest_result.socket_families is None:
        pytest.skip("strace is not installed or lacks ptrace permission")
    # Positive control: strace records a grandchild's socket, which is never connected.
    child_script = "import socket; socket.socket().close()"
    parent_script = (
        f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child_script!r}])"
    )
    assert "AF_INET" in run_traced(tmp_path, "-c", parent_script).socket_families
    assert selftest_result.exit_code == 0
    # AF_UNIX sockets connect only to the local display server and local services.
    assert selftest_result.socket_families <= {"AF_UNIX"}


def test_selftest_protocols_cover_every_available_model():
    available_models = {
        name for protocol in PROTOCOLS.values() for name in get_available_models(protocol)
    }
    tested_protocols = (PROTOCOLS[name] for name in selftest_checks.TESTED_PROTOCOLS)
    assert {
        model.name for protocol in tested_protocols for model in protocol.models
    } == available_models


@pytest.fixture
def check_runner(monkeypatch, capsys):
    """Return a function that runs only the given checks and returns (exit code, output lines)."""
    monkeypatch.setenv("PERMANENCIA_STATE", "the user's own")
    monkeypatch.setattr(selftest_checks, "build_engine_checks", list)
    return lambda *checks: (run_selftest(*checks), capsys.readouterr().out.splitlines()[1:])


def test_failed_check_is_reported_and_remaining_checks_run(check_runner):
    assert check_runner(
        SelfTestCheck("Add", lambda _directory: assert_equal(1 + 1, 3)),
        SelfTestCheck("Load", lambda _directory: __import__("absent_library")),
        SelfTestCheck(
            "Keep away", lambda directory: assert_equal(_get_state_directory().parent, directory)
        ),
    ) == (
        1,
        [
            "FAILED: Add. Expected 3, but found 2.",
            "FAILED: Load. ModuleNotFoundError: No module named 'absent_library'",
            "Passed: Keep away",
            "The self-test failed.",
        ],
    )


def _get_state_directory():
    return Path(os.environ["PERMANENCIA_STATE"])


def test_file_format_check_fails_on_unexpected_rows(check_runner, monkeypatch):
    monkeypatch.setattr(selftest_checks, "ROWS", selftest_checks.ROWS[:2])
    exit_code, lines = check_runner(
        SelfTestCheck(
            "Read", lambda directory: selftest_checks._check_file_format("xlsb", directory)
        )
    )
    assert exit_code == 1
    assert lines[0].endswith("('Synthetic C', 'Educación', 2.75)).")


@linux_only
def test_window_check_is_skipped_without_display(check_runner, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    skipped = "Skipped: Open the window. There is no screen."
    assert check_runner(WINDOW_CHECK) == (0, [skipped, "The self-test passed."])


@linux_only
def test_window_check_fails_when_qt_aborts(check_runner, monkeypatch, tmp_path):
    monkeypatch.setenv("QT_QPA_PLATFORM", "absent")
    # An abort may leave a core file.
    monkeypatch.chdir(tmp_path)
    exit_code, lines = check_runner(WINDOW_CHECK)
    assert exit_code == 1
    assert lines[0] == "FAILED: Open the window. Qt stopped before the window was ready."
