"""Random walk with restart."""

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
            last = starts[node + 1] - 1
            for edge in range(starts[node], last + 1, 3):  # three edges share each write
                second, third = min(edge + 1, last), min(edge + 2, last)
                a, b, c = present[sources[edge]], present[sources[second]], present[sources[third]]
                x, y, z = chances[edge], chances[second] * (edge < last), chances[third] * (edge + 1 < last)
                for place in range(WALKS):
                    following[node, place] += (1.0 - restart) * (x * a[place] + y * b[place] + z * c[place])
        for place in range(len(origins)):
            following[origins[place], place] += restart
        present, following = following, present
