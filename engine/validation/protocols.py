"""The built-in validation protocols."""

from dataclasses import dataclass, field, replace
from typing import Literal

from engine.config.protocol import (
    ProtocolName,
    ResamplingMethod,
    ThresholdObjective,
    ThresholdRule,
    ValidationScheme,
)
from engine.core.messages import Message, _
from engine.models.learners.estimators import RandomForestLearner
from engine.models.preprocessing.encoding import EncodingScheme
from engine.models.preprocessing.training_set import PreprocessingConfig
from engine.models.registry import (
    BALANCED_BAGGING,
    DECISION_TREE,
    LOGISTIC_REGRESSION,
    MODEL_FAMILIES,
    NEURAL_NETWORK,
    RANDOM_FOREST,
    XGBOOST,
    BlendSpec,
    FitCostModel,
    ModelSpec,
)


@dataclass(frozen=True)
class ProtocolSpec:
    """How rows are split and preprocessed, which models are compared, and by which metric."""

    name: ProtocolName
    title: Message
    summary: Message
    model_specs: tuple[ModelSpec, ...]
    # None depends on the data: forward validation if possible, and fewer repeats with more rows.
    validation: ValidationScheme | None = ValidationScheme.FOLDS
    fold_count: int = 5
    repeat_count: int | None = 1
    preprocessing: PreprocessingConfig = field(default_factory=PreprocessingConfig)
    blend: BlendSpec | None = None
    # The metric for tuning hyperparameters and ranking models.
    primary_metric_name: Literal["roc_auc", "g_mean"] = "roc_auc"
    threshold_rule: ThresholdRule = field(default_factory=ThresholdRule)
    # Whether the metrics use calibrated probabilities. The risk bands always do.
    is_calibrated: bool = False
    # Logistic regression is preferred if its metric is within this margin of the best model's.
    simplicity_margin: float = 0.0
    # "brier_limit" passes over models whose Brier score is worse than the base rate's.
    # "hierarchy" chooses within the leader's tier, by the nested study's secondary criteria.
    preference_rule: Literal["primary_metric", "brier_limit", "hierarchy"] = "primary_metric"
    # Whether to use only each student's first row, and hold out a fifth for a final test.
    has_final_test: bool = False
    min_class_size: int = 0
    seed: int = 0

    @property
    def models(self) -> tuple[ModelSpec | BlendSpec, ...]:
        return (*self.model_specs, self.blend) if self.blend else self.model_specs

    def resolve_preprocessing(self, spec: ModelSpec) -> PreprocessingConfig:
        """Return `preprocessing`, with the resampling method of `spec` if it has one."""
        return replace(
            self.preprocessing, resampling=spec.resampling or self.preprocessing.resampling
        )


_FIXED_THRESHOLD_RULE = ThresholdRule(aim=ThresholdObjective.FIXED, target=0.5)
_SUBSAMPLED_BOOSTING_GRID = {
    "subsample": (0.8,),
    "colsample_bytree": (0.6,),
    "learning_rate": (0.03,),
}
_WIDE_GRID_XGBOOST = replace(XGBOOST, cost_model=FitCostModel(0.05, 1.5))

RECOMMENDED_PROTOCOL = ProtocolSpec(
    "recommended",
    _("Recommended"),
    _(
        "Three dependable models and their blend, tested as they would be used, with "
        "probabilities that can be taken at face value."
    ),
    (
        LOGISTIC_REGRESSION.replace_grid(C=(0.01, 0.03, 0.1, 0.3, 1)),
        replace(
            RANDOM_FOREST.replace_grid(
                max_features=("sqrt",), max_depth=(None, 6), min_samples_leaf=(2, 10)
            ),
            learner=RandomForestLearner(is_balanced=False),
            cost_model=FitCostModel(0.05, 2.6, scaling_exponent=1.15),
        ),
        _WIDE_GRID_XGBOOST.replace_grid(
            n_estimators=(50, 100, 200, 400), max_depth=(2, 4, 6), **_SUBSAMPLED_BOOSTING_GRID
        ),
    ),
    validation=None,
    repeat_count=None,
    preprocessing=PreprocessingConfig(EncodingScheme.THOROUGH),
    blend=BlendSpec((LOGISTIC_REGRESSION.name, RANDOM_FOREST.name, XGBOOST.name)),
    is_calibrated=True,
    simplicity_margin=0.005,
    preference_rule="brier_limit",
)

