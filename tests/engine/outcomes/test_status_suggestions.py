"""Tests of the suggested status and programme columns, and of the meanings of statuses."""

import pytest

from engine.api.requests.data import SuggestRuleOfType
from engine.config.rules import EnrolmentStatus
from engine.outcomes.suggestions.timed_rules import infer_enrolment_status
from tests.engine.outcomes.pipeline_helpers import create_frame_config, write_source
from tests.study_driver import StudyDriver


def suggest_rule(directory, frame, rule_type="horizon", **config_fields):
    config = create_frame_config(directory, frame, **config_fields)
    return StudyDriver(config).send_request(SuggestRuleOfType, rule_type)


def build_register(exit_by_status, first_id=1000):
    return [
        {"Student ID": f"A{first_id + index}", "Entry term": "2018-1", "Status": status}
        | {"Exit term": exit_term}
        for index, (status, exit_term) in enumerate([*exit_by_status.items()] * 20)
    ]


@pytest.mark.parametrize(
    ("text", "expected_status"),
    [
        ("New admission to another course", EnrolmentStatus.MOVED),
        ("Novo vestibular", EnrolmentStatus.MOVED),
        ("Baja por pase a otra carrera", EnrolmentStatus.MOVED),
        ("Another course at another university", EnrolmentStatus.LEFT),
        ("Inactive due to graduation", EnrolmentStatus.GRADUATED),
        ("Baja por egreso", EnrolmentStatus.GRADUATED),
        ("Didn't return", EnrolmentStatus.LEFT),
        ("Suspended: medical leave", None),
    ],
)
def test_status_text_has_its_meaning(text, expected_status):
    assert infer_enrolment_status(text) is expected_status


def test_unknown_status_is_leaving_only_if_its_exits_begin_in_the_first_term(tmp_path):
    exit_by_status = {"R": "", "X": "2018-1", "G": "2022-2", "On leave": "2018-1"}
    rule = suggest_rule(tmp_path, build_register(exit_by_status))
    assert (rule.status, rule.left) == ("Status", ("X",))


def test_peoplesoft_status_codes_have_their_meanings(tmp_path):
    exit_by_status = {"AC": "", "DC": "2018-2", "CM": "2022-2", "LA": "2018-1", "DE": "2019-1"}
    rule = suggest_rule(tmp_path, build_register(exit_by_status))
    assert (rule.left, rule.graduated, rule.unknown) == (("DC",), ("CM",), ("DE",))


def test_status_in_every_stacked_file_outranks_one_with_more_keywords(tmp_path):
    def build_rows(term):
        return [
            {"Student ID": f"A{1000 + index}", "Term": term, "Status": status}
            for index, status in enumerate(["Enrolled", "Withdrawn"] * 21)
        ]

    results = ["Enrolled", "Withdrawn", "Graduated"] * 14
    rows = [row | {"Result": text} for row, text in zip(build_rows("2020-1"), results, strict=True)]
    stacked = [write_source(tmp_path, build_rows("2020-2"))]
    assert suggest_rule(tmp_path, rows, "history", stacked=stacked).status == "Status"


def test_programme_name_is_preferred_to_its_code(tmp_path):
    rows = [
        {"Student ID": f"A{1000 + index}", "Term": term, "COD_CURSO": code, "NOME_CURSO": name}
        for index, (code, name) in enumerate([("E01", "Enfermagem"), ("D02", "Direito")] * 20)
        for term in ("2020-1", "2020-2")
    ]
    assert suggest_rule(tmp_path, rows, "history").programme == "NOME_CURSO"
