"""Order detection for ordinal categories: verbal scales and numeric ranges."""

import math
import re
from collections.abc import Sequence

from engine.core.text_normalization import normalize_text
from engine.tables.parsing.dates import MONTH_NUMBER_BY_NAME
from engine.tables.parsing.terms import NUMBER_BY_ORDINAL_WORD

_FULLY_REGEX = "(strongly|totally|completely|totalmente|completamente|muy|plenamente|fortemente)"
_PARTLY_REGEX = "(somewhat|slightly|partly|parcialmente|algo|em parte)"
_VERY_REGEX = "(very|muy|muito)"
_NEUTRAL_REGEX = "neutral|neutr[oa]|indiferente|undecided|indecis[oa]|(neither|ni|nem) .*"
_AGREE_REGEX = "(agree|de acuerdo|concordo)"
_DISAGREE_REGEX = "(disagree|(en )?desacuerdo|discordo)"
_SATISFIED_REGEX = "(satisfied|satisfech[oa]|satisfeit[oa])"
_DISSATISFIED_REGEX = "((dis|un)satisfied|insatisfech[oa]|insatisfeit[oa])"
_LOW_REGEX = "(low|baj[oa]|baix[oa])"
_HIGH_REGEX = "(high|alt[oa])"
_MEDIUM_REGEX = "(medium|middle|medi[oa])"
_BAD_REGEX = "(bad|poor|mal[oa]?|ruim|mau|ma)"
_GOOD_REGEX = "(good|buen[oa]|bom|boa)"
# One pattern per step of each scale, in ascending order.
_ORDINAL_SCALE_PATTERNS = [
    [re.compile(step) for step in steps]
    for steps in (
        (
            "none|ningun[oa]|nenhuma?|nul[oa]",
            f"{_VERY_REGEX} {_LOW_REGEX}",
            _LOW_REGEX,
            f"(lower {_MEDIUM_REGEX}|{_MEDIUM_REGEX} {_LOW_REGEX})",
            f"{_MEDIUM_REGEX}|moderate|moderad[oa]|basico",
            f"(upper {_MEDIUM_REGEX}|{_MEDIUM_REGEX} {_HIGH_REGEX})",
            _HIGH_REGEX,
            f"{_VERY_REGEX} {_HIGH_REGEX}",
        ),
        (
            f"{_FULLY_REGEX} {_DISAGREE_REGEX}|{_DISAGREE_REGEX} {_FULLY_REGEX}",
            _DISAGREE_REGEX,
            f"{_PARTLY_REGEX} {_DISAGREE_REGEX}|{_DISAGREE_REGEX} {_PARTLY_REGEX}",
            f"{_NEUTRAL_REGEX}|nao concordo nem .*",
            f"{_PARTLY_REGEX} {_AGREE_REGEX}|{_AGREE_REGEX} {_PARTLY_REGEX}",
            _AGREE_REGEX,
            f"{_FULLY_REGEX} {_AGREE_REGEX}|{_AGREE_REGEX} {_FULLY_REGEX}",
        ),
        (
            f"({_VERY_REGEX}|{_FULLY_REGEX}) {_DISSATISFIED_REGEX}|nada {_SATISFIED_REGEX}",
            _DISSATISFIED_REGEX,
            f"{_PARTLY_REGEX} {_DISSATISFIED_REGEX}|(poco|pouco) {_SATISFIED_REGEX}",
            _NEUTRAL_REGEX,
            f"{_PARTLY_REGEX} {_SATISFIED_REGEX}",
            _SATISFIED_REGEX,
            f"({_VERY_REGEX}|{_FULLY_REGEX}) {_SATISFIED_REGEX}",
        ),
        (
            "never|nunca",
            "almost never|casi nunca|quase nunca",
            "rarely|seldom|rara vez|raramente|pocas veces|poucas vezes",
            "sometimes|occasionally|a veces|algunas veces|as vezes|ocasionalmente",
            "often|frequently|a menudo|con frecuencia|fre[cq]uentemente|muchas veces|muitas vezes",
            "usually|very often|almost always|casi siempre|quase sempre",
            "always|sie?mpre",
        ),
        (
            f"{_VERY_REGEX} {_BAD_REGEX}|pes+im[oa]|terrible",
            f"{_BAD_REGEX}|deficiente|insuficiente",
            "fair|average|regular|aceptable|razoavel|suficiente",
            _GOOD_REGEX,
            f"{_VERY_REGEX} {_GOOD_REGEX}",
            "excellent|excelente|otim[oa]",
        ),
        (
            "not at all|nada",
            "very little|muy poco|muito pouco",
            "a little|little|pou?co",
            "somewhat|algo|moderately",
            "quite a lot|bastante",
            "a lot|very much|mucho|muito",
        ),
        (
            "none|ningun[oa]|nenhuma?|sin estudios",
            "primary|primari[oa]|(ensino )?fundamental",
            "secondary|high school|secundari[oa]|bachillerato|bachiller|(ensino )?medio",
            "technical|tecnic[oa]",
            "tecnolog(o|ic[oa])",
            "university|bachelor'?s?|universitari[oa]|profesional|pregrado|(ensino )?superior",
            "postgraduate|pos ?t?grado|pos graduacao",
            "master'?s?|maestria|mestrado",
            "doctorate|phd|doctorado|doutorado",
        ),
        ("beginner|basic|basic[oa]", "intermediate|intermedi(ari)?[oa]", "advanced|avan[zc]ad[oa]"),
        ("freshman", "sophomore", "junior", "senior"),
        ("mild|leve", "moderate|moderad[oa]", "severe|sever[oa]|grave"),
    )
]
_AMOUNT_REGEX = r"[^\w\s<>=≤≥+-]?(?:r\$)? ?([0-9]+(?:[.,][0-9]+)*) ?%?"
_BOUNDED_RANGE_PATTERN = re.compile(
    rf"(?:(?:between|from|entre|de) )?{_AMOUNT_REGEX}"
    rf" ?(?:[-–—]|to|and|a|y|e|ate|hasta) ?{_AMOUNT_REGEX}"
    r"(?: [^0-9]*)?"
)
_BELOW_PREFIX_REGEX = (
    r"<=?|≤|under|below|less than|fewer than|up to|menos de|menor (?:de|que|a)|hasta|ate"
)
_ABOVE_PREFIX_REGEX = (
    r">=?|≥|over|above|more than|mas de|mayor (?:de|que|a)|mais de|maior que|acima de"
)
_BELOW_SUFFIX_REGEX = r">=?|or (?:less|fewer|under|younger)|and under|ou? menos"
_ABOVE_SUFFIX_REGEX = (
    r"\+|<=?|or (?:more|over|older)|and (?:over|above)|[oy] mas|ou mais|en adelante"
)
_UNBOUNDED_RANGE_PATTERNS = [
    (re.compile(pattern), is_lower_bound)
    for pattern, is_lower_bound in (
        (rf"(?:{_BELOW_PREFIX_REGEX}) ?{_AMOUNT_REGEX}[^0-9]*", False),
        (rf"(?:{_ABOVE_PREFIX_REGEX}) ?{_AMOUNT_REGEX}[^0-9]*", True),
        (rf"{_AMOUNT_REGEX}(?: [a-z]+)? ?(?:{_BELOW_SUFFIX_REGEX})[^0-9]*", False),
        (rf"{_AMOUNT_REGEX}(?: [a-z]+)? ?(?:{_ABOVE_SUFFIX_REGEX})[^0-9]*", True),
    )
]
_NUMBERED_LEVEL_PATTERN = re.compile(
    r"([0-9]+(?:[.,][0-9]+)?)(?:o|°|st|nd|rd|th)?(?:[ .):=-]+[^0-9]*)?"
)
_DATE_CONVERTED_RANGE_PATTERN = re.compile(
    r"(?P<number>\d\d?)[-/ ](?P<name>[a-z]{3,4})\.?|(?P<name2>[a-z]{3,4})\.?[-/ ](?P<number2>\d\d?)"
    r"|(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)"
)


