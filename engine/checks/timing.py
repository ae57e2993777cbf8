"""Checks that every predictor is available at the prediction time."""

from engine.api.check_results import CheckResult
from engine.checks.availability_hints import infer_availability_time, is_available_after
from engine.checks.column_checks import quote_names
from engine.checks.roles import ExclusionCause, RoleAssignments
from engine.config.patches import TIMING_RESET_PATCH, StudyPatch, build_column_patch, create_fix
from engine.config.prediction_point import PREDICTION_TIME_PHRASES
from engine.config.study import AvailabilityTime
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import Message, _, join_sentences, ngettext


def check_timing(assignments: RoleAssignments) -> CheckResult:
    """Report columns that are available too late, and warn until the user confirms the timing."""
    config = assignments.context.config
    findings = [
        *_check_delayed_prediction_time(assignments),
        *_check_late_predictor_names(assignments),
        *_check_excluded_late_columns(assignments),
    ]
    if assignments.predictors and not config.timing_confirmed:
        message = _(
            "Nobody has confirmed that every predictor is known {moment}, when the results will "
            "be used. The tests find most columns that were updated later, but not all.",
            moment=_get_point_phrase(assignments),
        )
        findings.append(Finding(FindingCode.TIMING_UNCONFIRMED, Severity.WARNING, message))
    return CheckResult("timing", _("When the predictors are known"), True, tuple(findings))


def _get_point_phrase(assignments: RoleAssignments) -> Message:
    risk_set = assignments.context.outcome.risk_set
    if risk_set and risk_set.point:
        return risk_set.point.phrase
    return PREDICTION_TIME_PHRASES[assignments.prediction_time]


def _check_delayed_prediction_time(assignments: RoleAssignments) -> list[Finding]:
    """Warn if predictor names moved the default prediction time past the first term."""
    if assignments.context.config.used_at:
        return []
    names = tuple(
        column.name
        for column in assignments.predictors
        if is_available_after(
            assignments.by_column_name[column.name].plan.availability_time,
            AvailabilityTime.FIRST_TERM,
        )
    )
    if not names:
        return []
    message = _(
        "Going by the names of some columns ({columns}), the scores can only be used {moment}.",
        columns=quote_names(names),
        moment=_get_point_phrase(assignments),
    )
    fix = create_fix(
        _("Use them after the first term, without those columns"),
        TIMING_RESET_PATCH | {"used_at": AvailabilityTime.FIRST_TERM},
    )
    return [Finding(FindingCode.USED_LATE, Severity.WARNING, message, names, fixes=(fix,))]


def _check_late_predictor_names(assignments: RoleAssignments) -> list[Finding]:
    """Warn of predictors with no configured `known` whose names imply a time that is too late."""
    prediction_time = assignments.prediction_time
    late_times_by_name = {
        column.name: availability_time
        for column in assignments.predictors
        if assignments.context.get_column_config(column).known is None
        and is_available_after(
            availability_time := infer_availability_time(column.name), prediction_time
        )
    }
    if not late_times_by_name:
        return []
    names = tuple(late_times_by_name)
    message = ngettext(
        "The results will be used {moment}, but the name of {columns} speaks of a later time. "
        "If it is not known by then, the results will look better than they are.",
        "The results will be used {moment}, but the names of {columns} speak of a later time. "
        "If they are not known by then, the results will look better than they are.",
        len(names),
        moment=_get_point_phrase(assignments),
        columns=quote_names(names),
    )
    known_later_patch: StudyPatch = {
        "columns": {
            name: {"known": availability_time}
            for name, availability_time in late_times_by_name.items()
        }
    }
    fixes = (
        create_fix(_("Mark as known later"), known_later_patch),
        create_fix(_("Mark as known by then"), build_column_patch(*names, known=prediction_time)),
    )
    return [Finding(FindingCode.LATER_TERM_NAME, Severity.WARNING, message, names, fixes=fixes)]


def _check_excluded_late_columns(assignments: RoleAssignments) -> list[Finding]:
    """Report the columns excluded with `ExclusionCause.LATE`."""
    late_assignments = assignments.filter_by_cause(ExclusionCause.LATE)
    if not late_assignments:
        return []
    names = tuple(assignment.column.name for assignment in late_assignments)
    message = ngettext(
        "{columns} is left out, as it is not yet known {moment}.",
        "{columns} are left out, as they are not yet known {moment}.",
        len(names),
        columns=quote_names(names),
        moment=_get_point_phrase(assignments),
    )
    if any(aggregation.source is None for aggregation in assignments.context.config.details):
        message = join_sentences(message, _("Summaries of earlier terms are used instead."))
    severity = (
        Severity.WARNING
        if any(assignment.is_overridden for assignment in late_assignments)
        else Severity.INFO
    )
    fix = create_fix(
        _("Mark as known by then"), build_column_patch(*names, known=assignments.prediction_time)
    )
    are_all_times_inferred = all(
        assignments.context.get_column_config(assignment.column).known is None
        for assignment in late_assignments
    )
    return [
        Finding(
            FindingCode.KNOWN_TOO_LATE,
            severity,
            message,
            names,
            fixes=(fix,) * are_all_times_inferred,
        )
    ]
