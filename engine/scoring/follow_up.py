"""Evaluation of a scored cohort's outcomes against the study's estimates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from engine.analysis.capacity import compute_invitation_quantiles
from engine.analysis.evaluation import Evaluation
from engine.analysis.fairness import (
    FairnessAudit,
    audit_evaluation,
    audit_fairness,
    list_audited_columns,
)
from engine.analysis.intervals import compute_wilson_interval
from engine.analysis.results import Analysis
from engine.core.errors import create_input_error
from engine.core.estimates import Estimate
from engine.core.finding_codes import FindingCode
from engine.core.messages import Message, _, join_sentences
from engine.models.calibration import IDENTITY_CALIBRATION, Calibration
from engine.outcomes.outcome import UNKNOWN
from engine.pipeline.dataset import Dataset, build_dataset
from engine.scoring.cohort_scores import CohortScores
from engine.scoring.student_keys import StudentKeys
from engine.tables.arrays import BoolArray, FloatArray, IntArray

_MIN_STUDENTS_PER_CLASS = 10
# The relative margin by which an expected rate may lie outside the observed rate's interval.
_RATE_TOLERANCE = 0.1
_MIN_USEFUL_AUC = 0.6
# How far the AUC may be below the promised one.
_AUC_TOLERANCE = 0.05
CHANGED_LIST_MESSAGE = _(
    "The list's probabilities have been changed, or are missing for some students."
)


class FollowUpRecommendation(StrEnum):
    """What to do with the model after a follow-up."""

    CONTINUE = "continue"
    RETRAIN = "retrain"
    STOP = "stop"
    WAIT = "wait"


_ADVICE_MESSAGES = {
    FollowUpRecommendation.CONTINUE: _("Continue."),
    FollowUpRecommendation.RETRAIN: _("Retrain: run the study again with this cohort included."),
    FollowUpRecommendation.STOP: _("Stop using the scores."),
    FollowUpRecommendation.WAIT: _("Wait for more outcomes."),
}


@dataclass(frozen=True)
class ContactListEntry:
    """One row of the list that the advisers returned."""

    probability: float
    is_invited: bool
    is_contacted: bool


@dataclass(frozen=True, eq=False)
class FollowUpEvaluation:
    """A cohort's outcomes compared with a study, and the resulting recommendation."""

    study_analysis: Analysis
    evaluation: Evaluation
    # The audited columns that the cohort's file has, for the rows of `evaluation`.
    audit_dataset: Dataset
    # For each row of `evaluation`; None without the advisers' list.
    contacted_mask: BoolArray | None
    # The scored students that `evaluation` excludes.
    unknown_outcome_count: int
    training_overlap_count: int

    @cached_property
    def estimates(self) -> Mapping[str, Estimate]:
        """Each metric of the cohort, computed as for a study's holdout split."""
        return self.evaluation.estimate_metrics(self.study_analysis.plan.protocol.seed)

    @cached_property
    def calibration_line(self) -> Calibration:
        return self.evaluation.fit_calibration_line()

    @cached_property
    def fairness_audit(self) -> FairnessAudit:
        min_group_size = self.study_analysis.config.smallest_group
        return audit_evaluation(self.evaluation, self.audit_dataset, min_group_size)

    @property
    def metrics(self) -> dict[str, float]:
        """The main figures, under the keys that `follow-up --json` prints.

        Those that judge probabilities are NaN if the list gives ranks alone.
        """
        auc, has_probabilities = self.estimates["roc_auc"], self.evaluation.has_probabilities
        return {
            "rows": len(self.evaluation),
            "events": int(self.evaluation.labels.sum()),
            "roc_auc": auc.value,
            "roc_auc_low": auc.low,
            "roc_auc_high": auc.high,
            "promised_roc_auc": self.study_analysis.verdict_auc.value,
            "brier": self.estimates["brier"].value if has_probabilities else math.nan,
            "calibration_slope": self.calibration_line.slope if has_probabilities else math.nan,
        }

    @property
    def recommendation(self) -> FollowUpRecommendation:
        return self._recommendation_with_reason[0]

    @property
    def advice_message(self) -> Message:
        """The recommendation as a sentence, followed by its reason."""
        recommendation, reason = self._recommendation_with_reason
        return join_sentences(_ADVICE_MESSAGES[recommendation], reason)

    @cached_property
    def has_new_disparity(self) -> bool:
        """Whether a column has a disparity in this cohort that it did not have in the study."""
        # Compare at the cohort's capacity: a lower one raises the miss rate of every group.
        study_audit = audit_fairness(self.study_analysis, self.evaluation.capacity)
        return not set(self.fairness_audit.disparate_columns) <= set(study_audit.disparate_columns)

    @cached_property
    def is_rate_miscalibrated(self) -> bool:
        """Whether the expected event rate is outside the tolerance around the observed one.

        Contacted students are excluded, because support is meant to lower their event rate.
        """
        row_mask = np.ones(len(self.evaluation), dtype=bool)
        if self.contacted_mask is not None:
            row_mask = ~self.contacted_mask
        if not (self.evaluation.has_probabilities and row_mask.any()):
            return False
        observed, expected = self._compare_rates(row_mask)
        low, high = observed.low * (1 - _RATE_TOLERANCE), observed.high * (1 + _RATE_TOLERANCE)
        return not low <= expected <= high

    @cached_property
    def is_contacted_rate_below_expected(self) -> bool:
        if self.contacted_mask is None or not self.contacted_mask.any():
            return False
        if not self.evaluation.has_probabilities:
            return False
        observed, expected = self._compare_rates(self.contacted_mask)
        return observed.high < expected

    def _compare_rates(self, row_mask: BoolArray) -> tuple[Estimate, float]:
        """Return the observed and the expected event rate of a non-empty `row_mask`."""
        labels = self.evaluation.labels[row_mask]
        expected = float(self.evaluation.calibrated_probabilities[row_mask].mean())
        return compute_wilson_interval(int(labels.sum()), len(labels)), expected

    @cached_property
    def _recommendation_with_reason(self) -> tuple[FollowUpRecommendation, Message]:
        auc, study_auc = self.estimates["roc_auc"], self.study_analysis.verdict_auc
        min_auc = study_auc.value - _AUC_TOLERANCE
        has_auc_dropped = auc.high < min_auc or (auc.high < study_auc.low and auc.value < min_auc)
        if (
            has_auc_dropped
            and self.is_contacted_rate_below_expected
            and not self.is_rate_miscalibrated
            and not self.has_new_disparity
        ):
            return FollowUpRecommendation.WAIT, _(
                "The ranking looks weaker, but contacted students did better than expected while "
                "the others did as expected. Support that works has just this effect, so this "
                "cohort cannot show whether the model still works."
            )
        if auc.high < _MIN_USEFUL_AUC or (has_auc_dropped and auc.low <= 0.5):
            return FollowUpRecommendation.STOP, _(
                "On this cohort the model is little or no better than a coin toss."
            )
        if has_auc_dropped:
            return FollowUpRecommendation.RETRAIN, _(
                "The model ranks this cohort clearly worse than it promised."
            )
        if self.has_new_disparity:
            return FollowUpRecommendation.RETRAIN, _(
                "A group is now missed more often, which was not so in the study."
            )
        if self.is_rate_miscalibrated:
            return FollowUpRecommendation.RETRAIN, _(
                "The ranking holds, but the probabilities no longer match how often the event "
                "occurs."
            )
        if auc.low < _MIN_USEFUL_AUC or auc.value < min_auc:
            return FollowUpRecommendation.WAIT, _(
                "There are too few outcomes to tell whether the model still works."
            )
        return FollowUpRecommendation.CONTINUE, _("The model did as it promised.")


