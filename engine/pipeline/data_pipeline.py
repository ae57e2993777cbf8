"""Computes a study's tables, population, labels and checks from its config, through a cache."""

from collections.abc import Mapping
from dataclasses import replace

from engine.checks.duplicates import compute_split_groups, exclude_duplicate_rows
from engine.checks.review import find_student_column, find_term_column, run_checks
from engine.config.patches import create_fix
from engine.config.study import AggregationConfig, SourceConfig, StudyConfig
from engine.core.errors import InputError
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding
from engine.core.messages import _
from engine.core.stage_cache import StageCache
from engine.outcomes.labelling import label_population
from engine.outcomes.outcome import Outcome
from engine.outcomes.population.aggregates import AggregatedPopulation, add_aggregate_columns
from engine.outcomes.population.population import Population, build_population
from engine.pipeline import config_views
from engine.pipeline.config_resolution import (
    create_derived_name_test,
    resolve_config,
    resolve_degree_column,
)
from engine.pipeline.point_selection import select_prediction_point
from engine.pipeline.prepared_data import PreparedData
from engine.pipeline.risk_stage import apply_risk_set
from engine.tables.loader import TableLoader
from engine.tables.source_store import SourceStore
from engine.tables.table import Column, Table


class DataPipeline:
    """Each method returns the same object while nothing that it reads has changed.

    `name_mapping` renames the columns of every table; its keys are normalized headings.
    """

    def __init__(
        self, source_store: SourceStore, name_mapping: Mapping[str, str] | None = None
    ) -> None:
        self.source_store = source_store
        self.loader = TableLoader(source_store, name_mapping)
        self._stage_cache = StageCache()

    def load_main_table(self, config: StudyConfig) -> Table:
        """Return the main table: stacked, joined and typed, before any filter."""
        # Derived columns are added later, so their configs must not be reported as unused.
        is_derived_name = create_derived_name_test(config)
        columns = {
            name: column_config
            for name, column_config in config.columns.items()
            if not is_derived_name(name)
        }
        return self.loader.load_table(config.model_copy(update={"columns": columns}))

    def load_detail_table(self, config: StudyConfig, source: SourceConfig | None) -> Table:
        """Return the table of `source`, typed with the column configs of the same names.

        A `source` of None means the main table.
        """
        if source is None:
            return self.load_main_table(config)
        return self.loader.load_detail_table(config, source)

    def find_column(self, config: StudyConfig, name: str) -> Column:
        """Return a column of the main table or a detail table, or an aggregate column.

        Raises InputError if there is none called `name`.
        """
        table = self.load_main_table(config)
        if column := table.find_column(name):
            return column
        for index in range(len(config.details)):
            if column := self._load_aggregation_table(config, index).find_column(name):
                return column
        has_derived_columns = config.details or config.is_per_term
        return (self.get_study_table(config) if has_derived_columns else table).get_column(name)

    def get_sheet_names(self, path: str) -> tuple[str, ...]:
        return self.loader.get_sheet_names(path)

    def suggest_join_keys(
        self, config: StudyConfig, source: SourceConfig
    ) -> tuple[tuple[str, str], ...]:
        """Return pairs of column names on which to join `source` to the main table."""
        return self.loader.suggest_keys(config, source)

    def get_population(self, config: StudyConfig) -> Population:
        table = self.load_main_table(config)
        config = resolve_degree_column(table, config)
        student_column = find_student_column(table, config)
        term_column = find_term_column(table, config)
        return self._stage_cache.compute(
            build_population,
            table,
            self._load_degree_table(config),
            config_views.select_population_config(config),
            student_column.name if student_column else None,
            term_column.name if term_column else None,
        )

    def resolve_config(self, config: StudyConfig) -> StudyConfig:
        """Return `config` with what the study infers from its files made explicit."""
        population, detail_tables = self.get_population(config), self._load_detail_tables(config)
        return self._stage_cache.compute(
            resolve_config,
            population,
            resolve_degree_column(self.load_main_table(config), config),
            [detail_tables.get(index, population.records) for index in range(len(config.details))],
        )

    def get_aggregated_population(self, config: StudyConfig) -> AggregatedPopulation:
        """Return the population with its derived columns and the import findings."""
        return self._stage_cache.compute(
            _aggregate_population,
            self.get_population(config),
            self.load_main_table(config),
            self._load_detail_tables(config),
            config_views.select_aggregation_config(self.resolve_config(config)),
        )

    def get_study_table(self, config: StudyConfig) -> Table:
        return self.get_aggregated_population(config).table

    def get_labels(self, config: StudyConfig) -> tuple[Population, Outcome]:
        """Return the population and its labels, without duplicates if `config.drop_duplicates`."""
        population = self.get_population(config)
        config = resolve_degree_column(self.load_main_table(config), config)
        outcome = self._stage_cache.compute(
            label_population,
            population,
            config_views.select_labelling_config(config, population.records),
            find_term_column(population.table, config),
        )
        if config.drop_duplicates:
            outcome = self._stage_cache.compute(
                exclude_duplicate_rows,
                population.table,
                outcome,
                config_views.select_deduplication_config(config, population.table),
            )
        return population, outcome

    def prepare_data(self, config: StudyConfig) -> PreparedData:
        """Return the study table, labels and checks. Any change of `config` reruns the checks."""
        return self._stage_cache.compute(
            _check_study_table,
            self.get_aggregated_population(config),
            self.get_labels(config)[1],
            config,
            self.resolve_config(config),
        )

    def collect_import_findings(self, config: StudyConfig) -> tuple[Finding, ...]:
        """Return the findings from loading the main table and the detail tables."""
        main_table = self.load_main_table(config)
        return _merge_import_findings(main_table, self._load_detail_tables(config), config)

    def _load_detail_tables(self, config: StudyConfig) -> dict[int, Table]:
        """Return the table of each aggregation that has its own source, by aggregation index."""
        return {
            index: self._load_aggregation_table(config, index)
            for index, aggregation in enumerate(config.details)
            if aggregation.source
        }

    def _load_degree_table(self, config: StudyConfig) -> Table | None:
        if config.degrees is None or not config.counts_terms:
            return None
        try:
            return self.load_detail_table(config, config.degrees.source)
        except InputError as error:
            fixes = (
                replace(fix, patch={"degrees": fix.patch}) if "source" in fix.patch else fix
                for fix in error.finding.fixes
            )
            removal_fix = create_fix(_("Remove the table of degrees"), {"degrees": None})
            raise InputError(replace(error.finding, fixes=(*fixes, removal_fix))) from error

    def _load_aggregation_table(self, config: StudyConfig, aggregation_index: int) -> Table:
        try:
            return self.load_detail_table(config, config.details[aggregation_index].source)
        except InputError as error:
            finding = _scope_fixes_to_aggregation(error.finding, aggregation_index)
            other_aggregations = (
                config.details[:aggregation_index] + config.details[aggregation_index + 1 :]
            )
            removal_fix = create_fix(_("Remove these summaries"), {"details": other_aggregations})
            raise InputError(replace(finding, fixes=(*finding.fixes, removal_fix))) from error


