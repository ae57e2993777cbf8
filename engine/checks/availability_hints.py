"""Inference of a column's availability time from its name."""

import re
from functools import lru_cache

from engine.config.study import AvailabilityTime, get_time_after_terms
from engine.tables.parsing.terms import NUMBER_BY_ORDINAL_WORD
from engine.tables.vocabulary import RETENTION_PATTERN, compile_keywords, normalize_words

_ORDINAL_VALUES = NUMBER_BY_ORDINAL_WORD | {"i": 1, "ii": 2, "iii": 3, "iv": 4}
_ORDINAL_REGEX = rf"(0?[1-9]|1[0-2]|{'|'.join(_ORDINAL_VALUES)})"
_PERIOD_REGEX = (
    r"(sem|semest(?:er|re)|term|periodo?|trimest(?:er|re)|cuatrimestre|quarter|ciclo|year|ano)"
)
_ORDINAL_SUFFIX_REGEX = r"(?: (?:st|nd|rd|th|er|ro|do|to|o|a))?"
_ORDINAL_FIRST_PATTERN = re.compile(rf"\b{_ORDINAL_REGEX}{_ORDINAL_SUFFIX_REGEX} {_PERIOD_REGEX}\b")
_PERIOD_FIRST_PATTERN = re.compile(rf"\b{_PERIOD_REGEX} {_ORDINAL_REGEX}\b|\b(s) ([1-9])\b")
# What a term of study produces.
RESULT_PATTERN = compile_keywords(
    "[cs]?gpa grades? marks? average avg credits? hours hrs units ects courses attendance absences "
    "fail* passed notas? calificacion* promedio media creditos horas materias asignaturas "
    "asistencia inasistencias faltas aprobad[oa]s reprobad[oa]s disciplinas frequencia "
    "aprovad[oa]s reprovad[oa]s rendimiento rendimento"
)
# Keywords that tie a value to admission, to earlier education, or to life outside the institution.
BEFORE_ENTRY_PATTERN = compile_keywords(
    "entry entrance admission* admit* initial previous* prev prior pre school hs secondary bridge "
    "transfer* placement sat act parent* mother father family household income work* job employ* "
    "commut* travel sleep week* daily required "
    "ingreso admision inicial previ[oa]s? anterior* colegio escuela bachiller* secundaria "
    "preparatoria prepa ensenanza_media homologad* convalidad* padres? madre familia* hogar "
    "trabaj* laboral* semana* requerid* "
    "ingresso admissao entrada escola ensino_medio enem vestibular aproveitad* pais? mae renda "
    "trabalh* exigid*"
)
# The term of an academic year that starts in autumn.
_TERM_NUMBER_BY_SEASON = {
    **dict.fromkeys(("fall", "autumn", "otono", "outono"), 1),
    **dict.fromkeys(("winter", "invierno", "inverno", "spring", "primavera"), 2),
    **dict.fromkeys(("summer", "verano", "verao"), 3),
}
# Groups: the year of study, if given, and the season.
_SEASON_PATTERN = re.compile(
    rf"\b(?:{_ORDINAL_REGEX}{_ORDINAL_SUFFIX_REGEX} )?({'|'.join(_TERM_NUMBER_BY_SEASON)})\b"
)
_ABBREVIATED_PERIOD_PATTERN = re.compile(r"\b(t|y|yr) ([1-9])\b")
_YEAR_WORDS = ("year", "ano", "y", "yr")


@lru_cache(maxsize=8192)
def infer_availability_time(column_name: str) -> AvailabilityTime | None:
    """Return the time implied by a name such as "Grade, 2nd semester", or None if there is none.

    A year counts as two terms. If the name mentions several periods, the latest applies.
    """
    words = normalize_words(column_name)
    ordinal_period_pairs = _ORDINAL_FIRST_PATTERN.findall(words) or [
        (ordinal or digit, period or letter)
        for period, ordinal, letter, digit in _PERIOD_FIRST_PATTERN.findall(words)
    ]
    term_numbers = [
        _parse_ordinal(ordinal) * (2 if period in _YEAR_WORDS else 1)
        for ordinal, period in ordinal_period_pairs
    ] or _find_result_term_numbers(words)
    return get_time_after_terms(max(term_numbers)) if term_numbers else None


def _find_result_term_numbers(words: str) -> list[int]:
    """Return the terms of the seasons and abbreviations, such as "T2", that date a result.

    In other names, such as "Spring entrant" or "T2 diabetes", they do not denote a period of study.
    """
    is_result = RESULT_PATTERN.search(words) or RETENTION_PATTERN.search(words)
    if not is_result or BEFORE_ENTRY_PATTERN.search(words):
        return []
    return [
        _TERM_NUMBER_BY_SEASON[season] + 2 * (_parse_ordinal(ordinal or "1") - 1)
        for ordinal, season in _SEASON_PATTERN.findall(words)
    ] + [
        int(digit) * (2 if period in _YEAR_WORDS else 1)
        for period, digit in _ABBREVIATED_PERIOD_PATTERN.findall(words)
    ]


def _parse_ordinal(ordinal: str) -> int:
    return _ORDINAL_VALUES.get(ordinal) or int(ordinal)


def is_available_after(
    availability_time: AvailabilityTime | None, reference_time: AvailabilityTime
) -> bool:
    """Return whether `availability_time` is known and strictly later than `reference_time`."""
    return (
        availability_time is not None
        and availability_time.completed_term_count > reference_time.completed_term_count
    )
