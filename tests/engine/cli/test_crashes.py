"""Recovery after a process is killed or reaches a resource limit during a run or a save."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest

from tests.files import FORMAT_1_STUDY_PATH, ROOT
from tests.students import generate_students
from tests.study_driver import StudyDriver, read_study

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")

TIMEOUT_SECONDS = 120
RUN_FLAGS = [
    "--outcome",
    "result",
    "--positive",
    "Dropout",
    "--protocol",
    "nested",
    "--repeats",
    "1",
]
MODEL_FLAGS = [
    "--models",
    "logistic_regression",
    "naive_bayes",
    "gradient_boosting",
    "--workers",
    "1",
]
SAVE_SCRIPT_TEMPLATE = """
import os, resource, signal, sys
from pathlib import Path
from tests.study_driver import StudyDriver
path = Path(sys.argv[1])
driver = StudyDriver.open_study(path)
driver.patch_config(smallest_group=20)
{fault_injection}
driver.save_study(path)
"""


def start_run(working_directory, output_directory):
    command = [
        sys.executable,
        ROOT / "main.py",
        "run",
        "students.csv",
        "--out",
        output_directory,
        *RUN_FLAGS,
        *MODEL_FLAGS,
    ]
    return psutil.Popen(
        command, cwd=working_directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def list_checkpoints(output_directory):
    return list((output_directory / ".recovery" / "tasks").glob("*.zip"))


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def reference_run(tmp_path_factory):
    """Return the working directory and the results of an uninterrupted run."""
    directory = tmp_path_factory.mktemp("runs")
    generate_students().to_csv(directory / "students.csv", index=False)
    assert start_run(directory, "whole").wait(TIMEOUT_SECONDS) == 0
    return directory, json.loads((directory / "whole" / "results.json").read_bytes())


def test_killed_run_resumes_from_checkpoints_with_same_results(reference_run):
    directory, expected = reference_run
    output_directory, process = directory / "killed", start_run(directory, "killed")
    wait_until(lambda: len(list_checkpoints(output_directory)) >= 6)
    children = process.children(recursive=True)
    process.kill()
    process.wait(TIMEOUT_SECONDS)
    wait_until(lambda: all(map(has_exited, children)))
    assert not (output_directory / "results.json").exists()
    assert all(
        path.stat().st_mode & 0o077 == 0
        for path in [output_directory / ".recovery", *list_checkpoints(output_directory)]
    )

    # The hard link detects whether the resumed run replaces this checkpoint.
    checkpoint_path = list_checkpoints(output_directory)[0]
    (directory / "link").hardlink_to(checkpoint_path)
    process = start_run(directory, "killed")
    wait_until(lambda: len(list_checkpoints(output_directory)) == 15)
    assert checkpoint_path.samefile(directory / "link")
    assert process.wait(TIMEOUT_SECONDS) == 0
    assert json.loads((output_directory / "results.json").read_bytes()) == expected
    assert not (output_directory / ".recovery").exists()
    assert start_run(directory, "killed").wait(TIMEOUT_SECONDS) == 2


def test_killed_worker_is_replaced_with_same_results(reference_run):
    directory, expected = reference_run
    process = start_run(directory, "worker")
    wait_until(lambda: list_checkpoints(directory / "worker"))
    (worker,) = [child for child in process.children() if "spawn_main" in " ".join(child.cmdline())]
    worker.kill()
    assert process.wait(TIMEOUT_SECONDS) == 0
    assert json.loads((directory / "worker" / "results.json").read_bytes()) == expected


@pytest.mark.parametrize(
    ("fault_injection", "expected_exit_code"),
    [
        ("os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL)", -9),
        # Writes beyond RLIMIT_FSIZE fail, which simulates a full disk.
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))", 1),
    ],
    ids=["killed", "disk full"],
)
def test_interrupted_save_preserves_previous_file(tmp_path, fault_injection, expected_exit_code):
    path = tmp_path / "study.permanencia"
    path.write_bytes(FORMAT_1_STUDY_PATH.read_bytes())
    command = [
        sys.executable,
        "-B",
        "-c",
        SAVE_SCRIPT_TEMPLATE.format(fault_injection=fault_injection),
        path,
    ]
    result = subprocess.run(
        command, cwd=ROOT, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    assert result.returncode == expected_exit_code
    assert expected_exit_code < 0 or "could not be saved" in result.stderr
    assert path.read_bytes() == FORMAT_1_STUDY_PATH.read_bytes()

    driver = StudyDriver.open_study(path)
    driver.patch_config(smallest_group=20)
    assert read_study(driver.save_study(path)).document.config.smallest_group == 20
    assert list(tmp_path.iterdir()) == [path]
