"""A checkpoint is reused exactly when its task would give the same result."""

import os
from dataclasses import replace

import pytest

from engine.config.protocol import ResamplingMethod, ThresholdRule
from engine.models.preprocessing.encoding import EncodedFeature
from engine.models.preprocessing.training_set import PreprocessingConfig
from engine.models.registry import DECISION_TREE, LOGISTIC_REGRESSION, NAIVE_BAYES, BlendSpec
from engine.storage import checkpoints
from engine.storage.checkpoints import CheckpointStore
from engine.validation.plan import build_validation_plan
from engine.validation.protocols import QUICK_PROTOCOL
from engine.validation.runner import run_benchmark
from engine.validation.task import ValidationTask, run_task
from tests.engine.storage.studies import convert_to_comparable, prepare_data
from tests.students import create_study_config, generate_students

SPEC = LOGISTIC_REGRESSION.replace_grid(C=(1,))
# With a blend, a result also holds its permuted probabilities.
PROTOCOL = replace(QUICK_PROTOCOL, model_specs=(SPEC,), blend=BlendSpec((SPEC.name,)))


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    config = create_study_config(generate_students(), tmp_path_factory.mktemp("students"))
    return prepare_data(config).dataset


@pytest.fixture(scope="module")
def task(dataset):
    return ValidationTask(SPEC, build_validation_plan(dataset, PROTOCOL).splits[0], PROTOCOL)


@pytest.fixture(scope="module")
def result(dataset, task):
    return run_task(dataset, task)


@pytest.fixture
def directory(tmp_path, dataset, task, result):
    """A directory with the checkpoint of `task`."""
    directory = tmp_path / "recovery" / "tasks"
    CheckpointStore(directory, dataset).save_checkpoint(task, result)
    return directory


def test_checkpoint_is_loaded_by_another_store(directory, dataset, task, result):
    actual = CheckpointStore(directory, dataset).load_checkpoint(task)
    assert actual.permuted_probabilities is not None
    assert convert_to_comparable(actual) == convert_to_comparable(result)


def test_checkpoint_is_reused_after_a_model_is_added(directory, dataset, task):
    protocol = replace(PROTOCOL, model_specs=(NAIVE_BAYES, SPEC))
    assert CheckpointStore(directory, dataset).load_checkpoint(replace(task, protocol=protocol))


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX modes")
def test_checkpoint_is_private(directory):
    (path,) = directory.glob("*.zip")
    assert (directory.stat().st_mode & 0o777, path.stat().st_mode & 0o777) == (0o700, 0o600)


@pytest.mark.parametrize(
    "changes",
    [
        {"spec": SPEC.replace_grid(C=(2,))},
        {"spec": SPEC.replace_grid(C=(1.0,))},
        {"spec": replace(SPEC, learner=DECISION_TREE.learner)},
        {"spec": replace(SPEC, resampling=ResamplingMethod.SMOTE)},
        {"protocol": replace(PROTOCOL, seed=1)},
        {"protocol": replace(PROTOCOL, blend=None)},
        {"protocol": replace(PROTOCOL, is_calibrated=False)},
        {"protocol": replace(PROTOCOL, primary_metric_name="g_mean")},
        {"protocol": replace(PROTOCOL, threshold_rule=ThresholdRule(target=0.3))},
        {"protocol": replace(PROTOCOL, preprocessing=PreprocessingConfig())},
        {"selected_features": frozenset()},
        {"selected_features": frozenset({EncodedFeature(0), EncodedFeature(0, 1)})},
    ],
)
def test_checkpoint_is_not_reused_for_another_task(directory, dataset, task, changes):
    assert CheckpointStore(directory, dataset).load_checkpoint(replace(task, **changes)) is None


@pytest.mark.parametrize("name", ["index", "train_indices", "test_indices", "inner_fold_indices"])
def test_checkpoint_is_not_reused_for_another_split(directory, dataset, task, name):
    split = replace(task.split, **{name: getattr(task.split, name) + 1})
    assert CheckpointStore(directory, dataset).load_checkpoint(replace(task, split=split)) is None


@pytest.mark.parametrize("name", ["values", "labels", "features"])
def test_checkpoint_is_not_reused_for_other_data(directory, dataset, task, name):
    other_dataset = replace(dataset, **{name: getattr(dataset, name)[::-1]})
    assert CheckpointStore(directory, other_dataset).load_checkpoint(task) is None


def test_checkpoint_is_not_reused_with_other_libraries(directory, dataset, task, monkeypatch):
    versions = checkpoints.get_library_versions() | {"XGBoost": "0.1"}
    monkeypatch.setattr(checkpoints, "get_library_versions", lambda: versions)
    assert CheckpointStore(directory, dataset).load_checkpoint(task) is None


def test_damaged_checkpoint_is_ignored(directory, dataset, task):
    (path,) = directory.iterdir()
    path.write_bytes(path.read_bytes()[:-40])
    assert CheckpointStore(directory, dataset).load_checkpoint(task) is None


def test_run_finishes_when_checkpoints_cannot_be_written(tmp_path, dataset):
    (tmp_path / "file").touch()
    store = CheckpointStore(tmp_path / "file" / "tasks", dataset)
    benchmark = run_benchmark(dataset, PROTOCOL, 1, checkpoint_store=store)
    assert len(benchmark.results[SPEC.name]) == 5
