"""The pure functions that `TableLoader` caches, from table regions to a typed table.

Every argument is hashable. Regions and raw tables are compared by identity.
"""

from collections.abc import Iterator
from dataclasses import replace

from engine.api.table_provenance import SourceLayout
from engine.config.rules import HistoryRule
from engine.config.study import ColumnConfig, JoinConfig, StudyConfig
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.core.stage_cache import Keyed
from engine.core.text_normalization import normalize_text
from engine.tables.cells import MAX_LISTED_ITEMS, quote_texts
from engine.tables.combining.assembly import RawTable
from engine.tables.combining.joining import join_tables
from engine.tables.combining.stacking import stack_regions
from engine.tables.inference.raw_column import RawColumn
from engine.tables.inference.typed_column import TypedColumnResult, build_typed_column
from engine.tables.layout.header import deduplicate_names
from engine.tables.layout.table_region import TableRegion
from engine.tables.table import Table

# The keys that lead from a `StudyConfig` to one of its sources, such as ("stacked", 0).
type ConfigPath = tuple[str | int, ...]


def rename_columns(region: TableRegion, names: tuple[str, ...]) -> TableRegion:
    """Return `region` with one of `names` for each column, in order. Repeats are numbered."""
    name_pairs = list(zip(region.cells_by_name, deduplicate_names(names), strict=True))
    return replace(
        region,
        layout=replace(region.layout, column_names=tuple(new for _old, new in name_pairs)),
        cells_by_name={new: region.cells_by_name[old] for old, new in name_pairs},
        column_indices={new: region.column_indices[old] for old, new in name_pairs},
    )


def get_unpivot_default(config: StudyConfig, region: TableRegion) -> bool | None:
    """Return whether the outcome rule needs the main `region` unpivoted; None if there is no rule.

    Only a history rule whose term column is absent does, so the result of any other saved rule, and
    the shape of a cohort that lacks its outcome column, never depend on detection.
    """
    if config.outcome is None:
        return None
    names = set(map(normalize_text, region.cells_by_name))
    return isinstance(config.outcome, HistoryRule) and (
        normalize_text(config.outcome.term or "") not in names
    )


def stack_sources(regions: tuple[TableRegion, ...], paths: tuple[str, ...]) -> RawTable:
    """Stack the main region and those after it. `paths` holds the file path of each."""
    _reject_duplicate_sources(regions, paths)
    raw_table = stack_regions(regions)
    findings = [
        nest_fix_patches(finding, get_stacked_config_path(index))
        for index, region in enumerate(regions)
        for finding in region.findings
    ]
    return replace(raw_table, findings=(*findings, *raw_table.findings))


def drop_other_sheets_findings(raw_table: RawTable) -> RawTable:
    """Return `raw_table` without the findings that say that other sheets were not read."""
    findings = (
        finding for finding in raw_table.findings if finding.code != FindingCode.OTHER_SHEETS
    )
    return replace(raw_table, findings=tuple(findings))


def build_right_table(region: TableRegion, join_index: int) -> RawTable:
    """Return `region` as the right table of the join at `join_index`."""
    config_path = get_join_config_path(join_index)
    findings = tuple(nest_fix_patches(finding, config_path) for finding in region.findings)
    return replace(stack_regions([region], is_joined=True), findings=findings)


def join_on_typed_keys(
    left: RawTable,
    right: RawTable,
    join_config: JoinConfig,
    join_index: int,
    typed_keys: Keyed[dict[tuple[RawColumn, str], TypedColumnResult]],
) -> RawTable:
    """Join two tables. `typed_keys` is indexed by each key column and its name in `left`."""
    return join_tables(
        left, right, join_config, join_index, lambda column, name: typed_keys.value[column, name]
    )


def type_column(
    raw_column: Keyed[RawColumn],
    name: str,
    parsing_config_json: str,
    codebook_labels: tuple[tuple[str, str], ...],
) -> TypedColumnResult:
    """Type `raw_column` as `name`. Its `ColumnConfig` is given as JSON, which is hashable."""
    return build_typed_column(
        replace(raw_column.value, name=name),
        ColumnConfig.model_validate_json(parsing_config_json),
        dict(codebook_labels),
    )


def build_table(
    raw_table: RawTable,
    typed_columns: Keyed[list[TypedColumnResult]],
    layouts: tuple[SourceLayout, ...],
    absent_column_names: tuple[str, ...],
    codebook_column_names: tuple[str, ...],
) -> Table:
    """Return the typed table. `absent_column_names` are configured but not in the table."""
    table = Table(
        tuple(result.column for result in typed_columns.value),
        raw_table.provenance.row_numbers,
        raw_table.provenance.source_indices,
        layouts,
        raw_table.excluded_rows,
        raw_table.join_reports,
    )
    findings = (
        *raw_table.findings,
        *(finding for result in typed_columns.value for finding in result.findings),
        *_report_unused_config(table, absent_column_names, codebook_column_names),
    )
    return replace(table, findings=findings)


def get_stacked_config_path(source_index: int) -> ConfigPath:
    """Return the path of a stacked source. Index 0 is the main source."""
    return ("stacked", source_index - 1) if source_index else ("source",)


def get_join_config_path(join_index: int) -> ConfigPath:
    return "joins", join_index, "source"


def nest_fix_patches(finding: Finding, config_path: ConfigPath) -> Finding:
    """Return `finding` with its fixes patching the source at `config_path` instead of "source"."""
    fixes = []
    for fix in finding.fixes:
        patch = fix.patch["source"]
        for key in reversed(config_path):
            patch = {key: patch}
        fixes.append(replace(fix, patch=patch))
    return replace(finding, fixes=tuple(fixes))


def _reject_duplicate_sources(regions: tuple[TableRegion, ...], paths: tuple[str, ...]) -> None:
    locations = set()
    for region, path in zip(regions, paths, strict=True):
        location = path, region.layout.sheet_name, region.layout.first_row
        if location in locations:
            message = _(
                "“{source}” has been added twice, which would count its students twice. Remove one "
                "of them, or choose another sheet for it.",
                source=region.source_label,
            )
            raise create_input_error(FindingCode.STACKED_TWICE, message)
        locations.add(location)


def _report_unused_config(
    table: Table, absent_column_names: tuple[str, ...], codebook_column_names: tuple[str, ...]
) -> Iterator[Finding]:
    if absent_column_names:
        message = _(
            "The table has no column called {names}, so the choices made under those names were "
            "not applied.",
            names=quote_texts(absent_column_names[:MAX_LISTED_ITEMS]),
        )
        yield Finding(
            FindingCode.CHOICE_FOR_ABSENT_COLUMN, Severity.WARNING, message, absent_column_names
        )
    if unknown_names := [name for name in codebook_column_names if not table.find_column(name)]:
        message = _(
            "The codebook has labels for columns that are not in the table: {names}.",
            names=quote_texts(unknown_names[:MAX_LISTED_ITEMS]),
        )
        is_entirely_unused = len(unknown_names) == len(codebook_column_names)
        severity = Severity.WARNING if is_entirely_unused else Severity.INFO
        yield Finding(FindingCode.UNUSED_LABELS, severity, message)
