"""Sequential minimal optimisation for the support vector machine.

The dual variables are signed, a = label × alpha, so the problem is to maximise Σ label·a - a'Ka / 2
with Σ a = 0 and each a between `low` and `high`, one of which is zero. Pairs are chosen by the
second-order rule of Fan, Chen and Lin.
"""

import math

import numpy as np

from pcc_stats.arrays import Floats
from pcc_stats.kernels.jit import kernel


@kernel
def smo(
    gram: Floats, low: Floats, high: Floats, dual: Floats, slope: Floats, tolerance: float, most_steps: int | np.int64
) -> int:
    """Improve `dual`, keeping `slope` = label - K a. Returns the steps taken, or -1 if they ran out."""
    size = len(dual)
    for step in range(most_steps):
        up, highest = -1, -math.inf
        for i in range(size):
            if dual[i] < high[i] and slope[i] > highest:
                up, highest = i, slope[i]
        if up < 0:
            return step
        row = gram[up]
        down, widest, best_gain, best_curvature = -1, 0.0, 0.0, 1.0
        for j in range(size):
            gap = highest - slope[j]
            if dual[j] > low[j] and gap > 0.0:
                widest = gap if gap > widest else widest
                # Identical patients give no curvature; the floor sends them straight to a bound.
                curvature = row[up] + gram[j, j] - 2.0 * row[j]
                curvature = curvature if curvature > 1e-12 else 1e-12
                if gap * gap * best_curvature > best_gain * curvature:
                    down, best_gain, best_curvature = j, gap * gap, curvature
        if widest <= tolerance:
            return step
        move = (highest - slope[down]) / best_curvature
        up_room, down_room = high[up] - dual[up], dual[down] - low[down]
        move = min(move, up_room, down_room)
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
