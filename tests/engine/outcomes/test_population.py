"""Tests of row filters, units, derived terms, the cutoff rule and unfinished terms."""

import pandas as pd
import pytest

from engine.config.study import StudyConfig
from engine.core.errors import InputError
from tests.engine.outcomes.labelling_helpers import create_values_rule
from tests.engine.outcomes.pipeline_helpers import (
    count_excluded_rows,
    count_outcomes_by_term,
    get_column_texts,
    get_finding_codes,
    get_labels_by_key,
    prepare_frame,
)
from tests.files import require_public_data
from tests.study_driver import prepare_data

RULE = create_values_rule("Dropout", "yes")
FRAME = {
    "Student ID": ["A", "B", "C", "D", "E"],
    "Campus": ["Norte", "NORTE ", "Sur", "", "Sur"],
    "Age": [17, 18, 25, None, 40],
    "Entry date": ["15/02/2020", "14/08/2020", "20/02/2021", "16/08/2021", "17/02/2022"],
    "Cohort": ["2020-1", "2020-2", "2021-1", "2021-2", "2022-1"],
    "Dropout": ["yes", "no", "no", "no", "yes"],
}


@pytest.mark.parametrize(
    ("row_filter", "expected_ids"),
    [
        ({"column": "campus", "values": ["norte"]}, "AB"),
        ({"column": "Campus", "values": ["Norte"], "exclude": True}, "CDE"),
        ({"column": "Campus", "values": ["Sur", ""]}, "CDE"),
        ({"column": "Age", "lowest": 18, "highest": 25}, "BC"),
        ({"column": "Age", "highest": "17,5"}, "A"),
        ({"column": "Entry date", "lowest": "2020-08-14", "highest": "20/02/2021"}, "BC"),
        ({"column": "Entry date", "lowest": "2021", "highest": "2021"}, "CD"),
        ({"column": "Cohort", "lowest": "2020-II"}, "BCDE"),
        ({"column": "Cohort", "lowest": "2019-1", "highest": "2021"}, "ABCD"),
    ],
)
def test_filter_keeps_matching_rows_and_counts_the_excluded_ones(
    tmp_path, row_filter, expected_ids
):
    prepared_data = prepare_frame(tmp_path, FRAME, outcome=RULE, filters=[row_filter])
    assert "".join(get_column_texts(prepared_data, "Student ID")) == expected_ids
    assert count_excluded_rows(prepared_data) == {"filtered": 5 - len(expected_ids)}
    assert prepared_data.table.format_row_address(0) == str(2 + "ABCDE".index(expected_ids[0]))


@pytest.mark.parametrize(
    "row_filter",
    [
        {"column": "Campus", "values": ["Este"]},
        {"column": "Campus", "lowest": "M"},
        {"column": "Age", "lowest": 90},
        {"column": "Entry date", "lowest": "01/02/2021"},
        {"column": "Gone", "values": ["x"]},
    ],
)
def test_invalid_filter_raises_input_error_with_a_fix_that_removes_it(tmp_path, row_filter):
    with pytest.raises(InputError) as error_info:
        prepare_frame(tmp_path, FRAME, outcome=RULE, filters=[row_filter])
    assert error_info.value.finding.fixes[0].patch == {"filters": ()}


def test_person_is_a_non_event_if_any_of_their_rows_is(tmp_path):
    frame = {
        "Student ID": ["S1", "S1", "S2", "S2", "S3", "S3", "", ""],
        "Level": ["Degree", "Language"] + ["Degree"] * 6,
        "Dropout": ["yes", "no", "yes", "yes", "yes", "", "yes", "no"],
    }
    config_fields = {
        "outcome": RULE,
        "unit": "person",
        "columns": {"Student ID": {"role": "student"}},
    }
    prepared_data = prepare_frame(tmp_path, frame, **config_fields)
    assert prepared_data.outcome.labels.tolist() == [0, 1, -1, 1, 0]
    degree_filter = {"column": "Level", "values": ["Degree"], "erase": True}
    filtered_data = prepare_frame(tmp_path, frame, filters=[degree_filter], **config_fields)
    assert get_labels_by_key(filtered_data, "Student ID")["S1"] == "left"


def test_date_column_with_the_term_role_is_converted_to_terms(tmp_path):
    column_configs = {"Entry date": {"role": "term"}}
    prepared_data = prepare_frame(tmp_path, FRAME, outcome=RULE, columns=column_configs)
    assert get_column_texts(prepared_data, "Entry date") == FRAME["Cohort"]
    yearly_data = prepare_frame(
        tmp_path, FRAME, outcome=RULE, columns=column_configs, terms={"starts": [8]}
    )
    expected_terms = ["2019-1", "2020-1", "2020-1", "2021-1", "2021-1"]
    assert get_column_texts(yearly_data, "Entry date") == expected_terms


@pytest.mark.parametrize(
    ("side", "expected_labels"),
    [
        ("at_least", [0, 0, 1, -1, 1]),
        ("over", [0, 0, 0, -1, 1]),
        ("at_most", [1, 1, 1, -1, 0]),
        ("under", [1, 1, 0, -1, 0]),
    ],
)
def test_cutoff_rule_labels_each_side_and_leaves_blanks_unknown(tmp_path, side, expected_labels):
    rule = {"rule": "cutoff", "column": "Age", "side": side, "limit": 25}
    outcome = prepare_frame(tmp_path, FRAME, outcome=rule, keep_unfinished=True).outcome
    assert outcome.labels.tolist() == expected_labels
    assert outcome.changed_mask.tolist() == [False, False, False, True, False]


def test_last_term_with_only_events_is_unfinished(tmp_path):
    frame = {
        "Cohort": ["2020-1"] * 40 + ["2020-2"] * 30,
        "Dropout": ["yes", "no", "no", "no"] * 10 + ["yes"] * 30,
    }
    prepared_data = prepare_frame(tmp_path, frame, outcome=RULE)
    assert count_outcomes_by_term(prepared_data) == {"2020-1": (10, 40)}
    assert "only_leavers" in get_finding_codes(prepared_data)
    data_with_unfinished = prepare_frame(tmp_path, frame, outcome=RULE, keep_unfinished=True)
    assert data_with_unfinished.outcome.includes_unfinished_terms


def test_oulad_person_level_counts_match_pandas():
    path = require_public_data("oulad/studentInfo.csv")
    rule = create_values_rule("final_result", "Withdrawn")
    config = StudyConfig(source={"path": str(path)}, outcome=rule, unit="person")
    prepared_data = prepare_data(config)
    frame = pd.read_csv(path)
    event_mask = (frame.final_result == "Withdrawn").groupby(frame.id_student).all()
    assert (len(prepared_data.table), prepared_data.outcome.labels.sum()) == (
        len(event_mask),
        event_mask.sum(),
    )
