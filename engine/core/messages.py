"""Text that stays untranslated until it is shown, so one result serves every language."""

import gettext
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from string import Formatter
from typing import Any, Literal

from babel import lists, numbers
from babel.messages import pofile

type Language = Literal["en", "es", "pt"]
LOCALES: dict[Language, str] = {"en": "en_GB", "es": "es", "pt": "pt_BR"}
# Untranslated, so that readers find their language whichever one is displayed.
LANGUAGE_NAMES = {"en": "English", "es": "Español", "pt": "Português (Brasil)"}


@dataclass(frozen=True)
class Message:
    """A gettext template and its parameters.

    Numbers take `str.format` specs (`{auc:.3f}`, `{rate:.0%}`) and the locale's separators, so pass
    years and row numbers as strings. A tuple is rendered as a list ("a, b and c").
    """

    template: str
    parameters: Mapping[str, MessageParameter] = field(default_factory=dict, hash=False)
    plural: str | None = None
    count: int = 1
    # By language, the translated template (in the plural form for `count`) that a study file
    # stored. It is used only if the current catalogue lacks the template.
    fallback_translations: Mapping[Language, str] | None = field(
        default=None, compare=False, repr=False
    )


# A plain string is the user's own text: it is shown as it is and never translated.
type Text = Message | str
type MessageParameter = Text | int | float | tuple[Text, ...]


@dataclass(frozen=True)
class Catalogue:
    """One language's translations."""

    # By template and plural template (None if it has none): each plural form's translation.
    entries: Mapping[tuple[str, str | None], tuple[str, ...]] = field(default_factory=dict)
    get_plural_index: Callable[[int], int] = lambda count: int(count != 1)


def _(template: str, /, **parameters: MessageParameter) -> Message:
    return Message(template, parameters)


def ngettext(singular: str, plural: str, count: int, /, **parameters: MessageParameter) -> Message:
    """Return a message whose wording depends on `count`, which it reads as `{count}`."""
    return Message(singular, {"count": int(count), **parameters}, plural, int(count))


def join_sentences(first: Message, *rest: Message) -> Message:
    """Join complete sentences with spaces."""
    return _("{first} {rest}", first=first, rest=join_sentences(*rest)) if rest else first


def render_text(text: Text, language: Language = "en") -> str:
    """Return `text` in `language`, or in English if it has no translation."""
    if isinstance(text, str):
        return text
    english = text.template if text.plural is None or text.count == 1 else text.plural
    template = find_translation(text, language) or english
    return _LocaleFormatter(language).vformat(template, (), text.parameters)


def find_translation(message: Message, language: Language) -> str | None:
    """Return the translated template from the catalogue, else from the message's own fallback."""
    catalogue = load_translations(language)
    if forms := catalogue.entries.get((message.template, message.plural)):
        return forms[0 if message.plural is None else catalogue.get_plural_index(message.count)]
    return (message.fallback_translations or {}).get(language)


def format_number(value: float, format_spec: str, language: Language) -> str:
    """Format `value` with the language's thousands and decimal separators."""
    is_integer = not format_spec and hasattr(value, "__index__")
    # "z" keeps a tiny negative number from showing as -0.000.
    grouped_spec = ",d" if is_integer else f"z,{format_spec or '.10g'}"
    return format(value, grouped_spec).translate(_get_number_symbols(language))


@cache
def load_translations(language: Language) -> Catalogue:
    """Read the language's .po file, so that no compiled copy can go stale. English has none."""
    path = files("resources") / "translations" / f"{language}.po"
    if not path.is_file():
        return Catalogue()
    with path.open("rb") as stream:
        po_file = pofile.read_po(stream)
    entries: dict[tuple[str, str | None], tuple[str, ...]] = {}
    for entry in po_file:
        if entry.id and entry.string and not entry.fuzzy:
            key = (entry.id, None) if isinstance(entry.id, str) else (entry.id[0], entry.id[1])
            forms = (entry.string,) if isinstance(entry.string, str) else tuple(entry.string)
            if all(forms):
                entries[key] = forms
    return Catalogue(entries, gettext.c2py(po_file.plural_expr))


@cache
def _get_number_symbols(language: Language) -> dict[int, str]:
    locale = LOCALES[language]
    return {
        ord(","): numbers.get_group_symbol(locale),
        ord("."): numbers.get_decimal_symbol(locale),
    }


class _LocaleFormatter(Formatter):
    def __init__(self, language: Language) -> None:
        self.language = language

    def get_field(self, field_name: str, args: Any, kwargs: Any) -> tuple[Any, str]:
        # Templates also come from study files, so attribute and index access is disabled.
        return kwargs[field_name], field_name

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Message | str):
            return render_text(value, self.language)
        if isinstance(value, tuple):
            items = [render_text(item, self.language) for item in value]
            return lists.format_list(items, locale=LOCALES[self.language])
        return format_number(value, format_spec, self.language)
