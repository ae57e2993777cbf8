"""Selects the sheet that holds the student rows."""

import re

from engine.config.patches import create_fix
from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity, SuggestedFix
from engine.core.messages import _
from engine.core.text_normalization import normalize_text
from engine.tables.cells import MAX_LISTED_ITEMS, quote_texts
from engine.tables.readers.workbook import WorkbookFile

_METADATA_SHEET_PATTERN = re.compile(
    r"\b(instruc|instrucoes|dic+ionario|dictionary|codebook|read ?me|leeme|leia-?me|cover|portada"
    r"|capa\b|summary|resumen|resumo|legend|leyenda|metada|variables|variaveis|pivot|dinamica)"
)
_STUDENT_SHEET_PATTERN = re.compile(
    r"\b(student|pupil|estudiante|alumn[oa]|alun[oa]|estudante|discente)s?\b"
)
_MIN_STUDENT_SHEET_CELL_COUNT = 200
_MIN_DATA_SHEET_CELL_COUNT = 3000


def resolve_sheet_name(workbook: WorkbookFile, name: str) -> str:
    """Return the sheet name that matches `name` after normalization, or raise InputError."""
    for sheet_name in (name, *workbook.sheet_names):
        if sheet_name in workbook.sheet_names and normalize_text(sheet_name) == normalize_text(
            name
        ):
            return sheet_name
    message = _(
        "“{file}” has no sheet called “{sheet}”. Its sheets are {sheets}.",
        file=workbook.name,
        sheet=name,
        sheets=quote_texts(workbook.sheet_names),
    )
    raise create_input_error(
        FindingCode.UNKNOWN_SHEET, message, *_create_sheet_fixes(workbook.sheet_names)
    )


def detect_data_sheet(workbook: WorkbookFile) -> tuple[str, tuple[Finding, ...]]:
    """Return the name of the first sheet that is too large to be a cover or a summary.

    Also returns a finding if other sheets hold data. Raises InputError if every sheet is empty.
    """
    if len(workbook.sheet_names) == 1:
        return workbook.sheet_names[0], ()
    cell_counts = _estimate_cell_counts(workbook, workbook.visible_sheet_names)
    if not cell_counts:
        cell_counts = _estimate_cell_counts(workbook, workbook.sheet_names)
    if not cell_counts:
        message = _(
            "“{file}” is empty. Choose the file that holds the students.", file=workbook.name
        )
        raise create_input_error(FindingCode.EMPTY_FILE, message)
    candidate_names = [
        name for name in cell_counts if not _METADATA_SHEET_PATTERN.search(normalize_text(name))
    ] or list(cell_counts)
    max_cell_count = max(cell_counts[name] for name in candidate_names)
    selected_name = next(
        name
        for name in candidate_names
        if cell_counts[name] >= min(max_cell_count / 5, _get_min_cell_count(name))
    )
    min_reported_cell_count = min(cell_counts[selected_name] / 5, 50)
    other_names = tuple(
        name
        for name in candidate_names
        if name != selected_name and cell_counts[name] >= min_reported_cell_count
    )
    if not other_names:
        return selected_name, ()
    message = _(
        "Only the sheet “{sheet}” of “{file}” was read. There is also data in {others}.",
        sheet=selected_name,
        file=workbook.name,
        others=quote_texts(other_names),
    )
    return selected_name, (
        Finding(
            FindingCode.OTHER_SHEETS, Severity.INFO, message, fixes=_create_sheet_fixes(other_names)
        ),
    )


def _get_min_cell_count(sheet_name: str) -> int:
    """Return the cell count from which a sheet is accepted, however large the others are.

    It is lower for a sheet named after students: a sheet of subjects can be fifty times as large.
    """
    return (
        _MIN_STUDENT_SHEET_CELL_COUNT
        if _STUDENT_SHEET_PATTERN.search(normalize_text(sheet_name))
        else _MIN_DATA_SHEET_CELL_COUNT
    )


def _estimate_cell_counts(workbook: WorkbookFile, sheet_names: tuple[str, ...]) -> dict[str, int]:
    """Return the estimated cell count of each non-empty sheet."""
    cell_counts = {}
    for sheet_name in sheet_names:
        try:
            cell_counts[sheet_name] = workbook.estimate_cell_count(sheet_name)
        except InputError:
            # An unreadable sheet may hold the data. Keep it as a candidate, so that its error is
            # reported instead of a cover sheet being read.
            cell_counts[sheet_name] = 1000
    return {sheet_name: cell_count for sheet_name, cell_count in cell_counts.items() if cell_count}


def _create_sheet_fixes(sheet_names: tuple[str, ...]) -> tuple[SuggestedFix, ...]:
    return tuple(
        create_fix(_("Read “{sheet}” instead", sheet=sheet_name), {"source": {"sheet": sheet_name}})
        for sheet_name in sheet_names[:MAX_LISTED_ITEMS]
    )
