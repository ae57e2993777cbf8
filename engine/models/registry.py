"""The model families, with the nested protocol's grids. To add a model, add a `ModelSpec`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sklearn.model_selection import ParameterGrid

from engine.config.protocol import RESAMPLING_TITLES, ResamplingMethod
from engine.core.messages import Message, _
from engine.models.learners.boosting import fit_adaboost, fit_gradient_boosting
from engine.models.learners.estimators import (
    Hyperparameters,
    Learner,
    RandomForestLearner,
    fit_balanced_bagging,
    fit_decision_tree,
    fit_logistic_regression,
    fit_naive_bayes,
    fit_neural_network,
    fit_xgboost,
)
from engine.models.learners.neighbours import fit_nearest_neighbours


@dataclass(frozen=True)
class FitCostModel:
    """An estimate of one fit's duration on one core, to order tasks and predict the time left."""

    fixed_seconds: float
    seconds_per_million_cells: float
    scaling_exponent: float = 1.0

    def estimate_seconds(self, row_count: int, column_count: float) -> float:
        scale = float((row_count / 4000) ** (self.scaling_exponent - 1))
        return (
            self.fixed_seconds
            + self.seconds_per_million_cells * row_count * column_count / 1e6 * scale
        )


@dataclass(frozen=True)
class ModelSpec:
    """A learner and its hyperparameter grid."""

    name: str
    title: Message
    learner: Learner
    grid: Mapping[str, Sequence[Any]]
    cost_model: FitCostModel
    # The hyperparameters for which one fit serves every value.
    shared_fit_parameters: tuple[str, ...] = ()
    # None uses the protocol's method.
    resampling: ResamplingMethod | None = None

    @property
    def complexity_rank(self) -> int:
        """The family's index in `MODEL_FAMILIES`. A family not there ranks as the forest."""
        names = [spec.name for spec in MODEL_FAMILIES]
        family_name = self.name.partition("+")[0]
        return names.index(family_name if family_name in names else RANDOM_FOREST.name)

    @property
    def candidates(self) -> list[Hyperparameters]:
        """Every combination of the values in `grid`."""
        return list(ParameterGrid(self.grid))

    @property
    def candidate_groups(self) -> list[list[int]]:
        """Indices into `candidates`, grouped so that one fit serves each group."""
        groups: dict[tuple[object, ...], list[int]] = {}
        for index, candidate in enumerate(self.candidates):
            unshared_values = tuple(
                value for key, value in candidate.items() if key not in self.shared_fit_parameters
            )
            groups.setdefault(unshared_values, []).append(index)
        return list(groups.values())

    def replace_grid(self, **grid: Sequence[Any]) -> ModelSpec:
        return replace(self, grid=grid)

    def replace_resampling(self, method: ResamplingMethod) -> ModelSpec:
        """Return a copy that resamples by `method`, with the method in its name unless `NONE`."""
        if method is ResamplingMethod.NONE:
            return replace(self, resampling=method)
        title = _("{model} with {method}", model=self.title, method=RESAMPLING_TITLES[method])
        return replace(self, name=f"{self.name}+{method}", title=title, resampling=method)


@dataclass(frozen=True)
class BlendSpec:
    """The mean of other models' probabilities. It is derived from their results, not fitted."""

    member_names: tuple[str, ...]
    name = "blend"
    title = _("Blend")

    @property
    def complexity_rank(self) -> int:
        return len(MODEL_FAMILIES)


_CLASS_WEIGHTS = (None, "balanced")

LOGISTIC_REGRESSION = ModelSpec(
    "logistic_regression",
    _("Logistic regression"),
    fit_logistic_regression,
    {"C": (0.1, 1, 10), "class_weight": _CLASS_WEIGHTS},
    FitCostModel(0.004, 0.12),
)
DECISION_TREE = ModelSpec(
    "decision_tree",
    _("Decision tree"),
    fit_decision_tree,
    {"max_depth": (2, 4, None), "min_samples_leaf": (5, 15), "class_weight": _CLASS_WEIGHTS},
    FitCostModel(0.001, 0.07),
)
NAIVE_BAYES = ModelSpec(
    "naive_bayes",
    _("Naive Bayes"),
    fit_naive_bayes,
    {"var_smoothing": (1e-10, 1e-9, 1e-8)},
    FitCostModel(0.002, 0.1),
)
NEAREST_NEIGHBOURS = ModelSpec(
    "knn",
    _("Nearest neighbours"),
    fit_nearest_neighbours,
    {"n_neighbors": (7, 15, 25), "weights": ("uniform", "distance"), "p": (1, 2)},
    FitCostModel(0.012, 3.5, scaling_exponent=1.7),
    shared_fit_parameters=("n_neighbors", "weights"),
)
ADABOOST = ModelSpec(
    "adaboost",
    _("AdaBoost"),
    fit_adaboost,
    {"n_estimators": (50, 150), "learning_rate": (0.05, 0.2)},
    FitCostModel(0.04, 2.0),
    shared_fit_parameters=("n_estimators",),
)
RANDOM_FOREST = ModelSpec(
    "random_forest",
    _("Random forest"),
    RandomForestLearner(is_balanced=True),
    {"max_features": ("sqrt", 0.5), "max_depth": (None, 6), "min_samples_leaf": (2, 8)},
    FitCostModel(0.05, 6.3, scaling_exponent=1.15),
    shared_fit_parameters=("max_depth",),
)
GRADIENT_BOOSTING = ModelSpec(
    "gradient_boosting",
    _("Gradient boosting"),
    fit_gradient_boosting,
    {"n_estimators": (75, 150), "learning_rate": (0.03, 0.1), "max_depth": (1, 2)},
    FitCostModel(0.02, 2.2),
    shared_fit_parameters=("n_estimators",),
)
XGBOOST = ModelSpec(
    "xgboost",
    _("XGBoost"),
    fit_xgboost,
    {
        "n_estimators": (100, 200),
        "learning_rate": (0.03, 0.1),
        "max_depth": (1, 2),
        "min_child_weight": (1, 5),
    },
    FitCostModel(0.016, 0.4),
    shared_fit_parameters=("n_estimators",),
)
NEURAL_NETWORK = ModelSpec(
    "neural_network",
    _("Neural network"),
    fit_neural_network,
    {"hidden_layer_sizes": ((5,), (10, 5)), "alpha": (0.05, 0.5)},
    FitCostModel(0.04, 1.6),
)
BALANCED_BAGGING = ModelSpec(
    "balanced_bagging",
    _("Balanced Bagging"),
    fit_balanced_bagging,
    {"n_estimators": (10, 30, 100, 200, 300)},
    FitCostModel(0.8, 8),
    shared_fit_parameters=("n_estimators",),
    resampling=ResamplingMethod.NONE,
)

# In order of complexity, the easiest to explain first.
MODEL_FAMILIES = (
    LOGISTIC_REGRESSION,
    DECISION_TREE,
    NAIVE_BAYES,
    NEAREST_NEIGHBOURS,
    ADABOOST,
    RANDOM_FOREST,
    GRADIENT_BOOSTING,
    XGBOOST,
    NEURAL_NETWORK,
)
