"""Sequential minimal optimisation for the support vector machine.

The dual variables are signed, a = label × alpha, so the problem is to maximise Σ label·a - a'Ka / 2
with Σ a = 0 and each a between `low` and `high`, one of which is zero. Pairs are chosen by the
second-order rule of Fan, Chen and Lin.
"""

import math
from typing import Any

import numpy as np

from pcc_stats.arrays import Floats
from pcc_stats.kernels.jit import helper, kernel

_PLACES = (1 << 20) - 1
_NONE = -(1 << 63)


@helper
def _key(value: float, place: int) -> Any:
    """An integer that orders as `value` does, with `place` in its last bits: its maximum vectorises."""
    bits = np.float64(value).view(np.int64)
    return (bits ^ ((bits >> 63) & ~_NONE)) & ~_PLACES | place


@kernel
def smo(
    gram: Floats,
    diagonal: Floats,
    low: Floats,
    high: Floats,
    dual: Floats,
    slope: Floats,
    tolerance: float,
    most_steps: int | np.int64,
) -> int:
    """Improve `dual`, keeping `slope` = label - K a. Returns the steps taken, or -1 if they ran out."""
    size = len(dual)
    for step in range(most_steps):
        best = _NONE
        for i in range(size):
            best = max(best, _key(slope[i], i) if dual[i] < high[i] else _NONE)
        if best == _NONE:
            return step
        up = best & _PLACES
        row, highest, own, best = gram[up], slope[up], diagonal[up], _NONE
        for j in range(size):
            # Identical patients give no curvature; the floor sends them straight to a bound.
            gap, curvature = highest - slope[j], own + diagonal[j] - 2.0 * row[j]
            gain = gap * gap / (curvature if curvature > 1e-12 else 1e-12)
            best = max(best, _key(gain, j) if (dual[j] > low[j]) & (gap > tolerance) else _NONE)
        if best == _NONE:
            return step
        down = best & _PLACES
        up_room, down_room = high[up] - dual[up], dual[down] - low[down]
        move = min((highest - slope[down]) / max(own + diagonal[down] - 2.0 * row[down], 1e-12), up_room, down_room)
        dual[up] = high[up] if move == up_room else dual[up] + move
        dual[down] = low[down] if move == down_room else dual[down] - move
        other = gram[down]
        for k in range(size):
            slope[k] -= move * (row[k] - other[k])
    return -1


@kernel
def bias(low: Floats, high: Floats, dual: Floats, slope: Floats) -> float:
    """The intercept: the mean over free support vectors or, with none, the middle of the valid range.

    With one class only, the range is open on one side and its end gives that class's label.
    """
    total, free, floor, ceiling = 0.0, 0, -math.inf, math.inf
    for i in range(len(dual)):
        # A variable within rounding of its bound is at it, or it alone would set the intercept.
        margin = 1e-12 * (high[i] - low[i])
        can_rise, can_fall = dual[i] < high[i] - margin, dual[i] > low[i] + margin
        if can_rise and can_fall:
            total, free = total + slope[i], free + 1
        elif can_rise:
            floor = max(floor, slope[i])
        elif can_fall:
            ceiling = min(ceiling, slope[i])
    if free:
        return total / free
    if floor == -math.inf:
        return ceiling
    return floor if ceiling == math.inf else (floor + ceiling) / 2
