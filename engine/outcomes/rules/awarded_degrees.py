"""Finds the rows of a table of degrees that are awards, and not applications or placeholders."""

from collections.abc import Iterator

import numpy as np

from engine.config.study import ColumnType
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import ngettext
from engine.tables.arrays import BoolArray, take_with_fill
from engine.tables.subset import format_first_addresses
from engine.tables.table import Column, Table
from engine.tables.vocabulary import compile_keywords, normalize_words

_UNAWARDED_PATTERN = compile_keywords(
    "pending denied sought applied_(for|to) ^applied$ candidate in_(progress|review) rejected "
    "revoked rescinded cancel* withdrawn deferred not_(awarded|conferred|graduated|eligible) "
    "pendiente en_(tramite|proceso|curso) rechazad[oa] denegad[oa] anulad[oa] solicitad[oa] "
    "no_(otorgad|titulad|graduad)[oa] pendente em_(andamento|analise) indeferid[oa] "
    "nao_(concluid[oa]|colou|formad[oa])"
)
# Banner's degree status codes.
_AWARDED_CODE, _UNAWARDED_CODES = "aw", frozenset({"so", "pn", "pe", "dn", "de", "ap", "wd"})
_MAX_STATUS_COUNT = 12
# With more, a blank date marks a student who has no degree, and is not an omission.
_MAX_UNDATED_FRACTION = 0.1


def find_unawarded_rows(table: Table, term_column_name: str | None) -> BoolArray:
    """Return the rows whose status is not an award or, if there are none, many undated rows."""
    status_masks = [_match_unawarded_levels(column) for column in table.columns]
    unawarded_mask: BoolArray = np.logical_or.reduce(status_masks)
    if not unawarded_mask.any() and term_column_name:
        undated_mask = table.get_column(term_column_name).missing_mask
        if _MAX_UNDATED_FRACTION < undated_mask.mean() < 1:
            return undated_mask
    return unawarded_mask


def report_unawarded_rows(table: Table, term_column_name: str | None) -> Iterator[Finding]:
    unawarded_mask = find_unawarded_rows(table, term_column_name)
    if unawarded_mask.any():
        message = ngettext(
            "{count} row of the table of degrees is not a degree, going by its status or its "
            "blank date.",
            "{count} rows of the table of degrees are not degrees, going by their status or their "
            "blank date.",
            int(unawarded_mask.sum()),
        )
        cells = format_first_addresses(table, unawarded_mask)
        yield Finding(FindingCode.DEGREES_NOT_AWARDED, Severity.WARNING, message, (), cells)


def _match_unawarded_levels(column: Column) -> BoolArray:
    levels = column.values.levels
    if column.column_type is not ColumnType.CATEGORY or len(levels) > _MAX_STATUS_COUNT:
        return np.zeros(len(column.values.codes), bool)
    statuses = list(map(normalize_words, levels))
    codes = _UNAWARDED_CODES if _AWARDED_CODE in statuses else ()
    level_flags = [
        status in codes or bool(_UNAWARDED_PATTERN.search(status)) for status in statuses
    ]
    return take_with_fill(level_flags, column.values.codes, False).astype(bool)
