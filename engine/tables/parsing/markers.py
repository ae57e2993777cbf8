"""Missing-value markers and Boolean values in English, Spanish and Portuguese."""

import re

from engine.core.text_normalization import normalize_text

_MISSING_MARKER_PATTERN = re.compile(
    r"[-–—_.?*]+|[(<\[]?("
    r"n[./ ]? ?[ad]\.?|n/[ir]|s[./][di]\.?|ns ?/ ?n[cr]|nan|null|nulo|\\+n|missing|blank|empty"
    r"|unknown|no (data|answer|response|information)|not (available|known|recorded|reported|stated)"
    r"|vaci[oa]|vazi[oa]|(en|em) b[lr]anco|desconocid[oa]|desconhecid[oa]|ignorad[oa]"
    r"|s(in|em) (datos?|dados?|inf\.?|info|informacion|informacao|registro|respuesta|resposta)"
    r"|no (disponible|reporta|reportado|registra|informa|informado|responde)"
    r"|nao (disponivel|informad[oa]|declarad[oa]|consta|respondeu)"
    r")[)>\]]?"
)
# These are valid levels in a category column, but missing values in number, date and term columns.
_NOT_APPLICABLE_PATTERN = re.compile(r"not applicable|no aplica|nao se aplica|nao aplicavel")
_EXCEL_ERROR_PATTERN = re.compile(
    r"#[¡¿]?(n/[ad]|div/0!|(value|valor|ref|num|null|nulo|spill|calc|error)!|(name|nombre|nome)\?)"
    r"|#{3,}|err:\d+"
)
_BOOLEAN_WORDS = {
    **dict.fromkeys(("yes", "si", "sim", "true", "verdadero", "verdadeiro"), True),
    **dict.fromkeys(("no", "nao", "false", "falso"), False),
}
_BOOLEAN_CHARACTERS = {**dict.fromkeys("ystv1", True), **dict.fromkeys("nf0", False)}
_MAX_MARKER_LENGTH = 30


def is_missing_marker(text: str) -> bool:
    """Return whether `text` is blank or a missing-value marker such as "N/A" or "sin dato"."""
    return len(text) < _MAX_MARKER_LENGTH and bool(
        _MISSING_MARKER_PATTERN.fullmatch(normalize_text(text.replace("_", " ")) or "-")
    )


def is_not_applicable(text: str) -> bool:
    return len(text) < _MAX_MARKER_LENGTH and bool(
        _NOT_APPLICABLE_PATTERN.fullmatch(normalize_text(text))
    )


def is_excel_error(text: str) -> bool:
    """Return whether `text` is an Excel error value, as stored in a workbook or exported CSV."""
    return text.startswith(("#", "Err:")) and bool(
        _EXCEL_ERROR_PATTERN.fullmatch(normalize_text(text))
    )


def is_missing_value(text: str) -> bool:
    """Return whether `text` is a missing marker, an Excel error or "not applicable"."""
    return is_missing_marker(text) or is_excel_error(text) or is_not_applicable(text)


def parse_boolean_values(normalized_texts: set[str]) -> dict[str, bool]:
    """Map each Boolean value among the `normalized_texts` of a column to True or False.

    Single characters are accepted only if every text is a Boolean value: in a column that also
    contains "m", "f" does not mean false.
    """
    boolean_by_text = _BOOLEAN_WORDS | _BOOLEAN_CHARACTERS
    if (
        not normalized_texts <= boolean_by_text.keys()
        or {"s", "t"} <= normalized_texts
        or {"n", "f"} <= normalized_texts
    ):
        boolean_by_text = _BOOLEAN_WORDS
    return {text: boolean_by_text[text] for text in normalized_texts & boolean_by_text.keys()}
