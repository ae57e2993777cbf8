from pathlib import Path

import pytest

from engine.checks.key_columns import find_student_column
from engine.config.study import ColumnRole, ColumnType, StudyConfig
from tests.engine.checks.check_helpers import (
    ROW_COUNT,
    check_table,
    load_with_outcome,
    sample_levels,
)
from tests.study_driver import prepare_data

TESTS_DIRECTORY = Path(__file__).parents[2]
PUBLIC_DATA_DIRECTORY = TESTS_DIRECTORY.parent.parent / "shared" / "data"


def build_check_report(path, outcome_column, positive_value, **config_fields):
    outcome = {"rule": "values", "column": outcome_column, "positive": [positive_value]}
    config = StudyConfig(source={"path": str(path)}, outcome=outcome, **config_fields)
    return prepare_data(config).check_report


def list_sensitive_names(report):
    return {name for name, plan in report.column_plans.items() if plan.is_sensitive}


def test_coded_sensitive_columns_are_not_predictors_and_pidm_is_the_student():
    report = build_check_report(TESTS_DIRECTORY / "data" / "sensitive_names.csv", "Dropout", "Yes")
    assert set(report.get_column_names(ColumnRole.PREDICTOR)) == {"Entry score", "Age"}
    assert list(report.get_column_names(ColumnRole.STUDENT)) == ["PIDM"]
    assert len(report.get_column_names(ColumnRole.AUDIT)) == 9


def test_sensitive_columns_are_detected_by_name_alone(tmp_path):
    sensitive_names = {
        *("SPBPERS_ETHN_CODE", "SPBPERS_CITZ_CODE", "SPBPERS_RELG_CODE", "HISP_LATINO"),
        *("VISA_PERMIT_TYPE", "MILITARY_STATUS", "PellEligible", "PELL_IND", "firstgen"),
        *("First Generation", "SEXID", "RELBLF", "CARELEAVER", "PARED", "POLAR4 quintile"),
        *("imd_band", "SIMD20", "EverFSM6", "Free school meals", "SEN status", "EAL"),
        *("Estrato socioeconómico", "Puntaje Sisbén", "Víctima del conflicto", "Cotista"),
        *("Pueblo originario", "Accommodations", "Counseling visits", "TEA", "Pronouns"),
        *("Ação afirmativa", "Origin: Black", "studentgender"),
    }
    other_names = {
        *("Polar coordinates quiz", "Valor de la cuota", "Displaced", "Spelling", "Sent emails"),
        *("Accommodation", "Career counseling", "Tea breaks"),
        *("Material de la pared", "Military history grade", "First term", "Generation", "SEC"),
        *(
            "Competencias ciudadanas",
            "Blackboard logins",
            "Scholarship",
            "Tiempo de desplazamiento",
        ),
    }
    cells = {
        name: sample_levels(["1", "2", "3"], seed)
        for seed, name in enumerate(sorted(sensitive_names | other_names))
    }
    assert list_sensitive_names(check_table(*load_with_outcome(tmp_path, cells))) == sensitive_names


