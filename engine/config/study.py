"""`StudyConfig` and its parts: the user's choices, as frozen models that serialize to JSON.

The field names are the documented keys of a recipe file. Unless a comment says otherwise, `None`
means that the engine infers the value.
"""

import codecs
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, FiniteFloat, field_validator, model_validator

from engine.config.base import ConfigModel, NonBlankString
from engine.config.inclusion import AnalysisUnit, FilterConfig, TermConfig
from engine.config.protocol import ModelPreference, ProtocolConfig
from engine.config.rules import MAX_HORIZON_TERMS, BaseRule, OutcomeRule
from engine.core.messages import Language

if TYPE_CHECKING:
    from engine.config.patches import StudyPatch

MAX_PREDICTION_DAY = 730


class ColumnType(StrEnum):
    """The data type as which a column is parsed."""

    NUMBER = "number"
    CATEGORY = "category"
    DATE = "date"
    TERM = "term"
    TEXT = "text"
    IDENTIFIER = "identifier"


class ColumnRole(StrEnum):
    """How the study uses a column."""

    PREDICTOR = "predictor"
    DESCRIBE = "describe"
    AUDIT = "audit"
    IGNORE = "ignore"
    STUDENT = "student"
    TERM = "term"


class AvailabilityTime(StrEnum):
    """When a column's values become available, or the predictions are used."""

    ENTRY = "entry"
    FIRST_TERM = "first_term"
    SECOND_TERM = "second_term"
    LATER = "later"
    # Only for the use of predictions.
    DURING_TERM = "during_term"
    TERM_END = "term_end"

    @property
    def completed_term_count(self) -> int:
        """The number of terms whose results every student has by then. LATER is 3 or more."""
        if self in COLUMN_TIMES:
            return COLUMN_TIMES.index(self)
        return int(self is AvailabilityTime.TERM_END)


# The times at which a column can become available, earliest first.
COLUMN_TIMES = tuple(AvailabilityTime)[:4]


def get_time_after_terms(term_count: int) -> AvailabilityTime:
    return COLUMN_TIMES[min(term_count, len(COLUMN_TIMES) - 1)]


class OutcomeLabel(StrEnum):
    """The label that a `LabelOverride` assigns."""

    EVENT = "event"
    NON_EVENT = "non_event"
    UNKNOWN = "unknown"


class OutcomeBasis(StrEnum):
    """Whether the outcome records what happened or what the student reports."""

    OBSERVED = "observed"
    PERCEPTION = "perception"


class AggregateFunction(StrEnum):
    """The statistic that reduces a student's rows to one number."""

    ROWS = "rows"
    TERMS = "terms"
    MEAN = "mean"
    LOWEST = "lowest"
    HIGHEST = "highest"
    SUM = "sum"
    # The number and the fraction of rows that match `AggregateSpec.below` or `.values`.
    COUNT = "count"
    SHARE = "share"
    # The sum of `AggregateSpec.column` over the sum of `AggregateSpec.per`.
    RATIO = "ratio"
    # The number or category of the latest row, in a table with one row for each student and term.
    VALUE = "value"


