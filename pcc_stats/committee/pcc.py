"""The personalised committee classifier."""

from typing import Any

import numpy as np
import pandas as pd

from pcc_stats.arrays import Floats, Ints, read_only
from pcc_stats.committee.classifier import Classifier, inverse_range
from pcc_stats.committee.graph import Distances, adjacency, nearest_neighbours, walk_from_all
from pcc_stats.committee.pool import Neighbourhoods, Pool, train_pool
from pcc_stats.errors import InputError, warn_convergence
from pcc_stats.inputs import Training, as_labels, as_matrix, options
from pcc_stats.kernels import committee
from pcc_stats.parallel import map_threads
from pcc_stats.results import one_row, record

PAPER_CUTOFFS = (1e-3, 5e-4, 2e-4, 1e-4, 5e-5)


@record
class Committee(Classifier):
    """The score is the committee's mean probability of the positive class. `tidy()` lists the pool."""

    title = "Personalised committee classifier"

    committee_size: int
    k: int
    restart: float
    cutoffs: Floats
    symmetric: bool
    C: float
    scaling: str
    _pool: Pool
    _neighbours: Ints  # patients × cutoffs
    _distances: Distances
    _n_jobs: int | None

    @property
    def converged(self) -> bool:
        return self._pool.converged

    @property
    def n_models(self) -> int:
        return len(self._pool.patient)

    def _seats(self, values: Floats, size: int) -> Ints:
        """Per patient, the best `size` models: of the nearest patients, and among equals the most confident."""
        by_confidence = np.argsort(-self._pool.table[:, committee.CONFIDENCE], kind="stable")
        distances = self._distances.of(values)[:, self._pool.patient[by_confidence]]
        # Non-negative floats order as their bits do, which leaves room below for the tie-break.
        keys = distances.view(np.uint32).astype(np.int64) << 32 | np.arange(self.n_models)
        best = np.sort(np.partition(keys, size - 1, axis=1)[:, :size], axis=1)
        return by_confidence[best & 0xFFFFFFFF]

    def _votes(self, values: Floats, size: int) -> Floats:
        """Patients × seats: the probability that each member of their committee gives."""
        votes = np.empty((len(values), min(size, self.n_models)))

        def fill(rows: slice) -> None:
            block = np.array(values[rows], order="C")
            seats = np.ascontiguousarray(self._seats(block, votes.shape[1]))
            committee.vote(block, seats, self._pool.weights, self._pool.table, votes[rows])

        map_threads(fill, self._distances.blocks(len(values)), self._n_jobs, "predict")
        return votes

    @property
    def _cut(self) -> float:
        return float(np.nextafter(0.5, 1))

    def _judge(self, values: Floats) -> tuple[Floats, Floats]:
        probability = self._votes(values, self.committee_size).mean(axis=1)
        return probability, probability

    def tidy(self) -> pd.DataFrame:
        """Per model: its patient, cutoff and neighbours, and the probability it gave that patient's true class."""
        pool = self._pool
        columns = {
            "patient": self.training.patients.ids[self.labels.known][pool.patient],
            "cutoff": self.cutoffs[pool.cutoff],
            "neighbours": self._neighbours[pool.patient, pool.cutoff],
            "confidence": pool.table[:, committee.CONFIDENCE],
        }
        return pd.DataFrame(columns)

    def _headline(self) -> pd.DataFrame:
        kept = np.bincount(self._pool.cutoff, minlength=len(self.cutoffs))
        return pd.DataFrame(
            {"cutoff": self.cutoffs, "mean_neighbours": self._neighbours.mean(axis=0), "models_kept": kept}
        )

    def glance(self) -> pd.DataFrame:
        return one_row(
            **self._sizes(),
            models=self.n_models,
            candidates=self._neighbours.size,
            committee_size=min(self.committee_size, self.n_models),
            k=self.k,
            restart=self.restart,
            C=self.C,
            scaling=self.scaling,
            converged=self.converged,
        )


def pcc(
    X: Any,
    labels: Any,
    *,
    horizon: float | None = None,
    positive: Any = None,
    committee_size: int = 300,
    k: int = 3,
    restart: float = 0.7,
    cutoffs: Any = PAPER_CUTOFFS,
    symmetric: bool = True,
    C: float = 1.0,
    scaling: str = "model",
    n_jobs: int | None = None,
) -> Committee:
    """Fit the PC-classifier of Jahid et al. (2014).

    Patients are linked to their `k` nearest. For each patient and each of `cutoffs`, an SVM is
    trained on those whom a random walk with `restart` reaches with a higher probability. It is kept
    if it classifies that patient correctly, and then trained again with them. A new patient's score
    is the mean probability from the `committee_size` models of the nearest training patients.

    `labels`, `horizon` and `positive` are as in `svm`. Each model scales genes to its own patients'
    range, or with `scaling="shared"` to that of all. `X` is used as it is; the paper's preparation
    is `pipeline(top_variance(1500), zscore_patients(), pcc)`.

    >>> import pcc_stats as ps
    >>> train, test = ps.datasets.simulate(120, 100, seed=1), ps.datasets.simulate(30, 100, seed=2)
    >>> bool(pcc(train.X, train.y, horizon=5).predict(test.X).between(0, 1).all())
    True
    """
    committee_size, C = options.count(committee_size, "committee_size"), options.positive(C, "C")
    scaling = options.choice(scaling, "scaling", ["model", "shared"])
    limits = np.unique(options.non_negative_numbers(cutoffs, "cutoffs"))[::-1]
    matrix = as_matrix(X, labels=labels)
    outcome = as_labels(labels, matrix.patients, horizon, positive)
    values = read_only(np.ascontiguousarray(matrix.values if outcome.known.all() else matrix.values[outcome.known]))

    distances = Distances.to(values)
    links = adjacency(nearest_neighbours(values, distances, k, n_jobs), symmetric)
    near = Neighbourhoods.of(walk_from_all(links, restart, limits[-1], n_jobs), limits)
    sign = np.where(outcome.positive[outcome.known], 1.0, -1.0)
    pool = train_pool(values, sign, near, inverse_range(values) if scaling == "shared" else np.empty(0), C, n_jobs)
    if not len(pool.patient):
        cause = (
            "no model classified its own patient correctly" if near.sizes.any() else "no neighbour passes the cutoffs"
        )
        raise InputError(f"The committee is empty: {cause}. Lower restart or the cutoffs, or add patients.")
    if not pool.converged:
        warn_convergence("Some of the committee's SVMs did not converge. Lower C.")
    return Committee(
        training=Training.of(matrix),
        labels=outcome,
        horizon=horizon,
        committee_size=committee_size,
        k=k,
        restart=restart,
        cutoffs=limits,
        symmetric=bool(symmetric),
        C=C,
        scaling=scaling,
        _pool=pool,
        _neighbours=near.sizes,
        _distances=distances,
        _n_jobs=n_jobs,
    )
