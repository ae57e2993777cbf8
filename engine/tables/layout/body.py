"""Separates student rows from the totals, notes and repeated headers among and below them."""

import re

import numpy as np

from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray, take_with_fill
from engine.tables.layout.header import HeaderSpan
from engine.tables.layout.page_rows import find_page_rows
from engine.tables.layout.row_sample import RowSample, classify_shape
from engine.tables.parsing.markers import is_missing_marker
from engine.tables.parsing.numbers import NumberCandidates, detect_number_format
from engine.tables.readers.sheet_grid import SheetGrid
from engine.tables.table import MISSING_CODE

_TOTAL_LABEL_PATTERN = re.compile(
    r"\W*((grand?|sub)[ -]?)?tota(l|ls|les|is)\b.*|.* (total|average|mean)\W*"
    r"|\W*(sum|suma|soma|average|mean|promedios?|medias?|count|cuenta|recuento|contagem"
    r"|m[ai][xn]|m[ai][xn]im(um|o))( (general|geral|del? .*|d[oa] .*))?\W*"
)
_TOTAL_PREFILTER_PATTERN = re.compile(
    r"tota|s[uo]m|aver|m[eéaáií][adxn]|co?u[en]|conta", re.IGNORECASE
)
NOTE_PATTERN = re.compile(
    r"^[*#(\[©]|^[-=_]{3}|:(\s|$)|^(source|fuente|fonte|not[ae]s?|obs|page|pagina|end of|fi[nm] d"
    r"|(genera|gera|elabora|impres|export|prepar|print|confiden)\w*)\b"
    r"|^\d+ (rows|records|students|filas|registros|estudiantes|alumnos|linhas|alunos)\b"
)
_GRADEBOOK_LABEL_PATTERN = re.compile(
    r"\W*(points possible|possible points|max(imum|\.)? (points|score|marks?|grade)|out of"
    r"|weight(s|ing)?|(puntos|puntaje) posibles?|pontos possiveis|pesos?|ponderacion|ponderacao"
    r"|(puntaje|puntuacion|pontuacao|nota|calificacion|valor) maxim[oa])\W*"
)
_POSTING_POLICY_PATTERN = re.compile(
    r"muted|silenciad[oa]|(manual|automatic) posting"
    r"|(publicacion|publicacao|postagem) (manual|automatica)"
)
_MAX_GRADEBOOK_ROW_COUNT = 3
_DIVIDER_PATTERN = re.compile(r"\s*[-–—_=]+\s*")
_ZERO_OR_ERROR_PATTERN = re.compile(r"0|#.*")
_COUNTER_OR_ERROR_PATTERN = re.compile(r"[01]{1,4}|#.*")
_MAX_FOOTER_ROW_COUNT = 50


