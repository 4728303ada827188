"""Sums over risk sets, from which every Cox computation is built.

Rows are sorted by stratum, then by decreasing time, with events last among ties, so a risk set is a
run of rows and its sum is read from a running sum. That sum restarts from zero in each stratum, so
row i of stratum s ends at position i + s + 1.

The partial likelihood has one term per event. Efron's k-th of d tied terms keeps the share 1 - k/d
of the tied events at risk, which interpolates between the running sums before and through them.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from pcc_stats.arrays import Floats, Ints
from pcc_stats.kernels.jit import helper, kernel
from pcc_stats.kernels.vectors import accumulate, exp_of_negative


class RiskSets(NamedTuple):
    bounds: Ints  # (strata + 1) the first row of each stratum
    weight: Floats  # (rows) zero leaves a row out
    event_weight: Floats  # (rows) the weight of an event, otherwise zero
    before: Ints  # (terms) position in the running sum before the tied events
    through: Ints  # (terms) and after them
    share: Floats  # (terms) how much of the tied events is still at risk
    term_weight: Floats  # (terms) the mean weight of the tied events
    # Rows whose presence depends on the time, as a second running sum; empty if there are none.
    # Delayed entry takes away those not yet entered, competing risks add back those who left.
    extra_rows: Ints  # (rows) their order within each stratum
    extra_row_scale: Floats  # (rows)
    extra_through: Ints  # (terms)
    extra_term_scale: Floats  # (terms)


@helper
def sum_at_risk(sets: RiskSets, values: Floats, running: Floats, sums: Floats) -> None:
    """Per term, the sum of the rows' `values` over its risk set. `running` is scratch space."""
    bounds, before, through, share = sets.bounds, sets.before, sets.through, sets.share
    for stratum in range(len(bounds) - 1):
        first, last = bounds[stratum], bounds[stratum + 1]
        running[first + stratum] = 0.0
        accumulate(values, first, running, first + stratum + 1, last - first, 1)
    for term in range(len(share)):
        untied = running[np.uint64(before[term])]
        sums[term] = untied + share[term] * (running[np.uint64(through[term])] - untied)
    if len(sets.extra_rows):
        for stratum in range(len(bounds) - 1):
            total = 0.0
            for place in range(bounds[stratum], bounds[stratum + 1]):
                total += sets.extra_row_scale[place] * values[sets.extra_rows[place]]
                running[place + stratum + 1] = total
        for term in range(len(share)):
            corrected = sums[term] + sets.extra_term_scale[term] * running[sets.extra_through[term]]
            # What is left of a subtraction this complete is rounding error, and must not pass for a risk.
            sums[term] = corrected if abs(corrected) > 1e-10 * abs(sums[term]) else 0.0


@helper
def sum_exposure(sets: RiskSets, values: Floats, running: Floats, sums: Floats) -> None:
    """Per row, the sum of the terms' `values` while it was at risk: the transpose of `sum_at_risk`."""
    bounds, before, through, share = sets.bounds, sets.before, sets.through, sets.share
    for place in range(len(running)):
        running[place] = 0.0
    for term in range(len(share)):
        running[np.uint64(before[term])] += (1.0 - share[term]) * values[term]
        running[np.uint64(through[term])] += share[term] * values[term]
    for stratum in range(len(bounds) - 1):
        first, last = bounds[stratum], bounds[stratum + 1]
        accumulate(running, last + stratum, sums, last - 1, last - first, -1)
    if len(sets.extra_rows):
        for place in range(len(running)):
            running[place] = 0.0
        for term in range(len(share)):
            running[sets.extra_through[term]] += sets.extra_term_scale[term] * values[term]
        for stratum in range(len(bounds) - 1):
            total = 0.0
            for place in range(bounds[stratum + 1] - 1, bounds[stratum] - 1, -1):
                total += running[place + stratum + 1]
                sums[sets.extra_rows[place]] += sets.extra_row_scale[place] * total


