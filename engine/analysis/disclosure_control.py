"""Statistical disclosure control for every count, rate and curve about students.

Sentences, tables and charts are all built from its output, so none reveals more than another.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.curves import RankingCurve, compute_ranking_curve
from engine.analysis.groups import RowPartition
from engine.analysis.intervals import compute_wilson_interval
from engine.analysis.retention import RetentionCurve
from engine.core.estimates import DisclosureBounds
from engine.core.messages import Text, _
from engine.tables.arrays import FloatArray, IntArray

type ProtectedCount = int | DisclosureBounds

# A rate with fewer events or non-events than this is reported as bounds.
MIN_OUTCOME_COUNT = 3
_MAX_JOINED_NAME_COUNT = 3
_MAX_CURVE_POINT_COUNT = 120
_POOLED_GROUP_NAME = _("Others, together")
_PERCENT_BIN_WIDTHS = (1, 2, 5, 10, 20, 25)


@dataclass(frozen=True, eq=False)
class PooledGroup:
    """One or more groups of a `RowPartition`, reported as one."""

    name: Text
    # The partition's codes of the merged groups, and their rows.
    member_codes: tuple[int, ...]
    row_indices: IntArray


@dataclass(frozen=True, eq=False)
class GroupRate:
    """The event count of a pooled group, exact or bounded, and the rate derived from it."""

    group: PooledGroup
    event_count: ProtectedCount

    @property
    def row_count(self) -> int:
        return len(self.group.row_indices)

    @property
    def non_event_count(self) -> ProtectedCount:
        low, high = _get_count_bounds(self.event_count)
        return (
            DisclosureBounds(self.row_count - high, self.row_count - low)
            if low < high
            else self.row_count - low
        )

    @property
    def proportion(self) -> float | DisclosureBounds | None:
        """The event rate, as bounds if the count is bounded; None for an empty group."""
        if isinstance(self.event_count, DisclosureBounds):
            return DisclosureBounds(
                self.event_count.low / self.row_count, self.event_count.high / self.row_count
            )
        return self.event_count / self.row_count if self.row_count else None

    @property
    def confidence_interval(self) -> tuple[float | None, float | None]:
        """Wilson's interval, widened to cover a bounded count so that it does not reveal it."""
        if not self.row_count:
            return None, None
        low, high = _get_count_bounds(self.event_count)
        lower_interval = compute_wilson_interval(low, self.row_count)
        upper_interval = compute_wilson_interval(high, self.row_count)
        return lower_interval.low, upper_interval.high


