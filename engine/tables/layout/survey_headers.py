"""Recognizes the header rows and option columns of Qualtrics and SurveyMonkey exports."""

import re

import numpy as np

from engine.core.text_normalization import normalize_text
from engine.tables.cells import RawCells
from engine.tables.layout.row_sample import classify_shape
from engine.tables.readers.sheet_grid import SheetGrid
from engine.tables.table import MISSING_CODE

_IMPORT_ID_PATTERN = re.compile(r"""\{\s*["']ImportId["']\s*:.*\}""", re.DOTALL)
_RESPONSE_PLACEHOLDER_PATTERN = re.compile(
    r"(open[- ]ended )?response|respuesta( abierta)?|resposta( aberta)?"
)


def is_import_id_row(grid: SheetGrid, row_index: int) -> bool:
    """Return whether most cells of the row are JSON such as `{"ImportId":"QID1"}`."""
    texts = grid.get_row_texts(row_index).values()
    return 2 * sum(bool(_IMPORT_ID_PATTERN.fullmatch(text)) for text in texts) > len(texts)


def is_response_placeholder(text: str) -> bool:
    """Return whether `text` is the subheading of a question that has a single column."""
    return bool(_RESPONSE_PLACEHOLDER_PATTERN.fullmatch(normalize_text(text)))


def is_option_header_row(grid: SheetGrid, row_index: int) -> bool:
    """Return whether the row holds the options of the questions in the row above it.

    Such a row resembles a respondent who ticked every option, but has no respondent identifier.
    """
    if row_index + 1 >= len(grid.row_numbers):
        return False
    upper_texts, lower_texts = grid.get_row_texts(row_index - 1), grid.get_row_texts(row_index)
    if (
        any(
            is_response_placeholder(text)
            and index in upper_texts
            and _count_occurrences(grid.columns[index], row_index) == 1
            for index, text in lower_texts.items()
        )
        and min(grid.columns) not in lower_texts
    ):
        return True
    option_indices = grid.columns.keys() - upper_texts.keys()
    if not option_indices or not option_indices <= lower_texts.keys():
        return False
    has_identifier_column = any(
        np.mean(grid.columns[index].codes[row_index + 1 :] != MISSING_CODE) > 0.95
        for index in upper_texts.keys() - lower_texts.keys()
    )
    single_value_count = sum(
        len(grid.columns[index].texts) == 1 and classify_shape(lower_texts[index]) == "words"
        for index in option_indices
    )
    return has_identifier_column and 2 * single_value_count >= len(option_indices)


def convert_option_column(cells: RawCells, heading: str) -> RawCells:
    """Return yes/no cells if `cells` holds only blanks and the option that ends `heading`."""
    if len(cells.texts) != 1 or not normalize_text(heading).endswith(
        f" {normalize_text(cells.texts[0])}"
    ):
        return cells
    blank_mask = cells.codes == MISSING_CODE
    return RawCells.from_codes(
        blank_mask.astype(np.int32), ["yes", "no"][: 1 + int(blank_mask.any())]
    )


def _count_occurrences(cells: RawCells, row_index: int) -> int:
    return int(cells.entry_row_counts[cells.codes[row_index]])
