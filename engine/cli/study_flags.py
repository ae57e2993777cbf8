"""The flags that define the population, the outcome rule, the terms and the aggregations."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.api.requests.data import (
    GetSheetNames,
    ResolveColumnName,
    SuggestAggregation,
    SuggestJoin,
    SuggestRuleOfType,
    SuggestStatusLists,
)
from engine.cli.flag_values import apply_flag_values, get_provided_options
from engine.cli.queries import dispatch_query
from engine.cli.source_flags import create_source
from engine.config.base import ConfigModel
from engine.config.inclusion import AnalysisUnit
from engine.config.patches import build_column_patch
from engine.config.rules import (
    CutoffOperator,
    EnrolmentStatus,
    HistoryRule,
    HorizonRule,
    NoOutcomeRule,
    ValuesRule,
)
from engine.config.study import ColumnRole, DegreeConfig, SourceConfig, StudyConfig
from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _

if TYPE_CHECKING:
    # The dispatcher imports NumPy, and `--help` imports this module.
    from engine.services.dispatcher import Dispatcher

_UNBOUNDED_TOKENS = ("", "-")
# Argparse destinations that have the same name as the rule field that they set.
_RULE_COLUMN_FIELDS = ("exit", "programme")
_RULE_VALUE_FIELDS = (
    *("positive", "unknown", "left", "moved", "graduated"),
    *("as_of", "undated", "exit_means", "horizon", "each_term", "reached", "same_follow_up"),
)
_RULE_CLASSES_BY_FLAG: dict[str, type[ConfigModel]] = {
    "--outcome": ValuesRule,
    "--left-within": HorizonRule,
    "--absent-for": HistoryRule,
}


def add_study_flags(add_flag: Callable[..., None], rule_group: Any) -> None:
    """Add the flags. Those that select a rule go into the mutually exclusive `rule_group`."""
    column_kwargs = {"metavar": "COLUMN"}
    int_kwargs = {"type": int, "metavar": "N"}
    values_kwargs = {"nargs": "+", "action": "extend", "metavar": "VALUE"}
    terms_kwargs = {**values_kwargs, "metavar": "TERM"}
    boolean_kwargs = {"action": "store_true", "default": None}
    filter_kwargs = {"nargs": "+", "action": "append", "metavar": ("COLUMN", "VALUE")}
    add_flag("--outcome", _("the column that says who left"), rule_group, **column_kwargs)
    add_flag(
        "--allocation", _("a column sharing weight among domains"), rule_group, **column_kwargs
    )
    cutoff_help = _(
        "a number and its limit; SIDE is one of {sides}", sides=tuple(map(str, CutoffOperator))
    )
    add_flag("--cutoff", cutoff_help, rule_group, nargs=3, metavar=("COLUMN", "SIDE", "LIMIT"))
    add_flag(
        "--left-within", _("in a register: left within N terms of entry"), rule_group, **int_kwargs
    )
    add_flag(
        "--absent-for",
        _("in rows of student and term: absent for N terms"),
        rule_group,
        **int_kwargs,
    )
    add_flag(
        "--leavers", _("everyone in the file left; only count them"), rule_group, **boolean_kwargs
    )
    add_flag("--positive", _("the outcome's values that are the event"), **values_kwargs)
    same_follow_up_help = _("the outcome was recorded equally long after entry for every cohort")
    add_flag("--same-follow-up", same_follow_up_help, **boolean_kwargs)
    add_flag("--unknown", _("the outcome's values that are left out"), **values_kwargs)
    add_flag(
        "--exit", _("the column of the last term attended, or the date of leaving"), **column_kwargs
    )
    add_flag("--status", _("the column that says what became of the student"), **column_kwargs)
    add_flag(
        "--left",
        _("the statuses of those who left, or are not enrolled in a row's term"),
        **values_kwargs,
    )
    add_flag("--moved", _("the statuses of those who changed programme"), **values_kwargs)
    add_flag("--graduated", _("the statuses of graduates"), **values_kwargs)
    add_flag("--as-of", _("the term or date in which the data was taken"), metavar="TERM")
    undated_help = _("leavers with no usable exit: left in their first term, or are left out")
    add_flag("--undated", undated_help, choices=("left", "out"))
    exit_help = _("which term the exit gives: the last attended, or the first missed")
    add_flag("--exit-means", exit_help, choices=("last_attended", "first_missed"))
    add_flag("--horizon", _("the absence begins within N terms after entry"), **int_kwargs)
    add_flag(
        "--each-term", _("predict for every enrolled student, in every term"), **boolean_kwargs
    )
    degrees_help = _("a sheet or file of graduations, then any key columns that both tables have")
    add_flag("--degrees", degrees_help, nargs="+", metavar=("TABLE", "KEY"))
    day_help = _("the list is used on this day of the term or course; later rows are not used")
    add_flag("--prediction-day", day_help, **int_kwargs)
    add_flag("--exit-day", _("the column of the day on which the student left"), **column_kwargs)
    add_flag("--reached", _("study only those who reached their term N"), **int_kwargs)
    add_flag("--unit", _("what is counted once"), choices=list(map(str, AnalysisUnit)))
    add_flag(
        "--programme", _("the column that tells a student's enrolments apart"), **column_kwargs
    )
    add_flag("--include", _("keep only rows with these values"), **filter_kwargs)
    add_flag("--omit", _("leave out rows with these values"), **filter_kwargs)
    range_kwargs = {"nargs": 3, "action": "append", "metavar": ("COLUMN", "FROM", "TO")}
    add_flag(
        "--between", _("keep a range of numbers, dates or terms; - is an open end"), **range_kwargs
    )
    add_flag("--ignore-terms", _("terms that do not count"), **terms_kwargs)
    add_flag("--count-terms", _("small terms that do count"), **terms_kwargs)
    add_flag("--complete-terms", _("terms whose drop in enrolment is real"), **terms_kwargs)
    add_flag("--term-order", _("terms from earliest to latest"), **terms_kwargs)
    merge_kwargs = {"nargs": 2, "action": "append", "metavar": ("PART", "TERM")}
    add_flag("--merge-terms", _("count one term as part of another"), **merge_kwargs)
    add_flag("--term-starts", _("the months in which terms begin"), nargs="+", **int_kwargs)
    add_flag("--year-offset", _("-1 if Fall 2018 is written with the year 2019"), **int_kwargs)
    add_flag("--keep-unfinished", _("keep terms with many unknown outcomes"), **boolean_kwargs)
    aggregation_kwargs = {"nargs": "+", "action": "append", "metavar": ("TABLE", "KEY")}
    add_flag(
        "--summarise", _("a sheet or file with many rows for each student"), **aggregation_kwargs
    )
    add_flag("--first-terms", _("summarise each student's first N terms"), **int_kwargs)
    add_flag("--compare-by", _("the column whose groups are compared"), **column_kwargs)
    add_flag("--describe-only", _("describe the students without a model"), **boolean_kwargs)


def apply_study_flags(
    config: StudyConfig, options: argparse.Namespace, dispatcher: Dispatcher
) -> StudyConfig:
    """Return `config` with the flags of `add_study_flags` applied."""
    config = _apply_rule_flags(config, options, dispatcher)
    config = _apply_rule_field_flags(config, options, dispatcher)
    config = apply_flag_values(
        config,
        get_provided_options(
            options, "unit", "keep_unfinished", "describe_only", "used_at", "prediction_day"
        ),
    )
    if config.outcome is None and config.describe_only:
        config = config.apply_patch({"outcome": NoOutcomeRule()})
    config = _apply_filter_flags(config, options)
    config = _apply_term_flags(config, options)
    config = _apply_degree_flag(config, options, dispatcher)
    if options.exit_day:
        column_name = dispatch_query(dispatcher, config, ResolveColumnName, options.exit_day)
        config = config.apply_patch({"exit_day": column_name})
    config = _apply_aggregation_flags(config, options, dispatcher)
    if options.compare_by:
        column_name = dispatch_query(dispatcher, config, ResolveColumnName, options.compare_by)
        config = config.apply_patch({"compare_by": column_name})
    return config


def _apply_rule_flags(
    config: StudyConfig, options: argparse.Namespace, dispatcher: Dispatcher
) -> StudyConfig:
    """Apply the flag that selects the outcome rule. A matching existing rule keeps its fields."""
    rule_patch: dict[str, Any]
    if input_name := options.outcome or options.allocation or (options.cutoff or [None])[0]:
        rule_type = (
            "values" if options.outcome else "allocation" if options.allocation else "cutoff"
        )
        # Under these rules a column for each term stays a column, so resolve the name there.
        flat_config = config.apply_patch({"outcome": NoOutcomeRule()})
        rule_patch = {
            "rule": rule_type,
            "column": dispatch_query(dispatcher, flat_config, ResolveColumnName, input_name),
        }
        if options.cutoff:
            from engine.tables.user_input import parse_number_input

            rule_patch |= {
                "side": options.cutoff[1],
                "limit": parse_number_input(options.cutoff[2]),
            }
        if config.outcome is None or not rule_patch.items() <= config.outcome.model_dump().items():
            return apply_flag_values(config.apply_patch({"outcome": None}), {"outcome": rule_patch})
    for flag, rule_type, field in (
        ("left_within", "horizon", "horizon"),
        ("absent_for", "history", "absent"),
    ):
        if (term_count := getattr(options, flag)) is not None:
            if config.outcome is None or config.outcome.rule != rule_type:
                rule = dispatch_query(dispatcher, config, SuggestRuleOfType, rule_type)
                config = config.apply_patch({"outcome": rule})
            return apply_flag_values(config, {"outcome": {field: term_count}})
    if options.leavers:
        return config.apply_patch({"outcome": NoOutcomeRule(leavers=True)})
    if options.each_term and config.outcome is None:
        key_config = config
        for name, role in ((options.id, ColumnRole.STUDENT), (options.term, ColumnRole.TERM)):
            if name:
                column_name = dispatch_query(dispatcher, config, ResolveColumnName, name)
                key_config = key_config.apply_patch(build_column_patch(column_name, role=role))
        rule = dispatch_query(dispatcher, key_config, SuggestRuleOfType, "timed")
        return config.apply_patch({"outcome": rule})
    return config


def _apply_rule_field_flags(
    config: StudyConfig, options: argparse.Namespace, dispatcher: Dispatcher
) -> StudyConfig:
    """Apply the flags that set fields of the rule. Raise `InputError` if it lacks such a field."""
    rule_fields = type(config.outcome).model_fields if config.outcome else {}
    for name in get_provided_options(options, "status", *_RULE_COLUMN_FIELDS, *_RULE_VALUE_FIELDS):
        if name not in rule_fields:
            rule_flags = (
                flag
                for flag, rule_class in _RULE_CLASSES_BY_FLAG.items()
                if name in rule_class.model_fields
            )
            raise _create_missing_flag_error(f"--{name.replace('_', '-')}", " / ".join(rule_flags))
    if options.status:
        status_column = dispatch_query(dispatcher, config, ResolveColumnName, options.status)
        if status_column != getattr(config.outcome, "status", None):
            rule = dispatch_query(dispatcher, config, SuggestStatusLists, status_column)
            config = config.apply_patch({"outcome": rule})
    input_names_by_field = {
        **get_provided_options(options, *_RULE_COLUMN_FIELDS),
        "term": options.term,
        "student": options.id,
    }
    patch: dict[str, Any] = {
        field: dispatch_query(dispatcher, config, ResolveColumnName, input_name)
        for field, input_name in input_names_by_field.items()
        if input_name and field in rule_fields
    }
    patch |= get_provided_options(options, *_RULE_VALUE_FIELDS)
    if options.each_term and not config.is_per_term:
        patch["language"] = options.language
    if "left" in rule_fields:
        # Remove each value that a flag assigns to a status from the other statuses' lists.
        explicit_values = {value for status in EnrolmentStatus for value in patch.get(status, ())}
        for status in set(map(str, EnrolmentStatus)) & rule_fields.keys() - patch.keys():
            patch[status] = [
                value for value in getattr(config.outcome, status) if value not in explicit_values
            ]
    return apply_flag_values(config, {"outcome": patch}) if patch else config


def _create_missing_flag_error(flag: str, required_flag: str) -> InputError:
    message = _("{flag} works only together with {needed}.", flag=flag, needed=required_flag)
    return create_input_error(FindingCode.LONE_FLAG, message)


def _apply_filter_flags(config: StudyConfig, options: argparse.Namespace) -> StudyConfig:
    filters = [
        *({"column": name, "values": values} for name, *values in options.include or ()),
        *(
            {"column": name, "values": values, "exclude": True}
            for name, *values in options.omit or ()
        ),
        *(
            {"column": name, "lowest": _parse_range_bound(low), "highest": _parse_range_bound(high)}
            for name, low, high in options.between or ()
        ),
    ]
    return apply_flag_values(config, {"filters": filters or config.filters})


def _parse_range_bound(text: str) -> str | None:
    return None if text in _UNBOUNDED_TOKENS else text


def _apply_term_flags(config: StudyConfig, options: argparse.Namespace) -> StudyConfig:
    is_counted_by_term = dict.fromkeys(options.count_terms or (), True)
    is_counted_by_term |= dict.fromkeys(options.ignore_terms or (), False)
    term_fields = {
        "counted": is_counted_by_term,
        "complete": options.complete_terms,
        "order": options.term_order,
        "merges": options.merge_terms,
        "starts": options.term_starts,
    }
    if options.year_offset is not None:
        config = apply_flag_values(config, {"terms": {"year_offset": options.year_offset}})
    return apply_flag_values(
        config, {"terms": {field: value for field, value in term_fields.items() if value}}
    )


def _resolve_table_source(
    config: StudyConfig, name: str, options: argparse.Namespace, dispatcher: Dispatcher
) -> SourceConfig:
    """Return the main file's sheet called `name`, or else the file at that path."""
    if name in dispatch_query(dispatcher, config, GetSheetNames, config.source.path):
        return create_source(config.source.path, options, sheet=name)
    return create_source(name, options)


