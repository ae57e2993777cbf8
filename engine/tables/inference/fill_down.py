"""Forward fill for group names given only in the first row, as in pivot tables and reports."""

import numpy as np

from engine.config.patches import create_fix
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Severity
from engine.core.messages import _
from engine.tables.cells import RawCells
from engine.tables.inference.column_parsing import ColumnParseContext
from engine.tables.inference.raw_column import RawColumn
from engine.tables.table import MISSING_CODE

_MIN_GROUP_COUNT = 2
_MAX_GROUP_NAME_LENGTH = 80


def fill_blanks_down(raw_column: RawColumn) -> RawCells:
    """Fill each blank with the preceding value of the same source.

    Raises `InputError` if hidden rows were excluded, since one may hold a group's name.
    """
    cells, provenance = raw_column.cells, raw_column.provenance
    if any(
        rows.code == "hidden_rows" for part in provenance.regions for rows in part.excluded_rows
    ):
        message = _(
            "The values of “{column}” cannot be copied down without the hidden rows, which may "
            "hold some. Read all the rows, and choose the students under Who is included.",
            column=raw_column.name,
        )
        raise create_input_error(
            FindingCode.HIDDEN_ROWS,
            message,
            create_fix(_("Read all the rows"), {"source": {"hidden_rows": "include"}}),
            raw_column.create_fix(_("The blanks are missing values"), fill_down=False),
        )
    source_start_mask = np.diff(provenance.source_indices, prepend=-1) != 0
    group_start_mask = (cells.codes != MISSING_CODE) | source_start_mask
    return cells.take_rows(
        np.maximum.accumulate(np.arange(len(group_start_mask)) * group_start_mask)
    )


def suggest_fill_down(context: ColumnParseContext) -> None:
    """Add a question if each value occurs once and most values are followed by blanks.

    Blanks that mean "same as above" are indistinguishable from missing values, so the user decides.
    """
    cells = context.raw_column.cells
    if (
        _MIN_GROUP_COUNT <= cells.filled_count <= len(cells.codes) / 2
        and cells.codes[0] != MISSING_CODE
        and cells.entry_row_counts.max() == 1
        and 2 * np.sum((cells.codes[:-1] != MISSING_CODE) & (cells.codes[1:] == MISSING_CODE))
        > cells.filled_count
        and max(map(len, cells.shapes)) <= _MAX_GROUP_NAME_LENGTH
    ):
        message = _(
            "Each value of “{column}” is written once, with blanks below it. Does it also hold for "
            "those rows?",
            column=context.column_name,
        )
        fixes = (
            context.raw_column.create_fix(_("Copy each value down"), fill_down=True),
            context.raw_column.create_fix(_("The blanks are missing values"), fill_down=False),
        )
        context.add_finding(FindingCode.WRITTEN_ONCE, Severity.QUESTION, message, None, *fixes)
