"""Sums over risk sets, from which every Cox computation is built.

Rows are sorted by stratum, then by decreasing time, with events last among ties, so a risk set is a
run of rows and its sum is read from a running sum. That sum restarts from zero in each stratum, so
row i of stratum s ends at position i + s + 1.

The partial likelihood has one term per event. Efron's k-th of d tied terms keeps the share 1 - k/d
of the tied events at risk, which interpolates between the running sums before and through them.
"""

import math
from typing import NamedTuple

import numpy as np

from pcc_stats.arrays import Floats, Ints
from pcc_stats.kernels.jit import helper, kernel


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
        total = 0.0
        running[bounds[stratum] + stratum] = total
        for row in range(bounds[stratum], bounds[stratum + 1]):
            total += values[np.uint64(row)]
            running[np.uint64(row + stratum + 1)] = total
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
            sums[term] += sets.extra_term_scale[term] * running[sets.extra_through[term]]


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
        total = 0.0
        for row in range(bounds[stratum + 1] - 1, bounds[stratum] - 1, -1):
            total += running[np.uint64(row + stratum + 1)]
            sums[np.uint64(row)] = total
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
    return Likelihood(*(np.zeros(size) for size in (rows, rows, rows, terms, terms, rows + len(sets.bounds) - 1)))


@kernel
def log_likelihood(sets: RiskSets, predictor: Floats, at: Likelihood) -> float:
    """The log partial likelihood, filling `at`. It is -inf if a risk set is lost to rounding."""
    bounds, weight, risk = sets.bounds, sets.weight, at.risk
    value = 0.0
    for stratum in range(len(bounds) - 1):
        highest = -math.inf
        for row in range(bounds[stratum], bounds[stratum + 1]):
            if weight[row] > 0.0 and predictor[row] > highest:
                highest = predictor[row]
        for row in range(bounds[stratum], bounds[stratum + 1]):
            risk[row] = 0.0
            if weight[row] > 0.0:
                risk[row] = weight[row] * math.exp(predictor[row] - highest)
                value += sets.event_weight[row] * (predictor[row] - highest)
    sum_at_risk(sets, risk, at.running, at.total)
    for term in range(len(at.total)):
        if not at.total[term] > 1e-280:
            return -math.inf
        value -= sets.term_weight[term] * math.log(at.total[term])
        at.hazard[term] = sets.term_weight[term] / at.total[term]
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
def risk_means(sets: RiskSets, at: Likelihood, genes: Floats, scratch: Floats, means: Floats) -> None:
    """`mean_at_risk` for each row of `genes`, into the rows of `means`."""
    for gene in range(len(genes)):
        mean_at_risk(sets, at, genes[gene], scratch, means[gene])


@kernel
def exposures(sets: RiskSets, values: Floats, running: Floats, sums: Floats) -> None:
    """`sum_exposure` for each row of `values`, into the rows of `sums`."""
    for series in range(len(values)):
        sum_exposure(sets, values[series], running, sums[series])
