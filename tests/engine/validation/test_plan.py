from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.config.protocol import ProtocolConfig, ThresholdRule, ValidationScheme
from engine.core.errors import InputError
from engine.core.messages import render_text
from engine.models.preprocessing.encoding import EncodingScheme, fit_encoder
from engine.models.preprocessing.outliers import find_outliers
from engine.models.threshold import choose_threshold
from engine.validation.overrides import configure_protocol
from engine.validation.plan import build_validation_plan
from engine.validation.protocols import IMBALANCE_PROTOCOL, RECOMMENDED_PROTOCOL, TERMS_PROTOCOL
from tests.students import add_term_column, create_dataset, generate_students

FRAME = add_term_column(generate_students(row_count=400), 5)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return create_dataset(FRAME, tmp_path_factory.mktemp("plan"))


def get_training_terms(plan, frame=FRAME):
    return {
        render_text(split.name): sorted(set(frame.term[split.train_indices]))
        for split in plan.splits
    }


def test_each_later_term_is_tested_on_the_earlier_ones(dataset):
    training_terms = get_training_terms(build_validation_plan(dataset, RECOMMENDED_PROTOCOL))
    assert list(training_terms) == ["2020-2", "2021-1", "2021-2", "2022-1"]
    assert training_terms["2021-1"] == ["2020-1", "2020-2"]


def test_a_term_is_not_trained_on_before_its_outcomes_are_known(dataset):
    delayed_dataset = replace(
        dataset, terms=replace(dataset.terms, known_from_term_indices=np.arange(5) + 3)
    )
    assert get_training_terms(build_validation_plan(delayed_dataset, RECOMMENDED_PROTOCOL)) == {
        "2021-2": ["2020-1"],
        "2022-1": ["2020-1", "2020-2"],
    }


def test_a_small_term_is_merged_with_its_neighbour(tmp_path):
    frame = FRAME.drop(FRAME.index[FRAME.term == "2021-1"][6:]).reset_index(drop=True)
    training_terms = get_training_terms(
        build_validation_plan(create_dataset(frame, tmp_path), RECOMMENDED_PROTOCOL), frame
    )
    assert training_terms["2021-1 to 2021-2"] == ["2020-1", "2020-2"]


def test_with_two_terms_recommended_uses_folds_and_terms_raises(tmp_path):
    dataset = create_dataset(add_term_column(generate_students(), 2), tmp_path)
    assert build_validation_plan(dataset, RECOMMENDED_PROTOCOL).validation is ValidationScheme.FOLDS
    with pytest.raises(InputError, match="needs 3 terms"):
        build_validation_plan(dataset, TERMS_PROTOCOL)


def test_terms_sets_a_stratified_fifth_of_first_rows_aside(tmp_path):
    returning = FRAME[FRAME.term == "2020-1"].assign(term="2022-1", attendance=50.5)
    frame = pd.concat([returning, FRAME], ignore_index=True)
    plan = build_validation_plan(create_dataset(frame, tmp_path), TERMS_PROTOCOL)
    assert (len(plan.final_split.test_indices), len(plan.final_split.train_indices)) == (80, 320)
    assert min(plan.final_split.test_indices.min(), plan.final_split.train_indices.min()) == len(
        returning
    )
    event_rate = (frame.result[plan.final_split.test_indices] == "Dropout").mean()
    assert event_rate == pytest.approx((FRAME.result == "Dropout").mean(), abs=0.01)
    for split in plan.splits:
        assert (
            sorted([*split.train_indices, *split.test_indices])
            == plan.final_split.train_indices.tolist()
        )
        assert set(frame.term[split.test_indices]) == {split.name}


def test_imbalance_holds_out_a_quarter_and_needs_enough_events(dataset):
    (split,) = build_validation_plan(dataset, IMBALANCE_PROTOCOL).splits
    assert (
        len(split.train_indices),
        len(split.test_indices),
        len(IMBALANCE_PROTOCOL.model_specs),
    ) == (300, 100, 9)
    with pytest.raises(InputError, match="needs 30"):
        build_validation_plan(dataset.take_rows(np.arange(50)), IMBALANCE_PROTOCOL)


def test_missing_values_get_an_indicator_and_rare_or_unseen_levels_are_pooled(dataset):
    names = [feature.name for feature in dataset.features]
    attendance, programme = names.index("attendance"), names.index("programme")
    encoder = fit_encoder(dataset.features, dataset.values, EncodingScheme.THOROUGH)
    values = dataset.values.copy()
    values[0, programme] = 99
    encoded = encoder.encode_values(values)
    assert (
        encoded[:, encoder.feature_slices[attendance]][:, 1].tolist()
        == FRAME.attendance.isna().tolist()
    )
    levels = encoded[:, encoder.feature_slices[programme]]
    assert (levels.sum(axis=1) == 1).all()
    # Row 7 is the one student of zoology.
    assert levels[0].tolist() == levels[7].tolist() != levels[1].tolist()


def test_outlier_removal_never_empties_a_class():
    generator = np.random.default_rng(0)
    labels = (np.arange(500) < 15).astype(int)
    x = generator.normal(size=(500, 3)) + 20 * labels[:, None] * generator.normal(size=(500, 3))
    outlier_mask = find_outliers(x, labels, 0)
    assert outlier_mask[:15].sum() == 3
    assert outlier_mask.sum() <= 25


@pytest.mark.parametrize(
    ("aim", "target", "flagged_count"),
    [("sensitivity", 0.5, 4), ("sensitivity", 0.51, 6), ("capacity", 0.3, 2), ("fixed", 0.9, 1)],
)
def test_threshold_rule_flags_the_expected_count(aim, target, flagged_count):
    scores = np.array([0.9, 0.8, 0.7, 0.7, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05])
    labels = np.array([1, 0, 1, 0, 0, 1, 0, 1, 0, 0])
    assert (
        scores >= choose_threshold(ThresholdRule(aim=aim, target=target), labels, scores)
    ).sum() == flagged_count


def test_overrides_are_applied_to_the_protocol():
    grids = {"knn": {"n_neighbors": (3.0, 5)}}
    protocol = configure_protocol(
        ProtocolConfig(models=("blend", "knn"), grids=grids, folds=4, resampling="smote")
    )
    names = [model.name for model in protocol.models]
    assert names == ["logistic_regression", "random_forest", "xgboost", "knn", "blend"]
    assert repr(protocol.model_specs[3].grid["n_neighbors"]) == "(3, 5)"
    assert (protocol.validation, protocol.fold_count, protocol.preprocessing.resampling) == (
        "folds",
        4,
        "smote",
    )


@pytest.mark.parametrize("grid", [{"C": (0,)}, {"C": ("high",)}, {"C": ((1, 2),)}, {"depth": (2,)}])
def test_invalid_hyperparameter_is_rejected(grid):
    with pytest.raises(InputError):
        configure_protocol(ProtocolConfig(grids={"logistic_regression": grid}))
