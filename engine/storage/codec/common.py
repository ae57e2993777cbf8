"""Converts arrays, strings, messages and findings, and holds the state that one file shares."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding
from engine.core.messages import Language, Message, MessageParameter, Text, find_translation
from engine.storage.codec.enums import SEVERITIES
from engine.storage.schema.base import ArrayPart, PartReader, PartWriter
from engine.storage.schema.common import (
    StoredFinding,
    StoredMessage,
    StoredNonFinite,
    StoredParameter,
    StoredScalar,
    StoredTemplate,
    StoredText,
    StringList,
    TranslationLanguage,
)

MAX_INLINE_STRING_COUNT = 200
_TRANSLATION_LANGUAGES: tuple[TranslationLanguage, ...] = ("es", "pt")
_STRING_TUPLE_ADAPTER = TypeAdapter(tuple[str, ...])


class Encoder:
    """Writes the parts of one file, and collects the templates that its messages use."""

    def __init__(self, parts: PartWriter) -> None:
        self.parts = parts
        self.templates: list[StoredTemplate] = []
        self._template_indices: dict[tuple[object, ...], int] = {}

    def encode_array(self, array: NDArray[Any]) -> ArrayPart:
        return self.parts.add_array(array)

    def encode_optional_array(self, array: NDArray[Any] | None) -> ArrayPart | None:
        return None if array is None else self.encode_array(array)

    def encode_strings(self, strings: Sequence[str]) -> StringList:
        """Return a short list inline, and a long one as the name of a part."""
        # A slice formats lazy levels in one call, which is faster than iterating over them.
        values = tuple(strings[:])
        if len(values) <= MAX_INLINE_STRING_COUNT:
            return values
        return self.parts.add_json(json.dumps(values).encode())

    def encode_message(self, message: Message) -> StoredMessage:
        return StoredMessage(
            template_index=self._add_template(message),
            parameters={
                name: self._encode_parameter(value) for name, value in message.parameters.items()
            },
            count=message.count,
        )

    def encode_optional_message(self, message: Message | None) -> StoredMessage | None:
        return None if message is None else self.encode_message(message)

    def encode_text(self, text: Text) -> StoredText:
        return str(text) if isinstance(text, str) else self.encode_message(text)

    def encode_findings(self, findings: Iterable[Finding]) -> tuple[StoredFinding, ...]:
        return tuple(
            StoredFinding(
                code=str(finding.code),
                severity=SEVERITIES.encode(finding.severity),
                message=self.encode_message(finding.message),
                columns=finding.columns,
                cells=finding.cells,
            )
            for finding in findings
        )

    def _encode_parameter(self, value: MessageParameter) -> StoredParameter:
        if isinstance(value, Message):
            return self.encode_message(value)
        if isinstance(value, tuple):
            return tuple(map(self.encode_text, value))
        return encode_scalar(value)

    def _add_template(self, message: Message) -> int:
        translations = {
            language: translation
            for language in _TRANSLATION_LANGUAGES
            if (translation := find_translation(message, language))
        }
        key = (message.template, message.plural, *translations.items())
        if key not in self._template_indices:
            self._template_indices[key] = len(self.templates)
            self.templates.append(
                StoredTemplate(
                    text=message.template, plural=message.plural, translations=translations
                )
            )
        return self._template_indices[key]


class Decoder:
    """Reads the parts and messages of one file. Records that share a part share its value."""

    def __init__(self, parts: PartReader, templates: Sequence[StoredTemplate] = ()) -> None:
        self.parts = parts
        self._templates = templates
        self._string_lists: dict[str, tuple[str, ...]] = {}

    def decode_array(self, name: ArrayPart) -> NDArray[Any]:
        """Raise ValueError unless the part holds Booleans, integers or floats."""
        array = self.parts.read_array(name)
        if array.dtype.kind not in "biuf":
            raise ValueError(f"{name} has the non-numeric dtype {array.dtype}")
        return array

    def decode_optional_array(self, name: ArrayPart | None) -> NDArray[Any] | None:
        return None if name is None else self.decode_array(name)

    def decode_strings(self, stored: StringList) -> tuple[str, ...]:
        if not isinstance(stored, str):
            return stored
        if stored not in self._string_lists:
            content = self.parts.read_json(stored)
            self._string_lists[stored] = _STRING_TUPLE_ADAPTER.validate_python(json.loads(content))
        return self._string_lists[stored]

    def decode_message(self, stored: StoredMessage) -> Message:
        template = self._templates[stored.template_index]
        translations: Mapping[Language, str] = {
            language: template.translations[language] for language in template.translations
        }
        return Message(
            template=template.text,
            parameters={
                name: self._decode_parameter(value) for name, value in stored.parameters.items()
            },
            plural=template.plural,
            count=stored.count,
            fallback_translations=translations,
        )

    def decode_optional_message(self, stored: StoredMessage | None) -> Message | None:
        return None if stored is None else self.decode_message(stored)

    def decode_text(self, stored: StoredText) -> Text:
        return stored if isinstance(stored, str) else self.decode_message(stored)

    def decode_findings(self, stored_findings: Iterable[StoredFinding]) -> tuple[Finding, ...]:
        return tuple(
            Finding(
                code=FindingCode(stored.code),
                severity=SEVERITIES.decode(stored.severity),
                message=self.decode_message(stored.message),
                columns=stored.columns,
                cells=stored.cells,
                fixes=(),
            )
            for stored in stored_findings
        )

    def _decode_parameter(self, stored: StoredParameter) -> MessageParameter:
        if isinstance(stored, StoredMessage):
            return self.decode_message(stored)
        if isinstance(stored, tuple):
            return tuple(map(self.decode_text, stored))
        return decode_scalar(stored)


def encode_scalar(value: object) -> StoredScalar:
    """Encode a Python or NumPy Boolean, number or string. Raise TypeError for any other value."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return StoredNonFinite(
            non_finite="nan" if math.isnan(value) else "inf" if value > 0 else "-inf"
        )
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int | float):
        return value
    raise TypeError(f"a study file cannot hold a value of type {type(value).__name__}")


def decode_scalar(stored: StoredScalar) -> int | float | str:
    return float(stored.non_finite) if isinstance(stored, StoredNonFinite) else stored
