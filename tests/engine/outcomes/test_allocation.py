"""Tests of labelling with the allocation rule."""

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.core.messages import render_text
from tests.engine.outcomes.labelling_helpers import (
    generate_student_ids,
    label_rows,
    load_columns,
    load_file,
)
from tests.files import EDGE_CASE_DIRECTORY

RULE = {"rule": "allocation", "column": "pesos"}


def get_row_group_names(grouping):
    return [render_text(grouping.group_names[code]) for code in grouping.codes]


@pytest.fixture(scope="module")
def outcome():
    return label_rows(*load_file(EDGE_CASE_DIRECTORY / "allocation.csv", outcome=RULE))


def test_edge_case_answers_give_expected_weights_and_labels_in_each_variant(outcome):
    expected_weights = [
        (30, 40, 30),
        (0, 50, 50),
        (20, 50, 30),
        (33.3, 33.3, 33.4),
        (0.5, 59.5, 40),
        (30, 40, 30),
        (50, 50, 0),
        (30, 0, 70),
        (0, 0, 0),
        (50, 50, 50),
        (np.nan,) * 3,
    ]
    np.testing.assert_allclose(outcome.variants["audited"].weights, expected_weights)
    assert outcome.labels.tolist() == [1, 0, 1, 1, 1, 1, 0, 0, 0, 1, -1]
    assert outcome.variants["literal"].labels.tolist() == [1, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0]
    assert outcome.variants["positional"].labels.tolist() == [1, 0, 1, 1, 1, -1, 1, -1, 0, 1, -1]
    assert np.flatnonzero(outcome.changed_mask).tolist() == [2, 4, 5, 10]
    assert [
        (exclusion.row_count, exclusion.row_addresses) for exclusion in outcome.excluded_rows
    ] == [(1, ("12",))]


def test_edge_case_answers_have_audit_reasons_and_groupings(outcome):
    expected_fragments = (
        "agree|agree|spelt|agree|decimals|separate|list|order|to zero|neither|cannot be read"
    )
    for reason, fragment in zip(
        get_row_group_names(outcome.audit_reasons), expected_fragments.split("|"), strict=True
    ):
        assert fragment in reason
    assert np.flatnonzero(~outcome.disputed_mask).tolist() == [0, 1, 3]
    total_grouping, pattern_grouping = outcome.groupings
    assert np.bincount(total_grouping.codes).tolist() == [8, 1, 1, 1]
    assert get_row_group_names(pattern_grouping)[7] == "Only Personal and Académico"


def test_configured_variant_determines_the_labels():
    rule = {**RULE, "reading": "positional"}
    table_and_config = load_file(EDGE_CASE_DIRECTORY / "allocation.csv", outcome=rule)
    assert label_rows(*table_and_config).labels[6] == 1


def test_column_without_weights_reports_unreadable_answers(tmp_path):
    cells = {"id": generate_student_ids(3), "pesos": ["alto", "", "bajo"]}
    outcome = label_rows(*load_columns(tmp_path, cells, outcome=RULE))
    assert [finding.code for finding in outcome.findings] == ["unreadable_answers"]
    assert get_row_group_names(outcome.audit_reasons)[1] == "The answer is blank"


def test_duplicate_domain_names_raise_input_error():
    rule = {**RULE, "domains": ["Salud", "SALUD"]}
    table_and_config = load_file(EDGE_CASE_DIRECTORY / "allocation.csv", outcome=rule)
    with pytest.raises(InputError, match="same name"):
        label_rows(*table_and_config)
