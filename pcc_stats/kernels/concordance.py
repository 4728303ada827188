"""Counts of concordant, discordant and tied pairs, in n log n time."""

from pcc_stats.arrays import Floats, Ints
from pcc_stats.kernels.jit import helper, kernel


@helper
def _add(tree: Floats, at_rank: Floats, rank: int, weight: float) -> None:
    """Add weight at a score rank, in a Fenwick tree."""
    at_rank[rank] += weight
    node = rank + 1
    while node < len(tree):
        tree[node] += weight
        node += node & -node


@helper
def _below(tree: Floats, rank: int) -> float:
    total = 0.0
    while rank > 0:
        total += tree[rank]
        rank -= rank & -rank
    return total


@kernel
def tally_ranks(
    rank: Ints,
    weight: Floats,
    additions: Ints,
    queries: Ints,
    added_before: Ints,
    tree: Floats,
    at_rank: Floats,
    tallies: Floats,
) -> None:
    """For each query row, the weight of the earlier additions that score lower, the same and higher.

    Rows are added in the order `additions`; query q sees the first `added_before[q]` of them, which
    never decreases. The three weights go to `tallies[row]`. `tree` and `at_rank` start as zeros.
    """
    added = 0
    total = 0.0
    for query in range(len(queries)):
        while added < added_before[query]:
            row = additions[added]
            _add(tree, at_rank, rank[row], weight[row])
            total += weight[row]
            added += 1
        row = queries[query]
        lower = _below(tree, rank[row])
        tallies[row, 0] = lower
        tallies[row, 1] = at_rank[rank[row]]
        tallies[row, 2] = total - lower - at_rank[rank[row]]
