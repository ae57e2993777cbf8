"""Random splits into training and test rows. Every model uses the same splits."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold

from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import Text, _
from engine.core.warning_filters import ignore_data_warnings
from engine.pipeline.dataset import Dataset
from engine.tables.arrays import IntArray

INNER_FOLD_COUNT = 3


@dataclass(frozen=True, eq=False)
class Split:
    """Indices of the dataset's training and test rows, and the inner folds for tuning."""

    index: int
    train_indices: IntArray
    test_indices: IntArray
    # For each training row, the inner fold that holds it out.
    inner_fold_indices: IntArray
    # The tested term or the title of the final test. Empty for a random split.
    name: Text = ""


def build_repeated_folds(
    dataset: Dataset, fold_count: int, repeat_count: int, seed: int
) -> tuple[Split, ...]:
    """Return `fold_count * repeat_count` stratified splits."""
    splitter = RepeatedStratifiedKFold(
        n_splits=fold_count, n_repeats=repeat_count, random_state=seed
    )
    all_indices = np.arange(len(dataset))
    folds = _compute_fold_test_indices(dataset, all_indices, splitter, fold_count)
    return tuple(
        build_split(dataset, split_index, np.delete(all_indices, test_indices), test_indices, seed)
        for split_index, test_indices in enumerate(folds)
    )


def split_train_test(
    dataset: Dataset, row_indices: IntArray, fold_count: int, seed: int
) -> tuple[IntArray, IntArray]:
    """Partition `row_indices` into training rows and a stratified 1/`fold_count` to test."""
    splitter = StratifiedKFold(fold_count, shuffle=True, random_state=seed)
    test_indices = _compute_fold_test_indices(dataset, row_indices, splitter, fold_count)[0]
    return np.delete(row_indices, test_indices), row_indices[test_indices]


def build_split(
    dataset: Dataset,
    split_index: int,
    train_indices: IntArray,
    test_indices: IntArray,
    seed: int,
    name: Text = "",
) -> Split:
    """Return a split with stratified inner folds. Raises InputError if a class is too small."""
    splitter = StratifiedKFold(INNER_FOLD_COUNT, shuffle=True, random_state=seed)
    inner_fold_indices = np.empty(len(train_indices), dtype=np.int8)
    folds = _compute_fold_test_indices(dataset, train_indices, splitter, INNER_FOLD_COUNT)
    for fold_index, held_out_indices in enumerate(folds):
        inner_fold_indices[held_out_indices] = fold_index
    return Split(split_index, train_indices, test_indices, inner_fold_indices, name)


def _compute_fold_test_indices(
    dataset: Dataset, row_indices: IntArray, splitter: StratifiedKFold, fold_count: int
) -> list[IntArray]:
    """Return each fold's test rows, as indices into `row_indices`.

    All the rows of a student are in one fold. Raises InputError if a fold would lack a class.
    """
    labels = dataset.labels[row_indices]
    student_indices = np.unique(dataset.student_codes[row_indices], return_inverse=True)[1]
    # A student with any minority-class row is in that stratum, so the class is spread evenly.
    minority_label = int(labels.mean() <= 0.5)
    minority_mask = np.bincount(student_indices, weights=labels == minority_label) > 0
    strata = np.where(minority_mask, minority_label, 1 - minority_label)
    folds: list[IntArray] = []
    if minority_mask.sum() >= fold_count:
        with ignore_data_warnings():
            for _train_students, test_students in splitter.split(strata, strata):
                folds.append(np.flatnonzero(np.isin(student_indices, test_students)))
    if not folds or any(not 0 < labels[fold].sum() < len(fold) for fold in folds):
        message = _(
            "There are too few students of one class to give each of {folds} test groups some of "
            "both. Add more students, or check the outcome.",
            folds=fold_count,
        )
        raise create_input_error(FindingCode.TOO_FEW_EVENTS, message)
    return folds
