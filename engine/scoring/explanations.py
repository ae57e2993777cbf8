"""Model-agnostic explanations of individual scores."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from engine.analysis.value_format import format_rounded_value
from engine.core.messages import Message, _
from engine.pipeline.dataset import Feature
from engine.scoring.final_model import FinalModel
from engine.scoring.predictor_groups import UNKNOWN_TERM_NUMBER, PredictorGroups
from engine.scoring.score_effects import (
    Replacement,
    build_feature_replacements,
    build_group_replacement,
    compute_score_decreases,
)
from engine.scoring.shared_values import find_constant_mask, find_term_level_mask
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.sensitive_vocabulary import mentions_sensitive_group
from engine.timeline.history_predictors import TERM_NUMBER_NAMES

MAX_REASON_COUNT = 3
# A source column that lowers a probability by less than this is not reported as a reason.
_MIN_SCORE_DECREASE = 0.005
# In place of a feature index: the reason is that it is the student's first term.
_FIRST_TERM_INDEX = -1


class ScoreExplainer:
    """Find the source columns whose replacement by training values lowers a score most.

    `values` and `term_numbers` hold the scored students. No reason names a feature in
    `sensitive_mask`, or one that these students, or those of a training term, all share.
    """

    def __init__(
        self,
        model: FinalModel,
        predictors: PredictorGroups,
        values: FloatArray,
        term_numbers: IntArray,
        sensitive_mask: BoolArray,
    ) -> None:
        self._model, self._predictors = model, predictors
        self._values, self._term_numbers = values, term_numbers
        allowed_mask = ~(
            sensitive_mask | find_constant_mask(values) | find_term_level_mask(predictors.dataset)
        )
        self._groups = predictors.list_groups(allowed_mask)
        self._feature_indices = np.flatnonzero(allowed_mask)
        self._get_replacements = cache(self._build_replacements)
        first_term_indices = np.flatnonzero(predictors.first_term_mask & allowed_mask)
        self._first_term_replacement = (
            build_group_replacement(
                model, predictors, first_term_indices, predictors.later_term_mask
            )
            if len(first_term_indices) and (term_numbers != 1).any()
            else None
        )
        self._get_typical_values = cache(predictors.compute_typical_values)
        self._get_undefined_mask = cache(predictors.find_undefined_mask)
        self._describe_value = cache(self._describe_feature_value)
        self._is_sensitive_level = cache(mentions_sensitive_group)

    def list_reasons(
        self, student_indices: IntArray, get_level: Callable[[int, int], str]
    ) -> list[list[Message]]:
        """Return up to `MAX_REASON_COUNT` reasons for each student, the strongest first.

        `get_level(student_index, feature_index)` gives a level that the study does not have.
        """
        decreases, feature_indices = self._rank_groups(student_indices)
        return [
            self._select_reasons(
                student_index,
                row_features[row_decreases >= _MIN_SCORE_DECREASE].tolist(),
                partial(get_level, student_index),
            )
            for student_index, row_decreases, row_features in zip(
                student_indices.tolist(), decreases, feature_indices, strict=True
            )
        ]

    def _build_replacements(self, term_number: int) -> list[Replacement]:
        """Return one replacement per allowed feature, then one per group of several features."""
        model, predictors = self._model, self._predictors
        feature_replacements = build_feature_replacements(model, predictors, term_number)
        replacements = [feature_replacements[index] for index in self._feature_indices]
        for group in self._groups:
            if len(group) > 1:
                row_mask = (
                    np.ones(len(predictors.dataset), bool)
                    if predictors.term_count_mask[group].any()
                    else predictors.find_peer_mask(term_number)
                )
                replacements.append(build_group_replacement(model, predictors, group, row_mask))
        return replacements

    def _rank_groups(self, student_indices: IntArray) -> tuple[FloatArray, IntArray]:
        """Return each student's decreases by group, largest first, and the feature to name."""
        values, term_numbers = self._values[student_indices], self._term_numbers[student_indices]
        joint_count = sum(len(group) > 1 for group in self._groups)
        all_decreases = np.zeros((len(values), len(self._feature_indices) + joint_count))
        for term_number in np.unique(term_numbers).tolist():
            row_mask = term_numbers == term_number
            all_decreases[row_mask] = compute_score_decreases(
                self._model, values[row_mask], self._get_replacements(term_number)
            )
        feature_decreases = np.zeros(values.shape)
        feature_decreases[:, self._feature_indices] = all_decreases[:, : len(self._feature_indices)]
        joint_decreases = iter(all_decreases[:, len(self._feature_indices) :].T)
        # Within a group, name the value that raises the score most, and a blank only if none does.
        priorities = np.where(np.isnan(values), feature_decreases * 1e-9, feature_decreases)
        priorities[self._find_uninformative_mask(values, term_numbers)] = 0
        decreases = np.zeros((len(values), len(self._groups) + 1))
        feature_indices = np.full(decreases.shape, _FIRST_TERM_INDEX)
        for group_index, group in enumerate(self._groups):
            group_decreases = (
                next(joint_decreases) if len(group) > 1 else feature_decreases[:, group[0]]
            )
            decreases[:, group_index] = group_decreases * (priorities[:, group].max(axis=1) > 0)
            feature_indices[:, group_index] = group[priorities[:, group].argmax(axis=1)]
        if self._first_term_replacement and (first_mask := term_numbers == 1).any():
            decreases[first_mask, -1:] = compute_score_decreases(
                self._model, values[first_mask], [self._first_term_replacement]
            )
        order = np.argsort(-decreases, axis=1, kind="stable")
        return np.take_along_axis(decreases, order, 1), np.take_along_axis(
            feature_indices, order, 1
        )

    def _find_uninformative_mask(self, values: FloatArray, term_numbers: IntArray) -> BoolArray:
        """Return the history values that only restate the student's term of study."""
        predictors, uninformative_mask = self._predictors, np.zeros(values.shape, bool)
        for term_number in np.unique(term_numbers).tolist():
            row_mask = term_numbers == term_number
            usual_mask = predictors.history_mask & ~(
                predictors.term_count_mask & (term_number != 1)
            )
            uninformative_mask[row_mask] = np.where(
                np.isnan(values[row_mask]),
                self._get_undefined_mask(term_number) | predictors.timeline_mask,
                usual_mask & (values[row_mask] == self._get_typical_values(term_number)),
            )
        return uninformative_mask

    def _select_reasons(
        self, student_index: int, feature_indices: list[int], get_level: Callable[[int], str]
    ) -> list[Message]:
        """Describe the first `feature_indices` that are neither near-copies nor sensitive."""
        reasons: list[Message] = []
        named_indices: list[int] = []
        term_number = int(self._term_numbers[student_index])
        for feature_index in feature_indices:
            if len(reasons) == MAX_REASON_COUNT:
                break
            if feature_index == _FIRST_TERM_INDEX:
                reasons.append(_("It is their first term"))
                continue
            if (
                named_indices
                and self._predictors.near_copy_matrix[feature_index, named_indices].any()
            ):
                continue
            value, level = float(self._values[student_index, feature_index]), ""
            levels = self._predictors.features[feature_index].levels
            if levels is not None and not math.isnan(value):
                level = levels[int(value)] if value < len(levels) else get_level(feature_index)
            if not self._is_sensitive_level(level):
                known_value = None if math.isnan(value) else value
                reasons.append(self._describe_value(feature_index, known_value, level, term_number))
                named_indices.append(feature_index)
        return reasons

    def _describe_feature_value(
        self, feature_index: int, value: float | None, level: str, term_number: int
    ) -> Message:
        feature = self._predictors.features[feature_index]
        if (
            self._predictors.term_count_mask[feature_index]
            and term_number != UNKNOWN_TERM_NUMBER
            and (level or min(value or 0, len(TERM_NUMBER_NAMES)) == term_number)
        ):
            return _(
                "They are in term {number} of their studies",
                number=TERM_NUMBER_NAMES[term_number - 1],
            )
        if value is None:
            return _("{column} is missing", column=feature.name)
        if feature.levels is not None:
            return _("{column} is “{level}”", column=feature.name, level=level)
        typical_value = float(self._get_typical_values(term_number)[feature_index])
        return _describe_number(feature, value, typical_value)


def _describe_number(feature: Feature, value: float, typical_value: float) -> Message:
    value_text = format_rounded_value(feature, value)
    if math.isnan(typical_value) or (
        (typical_text := format_rounded_value(feature, typical_value)) == value_text
    ):
        return _("{column} is {value}", column=feature.name, value=value_text)
    return _(
        "{column} is {value} (usually {typical})",
        column=feature.name,
        value=value_text,
        typical=typical_text,
    )
