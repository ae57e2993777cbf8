"""The flags that say how a source file is read, which every command shares."""

import argparse
from collections.abc import Callable
from typing import Any

from engine.cli.flag_values import apply_flag_values, get_provided_options, make_absolute_path
from engine.config.study import SourceConfig, StudyConfig
from engine.core.messages import _

# Argparse destinations that have the same name as the `SourceConfig` field that they set. Layout
# fields apply to one table, and shared fields to every table of the command.
LAYOUT_FIELDS = ("sheet", "first_row", "header_rows", "last_row", "separator", "keep_rows")
SHARED_FIELDS = ("encoding", "hidden_rows")
OUTCOMES_PREFIX = "outcomes_"


def add_source_flags(add_flag: Callable[..., None], prefix: str = "") -> None:
    """Add a flag for each layout field and shared field. `prefix` starts each destination."""
    int_kwargs = {"type": int, "metavar": "N"}
    for field, help_text, kwargs in (
        ("sheet", _("the sheet to read"), {"metavar": "NAME"}),
        ("first_row", _("the row where the table starts"), int_kwargs),
        ("header_rows", _("how many rows the header takes; 0 for none"), int_kwargs),
        ("last_row", _("the row where the table ends"), int_kwargs),
        (
            "separator",
            _("the character between a text file's columns, or the word tab"),
            {"type": _parse_separator, "metavar": "CHARACTER"},
        ),
        (
            "keep_rows",
            _("rows that look like totals or notes but are students"),
            {**int_kwargs, "nargs": "+", "action": "extend"},
        ),
        (
            "encoding",
            _("the encoding of text files that are not Unicode, such as cp850 or mac-roman"),
            {"metavar": "NAME"},
        ),
        (
            "hidden_rows",
            _("whether hidden and filtered rows are read"),
            {"choices": ("include", "exclude")},
        ),
    ):
        flag = f"--{prefix}{field}".replace("_", "-")
        if prefix:
            flag_help = _(
                "as {flag}, for the file of outcomes", flag=f"--{field}".replace("_", "-")
            )
        else:
            flag_help = help_text
        add_flag(flag, flag_help, **kwargs)


def get_source_fields(options: argparse.Namespace, prefix: str = "") -> dict[str, Any]:
    """Return the `SourceConfig` fields that the flags with `prefix` set."""
    names = (prefix + field for field in (*LAYOUT_FIELDS, *SHARED_FIELDS))
    values = get_provided_options(options, *names)
    return {name.removeprefix(prefix): value for name, value in values.items()}


def create_source(path: str, options: argparse.Namespace, **fields: Any) -> SourceConfig:
    """Return the source at `path` with the shared flags, which `fields` override."""
    shared_fields = get_provided_options(options, *SHARED_FIELDS)
    return SourceConfig(path=make_absolute_path(path), **shared_fields | fields)


def apply_source_flags(config: StudyConfig, options: argparse.Namespace) -> StudyConfig:
    """Apply the layout flags to the main source, and the shared flags to every source."""
    shared_fields = get_provided_options(options, *SHARED_FIELDS)
    source_patch = {"source": shared_fields}
    return apply_flag_values(
        config,
        {
            "source": get_source_fields(options),
            "stacked": dict.fromkeys(range(len(config.stacked)), shared_fields),
            "joins": dict.fromkeys(range(len(config.joins)), source_patch),
            "details": {
                index: source_patch
                for index, aggregation in enumerate(config.details)
                if aggregation.source
            },
            "degrees": source_patch if config.degrees else None,
        },
    )


def _parse_separator(text: str) -> str:
    return "\t" if text.lower() in ("tab", "\\t") else text
