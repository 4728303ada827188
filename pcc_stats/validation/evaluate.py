"""How well a score separates patients."""

from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from pcc_stats import plots
from pcc_stats.arrays import Flags, Floats
from pcc_stats.errors import InputError
from pcc_stats.inputs import Groups, Patients, Surv, as_matrix, as_surv, options
from pcc_stats.inputs.matrix import as_table
from pcc_stats.models import median_cut
from pcc_stats.results import Result, one_row, record
from pcc_stats.survival.concordance import harrell
from pcc_stats.survival.covariates import Coding
from pcc_stats.survival.coxph import fit_cox
from pcc_stats.survival.coxph_fit import CoxPH
from pcc_stats.survival.design import Design
from pcc_stats.survival.inference import z_value
from pcc_stats.survival.survdiff import Survdiff, log_rank
from pcc_stats.survival.survfit import Survfit, survfit
from pcc_stats.survival.timeline import Timeline
from pcc_stats.validation.truth import UNKNOWN, Estimate, Truth

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HIGH_RISK = "high_risk"


@record
class Evaluation(Result):
    """Performance, each figure with its interval. Hazard ratios compare the high-risk group with the rest."""

    title = "Evaluation of a score"

    horizon: float | None
    threshold: float | None  # None where each fold had its own
    conf_level: float
    y: Surv | None
    log_rank: Survdiff | None
    cox: CoxPH | None
    adjusted_cox: CoxPH | None
    _ids: pd.Index
    _scores: Floats
    _high_risk: Flags
    _truth: Truth | None
    _metrics: tuple[tuple[str, Estimate], ...]
    _remarks: tuple[str, ...] = ()

    @property
    def scores(self) -> pd.Series:
        return pd.Series(self._scores, self._ids, name="score", copy=True)

    @property
    def high_risk(self) -> pd.Series:
        return pd.Series(self._high_risk, self._ids, name=_HIGH_RISK, copy=True)

    @property
    def metrics(self) -> pd.Series:
        """The estimates of `tidy()`, by name."""
        return self.tidy().set_index("metric")["estimate"]

    @property
    def curves(self) -> Survfit:
        """Kaplan-Meier curves by risk group."""
        if self.y is None:
            raise InputError("Survival curves need a Surv, but the outcome was a vector of labels.")
        groups = pd.Categorical.from_codes(self._high_risk.astype(int), list(plots.RISK_COLOURS))
        return survfit(self.y, groups, conf_level=self.conf_level)

    @property
    def roc(self) -> pd.DataFrame:
        if self._truth is None:
            raise InputError("A ROC curve for survival needs horizon=.")
        return self._truth.roc(self._scores)

    def tidy(self) -> pd.DataFrame:
        return pd.DataFrame([(name, *values) for name, values in self._metrics], columns=["metric", *Estimate._fields])

    def glance(self) -> pd.DataFrame:
        truth = self._truth
        return one_row(
            n=len(self._scores),
            events=None if self.y is None else self.y.n_events,
            horizon=self.horizon,
            cases=None if truth is None else truth.cases.sum(),
            controls=None if truth is None else truth.controls.sum(),
            positive=truth.labels.classes[1] if truth is not None and self.y is None else None,
            threshold=self.threshold,
            n_high_risk=self._high_risk.sum(),
            log_rank_statistic=None if self.log_rank is None else self.log_rank.statistic,
            log_rank_p_value=None if self.log_rank is None else self.log_rank.p_value,
            conf_level=self.conf_level,
        )

    def notes(self) -> list[str]:
        notes = list(self._remarks)
        if self._truth is not None and (unknown := np.count_nonzero(~self._truth.labels.known)):
            notes.append(
                f"{unknown:,} patients have no class at the horizon; the others are weighted to stand for them."
            )
        if self._high_risk.all() or not self._high_risk.any():
            notes.append("Every patient falls in one risk group, so the groups cannot be compared.")
        if self.cox is not None and self.cox.separated:
            notes.append("The risk groups separate the events, so the hazard ratio is unbounded.")
        elif self.adjusted_cox is not None:
            notes += [f"Adjusted model: {note}" for note in self.adjusted_cox.notes()]
        return notes

    def plot(self, ax: "Axes | None" = None, *, kind: str | None = None, **style: Any) -> "Axes":
        """Kaplan-Meier curves by risk group ("km"), the "roc" curve, or a "forest" of the hazard ratios.

        The default is "km" for survival and "roc" for labels. `style` is that of `Survfit.plot`.
        """
        kind = options.choice(kind or ("roc" if self.y is None else "km"), "kind", ["km", "roc", "forest"])
        metrics = dict(self._metrics)
        if kind == "roc":
            curve, auc = self.roc, metrics["auc"]
            chosen = metrics["sensitivity"].estimate, metrics["specificity"].estimate
            return plots.roc(curve, chosen, "AUC {:.2f} ({:.2f} to {:.2f})".format(*auc), ax)
        if kind == "forest":
            if (fit := self.adjusted_cox or self.cox) is None:
                raise InputError("There is no hazard ratio to draw: that needs a Surv and two risk groups.")
            return fit.plot(ax)
        if self.cox is not None and self.log_rank is not None:
            ratio = "unbounded" if self.cox.separated else "{:.2f} ({:.2f} to {:.2f})".format(*metrics["hazard_ratio"])
            style.setdefault("caption", f"Hazard ratio {ratio}\nLog-rank {plots.p_text(self.log_rank.p_value)}")
        return self.curves.plot(ax, **{"colours": plots.RISK_COLOURS, **style})


