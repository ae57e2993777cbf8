"""Tests of parsing text as numbers."""

import re
from decimal import Decimal

import numpy as np
import pytest
from babel.numbers import format_decimal, get_decimal_symbol
from hypothesis import assume, given
from hypothesis import strategies as st

from engine.tables.cells import RawCells
from engine.tables.parsing.numbers import NumberCandidates


def parse_numbers(texts, decimal_mark):
    cells = RawCells.from_codes(np.arange(len(texts)), texts)
    return NumberCandidates(cells).values_by_decimal_mark[decimal_mark].tolist()


@given(
    st.lists(st.decimals(Decimal("-1e10"), Decimal("1e10"), places=4), min_size=1, max_size=8),
    st.sampled_from(["en_GB", "es_CO", "pt_BR", "pt_PT", "fr", "de_CH", "es_MX"]),
    st.booleans(),
    st.sampled_from(["{}", " {} ", "$ {}", "R${}", "{} €", "{} años", "{}km"]),
)
def test_number_formatted_by_babel_round_trips(values, locale, is_grouped, template):
    texts = [
        format_decimal(value, locale=locale, decimal_quantization=False, group_separator=is_grouped)
        for value in values
    ]
    # 1'250.000 is always read as Colombian notation for millions, never as Swiss decimals.
    assume(not any(re.search(r"['’].*\.\d{3}$", text) for text in texts))
    decimal_mark = get_decimal_symbol(locale)
    decorated_texts = [template.format(text) for text in texts]
    assert parse_numbers(decorated_texts, decimal_mark) == list(map(float, values))


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_float_repr_round_trips(value):
    assert parse_numbers([repr(value)], ".") == [value]


@given(
    st.text("0123456789.,-+e$%() '\n\u2003²", max_size=9).filter(str.strip), st.sampled_from(".,")
)
def test_arbitrary_text_never_parses_to_infinity(text, decimal_mark):
    assert not np.isinf(parse_numbers([text], decimal_mark)).any()


@given(st.lists(st.integers(0, 99), min_size=3, max_size=3), st.sampled_from([",", ", ", " ", "-"]))
def test_list_of_allocation_weights_parses_to_nan(weights, separator):
    text = separator.join(map(str, weights))
    assert np.isnan([parse_numbers([text], decimal_mark) for decimal_mark in ".,"]).all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [("(1,200.50)", -1200.5), ("-$5", -5), ("−3", -3), (".5", 0.5), ("1.5E+03", 1500), ("3º", 3)],
)
def test_accounting_scientific_and_ordinal_notations_parse_to_their_value(text, expected):
    assert parse_numbers([text], ".") == [expected]


@pytest.mark.parametrize("text", ["10A", "2 mil", "5+", "1,23,4", "0,123", "1-2", "(5", "inf"])
def test_invalid_number_with_decimal_point_parses_to_nan(text):
    assert np.isnan(parse_numbers([text], "."))
