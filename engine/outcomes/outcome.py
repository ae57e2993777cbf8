"""Data classes for the labels of a study and their provenance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from engine.api.table_provenance import ExcludedRows
from engine.config.inclusion import TermConfig
from engine.config.prediction_point import PredictionPoint
from engine.config.study import OutcomeLabel
from engine.core.findings import Finding
from engine.core.messages import Message, Text
from engine.tables.arrays import BoolArray, FloatArray, IntArray

EVENT, NON_EVENT, UNKNOWN = 1, 0, -1
LABEL_CODES = {
    OutcomeLabel.EVENT: EVENT,
    OutcomeLabel.NON_EVENT: NON_EVENT,
    OutcomeLabel.UNKNOWN: UNKNOWN,
}


@dataclass(frozen=True, eq=False)
class LabelVariant:
    """The labels that one interpretation of the outcome column gives."""

    title: Message
    labels: IntArray
    # Allocation rule only. Shape (rows, domains); NaN where no weight was parsed.
    weights: FloatArray | None = None
    # How the variant assigns labels, if `title` does not say.
    description: Message | None = None

    def take_rows(self, row_indices: IntArray) -> LabelVariant:
        weights = None if self.weights is None else self.weights[row_indices]
        return replace(self, labels=self.labels[row_indices], weights=weights)


@dataclass(frozen=True, eq=False)
class RowGrouping:
    """A partition of the table's rows into named groups."""

    title: Message
    group_names: tuple[Text, ...]
    # Each row's index into `group_names`.
    codes: IntArray

    def take_rows(self, row_indices: IntArray) -> RowGrouping:
        return create_grouping(self.title, self.group_names, self.codes[row_indices])


@dataclass(frozen=True, eq=False)
class SurvivalTimes:
    """Each row's follow-up time from entry, and whether it ended in the event."""

    # 0 for a row that contributes nothing to survival curves.
    duration_terms: IntArray
    # True if the student left after `duration_terms`; false if censored then.
    event_mask: BoolArray
    # The outcome's horizon, or `None` if the outcome is measured from every term.
    horizon_terms: int | None


@dataclass(frozen=True, eq=False)
class CensoringInfo:
    """The follow-up data that a timed rule produces in addition to the labels."""

    survival_times: SurvivalTimes
    # Rows whose cohort has not been observed for the whole horizon.
    unfinished_mask: BoolArray
    # Rows whose student is still enrolled.
    enrolled_mask: BoolArray
    # Number of terms from a row's term until its outcome is known.
    label_delay_terms: int
    # The term in progress when the data was exported.
    as_of_term: str
    # Rows to which the rule does not apply, as (code, reason, row mask).
    exclusions: tuple[tuple[str, Message, BoolArray], ...] = ()
    # Whether each row's student left at any time. `None` if the file does not record it.
    ever_left_mask: BoolArray | None = None


@dataclass(frozen=True, eq=False)
class RiskSet:
    """The rows that models are trained and tested on, given when their scores are used."""

    # `None` if nothing in the data says when students left.
    point: PredictionPoint | None
    at_risk_mask: BoolArray
    # Who is in the risk set, in one sentence with no counts. `None` if every row is.
    definition: Message | None = None
    # By column name, why an aggregate would give the outcome away.
    withheld_columns: Mapping[str, Message] = field(default_factory=dict)
    # Every-term study only: each row's index into `TERM_NUMBER_NAMES`, or MISSING_CODE.
    term_number_codes: IntArray | None = None
    # False if cohorts were followed for such different times that scores only rank students.
    has_probabilities: bool = True
    # About the students to list today. An error means that there are none.
    list_findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, eq=False)
