"""Detection of terms whose outcomes are not yet complete."""

import numpy as np
from scipy.special import bdtr

from engine.config.patches import create_fix
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import Message, _, ngettext
from engine.tables.arrays import BoolArray, IntArray, take_with_fill
from engine.tables.table import Column

UNFINISHED_FINDING_CODES = (
    FindingCode.UNFINISHED_COHORT,
    FindingCode.UNFINISHED_KEPT,
    FindingCode.ONLY_LEAVERS,
    FindingCode.SHORT_OF_HORIZON,
)
_MAX_LISTED_TERMS = 12
_MIN_STUDENT_COUNT = 20
_SIGNIFICANCE_LEVEL = 0.001


def find_unfinished_terms(
    term_column: Column, unknown_mask: BoolArray, eligible_mask: BoolArray, keep_unfinished: bool
) -> tuple[BoolArray, tuple[Finding, ...]]:
    """Find the terms in which over 10% of the eligible rows have an unknown outcome.

    Returns the mask of all rows in those terms, and a warning if there are any. `keep_unfinished`
    affects only the warning.
    """
    unknown_counts = _count_by_term(term_column, unknown_mask & eligible_mask)
    unfinished_term_mask = 10 * unknown_counts > _count_by_term(term_column, eligible_mask)
    row_mask = take_with_fill(unfinished_term_mask, term_column.values.codes, False)
    if not unfinished_term_mask.any():
        return row_mask, ()
    term_count = int(unfinished_term_mask.sum())
    listed_indices = np.flatnonzero(unfinished_term_mask)[:_MAX_LISTED_TERMS].tolist()
    term_names = tuple(term_column.values.levels[index] for index in listed_indices)
    if keep_unfinished:
        message = ngettext(
            "The term {terms} is kept although over a tenth of its outcomes are unknown. "
            "Its rate may be far from the true one.",
            "{count} terms, including {terms}, are kept although over a tenth of their outcomes "
            "are unknown. Their rates may be far from the true ones.",
            term_count,
            terms=term_names,
        )
    else:
        message = ngettext(
            "The term {terms} is left out whole, because over a tenth of its outcomes are "
            "unknown. Counting only the known ones would distort its rate.",
            "{count} terms, including {terms}, are left out whole, because over a tenth of their "
            "outcomes are unknown. Counting only the known ones would distort their rates.",
            term_count,
            terms=term_names,
        )
    code = FindingCode.UNFINISHED_KEPT if keep_unfinished else FindingCode.UNFINISHED_COHORT
    return row_mask, (_create_warning(code, message, term_column, keep_unfinished),)


def find_leaver_only_terms(
    term_column: Column, left_mask: BoolArray, known_mask: BoolArray, keep_unfinished: bool
) -> tuple[BoolArray, tuple[Finding, ...]]:
    """Find the final run of terms in which at least 95% left, if at most 75% did before it.

    That pattern indicates a file without its current students, or entrants misread as absent.
    Returns the mask of all rows in those terms, and a warning if there are any. `keep_unfinished`
    affects only the warning.
    """
    leaver_counts = _count_by_term(term_column, left_mask & known_mask)
    known_counts = _count_by_term(term_column, known_mask)
    normal_term_indices = np.flatnonzero(20 * leaver_counts < 19 * known_counts)
    start_index = int(normal_term_indices[-1]) + 1 if len(normal_term_indices) else 0
    earlier_rate = leaver_counts[:start_index].sum() / max(1, int(known_counts[:start_index].sum()))
    if (
        not start_index
        or earlier_rate > 0.75
        or known_counts[start_index:].sum() < _MIN_STUDENT_COUNT
    ):
        return np.zeros(len(left_mask), bool), ()
    first_nonempty_index = start_index + int(np.argmax(known_counts[start_index:] > 0))
    start_term = term_column.values.levels[first_nonempty_index]
    if keep_unfinished:
        message = _(
            "From {term} on, nearly everyone counts as a leaver. These terms are kept, although "
            "their current students are probably missing or taken for leavers.",
            term=start_term,
        )
    else:
        message = _(
            "From {term} on, nearly everyone counts as a leaver, so these terms are left out "
            "whole. Their current students are probably missing or taken for leavers.",
            term=start_term,
        )
    code = FindingCode.UNFINISHED_KEPT if keep_unfinished else FindingCode.ONLY_LEAVERS
    finding = _create_warning(code, message, term_column, keep_unfinished)
    return term_column.values.codes >= start_index, (finding,)


