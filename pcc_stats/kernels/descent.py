"""The bookkeeping of a proximal Newton step for the elastic net. `cox.solver` strings it together."""

import math

from pcc_stats.arrays import Floats
from pcc_stats.kernels.jit import kernel
from pcc_stats.kernels.vectors import add_scaled, copy_into, dot

HISTORY = 8


@kernel
def assess(lam: float, beta: Floats, score: Floats, terms: Floats, gradient: Floats) -> tuple[float, float]:
    """The worst breach of the optimality conditions, and the penalty. Fills the smooth part's `gradient`.

    The objective is -log likelihood + λ Σ (lasso |β| + ridge β² / 2). The rows of `terms` are lasso,
    ridge, and the unit in which a gene's breach is measured.
    """
    worst = penalty = 0.0
    for j in range(len(beta)):
        lasso, ridge = lam * terms[0, j], lam * terms[1, j]
        gradient[j] = ridge * beta[j] - score[j]
        penalty += abs(beta[j]) * (lasso + ridge * abs(beta[j]) / 2)
        breach = abs(gradient[j]) - lasso if beta[j] == 0.0 else abs(gradient[j] + math.copysign(lasso, beta[j]))
        worst = max(worst, breach / terms[2, j])
    return worst, penalty


@kernel
def extrapolate(depth: int, history: Floats, move: Floats, lasso: Floats, beta: Floats) -> int:
    """Anderson's method: go from `beta` to the model's target, corrected by what earlier steps have shown.

    The rows of `move` are the step, its push (the model's Hessian × step) and the target. Slot `depth`
    of `history` (3 × HISTORY × genes) holds the previous move; earlier slots hold changes between
    moves, orthonormal under the Hessian. A depth of -1 is no history. Returns the new depth.
    """
    step, push, target = move[0], move[1], move[2]
    if depth >= 0:
        for part in range(3):
            add_scaled(history[part, depth], -1.0, move[part])
        for past in range(depth):
            overlap = dot(history[0, depth], history[1, past])
            for part in range(3):
                add_scaled(history[part, depth], -overlap, history[part, past])
        square = dot(history[0, depth], history[1, depth])
        if square > 1e-8 * dot(step, push) > 0.0:
            for part in range(3):
                add_scaled(history[part, depth], 1.0 / math.sqrt(square) - 1.0, history[part, depth])
        else:
            depth = -1
    depth = (depth + 1) % HISTORY
    for part in range(3):
        copy_into(history[part, depth], move[part])
    copy_into(beta, target)
    for past in range(depth):
        add_scaled(beta, -dot(step, history[1, past]), history[2, past])
    for j in range(len(beta)):
        if lasso[j] > 0.0 and beta[j] * target[j] <= 0.0:
            beta[j] = 0.0
    return depth
