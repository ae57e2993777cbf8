"""Detection of misspelled levels. Merges are only suggested, never applied automatically."""

import re
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from engine.core.text_normalization import normalize_text

_MAX_LEVEL_COUNT = 3000
_MIN_WORD_LENGTH = 5
_NUMERAL_PATTERN = re.compile(r"[ivxl]+|.*\d.*")
_DIGITS_AND_SYMBOLS_PATTERN = re.compile(r"[\d+<>=%*#&≤≥]+|[-–]$|^[-–]")
# Prefixes that differ by one or two letters but have different meanings.
_CONTRASTING_PREFIX_PATTERN = re.compile(
    r"micro|macro|inter|intra|h[iy]per|h[iy]po|pre|pos|pro|mini|maxi|in|im|un"
)


def find_misspellings(levels: Sequence[str], level_counts: Sequence[int]) -> dict[str, str]:
    """Map each suspected misspelling to a similar level that is at least as frequent.

    `level_counts` holds the row count of each level. Only the `_MAX_LEVEL_COUNT` most frequent
    levels are compared.
    """
    level_indices = sorted(
        range(len(levels)),
        key=lambda index: (-level_counts[index], len(levels[index]), normalize_text(levels[index])),
    )
    level_indices = level_indices[:_MAX_LEVEL_COUNT]
    normalized_levels = [normalize_text(levels[index]) for index in level_indices]
    compact_levels = [re.sub(r"[\W_]", "", text) for text in normalized_levels]
    similar_mask = np.tril(
        cdist(compact_levels, compact_levels, scorer=OSA.distance, score_cutoff=2) <= 2, -1
    )
    merges: dict[str, str] = {}
    for rare_index, common_index in np.argwhere(similar_mask).tolist():
        spelling, level = levels[level_indices[rare_index]], levels[level_indices[common_index]]
        if spelling in merges or level in merges or len(compact_levels[rare_index]) < 2:
            continue
        rare_symbols = _DIGITS_AND_SYMBOLS_PATTERN.findall(normalized_levels[rare_index])
        common_symbols = _DIGITS_AND_SYMBOLS_PATTERN.findall(normalized_levels[common_index])
        if rare_symbols != common_symbols:
            continue
        if compact_levels[rare_index] == compact_levels[common_index] or _is_single_word_typo(
            normalized_levels[rare_index], normalized_levels[common_index]
        ):
            merges[spelling] = level
    return merges


def _is_single_word_typo(first_text: str, second_text: str) -> bool:
    """Return whether the texts differ in exactly one long word, by a plausible typing error."""
    first_words = re.findall(r"[^\W_]+", first_text)
    second_words = re.findall(r"[^\W_]+", second_text)
    differing_pairs = [
        (first_word, second_word)
        for first_word, second_word in zip(first_words, second_words, strict=False)
        if first_word != second_word
    ]
    if len(first_words) != len(second_words) or len(differing_pairs) != 1:
        return False
    shorter_word, longer_word = sorted(differing_pairs[0], key=len)
    if (
        len(longer_word) < _MIN_WORD_LENGTH
        or _NUMERAL_PATTERN.fullmatch(shorter_word)
        or _NUMERAL_PATTERN.fullmatch(longer_word)
    ):
        return False
    # Antonyms often differ by a prefix: inactivo, atípico, female, reprobado, emigrant.
    if shorter_word[0] != longer_word[0] or (
        longer_word.endswith(shorter_word) and longer_word[1] != longer_word[0]
    ):
        return False
    prefixes = [
        match[0]
        for word in (shorter_word, longer_word)
        if (match := _CONTRASTING_PREFIX_PATTERN.match(word))
    ]
    if len(set(prefixes)) == 2:
        return False
    return OSA.distance(shorter_word, longer_word) <= (2 if len(shorter_word) >= 10 else 1)
