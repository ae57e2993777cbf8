"""Default aggregates and time columns for a detail table, such as one of subject grades."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.config.study import AggregateFunction, AggregateSpec, ColumnType
from engine.tables.table import Column
from engine.tables.vocabulary import (
    AMBIGUOUS_DROPOUT_PATTERN,
    DROPOUT_PATTERN,
    ENTRY_PATTERN,
    compile_keywords,
    matches_only,
    normalize_words,
)
from engine.timeline.grades import infer_grade_scale, is_grade_name

_MAX_SUGGESTION_COUNT = 16
_MAX_HISTORY_COLUMN_COUNT = 30
_MAX_HISTORY_LEVEL_COUNT = 200
_CREDIT_PATTERN = compile_keywords("credit* ects hours horas units carga")
_ADDITIVE_PATTERN = compile_keywords(
    "credit* ects hours horas units courses subjects materias asignaturas disciplinas absences "
    "faltas inasistencias ausencias clicks?"
)
_ATTEMPTED_PATTERN = compile_keywords(
    "attempt* enrol+ed registered taken inscrit[oa]s? matriculad[oa]s? cursad[oa]s?"
)
_EARNED_PATTERN = compile_keywords(
    "earned passed approved completed aprobad[oa]s? aprovad[oa]s? obtenid[oa]s? obtid[oa]s? "
    "concluid[oa]s? integralizad[oa]s?"
)
_CUMULATIVE_PATTERN = compile_keywords("cum cumul* cgpa overall acum*")
_CODE_PATTERN = compile_keywords(
    "id code codigo cod crn nrc cip section seccion turma group grupo room aula sala year ano"
)
_DAY_PATTERN = compile_keywords("days? dias? date fecha data")
_DAY_QUALIFIER_PATTERN = compile_keywords(
    "submi* entreg* envi* due deadline assessment exam class activity visit number num recorded"
)
_SUBMISSION_PATTERN = compile_keywords("submi* entreg* envi* recorded")
# Maximum of each common grading scale -> its usual pass mark.
_PASS_MARK_BY_SCALE = {4: 2.0, 5: 3.0, 7: 4.0, 10: 6.0, 20: 10.0, 100: 50.0}


def suggest_aggregates(columns: Sequence[Column]) -> tuple[AggregateSpec, ...]:
    """Return at most `_MAX_SUGGESTION_COUNT` aggregates for a table with many rows in a term.

    They are the row count, counts of failures and withdrawals, and a sum or mean of each quantity.
    A grade also gets its minimum and, unless a category records failures, the count below the pass
    mark. Credits give the share that was failed or withdrawn, or earned over attempted.
    """
    quantities = _select_quantities(columns)
    scales = {column.name: scale for column in columns if (scale := infer_grade_scale(column))}
    specs = [AggregateSpec(statistic=AggregateFunction.ROWS)]
    unearned_specs = []
    for name, scale in scales.items():
        specs += [
            AggregateSpec(statistic=AggregateFunction.COUNT, column=name, values=values)
            for values in (scale.failed_values, scale.withdrawn_values)
            if values
        ]
        if scale.points:
            specs.append(AggregateSpec(statistic=AggregateFunction.MEAN, column=name))
        if values := scale.failed_values + scale.withdrawn_values:
            unearned_specs.append(
                AggregateSpec(statistic=AggregateFunction.SHARE, column=name, values=values)
            )
    for column in quantities:
        specs.append(AggregateSpec(statistic=_select_statistic(column), column=column.name))
        if is_grade_name(column.name):
            specs.append(AggregateSpec(statistic=AggregateFunction.LOWEST, column=column.name))
            if not scales and (pass_mark := _guess_pass_mark(column)):
                count = AggregateSpec(
                    statistic=AggregateFunction.COUNT, column=column.name, below=pass_mark
                )
                specs.append(count)
                unearned_specs.append(
                    count.model_copy(update={"statistic": AggregateFunction.SHARE})
                )
    credit_specs = list(_iter_credit_ratios(quantities)) or [
        spec.model_copy(update={"per": column.name})
        for column in quantities
        if _CREDIT_PATTERN.search(normalize_words(column.name))
        for spec in unearned_specs
    ]
    return (*specs[: _MAX_SUGGESTION_COUNT - 1], *credit_specs[:1])


def suggest_history_aggregates(columns: Sequence[Column]) -> tuple[AggregateSpec, ...]:
    """Return the aggregates for columns that have one value for each student and term."""
    quantities = _select_quantities(columns)[:_MAX_HISTORY_COLUMN_COUNT]
    categories = [
        column
        for column in columns
        if column.column_type is ColumnType.CATEGORY
        and len(column.values.levels) <= _MAX_HISTORY_LEVEL_COUNT
    ][:_MAX_HISTORY_COLUMN_COUNT]
    specs = [
        AggregateSpec(statistic=AggregateFunction.VALUE, column=column.name)
        for column in (*quantities, *categories)
    ]
    for column in quantities:
        if not _CUMULATIVE_PATTERN.search(normalize_words(column.name)):
            specs.append(AggregateSpec(statistic=_select_statistic(column), column=column.name))
            if is_grade_name(column.name):
                specs.append(AggregateSpec(statistic=AggregateFunction.LOWEST, column=column.name))
    for column in categories:
        if (scale := infer_grade_scale(column)) and scale.failed_values:
            specs.append(
                AggregateSpec(
                    statistic=AggregateFunction.COUNT,
                    column=column.name,
                    values=scale.failed_values,
                )
            )
    return (*specs, *_iter_credit_ratios(quantities))


def suggest_grade_points(columns: Sequence[Column]) -> dict[str, dict[str, float]]:
    """Return `AggregationConfig.points` for the columns of letter grades or pass/fail words."""
    return {
        column.name: scale.points
        for column in columns
        if (scale := infer_grade_scale(column)) and scale.points
    }


def suggest_time_column(columns: Sequence[Column]) -> Column | None:
    """Return the column that most likely dates each row, or `None` if none holds terms or dates.

    Columns named like an entry or an exit rank last; otherwise terms rank before dates.
    """
    time_columns = [
        column for column in columns if column.column_type in (ColumnType.TERM, ColumnType.DATE)
    ]
    return min(
        time_columns,
        key=lambda column: (_is_entry_or_exit(column), column.column_type is ColumnType.DATE),
        default=None,
    )


def suggest_day_column(columns: Sequence[Column]) -> Column | None:
    """Return the column that dates each row within its term. A submission outranks a deadline."""
    return max(
        (column for column in columns if _is_day_column(column) and not _is_entry_or_exit(column)),
        key=lambda column: bool(_SUBMISSION_PATTERN.search(normalize_words(column.name))),
        default=None,
    )


def suggest_exit_day_column(columns: Sequence[Column]) -> Column | None:
    """Return the column with the day number or the date on which a student left."""
    for column in columns:
        words = normalize_words(column.name)
        is_day = column.column_type is ColumnType.DATE or (
            column.column_type is ColumnType.NUMBER and _DAY_PATTERN.search(words)
        )
        if is_day and (DROPOUT_PATTERN.search(words) or AMBIGUOUS_DROPOUT_PATTERN.search(words)):
            return column
    return None


def _is_entry_or_exit(column: Column) -> bool:
    words = normalize_words(column.name)
    patterns = (ENTRY_PATTERN, DROPOUT_PATTERN, AMBIGUOUS_DROPOUT_PATTERN)
    return any(pattern.search(words) for pattern in patterns)


def _is_day_column(column: Column) -> bool:
    """Return whether `column` holds dates, or numbers that are named as a day and nothing else."""
    if column.column_type is not ColumnType.NUMBER:
        return column.column_type is ColumnType.DATE
    words = normalize_words(column.name)
    return bool(_DAY_PATTERN.search(words)) and matches_only(
        words, _DAY_PATTERN, _DAY_QUALIFIER_PATTERN
    )


def _select_quantities(columns: Sequence[Column]) -> list[Column]:
    """Return the numeric columns that are neither codes nor days."""
    return [
        column
        for column in columns
        if column.column_type is ColumnType.NUMBER
        and not column.missing_mask.all()
        and not _is_day_column(column)
        and (is_grade_name(column.name) or not _CODE_PATTERN.search(normalize_words(column.name)))
    ]


def _select_statistic(column: Column) -> AggregateFunction:
    words = normalize_words(column.name)
    if not _ADDITIVE_PATTERN.search(words) or is_grade_name(column.name):
        return AggregateFunction.MEAN
    is_cumulative = _CUMULATIVE_PATTERN.search(words)
    return AggregateFunction.HIGHEST if is_cumulative else AggregateFunction.SUM


def _guess_pass_mark(column: Column) -> float | None:
    assert column.numbers is not None
    top_grade = np.nanquantile(column.numbers, 0.99)
    return next((mark for top, mark in _PASS_MARK_BY_SCALE.items() if top_grade <= top), None)


def _iter_credit_ratios(quantities: Sequence[Column]) -> Iterator[AggregateSpec]:
    """Yield earned over attempted, for each two columns whose names differ only in those words."""

    def get_subject(words: str) -> list[str]:
        return _EARNED_PATTERN.sub("", _ATTEMPTED_PATTERN.sub("", words)).split()

    words_by_name = {column.name: normalize_words(column.name) for column in quantities}
    for attempted_name, attempted_words in words_by_name.items():
        for earned_name, earned_words in words_by_name.items():
            if (
                get_subject(earned_words) == get_subject(attempted_words)
                and not _CUMULATIVE_PATTERN.search(earned_words)
                and not _ATTEMPTED_PATTERN.search(earned_words)
                and not _EARNED_PATTERN.search(attempted_words)
                and earned_words != attempted_words
            ):
                yield AggregateSpec(
                    statistic=AggregateFunction.RATIO, column=earned_name, per=attempted_name
                )
