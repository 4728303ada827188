"""Loops over vectors, written so that they compile quickly and vectorise."""

import math

import numpy as np

from pcc_stats.arrays import Floats
from pcc_stats.kernels.jit import helper, ordered_helper


@helper
def dot(left: np.ndarray, right: np.ndarray) -> float:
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


@ordered_helper
def accumulate(values: Floats, source: int, sums: Floats, target: int, count: int, stride: int) -> None:
    """Running sums of `count` values from `source`, written from `target`, forwards or backwards.

    Four at a time, only one addition in four has to wait for the one before.
    """
    total = 0.0
    for _ in range(count // 4):
        a = values[np.uint64(source)]
        b = a + values[np.uint64(source + stride)]
        c = b + values[np.uint64(source + 2 * stride)]
        d = c + values[np.uint64(source + 3 * stride)]
        sums[np.uint64(target)], sums[np.uint64(target + stride)] = total + a, total + b
        sums[np.uint64(target + 2 * stride)], total = total + c, total + d
        sums[np.uint64(target + 3 * stride)] = total
        source, target = source + 4 * stride, target + 4 * stride
    for step in range(count % 4):
        total += values[source + step * stride]
        sums[target + step * stride] = total


_TAYLOR = tuple((1.0 / math.factorial(even), 1.0 / math.factorial(even + 1)) for even in range(12, -1, -2))


@helper
def exp_of_negative(x: float) -> float:
    """exp(x) for x ≤ 0, to a relative 4e-16 (1 + |x|), and zero below 1e-307.

    The library's exp cannot be vectorised, and took half of the partial likelihood's time.
    """
    bounded = x if x > -708.0 else -708.0
    power = np.rint(bounded * (1.0 / math.log(2.0)))
    rest, series = bounded - power * math.log(2.0), 0.0
    square = rest * rest
    for even, odd in _TAYLOR:
        series = series * square + (even + odd * rest)
    two_to_power = np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64)
    return series * two_to_power if x > -708.0 else 0.0
