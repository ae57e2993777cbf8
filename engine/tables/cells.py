"""Dictionary-encoded cells of one column, before its type is inferred."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from engine.tables.arrays import BoolArray, FloatArray, IntArray, take_with_fill
from engine.tables.number_format import NumberFormat
from engine.tables.table import MISSING_CODE, CategoricalArray

type TextArray = NDArray[np.object_]

# The maximum number of cells or rows that a finding lists, and of values that it quotes.
MAX_LISTED_ITEMS = 20
MAX_QUOTED_VALUES = 3


@dataclass(frozen=True, eq=False)
class RawCells:
    """A dictionary-encoded column: `codes` holds each row's entry index, or MISSING_CODE.

    Every entry occurs in at least one row. An entry's shape is its text with every digit except a
    leading zero replaced by 1. A million amounts have about a dozen shapes, so parsers analyse each
    shape once instead of each cell.
    """

    codes: IntArray
    # The next four arrays have one item per entry.
    texts: TextArray
    # The value of a workbook's numeric cell, which needs no parsing; otherwise NaN.
    native_numbers: FloatArray
    # The index of the stacked source that the entry came from.
    source_indices: IntArray
    shape_codes: IntArray
    shapes: Sequence[str]
    # The percentage or currency format of a workbook's numeric cells.
    number_format: NumberFormat | None = None

    @classmethod
    def from_codes(
        cls, codes: IntArray, texts: Sequence[str], native_numbers: FloatArray | None = None
    ) -> Self:
        """Build cells from row codes and entry texts. Blank texts become missing."""
        shape_codes, shapes = factorize_values(_compute_shapes(texts))
        numbers = np.full(len(texts), np.nan) if native_numbers is None else native_numbers
        source_indices = np.zeros(len(texts), np.int32)
        cells = cls(
            codes, np.array(texts, dtype=object), numbers, source_indices, shape_codes, shapes
        )
        return cells.clear_entries(
            cells.match_shapes(lambda shape: not shape.strip().strip("\u200b\ufeff"))
        )

    @classmethod
    def create_blank(cls, row_count: int) -> Self:
        return cls.from_codes(np.full(row_count, MISSING_CODE, np.int32), [])

    @classmethod
    def concatenate_columns(cls, columns: Sequence[Self]) -> Self:
        """Stack `columns` vertically. Equal texts of different columns remain separate entries."""
        if len(columns) == 1:
            return columns[0]
        entry_counts = [len(column.texts) for column in columns]
        offsets = np.cumsum([0, *entry_counts[:-1]])
        codes = [
            column.expand_to_rows(np.arange(len(column.texts)) + offset)
            for column, offset in zip(columns, offsets, strict=True)
        ]
        shape_codes, shapes = factorize_values(
            column.shapes[code] for column in columns for code in column.shape_codes.tolist()
        )
        return cls(
            np.concatenate(codes),
            np.concatenate([column.texts for column in columns]),
            np.concatenate([column.native_numbers for column in columns]),
            np.repeat(np.arange(len(columns)), entry_counts),
            shape_codes,
            shapes,
            next(filter(None, (column.number_format for column in columns)), None),
        )

    @cached_property
    def entry_row_counts(self) -> IntArray:
        """The number of rows that hold each entry."""
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    @property
    def filled_count(self) -> int:
        return int(self.entry_row_counts.sum())

    def parse_cached[Result](self, parser: Callable[[RawCells], Result]) -> Result:
        """Return `parser(self)`, memoized: type inference and parsing need the same result."""
        if parser not in self._parse_cache:
            self._parse_cache[parser] = parser(self)
        return cast(Result, self._parse_cache[parser])

    @cached_property
    def _parse_cache(self) -> dict[object, object]:
        return {}

    def get_text(self, row_index: int) -> str:
        """Return the text of a cell, or "" if it is empty."""
        code = self.codes[row_index]
        return "" if code == MISSING_CODE else str(self.texts[code])

    def match_shapes(self, predicate: Callable[[str], object]) -> BoolArray:
        """Return a mask of the entries whose shape satisfies `predicate`."""
        entry_mask: BoolArray = np.array([bool(predicate(shape)) for shape in self.shapes], bool)[
            self.shape_codes
        ]
        return entry_mask

    def compute_row_share(self, entry_mask: BoolArray) -> float:
        """Return the share of filled rows whose entry is in `entry_mask`."""
        return int(self.entry_row_counts[entry_mask].sum()) / max(self.filled_count, 1)

    def has_matching_share(self, predicate: Callable[[str], object], min_share: float) -> bool:
        """Return whether the shapes of at least `min_share` of filled rows satisfy `predicate`.

        Stops calling `predicate` as soon as the result is determined.
        """
        shape_row_counts = np.bincount(self.shape_codes, self.entry_row_counts, len(self.shapes))
        required_match_count = min_share * self.filled_count
        allowed_mismatch_count = self.filled_count - required_match_count
        for shape, row_count in zip(self.shapes, shape_row_counts.tolist(), strict=True):
            if predicate(shape):
                required_match_count -= row_count
            else:
                allowed_mismatch_count -= row_count
            if required_match_count <= 1e-6 or allowed_mismatch_count < -1e-6:
                break
        return self.filled_count > 0 and required_match_count <= 1e-6

    def group_by_shape(self) -> Iterator[tuple[str, IntArray]]:
        """Yield each shape with the indices of its entries."""
        order = np.argsort(self.shape_codes, kind="stable")
        ends = np.bincount(self.shape_codes, minlength=len(self.shapes)).cumsum().tolist()
        for shape, start, end in zip(self.shapes, [0, *ends], ends, strict=False):
            yield shape, order[start:end]

    def build_row_mask(self, entry_mask: BoolArray) -> BoolArray:
        """Return a mask of the rows whose entry is in `entry_mask`."""
        return take_with_fill(entry_mask, self.codes, False)

    def expand_to_rows(self, entry_values: IntArray) -> IntArray:
        """Return each row's item of `entry_values`, or MISSING_CODE for an empty cell."""
        return take_with_fill(entry_values, self.codes, MISSING_CODE).astype(np.int32)

    def take_rows(self, row_indices: IntArray) -> Self:
        """Return the rows at `row_indices`. An index of MISSING_CODE gives an empty cell."""
        return replace(
            self, codes=take_with_fill(self.codes, row_indices, MISSING_CODE).astype(np.int32)
        )._drop_unused_entries()

    def clear_entries(self, entry_mask: BoolArray) -> Self:
        """Return a copy in which the cells of the entries in `entry_mask` are empty."""
        if not entry_mask.any():
            return self
        entry_codes = np.where(entry_mask, MISSING_CODE, np.arange(len(entry_mask)))
        return replace(self, codes=self.expand_to_rows(entry_codes))._drop_unused_entries()

    def fill_rows(self, text: str, row_mask: BoolArray) -> Self:
        """Return a copy in which the rows in `row_mask` hold `text`."""
        fill_cell = type(self).from_codes(np.zeros(1, np.int32), [text])
        extended_cells = replace(
            self.concatenate_columns([self, fill_cell]),
            source_indices=np.concatenate((self.source_indices, [0])),
        )
        return extended_cells.take_rows(np.where(row_mask, len(row_mask), np.arange(len(row_mask))))

    def replace_texts(self, texts: Sequence[str]) -> Self:
        """Return a copy with one new text per entry. A changed entry loses its native number."""
        shape_codes, shapes = factorize_values(_compute_shapes(texts))
        new_texts = np.array(texts, dtype=object)
        native_numbers = np.where(new_texts == self.texts, self.native_numbers, np.nan)
        return replace(
            self,
            texts=new_texts,
            native_numbers=native_numbers,
            shape_codes=shape_codes,
            shapes=shapes,
        )

    def to_categorical(self) -> CategoricalArray:
        """Return the cells with one level per distinct text."""
        texts = self.texts.tolist()
        if len(set(texts)) == len(texts):
            return CategoricalArray(self.codes, texts)
        codes, levels = factorize_values(texts)
        return CategoricalArray(self.expand_to_rows(codes), levels)

    def quote_examples(self, entry_mask: BoolArray) -> tuple[str, ...]:
        """Return the most frequent texts in `entry_mask`, quoted; at most MAX_QUOTED_VALUES."""
        entry_indices = np.flatnonzero(entry_mask)
        frequent_indices = entry_indices[
            np.argsort(-self.entry_row_counts[entry_indices], kind="stable")[:MAX_LISTED_ITEMS]
        ]
        return quote_texts(
            list(dict.fromkeys(map(str.strip, self.texts[frequent_indices])))[:MAX_QUOTED_VALUES]
        )

    def _drop_unused_entries(self) -> Self:
        used_entry_mask = self.entry_row_counts > 0
        if used_entry_mask.all():
            return self
        used_shape_mask = (
            np.bincount(self.shape_codes[used_entry_mask], minlength=len(self.shapes)) > 0
        )
        return type(self)(
            self.expand_to_rows(used_entry_mask.cumsum() - 1),
            self.texts[used_entry_mask],
            self.native_numbers[used_entry_mask],
            self.source_indices[used_entry_mask],
            (used_shape_mask.cumsum() - 1)[self.shape_codes[used_entry_mask]],
            [self.shapes[code] for code in np.flatnonzero(used_shape_mask).tolist()],
            self.number_format,
        )


