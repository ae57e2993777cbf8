"""The literal, positional and audited parsers of one allocation answer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise, product
from math import isclose, isnan, nan, prod

from engine.outcomes.outcome import EVENT, NON_EVENT, UNKNOWN
from engine.outcomes.rules.allocation_domains import DomainMatcher
from engine.outcomes.rules.allocation_tokens import (
    AllocationToken,
    AllocationTokenizer,
    DomainToken,
    NumberToken,
)

TOTAL_WEIGHT = 100.0
_NUMBER_PATTERN = re.compile(r"\d+(?:[.,]\d+)?")
_MAX_PARSE_COUNT = 4096
_MAX_ANSWER_LENGTH = 2000


class AllocationAnomaly(Enum):
    """A feature of an answer that makes a simpler parser fail. The most informative is first."""

    UNREADABLE = auto()
    INCOMPLETE = auto()
    LIST_MARKERS = auto()
    REORDERED = auto()
    OMITTED = auto()
    SEPARATORS = auto()
    IN_WORDS = auto()
    FRACTIONS = auto()
    DECIMALS = auto()
    NO_NAMES = auto()
    SPELLING = auto()
    LAYOUT = auto()


@dataclass(frozen=True)
class ParsedAllocation:
    """The weights and the label of one answer."""

    # One weight per domain; NaN where the answer gives none.
    weights: tuple[float, ...]
    label: int
    anomaly: AllocationAnomaly = AllocationAnomaly.LAYOUT


@dataclass(frozen=True)
class _CandidateParse:
    """One possible assignment of an answer's numbers to the domains."""

    weights: tuple[float, ...]
    anomalies: frozenset[AllocationAnomaly]
    # The numbers add up to `TOTAL_WEIGHT`, whether or not each has a domain.
    has_valid_total: bool