def list_detail_column_names(aggregation: AggregationConfig) -> list[str]:
    """Return the names of the detail table's columns that `aggregation` reads."""
    key_names = (detail_name for _study_name, detail_name in aggregation.keys)
    value_names = (name for spec in aggregation.summaries for name in (spec.column, spec.per))
    return list(filter(None, (*key_names, aggregation.term, *value_names)))


def _aggregate_population(
    population: Population,
    main_table: Table,
    detail_tables: Mapping[int, Table],
    config: StudyConfig,
) -> AggregatedPopulation:
    tables = [detail_tables.get(index, population.records) for index in range(len(config.details))]
    aggregated = add_aggregate_columns(population, config, tables)
    import_findings = _merge_import_findings(main_table, detail_tables, config)
    findings = (*import_findings, *aggregated.table.findings)
    return replace(aggregated, table=replace(aggregated.table, findings=findings))


def _check_study_table(
    aggregated: AggregatedPopulation,
    outcome: Outcome,
    config: StudyConfig,
    resolved_config: StudyConfig,
) -> PreparedData:
    table = aggregated.table
    student_codes = compute_split_groups(table, outcome, resolved_config)
    if not config.is_descriptive:
        point = select_prediction_point(table, resolved_config)
        term_column = find_term_column(table, resolved_config)
        outcome = apply_risk_set(aggregated, outcome, resolved_config, point, term_column)
    check_report = run_checks(table, outcome, resolved_config)
    return PreparedData(config, table, outcome, check_report, student_codes, resolved_config)


def _merge_import_findings(
    main_table: Table, detail_tables: Mapping[int, Table], config: StudyConfig
) -> tuple[Finding, ...]:
    """Return the tables' findings, without those about detail columns that nothing reads."""
    findings = list(main_table.findings)
    for index, table in detail_tables.items():
        aggregation = config.details[index]
        used_columns = set(map(table.find_column, list_detail_column_names(aggregation)))
        findings = [
            finding
            for finding in findings
            if not _is_about_detail_table(finding, table, aggregation, config)
        ]
        findings += [
            _scope_fixes_to_aggregation(finding, index)
            for finding in table.findings
            if finding.code != FindingCode.OTHER_SHEETS
            and (
                not finding.columns
                or not used_columns.isdisjoint(map(table.find_column, finding.columns))
            )
        ]
    return tuple(findings)


def _is_about_detail_table(
    finding: Finding, table: Table, aggregation: AggregationConfig, config: StudyConfig
) -> bool:
    """Return whether `finding` reports as unused a sheet or a config that `table` uses."""
    if finding.code == FindingCode.OTHER_SHEETS:
        return aggregation.source is not None and aggregation.source.path == config.source.path
    return finding.code == FindingCode.CHOICE_FOR_ABSENT_COLUMN and all(
        map(table.find_column, finding.columns)
    )


def _scope_fixes_to_aggregation(finding: Finding, aggregation_index: int) -> Finding:
    """Return `finding` with its source fixes patching the aggregation at `aggregation_index`."""
    fixes = (
        replace(fix, patch={"details": {aggregation_index: fix.patch}})
        if "source" in fix.patch
        else fix
        for fix in finding.fixes
    )
    return replace(finding, fixes=tuple(fixes))
