"""Checks that the sample is large enough to validate a model and to fit a stable one."""

from math import ceil, log

from engine.api.check_results import CheckResult
from engine.checks.roles import RoleAssignments
from engine.config.patches import create_fix
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _

MIN_STUDENTS_PER_CLASS = 10
DESCRIBE_ONLY_FIX = create_fix(_("Describe the students without a model"), {"describe_only": True})
# The assumed fraction of the maximum Cox-Snell R², since no model has been fitted yet.
_ASSUMED_NAGELKERKE_R_SQUARED = 0.15


def compute_riley_sample_size(
    parameter_count: int, prevalence: float, r_squared: float | None = None
) -> int:
    """Return the minimum sample size by Riley et al. 2019 (doi:10.1002/sim.7992).

    It is the maximum over three criteria: shrinkage of at most 10%, optimism in Nagelkerke's R² of
    at most 0.05, and `prevalence` estimated to within 0.05. `r_squared` is the Cox-Snell R²; None
    assumes `_ASSUMED_NAGELKERKE_R_SQUARED` times its maximum.
    """
    max_r_squared = 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2
    anticipated_r_squared = (
        _ASSUMED_NAGELKERKE_R_SQUARED * max_r_squared if r_squared is None else r_squared
    )
    shrinkages = (0.9, anticipated_r_squared / (anticipated_r_squared + 0.05 * max_r_squared))
    sample_sizes = [
        parameter_count / ((shrinkage - 1) * log(1 - anticipated_r_squared / shrinkage))
        for shrinkage in shrinkages
    ]
    return ceil(max(*sample_sizes, (1.96 / 0.05) ** 2 * prevalence * (1 - prevalence)))


def check_run_requirements(assignments: RoleAssignments) -> CheckResult:
    """Report an error if a class has too few students or there is no predictor."""
    findings = []
    event_count, non_event_count, _student_count = assignments.student_counts
    if min(event_count, non_event_count) < MIN_STUDENTS_PER_CLASS:
        message = _(
            "Testing a model needs at least {least} students with the event and {least} without. "
            "Here the numbers are {events} and {others}. Check the outcome, or add more students.",
            least=MIN_STUDENTS_PER_CLASS,
            events=event_count,
            others=non_event_count,
        )
        column_names = (assignments.context.outcome.column_name,)
        findings.append(
            Finding(
                FindingCode.TOO_FEW_EVENTS,
                Severity.ERROR,
                message,
                column_names,
                fixes=(DESCRIBE_ONLY_FIX,),
            )
        )
    # Without labelled rows every column appears empty, so the lack of predictors is not the cause.
    if not assignments.predictors and len(assignments.context.labelled_rows):
        message = _("No column is left to predict from. Choose at least one predictor.")
        suggest_fix = create_fix(_("Use the suggested predictors"), {"suggest_predictors": True})
        fixes = (
            (DESCRIBE_ONLY_FIX,)
            if assignments.context.config.suggest_predictors
            else (suggest_fix, DESCRIBE_ONLY_FIX)
        )
        findings.append(Finding(FindingCode.NO_PREDICTORS, Severity.ERROR, message, fixes=fixes))
    return CheckResult("enough_to_run", _("Enough events and predictors"), True, tuple(findings))


def check_sample_size(assignments: RoleAssignments) -> CheckResult:
    """Warn if there are fewer students than `compute_riley_sample_size` requires."""
    context = assignments.context
    title = _("Sample size")
    event_count, non_event_count, student_count = assignments.student_counts
    if not assignments.predictors or min(event_count, non_event_count) < MIN_STUDENTS_PER_CLASS:
        return CheckResult("sample_size", title, is_applicable=False)
    parameter_count = sum(
        1
        if column.numbers is not None
        else max(context.get_column_profile(column).level_count - 1, 0)
        for column in assignments.predictors
    )
    required_count = compute_riley_sample_size(
        parameter_count, float(context.labelled_rows.event_mask.mean())
    )
    if student_count >= required_count:
        return CheckResult("sample_size", title)
    message = _(
        "A stable model with these predictors needs about {needed} students (Riley et al. 2019), "
        "and there are {students}. Its scores may shift with new data. Fewer predictors, or fewer "
        "values in each, need fewer students.",
        needed=required_count,
        students=student_count,
    )
    return CheckResult(
        "sample_size",
        title,
        findings=(Finding(FindingCode.SMALL_SAMPLE, Severity.WARNING, message),),
    )
