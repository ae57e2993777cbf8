"""Redaction of rarely selected options, whose column names may be one student's free text."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl
from engine.api.report_model import Report
from engine.core.messages import Message, _
from engine.outcomes.outcome import UNKNOWN
from engine.pipeline.prepared_data import PreparedData
from engine.tables.arrays import BoolArray
from engine.tables.cells import quote_texts
from engine.tables.table import Column
from engine.tables.vocabulary import parse_boolean_levels


def compute_selected_mask(option_column: Column) -> BoolArray:
    """Return whether each row selected the option. A missing answer gives False."""
    selected_by_level = np.array(
        [*(answer is True for answer in parse_boolean_levels(option_column.values.levels)), False]
    )
    return selected_by_level[option_column.values.codes]


def redact_rare_options(
    report: Report, prepared_data: PreparedData, disclosure: DisclosureControl
) -> Report:
    """Replace the name of each rare option throughout `report`: any section may name a column."""
    labelled_mask = prepared_data.outcome.labels != UNKNOWN
    rare_options = [
        (option.derived_from, option.name)
        for option in prepared_data.table.columns
        if option.derived_from
        for student_codes in [
            prepared_data.student_codes[compute_selected_mask(option) & labelled_mask]
        ]
        if not len(student_codes) or disclosure.has_too_few_students(student_codes)
    ]
    # Without its column, an option cannot be shown to be common.
    rare_options += [
        (question, name)
        for name in prepared_data.check_report.column_plans
        if prepared_data.table.find_column(name) is None
        and (question := prepared_data.find_option_question(name))
    ]
    replacements: dict[str, Message] = {}
    for number, (question, name) in enumerate(rare_options, start=1):
        replacements[name] = _("{question}: rare option {number}", question=question, number=number)
        # `quote_texts` truncates a long name, sometimes before the option's text begins.
        (quoted_name,) = quote_texts([name])
        if quoted_name.startswith(f"“{question}: "):
            replacements[quoted_name] = _("“{text}”", text=replacements[name])
    return (
        replace(report, sections=_replace_names(report.sections, replacements))
        if replacements
        else report
    )


def _replace_names(value: Any, replacements: Mapping[str, Message]) -> Any:
    """Apply `replacements` recursively to whole strings in containers and dataclasses."""
    if isinstance(value, str):
        return replacements.get(value, value)
    if isinstance(value, list | tuple):
        return tuple(_replace_names(item, replacements) for item in value)
    if isinstance(value, Mapping):
        return {key: _replace_names(item, replacements) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        field_values = {field.name: getattr(value, field.name) for field in fields(value)}
        return replace(value, **_replace_names(field_values, replacements))
    return value
