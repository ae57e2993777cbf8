"""The nearest-neighbours predictor, with a tie rule that depends on no library."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from engine.tables.arrays import FloatArray, IntArray

type VoteWeighting = Literal["uniform", "distance"]

# With more columns, a k-d tree is slower than computing every distance.
MAX_KD_TREE_COLUMN_COUNT = 15
MAX_BATCH_CELL_COUNT = 1_000_000
_KD_TREE_BATCH_ROW_COUNT = 2000
# Distances that are equal to this many decimals tie.
_DISTANCE_DECIMAL_COUNT = 9
# Wider than both that rounding and the error of a search, so that no tied row is missed.
_SEARCH_TOLERANCE = 1e-8
# Values are clipped to this, so that a squared distance cannot overflow.
_MAX_MAGNITUDE = 1e100


@dataclass(frozen=True, eq=False)
class NeighboursPredictor:
    """The vote of the nearest training rows. Of equally distant rows, the earlier ones count."""

    training_x: FloatArray
    training_y: IntArray
    neighbour_count: int
    # 1 for the Manhattan distance, 2 for the Euclidean.
    minkowski_power: Literal[1, 2]
    weighting: VoteWeighting

    def __call__(self, x: FloatArray) -> list[FloatArray]:
        distances, training_indices = self._search.find_neighbours(x)
        return [compute_weighted_vote(distances, self.training_y[training_indices], self.weighting)]

    @cached_property
    def _search(self) -> _NeighbourSearch:
        return _NeighbourSearch(self.training_x, self.neighbour_count, self.minkowski_power)


def compute_weighted_vote(
    distances: FloatArray, labels: IntArray, weighting: VoteWeighting
) -> FloatArray:
    """Return each row's weighted event rate. Both arrays are (row_count, neighbour_count)."""
    weights = np.ones_like(distances)
    if weighting == "distance":
        # If any neighbour is at distance zero, only those at distance zero vote.
        identical_mask = distances == 0
        has_identical = identical_mask.any(axis=1, keepdims=True)
        with np.errstate(divide="ignore"):
            weights = np.where(has_identical, identical_mask, 1 / distances)
    votes: FloatArray = (weights * labels).sum(axis=1) / weights.sum(axis=1)
    return votes


class ManhattanDistances:
    """Distances to training rows. Over 0/1 columns they are a matrix product, which is faster."""

    def __init__(self, training_x: FloatArray) -> None:
        self._training_x = training_x
        self._binary_mask = np.isin(training_x, (0, 1)).all(axis=0)
        binary_values = training_x[:, self._binary_mask]
        self._numeric_values = np.ascontiguousarray(training_x[:, ~self._binary_mask])
        self._one_counts = binary_values.sum(axis=1)
        self._signs = (1 - 2 * binary_values).T.astype(np.float32)

    def can_use_product(self, x: FloatArray) -> bool:
        """Return whether `x` holds only 0 and 1 in the columns where the training rows do."""
        return bool(np.isin(x[:, self._binary_mask], (0, 1)).all())

    def compute_distances(self, x: FloatArray) -> FloatArray:
        """Return an array of shape (len(x), training_row_count)."""
        if not self.can_use_product(x):
            return cdist(x, self._training_x, "cityblock")
        distances = cdist(x[:, ~self._binary_mask], self._numeric_values, "cityblock")
        distances += self._one_counts + x[:, self._binary_mask].astype(np.float32) @ self._signs
        return distances


