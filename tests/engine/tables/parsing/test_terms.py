"""Tests of parsing text as academic terms."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.tables.parsing.terms import extract_term_text, parse_terms

# Pairs of format templates for a year's first and second terms. Field 0 is the year; fields 1 and 2
# are the last two digits of the next year and of the year itself.
NUMBERED_TEMPLATES = [
    *(
        (f"{{0}}{separator}1", f"{{0}}{separator}2")
        for separator in ("-", ".", ",", "/", "_", " ", "", "-0", "S", " - ")
    ),
    ("{0}-I", "{0}-II"),
    ("{0:,}.1", "{0:,}.2"),
    ("1/{0}", "2/{0}"),
    ("1S{0}", "2S{0}"),
    ("1º semestre de {0}", "2.º Semestre {0}"),
    ("1er sem. {0}", "2do sem. {0}"),
    ("Primer semestre de {0}", "SEGUNDO  SEMESTRE {0}"),
    ("Semester 1, {0}", "2nd semester {0}"),
]
OTHER_TEMPLATES = [
    ("{0}B", "{0}J"),
    ("{0}-A", "{0}-B"),
    ("{0}10", "{0}20"),
    ("Spring {0}", "Fall {0}"),
    ("{0}S", "{0}F"),
    ("SP{2:02}", "FA{2:02}"),
    ("Ene-Jun {0}", "Ago-Dic {0}"),
    ("{0}/{1:02} S1", "{0}/{1:02} S2"),
    ("Autumn {0}/{1:02}", "Spring {0}/{1:02}"),
]
TERM_LISTS = st.lists(
    st.tuples(st.integers(1985, 2045), st.integers(0, 1)), min_size=1, max_size=12
)


def format_term(templates, year, semester_index):
    return templates[semester_index].format(year, (year + 1) % 100, year % 100)


def compute_dense_ranks(items):
    return [sorted(set(items)).index(item) for item in items]


@given(TERM_LISTS, st.sampled_from(NUMBERED_TEMPLATES + OTHER_TEMPLATES))
def test_parsed_terms_sort_chronologically(terms, templates):
    terms = [*terms, (2020, 0), (2020, 1)]
    texts = [format_term(templates, *term) for term in terms]
    assert compute_dense_ranks(parse_terms(texts)) == compute_dense_ranks(terms)


@given(st.integers(2002, 2045), st.integers(0, 1))
def test_numbered_spellings_of_a_term_parse_to_the_same_value(year, semester_index):
    texts = [format_term(templates, year, semester_index) for templates in NUMBERED_TEMPLATES]
    assert set(parse_terms(texts)) == {(year, semester_index + 1, "number")}


@given(
    st.lists(st.integers(1985, 2045), min_size=1),
    st.sampled_from(["{0}/{1:02}", "{0}-{2}", "{0}-{1:02}"]),
)
def test_academic_year_parses_to_its_start_year(years, template):
    terms = parse_terms([template.format(year, (year + 1) % 100, year + 1) for year in years])
    assert terms == [(year, 0, "year") for year in years]


@given(st.lists(st.text("0129-/. IVsñ²", max_size=10)))
def test_arbitrary_text_parses_to_none_or_a_term_in_the_year_range(texts):
    assert all(term is None or 1970 <= term.year <= 2069 for term in parse_terms(texts))


@pytest.mark.parametrize(
    "text", ["18-19", "2000-01-01", "03/04/23", "1500-2000", "2020 Nursing", "12"]
)
def test_non_term_text_parses_to_none(text):
    assert parse_terms([text]) == [None]


def test_extract_term_text_returns_the_term_in_a_file_name_or_none():
    assert extract_term_text("matricula_2023-1 final") == "2023-1"
    assert extract_term_text("north campus") is None
