"""Assignment of column roles from suggestions, the user's configuration and the checks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from engine.api.check_results import ColumnPlan
from engine.checks.availability_hints import infer_availability_time, is_available_after
from engine.checks.context import CheckContext
from engine.checks.data_evidence import MAX_CATEGORY_LEVEL_COUNT
from engine.checks.duplicates import compute_row_groups
from engine.checks.key_columns import IDENTIFYING_COLUMN_TYPES
from engine.checks.leakage import SuspectedLeak, find_suspected_leaks
from engine.checks.sensitive_columns import is_sensitive
from engine.config.study import COLUMN_TIMES, AvailabilityTime, ColumnRole, ColumnType
from engine.core.messages import _
from engine.tables.layout.split_terms import is_year_component
from engine.tables.table import Column

_MIN_NON_MISSING_SHARE = 0.05
_MIN_LEVEL_LIMIT = 15
_MIN_ROWS_PER_LEVEL = 4


class ExclusionCause(Enum):
    """Why a column is not a predictor."""

    STUDENT = auto()
    TERM = auto()
    ROLE_TAKEN = auto()
    IDENTIFIER = auto()
    FREE_TEXT = auto()
    EMPTY = auto()
    CONSTANT = auto()
    DATE = auto()
    MANY_LEVELS = auto()
    LEAK = auto()
    LATE = auto()
    SENSITIVE = auto()
    NOT_CHOSEN = auto()
    CHOSEN = auto()


EXCLUSION_MESSAGES = {
    ExclusionCause.STUDENT: _("It identifies the student."),
    ExclusionCause.TERM: _("It gives the term."),
    ExclusionCause.ROLE_TAKEN: _("Another column already has the role chosen for it."),
    ExclusionCause.IDENTIFIER: _("It holds identifiers, names or addresses."),
    ExclusionCause.FREE_TEXT: _("It holds free text."),
    ExclusionCause.EMPTY: _("It is empty, or nearly so."),
    ExclusionCause.CONSTANT: _("It has only one value."),
    ExclusionCause.DATE: _("It holds dates or terms, which will not recur for new students."),
    ExclusionCause.MANY_LEVELS: _("It has too many different values to learn from."),
    ExclusionCause.LATE: _("It is not yet known when the results will be used."),
    ExclusionCause.SENSITIVE: _("It is sensitive, and serves only to check fairness."),
    ExclusionCause.NOT_CHOSEN: _("It was not chosen as a predictor."),
    ExclusionCause.CHOSEN: _("It was left out of the model by choice."),
}


@dataclass(frozen=True, eq=False)
class ColumnAssignment:
    """The plan for one column and, if it is excluded from the predictors, the cause."""

    column: Column
    plan: ColumnPlan
    exclusion_cause: ExclusionCause | None
    # Whether the assigned role differs from the role that the user configured.
    is_overridden: bool


@dataclass(frozen=True, eq=False)
class RoleAssignments:
    """The assignment of every non-outcome column, and the time at which predictions are used."""

    context: CheckContext
    by_column_name: Mapping[str, ColumnAssignment]
    prediction_time: AvailabilityTime
    # By column name. It includes the columns that the user confirmed or left out.
    suspected_leaks: Mapping[str, SuspectedLeak]

    @cached_property
    def student_counts(self) -> tuple[int, int, int]:
        """The numbers of distinct labelled students with the event, without it, and in total.

        A student with rows in both classes is counted in each class, and once in the total.
        """
        labelled_rows = self.context.labelled_rows
        group_codes = compute_row_groups(self.context)
        student_codes = (
            labelled_rows.row_indices
            if group_codes is None
            else group_codes[labelled_rows.row_indices]
        )
        subsets = (
            student_codes[labelled_rows.event_mask],
            student_codes[~labelled_rows.event_mask],
            student_codes,
        )
        event_count, non_event_count, total_count = (
            int(np.count_nonzero(np.bincount(subset))) for subset in subsets
        )
        return event_count, non_event_count, total_count

    @cached_property
    def predictors(self) -> list[Column]:
        return [
            assignment.column
            for assignment in self.by_column_name.values()
            if assignment.plan.role is ColumnRole.PREDICTOR
        ]

    def filter_by_cause(self, *causes: ExclusionCause) -> list[ColumnAssignment]:
        return [
            assignment
            for assignment in self.by_column_name.values()
            if assignment.exclusion_cause in causes
        ]


def assign_roles(context: CheckContext) -> RoleAssignments:
    """Assign a role to every non-outcome column, and determine the prediction time."""
    leaks = find_suspected_leaks(context)
    assignments = [
        _assign_role(context, column, leaks.get(column.name))
        for column in context.non_outcome_columns
    ]
    prediction_time = _select_prediction_time(context, assignments)
    return RoleAssignments(
        context,
        {
            assignment.column.name: _exclude_if_unavailable(context, assignment, prediction_time)
            for assignment in assignments
        },
        prediction_time,
        leaks,
    )


def _select_prediction_time(
    context: CheckContext, assignments: list[ColumnAssignment]
) -> AvailabilityTime:
    """Return the time of the risk set or of `used_at`, or else the latest that names imply."""
    risk_set = context.outcome.risk_set
    if risk_set and risk_set.point:
        return risk_set.point.availability_time
    if context.config.used_at and context.config.used_at in COLUMN_TIMES:
        return context.config.used_at
    inferred_times = [
        assignment.plan.availability_time or AvailabilityTime.FIRST_TERM
        for assignment in assignments
        if assignment.plan.role is ColumnRole.PREDICTOR
        and context.get_column_config(assignment.column).known is None
    ]
    return max([AvailabilityTime.FIRST_TERM, *inferred_times], key=COLUMN_TIMES.index)


def _exclude_if_unavailable(
    context: CheckContext, assignment: ColumnAssignment, prediction_time: AvailabilityTime
) -> ColumnAssignment:
    """Exclude a predictor that becomes available after `prediction_time`.

    A time inferred only from the column name does not exclude an explicitly configured predictor.
    """
    column_config = context.get_column_config(assignment.column)
    plan = assignment.plan
    availability_time = column_config.known if column_config.role else plan.availability_time
    if plan.role is not ColumnRole.PREDICTOR or not is_available_after(
        availability_time, prediction_time
    ):
        return assignment
    excluded_plan = replace(
        plan, role=ColumnRole.IGNORE, exclusion_reason=EXCLUSION_MESSAGES[ExclusionCause.LATE]
    )
    return ColumnAssignment(
        assignment.column,
        excluded_plan,
        ExclusionCause.LATE,
        is_overridden=column_config.role is not None,
    )


def _assign_role(
    context: CheckContext, column: Column, leak: SuspectedLeak | None
) -> ColumnAssignment:
    column_config = context.get_column_config(column)
    leakage_reason = leak.reason if leak else None
    is_sensitive_column = is_sensitive(column)
    role, cause = _select_initial_role(context, column, is_sensitive_column)
    # Leakage takes precedence over other causes for any column that could become a predictor.
    if (
        leakage_reason
        and not column_config.known_beforehand
        and column_config.role in (None, ColumnRole.PREDICTOR)
    ):
        role, cause = ColumnRole.IGNORE, ExclusionCause.LEAK
    elif role is ColumnRole.PREDICTOR and context.config.is_descriptive:
        role = ColumnRole.DESCRIBE
    exclusion_reason = (
        leakage_reason
        if cause is ExclusionCause.LEAK
        else EXCLUSION_MESSAGES[cause]
        if cause
        else None
    )
    plan = ColumnPlan(
        role,
        exclusion_reason,
        leakage_reason is not None,
        is_sensitive_column,
        column_config.known or infer_availability_time(column.name),
    )
    return ColumnAssignment(
        column, plan, cause, is_overridden=column_config.role not in (None, role)
    )


def _select_initial_role(
    context: CheckContext, column: Column, is_sensitive_column: bool
) -> tuple[ColumnRole, ExclusionCause | None]:
    """Return the role and exclusion cause of `column` before the leakage and timing checks."""
    configured_role = context.get_column_config(column).role
    if column is context.student_column:
        return ColumnRole.STUDENT, ExclusionCause.STUDENT
    if column is context.term_column:
        return ColumnRole.TERM, ExclusionCause.TERM
    if column.column_type in IDENTIFYING_COLUMN_TYPES:
        if column.missing_mask.all():
            return ColumnRole.IGNORE, ExclusionCause.EMPTY
        return (
            ColumnRole.IGNORE,
            ExclusionCause.FREE_TEXT
            if column.column_type is ColumnType.TEXT
            else ExclusionCause.IDENTIFIER,
        )
    if configured_role in (ColumnRole.STUDENT, ColumnRole.TERM):
        return ColumnRole.IGNORE, ExclusionCause.ROLE_TAKEN
    if configured_role is not None:
        return (
            configured_role,
            None if configured_role is ColumnRole.PREDICTOR else ExclusionCause.CHOSEN,
        )
    if cause := _find_unusable_cause(context, column):
        is_auditable = is_sensitive_column and cause is ExclusionCause.MANY_LEVELS
        return (
            (ColumnRole.AUDIT, ExclusionCause.SENSITIVE)
            if is_auditable
            else (ColumnRole.IGNORE, cause)
        )
    if is_sensitive_column:
        return ColumnRole.AUDIT, ExclusionCause.SENSITIVE
    if not context.config.suggest_predictors:
        return ColumnRole.IGNORE, ExclusionCause.NOT_CHOSEN
    return ColumnRole.PREDICTOR, None


def _find_unusable_cause(context: CheckContext, column: Column) -> ExclusionCause | None:
    profile = context.get_column_profile(column)
    if profile.non_missing_count <= _MIN_NON_MISSING_SHARE * len(context.labelled_rows):
        return ExclusionCause.EMPTY
    if profile.level_count == 1:
        return ExclusionCause.CONSTANT
    if column.column_type in (ColumnType.DATE, ColumnType.TERM):
        return ExclusionCause.DATE
    if context.term_column and is_year_component(column.name, context.term_column.name):
        return ExclusionCause.DATE
    level_limit = min(
        MAX_CATEGORY_LEVEL_COUNT,
        max(_MIN_LEVEL_LIMIT, profile.non_missing_count // _MIN_ROWS_PER_LEVEL),
    )
    return (
        ExclusionCause.MANY_LEVELS
        if column.numbers is None and profile.level_count > level_limit
        else None
    )
