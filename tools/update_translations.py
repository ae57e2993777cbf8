"""Update the translation catalogues from the source: `python -m tools.update_translations`.

New messages get an empty translation, which fails the tests until it is filled in.
"""

import ast
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog, pofile

ROOT = Path(__file__).parent.parent
CATALOGUE_LOCALES = {"es": "es", "pt": "pt_BR"}
# The number of leading template arguments of each message function.
_TEMPLATE_ARGUMENT_COUNTS = {"_": 1, "ngettext": 2}
_HEADER_COMMENT = "# Permanencia's messages. A language model wrote these translations."


def extract_source_messages() -> Iterator[tuple[Path, str | tuple[str, ...]]]:
    """Yield each message's file and template, or its (singular, plural) pair of templates.

    Babel's own extractor loses the plural of a message that has another among its parameters.
    """
    for path in sorted([*ROOT.glob("engine/**/*.py"), *ROOT.glob("gui/**/*.py")]):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and (
                template_count := _TEMPLATE_ARGUMENT_COUNTS.get(getattr(node.func, "id", ""))
            ):
                # Raises on a template that is not literal, and so could never be translated.
                templates = tuple(map(ast.literal_eval, node.args[:template_count]))
                yield path.relative_to(ROOT), templates if template_count > 1 else templates[0]


def get_catalogue_path(language: str) -> Path:
    return ROOT / "resources" / "translations" / f"{language}.po"


def update_catalogue(language: str) -> None:
    """Add new messages and drop unused ones, keeping the existing translations."""
    path = get_catalogue_path(language)
    with path.open("rb") as stream:
        old_catalogue = pofile.read_po(stream)
    new_catalogue = Catalog(
        CATALOGUE_LOCALES[language],
        header_comment=_HEADER_COMMENT,
        project="Permanencia",
        version="messages",
        creation_date=old_catalogue.creation_date,
        revision_date=old_catalogue.creation_date,
        msgid_bugs_address="none",
        last_translator="A language model",
        language_team="none",
        fuzzy=False,
    )
    for _path, message in extract_source_messages():
        existing_message = old_catalogue.get(message)
        new_catalogue.add(
            message,
            existing_message.string
            if existing_message and existing_message.id == message
            else None,
        ).flags.clear()
    with path.open("wb") as stream:
        pofile.write_po(stream, new_catalogue, width=0, sort_output=True)


if __name__ == "__main__":
    for language in CATALOGUE_LOCALES:
        update_catalogue(language)
