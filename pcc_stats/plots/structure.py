"""Networks and clustered heat maps."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pcc_stats.arrays import Floats, Ints
from pcc_stats.plots.style import axes, colour, legend_beside, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def network(links: Any, codes: Ints, levels: pd.Index, ax: "Axes | None") -> "Axes":
    """A force-directed drawing of a sparse adjacency matrix, with nodes coloured by group."""
    import networkx
    from matplotlib.collections import LineCollection

    ax, graph = axes(ax, 6.8, 5.6), networkx.from_scipy_sparse_array(links)
    places = networkx.spring_layout(graph, iterations=max(30, min(300, 100_000 // len(codes))), seed=0)
    points = np.array([places[node] for node in range(len(codes))])
    ax.add_collection(
        LineCollection([points[list(edge)] for edge in graph.edges], colors="#BBBBBB", linewidths=0.5, zorder=1)
    )
    (x, y), size = points.T, np.clip(7000 / len(codes), 4, 40)
    groups = [
        ax.scatter(x[codes == code], y[codes == code], size, colour(code), marker="o^sDv"[code % 5], linewidths=0)
        for code in range(len(levels))
    ]
    ax.set_axis_off()
    if len(levels) > 1:
        legend_beside(ax, groups, levels)
    return ax


def cluster_map(heat: pd.DataFrame, linkage: Floats, bars: pd.DataFrame, ax: "Axes | None") -> "Axes":
    """Genes × models under their dendrogram and a bar per column of `bars`, all in the dendrogram's order."""
    from matplotlib.colors import to_rgb
    from matplotlib.patches import Patch
    from scipy.cluster.hierarchy import dendrogram

    rows = len(heat) + 1.3 * bars.shape[1] + 7
    ax = axes(ax, 9, max(4.5, 0.8 + 0.17 * rows))
    ax.set_axis_off()
    body = ax.inset_axes((0, 0, 1, len(heat) / rows))
    limit = float(np.quantile(np.abs(heat), 0.98))
    image = body.imshow(heat, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    body.set_yticks(range(len(heat)), [literal(gene) for gene in heat.index], fontsize=8)
    body.set(xticks=[], xlabel="Personalised models")
    ax.figure.colorbar(image, ax.inset_axes((1.03, 0, 0.02, 0.22)), label="Weight (z-score)")

    handles, names = [], []
    for place, name in enumerate(bars):
        codes, levels = pd.factorize(bars[name], sort=True)
        shades = [to_rgb(colour(code, 2 * place)) for code in range(len(levels))] + [(1, 1, 1)]  # white if missing
        bar = ax.inset_axes((0, 1 - (7 + 1.3 * place + 1) / rows, 1, 1 / rows))
        bar.imshow([[shades[code] for code in codes]], aspect="auto", interpolation="nearest")
        bar.set_xticks([])
        bar.set_yticks([0], [literal(name)], fontsize=9)
        handles += [Patch(color=shade) for shade in shades[:-1]]
        names += [f"{name}: {level}" for level in levels]
    ax.legend(handles, map(literal, names), frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1.01, 1))

    tree = ax.inset_axes((0, 1 - 6.8 / rows, 1, 6.8 / rows))
    dendrogram(linkage, ax=tree, no_labels=True, link_color_func=lambda _: "black")
    tree.collections[0].set_linewidth(0.6)
    tree.set_axis_off()
    return ax
