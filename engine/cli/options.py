"""The argument parser: every command and its flags."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engine.cli.flag_values import create_min_int_parser
from engine.cli.protocol_flags import add_protocol_flags
from engine.cli.source_flags import OUTCOMES_PREFIX, add_source_flags
from engine.cli.study_flags import add_study_flags
from engine.config.study import AvailabilityTime, ColumnRole, ColumnType, OutcomeBasis
from engine.core.messages import LOCALES, Message, _, render_text
from engine.core.version import VERSION

_MULTI_VALUE_KWARGS = {"nargs": "+", "action": "extend"}
# Maps an argparse destination to its help text and the patch for each column that it names.
_ColumnFlags = dict[str, tuple[Message, dict[str, Any]]]
PARSING_FLAGS: _ColumnFlags = {
    "decimal_comma": (_("these columns write one and a half as 1,5"), {"decimal_mark": ","}),
    "decimal_point": (_("these columns write one and a half as 1.5"), {"decimal_mark": "."}),
    "day_first": (_("these columns' dates give the day first"), {"date_order": "day_first"}),
    "month_first": (_("these columns' dates give the month first"), {"date_order": "month_first"}),
    "fill_down": (_("in these columns a blank stands for the value above"), {"fill_down": True}),
    "keep_blanks": (_("in these columns a blank is a missing value"), {"fill_down": False}),
}
COLUMN_FLAGS: _ColumnFlags = {
    **PARSING_FLAGS,
    "numbers": (_("read these columns as numbers"), {"kind": ColumnType.NUMBER}),
    "categories": (_("read these columns as categories"), {"kind": ColumnType.CATEGORY}),
    "predictors": (_("use only these columns to predict"), {"role": ColumnRole.PREDICTOR}),
    "exclude": (_("do not use these columns"), {"role": ColumnRole.IGNORE}),
    "known_beforehand": (
        _("these suspected leaks are in fact known before the outcome"),
        {"known_beforehand": True},
    ),
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "permanencia", description=render_text(_("Without a command, opens the window."))
    )
    parser.add_argument("--version", action="version", version=VERSION)
    subparsers = parser.add_subparsers(dest="command", required=True)
    inspect_parser = subparsers.add_parser(
        "inspect", help=render_text(_("show how a file is read, and its checks"))
    )
    add_inspect_flag = _add_data_flags(inspect_parser)
    add_inspect_flag("--json", _("print JSON"), action="store_true")

    add_run_flag = _add_data_flags(
        subparsers.add_parser(
            "run", help=render_text(_("run a study and write the committee pack"))
        )
    )
    add_run_flag("--out", _("the folder to write to"), required=True, type=Path, metavar="DIR")
    add_run_flag("--overwrite", _("replace a study that is already there"), action="store_true")
    add_run_flag("--naive-effect", _("also test a model on the naive labels"), action="store_true")
    add_protocol_flags(add_run_flag)
    _add_letterhead_flags(add_run_flag)

    add_score_flag = _add_cohort_flags(
        subparsers.add_parser(
            "score", help=render_text(_("list a new cohort's students to invite"))
        )
    )
    add_score_flag(
        "--out", _("the confidential list"), required=True, type=Path, metavar="LIST.xlsx"
    )
    add_score_flag("--as-of", _("the term or date in which the data was taken"), metavar="TERM")
    add_score_flag("--overwrite", _("replace a list that is already there"), action="store_true")
    add_score_flag(
        "--override", _("why individuals are listed against the verdict"), metavar="REASON"
    )

    add_follow_up_flag = _add_cohort_flags(
        subparsers.add_parser(
            "follow-up", help=render_text(_("compare a cohort's outcomes with its scores"))
        )
    )
    add_follow_up_flag(
        "--outcomes", _("the file with the outcomes, if it is another"), metavar="FILE"
    )
    add_source_flags(add_follow_up_flag, OUTCOMES_PREFIX)
    add_follow_up_flag("--list", _("the list as the advisers filled it in"), metavar="LIST.xlsx")
    add_follow_up_flag("--as-of", _("the term or date in which the data was taken"), metavar="TERM")
    value_pair_kwargs = {"nargs": 2, "action": "append", "metavar": ("NEW", "OLD")}
    add_follow_up_flag(
        "--same-as",
        _("a new value of the outcome, and the study's own for it"),
        **value_pair_kwargs,
    )
    add_follow_up_flag("--out", _("a workbook or PDF for the committee"), type=Path, metavar="FILE")
    add_follow_up_flag("--json", _("print JSON"), action="store_true")
    _add_letterhead_flags(add_follow_up_flag)
    subparsers.add_parser("selftest", help=render_text(_("check that this installation works")))
    return parser


def _add_common_flags(
    subparser: argparse.ArgumentParser, column_flags: _ColumnFlags
) -> Callable[..., None]:
    """Add the flags that the commands share, and return a function that adds one more flag."""

    def add_flag(flag: str, help_text: Message, container: Any = subparser, **kwargs: Any) -> None:
        container.add_argument(flag, help=render_text(help_text), **kwargs)

    add_flag("--language", _("the language of the output"), choices=tuple(LOCALES), default="en")
    add_source_flags(add_flag)
    for name, (help_text, _column_patch) in column_flags.items():
        add_flag(f"--{name.replace('_', '-')}", help_text, metavar="COLUMN", **_MULTI_VALUE_KWARGS)
    return add_flag


def _add_letterhead_flags(add_flag: Callable[..., None]) -> None:
    add_flag(
        "--office", _("the office's name, for the committee's files"), default="", metavar="NAME"
    )
    add_flag("--logo", _("a picture of its logo"), type=Path, metavar="FILE")


def _add_cohort_flags(subparser: argparse.ArgumentParser) -> Callable[..., None]:
    """Add the flags of `score` and `follow-up`, and return a function that adds one more."""
    add_flag = _add_common_flags(subparser, PARSING_FLAGS)
    add_flag("study", _("a saved study"), metavar="STUDY")
    add_flag(
        "file",
        _("the new cohort; without it, the current students of the study's own file"),
        nargs="?",
        metavar="FILE",
    )
    add_flag(
        "--capacity", _("how many students to invite"), type=create_min_int_parser(0), metavar="N"
    )
    add_flag(
        "--other",
        _("this cohort's version of each joined file"),
        metavar="FILE",
        **_MULTI_VALUE_KWARGS,
    )
    pair_kwargs = {"nargs": 2, "action": "append"}
    add_flag(
        "--match",
        _("a column of the study, and its name here"),
        metavar=("OLD", "NEW"),
        **pair_kwargs,
    )
    add_flag(
        "--multiply",
        _("brings a column to the study's scale; 1 says that it is right as it is"),
        metavar=("COLUMN", "FACTOR"),
        **pair_kwargs,
    )
    return add_flag


def _add_data_flags(subparser: argparse.ArgumentParser) -> Callable[..., None]:
    """Add the flags of `inspect` and `run`, and return a function that adds one more."""
    add_flag = _add_common_flags(subparser, COLUMN_FLAGS)
    add_flag("file", _("a workbook or a delimited text file"), metavar="FILE")
    add_flag(
        "--stack", _("more files with the same columns"), metavar="FILE", **_MULTI_VALUE_KWARGS
    )
    add_flag(
        "--stack-sheets",
        _("more sheets with the same columns"),
        metavar="NAME",
        **_MULTI_VALUE_KWARGS,
    )
    add_flag(
        "--join",
        _("a file of further columns, then the key columns that both files have"),
        nargs="+",
        action="append",
        metavar=("FILE", "KEY"),
    )
    add_flag("--codebook", _("a table of column, code and label"), metavar="FILE")
    add_flag("--drop-duplicates", _("keep one of identical rows"), action="store_true")
    add_flag("--recipe", _("saved choices, which other flags override"), type=Path, metavar="FILE")
    add_study_flags(add_flag, subparser.add_mutually_exclusive_group())
    add_flag("--measures", _("what the outcome measures"), choices=list(map(str, OutcomeBasis)))
    add_flag("--id", _("the column that identifies the student"), metavar="COLUMN")
    add_flag("--term", _("the column that gives the term"), metavar="COLUMN")
    add_flag(
        "--used-at", _("when the scores will be used"), choices=list(map(str, AvailabilityTime))
    )
    simple_rule_help = _("the predictor by which the office would choose without a model")
    add_flag("--simple-rule", simple_rule_help, metavar="COLUMN")
    add_flag("--confirm-timing", _("every predictor is known by then"), action="store_true")
    return add_flag


def find_column_flag(column_settings: dict[str, Any]) -> str | None:
    """Return the first flag whose column patch is a subset of `column_settings`, or None."""
    for name, (_help_text, column_patch) in COLUMN_FLAGS.items():
        if column_patch.items() <= column_settings.items():
            return f"--{name.replace('_', '-')}"
    return None
