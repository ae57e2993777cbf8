"""Entry point that assigns the column roles and runs the checks."""

from collections.abc import Callable

from engine.api.check_results import CheckReport, CheckResult
from engine.checks import column_checks, row_checks, sample_size, timing
from engine.checks.context import CheckContext
from engine.checks.key_columns import find_student_column, find_term_column
from engine.checks.roles import RoleAssignments, assign_roles
from engine.config.study import StudyConfig
from engine.outcomes.outcome import Outcome
from engine.tables.table import Table

__all__ = ["find_student_column", "find_term_column", "run_checks"]

# In display order. To add a check, add its function here.
_CHECKS: tuple[Callable[[RoleAssignments], CheckResult], ...] = (
    sample_size.check_run_requirements,
    column_checks.check_leakage,
    timing.check_timing,
    row_checks.check_unfinished_cohorts,
    row_checks.check_duplicates,
    row_checks.check_repeated_students,
    row_checks.check_conflicting_labels,
    sample_size.check_sample_size,
    column_checks.check_sensitive_columns,
    column_checks.check_sensitive_proxies,
    column_checks.check_unusable_columns,
    column_checks.check_integer_codes,
    column_checks.check_rare_levels,
    column_checks.check_mostly_empty_columns,
)
_MODEL_ONLY_CHECKS = (
    sample_size.check_run_requirements,
    timing.check_timing,
    sample_size.check_sample_size,
    column_checks.check_sensitive_proxies,
    column_checks.check_integer_codes,
    column_checks.check_rare_levels,
    column_checks.check_mostly_empty_columns,
)


def run_checks(table: Table, outcome: Outcome, config: StudyConfig) -> CheckReport:
    """Assign column roles and run the checks; a descriptive study skips `_MODEL_ONLY_CHECKS`."""
    assignments = assign_roles(CheckContext(table, outcome, config))
    plans = {name: assignment.plan for name, assignment in assignments.by_column_name.items()}
    checks = (
        check for check in _CHECKS if not (config.is_descriptive and check in _MODEL_ONLY_CHECKS)
    )
    return CheckReport(
        plans, tuple(check(assignments) for check in checks), assignments.prediction_time
    )
