"""Inverse-probability-of-censoring weights, for many resamples."""

from pcc_stats.arrays import Flags, Floats, Ints
from pcc_stats.kernels.jit import kernel


@kernel
def horizon_weights(
    draws: Ints, unit: Ints, first: Ints, last: Ints, cases: Flags, controls: Flags, scratch: Floats, weights: Floats
) -> None:
    """For each row of `draws` of units, the share of the population that each patient stands for.

    A patient is at risk in the cells `first` to `last`. A case takes its step of the Kaplan-Meier
    curve, and the controls share what is left. `scratch` has three rows, longer than the cells and the units.
    """
    copies, change, per_case = scratch[0], scratch[1], scratch[2]
    for sample in range(len(draws)):
        for place in range(scratch.shape[1]):
            copies[place] = change[place] = per_case[place] = 0.0
        for drawn in draws[sample]:
            copies[drawn] += 1
        n_controls = 0.0
        for patient in range(len(unit)):
            count = copies[unit[patient]]
            change[first[patient]] += count
            change[last[patient] + 1] -= count
            per_case[last[patient]] += count * cases[patient]
            n_controls += count * controls[patient]
        surviving, at_risk = 1.0, 0.0
        for cell in range(scratch.shape[1]):
            at_risk += change[cell]
            events = per_case[cell]
            if events > 0:
                per_case[cell] = surviving / at_risk
                surviving *= (at_risk - events) / at_risk
        per_control = max(surviving, 1e-12) / max(n_controls, 1.0)
        for patient in range(len(unit)):
            share = cases[patient] * per_case[last[patient]] + controls[patient] * per_control
            weights[sample, patient] = copies[unit[patient]] * share
