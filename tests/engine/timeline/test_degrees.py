"""Tables of degrees as offices export them give the timeline of a clean one."""

import numpy as np
import pandas as pd
import pytest

from tests.engine.outcomes.pipeline_helpers import get_finding_codes, prepare_frame
from tests.engine.timeline.simulation import (
    HISTORY_RULE,
    build_degrees,
    select_visible_columns,
    simulate_history,
)
from tests.engine.timeline.test_every_term import create_degree_config, list_current_ids

HISTORY = simulate_history(seed=2, intake_count=60, term_count=14)
DEGREES = build_degrees(HISTORY)
TERMS = sorted(set(HISTORY.Term))
LABELLED_ROWS = HISTORY[HISTORY.Term < TERMS[-2]]
LEAVER_COUNT = int((LABELLED_ROWS.ending == "Withdrawn").sum())
CURRENT_IDS = sorted(HISTORY["Student ID"][HISTORY.Term == TERMS[-1]])


def prepare_history(directory, degrees, history=HISTORY, rule=HISTORY_RULE, **config_fields):
    return prepare_frame(
        directory,
        select_visible_columns(history),
        outcome=rule,
        degrees=create_degree_config(directory, degrees),
        **config_fields,
    )


def count_labels(prepared_data):
    labels = prepared_data.outcome.labels
    return int((labels >= 0).sum()), int((labels == 1).sum())


@pytest.mark.parametrize(
    ("awarded_status", "other_status", "other_term"),
    [
        ("Awarded", "Pending", TERMS[-1]),
        ("AW", "SO", ""),
        ("Otorgado", "En trámite", ""),
        ("Deferido", "Indeferido", TERMS[3]),
        ("", "", ""),
    ],
)
def test_rows_that_are_not_awards_make_no_graduates(
    tmp_path, awarded_status, other_status, other_term
):
    other_ids = sorted(set(HISTORY["Student ID"]) - set(DEGREES["Student ID"]))
    other_rows = pd.DataFrame(
        {"Student ID": other_ids, "Degree term": other_term, "Status": other_status}
    )
    data = prepare_history(tmp_path, pd.concat([DEGREES.assign(Status=awarded_status), other_rows]))
    assert count_labels(data) == (len(LABELLED_ROWS), LEAVER_COUNT)
    assert list_current_ids(data) == CURRENT_IDS
    assert "degrees_not_awarded" in get_finding_codes(data)


def test_dated_degrees_follow_term_codes_that_run_ahead_of_the_calendar(tmp_path):
    # Term 1 of a year is the autumn before it, and term 2 its spring.
    dates = [
        f"{int(term[:4]) - 1}-12-18" if term[-1] == "1" else f"{term[:4]}-05-15"
        for term in DEGREES["Degree term"]
    ]
    banner_history = HISTORY.assign(Term=HISTORY.Term.str.replace("-", "") + "0")
    data = prepare_history(tmp_path, DEGREES.assign(**{"Degree term": dates}), banner_history)
    assert count_labels(data) == (len(LABELLED_ROWS), LEAVER_COUNT)


@pytest.mark.parametrize(
    ("late_step", "late_degrees", "are_leavers"),
    [(1, None, False), (1, False, True), (10, None, True), (10, True, False)],
)
def test_late_degrees_make_graduates_where_they_are_usual(
    tmp_path, late_step, late_degrees, are_leavers
):
    term_indices = DEGREES["Degree term"].map(TERMS.index).to_numpy()
    late_mask = (np.arange(len(DEGREES)) % late_step == 0) & (term_indices + 3 < len(TERMS))
    degrees = DEGREES.assign(**{"Degree term": np.array(TERMS)[term_indices + 3 * late_mask]})
    data = prepare_history(tmp_path, degrees, late_degrees=late_degrees)
    assert count_labels(data)[1] == LEAVER_COUNT + are_leavers * late_mask.sum()
    assert "late_degrees" in get_finding_codes(data)


def test_programme_without_degrees_is_reported_and_the_fix_removes_its_false_leavers(tmp_path):
    rule = HISTORY_RULE | {"programme": "Programme"}
    assert "degrees_missing" not in get_finding_codes(prepare_history(tmp_path, DEGREES, rule=rule))
    degrees = build_degrees(HISTORY[HISTORY.Programme != "Law"])
    data = prepare_history(tmp_path, degrees, rule=rule)
    (finding,) = (finding for finding in data.findings if finding.code == "degrees_missing")
    fixed_data = prepare_history(tmp_path, degrees, rule=rule, **finding.fixes[0].patch)
    assert count_labels(data)[1] > count_labels(fixed_data)[1] == LEAVER_COUNT
    assert "degrees_missing" not in get_finding_codes(fixed_data)