def parse_range(text: str) -> tuple[float, float] | None:
    """Return the (lower, upper) bounds of a range such as "10-20", "under 18" or "55+".

    An open bound is infinite. Return None if `text` is not a range.
    """
    normalized_text = normalize_text(text)
    if match := _BOUNDED_RANGE_PATTERN.fullmatch(normalized_text):
        lower_bound, upper_bound = _parse_range_bound(match[1]), _parse_range_bound(match[2])
        return (lower_bound, upper_bound) if lower_bound <= upper_bound else None
    for pattern, is_lower_bound in _UNBOUNDED_RANGE_PATTERNS:
        if match := pattern.fullmatch(normalized_text):
            bound = _parse_range_bound(match[1])
            return (bound, math.inf) if is_lower_bound else (-math.inf, bound)
    return None


def recover_range_from_date(text: str) -> str | None:
    """Return the range that Excel would convert to the date `text` ("10-20" for "20-Oct").

    Return None if `text` is not such a date.
    """
    match = _DATE_CONVERTED_RANGE_PATTERN.fullmatch(normalize_text(text))
    if match is None:
        return None
    if match["year"]:
        month, day = int(match["month"]), int(match["day"])
        # Excel may also convert "10-20" to 2020-10-01.
        other_bound = int(match["year"]) % 100 if day == 1 and int(match["year"]) <= 2020 else day
    else:
        month = MONTH_NUMBER_BY_NAME.get(match["name"] or match["name2"], 0)
        other_bound = int(match["number"] or match["number2"])
    return f"{min(month, other_bound)}-{max(month, other_bound)}" if month else None


