"""Student and term keys that match across files."""

from dataclasses import dataclass

import numpy as np

from engine.api.check_results import CheckReport
from engine.config.study import ColumnRole
from engine.outcomes.population.units import compute_student_codes
from engine.tables.arrays import IntArray
from engine.tables.parsing.keys import normalize_key
from engine.tables.parsing.terms import parse_terms
from engine.tables.table import MISSING_CODE, Table


@dataclass(frozen=True, eq=False)
class StudentKeys:
    """The normalized student identifier and term of each row of a table."""

    # Empty where the identifier is missing or a placeholder.
    student_ids: list[str]
    # The same for every spelling of a term; empty where there is none.
    term_keys: list[str]
    # Increasing with time; MISSING_CODE where there is no term.
    term_ranks: IntArray


def build_student_keys(table: Table, check_report: CheckReport) -> StudentKeys:
    """Build the keys of `table`. The study's `check_report` names the student and term columns."""
    student_column, term_column = (
        next(filter(None, map(table.find_column, check_report.get_column_names(role))), None)
        for role in (ColumnRole.STUDENT, ColumnRole.TERM)
    )
    student_ids = term_keys = [""] * len(table)
    term_ranks = np.full(len(table), MISSING_CODE)
    if student_column:
        keys_by_code = [*map(normalize_key, student_column.values.levels), ""]
        student_ids = [
            keys_by_code[code] for code in compute_student_codes(student_column).tolist()
        ]
    if term_column:
        levels, term_ranks = list(term_column.values.levels), term_column.values.codes
        parsed_levels = zip(levels, parse_terms(levels), strict=True)
        keys_by_code = [
            *(str(tuple(term)) if term else normalize_key(level) for level, term in parsed_levels),
            "",
        ]
        term_keys = [keys_by_code[code] for code in term_ranks.tolist()]
    return StudentKeys(student_ids, term_keys, term_ranks)
