"""Grouping, ordering and merging of column levels."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from engine.core.text_normalization import normalize_text
from engine.tables.arrays import FloatArray, take_with_fill
from engine.tables.cells import RawCells, factorize_values
from engine.tables.lazy_levels import build_levels
from engine.tables.table import MISSING_CODE, CategoricalArray


def group_into_levels(
    cells: RawCells, entry_keys: Sequence[Hashable], *, collapse_whitespace: bool = True
) -> tuple[CategoricalArray, list[Any]]:
    """Return the values with one level per distinct key, and the key of each level.

    `entry_keys` has one item per entry of `cells`. A level's text is its most frequent spelling.
    """
    codes, level_keys = factorize_values(entry_keys)
    texts = cells.texts.tolist()
    if collapse_whitespace:
        texts = [" ".join(text.split()) for text in texts]
    levels = np.empty(len(level_keys), object)
    levels[codes] = texts
    shared_entry_indices = np.flatnonzero(np.bincount(codes, minlength=1)[codes] > 1).tolist()
    spelling_counts = Counter[tuple[int, str]]()
    for entry_index in shared_entry_indices:
        spelling_counts[int(codes[entry_index]), texts[entry_index]] += int(
            cells.entry_row_counts[entry_index]
        )
    for code, text in sorted(
        spelling_counts, key=lambda pair: (spelling_counts[pair], _rank_spelling(pair[1]))
    ):
        levels[code] = text
    return CategoricalArray(cells.expand_to_rows(codes), levels.tolist()), level_keys


def sort_levels(values: CategoricalArray, sort_keys: Sequence[Any]) -> CategoricalArray:
    """Return `values` with its levels sorted by `sort_keys`, which has one item per level."""
    sorted_indices = sorted(range(len(sort_keys)), key=sort_keys.__getitem__)
    ranks = np.full(len(sorted_indices) + 1, MISSING_CODE, np.int32)
    ranks[sorted_indices] = np.arange(len(sorted_indices))
    return CategoricalArray(ranks[values.codes], [values.levels[index] for index in sorted_indices])


def apply_level_order(
    values: CategoricalArray, level_order: Sequence[str], key_function: Callable[[str], Hashable]
) -> CategoricalArray:
    """Sort the levels as in `level_order`. Unlisted levels follow, in their current order."""
    rank_by_key = {
        key_function(level): rank for rank, level in reversed(list(enumerate(level_order)))
    }
    return sort_levels(
        values, [rank_by_key.get(key_function(level), len(level_order)) for level in values.levels]
    )


def build_numeric_levels(
    cells: RawCells, entry_values: FloatArray, format_value: Callable[[float], str]
) -> tuple[CategoricalArray, FloatArray]:
    """Return the values with ascending levels, and the number in each row.

    `entry_values` has one item per entry of `cells`; NaN marks a missing value.
    """
    valid_mask = ~np.isnan(entry_values)
    distinct_values, ranks = np.unique(entry_values[valid_mask], return_inverse=True)
    codes = np.full(len(entry_values), MISSING_CODE)
    codes[valid_mask] = ranks
    levels = build_levels(distinct_values, format_value)
    row_values = take_with_fill(entry_values, cells.codes, np.nan)
    return CategoricalArray(cells.expand_to_rows(codes), levels), row_values


def apply_level_merges(
    cells: RawCells, merges: Mapping[str, str], key_function: Callable[[str], str] = normalize_text
) -> RawCells:
    """Replace each spelling in `merges` with its target level, following chains of merges.

    A cell merged into a blank target becomes missing.
    """
    if not merges:
        return cells
    target_by_key = {
        key_function(spelling): level for spelling, level in merges.items() if spelling
    }

    def resolve_merge_target(text: str) -> str:
        chain = [text]
        while (
            target := target_by_key.get(key_function(chain[-1]))
        ) is not None and target not in chain:
            chain.append(target)
        # All spellings in a cycle of merges resolve to the same one: the smallest.
        return chain[-1] if target is None else min(chain[chain.index(target) :])

    cells = cells.replace_texts([resolve_merge_target(text) for text in cells.texts.tolist()])
    return cells.clear_entries(cells.match_shapes(lambda shape: not shape.strip()))


def _rank_spelling(text: str) -> tuple[bool, bool, bool, int, str]:
    """Return a tie-break key that prefers non-numeric, accented, capitalized, then longer text."""
    is_capitalized = text[:1].isupper() and not text.isupper()
    return not text.isdigit(), not text.isascii(), is_capitalized, len(text), text
