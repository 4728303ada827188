"""Platt scaling: probabilities from a classifier's decision values."""

import math

from pcc_stats.arrays import Floats
from pcc_stats.kernels.jit import helper, kernel


@helper
def logistic(value: float) -> float:
    return 1.0 / (1.0 + math.exp(-value))


@kernel
def platt(decisions: Floats, labels: Floats, tolerance: float) -> tuple[float, float]:
    """The slope and intercept of the logistic fit to labels of ±1.

    Platt's targets, (n₊ + 1) / (n₊ + 2) and 1 / (n₋ + 2), keep it finite when the classes are
    separated, as they nearly always are with more genes than patients, or when there is only one.
    Decision values that differ only by about the SVM's `tolerance` are noise, and get no slope.
    """
    size, positives, positive_sum, centre, spread = len(labels), 0.0, 0.0, 0.0, 0.0
    for i in range(size):
        spread = max(spread, abs(decisions[i] - decisions[0]))
        positives += labels[i] > 0.0
        positive_sum += decisions[i] if labels[i] > 0.0 else 0.0
        centre += decisions[i] / size
    high, low = (positives + 1.0) / (positives + 2.0), 1.0 / (size - positives + 2.0)
    mean = (positives * high + (size - positives) * low) / size
    slope, level, slope_step, level_step, best = 0.0, math.log(mean / (1.0 - mean)), 0.0, 0.0, math.inf
    if spread < 30 * tolerance:
        return slope, level
    separation = positive_sum / positives - (centre * size - positive_sum) / (size - positives)
    if separation > 0.7 * spread:  # start from the answer for classes that sit at their two means
        slope = (math.log(high / (1.0 - high)) - math.log(low / (1.0 - low))) / separation
        level = math.log(high / (1.0 - high)) - slope * (positive_sum / positives - centre)
    for _ in range(200):
        loss, slope_score, level_score = 0.0, 0.0, 0.0
        slopes, both, levels = 1e-12 * spread * spread, 0.0, 1e-12
        for i in range(size):
            value, target = decisions[i] - centre, high if labels[i] > 0.0 else low
            odds = level + slope * value
            small = math.exp(-abs(odds))
            chance = (1.0 if odds > 0.0 else small) / (1.0 + small)
            loss += math.log(1.0 + small) + (odds if odds > 0.0 else 0.0) - target * odds
            variance = chance * (1.0 - chance)
            slope_score += (target - chance) * value
            level_score += target - chance
            slopes, both, levels = slopes + variance * value * value, both + variance * value, levels + variance
        if loss > best + 1e-12 * size:
            slope_step, level_step = slope_step / 2, level_step / 2
            slope, level = slope - slope_step, level - level_step
            continue
        if abs(slope_score) / spread + abs(level_score) < 1e-7 * size:
            break
        best, determinant = loss, slopes * levels - both * both
        slope_step = (levels * slope_score - both * level_score) / determinant
        level_step = (slopes * level_score - both * slope_score) / determinant
        slope, level = slope + slope_step, level + level_step
    return slope, level - slope * centre
