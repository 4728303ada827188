"""Maximum partial likelihood by Newton's method, plain or with Firth's penalty."""

from dataclasses import dataclass

import numpy as np

from pcc_stats.arrays import Flags, Floats
from pcc_stats.kernels.risk_sets import Likelihood, RiskSets, blank_likelihood
from pcc_stats.survival import likelihood

_MOST_ITERATIONS = 60
_RELATIVE_CHANGE = 1e-9  # R's rule, so that both stop at the same iterate
_ALIASED = 1e-11


@dataclass(frozen=True, eq=False)
class Point:
    """The objective and its derivatives at some coefficients."""

    beta: Floats
    objective: float  # the log partial likelihood, plus Firth's penalty if used
    score: Floats
    information: Floats
    at: Likelihood

    def only(self, kept: Flags) -> "Point":
        return Point(self.beta[kept], self.objective, self.score[kept], self.information[np.ix_(kept, kept)], self.at)

    def step(self, free: Flags | None = None) -> Floats:
        free = np.ones(len(self.beta), bool) if free is None else free
        step = np.zeros(len(self.beta))
        step[free] = invert(self.information[np.ix_(free, free)]) @ self.score[free]
        return step


def invert(information: Floats) -> Floats:
    """The inverse, floored so that a direction without information has a huge variance."""
    values, vectors = np.linalg.eigh(information)
    return (vectors / np.maximum(values, 1e-15 * values.max(initial=1.0))) @ vectors.T


@dataclass(frozen=True, eq=False)
class Objective:
    sets: RiskSets
    covariates: Floats  # standardised, one per row
    offset: Floats
    firth: bool = False

    def at(self, beta: Floats, into: Likelihood | None = None) -> Point:
        value, at = likelihood.evaluate(self.sets, self.offset + beta @ self.covariates, into)
        if not np.isfinite(value):
            return Point(beta, -np.inf, np.zeros(len(beta)), np.eye(len(beta)), at)
        information = likelihood.information(self.sets, at, self.covariates)
        score = self.covariates @ at.residual
        if self.firth:
            sign, log_determinant = np.linalg.slogdet(information)
            value += log_determinant / 2 if sign > 0 else -np.inf
            score += likelihood.firth_score(self.sets, at, self.covariates, invert(information))
        return Point(beta, value, score, information, at)

    def maximise(self, start: Point, free: Flags | None = None) -> tuple[Point, int, bool]:
        """The best point, the iterations used and whether they converged. Only `free` coefficients move."""
        if self.firth:
            return self._maximise_penalised(start, free)
        best, trial, halvings = start, start.beta + start.step(free), 0
        scratch = blank_likelihood(self.sets)  # only the last point's is needed afterwards
        for iteration in range(1, _MOST_ITERATIONS + 1):
            point = self.at(trial, scratch)
            gain = point.objective - best.objective
            if abs(gain) <= _RELATIVE_CHANGE * max(abs(best.objective), 1e-3) and not halvings:
                return point, iteration, True
            if gain < 0:
                halvings += 1
                trial = (trial + halvings * best.beta) / (halvings + 1)
            else:
                best, trial, halvings = point, point.beta + point.step(free), 0
        return self.at(best.beta), _MOST_ITERATIONS, False

    def _maximise_penalised(self, start: Point, free: Flags | None) -> tuple[Point, int, bool]:
        """The information omits the penalty's curvature, so BFGS learns it from the steps."""
        from scipy.optimize import minimize

        free = np.ones(len(start.beta), bool) if free is None else free
        if not free.any():
            return start, 0, True
        # In these coordinates the starting information is the identity.
        values, vectors = np.linalg.eigh(start.information[np.ix_(free, free)])
        basis = np.eye(len(free))[:, free] @ (vectors / np.sqrt(np.maximum(values, 1e-3 * values.max())))

        def loss(move: Floats) -> tuple[float, Floats]:
            point = self.at(start.beta + basis @ move)
            return min(start.objective - point.objective, 1e10), -point.score @ basis

        found = minimize(loss, np.zeros(free.sum()), jac=True, method="BFGS", options={"gtol": 1e-8})
        return self.at(start.beta + basis @ found.x), found.nit, bool(np.abs(found.jac).max() < 1e-4)

    def profile(self, best: Point, term: int, value: float) -> float:
        """Twice the fall in the objective when one coefficient is held at `value`."""
        beta, free = best.beta.copy(), np.arange(len(best.beta)) != term
        beta[term] = value
        start = self.at(beta)
        if not np.isfinite(start.objective):
            return 1e10
        return 2 * (best.objective - self.maximise(start, free)[0].objective)

    def profile_limit(self, best: Point, term: int, reach: float, statistic: float) -> float:
        """Where the profile has fallen by `statistic`, searching outwards in steps of `reach`."""
        from scipy.optimize import brentq

        def excess(value: float) -> float:
            # On the root scale the profile is nearly a straight line.
            return np.sqrt(max(self.profile(best, term, value), 0)) - np.sqrt(statistic)

        inner = best.beta[term]
        for _ in range(30):
            if excess(inner + reach) > 0:
                return brentq(excess, inner, inner + reach, xtol=1e-8)
            inner, reach = inner + reach, 1.5 * reach
        return np.copysign(np.inf, reach)


def identifiable(information: Floats, events: float) -> Flags:
    """The covariates that, taken in order, are not combinations of earlier ones within risk sets."""
    remaining, kept = information.copy(), np.zeros(len(information), bool)
    for j in range(len(kept)):
        kept[j] = remaining[j, j] > _ALIASED * events
        if kept[j]:
            remaining[j + 1 :, j + 1 :] -= np.outer(remaining[j + 1 :, j], remaining[j, j + 1 :] / remaining[j, j])
    return kept


def diverging(best: Point, covariates: Floats) -> Flags:
    """Coefficients on their way to infinity.

    At a finite optimum the next Newton step is negligible. Where a covariate separates the events,
    every step adds about one to the gap in the linear predictor, however many were taken.
    """
    step = np.abs(best.step())
    suspect = step > 1e-6
    suspect[suspect] = step[suspect] * np.ptp(covariates[suspect], axis=1) > 0.05
    return suspect
