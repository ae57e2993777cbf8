"""Recognition of result columns, and the default points of letter grades and pass/fail words."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from engine.config.study import ColumnType
from engine.core.text_normalization import normalize_grade
from engine.tables.arrays import FloatArray, take_with_fill
from engine.tables.table import Column
from engine.tables.vocabulary import compile_keywords, normalize_words

GRADE_PATTERN = compile_keywords(
    "grades? marks? scores? notas? calificacion* puntaje definitiva [cs]?gpa average promedio "
    "media conceito rendimento rendimiento"
)
FAILURE_PATTERN = compile_keywords(
    "fail(ed|s|ures?)? not_passed no_pass unsatisfactory reprobad[oa]s? reprobo perdid[oa]s? "
    "perdio suspensos? no_aprobad[oa] desaprobad[oa] reprovad[oa]s? reprovac(ao|oes) absent "
    "ausente insuficiente aplazad[oa] probation warning"
)
_PASS_PATTERN = compile_keywords("pass(ed)? satisfactory aprobad[oa] aprobo aprovad[oa] apto")
_WITHDRAWN_PATTERN = compile_keywords(
    "withdr[ae]w* dropped retirad[oa] retiro cancelad[oa] abandon* trancad[oa] trancamento"
)
_LETTER_POINTS = {
    f"{letter}{sign}": min(4.0, round(points + offset, 1))
    for letter, points in {"A": 4, "B": 3, "C": 2, "D": 1}.items()
    for sign, offset in {"+": 0.3, "": 0, "-": -0.3}.items()
} | {"E": 0.0, "F": 0.0}
_LETTER_GRADE_PATTERN = re.compile(r"[a-f][+-]?")
# Transcript codes with no points of their own.
_WITHDRAWN_CODES = {"w", "wd", "wp", "wf", "wu", "dr"}
_FAILED_CODES = {"e", "f", "fx", "fn", "np", "nc", "u"}
_NEUTRAL_CODES = {"p", "s", "cr", "i", "ip", "inc", "au", "nr", "ng", "t", "tr", "x"}
_MIN_RECOGNIZED_SHARE = 0.9
_MAX_LEVEL_COUNT = 30


class GradeScale(NamedTuple):
    """The reading of a categorical column of results."""

    # It includes grades that the column lacks, because a later file may have them.
    points: dict[str, float]
    failed_values: tuple[str, ...]
    withdrawn_values: tuple[str, ...]


def infer_grade_scale(column: Column) -> GradeScale | None:
    """Return the scale of a column of letter grades or of pass/fail words, or else `None`."""
    levels = column.values.levels
    if column.column_type is not ColumnType.CATEGORY or not 1 < len(levels) <= _MAX_LEVEL_COUNT:
        return None
    key_by_level = {level: normalize_grade(level) for level in levels}

    def select_levels(codes: set[str], pattern: re.Pattern[str]) -> tuple[str, ...]:
        return tuple(
            level
            for level, key in sorted(key_by_level.items())
            if key in codes or pattern.search(normalize_words(level))
        )

    letter_keys = {key for key in key_by_level.values() if _LETTER_GRADE_PATTERN.fullmatch(key)}
    # Sections and groups are lettered too, so plain letters need a name that means a grade.
    has_letters = len(letter_keys) > 2 and (
        is_grade_name(column.name) or any(len(key) > 1 for key in letter_keys)
    )
    failed = select_levels(_FAILED_CODES if has_letters else set(), FAILURE_PATTERN)
    withdrawn = select_levels(_WITHDRAWN_CODES if has_letters else set(), _WITHDRAWN_PATTERN)
    if has_letters:
        known_keys = letter_keys | _NEUTRAL_CODES | {key_by_level[v] for v in failed + withdrawn}
        known_mask = [key in known_keys for key in key_by_level.values()]
        row_counts = column.values.count_rows_per_level()
        if row_counts[known_mask].sum() < _MIN_RECOGNIZED_SHARE * row_counts.sum():
            return None
        return GradeScale(dict.fromkeys(failed, 0.0) | _LETTER_POINTS, failed, withdrawn)
    passed = [level for level in select_levels(set(), _PASS_PATTERN) if level not in failed]
    if not failed:
        return None
    points = dict.fromkeys(passed, 1.0) | dict.fromkeys(failed, 0.0) if passed else {}
    return GradeScale(points, failed, withdrawn)


def convert_grades_to_points(column: Column, points: Mapping[str, float]) -> FloatArray:
    """Return each row's points, or NaN where its value is missing or has none."""
    points_by_key = {normalize_grade(value): number for value, number in points.items()}
    level_points = [
        points_by_key.get(normalize_grade(level), np.nan) for level in column.values.levels
    ]
    return take_with_fill(level_points, column.values.codes, np.nan)


def is_grade_name(column_name: str) -> bool:
    return GRADE_PATTERN.search(normalize_words(column_name)) is not None
