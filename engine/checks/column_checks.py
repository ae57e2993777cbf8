"""Checks on individual columns."""

from collections.abc import Sequence

from engine.api.check_results import CheckResult
from engine.checks.column_profile import RARE_LEVEL_THRESHOLD
from engine.checks.key_columns import IDENTIFYING_COLUMN_TYPES
from engine.checks.roles import EXCLUSION_MESSAGES, ExclusionCause, RoleAssignments
from engine.checks.sensitive_columns import find_proxy_columns
from engine.config.patches import build_column_patch, create_fix
from engine.config.study import ColumnRole, ColumnType
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import Message, _, ngettext
from engine.tables.table import Column

_UNUSABLE_CAUSES = (
    ExclusionCause.IDENTIFIER,
    ExclusionCause.FREE_TEXT,
    ExclusionCause.EMPTY,
    ExclusionCause.CONSTANT,
    ExclusionCause.DATE,
    ExclusionCause.MANY_LEVELS,
)
_MAX_LISTED_COLUMN_COUNT = 12
EXCLUDE_LABEL = _("Leave out")


def list_column_names(columns: Sequence[Column]) -> tuple[str, ...]:
    return tuple(column.name for column in columns)


def quote_names(names: Sequence[str]) -> tuple[Message, ...]:
    """Quote the first `_MAX_LISTED_COLUMN_COUNT` of `names`, followed by a count of the others."""
    quoted_names = tuple(_("“{value}”", value=name) for name in names[:_MAX_LISTED_COLUMN_COUNT])
    omitted_count = len(names) - len(quoted_names)
    return (
        (*quoted_names, ngettext("{count} other", "{count} others", omitted_count))
        if omitted_count
        else quoted_names
    )


def check_leakage(assignments: RoleAssignments) -> CheckResult:
    """Report columns excluded as suspected leaks, and those that the user confirmed as safe."""
    findings = []
    for name, assignment in assignments.by_column_name.items():
        if assignment.exclusion_cause is ExclusionCause.LEAK and assignment.plan.exclusion_reason:
            message = _(
                "“{column}” may give the outcome away. {reason} It stays out of the model until "
                "it is confirmed as known before the outcome.",
                column=name,
                reason=assignment.plan.exclusion_reason,
            )
            fixes = (
                create_fix(EXCLUDE_LABEL, build_column_patch(name, role=ColumnRole.IGNORE)),
                create_fix(
                    _("It is known beforehand"), build_column_patch(name, known_beforehand=True)
                ),
            )
            partner_name = assignments.suspected_leaks[name].partner_name
            names = (name, partner_name) if partner_name else (name,)
            findings.append(
                Finding(FindingCode.SUSPECTED_LEAK, Severity.WARNING, message, names, fixes=fixes)
            )
        elif assignment.plan.is_suspected_leak and assignment.plan.role is ColumnRole.PREDICTOR:
            message = _(
                "“{column}” looks as if it gives the outcome away, but is a predictor because it "
                "was confirmed as known beforehand.",
                column=name,
            )
            undo_fix = create_fix(EXCLUDE_LABEL, build_column_patch(name, known_beforehand=False))
            findings.append(
                Finding(
                    FindingCode.LEAK_CONFIRMED, Severity.INFO, message, (name,), fixes=(undo_fix,)
                )
            )
    return CheckResult("leaks", _("Columns that give the outcome away"), True, tuple(findings))


def check_unusable_columns(assignments: RoleAssignments) -> CheckResult:
    """Report unusable columns by cause, and configured roles that were rejected."""
    findings = []
    for cause in _UNUSABLE_CAUSES:
        if names := tuple(
            assignment.column.name
            for assignment in assignments.filter_by_cause(cause)
            if not assignment.is_overridden
        ):
            message = ngettext(
                "{columns} is not a predictor. {reason}",
                "{columns} are not predictors, each for the same reason. {reason}",
                len(names),
                columns=quote_names(names),
                reason=EXCLUSION_MESSAGES[cause],
            )
            findings.append(
                Finding(FindingCode[f"{cause.name}_COLUMN"], Severity.INFO, message, names)
            )
    for assignment in assignments.filter_by_cause(
        ExclusionCause.IDENTIFIER,
        ExclusionCause.FREE_TEXT,
        ExclusionCause.STUDENT,
        ExclusionCause.ROLE_TAKEN,
    ):
        if assignment.is_overridden:
            findings.append(_build_rejected_role_finding(assignments, assignment.column))
    title = _("Identifiers, free text and constant columns")
    return CheckResult("usable_columns", title, True, tuple(findings))


def _build_rejected_role_finding(assignments: RoleAssignments, column: Column) -> Finding:
    name = column.name
    fixes = [create_fix(_("Use the suggested role"), build_column_patch(name, role=None))]
    if (
        column.column_type in IDENTIFYING_COLUMN_TYPES
        and assignments.context.get_column_config(column).role is not ColumnRole.STUDENT
    ):
        message = _(
            "“{column}” cannot have the role chosen for it: it holds identifiers or free text, "
            "which must not reach a committee. If it holds something else, change its type.",
            column=name,
        )
        fixes.append(
            create_fix(_("Read as categories"), build_column_patch(name, kind=ColumnType.CATEGORY))
        )
    else:
        message = _(
            "“{column}” is left out: only one column can give the term, and only one the student.",
            column=name,
        )
    return Finding(FindingCode.ROLE_REFUSED, Severity.WARNING, message, (name,), fixes=tuple(fixes))


