"""Leak tests on the fitted model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from engine.analysis.model_leakage import find_pure_leaves
from engine.config.study import StudyConfig
from engine.core.messages import render_text
from engine.reports.sections.bands import build_usage_caveats
from tests.engine.analysis.verdict_cases import read_case, run_case
from tests.files import require_public_data
from tests.study_driver import prepare_data

NEW_NAMES = {"Entry score": "A", "Age": "B", "Fees billed": "C", "Fees paid": "D"}


def patch_analysis(analysis, patch):
    data = replace(analysis.prepared_data, config=analysis.config.apply_patch(patch))
    return replace(analysis, prepared_data=data)


def generate_pair_leak(leak_share, signal=1.0):
    """Return students of whom only leavers, `leak_share` of them, have both B and C high."""
    generator, row_count = np.random.default_rng(0), 3000
    frame = pd.DataFrame(generator.normal(size=(row_count, 4)).round(3), columns=list("ABCD"))
    event_mask = generator.random(row_count) < expit(-1.3 + signal * frame.A)
    if leak_share:
        frame.loc[(frame.B > 0) & (frame.C > 0), ["B", "C"]] *= -1
        leak_mask = event_mask & (generator.random(row_count) < leak_share)
        frame.loc[leak_mask, ["B", "C"]] = frame[["B", "C"]].abs()
    return frame.assign(Dropout=np.where(event_mask, "Yes", "No"))


@pytest.mark.parametrize("is_renamed", [False, True])
def test_two_columns_that_give_the_outcome_away_are_named_and_withhold_outreach(
    is_renamed, tmp_path
):
    frame = read_case("two_columns").rename(columns=NEW_NAMES if is_renamed else {})
    names = list(frame.columns[-2:])
    # Confirmed so that the checks before the run let them in, and then unconfirmed.
    driver = run_case(frame, tmp_path, columns={name: {"known_beforehand": True} for name in names})
    assert driver.get_analysis().verdict.permitted_use == "outreach"
    analysis = patch_analysis(
        driver.get_analysis(), {"columns": {name: {"known_beforehand": False} for name in names}}
    )
    assert analysis.verdict.permitted_use == "groups_only"
    assert [sorted(leak.column_names) for leak in analysis.leaks] == [names]
    for messages in analysis.verdict.reasons, build_usage_caveats(analysis):
        assert all(f"“{name}”" in " ".join(map(render_text, messages)) for name in names)
    half_confirmed = patch_analysis(analysis, {"columns": {names[0]: {"known_beforehand": True}}})
    assert [leak.column_names for leak in half_confirmed.leaks] == [(names[1],)]


def test_pure_leaf_withholds_outreach_until_its_fix_confirms_the_columns(tmp_path):
    driver = run_case(generate_pair_leak(0.4), tmp_path)
    analysis = driver.get_analysis()
    assert 0.7 < analysis.selected_model.auc.value < 0.9
    (finding,) = driver.run_status.findings
    assert (analysis.verdict.permitted_use, sorted(finding.columns)) == ("groups_only", ["B", "C"])
    driver.patch_config(**finding.fixes[1].patch)
    assert driver.run_study().findings == ()
    assert driver.get_analysis().verdict.permitted_use == "outreach"


def test_leak_is_found_although_a_weaker_model_is_selected(tmp_path):
    frame = generate_pair_leak(0)
    frame["Dropout"] = np.where((frame.B > 0.5) ^ (frame.C > 0), "Yes", "No")
    driver = run_case(frame, tmp_path, models=["logistic_regression", "xgboost"])
    driver.patch_config(preference={"model": "logistic_regression", "reason": "A test"})
    analysis = driver.get_analysis()
    assert analysis.selected_model.auc.value < 0.8
    assert [sorted(leak.column_names) for leak in analysis.leaks] == [["B", "C"]]


def test_strong_smooth_predictor_is_no_leak(tmp_path):
    analysis = run_case(generate_pair_leak(0, signal=3.5), tmp_path).get_analysis()
    assert analysis.selected_model.auc.value > 0.93
    assert (analysis.leaks, analysis.verdict.permitted_use) == ([], "outreach")


@pytest.mark.parametrize(("unknown_values", "auc"), [([], 0.92), (["Enrolled"], 0.95)])
def test_honest_grades_and_tuition_of_uci_697_make_no_pure_leaf(unknown_values, auc):
    path = require_public_data("uci697/data.csv")
    outcome = {"rule": "values", "column": "Target", "positive": ["Dropout"]}
    dataset = prepare_data(
        StudyConfig.model_validate(
            {"source": {"path": str(path)}, "outcome": outcome | {"unknown": unknown_values}}
        )
    ).dataset
    for seed in range(3):
        assert find_pure_leaves(dataset, range(len(dataset.features)), auc, seed) == []
