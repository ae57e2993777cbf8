"""Parsing and chronological ordering of academic terms."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from engine.core.text_normalization import normalize_text
from engine.tables.parsing.dates import MONTH_NUMBER_BY_NAME

_MIN_YEAR, _MAX_YEAR = 1970, 2069
NUMBER_BY_ORDINAL_WORD = {
    word: number
    for number, words in enumerate(
        (
            "first primer primero primera primeiro primeira",
            "second segundo segunda",
            "third tercer tercero tercera terceiro terceira",
            "fourth cuarto cuarta quarto quarta",
            "fifth quinto quinta",
            "sixth sexto sexta",
            "seventh septimo setimo",
            "eighth octavo oitavo",
            "ninth noveno nono",
            "tenth decimo",
        ),
        1,
    )
    for word in words.split()
}
_NUMBER_BY_ROMAN_NUMERAL = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5, "vi": 6}
# The usual start month of each season or named term in the northern hemisphere.
_START_MONTH_BY_SEASON = {
    word: month
    for month, words in {
        1: "winter invierno inverno wi win lent hilary",
        3: "spring primavera sp spr easter trinity",
        6: "summer verano verao su sum",
        9: "fall autumn otono outono fa michaelmas",
    }.items()
    for word in words.split()
}
# The initials of the seasons in English and in Spanish, by the initial of autumn.
_SEASON_INITIALS = {
    "f": {"w": "winter", "s": "spring", "u": "summer", "f": "fall"},
    "o": {"p": "spring", "v": "summer", "o": "fall"},
}
# The first month of the academic year in the northern hemisphere.
AUTUMN_MONTH = 8
# The `Term.index_in_year` of every parallel module, which sorts after the terms of its year.
_MODULE_INDEX = 99
_MAX_MODULE_CODE_LENGTH = 12
# A two-digit year in a short code is from 1985 to 2039.
_SHORT_YEAR_REGEX = r"[0-3][0-9]|8[5-9]|9[0-9]"
_INITIAL_CODE_PATTERN = re.compile(
    rf"([a-z])[-/ ']?({_SHORT_YEAR_REGEX})|({_SHORT_YEAR_REGEX})[-/ ]?([a-z])"
)
# PeopleSoft's CYYT: a century digit, the year and the term. 2187 and 1187 are both in 2018.
_CENTURY_CODE_PATTERN = re.compile(r"(?:[12]([0-3][0-9])|[01](8[5-9]|9[0-9]))([1-9])")
# A code before its description, as in "201910 - Fall 2018".
_LEADING_CODE_PATTERN = re.compile(r"^[0-9]{4,6}\W+(?=[a-z]{4}.* (?:19|20)[0-9]{2}\)?$)")
_PREFIXED_NUMERAL_PATTERN = re.compile(r"^[cpst](?=(?:i{1,3}|iv)$)")
_TERM_WORD_PATTERN = re.compile(
    r"sem|semest(er|re)|trim|trimest(er|re)|c?uatrimestre|quadrimestre|bimestre|quarter|term"
    r"|cuat|cuatr|cuatrim|qtr|per|periodo?|ciclo|session|cohorte?|coorte"
)
_STOP_WORD_PATTERN = re.compile(
    r"del?|do|of|the|ano|year|ay|academic[o]?|lectivo|letivo|escolar|curso"
)
_NON_TERM_PATTERN = re.compile(r"[%$<>+:]|^-|^[0-9]+([-/.])(0?[0-9]|1[0-2])\1[0-9]{2}")
# A term stored as a number and formatted with a thousands mark: 2,020.1, 20.201 or 202 010.
_THOUSANDS_GROUPED_PATTERN = re.compile(r"^([0-9]{1,3})[,. ]([0-9]{3}(?:[.,][0-9])?)$")
_TOKEN_PATTERN = re.compile(r"[a-z]+|[0-9]+")
_ORDINAL_SUFFIX_PATTERN = re.compile(
    r"(?<![0-9])([1-6])\.?(?:st|nd|rd|th|er|ro|do|to|o|°)(?![a-z])"
)
_ACADEMIC_YEAR_PATTERN = re.compile(
    r"(?<![0-9])((?:19|20)?[0-9]{2}) ?[-/–_] ?((?:19|20)?[0-9]{2})(?![0-9])"
)


class Term(NamedTuple):
    """An academic term. Terms sort chronologically, and spellings of one term compare equal."""

    year: int
    index_in_year: int
    # "number", "letter", "season", "month", "code" (CYYT), "year", or "module" followed by the
    # module's code. Values of `index_in_year` are comparable only within one scheme.
    scheme: str

    @property
    def is_module(self) -> bool:
        """Whether this is a course that runs beside the terms, such as "2025 - 2026 ING1A"."""
        return self.scheme.startswith("module")


def parse_terms(texts: Sequence[str]) -> list[Term | None]:
    """Return the `Term` of each of a column's distinct `texts`, or None where it is not a term.

    The texts are parsed together because some depend on the others: "2011-12" is an academic year
    unless "2012-12" also occurs, and the "I" in "2020-I" is a Roman numeral unless "2020-J" occurs.
    """
    normalized_texts = [
        _ORDINAL_SUFFIX_PATTERN.sub(
            r"\1 ", _THOUSANDS_GROUPED_PATTERN.sub(r"\1\2", normalize_text(text))
        )
        for text in texts
    ]
    normalized_texts = [_LEADING_CODE_PATTERN.sub("", text) for text in normalized_texts]
    year_pair_matches = [
        match for text in normalized_texts if (match := _ACADEMIC_YEAR_PATTERN.search(text))
    ]
    has_academic_years = (
        sum(map(_is_consecutive_year_pair, year_pair_matches)) > len(year_pair_matches) / 2
    )
    split_texts = [_split_year_and_tokens(text, has_academic_years) for text in normalized_texts]
    column_letters = {
        tokens[0] for _, tokens, _ in split_texts if len(tokens) == 1 and len(tokens[0]) == 1
    }
    column_letters -= set("0123456789")
    term_by_code = _parse_century_codes(normalized_texts) | _parse_initial_codes(normalized_texts)
    terms = [
        _build_term(year, tokens, is_academic_year, column_letters)
        if _MIN_YEAR <= year <= _MAX_YEAR
        else None
        for year, tokens, is_academic_year in split_texts
    ]
    if any(term and term.scheme != "year" for term in terms):
        terms = [
            term or (_build_module(year, tokens) if is_academic_year else None)
            for term, (year, tokens, is_academic_year) in zip(terms, split_texts, strict=True)
        ]
    return [
        term_by_code.get(text, term) for text, term in zip(normalized_texts, terms, strict=True)
    ]


def list_shifted_names(name: str, year_count: int) -> list[str]:
    """Return the candidate spellings of the term `name`, `year_count` years later."""

    def shift_year(match: re.Match[str]) -> str:
        return f"{(int(match[0]) + year_count) % 10 ** len(match[0]):0{len(match[0])}}"

    year_regexes = (
        r"(?<![0-9])(?:19|20)[0-9]{2}",
        r"(?<![0-9])(?:[0-9]{4}|[0-9]{2})(?![0-9])",
        r"^[0-9]{3}(?=[0-9]$)",
    )
    return [re.sub(regex, shift_year, name) for regex in year_regexes]


def extract_term_text(name: str) -> str | None:
    """Return the longest term in `name`, such as "2023-1" in "matricula 2023-1 final", or None."""
    token_spans = [match.span() for match in re.finditer(r"[^\W\d_]+|\d+", name)][:20]
    substrings = [
        name[start:end] for start, _ in token_spans for _, end in token_spans if end > start
    ]
    # A CYYT code on its own cannot be told from a serial number.
    term_texts = [
        substring
        for substring in substrings
        if (term := parse_terms([substring])[0]) and term.scheme != "code"
    ]
    return max(term_texts, key=len, default=None)


def _parse_century_codes(texts: Sequence[str]) -> dict[str, Term]:
    """Return the term of each CYYT code, or {} if the four-digit texts are years or amounts."""
    numbers = {text for text in texts if len(text) == 4 and text.isascii() and text.isdigit()}
    term_by_code = {
        text: Term(_parse_year(match[1] or match[2]), int(match[3]), "code")
        for text in numbers
        if (match := _CENTURY_CODE_PATTERN.fullmatch(text))
    }
    non_year_count = sum(not 1900 <= int(text) <= _MAX_YEAR for text in term_by_code)
    is_code_column = 5 * non_year_count > len(numbers) and 5 * len(term_by_code) >= 4 * len(numbers)
    return term_by_code if is_code_column and _has_dense_years(term_by_code) else {}


def _parse_initial_codes(texts: Sequence[str]) -> dict[str, Term]:
    """Return the term of each code such as "F18" or "19S", or {} if the letters are not seasons."""
    parts_by_code = {
        text: (match[1] or match[4], match[2] or match[3])
        for text in texts
        if (match := _INITIAL_CODE_PATTERN.fullmatch(text))
    }
    letters = {letter for letter, _year in parts_by_code.values()}
    # A new cohort's file may hold only "S23". Sections and samples are numbered from lower down.
    if len(parts_by_code) <= 3 and all(int(year) >= 15 for _, year in parts_by_code.values()):
        letters.add("f")
    season_by_letter = _find_season_initials(letters)
    term_by_code = {
        text: Term(_parse_year(year), _START_MONTH_BY_SEASON[season_by_letter[letter]], "season")
        for text, (letter, year) in parts_by_code.items()
        if season_by_letter
    }
    return term_by_code if term_by_code and _has_dense_years(term_by_code) else {}


def _find_season_initials(letters: set[str]) -> dict[str, str]:
    """Return the season of each initial, or {} unless `letters` are initials and include autumn."""
    for autumn_letter, season_by_letter in _SEASON_INITIALS.items():
        if autumn_letter in letters and letters <= season_by_letter.keys():
            return season_by_letter
    return {}


def _has_dense_years(term_by_code: dict[str, Term]) -> bool:
    years = {term.year for term in term_by_code.values()}
    return max(years) - min(years) < 2 * len(years) + 1


def _build_module(year: int, tokens: list[str]) -> Term | None:
    code = "".join(tokens)
    is_module = _MIN_YEAR <= year <= _MAX_YEAR and len(code) <= _MAX_MODULE_CODE_LENGTH
    return Term(year, _MODULE_INDEX, f"module {code}") if is_module else None


def _is_consecutive_year_pair(year_pair_match: re.Match[str]) -> bool:
    return (int(year_pair_match[1]) + 1 - int(year_pair_match[2])) % 100 == 0


def _parse_year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else _MIN_YEAR + (int(digits) - _MIN_YEAR) % 100


def _split_year_and_tokens(text: str, has_academic_years: bool) -> tuple[int, list[str], bool]:
    """Return the year (0 if absent), the remaining tokens, and whether it is an academic year."""
    if len(text) > 60 or _NON_TERM_PATTERN.search(text):
        return 0, [], False
    year_pair = _ACADEMIC_YEAR_PATTERN.search(text)
    # Require a four-digit year or a slash: "18-19" is more often an age range than an academic
    # year.
    is_year_notation = year_pair is not None and (len(year_pair[1]) == 4 or "/" in year_pair[0])
    if (
        year_pair
        and is_year_notation
        and _is_consecutive_year_pair(year_pair)
        and (has_academic_years or int(year_pair[2]) > 12)
    ):
        return _parse_year(year_pair[1]), _tokenize_term(text.replace(year_pair[0], " ", 1)), True
    tokens = _tokenize_term(text)
    for index, token in enumerate(tokens):
        other_tokens = tokens[:index] + tokens[index + 1 :]
        if token.isdigit() and len(token) == 4:
            return int(token), other_tokens, False
        if token.isdigit() and len(token) in (5, 6) and not other_tokens:
            return int(token[:4]), [token[4:]], False
        if (
            token.isdigit()
            and len(token) == 2
            and len(other_tokens) == 1
            and other_tokens[0] in _START_MONTH_BY_SEASON
        ):
            return _parse_year(token), other_tokens, False
    return 0, [], False


def _tokenize_term(text: str) -> list[str]:
    """Split `text` into letter and digit tokens, without stop words or words such as "semester"."""
    tokens = _TOKEN_PATTERN.findall(text)
    return [
        token
        for token in tokens
        if not (_TERM_WORD_PATTERN.fullmatch(token) or _STOP_WORD_PATTERN.fullmatch(token))
    ]


def _build_term(
    year: int, tokens: list[str], is_academic_year: bool, column_letters: set[str]
) -> Term | None:
    """Return the term that `tokens` denote within `year`, or None if they denote none.

    `column_letters` holds the single-letter tokens of the whole column. It determines whether a
    letter is a season, a Roman numeral or an alphabetical index.
    """
    if not tokens:
        return Term(year, 0, "year")
    if (
        len(tokens) == 2
        and _START_MONTH_BY_SEASON.get(tokens[0]) == _START_MONTH_BY_SEASON["summer"]
        and tokens[1] in ("1", "2", "3", "i", "ii", "iii", "a", "b", "c")
    ):
        tokens = tokens[:1]  # Summer II
    elif len(tokens) == 2 and tokens[0] in set("stqpc") and tokens[1] in _NUMBER_BY_ROMAN_NUMERAL:
        tokens = tokens[1:]  # C-II
    elif len(tokens) == 2 and any(map(str.isdigit, tokens)):
        tokens = [token for token in tokens if token not in set("stqpch")]  # S1, 2T
    elif (
        len(tokens) > 1 and tokens[0] in MONTH_NUMBER_BY_NAME and tokens[-1] in MONTH_NUMBER_BY_NAME
    ):
        tokens = tokens[:1]  # Ene-Jun
    if len(tokens) != 1:
        return None
    token = _PREFIXED_NUMERAL_PATTERN.sub("", tokens[0])  # CII
    token = _find_season_initials(column_letters).get(token, token)
    if token.isdigit():
        return Term(year, int(token), "number") if len(token) <= 2 else None
    if token in NUMBER_BY_ORDINAL_WORD or (
        token in _NUMBER_BY_ROMAN_NUMERAL and column_letters <= _NUMBER_BY_ROMAN_NUMERAL.keys()
    ):
        return Term(year, (NUMBER_BY_ORDINAL_WORD | _NUMBER_BY_ROMAN_NUMERAL)[token], "number")
    if month := _START_MONTH_BY_SEASON.get(token) or MONTH_NUMBER_BY_NAME.get(token):
        index_in_year = month + 12 if is_academic_year and month < AUTUMN_MONTH else month
        return Term(year, index_in_year, "season" if token in _START_MONTH_BY_SEASON else "month")
    return Term(year, ord(token) - ord("a") + 1, "letter") if len(token) == 1 else None
