"""One known register, written in the conventions of different offices, gives one timeline."""

import random
from datetime import date, timedelta
from itertools import product
from typing import NamedTuple

import pandas as pd
import pytest

from engine.api.requests.data import GetTermCalendar, SuggestRuleOfType
from engine.config.study import StudyConfig
from engine.core.finding_codes import FindingCode
from engine.core.findings import Severity
from engine.pipeline.data_pipeline import DataPipeline
from engine.tables.source_store import SourceStore
from tests.engine.outcomes.pipeline_helpers import (
    count_outcomes_by_term,
    get_column_texts,
    write_source,
)
from tests.files import ROOT
from tests.study_driver import StudyDriver, prepare_data

CASE_DIRECTORY = ROOT / "tests" / "data" / "exports"
TERM_COUNT = 8
# Templates for autumn and spring. The fields are the calendar year, and the first and last year of
# the academic year; in lower case, their last two digits.
TERM_TEMPLATES = {
    "seasons": ("Fall {Y}", "Spring {Y}"),
    "spanish_seasons": ("Otoño {Y}", "Primavera {Y}"),
    "initials": ("F{y}", "S{y}"),
    "colleague": ("{y}/FA", "{y}/SP"),
    "peoplesoft": ("2{y}7", "2{y}3"),
    "peoplesoft_first_century": ("1{y}9", "1{y}1"),
    "banner": ("{E}10", "{E}20"),
    "banner_calendar_year": ("{Y}80", "{Y}10"),
    "banner_described": ("{E}10 - Fall {Y}", "{E}20 - Spring {Y}"),
    "academic_seasons": ("Fall {E}", "Spring {E}"),
    "year_pair": ("{B}/{e} S1", "{B}/{e} S2"),
    "cycles": ("{B} - {E} CI", "{B} - {E} CII"),
    "guarani": ("2° Cuat. {Y}", "1° Cuat. {Y}"),
    "guarani_short": ("2C{Y}", "1C{Y}"),
    "numbered": ("{Y}.2", "{Y}.1"),
}


class Language(NamedTuple):
    # The student, entry, exit term, exit date, status, admission type and term of a history.
    column_names: tuple[str, ...]
    enrolled_status: str
    exit_statuses: tuple[str, ...]
    admission_types: tuple[str, ...]
    date_format: str


LANGUAGES = (
    Language(
        (
            "Student ID",
            "Entry term",
            "Exit term",
            "Exit date",
            "Status",
            "Admission status",
            "Term",
        ),
        "Enrolled",
        ("Withdrawn", "Academic Dismissal", "Did Not Return", "Suspended"),
        ("Exam", "Graduate", "Transfer"),
        "%m/%d/%Y",
    ),
    Language(
        (
            *("Código estudiante", "Periodo de ingreso", "Periodo de salida", "Fecha de baja"),
            *("Estado", "Condición de ingreso", "Periodo"),
        ),
        "Activo",
        ("Abandono", "Pasivo", "Baja definitiva"),
        ("Examen", "Graduado", "Traslado"),
        "%d/%m/%Y",
    ),
    Language(
        (
            *("Matrícula", "Período de ingresso", "Período de saída", "Data de saída"),
            *("Forma de saída", "Forma de ingresso", "Período"),
        ),
        "Ativo",
        ("Desligado", "Cancelado", "Reprovou 3 vezes"),
        ("Vestibular", "Graduado", "Transferência"),
        "%Y-%m-%d",
    ),
)


def simulate_students():
    """Return (ID, entry index, last term's index or None) for each student. 0 is Fall 2018."""
    generator = random.Random(16)
    students = []
    for entry_index, _repeat in product(range(TERM_COUNT), range(40)):
        term_indices = range(entry_index, TERM_COUNT - 1)
        exit_index = next((index for index in term_indices if generator.random() < 0.12), None)
        students.append((f"A{10_000 + len(students)}", entry_index, exit_index))
    return students


STUDENTS = simulate_students()


def format_term(templates, term_index):
    first_year, is_spring = 2018 + term_index // 2, term_index % 2
    years = {"Y": first_year + is_spring, "B": first_year, "E": first_year + 1}
    short_years = {field.lower(): year % 100 for field, year in years.items()}
    return templates[is_spring].format(**years, **short_years)


