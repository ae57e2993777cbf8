"""The members through which other modules query an outcome rule."""

import pytest

from engine.config.rules import (
    AllocationRule,
    HistoryRule,
    HorizonRule,
    NoOutcomeRule,
    OutcomeRule,
    ValuesRule,
)
from engine.config.study import SourceConfig, StudyConfig

HORIZON_RULE = HorizonRule(term="entry", exit="exit", status="status", as_of="2024-1")
HISTORY_RULE = HistoryRule(
    student="id", term="term", status="status", left=("absent",), graduated=("graduate",)
)


@pytest.mark.parametrize(
    ("rule", "expected_names"),
    [
        (ValuesRule(column="status"), ("status",)),
        (AllocationRule(column="answer"), ("answer",)),
        (HORIZON_RULE, ("entry", "status", "exit")),
        (HorizonRule(exit="exit"), ("exit",)),
        (HISTORY_RULE, ("term", "status")),
        (NoOutcomeRule(), ()),
    ],
)
def test_required_columns_are_the_term_and_source_columns(
    rule: OutcomeRule, expected_names: tuple[str, ...]
) -> None:
    assert rule.required_columns == expected_names


def test_copy_for_later_file_replaces_only_as_of() -> None:
    assert HORIZON_RULE.copy_for_later_file("2025-2").as_of == "2025-2"
    assert HORIZON_RULE.copy_for_later_file() == HorizonRule(
        term="entry", exit="exit", status="status"
    )
    assert HISTORY_RULE.copy_for_later_file("2025-2") == HISTORY_RULE


@pytest.mark.parametrize(
    ("rule", "column_names", "expected_rule"),
    [
        (ValuesRule(column="status"), {"status"}, None),
        (HORIZON_RULE, {"entry", "exit", "status"}, HORIZON_RULE),
        (HORIZON_RULE, {"entry", "status"}, HORIZON_RULE.model_copy(update={"exit": None})),
        (HORIZON_RULE, {"entry"}, None),
        (HISTORY_RULE, {"id", "term", "status"}, HISTORY_RULE),
        (
            HISTORY_RULE,
            {"id", "term"},
            HISTORY_RULE.model_copy(update={"status": None}),
        ),
    ],
)
def test_adapt_for_scoring_depends_on_the_available_columns(
    rule: OutcomeRule, column_names: set[str], expected_rule: OutcomeRule | None
) -> None:
    assert rule.adapt_for_scoring(column_names.__contains__) == expected_rule


def test_absence_values_need_a_history_with_a_status_column() -> None:
    assert HISTORY_RULE.absence_values == ("absent",)
    assert HistoryRule(left=("absent",)).absence_values == ()
    assert HorizonRule(status="status", left=("dropout",)).absence_values == ()


@pytest.mark.parametrize(
    ("rule", "is_declared"), [(None, False), (HORIZON_RULE, False), (NoOutcomeRule(), True)]
)
def test_declares_no_outcome_is_false_until_a_rule_states_it(
    rule: OutcomeRule | None, is_declared: bool
) -> None:
    config = StudyConfig(source=SourceConfig(path="students.csv"), outcome=rule)
    assert config.declares_no_outcome is is_declared
