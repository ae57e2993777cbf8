"""Tokenization of an allocation answer into domain names, numbers and unrecognized words."""

import re
from dataclasses import dataclass
from itertools import pairwise, product
from string import ascii_lowercase

from engine.core.text_normalization import normalize_text
from engine.outcomes.rules.allocation_domains import WORD_REGEX, DomainMatcher

_NUMBER_WORDS = {
    word: value
    for value, words in {
        0: "cero zero nada ninguno ninguna nenhum nenhuma none nothing nil",
        10: "diez dez ten",
        20: "veinte vinte twenty",
        30: "treinta trinta thirty",
        40: "cuarenta quarenta forty",
        50: "cincuenta cinquenta fifty mitad metade half",
        60: "sesenta sessenta sixty",
        70: "setenta seventy",
        80: "ochenta oitenta eighty",
        90: "noventa ninety",
        100: "cien cem hundred",
    }.items()
    for word in words.split()
}
_NON_WEIGHT_PATTERN = re.compile(
    r"\bpor ?(ciento|cento|cien)\b|\bper ?cent\b|\b(out of|sobre) 100\b"
    r"|\b(total|suma|soma|sum)\b[ :=]*\d+([.,]\d+)?|(?<=[\d%]) ?= ?100 ?%?\W*$"
)
_NUMBER_REGEX = r"(?:(?<![\w.,%)])[.,](?=\d))?\d+(?:[.,/⁄]\d+)*"
# Enough for eight domains. Each additional delimiter doubles the number of parses to try.
_MAX_DELIMITER_COUNT = 15


@dataclass(frozen=True)
class DomainToken:
    """A reference to one domain."""

    domain_index: int
    # The answer spells the domain's name exactly as configured.
    is_exact: bool = False
    # Followed by ":" or "=". With no number after it, this is an unfilled line of a template.
    has_trailing_colon: bool = False


@dataclass(frozen=True)
class NumberToken:
    """A run of digits and delimiters, or a number word."""

    # Every valid parse into numbers. The default parse is first, and is empty if it is invalid.
    parses: tuple[tuple[float, ...], ...]
    # It may be a negative number or a list marker.
    is_ambiguous: bool = False
    is_number_word: bool = False


AllocationToken = DomainToken | NumberToken | str


class AllocationTokenizer:
    """A callable that splits an answer into tokens and drops the stop words."""

    def __init__(self, domain_matcher: DomainMatcher) -> None:
        self.domain_matcher = domain_matcher
        phrases = "|".join(
            map(re.escape, sorted(domain_matcher.index_by_phrase, key=len, reverse=True))
        )
        self._pattern = re.compile(
            rf"(?<![^\W\d_])(?P<phrase>{phrases})(?![^\W\d_])(?!(?<=\d)\d)"
            rf"|(?P<number>{_NUMBER_REGEX})|(?P<word>{WORD_REGEX})"
        )

    def __call__(self, answer: str) -> list[AllocationToken]:
        text = _NON_WEIGHT_PATTERN.sub(" ", normalize_text(re.sub(r"[\r\n]+", " ; ", answer)))
        tokens: list[AllocationToken] = []
        previous_end = 0
        for match in self._pattern.finditer(text):
            token = self._create_token(match, text, answer)
            previous_token = tokens[-1] if tokens else None
            is_same_domain = (
                isinstance(token, DomainToken)
                and isinstance(previous_token, DomainToken)
                and token.domain_index == previous_token.domain_index
            )
            # "socio-económico" is one name in two words.
            if is_same_domain and not text[previous_end : match.start()].strip(" -"):
                tokens.pop()
            tokens.append(token)
            previous_end = match.end()
        if any(isinstance(token, DomainToken) for token in tokens):
            tokens = [token for token in tokens if not (isinstance(token, str) and len(token) == 1)]
        else:
            tokens = self._resolve_domain_letters(tokens)
        return [
            token
            for token in tokens
            if not (isinstance(token, str) and self.domain_matcher.is_stop_word(token))
        ]

    def _create_token(
        self, match: re.Match[str], normalized_text: str, answer: str
    ) -> AllocationToken:
        matched_text = match.group()
        following_text = normalized_text[match.end() :]
        if match["number"]:
            preceding_text = normalized_text[: match.start()]
            is_negative = re.search(r"(^|[\s:=(])[-−]$", preceding_text) is not None
            is_list_marker = following_text.startswith(")") and not preceding_text.endswith("(")
            return NumberToken(
                _enumerate_parses(matched_text), is_ambiguous=is_negative or is_list_marker
            )
        domain_index = self.domain_matcher.index_by_phrase.get(matched_text)
        if domain_index is None and matched_text in _NUMBER_WORDS:
            return NumberToken(((float(_NUMBER_WORDS[matched_text]),),), is_number_word=True)
        if domain_index is None:
            domain_index = self.domain_matcher.find_domain_index(matched_text)
        if domain_index is None:
            return matched_text
        is_exact = bool(match["phrase"]) and self.domain_matcher.names[domain_index] in answer
        has_trailing_colon = following_text.lstrip().startswith((":", "="))
        return DomainToken(domain_index, is_exact, has_trailing_colon)

    def _resolve_domain_letters(self, tokens: list[AllocationToken]) -> list[AllocationToken]:
        """Convert letters to domain tokens, as in "P 30 S 40 A 30" or "a) 30 b) 40 c) 30"."""
        words = [token for token in tokens if isinstance(token, str)]
        index_by_list_letter = dict(
            zip(ascii_lowercase, range(len(self.domain_matcher)), strict=False)
        )
        for index_by_letter in (self.domain_matcher.index_by_initial, index_by_list_letter):
            used_letters = [word for word in words if word in index_by_letter]
            are_others_stop_words = all(
                self.domain_matcher.is_stop_word(word)
                for word in words
                if word not in index_by_letter
            )
            if are_others_stop_words and len(set(used_letters)) == len(used_letters) >= 2:
                return [
                    DomainToken(index_by_letter[token])
                    if isinstance(token, str) and token in index_by_letter
                    else token
                    for token in tokens
                ]
        return tokens


