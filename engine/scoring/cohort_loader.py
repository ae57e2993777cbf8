"""Applies a study's data preparation to another file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from engine.api.table_provenance import SourceLayout
from engine.checks.review import find_term_column
from engine.config.inclusion import FilterConfig
from engine.config.patches import build_column_patch
from engine.config.prediction_point import TermPhase
from engine.config.scoring import FollowUpConfig, ScoringConfig
from engine.config.study import (
    ColumnConfig,
    ColumnRole,
    ColumnType,
    SourceConfig,
    StudyConfig,
)
from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.core.text_normalization import normalize_text
from engine.outcomes.current_status import select_pending_rows
from engine.outcomes.outcome import Outcome
from engine.outcomes.population.aggregates import AggregateColumn
from engine.pipeline.config_transfer import transfer_config
from engine.pipeline.current_students import check_current_students
from engine.pipeline.data_pipeline import DataPipeline, list_detail_column_names
from engine.pipeline.prepared_data import PreparedData
from engine.pipeline.risk_stage import compute_risk_masks
from engine.pipeline.value_matching import (
    add_unseen_statuses,
    check_unseen_outcome_values,
    drop_absent_values,
)
from engine.tables.arrays import BoolArray
from engine.tables.cells import quote_texts
from engine.tables.source_store import SourceStore
from engine.tables.table import Table

_ONLY_CURRENT_FINDING = Finding(
    FindingCode.ONLY_CURRENT,
    Severity.INFO,
    _("The file says whose outcome is still to come, so only they are scored."),
)


class CohortLoader:
    """Loads a cohort file with the study's column names, types and level merges."""

    def __init__(
        self,
        prepared_data: PreparedData,
        source: SourceConfig,
        scoring_config: ScoringConfig,
        source_store: SourceStore,
    ) -> None:
        self._prepared_data, self._scoring_config = prepared_data, scoring_config
        name_mapping = {
            normalize_text(name): name for name in _iter_known_column_names(prepared_data)
        }
        # A manually matched column replaces any column that already has the study's name.
        name_mapping |= {
            normalize_text(study_name): f"{study_name} (2)" for study_name in scoring_config.matches
        }
        name_mapping |= {
            normalize_text(heading): study_name
            for study_name, heading in scoring_config.matches.items()
        }
        self._pipeline = DataPipeline(source_store, name_mapping)
        self._config = self._pin_column_configs(
            transfer_config(
                prepared_data.resolved_config, source, scoring_config.other_files, self._pipeline
            )
        )
        # Pin the table's shape, which would otherwise change when scoring drops the outcome rule.
        unpivot = self._config.source.unpivot
        if unpivot is None:
            unpivot = prepared_data.resolved_config.source.unpivot
        if unpivot is None:
            unpivot = self._pipeline.loader.is_unpivoted(self._config)
        self._config = self._config.apply_patch({"source": {"unpivot": unpivot}})

    @property
    def original_column_names(self) -> tuple[str, ...]:
        """The column names before renaming, for manual matching."""
        return tuple(
            name
            for source in _iter_sources(self._config)
            for name in self._pipeline.loader.get_original_column_names(source)
        )

    @property
    def layout(self) -> SourceLayout:
        """The layout of the main source, with renamed columns."""
        return self._pipeline.loader.get_layout(self._config.source)

    def find_missing_columns(self) -> list[str]:
        """Return the names of the columns that scoring needs and the files lack."""
        config, prepared_data = self._config, self._prepared_data
        available_names = {
            name
            for source in _iter_sources(config)
            for name in self._pipeline.loader.get_layout(source).column_names
        }
        used_names = prepared_data.check_report.get_column_names(
            ColumnRole.PREDICTOR, ColumnRole.STUDENT
        )
        required_names = [
            column.derived_from or column.name
            for column in map(prepared_data.table.get_column, used_names)
            if not isinstance(column, AggregateColumn)
        ]
        required_names += [
            row_filter.column
            for row_filter in config.filters
            if not self._is_time_or_outcome_filter(row_filter)
        ]
        required_names += [name for join in config.joins for pair in join.keys for name in pair]
        required_names += _iter_aggregation_columns(config)
        if config.outcome and (
            config.details or config.outcome.has_term_records or config.is_per_term
        ):
            required_names.append(config.outcome.term_column_name)
        return [
            name for name in dict.fromkeys(required_names) if name and name not in available_names
        ]

    def load_scoring_rows(self, is_retrospective: bool) -> tuple[Table, BoolArray, list[Finding]]:
        """Return the table, a mask of the rows to score, and findings.

        The rows are the students at the study's prediction point today. If `is_retrospective`,
        they are those who were at that point in the past, whatever became of them.
        """
        config, findings = self._drop_training_filters()
        table = self._pipeline.load_main_table(config)
        config = add_unseen_statuses(self._prepared_data, drop_absent_values(config, table), table)
        scoring_config = self._adapt_config(config, table)
        aggregated = self._pipeline.get_aggregated_population(scoring_config)
        population, point = aggregated.population, self._prepared_data.point
        at_risk_mask = current_mask = np.ones(len(aggregated.table), bool)
        if point and (population.timeline or point.phase is TermPhase.DAY):
            resolved_config = self._pipeline.resolve_config(scoring_config)
            at_risk_mask, current_mask = compute_risk_masks(aggregated, resolved_config, point)
        if is_retrospective:
            if config.is_per_term and (timeline := population.timeline):
                # A student's last row is the one in which they left, so take a single term.
                last_known_index = timeline.current_index - timeline.absent_term_count
                at_risk_mask = at_risk_mask & (population.row_term_indices == last_known_index)
            return aggregated.table, at_risk_mask, findings
        if (pending_mask := select_pending_rows(aggregated.table, config)) is not None:
            current_mask = current_mask & pending_mask
        term_column = find_term_column(aggregated.table, scoring_config)
        if self._prepared_data.outcome.follow_up_term_counts is not None and term_column:
            # The model is for entrants, and older cohorts have already lost their early leavers.
            current_mask = current_mask & (
                term_column.values.codes == term_column.values.codes.max()
            )
        if not current_mask.all():
            findings.append(_ONLY_CURRENT_FINDING)
        findings += check_current_students(population, point, current_mask)
        return aggregated.table, current_mask, findings

    def _adapt_config(self, config: StudyConfig, table: Table) -> StudyConfig:
        """Return `config` without what it needs only for outcomes, where `table` lacks that."""

        def has_column(name: str) -> bool:
            return table.find_column(name) is not None

        rule = config.outcome and config.outcome.adapt_for_scoring(has_column)
        return config.apply_patch(
            {
                "outcome": rule and rule.copy_for_later_file(self._scoring_config.as_of),
                "unit": config.unit if rule else config.analysis_unit,
                "exit_day": config.exit_day if has_column(config.exit_day or "") else None,
            }
        )

    def load_outcomes(
        self, follow_up_config: FollowUpConfig, is_full_file: bool
    ) -> tuple[Table, Outcome]:
        """Return the population table and its labels.

        Unless `is_full_file`, the file needs only identifier and outcome columns. Raises InputError
        if a required column is missing, or a status value is new to the study.
        """
        config = (
            self._drop_training_filters()[0]
            if is_full_file
            else self._config.apply_patch({"filters": ()})
        )
        rule = config.outcome
        student_names = self._prepared_data.check_report.get_column_names(ColumnRole.STUDENT)
        required_names = (
            *(() if is_full_file else student_names),
            *(rule.required_columns if rule else ()),
        )
        if not is_full_file and set(required_names) <= set(self.layout.column_names):
            config = config.apply_patch({"joins": ()})
        config = _apply_follow_up_config(config.apply_patch({"details": ()}), follow_up_config)
        table = self._pipeline.load_main_table(config)
        if missing_names := [name for name in required_names if not table.find_column(name)]:
            message = _(
                "The study works out the outcome from {needed}. This file lacks {lacking}.",
                needed=quote_texts(required_names),
                lacking=quote_texts(missing_names),
            )
            raise create_input_error(FindingCode.NO_OUTCOMES, message)
        for finding in check_unseen_outcome_values(self._prepared_data, table):
            raise InputError(finding)
        config = drop_absent_values(config, table)
        population, outcome = self._pipeline.get_labels(
            config.model_copy(update={"drop_duplicates": False})
        )
        for finding in population.findings:
            if finding.code is FindingCode.DEGREES_END_EARLY:
                raise InputError(finding.drop_fixes())
        return population.table, outcome

    def _pin_column_configs(self, config: StudyConfig) -> StudyConfig:
        """Return `config` with the study's inferred types, key roles and terms made explicit."""
        prepared_data, column_configs = self._prepared_data, dict(config.columns)
        multi_select_names = {column.derived_from for column in prepared_data.table.columns}
        for column in prepared_data.table.columns:
            role = (
                prepared_data.check_report.column_plans[column.name].role
                if column.name in prepared_data.check_report.column_plans
                else None
            )
            pinned_fields: dict[str, object] = {
                "role": role if role in (ColumnRole.STUDENT, ColumnRole.TERM) else None
            }
            # A term column may have been derived from dates, and an aggregate is in no file.
            if (
                column.column_type is not ColumnType.TERM
                and not column.derived_from
                and not isinstance(column, AggregateColumn)
            ):
                pinned_fields |= {
                    "kind": column.column_type,
                    "tick_all": column.name in multi_select_names,
                }
            column_configs[column.name] = config.get_column_config(column.name).model_copy(
                update=pinned_fields
            )
        for multi_select_name in filter(None, multi_select_names):
            column_configs[multi_select_name] = config.get_column_config(
                multi_select_name
            ).model_copy(update={"tick_all": True})
        for name, cohort_column_config in self._scoring_config.columns.items():
            update = cohort_column_config.model_dump(exclude_defaults=True)
            column_configs[name] = column_configs.get(name, ColumnConfig()).model_copy(
                update=update
            )
        codebook = config.codebook if config.codebook and Path(config.codebook).exists() else None
        if term_config := prepared_data.outcome.annual_term_config:
            config = config.apply_patch(
                {
                    "terms": {
                        "each_year": term_config.each_year,
                        "starts": term_config.starts,
                        "year_offset": term_config.year_offset,
                    }
                }
            )
        return config.model_copy(update={"columns": column_configs, "codebook": codebook})

    def _drop_training_filters(self) -> tuple[StudyConfig, list[Finding]]:
        """Return the config without its time and outcome filters, and a finding for each.

        Such a filter selects the cohorts to train on, not the students to score.
        """
        dropped_filters = [
            row_filter
            for row_filter in self._config.filters
            if self._is_time_or_outcome_filter(row_filter)
        ]
        remaining_filters = tuple(
            row_filter for row_filter in self._config.filters if row_filter not in dropped_filters
        )
        findings = [
            Finding(
                FindingCode.FILTER_NOT_REPLAYED,
                Severity.INFO,
                _(
                    "The filter on “{column}” chose what to learn from, and is not applied here.",
                    column=row_filter.column,
                ),
            )
            for row_filter in dropped_filters
        ]
        return self._config.model_copy(update={"filters": remaining_filters}), findings

    def _is_time_or_outcome_filter(self, row_filter: FilterConfig) -> bool:
        prepared_data = self._prepared_data
        column, rule = (
            prepared_data.table.find_column(row_filter.column),
            prepared_data.resolved_config.outcome,
        )
        if row_filter.erase and not (rule and row_filter.column in rule.source_columns):
            return False
        time_and_outcome_names = (
            *prepared_data.check_report.get_column_names(ColumnRole.TERM),
            *(rule.source_columns if rule else ()),
        )
        return row_filter.column in time_and_outcome_names or bool(
            column and column.column_type in (ColumnType.DATE, ColumnType.TERM)
        )


