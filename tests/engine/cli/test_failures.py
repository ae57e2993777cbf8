"""Output files and error messages of commands that fail."""

import json
import os
import subprocess
import sys

import pytest

from tests.engine.scoring.cohorts import (
    FAST_RUN_FLAGS,
    OUTCOME_FLAGS,
    create_study_file,
    run_cli,
    write_csv,
)
from tests.files import ROOT
from tests.students import generate_students

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX modes and limits")


@pytest.fixture
def source_path(tmp_path):
    return write_csv(generate_students(), tmp_path / "students.csv")


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


@pytest.mark.parametrize("name", ["committee.xlsx", "committee.pdf", "recipe.json", "results.json"])
def test_run_keeps_an_existing_output_without_overwrite(source_path, tmp_path, name, capsys):
    (directory := tmp_path / "out").mkdir()
    (directory / name).write_bytes(b"edited by the office")
    assert run_cli("run", source_path, "--out", directory, *OUTCOME_FLAGS, *FAST_RUN_FLAGS) == 2
    assert name in capsys.readouterr().err
    assert read_files(directory) == {name: b"edited by the office"}


def test_read_only_output_is_reported_before_any_model_is_fitted(source_path, tmp_path, capsys):
    (directory := tmp_path / "out").mkdir()
    (directory / "committee.pdf").touch(mode=0o444)
    flags = ["--out", directory, "--overwrite", *OUTCOME_FLAGS, *FAST_RUN_FLAGS]
    assert run_cli("run", source_path, *flags) == 2
    assert "“committee.pdf” is read-only" in capsys.readouterr().err
    # A run would have left its checkpoints.
    assert [path.name for path in directory.iterdir()] == ["committee.pdf"]


def test_interrupted_run_preserves_all_previous_outputs(source_path, tmp_path, monkeypatch):
    def interrupt_rendering(*_arguments):
        raise KeyboardInterrupt

    directory = create_study_file(source_path, tmp_path / "out", *OUTCOME_FLAGS).parent
    expected = read_files(directory)
    write_csv(generate_students(200, seed=1), source_path)
    flags = ["--out", directory, "--overwrite", *OUTCOME_FLAGS, *FAST_RUN_FLAGS]
    with monkeypatch.context() as patch:
        patch.setattr("engine.services.handlers.exports.render_pdf", interrupt_rendering)
        assert run_cli("run", source_path, *flags) == 130
    assert read_files(directory) == expected
    assert run_cli("run", source_path, *flags) == 0
    assert json.loads((directory / "results.json").read_bytes())["rows"] == 200
    assert {path.name for path in directory.iterdir()} == set(expected)


@posix_only
def test_outputs_with_cell_values_have_owner_only_permissions(source_path, tmp_path):
    directory = create_study_file(source_path, tmp_path / "out", *OUTCOME_FLAGS).parent
    for name in ("results.json", "recipe.json", "study.permanencia"):
        assert (directory / name).stat().st_mode & 0o077 == 0


def test_memory_error_is_reported_as_cause(source_path, monkeypatch, capsys):
    def exhaust_memory(*_arguments):
        raise MemoryError

    monkeypatch.setattr("pathlib.Path.read_bytes", exhaust_memory)
    assert run_cli("inspect", source_path) == 2
    assert "ran out of memory" in capsys.readouterr().err


@posix_only
def test_score_names_the_cause_of_a_failed_write(source_path, tmp_path):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    study_path = create_study_file(source_path, tmp_path / "out", *OUTCOME_FLAGS)
    (temporary_directory := tmp_path / "temporary").mkdir()
    cohort_path = write_csv(
        generate_students(seed=1).drop(columns="result"), tmp_path / "cohort.csv"
    )
    flags = ["--out", temporary_directory / "list.xlsx", "--override", "A test"]
    result = subprocess.run(
        [sys.executable, "-B", ROOT / "main.py", "score", study_path, cohort_path, *flags],
        env=os.environ | {"TMPDIR": str(temporary_directory)},
        preexec_fn=limit_file_size,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert "“list.xlsx” could not be saved (File too large)" in result.stderr
    assert not list(temporary_directory.iterdir())
