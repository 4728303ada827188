"""Tukey's median polish, for many small tables."""

from pcc_stats.arrays import Floats, Ints
from pcc_stats.kernels.jit import helper, kernel

_MOST_SWEEPS, _TOLERANCE = 10, 0.01


@helper
def _median(values: Floats) -> float:
    """By quickselect, which reorders the values. Its passes have no branches, as these would be mispredicted."""
    middle, low, high = len(values) // 2, 0, len(values)
    while high - low > 1:
        pivot, below = values[(low + high) // 2], low
        for place in range(low, high):
            value = values[place]
            values[place], values[below] = values[below], value
            below += value < pivot
        if middle < below:
            high = below
            continue
        low = below
        for place in range(low, high):
            value = values[place]
            values[place], values[low] = values[low], value
            low += value <= pivot
        if middle < low:
            break
    if len(values) % 2:
        return values[middle]
    before = values[0]
    for place in range(middle):
        before = max(before, values[place])
    return (before + values[middle]) / 2


@helper
def _sweep(values: Floats, scratch: Floats) -> float:
    """Subtract the median, and return it."""
    for place in range(len(values)):
        scratch[place] = values[place]
    median = _median(scratch[: len(values)])
    for place in range(len(values)):
        values[place] -= median
    return median


@kernel
def median_polish(values: Floats, starts: Ints, probe_effects: Floats, scratch: Floats, summaries: Floats) -> None:
    """For the probes × arrays table between each pair of `starts`, the overall effect plus each array's.

    `values` ends as the residuals. `summaries` starts as zeros.
    """
    for each in range(len(starts) - 1):
        table, effects = values[starts[each] : starts[each + 1]], summaries[each]
        rows, overall, last = probe_effects[: len(table)], 0.0, 0.0
        for probe in range(len(table)):
            rows[probe] = 0
        for _ in range(_MOST_SWEEPS):
            for probe in range(len(table)):
                rows[probe] += _sweep(table[probe], scratch)
            overall += _sweep(effects, scratch)
            total = 0.0
            for array in range(len(effects)):
                for probe in range(len(table)):
                    scratch[probe] = table[probe, array]
                median = _median(scratch[: len(table)])
                effects[array] += median
                for probe in range(len(table)):
                    table[probe, array] -= median
                    total += abs(table[probe, array])
            overall += _sweep(rows, scratch)
            if total == 0 or abs(1 - last / total) < _TOLERANCE:
                break
            last = total
        for array in range(len(effects)):
            effects[array] += overall
