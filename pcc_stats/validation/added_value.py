"""What a score adds to clinical factors."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from pcc_stats import plots
from pcc_stats.arrays import Floats
from pcc_stats.results import Result, one_row, record
from pcc_stats.survival.coxph_fit import CoxPH
from pcc_stats.survival.inference import ChiSquared
from pcc_stats.validation.judge import SCORE, Judge
from pcc_stats.validation.logistic import logistic
from pcc_stats.validation.measure import UNKNOWN, Estimate, Measure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MODELS = ("clinical factors", "score", "both")


class Regression(NamedTuple):
    """A Cox model of survival, or a logistic model of labels."""

    ratio: Estimate  # the hazard or odds ratio of the last column
    fitted: Floats
    loglik: float
    df: int
    cox: CoxPH | None = None

    @classmethod
    def of(cls, judge: Judge, table: pd.DataFrame) -> "Regression":
        if judge.y is not None:
            cox = judge.cox(table)
            ratio = Estimate(*cox.tidy()[["hazard_ratio", "conf_low", "conf_high"]].iloc[-1])
            return cls(ratio, _summed(table, np.nan_to_num(cox.coef.to_numpy())), cox.loglik, cox.lr_test.df, cox)
        values, rows = table.to_numpy(np.float64), table.index.to_numpy()
        fit = logistic(values, judge.events[rows])
        error = np.sqrt(fit.covariance[-1, -1])
        if judge.clusters is not None:
            error = Measure.of(0, fit.influence[:, -1], judge.clusters[rows]).std_error
        with np.errstate(over="ignore"):
            ratio = Estimate(*np.exp(fit.coef[-1] + judge.z * error * np.array([0, -1, 1])))
        others = np.column_stack([np.ones(len(rows)), values[:, :-1]])
        residual = values[:, -1] - others @ np.linalg.lstsq(others, values[:, -1])[0]
        aliased = np.abs(residual).max() <= 1e-9 * np.abs(values[:, -1]).max()
        return cls(UNKNOWN if aliased else ratio, _summed(table, fit.coef[1:]), fit.loglik, fit.rank - 1)


def _summed(table: pd.DataFrame, coef: Floats) -> Floats:
    # Unlike a matrix product, this gives equal patients exactly equal scores, which count as ties.
    return (table.to_numpy(np.float64) * coef).sum(axis=1)


def ratio_name(judge: Judge) -> str:
    return "odds_ratio" if judge.y is None else "hazard_ratio"


def per_sd(scores: Floats, spread: float | None = None) -> pd.DataFrame:
    spread = (spread or float(scores.std(ddof=1))) if np.ptp(scores) else np.inf
    return pd.DataFrame({SCORE: (scores - scores.mean()) / spread})


@record
class AddedValue(Result):
    """A model of the clinical factors, with and without the continuous score, on the complete cases."""

    title = "Added value over clinical factors"

    n: int
    lr_test: ChiSquared
    ratio: Estimate  # per standard deviation of the score, adjusted for the factors
    _ratio_name: str
    _table: pd.DataFrame

    @property
    def gains(self) -> dict[str, Estimate]:
        added = self._table[self._table["model"] == "added"]
        return {metric: Estimate(*values) for _, metric, *values in added.itertuples(index=False)}

    def tidy(self) -> pd.DataFrame:
        """Discrimination by `model`; "added" is that of both, less that of the factors alone."""
        return self._table.copy()

    def glance(self) -> pd.DataFrame:
        ratio = dict(zip([f"{self._ratio_name}_per_sd", "conf_low", "conf_high"], self.ratio, strict=True))
        test = self.lr_test
        return one_row(n=self.n, **ratio, lr_statistic=test.statistic, lr_p_value=test.p_value)

    def notes(self) -> list[str]:
        return [
            "Both models were fitted to these patients, which flatters them a little. Test the score by the "
            "likelihood ratio, not by the interval of the difference."
        ]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        table = self._table[self._table["model"].isin(MODELS)]
        caption = f"Adding the score: likelihood ratio {plots.p_text(self.lr_test.p_value)}"
        return plots.intervals(table, ax, by="model", title=caption if self.lr_test.df else None)


def added_value(judge: Judge, scores: Floats) -> AddedValue:
    assert judge.covariates is not None
    rows = judge.covariates.index.to_numpy()
    alone, both = (Regression.of(judge, table) for table in (judge.covariates, judge.covariates.join(per_sd(scores))))
    complete, z = judge.only(rows), judge.z
    found = [complete.discrimination(each) for each in (alone.fitted, scores[rows], both.fitted)]
    table = [
        (model, metric, *measure.interval(z, 0, 1))
        for model, measures in zip(MODELS, found, strict=True)
        for metric, measure in measures.items()
    ]
    table += [("added", metric, *(found[2][metric] - found[0][metric]).interval(z)) for metric in found[0]]
    statistic = max(2 * (both.loglik - alone.loglik), 0.0)
    if judge.clusters is not None and 0 < both.ratio.conf_low < both.ratio.conf_high < np.inf:
        # The likelihood counts each row as a patient; the robust Wald test does not.
        statistic = float(z * np.log(both.ratio.estimate) / np.log(both.ratio.conf_high / both.ratio.estimate)) ** 2
    return AddedValue(
        n=len(rows),
        lr_test=ChiSquared(statistic=statistic, df=both.df - alone.df),
        ratio=both.ratio,
        _ratio_name=ratio_name(judge),
        _table=pd.DataFrame(table, columns=["model", "metric", *Estimate._fields]),
    )
