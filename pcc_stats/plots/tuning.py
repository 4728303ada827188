"""Coefficient paths and cross-validation curves."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pcc_stats.arrays import Floats
from pcc_stats.plots.style import BLUE, COLOURS, GREY, axes, legend_beside

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _complexity_axis(ax: "Axes", name: str) -> None:
    """Models grow from left to right, whether by penalty ("lam") or by boosting step."""
    if name == "lam":
        ax.set(xscale="log", xlabel="Penalty λ")
        ax.xaxis.set_inverted(True)
        low, high = sorted(ax.get_xlim())
        labelled = [f"{digit}.0" for digit in ((1, 2, 5) if high > 8 * low else range(1, 10))]
        for set_formatter in (ax.xaxis.set_major_formatter, ax.xaxis.set_minor_formatter):
            set_formatter(lambda value, _: f"{value:g}" if f"{value:e}"[:3] in labelled else "")
    else:
        ax.set_xlabel("Boosting step")


def coefficient_paths(paths: pd.DataFrame, ax: "Axes | None") -> "Axes":
    """One line per column, along the index. The genes that end largest are named."""
    ax = axes(ax, 7.2)
    named = paths.iloc[-1].abs().nlargest(len(COLOURS)).index
    if len(others := paths.columns.difference(named, sort=False)):
        ax.plot(paths.index, paths[others].to_numpy(), color="#BBBBBB", linewidth=0.6)
    pairs = zip(named, COLOURS, strict=False)
    lines = [ax.plot(paths.index, paths[gene], color=colour, linewidth=1.6)[0] for gene, colour in pairs]
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.set_ylabel("Coefficient")
    _complexity_axis(ax, paths.index.name)
    if lines:
        legend_beside(ax, lines, named)
    return ax


def tuning_curve(
    mean: pd.Series, error: Floats, sizes: np.ndarray, chosen: Mapping[str, float], ax: "Axes | None"
) -> "Axes":
    """A cross-validated measure ± one standard error, with the number of genes along the top."""
    ax = axes(ax)
    ax.fill_between(mean.index, mean - error, mean + error, color=BLUE, alpha=0.15, linewidth=0)
    ax.plot(mean.index, mean, "o-", color=BLUE, markersize=2.5, linewidth=1)
    for (label, value), dashes in zip(chosen.items(), ("--", ":"), strict=False):
        ax.axvline(value, color="black", linestyle=dashes, linewidth=1, label=f"{label} = {value:.3g}")
    ax.set_ylabel(str(mean.name))
    _complexity_axis(ax, mean.index.name)
    marks = np.unique(np.linspace(0, len(mean) - 1, 8).round().astype(int))
    top = ax.secondary_xaxis("top")
    top.set_xticks(mean.index[marks], [str(size) for size in sizes[marks]])
    top.minorticks_off()
    top.set_xlabel("Genes in the model")
    ax.legend(fontsize=9, edgecolor="none", framealpha=0.9)
    return ax
