"""Label overrides, which identify a row by a hash of its contents and not by its index."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from engine.config.study import LabelOverride
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import ngettext
from engine.core.text_normalization import normalize_text
from engine.outcomes.outcome import LABEL_CODES
from engine.tables.arrays import IntArray
from engine.tables.table import Column, Table

_ROW_KEY_PATTERN = re.compile(r"([0-9a-f]{16})-([1-9][0-9]{0,8})")


@dataclass(frozen=True, eq=False)
class RowFingerprints:
    """The content hash of each row of a table, indexed for look-up by row key."""

    hashes: NDArray[np.uint64]
    # Row indices sorted by hash; identical rows keep the table's order.
    sort_indices: IntArray
    # `hashes[sort_indices]`.
    sorted_hashes: NDArray[np.uint64]
    # Each row's 1-based rank among the rows identical to it.
    occurrence_numbers: IntArray

    def find_row_index(self, row_key: str) -> int | None:
        """Return the index of the row with `row_key`, or `None` if it is malformed or absent."""
        if not (match := _ROW_KEY_PATTERN.fullmatch(row_key)):
            return None
        row_hash = np.uint64(int(match[1], 16))
        sorted_index = int(np.searchsorted(self.sorted_hashes, row_hash)) + int(match[2]) - 1
        is_present = (
            sorted_index < len(self.sort_indices) and self.sorted_hashes[sorted_index] == row_hash
        )
        return int(self.sort_indices[sorted_index]) if is_present else None


_FINGERPRINT_CACHE: WeakKeyDictionary[Table, RowFingerprints] = WeakKeyDictionary()


def compute_row_keys(table: Table, row_indices: Sequence[int]) -> tuple[str, ...]:
    """Return the keys of these rows for `LabelOverride.rows`: "<hex hash>-<occurrence number>"."""
    fingerprints = get_row_fingerprints(table)
    index_array = np.asarray(row_indices, dtype=np.intp)
    hashes = fingerprints.hashes[index_array].tolist()
    occurrence_numbers = fingerprints.occurrence_numbers[index_array].tolist()
    return tuple(
        f"{row_hash:016x}-{occurrence}"
        for row_hash, occurrence in zip(hashes, occurrence_numbers, strict=True)
    )


def get_row_fingerprints(table: Table) -> RowFingerprints:
    """Return the cached fingerprints of `table`. Joined and derived columns are not hashed."""
    if table not in _FINGERPRINT_CACHE:
        hashes = np.zeros(len(table), np.uint64)
        for column in table.columns:
            if not column.is_added:
                # A sum, wrapping at 64 bits, does not depend on the order of the columns.
                hashes += _hash_cells(column)
        sort_indices = np.argsort(hashes, kind="stable")
        sorted_hashes = hashes[sort_indices]
        occurrence_numbers = np.empty(len(table), np.int64)
        first_indices = np.searchsorted(sorted_hashes, sorted_hashes)
        occurrence_numbers[sort_indices] = np.arange(1, len(table) + 1) - first_indices
        _FINGERPRINT_CACHE[table] = RowFingerprints(
            hashes, sort_indices, sorted_hashes, occurrence_numbers
        )
    return _FINGERPRINT_CACHE[table]


def _hash_cells(column: Column) -> NDArray[np.uint64]:
    """Hash each cell with the column name. A blank is 0, so an empty column changes no key."""
    name = normalize_text(column.name)
    digests = b"".join(
        blake2b(f"{name}\0{text}".encode(errors="surrogatepass"), digest_size=8).digest()
        for text in column.raw_values.levels
    )
    level_digests = np.frombuffer(digests + bytes(8), "<u8")
    row_digests: NDArray[np.uint64] = level_digests[column.raw_values.codes]
    return row_digests


def apply_label_overrides(
    table: Table, column_name: str, labels: IntArray, overrides: Sequence[LabelOverride]
) -> tuple[IntArray, IntArray, tuple[Finding, ...]]:
    """Apply the `overrides` of column `column_name` to a copy of `labels`.

    Returns the new labels, each row's index into `overrides` (-1 if not overridden), and a warning
    if any row key matches no row.
    """
    labels = labels.copy()
    override_indices = np.full(len(table), -1, np.int32)
    unmatched_keys: set[str] = set()
    for override_index, override in enumerate(overrides):
        if table.find_column(override.column) is not table.get_column(column_name):
            continue
        row_index_by_key = {
            key: get_row_fingerprints(table).find_row_index(key) for key in override.rows
        }
        row_indices = [index for index in row_index_by_key.values() if index is not None]
        labels[row_indices] = LABEL_CODES[override.label]
        override_indices[row_indices] = override_index
        unmatched_keys.update(key for key, index in row_index_by_key.items() if index is None)
    if not unmatched_keys:
        return labels, override_indices, ()
    message = ngettext(
        "{count} row that was decided in the label audit has changed or is no longer in the "
        "table. Its decision was not applied: review it again if the student is still there.",
        "{count} rows that were decided in the label audit have changed or are no longer in the "
        "table. Their decisions were not applied: review them again if the students are still "
        "there.",
        len(unmatched_keys),
    )
    finding = Finding(FindingCode.LOST_DECISIONS, Severity.WARNING, message, (column_name,))
    return labels, override_indices, (finding,)
