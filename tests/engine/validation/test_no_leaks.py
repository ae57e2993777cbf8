"""Nothing about a test fold may reach what is learned for its split, in any protocol."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.models.registry import LOGISTIC_REGRESSION, NEAREST_NEIGHBOURS
from engine.validation.auc import compute_roc_auc
from engine.validation.plan import build_validation_plan
from engine.validation.protocols import (
    NESTED_PROTOCOL,
    PROTOCOLS,
    RECOMMENDED_PROTOCOL,
    TERMS_PROTOCOL,
)
from engine.validation.runner import run_benchmark
from engine.validation.splits import build_split
from engine.validation.task import ValidationTask, blend_results, run_task
from tests.students import add_term_column, create_dataset, generate_students


def reduce_grid(spec):
    """Return `spec` with two candidates, so that tuning still happens but is short."""
    first_key, *other_keys = spec.grid
    grid = {key: spec.grid[key][:1] for key in other_keys}
    return spec.replace_grid(**grid, **{first_key: spec.grid[first_key][:2]})


PROTOCOL_MODELS = [
    pytest.param(protocol, reduce_grid(spec), id=f"{protocol.name}-{spec.name}")
    for protocol in PROTOCOLS.values()
    for spec in protocol.model_specs
]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return create_dataset(
        add_term_column(generate_students(row_count=240), 4), tmp_path_factory.mktemp("leaks")
    )


@pytest.fixture(scope="module")
def large_dataset(tmp_path_factory):
    return create_dataset(generate_students(row_count=1500), tmp_path_factory.mktemp("large"))


def get_learned_state(result):
    inner_probabilities = result.inner_probabilities.tolist()
    return (
        result.hyperparameters,
        result.preprocessing_record,
        inner_probabilities,
        result.threshold,
        result.calibration,
    )


def corrupt_rows(dataset, row_indices):
    """Flip the labels at `row_indices`, and give all but the first five rows extreme values."""
    labels, values = dataset.labels.copy(), dataset.values.copy()
    labels[row_indices] = 1 - labels[row_indices]
    for feature_index, feature in enumerate(dataset.features):
        values[row_indices[5:], feature_index] = (
            1e6 if feature.levels is None else len(feature.levels) - 1
        )
    values[row_indices[5::3]] = np.nan
    return replace(dataset, labels=labels, values=values)


def assert_same_model(original, altered):
    assert get_learned_state(altered) == get_learned_state(original)
    # The fitted model is the same too: the untouched test rows keep their scores.
    np.testing.assert_allclose(altered.probabilities[:5], original.probabilities[:5], atol=1e-12)
    assert not np.allclose(altered.probabilities[5:], original.probabilities[5:])


@pytest.mark.parametrize(("protocol", "spec"), PROTOCOL_MODELS)
def test_changing_the_test_fold_changes_nothing_learned(dataset, protocol, spec):
    split = build_validation_plan(dataset, protocol).splits[-1]
    task = ValidationTask(spec, split, protocol)
    assert_same_model(
        run_task(dataset, task), run_task(corrupt_rows(dataset, split.test_indices), task)
    )


def test_changing_the_test_fold_does_not_change_the_blend(dataset):
    split = build_validation_plan(dataset, RECOMMENDED_PROTOCOL).splits[0]
    specs = LOGISTIC_REGRESSION, reduce_grid(RECOMMENDED_PROTOCOL.model_specs[2])

    def compute_blend(data):
        members = [
            run_task(data, ValidationTask(spec, split, RECOMMENDED_PROTOCOL)) for spec in specs
        ]
        return blend_results(data, split, RECOMMENDED_PROTOCOL, members)

    assert_same_model(
        compute_blend(dataset), compute_blend(corrupt_rows(dataset, split.test_indices))
    )


def test_final_test_rows_do_not_affect_the_final_model(dataset, monkeypatch):
    plan = build_validation_plan(dataset, TERMS_PROTOCOL)
    original = run_benchmark(dataset, TERMS_PROTOCOL, 2).final_results[LOGISTIC_REGRESSION.name]
    # The splits are stratified by label, so the plan is fixed while the labels change.
    monkeypatch.setattr(
        "engine.validation.runner.build_validation_plan",
        lambda data, _protocol: replace(plan, dataset=data),
    )
    altered = run_benchmark(
        corrupt_rows(dataset, plan.final_split.test_indices), TERMS_PROTOCOL, 2
    ).final_results[LOGISTIC_REGRESSION.name]
    assert_same_model(original, altered)


def test_corrupting_training_rows_changes_the_learned_state(dataset):
    split = build_validation_plan(dataset, NESTED_PROTOCOL).splits[3]
    task = ValidationTask(LOGISTIC_REGRESSION, split, NESTED_PROTOCOL)
    altered = run_task(corrupt_rows(dataset, split.train_indices[:10]), task)
    assert get_learned_state(altered) != get_learned_state(run_task(dataset, task))


def compute_mean_auc(dataset, spec, splits, protocol=NESTED_PROTOCOL):
    results = (
        (split, run_task(dataset, ValidationTask(spec, split, protocol))) for split in splits
    )
    return np.mean(
        [
            compute_roc_auc(dataset.labels[split.test_indices], result.probabilities)
            for split, result in results
        ]
    )


@pytest.mark.parametrize(("protocol", "spec"), PROTOCOL_MODELS)
def test_shuffled_labels_give_chance_level_auc(large_dataset, protocol, spec):
    shuffled = replace(
        large_dataset, labels=np.random.default_rng(1).permutation(large_dataset.labels)
    )
    # Few training rows and many test rows: it is fast, and the AUC's standard error is only 0.017.
    row_indices = np.arange(len(large_dataset))
    for data, low, high in ((shuffled, 0.45, 0.55), (large_dataset, 0.58, 0.9)):
        split = build_split(data, 0, row_indices[:200], row_indices[200:], 0)
        assert low < compute_mean_auc(data, spec, [split], protocol) < high


def test_a_students_rows_stay_on_one_side_of_every_random_split(tmp_path):
    frame = generate_students(signal=0)
    duplicated_frame = pd.concat(
        [frame, frame.assign(attendance=frame.attendance + 0.01)], ignore_index=True
    )
    dataset, student_ids = (
        create_dataset(duplicated_frame, tmp_path),
        duplicated_frame.student_id.to_numpy(),
    )
    splits = build_validation_plan(dataset, NESTED_PROTOCOL).splits
    for split in (*splits, *build_validation_plan(dataset, PROTOCOLS["imbalance"]).splits):
        assert not set(student_ids[split.train_indices]) & set(student_ids[split.test_indices])
        assert (
            pd.Series(split.inner_fold_indices)
            .groupby(student_ids[split.train_indices])
            .nunique()
            .max()
            == 1
        )
    # Split by rows, each student's duplicate row would leak the label to nearest neighbours.
    assert compute_mean_auc(dataset, NEAREST_NEIGHBOURS, splits[:5]) < 0.62
    ungrouped_dataset = replace(dataset, student_codes=np.arange(len(dataset)))
    assert (
        compute_mean_auc(
            ungrouped_dataset,
            NEAREST_NEIGHBOURS,
            build_validation_plan(ungrouped_dataset, NESTED_PROTOCOL).splits[:5],
        )
        > 0.8
    )
