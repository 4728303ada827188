"""Gene sets, published signatures and bimodal genes."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pcc_stats.arrays import Floats
from pcc_stats.plots.style import BLUE, GREY, VERMILION, axes, colour, label, legend_beside, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def running_score(curve: pd.DataFrame, title: str, caption: str, classes: tuple[Any, Any], ax: "Axes | None") -> "Axes":
    """A gene set's `running_score` down the ranking, over its `member` genes and each gene's `statistic`."""
    ax, place, score = axes(ax), np.arange(1, len(curve) + 1), curve["running_score"].to_numpy()
    low, span, peak = min(score.min(), 0), np.ptp(np.append(score, 0)) or 1.0, np.abs(score).argmax()
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.plot(place, score, color="black", linewidth=1.5)
    ax.plot([peak + 1] * 2, [0, score[peak]], color=GREY, linestyle=":", linewidth=1)
    ticks = ax.get_yticks()
    ax.vlines(place[curve["member"]], low - 0.2 * span, low - 0.07 * span, color="black", linewidth=0.6)
    limit = float(np.quantile(np.abs(curve["statistic"]), 0.98)) or 1.0
    extent = (0.5, len(curve) + 0.5, low - 0.27 * span, low - 0.2 * span)
    ax.imshow([curve["statistic"]], cmap="RdBu_r", vmin=-limit, vmax=limit, extent=extent, aspect="auto")
    ax.set_yticks(ticks[(ticks >= low - 0.02 * span) & (ticks <= low + 1.05 * span)])
    ax.set(xlim=extent[:2], ylim=(extent[2], low + 1.05 * span), ylabel="Running enrichment score")
    ax.set_xlabel(f"Genes, from higher in class {literal(classes[1])} to higher in class {literal(classes[0])}")
    ax.set_title(f"{literal(textwrap.fill(title, 70))}\n{caption}", fontsize=10, loc="left")
    return ax


def term_bars(values: pd.Series, measure: str, ax: "Axes | None") -> "Axes":
    """A bar per gene set or gene."""
    ax = axes(ax, 8, 1.2 + 0.26 * len(values))
    ax.barh(range(len(values)), values, color=np.where(values > 0, VERMILION, BLUE))
    ax.set_yticks(range(len(values)), [label(name) for name in values.index], fontsize=9)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set(ylim=(len(values) - 0.3, -0.8), xlabel=measure)
    return ax


def score_histogram(scores: pd.Series, classes: pd.Series | None, measure: str, ax: "Axes | None") -> "Axes":
    ax = axes(ax, 7.2)
    groups = {"": scores} if classes is None else dict(list(scores.groupby(classes, observed=True)))
    shades = [colour(place) for place in range(len(groups))]
    bars = ax.hist(list(groups.values()), 30, stacked=True, color=shades, edgecolor="white", linewidth=0.4)[2]
    ax.set(xlabel=measure, ylabel="Patients")
    if classes is not None:
        legend_beside(ax, list(bars) if len(groups) > 1 else [bars], groups)  # type: ignore[arg-type]
    return ax


def mixtures(values: dict[str, Floats], cutoffs: list[float], ax: "Axes | None") -> "Axes":
    """A histogram per named gene, one above the other, cut where its two modes meet."""
    ax = axes(ax, 7.2, 1.2 + 1.1 * len(values))
    for place, (own, cutoff) in enumerate(zip(values.values(), cutoffs, strict=True)):
        counts, edges = np.histogram(own, 40)
        shades = GREY if np.isnan(cutoff) else np.where(edges[:-1] + edges[1:] > 2 * cutoff, VERMILION, BLUE)
        ax.bar(edges[:-1], 0.85 * counts / counts.max(), np.diff(edges), -place, align="edge", color=shades)
        ax.plot([cutoff] * 2, [-place, 0.9 - place], color="black", linestyle="--", linewidth=1)
    ax.set_yticks(0.3 - np.arange(len(values)), [literal(name) for name in values])
    ax.set(xlabel="Expression (negative to the left of the dashed cutoff, positive to the right)")
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    return ax


def frequencies(shares: pd.Series, threshold: float, ax: "Axes | None") -> "Axes":
    ax = axes(ax, 6.4, 1.5 + 0.22 * len(shares))
    ax.barh(range(len(shares)), shares, color=np.where(shares >= threshold - 1e-9, VERMILION, "#999999"))
    ax.set_yticks(range(len(shares)), [label(name) for name in shares.index], fontsize=9)
    ax.axvline(threshold, color="black", linestyle="--", linewidth=1, label=f"Stable from {threshold:.2f}")
    ax.set(xlim=(0, 1), ylim=(len(shares) - 0.3, -0.8), xlabel="Share of half-samples that select the gene")
    ax.legend(frameon=False, fontsize=9, loc="lower right", bbox_to_anchor=(1, 1))
    return ax
