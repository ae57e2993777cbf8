"""A protocol applied to a dataset: its splits and their estimated cost."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.config.protocol import ResamplingMethod, ValidationScheme
from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.models.preprocessing.feature_elimination import ELIMINATION_FOLD_COUNT
from engine.models.registry import LOGISTIC_REGRESSION, ModelSpec
from engine.pipeline.dataset import Dataset
from engine.tables.arrays import IntArray
from engine.validation.protocols import ProtocolSpec
from engine.validation.splits import (
    INNER_FOLD_COUNT,
    Split,
    build_repeated_folds,
    build_split,
    split_train_test,
)
from engine.validation.term_splits import build_forward_splits, build_leave_term_out_splits

_HOLDOUT_FOLD_COUNT, _FINAL_TEST_FOLD_COUNT = 4, 5
# Pairs of a maximum row count and its repeat count. A larger dataset has one repeat.
_REPEATS_BY_MAX_ROW_COUNT = ((1000, 3), (3000, 2))
# A 0/1 column costs a model much less than a numeric column.
_ONE_HOT_COST_FACTOR = 0.15
_RESAMPLED_SIZE_FACTORS = {ResamplingMethod.NONE: 1, ResamplingMethod.UNDERSAMPLE: 0.4}


@dataclass(frozen=True, eq=False)
class ValidationPlan:
    """The splits of `dataset` on which every model of `protocol` is tested."""

    dataset: Dataset
    protocol: ProtocolSpec
    validation: ValidationScheme
    splits: tuple[Split, ...]
    # Trains on every row that `splits` use, and tests rows that none of them uses.
    final_split: Split | None = None

    @cached_property
    def test_indices(self) -> IntArray:
        """The ascending indices of the rows that at least one of `splits` tests."""
        return np.flatnonzero(
            np.bincount(np.concatenate([split.test_indices for split in self.splits]))
        )

    @cached_property
    def split_weights(self) -> list[int]:
        """Each split's weight in a mean: its test row count if it is a term, otherwise 1."""
        return [
            len(split.test_indices) if self.validation.is_term_based else 1 for split in self.splits
        ]

    @property
    def repeat_count(self) -> int:
        """How many times each tested row is tested."""
        return sum(len(split.test_indices) for split in self.splits) // len(self.test_indices)

    @property
    def test_train_ratio(self) -> float:
        """The total number of test rows over the total number of training rows."""
        test_count = sum(len(split.test_indices) for split in self.splits)
        return test_count / sum(len(split.train_indices) for split in self.splits)

    def estimate_task_seconds(self, spec: ModelSpec, split: Split) -> float:
        """Return the approximate duration of one task on one core."""
        preprocessing = self.protocol.resolve_preprocessing(spec)
        feature_count, encoded_count = len(self.dataset.features), self.dataset.encoded_column_count
        column_count = feature_count + _ONE_HOT_COST_FACTOR * (encoded_count - feature_count)
        size_factor = _RESAMPLED_SIZE_FACTORS.get(preprocessing.resampling, 1.7)
        row_count = int(1.25 * len(split.train_indices) * size_factor)
        fit_count = len(spec.candidate_groups) * INNER_FOLD_COUNT + 1
        seconds = fit_count * spec.cost_model.estimate_seconds(row_count, column_count)
        if preprocessing.has_pruning:
            step_count = (ELIMINATION_FOLD_COUNT + 1) * encoded_count
            cost_model = LOGISTIC_REGRESSION.cost_model
            seconds += 1 + step_count * cost_model.estimate_seconds(row_count, column_count / 2)
        return seconds


def build_validation_plan(dataset: Dataset, protocol: ProtocolSpec) -> ValidationPlan:
    """Return the splits for `protocol`. Raises InputError if `dataset` cannot support it.

    A protocol with no validation scheme uses forward validation if possible, and otherwise folds.
    """
    minority_count = int(np.bincount(dataset.labels, minlength=2).min())
    if minority_count < protocol.min_class_size:
        message = _(
            "This protocol needs {needed} students of each class, and the smaller class has "
            "{found}.",
            needed=protocol.min_class_size,
            found=minority_count,
        )
        raise create_input_error(FindingCode.TOO_FEW_EVENTS, message)
    if protocol.validation is None:
        with suppress(InputError):
            return _build_plan(dataset, protocol, ValidationScheme.FORWARD)
    return _build_plan(dataset, protocol, protocol.validation or ValidationScheme.FOLDS)


def _build_plan(
    dataset: Dataset, protocol: ProtocolSpec, validation: ValidationScheme
) -> ValidationPlan:
    if not protocol.has_final_test:
        return ValidationPlan(
            dataset, protocol, validation, _build_splits(dataset, protocol, validation)
        )
    train_indices, test_indices = split_train_test(
        dataset, _find_first_row_indices(dataset), _FINAL_TEST_FOLD_COUNT, protocol.seed
    )
    splits = tuple(
        replace(
            split,
            train_indices=train_indices[split.train_indices],
            test_indices=train_indices[split.test_indices],
        )
        for split in _build_splits(dataset.take_rows(train_indices), protocol, validation)
    )
    final_split = build_split(
        dataset, len(splits), train_indices, test_indices, protocol.seed, _("Final test")
    )
    return ValidationPlan(dataset, protocol, validation, splits, final_split)


def _build_splits(
    dataset: Dataset, protocol: ProtocolSpec, validation: ValidationScheme
) -> tuple[Split, ...]:
    all_indices, seed = np.arange(len(dataset)), protocol.seed
    if validation is ValidationScheme.FORWARD:
        return build_forward_splits(dataset, seed)
    if validation is ValidationScheme.TERM_LEFT_OUT:
        return build_leave_term_out_splits(dataset, seed)
    if validation is ValidationScheme.HOLDOUT:
        train_indices, test_indices = split_train_test(
            dataset, all_indices, _HOLDOUT_FOLD_COUNT, seed
        )
        return (build_split(dataset, 0, train_indices, test_indices, seed),)
    default_counts = (count for limit, count in _REPEATS_BY_MAX_ROW_COUNT if len(dataset) <= limit)
    repeat_count = protocol.repeat_count or next(default_counts, 1)
    return build_repeated_folds(dataset, protocol.fold_count, repeat_count, seed)


def _find_first_row_indices(dataset: Dataset) -> IntArray:
    """Return the index of each student's row with the earliest term. No term sorts last."""
    term_codes = np.where(dataset.terms.codes < 0, len(dataset.terms.names), dataset.terms.codes)
    order = np.argsort(term_codes, kind="stable")
    return np.sort(order[np.unique(dataset.student_codes[order], return_index=True)[1]])