class _NeighbourSearch:
    """A fast search proposes pairs of rows; their recomputed distances decide among them."""

    def __init__(self, training_x: FloatArray, neighbour_count: int, minkowski_power: int) -> None:
        self._neighbour_count, self._power = neighbour_count, minkowski_power
        self._training_indices = _find_first_copies(training_x, neighbour_count)
        self._x = training_x[self._training_indices].clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)
        self._batch_row_count = max(1, MAX_BATCH_CELL_COUNT // len(self._x))
        if self._x.shape[1] <= MAX_KD_TREE_COLUMN_COUNT:
            self._kd_tree = KDTree(self._x, leafsize=32)
            self._batch_row_count = _KD_TREE_BATCH_ROW_COUNT
            self._propose_pairs = self._propose_kd_tree_pairs
        elif minkowski_power == 1:
            self._manhattan = ManhattanDistances(self._x)
            self._propose_pairs = self._propose_manhattan_pairs
        else:
            self._euclidean_terms = np.vstack([-2 * self._x.T, np.square(self._x).sum(axis=1)])
            self._propose_pairs = self._propose_euclidean_pairs

    def find_neighbours(self, x: FloatArray) -> tuple[FloatArray, IntArray]:
        """Return distances and training row indices, both (len(x), neighbour_count)."""
        distances = np.empty((len(x), self._neighbour_count))
        indices = np.empty(distances.shape, dtype=np.intp)
        for start in range(0, len(x), self._batch_row_count):
            batch = slice(start, start + self._batch_row_count)
            batch_x = x[batch].clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)
            distances[batch], indices[batch] = self._search_batch(batch_x)
        return distances, self._training_indices[indices]

    def _search_batch(self, x: FloatArray) -> tuple[FloatArray, IntArray]:
        # A pair is a flat index into (len(x), len(self._x)). Pairs are in ascending order.
        row_indices, training_indices = np.divmod(self._propose_pairs(x), len(self._x))
        distances = np.empty(len(row_indices))
        step = max(1, MAX_BATCH_CELL_COUNT // 16 // x.shape[1])
        for start in range(0, len(distances), step):
            pairs = slice(start, start + step)
            differences = x.take(row_indices[pairs], axis=0)
            differences -= self._x.take(training_indices[pairs], axis=0)
            distances[pairs] = (
                np.einsum("ij->i", np.abs(differences, out=differences))
                if self._power == 1
                else np.sqrt(np.einsum("ij,ij->i", differences, differences))
            )
        # Complex numbers sort by their real part first. The stable sort keeps ties in order.
        keys = row_indices + 1j * distances.round(_DISTANCE_DECIMAL_COUNT)
        order = np.argsort(keys, kind="stable")
        starts = np.searchsorted(row_indices, np.arange(len(x)))
        nearest_pairs = order[starts[:, np.newaxis] + np.arange(self._neighbour_count)]
        return distances[nearest_pairs], training_indices[nearest_pairs]

    def _propose_kd_tree_pairs(self, x: FloatArray) -> IntArray:
        # One extra neighbour shows whether the last one is tied.
        distances, indices = self._kd_tree.query(x, self._neighbour_count + 1, p=self._power)
        distances, indices = np.asarray(distances), np.asarray(indices)
        radii = distances[:, -2] + _SEARCH_TOLERANCE * (1 + distances[:, -2])
        tied_mask = distances[:, -1] <= radii
        offsets = np.arange(len(x)) * len(self._x)
        untied_pairs = (offsets[:, np.newaxis] + indices[:, :-1])[~tied_mask].ravel()
        matches = self._kd_tree.query_ball_point(
            x[tied_mask], radii[tied_mask], p=self._power, return_sorted=False
        )
        tied_pairs = np.repeat(offsets[tied_mask], [len(match) for match in matches])
        tied_pairs += np.fromiter(chain.from_iterable(matches), np.intp, len(tied_pairs))
        return np.sort(np.concatenate([untied_pairs, tied_pairs]))

    def _propose_manhattan_pairs(self, x: FloatArray) -> IntArray:
        distances = self._manhattan.compute_distances(x)
        limits = self._compute_limits(distances)
        return np.flatnonzero(distances <= limits + _SEARCH_TOLERANCE * (1 + limits))

    def _propose_euclidean_pairs(self, x: FloatArray) -> IntArray:
        # Squared distances less the row's own squared norm, which does not affect their order.
        scores = np.column_stack([x, np.ones(len(x))]) @ self._euclidean_terms
        limits = self._compute_limits(scores)
        magnitudes = 1 + np.abs(limits) + np.square(x).sum(axis=1, keepdims=True)
        return np.flatnonzero(scores <= limits + _SEARCH_TOLERANCE * magnitudes)

    def _compute_limits(self, scores: FloatArray) -> FloatArray:
        """Return a column of values that at least `neighbour_count` scores do not exceed."""
        last_index = self._neighbour_count - 1
        # The minima of disjoint groups are far fewer to partition, and give nearly the same limit.
        group_count = min(scores.shape[1], 16 * self._neighbour_count)
        grouped_width = scores.shape[1] // group_count * group_count
        minima = scores[:, :grouped_width].reshape(len(scores), -1, group_count).min(axis=1)
        minima.partition(last_index, axis=1)
        limits: FloatArray = minima[:, last_index, np.newaxis]
        return limits


def _find_first_copies(x: FloatArray, max_copy_count: int) -> IntArray:
    """Return the ascending indices of the first `max_copy_count` copies of each distinct row.

    Later copies lose every tie, so a search can omit them.
    """
    row_codes = np.unique(x, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(row_codes, kind="stable")
    copy_indices = np.arange(len(x)) - np.searchsorted(row_codes[order], row_codes[order])
    return np.sort(order[copy_indices < max_copy_count])
