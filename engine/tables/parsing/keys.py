"""Normalization of student identifiers and codes for comparison."""

import re

from engine.core.text_normalization import normalize_text

_INTEGER_KEY_PATTERN = re.compile(
    r"([0-9]+)(?:[.,]0{1,2})?|([0-9]{1,3}(?:[., ][0-9]{3})+(?:-[0-9k]{1,2})?)|([0-9]+-[0-9k]{1,2})"
)
SCIENTIFIC_NOTATION_PATTERN = re.compile(r"\s*([1-9])(?:[.,]([0-9]+))?[eE]\+([0-9]{2,3})\s*")


def expand_scientific_notation(text: str) -> str | None:
    """Return the digits of an integer such as "2.02100123456E+11", or None if some are lost.

    Any text that is not in scientific notation is returned unchanged.
    """
    if not (match := SCIENTIFIC_NOTATION_PATTERN.fullmatch(text)):
        return text
    fraction, exponent = match[2] or "", int(match[3])
    if len(fraction) < exponent:
        return None
    return text if fraction[exponent:].strip("0") else match[1] + fraction[:exponent]


def normalize_key(text: str) -> str:
    """Return a comparison key that ignores case, accents, extra spaces and integer formatting.

    "0071", "71" and "71.0" share a key, as do "12.345.678" and "12345678".
    """
    if text.isdigit():
        return text.lstrip("0") or "0"
    normalized_text = normalize_text(text).removeprefix("'")
    if normalized_text[:1].isdigit() and (match := _INTEGER_KEY_PATTERN.fullmatch(normalized_text)):
        return re.sub(r"[., -]", "", match[1] or match[2] or match[3]).lstrip("0") or "0"
    return normalized_text
