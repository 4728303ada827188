"""Figures, drawn from tables. Matplotlib is imported when the first one is drawn."""

from pcc_stats.plots.biology import frequencies, mixtures, running_score, score_histogram, term_bars
from pcc_stats.plots.classifiers import ensemble_sizes, panel_sizes, votes, waterfall
from pcc_stats.plots.curves import kaplan_meier, round_times
from pcc_stats.plots.effects import coefficients, forest, residual_trend
from pcc_stats.plots.performance import (
    agreement,
    calibration,
    count_table,
    decision_curves,
    intervals,
    random_baseline,
    roc,
    tradeoff,
)
from pcc_stats.plots.structure import cluster_map, network
from pcc_stats.plots.style import RISK_COLOURS, metric_name, off_screen, p_text
from pcc_stats.plots.tuning import coefficient_paths, tuning_curve

__all__ = [
    "RISK_COLOURS",
    "agreement",
    "calibration",
    "cluster_map",
    "coefficient_paths",
    "coefficients",
    "count_table",
    "decision_curves",
    "ensemble_sizes",
    "forest",
    "frequencies",
    "intervals",
    "kaplan_meier",
    "metric_name",
    "mixtures",
    "network",
    "off_screen",
    "p_text",
    "panel_sizes",
    "random_baseline",
    "residual_trend",
    "roc",
    "round_times",
    "running_score",
    "score_histogram",
    "term_bars",
    "tradeoff",
    "tuning_curve",
    "votes",
    "waterfall",
]
