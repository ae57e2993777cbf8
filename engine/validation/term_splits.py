"""Splits that test one term at a time."""

from dataclasses import dataclass

import numpy as np

from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import Text, _
from engine.pipeline.dataset import Dataset
from engine.tables.arrays import BoolArray, IntArray, take_with_fill
from engine.validation.splits import Split, build_split

MIN_TERM_COUNT, MIN_CLASS_SIZE = 3, 10
# An every-term study is tested on, and learns from, only its latest terms: rates drift over years.
MAX_TESTED_TERM_COUNT, MAX_TRAINING_TERM_COUNT = 6, 12


@dataclass(frozen=True, eq=False)
class TermPeriod:
    """A term, or consecutive terms that are too small to test separately."""

    name: Text
    first_term_index: int
    row_indices: IntArray


def build_forward_splits(dataset: Dataset, seed: int) -> tuple[Split, ...]:
    """Test each period on a model of the rows whose outcomes were known when it began.

    A period with too few such rows is skipped. Raises InputError if fewer than two remain.
    """
    known_from_indices = take_with_fill(
        dataset.terms.known_from_term_indices, dataset.terms.codes, np.iinfo(np.int32).max
    )
    splits: list[Split] = []
    periods = group_terms_into_periods(dataset)
    for period in periods[-MAX_TESTED_TERM_COUNT:] if dataset.terms.is_per_term else periods:
        train_indices = select_training_rows(dataset, known_from_indices <= period.first_term_index)
        if _has_min_class_size(dataset.labels[train_indices]):
            splits.append(
                build_split(
                    dataset, len(splits), train_indices, period.row_indices, seed, period.name
                )
            )
    if len(splits) < MIN_TERM_COUNT - 1:
        message = _(
            "An outcome takes several terms to be known here, which leaves fewer than two terms "
            "that could have been predicted from earlier ones."
        )
        raise create_input_error(FindingCode.TOO_FEW_TERMS, message)
    return tuple(splits)


def select_training_rows(dataset: Dataset, available_mask: BoolArray) -> IntArray:
    """Return the rows of `available_mask`; in an every-term study, only its latest terms."""
    codes = dataset.terms.codes
    if dataset.terms.is_per_term and available_mask.any():
        first_code = np.unique(codes[available_mask])[-MAX_TRAINING_TERM_COUNT:][0]
        available_mask = available_mask & (codes >= first_code)
    return np.flatnonzero(available_mask)


def build_leave_term_out_splits(dataset: Dataset, seed: int) -> tuple[Split, ...]:
    """Test each period on a model of all the others, without the rows of its students."""
    periods = group_terms_into_periods(dataset)
    dated_indices = np.sort(np.concatenate([period.row_indices for period in periods]))
    splits = []
    for split_index, period in enumerate(periods):
        test_students = dataset.student_codes[period.row_indices]
        train_indices = dated_indices[~np.isin(dataset.student_codes[dated_indices], test_students)]
        splits.append(
            build_split(dataset, split_index, train_indices, period.row_indices, seed, period.name)
        )
    return tuple(splits)


def group_terms_into_periods(dataset: Dataset) -> list[TermPeriod]:
    """Merge consecutive terms until each period has `MIN_CLASS_SIZE` rows of each class.

    Rows with no term are in no period. Raises InputError for fewer than `MIN_TERM_COUNT` periods.
    """
    if not dataset.terms.names:
        message = _("No column has the role Term, so students cannot be tested term by term.")
        raise create_input_error(FindingCode.NO_TERMS, message)
    periods = merge_small_terms(dataset)
    if len(periods) < MIN_TERM_COUNT:
        message = _(
            "Testing term by term needs {needed} terms with {fewest} students of each class, even "
            "after merging small neighbours. Terms like that: {found}.",
            needed=MIN_TERM_COUNT,
            fewest=MIN_CLASS_SIZE,
            found=len(periods),
        )
        raise create_input_error(FindingCode.TOO_FEW_TERMS, message)
    return periods


def merge_small_terms(dataset: Dataset) -> list[TermPeriod]:
    """Return the periods of `group_terms_into_periods`, however few there are."""
    names, codes = dataset.terms.names, dataset.terms.codes
    groups: list[list[int]] = []
    pending_codes: list[int] = []
    for code in np.unique(codes[codes >= 0]).tolist():
        pending_codes.append(code)
        if _has_min_class_size(dataset.labels[np.isin(codes, pending_codes)]):
            groups.append(pending_codes)
            pending_codes = []
    if groups:
        groups[-1] += pending_codes
    return [
        TermPeriod(
            _("{low} to {high}", low=names[group[0]], high=names[group[-1]])
            if len(group) > 1
            else names[group[0]],
            group[0],
            np.flatnonzero(np.isin(codes, group)),
        )
        for group in groups
    ]


def _has_min_class_size(labels: IntArray) -> bool:
    return bool(np.bincount(labels, minlength=2).min() >= MIN_CLASS_SIZE)
