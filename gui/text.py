"""Translation into the window's language, and escaping of text that Qt would read as markup."""

import html
from functools import cache

from PySide6.QtCore import QCoreApplication, QLibraryInfo, QLocale, QTranslator

from engine.core.messages import LOCALES, Language, Text, render_text
from gui.preferences import get_preference


@cache
def get_language() -> Language:
    """Return the language preference, else the first supported system language, else English."""
    preferred_codes = [
        get_preference("language"),
        *(name[:2] for name in QLocale.system().uiLanguages()),
    ]
    return next(
        (code for preferred_code in preferred_codes for code in LOCALES if code == preferred_code),
        "en",
    )


def apply_language(application: QCoreApplication) -> None:
    """Reload the language and apply it to Qt's standard dialogs, buttons, numbers and dates."""
    get_language.cache_clear()
    locale = QLocale(LOCALES[get_language()])
    QLocale.setDefault(locale)
    translator = application.findChild(QTranslator) or QTranslator(application)
    application.removeTranslator(translator)
    translations_directory = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    if translator.load(locale, "qtbase", "_", translations_directory):
        application.installTranslator(translator)


def translate_text(text: Text) -> str:
    return render_text(text, get_language())


def format_caption(text: Text) -> str:
    """Translate `text` for a button, tab or menu, escaping "&", which would mark a mnemonic."""
    return translate_text(text).replace("&", "&&")


def format_tooltip(text: Text | None) -> str:
    """Translate `text` and return it as escaped HTML, since Qt auto-detects HTML in tooltips."""
    escaped_text = html.escape(translate_text(text or ""))
    return f'<p style="white-space: pre-wrap">{escaped_text}</p>' if escaped_text else ""


def split_semicolon_list(text: str) -> tuple[str, ...]:
    """Split `text` at semicolons, stripping whitespace and dropping empty items."""
    return tuple(filter(None, map(str.strip, text.split(";"))))
