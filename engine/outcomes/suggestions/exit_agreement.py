"""Comparison of a register's candidate status columns with its exits."""

import numpy as np

from engine.config.inclusion import TermConfig
from engine.config.rules import HorizonRule
from engine.core.errors import InputError
from engine.tables.table import MISSING_CODE, Column, Table
from engine.tables.vocabulary import find_leave_statuses
from engine.timeline.calendar_fit import fit_register_calendar

# The rows with an exit, and without one, that are needed to judge a column.
_MIN_ROW_COUNT = 10
_MIN_EXIT_FRACTION, _MIN_FIRST_TERM_FRACTION = 0.8, 0.1


def measure_exit_agreement(column: Column, exit_column: Column) -> float | None:
    """Return Goodman and Kruskal's tau, from 0 to 1, for predicting from `column` who has an exit.

    A blank is a level. Returns `None` if nearly all rows, or nearly none, have an exit.
    """
    exit_mask = ~exit_column.missing_mask
    if min(exit_mask.sum(), (~exit_mask).sum()) < _MIN_ROW_COUNT:
        return None
    codes = column.values.codes - MISSING_CODE
    exit_fractions = np.bincount(codes, exit_mask) / np.bincount(codes).clip(1)
    return float(exit_fractions[codes].var() / exit_mask.var())


def find_early_exit_levels(table: Table, rule: HorizonRule, status_column: Column) -> set[str]:
    """Return the statuses whose rows have exits, some of them in the term of entry.

    Graduates have exits too, but not in their first term. A leave of absence is never returned, and
    nothing is unless `status_column` tells the rows with an exit from those without.
    """
    entry_column, exit_column = map(table.find_column, (rule.term or "", rule.exit or ""))
    if entry_column is None or exit_column is None:
        return set()
    if (measure_exit_agreement(status_column, exit_column) or 0) < _MIN_EXIT_FRACTION:
        return set()
    try:
        calendar = fit_register_calendar([entry_column, exit_column], TermConfig())
    except InputError:
        return set()
    first_term_mask = np.floor(calendar.compute_positions(exit_column)) == (
        calendar.compute_entry_indices(entry_column)
    )
    levels = status_column.values.levels
    return {
        level
        for code, level in enumerate(levels)
        if (row_mask := status_column.values.codes == code).any()
        and (~exit_column.missing_mask[row_mask]).mean() >= _MIN_EXIT_FRACTION
        and first_term_mask[row_mask].mean() >= _MIN_FIRST_TERM_FRACTION
    } - set(find_leave_statuses(levels))