def _apply_follow_up_config(config: StudyConfig, follow_up_config: FollowUpConfig) -> StudyConfig:
    """Return `config` with the follow-up's `as_of` date and its meanings of new status values."""
    if (rule := config.outcome) is None:
        return config
    config = config.apply_patch({"outcome": rule.copy_for_later_file(follow_up_config.as_of)})
    if status_name := rule.status_column_name:
        merges = {
            new_value: study_value
            for new_value, study_value in follow_up_config.meanings.items()
            if study_value
        }
        missing_values = (
            *config.get_column_config(status_name).missing,
            *(follow_up_config.meanings.keys() - merges.keys()),
        )
        config = config.apply_patch(
            build_column_patch(status_name, merges=merges, missing=missing_values)
        )
    return config


def _iter_sources(config: StudyConfig) -> Iterator[SourceConfig]:
    yield config.source
    yield from (join.source for join in config.joins)
    yield from config.detail_sources


def _iter_known_column_names(prepared_data: PreparedData) -> Iterator[str]:
    """Yield the study's column names. Of two that normalize alike, the later takes precedence."""
    config = prepared_data.resolved_config
    yield from (name for join in config.joins for _left_name, name in join.keys)
    yield from _iter_aggregation_columns(config)
    yield from config.columns
    yield from (name for layout in prepared_data.table.layouts for name in layout.column_names)


def _iter_aggregation_columns(config: StudyConfig) -> Iterator[str]:
    for aggregation in config.details:
        yield from (study_name for study_name, _detail_name in aggregation.keys)
        yield from list_detail_column_names(aggregation)
        if aggregation.day and config.prediction_day is not None:
            yield aggregation.day
    if config.degrees:
        yield from (name for pair in config.degrees.keys for name in pair)
        yield from filter(None, [config.degrees.term])
