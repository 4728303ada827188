"""Training the pool of personalised models."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pcc_stats.arrays import Floats, Ints
from pcc_stats.kernels import committee
from pcc_stats.parallel import chunks, map_threads

_TOLERANCE = 1e-6
_PATIENTS_PER_TASK = 16


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """Per patient: themselves and then their neighbours, likeliest first, and how many pass each cutoff."""

    members: list[Ints]
    sizes: Ints  # patients × cutoffs

    @classmethod
    def of(cls, walk: sparse.csr_array, cutoffs: Floats) -> "Neighbourhoods":
        n = walk.shape[0]
        patient = np.repeat(np.arange(n), np.diff(walk.indptr))
        others = walk.indices != patient
        patient, neighbour = (np.append(np.arange(n), patient[others]), np.append(np.arange(n), walk.indices[others]))
        # The first cutoff that each neighbour passes; -1 puts the patient ahead of them all.
        ring = np.append(np.full(n, -1), np.searchsorted(-cutoffs, -walk.data[others], side="right"))
        order = np.argsort(patient * (len(cutoffs) + 1) + ring, kind="stable")
        counts = np.bincount(patient[n:] * len(cutoffs) + ring[n:], minlength=n * len(cutoffs))
        sizes = np.cumsum(counts.reshape(n, len(cutoffs)), axis=1)
        return cls(np.split(neighbour[order], np.cumsum(sizes[:, -1] + 1)[:-1]), sizes)


@dataclass(frozen=True, eq=False)
class Pool:
    """The models that classified their own patient correctly."""

    patient: Ints
    cutoff: Ints  # its place among the cutoffs
    table: Floats  # models × the columns named in kernels.committee
    weights: Floats  # models × genes, on the scale of the input
    converged: bool


def train_pool(
    values: Floats, sign: Floats, near: Neighbourhoods, shared_inverse: Floats, cost: float, n_jobs: int | None
) -> Pool:
    (n, genes), cutoffs = values.shape, near.sizes.shape[1]
    table, weights = np.zeros((n, cutoffs, 6)), np.empty((n * cutoffs, genes))

    def train(rows: slice) -> None:
        space = committee.workspace(int(near.sizes[rows].max()) + 1, genes)
        for i in range(rows.start, rows.stop):
            own = weights[i * cutoffs : (i + 1) * cutoffs]
            committee.fit_patient(
                values, sign, near.members[i], near.sizes[i], shared_inverse, cost, _TOLERANCE, space, table[i], own
            )

    map_threads(train, chunks(n, _PATIENTS_PER_TASK), n_jobs, "pcc")
    patient, cutoff = np.nonzero(table[:, :, committee.KEPT])
    # Closing the gaps in place avoids a second copy of what can be the largest array of all.
    for place, model in enumerate(patient * cutoffs + cutoff):
        weights[place] = weights[model]
    return Pool(
        patient, cutoff, table[patient, cutoff], weights[: len(patient)], bool(table[:, :, committee.CONVERGED].all())
    )