@pytest.mark.parametrize(
    ("column_name", "levels", "is_sensitive"),
    [
        ("Forma de ingresso", ["Vestibular", "ENEM", "Transferência", "Vaga PcD"], True),
        ("Tipo de admisión", ["Regular", "Traslado", "Comunidades indígenas"], True),
        ("Entry route", ["Exam", "Transfer", "Portfolio", "Disability quota"], True),
        ("Support programme", ["None", "Tutoring", "Care leaver"], True),
        ("Curso", ["Direito", "Letras", "Letras - cota racial"], True),
        ("A", ["AC", "L1", "L2"], True),
        ("A", ["L1", "L2", "L5", "L14"], True),
        ("A", ["Geral", "LB_EP", "LI_Q"], True),
        ("A", ["WH", "BL", "HI", "AS"], True),
        ("A", ["Home", "EU", "Overseas"], True),
        ("Title", ["Mr", "Ms", "Dr"], True),
        ("A", ["he/him", "she/her", "they/them"], True),
        ("Class level", ["FR", "SO", "JR", "SR"], False),
        ("A", ["L1", "L2", "L3"], False),
        ("A", ["Law", "Indigenous Studies", "International Business", "Deaf Studies"], False),
        ("A", ["A levels", "International Baccalaureate", "BTEC"], False),
        ("A", ["Excelente", "Bueno", "Deficiente"], False),
        ("A", ["Enabled", "Disabled"], False),
        ("Municipio", ["Chía", "Cota", "Funza", "Soacha"], False),
        ("Subject", ["Algebra", "Race and Ethnicity", "Physics"], False),
    ],
)
def test_column_is_sensitive_only_if_a_level_implies_a_sensitive_group(
    tmp_path, column_name, levels, is_sensitive
):
    report = check_table(*load_with_outcome(tmp_path, {column_name: sample_levels(levels)}))
    assert report.column_plans[column_name].is_sensitive == is_sensitive


def test_aggregate_of_a_column_with_sensitive_levels_is_sensitive(tmp_path):
    student_ids = [f"S{index:04}" for index in range(ROW_COUNT)]
    _table, config = load_with_outcome(tmp_path, {"Student ID": student_ids})
    rows = zip(
        student_ids * 2,
        sample_levels(["AC", "L1", "L14"], 1, 2 * ROW_COUNT),
        sample_levels(["A", "B"], 2, 2 * ROW_COUNT),
        strict=True,
    )
    detail_path = tmp_path / "details.csv"
    detail_path.write_text("\n".join(["Student ID,List,Room", *map(",".join, rows)]))
    aggregation = {
        "source": {"path": str(detail_path)},
        "keys": [["Student ID", "Student ID"]],
        "summaries": [
            {"statistic": "share", "column": "List", "values": ["L14"]},
            {"statistic": "share", "column": "Room", "values": ["A"]},
        ],
    }
    report = prepare_data(config.apply_patch({"details": [aggregation]})).check_report
    assert list_sensitive_names(report) == {"Share List is L14"}
    assert "Share Room is A" in report.column_plans


def test_uci_codebook_adds_only_the_column_with_an_international_level():
    directory = PUBLIC_DATA_DIRECTORY / "uci697"
    if not directory.exists():
        pytest.skip(f"{directory} is absent")
    expected = {"Nacionality", "Educational special needs", "Gender", "International"}
    arguments = directory / "data.csv", "Target", "Dropout"
    assert list_sensitive_names(build_check_report(*arguments)) == expected
    report = build_check_report(*arguments, codebook=str(directory / "codebook.csv"))
    assert list_sensitive_names(report) == expected | {"Application mode"}


@pytest.mark.parametrize("rows_per_student", [1, 5])
@pytest.mark.parametrize("id_template", ["{}", "K{}"])
@pytest.mark.parametrize(
    "column_name", ["PIDM", "SGBSTDN_PIDM", "SPRIDEN_ID", "EMPLID", "EmplID", "HUSID", "mcid"]
)
def test_student_system_key_is_the_student_column(
    tmp_path, column_name, id_template, rows_per_student
):
    student_ids = [id_template.format(37 * (i // rows_per_student) + 101) for i in range(ROW_COUNT)]
    cells = {"SGRADVR_ADVR_PIDM": sample_levels(range(500, 560)), column_name: student_ids}
    table, config = load_with_outcome(tmp_path, cells)
    assert find_student_column(table, config).name == column_name
    assert table.get_column("SGRADVR_ADVR_PIDM").column_type is not ColumnType.NUMBER


def test_visible_student_identifier_is_preferred_to_pidm(tmp_path):
    cells = {"PIDM": range(301, 301 + ROW_COUNT), "SPRIDEN_ID": range(9001, 9001 + ROW_COUNT)}
    assert find_student_column(*load_with_outcome(tmp_path, cells)).name == "SPRIDEN_ID"
