"""A model together with the threshold that turns its scores into risk groups."""

from typing import Any

import numpy as np
import pandas as pd

from pcc_stats.arrays import Flags
from pcc_stats.inputs import Training, options
from pcc_stats.inputs.matrix import numeric_part
from pcc_stats.models import Learner, Model, Wrapper
from pcc_stats.results import one_row, record
from pcc_stats.survival.inference import z_value
from pcc_stats.survival.prediction import CoxModel
from pcc_stats.validation.refitting import Data, Scale
from pcc_stats.validation.truth import Estimate, Truth


@record
class Signature(Wrapper):
    """Patients who score at or above `threshold` are high risk. `fit` is the learner's own result."""

    title = "Prognostic signature"

    threshold: float
    target_sensitivity: float
    threshold_from: str
    # Where the threshold was set: out of fold, or optimistically on the training scores.
    sensitivity: Estimate
    specificity: Estimate
    seed: int
    _horizon: float | None
    _classes: tuple[Any, Any]

    @property
    def horizon(self) -> float | None:
        return self._horizon

    @property
    def classes(self) -> tuple[Any, Any]:
        """The training labels that low and high risk stand for."""
        return self._classes

    @property
    def empty(self) -> bool:
        """Whether the learner found nothing to tell patients apart by."""
        return self.threshold == np.inf

    @property
    def _cut(self) -> float:
        return self.threshold

    def predict(self, X: Any, type: str = "score", *, check_scale: bool = True, **options: Any) -> Any:
        """Scores; with `type="class"`, True for high risk; otherwise whatever `fit` predicts.

        For a Cox model, "probability" without `times` is that of an event by the horizon.
        """
        if check_scale and not isinstance(self.fit, Model):
            self.training.check_scale(X)
        if type == "class":
            return (self._ask(X, "score", check_scale, **options) >= self.threshold).rename("class")
        if type == "probability" and "times" not in options and isinstance(self.core, CoxModel):
            return self._ask(X, type, check_scale, times=self.horizon, **options).iloc[:, 0].rename(type)
        return self._ask(X, type, check_scale, **options)

    def seen(self, X: Any) -> Flags:
        return self.fit.seen(X) if isinstance(self.fit, Model) else super().seen(X)

    def glance(self) -> pd.DataFrame:
        return one_row(
            n=len(self.training.patients),
            n_genes=len(self.genes),
            horizon=self.horizon,
            threshold=self.threshold,
            threshold_from=self.threshold_from,
            target_sensitivity=self.target_sensitivity,
            sensitivity=self.sensitivity.estimate,
            specificity=self.specificity.estimate,
            seed=self.seed,
        )

    def notes(self) -> list[str]:
        if self.empty:
            return ["The signature is empty: it gives every patient one score, and says nothing about anyone's risk."]
        where = "Out of fold" if self.threshold_from == "cv" else "On the training patients, and so optimistically"
        figures = "sensitivity {:.0%} ({:.0%} to {:.0%}) and specificity {:.0%} ({:.0%} to {:.0%})"
        return [
            *super().notes(),
            f"{where}, the threshold gives {figures.format(*self.sensitivity, *self.specificity)}.",
        ]


def signature(
    learner: Learner,
    X: Any,
    y: Any,
    *,
    horizon: float | None = None,
    sensitivity: float = 0.9,
    threshold_from: str = "cv",
    folds: Any = 5,
    groups: Any = None,
    positive: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Signature:
    """Fit a learner, and set the threshold that catches the share `sensitivity` of events by the `horizon`.

    A model flatters its own training patients, so the threshold is set on out-of-fold scores and
    carried to the final model's scale. `threshold_from="training"` is the papers' rule, which falls
    short of its sensitivity on new patients. `y` may also be two-class labels, with no horizon.

    >>> import pcc_stats as ps
    >>> train, test = ps.datasets.simulate(150, 100, seed=1), ps.datasets.simulate(5, 100, seed=2)
    >>> signature(ps.cv_coxnet, train.X, train.y, horizon=5).predict(test.X, "class").dtype
    dtype('bool')
    """
    sensitivity = options.number(sensitivity, "sensitivity", 0, 1, "(]")
    threshold_from = options.choice(threshold_from, "threshold_from", ["cv", "training"])
    data = Data.read(X, y, groups, horizon, positive)
    truth = Truth.read(data.y, data.patients, horizon, positive)
    fit = data.fit(learner, np.ones(len(data.patients), bool), truth)
    scores = data.scores(fit)
    scale, threshold = Scale.of(fit, scores), np.inf
    if np.ptp(scores):
        if threshold_from == "cv":
            held_out = data.out_of_fold(learner, truth, folds, seed, n_jobs, "signature")
            scores = scale.mean + scale.spread * held_out.scores
        threshold = truth.threshold_for(scores, sensitivity)
    return Signature(
        training=fit.training if isinstance(fit, Model) else Training.of(numeric_part(data.X)),
        fit=fit,
        threshold=threshold,
        target_sensitivity=sensitivity,
        threshold_from=threshold_from,
        sensitivity=truth.share(scores >= threshold, truth.cases, z_value(0.95)),
        specificity=truth.share(scores < threshold, truth.controls, z_value(0.95)),
        seed=seed,
        _horizon=horizon,
        _classes=truth.labels.classes,
    )
