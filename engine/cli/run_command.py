"""The `run` command: runs a study on a file and writes the results to a directory."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryFile

from engine.api.autosave_directory import AutosaveDirectory
from engine.api.cell_format import SYNTHETIC_NOTICE
from engine.api.requests.data import GetColumnRoles
from engine.api.requests.exports import RUN_OUTPUT_NAMES, ExportOptions, ExportRunDirectory
from engine.api.requests.runs import GetNaiveEffect, RunStudy, ValidateRun
from engine.cli.console import Console
from engine.cli.recipe_flags import build_study_config
from engine.config.document import StudyDocument
from engine.config.letterhead import read_letterhead
from engine.config.recipe_file import STUDENT_DATA_WARNING
from engine.core.atomic_write import get_writable_mode, restore_interrupted_write
from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.services.dispatcher import Dispatcher


def execute_run_command(
    dispatcher: Dispatcher, options: argparse.Namespace, console: Console
) -> None:
    from engine.rendering.committee_pack import convert_logo_to_png

    output_directory: Path = options.out
    restore_interrupted_write(output_directory)
    if not options.overwrite:
        _require_no_outputs(output_directory)
    document = StudyDocument(config=build_study_config(options, dispatcher))
    # Validate every input before the run, which can take minutes.
    convert_logo_to_png(read_letterhead(options.office, options.logo))
    _validate_study(dispatcher, document, console)
    if options.naive_effect:
        console.print_table(dispatcher.dispatch_request(GetNaiveEffect(document)))
    _ensure_writable_directory(output_directory)
    # Holds the checkpoints from which the same command resumes after an interruption.
    recovery_directory = AutosaveDirectory(output_directory / ".recovery")
    if not document.config.is_descriptive:
        job = RunStudy(document, options.workers, recovery_directory.checkpoint_directory)
        console.print_findings(dispatcher.dispatch_request(job).findings, sys.stderr)
    export_options = ExportOptions(console.language, options.office, options.logo)
    summary = dispatcher.dispatch_request(
        ExportRunDirectory(document, output_directory, export_options)
    )
    recovery_directory.delete_files()
    if summary.is_synthetic:
        console.print_text(SYNTHETIC_NOTICE)
    if summary.metrics_table:
        console.print_table(summary.metrics_table)
    console.print_text(summary.headline)
    console.print_text(
        _(
            "Saved in {folder}. {warning}",
            folder=str(output_directory),
            warning=STUDENT_DATA_WARNING,
        )
    )


def _require_no_outputs(output_directory: Path) -> None:
    if existing_names := tuple(
        name for name in RUN_OUTPUT_NAMES if (output_directory / name).exists()
    ):
        message = _(
            "“{name}” already holds {files}. Choose another folder, or add --overwrite.",
            name=str(output_directory),
            files=existing_names,
        )
        raise create_input_error(FindingCode.EXISTS, message)


def _validate_study(dispatcher: Dispatcher, document: StudyDocument, console: Console) -> None:
    """Print the checks' findings, and raise InputError if the study cannot run."""
    if document.config.outcome is None:
        message = _(
            "Give the outcome with --outcome and --positive, --allocation, --cutoff, "
            "--left-within, --absent-for, --each-term or --recipe, or ask for --describe-only."
        )
        raise create_input_error(FindingCode.NO_OUTCOME, message)
    summary = dispatcher.dispatch_request(GetColumnRoles(document))
    if summary.is_blocked:
        first_finding, *other_findings = summary.findings
        console.print_findings(
            [finding for finding in other_findings if finding.is_blocking], sys.stderr
        )
        raise InputError(first_finding)
    console.print_findings(summary.findings, sys.stderr)
    if summary.timing.risk_set_text:
        console.print_text(summary.timing.risk_set_text, sys.stderr)
    if not document.config.is_descriptive:
        dispatcher.dispatch_request(ValidateRun(document))


def _ensure_writable_directory(output_directory: Path) -> None:
    """Create `output_directory`, and raise an error if an output could not be written there."""
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=output_directory).close()
        for name in RUN_OUTPUT_NAMES:
            get_writable_mode(output_directory / name)
    except OSError as error:
        message = _(
            "Nothing can be written in “{folder}” ({cause}). Choose another folder.",
            folder=str(output_directory),
            cause=error.strerror or "",
        )
        raise create_input_error(FindingCode.CANNOT_SAVE, message) from error
