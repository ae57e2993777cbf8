"""The relations between a study's predictors: their source columns and their terms of study."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from engine.analysis.results import Analysis
from engine.config.aggregate_names import NamedAggregate, list_aggregates
from engine.config.rules import TimedRule
from engine.core.text_normalization import normalize_text
from engine.outcomes.outcome import UNKNOWN
from engine.outcomes.population.aggregates import AggregateColumn
from engine.pipeline.dataset import Dataset, Feature
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.inference.number_formats import get_number_format
from engine.tables.table import Table
from engine.timeline.history_predictors import TERM_NUMBER_NAMES, list_history_predictor_names

UNKNOWN_TERM_NUMBER = 0
# The group keys of the timeline's counts of terms attended, and of terms away.
_TERM_COUNT_KEY, _ABSENCE_KEY = -1, -2
_QUANTILE_COUNT = 8
_MIN_TERM_ROW_COUNT = 30
# The share of a term of study's rows that must agree for the term to determine a predictor.
_MIN_DETERMINED_SHARE = 0.9
_MIN_COPY_CORRELATION = 0.9
_MAX_CORRELATION_ROW_COUNT = 2000


@dataclass(frozen=True, eq=False)
class PredictorGroups:
    """Facts about the features of `analysis`. Every mask and index refers to those features."""

    analysis: Analysis

    @property
    def dataset(self) -> Dataset:
        return self.analysis.plan.dataset

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """The features, each with a number format even if the run was saved without one."""
        table = self.analysis.prepared_data.table
        return tuple(
            replace(feature, number_format=get_number_format(table.get_column(feature.name)))
            for feature in self.dataset.features
        )

    @cached_property
    def aggregates(self) -> Mapping[str, NamedAggregate]:
        """The study's aggregates by column name."""
        config = self.analysis.prepared_data.resolved_config
        return {aggregate.name: aggregate for aggregate in list_aggregates(config)}

    @cached_property
    def history_mask(self) -> BoolArray:
        """The features that an every-term study derives: they depend on the term of study."""
        table, is_per_term = self.analysis.prepared_data.table, self.analysis.config.is_per_term
        columns = (table.get_column(feature.name) for feature in self.features)
        return np.array([is_per_term and isinstance(item, AggregateColumn) for item in columns])

    @cached_property
    def timeline_mask(self) -> BoolArray:
        """The features that the timeline alone gives, and that no student can lack."""
        aggregate_mask = np.array([feature.name in self.aggregates for feature in self.features])
        return self.history_mask & ~aggregate_mask

    @property
    def per_term_mask(self) -> BoolArray:
        """The aggregates of an every-term study."""
        return self.history_mask & ~self.timeline_mask

    @cached_property
    def term_count_mask(self) -> BoolArray:
        """The features that count a student's terms: of study, and in the present programme."""
        titles = tuple(self._history_names[:1] + self._history_names[-1:])
        name_mask = np.array([feature.name.startswith(titles) for feature in self.features])
        return self.timeline_mask & name_mask

    @cached_property
    def _history_names(self) -> list[str]:
        rule = self.analysis.prepared_data.resolved_config.outcome
        if isinstance(rule, TimedRule) and rule.is_per_term:
            return list_history_predictor_names(rule.language)
        return []

    @cached_property
    def source_names(self) -> list[str]:
        """For each feature, the column that it aggregates, or else its own name."""
        return [
            (feature.name in self.aggregates and self.aggregates[feature.name].spec.column)
            or feature.name
            for feature in self.features
        ]

    def list_groups(self, feature_mask: BoolArray) -> list[IntArray]:
        """Return the indices in `feature_mask`, grouped by the column that they derive from."""
        absence_titles = tuple(self._history_names[2:4])
        indices_by_source: dict[str | int, list[int]] = {}
        for feature_index in np.flatnonzero(feature_mask).tolist():
            source_key: str | int = normalize_text(self.source_names[feature_index])
            aggregate = self.aggregates.get(self.features[feature_index].name)
            if self.term_count_mask[feature_index]:
                source_key = _TERM_COUNT_KEY
            elif self.timeline_mask[feature_index] and self.features[feature_index].name.startswith(
                absence_titles
            ):
                source_key = _ABSENCE_KEY
            elif aggregate and aggregate.spec.column is None:
                # The counts of one detail table's rows and terms.
                source_key = aggregate.aggregation_index
            indices_by_source.setdefault(source_key, []).append(feature_index)
        return [np.array(indices) for indices in indices_by_source.values()]

    def compute_term_numbers(self, table: Table) -> IntArray:
        """Return the term of study of each row of `table`, from 1, or UNKNOWN_TERM_NUMBER."""
        titles = tuple(self._history_names[:1])
        for column in reversed(table.columns):
            if isinstance(column, AggregateColumn) and column.name.startswith(titles):
                numbers = [TERM_NUMBER_NAMES.index(level) + 1 for level in column.values.levels]
                return np.array([*numbers, UNKNOWN_TERM_NUMBER])[column.values.codes]
        # A saved study lacks the column if it is not a predictor.
        prepared_data = self.analysis.prepared_data
        risk_set = prepared_data.outcome.risk_set
        if table is prepared_data.table and risk_set and risk_set.term_number_codes is not None:
            return risk_set.term_number_codes + 1
        return np.full(len(table), UNKNOWN_TERM_NUMBER)

    @cached_property
    def training_term_numbers(self) -> IntArray:
        prepared_data = self.analysis.prepared_data
        term_numbers = self.compute_term_numbers(prepared_data.table)
        return term_numbers[prepared_data.outcome.model_labels != UNKNOWN]

    @cached_property
    def later_term_mask(self) -> BoolArray:
        """The training rows that are not first terms, or all rows if there are no others."""
        later_mask: BoolArray = self.training_term_numbers != 1
        return later_mask if later_mask.any() else ~later_mask

    def find_peer_mask(self, term_number: int) -> BoolArray:
        """Return the training rows of that term of study or, if they are few, of the later ones."""
        term_numbers = self.training_term_numbers
        peer_mask: BoolArray = term_numbers == term_number
        if np.count_nonzero(peer_mask) >= (1 if term_number == 1 else _MIN_TERM_ROW_COUNT):
            return peer_mask
        later_mask = term_numbers >= min(max(term_number, 2), 3)
        return later_mask if later_mask.any() else np.ones(len(term_numbers), bool)

    def match_term_mix(self, term_numbers: IntArray) -> IntArray:
        """Return the indices of training rows with the same mix of terms of study as a cohort.

        Returns every row if most of the cohort is in terms of study that training hardly has.
        """
        cohort_counts = np.bincount(term_numbers, minlength=len(TERM_NUMBER_NAMES) + 1)
        training_counts = np.bincount(self.training_term_numbers, minlength=len(cohort_counts))
        matched_mask = (cohort_counts > 0) & (training_counts >= _MIN_TERM_ROW_COUNT)
        if 2 * cohort_counts[matched_mask].sum() <= len(term_numbers):
            return np.arange(len(self.dataset))
        ratio = (training_counts[matched_mask] / cohort_counts[matched_mask]).min()
        sorted_numbers = self.training_term_numbers[self.sorted_row_indices]
        samples = []
        for term_number in np.flatnonzero(matched_mask).tolist():
            row_indices = self.sorted_row_indices[sorted_numbers == term_number]
            sample_size = max(1, round(ratio * cohort_counts[term_number]))
            quantiles = (np.arange(sample_size) + 0.5) / sample_size
            samples.append(row_indices[(quantiles * len(row_indices)).astype(int)])
        return np.concatenate(samples)

    def find_undefined_mask(self, term_number: int) -> BoolArray:
        """Return the features that do not exist yet in that term of study, as a latest grade."""
        undefined_mask = self.history_mask.copy()
        peer_values = self.dataset.values[np.ix_(self.find_peer_mask(term_number), undefined_mask)]
        undefined_mask[self.history_mask] = (
            np.isnan(peer_values).mean(axis=0) >= _MIN_DETERMINED_SHARE
        )
        return undefined_mask

    def compute_typical_values(self, term_number: int) -> FloatArray:
        """Return each feature's median: within that term of study if it is in `history_mask`."""
        typical_values = self.median_values.copy()
        row_mask = self.find_peer_mask(term_number)
        peer_values = self.dataset.values[np.ix_(row_mask, self.history_mask)]
        typical_values[self.history_mask] = _compute_lower_medians(peer_values)
        return typical_values

    @cached_property
    def quantile_values(self) -> FloatArray:
        """Evenly spaced quantiles, which represent each feature better than a random sample."""
        return select_quantile_rows(np.sort(self.dataset.values, axis=0))

    @cached_property
    def median_values(self) -> FloatArray:
        return _compute_lower_medians(self.dataset.values)

    @cached_property
    def first_term_mask(self) -> BoolArray:
        """The features that are undefined or the same for nearly everyone in a first term."""
        row_mask = self.training_term_numbers == 1
        if not row_mask.any():
            return np.zeros(len(self.features), bool)
        typical_shares = (self.dataset.values[row_mask] == self.compute_typical_values(1)).mean(0)
        return self.find_undefined_mask(1) | (
            self.history_mask & (typical_shares >= _MIN_DETERMINED_SHARE)
        )

    @cached_property
    def sorted_row_indices(self) -> IntArray:
        """The training rows in an order that depends only on their values."""
        values = np.nan_to_num(self.dataset.values)
        weights = np.sqrt(np.arange(2, values.shape[1] + 2))
        return np.argsort((values * weights).sum(axis=1), kind="stable")

    def sample_rows(self, max_row_count: int, row_mask: BoolArray | None = None) -> FloatArray:
        """Return the values of evenly spaced training rows, among those in `row_mask` if given."""
        row_indices = self.sorted_row_indices
        if row_mask is not None:
            row_indices = row_indices[row_mask[row_indices]]
        return self.dataset.values[row_indices[:: 1 + (len(row_indices) - 1) // max_row_count]]

    @cached_property
    def near_copy_matrix(self) -> BoolArray:
        """By pair of features: whether their ranks correlate by `_MIN_COPY_CORRELATION` or more."""
        values = self.sample_rows(_MAX_CORRELATION_ROW_COUNT)
        ranks = rankdata(values, axis=0, nan_policy="omit")
        present = (~np.isnan(values)).astype(float)
        centred = np.nan_to_num(ranks - (present.sum(axis=0) + 1) / 2)
        # Each sum of squares is over the rows in which both features are present.
        square_sums = (centred**2).T @ present
        norms = np.sqrt(square_sums * square_sums.T)
        copy_matrix: BoolArray = np.abs(centred.T @ centred) > _MIN_COPY_CORRELATION * norms
        return copy_matrix


def select_quantile_rows(sorted_values: FloatArray) -> FloatArray:
    """Return the middle row of each of `_QUANTILE_COUNT` equal parts of `sorted_values`."""
    quantiles = (np.arange(_QUANTILE_COUNT) + 0.5) / _QUANTILE_COUNT
    return sorted_values[(quantiles * len(sorted_values)).astype(int)]


def _compute_lower_medians(values: FloatArray) -> FloatArray:
    """Return a median that occurs in each column of `values`, or NaN for an empty column."""
    present_counts = np.count_nonzero(~np.isnan(values), axis=0)
    median_indices = np.maximum(present_counts - 1, 0) // 2
    return np.sort(values, axis=0)[median_indices, np.arange(values.shape[1])]
