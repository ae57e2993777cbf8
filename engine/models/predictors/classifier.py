"""A fitted predictor together with the scaling and selection of its input columns."""

from dataclasses import dataclass

import numpy as np

from engine.models.predictors.neighbours import NeighboursPredictor
from engine.models.predictors.parametric import (
    LogisticPredictor,
    NaiveBayesPredictor,
    NetworkPredictor,
)
from engine.models.predictors.trees import TreeEnsemblePredictor
from engine.models.predictors.xgboost_model import XGBoostPredictor
from engine.models.preprocessing.scaling import FeatureSelector
from engine.tables.arrays import FloatArray

# Called with rows, a predictor returns one array of event probabilities per candidate.
type Predictor = (
    LogisticPredictor
    | NaiveBayesPredictor
    | NetworkPredictor
    | NeighboursPredictor
    | TreeEnsemblePredictor
    | XGBoostPredictor
)


class UndefinedProbabilityError(ArithmeticError):
    """A model returned a probability that is NaN or infinite."""


@dataclass(frozen=True, eq=False)
class Classifier:
    # None if `predictor` takes the encoded columns as they are.
    selector: FeatureSelector | None
    # Fitted for one candidate.
    predictor: Predictor

    def predict_encoded(self, encoded_values: FloatArray) -> FloatArray:
        """Return uncalibrated probabilities. Raises UndefinedProbabilityError."""
        with np.errstate(all="ignore"):
            x = self.selector.scale_and_select(encoded_values) if self.selector else encoded_values
            (probabilities,) = self.predictor(x)
        if not np.isfinite(probabilities).all():
            raise UndefinedProbabilityError
        return probabilities