class Outcome:
    """The final labels and their provenance. Row arrays align with `Population.table`."""

    # The value of `LabelOverride.column` for this outcome. Empty if the study has no outcome.
    column_name: str
    # The rule in one sentence, for the report.
    definition: Message
    # The naive variant comes first.
    variants: Mapping[str, LabelVariant]
    # The key of the variant that the study uses.
    variant_key: str
    # EVENT, NON_EVENT or UNKNOWN: that variant with overrides applied. Excluded rows are UNKNOWN.
    labels: IntArray
    # Each row's index into `StudyConfig.decisions` of the override that set its label, or -1.
    override_indices: IntArray
    # Rows to review: the variants disagree, or the value is unparseable or anomalous.
    disputed_mask: BoolArray
    # Why each row is disputed or flagged. Undisputed rows share one group.
    audit_reasons: RowGrouping
    # For a values rule, by value. For an allocation rule, by total and by domains with weight.
    groupings: tuple[RowGrouping, ...]
    # Accounts for every UNKNOWN in `labels`.
    excluded_rows: tuple[ExcludedRows, ...]
    # Rows whose final label differs from the naive variant's, except in unfinished terms.
    changed_mask: BoolArray
    # Rows excluded because their term is unfinished.
    unfinished_mask: BoolArray
    # The rows to list: students who are still enrolled, and at the prediction point today.
    current_student_mask: BoolArray
    # The columns that hold the outcome.
    source_columns: tuple[str, ...] = ()
    # Groupings that classify the events, such as by reason for leaving.
    exit_groupings: tuple[RowGrouping, ...] = ()
    survival_times: SurvivalTimes | None = None
    # Timed rules only: the term in progress when the data was exported.
    as_of_term: str | None = None
    # Allocation rule only: the domain names.
    domains: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    # `StudyConfig.keep_unfinished` kept terms that would otherwise be excluded.
    includes_unfinished_terms: bool = False
    # For each level of the term column, the index of the first level at whose start its outcomes
    # are known (the level count, if there is none). `None` if the rule cannot determine it; the
    # next level is then assumed.
    known_from_term_indices: IntArray | None = None
    # The calendar settings to apply to a later file.
    annual_term_config: TermConfig | None = None
    # If the outcome is a current status with no exit date: for each level of the term column, the
    # number of terms from it to the newest cohort's entry.
    follow_up_term_counts: IntArray | None = None
    # `None` before the predictors are known, and in a run that was saved without one.
    risk_set: RiskSet | None = None

    @property
    def model_labels(self) -> IntArray:
        """`labels`, with UNKNOWN outside the risk set."""
        if self.risk_set is None:
            return self.labels
        return np.where(self.risk_set.at_risk_mask, self.labels, UNKNOWN).astype(np.int8)

    @property
    def definitions(self) -> list[Message]:
        """The outcome's definition, and then the risk set's."""
        risk_definition = self.risk_set.definition if self.risk_set else None
        return list(filter(None, (self.definition, risk_definition)))

    @property
    def variant_descriptions(self) -> list[Message]:
        return [variant.description for variant in self.variants.values() if variant.description]

    @property
    def has_both_classes(self) -> bool:
        """Whether both events and non-events occur. Rates need both; counts do not."""
        return bool((self.labels == EVENT).any() and (self.labels == NON_EVENT).any())


@dataclass(frozen=True, eq=False)
class RuleResult:
    """The output of a rule, before overrides and exclusions. See `Outcome` for shared fields."""

    column_name: str
    definition: Message
    variants: Mapping[str, LabelVariant]
    variant_key: str
    disputed_mask: BoolArray
    audit_reasons: RowGrouping
    groupings: tuple[RowGrouping, ...]
    # The exclusion reason for rows that this rule labels UNKNOWN.
    unknown_reason: Message
    domains: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    exit_groupings: tuple[RowGrouping, ...] = ()
    # For each row of the study, the index of the record that holds the student's exit.
    exit_record_indices: IntArray | None = None
    censoring: CensoringInfo | None = None

    def take_rows(self, row_indices: IntArray) -> RuleResult:
        """Return the part of a result for all records that is at `row_indices`."""
        variants = {key: variant.take_rows(row_indices) for key, variant in self.variants.items()}
        return replace(
            self,
            variants=variants,
            disputed_mask=self.disputed_mask[row_indices],
            audit_reasons=self.audit_reasons.take_rows(row_indices),
            groupings=tuple(grouping.take_rows(row_indices) for grouping in self.groupings),
            exit_groupings=tuple(
                grouping.take_rows(row_indices) for grouping in self.exit_groupings
            ),
            exit_record_indices=row_indices,
        )


def group_by_first_match(title: Message, cases: Sequence[tuple[Message, BoolArray]]) -> RowGrouping:
    """Group each row under the first (name, mask) case that it matches, or else the last case."""
    codes = np.select([mask for _name, mask in cases], range(len(cases)), len(cases) - 1)
    return create_grouping(title, [name for name, _mask in cases], codes)


def create_grouping(title: Message, group_names: Sequence[Text], codes: IntArray) -> RowGrouping:
    """Return a grouping without the empty groups, with `codes` renumbered to match."""
    used_mask = np.bincount(codes, minlength=len(group_names)) > 0
    used_names = tuple(
        name for name, is_used in zip(group_names, used_mask, strict=True) if is_used
    )
    return RowGrouping(title, used_names, (np.cumsum(used_mask) - 1)[codes])
