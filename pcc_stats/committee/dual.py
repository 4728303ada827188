"""The linear SVM's dual problem, for any number of patients. `kernels.smo` states it."""

import numpy as np
from scipy.linalg.lapack import dposv

from pcc_stats.arrays import Floats
from pcc_stats.kernels.smo import smo

_MOST_STEPS = 20_000_000
_MOST_AT_ONCE, _BLOCK = 600, 256
_LARGEST_GRAM = 4000
_MOST_NEWTON_STEPS = 30


def solve_dual(scaled: Floats, sign: Floats, low: Floats, high: Floats, tol: float) -> tuple[Floats, bool]:
    """The dual variables, and whether they converged: for all patients at once, or for a block at a time."""
    patients, genes = scaled.shape
    dual, slope = np.zeros(patients), sign.copy()
    if patients <= min(_MOST_AT_ONCE + genes, _LARGEST_GRAM):
        return dual, _improve(scaled @ scaled.T, low, high, dual, slope, tol, _MOST_STEPS) >= 0
    # With few genes, most patients are never support vectors, and their rows of the Gram matrix never needed.
    block, budget = np.empty(0, np.int64), _MOST_STEPS
    while budget > 0:
        rising, falling = np.where(dual < high, -slope, np.inf), np.where(dual > low, slope, np.inf)
        gap = -rising.min() - falling.min()
        if gap <= tol:
            return dual, True
        # The worst offenders on each side join those of the last block that are still undecided.
        worst = [np.argpartition(side, _BLOCK // 2)[: _BLOCK // 2] for side in (rising, falling)]
        undecided = block[(dual[block] > low[block]) & (dual[block] < high[block])][:_LARGEST_GRAM]
        block = np.unique(np.concatenate([*worst, undecided]))
        rows, improved = scaled[block], dual[block]
        steps = _improve(rows @ rows.T, low[block], high[block], improved, slope[block], max(tol / 2, gap / 10), budget)
        budget = budget - steps - 1 if steps > 0 else 0
        slope -= scaled @ ((improved - dual[block]) @ rows)
        dual[block] = improved
    return dual, False


def _improve(gram: Floats, low: Floats, high: Floats, dual: Floats, slope: Floats, tol: float, budget: int) -> int:
    """As `smo`, which crawls when the genes say little about a rare class. Newton's steps then take turns with it."""
    diagonal, turn = gram.diagonal().copy(), 10 * len(dual)
    for spent in range(0, budget, turn):
        if (steps := smo(gram, diagonal, low, high, dual, slope, tol, turn)) >= 0:
            return spent + steps
        for _ in range(_MOST_NEWTON_STEPS):
            if not _newton_step(gram, low, high, dual, slope):
                break
    return -1


def _newton_step(gram: Floats, low: Floats, high: Floats, dual: Floats, slope: Floats) -> bool:
    """Move the variables that are between their bounds towards their optimum. Returns whether a bound stopped them."""
    free = np.flatnonzero((dual > low) & (dual < high))
    if len(free) < 3:
        return False
    own = gram[np.ix_(free, free)]
    damped = own + 1e-9 * own.diagonal().mean() * np.eye(len(free))
    _, solved, failed = dposv(damped, np.array([slope[free] - slope[free].mean(), np.ones(len(free))]).T)
    if failed:
        return False
    move = solved[:, 0] - solved[:, 1] * (solved[:, 0].sum() / solved[:, 1].sum())
    move -= move.mean()  # the variables must keep their sum
    gain, limit = slope[free] @ move, np.where(move > 0, high[free], low[free])
    if not gain > 0:
        return False
    room = np.divide(limit - dual[free], move, out=np.full(len(free), np.inf), where=move != 0)
    length = min(room.min(), gain / max(move @ own @ move, 1e-200))
    slope -= length * move @ gram[free]
    dual[free] = np.where(room <= length, limit, dual[free] + length * move)
    return bool(length == room.min())
