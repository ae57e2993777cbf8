"""Matches the values that a study's config lists against those in a later export."""

from collections.abc import Iterator, Sequence
from itertools import chain

from engine.config.patches import create_follow_up_fix
from engine.config.rules import HistoryRule, HorizonRule
from engine.config.study import ColumnType, StudyConfig
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.core.text_normalization import normalize_text
from engine.outcomes.rules.values import match_rows
from engine.outcomes.suggestions.timed_rules import populate_status_lists
from engine.pipeline.prepared_data import PreparedData
from engine.tables.table import Column, Table

_VALUE_LIST_FIELDS = {"positive", "unknown", "left", "exited", "moved", "graduated"}
_MAX_SUGGESTION_COUNT = 5


def drop_absent_values(config: StudyConfig, table: Table) -> StudyConfig:
    """Return `config` without the filter and outcome values that no row of `table` has.

    In a study such a value is an error, but a single cohort may simply lack it.
    """

    def select_present_values(column: Column, values: Sequence[str]) -> tuple[str, ...]:
        return tuple(value for value in values if match_rows(column, [value], strict=False).any())

    filters = []
    for row_filter in config.filters:
        column = table.find_column(row_filter.column)
        values = select_present_values(column, row_filter.values) if column else row_filter.values
        if values or not (row_filter.values and row_filter.exclude):
            filters.append(row_filter.model_copy(update={"values": values or row_filter.values}))
    config = config.model_copy(update={"filters": tuple(filters)})
    if config.outcome and (column := table.find_column(config.outcome.status_column_name)):
        value_lists = config.outcome.model_dump(include=_VALUE_LIST_FIELDS)
        present_values = {
            field_name: select_present_values(column, field_values)
            for field_name, field_values in value_lists.items()
        }
        return config.model_copy(
            update={"outcome": config.outcome.model_copy(update=present_values)}
        )
    return config


def add_unseen_statuses(
    prepared_data: PreparedData, config: StudyConfig, table: Table
) -> StudyConfig:
    """Return `config` with the statuses that are new in `table` listed by what their names mean.

    An unlisted status counts as enrolled, so a renamed one would put leavers on a list.
    """
    rule = config.outcome
    if not isinstance(rule, HorizonRule | HistoryRule):
        return config
    old_column = prepared_data.table.find_column(rule.status_column_name)
    if old_column is None or table.find_column(rule.status_column_name) is None:
        return config
    value_lists = rule.model_dump(include=_VALUE_LIST_FIELDS)
    known_values = set(map(normalize_text, chain(old_column.values.levels, *value_lists.values())))
    inferred_rule = populate_status_lists(rule, table)
    for field_name in value_lists:
        value_lists[field_name] += tuple(
            value
            for value in getattr(inferred_rule, field_name)
            if normalize_text(value) not in known_values
        )
    return config.model_copy(update={"outcome": rule.model_copy(update=value_lists)})


def check_unseen_outcome_values(prepared_data: PreparedData, table: Table) -> Iterator[Finding]:
    """Yield a question for each status value in `table` that the study has never seen.

    Unlisted values count as staying, so a renamed status would silently hide its leavers.
    """
    rule = prepared_data.config.outcome
    if rule is None:
        return
    status_name = rule.status_column_name
    old_column = prepared_data.table.find_column(status_name)
    new_column = table.find_column(status_name)
    if (
        old_column is None
        or new_column is None
        or new_column.column_type is not ColumnType.CATEGORY
    ):
        return
    listed_values = [
        value for values in rule.model_dump(include=_VALUE_LIST_FIELDS).values() for value in values
    ]
    levels_by_frequency = (
        old_column.values.levels[level_index]
        for level_index in (-old_column.values.count_rows_per_level()).argsort()
    )
    known_values = {
        normalize_text(value): value for value in (*levels_by_frequency, *listed_values) if value
    }
    recognized_mask = match_rows(new_column, [*known_values.values(), ""], strict=False)
    if rule.exit_column_name:
        # A row without an exit date is not a leaver under this rule, whatever its status.
        recognized_mask |= table.get_column(rule.exit_column_name).missing_mask
    for level_index in sorted(set(new_column.values.codes[~recognized_mask].tolist())):
        value = new_column.values.levels[level_index]
        fixes = [
            create_follow_up_fix(
                _("The same as “{value}”", value=known_value), {"meanings": {value: known_value}}
            )
            for known_value in list(known_values.values())[:_MAX_SUGGESTION_COUNT]
        ]
        fixes.append(create_follow_up_fix(_("Outcome unknown"), {"meanings": {value: ""}}))
        message = _(
            "“{column}” has a value that the study never saw: “{value}”. What does it mean?",
            column=new_column.name,
            value=value,
        )
        yield Finding(FindingCode.NEW_OUTCOME_VALUE, Severity.QUESTION, message, fixes=tuple(fixes))
