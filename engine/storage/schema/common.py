"""Stored values, messages and findings, which the other records share."""

from typing import Annotated, Literal

from pydantic import (
    JsonValue,
    NonNegativeInt,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    WithJsonSchema,
)

from engine.storage.schema.base import JsonPart, StoredRecord

type Float = Annotated[
    float,
    WithJsonSchema({"anyOf": [{"type": "number"}, {"enum": ["NaN", "Infinity", "-Infinity"]}]}),
]
# Inline, or the name of a part that holds a JSON list of strings.
type StringList = tuple[str, ...] | JsonPart

# The user's choices, with the keys of `recipe.json`. Their own classes validate them.
type StudyConfigJson = dict[str, JsonValue]
type TermConfigJson = dict[str, JsonValue]
type ScoringConfigJson = dict[str, JsonValue]
type FollowUpConfigJson = dict[str, JsonValue]

type ColumnTypeName = Literal["number", "category", "date", "term", "text", "identifier"]
type SeverityName = Literal["info", "warning", "question", "error"]
type TranslationLanguage = Literal["es", "pt"]


class StoredNonFinite(StoredRecord):
    """NaN or an infinity, in a position where a bare string would be text."""

    non_finite: Literal["nan", "inf", "-inf"]


# JSON's 1 and 1.0 stay distinct: scikit-learn reads them as a count and a fraction.
type StoredScalar = StrictBool | StrictInt | StrictFloat | StrictStr | StoredNonFinite


class StoredTemplate(StoredRecord):
    """An English template, and its translations at the time of saving."""

    text: str
    plural: str | None
    # In the plural form of the messages that refer to this record.
    translations: dict[TranslationLanguage, str]


class StoredMessage(StoredRecord):
    # An index into the study's `templates`.
    template_index: NonNegativeInt
    parameters: dict[str, StoredParameter]
    count: int


type StoredText = StoredMessage | str
type StoredParameter = StoredScalar | StoredMessage | tuple[StoredText, ...]


class StoredFinding(StoredRecord):
    """A finding without its suggested fixes, which cannot apply to a finished run."""

    code: str
    severity: SeverityName
    message: StoredMessage
    columns: tuple[str, ...]
    cells: tuple[str, ...]


class StoredNumberFormat(StoredRecord):
    is_percentage: bool
    decimal_count: int | None
    prefix: str
    suffix: str
