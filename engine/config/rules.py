"""Outcome rules: the ways to define the event. The `rule` key selects the class.

Callers use the members of `BaseRule` and do not test a rule's class. The logic that needs tables
is in `engine.outcomes.rules`.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import ClassVar, Literal, Self

from pydantic import Field

from engine.config.base import ConfigModel, NonBlankString
from engine.config.inclusion import AnalysisUnit
from engine.core.messages import Language, _, render_text

MAX_HORIZON_TERMS = 40


class AllocationParseMode(StrEnum):
    """Which `AllocationParser` method reads the answers."""

    LITERAL = "literal"
    POSITIONAL = "positional"
    AUDITED = "audited"


class CutoffOperator(StrEnum):
    """The comparison of a value with `CutoffRule.limit`."""

    AT_LEAST = "at_least"
    OVER = "over"
    AT_MOST = "at_most"
    UNDER = "under"


class EnrolmentStatus(StrEnum):
    """The meaning of a status value. Each member but `ENROLLED` names a timed rule's field."""

    LEFT = "left"
    EXITED = "exited"
    MOVED = "moved"
    GRADUATED = "graduated"
    UNKNOWN = "unknown"
    ENROLLED = "enrolled"


class BaseRule(ConfigModel):
    """What other modules need to know about a rule, with the defaults that subclasses override.

    A column name is "" if the rule has no such column, or the user has not chosen it yet.
    """

    default_unit: ClassVar[AnalysisUnit] = AnalysisUnit.ENROLMENT
    # Whether the file records an outcome that can differ between students.
    has_outcome: ClassVar[bool] = True
    # Whether the outcome is by default what the student reports, and not what happened.
    is_self_reported: ClassVar[bool] = False
    # Whether students are followed for a number of terms. If so, the rule sets the term column.
    counts_terms: ClassVar[bool] = False
    # Whether the file has a record for each student and term. If so, the rule sets the student
    # column.
    has_term_records: ClassVar[bool] = False
    # Whether the user can state when the data was exported.
    accepts_as_of: ClassVar[bool] = False
    # Whether the names of `Outcome.groupings` omit cell text, which may identify a student.
    has_anonymous_groupings: ClassVar[bool] = False

    @property
    def source_columns(self) -> tuple[str, ...]:
        """The columns that hold the outcome, and so can have no other role."""
        return ()

    @property
    def required_columns(self) -> tuple[str, ...]:
        """The term and source columns, which a later file needs to give outcomes."""
        return (*filter(None, [self.term_column_name]), *self.source_columns)

    @property
    def term_column_name(self) -> str:
        return ""

    @property
    def row_term_column_name(self) -> str:
        """The column that the study adds for each row's term, if the file has none."""
        return ""

    @property
    def student_column_name(self) -> str:
        return ""

    @property
    def programme_column_name(self) -> str:
        return ""

    @property
    def status_column_name(self) -> str:
        """The column whose values the rule lists."""
        return ""

    @property
    def exit_column_name(self) -> str:
        """The column that is blank for every student who has not left."""
        return ""

    @property
    def absence_values(self) -> tuple[str, ...]:
        """The values of the status column that mark a record as not an enrolment."""
        return ()

    @property
    def has_events(self) -> bool:
        """Whether a row can be labelled as an event."""
        return True

    @property
    def is_per_term(self) -> bool:
        """Whether the study has a row for each student and term."""
        return False

    def copy_for_later_file(self, as_of: str | None = None) -> Self:
        """Return the rule for a file exported at `as_of`. `None` is that file's latest term."""
        return self

    def adapt_for_scoring(self, has_column: Callable[[str], bool]) -> Self | None:
        """Return the rule that builds the population of a file to score, or `None` for no rule.

        `has_column` returns whether that file has the named column.
        """
        return None


class ColumnRule(BaseRule):
    """Base class of the rules that read the outcome from one column."""

    column: str

    @property
    def source_columns(self) -> tuple[str, ...]:
        return (self.column,)


class ValuesRule(ColumnRule):
    """Labels rows by value. Blanks are unknown, and unlisted values are non-events."""

    rule: Literal["values"] = "values"
    # Values that mark the event.
    positive: tuple[str, ...] = ()
    # Values that mark an unknown outcome.
    unknown: tuple[str, ...] = ()
    # A value such as "enrolled" was recorded equally long after entry for every cohort.
    same_follow_up: bool = False

    @property
    def status_column_name(self) -> str:
        return self.column


class AllocationRule(ColumnRule):
    """Parses free text that allocates weights to domains. The event is every weight above zero."""

    is_self_reported: ClassVar[bool] = True
    has_anonymous_groupings: ClassVar[bool] = True

    rule: Literal["allocation"] = "allocation"
    # Domain names in the question's order. `None` is personal, socioeconomic and academic, in the
    # file's language.
    domains: tuple[NonBlankString, ...] | None = Field(default=None, min_length=2, max_length=8)
    # The parse mode whose labels the study uses.
    reading: AllocationParseMode = AllocationParseMode.AUDITED


class CutoffRule(ColumnRule):
    """The event is a number on one side of `limit`."""

    rule: Literal["cutoff"] = "cutoff"
    # The comparison that is true for an event: value `side` `limit`.
    side: CutoffOperator = CutoffOperator.AT_LEAST
    limit: float = Field(allow_inf_nan=False)


