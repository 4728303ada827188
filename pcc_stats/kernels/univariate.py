"""One small Cox model per gene: the gene, beside any covariates that every model shares."""

import math

from pcc_stats.arrays import Floats
from pcc_stats.kernels.jit import helper, kernel
from pcc_stats.kernels.risk_sets import Likelihood, RiskSets, log_likelihood, mean_at_risk
from pcc_stats.kernels.vectors import add_scaled, copy_into, dot

# The columns of the table of results.
ESTIMATE, INFORMATION, LOGLIK, CONVERGED = range(4)
_MOST_ITERATIONS = 25


@helper
def _derivatives(sets: RiskSets, at: Likelihood, rows: Floats, means: Floats, scratch: Floats, system: Floats) -> None:
    """The information's upper triangle and, in the last column, the score."""
    size = len(rows)
    for j in range(size):
        row, mean = rows[j], means[j]
        mean_at_risk(sets, at, row, scratch, mean)
        system[j, size] = dot(row, at.residual)
        for k in range(j + 1):
            other, other_mean, total = rows[k], means[k], 0.0
            for i in range(len(row)):
                total += at.expected[i] * row[i] * other[i]
            for term in range(len(mean)):
                total -= sets.term_weight[term] * mean[term] * other_mean[term]
            system[k, j] = total


@helper
def _solve(system: Floats, step: Floats) -> float:
    """Newton's step, by elimination. Returns the last pivot: the gene's information given the rest."""
    size = len(step)
    for j in range(size):
        for k in range(j + 1, size):
            factor = system[j, k] / system[j, j]
            for column in range(k, size + 1):
                system[k, column] -= factor * system[j, column]
    for j in range(size - 1, -1, -1):
        step[j] = system[j, size]
        for k in range(j + 1, size):
            step[j] -= system[j, k] * step[k]
        step[j] /= system[j, j]
    return system[size - 1, size - 1]


@helper
def _first_guess(step: float, information: float, gene: Floats, expected: Floats, events: float) -> float:
    """Newton's first step, bent by the gene's skewness and kurtosis as if all risk sets were alike."""
    centre, third, fourth = dot(gene, expected) / events, 0.0, -3.0 * information * information / events
    for row in range(len(gene)):
        value = gene[row] - centre
        third += expected[row] * value * value * value
        fourth += expected[row] * value * value * value * value
    guess = step
    for _ in range(3):
        guess = step / max(1.0 + guess * (third / 2 + guess * fourth / 6) / information, 0.5)
    return guess


@kernel
def fit_each(
    genes: Floats,
    sets: RiskSets,
    null_predictor: Floats,
    rows: Floats,
    null: Likelihood,
    at: Likelihood,
    means: Floats,
    scratch: Floats,
    system: Floats,
    vectors: Floats,
    table: Floats,
) -> None:
    """Newton's method for each gene, from the fit of the covariates alone, into the rows of `table`.

    `rows` holds the covariates, then room for the gene. The other arrays are scratch space: `means`
    is rows × terms, `scratch` 2 × patients, `system` rows × (rows + 1) and `vectors` 2 × rows. A gene
    that adds nothing to the covariates gets NaN.
    """
    last, change, step, predictor = len(rows) - 1, vectors[0], vectors[1], scratch[1]
    null_value = log_likelihood(sets, null_predictor, null)
    events = 0.0
    for weight in sets.term_weight:
        events += weight
    for gene in range(len(genes)):
        copy_into(rows[last], genes[gene])
        _derivatives(sets, null, rows, means, scratch[0], system)
        information, best, result = _solve(system, step), null_value, table[gene]
        result[ESTIMATE], result[INFORMATION], result[LOGLIK], result[CONVERGED] = math.nan, math.nan, math.nan, 1.0
        if not information > 1e-11 * events:
            continue
        if last == 0:
            step[0] = _first_guess(step[0], information, rows[0], null.expected, events)
        copy_into(change, step)
        for _ in range(_MOST_ITERATIONS):
            copy_into(predictor, null_predictor)
            for j in range(len(rows)):
                add_scaled(predictor, change[j], rows[j])
            value = log_likelihood(sets, predictor, at)
            if not value >= best - 1e-12 * abs(best):
                for j in range(len(rows)):
                    step[j] /= 2
                    change[j] -= step[j]
                continue
            _derivatives(sets, at, rows, means, scratch[0], system)
            stride, earlier = step[last], information
            result[ESTIMATE], information, best = change[last], _solve(system, step), value
            if not information > 0.0:
                break
            # For a gene alone, the last two informations give the next derivative, which saves an evaluation.
            trend = (information - earlier) / stride if last == 0 and abs(step[0]) < 0.2 * abs(stride) else 0.0
            step[last] -= trend * step[last] * step[last] / (2 * information)
            add_scaled(change, 1.0, step)
            if trend != 0.0 and abs(step[0] * stride) < 3e-7:
                best += information * step[0] * step[0] / 2
                information, step[0] = information + trend * step[0], 0.0
            if dot(step, step) < 1e-13:
                result[ESTIMATE] = change[last]
                break
        result[INFORMATION], result[LOGLIK] = information, best
        result[CONVERGED] = information > 0.0 and dot(step, step) < 1e-13
