"""Tables with a column for each term."""

import random
from pathlib import Path

import pytest

from engine.config.study import SourceConfig
from engine.pipeline.data_pipeline import DataPipeline
from engine.tables.source_store import SourceStore
from tests.engine.tables.table_helpers import (
    capture_load_error,
    count_excluded_rows,
    create_config,
    create_source,
    get_column_names,
    get_finding,
    get_texts,
    load_table,
    load_with_fix,
)

WIDE_PATH = Path(__file__).parents[3] / "data" / "exports" / "history_wide.csv"
TERM_TEXTS = {
    "seasons": ["Fall 2018", "Spring 2019", "Fall 2019", "Spring 2020", "Fall 2020"],
    "numbers": ["2018-2", "2019-1", "2019-2", "2020-1", "2020-2"],
    "points": ["2018.2", "2019.1", "2019.2", "2020.1", "2020.2"],
    "codes": ["201820", "201910", "201920", "202010", "202020"],
    "ordinals": [f"{i % 2 + 1}º semestre de {2018 + i // 2}" for i in range(1, 6)],
}


def create_spans(seed=0):
    """Return the range of attended term indices by student ID."""
    generator = random.Random(seed)
    starts = [generator.randrange(5) for _index in range(60)]
    return {
        f"S{1001 + index}": range(start, generator.randint(start + 1, 5))
        for index, start in enumerate(starts)
    }


def create_wide_rows(terms, present="3.5", absent=""):
    rows = [
        [student, *(present if index in span else absent for index in range(5))]
        for student, span in create_spans().items()
    ]
    return [["ID", *terms], *rows]


def list_records(table, *names):
    return list(zip(*(get_texts(table.get_column(name)) for name in names), strict=True))


def list_expected_records(terms):
    return [(student, terms[index]) for student, span in create_spans().items() for index in span]


def test_wide_history_gives_the_known_dropout_count():
    rule = {"rule": "history", "term": "Term", "student": "Student ID", "absent": 1}
    _population, outcome = DataPipeline(SourceStore()).get_labels(
        create_config(WIDE_PATH, outcome=rule)
    )
    assert ((outcome.labels == 1).sum(), (outcome.labels == 0).sum()) == (50, 300)


@pytest.mark.parametrize("file_format", ["csv", "workbook"])
@pytest.mark.parametrize("template", ["{measure} {term}", "{term}_{measure}", "{measure} ({term})"])
@pytest.mark.parametrize("scheme", TERM_TEXTS)
def test_measures_in_any_column_order_unpivot_to_the_records(
    file_factory, file_format, template, scheme
):
    terms, offsets = TERM_TEXTS[scheme], {"Média": 10, "Créditos": 20}
    columns = [(measure, index) for measure in offsets for index in range(5)]
    random.Random(scheme + template).shuffle(columns)
    rows = [["ID", *(template.format(measure=name, term=terms[index]) for name, index in columns)]]
    rows += [
        [student, *(offsets[name] + index if index in span else "" for name, index in columns)]
        for student, span in create_spans().items()
    ]
    table = load_table(file_factory.write_rows(rows, file_format))
    assert list_records(table, "ID", "Term", *offsets) == [
        (student, terms[index], str(10 + index), str(20 + index))
        for student, span in create_spans().items()
        for index in span
    ]


@pytest.mark.parametrize(
    ("present", "absent"),
    [
        ("1", "0"),
        ("Sí", "No"),
        ("Sim", "Não"),
        ("X", ""),
        ("12", "0"),
        ("3.5", "N/A"),
        ("Enrolled", "Not enrolled"),
        ("Matriculado", "No matriculado"),
    ],
)
def test_absence_in_any_notation_gives_no_record(file_factory, present, absent):
    terms = TERM_TEXTS["numbers"]
    table = load_table(file_factory.write_csv(create_wide_rows(terms, present, absent)))
    assert list_records(table, "ID", "Term") == list_expected_records(terms)
    assert not any(finding.is_blocking for finding in table.findings)


def test_withdrawal_in_the_first_term_keeps_the_student(file_factory):
    rows = create_wide_rows(TERM_TEXTS["numbers"], "Enrolled")
    rows += [["S9", "", *["Withdrawn"] * 4], ["S8", *[""] * 5]]
    table = load_table(file_factory.write_csv(rows))
    assert list_records(table, "ID", "Term")[-1] == ("S9", "2019-1")
    assert count_excluded_rows(table)["no_terms"] == 1


def test_runs_of_zeros_beside_blanks_raise_a_question(file_factory):
    terms = TERM_TEXTS["numbers"]
    rows = [["ID", *terms]] + [
        [student, *[""] * span.start, *[12] * len(span), *[0] * (5 - span.stop)]
        for student, span in create_spans().items()
    ]
    config = create_config(file_factory.write_csv(rows))
    assert get_finding(load_table(config), "zero_terms").severity == "question"
    table = load_with_fix(config, "zero_terms")
    assert list_records(table, "ID", "Term") == list_expected_records(terms)
    expected_count = sum(5 - span.start for span in create_spans().values())
    assert len(load_with_fix(config, "zero_terms", 1)) == expected_count


@pytest.mark.parametrize("name", ["Dropout", "Desertó", "Evasão", "Situação", "y"])
def test_flat_file_with_an_outcome_stays_flat_until_the_fix(file_factory, name):
    header, *rows = create_wide_rows(TERM_TEXTS["numbers"])
    rows = [[*header, name], *([*row, index % 2] for index, row in enumerate(rows))]
    # Only the saved rule shows that "y" is an outcome.
    outcome = {"rule": "values", "column": name, "positive": ["1"]} if name == "y" else None
    config = create_config(file_factory.write_csv(rows), outcome=outcome)
    assert get_column_names(load_table(config)) == rows[0]
    assert get_column_names(load_with_fix(config, "term_columns")) == ["ID", name, "Term", "Value"]


def test_fix_turns_unpivoting_off():
    assert len(load_with_fix(create_config(WIDE_PATH), "term_columns")) == 400


def test_stacked_file_follows_the_first(file_factory):
    terms = TERM_TEXTS["numbers"]
    first_path = file_factory.write_csv(create_wide_rows(terms))
    second_path = file_factory.write_csv([["ID", *terms[:2]], ["T1", 3, 4], ["T2", 2, 5]])
    table = load_table(first_path, stacked=[SourceConfig(path=str(second_path))])
    assert list_records(table, "ID", "Term")[-2:] == [("T2", terms[0]), ("T2", terms[1])]


def test_unpivot_without_term_columns_is_an_error(file_factory):
    path = file_factory.write_csv([["ID", "Age"], ["S1", 19], ["S2", 20]])
    assert capture_load_error(create_source(path, unpivot=True)).code == "term_columns"


def test_history_rule_unpivots_a_table_with_a_status_column(file_factory):
    terms = TERM_TEXTS["numbers"]
    header, *rows = create_wide_rows(terms)
    rows = [[*header, "Status"], *([*row, "Active" if row[-1] else "Withdrawn"] for row in rows)]
    table = load_table(file_factory.write_csv(rows), outcome={"rule": "history"})
    assert list_records(table, "ID", "Term") == list_expected_records(terms)
