"""The results of the checks that precede a run."""

from collections.abc import Mapping
from dataclasses import dataclass

from engine.config.study import AvailabilityTime, ColumnRole
from engine.core.findings import Finding
from engine.core.messages import Message


@dataclass(frozen=True)
class CheckResult:
    """The result of one check. It has passed if it is applicable and has no findings."""

    code: str
    title: Message
    is_applicable: bool = True
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class ColumnPlan:
    """A column's effective role: the configured role after the checks are applied."""

    role: ColumnRole
    # Why the column is not a predictor. Contains no cell values, as committee reports show it.
    exclusion_reason: Message | None = None
    is_suspected_leak: bool = False
    is_sensitive: bool = False
    # When the value becomes known: as configured, or else inferred from its name or derivation.
    availability_time: AvailabilityTime | None = None


@dataclass(frozen=True)
class CheckReport:
    """The plan of each column and the result of each check."""

    # By column name, in table order. Excludes the outcome's columns.
    column_plans: Mapping[str, ColumnPlan]
    check_results: tuple[CheckResult, ...]
    # When the scores would be used.
    prediction_time: AvailabilityTime = AvailabilityTime.FIRST_TERM

    def get_column_names(self, *roles: ColumnRole) -> tuple[str, ...]:
        return tuple(name for name, plan in self.column_plans.items() if plan.role in roles)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for check in self.check_results for finding in check.findings)
