"""Runs the statistical leakage tests that are corrected for their number, once per table."""

from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from engine.checks.column_pairs import LeakingPair, find_leaking_pairs
from engine.checks.context import CheckContext
from engine.checks.current_values import CurrentComparison
from engine.checks.enrolment_growth import detect_growth
from engine.checks.key_columns import IDENTIFYING_COLUMN_TYPES
from engine.checks.leakage_sample import LeakageSample
from engine.checks.leakage_statistics import FAMILY_SIGNIFICANCE_LEVEL
from engine.checks.one_sided import count_one_sided_tests, detect_one_sided_group
from engine.config.study import ColumnType
from engine.core.messages import Message
from engine.outcomes.population.aggregates import AggregateColumn
from engine.tables.table import Column, Table

# A category with more levels is not suggested as a predictor.
MAX_CATEGORY_LEVEL_COUNT = 200


@dataclass(frozen=True)
class DataEvidence:
    """The results of the tests. Mappings are by column name, and hold only positive results."""

    # The columns with one value per student. Any other is dated by its row.
    student_level_names: set[str]
    one_sided_reasons: Mapping[str, Message]
    growth_reasons: Mapping[str, Message]
    current_reasons: Mapping[str, Message]
    pairs: list[LeakingPair]


# The checks run after every edit in the GUI, and most edits change neither table nor labels.
_EVIDENCE_CACHE: WeakKeyDictionary[Table, tuple[bytes, DataEvidence]] = WeakKeyDictionary()


def can_leak_outcome(context: CheckContext, column: Column) -> bool:
    """Return False for the columns that are never predictors."""
    return not (
        column.column_type in IDENTIFYING_COLUMN_TYPES
        or column is context.term_column
        or column is context.student_column
    )


def is_source_predictor(column: Column) -> bool:
    """Return whether `column` is a varying number or category that the study did not derive."""
    return (
        column.column_type in (ColumnType.NUMBER, ColumnType.CATEGORY)
        and not isinstance(column, AggregateColumn)
        and len(column.values.levels) > 1
        and (column.numbers is not None or len(column.values.levels) <= MAX_CATEGORY_LEVEL_COUNT)
    )


def get_data_evidence(context: CheckContext) -> DataEvidence:
    """Return the evidence for `context.table`, recomputing it only when the sample changes."""
    sample = LeakageSample(context)
    cache_entry = _EVIDENCE_CACHE.get(context.table)
    if cache_entry is None or cache_entry[0] != sample.cache_key:
        cache_entry = _EVIDENCE_CACHE[context.table] = sample.cache_key, _compute_evidence(sample)
    return cache_entry[1]


def _compute_evidence(sample: LeakageSample) -> DataEvidence:
    context = sample.context
    columns = [c for c in context.non_outcome_columns if can_leak_outcome(context, c)]
    source_columns = list(filter(is_source_predictor, columns))
    student_level_names = {column.name for column in columns if sample.is_student_level(column)}
    return DataEvidence(
        student_level_names,
        _find_one_sided_columns(sample, columns, student_level_names),
        _find_growing_columns(sample, [c for c in source_columns if c.name in student_level_names]),
        _find_unfilled_columns(sample, source_columns, student_level_names),
        find_leaking_pairs(sample, source_columns, student_level_names),
    )


def _find_one_sided_columns(
    sample: LeakageSample, columns: list[Column], student_level_names: set[str]
) -> dict[str, Message]:
    level = _correct_significance_level(sum(count_one_sided_tests(sample, c) for c in columns))
    return {
        column.name: reason
        for column in columns
        if (
            reason := detect_one_sided_group(
                sample, column, column.name in student_level_names, level
            )
        )
    }


def _find_growing_columns(sample: LeakageSample, columns: list[Column]) -> dict[str, Message]:
    if sample.context.term_column is None:
        return {}
    level = _correct_significance_level(2 * len(columns))
    return {
        column.name: reason
        for column in columns
        if (reason := detect_growth(sample, column, level))
    }


def _find_unfilled_columns(
    sample: LeakageSample, columns: list[Column], student_level_names: set[str]
) -> dict[str, Message]:
    # Only a timeline says that the rows to be scored are at the prediction point.
    if sample.context.outcome.survival_times is None:
        return {}
    level = _correct_significance_level(3 * len(columns))
    comparisons = {flag: CurrentComparison(sample, flag) for flag in (True, False)}
    return {
        column.name: reason
        for column in columns
        if (
            reason := comparisons[column.name in student_level_names].detect_difference(
                column, level
            )
        )
    }


def _correct_significance_level(test_count: int) -> float:
    return FAMILY_SIGNIFICANCE_LEVEL / max(1, test_count)
