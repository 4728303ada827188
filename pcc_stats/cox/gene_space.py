"""A quadratic model of the likelihood, held as the Hessian of the working genes."""

import numpy as np
from scipy.linalg.lapack import dpotrf

from pcc_stats.arrays import Flags, Floats, Ints
from pcc_stats.cox.problem import Problem
from pcc_stats.kernels.quadratic import DAMPING, Quadratic, minimise
from pcc_stats.kernels.risk_sets import Likelihood
from pcc_stats.survival import likelihood


class GeneSpace:
    def __init__(self, problem: Problem, at: Likelihood, lam: float, members: Ints, active: Flags) -> None:
        """The model at the point `at`, where the `active` members are not zero."""
        self._problem, self._at, self._lam = problem, at, lam
        self._size, self._model = 0, _blank(len(members))
        genes = problem.genes if np.array_equal(members, np.arange(len(problem.genes))) else problem.genes[members]
        hessian = likelihood.information(problem.sets, at, genes, problem.n_jobs)
        self._place(members, hessian)
        if rank := np.count_nonzero(active):
            model, support = self._model, np.flatnonzero(active)
            lower, failed = dpotrf(hessian[support].take(support, axis=1).T, lower=True, clean=False, overwrite_a=True)
            if not failed:  # otherwise the kernel builds the factor, with more damping where needed
                model.factor[:rank, :rank], model.support[:rank] = lower.T, support
                model.factored[support], model.rank[0] = True, rank

    @property
    def cost_in_steps(self) -> float:
        """What a new model would cost. Work is counted in a step's multiply-adds; BLAS does several at once."""
        size, rows, terms = self._size, len(self._at.risk), len(self._at.total)
        building = ((rows + terms) * size**2 / 4 + size**3 / 6) / 4 + 12 * rows * size + 8e5
        return building / (2 * rows * size + 3 * size**2 + 100 * rows + 3e5)

    def extend(self, members: Ints) -> None:
        """Take in the members that were added at the end."""
        size, problem = self._size, self._problem
        if len(members) > len(self._model.support):
            smaller, self._model = self._model, _blank(len(members))
            for old, new in zip(smaller, self._model, strict=True):
                new[tuple(map(slice, old.shape))] = old
        pulled = likelihood.curvatures(problem.sets, self._at, problem.genes[members[size:]])
        rows = problem.products(members, pulled)
        self._model.hessian[: len(members), size : len(members)] = rows.T
        self._place(members, rows)

    def _place(self, members: Ints, rows: Floats) -> None:
        """Store the Hessian's rows for the newest members, with the ridge penalty on the diagonal."""
        old, size = self._size, len(members)
        diagonal = rows.reshape(-1)[old :: size + 1]
        diagonal += self._lam * self._problem.ridge[members[old:]] + DAMPING * (np.abs(diagonal) + 1e-3)
        self._model.hessian[old:size, :size], self._size = rows, size

    def minimise(self, beta: Floats, gradient: Floats, penalty: Floats, slack: Floats) -> Floats:
        """The step to the model's minimum, the Hessian times that step, and the minimum."""
        move = np.empty((3, len(beta)))
        minimise(self._model, beta, gradient, penalty, slack, move)
        return move


def _blank(size: int) -> Quadratic:
    room = size + 60 + size // 4
    squares = np.empty((room, room)), np.empty((room, room))
    return Quadratic(*squares, np.arange(room), np.zeros(room, bool), np.array([0]), np.empty((2, room)))
