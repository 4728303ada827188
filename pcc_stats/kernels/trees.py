"""Walking decision trees."""

from pcc_stats.arrays import Floats, Ints, Singles
from pcc_stats.kernels.jit import kernel


@kernel
def leaf_values(
    values: Singles, roots: Ints, children: Ints, gene: Ints, threshold: Floats, leaf: Floats, votes: Floats
) -> None:
    """For the first trees (the rows of `votes`), the value of the leaf that each patient reaches."""
    for tree in range(len(votes)):
        root = roots[tree]
        for patient in range(len(values)):
            node = root
            while children[node, 0] >= 0:
                node = root + children[node, int(values[patient, gene[node]] > threshold[node])]
            votes[tree, patient] = leaf[node]
