"""Converts a protocol, with its models and hyperparameter grids."""

from collections.abc import Set

from engine.config.protocol import ThresholdRule
from engine.models.preprocessing.training_set import PreprocessingConfig
from engine.models.registry import BlendSpec, ModelSpec
from engine.storage.codec.common import decode_scalar, encode_scalar
from engine.storage.codec.enums import (
    ENCODING_SCHEMES,
    RESAMPLING_METHODS,
    THRESHOLD_OBJECTIVES,
    VALIDATION_SCHEMES,
)
from engine.storage.schema.validation import (
    StoredHyperparameter,
    StoredModelSpec,
    StoredPreprocessingConfig,
    StoredProtocol,
    StoredSet,
    StoredThresholdRule,
)
from engine.validation.overrides import get_available_models
from engine.validation.protocols import ProtocolSpec, get_protocols


def encode_protocol(protocol: ProtocolSpec) -> StoredProtocol:
    return StoredProtocol(
        name=protocol.name,
        model_specs=tuple(map(_encode_model_spec, protocol.model_specs)),
        validation=VALIDATION_SCHEMES.encode_optional(protocol.validation),
        fold_count=protocol.fold_count,
        repeat_count=protocol.repeat_count,
        preprocessing=_encode_preprocessing_config(protocol.preprocessing),
        blend_member_names=None if protocol.blend is None else protocol.blend.member_names,
        primary_metric_name=protocol.primary_metric_name,
        threshold_rule=StoredThresholdRule(
            objective=THRESHOLD_OBJECTIVES.encode(protocol.threshold_rule.aim),
            target=protocol.threshold_rule.target,
        ),
        is_calibrated=protocol.is_calibrated,
        simplicity_margin=protocol.simplicity_margin,
        preference_rule=protocol.preference_rule,
        has_final_test=protocol.has_final_test,
        min_class_size=protocol.min_class_size,
        seed=protocol.seed,
    )


def decode_protocol(stored: StoredProtocol, is_per_term: bool) -> ProtocolSpec:
    """Return the protocol as it was run. Only titles and learners come from the registry."""
    registered_protocol = get_protocols(is_per_term)[stored.name]
    return ProtocolSpec(
        name=stored.name,
        title=registered_protocol.title,
        summary=registered_protocol.summary,
        model_specs=tuple(
            _decode_model_spec(spec, registered_protocol) for spec in stored.model_specs
        ),
        validation=VALIDATION_SCHEMES.decode_optional(stored.validation),
        fold_count=stored.fold_count,
        repeat_count=stored.repeat_count,
        preprocessing=_decode_preprocessing_config(stored.preprocessing),
        blend=None
        if stored.blend_member_names is None
        else BlendSpec(member_names=stored.blend_member_names),
        primary_metric_name=stored.primary_metric_name,
        threshold_rule=ThresholdRule(
            aim=THRESHOLD_OBJECTIVES.decode(stored.threshold_rule.objective),
            target=stored.threshold_rule.target,
        ),
        is_calibrated=stored.is_calibrated,
        simplicity_margin=stored.simplicity_margin,
        preference_rule=stored.preference_rule,
        has_final_test=stored.has_final_test,
        min_class_size=stored.min_class_size,
        seed=stored.seed,
    )


def encode_hyperparameter(value: object) -> StoredHyperparameter:
    if value is None:
        return None
    if isinstance(value, Set):
        return StoredSet(members=tuple(sorted(map(encode_hyperparameter, value), key=repr)))
    if isinstance(value, tuple | list):
        return tuple(map(encode_hyperparameter, value))
    return encode_scalar(value)


def decode_hyperparameter(stored: StoredHyperparameter) -> object:
    """Return the value, with any sequence as a tuple and any set as a frozenset."""
    if stored is None:
        return None
    if isinstance(stored, StoredSet):
        return frozenset(map(decode_hyperparameter, stored.members))
    if isinstance(stored, tuple):
        return tuple(map(decode_hyperparameter, stored))
    return decode_scalar(stored)


def _encode_model_spec(spec: ModelSpec) -> StoredModelSpec:
    grid = {name: tuple(map(encode_hyperparameter, values)) for name, values in spec.grid.items()}
    return StoredModelSpec(name=spec.name, grid=grid)


def _decode_model_spec(stored: StoredModelSpec, registered_protocol: ProtocolSpec) -> ModelSpec:
    spec = get_available_models(registered_protocol)[stored.name]
    if not isinstance(spec, ModelSpec):
        raise ValueError(f"model {stored.name!r} has no hyperparameter grid")
    grid = {name: tuple(map(decode_hyperparameter, values)) for name, values in stored.grid.items()}
    return spec.replace_grid(**grid)


def _encode_preprocessing_config(config: PreprocessingConfig) -> StoredPreprocessingConfig:
    return StoredPreprocessingConfig(
        encoding=ENCODING_SCHEMES.encode(config.encoding),
        has_pruning=config.has_pruning,
        resampling=RESAMPLING_METHODS.encode(config.resampling),
    )


def _decode_preprocessing_config(stored: StoredPreprocessingConfig) -> PreprocessingConfig:
    return PreprocessingConfig(
        encoding=ENCODING_SCHEMES.decode(stored.encoding),
        has_pruning=stored.has_pruning,
        resampling=RESAMPLING_METHODS.decode(stored.resampling),
    )
