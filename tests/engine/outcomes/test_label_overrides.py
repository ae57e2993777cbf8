"""Tests of row keys and label overrides."""

from dataclasses import replace

from engine.outcomes.label_overrides import compute_row_keys
from tests.engine.outcomes.labelling_helpers import create_values_rule, label_rows, load_columns

CELLS = {"a": list("pqqrs"), "b": list("qppuv"), "left": ["yes", "no", "no", "", "no"]}
RULE = create_values_rule("left", "yes")


def create_override(row_keys, label, column_name="left"):
    return {
        "column": column_name,
        "rows": row_keys,
        "label": label,
        "reason": "Checked in the register",
    }


def test_row_keys_ignore_row_order_column_order_and_added_columns(tmp_path):
    table, _config = load_columns(tmp_path, CELLS)
    row_keys = compute_row_keys(table, range(5))
    assert len(set(row_keys)) == 5
    reversed_cells = {name: CELLS[name][::-1] for name in reversed(CELLS)}
    assert compute_row_keys(load_columns(tmp_path, reversed_cells)[0], [4, 2, 3, 1, 0]) == row_keys
    added_column = replace(table.columns[0], name="joined", is_added=True)
    joined_table = replace(table, columns=(*table.columns, added_column))
    assert compute_row_keys(joined_table, range(5)) == row_keys


def test_rows_with_values_swapped_between_columns_have_different_hashes(tmp_path):
    table, _config = load_columns(tmp_path, {"a": ["p", "q"], "b": ["q", "p"]})
    assert all(key.endswith("-1") for key in compute_row_keys(table, [0, 1]))


def test_last_override_applies_and_overrides_for_other_columns_are_ignored(tmp_path):
    row_keys = compute_row_keys(load_columns(tmp_path, CELLS)[0], range(5))
    overrides = [
        create_override(row_keys[2:4], "event"),
        create_override(row_keys[3:4], "non_event"),
        create_override(row_keys[:1], "unknown"),
        create_override(row_keys[4:], "event", column_name="a"),
    ]
    outcome = label_rows(*load_columns(tmp_path, CELLS, outcome=RULE, decisions=overrides))
    assert outcome.labels.tolist() == [-1, 0, 1, 0, 0]
    assert outcome.override_indices.tolist() == [2, -1, 0, 1, -1]
    exclusions = [(exclusion.code, exclusion.row_count) for exclusion in outcome.excluded_rows]
    assert exclusions == [("decided_unknown", 1)]
    assert not outcome.findings


def test_override_for_an_edited_row_is_reported_and_not_applied(tmp_path):
    row_keys = compute_row_keys(load_columns(tmp_path, CELLS)[0], [4])
    overrides = [create_override((*row_keys, "not a key"), "event")]
    edited_cells = {**CELLS, "a": list("pqqrz")}
    outcome = label_rows(*load_columns(tmp_path, edited_cells, outcome=RULE, decisions=overrides))
    assert outcome.labels.tolist() == [1, 0, 0, -1, 0]
    finding_counts = [(finding.code, finding.message.count) for finding in outcome.findings]
    assert finding_counts == [("lost_decisions", 2)]
