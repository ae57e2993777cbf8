"""Parsing and conversion of flag values."""

import argparse
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from engine.config.patches import StudyPatch
from engine.config.study import StudyConfig
from engine.core.messages import _, render_text


def get_provided_options(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return the options among `names` that the command defines and that are not None."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def apply_flag_values(config: StudyConfig, patch: Mapping[str, Any]) -> StudyConfig:
    """Apply a patch made of flag values, which have no static types. Raises ValidationError."""
    return config.apply_patch(cast(StudyPatch, patch))


def create_min_int_parser(minimum: int) -> Callable[[str], int]:
    """Return an argparse `type` that accepts decimal integers of at least `minimum`."""

    def parse_int(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            message = _("must be a whole number of at least {lowest}", lowest=minimum)
            raise argparse.ArgumentTypeError(render_text(message))
        return int(text)

    return parse_int


def make_absolute_path(path: str) -> str:
    return str(Path(path).absolute())
