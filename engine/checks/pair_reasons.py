"""Selection of the suspect among two columns that leak together, and the wording of why."""

from collections.abc import Iterator

import numpy as np

from engine.checks.availability_hints import infer_availability_time
from engine.checks.column_pairs import PairSignal
from engine.checks.context import CheckContext
from engine.checks.data_evidence import DataEvidence, is_source_predictor
from engine.core.messages import Message, _
from engine.tables.table import Column
from engine.tables.vocabulary import compile_keywords, normalize_words

_AT_ENTRY_PATTERN = compile_keywords(
    "entry entrance intake admission admit* initial original ingreso ingresso admision admissao "
    "inicial entrada"
)
# An undated column is presumed later than the first term, and earlier than a named later one.
_UNDATED_TIME_RANK = 1.5
_PREPOSITION_PATTERN = compile_keywords("at on of de del al do da no na")


def find_pair_reasons(
    context: CheckContext, evidence: DataEvidence, suspected_names: set[str]
) -> Iterator[tuple[str, str, Message]]:
    """Yield (suspected column, other column, reason) for the pairs of `evidence`.

    A pair is skipped if one of `suspected_names` explains it. Otherwise both columns are suspected,
    unless their names or `known` say which is recorded later.
    """
    for pair in evidence.pairs:
        if not suspected_names.isdisjoint(pair.names):
            continue
        for name, partner_name in (pair.names, pair.names[::-1]):
            if _get_time_rank(context, name) >= _get_time_rank(context, partner_name):
                yield name, partner_name, _describe_pair(pair.signal, partner_name)
    if not context.config.is_descriptive:
        yield from _find_updated_copy_names(context, evidence)


def _find_updated_copy_names(
    context: CheckContext, evidence: DataEvidence
) -> Iterator[tuple[str, str, Message]]:
    """Yield each undated category, such as "Plan", that has a version such as "Entry plan"."""
    categories = [
        column
        for column in context.non_outcome_columns
        if column.numbers is None
        and is_source_predictor(column)
        and column.name in evidence.student_level_names
    ]
    entry_columns_by_subject = {
        _get_name_subject(column.name): column
        for column in categories
        if _AT_ENTRY_PATTERN.search(normalize_words(column.name))
    }
    for column in categories if entry_columns_by_subject else ():
        entry_column = entry_columns_by_subject.get(_get_name_subject(column.name))
        if (
            entry_column
            and _get_time_rank(context, column.name) == _UNDATED_TIME_RANK
            and _is_changed_copy(column, entry_column)
        ):
            reason = _("It looks like “{column}” as updated after entry.", column=entry_column.name)
            yield column.name, entry_column.name, reason


def _get_name_subject(column_name: str) -> tuple[str, ...]:
    words = _AT_ENTRY_PATTERN.sub("", normalize_words(column_name))
    return tuple(_PREPOSITION_PATTERN.sub("", words).split())


def _is_changed_copy(column: Column, entry_column: Column) -> bool:
    """Return whether the two columns are equal in a quarter of the rows or more, but not in all."""
    texts, entry_texts = (
        np.array([*item.values.levels, ""], object)[item.values.codes]
        for item in (column, entry_column)
    )
    return bool(0.25 <= np.mean(texts == entry_texts) < 1)


def _get_time_rank(context: CheckContext, column_name: str) -> float:
    """Return the number of terms after which a column is known, or `_UNDATED_TIME_RANK`."""
    column_config = context.get_column_config(context.table.get_column(column_name))
    if time := column_config.known or infer_availability_time(column_name):
        return time.completed_term_count
    return 0 if _AT_ENTRY_PATTERN.search(normalize_words(column_name)) else _UNDATED_TIME_RANK


def _describe_pair(signal: PairSignal, name: str) -> Message:
    match signal:
        case PairSignal.EQUAL_FOR_NON_EVENTS:
            return _(
                "It equals “{column}” for many students who stayed, and for almost no leaver.",
                column=name,
            )
        case PairSignal.EQUAL_FOR_EVENTS:
            return _(
                "It equals “{column}” for many leavers, and for almost nobody who stayed.",
                column=name,
            )
        case PairSignal.DIFFERENT_FOR_NON_EVENTS:
            return _(
                "It differs from “{column}” for many students who stayed, and for almost nobody "
                "who left early.",
                column=name,
            )
        case PairSignal.DIFFERENT_FOR_EVENTS:
            return _(
                "It differs from “{column}” for many leavers, and for almost nobody who stayed.",
                column=name,
            )
        case PairSignal.DIVERGES_WITH_ENROLMENT:
            return _(
                "The longer a student is enrolled, the more often it differs from “{column}”.",
                column=name,
            )
