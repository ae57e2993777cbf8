"""Numeric values with intervals. NaN means undefined."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DisclosureBounds:
    """The range that disclosure control reports instead of an exact value."""

    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float
