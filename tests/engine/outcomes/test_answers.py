"""Tests of `AllocationParser` on free-text answers."""

from math import isnan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.outcomes.outcome import EVENT, NON_EVENT, UNKNOWN
from engine.outcomes.rules.allocation_domains import DEFAULT_DOMAINS, infer_default_domains
from engine.outcomes.rules.allocation_parser import AllocationParser

PARSER = AllocationParser(DEFAULT_DOMAINS["es"])


@pytest.mark.parametrize(
    ("text", "expected_weights"),
    [
        ("20% personal, 50% socioeconómico y 30% académico", (20, 50, 30)),
        ("70 académico 30 personal", (30, 0, 70)),
        ("Personal 30, 40 socioeconómico, académico 30", (30, 40, 30)),
        ("personal, académico, socioeconómico: 10, 20, 70", (10, 70, 20)),
        ("50/50/0", (50, 50, 0)),
        ("0.5/5/10", (0.5, 5, 10)),
        ("30-40-30", (30, 40, 30)),
        ("30.40.30", (30, 40, 30)),
        ("30\n40\n30", (30, 40, 30)),
        ("-30\n-40\n-30", (30, 40, 30)),
        ("30+40+30=100", (30, 40, 30)),
        ("30, 40 y 30. Total: 100%", (30, 40, 30)),
        ("50,50,0", (50, 50, 0)),
        ("100,0,0", (100, 0, 0)),
        ("0,5,95", (0, 5, 95)),
        ("30,40 y 30", (30, 40, 30)),
        ("33,3,33,3,33,4", (33.3, 33.3, 33.4)),
        ("33,3/33,3/33,4", (33.3, 33.3, 33.4)),
        ("33.3,33.3,33.4", (33.3, 33.3, 33.4)),
        ("0.3 0.4 0.3", (30, 40, 30)),
        (".5 .5 0", (50, 50, 0)),
        ("1/2, 1/4, 1/4", (50, 25, 25)),
        ("Personal 0,7 académico 0,3", (70, 0, 30)),
        ("Personal: cero, Socioeconómico: 60, Académico: cuarenta", (0, 60, 40)),
        ("Pessoal: nenhum; socioeconômico: 50; acadêmico: 50", (0, 50, 50)),
        ("Academic 25 percent, socio-economic 25 percent, personal 50 per cent", (50, 25, 25)),
        ("Factores económicos 100%", (0, 100, 0)),
        ("Personal: , Socioeconómico: 50, Académico: 50", (0, 50, 50)),
        ("Personal: 50\nSocioeconómico: -\nAcadémico: 50", (50, 0, 50)),
        ("A: 20 P: 30 S: 50", (30, 50, 20)),
        ("a) 10 b) 20 c) 70", (10, 20, 70)),
        ("1. 50 2. 50 3. 0", (50, 50, 0)),
        ("1.50 2.50 3.0", (50, 50, 0)),
        ("1) 60 3) 40", (60, 0, 40)),
        ("1. Académico 70 2. Personal 30", (30, 0, 70)),
        ("1) 50 2) 50 3) 50", (50, 50, 50)),
        ("Personal (30), Socioeconómico (30), Académico (30)", (30, 30, 30)),
        ("personal30socioeconomico40academico30", (30, 40, 30)),
        ("Personal:30,Socioeconómico:0,Académico:70.", (30, 0, 70)),
        ("pers 10 soc 20 acad 70", (10, 20, 70)),
        ("Creo que 30, 40, 30", (30, 40, 30)),
        ("Personal 30, 40, 30", (30, 40, 30)),
        ("Personal: 30, Socioeconómico: 10, Académico: 110", (30, 10, 110)),
    ],
)
def test_free_text_answer_parses_to_expected_weights_and_label(text, expected_weights):
    answer = PARSER.parse_audited(text)
    assert answer.weights == pytest.approx(expected_weights)
    assert answer.label == (EVENT if all(expected_weights) else NON_EVENT)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "no sé",
        "100",
        "0",
        "30 40",
        "33,3 40",
        "25 25 25 25",
        "Personal 30, Académico 40",
        "Personal 49, Académico 50",
        "Personal 30, Salud 40, Académico 30",
        "Personal y académico 50, socioeconómico 50",
        "Personal: mucho, Socioeconómico: 50, Académico: 50",
        "Personal 30, Personal 40, Académico 30",
        "Personal 20-30, Socioeconómico 40, Académico 30",
        "Personal: -10, Socioeconómico: 60, Académico: 50",
        "Tengo 2 hijos, 1 trabajo y 5 materias",
        "noventa y cinco y cinco",
        "1) 2) 3)",
        "1. Académico 2. Personal 3. Socioeconómico",
        "1980-10-10",
        "1," * 500,
    ],
)
def test_ambiguous_answer_is_labelled_unknown(text):
    assert PARSER.parse_audited(text).label == UNKNOWN


