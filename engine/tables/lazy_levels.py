"""Category levels that are formatted on access."""

from collections.abc import Callable, Sequence
from typing import Any, overload

from engine.tables.arrays import FloatArray, IntArray

_MAX_EAGER_LEVEL_COUNT = 10_000


def build_levels(values: FloatArray | IntArray, formatter: Callable[[Any], str]) -> Sequence[str]:
    """Return `formatter(value)` for each of `values`; lazily if there are many."""
    return (
        _LazyLevels(values, formatter)
        if len(values) > _MAX_EAGER_LEVEL_COUNT
        else list(map(formatter, values.tolist()))
    )


class _LazyLevels(Sequence[str]):
    """A sequence that formats an item each time it is accessed."""

    def __init__(self, values: FloatArray | IntArray, formatter: Callable[[Any], str]) -> None:
        self._values, self._formatter = values, formatter

    def __len__(self) -> int:
        return len(self._values)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return list(map(self._formatter, self._values[index].tolist()))
        return self._formatter(self._values[index].item())
