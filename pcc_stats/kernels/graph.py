"""Nearest neighbours."""

import numpy as np

from pcc_stats.arrays import Ints, Singles
from pcc_stats.kernels.jit import kernel


@kernel
def nearest(distances: Singles, first: int, neighbours: Ints) -> None:
    """The nearest other patients of each row, nearest first; the earlier patient wins a tie.

    Row r of `distances` is patient `first + r` against everybody.
    """
    k = neighbours.shape[1]
    for row in range(len(distances)):
        distance, found, count, worst = distances[row], neighbours[row], 0, np.inf
        for other in range(len(distance)):
            if (count < k or distance[other] < worst) and other != first + row:
                place = count if count < k else k - 1
                count = place + 1
                while place > 0 and distance[found[place - 1]] > distance[other]:
                    found[place] = found[place - 1]
                    place -= 1
                found[place] = other
                worst = distance[found[count - 1]]