def match_outcome_labels(
    cohort_scores: CohortScores, follow_up_keys: StudentKeys, labels: IntArray, has_same_rows: bool
) -> IntArray:
    """Return each listed student's label in a later table: an event if any of their rows has one.

    If both tables have terms, only rows of the scored term count. A student with no identifier is
    matched by row index if `has_same_rows`. An unmatched student gets UNKNOWN.
    """
    is_matched_by_term = any(follow_up_keys.term_keys) and any(cohort_scores.student_keys.term_keys)
    labels_by_key: dict[tuple[str, str], int] = {}
    for student_id, term_key, label in zip(
        follow_up_keys.student_ids, follow_up_keys.term_keys, labels.tolist(), strict=True
    ):
        match_key = student_id, term_key if is_matched_by_term else ""
        labels_by_key[match_key] = max(label, labels_by_key.get(match_key, UNKNOWN))
    matched_labels = []
    for row_index in cohort_scores.row_indices.tolist():
        student_id = cohort_scores.student_keys.student_ids[row_index]
        term_key = cohort_scores.student_keys.term_keys[row_index]
        positional_label = int(labels[row_index]) if has_same_rows else UNKNOWN
        matched_labels.append(
            labels_by_key.get((student_id, term_key if is_matched_by_term else ""), UNKNOWN)
            if student_id
            else positional_label
        )
    return np.array(matched_labels, dtype=np.int8)