def check_integer_codes(assignments: RoleAssignments) -> CheckResult:
    """Report predictors whose integers were inferred to be category codes."""
    findings = []
    for column in assignments.predictors:
        has_inferred_codes = (
            column.has_integer_codes and assignments.context.get_column_config(column).kind is None
        )
        # With two levels, categorical and numeric encodings give the same model.
        if has_inferred_codes and assignments.context.get_column_profile(column).level_count > 2:
            name = column.name
            message = _(
                "The whole numbers in “{column}” look like codes, so they are read as categories "
                "and not as quantities.",
                column=name,
            )
            fixes = (
                create_fix(_("They are codes"), build_column_patch(name, kind=ColumnType.CATEGORY)),
                create_fix(
                    _("They are quantities"), build_column_patch(name, kind=ColumnType.NUMBER)
                ),
            )
            findings.append(
                Finding(FindingCode.INTEGER_CODES, Severity.INFO, message, (name,), fixes=fixes)
            )
    return CheckResult("integer_codes", _("Numbers that are codes"), True, tuple(findings))


def check_rare_levels(assignments: RoleAssignments) -> CheckResult:
    """Report categorical predictors with a level in fewer than `RARE_LEVEL_THRESHOLD` rows."""
    categorical_predictors = [column for column in assignments.predictors if column.numbers is None]
    names = list_column_names(
        [
            column
            for column in categorical_predictors
            if assignments.context.get_column_profile(column).rare_level_count
        ]
    )
    message = _(
        "Some values of {columns} occur in fewer than {rows} rows, so little can be learned about "
        "them. Merging similar values can help.",
        columns=quote_names(names),
        rows=RARE_LEVEL_THRESHOLD,
    )
    findings = (Finding(FindingCode.RARE_LEVELS, Severity.INFO, message, names),) if names else ()
    return CheckResult("rare_levels", _("Rare values"), bool(categorical_predictors), findings)


def check_mostly_empty_columns(assignments: RoleAssignments) -> CheckResult:
    """Report predictors that are missing in more than half of the labelled rows."""
    findings = []
    row_count = len(assignments.context.labelled_rows)
    for column in assignments.predictors:
        missing_count = row_count - assignments.context.get_column_profile(column).non_missing_count
        if 2 * missing_count > row_count:
            message = _(
                "“{column}” is blank in {share:.0%} of the rows. The models fill each blank with "
                "a typical value.",
                column=column.name,
                share=missing_count / row_count,
            )
            fix = create_fix(EXCLUDE_LABEL, build_column_patch(column.name, role=ColumnRole.IGNORE))
            findings.append(
                Finding(
                    FindingCode.MOSTLY_EMPTY,
                    Severity.WARNING,
                    message,
                    (column.name,),
                    (),
                    (fix,),
                )
            )
    return CheckResult("mostly_empty", _("Mostly empty columns"), True, tuple(findings))


def check_sensitive_columns(assignments: RoleAssignments) -> CheckResult:
    """Report sensitive columns reserved for the fairness audit, and those used as predictors."""
    findings = []
    if names := tuple(
        assignment.column.name
        for assignment in assignments.filter_by_cause(ExclusionCause.SENSITIVE)
    ):
        message = ngettext(
            "{columns} looks sensitive. It serves to check fairness, and is a predictor only if "
            "chosen as one.",
            "{columns} look sensitive. They serve to check fairness, and are predictors only if "
            "chosen as such.",
            len(names),
            columns=quote_names(names),
        )
        findings.append(Finding(FindingCode.SENSITIVE_COLUMN, Severity.INFO, message, names))
    if names := list_column_names(
        [
            column
            for column in assignments.predictors
            if assignments.by_column_name[column.name].plan.is_sensitive
        ]
    ):
        message = ngettext(
            "{columns} looks sensitive and was chosen as a predictor, so it can change a "
            "student’s score.",
            "{columns} look sensitive and were chosen as predictors, so they can change a "
            "student’s score.",
            len(names),
            columns=quote_names(names),
        )
        fix = create_fix(
            _("Use only to check fairness"), build_column_patch(*names, role=ColumnRole.AUDIT)
        )
        findings.append(
            Finding(FindingCode.SENSITIVE_PREDICTOR, Severity.WARNING, message, names, fixes=(fix,))
        )
    return CheckResult("sensitive", _("Sensitive columns"), True, tuple(findings))


def check_sensitive_proxies(assignments: RoleAssignments) -> CheckResult:
    """Report predictors that are proxies for an audit column or an excluded sensitive column."""
    protected_columns = [
        assignment.column
        for assignment in assignments.by_column_name.values()
        if assignment.plan.role is ColumnRole.AUDIT
        or (
            assignment.plan.is_sensitive
            and assignment.exclusion_cause in (ExclusionCause.CHOSEN, ExclusionCause.LATE)
        )
    ]
    findings = []
    for column in protected_columns:
        if names := find_proxy_columns(
            column, assignments.predictors, assignments.context.labelled_rows
        ):
            message = _(
                "“{column}” is not a predictor, but the models can largely tell it from {columns}.",
                column=column.name,
                columns=quote_names(names),
            )
            fix = create_fix(
                _("Use only to check fairness"), build_column_patch(*names, role=ColumnRole.AUDIT)
            )
            findings.append(
                Finding(FindingCode.SENSITIVE_PROXY, Severity.WARNING, message, names, fixes=(fix,))
            )
    title = _("Stand-ins for sensitive columns")
    return CheckResult("proxies", title, bool(protected_columns), tuple(findings))
