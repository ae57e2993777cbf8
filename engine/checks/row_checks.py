"""Checks on rows: duplicates, repeated students, conflicting labels and unfinished cohorts."""

import numpy as np

from engine.api.check_results import CheckResult
from engine.checks.column_checks import quote_names
from engine.checks.context import CheckContext
from engine.checks.duplicates import (
    DUPLICATE_ROWS_CODE,
    compute_duplicate_mask,
    find_source_row_occurrences,
    get_inferred_students,
)
from engine.checks.roles import RoleAssignments
from engine.config.inclusion import AnalysisUnit
from engine.config.patches import create_fix
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _, ngettext
from engine.outcomes.unfinished_cohorts import UNFINISHED_FINDING_CODES
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.subset import format_first_addresses
from engine.tables.table import MISSING_CODE


def check_duplicates(assignments: RoleAssignments) -> CheckResult:
    """Report duplicate rows, whether they were excluded or are still labelled."""
    context = assignments.context
    findings = []
    if exclusion := next(
        (
            excluded_rows
            for excluded_rows in context.outcome.excluded_rows
            if excluded_rows.code == DUPLICATE_ROWS_CODE
        ),
        None,
    ):
        message = ngettext(
            "{count} exact copy of another row is left out.",
            "{count} exact copies of other rows are left out.",
            exclusion.row_count,
        )
        undo_fixes = (create_fix(_("Keep the copies"), {"drop_duplicates": False}),)
        findings.append(
            Finding(
                FindingCode.COPIES_LEFT_OUT,
                Severity.INFO,
                message,
                (),
                exclusion.row_addresses,
                undo_fixes,
            )
        )
    elif (duplicate_mask := compute_duplicate_mask(context)).any():
        message = ngettext(
            "{count} row is an exact copy of another. It is counted twice, but never tests a "
            "model that learned from its twin.",
            "{count} rows are exact copies of others. They are counted again, but never test a "
            "model that learned from their twins.",
            int(duplicate_mask.sum()),
        )
        fix = create_fix(_("Leave out these copies"), {"drop_duplicates": True})
        row_addresses = _get_row_addresses(context, duplicate_mask)
        findings.append(
            Finding(
                FindingCode.DUPLICATE_ROWS, Severity.WARNING, message, (), row_addresses, (fix,)
            )
        )
    return CheckResult("duplicate_rows", _("Duplicate rows"), True, tuple(findings))


def check_repeated_students(assignments: RoleAssignments) -> CheckResult:
    """Report students with several labelled rows, and placeholder identifiers.

    Repeated students are expected in a per-term study and are not reported there.
    """
    context = assignments.context
    title = _("Repeated students")
    findings = _report_inferred_students(context)
    if context.student_column is None:
        return CheckResult("repeated_students", title, bool(findings), tuple(findings))
    column_name = context.student_column.name
    student_codes = context.student_codes[context.labelled_rows.row_indices]
    repeated_mask = context.repeated_student_mask
    if repeated_mask.any() and not context.config.is_per_term:
        message = ngettext(
            "By “{column}”, {count} student has more than one row ({rows} rows in all). A "
            "student’s rows are kept together when the models are tested.",
            "By “{column}”, {count} students have more than one row ({rows} rows in all). A "
            "student’s rows are kept together when the models are tested.",
            len(np.unique(student_codes[repeated_mask])),
            column=column_name,
            rows=int(repeated_mask.sum()),
        )
        row_addresses = _get_row_addresses(context, repeated_mask)
        fixes = (create_fix(_("Count each person once"), {"unit": AnalysisUnit.PERSON}),)
        findings.append(
            Finding(
                FindingCode.REPEATED_STUDENTS,
                Severity.INFO,
                message,
                (column_name,),
                row_addresses,
                fixes,
            )
        )
    blank_mask = context.student_column.missing_mask[context.labelled_rows.row_indices]
    placeholder_mask = (student_codes == MISSING_CODE) & ~blank_mask
    if placeholder_mask.any():
        message = _(
            "In {rows} rows, “{column}” has a value that is repeated too often to be one "
            "student’s. Each of these rows is taken for a different student.",
            rows=int(placeholder_mask.sum()),
            column=column_name,
        )
        row_addresses = _get_row_addresses(context, placeholder_mask)
        findings.append(
            Finding(
                FindingCode.PLACEHOLDER_STUDENT,
                Severity.WARNING,
                message,
                (column_name,),
                row_addresses,
            )
        )
    return CheckResult("repeated_students", title, findings=tuple(findings))