def evaluate_follow_up(
    cohort_scores: CohortScores,
    labels: IntArray,
    invited_count: int,
    contact_list: Mapping[str, ContactListEntry] | None,
) -> FollowUpEvaluation:
    """Evaluate `cohort_scores` against `labels`, which are in list order.

    With `contact_list`, its probabilities and its invited students are evaluated; without it, the
    first `invited_count` students count as invited. Students whose scored term is in the training
    data are excluded. Raises InputError if the list is of another cohort, or if either class has
    too few students.
    """
    probabilities, contacted_mask = cohort_scores.probabilities, None
    invited_mask = np.arange(len(cohort_scores)) < invited_count
    training_mask = cohort_scores.training_overlap_masks[1]
    included_mask = (labels != UNKNOWN) & ~training_mask
    if contact_list is not None:
        matches = [
            contact_list.get(cohort_scores.student_keys.student_ids[row_index])
            for row_index in cohort_scores.row_indices.tolist()
        ]
        listed_mask = np.array([entry is not None for entry in matches])
        if 2 * listed_mask.sum() < len(contact_list):
            message = _(
                "Most students of the advisers' list are not in the cohort that is scored here."
            )
            raise create_input_error(FindingCode.OTHER_COHORT, message)
        entries = [entry or ContactListEntry(0, False, False) for entry in matches]
        if cohort_scores.analysis.prepared_data.has_probabilities:
            probabilities = np.array([entry.probability for entry in entries])
        if np.isnan(probabilities).any():
            raise create_input_error(FindingCode.NOT_A_LIST, CHANGED_LIST_MESSAGE)
        invited_mask = np.array([entry.is_invited for entry in entries])
        contacted_mask = np.array([entry.is_contacted for entry in entries])
        included_mask = included_mask & listed_mask
    if np.bincount(labels[included_mask], minlength=2).min() < _MIN_STUDENTS_PER_CLASS:
        message = _(
            "A follow-up needs {needed} scored students with the event and {needed} without. This "
            "file gives {events} and {others}. Outcome unknown or not found: {unknown}. Used in "
            "training: {trained}.",
            needed=_MIN_STUDENTS_PER_CLASS,
            events=int(labels[included_mask].sum()),
            others=int((1 - labels[included_mask]).sum()),
            unknown=int((~included_mask & ~training_mask).sum()),
            trained=int(training_mask.sum()),
        )
        raise create_input_error(FindingCode.TOO_FEW_OUTCOMES, message)
    # Sort into table order, which is the order of a `Dataset`.
    student_indices = np.flatnonzero(included_mask)[
        np.argsort(cohort_scores.row_indices[included_mask])
    ]
    row_labels = np.full(len(cohort_scores.table), UNKNOWN, dtype=np.int8)
    row_labels[cohort_scores.row_indices[student_indices]] = labels[student_indices]
    study, table = cohort_scores.analysis, cohort_scores.table
    audited_names = list_audited_columns(study.prepared_data.check_report)
    audit_dataset = build_dataset(
        filter(None, map(table.find_column, audited_names)), row_labels, None
    )
    evaluation = _build_cohort_evaluation(
        audit_dataset,
        probabilities[student_indices],
        invited_mask[student_indices],
        study,
    )
    return FollowUpEvaluation(
        study_analysis=study,
        evaluation=evaluation,
        audit_dataset=audit_dataset,
        contacted_mask=None if contacted_mask is None else contacted_mask[student_indices],
        unknown_outcome_count=int((~included_mask & ~training_mask).sum()),
        training_overlap_count=int(training_mask.sum()),
    )


def _build_cohort_evaluation(
    dataset: Dataset, probabilities: FloatArray, invited_mask: BoolArray, study: Analysis
) -> Evaluation:
    """Flag the rows of `invited_mask`. Both arrays have one item per row of `dataset`."""
    # The list's probabilities are already calibrated. This only clips them, as a study's are.
    calibrated = IDENTITY_CALIBRATION.calibrate_probabilities(probabilities)
    return Evaluation(
        labels=dataset.labels,
        student_codes=dataset.student_codes,
        scores=probabilities,
        calibrated_probabilities=calibrated,
        rank_quantiles=compute_invitation_quantiles(dataset, calibrated, study.plan.protocol.seed),
        flagged_mask=invited_mask,
        capacity=float(invited_mask.mean()),
        has_probabilities=study.prepared_data.has_probabilities,
    )
