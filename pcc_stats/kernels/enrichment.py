"""Gene set enrichment scores, from each set's hits alone."""

from pcc_stats.arrays import Floats, Ints
from pcc_stats.kernels.jit import kernel

GAINED, HITS, HIGHEST, LOWEST, PER_HIT, PER_MISS = range(6)
WIDTH = 8  # one cache line per set


@kernel
def enrichment_scores(
    orders: Ints, weights: Floats, totals: Floats, starts: Ints, sets: Ints, sizes: Ints, state: Floats, scores: Floats
) -> None:
    """For each ranking (a row of `orders`, best first), the signed largest excursion of each set's running sum.

    The sets of gene g are `sets[starts[g]:starts[g + 1]]`. `weights` is rankings × genes, and `totals`
    holds their sums per set. The sum peaks just after a hit and bottoms out just before one.
    """
    genes = orders.shape[1]
    for ranking in range(len(orders)):
        for each in range(len(sizes)):
            state[each, GAINED] = state[each, HITS] = state[each, HIGHEST] = state[each, LOWEST] = 0.0
            state[each, PER_HIT] = 1 / totals[ranking, each] if totals[ranking, each] > 0 else 0.0
            state[each, PER_MISS] = 1 / (genes - sizes[each])
        for place in range(genes):
            gene = orders[ranking, place]
            weight = weights[ranking, gene]
            for each in sets[starts[gene] : starts[gene + 1]]:
                own = state[each]
                before = own[GAINED] - (place - own[HITS]) * own[PER_MISS]
                step = weight * own[PER_HIT]
                own[GAINED] += step
                own[HITS] += 1
                own[LOWEST] = min(own[LOWEST], before)
                own[HIGHEST] = max(own[HIGHEST], before + step)
        for each in range(len(sizes)):
            highest, lowest = state[each, HIGHEST], state[each, LOWEST]
            scores[ranking, each] = 0.0 if totals[ranking, each] == 0 else highest if highest >= -lowest else lowest
