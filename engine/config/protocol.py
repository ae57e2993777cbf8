"""Configuration of model validation."""

from enum import StrEnum
from typing import Literal, get_args

from pydantic import Field

from engine.config.base import ConfigModel, NonBlankString
from engine.core.messages import _

type ProtocolName = Literal["recommended", "quick", "nested", "terms", "imbalance"]
PROTOCOL_NAMES: tuple[ProtocolName, ...] = get_args(ProtocolName.__value__)
type HyperparameterValue = int | float | str | tuple[int, ...] | None


class ValidationScheme(StrEnum):
    """How rows are split into training and test sets. See `VALIDATION_TITLES`."""

    FOLDS = "folds"
    HOLDOUT = "holdout"
    FORWARD = "forward"
    TERM_LEFT_OUT = "term_left_out"

    @property
    def is_term_based(self) -> bool:
        return self in (ValidationScheme.FORWARD, ValidationScheme.TERM_LEFT_OUT)


class ResamplingMethod(StrEnum):
    """How the classes of a training set are balanced."""

    NONE = "none"
    UNDERSAMPLE = "undersample"
    SMOTE = "smote"
    ADASYN = "adasyn"


class ThresholdObjective(StrEnum):
    """The criterion by which the decision threshold is chosen."""

    BALANCED_ACCURACY = "balanced_accuracy"
    SENSITIVITY = "sensitivity"
    CAPACITY = "capacity"
    FIXED = "fixed"


class ThresholdRule(ConfigModel):
    """How the decision threshold is chosen."""

    # The criterion, which determines the meaning of `target`.
    aim: ThresholdObjective = ThresholdObjective.BALANCED_ACCURACY
    # The sensitivity to reach, the fraction of students to flag, or the threshold itself.
    target: float = Field(default=0.5, gt=0, lt=1)


class ProtocolConfig(ConfigModel):
    """A named validation protocol and overrides of it. `None` keeps the protocol's default."""

    name: ProtocolName = "recommended"
    # Keys of the models to compare.
    models: tuple[str, ...] | None = Field(default=None, min_length=1)
    # Model key -> hyperparameter name -> values to search.
    grids: dict[str, dict[str, tuple[HyperparameterValue, ...]]] = Field(default_factory=dict)
    validation: ValidationScheme | None = None
    # Number of cross-validation folds.
    folds: int | None = Field(default=None, ge=2, le=20)
    # Number of repetitions of the validation.
    repeats: int | None = Field(default=None, ge=1, le=20)
    resampling: ResamplingMethod | None = None
    threshold: ThresholdRule | None = None
    # Also validate with the predictors available at each other `AvailabilityTime`.
    compare_moments: bool = False
    seed: int = Field(default=0, ge=0, lt=2**31)

    def switch_protocol(self, name: ProtocolName) -> ProtocolConfig:
        """Return the config for protocol `name`.

        Overrides do not carry over to another protocol; `seed` and `compare_moments` do.
        """
        if name == self.name:
            return self
        return ProtocolConfig(name=name, seed=self.seed, compare_moments=self.compare_moments)


class ModelPreference(ConfigModel):
    """The user's choice of a model other than the one that the protocol selects."""

    # The key of the chosen model.
    model: str
    reason: NonBlankString


VALIDATION_TITLES = {
    ValidationScheme.FOLDS: _("Random groups, each tested in turn"),
    ValidationScheme.HOLDOUT: _("One random quarter held out"),
    ValidationScheme.FORWARD: _("Each term from the terms before it"),
    ValidationScheme.TERM_LEFT_OUT: _("Each term from all the others"),
}

RESAMPLING_TITLES = {
    ResamplingMethod.NONE: _("None"),
    ResamplingMethod.UNDERSAMPLE: _("undersampling"),
    ResamplingMethod.SMOTE: _("SMOTE"),
    ResamplingMethod.ADASYN: _("ADASYN"),
}

THRESHOLD_OBJECTIVE_TITLES = {
    ThresholdObjective.BALANCED_ACCURACY: _("The best balanced accuracy"),
    ThresholdObjective.SENSITIVITY: _("A share of events to find"),
    ThresholdObjective.CAPACITY: _("A share of students to invite"),
    ThresholdObjective.FIXED: _("A fixed score"),
}
