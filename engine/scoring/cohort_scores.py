"""Scoring of a new cohort."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.analysis.results import Analysis
from engine.config.study import ColumnType
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _, join_sentences, ngettext
from engine.outcomes.outcome import UNKNOWN
from engine.scoring.data_sufficiency import compute_missing_weights
from engine.scoring.drift import detect_drift
from engine.scoring.explanations import ScoreExplainer
from engine.scoring.final_model import FinalModel
from engine.scoring.predictor_groups import PredictorGroups
from engine.scoring.sensitive_predictors import find_sensitive_mask
from engine.scoring.student_keys import StudentKeys, build_student_keys
from engine.scoring.value_encoding import encode_cohort_values
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.subset import format_first_addresses
from engine.tables.table import Table

_MAX_MISSING_NAME_COUNT = 3


@dataclass(frozen=True, eq=False)
class CohortScores:
    """A scored cohort with one entry for each student, highest probability first.

    The students with too little data are apart, in `unscored_row_indices`. Nothing else, `len`
    included, covers them.
    """

    analysis: Analysis
    model: FinalModel
    table: Table
    student_keys: StudentKeys
    # In list order: each student's index into `table`, feature values and probability.
    row_indices: IntArray
    feature_values: FloatArray
    probabilities: FloatArray
    findings: tuple[Finding, ...]
    predictors: PredictorGroups
    # By feature: whether the list must not name it.
    sensitive_mask: BoolArray
    # For each student with too little data: their index into `table`, and the main predictors that
    # they lack.
    unscored_row_indices: IntArray
    missing_names: tuple[tuple[str, ...], ...]

    def __len__(self) -> int:
        return len(self.row_indices)

    def count_invited_students(self, capacity: int | None) -> int:
        """Return `capacity`, at most the scored count. None applies the study's capacity share."""
        requested_count = (
            round(self.analysis.capacity * len(self)) if capacity is None else capacity
        )
        return min(requested_count, len(self))

    @cached_property
    def explainer(self) -> ScoreExplainer:
        """The explainer, which never gives a sensitive column as a reason."""
        term_numbers = self.predictors.compute_term_numbers(self.table)[self.row_indices]
        return ScoreExplainer(
            self.model, self.predictors, self.feature_values, term_numbers, self.sensitive_mask
        )

    @cached_property
    def unseen_value_mask(self) -> BoolArray:
        """By student and feature: a level absent from training, or a number outside its range."""
        training_dataset = self.analysis.plan.dataset
        unseen_mask = np.zeros(self.feature_values.shape, dtype=bool)
        for feature_index, feature in enumerate(training_dataset.features):
            training_values = training_dataset.values[:, feature_index]
            cohort_values = self.feature_values[:, feature_index]
            if feature.levels is not None:
                unseen_mask[:, feature_index] = ~np.isin(
                    cohort_values, training_values
                ) & ~np.isnan(cohort_values)
            elif feature.column_type is not ColumnType.DATE:
                unseen_mask[:, feature_index] = (cohort_values < np.nanmin(training_values)) | (
                    cohort_values > np.nanmax(training_values)
                )
        return unseen_mask

    @cached_property
    def training_overlap_masks(self) -> tuple[BoolArray, BoolArray]:
        """By student: whether they are in the training data, and whether for the same term."""
        return self.find_training_overlap(self.row_indices)

    def find_training_overlap(self, row_indices: IntArray) -> tuple[BoolArray, BoolArray]:
        """Return `training_overlap_masks` for these rows of `table`."""
        prepared_data = self.analysis.prepared_data
        study_keys = build_student_keys(prepared_data.table, prepared_data.check_report)
        training_indices = np.flatnonzero(prepared_data.outcome.model_labels != UNKNOWN).tolist()
        training_pairs = {
            (study_keys.student_ids[row_index], study_keys.term_keys[row_index])
            for row_index in training_indices
            if study_keys.student_ids[row_index]
        }
        training_ids = {student_id for student_id, _term in training_pairs}
        cohort_pairs = [
            (self.student_keys.student_ids[row_index], self.student_keys.term_keys[row_index])
            for row_index in row_indices.tolist()
        ]
        return (
            np.array(
                [student_id in training_ids for student_id, _term in cohort_pairs], dtype=bool
            ),
            np.array([pair in training_pairs for pair in cohort_pairs], dtype=bool),
        )


