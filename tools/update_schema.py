"""Writes the JSON Schema of the study file's manifest: `python -m tools.update_schema`."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from engine.config.inclusion import TermConfig
from engine.config.scoring import FollowUpConfig, ScoringConfig
from engine.config.study import StudyConfig
from engine.storage.schema.study import StoredStudy

SCHEMA_PATH = Path(__file__).parent.parent / "docs" / "study.schema.json"
# By alias in the stored schema, the class that defines that plain JSON.
_CONFIG_CLASSES: dict[str, type[BaseModel]] = {
    "StudyConfigJson": StudyConfig,
    "TermConfigJson": TermConfig,
    "ScoringConfigJson": ScoringConfig,
    "FollowUpConfigJson": FollowUpConfig,
}


def render_schema() -> str:
    """Return the schema, with the keys of the recipe and of the other configurations."""
    models: list[type[BaseModel]] = [StoredStudy, *_CONFIG_CLASSES.values()]
    definitions = models_json_schema([(model, "validation") for model in models])[1]["$defs"]
    for alias, config_class in _CONFIG_CLASSES.items():
        if alias not in definitions:
            raise LookupError(f"the stored schema has no alias {alias}")
        definitions[alias] = {"$ref": f"#/$defs/{config_class.__name__}"}
    definitions.pop("JsonValue", None)
    schema = {
        "$schema": GenerateJsonSchema.schema_dialect,
        "$ref": f"#/$defs/{StoredStudy.__name__}",
        "$defs": _remove_annotations(definitions),
    }
    return json.dumps(schema, indent=1, sort_keys=True) + "\n"


def _remove_annotations(node: Any) -> Any:
    """Drop titles and descriptions, so that editing a docstring does not change the schema."""
    if isinstance(node, list):
        return list(map(_remove_annotations, node))
    if not isinstance(node, dict):
        return node
    # A property with one of these names has a schema as its value, not a string.
    return {
        key: _remove_annotations(value)
        for key, value in node.items()
        if not (key in ("title", "description") and isinstance(value, str))
    }


if __name__ == "__main__":
    SCHEMA_PATH.write_text(render_schema(), encoding="utf-8", newline="\n")