def build_rows(layout, templates, language, generator):
    student, entry, exit_term, exit_date, status, admission, term = language.column_names
    rows = []
    for student_id, entry_index, exit_index in STUDENTS:
        row = {student: student_id, admission: generator.choice(language.admission_types)}
        if layout == "history":
            end_index = TERM_COUNT if exit_index is None else exit_index + 1
            rows += [
                row | {term: format_term(templates, index)}
                for index in range(entry_index, end_index)
            ]
            continue
        row |= {entry: format_term(templates, entry_index), status: language.enrolled_status}
        exit_name = exit_term if layout == "terms" else exit_date
        row[exit_name] = date.max.strftime(language.date_format) if layout == "open_ended" else ""
        if exit_index is not None:
            # Offices that write both years are taken to begin in September and February.
            month = (1 if exit_index % 2 else 8) + (templates[0][:4] in ("{B}/", "{B} "))
            start = date(2018 + (exit_index + 1) // 2, month, 20)
            exit_day = start + timedelta(generator.randrange(100))
            row[status] = generator.choice(language.exit_statuses)
            row[exit_name] = (
                format_term(templates, exit_index)
                if layout == "terms"
                else exit_day.strftime(language.date_format)
            )
        rows.append(row)
    generator.shuffle(rows)
    return rows


def suggest_config(source, rule_type):
    config = StudyConfig.model_validate({"source": source})
    rule = StudyDriver(config).send_request(SuggestRuleOfType, rule_type)
    fields = {"horizon": 2} if rule_type == "horizon" else {"absent": 1}
    return config.model_copy(update={"outcome": rule.model_copy(update=fields)})


def count_events(prepared_data):
    return tuple(map(sum, zip(*count_outcomes_by_term(prepared_data).values(), strict=True)))


def find_year_findings(prepared_data):
    return [item for item in prepared_data.findings if item.code is FindingCode.TERM_YEARS]


def get_spans(prepared_data, student_column_name):
    """Return the indices of each student's first and last enrolled term."""
    population = DataPipeline(SourceStore()).get_population(prepared_data.config)
    enrolled_mask = population.timeline.enrolled_mask[population.row_unit_codes]
    student_ids = get_column_texts(prepared_data, student_column_name)
    return {
        student_id: tuple(row_mask.nonzero()[0][[0, -1]].tolist())
        for student_id, row_mask in zip(student_ids, enrolled_mask, strict=True)
    }


EXPECTED_SPANS = {
    student_id: (entry_index, TERM_COUNT - 1 if exit_index is None else exit_index)
    for student_id, entry_index, exit_index in STUDENTS
}


@pytest.mark.parametrize("layout", ["terms", "dates", "open_ended", "history"])
@pytest.mark.parametrize("convention", TERM_TEMPLATES)
def test_every_convention_gives_the_true_timeline_unasked(tmp_path, convention, layout):
    generator = random.Random(f"{convention} {layout}")
    language = generator.choice(LANGUAGES)
    rows = build_rows(layout, TERM_TEMPLATES[convention], language, generator)
    rule_type = "history" if layout == "history" else "horizon"
    prepared_data = prepare_data(suggest_config(write_source(tmp_path, rows), rule_type))
    assert get_spans(prepared_data, language.column_names[0]) == EXPECTED_SPANS
    assert Severity.QUESTION not in {finding.severity for finding in prepared_data.findings}


@pytest.mark.parametrize(
    "templates", [("{B}1", "{B}3"), ("{E}-1", "{E}-2"), ("Fall {B}", "Spring {B}")]
)
def test_ambiguous_years_beside_dates_ask_and_the_answer_gives_the_timeline(tmp_path, templates):
    rows = build_rows("dates", templates, LANGUAGES[0], random.Random(1))
    config = suggest_config(write_source(tmp_path, rows), "horizon")
    (finding,) = find_year_findings(prepare_data(config))
    assert finding.severity is Severity.QUESTION
    assert not find_year_findings(prepare_data(config.apply_patch(finding.fixes[0].patch)))
    prepared_data = prepare_data(config.apply_patch(finding.fixes[1].patch))
    assert get_spans(prepared_data, "Student ID") == EXPECTED_SPANS
    assert not find_year_findings(prepared_data)


@pytest.mark.parametrize("convention", ["seasons", "banner_calendar_year", "numbered"])
def test_a_few_exits_before_entry_do_not_move_the_calendar(tmp_path, convention):
    rows = build_rows("dates", TERM_TEMPLATES[convention], LANGUAGES[0], random.Random(1))
    first_term = format_term(TERM_TEMPLATES[convention], 0)
    for row in [row for row in rows if row["Entry term"] == first_term][:5]:
        row |= {"Status": "Withdrawn", "Exit date": "05/20/2018"}
    driver = StudyDriver(suggest_config(write_source(tmp_path, rows), "horizon"))
    summary = driver.send_request(GetTermCalendar)
    assert (summary.year_offset, summary.start_months[0]) == (0, 1)


@pytest.mark.parametrize("convention", ["seasons", "banner", "peoplesoft"])
def test_one_intake_a_year_beside_dates_still_has_two_terms_a_year(tmp_path, convention):
    templates = TERM_TEMPLATES[convention]
    autumn_names = {format_term(templates, index) for index in range(0, TERM_COUNT, 2)}
    rows = build_rows("dates", templates, LANGUAGES[0], random.Random(1))
    rows = [row for row in rows if row["Entry term"] in autumn_names]
    prepared_data = prepare_data(suggest_config(write_source(tmp_path, rows), "horizon"))
    assert get_spans(prepared_data, "Student ID") == {
        student_id: (first_index, min(last_index, TERM_COUNT - 2))
        for student_id, (first_index, last_index) in EXPECTED_SPANS.items()
        if first_index % 2 == 0
    }


def test_parallel_modules_are_not_counted_as_terms(tmp_path):
    generator = random.Random(1)
    rows = build_rows("history", TERM_TEMPLATES["cycles"], LANGUAGES[0], generator)
    rows += [
        row | {"Term": f"{row['Term'][:11]} ING{generator.randint(1, 9)}{generator.choice('AB')}"}
        for row in rows[::3]
    ]
    prepared_data = prepare_data(suggest_config(write_source(tmp_path, rows), "history"))
    assert get_spans(prepared_data, "Student ID") == EXPECTED_SPANS


def test_academic_year_column_asks_if_the_flow_does_not_show_the_order(tmp_path):
    rows = [
        {"Student ID": f"A{year}{index:03}", "Academic Year": year, "Term": season}
        for year, index, season in product((2019, 2020, 2021), range(40), ("Fall", "Spring"))
    ]
    prepared_data = prepare_data(suggest_config(write_source(tmp_path, rows), "history"))
    assert [item.severity for item in find_year_findings(prepared_data)] == [Severity.QUESTION]


def test_range_of_terms_follows_the_order_of_the_academic_year(tmp_path):
    rows = build_rows("history", TERM_TEMPLATES["academic_seasons"], LANGUAGES[0], random.Random(1))
    config = suggest_config(write_source(tmp_path, rows), "history")
    config = config.apply_patch({"filters": [{"column": "Term", "highest": "Fall 2020"}]})
    terms = set(get_column_texts(prepare_data(config), "Term"))
    assert terms == {"Fall 2019", "Spring 2019", "Fall 2020"}


def test_placeholder_exit_without_a_status_column_is_no_exit(tmp_path):
    rows = build_rows("open_ended", TERM_TEMPLATES["seasons"], LANGUAGES[0], random.Random(1))
    frame = pd.DataFrame(rows).drop(columns="Status")
    config = suggest_config(write_source(tmp_path, frame), "horizon")
    assert config.outcome.status is None
    assert get_spans(prepare_data(config), "Student ID") == EXPECTED_SPANS


@pytest.mark.parametrize(
    "name",
    [
        *("words", "initials", "peoplesoft", "banner_dates"),
        *("words_dates", "open_ended", "statuses", "admission_type"),
    ],
)
def test_register_case_has_62_leavers_of_300(name):
    config = suggest_config({"path": str(CASE_DIRECTORY / f"register_{name}.csv")}, "horizon")
    assert count_events(prepare_data(config)) == (62, 300)


def test_history_with_academic_years_has_50_leavers_of_350():
    config = suggest_config({"path": str(CASE_DIRECTORY / "history_academic_year.csv")}, "history")
    prepared_data = prepare_data(config)
    assert count_events(prepared_data) == (50, 350)
    assert prepared_data.outcome.annual_term_config.year_offset == -1
