"""The predictors that the timeline alone gives: term of study, season, stop-outs and moves."""

from collections.abc import Iterator

import numpy as np

from engine.config.study import ColumnType
from engine.core.messages import Language, Message, _, render_text
from engine.tables.arrays import FloatArray, IntArray
from engine.tables.derived_columns import create_number_column
from engine.tables.subset import drop_unused_levels
from engine.tables.table import MISSING_CODE, Column
from engine.timeline.states import Timeline

# Later terms of study have too few students for a rate of their own.
_MAX_TERM_NUMBER = 12
TERM_NUMBER_NAMES = (*map(str, range(1, _MAX_TERM_NUMBER)), f"{_MAX_TERM_NUMBER}+")
_TERM_NUMBER_TITLE = _("Term of study")
_SEASON_TITLE = _("Term of the year")
_ABSENT_TITLE = _("Terms away, so far")
_GAP_TITLE = _("Terms away just before")
_CHANGES_TITLE = _("Programme changes, so far")
_PROGRAMME_TERMS_TITLE = _("Terms in the present programme")


def list_history_predictor_names(language: Language) -> list[str]:
    titles = (_TERM_NUMBER_TITLE, _SEASON_TITLE, _ABSENT_TITLE, _GAP_TITLE)
    return [
        render_text(title, language) for title in (*titles, _CHANGES_TITLE, _PROGRAMME_TERMS_TITLE)
    ]


def compute_term_number_codes(
    timeline: Timeline, unit_codes: IntArray, term_indices: IntArray
) -> IntArray:
    """Return each row's index into `TERM_NUMBER_NAMES`, or MISSING_CODE if its entry is unknown."""
    codes = timeline.term_numbers[unit_codes, term_indices].clip(1, _MAX_TERM_NUMBER) - 1
    if timeline.truncated_mask is None:
        return codes
    return np.where(timeline.truncated_mask[unit_codes], MISSING_CODE, codes)


def iter_history_predictors(
    timeline: Timeline,
    unit_codes: IntArray,
    term_indices: IntArray,
    season_names: list[str],
    programme_codes: IntArray | None,
    language: Language,
) -> Iterator[Column]:
    """Yield the columns for the rows at (`unit_codes`, `term_indices`), using no later term.

    `season_names` has one item per term, and `programme_codes` one per record.
    """

    def create_category(title: Message, codes: IntArray, levels: list[str]) -> Column:
        values = drop_unused_levels(codes, levels)
        name = render_text(title, language)
        return Column(name, ColumnType.CATEGORY, values, values, is_ordered=True, is_added=True)

    def create_count(title: Message, counts: IntArray | FloatArray) -> Column:
        return create_number_column(render_text(title, language), counts.astype(float))

    cells = unit_codes, term_indices
    # A category, so that a linear model learns a rate for each term of study.
    yield create_category(
        _TERM_NUMBER_TITLE, compute_term_number_codes(timeline, *cells), list(TERM_NUMBER_NAMES)
    )
    seasons, season_codes = np.unique(season_names, return_inverse=True)
    yield create_category(_SEASON_TITLE, season_codes[term_indices], seasons.tolist())
    elapsed_counts = term_indices - timeline.entry_indices[unit_codes] + 1
    yield create_count(_ABSENT_TITLE, elapsed_counts - timeline.term_numbers[cells])
    previous_indices = timeline.find_previous_terms(*cells)
    yield create_count(
        _GAP_TITLE, np.where(previous_indices < 0, 0, term_indices - previous_indices - 1)
    )
    if programme_codes is not None:
        last_records = np.take_along_axis(
            timeline.record_indices, timeline.last_enrolled_indices.clip(0), axis=1
        )
        programmes = programme_codes[last_records]
        change_mask = (programmes != np.roll(programmes, 1, axis=1)) & (timeline.term_numbers > 1)
        yield create_count(_CHANGES_TITLE, np.cumsum(change_mask, axis=1, dtype=np.int16)[cells])
        start_numbers = np.maximum.accumulate(np.where(change_mask, timeline.term_numbers, 1), 1)
        yield create_count(
            _PROGRAMME_TERMS_TITLE, timeline.term_numbers[cells] - start_numbers[cells] + 1
        )
