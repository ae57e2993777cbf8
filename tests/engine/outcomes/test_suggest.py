"""Tests of suggesting an outcome rule from a single column."""

import pytest

from engine.config.rules import AllocationRule, ValuesRule
from engine.outcomes.suggestions.column_rules import suggest_column_rule, suggest_rule_for_column
from tests.engine.outcomes.labelling_helpers import generate_student_ids, load_columns, load_file
from tests.files import EDGE_CASE_DIRECTORY, require_public_data


@pytest.mark.parametrize(
    ("column_name", "values", "expected_positive"),
    [
        ("Dropout", ["0", "1"], {"1"}),
        ("droppedOut", ["Yes", "No"], {"Yes"}),
        ("Retained", ["0", "1"], {"0"}),
        ("Enrolled", ["yes", "no"], {"no"}),
        ("Not enrolled", ["yes", "no"], {"yes"}),
        ("¿Desertó?", ["Sí", "No"], {"Sí"}),
        ("No desertó", ["Sí", "No"], {"No"}),
        ("estado", ["Desertó", "No desertó"], {"Desertó"}),
        ("estado", ["Activo", "Inactivo", "Graduado", "No graduado"], {"Inactivo"}),
        ("Situação", ["Matriculado no curso", "Evadido no 1º ano"], {"Evadido no 1º ano"}),
        ("Outcome", ["Enrolled", "Not enrolled"], {"Not enrolled"}),
        ("Class", ["Dropout", "Non-dropout"], {"Dropout"}),
        ("Dropout", ["1", "2"], set()),
        ("Status", ["0", "1"], set()),
        ("Nivel", ["Alta", "Media", "Baja"], set()),
    ],
)
def test_rule_for_a_column_infers_positive_values_from_name_and_levels(
    tmp_path, column_name, values, expected_positive
):
    cells = {"id": generate_student_ids(len(values)), column_name: values}
    table, _config = load_columns(tmp_path, cells)
    assert set(suggest_rule_for_column(table.get_column(column_name)).positive) == expected_positive


@pytest.mark.parametrize(
    ("relative_path", "column_name", "event_value"),
    [
        ("uci697/data.csv", "Target", "Dropout"),
        ("oulad/studentInfo.csv", "final_result", "Withdrawn"),
        ("ceda/synth_data_train.csv", "Dropout", "1"),
    ],
)
def test_rule_suggested_for_public_data_selects_its_dropout_column(
    relative_path, column_name, event_value
):
    table, _config = load_file(require_public_data(relative_path))
    assert suggest_column_rule(table) == ValuesRule(column=column_name, positive=(event_value,))


def test_allocation_rule_is_suggested_for_a_column_of_weights():
    table = load_file(EDGE_CASE_DIRECTORY / "allocation.csv")[0]
    assert suggest_column_rule(table) == AllocationRule(column="pesos")


def test_no_rule_is_suggested_for_columns_unrelated_to_dropout(tmp_path):
    cells = {
        "Marital status": ["Single", "Married"],
        "Estado": ["Bahia", "Ceará"],
        "Ocupación del padre": ["Activo", "Retirado"],
        "Left-handed": ["Yes", "No"],
        "Physically active": ["Yes", "No"],
        "Sibling dropped out": ["Yes", "No"],
    }
    assert suggest_column_rule(load_columns(tmp_path, cells)[0]) is None
