"""Random walk with restart."""

import numpy as np

from pcc_stats.arrays import Floats, Ints
from pcc_stats.kernels.jit import kernel

# Walks advance together, so that one pass over the edges serves a few vector registers of them.
WALKS = 32


@kernel
def walk(
    starts: Ints, sources: Ints, chances: Floats, origins: Ints, restart: float, steps: int, buffers: Floats
) -> None:
    """Power iteration on f = (1 - restart) f P + restart e, from each of up to `WALKS` origins.

    Column j of P is `chances[starts[j]:starts[j + 1]]`, at rows `sources`. `buffers` is zeroed space,
    2 × patients × WALKS. The result is in the one numbered `steps % 2`.
    """
    present, following = buffers[0], buffers[1]
    for place in range(len(origins)):
        present[origins[place], place] = 1.0
    for _ in range(steps):
        for node in range(len(present)):
            for place in range(WALKS):
                following[node, place] = 0.0
            for edge in range(starts[node], starts[node + 1]):
                chance, source = (1.0 - restart) * chances[edge], np.uint64(sources[edge])
                for place in range(WALKS):
                    following[node, place] += chance * present[source, place]
        for place in range(len(origins)):
            following[origins[place], place] += restart
        present, following = following, present
