"""Findings: structured diagnostics that are translated only when displayed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from engine.core.finding_codes import FindingCode
from engine.core.messages import Message, _, ngettext

_MAX_LISTED_CELL_COUNT = 8


class Severity(StrEnum):
    """The severity of a finding, in ascending order."""

    INFO = "info"
    WARNING = "warning"
    # An ambiguity that only the user can resolve. It blocks a run that uses one of its columns.
    QUESTION = "question"
    ERROR = "error"


@dataclass(frozen=True)
class SuggestedFix:
    """A button label and the patch that it applies with `StudyConfig.apply_patch`."""

    label: Message
    patch: Mapping[str, Any] = field(hash=False)


@dataclass(frozen=True)
class Finding:
    """A diagnostic. `cells` holds the cell addresses or row numbers that it concerns."""

    code: FindingCode
    severity: Severity
    message: Message
    columns: tuple[str, ...] = ()
    cells: tuple[str, ...] = ()
    fixes: tuple[SuggestedFix, ...] = ()

    @property
    def message_with_location(self) -> Message:
        """The message, followed by the first few entries of `cells`."""
        if not self.cells:
            return self.message
        cells = self.cells[:_MAX_LISTED_CELL_COUNT]
        if all(map(str.isdecimal, cells)):
            return ngettext(
                "{message} Look at row {cells}.",
                "{message} Look at rows {cells}.",
                len(cells),
                message=self.message,
                cells=cells,
            )
        return _("{message} Look at {cells}.", message=self.message, cells=cells)

    def drop_fixes(self) -> Finding:
        """Return a copy without fixes, which apply only to the study's own source file."""
        return replace(self, fixes=())

    @property
    def is_blocking(self) -> bool:
        return self.severity in (Severity.QUESTION, Severity.ERROR)


def sort_by_severity(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Return `findings` from most to least severe. The sort is stable."""
    return tuple(sorted(findings, key=lambda finding: -list(Severity).index(finding.severity)))