class SourceConfig(ConfigModel):
    """One table in one file. Row numbers are 1-based, as in Excel."""

    path: str
    sheet: str | None = None
    # Row number at which the table begins, including its header.
    first_row: int | None = Field(default=None, ge=1)
    # Number of header rows; 0 if the table has no header.
    header_rows: int | None = Field(default=None, ge=0, le=3)
    # Row number at which the table ends, inclusive.
    last_row: int | None = Field(default=None, ge=1)
    # Field delimiter of a text file.
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    # Numbers of rows that were detected as totals or notes but are student records.
    keep_rows: tuple[int, ...] = ()
    # Turn a column for each term into a row for each student and term. `None` is automatic.
    unpivot: bool | None = None
    # When unpivoting: whether a term with only zeros is not attended. `None` is automatic.
    zero_is_absent: bool | None = None
    # Encoding of a text file that is not UTF-8 or UTF-16, such as "cp850". `None` is Windows-1252.
    encoding: str | None = None
    # Whether hidden and filtered rows are read. `None` asks, if there are any.
    hidden_rows: Literal["include", "exclude"] | None = None

    @field_validator("encoding")
    @classmethod
    def _normalize_encoding(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError(f"unknown text encoding {encoding!r}") from None
        return codecs.lookup(encoding).name


class JoinConfig(ConfigModel):
    """A table whose columns are joined to the main table."""

    source: SourceConfig
    # Pairs of a column in the table assembled so far and its match in `source`.
    keys: tuple[tuple[str, str], ...] = Field(min_length=1)
    # Exclude the rows that have no match in `source`.
    drop_unmatched: bool = False
    # Policy for a key that has several different rows in `source`.
    repeated_keys: Literal["refuse", "first", "last"] = "refuse"


class ColumnConfig(ConfigModel):
    """The user's settings for parsing and using one column."""

    # The column's data type.
    kind: ColumnType | None = None
    decimal_mark: Literal[".", ","] | None = None
    date_order: Literal["day_first", "month_first"] | None = None
    # Levels or terms, from lowest to highest.
    order: tuple[str, ...] | None = None
    # Spelling -> the level that it is read as.
    merges: dict[str, str] = Field(default_factory=dict)
    # Additional values that mean "missing".
    missing: tuple[str, ...] = ()
    # Default missing-value markers that are real values in this column.
    not_missing: tuple[str, ...] = ()
    # Whether cells are lists of selected options, each of which becomes a yes/no column.
    tick_all: bool | None = None
    # Whether a blank cell takes the value above it.
    fill_down: bool | None = None
    role: ColumnRole | None = None
    # When the column's values become available.
    known: AvailabilityTime | None = None
    # The user confirms that a column suspected of leakage is available before the outcome.
    known_beforehand: bool = False


class AggregateSpec(ConfigModel):
    """One statistic computed over each student's rows."""

    statistic: AggregateFunction
    # The input column. `None` for `ROWS` and `TERMS`, which take none.
    column: str | None = None
    # For `COUNT` and `SHARE`: match the rows whose number is less than this limit.
    below: float | None = Field(default=None, allow_inf_nan=False)
    # For `COUNT` and `SHARE`, instead of `below`: match the rows with one of these values.
    values: tuple[str, ...] = ()
    # For `RATIO`, the denominator's column. For `SHARE`, an optional column of row weights.
    per: str | None = None

    @model_validator(mode="after")
    def _validate_arguments(self) -> Self:
        if (self.column is None) != (
            self.statistic in (AggregateFunction.ROWS, AggregateFunction.TERMS)
        ):
            raise ValueError(
                "the statistics 'rows' and 'terms' take no 'column'; the others need one"
            )
        condition_count = (self.below is not None) + bool(self.values)
        if condition_count != (
            self.statistic in (AggregateFunction.COUNT, AggregateFunction.SHARE)
        ):
            raise ValueError(
                "the statistics 'count' and 'share' need exactly one of 'below' and 'values'; "
                "the others take neither"
            )
        if self.statistic is not AggregateFunction.SHARE and (self.per is not None) != (
            self.statistic is AggregateFunction.RATIO
        ):
            raise ValueError("'ratio' needs 'per', 'share' may have it, and the others may not")
        return self


class AggregationConfig(ConfigModel):
    """A detail table with many rows for each student, and the aggregates to compute from it."""

    # The detail table. `None` is the study's main table.
    source: SourceConfig | None = None
    # Pairs of a column in the study's table and its match in the detail table.
    keys: tuple[tuple[str, str], ...] = Field(min_length=1)
    # Column with each detail row's term or date. If `None`, the availability time of the aggregates
    # is unknown.
    term: str | None = None
    # Column with each row's day number within its term or course, or its date.
    day: str | None = None
    # Number of terms to aggregate, counted from each student's entry. A study with a row for each
    # student and term aggregates all terms up to the prediction point instead.
    terms: int = Field(default=1, ge=1, le=MAX_HORIZON_TERMS)
    # The aggregates, each of which becomes a column.
    summaries: tuple[AggregateSpec, ...] = Field(min_length=1)
    # By column of letter grades or pass/fail words, the points of each value.
    points: dict[str, dict[str, FiniteFloat]] = Field(default_factory=dict)
    # Language of the new columns' names, which must not change with the display language.
    language: Language = "en"


class DegreeConfig(ConfigModel):
    """A table with a row for each degree awarded."""

    source: SourceConfig
    # Pairs of a column in the study's table and its match in `source`.
    keys: tuple[tuple[str, str], ...] = Field(min_length=1)
    # Column with the term or date of the degree. If `None`, it is the last term enrolled.
    term: str | None = None


class LabelOverride(ConfigModel):
    """A label that the user assigns to some rows. A later override takes precedence."""

    # The outcome column that the override applies to.
    column: str
    # Row keys from `compute_row_keys`. They hash the rows' contents, so that an override never
    # applies to another student.
    rows: tuple[str, ...] = Field(min_length=1)
    label: OutcomeLabel
    reason: NonBlankString


class StudyConfig(ConfigModel):
    """Every setting that defines a study. A recipe file is this model as JSON."""

    # The main table.
    source: SourceConfig
    # Tables whose rows are appended to the main table.
    stacked: tuple[SourceConfig, ...] = ()
    joins: tuple[JoinConfig, ...] = ()
    # Path of a table of column, code and label, which labels coded categories.
    codebook: str | None = None
    # Exclude the rows that the duplicate check reports.
    drop_duplicates: bool = False
    # Settings by column name.
    columns: dict[str, ColumnConfig] = Field(default_factory=dict)
    # Detail tables and the aggregates computed from them.
    details: tuple[AggregationConfig, ...] = ()
    # The table of graduations, for a rule that counts terms.
    degrees: DegreeConfig | None = None
    # Whether a history's student is a graduate, and no leaver, if their degree comes after the
    # absence that makes a leaver. `None` is true where such degrees are usual.
    late_degrees: bool | None = None
    # A history's programmes whose degrees are not recorded. Their last terms get no outcome.
    degrees_missing: tuple[str, ...] = ()
    filters: tuple[FilterConfig, ...] = ()
    # The unit of analysis. See `analysis_unit` for the default.
    unit: AnalysisUnit | None = None
    # The term calendar.
    terms: TermConfig = TermConfig()
    # The rule that defines the event. `None` until one is chosen.
    outcome: Annotated[OutcomeRule, Field(discriminator="rule")] | None = None
    # Whether the outcome is observed or self-reported. See `outcome_basis` for the default.
    measures: OutcomeBasis | None = None
    # Keep the terms in which over 10% of the outcomes are unknown, or nearly everyone is a leaver.
    keep_unfinished: bool = False
    # Label overrides from the label audit.
    decisions: tuple[LabelOverride, ...] = ()
    # Produce descriptive results only, and train no model.
    describe_only: bool = False
    # The column whose groups the retention description compares. `None` is the programme.
    compare_by: str | None = None
    # If false, only the columns to which the user gave the predictor role are predictors.
    suggest_predictors: bool = True
    # When the predictions are used. `None` is as soon as the predictors are available.
    used_at: AvailabilityTime | None = None
    # The day of the term or course on which the predictions are used. It outranks `used_at`.
    prediction_day: int | None = Field(default=None, ge=0, le=MAX_PREDICTION_DAY)
    # For `prediction_day`: the column with the day number or the date of leaving.
    exit_day: str | None = None
    # The user confirms that every predictor is available at `used_at`.
    timing_confirmed: bool = False
    # The columns whose timing the user has confirmed one by one, in the window.
    confirmed_columns: tuple[str, ...] = ()
    protocol: ProtocolConfig = ProtocolConfig()
    # The user's choice of model. `None` accepts the protocol's.
    preference: ModelPreference | None = None
    # The fraction of each term's students that advisers can invite. `None` is the protocol's
    # default.
    capacity: float | None = Field(default=None, gt=0, le=1)
    # The predictor by which the office would rank students without a model.
    simple_rule: str | None = None
    # Disclosure control: the minimum number of students in a group that a report shows.
    smallest_group: int = Field(default=10, ge=5, le=100)

    @property
    def outcome_basis(self) -> OutcomeBasis:
        """`measures`, or by default perception for a self-reported outcome and else observed."""
        is_self_reported = self.outcome is not None and self.outcome.is_self_reported
        default_basis = OutcomeBasis.PERCEPTION if is_self_reported else OutcomeBasis.OBSERVED
        return self.measures or default_basis

    @property
    def analysis_unit(self) -> AnalysisUnit:
        """`unit`, or the outcome rule's default."""
        return self.unit or (self.outcome or BaseRule).default_unit

    @property
    def counts_terms(self) -> bool:
        """Whether the outcome rule follows each student for a number of terms."""
        return self.outcome is not None and self.outcome.counts_terms

    @property
    def is_per_term(self) -> bool:
        """Whether the study has a row for each student and term."""
        return self.outcome is not None and self.outcome.is_per_term

    @property
    def declares_no_outcome(self) -> bool:
        """Whether the rule states that the file has no outcome. False until a rule is chosen."""
        return self.outcome is not None and not self.outcome.has_outcome

    @property
    def is_descriptive(self) -> bool:
        """Whether the study trains no model."""
        return self.describe_only or self.declares_no_outcome

    @property
    def file_paths(self) -> tuple[Path, ...]:
        """The paths of all files that the study reads, the main file first."""
        primary_paths = (source.path for source in (self.source, *self.stacked))
        paths = (*primary_paths, *self.secondary_table_paths, self.codebook)
        return tuple(Path(path) for path in paths if path)

    @property
    def secondary_table_paths(self) -> tuple[str, ...]:
        """The distinct paths of joined, aggregated and degree files, other than the main file."""
        sources = (*(join.source for join in self.joins), *self.detail_sources)
        paths = dict.fromkeys(source.path for source in sources)
        return tuple(path for path in paths if path != self.source.path)

    @property
    def detail_sources(self) -> tuple[SourceConfig, ...]:
        """The sources that are typed on their own: aggregated tables, then the degrees."""
        tables = (*self.details, self.degrees)
        return tuple(table.source for table in tables if table and table.source)

    def get_column_config(self, name: str) -> ColumnConfig:
        """Return the settings of column `name`, or the defaults if it has none."""
        return self.columns.get(name, _DEFAULT_COLUMN_CONFIG)

    def apply_patch(self, patch: StudyPatch) -> Self:
        return self._merge_patch(patch)

    def replace_source_path(self, path: str) -> Self:
        """Return a copy in which every source that reads the main file reads `path` instead."""

        def replace_paths(node: Any) -> Any:
            if isinstance(node, tuple):
                return tuple(map(replace_paths, node))
            if not isinstance(node, dict):
                return node
            if node.get("path") == self.source.path:
                return {**node, "path": path}
            return {key: replace_paths(value) for key, value in node.items()}

        sources = self.model_dump(include={"source", "stacked", "joins", "details", "degrees"})
        return self.apply_patch(replace_paths(sources))

    def has_same_run_settings(self, other: StudyConfig) -> bool:
        """Return whether `other` differs at most in how finished results are presented."""
        presentation_fields = {
            "preference",
            "capacity",
            "smallest_group",
            "measures",
            "timing_confirmed",
            "confirmed_columns",
            "compare_by",
            "simple_rule",
        }
        run_settings = self.model_dump(exclude=presentation_fields)
        return run_settings == other.model_dump(exclude=presentation_fields)


_DEFAULT_COLUMN_CONFIG = ColumnConfig()
