import errno
import multiprocessing
import os
import re
from dataclasses import replace

import numpy as np
import pytest
import xgboost

from engine.config.protocol import ProtocolConfig
from engine.core.errors import InputError
from engine.core.messages import render_text
from engine.models.learners.estimators import fit_xgboost
from engine.validation.overrides import configure_protocol
from engine.validation.protocols import NESTED_PROTOCOL
from engine.validation.runner import run_benchmark
from tests.students import create_dataset, generate_students

LOGISTIC, TREE, BAYES = NESTED_PROTOCOL.model_specs[:3]
SHORT_PROTOCOL = replace(NESTED_PROTOCOL, fold_count=2, repeat_count=1)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return create_dataset(generate_students(), tmp_path_factory.mktemp("runner"))


def raise_runtime_error(*_arguments):
    raise RuntimeError("cannot convert 'Ana Pérez'")


def exit_process(*_arguments):
    os._exit(9)


def allocate_huge_array(*_arguments):
    np.empty(2**58)


def raise_enomem(*_arguments):
    raise OSError(errno.ENOMEM, "Cannot allocate memory")


def test_one_worker_and_two_give_identical_results(dataset):
    def extract_results(benchmark):
        return {
            name: [
                (
                    result.hyperparameters,
                    result.threshold,
                    result.calibration,
                    result.probabilities.tolist(),
                    result.auc_drops.tolist(),
                )
                for result in results
            ]
            for name, results in benchmark.results.items()
        }

    serial_results, parallel_results = (
        extract_results(run_benchmark(dataset, SHORT_PROTOCOL, worker_count))
        for worker_count in (1, 2)
    )
    assert len(serial_results) == 9
    assert serial_results == parallel_results


def test_failing_models_are_reported_and_the_others_finish(dataset):
    specs = (
        LOGISTIC,
        replace(TREE, learner=raise_runtime_error),
        replace(BAYES, learner=exit_process),
    )
    progress_reports = []
    benchmark = run_benchmark(
        dataset, replace(SHORT_PROTOCOL, model_specs=specs), 1, progress_reports.append
    )
    assert list(benchmark.results) == ["logistic_regression"]
    assert re.fullmatch(
        r"The fit failed with this error: RuntimeError \(validation/test_runner\.py:\d+\)",
        render_text(benchmark.failures["decision_tree"]),
    )
    assert "memory" in render_text(benchmark.failures["naive_bayes"])
    assert {
        model.name for model in progress_reports[-1].model_progress if model.failure_finding
    } == set(benchmark.failures)
    assert progress_reports[-1].completed_fraction == 1
    assert not multiprocessing.active_children()


def test_run_in_which_every_model_fails_raises_with_the_cause(dataset):
    with pytest.raises(InputError, match="RuntimeError"):
        run_benchmark(
            dataset,
            replace(SHORT_PROTOCOL, model_specs=(replace(TREE, learner=raise_runtime_error),)),
            1,
        )


def test_memory_error_is_reported_as_lack_of_memory(dataset):
    specs = (
        LOGISTIC,
        replace(TREE, learner=allocate_huge_array),
        replace(BAYES, learner=raise_enomem),
    )
    failures = run_benchmark(dataset, replace(SHORT_PROTOCOL, model_specs=specs), 1).failures
    for name in ("decision_tree", "naive_bayes"):
        assert render_text(failures[name]).startswith("The computer ran out of memory")


@pytest.mark.parametrize(
    ("text", "expected_error"), [("std::bad_alloc", MemoryError), ("Check failed", ValueError)]
)
def test_xgboost_allocation_failure_becomes_memory_error(text, expected_error, monkeypatch):
    def raise_xgboost_error(*_arguments):
        raise xgboost.core.XGBoostError(text)

    monkeypatch.setattr(xgboost.Booster, "update", raise_xgboost_error)
    with pytest.raises(expected_error):
        fit_xgboost([{"n_estimators": 1}], np.eye(2), np.arange(2), 0)


def test_cheap_models_finish_first_and_cancelling_leaves_no_worker(dataset):
    started_names = []

    def cancel_after_first_model(progress):
        started_names[:] = [
            model.name for model in progress.model_progress if model.completed_split_count
        ]
        if any(
            model.completed_split_count == model.split_count for model in progress.model_progress
        ):
            assert len(multiprocessing.active_children()) == 2
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_benchmark(dataset, NESTED_PROTOCOL, 2, cancel_after_first_model)
    assert set(started_names) <= {"naive_bayes", "logistic_regression", "decision_tree", "knn"}
    assert not multiprocessing.active_children()


def test_an_unknown_model_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"svm.*logistic_regression"):
        configure_protocol(ProtocolConfig(name="nested", models=("svm",)))
