"""How a column's numbers are written in its source file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NumberFormat:
    """The display format of a numeric column. It never changes a value."""

    # Whether the numbers are fractions of 1 that are written as percentages: 0.65 is "65%".
    is_percentage: bool = False
    # The number of decimals as written, or None if it is unknown or the numbers are not rounded.
    decimal_count: int | None = None
    # The text before and after the digits, with any space: "R$ " or " km".
    prefix: str = ""
    suffix: str = ""
