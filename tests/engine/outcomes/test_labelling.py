"""Tests of labelling with the values rule."""

import numpy as np
import pytest

from engine.config.rules import ValuesRule
from engine.config.study import ColumnType
from engine.core.errors import InputError
from engine.outcomes.labelling import compute_level_labels
from engine.tables.table import CategoricalArray, Column, Table
from tests.engine.outcomes.labelling_helpers import (
    create_values_rule,
    generate_student_ids,
    label_rows,
    load_columns,
    load_file,
)
from tests.files import EDGE_CASE_DIRECTORY

STATUS_FILE_PATH = EDGE_CASE_DIRECTORY / "status-spellings.csv"
# The raw values are 1, 0, N/A, blank, 1. A codebook labels the codes, and N/A is a missing marker.
CODED_COLUMN = Column(
    "left",
    ColumnType.CATEGORY,
    CategoricalArray(np.array([0, 1, 2, -1, 0]), ["1", "0", "N/A"]),
    CategoricalArray(np.array([1, 0, -1, -1, 1]), ["stayed", "gone"]),
)


def label_coded_column(*positive, unknown=()):
    rule = create_values_rule("left", *positive, unknown=unknown)
    config = load_file(STATUS_FILE_PATH, outcome=rule)[1]
    return label_rows(Table((CODED_COLUMN,), np.arange(5) + 2, np.zeros(5, int), ()), config)


def test_values_rule_normalizes_spellings_and_labels_a_blank_unknown():
    rule = create_values_rule("ESTADO", "Desertó")
    outcome = label_rows(*load_file(STATUS_FILE_PATH, outcome=rule))
    assert outcome.labels.tolist() == [0, 0, 0, 0, 1, 1, 0, -1, 0]
    assert outcome.variants["literal"].labels.tolist() == [0, 0, 0, 0, 1, 0, 0, 0, 0]
    assert np.flatnonzero(outcome.changed_mask).tolist() == [5, 7]
    assert np.flatnonzero(outcome.disputed_mask).tolist() == [5, 6, 7]
    assert outcome.column_name == "estado"


@pytest.mark.parametrize("value", ["gone", "GONE ", "1", "1.0", "1,0"])
def test_values_rule_matches_a_level_by_label_or_code(value):
    outcome = label_coded_column(value)
    assert outcome.labels.tolist() == [1, 0, -1, -1, 1]
    assert outcome.variants["literal"].labels.tolist() == [1, 0, 0, 0, 1]
    rule = ValuesRule(column="left", positive=(value,))
    assert compute_level_labels(CODED_COLUMN, rule).tolist() == [0, 1]


def test_blanks_and_missing_markers_are_events_only_if_listed_as_positive():
    assert label_coded_column().labels.tolist() == [0, 0, -1, -1, 0]
    assert label_coded_column("n/a").labels.tolist() == [0, 0, 1, -1, 0]
    assert label_coded_column("", unknown=("0",)).labels.tolist() == [0, -1, -1, 1, 0]


@pytest.mark.parametrize(("positive", "unknown"), [("went", ()), ("gone", ("1",)), ("1", ("2",))])
def test_invalid_rule_value_raises_input_error_that_lists_the_levels(positive, unknown):
    with pytest.raises(InputError, match="“gone” and “stayed”"):
        label_coded_column(positive, unknown=unknown)


def test_term_with_over_10_percent_unknown_labels_is_excluded(tmp_path):
    cells = {
        "id": generate_student_ids(20),
        "term": ["2020-1"] * 10 + ["2020-2"] * 10,
        "left": ["yes"] * 4 + ["no"] * 5 + [""] + ["yes"] * 8 + [""] * 2,
    }
    table, config = load_columns(tmp_path, cells, outcome=create_values_rule("left", "yes"))
    outcome = label_rows(table, config, table.get_column("term"))
    assert outcome.labels.tolist() == [1] * 4 + [0] * 5 + [-1] * 11
    excluded_counts = {exclusion.code: exclusion.row_count for exclusion in outcome.excluded_rows}
    assert excluded_counts == {"unknown_outcome": 1, "unfinished_cohort": 10}
    assert np.flatnonzero(outcome.changed_mask).tolist() == [9]
    (finding,) = outcome.findings
    assert (finding.code, outcome.includes_unfinished_terms) == ("unfinished_cohort", False)

    fixed_config = config.apply_patch(finding.fixes[0].patch)
    fixed_outcome = label_rows(table, fixed_config, table.get_column("term"))
    assert (fixed_outcome.labels == 1).sum() == 12
    assert fixed_outcome.includes_unfinished_terms