class AllocationParser:
    """Parses answers into one weight for each of `domains`."""

    def __init__(self, domains: Sequence[str]) -> None:
        self.domain_count = len(domains)
        self._tokenizer = AllocationTokenizer(DomainMatcher(domains))
        self._literal_patterns = [
            re.compile(rf"{re.escape(name)}\s*:?\s*(\d+)") for name in domains
        ]

    def parse_literal(self, text: str) -> ParsedAllocation:
        """Read the integer after each exact domain name. A domain without one gets weight 0."""
        matches = (pattern.search(text) for pattern in self._literal_patterns)
        weights = tuple(float(match[1]) if match else 0.0 for match in matches)
        return ParsedAllocation(weights, _compute_label(weights))

    def parse_positional(self, text: str) -> ParsedAllocation:
        """Assign the first numbers to the domains in order. With too few, the label is UNKNOWN."""
        numbers = [float(number.replace(",", ".")) for number in _NUMBER_PATTERN.findall(text)]
        weights = (*numbers, *[nan] * self.domain_count)[: self.domain_count]
        return ParsedAllocation(
            weights, _compute_label(weights) if len(numbers) >= self.domain_count else UNKNOWN
        )

    def parse_audited(self, text: str) -> ParsedAllocation:
        """Parse `text` by domain names and totals. The label is UNKNOWN if it is ambiguous.

        Uses the default parse if it adds up to `TOTAL_WEIGHT`; else the only alternative parse that
        does; else the default parse, if `_is_valid_without_total` accepts it.
        """
        unreadable = ParsedAllocation(
            (nan,) * self.domain_count, UNKNOWN, AllocationAnomaly.UNREADABLE
        )
        if len(text) > _MAX_ANSWER_LENGTH:
            return unreadable
        tokens = self._tokenizer(text)
        number_tokens = [token for token in tokens if isinstance(token, NumberToken)]
        parse_count = prod(len(token.parses) for token in number_tokens)
        if not number_tokens or not 0 < parse_count <= _MAX_PARSE_COUNT:
            return unreadable
        parse_combinations = product(*(token.parses for token in number_tokens))
        default_candidates = list(
            self._generate_candidates(tokens, next(parse_combinations), is_default_parse=True)
        )
        valid_total_candidates = [
            candidate for candidate in default_candidates if candidate.has_valid_total
        ]
        if not any(map(_has_all_weights, valid_total_candidates)):
            alternatives = (
                candidate
                for number_parses in parse_combinations
                for candidate in self._generate_candidates(
                    tokens, number_parses, is_default_parse=False
                )
            )
            valid_total_candidates += [
                candidate for candidate in alternatives if candidate.has_valid_total
            ]
        if any(map(_has_all_weights, default_candidates + valid_total_candidates)):
            valid_total_candidates = [
                candidate for candidate in valid_total_candidates if _has_all_weights(candidate)
            ]
        finalists = valid_total_candidates or [
            candidate
            for candidate in default_candidates
            if _is_valid_without_total(candidate, tokens)
        ]
        # NaN differs from itself, so the weights are compared as text.
        if len({repr(candidate.weights) for candidate in finalists}) != 1:
            return unreadable
        best_candidate = finalists[0]
        label = (
            _compute_label(best_candidate.weights)
            if _has_all_weights(best_candidate)
            else NON_EVENT
        )
        anomalies = best_candidate.anomalies | _detect_wording_anomalies(tokens)
        return ParsedAllocation(
            best_candidate.weights, label, min(anomalies, key=lambda anomaly: anomaly.value)
        )

    def _generate_candidates(
        self,
        tokens: list[AllocationToken],
        number_parses: tuple[tuple[float, ...], ...],
        is_default_parse: bool,
    ) -> Iterator[_CandidateParse]:
        """Yield the candidates for one parse of each number token, with and without markers."""
        if not all(number_parses):
            return
        parse_iterator = iter(number_parses)
        items: list[DomainToken | float | str] = []
        for token in tokens:
            items.extend(next(parse_iterator) if isinstance(token, NumberToken) else [token])
        anomalies = (
            {AllocationAnomaly.SEPARATORS}
            if not is_default_parse or any(len(numbers) > 1 for numbers in number_parses)
            else set()
        )
        if candidate := self._build_candidate(items, anomalies):
            yield candidate
        stripped_items = self._strip_list_markers(items)
        if stripped_items and (
            candidate := self._build_candidate(stripped_items, {AllocationAnomaly.LIST_MARKERS})
        ):
            yield candidate

    def _strip_list_markers(
        self, items: list[DomainToken | float | str]
    ) -> list[DomainToken | float | str]:
        """Return `items` without list markers, or [] if alternate numbers are not list markers.

        If the answer names no domain, each marker is replaced by the domain that it numbers.
        """
        number_indices = [index for index, item in enumerate(items) if isinstance(item, float)]
        markers = [item for item in items if isinstance(item, float)][::2]
        is_increasing = all(previous < current for previous, current in pairwise(markers))
        if len(number_indices) % 2 or len(markers) < 2 or not is_increasing:
            return []
        if not all(marker.is_integer() and 1 <= marker <= self.domain_count for marker in markers):
            return []
        marker_by_index = dict(zip(number_indices[::2], markers, strict=True))
        if any(isinstance(item, DomainToken) for item in items):
            return [item for index, item in enumerate(items) if index not in marker_by_index]
        return [
            DomainToken(int(marker_by_index[index]) - 1) if index in marker_by_index else item
            for index, item in enumerate(items)
        ]

    def _build_candidate(
        self, items: list[DomainToken | float | str], anomalies: set[AllocationAnomaly]
    ) -> _CandidateParse | None:
        """Assign the numbers in `items` to domains. Return `None` if that is not possible."""
        numbers = [item for item in items if isinstance(item, float)]
        are_all_named = sum(isinstance(item, DomainToken) for item in items) == self.domain_count
        # Unless every domain is named, a number over 100 is more likely a year than a weight.
        if len(numbers) > self.domain_count or (max(numbers) > TOTAL_WEIGHT and not are_all_named):
            return None
        domain_indices = self._assign_domains(items, len(numbers))
        if domain_indices is None:
            return None
        # Three rounded thirds add up to 99. If a domain is missing, the remaining 1 could be its
        # weight, so the total must be exact.
        tolerance = 1.001 if len(numbers) == self.domain_count else 1e-6
        has_decimals = not all(number.is_integer() for number in numbers)
        all_anomalies = set(anomalies)
        if has_decimals and isclose(sum(numbers) * TOTAL_WEIGHT, TOTAL_WEIGHT, abs_tol=tolerance):
            numbers = [round(number * TOTAL_WEIGHT, 9) for number in numbers]
            all_anomalies.add(AllocationAnomaly.FRACTIONS)
        elif has_decimals:
            all_anomalies.add(AllocationAnomaly.DECIMALS)
        has_valid_total = isclose(sum(numbers), TOTAL_WEIGHT, abs_tol=tolerance)
        weight_by_domain = dict(zip(domain_indices, numbers, strict=False))
        if len(weight_by_domain) < self.domain_count:
            all_anomalies.add(
                AllocationAnomaly.OMITTED
                if has_valid_total and weight_by_domain
                else AllocationAnomaly.INCOMPLETE
            )
        if domain_indices != sorted(domain_indices):
            all_anomalies.add(AllocationAnomaly.REORDERED)
        default_weight = 0.0 if AllocationAnomaly.OMITTED in all_anomalies else nan
        weights = tuple(
            weight_by_domain.get(index, default_weight) for index in range(self.domain_count)
        )
        return _CandidateParse(weights, frozenset(all_anomalies), has_valid_total)

    def _assign_domains(
        self, items: list[DomainToken | float | str], number_count: int
    ) -> list[int] | None:
        """Return each number's domain index: [] if unspecified, `None` if inconsistent."""
        domain_indices = [item.domain_index for item in items if isinstance(item, DomainToken)]
        token_symbols = "".join(map(_get_token_symbol, items))
        if len(set(domain_indices)) < len(domain_indices):
            return None
        if not domain_indices:
            if "?" in token_symbols.strip("?") or number_count < 2:
                return None
            return list(range(number_count)) if number_count == self.domain_count else []
        known_symbols = token_symbols.replace("?", "")
        if len(domain_indices) == number_count:
            return domain_indices if re.fullmatch(r"(D1|1D)+|D+1+|1+D+", known_symbols) else None
        if len(domain_indices) > number_count:
            return _find_filled_domains(items, token_symbols)
        if (
            number_count == self.domain_count
            and "?" not in token_symbols
            and _has_aligned_names(domain_indices, token_symbols)
        ):
            return list(range(number_count))
        return None


