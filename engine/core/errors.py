"""Exceptions that carry a finding for the user, and the conversion of all others into them."""

import errno
import platform
import traceback
from pathlib import Path

from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity, SuggestedFix
from engine.core.messages import Message, _, render_text
from engine.core.version import VERSION

OUT_OF_MEMORY_MESSAGE = _(
    "The computer ran out of memory. Your choices are kept. Close other programs, or use fewer "
    "rows or columns, and try again."
)


class PermanenciaError(Exception):
    """Base class. `finding` names the cause and what the user can do."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        return render_text(self.finding.message)


class InputError(PermanenciaError):
    """A file or a choice cannot be used."""


class StorageError(PermanenciaError):
    """A file cannot be written, or writing it would destroy other work."""


class StaleRunError(PermanenciaError):
    """The study has no run that matches its choices, its data and the installed libraries."""


class EngineCrashError(PermanenciaError):
    """The engine ran out of memory, or its process ended."""


class InternalError(PermanenciaError):
    """A defect in the program. `diagnostics` gives versions and code locations, never data."""

    diagnostics = ""


def create_error[Error: PermanenciaError](
    error_class: type[Error], code: FindingCode, message: Message, *fixes: SuggestedFix
) -> Error:
    return error_class(Finding(code, Severity.ERROR, message, fixes=fixes))


def create_input_error(code: FindingCode, message: Message, *fixes: SuggestedFix) -> InputError:
    return create_error(InputError, code, message, *fixes)


def convert_exception(error: BaseException) -> PermanenciaError:
    """Return the error to show for `error`. Its own text is omitted, as it may quote a cell."""
    if isinstance(error, PermanenciaError):
        return error
    error_number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or error_number == errno.ENOMEM:
        return create_error(EngineCrashError, FindingCode.OUT_OF_MEMORY, OUT_OF_MEMORY_MESSAGE)
    if error_number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        message = _("The disk is full. Free some space, or choose another folder, and try again.")
        return create_error(StorageError, FindingCode.CANNOT_SAVE, message)
    return create_internal_error(error)


def create_internal_error(error: BaseException) -> InternalError:
    locations = [
        f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} in {frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)
    ]
    message = _(
        "Something went wrong inside Permanencia ({error} in {place}). Your choices are kept.",
        error=type(error).__name__,
        place=locations[-1].partition(" ")[0] if locations else "?",
    )
    internal_error = create_error(InternalError, FindingCode.UNEXPECTED_ERROR, message)
    versions = f"Permanencia {VERSION}, Python {platform.python_version()}, {platform.platform()}"
    internal_error.diagnostics = "\n".join([versions, type(error).__name__, *locations])
    return internal_error
