"""Runs a command and maps its result to an exit code."""

import argparse
import io
import sys
from collections.abc import Sequence

from pydantic import ValidationError

from engine.cli.console import Console
from engine.cli.options import build_parser
from engine.config.recipe_file import format_validation_error
from engine.core.child_process import limit_library_threads
from engine.core.errors import (
    InternalError,
    convert_exception,
    create_input_error,
)
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.validation.worker_pool import prestart_workers, stop_idle_workers

EXIT_INTERNAL_ERROR, EXIT_INVALID_INPUT, EXIT_LIST_REFUSED, EXIT_INTERRUPTED = 1, 2, 3, 130


def run_command(arguments: Sequence[str]) -> int:
    """Parse `arguments`, run the command that they name, and return the exit code."""
    options = build_parser().parse_args(arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A redirected Windows console cannot encode every column name.
            stream.reconfigure(errors="backslashreplace")
    console = Console(options.language)
    limit_library_threads()
    try:
        if options.command == "run" and not options.describe_only:
            prestart_workers(options.workers)
        return _dispatch_command(options, console)
    except KeyboardInterrupt:
        console.print_text(_("Cancelled."), sys.stderr)
        return EXIT_INTERRUPTED
    finally:
        stop_idle_workers()


def _dispatch_command(options: argparse.Namespace, console: Console) -> int:
    # Imported after parsing, so that `--help` and usage errors load no numerical library.
    from engine.cli.inspect_command import execute_inspect_command
    from engine.cli.run_command import execute_run_command
    from engine.cli.score_command import (
        ListRefusedError,
        execute_follow_up_command,
        execute_score_command,
    )
    from engine.services.dispatcher import Dispatcher

    handlers_by_command = {
        "inspect": execute_inspect_command,
        "run": execute_run_command,
        "score": execute_score_command,
        "follow-up": execute_follow_up_command,
    }
    try:
        handlers_by_command[options.command](Dispatcher(console.print_progress), options, console)
    except ValidationError as error:
        message = _(
            "A flag's value cannot be used ({cause}).", cause=format_validation_error(error)
        )
        console.print_findings(
            [create_input_error(FindingCode.BAD_FLAG, message).finding], sys.stderr
        )
        return EXIT_INVALID_INPUT
    except BrokenPipeError:
        raise
    except Exception as exception:
        failure = convert_exception(exception)
        if isinstance(failure, InternalError):
            console.print_text(failure.diagnostics, sys.stderr)
            return EXIT_INTERNAL_ERROR
        console.print_findings([failure.finding], sys.stderr)
        return EXIT_LIST_REFUSED if isinstance(failure, ListRefusedError) else EXIT_INVALID_INPUT
    return 0
