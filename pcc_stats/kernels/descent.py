"""The Cox lasso and elastic net at one penalty, by proximal Newton steps on a working set of genes.

Each step minimises a quadratic model of the likelihood. The model's Hessian is that of an earlier
point, often an earlier penalty: gradients are always exact, so this affects only the number of steps,
and Anderson's extrapolation wins most of those back.
"""

import math
from typing import NamedTuple

import numpy as np

from pcc_stats.arrays import Floats, Ints, Singles
from pcc_stats.kernels.jit import helper, kernel
from pcc_stats.kernels.quadratic import DAMPING, Quadratic, minimise
from pcc_stats.kernels.risk_sets import Likelihood, RiskSets, log_likelihood, mean_at_risk, sum_exposure
from pcc_stats.kernels.screening import Screen, exceeding
from pcc_stats.kernels.vectors import add_scaled, copy_into, dot

CONVERGED, SLOW, CROWDED = range(3)
HISTORY = 6
_MOST_RETREATS = 20
# Genes this close to entering join the working set, since the next step may bring them in.
NEARLY = 0.98


class Problem(NamedTuple):
    """Minimise -log likelihood + λ Σ (lasso |β| + ridge β² / 2)."""

    genes: Singles  # (genes × rows) standardised
    offset: Floats  # (rows)
    lasso: Floats  # (genes) infinite for a gene that is left out
    ridge: Floats  # (genes)
    unit: Floats  # (genes) what a breach of the optimality conditions is measured against, per λ


class WorkingSet(NamedTuple):
    """Row 0 of `beta` and `score` is the present point; row 1 is the solution before it."""

    members: Ints  # (room) genes
    size: Ints  # (1)
    limit: Floats  # (genes) as `lasso`, but infinite for members, which need no screening
    beta: Floats  # (2 × room)
    score: Floats  # (2 × room) the gradient of the log likelihood
    earlier_residual: Floats  # (rows)
    predictor: Floats  # (rows)
    vectors: Floats  # (7 × room) scratch space
    history: Floats  # (3 × HISTORY × room) for Anderson's extrapolation
    row_scratch: Floats  # (2 × rows)
    term_scratch: Floats  # (terms)


@helper
def _admit(
    gene: int, lam: float, problem: Problem, sets: RiskSets, then: Likelihood, work: WorkingSet, model: Quadratic
) -> None:
    """Add a gene to the working set, with its row of the Hessian at the model's own point, `then`."""
    values, means, pulled = problem.genes[gene], work.term_scratch, work.row_scratch[1]
    mean_at_risk(sets, then, values, work.row_scratch[0], means)
    for term in range(len(means)):
        means[term] *= then.hazard[term]
    sum_exposure(sets, means, then.running, pulled)
    for row in range(len(pulled)):
        pulled[row] = then.expected[row] * values[row] - then.risk[row] * pulled[row]
    new = work.size[0]
    work.members[new], work.limit[gene], work.size[0] = gene, math.inf, new + 1
    work.beta[0, new] = work.beta[1, new] = 0.0
    work.score[1, new] = dot(values, work.earlier_residual)
    for j in range(new + 1):
        model.hessian[new, j] = model.hessian[j, new] = dot(problem.genes[work.members[j]], pulled)
    model.hessian[new, new] += lam * problem.ridge[gene] + DAMPING * (abs(model.hessian[new, new]) + 1e-3)
    model.factored[new] = False


@helper
def _extrapolate(depth: int, history: Floats, step: Floats, push: Floats, target: Floats) -> int:
    """Anderson's method: correct `target` by the mix of past changes that best cancels `step`.

    Slot `depth` holds the previous step, its `push` (Hessian × step) and its target. Earlier slots
    hold changes in those three, orthonormal under the Hessian. Returns the new depth.
    """
    size = len(step)
    steps, pushes, targets = history[0], history[1], history[2]
    if depth >= 0:
        for j in range(size):
            steps[depth, j] -= step[j]
            pushes[depth, j] -= push[j]
            targets[depth, j] -= target[j]
        for past in range(depth):
            overlap = dot(steps[depth, :size], pushes[past])
            for part in range(3):
                add_scaled(history[part, depth], -overlap, history[part, past, :size])
        square = dot(steps[depth, :size], pushes[depth])
        if square > 1e-8 * dot(step, push) > 0.0:
            for part in range(3):
                add_scaled(history[part, depth], 1.0 / math.sqrt(square) - 1.0, history[part, depth, :size])
        else:
            depth = -1
    depth = (depth + 1) % HISTORY
    copy_into(steps[depth], step)
    copy_into(pushes[depth], push)
    copy_into(targets[depth], target)
    for past in range(depth):
        add_scaled(target, -dot(step, pushes[past]), targets[past, :size])
    return depth


