"""Parsing of the confidential list that the advisers return."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import LOCALES, Message, _, render_text
from engine.core.text_normalization import normalize_text
from engine.reports.student_list import (
    ADVISER_COLUMNS,
    BAND_HEADER,
    CONTACTED_HEADER,
    INVITED_HEADER,
    NOT_ENOUGH_DATA,
    PROBABILITY_HEADER,
    RANK_HEADER,
    STUDENT_HEADER,
)
from engine.scoring.follow_up import CHANGED_LIST_MESSAGE, ContactListEntry
from engine.tables.arrays import BoolArray
from engine.tables.parsing.keys import normalize_key
from engine.tables.parsing.markers import parse_boolean_values
from engine.tables.table import Column, Table

# "No answer", "not yet", "sin respuesta", "não atendeu".
_NEGATIVE_ANSWER_PATTERN = re.compile(r"(no|not|nao|sin|sem|n|0|pending|pendiente|pendente)(\W|$)")


def parse_returned_list(table: Table) -> Mapping[str, ContactListEntry]:
    """Return the entries by normalized student identifier. Headers may be in any language.

    Students with not enough data have no entry. Raises InputError if a column is absent, or only
    some of the other students' probabilities are in [0, 1].
    """
    student_column, probability_column, invited_column, contacted_column = (
        _require_column(table, header)
        for header in (STUDENT_HEADER, PROBABILITY_HEADER, INVITED_HEADER, CONTACTED_HEADER)
    )
    probabilities = probability_column.numbers
    scored_mask = ~(_find_unscored_mask(table) & probability_column.missing_mask)
    if probability_column.missing_mask.all():
        # The list gives ranks alone.
        probabilities = np.full(len(table), np.nan)
    elif (
        probabilities is None
        or not ((probabilities >= 0) & (probabilities <= 1))[scored_mask].all()
    ):
        raise create_input_error(FindingCode.NOT_A_LIST, CHANGED_LIST_MESSAGE)
    invitations = _parse_boolean_column(invited_column)
    contacts = _parse_boolean_column(contacted_column)
    return {
        normalize_key(student_column.raw_values.get_text(row_index)): ContactListEntry(
            float(probabilities[row_index]), invitations[row_index], contacts[row_index]
        )
        for row_index in np.flatnonzero(scored_mask).tolist()
    }


def _find_unscored_mask(table: Table) -> BoolArray:
    """Return the rows whose band is “Not enough data” or, without that column, have no rank."""
    if band_column := _find_column(table, BAND_HEADER):
        labels = {normalize_text(render_text(NOT_ENOUGH_DATA, language)) for language in LOCALES}
        bands = band_column.raw_values
        return np.array([*(normalize_text(band) in labels for band in bands.levels), False])[
            bands.codes
        ]
    rank_column = _find_column(table, RANK_HEADER)
    return rank_column.missing_mask if rank_column else np.zeros(len(table), bool)


def has_adviser_entries(table: Table) -> bool:
    """Return whether any of the advisers' columns has a value."""
    titles = (
        render_text(heading.title, language) for heading in ADVISER_COLUMNS for language in LOCALES
    )
    return any(
        not column.missing_mask.all() for column in filter(None, map(table.find_column, titles))
    )


def _find_column(table: Table, column_title: Message) -> Column | None:
    titles = (render_text(column_title, language) for language in LOCALES)
    return next(filter(None, map(table.find_column, titles)), None)


def _require_column(table: Table, column_title: Message) -> Column:
    if column := _find_column(table, column_title):
        return column
    message = _(
        "This is not a list of students from Permanencia: it has no “{column}”.",
        column=column_title,
    )
    raise create_input_error(FindingCode.NOT_A_LIST, message)


def _parse_boolean_column(column: Column) -> Sequence[bool]:
    """Read any value but a blank or a negative as True: advisers also enter dates, names or "x"."""
    levels = [normalize_text(level) for level in column.values.levels]
    booleans = parse_boolean_values(set(levels))
    values_by_level = [
        booleans.get(level, not _NEGATIVE_ANSWER_PATTERN.match(level)) for level in levels
    ]
    return [*np.array([*values_by_level, False])[column.values.codes].tolist()]
