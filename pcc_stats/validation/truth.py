"""Who is a case and who a control, and the accuracy of scores against that.

At a horizon, patients censored earlier have no class. Each case then stands for its step of the
Kaplan-Meier curve and the controls share what is left, which is inverse-probability-of-censoring
weighting. Standard errors come from each patient's influence, including that on the weights.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcc_stats.arrays import Flags, Floats
from pcc_stats.inputs import Groups, Labels, Patients, Surv, as_labels, as_surv
from pcc_stats.survival.counts import Cells, kaplan_meier


class Estimate(NamedTuple):
    estimate: float
    conf_low: float
    conf_high: float


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Truth:
    labels: Labels
    weight: Floats  # zero for a patient with no class
    y: Surv | None

    @classmethod
    def read(cls, y: Any, patients: Patients, horizon: float | None, positive: Any) -> "Truth":
        if isinstance(y, Surv):
            y = as_surv(y, patients).unlabelled()
        labels = as_labels(y, patients, horizon, positive)
        if not isinstance(y, Surv):
            return cls(labels, np.ones(len(patients)), None)
        cells, n_risk, n_event = _table(y, labels.positive)
        curve = kaplan_meier(cells, n_risk, n_event)
        controls = labels.known & ~labels.positive
        weight = labels.positive * (cells.previous(curve, 1.0) / n_risk)[cells.last]
        return cls(labels, weight + controls * max(curve[-1], 1e-12) / controls.sum(), y)

    @property
    def cases(self) -> Flags:
        return self.labels.positive

    @property
    def controls(self) -> Flags:
        return self.labels.known & ~self.labels.positive

    def _variance(self, influence: Floats) -> float:
        """From each patient's influence at fixed weights, which is also that of their log weight."""
        if self.y is None:
            return float(influence @ influence)
        cells, n_risk, n_event = _table(self.y, self.cases)
        of_cases, of_controls = cells.leaving(influence * self.cases), influence[self.controls].sum()
        # A weight is the survival so far over the number at risk, and a patient moves both.
        later = of_cases.sum() - np.cumsum(of_cases) + of_controls
        per_event = later / np.where(n_risk > n_event, n_risk - n_event, np.inf)
        while_at_risk = np.append(0, np.cumsum((per_event * n_event - of_cases) / n_risk))
        total = influence + while_at_risk[cells.last + 1] - while_at_risk[cells.first]
        total -= self.cases * per_event[cells.last] + self.controls * of_controls / self.controls.sum()
        return float(total @ total)

    def share(self, hit: Flags, among: Flags, z: float) -> Estimate:
        """A weighted proportion, with Wilson's interval at the sample size that its variance implies."""
        weight = self.weight * among
        if not weight.any():
            return UNKNOWN
        estimate = float(weight[hit].sum() / (weight[hit].sum() + weight[~hit].sum()))
        variance = self._variance(weight * (hit - estimate) / weight.sum())
        n = estimate * (1 - estimate) / variance if 0 < estimate < 1 else weight.sum() ** 2 / (weight @ weight)
        centre = (estimate + z**2 / (2 * n)) / (1 + z**2 / n)
        margin = z * np.sqrt(estimate * (1 - estimate) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
        return Estimate(estimate, *np.clip([centre - margin, centre + margin], [0, estimate], [estimate, 1]))

    def _by_score(self, score: Floats) -> tuple[Floats, np.ndarray, Floats, Floats]:
        """The distinct scores, each patient's place among them, and the share of cases and controls at each."""
        distinct, rank = np.unique(score, return_inverse=True)
        cases, controls = (np.bincount(rank, self.weight * side) for side in (self.cases, self.controls))
        return distinct, rank, cases / cases.sum(), controls / controls.sum()

    def auc(self, score: Floats, z: float) -> Estimate:
        """The area under the ROC curve. Without censoring, the interval is DeLong's."""
        _, rank, cases, controls = self._by_score(score)
        beaten, beating = np.cumsum(controls) - controls / 2, 1 - np.cumsum(cases) + cases / 2
        estimate = float(np.clip(cases @ beaten, 0, 1))
        if min(self.cases.sum(), self.controls.sum()) < 2:
            return Estimate(estimate, 0.0, 1.0)
        influence = np.zeros(len(score))
        for side, placement in ((self.cases, beaten), (self.controls, beating)):
            share = self.weight[side] / self.weight[side].sum()
            influence[side] = share * (placement[rank[side]] - estimate) * np.sqrt(len(share) / (len(share) - 1))
        margin = z * np.sqrt(self._variance(influence))
        return Estimate(estimate, max(estimate - margin, 0.0), min(estimate + margin, 1.0))

    def roc(self, score: Floats) -> pd.DataFrame:
        """Sensitivity and specificity when scores at or above each threshold are called positive."""
        distinct, _, cases, controls = self._by_score(score)
        columns = {
            "threshold": np.append(distinct, np.inf),
            "sensitivity": np.append(np.cumsum(cases[::-1])[::-1], 0).clip(max=1),
            "specificity": np.append(0, np.cumsum(controls)).clip(max=1),
        }
        return pd.DataFrame(columns)

    def threshold_for(self, score: Floats, sensitivity: float) -> float:
        """The highest threshold that reaches `sensitivity`, halfway down to the next score."""
        curve = self.roc(score)
        last = np.flatnonzero(curve["sensitivity"] >= sensitivity - 1e-9)[-1]
        return float(curve["threshold"].iloc[max(last - 1, 0) : last + 1].mean())


def _table(y: Surv, cases: Flags) -> tuple[Cells, Floats, Floats]:
    cells = Cells.of(y, Groups.whole(len(y)))
    return cells, cells.at_risk(np.ones(len(y))), cells.leaving(cases)