class Likelihood(NamedTuple):
    """The partial likelihood at one linear predictor. Risks are relative to the stratum's highest."""

    risk: Floats  # (rows) weight × exp(linear predictor)
    expected: Floats  # (rows) weighted expected number of events
    residual: Floats  # (rows) weighted martingale residual: the derivative by the linear predictor
    total: Floats  # (terms) the risk at stake
    hazard: Floats  # (terms) term weight / total
    running: Floats  # (rows + strata) scratch space


def blank_likelihood(sets: RiskSets) -> Likelihood:
    rows, terms = len(sets.weight), len(sets.share)
    # One block is large enough to get huge pages, where six would each fault a page at a time.
    ends = list(itertools.accumulate([0, rows, rows, rows, terms, terms, rows + len(sets.bounds) - 1]))
    block = np.zeros(ends[-1])
    return Likelihood(*(block[start:stop] for start, stop in itertools.pairwise(ends)))


@kernel
def log_likelihood(sets: RiskSets, predictor: Floats, at: Likelihood) -> float:
    """The log partial likelihood, filling `at`. It is -inf if a risk set is lost to rounding."""
    bounds, risk = sets.bounds, at.risk
    value = 0.0
    for stratum in range(len(bounds) - 1):
        first, last = bounds[stratum], bounds[stratum + 1]
        scores = predictor[first:last]
        weights = sets.weight[first:last]
        events = sets.event_weight[first:last]
        risks = risk[first:last]
        highest = -1e300
        for row in range(len(scores)):
            if scores[row] > highest and weights[row] > 0.0:
                highest = scores[row]
        for row in range(len(scores)):
            below = scores[row] - highest if weights[row] > 0.0 else 0.0
            risks[row] = weights[row] * exp_of_negative(below)
            value += events[row] * below
    sum_at_risk(sets, risk, at.running, at.total)
    # One logarithm serves a run of terms with one weight, for as long as their product stays in range.
    product, power = 1.0, 0.0
    for term in range(len(at.total)):
        if not at.total[term] > 1e-280:
            return -math.inf
        if sets.term_weight[term] != power or not 1e-20 < product < 1e200:
            value -= power * math.log(product)
            product, power = 1.0, sets.term_weight[term]
        product *= at.total[term]
        at.hazard[term] = power / at.total[term]
    value -= power * math.log(product)
    sum_exposure(sets, at.hazard, at.running, at.expected)
    for row in range(len(risk)):
        at.expected[row] *= risk[row]
        at.residual[row] = sets.event_weight[row] - at.expected[row]
    return value


@helper
def mean_at_risk(sets: RiskSets, at: Likelihood, gene: np.ndarray, scratch: Floats, means: Floats) -> None:
    """Per term, the risk-weighted mean of one gene."""
    for row in range(len(gene)):
        scratch[row] = at.risk[row] * gene[row]
    sum_at_risk(sets, scratch, at.running, means)
    for term in range(len(means)):
        means[term] /= at.total[term]


@kernel
def risk_means(
    sets: RiskSets, at: Likelihood, genes: np.ndarray, scratch: Floats, mean: Floats, means: np.ndarray
) -> None:
    """`mean_at_risk` for each row of `genes`, by way of `mean`, into the rows of `means`."""
    for gene in range(len(genes)):
        mean_at_risk(sets, at, genes[gene], scratch, mean)
        for term in range(len(mean)):
            means[gene, term] = mean[term]


@kernel
def exposures(sets: RiskSets, values: Floats, running: Floats, sums: Floats) -> None:
    """`sum_exposure` for each row of `values`, into the rows of `sums`."""
    for series in range(len(values)):
        sum_exposure(sets, values[series], running, sums[series])


@kernel
def curvatures(sets: RiskSets, at: Likelihood, genes: Floats, means: Floats, pulled: Floats) -> None:
    """Multiply each row of `genes` by the information about the linear predictor. `means` is scratch."""
    for place in range(len(genes)):
        gene, product = genes[place], pulled[place]
        mean_at_risk(sets, at, gene, product, means)
        for term in range(len(means)):
            means[term] *= at.hazard[term]
        sum_exposure(sets, means, at.running, product)
        for row in range(len(gene)):
            product[row] = at.expected[row] * gene[row] - at.risk[row] * product[row]
