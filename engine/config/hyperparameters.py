"""Titles and valid values of the models' hyperparameters.

Imports no numerical library, so that the GUI can use it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from engine.config.protocol import HyperparameterValue
from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import Message, Text, _
from engine.core.text_normalization import normalize_text


@dataclass(frozen=True)
class HyperparameterSpec:
    """The title and the valid values of one hyperparameter."""

    title: Message
    # Inclusive range of valid numbers, or `None` if only `named_values` are valid. Bounds of type
    # `int` restrict the value to integers.
    bounds: tuple[float, float] | None = None
    # Valid values that are displayed and typed by their title.
    named_values: Mapping[HyperparameterValue, Message] = field(default_factory=dict)
    # The value is a tuple of integers, written "10 + 5".
    is_layer_sizes: bool = False

    def format_value(self, value: HyperparameterValue) -> Text:
        """Return `value` as display text that `parse_value` accepts."""
        if isinstance(value, tuple):
            return " + ".join(map(str, value))
        if value in self.named_values or not isinstance(value, float):
            # No thousands separator, so that the text can be parsed again.
            return self.named_values.get(value) or str(value)
        return _("{value}", value=value) if value < 1000 else f"{value:g}"

    def parse_value(self, text: str, translate_text: Callable[[Text], str]) -> HyperparameterValue:
        """Parse the user's `text` into a valid value, or raise `InputError`.

        `translate_text` renders the titles of `named_values` in the user's language.
        """
        for value, title in self.named_values.items():
            if normalize_text(translate_text(title)) == normalize_text(text):
                return value
        try:
            if self.is_layer_sizes:
                return self.validate_value(tuple(map(int, text.split("+"))))
            return self.validate_value(float(text.replace(",", ".")))
        except ValueError:
            raise self._create_input_error(text) from None

    def validate_value(self, value: HyperparameterValue) -> HyperparameterValue:
        """Return `value` in the type that the model expects, or raise `InputError` if invalid."""
        for named_value in self.named_values:
            if named_value == value:
                return named_value
        numbers = value if isinstance(value, tuple) else (value,)
        minimum, maximum = self.bounds or (1, 0)
        number_type = type(minimum)
        valid_numbers = [
            number_type(number)
            for number in numbers
            if isinstance(number, int | float) and minimum <= number <= maximum
        ]
        if (
            not valid_numbers
            or tuple(valid_numbers) != numbers
            or (len(valid_numbers) > 1 and not self.is_layer_sizes)
        ):
            raise self._create_input_error(str(value))
        return tuple(map(int, valid_numbers)) if self.is_layer_sizes else valid_numbers[0]

    def _create_input_error(self, input_text: str) -> InputError:
        allowed_values: list[Text] = list(self.named_values.values())
        if self.bounds:
            low, high = self.bounds
            is_integer = isinstance(low, int)
            allowed_values.append(
                _("whole numbers from {low} to {high}", low=low, high=high)
                if is_integer
                else _("numbers from {low} to {high}", low=low, high=high)
            )
        message = _(
            "“{value}” is not a value of “{setting}”, which takes {allowed}.",
            value=input_text,
            setting=self.title,
            allowed=tuple(allowed_values),
        )
        return create_input_error(FindingCode.BAD_SETTING, message)


HYPERPARAMETER_SPECS = {
    "C": HyperparameterSpec(_("inverse penalty (C)"), (1e-6, 1e6)),
    "alpha": HyperparameterSpec(_("penalty"), (0.0, 1e3)),
    "class_weight": HyperparameterSpec(
        _("class weights"), None, {None: _("none"), "balanced": _("balanced")}
    ),
    "colsample_bytree": HyperparameterSpec(_("share of columns per tree"), (0.01, 1.0)),
    "criterion": HyperparameterSpec(
        _("split rule"), None, {"gini": _("Gini"), "entropy": _("entropy")}
    ),
    "hidden_layer_sizes": HyperparameterSpec(_("hidden units"), (1, 500), is_layer_sizes=True),
    "learning_rate": HyperparameterSpec(_("learning rate"), (1e-4, 1.0)),
    "max_depth": HyperparameterSpec(_("depth"), (1, 100), {None: _("unlimited")}),
    "max_features": HyperparameterSpec(
        _("share of columns per split"), (0.01, 1.0), {"sqrt": _("square root")}
    ),
    "min_child_weight": HyperparameterSpec(_("smallest child weight"), (0.0, 1e4)),
    "min_samples_leaf": HyperparameterSpec(_("smallest leaf"), (1, 10_000)),
    "n_estimators": HyperparameterSpec(_("trees"), (1, 5000)),
    "n_neighbors": HyperparameterSpec(_("neighbours"), (1, 500)),
    "p": HyperparameterSpec(_("distance"), None, {1: _("Manhattan"), 2: _("Euclidean")}),
    "subsample": HyperparameterSpec(_("share of rows per tree"), (0.05, 1.0)),
    "var_smoothing": HyperparameterSpec(_("variance smoothing"), (0.0, 1.0)),
    "weights": HyperparameterSpec(
        _("votes"), None, {"uniform": _("equal"), "distance": _("by closeness")}
    ),
}
