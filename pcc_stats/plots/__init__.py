"""Figures, drawn from tables. Matplotlib is imported when the first one is drawn."""

from pcc_stats.plots.curves import kaplan_meier, roc, round_times
from pcc_stats.plots.effects import coefficients, forest, residual_trend
from pcc_stats.plots.style import RISK_COLOURS, p_text
from pcc_stats.plots.tuning import coefficient_paths, tuning_curve

__all__ = [
    "RISK_COLOURS",
    "coefficient_paths",
    "coefficients",
    "forest",
    "kaplan_meier",
    "p_text",
    "residual_trend",
    "roc",
    "round_times",
    "tuning_curve",
]