def find_terms_with_few_leavers(
    term_column: Column, left_mask: BoolArray, known_mask: BoolArray, keep_unfinished: bool
) -> tuple[BoolArray, tuple[Finding, ...]]:
    """Find the final run of terms whose rate is significantly under a third of the earlier terms'.

    Returns the mask of all rows in the run, and a warning if there are any. `keep_unfinished`
    affects only the warning.
    """
    leaver_counts = _count_by_term(term_column, left_mask & known_mask)
    known_counts = _count_by_term(term_column, known_mask)
    start_index = None
    for index in np.flatnonzero(known_counts)[:0:-1].tolist():
        earlier_rate = leaver_counts[:index].sum() / known_counts[:index].sum()
        has_reference_rate = known_counts[:index].sum() >= _MIN_STUDENT_COUNT
        if not has_reference_rate or 3 * leaver_counts[index] >= earlier_rate * known_counts[index]:
            break
        run_counts = leaver_counts[index:].sum(), known_counts[index:].sum()
        if bdtr(*run_counts, earlier_rate) < _SIGNIFICANCE_LEVEL:
            start_index = index
    if start_index is None:
        return np.zeros(len(left_mask), bool), ()
    start_term = term_column.values.levels[start_index]
    if keep_unfinished:
        message = _(
            "From {term} on, far fewer have left than in earlier cohorts. These terms are kept, "
            "although their leavers have probably not left yet.",
            term=start_term,
        )
    else:
        message = _(
            "From {term} on, far fewer have left than in earlier cohorts, so these terms are left "
            "out whole. Their leavers have probably not left yet.",
            term=start_term,
        )
    code = FindingCode.UNFINISHED_KEPT if keep_unfinished else FindingCode.UNFINISHED_COHORT
    finding = _create_warning(code, message, term_column, keep_unfinished)
    return term_column.values.codes >= start_index, (finding,)


def check_incomplete_horizon(
    term_column: Column, unfinished_mask: BoolArray, current_student_mask: BoolArray
) -> tuple[Finding, ...]:
    """Report the terms excluded for lack of a full horizon; a warning if that is every row."""
    if not unfinished_mask.any():
        return ()
    message = _(
        "From {term} on, too few terms have passed to know who left, so these terms are left out "
        "whole. Counting only their leavers would overstate the rate. Students in them who are "
        "still enrolled: {current}.",
        term=term_column.values.levels[int(term_column.values.codes[unfinished_mask].min())],
        current=int((unfinished_mask & current_student_mask).sum()),
    )
    severity = Severity.WARNING if unfinished_mask.all() else Severity.INFO
    return (Finding(FindingCode.SHORT_OF_HORIZON, severity, message, (term_column.name,)),)


def _create_warning(
    code: FindingCode, message: Message, term_column: Column, keep_unfinished: bool
) -> Finding:
    """Return a warning whose suggested fix inverts `keep_unfinished`."""
    title = _("Leave out unfinished terms") if keep_unfinished else _("Keep unfinished terms")
    fix = create_fix(title, {"keep_unfinished": not keep_unfinished})
    return Finding(code, Severity.WARNING, message, (term_column.name,), fixes=(fix,))


def _count_by_term(term_column: Column, row_mask: BoolArray) -> IntArray:
    """Return the number of `row_mask` rows in each level of `term_column`."""
    return np.bincount(
        term_column.values.codes[~term_column.missing_mask & row_mask],
        minlength=len(term_column.values.levels),
    )
