"""Plain Cox fits inside the penalised ones: of mandatory covariates, and for relaxing."""

import numpy as np
import pandas as pd

from pcc_stats.arrays import Flags, Floats
from pcc_stats.errors import InputError, listing
from pcc_stats.kernels.risk_sets import RiskSets
from pcc_stats.survival.newton import Objective, diverging, identifiable


def _fit(sets: RiskSets, genes: np.ndarray, offset: Floats, start: Floats) -> tuple[Floats, Flags, Flags]:
    """The maximum-likelihood coefficients of a few genes, which of them are not aliased, and which are infinite."""
    beta, kept, infinite = np.zeros(len(genes)), np.zeros(len(genes), bool), np.zeros(len(genes), bool)
    if len(genes):
        values = genes.astype(np.float64)
        null = Objective(sets, values, offset).at(beta)
        kept = identifiable(null.information, 1e2 * sets.term_weight.sum())
        objective = Objective(sets, values[kept], offset)
        best = objective.maximise(objective.at(start[kept]))[0]
        beta[kept], infinite[kept] = best.beta + best.step(), diverging(best, values[kept])
    return beta, kept, infinite


def covariate_fit(sets: RiskSets, covariates: np.ndarray, offset: Floats, names: pd.Index) -> tuple[Floats, Flags]:
    """The coefficients of covariates that every model holds, and which of them are not aliased."""
    beta, kept, infinite = _fit(sets, covariates, offset, np.zeros(len(covariates)))
    if infinite.any():
        where = "" if sets.weight.all() else " of a training fold"
        raise InputError(
            f"The events{where} are separated by the unpenalised {listing(names[infinite])}, so no fit exists. "
            "Merge rare categories, or let them be penalised."
        )
    return beta, kept


def finite_refit(sets: RiskSets, genes: np.ndarray, offset: Floats, start: Floats) -> Floats | None:
    """The maximum-likelihood coefficients of selected genes, if they exist."""
    if len(genes) >= np.count_nonzero(sets.weight):
        return None
    beta, _, infinite = _fit(sets, genes, offset, start)
    return None if infinite.any() else beta