def infer_ordinal_sort_keys(levels: Sequence[str]) -> Sequence[tuple[float, float]] | None:
    """Return a sort key for each of `levels`, or None unless all belong to one ordinal scale."""
    if not 2 <= len(levels) <= 40:
        return None
    normalized_levels = [normalize_text(level) for level in levels]
    phrases = [re.sub(r"[-_ ]+", " ", text) for text in normalized_levels]
    for scale in _ORDINAL_SCALE_PATTERNS:
        step_indices_by_level = [
            [index for index, pattern in enumerate(scale) if pattern.fullmatch(text)]
            for text in phrases
        ]
        if all(step_indices_by_level):
            return [(step_indices[0], 0) for step_indices in step_indices_by_level]
    partitions = [text.partition(" ") for text in phrases]
    if all(
        first_word in NUMBER_BY_ORDINAL_WORD and suffix == partitions[0][2]
        for first_word, _, suffix in partitions
    ):
        return [(NUMBER_BY_ORDINAL_WORD[first_word], 0) for first_word, _, _ in partitions]
    ranges = [parse_range(recover_range_from_date(text) or text) for text in normalized_levels]
    if not any(map(parse_range, normalized_levels)):
        # Numeric prefixes do not imply an order: "1 - Low", "2 - High" is ordinal, but "1 -
        # Nursing", "2 - Law" is not.
        labels = [re.sub(r"^[0-9]+[ .):=-]+", "", text) for text in normalized_levels]
        return infer_ordinal_sort_keys(labels) if labels != normalized_levels else None
    level_ranges = [
        bounds or _parse_single_value_range(text)
        for bounds, text in zip(ranges, normalized_levels, strict=True)
    ]
    sort_keys = [bounds for bounds in level_ranges if bounds]
    return sort_keys if len(sort_keys) == len(levels) else None


def _parse_single_value_range(text: str) -> tuple[float, float] | None:
    """Return equal bounds for a single-valued level such as "3" or "none"; otherwise None."""
    if text in ("none", "ninguno", "ninguna", "nenhum", "nenhuma"):
        return -math.inf, -math.inf
    match = _NUMBERED_LEVEL_PATTERN.fullmatch(text)
    return (_parse_range_bound(match[1]), _parse_range_bound(match[1])) if match else None


def _parse_range_bound(digits: str) -> float:
    """Parse a bound. Bounds are round numbers, so a mark before three digits groups thousands."""
    ungrouped_digits = re.sub(r"[.,](?=[0-9]{3}(?![0-9]))", "", digits).replace(",", ".")
    return float(".".join(ungrouped_digits.split(".")[:2]))
