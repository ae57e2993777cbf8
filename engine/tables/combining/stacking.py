"""Vertical concatenation of sheets or files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from engine.api.table_provenance import ExcludedRows
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.core.text_normalization import normalize_text
from engine.tables.cells import MAX_LISTED_ITEMS, RawCells, quote_texts
from engine.tables.combining.assembly import RawTable
from engine.tables.inference.raw_column import RawColumn, RowProvenance
from engine.tables.layout.header import deduplicate_names
from engine.tables.layout.table_region import TableRegion
from engine.tables.parsing.terms import extract_term_text
from engine.tables.readers import limits


def stack_regions(regions: Sequence[TableRegion], *, is_joined: bool = False) -> RawTable:
    """Concatenate the rows of `regions`, aligning columns by normalized name.

    If there are several regions, a column that names the source of each row is appended. Set
    `is_joined` for the right table of a join, so that its cell addresses include the file and
    sheet.

    Raise `InputError` if a region shares no column with the preceding ones, or if the result
    exceeds the size limits.
    """
    row_counts = [len(region.row_numbers) for region in regions]
    source_indices = np.repeat(np.arange(len(regions), dtype=np.int32), row_counts)
    row_numbers = np.concatenate([region.row_numbers for region in regions])
    provenance = RowProvenance(
        tuple(regions),
        source_indices,
        row_numbers,
        has_qualified_addresses=is_joined or len(regions) > 1,
    )
    region_name_maps = [
        {_normalize_column_name(name): name for name in region.cells_by_name} for region in regions
    ]
    if any(
        len(name_map) < len(region.cells_by_name)
        for name_map, region in zip(region_name_maps, regions, strict=True)
    ):
        # Two columns of one region differ only by underscores, so underscores must be significant.
        region_name_maps = [
            {normalize_text(name): name for name in region.cells_by_name} for region in regions
        ]
    names_by_key: dict[str, str] = {}
    for region, name_map in zip(regions, region_name_maps, strict=True):
        if names_by_key and names_by_key.keys().isdisjoint(name_map):
            message = _(
                "“{source}” has no column in common with “{first}”, so it cannot go under it. "
                "Check its sheet and its headings.",
                source=region.source_label,
                first=regions[0].source_label,
            )
            raise create_input_error(FindingCode.NOTHING_TO_STACK, message)
        names_by_key |= {key: name for key, name in name_map.items() if key not in names_by_key}
    limits.check_table_size(regions[0].layout.file_name, len(row_numbers), len(names_by_key))
    columns = []
    for key, name in names_by_key.items():
        region_names = [
            (region, name_map.get(key))
            for region, name_map in zip(regions, region_name_maps, strict=True)
        ]
        region_cells = [
            region.cells_by_name[local_name]
            if local_name
            else RawCells.create_blank(len(region.row_numbers))
            for region, local_name in region_names
        ]
        column_indices = tuple(
            region.column_indices[local_name] if local_name else None
            for region, local_name in region_names
        )
        columns.append(
            RawColumn(name, RawCells.concatenate_columns(region_cells), provenance, column_indices)
        )
    findings = tuple(_find_absent_columns(columns, regions))
    if len(regions) > 1:
        columns.append(_build_source_column(provenance, list(names_by_key.values())))
    return RawTable(tuple(columns), provenance, _merge_excluded_rows(regions), findings=findings)


def _normalize_column_name(name: str) -> str:
    return normalize_text(name.replace("_", " "))


def _find_absent_columns(
    columns: Sequence[RawColumn], regions: Sequence[TableRegion]
) -> Iterator[Finding]:
    """Yield a warning for each region that lacks some of `columns`."""
    for source_index, region in enumerate(regions):
        if absent_names := tuple(
            column.name for column in columns if column.column_indices[source_index] is None
        ):
            message = _(
                "“{source}” lacks {columns}, so its rows count as missing there.",
                source=region.source_label,
                columns=quote_texts(absent_names[:MAX_LISTED_ITEMS]),
            )
            yield Finding(FindingCode.ABSENT_COLUMNS, Severity.WARNING, message, absent_names)


def _build_source_column(provenance: RowProvenance, existing_names: Sequence[str]) -> RawColumn:
    """Build the column that names each row's sheet or file.

    Its values are the terms in those names if every source has a distinct term.
    """
    layouts = [region.layout for region in provenance.regions]
    sheet_names = [layout.sheet_name or "" for layout in layouts]
    file_stems = [PurePath(layout.file_name).stem for layout in layouts]
    name_candidates = [("Sheet", sheet_names), ("File", file_stems)]
    term_candidates = [
        (name, [extract_term_text(text) or "" for text in texts]) for name, texts in name_candidates
    ]
    fallback = ("File", deduplicate_names(region.source_label for region in provenance.regions))
    name, texts = next(
        (name, texts)
        for name, texts in (*term_candidates, *name_candidates, fallback)
        if all(texts) and len(set(map(normalize_text, texts))) == len(texts)
    )
    cells = RawCells.from_codes(provenance.source_indices, texts)
    return RawColumn(
        deduplicate_names([name], existing_names)[0], cells, provenance, (), is_added=True
    )


def _merge_excluded_rows(regions: Sequence[TableRegion]) -> tuple[ExcludedRows, ...]:
    """Sum the excluded rows of `regions` by code, prefixing each address with its source label."""
    if len(regions) == 1:
        return regions[0].excluded_rows
    totals_by_code: dict[str, ExcludedRows] = {}
    for region in regions:
        for exclusion in region.excluded_rows:
            previous_total = totals_by_code.get(
                exclusion.code, replace(exclusion, row_count=0, row_addresses=())
            )
            row_addresses = (
                *previous_total.row_addresses,
                *(f"{region.source_label} {address}" for address in exclusion.row_addresses),
            )
            totals_by_code[exclusion.code] = replace(
                exclusion,
                row_count=previous_total.row_count + exclusion.row_count,
                row_addresses=row_addresses[:MAX_LISTED_ITEMS],
            )
    return tuple(totals_by_code.values())