def evaluate(
    score: Any,
    y: Any,
    *,
    horizon: float | None = None,
    threshold: float | None = None,
    adjust: Any = None,
    positive: Any = None,
    conf_level: float = 0.95,
) -> Evaluation:
    """Judge a risk `score` from anywhere against a `Surv` or two-class labels.

    Patients at or above `threshold` are high risk; by default the scores are cut at their median.
    For a `Surv`, the AUC, sensitivity and the like need a `horizon`, and allow for censoring. Hazard
    ratios and the log-rank test use all follow-up; pass `y.censor(5)` to stop at five years. `adjust`
    is a table of clinical factors for the adjusted hazard ratio, which uses the complete cases.

    >>> import pcc_stats as ps
    >>> cohort = ps.datasets.simulate(patients=200, genes=50)
    >>> result = evaluate(cohort.clinical["true_score"], cohort.y, horizon=5)
    >>> bool(result.metrics["auc"] > 0.7)
    True
    """
    patients = Patients.of(score=score, y=y, adjust=adjust)
    scores = patients.numbers(score, "score")
    cut = median_cut(scores) if threshold is None else read_threshold(threshold)
    remarks = ["No threshold was given, so the scores were cut at their median."] * (threshold is None)
    judge = Judge(patients, y, horizon, adjust, positive, conf_level)
    return judge(Evaluation, scores, scores >= cut, threshold=cut, _remarks=tuple(remarks))


def read_threshold(threshold: Any) -> float:
    """An empty signature's threshold is infinite."""
    return np.inf if isinstance(threshold, float) and threshold == np.inf else options.number(threshold, "threshold")


Kind = TypeVar("Kind", bound=Evaluation)


class Judge:
    """Checks an outcome at once, before any slow fitting, and then evaluates scores against it."""

    def __init__(
        self, patients: Patients, y: Any, horizon: float | None, adjust: Any, positive: Any, conf_level: float
    ) -> None:
        self.patients, self.horizon, self.conf_level = patients, horizon, options.level(conf_level)
        self.y = as_surv(y, patients).unlabelled() if isinstance(y, Surv) else None
        self.truth = None if self.y is not None and horizon is None else Truth.read(y, patients, horizon, positive)
        self._adjust = None if adjust is None else self._read_adjust(adjust)

    def _read_adjust(self, adjust: Any) -> pd.DataFrame:
        """The complete cases, coded as numbers and indexed by position."""
        if self.y is None:
            raise InputError("adjust= gives an adjusted hazard ratio, so y must be a Surv.")
        table = self.patients.table(as_table(adjust), "adjust").dropna()
        if not self.y.event[table.index].any():
            raise InputError("No patient with an event has every value of adjust. Drop its emptiest columns.")
        if _HIGH_RISK in table:
            raise InputError(f"adjust has a column named {_HIGH_RISK}, which is the risk group's name. Rename it.")
        return Design.learn(None, table).encode(table)

    def __call__(self, kind: type[Kind], scores: Floats, high: Flags, **fields: Any) -> Kind:
        z, truth, y, metrics = z_value(self.conf_level), self.truth, self.y, {}
        if truth is not None:
            metrics["auc"] = truth.auc(scores, z)
        if y is not None:
            pairs = harrell(scores, y, Groups.whole(len(y)), np.ones(len(y)), conf_level=self.conf_level)
            metrics["concordance"] = Estimate(*pairs.tidy()[list(Estimate._fields)].iloc[0])
        if truth is not None:
            metrics["sensitivity"] = truth.share(high, truth.cases, z)
            metrics["specificity"] = truth.share(~high, truth.controls, z)
            metrics["ppv"] = truth.share(truth.cases, high, z)
            metrics["npv"] = truth.share(truth.controls, ~high, z)
            metrics["accuracy"] = truth.share(high == truth.cases, truth.labels.known, z)
        test = cox = adjusted = None
        if y is not None:
            group = pd.DataFrame({_HIGH_RISK: high.astype(np.float64)})
            if high.any() and not high.all():
                test = log_rank(y, Groups(high.astype(np.int64), pd.Index(list(plots.RISK_COLOURS))))
                cox = self._cox(group, y)
                # Last in line, the risk group is what loses its estimate if the factors already determine it.
                adjusted = None if self._adjust is None else self._cox(self._adjust.join(group), y)
            metrics["hazard_ratio"] = _hazard_ratio(cox)
            if self._adjust is not None:
                metrics["adjusted_hazard_ratio"] = _hazard_ratio(adjusted)
        return kind(
            horizon=self.horizon,
            conf_level=self.conf_level,
            y=y,
            log_rank=test,
            cox=cox,
            adjusted_cox=adjusted,
            _ids=self.patients.ids,
            _scores=scores,
            _high_risk=high,
            _truth=truth,
            _metrics=tuple(metrics.items()),
            **fields,
        )

    def _cox(self, table: pd.DataFrame, y: Surv) -> CoxPH:
        matrix = as_matrix(table.set_axis(self.patients.ids[table.index]))
        timeline = Timeline.read(matrix.patients, y[table.index], strata=None, weights=None, offset=None, ties="efron")
        return fit_cox(matrix, timeline, Coding(n_dropped=len(y) - len(table)), conf_level=self.conf_level)


def _hazard_ratio(fit: CoxPH | None) -> Estimate:
    return UNKNOWN if fit is None else Estimate(*fit.tidy()[["hazard_ratio", "conf_low", "conf_high"]].iloc[-1])