@helper
def _continue_line(present: Floats, earlier: Floats, reach: float) -> None:
    for i in range(len(present)):
        present[i], earlier[i] = present[i] + reach * (present[i] - earlier[i]), present[i]


@helper
def _penalty(lam: float, problem: Problem, members: Ints, beta: Floats) -> float:
    total = 0.0
    for j in range(len(beta)):
        if beta[j] != 0.0:
            total += abs(beta[j]) * (problem.lasso[members[j]] + problem.ridge[members[j]] * abs(beta[j]) / 2)
    return lam * total


@kernel
def descend(
    lam: float,
    reach: float,
    loglik: float,
    tolerance: float,
    most_steps: int,
    problem: Problem,
    sets: RiskSets,
    now: Likelihood,
    then: Likelihood,
    work: WorkingSet,
    model: Quadratic,
    screen: Screen,
) -> tuple[int, int, float, int]:
    """Improve `work.beta` until no gene breaches its optimality condition by `tolerance` × its unit.

    `loglik`, `now`, and the scores and predictor in `work` match its coefficients, on entry and on
    return. For a new penalty, `reach` is how far to continue the line through the last two solutions;
    to resume the same penalty it is negative. SLOW and CROWDED ask the caller for a new model, with a
    fresh Hessian and more room. Returns the status, the steps taken, the log likelihood, and how many
    genes of `screen.found` are waiting to join.
    """
    genes, members, beta, score = problem.genes, work.members, work.beta[0], work.score[0]
    gradient, penalty, slack, slope = work.vectors[0], work.vectors[1], work.vectors[2], work.vectors[3]
    start, target, step = work.vectors[4], work.vectors[5], work.vectors[6]
    size, steps, guessing = work.size[0], 0, reach >= 0.0
    depth = int(np.int64(-1))  # a literal would make Numba compile `_extrapolate` twice
    best = _penalty(lam, problem, members, beta[:size]) - loglik
    for j in range(size):
        start[j] = beta[j]
    if guessing:
        # Coefficients, scores and residuals move together, so the first step needs no evaluation.
        _continue_line(beta[:size], work.beta[1], reach)
        _continue_line(score[:size], work.score[1], reach)
        _continue_line(now.residual, work.earlier_residual, reach)

    while True:
        met = not guessing
        for j in range(size):
            gene = members[j]
            gradient[j] = lam * problem.ridge[gene] * beta[j] - score[j]
            penalty[j], slack[j] = lam * problem.lasso[gene], tolerance * problem.unit[gene] / 4
            breach = abs(gradient[j]) - penalty[j]
            if beta[j] != 0.0:
                breach = abs(gradient[j] + math.copysign(penalty[j], beta[j]))
            met &= breach <= 4 * slack[j]
        if guessing or met:
            count = exceeding(genes, now.residual, work.limit, lam if met else lam * NEARLY, screen)
            if met and (count == 0 or size + count > len(members)):
                return CROWDED if count else CONVERGED, steps, loglik, count
            for place in range(min(count, len(members) - size)):
                gene = screen.found[place]
                _admit(gene, lam, problem, sets, then, work, model)
                score[size], gradient[size], start[size] = screen.score[gene], -screen.score[gene], 0.0
                penalty[size], slack[size] = lam * problem.lasso[gene], tolerance * problem.unit[gene] / 4
                size, depth = size + 1, -1
        elif steps >= most_steps:
            return SLOW, steps, loglik, 0

        for j in range(size):
            target[j], slope[j] = beta[j], gradient[j]
        minimise(model, target[:size], slope[:size], penalty, slack)
        for j in range(size):
            step[j], beta[j] = target[j] - beta[j], target[j]
            slope[j] -= gradient[j]
        if not guessing:
            depth = _extrapolate(depth, work.history, step[:size], slope[:size], beta[:size])
        for j in range(size):
            if penalty[j] > 0.0 and beta[j] * target[j] <= 0.0:
                beta[j] = 0.0

        # Short of a decrease, fall back to the model's own step, then to ever less of it, then to none.
        for retreat in range(0 if depth > 0 else 1, _MOST_RETREATS + 2):
            copy_into(work.predictor, problem.offset)
            for j in range(size):
                if beta[j] != 0.0:
                    add_scaled(work.predictor, beta[j], genes[members[j]])
            loglik = log_likelihood(sets, work.predictor, now)
            objective = _penalty(lam, problem, members, beta[:size]) - loglik
            if objective <= best + 1e-12 * abs(best) or retreat > _MOST_RETREATS:
                break
            length, depth = 1.0 / (1 << retreat), -1
            for j in range(size):
                beta[j] = start[j] + length * (target[j] - start[j]) if retreat < _MOST_RETREATS else start[j]
        for j in range(size):
            start[j], score[j] = beta[j], dot(genes[members[j]], now.residual)
        steps, best, guessing = steps + 1, objective, False
        if retreat > 3:
            most_steps = 0  # the model is poor
