"""A quadratic with a lasso penalty, minimised exactly.

Coordinate descent moves coefficients off zero. Alone it would then need thousands of sweeps on
correlated genes, so the non-zero coefficients are solved together, through a Cholesky factor that is
updated as they come and go.
"""

import math
from typing import NamedTuple

from pcc_stats.arrays import Flags, Floats, Ints
from pcc_stats.kernels.jit import helper, kernel
from pcc_stats.kernels.vectors import add_scaled, copy_into, dot

# Added to the diagonal, relative to it, so that duplicate genes leave the matrix positive definite.
DAMPING = 1e-9


class Quadratic(NamedTuple):
    """Arrays have room for more coefficients than are in use."""

    hessian: Floats  # (room × room)
    factor: Floats  # (room × room) upper triangular R, with R'R the Hessian of the support
    support: Ints  # (room) the coefficients in the factor, in its order
    factored: Flags  # (room) whether each coefficient is among them
    rank: Ints  # (1) how many there are
    scratch: Floats  # (2 × room)


@helper
def _solve_transposed(factor: Floats, rank: int, vector: Floats) -> None:
    for i in range(rank):
        vector[i] /= factor[i, i]
        add_scaled(vector[i + 1 : rank], -vector[i], factor[i, i + 1 : rank])


@helper
def _append(model: Quadratic, new: int) -> None:
    rank, column = model.rank[0], model.scratch[0]
    for i in range(rank):
        column[i] = model.hessian[new, model.support[i]]
    _solve_transposed(model.factor, rank, column)
    pivot = model.hessian[new, new]
    for i in range(rank):
        model.factor[i, rank] = column[i]
        pivot -= column[i] * column[i]
    floor = DAMPING * model.hessian[new, new]
    if pivot < floor:
        model.hessian[new, new] += floor - pivot
        pivot = floor
    model.factor[rank, rank] = math.sqrt(pivot)
    model.support[rank] = new
    model.factored[new] = True
    model.rank[0] = rank + 1


@helper
def _remove(model: Quadratic, place: int) -> None:
    """Drop a column of the factor, and rotate pairs of rows to make it triangular again."""
    factor, rank = model.factor, model.rank[0] - 1
    model.factored[model.support[place]] = False
    model.rank[0] = rank
    for i in range(rank + 1):
        row = factor[i, place if i <= place else i - 1 : rank + 1]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(place, rank):
        model.support[i] = model.support[i + 1]
        upper, lower = factor[i, i:rank], factor[i + 1, i:rank]
        length = math.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        cosine, sine = upper[0] / length, lower[0] / length
        for j in range(len(upper)):
            upper[j], lower[j] = cosine * upper[j] + sine * lower[j], cosine * lower[j] - sine * upper[j]


@helper
def _solve_support(model: Quadratic, beta: Floats, slope: Floats, penalty: Floats) -> bool:
    """Move the support towards its minimum. Returns False if a coefficient reached zero on the way."""
    factor, support, rank = model.factor, model.support, model.rank[0]
    step, moved = model.scratch[0], model.scratch[1]
    for i in range(rank):
        j = support[i]
        step[i] = -slope[j] - math.copysign(penalty[j], beta[j])
    _solve_transposed(factor, rank, step)
    length, blocking = 1.0, -1
    for i in range(rank - 1, -1, -1):
        step[i] = (step[i] - dot(factor[i, i + 1 : rank], step[i + 1 : rank])) / factor[i, i]
        j = support[i]
        if penalty[j] > 0.0 and beta[j] * step[i] < 0.0 and -beta[j] / step[i] <= length:
            length, blocking = -beta[j] / step[i], j
    for j in range(len(beta)):
        moved[j] = 0.0
    for i in range(rank):
        j = support[i]
        slope[j] -= length * (slope[j] + math.copysign(penalty[j], beta[j]))
        moved[j] = length * step[i]
        beta[j] = 0.0 if j == blocking else beta[j] + moved[j]
    for j in range(len(beta)):
        if not model.factored[j]:
            slope[j] += dot(model.hessian[j, : len(beta)], moved)
    return blocking < 0


@kernel
def minimise(model: Quadratic, start: Floats, gradient: Floats, penalty: Floats, slack: Floats, move: Floats) -> None:
    """From `start`, where the quadratic has that `gradient`, find the step, its push and the minimum.

    Those are the rows of `move`; the push is the Hessian times the step. A zero coefficient stays
    put while its slope exceeds its `penalty` by no more than its `slack`.
    """
    size, slope, beta = len(start), move[1], move[2]
    copy_into(slope, gradient)
    copy_into(beta, start)
    for _ in range(20 + 4 * size):
        for place in range(model.rank[0] - 1, -1, -1):
            if beta[model.support[place]] == 0.0:
                _remove(model, place)
        for j in range(size):
            if beta[j] != 0.0 and not model.factored[j]:
                _append(model, j)
        # Settling the support first keeps out coefficients that would only have to leave again.
        if _solve_support(model, beta, slope, penalty):
            entered = 0
            for j in range(size):
                excess = abs(slope[j]) - penalty[j]
                if beta[j] == 0.0 and excess > slack[j]:
                    beta[j] = -math.copysign(excess, slope[j]) / model.hessian[j, j]
                    add_scaled(slope, beta[j], model.hessian[j, :size])
                    entered += 1
            if not entered:
                break
    for j in range(size):
        move[0, j] = beta[j] - start[j]
        slope[j] -= gradient[j]
