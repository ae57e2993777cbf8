"""Applies each migration in turn."""

from collections.abc import Callable, Mapping
from typing import Any

from engine.storage.migrations.format_1 import migrate_format_1

type Manifest = dict[str, Any]
# Takes the name of a JSON part and returns its content.
type ReadJsonPart = Callable[[str], bytes]

# By format, the step that converts it to the next. A released step is never changed.
MIGRATIONS: Mapping[int, Callable[[Manifest, ReadJsonPart], Manifest]] = {1: migrate_format_1}


def migrate_manifest(manifest: Manifest, read_json_part: ReadJsonPart) -> Manifest:
    """Return `manifest` in the newest format, without modifying it or any part.

    A malformed manifest raises LookupError, TypeError, ValueError or AttributeError.
    """
    while migrate := MIGRATIONS.get(manifest["format"]):
        manifest = migrate(manifest, read_json_part)
    return manifest
