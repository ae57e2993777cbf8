"""Tests of short term codes and placeholder dates."""

from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.tables.parsing.dates import is_placeholder_date
from engine.tables.parsing.terms import extract_term_text, parse_terms

DATE_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d-%b-%Y", "%Y-%m-%d %H:%M:%S.%f"]


@pytest.mark.parametrize(
    "texts",
    [
        ["19901", "19903", "19904", "19911"],
        ["2013B", "2013J", "2014B"],
        ["0997", "2003", "2007", "2013", "2017", "2023", "2037", "2047", "2057", "2077", "2087"],
        ["S22"],
        ["F99", "W00", "S00", "U00", "F00"],
        ["2024 - 2025 CI", "2024 - 2025 CII", "2024 - 2025 ING1A", "2025 - 2026 CI"],
        ["Spring 2019", "Summer II 2019", "Fall 2019"],
    ],
)
def test_codes_in_chronological_order_parse_to_increasing_terms(texts):
    terms = parse_terms(texts)
    assert None not in terms
    assert terms == sorted(set(terms))


@pytest.mark.parametrize(
    "texts",
    [["S01", "S02", "S03"], ["F10", "F32", "F20"], ["1200", "2350", "1101"], ["A18", "F18"]],
)
def test_sections_diagnoses_and_amounts_are_not_terms(texts):
    assert not any(parse_terms(texts))


def test_serial_number_in_a_file_name_is_not_a_term():
    assert extract_term_text("export 2187") is None


@settings(derandomize=True)
@given(st.datetimes(datetime(1901, 1, 1), datetime(2098, 1, 1)), st.sampled_from(DATE_FORMATS))
def test_real_date_is_not_a_placeholder(moment, date_format):
    assert not is_placeholder_date(moment.strftime(date_format))


@pytest.mark.parametrize("date_format", DATE_FORMATS)
@pytest.mark.parametrize("fields", [(9999, 12, 31), (2099, 12, 31), (4712, 12, 31)])
def test_far_date_is_a_placeholder(fields, date_format):
    assert is_placeholder_date(datetime(*fields).strftime(date_format))