class TimedRule(BaseRule):
    """Base class of the rules that follow each student for a number of terms."""

    default_unit: ClassVar[AnalysisUnit] = AnalysisUnit.PERSON
    counts_terms: ClassVar[bool] = True

    # Column with the term of entry or, in a history, of each enrolment. It may hold dates.
    term: str | None = None
    # Column with the enrolment status.
    status: str | None = None
    # Values of `status` that mean graduation.
    graduated: tuple[str, ...] = ()
    # Values of `status` that mean an unknown outcome, such as a death.
    unknown: tuple[str, ...] = ()
    # Column with the term or date of the student's degree. `None` infers it.
    degree_term: str | None = None
    # Students who left before this term number (entry is 1) are excluded.
    reached: int = Field(default=1, ge=1, le=MAX_HORIZON_TERMS)
    # The study has a row for each student and term, and `horizon` does not apply.
    each_term: bool = False
    # Language of the history predictors' names, which must not change with the display language.
    language: Language = "en"

    @property
    def is_per_term(self) -> bool:
        return self.each_term

    @property
    def term_column_name(self) -> str:
        return self.term or ""

    @property
    def status_column_name(self) -> str:
        return self.status or ""

    def _drop_absent_columns(self, has_column: Callable[[str], bool], *fields: str) -> Self:
        return self._merge_patch(
            {field: None for field in fields if not has_column(getattr(self, field) or "")}
        )


class HorizonRule(TimedRule):
    """For a register of entry, exit and status. The event is leaving within `horizon` terms."""

    accepts_as_of: ClassVar[bool] = True

    rule: Literal["horizon"] = "horizon"
    # Column with the last term attended, or the date of leaving.
    exit: str | None = None
    # Values of `status` that mean dropout. A value in no list means still enrolled.
    left: tuple[str, ...] = ()
    # Values of `status` that mean a change of programme.
    moved: tuple[str, ...] = ()
    # Number of terms in which leaving is an event, counting the term of entry.
    horizon: int = Field(default=2, ge=1, le=MAX_HORIZON_TERMS)
    # The term in progress when the data was exported, or that date. `None` is the file's latest
    # term.
    as_of: str | None = None
    # Policy for leavers whose exit is missing or precedes their entry: "left" assumes that they
    # left in their first term, and "out" excludes them. `None` excludes them too, but asks the user
    # if there are more than a few.
    undated: Literal["left", "out"] | None = None
    # Which term `exit` gives. `None` is the last attended, and asks if the data suggests otherwise.
    exit_means: Literal["last_attended", "first_missed"] | None = None

    @property
    def column(self) -> str:
        return self.status or self.exit or ""

    @property
    def source_columns(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.status, self.exit, self.degree_term)))

    @property
    def exit_column_name(self) -> str:
        return self.exit or ""

    @property
    def row_term_column_name(self) -> str:
        return render_text(_("Term enrolled"), self.language) if self.each_term else ""

    def copy_for_later_file(self, as_of: str | None = None) -> Self:
        return self._merge_patch({"as_of": as_of})

    def adapt_for_scoring(self, has_column: Callable[[str], bool]) -> Self | None:
        rule = self._drop_absent_columns(has_column, "status", "exit", "degree_term")
        is_needed = self.each_term or rule.status or rule.exit
        return rule if is_needed and has_column(self.term_column_name) else None


class HistoryRule(TimedRule):
    """For rows of student and term. The event is absence for `absent` consecutive terms."""

    has_term_records: ClassVar[bool] = True

    rule: Literal["history"] = "history"
    # Column with the student ID.
    student: str | None = None
    # Column that distinguishes a student's enrolments, if the unit of analysis is the enrolment.
    programme: str | None = None
    # Values of `status` on rows that a register keeps for students not enrolled in that term.
    left: tuple[str, ...] = ()
    # Values of `status` on the row of the last term that a leaver attended.
    exited: tuple[str, ...] = ()
    # Number of consecutive terms of absence that make an event.
    absent: int = Field(default=2, ge=1, le=MAX_HORIZON_TERMS)
    # The absence must begin within this number of terms after entry.
    horizon: int = Field(default=1, ge=1, le=MAX_HORIZON_TERMS)
    # Whether all students in the file's first term are entrants. `None` infers it from their count.
    first_are_new: bool | None = None

    @property
    def column(self) -> str:
        return self.term or ""

    @property
    def source_columns(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.status, self.degree_term)))

    @property
    def student_column_name(self) -> str:
        return self.student or ""

    @property
    def programme_column_name(self) -> str:
        return self.programme or ""

    @property
    def absence_values(self) -> tuple[str, ...]:
        return self.left if self.status else ()

    def adapt_for_scoring(self, has_column: Callable[[str], bool]) -> Self:
        # The rule groups records into students, so it applies even without the status column.
        return self._drop_absent_columns(has_column, "status", "degree_term")


class NoOutcomeRule(BaseRule):
    """For a file with no outcome to distinguish students, which gives counts and no rates."""

    has_outcome: ClassVar[bool] = False

    rule: Literal["none"] = "none"
    # Every student in the file left.
    leavers: bool = False

    @property
    def column(self) -> str:
        return ""

    @property
    def has_events(self) -> bool:
        return self.leavers


type OutcomeRule = (
    ValuesRule | AllocationRule | CutoffRule | HorizonRule | HistoryRule | NoOutcomeRule
)
