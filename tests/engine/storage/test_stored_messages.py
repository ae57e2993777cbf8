"""Stored messages stay translated after their templates leave the catalogue."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace

import pytest

from engine.core import messages
from engine.core.messages import Catalogue, Message, find_translation, render_text
from engine.storage.study_file import decode_study, encode_study
from tests.engine.storage.studies import (
    FORMAT_1_PATHS,
    decode_fixture,
    read_manifest,
    replace_benchmark,
    replace_manifest,
    round_trip_study,
)

SINGULAR, PLURAL = "{count} row of {name}", "{count} rows of {name}"
TRANSLATED_FORMS = {
    "es": ("{count} fila de {name}", "{count} filas de {name}"),
    "pt": ("{count} linha de {name}", "{count} linhas de {name}"),
}
CATALOGUES = {
    language: Catalogue({(SINGULAR, PLURAL): forms}) for language, forms in TRANSLATED_FORMS.items()
}


@pytest.fixture
def set_catalogues(monkeypatch):
    def patch_loader(catalogues):
        monkeypatch.setattr(
            messages, "load_translations", lambda language: catalogues.get(language, Catalogue())
        )

    return patch_loader


@pytest.fixture
def content(set_catalogues):
    """A study saved with `CATALOGUES`, with one failure message for each of 1, 2 and 3 rows."""
    set_catalogues(CATALOGUES)
    failures = {
        str(count): Message(SINGULAR, {"count": count, "name": "A"}, PLURAL, count)
        for count in (1, 2, 3)
    }
    return encode_study(replace_benchmark(decode_fixture("xgboost"), failures=failures))


def get_failures(study):
    (run,) = study.runs.values()
    return run.analysis.benchmark.failures


def render_in_each_language(message):
    return [render_text(message, language) for language in ("en", "es", "pt")]


def iter_messages(value):
    if isinstance(value, Message):
        yield value
    if is_dataclass(value):
        value = tuple(getattr(value, field.name) for field in fields(value))
    if isinstance(value, Mapping | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from iter_messages(item)


def test_message_is_translated_without_the_catalogue_even_after_another_save(
    content, set_catalogues
):
    set_catalogues({})
    failures = get_failures(round_trip_study(decode_study(content, "study")))
    assert render_in_each_language(failures["1"]) == ["1 row of A", "1 fila de A", "1 linha de A"]
    assert render_in_each_language(failures["2"]) == [
        "2 rows of A",
        "2 filas de A",
        "2 linhas de A",
    ]
    redacted = replace(failures["1"], parameters={"count": 1, "name": "B"})
    assert render_text(redacted, "es") == "1 fila de B"


def test_current_translation_takes_precedence(content, set_catalogues):
    set_catalogues({"es": Catalogue({(SINGULAR, PLURAL): ("un registro", "{count} registros")})})
    assert render_text(get_failures(decode_study(content, "study"))["2"], "es") == "2 registros"


def test_reworded_plural_does_not_match_a_stored_message(content, set_catalogues):
    set_catalogues({"es": Catalogue({(SINGULAR, "{count} rows in {file}"): ("{file}", "{file}")})})
    assert render_text(get_failures(decode_study(content, "study"))["2"], "es") == "2 filas de A"


def test_stored_translations_are_not_part_of_equality(content):
    expected = Message(SINGULAR, {"count": 2, "name": "A"}, PLURAL, 2)
    assert {get_failures(decode_study(content, "study"))["2"]} == {expected}


def test_each_plural_form_is_stored_once(content):
    templates = read_manifest(content)["templates"]
    spanish = [entry["translations"]["es"] for entry in templates if entry["text"] == SINGULAR]
    assert spanish == list(TRANSLATED_FORMS["es"])


@pytest.mark.parametrize("name", FORMAT_1_PATHS)
def test_format_1_messages_are_translated_without_the_catalogue(name, set_catalogues):
    set_catalogues({})
    study = round_trip_study(decode_fixture(name))
    analyses = [run.analysis for run in study.runs.values()]
    records = (
        study.description,
        *((a.prepared_data, a.plan.splits, a.plan.final_split) for a in analyses),
    )
    stored_messages = list(iter_messages(records))
    assert stored_messages
    for message in stored_messages:
        assert find_translation(message, "es"), message.template
        assert find_translation(message, "pt"), message.template
        assert all(render_in_each_language(message))


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (0, ["X. Look at rows 7.", "X. Revise las filas 7.", "X. Veja a linha 7."]),
        (1, ["X. Look at row 7.", "X. Revise la fila 7.", "X. Veja a linha 7."]),
        (2, ["X. Look at rows 7.", "X. Revise las filas 7.", "X. Veja as linhas 7."]),
    ],
)
def test_format_1_plural_forms_follow_each_language(count, expected, set_catalogues):
    set_catalogues({})
    content = FORMAT_1_PATHS["descriptive"].read_bytes()
    manifest = read_manifest(content)
    manifest["described"]["outcome"]["definition"] = {
        "is": "message",
        "template": "{message} Look at row {cells}.",
        "plural": "{message} Look at rows {cells}.",
        "parameters": {"is": "map", "items": [["message", "X."], ["cells", ["7"]]]},
        "count": count,
    }
    study = decode_study(replace_manifest(content, manifest), "edited")
    assert render_in_each_language(study.description.prepared_data.outcome.definition) == expected
