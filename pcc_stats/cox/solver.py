"""Follows the elastic-net solution from one penalty to the next."""

import numpy as np
from scipy.linalg.lapack import dpotrf

from pcc_stats.arrays import Floats, Ints
from pcc_stats.kernels import descent
from pcc_stats.kernels.descent import Problem, WorkingSet
from pcc_stats.kernels.quadratic import DAMPING, Quadratic
from pcc_stats.kernels.risk_sets import RiskSets, blank_likelihood
from pcc_stats.kernels.screening import blank_screen, exceeding
from pcc_stats.survival import likelihood

_MOST_MODELS = 40
# A longer jump in λ is made in stages, or thousands of genes would enter at once.
_WIDEST_STAGE = 0.85


class PathSolver:
    """Holds the solution at the latest penalty, and the quadratic model that helps find the next.

    It begins at the fit `beta` of the unpenalised genes `free`: the solution from `lam_max` upwards.
    """

    def __init__(
        self, problem: Problem, sets: RiskSets, norm: Floats, free: Ints, beta: Floats, tolerance: float
    ) -> None:
        self.problem, self.sets, self.tolerance = problem, sets, tolerance
        self.predictor = problem.offset + beta @ problem.genes[free]
        self.loglik, self._now = likelihood.evaluate(sets, self.predictor)
        self._then = blank_likelihood(sets)
        self._earlier_residual = self._now.residual.copy()
        self._screen = blank_screen(norm, len(sets.weight))
        limit = problem.lasso.copy()
        limit[free] = np.inf
        exceeding(problem.genes, self._now.residual, limit, np.inf, self._screen)  # the first call scores every gene
        steepest = np.max(np.abs(self._screen.score) / problem.unit, where=np.isfinite(limit), initial=1e-12)
        self._lam = self._earlier_lam = self.lam_max = float(steepest)
        # Without a lasso part, no penalty is strong enough to keep the genes at zero.
        self._all_zero_from = self.lam_max if (limit >= problem.unit).all() else np.inf
        self.steps = self.models = 0
        self._build_model(self.lam_max, free, np.array([beta, beta]))

    def solution(self) -> tuple[Ints, Floats]:
        """The genes in the model and their standardised coefficients."""
        beta = self._work.beta[0, : self._work.size[0]]
        used = beta.nonzero()[0]
        return self._work.members[used], beta[used]

    def solve(self, lam: float) -> bool:
        """Move to a weaker penalty. Returns whether the optimality conditions were met."""
        if lam >= self._all_zero_from:
            return True
        while _WIDEST_STAGE * self._lam > max(lam, 1e-5 * self.lam_max):
            if not self._solve_near(_WIDEST_STAGE * self._lam, max(self.tolerance, 1e-2)):
                return False
        return self._solve_near(lam, self.tolerance)

    def _solve_near(self, lam: float, tolerance: float) -> bool:
        stride = self._earlier_lam - self._lam
        reach = min((self._lam - lam) / stride, 2.0) if stride > 0 and lam < self._lam else 0.0
        self._earlier_lam, self._lam = self._lam, lam
        # Below this, the rounding of the stored genes matters more than the solver.
        tolerance *= max(lam, 1e-6 * self.lam_max)
        room, size = len(self._work.members), self._work.size[0]
        if self._wasted_steps > self._steps_per_model or size + 8 + size // 20 > room < len(self.problem.lasso):
            self._renew(lam, 0)
        for _ in range(_MOST_MODELS):
            most_steps = int(min(8 + self._steps_per_model, 25))
            state = self.problem, self.sets, self._now, self._then, self._work, self._model, self._screen
            status, steps, self.loglik, waiting = descent.descend(
                lam, reach, self.loglik, tolerance, most_steps, *state
            )
            self.steps += steps
            self._wasted_steps += max(steps - 3, 0)
            if status == descent.CONVERGED:
                return True
            self._renew(lam, waiting)
            reach = -1.0
        return False

    def _renew(self, lam: float, waiting: int) -> None:
        """Drop the members that are far from entering, and take in the most urgent of those waiting."""
        work, size = self._work, self._work.size[0]
        members, beta = work.members[:size], work.beta[:, :size]
        kept = beta.any(axis=0) | (np.abs(work.score[0, :size]) >= 0.9 * lam * self.problem.lasso[members])
        new = self._screen.found[:waiting]
        new = new[
            np.argsort(self.problem.lasso[new] / np.abs(self._screen.score[new]), kind="stable")[: max(size, 100)]
        ]
        self._build_model(lam, np.append(members[kept], new), np.hstack([beta[:, kept], np.zeros((2, len(new)))]))

    def _build_model(self, lam: float, members: Ints, beta: Floats) -> None:
        """A working set of `members`, with its Hessian at the present coefficients."""
        self.models += 1
        support_first = np.argsort(beta[0] == 0, kind="stable")
        members, beta = members[support_first], beta[:, support_first]
        size, rank, rows, terms = (len(members), np.count_nonzero(beta[0]), len(self.predictor), len(self.sets.share))
        room = min(size + 60 + size // 3, len(self.problem.lasso))
        work = self._work = WorkingSet(
            np.zeros(room, np.int64),
            np.array([size]),
            self.problem.lasso.copy(),
            np.zeros((2, room)),
            np.zeros((2, room)),
            self._earlier_residual,
            self.predictor,
            np.empty((7, room)),
            np.empty((3, descent.HISTORY, room)),
            np.empty((2, rows)),
            np.empty(terms),
        )
        model = self._model = Quadratic(
            np.empty((room, room)),
            np.empty((room, room)),
            np.arange(room),
            np.zeros(room, bool),
            np.array([0]),
            np.empty((2, room)),
        )
        genes = self.problem.genes[members].astype(np.float64)
        work.members[:size], work.beta[:, :size], work.limit[members] = members, beta, np.inf
        work.score[:, :size] = genes @ self._now.residual, genes @ self._earlier_residual
        for then, now in zip(self._then, self._now, strict=True):
            then[:] = now

        hessian = likelihood.information(self.sets, self._then, genes)
        diagonal = hessian.reshape(-1)[:: size + 1]
        diagonal += lam * self.problem.ridge[members] + DAMPING * (np.abs(diagonal) + 1e-3)
        model.hessian[:size, :size] = hessian
        if rank:
            lower, failed = dpotrf(hessian[:rank, :rank].T, lower=True, clean=False)
            if not failed:  # otherwise the kernel builds the factor, with more damping where needed
                model.factor[:rank, :rank], model.factored[:rank], model.rank[0] = lower.T, True, rank

        # A new model pays off once the steps wasted on an old one cost as much. Both are counted in
        # the multiply-adds of a step, of which BLAS does about three at a time.
        model_cost = ((rows + terms) * size**2 / 2 + rank**3 / 6) / 3 + 30 * rows * size + 5e5
        self._steps_per_model = model_cost / (2 * rows * size + 2 * rank**2 + 60 * rows)
        self._wasted_steps = 0
