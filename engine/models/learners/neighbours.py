"""Nearest neighbours for validation. One search serves every neighbour count and weighting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.neighbors import NearestNeighbors

from engine.models.learners.estimators import Hyperparameters
from engine.models.predictors.neighbours import (
    MAX_BATCH_CELL_COUNT,
    MAX_KD_TREE_COLUMN_COUNT,
    ManhattanDistances,
    NeighboursPredictor,
    compute_weighted_vote,
)
from engine.tables.arrays import FloatArray, IntArray

# Maps rows to the distances and indices of their nearest training rows, nearest first.
type _SearchFunction = Callable[[FloatArray], tuple[FloatArray, IntArray]]


@dataclass(frozen=True, eq=False)
class SklearnNeighboursPredictor(NeighboursPredictor):
    """Predicts for each of `candidates`, and breaks ties as `KNeighborsClassifier` does.

    That choice among equally distant rows is arbitrary and may change between versions. Validation
    uses it to match the reference implementation; a final model must not.
    """

    candidates: Sequence[Hyperparameters]
    search: _SearchFunction

    def __call__(self, x: FloatArray) -> list[FloatArray]:
        all_distances, all_indices = self.search(x)

        @cache
        def find_neighbours(count: int) -> tuple[FloatArray, IntArray]:
            """Return the distances and labels of the nearest `count` training rows."""
            distances, indices = all_distances[:, :count].copy(), all_indices[:, :count].copy()
            next_distances = all_distances[:, min(count, all_distances.shape[1] - 1)]
            tied_mask = np.isclose(distances[:, -1], next_distances, rtol=1e-9, atol=1e-6)
            if tied_mask.any():
                model = NearestNeighbors(n_neighbors=count, p=self.minkowski_power)
                model.fit(self.training_x)
                distances[tied_mask], indices[tied_mask] = model.kneighbors(x[tied_mask])
            return distances, self.training_y[indices]

        return [
            compute_weighted_vote(*find_neighbours(candidate["n_neighbors"]), candidate["weights"])
            if candidate["n_neighbors"] <= len(self.training_y)
            else np.full(len(x), np.nan)
            for candidate in self.candidates
        ]


def fit_deterministic_neighbours(
    candidates: Sequence[Hyperparameters], x: FloatArray, y: IntArray, seed: int
) -> NeighboursPredictor:
    """Return the one candidate's predictor, which can be stored: ties go to the earlier row."""
    (candidate,) = candidates
    return NeighboursPredictor(x, y, candidate["n_neighbors"], candidate["p"], candidate["weights"])


def fit_nearest_neighbours(
    candidates: Sequence[Hyperparameters], x: FloatArray, y: IntArray, seed: int
) -> SklearnNeighboursPredictor:
    """Index `x`. A candidate with more neighbours than there are rows predicts NaN."""
    first = candidates[0]
    # One more than any candidate needs, to see whether its last neighbour is tied.
    search_count = min(len(y), max(candidate["n_neighbors"] for candidate in candidates) + 1)
    search = _build_neighbour_search(x, first["p"], search_count)
    return SklearnNeighboursPredictor(
        x, y, first["n_neighbors"], first["p"], first["weights"], candidates, search
    )


def _build_neighbour_search(
    training_x: FloatArray, minkowski_power: int, neighbour_count: int
) -> _SearchFunction:
    model = NearestNeighbors(n_neighbors=neighbour_count, p=minkowski_power).fit(training_x)
    sklearn_search: _SearchFunction = model.kneighbors
    if minkowski_power == 2 or training_x.shape[1] <= MAX_KD_TREE_COLUMN_COUNT:
        return sklearn_search
    manhattan = ManhattanDistances(training_x)

    def search_batch(x: FloatArray) -> tuple[FloatArray, IntArray]:
        if not manhattan.can_use_product(x):
            return sklearn_search(x)
        all_distances = manhattan.compute_distances(x)
        indices = np.argpartition(all_distances, neighbour_count - 1, axis=1)[:, :neighbour_count]
        distances = np.take_along_axis(all_distances, indices, axis=1)
        order = np.argsort(distances, axis=1)
        return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)

    def search_rows(x: FloatArray) -> tuple[FloatArray, IntArray]:
        step = max(1, MAX_BATCH_CELL_COUNT // len(training_x))
        batches = [search_batch(x[start : start + step]) for start in range(0, len(x), step)]
        distances, indices = zip(*batches, strict=True)
        return np.concatenate(distances), np.concatenate(indices)

    return search_rows
