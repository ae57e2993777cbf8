"""The types and assertions that the engine's and the window's self-test checks share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from engine.core.errors import PermanenciaError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import Message, Text, _


@dataclass(frozen=True)
class SelfTestCheck:
    title: Message
    # Takes a temporary directory, and raises an exception on failure.
    run: Callable[[Path], None]


class CheckSkippedError(Exception):
    """Raised by a check whose precondition is not met. It does not fail the self-test."""

    def __init__(self, reason: Message) -> None:
        self.reason = reason


def assert_equal(actual: object, expected: object) -> None:
    """Raise `InputError`, naming both values, if `actual` differs from `expected`."""
    if actual != expected:
        message = _(
            "Expected {wanted}, but found {found}.", wanted=f"{expected}", found=f"{actual}"
        )
        raise create_input_error(FindingCode.SELFTEST_FAILED, message)


def format_error(error: Exception) -> Text:
    """Return the text of `error`, which is safe to show because self-test data is synthetic."""
    if isinstance(error, PermanenciaError):
        return error.finding.message
    return f"{type(error).__name__}: {error}"
