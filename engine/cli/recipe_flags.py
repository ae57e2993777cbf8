"""Builds a `StudyConfig` from the flags of `inspect` and `run`."""

import argparse

from engine.api.requests.data import GetColumnLevels, ResolveColumnName, SuggestJoinKeys
from engine.cli.flag_values import apply_flag_values, get_provided_options, make_absolute_path
from engine.cli.options import COLUMN_FLAGS
from engine.cli.protocol_flags import build_protocol_patch
from engine.cli.queries import dispatch_query
from engine.cli.source_flags import apply_source_flags, create_source
from engine.cli.study_flags import apply_study_flags
from engine.config.patches import build_column_patch
from engine.config.recipe_file import read_recipe
from engine.config.rules import ValuesRule
from engine.config.study import ColumnRole, SourceConfig, StudyConfig
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.services.dispatcher import Dispatcher


def build_study_config(options: argparse.Namespace, dispatcher: Dispatcher) -> StudyConfig:
    """Return the configuration of `--recipe`, or the default one, with the other flags applied.

    Raises `InputError` if a values rule has no positive value, and `ValidationError` if a flag's
    value is invalid.
    """
    path = make_absolute_path(options.file)
    config = (
        read_recipe(options.recipe)
        if options.recipe
        else StudyConfig(source=SourceConfig(path=path))
    )
    config = apply_source_flags(config.replace_source_path(path), options)
    config = _apply_table_flags(config, options, dispatcher)
    config = apply_study_flags(config, options, dispatcher)
    config = apply_flag_values(
        _apply_column_flags(config, options, dispatcher),
        {
            **get_provided_options(options, "measures"),
            "timing_confirmed": config.timing_confirmed or options.confirm_timing,
            **build_protocol_patch(options, config),
        },
    )
    if options.simple_rule:
        name = dispatch_query(dispatcher, config, ResolveColumnName, options.simple_rule)
        config = config.apply_patch({"simple_rule": name})
    if isinstance(config.outcome, ValuesRule) and not config.outcome.positive:
        levels = dispatch_query(dispatcher, config, GetColumnLevels, config.outcome.column)
        values = tuple(levels.counts)[:20]
        message = _(
            "Say with --positive which values are the event, among {values}.", values=values
        )
        raise create_input_error(FindingCode.NO_POSITIVE, message)
    return config


def _apply_table_flags(
    config: StudyConfig, options: argparse.Namespace, dispatcher: Dispatcher
) -> StudyConfig:
    """Apply the flags that stack, join, decode and deduplicate the source tables."""
    stacked_sources = [
        *(
            create_source(config.source.path, options, sheet=name)
            for name in options.stack_sheets or ()
        ),
        *(create_source(path, options) for path in options.stack or ()),
    ]
    config = apply_flag_values(
        config,
        {
            "stacked": stacked_sources or config.stacked,
            "joins": () if options.join else config.joins,
            "codebook": make_absolute_path(options.codebook)
            if options.codebook
            else config.codebook,
            "drop_duplicates": config.drop_duplicates or options.drop_duplicates,
        },
    )
    for path, *key_names in options.join or ():
        source = create_source(path, options)
        key_pairs = tuple((name, name) for name in key_names) or dispatch_query(
            dispatcher, config, SuggestJoinKeys, source
        )
        config = config.apply_patch(
            {"joins": [*config.joins, {"source": source, "keys": key_pairs}]}
        )
    return config


def _apply_column_flags(
    config: StudyConfig, options: argparse.Namespace, dispatcher: Dispatcher
) -> StudyConfig:
    """Apply `COLUMN_FLAGS`, `--id` and `--term`.

    `--predictors`, `--id` and `--term` first clear their role from every column that has it.
    """

    def clear_role(role: ColumnRole) -> StudyConfig:
        column_names = [
            name for name, column_config in config.columns.items() if column_config.role is role
        ]
        return config.apply_patch(build_column_patch(*column_names, role=None))

    if options.predictors:
        config = clear_role(ColumnRole.PREDICTOR).apply_patch({"suggest_predictors": False})
    patches = [
        (getattr(options, flag) or (), column_patch)
        for flag, (_help_text, column_patch) in COLUMN_FLAGS.items()
    ]
    for input_name, role in ((options.id, ColumnRole.STUDENT), (options.term, ColumnRole.TERM)):
        if input_name:
            config = clear_role(role)
            patches.append(([input_name], {"role": role}))
    base_config = config
    for input_names, column_patch in patches:
        names = [
            dispatch_query(dispatcher, base_config, ResolveColumnName, input_name)
            for input_name in input_names
        ]
        config = config.apply_patch(build_column_patch(*names, **column_patch))
    return config
