"""One linear SVM with its Platt scaling, on arrays."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from pcc_stats.arrays import Floats
from pcc_stats.committee.classifier import inverse_range
from pcc_stats.errors import warn_convergence
from pcc_stats.kernels.platt import platt
from pcc_stats.kernels.smo import bias, smo
from pcc_stats.parallel import single_threaded_blas

DEFAULT_TOLERANCE = 1e-6
_MOST_STEPS = 20_000_000
_LARGEST_WHOLE_GRAM = 4000
_BLOCK = 256


class Machine(NamedTuple):
    coef: Floats  # on the scale of the input
    intercept: float
    platt: tuple[float, float]
    scaled_coef: Floats
    dual: Floats  # label × alpha
    converged: bool

    def decide(self, values: Floats) -> Floats:
        return values @ self.coef + self.intercept

    def chance(self, decisions: Floats) -> Floats:
        return expit(self.platt[0] * decisions + self.platt[1])

    def probability(self, values: Floats) -> Floats:
        return self.chance(self.decide(values))


def fit_machine(
    values: Floats, sign: Floats, cost: Floats | float, scaling: str = "minmax", tol: float = DEFAULT_TOLERANCE
) -> Machine:
    """`sign` is ±1, and may hold one class only."""
    centre, factor, sign = values.mean(axis=0), inverse_range(values), np.array(sign)
    if scaling != "minmax":
        factor[factor > 0] = 1 if scaling == "none" else 1 / values[:, factor > 0].std(axis=0, ddof=1)
    scaled = values - centre
    scaled *= factor
    low, high = np.minimum(sign * cost, 0), np.maximum(sign * cost, 0)
    with single_threaded_blas:
        dual, converged = _solve(scaled, sign, low, high, tol)
        weight = dual @ scaled
        margin = scaled @ weight
    if not converged:
        warn_convergence("The SVM did not converge. Scale the genes, or lower C.")
    intercept, coef = bias(low, high, dual, sign - margin), weight * factor
    return Machine(
        coef, intercept - float(centre @ coef), platt(margin + intercept, sign, tol), weight, dual, converged
    )


def _solve(scaled: Floats, sign: Floats, low: Floats, high: Floats, tol: float) -> tuple[Floats, bool]:
    """SMO on all patients at once or, where their Gram matrix would be large, on blocks of them."""
    dual, slope, squares = np.zeros(len(sign)), sign.copy(), np.einsum("ij,ij->i", scaled, scaled)
    # With few genes, most patients are never support vectors, and their rows of the matrix never needed.
    if len(sign) <= min(_LARGEST_WHOLE_GRAM, 1000 + 20 * scaled.shape[1]):
        return dual, smo(scaled @ scaled.T, squares, low, high, dual, slope, tol, _MOST_STEPS) >= 0
    block, budget = np.empty(0, np.int64), _MOST_STEPS
    while budget > 0:
        rising, falling = np.where(dual < high, -slope, np.inf), np.where(dual > low, slope, np.inf)
        gap = -rising.min() - falling.min()
        if gap <= tol:
            return dual, True
        # The worst offenders on each side join those of the last block that are still undecided.
        worst = [np.argpartition(side, _BLOCK // 2)[: _BLOCK // 2] for side in (rising, falling)]
        undecided = block[(dual[block] > low[block]) & (dual[block] < high[block])][:_LARGEST_WHOLE_GRAM]
        block = np.unique(np.concatenate([*worst, undecided]))
        rows, improved = scaled[block], dual[block]
        steps = smo(
            rows @ rows.T,
            squares[block],
            low[block],
            high[block],
            improved,
            slope[block],
            max(tol / 2, gap / 10),
            budget,
        )
        budget = budget - steps - 1 if steps > 0 else 0
        slope -= scaled @ ((improved - dual[block]) @ rows)
        dual[block] = improved
    return dual, False
