"""The labelled rows and their predictors, in the form that models take."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.config.study import ColumnType
from engine.core.text_normalization import normalize_text
from engine.outcomes.outcome import UNKNOWN, Outcome
from engine.tables.arrays import FloatArray, IntArray
from engine.tables.inference.number_formats import get_number_format
from engine.tables.number_format import NumberFormat
from engine.tables.table import Column


@dataclass(frozen=True)
class Feature:
    """Describes a column of `Dataset.values`. With `levels`, each value is an index into them."""

    name: str
    column_type: ColumnType
    levels: tuple[str, ...] | None = None
    is_ordered: bool = False
    unit: str = ""
    # None in a run that was saved without it.
    number_format: NumberFormat | None = None


@dataclass(frozen=True, eq=False)
class DatasetTerms:
    """The terms of a dataset's rows, in chronological order."""

    names: tuple[str, ...]
    # For each row an index into `names`, or -1.
    codes: IntArray
    # For each term, the index of the first term at whose start its outcomes are known.
    known_from_term_indices: IntArray
    # Whether there is a row for each student and term.
    is_per_term: bool = False
    # Whether students are compared only within a term, in any validation scheme.
    is_stratified: bool = False


@dataclass(frozen=True, eq=False)
class Dataset:
    """The feature matrix, labels, student groups and terms of the labelled rows."""

    features: tuple[Feature, ...]
    # Shape (row count, feature count); NaN where missing.
    values: FloatArray
    labels: IntArray
    # Rows with equal codes belong to one student; a random split never separates them.
    student_codes: IntArray
    terms: DatasetTerms

    def __len__(self) -> int:
        return len(self.labels)

    def take_rows(self, row_indices: IntArray) -> Dataset:
        terms = replace(self.terms, codes=self.terms.codes[row_indices])
        return Dataset(
            self.features,
            self.values[row_indices],
            self.labels[row_indices],
            self.student_codes[row_indices],
            terms,
        )

    @cached_property
    def encoded_column_count(self) -> int:
        """The approximate number of columns after categories are encoded."""
        return sum(
            1 if feature.levels is None else len(feature.levels) for feature in self.features
        )


def build_dataset(
    columns: Iterable[Column], labels: IntArray, student_codes: IntArray | None
) -> Dataset:
    """Return the rows whose label is not UNKNOWN, with `columns` sorted by name and no terms.

    `labels` and `student_codes` have one item per table row. If `student_codes` is None, each row
    is a different student.
    """
    row_indices = np.flatnonzero(labels != UNKNOWN)
    # Forests and ties depend on column order; a file's own order must not change a result.
    sorted_columns = sorted(columns, key=lambda column: (normalize_text(column.name), column.name))
    values = np.empty((len(row_indices), len(sorted_columns)))
    for feature_index, column in enumerate(sorted_columns):
        if column.numbers is None:
            values[:, feature_index] = np.where(column.missing_mask, np.nan, column.values.codes)[
                row_indices
            ]
        else:
            values[:, feature_index] = column.numbers[row_indices]
    dense_student_codes = np.unique(
        row_indices if student_codes is None else student_codes[row_indices], return_inverse=True
    )[1]
    empty_terms = DatasetTerms((), np.full(len(row_indices), -1), np.arange(0))
    features = tuple(map(_build_feature, sorted_columns))
    return Dataset(
        features, values, labels[row_indices].astype(np.int64), dense_student_codes, empty_terms
    )


def attach_terms(
    dataset: Dataset, term_column: Column, outcome: Outcome, is_per_term: bool = False
) -> Dataset:
    """Return `dataset` with the terms of its rows, taken from `term_column`."""
    names = tuple(term_column.values.levels)
    known_from_indices = np.arange(1, len(names) + 1)
    if outcome.known_from_term_indices is not None:
        known_from_indices = np.maximum(known_from_indices, outcome.known_from_term_indices)
    codes = term_column.values.codes[outcome.model_labels != UNKNOWN]
    is_stratified = is_per_term or outcome.follow_up_term_counts is not None
    terms = DatasetTerms(names, codes, known_from_indices, is_per_term, is_stratified)
    return replace(dataset, terms=terms)


def _build_feature(column: Column) -> Feature:
    levels = tuple(column.values.levels) if column.numbers is None else None
    number_format = get_number_format(column)
    return Feature(
        column.name, column.column_type, levels, column.is_ordered, column.unit, number_format
    )