@dataclass(frozen=True)
class DisclosureControl:
    """Pool groups under `min_group_size` and bound event counts under `min_outcome_count`."""

    min_group_size: int
    min_outcome_count: int = MIN_OUTCOME_COUNT

    def is_small_count(self, student_count: int) -> bool:
        return 0 < student_count < self.min_group_size

    def has_too_few_students(self, student_ids: IntArray) -> bool:
        """Return whether `student_ids` has some distinct values, but under `min_group_size`."""
        distinct_ids = set()
        for student_id in student_ids:
            distinct_ids.add(student_id)
            if len(distinct_ids) >= self.min_group_size:
                return False
        return bool(distinct_ids)

    def protect_count(self, student_count: int) -> ProtectedCount:
        """Return `student_count`, or bounds if it is positive and under `min_group_size`."""
        return (
            DisclosureBounds(1, self.min_group_size - 1)
            if self.is_small_count(student_count)
            else student_count
        )

    def protect_subset_count(self, student_count: int, total_count: int) -> ProtectedCount:
        """Protect `student_count` and its complement within a published `total_count`."""
        if self.is_small_count(total_count - student_count):
            return DisclosureBounds(max(0, total_count - self.min_group_size + 1), total_count - 1)
        return self.protect_count(student_count)

    def compute_protected_mean(self, values: FloatArray, student_ids: IntArray) -> float | None:
        """Return the mean of `values`, or None if it describes too few students."""
        is_publishable = len(values) and not self.has_too_few_students(student_ids)
        return float(values.mean()) if is_publishable else None

    def select_safe_terms(
        self,
        curves: Sequence[RetentionCurve],
        candidate_terms: Sequence[int],
        published_terms: Iterable[int],
    ) -> list[int]:
        """Return the `candidate_terms` at which all `curves` may be published.

        Between two returned terms, no curve has a small count of events or of censored students.
        The same holds between a returned term and each of `published_terms`, for which other tables
        give the cumulative event count.
        """

        def is_safe_interval(start_term: int, term: int) -> bool:
            loss_counts = (
                counts[start_term + 1 : term + 1]
                for curve in curves
                for counts in (curve.event_counts, curve.censored_counts)
            )
            return not any(self.is_small_count(int(losses.sum())) for losses in loss_counts)

        safe_terms, published_term_set = [0], set(published_terms)
        for term in candidate_terms:
            if all(
                is_safe_interval(min(term, other_term), max(term, other_term))
                for other_term in (safe_terms[-1], *published_term_set)
            ):
                safe_terms.append(term)
        return safe_terms[1:]

    def pool_groups(self, partition: RowPartition, student_ids: IntArray) -> list[PooledGroup]:
        """Merge groups until none is small. No row is dropped, so subtraction reveals nothing."""
        order = np.argsort(partition.codes, kind="stable")
        group_sizes = np.bincount(partition.codes, minlength=len(partition.names))
        groups = [
            PooledGroup(name, (code,), row_indices)
            for code, (name, row_indices) in enumerate(
                zip(partition.names, np.split(order, np.cumsum(group_sizes)[:-1]), strict=True)
            )
        ]
        if partition.is_ordered:
            return self._pool_ordered_groups(groups, student_ids, partition.names)
        return self._pool_unordered_groups(
            [group for group in groups if len(group.row_indices)], student_ids
        )

    def pool_against_published(
        self, partition: RowPartition, student_ids: IntArray, published_row_sets: Sequence[IntArray]
    ) -> list[PooledGroup]:
        """Pool as `pool_groups` does, and also merge groups that differencing would expose.

        A group is exposed if it differs from one of `published_row_sets` by a small count of rows.
        """

        def is_near_published(group: PooledGroup) -> bool:
            similar_row_sets = (
                row_indices
                for row_indices in published_row_sets
                if abs(len(row_indices) - len(group.row_indices)) < self.min_group_size
            )
            return any(
                self.is_small_count(len(np.setxor1d(group.row_indices, row_indices, True)))
                for row_indices in similar_row_sets
            )

        groups = self.pool_groups(partition, student_ids)
        while len(groups) > 1 and (exposed_group := next(filter(is_near_published, groups), None)):
            groups.remove(exposed_group)
            merge_target = min(
                groups, key=lambda group: (len(group.member_codes) == 1, len(group.row_indices))
            )
            groups.remove(merge_target)
            groups.append(_merge_groups([exposed_group, merge_target], _POOLED_GROUP_NAME))
        return groups

    def compute_group_rates(
        self, partition: RowPartition, labels: IntArray, student_ids: IntArray
    ) -> list[GroupRate]:
        """Pool the groups and return the protected event count of each."""
        groups = self.pool_groups(partition, student_ids)
        event_counts = [int(labels[group.row_indices].sum()) for group in groups]
        protected_counts = self.protect_event_counts(
            event_counts, [len(group.row_indices) for group in groups]
        )
        # Only a partition's sole group can still be small. Its event count is at most its size.
        return [
            GroupRate(group, _clip_count(count, len(group.row_indices)))
            for group, count in zip(groups, protected_counts, strict=True)
        ]

    def protect_event_counts(
        self, event_counts: Sequence[int], group_sizes: Sequence[int]
    ) -> list[ProtectedCount]:
        """Protect the event counts of groups whose total is published."""
        protected_counts = _apply_secondary_suppression(
            list(map(self._protect_event_count, event_counts, group_sizes, strict=True)),
            event_counts,
            group_sizes,
        )
        # Do not clip a small group's bounds to its size, which is suppressed too.
        return [
            count if self.is_small_count(size) else _clip_count(count, size)
            for count, size in zip(protected_counts, group_sizes, strict=True)
        ]

    def protect_group_sizes(
        self, group_sizes: Sequence[int], extra_counts: Sequence[int]
    ) -> list[ProtectedCount]:
        """Protect the sizes of groups that another table counts with `extra_counts` more rows."""
        bin_width = self.min_group_size
        protected_sizes = [
            DisclosureBounds(size // bin_width * bin_width, (size // bin_width + 1) * bin_width - 1)
            if self.is_small_count(extra_count)
            else size
            for size, extra_count in zip(group_sizes, extra_counts, strict=True)
        ]
        return _apply_secondary_suppression(protected_sizes, group_sizes, group_sizes)

    def coarsen_proportion(self, count: ProtectedCount, group_size: int) -> DisclosureBounds:
        """Return round percentage bounds that reveal neither `count` nor `group_size`."""
        bin_width = next(
            (
                width
                for width in _PERCENT_BIN_WIDTHS
                if width * group_size >= 100 * self.min_outcome_count
            ),
            50,
        )
        low, high = (
            min(100 - bin_width, 100 * bound // (group_size * bin_width) * bin_width)
            for bound in _get_count_bounds(count)
        )
        return DisclosureBounds(low / 100, (high + bin_width) / 100)

    def compute_protected_curve(
        self, labels: IntArray, scores: FloatArray, student_ids: IntArray
    ) -> RankingCurve:
        """Return a ranking curve with at least `min_group_size` students in each step."""
        min_step_size = max(self.min_group_size, len(labels) // _MAX_CURVE_POINT_COUNT)
        return compute_ranking_curve(labels, scores, student_ids, min_step_size)

    def _protect_event_count(self, event_count: int, group_size: int) -> ProtectedCount:
        max_hidden_count = self.min_outcome_count - 1
        if self.is_small_count(group_size):
            return DisclosureBounds(0, self.min_group_size - 1)
        if group_size and event_count <= max_hidden_count:
            return DisclosureBounds(0, max_hidden_count)
        if group_size and group_size - event_count <= max_hidden_count:
            return DisclosureBounds(group_size - max_hidden_count, group_size)
        return event_count

    def _is_small_group(self, group: PooledGroup, student_ids: IntArray) -> bool:
        return self.has_too_few_students(student_ids[group.row_indices])

    def _pool_ordered_groups(
        self, groups: list[PooledGroup], student_ids: IntArray, group_names: Sequence[Text]
    ) -> list[PooledGroup]:
        """Merge the smallest small group with its smaller neighbour, until none is small."""
        while small_indices := [
            i for i, group in enumerate(groups) if self._is_small_group(group, student_ids)
        ]:
            smallest_index = min(small_indices, key=lambda i: len(groups[i].row_indices))
            non_empty_indices = [i for i, group in enumerate(groups) if len(group.row_indices)]
            position = non_empty_indices.index(smallest_index)
            neighbour_indices = (
                non_empty_indices[max(0, position - 1) : position]
                + non_empty_indices[position + 1 : position + 2]
            )
            if not neighbour_indices:
                break
            first_index, last_index = sorted(
                (smallest_index, min(neighbour_indices, key=lambda i: len(groups[i].row_indices)))
            )
            merged_group = _merge_groups(groups[first_index : last_index + 1], "")
            member_names = tuple(group_names[code] for code in merged_group.member_codes)
            name = (
                _("{groups}, together", groups=member_names)
                if len(member_names) <= _MAX_JOINED_NAME_COUNT
                else _("{first} to {last}, together", first=member_names[0], last=member_names[-1])
            )
            groups[first_index : last_index + 1] = [replace(merged_group, name=name)]
        return groups

    def _pool_unordered_groups(
        self, groups: list[PooledGroup], student_ids: IntArray
    ) -> list[PooledGroup]:
        """Merge the small groups into one, adding the smallest other group if it is still small."""
        small_groups = [group for group in groups if self._is_small_group(group, student_ids)]
        large_groups = [group for group in groups if not self._is_small_group(group, student_ids)]
        if not small_groups:
            return groups
        # The name of a rare level can identify a student, so small groups lose their names.
        pooled_group = _merge_groups(small_groups, _POOLED_GROUP_NAME)
        if large_groups and self._is_small_group(pooled_group, student_ids):
            merge_target = min(large_groups, key=lambda group: len(group.row_indices))
            large_groups.remove(merge_target)
            pooled_group = _merge_groups(
                [merge_target, pooled_group], _("{group} and others", group=merge_target.name)
            )
        return [*large_groups, pooled_group]


# For the officer's screen, where nothing is suppressed.
NO_DISCLOSURE_CONTROL = DisclosureControl(min_group_size=1, min_outcome_count=0)


def sum_protected_counts(counts: Sequence[ProtectedCount]) -> ProtectedCount:
    """Return the sum of `counts`, as bounds if any of them is bounded."""
    low, high = (
        sum(_get_count_bounds(count)[bound_index] for count in counts) for bound_index in (0, 1)
    )
    return low if low == high else DisclosureBounds(low, high)


def _get_count_bounds(count: ProtectedCount) -> tuple[int, int]:
    return (
        (int(count.low), int(count.high)) if isinstance(count, DisclosureBounds) else (count, count)
    )


def _apply_secondary_suppression(
    protected_counts: list[ProtectedCount], exact_counts: Sequence[int], group_sizes: Sequence[int]
) -> list[ProtectedCount]:
    """Bound the largest exact count too, since the published total would reveal the others.

    `protected_counts` is modified in place and returned.
    """
    lower_slack = sum(
        exact_count - _get_count_bounds(count)[0]
        for count, exact_count in zip(protected_counts, exact_counts, strict=True)
    )
    upper_slack = sum(
        _get_count_bounds(count)[1] - exact_count
        for count, exact_count in zip(protected_counts, exact_counts, strict=True)
    )
    exact_indices = [
        index
        for index, count in enumerate(protected_counts)
        if group_sizes[index] and isinstance(count, int)
    ]
    if exact_indices and lower_slack + upper_slack:
        index = max(exact_indices, key=lambda index: group_sizes[index])
        protected_counts[index] = DisclosureBounds(
            max(0, exact_counts[index] - upper_slack), exact_counts[index] + lower_slack
        )
    return protected_counts


def _clip_count(count: ProtectedCount, max_count: int) -> ProtectedCount:
    return (
        DisclosureBounds(count.low, min(count.high, max_count))
        if isinstance(count, DisclosureBounds)
        else count
    )


def _merge_groups(groups: Sequence[PooledGroup], name: Text) -> PooledGroup:
    member_codes = tuple(code for group in groups for code in group.member_codes)
    return PooledGroup(name, member_codes, np.concatenate([group.row_indices for group in groups]))
