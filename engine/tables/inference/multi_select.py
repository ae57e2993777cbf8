"""Detection and expansion of multi-select answers, which forms export as a list in one cell."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.core.text_normalization import normalize_text
from engine.tables.cells import RawCells

MAX_OPTION_COUNT = 40
_MIN_ROW_COUNT = 6
_MAX_DISTINCT_ANSWER_COUNT = 20_000
# In order of precedence. A separator inside parentheses is part of an option.
_SEPARATOR_PATTERNS = {mark: re.compile(rf"[{mark}](?![^(]*\))") for mark in (";", "|", "\n", ",")}


@dataclass(frozen=True)
class MultiSelectExpansion:
    """The indicator columns of a multi-select column."""

    # A yes/no column for each option, blank in rows without an answer.
    cells_by_option: dict[str, RawCells]
    # The number of options beyond the `MAX_OPTION_COUNT` most frequent ones.
    omitted_option_count: int


def is_multi_select(cells: RawCells) -> bool:
    """Return whether `cells` hold lists of selected options.

    Options recur in different combinations; the parts of "Cali, Valle" or "Yes, often" do not.
    """
    if cells.filled_count < _MIN_ROW_COUNT or len(cells.texts) > _MAX_DISTINCT_ANSWER_COUNT:
        return False
    if (separator := _detect_separator(cells)) is None:
        return False
    if cells.has_matching_share(re.compile(r"[01].*[,;|\n].*[01]", re.DOTALL).search, 0.4):
        is_number_list = cells.has_matching_share(
            re.compile(r"[^01]*[01]+(\W+[01]+)*\W*").fullmatch, 0.5
        )
        if is_number_list or _has_weighted_options(cells, separator):
            return False
    answers = {
        frozenset(map(normalize_text, _split_answer(text, separator)))
        for text in cells.texts.tolist()
    }
    multi_option_answers = [answer for answer in answers if len(answer) > 1]
    answer_count_by_option = Counter(option for answer in answers for option in answer)
    recurrence_flags = [
        answer_count_by_option[option] > 1 for answer in multi_option_answers for option in answer
    ]
    single_options = {option for answer in answers if len(answer) == 1 for option in answer}
    single_and_listed_options = single_options & {
        option for answer in multi_option_answers for option in answer
    }
    has_varied_lengths = len({len(answer) for answer in multi_option_answers}) > 2
    recurring_option_count = sum(count > 1 for count in answer_count_by_option.values())
    return (
        (len(single_and_listed_options) >= 2 or has_varied_lengths)
        and sum(recurrence_flags) >= 0.7 * len(recurrence_flags)
        and recurring_option_count <= MAX_OPTION_COUNT
    )


def expand_options(cells: RawCells) -> MultiSelectExpansion:
    """Build a yes/no column for each of the `MAX_OPTION_COUNT` most frequent options."""
    separator = _detect_separator(cells) or ";"
    answers = [_split_answer(text, separator) for text in cells.texts.tolist()]
    if separator == ",":
        answers = _rejoin_split_options(answers)
    option_counts = Counter[str]()
    spelling_counts = Counter[str]()
    for answer, row_count in zip(answers, cells.entry_row_counts.tolist(), strict=True):
        option_counts.update(dict.fromkeys(map(normalize_text, answer), row_count))
        spelling_counts.update(dict.fromkeys(answer, row_count))
    spelling_by_option = {
        normalize_text(text): text
        for text in sorted(
            spelling_counts, key=lambda spelling: (spelling_counts[spelling], spelling)
        )
    }
    retained_options = sorted(option_counts, key=lambda option: (-option_counts[option], option))[
        :MAX_OPTION_COUNT
    ]
    selected_options = [set(map(normalize_text, answer)) for answer in answers]
    cells_by_option = {}
    for option in sorted(retained_options):
        codes = cells.expand_to_rows(
            np.array([option in answer for answer in selected_options], np.int32)
        )
        cells_by_option[spelling_by_option[option]] = RawCells.from_codes(
            codes, ["no", "yes"]
        ).take_rows(np.arange(len(codes)))
    return MultiSelectExpansion(cells_by_option, len(option_counts) - len(retained_options))


def _detect_separator(cells: RawCells) -> str | None:
    """Return the first separator that occurs in enough rows, or None if none does."""
    share_by_separator = {
        separator: cells.compute_row_share(cells.match_shapes(lambda shape: separator in shape))  # noqa: B023
        for separator in _SEPARATOR_PATTERNS
    }
    max_share = max(share_by_separator.values())
    return next(
        (
            separator
            for separator in share_by_separator
            if share_by_separator[separator] > max_share / 4 and max_share >= 0.03
        ),
        None,
    )


def _split_answer(text: str, separator: str) -> list[str]:
    options = (" ".join(option.split()) for option in _SEPARATOR_PATTERNS[separator].split(text))
    return [option for option in options if option]


def _rejoin_split_options(answers: list[list[str]]) -> list[list[str]]:
    """Rejoin fragments that only occur adjacently: they are one option that contains a comma."""
    fragment_counts = Counter(normalize_text(fragment) for answer in answers for fragment in answer)
    pair_counts = Counter(
        pair for answer in answers for pair in pairwise(map(normalize_text, answer))
    )
    inseparable_pairs = {
        (first, second)
        for (first, second), count in pair_counts.items()
        if 1 < count == fragment_counts[first] == fragment_counts[second]
    }
    rejoined_answers = []
    for answer in answers:
        options = answer[:1]
        for previous_fragment, fragment in pairwise(answer):
            if (normalize_text(previous_fragment), normalize_text(fragment)) in inseparable_pairs:
                options[-1] += f", {fragment}"
            else:
                options.append(fragment)
        rejoined_answers.append(options)
    return rejoined_answers


def _has_weighted_options(cells: RawCells, separator: str) -> bool:
    """Return whether options differ mainly by a weight, as "Personal: 30" and "Personal: 50" do."""
    options = {
        normalize_text(option)
        for text in cells.texts.tolist()
        for option in _split_answer(text, separator)
    }
    return len({re.sub(r"[\d.,]+", "", option) for option in options}) <= 0.7 * len(options)