def _report_inferred_students(context: CheckContext) -> list[Finding]:
    """Report rows with no identifier that are one student, unless they are only exact copies."""
    if (students := get_inferred_students(context)) is None:
        return []
    row_indices = context.labelled_rows.row_indices
    first_indices = students.first_indices[row_indices]
    # In an every-term study, the terms of one source row count once.
    counted_mask = ~compute_duplicate_mask(context) & (
        find_source_row_occurrences(context.table)[row_indices] == row_indices
    )
    distinct_row_counts = np.bincount(first_indices[counted_mask], minlength=len(context.table))
    repeated_mask = distinct_row_counts[first_indices] > 1
    if not repeated_mask.any():
        return []
    message = ngettext(
        "{rows} rows have no identifier, but agree on {columns} far more often than chance allows. "
        "They are taken for {count} student, whose rows are kept together when the models are "
        "tested. Rates still count rows: add a student ID to count each person once.",
        "{rows} rows have no identifier, but agree on {columns} far more often than chance allows. "
        "They are taken for {count} students, whose rows are kept together when the models are "
        "tested. Rates still count rows: add a student ID to count each person once.",
        int(np.count_nonzero(distinct_row_counts > 1)),
        rows=int(repeated_mask.sum()),
        columns=quote_names(students.column_names),
    )
    row_addresses = _get_row_addresses(context, repeated_mask)
    return [
        Finding(
            FindingCode.REPEATED_STUDENTS,
            Severity.WARNING,
            message,
            students.column_names,
            row_addresses,
        )
    ]


def check_conflicting_labels(assignments: RoleAssignments) -> CheckResult:
    """Report students who have both labels, within one term if there is a term column."""
    context = assignments.context
    title = _("Students with conflicting outcomes")
    if context.student_column is None:
        return CheckResult("conflicting_labels", title, is_applicable=False)
    if not context.repeated_student_mask.any():
        return CheckResult("conflicting_labels", title)
    row_indices = context.labelled_rows.row_indices
    event_mask = context.labelled_rows.event_mask
    student_codes = context.student_codes[row_indices].astype(np.int64)
    enrolment_keys = student_codes
    if context.term_column is not None:
        # Different labels in different terms are not a conflict.
        terms = context.term_column.values
        enrolment_keys = (
            student_codes * (len(terms.levels) + 1) + terms.codes[row_indices] - MISSING_CODE
        )
    conflict_mask = _compute_conflict_mask(enrolment_keys, event_mask) & (
        student_codes != MISSING_CODE
    )
    if not conflict_mask.any():
        return CheckResult("conflicting_labels", title)
    student_count = len(np.unique(student_codes[conflict_mask]))
    if context.term_column is None:
        message = ngettext(
            "{count} student has the event in one row and not in another. Check that these rows "
            "are different enrolments.",
            "{count} students have the event in one row and not in another. Check that these rows "
            "are different enrolments.",
            student_count,
        )
    else:
        message = ngettext(
            "{count} student has the event in one row and not in another of the same term. Check "
            "that these rows are different enrolments.",
            "{count} students have the event in one row and not in another of the same term. "
            "Check that these rows are different enrolments.",
            student_count,
        )
    column_names = (context.student_column.name,)
    row_addresses = _get_row_addresses(context, conflict_mask)
    finding = Finding(
        FindingCode.CONFLICTING_LABELS, Severity.WARNING, message, column_names, row_addresses
    )
    return CheckResult("conflicting_labels", title, findings=(finding,))


def check_unfinished_cohorts(assignments: RoleAssignments) -> CheckResult:
    """Collect the outcome's findings about unfinished cohorts."""
    context = assignments.context
    findings = tuple(
        finding for finding in context.outcome.findings if finding.code in UNFINISHED_FINDING_CODES
    )
    is_applicable = context.term_column is not None or bool(findings)
    return CheckResult("unfinished_cohorts", _("Unfinished terms"), is_applicable, findings)


def _compute_conflict_mask(keys: IntArray, event_mask: BoolArray) -> BoolArray:
    """Return a mask of the rows whose key occurs both with and without the event."""
    return np.isin(keys, np.intersect1d(keys[event_mask], keys[~event_mask]))


def _get_row_addresses(context: CheckContext, labelled_row_mask: BoolArray) -> tuple[str, ...]:
    """Return the first addresses in `labelled_row_mask`, which has one item per labelled row."""
    row_mask = np.zeros(len(context.table), bool)
    row_mask[context.labelled_rows.row_indices[labelled_row_mask]] = True
    return format_first_addresses(context.table, row_mask)
