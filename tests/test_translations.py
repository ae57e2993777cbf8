import re
from string import Formatter

import pytest
from babel.messages import pofile

from engine.core.messages import _, render_text
from tools.update_translations import (
    CATALOGUE_LOCALES,
    extract_source_messages,
    get_catalogue_path,
)

UPDATE_HINT = "run `python -m tools.update_translations` and fill in the new messages"


def list_plural_forms(text):
    return [text] if isinstance(text, str) else list(text)


def get_placeholders(template):
    return {(name, spec) for _text, name, spec, _conversion in Formatter().parse(template) if name}


@pytest.fixture(scope="module")
def source_messages():
    return {message for _path, message in extract_source_messages()}


@pytest.fixture(scope="module", params=CATALOGUE_LOCALES)
def catalogue(request):
    with get_catalogue_path(request.param).open("rb") as stream:
        return [message for message in pofile.read_po(stream) if message.id]


def test_catalogue_translates_exactly_the_source_messages(source_messages, catalogue):
    translated_ids = {
        message.id
        for message in catalogue
        if all(list_plural_forms(message.string)) and not message.fuzzy
    }
    assert translated_ids ^ source_messages == set(), UPDATE_HINT


def test_translations_preserve_placeholders_and_cli_flags(catalogue):
    for message in catalogue:
        source_forms = list_plural_forms(message.id)
        for form_index, translation in enumerate(list_plural_forms(message.string)):
            source = source_forms[min(form_index, len(source_forms) - 1)]
            assert get_placeholders(translation) == get_placeholders(source), source
            assert set(re.findall(r"--[a-z-]+", translation)) == set(
                re.findall(r"--[a-z-]+", source)
            )


@pytest.mark.parametrize(("language", "expected_list"), [("es", "a y b"), ("pt", "a e b")])
def test_render_text_localizes_numbers_and_lists(language, expected_list):
    assert render_text(_("{value:.1%}", value=12.345), language) == "1.234,5%"
    assert render_text(_("{value}", value=("a", "b")), language) == expected_list
