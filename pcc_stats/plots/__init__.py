"""Figures, drawn from tables. Matplotlib is imported when the first one is drawn."""

from pcc_stats.plots.classifiers import ensemble_sizes, panel_sizes, votes, waterfall
from pcc_stats.plots.curves import kaplan_meier, roc, round_times
from pcc_stats.plots.effects import coefficients, forest, residual_trend
from pcc_stats.plots.structure import cluster_map, network
from pcc_stats.plots.style import RISK_COLOURS, p_text
from pcc_stats.plots.tuning import coefficient_paths, tuning_curve

__all__ = [
    "RISK_COLOURS",
    "cluster_map",
    "coefficient_paths",
    "coefficients",
    "ensemble_sizes",
    "forest",
    "kaplan_meier",
    "network",
    "p_text",
    "panel_sizes",
    "residual_trend",
    "roc",
    "round_times",
    "tuning_curve",
    "votes",
    "waterfall",
]
