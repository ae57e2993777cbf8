"""The fairness audit: each group's miss rate against that of all other rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

import numpy as np
from scipy.stats import fisher_exact

from engine.analysis.disclosure_control import DisclosureControl, PooledGroup
from engine.analysis.evaluation import Evaluation
from engine.analysis.groups import partition_by_values
from engine.analysis.intervals import (
    UNDEFINED_ESTIMATE,
    compute_newcombe_interval,
    compute_wilson_interval,
)
from engine.analysis.significance import SIGNIFICANCE_LEVEL, apply_holm_correction
from engine.api.check_results import CheckReport
from engine.config.study import ColumnRole
from engine.core.estimates import Estimate
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import Message, _, ngettext
from engine.pipeline.dataset import Dataset
from engine.tables.arrays import BoolArray, FloatArray, IntArray

if TYPE_CHECKING:
    from engine.analysis.results import Analysis

MIN_NOTABLE_DISPARITY = 0.1
# A small capacity reaches few events of any group. A smaller gap is then notable too, if one
# side's events are reached at no more than this fraction of the other side's rate.
_MAX_NOTABLE_REACH_RATIO = 0.5
_MAX_NAMED_GROUP_COUNT = 3


class DisparityConclusion(Enum):
    """The classification of a group's difference in miss rate."""

    MISSED_MORE = auto()
    MISSED_LESS = auto()
    # The interval excludes zero and reaches a notable gap, but chance could explain it.
    POSSIBLE_GAP = auto()
    TOO_FEW_TO_TELL = auto()
    NO_NOTABLE_GAP = auto()


@dataclass(frozen=True)
class Disparity:
    """The comparison of one group with all other rows."""

    # The group's miss rate minus that of all other rows.
    miss_rate_difference: Estimate
    conclusion: DisparityConclusion


@dataclass(frozen=True, eq=False)
class FairnessAudit:
    """For each audited column, its pooled groups and their disparities, in the same order."""

    evaluation: Evaluation
    groups_by_column: dict[str, list[PooledGroup]]
    disparities_by_column: dict[str, list[Disparity]]

    def list_group_names(self, conclusion: DisparityConclusion) -> tuple[Message, ...]:
        """Name the groups with `conclusion`, largest gap first; past the limit, give a count."""
        gaps_with_names = [
            (
                abs(disparity.miss_rate_difference.value),
                _("“{group}” in “{column}”", group=group.name, column=name),
            )
            for name, groups in self.groups_by_column.items()
            for group, disparity in zip(groups, self.disparities_by_column[name], strict=True)
            if disparity.conclusion is conclusion
        ]
        names = [name for _gap, name in sorted(gaps_with_names, key=lambda pair: -pair[0])]
        if omitted_count := len(names[_MAX_NAMED_GROUP_COUNT:]):
            names[_MAX_NAMED_GROUP_COUNT:] = [
                ngettext("{count} other group", "{count} other groups", omitted_count)
            ]
        return tuple(names)

    @property
    def summary_message(self) -> Message:
        if not self.groups_by_column:
            return _("Fairness was not examined, because no column has the role Audit only.")
        if group_names := self.list_group_names(DisparityConclusion.MISSED_MORE):
            return _("The model misses events more often among {groups}.", groups=group_names)
        if group_names := self.list_group_names(DisparityConclusion.MISSED_LESS):
            return _("The model misses events more often outside {groups}.", groups=group_names)
        if self.list_group_names(DisparityConclusion.TOO_FEW_TO_TELL) or self.list_group_names(
            DisparityConclusion.POSSIBLE_GAP
        ):
            return _(
                "No group is clearly missed more often than the rest, but a gap cannot be ruled "
                "out for some."
            )
        return _("No group examined is missed notably more often than the rest.")

    @property
    def gap_message(self) -> Message | None:
        """The statement that accompanies the verdict and the list, or None without a gap."""
        if not self.disparate_columns:
            return None
        return _(
            "There is a fairness gap when {share:.0%} of students are invited. {gap}",
            share=self.evaluation.capacity,
            gap=self.summary_message,
        )

    @property
    def findings(self) -> list[Finding]:
        columns = self.disparate_columns
        if not columns:
            return []
        return [Finding(FindingCode.FAIRNESS_GAP, Severity.WARNING, self.summary_message, columns)]

    @property
    def disparate_columns(self) -> tuple[str, ...]:
        """The columns in which some group is missed significantly more or less often."""
        significant = DisparityConclusion.MISSED_MORE, DisparityConclusion.MISSED_LESS
        return tuple(
            name
            for name, disparities in self.disparities_by_column.items()
            if any(disparity.conclusion in significant for disparity in disparities)
        )


def audit_fairness(analysis: Analysis, capacity: float | None = None) -> FairnessAudit:
    """Audit the study's test rows when `capacity` of each term is invited. None is the study's."""
    evaluation = analysis.evaluation if capacity is None else analysis.build_evaluation(capacity)
    return audit_evaluation(
        evaluation, _build_audit_dataset(analysis), analysis.config.smallest_group
    )


def list_audited_columns(check_report: CheckReport) -> list[str]:
    """Return the names of the audit-only columns and of the sensitive predictors."""
    return [
        name
        for name, plan in check_report.column_plans.items()
        if plan.role is ColumnRole.AUDIT
        or (plan.is_sensitive and plan.role is ColumnRole.PREDICTOR)
    ]