@pytest.mark.parametrize("text", ["50 y 50", "70/30", "50,50"])
def test_two_unnamed_weights_summing_to_100_are_a_non_event_with_nan_weights(text):
    answer = PARSER.parse_audited(text)
    assert answer.label == NON_EVENT
    assert all(map(isnan, answer.weights))


def test_custom_domains_with_shared_words_and_digits_are_matched():
    parser = AllocationParser(("Salud física", "Salud mental", "Covid-19", "Trabajo"))
    text = "trabjo 10, covid-19: 20, salud mental 30, fisica 40"
    assert parser.parse_audited(text).weights == (40, 30, 20, 10)
    assert parser.parse_audited("10,20,30,40").weights == (10, 20, 30, 40)


@pytest.mark.parametrize("language", DEFAULT_DOMAINS)
def test_default_domains_match_the_language_of_the_answers(language):
    domain_names = DEFAULT_DOMAINS[language]
    answer_counts = [(" 1, ".join(domain_names), 3), ("30 40 30", 9)]
    assert infer_default_domains("x", answer_counts) == domain_names


@st.composite
def draw_weights(draw, steps_per_point=1):
    """Draw three weights that sum to 100, each a multiple of `1 / steps_per_point`."""
    cut_points = sorted(
        draw(st.lists(st.integers(0, 100 * steps_per_point), min_size=2, max_size=2))
    )
    parts = (cut_points[0], cut_points[1] - cut_points[0], 100 * steps_per_point - cut_points[1])
    return tuple(part / steps_per_point for part in parts)


@given(
    weights=st.one_of(draw_weights(), draw_weights(steps_per_point=10)),
    domain_names=st.sampled_from(list(DEFAULT_DOMAINS.values())),
    domain_order=st.permutations(range(3)),
    template=st.sampled_from(
        ["{n}: {w}", "{n} {w}%", "{w}% {n}", "{n}={w}", "{n} - {w}", "{w} {n}"]
    ),
    separator=st.sampled_from([", ", "; ", " ", "\n", " / ", " y ", ","]),
    decimal_mark=st.sampled_from(".,"),
    convert_case=st.sampled_from([str, str.upper, str.lower]),
    should_omit_zeros=st.booleans(),
)
def test_named_weights_round_trip_in_any_layout(
    weights,
    domain_names,
    domain_order,
    template,
    separator,
    decimal_mark,
    convert_case,
    should_omit_zeros,
):
    parts = [
        template.format(
            n=convert_case(domain_names[index]), w=f"{weights[index]:g}".replace(".", decimal_mark)
        )
        for index in domain_order
        if weights[index] or not should_omit_zeros
    ]
    assert PARSER.parse_audited(separator.join(parts)).weights == pytest.approx(weights)


@given(draw_weights(), st.sampled_from([",", ", ", " ", "/", "-", " - ", ";", "\n", "% "]))
def test_unnamed_weights_round_trip_with_any_separator(weights, separator):
    text = separator.join(f"{weight:g}" for weight in weights)
    assert PARSER.parse_audited(text).weights == weights


@given(draw_weights(), st.integers(0, 2), st.integers(1, 7))
def test_domain_name_with_a_deleted_letter_is_still_matched(weights, domain_index, letter_index):
    domain_names = list(DEFAULT_DOMAINS["es"])
    name = domain_names[domain_index]
    domain_names[domain_index] = name[:letter_index] + name[letter_index + 1 :]
    text = ", ".join(f"{domain_names[index]} {weights[index]:g}" for index in (2, 0, 1))
    assert PARSER.parse_audited(text).weights == weights


@given(st.one_of(st.text(), st.text("0123456789.,/-)%: \npsay")))
def test_arbitrary_text_is_an_event_exactly_when_all_weights_are_positive(text):
    for answer in (
        PARSER.parse_literal(text),
        PARSER.parse_positional(text),
        PARSER.parse_audited(text),
    ):
        assert (answer.label == EVENT) == all(weight > 0 for weight in answer.weights)
