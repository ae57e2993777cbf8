"""Default domains of an allocation question, and fuzzy matching of domain names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from rapidfuzz.distance import OSA

from engine.core.messages import Language
from engine.core.text_normalization import normalize_text

DEFAULT_DOMAINS: dict[Language, tuple[str, ...]] = {
    "en": ("Personal", "Socioeconomic", "Academic"),
    "es": ("Personal", "Socioeconómico", "Académico"),
    "pt": ("Pessoal", "Socioeconômico", "Acadêmico"),
}
_SYNONYMS = (
    "personal pessoal pessoais",
    "socioeconomico socioeconomic economico economic financial financiero financeiro social",
    "academico academic",
)
_HEADER_LANGUAGE_REGEXES: dict[Language, str] = {
    "es": r"\b(reparto|reparta|distribuya|distribucion|asign\w+|puntos|porcentaje|y|los|las)\b",
    "pt": r"\b(distribua|\w+cao|pontos|porcentagem|percentual|os|fatores)\b",
}
# Words that can occur between the weights without changing their meaning.
STOP_WORD_PATTERN = re.compile(
    r"y|e|and|a|al|ao|aos|as|o|os|el|la|las|lo|los|de|del|do|dos|da|das|en|em|para|por|con|com"
    r"|un|um|es|son|the|to|for|of|on|in|is|percent|pct|pts?|puntos?|pontos?|points?|pesos?"
    r"|fac?tor(es|s)?|motivos?|razon(es)?|razoes|reasons?|aspec?tos?|causas?|causes?|ambitos?"
)
WORD_REGEX = r"[^\W\d_]+"
_MIN_SIMILARITY = 0.7


def infer_default_domains(header: str, answer_counts: Iterable[tuple[str, int]]) -> tuple[str, ...]:
    """Return the three default domains in the language of the answers or, on a tie, of `header`.

    `answer_counts` holds each distinct answer and its row count.
    """
    pattern_by_language = {
        language: re.compile(rf"\b({'|'.join(names)})\b", re.IGNORECASE)
        for language, names in DEFAULT_DOMAINS.items()
    }
    votes: Counter[Language] = Counter()
    for text, row_count in answer_counts:
        for language, pattern in pattern_by_language.items():
            votes[language] += row_count * len(pattern.findall(text))
    header_languages = [
        language
        for language, regex in _HEADER_LANGUAGE_REGEXES.items()
        if re.search(regex, normalize_text(header))
    ]
    best_language = max(
        DEFAULT_DOMAINS, key=lambda language: (votes[language], language in header_languages)
    )
    return DEFAULT_DOMAINS[best_language]


class DomainMatcher:
    """Matches a word to a domain name, also if it is inflected, abbreviated or misspelt."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        self.index_by_phrase = {normalize_text(name): index for index, name in enumerate(names)}
        words_by_domain = [re.findall(WORD_REGEX, normalize_text(name)) for name in names]
        spellings = [_expand_spellings(words) for words in words_by_domain]
        word_counts = Counter(word for words in spellings for word in words)
        self._shared_words = {word for word, count in word_counts.items() if count > 1}
        self._spellings = [words - self._shared_words for words in spellings]
        self._match_cache: dict[str, int | None] = {}
        initial_counts = Counter(words[0][0] for words in words_by_domain if words)
        self.index_by_initial = {
            words[0][0]: index
            for index, words in enumerate(words_by_domain)
            if words and initial_counts[words[0][0]] == 1
        }
        if (
            "s" in self.index_by_initial
            and "socioeconomic" in spellings[self.index_by_initial["s"]]
        ):
            self.index_by_initial["se"] = self.index_by_initial["s"]

    def __len__(self) -> int:
        return len(self.names)

    def is_stop_word(self, word: str) -> bool:
        """Return whether `word` is a stop word or is shared by several domain names."""
        return word in self._shared_words or STOP_WORD_PATTERN.fullmatch(word) is not None

    def find_domain_index(self, word: str) -> int | None:
        """Return the index of the one domain that best matches the normalized `word`, or `None`."""
        if word not in self._match_cache:
            scores = [
                max((_compute_similarity(word, spelling) for spelling in spellings), default=0.0)
                for spellings in self._spellings
            ]
            best_score = max(scores)
            is_unique_match = best_score >= _MIN_SIMILARITY and scores.count(best_score) == 1
            self._match_cache[word] = (
                scores.index(best_score)
                if is_unique_match and not self.is_stop_word(word)
                else None
            )
        return self._match_cache[word]


def _expand_spellings(words: Sequence[str]) -> set[str]:
    """Return the accepted spellings of a name: its words, their concatenation and synonyms."""
    joined_name = "".join(words)
    spellings = {joined_name, *(word for word in words if not STOP_WORD_PATTERN.fullmatch(word))}
    for synonyms in _SYNONYMS:
        if joined_name in synonyms.split()[:2]:
            spellings.update(synonyms.split())
    return spellings


def _compute_similarity(word: str, spelling: str) -> float:
    """Return a score from 0 to 1. A prefix needs 3 letters to match, and a misspelling 5."""
    if len(word) < 3:
        return 0.0
    if word == spelling:
        return 1.0
    if spelling.startswith(word) or word in (spelling + "s", spelling + "es"):
        return 0.9
    return OSA.normalized_similarity(word, spelling) if len(word) >= 5 else 0.0