def _build_audit_dataset(analysis: Analysis) -> Dataset:
    """Return the audited columns for the rows of `analysis.evaluation`."""
    prepared_data = analysis.prepared_data
    column_names = list_audited_columns(prepared_data.check_report)
    dataset = prepared_data.build_model_dataset(*column_names)
    return dataset.take_rows(analysis.plan.test_indices)


def audit_evaluation(
    evaluation: Evaluation, audit_dataset: Dataset, min_group_size: int
) -> FairnessAudit:
    """Compare miss rates by each feature of `audit_dataset`, which has the rows of `evaluation`.

    Groups under `min_group_size` students are always pooled, so the officer's report and the
    committee's reach the same conclusions.
    """
    disclosure = DisclosureControl(min_group_size)
    groups_by_column = {
        feature.name: disclosure.pool_groups(
            partition_by_values(feature, values), evaluation.student_codes
        )
        for feature, values in zip(audit_dataset.features, audit_dataset.values.T, strict=True)
    }
    indices_by_column = {
        name: [group.row_indices for group in groups] for name, groups in groups_by_column.items()
    }
    disparities = compare_groups(indices_by_column, evaluation.labels, evaluation.flagged_mask)
    return FairnessAudit(evaluation, groups_by_column, disparities)


def count_untested_rows(
    analysis: Analysis, column_name: str, groups: Sequence[PooledGroup]
) -> list[int]:
    """Count, for each group, the labelled rows with its values that no split tested."""
    dataset = analysis.prepared_data.build_model_dataset(column_name)
    # NaN becomes infinity so that missing values compare equal.
    values = np.nan_to_num(dataset.values[:, 0], nan=np.inf)
    tested_values = values[analysis.plan.test_indices]
    untested_values = np.delete(values, analysis.plan.test_indices)

    def count_matches(group_values: FloatArray) -> int:
        if dataset.features[0].levels is not None:
            return int(np.isin(untested_values, group_values).sum())
        if not len(group_values):
            return 0
        low, high = group_values.min(), group_values.max()
        return int(((low <= untested_values) & (untested_values <= high)).sum())

    return [count_matches(tested_values[group.row_indices]) for group in groups]


def compare_groups(
    groups_by_column: Mapping[str, Sequence[IntArray]], labels: IntArray, flagged_mask: BoolArray
) -> dict[str, list[Disparity]]:
    """Return a `Disparity` for each group of row indices in `groups_by_column`.

    The p-values are from Fisher's exact test, with one Holm correction over all columns.
    """
    missed_mask = (labels == 1) & ~flagged_mask
    total_counts = np.array([missed_mask.sum(), labels.sum()])
    differences: dict[tuple[str, int], Estimate] = {}
    min_notable_gaps: dict[tuple[str, int], float] = {}
    p_values: dict[tuple[str, int], float] = {}
    for name, groups in groups_by_column.items():
        for group_index, row_indices in enumerate(groups):
            group_counts = np.array([missed_mask[row_indices].sum(), labels[row_indices].sum()])
            miss_count, event_count = group_counts.tolist()
            other_miss_count, other_event_count = (total_counts - group_counts).tolist()
            if event_count and other_event_count:
                differences[name, group_index] = compute_newcombe_interval(
                    compute_wilson_interval(miss_count, event_count),
                    compute_wilson_interval(other_miss_count, other_event_count),
                )
                max_reach = 1 - min(miss_count / event_count, other_miss_count / other_event_count)
                if max_reach:
                    min_notable_gaps[name, group_index] = min(
                        MIN_NOTABLE_DISPARITY, (1 - _MAX_NOTABLE_REACH_RATIO) * max_reach
                    )
                contingency_table = np.array(
                    [
                        [miss_count, event_count - miss_count],
                        [other_miss_count, other_event_count - other_miss_count],
                    ]
                )
                p_values[_get_comparison_key(name, group_index, groups)] = float(
                    fisher_exact(contingency_table).pvalue
                )
    adjusted_p_values = dict(
        zip(p_values, apply_holm_correction(list(p_values.values())), strict=True)
    )
    return {
        name: [
            _classify_disparity(
                differences.get((name, group_index), UNDEFINED_ESTIMATE),
                adjusted_p_values.get(_get_comparison_key(name, group_index, groups), 1),
                min_notable_gaps.get((name, group_index), MIN_NOTABLE_DISPARITY),
            )
            for group_index in range(len(groups))
        ]
        for name, groups in groups_by_column.items()
    }


def _get_comparison_key(
    column_name: str, group_index: int, groups: Sequence[IntArray]
) -> tuple[str, int]:
    """Return the key of a group's test. A column with two groups has a single test."""
    return column_name, group_index if len(groups) > 2 else 0


def _classify_disparity(difference: Estimate, p_value: float, min_notable_gap: float) -> Disparity:
    if abs(difference.value) >= min_notable_gap and p_value < SIGNIFICANCE_LEVEL:
        conclusion = (
            DisparityConclusion.MISSED_MORE
            if difference.value > 0
            else DisparityConclusion.MISSED_LESS
        )
    elif difference.low > -min_notable_gap and difference.high < min_notable_gap:
        conclusion = DisparityConclusion.NO_NOTABLE_GAP
    elif difference.low > 0 or difference.high < 0:
        conclusion = DisparityConclusion.POSSIBLE_GAP
    else:
        conclusion = DisparityConclusion.TOO_FEW_TO_TELL
    return Disparity(difference, conclusion)
