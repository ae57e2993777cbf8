"""Array type aliases, and lookup by codes in which -1 means missing."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type FloatArray = NDArray[np.floating[Any]]
type IntArray = NDArray[np.signedinteger[Any]]
type BoolArray = NDArray[np.bool_]


def take_with_fill(values: ArrayLike, indices: IntArray, fill_value: float) -> NDArray[Any]:
    """Return `values[indices]`, with `fill_value` wherever an index is -1."""
    result: NDArray[Any] = np.concatenate((values, [fill_value]))[indices]
    return result