def _apply_degree_flag(
    config: StudyConfig, options: argparse.Namespace, dispatcher: Dispatcher
) -> StudyConfig:
    from engine.services.views.suggestions import require_join_keys

    if not options.degrees:
        return config
    if not config.counts_terms:
        raise _create_missing_flag_error("--degrees", "--each-term / --absent-for / --left-within")
    table_name, *key_names = options.degrees
    source = _resolve_table_source(config, table_name, options, dispatcher)
    suggestion = dispatch_query(dispatcher, config, SuggestJoin, source).degrees
    key_pairs = require_join_keys(
        tuple((key, key) for key in key_names) or suggestion.key_pairs, table_name
    )
    degrees = DegreeConfig(source=source, keys=key_pairs, term=suggestion.term_column)
    return config.apply_patch({"degrees": degrees})


def _apply_aggregation_flags(
    config: StudyConfig, options: argparse.Namespace, dispatcher: Dispatcher
) -> StudyConfig:
    """Apply `--summarise`, which names a sheet of the main file or a path, and `--first-terms`."""
    from engine.services.views.suggestions import require_join_keys

    aggregations = []
    for table_name, *key_names in options.summarise or ():
        source: SourceConfig | None = _resolve_table_source(config, table_name, options, dispatcher)
        if Path(table_name).absolute() == Path(config.source.path):
            source = None
        suggestion = dispatch_query(dispatcher, config, SuggestAggregation, source)
        key_pairs = require_join_keys(
            tuple((key, key) for key in key_names) or suggestion.key_pairs, table_name
        )
        aggregations.append(
            {
                "source": source,
                "keys": key_pairs,
                "term": suggestion.term_column,
                "day": suggestion.day_column,
                "summaries": suggestion.aggregates,
                "points": suggestion.points,
                "language": options.language,
            }
        )
    config = apply_flag_values(config, {"details": aggregations or config.details})
    if options.first_terms is None:
        return config
    if not config.details:
        raise _create_missing_flag_error("--first-terms", "--summarise")
    patches_by_index = {
        index: {"terms": options.first_terms} for index in range(len(config.details))
    }
    return apply_flag_values(config, {"details": patches_by_index})
