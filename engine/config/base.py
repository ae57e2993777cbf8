"""The base class of every configuration model."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, StringConstraints

NonBlankString = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class ConfigModel(BaseModel):
    """An immutable pydantic model that rejects unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def _merge_patch(self, patch: Mapping[str, Any]) -> Self:
        """Return a validated copy with `patch` merged in.

        A mapping merges into a model or dict by key, and into a tuple by index. Any other value
        replaces the old one. Raises `ValidationError` if the result is invalid.
        """
        return self.model_validate(_merge_values(self.model_dump(), patch))


def _merge_values(original: Any, patch: Any) -> Any:
    if not isinstance(patch, Mapping):
        return patch
    if isinstance(original, tuple):
        return [
            _merge_values(item, patch[index]) if index in patch else item
            for index, item in enumerate(original)
        ]
    mapping = original or {}
    return {
        **mapping,
        **{key: _merge_values(mapping.get(key), value) for key, value in patch.items()},
    }
