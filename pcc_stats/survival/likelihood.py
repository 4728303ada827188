"""The Cox partial likelihood and its derivatives, for covariates stored one per row."""

import numpy as np

from pcc_stats.arrays import Floats
from pcc_stats.kernels import risk_sets
from pcc_stats.kernels.risk_sets import Likelihood, RiskSets, blank_likelihood
from pcc_stats.survival.timeline import tie_groups

_VALUES_IN_CACHE = 40_000


def evaluate(sets: RiskSets, predictor: Floats) -> tuple[float, Likelihood]:
    at = blank_likelihood(sets)
    return risk_sets.log_likelihood(sets, np.array(predictor, dtype=np.float64), at), at


def risk_means(sets: RiskSets, at: Likelihood, covariates: Floats) -> Floats:
    """Covariates × terms: each covariate's risk-weighted mean over each risk set."""
    means = np.empty((len(covariates), len(at.total)))
    risk_sets.risk_means(sets, at, covariates, np.empty(len(at.risk)), means)
    return means


def expected_sums(sets: RiskSets, at: Likelihood, values: Floats) -> Floats:
    """Per row, the terms' `values` summed over the row's expected events. Rows of `values` are series."""
    sums = np.empty((len(values), len(at.risk)))
    risk_sets.exposures(sets, np.ascontiguousarray(values * at.hazard), at.running, sums)
    return sums * at.risk


def weighted_gram(vectors: Floats, weights: Floats) -> Floats:
    """Σ weight · v v' over the columns v, in pieces that stay in the cache."""
    gram = np.zeros((len(vectors), len(vectors)))
    step = max(1024, _VALUES_IN_CACHE // max(len(vectors), 1))
    roots = np.sqrt(np.maximum(weights, 0))
    for start in range(0, len(weights), step):
        piece = vectors[:, start : start + step] * roots[start : start + step]
        gram += piece @ piece.T
    return gram


def information(sets: RiskSets, at: Likelihood, covariates: Floats, means: Floats | None = None) -> Floats:
    means = risk_means(sets, at, covariates) if means is None else means
    return weighted_gram(covariates, at.expected) - weighted_gram(means, sets.term_weight)


def schoenfeld_residuals(sets: RiskSets, covariates: Floats, means: Floats) -> Floats:
    """Covariates × terms: the failing patient's value less the mean, averaged over Efron's ties."""
    first, tied = tie_groups(sets)
    averaged = np.repeat(np.add.reduceat(means, first, axis=1) / tied, tied, axis=1)
    return covariates[:, np.flatnonzero(sets.event_weight)] - averaged


def score_contributions(sets: RiskSets, at: Likelihood, covariates: Floats) -> Floats:
    """Covariates × rows: the weighted score residuals, which sum to the score."""
    means = risk_means(sets, at, covariates)
    contributions = expected_sums(sets, at, means) - covariates * at.expected
    events = np.flatnonzero(sets.event_weight)
    contributions[:, events] += sets.event_weight[events] * schoenfeld_residuals(sets, covariates, means)
    return contributions


def firth_score(sets: RiskSets, at: Likelihood, covariates: Floats, means: Floats, inverse: Floats) -> Floats:
    """The gradient of half the log determinant of the information, whose inverse is given.

    It is half the sum over terms of E[(x - m)' I⁻¹ (x - m) (x - m)], expanded into sums over rows.
    """
    leverage = np.einsum("jn,jn->n", covariates, inverse @ covariates)
    solved_means = inverse @ means
    cross = np.einsum("jn,jn->n", covariates, expected_sums(sets, at, solved_means))
    per_term = 2 * np.einsum("jt,jt->t", means, solved_means) - risk_means(sets, at, leverage[None])[0]
    return (covariates @ (at.expected * leverage - 2 * cross) + means @ (sets.term_weight * per_term)) / 2
