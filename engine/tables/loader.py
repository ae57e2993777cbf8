"""Loads the typed tables of a `StudyConfig`, recomputing only the stages whose inputs changed."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from engine.api.table_provenance import SourceLayout
from engine.config.study import ColumnConfig, SourceConfig, StudyConfig
from engine.core.errors import InputError
from engine.core.stage_cache import Keyed, StageCache, StageScope
from engine.core.text_normalization import normalize_text
from engine.tables import stages
from engine.tables.combining.assembly import RawTable
from engine.tables.combining.codebook import Codebook, read_codebook
from engine.tables.combining.joining import suggest_join_keys
from engine.tables.inference.raw_column import RawColumn
from engine.tables.inference.typed_column import TypedColumnResult, extract_parsing_config
from engine.tables.layout.header import deduplicate_names
from engine.tables.layout.table_region import TableRegion
from engine.tables.layout.unpivot import apply_unpivot
from engine.tables.readers.file_format import open_source_file
from engine.tables.source_region import read_source_region
from engine.tables.source_store import SourceStore
from engine.tables.table import Column, Table

_DEFAULT_COLUMN_CONFIG = ColumnConfig()
_DEFAULT_PARSING_CONFIG_JSON = _DEFAULT_COLUMN_CONFIG.model_dump_json()


class TableLoader:
    """Loads tables, and returns the same objects while nothing that they read has changed.

    The cache holds what the latest main table, its aggregations' tables and one previewed table
    use. `load_table` drops the rest, and releases those files from `source_store`.

    `name_mapping` renames the columns of every table; its keys are normalized headings.
    """

    def __init__(
        self, source_store: SourceStore | None = None, name_mapping: Mapping[str, str] | None = None
    ) -> None:
        self._source_store = source_store or SourceStore()
        self._name_mapping = dict(name_mapping or {})
        self._stage_cache = StageCache()

    def get_sheet_names(self, path: str) -> tuple[str, ...]:
        """Return the sheet names of a workbook, or () for delimited text."""
        with self._open_scope(("sheets", path)) as scope, self._release_on_error(path):
            return scope.compute(open_source_file, self._source_store.read_file(path)).sheet_names

    def get_layout(self, source: SourceConfig) -> SourceLayout:
        with self._open_scope(("layout", source)) as scope:
            return self._get_region(scope, source).layout

    def is_unpivoted(self, config: StudyConfig) -> bool:
        """Return whether the term columns of the main source of `config` are read as rows."""
        with self._open_scope(("layout", config.source)) as scope:
            region = self._get_region(scope, config.source)
            default = stages.get_unpivot_default(config, region)
            return scope.compute(apply_unpivot, region, config.source, default).is_unpivoted

    def get_original_column_names(self, source: SourceConfig) -> tuple[str, ...]:
        """Return the column names of `source` before `name_mapping` is applied."""
        with self._open_scope(("layout", source)) as scope:
            return self._get_original_region(scope, source).layout.column_names

    def suggest_keys(
        self, config: StudyConfig, source: SourceConfig
    ) -> tuple[tuple[str, str], ...]:
        """Return pairs of column names on which to join `source` to the table of `config`."""
        with self._open_scope("keys") as scope:
            region = self._get_region(scope, source)
            right_table = scope.compute(stages.build_right_table, region, len(config.joins))
            left_table = self._get_table(scope, config)
            right_columns = [
                _get_typed_column(scope, raw_column, raw_column.name, _DEFAULT_COLUMN_CONFIG).column
                for raw_column in right_table.columns
            ]
        left_columns = [column for column in left_table.columns if not column.derived_from]
        return suggest_join_keys(left_columns, right_columns)

    def load_table(self, config: StudyConfig) -> Table:
        """Return the main table of `config`: stacked, joined and typed."""
        with self._open_scope("main") as scope:
            table = self._get_table(scope, config)
            scope_keys: set[Hashable] = {"main", "preview"}
            for source in config.detail_sources:
                scope_keys |= {("detail", source), ("layout", source), ("sheets", source.path)}
            self._stage_cache.retain_scopes(scope_keys)
        return table

    def load_detail_table(self, config: StudyConfig, source: SourceConfig) -> Table:
        """Return the table of `source` alone, typed with the column configs of the same names."""
        scope_key = ("detail", source) if source in config.detail_sources else "preview"
        with self._open_scope(scope_key) as scope:
            names = self._get_region(scope, source).cells_by_name
            columns = {name: config.columns[name] for name in config.columns if name in names}
            return self._get_table(
                scope, StudyConfig(source=source, columns=columns), is_main=False
            )

    @contextmanager
    def _open_scope(self, scope_key: Hashable) -> Iterator[StageScope]:
        """Open a cache scope. On success, release the files that no scope holds any longer."""
        previous_paths = self._get_open_paths()
        with self._stage_cache.open_scope(scope_key) as scope:
            yield scope
        region_arguments = self._stage_cache.list_arguments(read_source_region)
        self._source_store.pin_files(self, (source.path for _reader, source in region_arguments))
        for path in previous_paths - self._get_open_paths():
            self._source_store.release_unpinned_file(path)

    def _get_open_paths(self) -> set[Path]:
        arguments = self._stage_cache.list_arguments(open_source_file, include_failed=True)
        return {source_file.path for (source_file,) in arguments}

    @contextmanager
    def _release_on_error(self, path: str) -> Iterator[None]:
        """Let the user correct a file that fails to read, unless a loaded table uses it."""
        try:
            yield
        except InputError:
            self._source_store.release_unpinned_file(path)
            raise

    def _get_original_region(self, scope: StageScope, source: SourceConfig) -> TableRegion:
        with self._release_on_error(source.path):
            reader = scope.compute(open_source_file, self._source_store.read_file(source.path))
            region = scope.compute(read_source_region, reader, source)
            return scope.compute(apply_unpivot, region, source, True) if source.unpivot else region

    def _get_region(
        self, scope: StageScope, source: SourceConfig, config_path: stages.ConfigPath = ("source",)
    ) -> TableRegion:
        """Return the renamed region. The fixes of an InputError patch `config_path`."""
        try:
            region = self._get_original_region(scope, source)
        except InputError as error:
            raise InputError(stages.nest_fix_patches(error.finding, config_path)) from error
        if not self._name_mapping:
            return region
        names = (
            self._name_mapping.get(normalize_text(name), name) for name in region.cells_by_name
        )
        return scope.compute(stages.rename_columns, region, tuple(names))

    def _get_codebook(self, scope: StageScope, path: str) -> Codebook:
        region = self._get_original_region(scope, SourceConfig(path=path))
        with self._release_on_error(path):
            return scope.compute(read_codebook, region)

    def _get_table(self, scope: StageScope, config: StudyConfig, *, is_main: bool = True) -> Table:
        stacked_regions = tuple(
            self._get_region(scope, source, stages.get_stacked_config_path(index))
            for index, source in enumerate((config.source, *config.stacked))
        )
        if is_main:
            stacked_regions = _unpivot_regions(scope, config, stacked_regions)
        joined_regions = tuple(
            self._get_region(scope, join.source, stages.get_join_config_path(index))
            for index, join in enumerate(config.joins)
        )
        raw_table = _combine_regions(scope, config, stacked_regions, joined_regions)
        codebook = self._get_codebook(scope, config.codebook) if config.codebook else {}
        typed_columns = _get_typed_columns(scope, raw_table, config, codebook)
        columns = tuple(result.column for result in typed_columns)
        return scope.compute(
            stages.build_table,
            raw_table,
            Keyed(columns, typed_columns),
            tuple(region.layout for region in (*stacked_regions, *joined_regions)),
            _find_absent_column_names(config, columns),
            tuple(codebook),
        )


def _unpivot_regions(
    scope: StageScope, config: StudyConfig, regions: tuple[TableRegion, ...]
) -> tuple[TableRegion, ...]:
    """Unpivot the main and stacked `regions`. By default, the stacked ones follow the first."""
    default = stages.get_unpivot_default(config, regions[0])
    results = []
    for index, source in enumerate((config.source, *config.stacked)):
        try:
            results.append(scope.compute(apply_unpivot, regions[index], source, default))
        except InputError as error:
            config_path = stages.get_stacked_config_path(index)
            raise InputError(stages.nest_fix_patches(error.finding, config_path)) from error
        default = results[0].is_unpivoted
    return tuple(results)


def _combine_regions(
    scope: StageScope,
    config: StudyConfig,
    stacked_regions: tuple[TableRegion, ...],
    joined_regions: tuple[TableRegion, ...],
) -> RawTable:
    """Stack `stacked_regions`, the first of which is the main one, and join `joined_regions`."""
    stacked_paths = tuple(source.path for source in (config.source, *config.stacked))
    raw_table = scope.compute(stages.stack_sources, stacked_regions, stacked_paths)
    paths = (*stacked_paths, *(join.source.path for join in config.joins))
    if len(set(paths)) < len(paths):
        # Two sources share a file, so its other sheets have not been overlooked.
        raw_table = scope.compute(stages.drop_other_sheets_findings, raw_table)
    for join_index, (join, region) in enumerate(zip(config.joins, joined_regions, strict=True)):
        right_table = scope.compute(stages.build_right_table, region, join_index)
        typed_keys = {}
        for left_name, right_name in join.keys:
            # Both key columns are typed with the name and config of the left one.
            left_column = raw_table.get_column(left_name)
            name = left_column.name
            for raw_column in (left_column, right_table.get_column(right_name)):
                typed_keys[raw_column, name] = _get_typed_column(
                    scope, raw_column, name, config.get_column_config(name)
                )
        keyed_typed_keys = Keyed(tuple(result.column for result in typed_keys.values()), typed_keys)
        raw_table = scope.compute(
            stages.join_on_typed_keys, raw_table, right_table, join, join_index, keyed_typed_keys
        )
    return raw_table


def _get_typed_columns(
    scope: StageScope, raw_table: RawTable, config: StudyConfig, codebook: Codebook
) -> list[TypedColumnResult]:
    """Return every column typed, with the options of a multi-select column following it."""

    def get_column(
        raw_column: RawColumn, name: str, parent: Column | None = None
    ) -> TypedColumnResult:
        labels = codebook.get(normalize_text(name))
        column_config = config.get_column_config(name)
        return _get_typed_column(scope, raw_column, name, column_config, labels, parent)

    used_names = [raw_column.name for raw_column in raw_table.columns]
    results = []
    for raw_column in raw_table.columns:
        result = get_column(raw_column, raw_column.name)
        results.append(result)
        if options := result.derived_columns:
            option_names = deduplicate_names((option.name for option in options), used_names)
            used_names += option_names
            for option, name in zip(options, option_names, strict=True):
                results.append(get_column(option, name, result.column))
    return results


def _get_typed_column(
    scope: StageScope,
    raw_column: RawColumn,
    name: str,
    column_config: ColumnConfig,
    codebook_labels: Mapping[str, str] | None = None,
    parent: Column | None = None,
) -> TypedColumnResult:
    """Return `raw_column` typed as `name`. `parent` is the multi-select column of an option."""
    parsing_config_json = _DEFAULT_PARSING_CONFIG_JSON
    if column_config != _DEFAULT_COLUMN_CONFIG:
        parsing_config_json = extract_parsing_config(column_config).model_dump_json()
    # A repeated join creates new raw columns with the same cells, so identity is not the key. The
    # cells of an option depend on `parent`, and the findings on the address format.
    key = raw_column.cache_key, parent, raw_column.provenance.has_qualified_addresses
    keyed_column = Keyed(key, raw_column)
    labels = tuple((codebook_labels or {}).items())
    return scope.compute(stages.type_column, keyed_column, name, parsing_config_json, labels)


def _find_absent_column_names(config: StudyConfig, columns: tuple[Column, ...]) -> tuple[str, ...]:
    """Return the names that have a non-default config but match none of `columns`."""
    names = {column.name for column in columns}
    return tuple(
        name
        for name, column_config in config.columns.items()
        if name not in names and column_config != _DEFAULT_COLUMN_CONFIG
    )
