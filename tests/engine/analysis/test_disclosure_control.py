import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.analysis.disclosure_control import (
    NO_DISCLOSURE_CONTROL,
    DisclosureControl,
    sum_protected_counts,
)
from engine.analysis.groups import RowPartition
from engine.core.estimates import DisclosureBounds
from engine.core.messages import render_text

DISCLOSURE_CONTROL = DisclosureControl(10)


def compute_rates(
    groups, is_ordered=False, disclosure_control=DISCLOSURE_CONTROL, rows_per_student=1
):
    """Return the published {name: (row count, event count)} for the true counts in `groups`."""
    codes = np.repeat(
        np.arange(len(groups)), [row_count for row_count, _event_count in groups.values()]
    )
    labels = np.concatenate(
        [np.arange(row_count) < event_count for row_count, event_count in groups.values()]
    )
    partition = RowPartition(list(groups), codes, is_ordered)
    group_rates = disclosure_control.compute_group_rates(
        partition, labels.astype(int), np.arange(len(codes)) // rows_per_student
    )
    return {
        render_text(rate.group.name): (rate.row_count, rate.event_count) for rate in group_rates
    }


def test_small_groups_are_pooled_anonymously():
    rates = compute_rates({"Law": (50, 20), "Art": (6, 3), "Music": (7, 3)})
    assert rates == {"Law": (50, 20), "Others, together": (13, 6)}


def test_single_small_group_is_pooled_with_next_smallest_group():
    rates = compute_rates({"Law": (50, 20), "Art": (20, 5), "Music": (4, 3)})
    assert rates == {"Law": (50, 20), "Art and others": (24, 8)}


def test_ordered_groups_pool_with_adjacent_group_and_keep_empty_groups():
    rates = compute_rates({"A": (0, 0), "B": (40, 9), "C": (30, 9), "D": (4, 3)}, is_ordered=True)
    assert rates == {"A": (0, 0), "B": (40, 9), "C and D, together": (34, 12)}


def test_group_size_counts_students_not_rows():
    rates = compute_rates({"Law": (60, 20), "Art": (30, 9), "Music": (12, 6)}, rows_per_student=3)
    assert rates == {"Law": (60, 20), "Art and others": (42, 15)}


def test_rate_with_few_events_or_non_events_is_published_as_bounds():
    rates = compute_rates({"A": (30, 1), "B": (20, 20), "C": (100, 40), "D": (50, 3)})
    assert rates["A"] == (30, DisclosureBounds(0, 2))
    assert rates["B"] == (20, DisclosureBounds(18, 20))
    assert rates["D"] == (50, 3)


def test_bounded_rate_cannot_be_derived_from_total():
    # Three datasets with the same published total of 41 events.
    rates = [
        compute_rates({"A": (30, event_count), "B": (100, 41 - event_count)})
        for event_count in (0, 1, 2)
    ]
    assert (
        rates[0]
        == rates[1]
        == rates[2]
        == {"A": (30, DisclosureBounds(0, 2)), "B": (100, DisclosureBounds(39, 41))}
    )


def test_sum_with_suppressed_count_is_published_as_bounds():
    assert sum_protected_counts(
        [DISCLOSURE_CONTROL.protect_count(3), DISCLOSURE_CONTROL.protect_count(0), 330]
    ) == DisclosureBounds(331, 339)


def test_disabled_disclosure_control_publishes_exact_counts():
    groups = {"Law": (50, 0), "Music": (1, 1)}
    assert compute_rates(groups, disclosure_control=NO_DISCLOSURE_CONTROL) == groups


@given(st.lists(st.tuples(st.integers(0, 30), st.floats(0, 1)), max_size=8), st.booleans())
def test_pooling_leaves_no_small_group_and_preserves_totals(group_specs, is_ordered):
    groups = {"first": (10, 5)} | {
        f"g{index}": (group_size, int(group_size * share))
        for index, (group_size, share) in enumerate(group_specs)
    }
    rates = compute_rates(groups, is_ordered).values()
    assert not any(0 < row_count < 10 for row_count, _event_count in rates)
    assert sum(row_count for row_count, _event_count in rates) == sum(
        row_count for row_count, _event_count in groups.values()
    )
    exact_counts = [
        (row_count, event_count)
        for row_count, event_count in rates
        if row_count and isinstance(event_count, int)
    ]
    assert all(3 <= event_count <= row_count - 3 for row_count, event_count in exact_counts)
    published_total = sum_protected_counts([event_count for _row_count, event_count in rates])
    true_total = sum(event_count for _row_count, event_count in groups.values())
    assert (
        published_total.low <= true_total <= published_total.high
        if isinstance(published_total, DisclosureBounds)
        else published_total == true_total
    )


def test_group_nearly_equal_to_published_row_set_is_pooled():
    partition = RowPartition(["A", "B", "C"], np.repeat([0, 1, 2], [20, 15, 50]), is_ordered=False)
    groups = DISCLOSURE_CONTROL.pool_against_published(
        partition, np.arange(85), published_row_sets=[np.arange(23)]
    )
    assert {render_text(group.name): len(group.row_indices) for group in groups} == {
        "C": 50,
        "Others, together": 35,
    }


@given(st.integers(10, 2000), st.floats(0, 1))
def test_coarsened_proportion_covers_true_count_and_at_least_three_counts(row_count, share):
    bounds = DISCLOSURE_CONTROL.coarsen_proportion(int(row_count * share), row_count)
    consistent_counts = [
        count for count in range(row_count + 1) if bounds.low <= count / row_count <= bounds.high
    ]
    assert int(row_count * share) in consistent_counts
    assert len(consistent_counts) >= 3
