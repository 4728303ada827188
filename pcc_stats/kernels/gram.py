"""The Gram matrix of a few dozen long rows, for which BLAS spends half its time on packing."""

import math

import numpy as np

from pcc_stats.arrays import Floats
from pcc_stats.kernels.jit import helper, kernel

TILE = 3  # nine running sums and their operands fill the vector registers


@helper
def add_lower_gram(rows: np.ndarray, size: int, width: int, sign: float, gram: Floats) -> None:
    """Add sign × the inner products of `rows[:size, :width]` to the lower triangle of `gram`.

    Whole tiles are written, so `gram` needs TILE - 1 spare rows and columns, and entries just above
    its diagonal or beyond `size` are left meaningless.
    """
    last = size - 1
    for i in range(0, size, TILE):
        a, b, c = rows[i], rows[min(i + 1, last)], rows[min(i + 2, last)]
        for j in range(0, i + 1, TILE):
            x, y, z = rows[j], rows[min(j + 1, last)], rows[min(j + 2, last)]
            ax = ay = az = bx = by = bz = cx = cy = cz = rows.dtype.type(0)
            for k in range(width):
                ax, ay, az = ax + a[k] * x[k], ay + a[k] * y[k], az + a[k] * z[k]
                bx, by, bz = bx + b[k] * x[k], by + b[k] * y[k], bz + b[k] * z[k]
                cx, cy, cz = cx + c[k] * x[k], cy + c[k] * y[k], cz + c[k] * z[k]
            sums = (ax, ay, az, bx, by, bz, cx, cy, cz)
            for cell in range(TILE * TILE):
                gram[i + cell // TILE, j + cell % TILE] += sign * sums[cell]


@kernel
def add_weighted_gram(rows: Floats, weights: Floats, first: int, last: int, scratch: Floats, gram: Floats) -> None:
    """Add Σ weight · v v' over columns `first` to `last` of `rows`, a `scratch` (rows + 1) at a time."""
    size, roots = len(rows), scratch[len(rows)]
    for start in range(first, last, len(roots)):
        part = weights[start : min(start + len(roots), last)]
        for k in range(len(part)):
            roots[k] = math.sqrt(part[k]) if part[k] > 0.0 else 0.0
        for i in range(size):
            source, target = rows[i, start : start + len(part)], scratch[i]
            for k in range(len(part)):
                target[k] = source[k] * roots[k]
        add_lower_gram(scratch, size, len(part), 1.0, gram)
    mirror(gram, size)


@helper
def mirror(gram: Floats, size: int) -> None:
    for i in range(size):
        for j in range(i):
            gram[j, i] = gram[i, j]
