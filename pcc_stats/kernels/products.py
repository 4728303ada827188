"""Products of some rows of the gene matrix with vectors, summed in double precision.

Four genes share each load of the vector. Patients go in blocks, so that with very many of them the
vector stays in the cache while the genes stream past.
"""

import numpy as np

from pcc_stats.arrays import Floats, Ints
from pcc_stats.kernels.jit import kernel

_BLOCK = 8192


@kernel
def combination(genes: np.ndarray, members: Ints, beta: Floats, first: int, last: int, total: Floats) -> None:
    """total += Σ beta × gene, for patients `first` to `last`."""
    end = len(members) - 1
    for start in range(first, last, _BLOCK):
        stop = min(start + _BLOCK, last)
        part = total[start:stop]
        for j in range(0, end + 1, 4):
            a, b = genes[members[j], start:stop], genes[members[min(j + 1, end)], start:stop]
            c, d = genes[members[min(j + 2, end)], start:stop], genes[members[min(j + 3, end)], start:stop]
            w, x = beta[j], beta[j + 1] if j + 1 <= end else 0.0
            y, z = beta[j + 2] if j + 2 <= end else 0.0, beta[j + 3] if j + 3 <= end else 0.0
            if w != 0.0 or x != 0.0 or y != 0.0 or z != 0.0:
                for i in range(len(part)):
                    part[i] += w * a[i] + x * b[i] + y * c[i] + z * d[i]


@kernel
def products(genes: np.ndarray, members: Ints, vectors: Floats, first: int, last: int, found: Floats) -> None:
    """found[v, j] += vectors[v] · member j, for members `first` to `last`."""
    patients, end = genes.shape[1], last - 1
    for start in range(0, patients, _BLOCK):
        stop = min(start + _BLOCK, patients)
        for j in range(first, last, 4):
            a, b = genes[members[j], start:stop], genes[members[min(j + 1, end)], start:stop]
            c, d = genes[members[min(j + 2, end)], start:stop], genes[members[min(j + 3, end)], start:stop]
            for v in range(len(vectors)):
                vector = vectors[v, start:stop]
                w = x = y = z = 0.0
                for i in range(len(vector)):
                    w, x, y, z = w + a[i] * vector[i], x + b[i] * vector[i], y + c[i] * vector[i], z + d[i] * vector[i]
                sums = (w, x, y, z)
                for k in range(min(4, last - j)):
                    found[v, j + k] += sums[k]
