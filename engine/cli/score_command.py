"""The `score` and `follow-up` commands, which apply a saved study to a new cohort."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from engine.api.report_model import ReportTable
from engine.api.requests.base import Query
from engine.api.requests.exports import ExportFollowUp, ExportOptions
from engine.api.requests.runs import RevalidateRun
from engine.api.requests.scoring import (
    ExportStudentList,
    GetFollowUp,
    GetPredictorNames,
    GetScoringSummary,
)
from engine.api.requests.study_files import OpenStudy, SaveStudy
from engine.api.responses.study import OpenStudyResult
from engine.cli.console import Console
from engine.cli.flag_values import get_provided_options, make_absolute_path
from engine.cli.json_output import render_follow_up_json
from engine.cli.options import PARSING_FLAGS
from engine.cli.source_flags import LAYOUT_FIELDS, OUTCOMES_PREFIX, create_source, get_source_fields
from engine.config.document import StudyDocument
from engine.config.scoring import FollowUpConfig, ScoringConfig
from engine.config.study import SourceConfig, StudyConfig
from engine.core.errors import (
    InputError,
    StaleRunError,
    StorageError,
    create_input_error,
)
from engine.core.finding_codes import FindingCode
from engine.core.findings import Severity
from engine.core.messages import _
from engine.core.text_normalization import normalize_text
from engine.services.dispatcher import Dispatcher


class ListRefusedError(InputError):
    """The input is valid, but a blocking finding forbids a student list."""


def execute_score_command(
    dispatcher: Dispatcher, options: argparse.Namespace, console: Console
) -> None:
    study = dispatcher.dispatch_request(OpenStudy(Path(make_absolute_path(options.study))))
    document = _apply_scoring_flags(dispatcher, study.document, options)
    summary = _query_validated_study(dispatcher, study, GetScoringSummary(document), console)
    blocking_finding = summary.blocking_finding
    console.print_findings(
        (finding for finding in summary.findings if finding != blocking_finding), sys.stderr
    )
    if blocking_finding:
        raise (InputError if summary.missing_columns else ListRefusedError)(blocking_finding)
    _validate_list_path(options.out, options.overwrite)
    dispatcher.dispatch_request(
        ExportStudentList(document, console.language, options.overwrite, path=options.out)
    )
    if summary.risk_band_table:
        console.print_table(summary.risk_band_table)
    for notice in summary.notices:
        console.print_text(notice)
    console.print_text(
        _(
            "Students listed: {students}. Invited: {invited}. Saved as {path}.",
            students=summary.student_count,
            invited=summary.invited_count,
            path=str(options.out),
        )
    )


def execute_follow_up_command(
    dispatcher: Dispatcher, options: argparse.Namespace, console: Console
) -> None:
    study = dispatcher.dispatch_request(OpenStudy(Path(make_absolute_path(options.study))))
    document = _apply_scoring_flags(dispatcher, study.document, options)
    document = document.model_copy(update={"follow_up": _build_follow_up_config(options)})
    summary = _query_validated_study(dispatcher, study, GetFollowUp(document), console)
    if options.out:
        export_options = ExportOptions(console.language, options.office, options.logo)
        dispatcher.dispatch_request(ExportFollowUp(document, export_options, path=options.out))
    if options.json:
        console.print_text(render_follow_up_json(summary))
        return
    first_section = summary.report.sections[0]
    for block in first_section.blocks:
        if isinstance(block, ReportTable):
            console.print_table(block)
    console.print_text(first_section.lead_text)


def _get_cohort_source(options: argparse.Namespace) -> SourceConfig | None:
    if not options.file:
        _reject_source_flags(options, LAYOUT_FIELDS, "FILE")
        return None
    return create_source(options.file, options, **get_source_fields(options))


def _reject_source_flags(options: argparse.Namespace, names: Sequence[str], file_flag: str) -> None:
    """Raise InputError if a flag among `names` is given, since the file that it reads is not."""
    for name in get_provided_options(options, *names):
        flag = f"--{name}".replace("_", "-")
        message = _("{flag} works only together with {needed}.", flag=flag, needed=file_flag)
        raise create_input_error(FindingCode.LONE_FLAG, message)


def _build_follow_up_config(options: argparse.Namespace) -> FollowUpConfig:
    outcome_source = _get_cohort_source(options)
    outcome_fields = get_source_fields(options, OUTCOMES_PREFIX)
    if options.outcomes:
        # A filter on this file would bias the comparison, so `--hidden-rows` does not apply to it.
        outcome_fields = {"hidden_rows": None, **outcome_fields}
        outcome_source = create_source(options.outcomes, options, **outcome_fields)
    else:
        outcome_names = [OUTCOMES_PREFIX + field for field in outcome_fields]
        _reject_source_flags(options, outcome_names, "--outcomes")
    if outcome_source is None:
        message = _("Give the file that holds the outcomes with --outcomes.")
        raise create_input_error(FindingCode.BAD_FLAG, message)
    return FollowUpConfig(
        outcomes=outcome_source,
        contacts=SourceConfig(path=make_absolute_path(options.list)) if options.list else None,
        as_of=options.as_of,
        meanings=dict(options.same_as or ()),
    )


def _apply_scoring_flags(
    dispatcher: Dispatcher, document: StudyDocument, options: argparse.Namespace
) -> StudyDocument:
    """Replace the document's scoring settings with the flags', and clear its follow-up settings."""
    resolve_name = _create_name_resolver(dispatcher.dispatch_request(GetPredictorNames(document)))
    column_patches: dict[str, dict[str, object]] = {}
    for flag, (_help_text, column_patch) in PARSING_FLAGS.items():
        for name in getattr(options, flag) or ():
            column_patches.setdefault(resolve_name(name), {}).update(column_patch)
    scoring_config = ScoringConfig.model_validate(
        {
            "source": _get_cohort_source(options),
            "other_files": _map_other_files(document.config, options.other or ()),
            "matches": {
                resolve_name(study_name): cohort_name
                for study_name, cohort_name in options.match or ()
            },
            "factors": {
                resolve_name(name): factor.replace(",", ".")
                for name, factor in options.multiply or ()
            },
            "columns": column_patches,
            "as_of": options.as_of if options.command == "score" else None,
            "capacity": options.capacity,
            "override": getattr(options, "override", None),
        }
    )
    return document.model_copy(update={"scoring": scoring_config, "follow_up": None})


def _query_validated_study[Response](
    dispatcher: Dispatcher, study: OpenStudyResult, query: Query[Response], console: Console
) -> Response:
    """Dispatch `query`, first adding a run to the study if its model now refits differently."""
    try:
        return dispatcher.dispatch_request(query)
    except StaleRunError as error:
        if error.finding.code != FindingCode.NEEDS_VALIDATION or study.path is None:
            raise
    message = _(
        "This study was made with an earlier version of the software, whose model is not the one "
        "that today's would make. It is being validated again; the earlier run stays in the study."
    )
    console.print_text(message, sys.stderr)
    dispatcher.dispatch_request(RevalidateRun(study.document))
    try:
        dispatcher.dispatch_request(SaveStudy(study.document, path=study.path))
    except StorageError as error:
        message = _(
            "The new validation could not be saved in “{name}”, so it will be repeated next time. "
            "To keep it, use a copy of the study that can be written.",
            name=study.path.name,
        )
        warning = replace(error.finding, severity=Severity.WARNING, message=message)
        console.print_findings([warning], sys.stderr)
    return dispatcher.dispatch_request(query)


def _create_name_resolver(canonical_names: Sequence[str]) -> Callable[[str], str]:
    """Return a function that maps a name to its canonical spelling, or to itself if unknown."""
    names_by_normalized_name = {normalize_text(name): name for name in canonical_names}
    return lambda input_name: names_by_normalized_name.get(normalize_text(input_name), input_name)


def _map_other_files(config: StudyConfig, new_paths: Sequence[str]) -> dict[str, str]:
    """Map the study's secondary table paths to `new_paths` by position. Empty maps none."""
    if new_paths and len(new_paths) != len(config.secondary_table_paths):
        message = _(
            "--other takes one file for each further file of the study, in order: {names}.",
            names=tuple(Path(path).name for path in config.secondary_table_paths) or _("none"),
        )
        raise create_input_error(FindingCode.BAD_FLAG, message)
    return dict(zip(config.secondary_table_paths, map(make_absolute_path, new_paths), strict=False))


def _validate_list_path(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() != ".xlsx":
        raise create_input_error(
            FindingCode.BAD_FLAG, _("The list is an Excel workbook: end its name with .xlsx.")
        )
    if path.exists() and not overwrite:
        message = _(
            "“{name}” exists, and may hold the advisers' notes. Choose another name, or add "
            "--overwrite.",
            name=str(path),
        )
        raise create_input_error(FindingCode.EXISTS, message)
