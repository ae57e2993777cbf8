"""Tests of category levels, ordinal scales, misspellings and multi-select columns."""

import pytest

from engine.config.study import ColumnType
from engine.tables.inference.misspellings import find_misspellings
from tests.engine.tables.table_helpers import (
    get_column_names,
    get_finding,
    get_finding_codes,
    get_texts,
    load_table,
    load_with_fix,
)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["b", "Á ", "a", "a", "B", "B"], ["B", "a", "a", "a", "B", "B"]),
        (
            ["Sí", "S", "yes", "N", "não", "Sí", "não"],
            ["Sí", "Sí", "Sí", "não", "não", "Sí", "não"],
        ),
        (["M", "F", "No", "falso", "No"], ["M", "F", "No", "No", "No"]),
        (["N", "S", "E", "Sí"], ["N", "S", "E", "Sí"]),
        (["A", "A+", "None", "NA"], ["A", "A+", "None", ""]),
    ],
)
def test_equivalent_spellings_share_a_level_in_any_row_order(file_factory, cells, expected):
    assert get_texts(file_factory.load_column(cells)) == expected
    reversed_column = file_factory.load_column(cells[::-1])
    assert reversed_column.values.levels == file_factory.load_column(cells).values.levels


def test_na_among_country_codes_is_not_missing(file_factory):
    column = file_factory.load_column(["NA", "ZA", "BW", "AO", "MZ", "ZM", "ZW", "PT", "BR"])
    assert not column.missing_mask.any()


def test_configured_missing_markers_override_the_defaults(file_factory):
    column = file_factory.load_column(
        ["Unknown", "Left", "pendiente"], missing=["Pendiente"], not_missing=["unknown"]
    )
    assert get_texts(column) == ["Unknown", "Left", ""]


@pytest.mark.parametrize(
    "scale",
    [
        ["Low", "Medium", "High"],
        ["Muy bajo", "Bajo", "Medio-alto", "Alto"],
        ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"],
        ["Discordo totalmente", "Discordo", "Concordo parcialmente", "Concordo"],
        ["Nunca", "A veces", "Casi siempre", "Siempre"],
        ["Menos de 18", "18 a 25 años", "26 a 100 años", "Más de 100"],
        ["Até R$ 900", "De R$ 901 a R$ 2.000", "Acima de R$ 2.000"],
        ["0", "2", "10 or more"],
        ["Primero", "Segundo", "Cuarto"],
    ],
)
def test_known_ordinal_scale_gets_ordered_levels(file_factory, scale):
    column = file_factory.load_column(sorted(scale) * 3)
    assert (column.is_ordered, column.values.levels) == (True, scale)


def test_unknown_scale_is_unordered_unless_an_order_is_configured(file_factory):
    cells = ["Low", "High", "Coast"]
    assert not file_factory.load_column(cells).is_ordered
    table = load_table(file_factory.create_column_config(cells, order=["low", "Coast"]))
    assert table.get_column("x").values.levels == ["Low", "Coast", "High"]
    assert get_finding_codes(table) == ["incomplete_order"]


@pytest.mark.parametrize(
    "pair",
    [
        *(("Activo", "Inactivo"), ("Male", "Female"), ("Employed", "Unemployed")),
        *(("Desertó", "No desertó"), ("Aprobado", "Reprobado"), ("Típico", "Atípico")),
        *(("Cálculo I", "Cálculo II"), ("Grupo A", "Grupo B"), ("Nivel 1", "Nivel 2")),
        *(("Con beca", "Sin beca"), ("Com bolsa", "Sem bolsa"), ("Grade A", "Grade A-")),
        *(("Microeconomía", "Macroeconomía"), ("1.5", "15"), ("Zona norte", "Zona oeste")),
    ],
)
def test_find_misspellings_ignores_similar_values_with_different_meanings(pair):
    assert find_misspellings(pair, [50, 1]) == find_misspellings(pair, [1, 50]) == {}


@pytest.mark.parametrize(
    "pair",
    [
        ("Retirado", "Retriado"),
        ("Part-time", "Part time"),
        ("Left", "Left."),
        ("Ing. civil", "Ing. civl"),
    ],
)
def test_find_misspellings_maps_a_rare_typo_to_the_frequent_value(pair):
    assert find_misspellings(pair, [50, 1]) == {pair[1]: pair[0]}


def test_level_merges_are_transitive_and_keep_raw_values(file_factory):
    column = file_factory.load_column(["a", "B", "c", "d"], merges={"A": "b", "b": "c"})
    assert (get_texts(column), column.raw_values.levels) == (
        ["c", "c", "c", "d"],
        ["a", "B", "c", "d"],
    )
    assert len(file_factory.load_column(["a", "b"], merges={"a": "b", "b": "a"}).values.levels) == 1


def test_identifiers_in_scientific_notation_are_reported_as_rounded(file_factory):
    cells = ["1,23457E+11", "1,23458E+11", "123456789"]
    table = load_table(file_factory.create_column_config(cells, "Documento"))
    assert get_finding(table, "rounded_identifiers").cells == ("B2", "B3")


@pytest.mark.parametrize("separator", [", ", ";"])
def test_multi_select_answers_expand_to_one_column_per_option(file_factory, separator):
    answers = [["Work"], ["Money", "Work"], ["money"], [], ["Health (own, family)", "Money"]] * 2
    config = file_factory.create_column_config(
        [separator.join(answer) for answer in answers], "Why"
    )
    table = load_table(config)
    assert get_column_names(table) == [
        "id",
        "Why",
        "Why: Health (own, family)",
        "Why: Money",
        "Why: Work",
    ]
    assert table.get_column("Why").column_type is ColumnType.TEXT
    money_column = table.get_column("Why: Money")
    assert get_texts(money_column)[:5] == ["no", "yes", "yes", "", "yes"]
    assert (money_column.is_added, money_column.derived_from) == (True, "Why")
    assert get_column_names(load_with_fix(config, "tick_all")) == ["id", "Why"]


def test_configured_multi_select_expands_numeric_options(file_factory):
    table = load_table(file_factory.create_column_config(["1;2", "2;3"], tick_all=True))
    assert get_column_names(table)[2:] == ["x: 1", "x: 2", "x: 3"]


def test_multi_select_option_containing_a_comma_is_not_split(file_factory):
    answers = ["Money", "Health", "Work, hours", "Money, Work, hours", "Health, Money"] * 2
    table = load_table(file_factory.create_column_config(answers))
    assert get_column_names(table)[2:] == ["x: Health", "x: Money", "x: Work, hours"]


def test_blanks_default_to_no_beside_check_marks_and_to_missing_beside_yes(file_factory):
    config = file_factory.create_column_config(["X", "", "x", "X"])
    assert get_texts(load_table(config).get_column("x")) == ["X", "no", "X", "X"]
    fixed_table = load_with_fix(config, "blanks_read_as_no")
    assert get_texts(fixed_table.get_column("x")) == ["X", "", "X", "X"]
    config = file_factory.create_column_config(["Y", "", "Y"])
    assert get_texts(load_table(config).get_column("x")) == ["Y", "", "Y"]
    assert get_texts(load_with_fix(config, "only_yes").get_column("x")) == ["Y", "no", "Y"]
