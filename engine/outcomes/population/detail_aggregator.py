"""Statistics of one detail table's rows, over the windows that precede the prediction point."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from engine.config.aggregate_names import AggregateWindow
from engine.config.patches import build_column_patch, create_fix
from engine.config.prediction_point import TermPhase, get_per_term_point
from engine.config.study import (
    AggregateFunction,
    AggregateSpec,
    AggregationConfig,
    ColumnType,
    StudyConfig,
)
from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _, ngettext
from engine.outcomes.population.detail_times import locate_detail_rows
from engine.outcomes.population.population import Population
from engine.outcomes.population.record_order import rank_levels_by_name
from engine.outcomes.rules.values import match_rows
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.combining.assembly import factorize_combinations
from engine.tables.combining.joining import encode_join_keys
from engine.tables.subset import format_first_addresses
from engine.tables.table import MISSING_CODE, Table
from engine.timeline.grades import convert_grades_to_points, is_grade_name
from engine.timeline.windows import (
    STEPS_PER_TERM,
    RowWindows,
    WindowReducer,
    compute_group_medians,
    reduce_windows,
)

# Rounding makes floating-point sums independent of the row order.
_ROUNDING_DECIMALS = 6
# Fewer rows than this beyond a table's last term are strays, and not a term that it lacks.
_MIN_UNCOVERED_ROW_COUNT = 20


class DetailAggregator:
    """Raises `InputError` if no key matches, or a numeric aggregate's input is not numeric."""

    def __init__(
        self,
        population: Population,
        config: StudyConfig,
        aggregation: AggregationConfig,
        detail_table: Table,
    ) -> None:
        self._population, self._config = population, config
        self.aggregation, self.detail_table = aggregation, detail_table
        column_pairs = [
            (population.records.get_column(study_name), detail_table.get_column(detail_name))
            for study_name, detail_name in aggregation.keys
        ]
        study_keys, detail_keys = encode_join_keys(column_pairs)
        study_keys = study_keys[population.record_indices]
        self._keyed_mask = study_keys != MISSING_CODE
        # The study rows whose student has no detail row at any time.
        self.unmatched_mask = ~(self._keyed_mask & np.isin(study_keys, detail_keys))
        if self.unmatched_mask.all():
            message = _(
                "No row of the table to summarise matches a student on “{key}”. Choose columns "
                "that hold the same values in both.",
                key=aggregation.keys[0][0],
            )
            raise create_input_error(FindingCode.NOTHING_MATCHED, message)
        positions, self._reference_indices, self._days = locate_detail_rows(
            population, config, aggregation, detail_table, study_keys, detail_keys
        )
        self._undated_mask = np.isnan(positions) & (detail_keys != MISSING_CODE)
        self._covered_positions = np.unique(positions[~np.isnan(positions)])
        late_mask = np.zeros(len(detail_table), bool)
        if self._days is not None:
            late_mask |= ~(self._days <= (config.prediction_day or 0))
        self._reducer = WindowReducer(study_keys, detail_keys, positions, late_mask)
        self._windows: dict[AggregateWindow, tuple[RowWindows, BoolArray]] = {}

    def compute_aggregate(self, spec: AggregateSpec, window: AggregateWindow) -> FloatArray:
        """Return the aggregate for each study row, or NaN where it has no data.

        For the VALUE of a category, the numbers are alphabetical ranks among its levels.
        """
        if window is AggregateWindow.RECENCY:
            return self._compute_idle_days()
        if window is AggregateWindow.AGAINST_CLASS:
            return self._subtract_class_median(self.compute_aggregate(spec, AggregateWindow.BY_DAY))
        result = self._reduce_spec(spec, *self._get_windows(window))
        if window is AggregateWindow.CHANGE:
            result = self._reduce_spec(spec, *self._get_windows(AggregateWindow.LATEST)) - result
        return result.round(_ROUNDING_DECIMALS)

    def find_result_mask(self, term_offset: int) -> BoolArray | None:
        """Return who has a grade above zero `term_offset` terms after their reference term.

        Returns `None` if the aggregation has no dated grades.
        """
        names = {spec.column for spec in self.aggregation.summaries if spec.column}
        result_masks = [
            self._get_numbers(name) > 0
            for name in names
            if name in self.aggregation.points
            or (is_grade_name(name) and self.detail_table.get_column(name).numbers is not None)
        ]
        if not result_masks or self.aggregation.term is None:
            return None
        windows = self._reducer.find_term_windows(self._reference_indices + term_offset)
        return reduce_windows(np.add, np.any(result_masks, axis=0).astype(float), windows) > 0

    @cached_property
    def ends_early(self) -> bool:
        """Whether the table lacks the latest finished terms that the study's rows need."""
        timeline = self._population.timeline
        if timeline is None or self.aggregation.term is None:
            return False
        term_offset = 0 if self._config.is_per_term else self.aggregation.terms - 1
        finished_mask = self._population.row_term_indices + term_offset < timeline.current_index
        uncovered_mask = self._reference_indices + term_offset > self._last_position
        return bool((finished_mask & uncovered_mask).sum() >= _MIN_UNCOVERED_ROW_COUNT)

    def iter_findings(self, window: AggregateWindow) -> Iterator[Finding]:
        """Report the detail rows without a term, and the study rows with no row in `window`."""
        if self._undated_mask.any():
            message = ngettext(
                "{count} row of the summarised table has no term and is not used, because it "
                "might come from later.",
                "{count} rows of the summarised table have no term and are not used, because "
                "they might come from later.",
                int(self._undated_mask.sum()),
            )
            cells = format_first_addresses(self.detail_table, self._undated_mask)
            yield Finding(FindingCode.UNDATED_DETAILS, Severity.WARNING, message, (), cells)
        empty_mask = self.unmatched_mask
        if not self._config.is_per_term:
            empty_mask = self._get_windows(window)[0].empty_mask
        empty_mask = empty_mask & (self._reference_indices <= self._last_position)
        if empty_mask.any():
            message = ngettext(
                "{count} student has no row to summarise in the terms used.",
                "{count} students have no row to summarise in the terms used.",
                len(np.unique(self._population.row_unit_codes[empty_mask])),
            )
            severity = Severity.WARNING if empty_mask.mean() > 0.5 else Severity.INFO
            cells = format_first_addresses(self._population.table, empty_mask)
            yield Finding(FindingCode.NO_DETAILS, severity, message, (), cells)

    @property
    def _last_position(self) -> float:
        return float(self._covered_positions.max(initial=-1))

    def _compute_idle_days(self) -> FloatArray:
        """Return the days since each row's last record, or since day 0 if it has none."""
        assert self._days is not None
        windows, covered_mask = self._get_windows(AggregateWindow.BY_DAY)
        last_days = reduce_windows(np.fmax, self._days[self._reducer.row_indices], windows)
        prediction_day = self._config.prediction_day or 0
        idle_days = prediction_day - np.nan_to_num(last_days).clip(0, prediction_day)
        return np.where(covered_mask, idle_days, np.nan)

    def _subtract_class_median(self, values: FloatArray) -> FloatArray:
        """Compare with the rows that have a record, and the same term and keys but the student."""
        population = self._population
        key_codes = (
            population.records.get_column(name).values.codes[population.record_indices]
            for name, _detail_name in self.aggregation.keys[1:]
        )
        class_codes = factorize_combinations([self._reference_indices, *key_codes])
        active_mask = ~self._get_windows(AggregateWindow.BY_DAY)[0].empty_mask & ~np.isnan(values)
        medians = compute_group_medians(
            values[active_mask], class_codes[active_mask], int(class_codes.max()) + 1
        )
        return (values - np.nan_to_num(medians)[class_codes]).round(_ROUNDING_DECIMALS)

    def _get_windows(self, window: AggregateWindow) -> tuple[RowWindows, BoolArray]:
        if window not in self._windows:
            self._windows[window] = self._find_windows(window)
        return self._windows[window]

    def _find_windows(self, window: AggregateWindow) -> tuple[RowWindows, BoolArray]:
        """Return each study row's window, and whether the table covers the term that it needs.

        For CHANGE, the window is the earlier of the two terms. An aggregate of a term with no
        detail row for anyone is missing, and not zero.
        """
        terms, reducer = self._reference_indices, self._reducer
        if window in (AggregateWindow.ALL, AggregateWindow.FIRST_TERMS, AggregateWindow.BY_DAY):
            last_steps = STEPS_PER_TERM * terms
            if window is not AggregateWindow.BY_DAY:
                last_steps += STEPS_PER_TERM * (self.aggregation.terms - 1) + 1
            # An entry in an uncounted term belongs to the next counted one.
            first_steps = STEPS_PER_TERM * terms - (0 if self._config.is_per_term else 2)
            return reducer.find_windows(first_steps, last_steps), self._is_covered(terms)
        timeline, units = self._population.timeline, self._population.row_unit_codes
        assert timeline is not None
        is_term_end = get_per_term_point(self._config).phase is TermPhase.END
        latest_terms = terms if is_term_end else timeline.find_previous_terms(units, terms)
        if window is AggregateWindow.SO_FAR:
            last_steps = STEPS_PER_TERM * terms + (1 if is_term_end else -1)
            covered_mask = self._is_covered(latest_terms) | (self._keyed_mask & (latest_terms < 0))
            return reducer.find_windows(None, last_steps), covered_mask
        if window is AggregateWindow.CHANGE:
            latest_terms = timeline.find_previous_terms(units, latest_terms)
        return reducer.find_term_windows(latest_terms), self._is_covered(latest_terms)

    def _is_covered(self, term_indices: IntArray) -> BoolArray:
        return (
            self._keyed_mask & (term_indices >= 0) & np.isin(term_indices, self._covered_positions)
        )

    def _reduce_spec(
        self, spec: AggregateSpec, windows: RowWindows, covered_mask: BoolArray
    ) -> FloatArray:
        def sum_windows(values: FloatArray | BoolArray) -> FloatArray:
            return reduce_windows(np.add, np.nan_to_num(values.astype(float)), windows)

        if spec.column is None:
            increments = self._reducer.term_start_mask | (spec.statistic is AggregateFunction.ROWS)
            return np.where(covered_mask, np.nan_to_num(sum_windows(increments)), np.nan)
        values = self._get_input_values(spec, spec.column)
        weights = np.nan_to_num(self._get_numbers(spec.per)) if spec.per else np.ones(len(values))
        total_weights = sum_windows(weights * ~np.isnan(values))
        total_weights[~(total_weights > 0)] = np.nan
        match spec.statistic:
            case AggregateFunction.LOWEST:
                result = reduce_windows(np.fmin, values, windows)
            case AggregateFunction.HIGHEST | AggregateFunction.VALUE:
                result = reduce_windows(np.fmax, values, windows)
            case AggregateFunction.SUM | AggregateFunction.COUNT:
                result = sum_windows(values)
            case AggregateFunction.RATIO:
                result = sum_windows(values) / total_weights
            case _:
                result = sum_windows(values * weights) / total_weights
        return np.where(covered_mask & ~np.isnan(total_weights), result, np.nan)

    def is_categorical(self, spec: AggregateSpec) -> bool:
        """Return whether the aggregate is a level of its column, and not a number."""
        return (
            spec.statistic is AggregateFunction.VALUE
            and spec.column not in self.aggregation.points
            and self.detail_table.get_column(spec.column or "").numbers is None
        )

    def _get_input_values(self, spec: AggregateSpec, column_name: str) -> FloatArray:
        """Return each sorted row's number, or 1 or 0 for the condition of `spec`; or NaN."""
        column, row_indices = self.detail_table.get_column(column_name), self._reducer.row_indices
        if self.is_categorical(spec):
            ranks = rank_levels_by_name(column)[row_indices]
            return np.where(ranks == MISSING_CODE, np.nan, ranks)
        if spec.values:
            match_mask = match_rows(column, spec.values, strict=False)[row_indices]
            return np.where(column.missing_mask[row_indices] & ~match_mask, np.nan, match_mask)
        numbers = self._get_numbers(column_name)
        if spec.below is None:
            return numbers
        return np.where(np.isnan(numbers), np.nan, numbers < spec.below)

    def _get_numbers(self, column_name: str) -> FloatArray:
        """Return each sorted row's number or points."""
        column = self.detail_table.get_column(column_name)
        if (points := self.aggregation.points.get(column_name)) is not None:
            return convert_grades_to_points(column, points)[self._reducer.row_indices]
        if column.column_type is not ColumnType.NUMBER or column.numbers is None:
            message = _("“{column}” cannot be summarised as numbers.", column=column.name)
            fix = create_fix(
                _("Read it as numbers"), build_column_patch(column.name, kind=ColumnType.NUMBER)
            )
            raise InputError(
                Finding(FindingCode.NOT_NUMBERS, Severity.ERROR, message, fixes=(fix,))
            )
        return column.numbers[self._reducer.row_indices]
