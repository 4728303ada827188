"""Mutual information between genes that are coded low, middle or high, counted in bit sets."""

import math

import numpy as np
from numpy.typing import NDArray

from pcc_stats.arrays import Floats, Ints
from pcc_stats.kernels.jit import helper, kernel

Words = NDArray[np.uint64]


@kernel
def discretise(genes: Floats, rows: Ints, threshold: float, scratch: Floats, states: Words) -> None:
    """Mark the `rows` whose z-score is above `threshold` in `states[gene, 0]`, and below minus that in `[gene, 1]`."""
    size = len(rows)
    for gene in range(len(genes)):
        values, mean, squares = genes[gene], 0.0, 0.0
        for place in range(size):
            scratch[place] = values[np.uint64(rows[place])] - values[rows[0]]
            mean += scratch[place]
        mean /= size
        for place in range(size):
            squares += (scratch[place] - mean) * (scratch[place] - mean)
        # A value on the threshold, but for rounding, is not beyond it.
        limit = (threshold + 1e-9) * math.sqrt(squares / (size - 1))
        for word in range(states.shape[2]):
            part, high, low = scratch[64 * word : min(64 * word + 64, size)], np.uint64(0), np.uint64(0)
            for bit in range(len(part)):
                high |= np.uint64(part[bit] - mean > limit) << np.uint64(bit)
                low |= np.uint64(part[bit] - mean < -limit) << np.uint64(bit)
            states[gene, 0, word], states[gene, 1, word] = high, low


@helper
def _ones(word: np.uint64) -> np.int64:
    """The compiler recognises this as the processor's population count."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def mutual_information(states: Words, other: Words, x_log_x: Floats, bits: Floats) -> None:
    """Each gene's mutual information with `other`. `x_log_x[c]` is c log₂ c, up to the number of patients."""
    n = len(x_log_x) - 1
    other_high = other_low = np.int64(0)
    for word in range(other.shape[1]):
        other_high, other_low = other_high + _ones(other[0, word]), other_low + _ones(other[1, word])
    shared = x_log_x[n] - x_log_x[other_high] - x_log_x[other_low] - x_log_x[n - other_high - other_low]
    for gene in range(len(states)):
        high = low = high_high = high_low = low_high = low_low = np.int64(0)
        for word in range(other.shape[1]):
            up, down = states[gene, 0, word], states[gene, 1, word]
            high, low = high + _ones(up), low + _ones(down)
            high_high, high_low = high_high + _ones(up & other[0, word]), high_low + _ones(up & other[1, word])
            low_high, low_low = low_high + _ones(down & other[0, word]), low_low + _ones(down & other[1, word])
        middle = n - high - low
        middle_high = other_high - high_high - low_high
        middle_low = other_low - high_low - low_low
        total = shared
        for count, with_high, with_low in (
            (high, high_high, high_low),
            (low, low_high, low_low),
            (middle, middle_high, middle_low),
        ):
            total += x_log_x[with_high] + x_log_x[with_low] + x_log_x[count - with_high - with_low] - x_log_x[count]
        bits[gene] = max(total / n, 0.0)
