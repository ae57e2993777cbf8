"""Applies the user's overrides to a protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from engine.config.hyperparameters import HYPERPARAMETER_SPECS
from engine.config.protocol import HyperparameterValue, ProtocolConfig, ValidationScheme
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.models.registry import MODEL_FAMILIES, BlendSpec, ModelSpec
from engine.validation.protocols import ProtocolSpec, get_protocols


def get_available_models(protocol: ProtocolSpec) -> dict[str, ModelSpec | BlendSpec]:
    """Return the protocol's models, then every other family, by name."""
    protocol_models = {model.name: model for model in protocol.models}
    return protocol_models | {
        spec.name: spec for spec in MODEL_FAMILIES if spec.name not in protocol_models
    }


def configure_protocol(protocol_config: ProtocolConfig, is_per_term: bool = False) -> ProtocolSpec:
    """Return the named protocol with the overrides in `protocol_config`.

    Selecting the blend selects its members. Raises InputError for an unknown model or
    hyperparameter, or an invalid value.
    """
    protocol = get_protocols(is_per_term)[protocol_config.name]
    models = get_available_models(protocol)
    selected_names = set(protocol_config.models or (model.name for model in protocol.models))
    _require_known_names([*selected_names, *protocol_config.grids], list(models))
    blend = protocol.blend if protocol.blend and protocol.blend.name in selected_names else None
    selected_names |= set(blend.member_names if blend else ())
    model_specs = tuple(
        _apply_grid_overrides(model, protocol_config.grids.get(name, {}))
        for name, model in models.items()
        if name in selected_names and isinstance(model, ModelSpec)
    )
    # A fold count implies folds if the protocol would otherwise choose the scheme from the data.
    implied_validation = ValidationScheme.FOLDS if protocol_config.folds else None
    return replace(
        protocol,
        model_specs=model_specs,
        blend=blend,
        validation=protocol_config.validation or protocol.validation or implied_validation,
        fold_count=protocol_config.folds or protocol.fold_count,
        repeat_count=protocol_config.repeats or protocol.repeat_count,
        preprocessing=replace(
            protocol.preprocessing,
            resampling=protocol_config.resampling or protocol.preprocessing.resampling,
        ),
        threshold_rule=protocol_config.threshold or protocol.threshold_rule,
        seed=protocol_config.seed,
    )


def _apply_grid_overrides(
    spec: ModelSpec, overrides: Mapping[str, Sequence[HyperparameterValue]]
) -> ModelSpec:
    _require_known_names(list(overrides), list(spec.grid))
    validated_grid = {
        key: tuple(dict.fromkeys(map(HYPERPARAMETER_SPECS[key].validate_value, values)))
        for key, values in overrides.items()
        if values
    }
    return spec.replace_grid(**{**spec.grid, **validated_grid})


def _require_known_names(names: Sequence[str], known_names: Sequence[str]) -> None:
    if unknown_names := tuple(name for name in names if name not in known_names):
        message = _(
            "This protocol has nothing called {unknown}. The names it knows here are {names}.",
            unknown=unknown_names,
            names=tuple(known_names),
        )
        raise create_input_error(FindingCode.UNKNOWN_MODEL, message)