def _get_token_symbol(item: DomainToken | float | str) -> str:
    """Return "D" for a domain, "1" for a number, and "?" for an unrecognized word."""
    return "D" if isinstance(item, DomainToken) else "1" if isinstance(item, float) else "?"


def _find_filled_domains(
    items: list[DomainToken | float | str], token_symbols: str
) -> list[int] | None:
    """Return the indices of the domains with a number in a partly filled template, or `None`."""
    if not re.fullmatch(r"(D1?)+", token_symbols):
        return None
    token_pairs = [
        (item, token_symbols[index + 1 : index + 2])
        for index, item in enumerate(items)
        if isinstance(item, DomainToken)
    ]
    if not all(
        token.has_trailing_colon or next_symbol == "1" for token, next_symbol in token_pairs
    ):
        return None
    return [token.domain_index for token, next_symbol in token_pairs if next_symbol == "1"]


def _has_aligned_names(domain_indices: list[int], token_symbols: str) -> bool:
    """Return whether the names given all precede, or all follow, the number at their own index."""
    preceding_number_counts = [
        token_symbols[:index].count("1")
        for index, symbol in enumerate(token_symbols)
        if symbol == "D"
    ]
    return domain_indices in (
        preceding_number_counts,
        [count - 1 for count in preceding_number_counts],
    )


def _has_all_weights(candidate: _CandidateParse) -> bool:
    return not any(map(isnan, candidate.weights))


def _is_valid_without_total(candidate: _CandidateParse, tokens: list[AllocationToken]) -> bool:
    """Return whether `candidate` is acceptable although it does not add up to `TOTAL_WEIGHT`.

    Without the total as confirmation, the text must have no unrecognized word or ambiguous number.
    """
    if any(isinstance(token, str) for token in tokens):
        return False
    # 1, 2 and 3 in any order are a ranking, or a list with no weights.
    if sorted(candidate.weights) == list(range(1, len(candidate.weights) + 1)):
        return False
    has_ambiguous_number = any(
        isinstance(token, NumberToken) and token.is_ambiguous for token in tokens
    )
    if has_ambiguous_number and AllocationAnomaly.LIST_MARKERS not in candidate.anomalies:
        return False
    return _has_all_weights(candidate) or 0.0 in candidate.weights


def _detect_wording_anomalies(tokens: list[AllocationToken]) -> set[AllocationAnomaly]:
    domain_tokens = [token for token in tokens if isinstance(token, DomainToken)]
    presence_by_anomaly = {
        AllocationAnomaly.IN_WORDS: any(
            isinstance(token, NumberToken) and token.is_number_word for token in tokens
        ),
        AllocationAnomaly.NO_NAMES: not domain_tokens,
        AllocationAnomaly.SPELLING: not all(token.is_exact for token in domain_tokens),
        AllocationAnomaly.LAYOUT: True,
    }
    return {anomaly for anomaly, is_present in presence_by_anomaly.items() if is_present}


def _compute_label(weights: tuple[float, ...]) -> int:
    return EVENT if all(weight > 0 for weight in weights) else NON_EVENT
