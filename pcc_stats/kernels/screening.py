"""Which genes have a large score, without computing the score of every gene.

A gene's score is its inner product with the residual. Split the residual into a multiple of an
earlier one, for which the score is known, and a remainder: Cauchy-Schwarz then bounds the score, and
only genes whose bound passes their limit are computed again. No gene is ever missed.
"""

import math
from typing import NamedTuple

import numpy as np

from pcc_stats.arrays import Floats, Ints
from pcc_stats.kernels.jit import kernel
from pcc_stats.kernels.vectors import copy_into, dot

_MEMORY = 32  # a power of two


class Screen(NamedTuple):
    norm: Floats  # (genes) an upper bound on each gene's length
    score: Floats  # (genes) when last computed
    stamp: Ints  # (genes) the turn at which that was
    turn: Ints  # (1)
    residuals: Floats  # (memory × rows) of the latest turns, in a ring
    geometry: Floats  # (3 × memory) their squared length; the present residual's multiple of them; the rest
    found: Ints  # (genes) the result


def blank_screen(norm: Floats, rows: int) -> Screen:
    genes = len(norm)
    # Comparing with an earlier residual costs as much as one score, so few genes get a short memory.
    memory = min(_MEMORY, 1 << (genes // 64).bit_length())
    stamp, turn = np.zeros(genes, np.int64), np.array([memory])
    return Screen(
        norm, np.zeros(genes), stamp, turn, np.zeros((memory, rows)), np.ones((3, memory)), np.zeros(genes, np.int64)
    )


@kernel
def doubtful(residual: Floats, limit: Floats, factor: float, screen: Screen) -> int:
    """List in `screen.found` the genes that may have |score| > factor × limit, and return how many.

    The caller must then put their scores in `screen.score`. Genes with an infinite limit are skipped.
    """
    score, stamp, norm, found = screen.score, screen.stamp, screen.norm, screen.found
    squares, multiple, remainder = screen.geometry[0], screen.geometry[1], screen.geometry[2]
    memory = len(squares)
    square = dot(residual, residual)
    for slot in range(memory):
        product = dot(screen.residuals[slot], residual)
        multiple[slot] = product / squares[slot]
        remainder[slot] = math.sqrt(abs(square - multiple[slot] * product) + 1e-13 * square)
    turn = screen.turn[0] + 1
    screen.turn[0] = turn
    copy_into(screen.residuals[turn & (memory - 1)], residual)
    squares[turn & (memory - 1)] = square + 1e-300

    count = 0
    for gene in range(len(score)):
        then = np.uint64(stamp[gene] & (memory - 1))
        bound = abs(multiple[then] * score[gene]) + norm[gene] * remainder[then]
        forgotten = turn - stamp[gene] > memory
        found[np.uint64(count)] = gene
        count += (limit[gene] < math.inf) & (forgotten | (bound > factor * limit[gene]))
    for place in range(count):
        stamp[found[place]] = turn
    return count