def factorize_values[Key: Hashable](values: Iterable[Key]) -> tuple[IntArray, list[Key]]:
    """Return each value's code, and the distinct values in order of first appearance."""
    code_by_value: defaultdict[Key, int] = defaultdict(count().__next__)
    return np.fromiter(map(code_by_value.__getitem__, values), np.int32), list(code_by_value)


def quote_texts(texts: Iterable[str]) -> tuple[str, ...]:
    """Return `texts` in quotation marks, each truncated to 60 characters."""
    return tuple(f"“{text if len(text) <= 60 else text[:59] + '…'}”" for text in texts)


def _compute_shapes(texts: Sequence[str]) -> list[str]:
    if not len(texts):
        return []
    joined_text = "\0".join(texts)
    if joined_text.count("\0") >= len(texts):
        joined_text = "\0".join(text.replace("\0", " ") for text in texts)
    utf8_bytes = np.frombuffer(bytearray(joined_text, "utf-8", "replace"), np.uint8)
    digit_mask = (utf8_bytes >= ord("0")) & (utf8_bytes <= ord("9"))
    leading_zero_mask = utf8_bytes == ord("0")
    leading_zero_mask[1:] &= ~(digit_mask | (utf8_bytes == ord(".")) | (utf8_bytes == ord(",")))[
        :-1
    ]
    utf8_bytes[digit_mask & ~leading_zero_mask] = ord("1")
    return utf8_bytes.tobytes().decode().split("\0")