def score_cohort(
    analysis: Analysis,
    model: FinalModel,
    table: Table,
    row_mask: BoolArray,
    scale_factors: Mapping[str, float],
) -> CohortScores:
    """Score the rows in `row_mask` of a `table` that has every predictor.

    `scale_factors` multiplies numeric columns, by name. A factor of 1 confirms that a column is
    correct as it is. Raises InputError if there is no row to score.
    """
    training_dataset, prepared_data = analysis.plan.dataset, analysis.prepared_data
    values = np.empty((len(table), len(training_dataset.features)))
    for feature_index, feature in enumerate(training_dataset.features):
        values[:, feature_index] = encode_cohort_values(feature, prepared_data.table, table)
        if feature.levels is None:
            values[:, feature_index] *= scale_factors.get(feature.name, 1)
    student_keys = build_student_keys(table, prepared_data.check_report)
    incomplete_mask, incomplete_findings = _find_incomplete_term_rows(
        analysis, table, values, student_keys, row_mask
    )
    row_indices = np.flatnonzero(row_mask & ~incomplete_mask)
    if not len(row_indices):
        raise create_input_error(
            FindingCode.NOBODY_TO_SCORE, _("There is no student to score in this file.")
        )
    probabilities = model.predict(values[row_indices])
    predictors = PredictorGroups(analysis)
    term_numbers = predictors.compute_term_numbers(table)[row_indices]
    missing_weights = compute_missing_weights(
        model, predictors, values[row_indices], term_numbers, probabilities
    )
    unscored_mask = missing_weights.any(axis=1)
    # Below every probability, so that any scored row of the same student and term is preferred.
    probabilities = np.where(unscored_mask, -1.0, probabilities)
    selected_indices = _select_one_row_per_student(student_keys, row_indices, probabilities)
    # Break ties by identifier, so that the file's row order has no effect.
    student_ids = np.array(
        [
            student_keys.student_ids[row_index]
            for row_index in row_indices[selected_indices].tolist()
        ]
    )
    order = selected_indices[np.lexsort((student_ids, -probabilities[selected_indices]))]
    order, unscored_order = order[~unscored_mask[order]], order[unscored_mask[order]]
    sensitive_mask = find_sensitive_mask(predictors, table)
    unscored_weights = missing_weights[unscored_order] * ~sensitive_mask
    findings = (
        *detect_drift(predictors, table, values[row_indices], term_numbers, scale_factors),
        *_report_unscored_students(
            table,
            row_indices[unscored_order],
            _list_main_names(predictors, unscored_weights.sum(axis=0)),
        ),
        *incomplete_findings,
        *_report_merged_rows(len(row_indices) - len(selected_indices)),
    )
    return CohortScores(
        analysis,
        model,
        table,
        student_keys,
        row_indices[order],
        values[row_indices[order]],
        probabilities[order],
        findings,
        predictors,
        sensitive_mask,
        row_indices[unscored_order],
        tuple(_list_main_names(predictors, weights) for weights in unscored_weights),
    )


def _list_main_names(predictors: PredictorGroups, weights: FloatArray) -> tuple[str, ...]:
    """Return up to `_MAX_MISSING_NAME_COUNT` source columns of the features with most weight."""
    names = (
        predictors.source_names[index]
        for index in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)].tolist()
    )
    return tuple(dict.fromkeys(names))[:_MAX_MISSING_NAME_COUNT]


def _report_unscored_students(
    table: Table, row_indices: IntArray, column_names: tuple[str, ...]
) -> Iterator[Finding]:
    if not len(row_indices):
        return
    message = ngettext(
        "{count} student lacks the data that the model relies on, and is listed last, as “Not "
        "enough data”. That is not low risk.",
        "{count} students lack the data that the model relies on, and are listed last, as “Not "
        "enough data”. That is not low risk.",
        len(row_indices),
    )
    if column_names:
        quoted_names = tuple(_("“{text}”", text=name) for name in column_names)
        message = join_sentences(
            message, _("Fill in {columns} to score them.", columns=quoted_names)
        )
    cells = format_first_addresses(table, np.isin(np.arange(len(table)), row_indices))
    yield Finding(FindingCode.NOT_ENOUGH_DATA, Severity.WARNING, message, column_names, cells)


def _find_incomplete_term_rows(
    analysis: Analysis,
    table: Table,
    feature_values: FloatArray,
    student_keys: StudentKeys,
    row_mask: BoolArray,
) -> tuple[BoolArray, list[Finding]]:
    """Return a mask of the latest term's rows, and a warning, if a predictor is not yet known.

    That is a predictor that is blank throughout that term, but not in earlier terms or in most
    training rows. Otherwise the mask is all False.
    """
    latest_mask = row_mask & (
        student_keys.term_ranks == student_keys.term_ranks[row_mask].max(initial=-1)
    )
    training_dataset = analysis.plan.dataset
    blank_feature_mask = np.isnan(feature_values[latest_mask]).all(axis=0) & (
        np.isnan(training_dataset.values).mean(axis=0) < 0.5
    )
    blank_feature_mask &= ~np.isnan(feature_values[row_mask & ~latest_mask]).all(axis=0)
    if not blank_feature_mask.any():
        return np.zeros(len(table), dtype=bool), []
    names = tuple(
        training_dataset.features[feature_index].name
        for feature_index in np.flatnonzero(blank_feature_mask).tolist()
    )
    message = ngettext(
        "{count} student of the latest term is not scored, because nobody in it has {columns} yet.",
        "{count} students of the latest term are not scored, because none has {columns} yet.",
        int(latest_mask.sum()),
        columns=tuple(_("“{text}”", text=name) for name in names),
    )
    return latest_mask, [
        Finding(
            FindingCode.NOT_YET_KNOWN,
            Severity.WARNING,
            message,
            names,
            format_first_addresses(table, latest_mask),
        )
    ]


def _select_one_row_per_student(
    student_keys: StudentKeys, row_indices: IntArray, probabilities: FloatArray
) -> IntArray:
    """Return indices into `row_indices`: each student's highest-scoring row of their last term."""
    index_by_student: dict[str | int, int] = {}
    for index in np.lexsort((probabilities, student_keys.term_ranks[row_indices])).tolist():
        index_by_student[student_keys.student_ids[row_indices[index]] or index] = index
    return np.sort(np.fromiter(index_by_student.values(), dtype=np.int64))


def _report_merged_rows(merged_row_count: int) -> Iterator[Finding]:
    message = ngettext(
        "{count} further row belongs to a listed student, who appears once: with their latest "
        "term, and in it their highest probability.",
        "{count} further rows belong to listed students, who appear once: with their latest "
        "term, and in it their highest probability.",
        merged_row_count,
    )
    if merged_row_count:
        yield Finding(FindingCode.LISTED_ONCE, Severity.INFO, message)