class BodyRowClassifier:
    """Classifies the rows below the header.

    `repeated_header_mask`, `total_mask`, `note_mask` and `other_table_mask` have one item per grid
    row, and mark the rows to exclude for that reason.
    """

    def __init__(self, grid: SheetGrid, header: HeaderSpan) -> None:
        self._grid, self._header = grid, header
        self._row_sample = RowSample(grid, header.body_index - 1)
        self._body_mask = np.arange(len(grid.row_numbers)) >= header.body_index
        self._median_filled_count = float(np.median(grid.filled_counts[header.body_index :]))
        self._first_filled_indices = np.full(len(grid.row_numbers), MISSING_CODE)
        for column_index, cells in reversed(list(grid.columns.items())):
            self._first_filled_indices[cells.codes != MISSING_CODE] = column_index

        self.repeated_header_mask = self._find_repeated_headers() | find_page_rows(
            grid, self._row_sample, self._body_mask
        )
        self.total_mask = self._find_labelled_totals() & ~self.repeated_header_mask
        self.note_mask = self._find_single_cell_notes()
        self.note_mask[header.body_index] |= (
            header.body_index > header.start_index and self._is_units_row(header.body_index)
        )
        self.note_mask |= self._find_divider_rows() | self._find_unused_form_rows()
        self.note_mask |= self._find_gradebook_rows()
        self.note_mask &= ~self.total_mask & ~self.repeated_header_mask
        self.other_table_mask = np.zeros_like(self._body_mask)
        self._classify_footer_rows()

    @property
    def student_mask(self) -> BoolArray:
        excluded_mask = (
            self.repeated_header_mask | self.total_mask | self.note_mask | self.other_table_mask
        )
        return self._body_mask & ~excluded_mask

    def _find_repeated_headers(self) -> BoolArray:
        """Return a mask of the rows that repeat a header row or a title row.

        Printed reports and pasted exports repeat the header, and often the title with it.
        """
        repeated_mask = np.zeros_like(self._body_mask)
        start_index = max(self._header.start_index - 10, 0)
        for header_row_index in range(start_index, self._header.body_index):
            texts = self._grid.get_row_texts(header_row_index)
            row_indices = np.flatnonzero(self._body_mask & (self._grid.filled_counts == len(texts)))
            for column_index, text in texts.items():
                cells = self._grid.columns[column_index]
                shape = normalize_text(self._row_sample.get_shape(header_row_index, column_index))
                if len(row_indices):
                    entry_mask = cells.match_shapes(
                        lambda candidate: normalize_text(candidate) == shape  # noqa: B023
                    )
                    entry_mask[entry_mask] = [
                        normalize_text(candidate) == normalize_text(text)
                        for candidate in cells.texts[entry_mask]
                    ]
                    row_indices = row_indices[cells.build_row_mask(entry_mask)[row_indices]]
            repeated_mask[row_indices] = len(self._grid.columns) > 1
        return repeated_mask

    def _find_labelled_totals(self) -> BoolArray:
        """Return a mask of the rows whose first cell is a label such as "Total".

        A row is not marked if the label is a student's value, such as a total scholarship.
        """
        grid, sampled_columns = self._grid, self._row_sample.sampled_columns
        total_mask = np.zeros_like(self._body_mask)
        text_column_indices = [
            index
            for index, column in sampled_columns.items()
            if column.is_mostly_filled and column.dominant_shape_class != "number"
        ]
        for column_index in np.unique(self._first_filled_indices[self._body_mask]).tolist():
            cells = grid.columns[column_index]
            label_entry_mask = cells.match_shapes(
                lambda shape: (
                    _TOTAL_PREFILTER_PATTERN.search(shape)
                    and _TOTAL_LABEL_PATTERN.fullmatch(normalize_text(shape))
                )
            )
            row_indices = np.flatnonzero(
                cells.build_row_mask(label_entry_mask)
                & self._body_mask
                & (self._first_filled_indices == column_index)
            )
            text_cell_counts = np.zeros(len(row_indices), int)
            other_text_columns = [
                grid.columns[index] for index in text_column_indices if index != column_index
            ]
            for other_cells in other_text_columns if len(row_indices) else ():
                text_entry_mask = other_cells.match_shapes(
                    lambda shape: classify_shape(shape) not in ("number", "nothing")
                )
                text_cell_counts += other_cells.build_row_mask(text_entry_mask)[row_indices]
            if other_text_columns:
                max_text_cell_count = (len(other_text_columns) - 1) // 2
                total_mask[row_indices[text_cell_counts <= max_text_cell_count]] = True
            elif (
                sampled_columns[column_index].dominant_shape_class != "words"
                or not sampled_columns[column_index].has_repeated_values
            ):
                total_mask[row_indices] = True
            elif len(row_indices) == 1 and "tota" in normalize_text(
                cells.get_text(int(row_indices[0]))
            ):
                total_mask[row_indices] = row_indices[0] >= len(grid.row_numbers) - 3
        return total_mask

    def _find_single_cell_notes(self) -> BoolArray:
        """Return a mask of the single-cell rows, except those that could be a student."""
        note_mask = np.zeros_like(self._body_mask)
        if len(self._grid.columns) < 2 or self._median_filled_count < 2:
            return note_mask
        # By column index: whether every cell of the column is alone in its row.
        is_section_column: dict[int, bool] = {}
        is_note_by_key: dict[tuple[int, str], bool] = {}
        single_cell_mask = self._body_mask & (self._grid.filled_counts == 1)
        for row_index in np.flatnonzero(single_cell_mask).tolist():
            column_index = int(self._first_filled_indices[row_index])
            key = column_index, self._row_sample.get_shape(row_index, column_index)
            if key not in is_note_by_key:
                cells = self._grid.columns[column_index]
                sampled_column = self._row_sample.sampled_columns[column_index]
                text = cells.get_text(row_index)
                if column_index not in is_section_column:
                    is_section_column[column_index] = bool(
                        single_cell_mask[self._body_mask & (cells.codes != MISSING_CODE)].all()
                    )
                is_note_by_key[key] = classify_shape(key[1]) == "words" and (
                    bool(NOTE_PATTERN.search(normalize_text(text)))
                    or is_section_column[column_index]
                    or sampled_column.dominant_shape_class != "words"
                    or len(text)
                    > 1.5 * max(map(len, sampled_column.normalized_texts), default=0) + 10
                )
            note_mask[row_index] = is_note_by_key[key]
        return note_mask

    def _find_gradebook_rows(self) -> BoolArray:
        """Return a mask of the first and last body rows that describe the assignments.

        Examples are "Points Possible" and Canvas's row of posting policies.
        """
        gradebook_mask = np.zeros_like(self._body_mask)
        body_indices = np.flatnonzero(self._body_mask)
        for row_index in {
            *body_indices[:_MAX_GRADEBOOK_ROW_COUNT].tolist(),
            *body_indices[-_MAX_GRADEBOOK_ROW_COUNT:].tolist(),
        }:
            texts = list(map(normalize_text, self._grid.get_row_texts(row_index).values()))
            cells = self._grid.columns[int(self._first_filled_indices[row_index])]
            is_unique_label = cells.entry_row_counts[cells.codes[row_index]] == 1
            gradebook_mask[row_index] = all(map(_POSTING_POLICY_PATTERN.fullmatch, texts)) or bool(
                is_unique_label and _GRADEBOOK_LABEL_PATTERN.fullmatch(texts[0])
            )
        return gradebook_mask

    def _find_divider_rows(self) -> BoolArray:
        """Return a mask of the rows of dashes or underscores: header rules and signature lines."""
        divider_mask = self._body_mask.copy()
        for cells in self._grid.columns.values():
            if divider_mask.any():
                divider_mask &= ~cells.build_row_mask(
                    ~cells.match_shapes(_DIVIDER_PATTERN.fullmatch)
                )
        return divider_mask

    def _find_unused_form_rows(self) -> BoolArray:
        """Return a mask of a form's trailing rows that hold only a counter and formula results."""
        first_column, *other_columns = self._grid.columns.values()
        unused_mask = self._body_mask & ~first_column.build_row_mask(
            ~first_column.match_shapes(_COUNTER_OR_ERROR_PATTERN.fullmatch)
        )
        blank_counts = np.zeros(len(unused_mask), int)
        for cells in other_columns:
            if not unused_mask[-1]:
                break
            unused_mask &= ~cells.build_row_mask(
                ~cells.match_shapes(_ZERO_OR_ERROR_PATTERN.fullmatch)
            )
            blank_counts += cells.codes == MISSING_CODE
        unused_mask &= blank_counts > len(other_columns) / 2
        unused_mask = np.logical_and.accumulate(unused_mask[::-1])[::-1]
        return unused_mask & (
            unused_mask.sum() >= 3
            and len(other_columns) > 2
            and not unused_mask[self._header.body_index]
        )

    def _is_units_row(self, row_index: int) -> bool:
        """Return whether the row holds units, such as "years", "(0-5)" or "%"."""
        texts = [
            text
            for text in self._grid.get_row_texts(row_index).values()
            if not is_missing_marker(text)
        ]
        number_formats = [
            detect_number_format(f"1 {text}")
            for text in texts
            if text[0].isalpha() or len(text) == 1
        ]
        unit_count = sum(
            bool(number_format and number_format.unit and number_format.has_known_unit)
            for number_format in number_formats
        )
        unit_count += sum(text[0] in "([" and text[-1] in ")]" for text in texts)
        if not unit_count or unit_count < len(texts) / 2:
            return False
        similarity = RowSample(self._grid, row_index).compute_similarity(row_index)
        return similarity.mismatch_count > 0 and not similarity.match_count

    def _classify_footer_rows(self) -> None:
        """Mark a second table, and trailing unlabelled totals and footnotes, in the masks."""
        grid = self._grid
        student_indices = np.flatnonzero(self.student_mask)
        after_gap_mask = np.diff(grid.row_numbers, prepend=0) > 1
        after_total_mask = np.concatenate(([False], self.total_mask[:-1]))
        after_break_mask = after_gap_mask | after_total_mask
        candidate_indices = student_indices[1:][after_break_mask[student_indices[1:]]]
        for row_index in candidate_indices[-_MAX_FOOTER_ROW_COUNT:].tolist():
            if self._is_other_table_start(row_index):
                self.other_table_mask = self.student_mask & (
                    np.arange(len(grid.row_numbers)) >= row_index
                )
                break
        student_indices = np.flatnonzero(self.student_mask)
        for row_index in student_indices[1:][::-1][:_MAX_FOOTER_ROW_COUNT].tolist():
            start_index = max(row_index - 8, student_indices[1])
            is_after_break = after_break_mask[start_index : row_index + 1].any()
            if self._is_unlabelled_total(row_index):
                self.total_mask[row_index] = True
            elif self._is_footnote(row_index, bool(is_after_break)):
                self.note_mask[row_index] = True
            else:
                break

    def _is_other_table_start(self, row_index: int) -> bool:
        """Return whether the row is the header of a second table.

        That table is narrower than the first, or its header is unlike the student rows above.
        """
        filled_counts = self._grid.filled_counts
        if filled_counts[row_index] < 2 or row_index + 1 == len(filled_counts):
            return False
        if filled_counts[row_index:].max() < self._median_filled_count:
            return RowSample(self._grid, row_index).compute_similarity(row_index).is_definite_header
        if row_index < self._header.body_index + 3 or not self._is_text_only_row(row_index):
            return False
        preceding_sample = RowSample(
            self._grid, self._header.body_index - 1, before_index=row_index
        )
        similarity = preceding_sample.compute_similarity(row_index)
        is_dissimilar = similarity.mismatch_count > 1 and not similarity.match_count
        # An atypical student is followed by typical ones; a reordered header, by its own table.
        headings = set(
            map(normalize_text, self._grid.get_row_texts(self._header.body_index - 1).values())
        )
        is_reordered_header = (
            len(headings & set(map(normalize_text, self._grid.get_row_texts(row_index).values())))
            > len(headings) / 2
        )
        return is_dissimilar and (
            is_reordered_header
            or preceding_sample.compute_similarity(row_index + 1).is_likely_header
        )

    def _is_text_only_row(self, row_index: int) -> bool:
        shape_classes = {
            classify_shape(self._row_sample.get_shape(row_index, column_index))
            for column_index in self._grid.get_row_texts(row_index)
        }
        return shape_classes <= {"words", "code"}

    def _is_footnote(self, row_index: int, is_after_gap_or_total: bool) -> bool:
        texts = self._grid.get_row_texts(row_index)
        if len(texts) >= self._median_filled_count or len(texts) > max(
            self._median_filled_count / 2, 2
        ):
            return False
        column_index = min(texts)
        sampled_column = self._row_sample.sampled_columns[column_index]
        shape = self._row_sample.get_shape(row_index, column_index)
        if classify_shape(shape) == "words" and NOTE_PATTERN.search(
            normalize_text(texts[column_index])
        ):
            return True
        leading_column_index = next(
            (
                index
                for index, column in self._row_sample.sampled_columns.items()
                if column.is_mostly_filled
            ),
            column_index,
        )
        if (
            is_after_gap_or_total
            and leading_column_index not in texts
            and classify_shape(shape) == "words"
            and not sampled_column.has_repeated_values
        ):
            return True  # For example "Passed 17" below the names, with no student number.
        if len(texts) == 1:
            cells = self._grid.columns[column_index]
            is_repeated = cells.entry_row_counts[cells.codes[row_index]] > 1
            return (
                is_after_gap_or_total
                and not is_repeated
                and classify_shape(shape) in ("words", "date")
            )
        return (
            is_after_gap_or_total
            and classify_shape(shape) == "words"
            and sampled_column.dominant_shape_class != "words"
        )

    def _is_unlabelled_total(self, row_index: int) -> bool:
        """Return whether the row is a total without a label.

        Such a row has a blank first column and only numbers, one of which is its column's sum or
        mean.
        """
        texts = self._grid.get_row_texts(row_index)
        if min(self._grid.columns) in texts:
            return False
        if any(
            classify_shape(self._row_sample.get_shape(row_index, column_index)) != "number"
            for column_index in texts
        ):
            return False
        preceding_indices = np.flatnonzero(self.student_mask[:row_index])
        for column_index in list(texts)[:5] if len(preceding_indices) > 2 else ():
            cells = self._grid.columns[column_index]
            for values in cells.parse_cached(NumberCandidates).values_by_decimal_mark.values():
                numbers = take_with_fill(values, cells.codes, np.nan)
                preceding_numbers = numbers[preceding_indices][
                    ~np.isnan(numbers[preceding_indices])
                ]
                if len(preceding_numbers) < 3 or numbers[row_index] in preceding_numbers:
                    continue
                if np.isclose(
                    numbers[row_index],
                    (preceding_numbers.sum(), preceding_numbers.mean()),
                    rtol=2e-3,
                ).any():
                    return True
        return False
