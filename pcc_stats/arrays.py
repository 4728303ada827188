"""The array types that every layer passes around."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that cannot be written to. Numba compiles once for these, whoever owns the memory."""
    view = array.view()
    view.flags.writeable = False
    return view


def inverse_or_zero(spread: Floats) -> Floats:
    """The factors that scale by a spread, and leave nothing of a constant."""
    return np.divide(1, spread, out=np.zeros(spread.shape), where=spread > 0)


def is_whole(values: Floats) -> Flags:
    return values == np.floor(values)
