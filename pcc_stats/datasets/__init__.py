"""Example cohorts: published ones from the SurvSet package (extra `data`), and simulated ones."""

from pcc_stats.datasets.published import nki70, nki295, vantveer78
from pcc_stats.datasets.simulation import simulate

__all__ = ["nki70", "nki295", "simulate", "vantveer78"]