def _enumerate_parses(number_text: str) -> tuple[tuple[float, ...], ...]:
    """Return `NumberToken.parses` for `number_text`, or () if it has too many delimiters.

    Each delimiter either joins the adjacent digit groups, as in 33,3 or 1/3, or separates them.
    """
    parts = re.split(r"([.,/⁄])", number_text if number_text[0].isdigit() else "0" + number_text)
    digit_groups, delimiters = parts[::2], parts[1::2]
    if len(delimiters) > _MAX_DELIMITER_COUNT:
        return ()
    # A single point or comma is a decimal mark. So is a point among commas, or either among
    # slashes.
    separator = "/" if "/" in delimiters else "," if "," in delimiters else "."
    default_join_mask = tuple(
        delimiter != separator or (len(delimiters) == 1 and delimiter != "/")
        for delimiter in delimiters
    )
    candidates = (
        _parse_digit_groups(digit_groups, delimiters, join_mask)
        for join_mask in (default_join_mask, *_enumerate_join_masks(len(delimiters)))
    )
    parses = tuple(dict.fromkeys(parse for parse in candidates if parse))
    return (
        parses
        if _parse_digit_groups(digit_groups, delimiters, default_join_mask)
        else ((), *parses)
    )


def _enumerate_join_masks(delimiter_count: int) -> list[tuple[bool, ...]]:
    """Return every mask over the delimiters in which no two consecutive ones join."""
    return [
        join_mask
        for join_mask in product((False, True), repeat=delimiter_count)
        if not any(previous and current for previous, current in pairwise(join_mask))
    ]


def _parse_digit_groups(
    digit_groups: list[str], delimiters: list[str], join_mask: tuple[bool, ...]
) -> tuple[float, ...]:
    """Return the numbers formed by joining the groups at `join_mask`, or () if that is invalid."""
    values = [float(digit_groups[0])]
    for index, (delimiter, is_joined) in enumerate(zip(delimiters, join_mask, strict=True)):
        next_group = digit_groups[index + 1]
        if not is_joined:
            values.append(float(next_group))
        elif index and join_mask[index - 1]:
            return ()
        elif delimiter in ".,":
            values[-1] = float(f"{digit_groups[index]}.{next_group}")
        elif float(next_group) >= max(values[-1], 2):
            values[-1] /= float(next_group)
        else:
            return ()
    return tuple(values)
