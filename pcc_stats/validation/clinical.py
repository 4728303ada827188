"""A plain regression on a few clinical factors, as a learner for any outcome."""

from typing import Any

import pandas as pd
from scipy.special import expit

from pcc_stats.arrays import Floats
from pcc_stats.committee.classifier import Classifier, read_classes
from pcc_stats.cox.coxnet import coxnet
from pcc_stats.data.pipeline import pipeline
from pcc_stats.data.steps import impute
from pcc_stats.inputs import Surv
from pcc_stats.results import one_row, record
from pcc_stats.survival.design import Design
from pcc_stats.validation.logistic import logistic

# Too weak to shrink anything, but it keeps a rare category's effect finite in every fold.
_RIDGE = 1e-4


@record
class LogisticFit(Classifier):
    """The score is the log odds of the positive class."""

    title = "Logistic regression"

    intercept: float
    _coef: Floats

    @property
    def coef(self) -> pd.Series:
        return pd.Series(self._coef, self.training.genes, name="coef", copy=True)

    def _chance(self, scores: Floats) -> Floats:
        return expit(scores)

    def predict(self, X: Any, type: str = "score", *, check_scale: bool = True) -> pd.Series:
        matrix = self.training.read(X, check_scale=check_scale)
        return self._answer(type, matrix.patients, self.intercept + (matrix.values * self._coef).sum(axis=1))

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame({"term": self.training.genes, "estimate": self._coef})

    def glance(self) -> pd.DataFrame:
        return one_row(**self._sizes(), intercept=self.intercept)


def regression(X: Any, y: Any, *, positive: Any = None) -> Any:
    """A Cox model for survival, a logistic one for labels."""
    if isinstance(y, Surv):
        return coxnet(X, y, l1_ratio=0, lam=_RIDGE)
    common, values, _ = read_classes(X, y, None, positive)
    coef = logistic(values, common["labels"].positive).coef
    return LogisticFit(**common, intercept=float(coef[0]), _coef=coef[1:])


clinical_learner = pipeline(impute(), regression)


def coded(table: pd.DataFrame) -> pd.DataFrame:
    """Categories as 0/1 columns, with gaps where the factor is missing."""
    columns = [table[[name]].dropna() for name in table if table[name].notna().any()]
    return pd.concat([Design.learn(None, each).encode(each) for each in columns], axis=1).reindex(table.index)