QUICK_PROTOCOL = ProtocolSpec(
    "quick",
    _("Quick look"),
    _("Two models, untuned, on five random groups of students: a first look in seconds."),
    (
        LOGISTIC_REGRESSION.replace_grid(C=(1,)),
        XGBOOST.replace_grid(n_estimators=(100,), learning_rate=(0.1,), max_depth=(3,)),
    ),
    preprocessing=PreprocessingConfig(EncodingScheme.THOROUGH),
    is_calibrated=True,
    simplicity_margin=0.005,
    preference_rule="brier_limit",
)

NESTED_PROTOCOL = ProtocolSpec(
    "nested",
    _("Nested benchmark"),
    _(
        "From a published survey study. Nine kinds of model compete on the same groups of "
        "students, each tuned without the students it is tested on."
    ),
    MODEL_FAMILIES,
    repeat_count=3,
    preference_rule="hierarchy",
)

TERMS_PROTOCOL = ProtocolSpec(
    "terms",
    _("First-year terms"),
    _(
        "From a published study of first-year students. Each term is tested in turn, the terms "
        "vote on the columns to keep, and the final model is tested on a fifth set aside."
    ),
    (LOGISTIC_REGRESSION.replace_grid(C=(1,)),),
    validation=ValidationScheme.TERM_LEFT_OUT,
    preprocessing=PreprocessingConfig(
        EncodingScheme.COMPACT, has_pruning=True, resampling=ResamplingMethod.SMOTE
    ),
    threshold_rule=_FIXED_THRESHOLD_RULE,
    has_final_test=True,
)

IMBALANCE_PROTOCOL = ProtocolSpec(
    "imbalance",
    _("Rare dropout"),
    _(
        "From a published school study. It compares ways of evening out the classes when few "
        "students leave, and shows when accuracy misleads."
    ),
    (
        *(
            spec.replace_resampling(method)
            for spec in (
                DECISION_TREE.replace_grid(
                    criterion=("gini", "entropy"),
                    max_depth=(None, 3, 5),
                    min_samples_leaf=(1, 5, 10, 20),
                ),
                NEURAL_NETWORK.replace_grid(
                    alpha=(0.1, 0.01, 0.001), hidden_layer_sizes=((5,), (8,), (11,), (14,), (17,))
                ),
            )
            for method in ResamplingMethod
        ),
        BALANCED_BAGGING,
    ),
    validation=ValidationScheme.HOLDOUT,
    primary_metric_name="g_mean",
    threshold_rule=_FIXED_THRESHOLD_RULE,
    # With fewer, a bootstrap sample within an inner fold may lack one class.
    min_class_size=30,
)

PROTOCOLS: dict[ProtocolName, ProtocolSpec] = {
    protocol.name: protocol
    for protocol in (
        RECOMMENDED_PROTOCOL,
        QUICK_PROTOCOL,
        NESTED_PROTOCOL,
        TERMS_PROTOCOL,
        IMBALANCE_PROTOCOL,
    )
}

# An every-term study has several times the rows, on which a forest would take most of the time.
_PER_TERM_MODEL_SPECS = tuple(
    spec for spec in RECOMMENDED_PROTOCOL.model_specs if spec.name != RANDOM_FOREST.name
)
_PER_TERM_PROTOCOLS: dict[ProtocolName, ProtocolSpec] = {
    **PROTOCOLS,
    "recommended": replace(
        RECOMMENDED_PROTOCOL,
        summary=_(
            "Two dependable models and their blend, tested on the latest terms, with "
            "probabilities that can be taken at face value."
        ),
        model_specs=_PER_TERM_MODEL_SPECS,
        blend=BlendSpec(tuple(spec.name for spec in _PER_TERM_MODEL_SPECS)),
    ),
    "quick": replace(
        QUICK_PROTOCOL,
        summary=_("Two models, untuned, tested on the latest terms: a first look."),
        validation=None,
    ),
}


def get_protocols(is_per_term: bool) -> dict[ProtocolName, ProtocolSpec]:
    """Return the protocols by name. The published ones are the same for any study."""
    return _PER_TERM_PROTOCOLS if is_per_term else PROTOCOLS
