"""Loops over vectors, written so that they compile quickly and vectorise."""

import numpy as np

from pcc_stats.arrays import Floats
from pcc_stats.kernels.jit import helper


@helper
def dot(left: np.ndarray, right: Floats) -> float:
    """The inner product over the length of `left`, summed in double precision."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@helper
def add_scaled(target: Floats, scale: float, source: np.ndarray) -> None:
    """target += scale * source, over the length of `source`."""
    for i in range(len(source)):
        target[i] += scale * source[i]


@helper
def copy_into(target: Floats, source: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]
