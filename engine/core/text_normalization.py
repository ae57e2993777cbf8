"""The normalization that defines when two texts are equal."""

import unicodedata


def normalize_text(text: str) -> str:
    """Casefold `text`, remove accents and format characters, and collapse whitespace.

    Punctuation is preserved, so "A+" differs from "A".
    """
    if not text.isascii():
        decomposed_text = unicodedata.normalize("NFKD", text)
        text = "".join(
            character
            for character in decomposed_text
            if unicodedata.category(character) not in ("Mn", "Cf")
        )
    return " ".join(text.casefold().split())


def normalize_grade(text: str) -> str:
    """Return a key that is equal for "A-", "a -" and an A with a typographic minus."""
    return normalize_text(text).replace(" ", "").replace("−", "-").replace("–", "-")
