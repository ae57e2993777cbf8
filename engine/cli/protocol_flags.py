"""The flags that configure the validation protocol."""

import argparse
from collections.abc import Callable
from typing import Any

from engine.cli.flag_values import create_min_int_parser
from engine.config.protocol import (
    PROTOCOL_NAMES,
    ProtocolConfig,
    ResamplingMethod,
    ThresholdObjective,
    ValidationScheme,
)
from engine.config.study import StudyConfig
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _

_PROTOCOL_CONFIG_FIELDS = (
    "models",
    "validation",
    "folds",
    "repeats",
    "resampling",
    "compare_moments",
    "seed",
)


def add_protocol_flags(add_flag: Callable[..., None]) -> None:
    add_flag("--protocol", _("how the models are tested"), choices=PROTOCOL_NAMES)
    add_flag("--models", _("run only these models"), nargs="+", action="extend", metavar="NAME")
    add_flag("--validation", _("how the rows are split"), choices=list(map(str, ValidationScheme)))
    add_flag("--folds", _("the number of random groups"), type=int, metavar="N")
    add_flag("--repeats", _("rounds of cross-validation"), type=int, metavar="N")
    add_flag(
        "--resampling", _("even out the training classes"), choices=list(map(str, ResamplingMethod))
    )
    add_flag(
        "--threshold", _("what thresholds are set for"), choices=list(map(str, ThresholdObjective))
    )
    add_flag("--target", _("the share or score that they aim at"), type=float, metavar="SHARE")
    add_flag(
        "--invite", _("the share of students that can be invited"), type=float, metavar="SHARE"
    )
    add_flag(
        "--compare-moments",
        _("also run with the columns known at each other moment"),
        action="store_true",
        default=None,
    )
    add_flag("--seed", _("fixes every random choice"), type=int, metavar="N")
    add_flag(
        "--workers",
        _("processes to use; all cores by default"),
        type=create_min_int_parser(1),
        metavar="N",
    )


def build_protocol_patch(options: argparse.Namespace, config: StudyConfig) -> dict[str, Any]:
    """Return the `StudyConfig` patch that sets `protocol` and `capacity` from the flags.

    Raises `InputError` unless `--target` is given exactly when `--threshold` needs it.
    """
    provided_options = {name: value for name, value in vars(options).items() if value is not None}
    protocol_name = provided_options.get("protocol", config.protocol.name)
    protocol_fields = config.protocol.switch_protocol(protocol_name).model_dump()
    protocol_fields |= {
        name: provided_options[name] for name in _PROTOCOL_CONFIG_FIELDS if name in provided_options
    }
    objective = provided_options.get("threshold", ThresholdObjective.BALANCED_ACCURACY)
    needs_target = objective != ThresholdObjective.BALANCED_ACCURACY
    if ("target" in provided_options) != needs_target:
        message = _(
            "--target goes with --threshold sensitivity, capacity or fixed, and they need it."
        )
        raise create_input_error(FindingCode.BAD_FLAG, message)
    if "threshold" in provided_options:
        protocol_fields["threshold"] = {
            "aim": objective,
            "target": provided_options.get("target", 0.5),
        }
    return {
        "protocol": ProtocolConfig(**protocol_fields),
        "capacity": provided_options.get("invite", config.capacity),
    }
