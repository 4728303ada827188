"""Figures for ensembles and panels."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pcc_stats.arrays import Floats
from pcc_stats.plots.style import BLUE, GREY, VERMILION, axes, colour, legend_beside, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def ensemble_sizes(table: pd.DataFrame, ax: "Axes | None") -> "Axes":
    """A line per `learner` of its `auc` by `size`; level for one that has no size."""
    ax, lines, names = axes(ax, 7.2), [], table["learner"].unique()
    for place, name in enumerate(names):
        own = table[table["learner"] == name]
        if own["size"].isna().all():
            lines.append(ax.axhline(own["auc"].item(), color=colour(place), linestyle="--", linewidth=1.2))
        else:
            lines += ax.plot(own["size"], own["auc"], "o-", color=colour(place), markersize=3, linewidth=1.5)
    ax.set(xscale="log", xlabel="Models in the ensemble", ylabel="AUC")
    ax.xaxis.set_major_formatter("{x:g}")
    legend_beside(ax, lines, names)
    return ax


def panel_sizes(curve: pd.DataFrame, chosen: int, ax: "Axes | None") -> "Axes":
    ax = axes(ax)
    ax.errorbar(
        curve["n_genes"],
        curve["accuracy"],
        curve["accuracy_sd"],
        fmt="o-",
        color=BLUE,
        capsize=2,
        markersize=4,
        linewidth=1,
    )
    ax.axhline(curve["accuracy"].max(), color=GREY, linestyle="--", linewidth=0.8, label="Best mean accuracy")
    ax.plot(
        chosen, curve["accuracy"].iloc[chosen - 1], "o", color=VERMILION, markersize=8, zorder=5, label="Chosen size"
    )
    ax.set(xlabel="Genes in the panel", ylabel="Accuracy over folds (mean ± SD)")
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def waterfall(scores: Floats, labels: pd.Index, classes: tuple[Any, Any], ax: "Axes | None") -> "Axes":
    """Scores from highest to lowest, coloured by true class, with the misclassified patients marked."""
    ax, order = axes(ax, 7.2), np.argsort(-scores)
    scores, positive, place = scores[order], np.asarray(labels[order] == classes[1]), np.arange(1, len(scores) + 1)
    bars = [
        ax.bar(place[side], scores[side], 1, color=shade) for side, shade in ((positive, VERMILION), (~positive, BLUE))
    ]
    wrong = positive != (scores > 0)
    marks = ax.plot(place[wrong], scores[wrong], "x", color="black", markersize=4)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set(xlabel="Training patients, by score", ylabel="Score", xlim=(0, len(scores) + 1))
    names = [f"Class {literal(classes[1])}", f"Class {literal(classes[0])}", f"Misclassified ({wrong.sum()})"]
    ax.legend([*bars, *marks], names, frameon=False, fontsize=9, loc="upper right")
    return ax


def votes(voters: pd.DataFrame, score: float, ax: "Axes | None") -> "Axes":
    """Each voter's `probability` by `distance`, sized by `weight` and coloured by their own `label`."""
    ax, handles, names = axes(ax, 7.4), [], []
    for place, (label, own) in enumerate(voters.groupby("label")):
        sizes = 8 + 42 * own["weight"] / voters["weight"].max()
        handles.append(
            ax.scatter(
                own["distance"], own["probability"], sizes, colour(place), marker="o^"[place], alpha=0.8, linewidths=0
            )
        )
        names.append(f"Voter of class {label}")
    line = ax.axhline(score, color="black", linestyle="--", linewidth=1)
    ax.set(xlabel="Distance from the patient", ylabel="Probability of the positive class", ylim=(0, 1))
    legend_beside(ax, [*handles, line], [*names, f"Score {score:.2f}"])
    return ax
