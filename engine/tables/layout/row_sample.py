"""Samples a sheet's rows, and measures how similar another row is to them."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from engine.core.text_normalization import normalize_text
from engine.tables.parsing.dates import detect_date_format
from engine.tables.parsing.markers import is_missing_value
from engine.tables.parsing.numbers import detect_number_format
from engine.tables.readers.sheet_grid import SheetGrid
from engine.tables.table import MISSING_CODE

_SAMPLE_ROW_COUNT = 200


@lru_cache(maxsize=4096)
def classify_shape(shape: str) -> str:
    """Return the class of a cell shape.

    The classes are "number", "date", "nothing" (missing), "code" (one token with a digit or @) and
    "words".
    """
    if (number_format := detect_number_format(shape)) and number_format.has_known_unit:
        return "number"
    if detect_date_format(shape):
        return "date"
    if is_missing_value(shape):
        return "nothing"
    return "code" if re.fullmatch(r"\s*\S*[01@]\S*\s*", shape) else "words"


@dataclass(frozen=True)
class RowSimilarity:
    """Counts of a row's cells, by how each compares with the sample of its column."""

    match_count: int = 0
    # Cells that hold words in a column of numbers, dates or codes.
    mismatch_count: int = 0
    # Cells whose value is not in the sample of a column whose values repeat.
    unseen_count: int = 0

    @property
    def is_likely_header(self) -> bool:
        return self.mismatch_count + self.unseen_count >= self.match_count

    @property
    def is_definite_header(self) -> bool:
        return (
            self.mismatch_count > 0
            and self.mismatch_count + self.unseen_count > 5 * self.match_count
        )


class SampledColumn:
    """Statistics of the filled cells of one column in a `RowSample` of `row_count` rows."""

    def __init__(self, texts: list[str], shapes: list[str], row_count: int) -> None:
        self.normalized_texts = set(map(normalize_text, set(texts)))
        self.normalized_shapes = set(map(_normalize_shape, set(shapes)))
        self.shape_class_counts = Counter(map(classify_shape, shapes))
        del self.shape_class_counts["nothing"]
        self.dominant_shape_class = max(
            self.shape_class_counts, key=self.shape_class_counts.__getitem__, default="nothing"
        )
        self.is_mostly_filled = len(texts) >= 0.7 * row_count > 0
        self.has_repeated_values = len(self.normalized_texts) <= 0.7 * len(texts)

    def compare_cell(self, text: str, shape: str) -> str | None:
        """Return the `RowSimilarity` field that the cell counts towards, or None to ignore it."""
        shape_class = classify_shape(shape)
        if shape_class == "nothing" or self.dominant_shape_class == "nothing":
            return None
        if normalize_text(text) in self.normalized_texts or (
            shape_class == self.dominant_shape_class and shape_class in ("number", "date")
        ):
            return "match_count"
        if shape_class == "code" and _normalize_shape(shape) in self.normalized_shapes:
            return "match_count"
        if (
            shape_class != self.dominant_shape_class
            and self.dominant_shape_class != "words"
            and not self.shape_class_counts[shape_class]
        ):
            return "mismatch_count"
        if (
            self.dominant_shape_class in ("number", "date")
            and self.shape_class_counts[shape_class] <= 0.2 * self.shape_class_counts.total()
        ):
            return "mismatch_count"
        return "unseen_count" if self.has_repeated_values else None


class RowSample:
    """Up to 200 grid rows between `after_index` and `before_index`, both exclusive.

    Sparse rows, and occasional repeats of the row at `after_index`, are omitted.
    """

    def __init__(self, grid: SheetGrid, after_index: int, before_index: int | None = None) -> None:
        self._grid = grid
        row_indices = np.arange(
            after_index + 1,
            min(after_index + 1 + _SAMPLE_ROW_COUNT, before_index or len(grid.row_numbers)),
        )
        if len(row_indices):
            row_indices = row_indices[
                grid.filled_counts[row_indices] >= np.median(grid.filled_counts[row_indices]) / 2
            ]
        if after_index >= 0 and len(grid.columns) > 1:
            equal_masks = [
                cells.codes[row_indices] == cells.codes[after_index]
                for cells in grid.columns.values()
            ]
            repeated_mask = np.all(equal_masks, axis=0)
            if repeated_mask.sum() <= len(row_indices) / 3:
                row_indices = row_indices[~repeated_mask]
        self.sampled_columns: dict[int, SampledColumn] = {}
        for column_index, cells in grid.columns.items():
            codes = cells.codes[row_indices]
            codes = codes[codes != MISSING_CODE]
            shapes = [cells.shapes[code] for code in cells.shape_codes[codes].tolist()]
            self.sampled_columns[column_index] = SampledColumn(
                cells.texts[codes].tolist(), shapes, len(row_indices)
            )

    def compute_similarity(self, row_index: int) -> RowSimilarity:
        """Compare each filled cell of the row with the sample of its column."""
        texts = self._grid.get_row_texts(row_index)
        shapes = {index: self.get_shape(row_index, index) for index in texts}
        comparisons = {
            index: self.sampled_columns[index].compare_cell(texts[index], shapes[index])
            for index in texts
        }
        if "mismatch_count" in comparisons.values() or _is_year_sequence(texts):
            for index in _find_sequential_columns(texts):
                comparisons[index] = None
        return RowSimilarity(
            **Counter(comparison for comparison in comparisons.values() if comparison)
        )

    def get_shape(self, row_index: int, column_index: int) -> str:
        """Return the shape of a filled cell of the grid."""
        cells = self._grid.columns[column_index]
        return cells.shapes[int(cells.shape_codes[cells.codes[row_index]])]


def _normalize_shape(shape: str) -> str:
    return shape.lower().replace("0", "1").strip()


def _find_sequential_columns(texts: Mapping[int, str]) -> list[int]:
    """Return the column indices of a sequence such as 1, 2, 3 or 2019, 2020: numeric headings."""
    numbers = {index: int(text) for index, text in texts.items() if re.fullmatch(r"\d{1,6}", text)}
    is_ascending = all(current > previous for previous, current in pairwise(numbers.values()))
    steps = [current - previous for previous, current in pairwise(numbers.values())]
    return list(numbers) if is_ascending and 1 in steps else []


def _is_year_sequence(texts: Mapping[int, str]) -> bool:
    return all(1990 <= int(texts[index]) <= 2069 for index in _find_sequential_columns(texts))
