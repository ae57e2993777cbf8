"""Converts group names that have a row of their own, such as a programme, into columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.cells import RawCells, factorize_values
from engine.tables.layout.body import NOTE_PATTERN, BodyRowClassifier
from engine.tables.layout.header import HeaderSpan
from engine.tables.layout.page_rows import PAGE_NUMBER_PATTERN
from engine.tables.layout.row_sample import RowSample, classify_shape
from engine.tables.parsing.terms import parse_terms
from engine.tables.readers.sheet_grid import SheetGrid
from engine.tables.table import MISSING_CODE

_DEFAULT_COLUMN_NAME = "Group"
_PREFIXED_LABEL_PATTERN = re.compile(r"([^:\d]{2,30}):\s*(\S.*)")
_CONTINUATION_PATTERN = re.compile(r"\s*\((cont\.?|continu\w+)\)$", re.IGNORECASE)
_NOTE_PREFIX_PATTERN = re.compile(r"not[ae]s?|obs\w*|source|fuente|fonte|(sub)?total.*")
_MAX_LABEL_LENGTH = 120


@dataclass(frozen=True)
class GroupColumn:
    """One level of grouping. `label_indices` holds the ascending grid row index of each label."""

    name: str
    label_indices: IntArray
    labels: tuple[str, ...]

    def build_cells(self, row_indices: IntArray) -> RawCells:
        """Return the nearest label above each grid row in `row_indices`."""
        codes, texts = factorize_values(self.labels)
        label_cells = RawCells.from_codes(codes, texts)
        return label_cells.take_rows(np.searchsorted(self.label_indices, row_indices) - 1)


class _Label(NamedTuple):
    row_index: int
    column_index: int
    # "Programme" in "Programme: Law", or "".
    prefix: str
    text: str


def find_group_columns(
    grid: SheetGrid, header: HeaderSpan, classifier: BodyRowClassifier, keep_mask: BoolArray
) -> list[GroupColumn]:
    """Return the levels of grouping, outermost first. Rows in `keep_mask` are never labels.

    A level has at least two distinct labels, the first of which precedes every student.
    """
    sparse_mask = grid.filled_counts <= (2 if len(grid.columns) > 4 else 1)
    student_mask = (classifier.student_mask & (grid.filled_counts > 1)) | keep_mask
    candidate_mask = sparse_mask & ~keep_mask & ~classifier.total_mask
    candidate_mask[header.start_index : header.body_index] = False
    candidate_mask[: max(header.start_index - 1, 0)] = False
    if not candidate_mask[: header.body_index + 1].any() or candidate_mask.mean() > 0.5:
        return []
    labels = list(_iter_labels(grid, np.flatnonzero(candidate_mask)))
    student_mask[[label.row_index for label in labels]] = False
    if not student_mask.any():
        return []
    preceding_student_counts = student_mask.cumsum()
    # Consecutive labels without a prefix are nested, and the last of them is the innermost.
    depth_counts = Counter[tuple[int, int, str]]()
    labels_by_level = defaultdict[tuple[int, str, int], list[_Label]](list)
    has_body_label_first = any(
        label.row_index >= header.body_index and not preceding_student_counts[label.row_index]
        for label in labels
    )
    for label in reversed(labels):
        student_count = int(preceding_student_counts[label.row_index])
        is_title = label.row_index < header.start_index and has_body_label_first
        if student_count < preceding_student_counts[-1] and not is_title:
            level_key = label.column_index, normalize_text(label.prefix)
            depth = depth_counts[student_count, *level_key]
            depth_counts[student_count, *level_key] += 1
            labels_by_level[*level_key, depth].append(label)
    columns = []
    for reversed_labels in labels_by_level.values():
        level_labels = reversed_labels[::-1]
        first_label = level_labels[0]
        label_indices = np.array([label.row_index for label in level_labels])
        texts = tuple(label.text for label in level_labels)
        if preceding_student_counts[first_label.row_index] or len(set(texts)) < 2:
            continue
        # A line above the header is a title, unless the header is repeated below the other labels.
        if first_label.row_index < header.start_index and not (
            first_label.prefix or classifier.repeated_header_mask[label_indices[1:] + 1].all()
        ):
            continue
        if (
            first_label.prefix
            or not classifier.student_mask[label_indices].any()
            or _is_distinct_from_students(grid, header, level_labels, student_mask)
        ):
            name = first_label.prefix or _DEFAULT_COLUMN_NAME
            columns.append(GroupColumn(name, label_indices, texts))
    return sorted(columns, key=lambda column: column.label_indices[0])


def _iter_labels(grid: SheetGrid, row_indices: IntArray) -> Iterator[_Label]:
    """Yield the rows of the forms "Law", "Programme: Law" and "Programme:" beside "Law"."""
    for row_index in row_indices.tolist():
        (column_index, text), *other_cells = grid.get_row_texts(row_index).items()
        if other_cells:
            if not text.endswith(":"):
                continue
            text = f"{text} {other_cells[0][1]}"
        text = _CONTINUATION_PATTERN.sub("", text)
        if len(text) > _MAX_LABEL_LENGTH or PAGE_NUMBER_PATTERN.fullmatch(text):
            continue
        if match := _PREFIXED_LABEL_PATTERN.fullmatch(text):
            if not _NOTE_PREFIX_PATTERN.fullmatch(normalize_text(match[1])):
                yield _Label(row_index, column_index, match[1].strip(), match[2])
        elif not NOTE_PATTERN.search(normalize_text(text).removeprefix("general")) and (
            classify_shape(re.sub(r"\d", "1", text)) == "words" or parse_terms([text])[0]
        ):
            yield _Label(row_index, column_index, "", text)


def _is_distinct_from_students(
    grid: SheetGrid, header: HeaderSpan, labels: list[_Label], student_mask: BoolArray
) -> bool:
    """Return whether `labels` cannot be students of whom only a name or number is recorded."""
    label_cells = grid.columns[labels[0].column_index]
    label_shape_codes = label_cells.shape_codes[
        label_cells.codes[[label.row_index for label in labels]]
    ]
    if all(parse_terms([label.text for label in labels])):
        student_codes = label_cells.codes[student_mask & (label_cells.codes != MISSING_CODE)]
        return not np.isin(label_cells.shape_codes[student_codes], label_shape_codes).any()
    # Every student has an identifier in another column, which the labels lack.
    return any(
        index != labels[0].column_index
        and (column.dominant_shape_class == "code" or _has_long_integers(column.normalized_texts))
        and not column.has_repeated_values
        and (grid.columns[index].codes[student_mask] != MISSING_CODE).all()
        for index, column in RowSample(grid, header.body_index - 1).sampled_columns.items()
    )


def _has_long_integers(texts: set[str]) -> bool:
    return sum(text.isdigit() and len(text) > 3 for text in texts) > 0.9 * len(texts)
