"""A learner's performance, from patients held out in turn."""

from functools import partial
from typing import Any

import pandas as pd

from pcc_stats.inputs import options
from pcc_stats.models import Learner
from pcc_stats.results import record
from pcc_stats.validation.evaluate import Evaluation, Judge
from pcc_stats.validation.refitting import Data, OutOfFold
from pcc_stats.validation.signature import signature


@record
class CrossValidation(Evaluation):
    """`scores` are out of fold: probabilities, or else in standard deviations of the fold's training scores."""

    title = "Cross-validation"

    seed: int
    _held_out: OutOfFold

    @property
    def raw_scores(self) -> pd.Series:
        """The scores as each fold's model gave them."""
        return pd.Series(self._held_out.raw, self._ids, name="score", copy=True)

    @property
    def folds(self) -> pd.Series:
        return pd.Series(self._held_out.folds, self._ids, name="fold", copy=True)

    @property
    def n_genes(self) -> pd.Series:
        """The number of genes in each fold's model."""
        return pd.Series(self._held_out.n_genes, name="n_genes").rename_axis("fold")

    def glance(self) -> pd.DataFrame:
        return super().glance().assign(folds=len(self._held_out.n_genes), seed=self.seed)

    def notes(self) -> list[str]:
        empty = f"In {self._held_out.empty} folds the model was empty: their patients score 0, and none is high risk."
        caveat = "Intervals and tests treat the out-of-fold scores as fixed; another training set would vary them more."
        return [empty] * bool(self._held_out.empty) + super().notes() + [caveat]


def cross_validate(
    learner: Learner,
    X: Any,
    y: Any,
    *,
    folds: Any = 10,
    horizon: float | None = None,
    sensitivity: float | None = None,
    groups: Any = None,
    adjust: Any = None,
    positive: Any = None,
    conf_level: float = 0.95,
    seed: int = 0,
    n_jobs: int | None = None,
) -> CrossValidation:
    """Score each patient by a model fitted without them, and `evaluate` those scores.

    Everything the learner does, such as preprocessing and tuning, is redone in each fold. So is the
    threshold: that of a `signature` if `sensitivity` is given; otherwise a classifier's own, or the
    median training score. `folds` is a count, "loo" or a fold id per patient. Counted folds are
    stratified by outcome and keep `groups`, such as two biopsies of one patient, together.

    >>> import pcc_stats as ps
    >>> cohort = ps.datasets.simulate(patients=150, genes=100)
    >>> cross_validate(ps.cv_coxnet, cohort.X, cohort.y, folds=5, horizon=5).scores.shape
    (150,)
    """
    data = Data.read(X, y, groups, horizon, positive)
    judge = Judge(data.patients, data.y, horizon, adjust, positive, conf_level)
    if sensitivity is not None:
        learner = partial(
            signature, learner, sensitivity=options.number(sensitivity, "sensitivity", 0, 1, "(]"), seed=seed
        )
    held_out = data.out_of_fold(learner, judge.truth, folds, seed, n_jobs, "cross_validate")
    return judge(CrossValidation, held_out.scores, held_out.high_risk, threshold=None, seed=seed, _held_out=held_out)
