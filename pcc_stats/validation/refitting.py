"""Refitting a learner without some patients, to score them honestly."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcc_stats.arrays import Flags, Floats, Ints
from pcc_stats.errors import InputError
from pcc_stats.inputs import Patients, Surv, as_surv
from pcc_stats.inputs.matrix import table_and_patients
from pcc_stats.inputs.patients import resampling
from pcc_stats.models import Learner, Model, cut_of, median_cut, scores_of, train
from pcc_stats.parallel import map_resamples
from pcc_stats.resampling import make_folds
from pcc_stats.validation.truth import Truth


class Scale(NamedTuple):
    """Where a model puts its own training patients. Scores measured from that compare across refits."""

    mean: float
    spread: float

    @classmethod
    def of(cls, training_scores: Floats) -> "Scale":
        return cls(float(training_scores.mean()), float(training_scores.std()) if np.ptp(training_scores) else 0.0)

    def standardise(self, scores: Floats) -> Floats:
        return (scores - self.mean) / self.spread if self.spread else np.zeros(len(scores))


class OutOfFold(NamedTuple):
    folds: Ints
    raw: Floats  # as each fold's model gave them
    scores: Floats  # on one scale
    high_risk: Flags
    n_genes: list[int | None]  # per fold
    empty: int  # folds whose model gives everybody one score


@dataclass(frozen=True, eq=False)
class Data:
    """The inputs of a learner, in one order, so that any of their rows can be handed to it."""

    patients: Patients
    X: Any
    y: Any
    groups: Any
    horizon: float | None
    positive: Any

    @classmethod
    def read(cls, X: Any, y: Any, groups: Any, horizon: float | None, positive: Any) -> "Data":
        table, patients = table_and_patients(X, y=y, groups=groups)
        if isinstance(y, Surv):
            y = as_surv(y, patients)
        else:
            y = patients.complete(y, "labels")
            y = y.set_axis(patients.ids) if patients.labelled else y.to_numpy()
        groups = None if groups is None else patients.groups(groups, "groups").codes
        # A table as read from a file has a block per column, which makes taking rows slow.
        return cls(patients, table.copy() if isinstance(table, pd.DataFrame) else table, y, groups, horizon, positive)

    def fit(self, learner: Learner, rows: Flags, truth: Truth | None) -> tuple[Any, Floats]:
        """The learner's fit to `rows`, and its scores for everybody."""
        groups = None if self.groups is None else self.groups[rows]
        with resampling():
            fit = train(
                learner, self.X[rows], self.y[rows], horizon=self.horizon, positive=self.positive, groups=groups
            )
            scores = scores_of(fit, self.X)
        if truth is not None and truth.y is None and getattr(fit, "classes", (None,))[0] == truth.labels.classes[1]:
            raise InputError(
                f"The learner takes {fit.classes[1]!r} for the positive class, but its scores would be judged with "
                f"{fit.classes[0]!r} as positive. Give both the same positive=."
            )
        return fit, scores

    def out_of_fold(
        self, learner: Learner, truth: Truth | None, folds: Any, seed: int, n_jobs: int | None, label: str
    ) -> OutOfFold:
        if truth is None:
            kinds = {"event": self.y.event}
        elif truth.y is None:
            kinds = {f"patient of class {truth.labels.classes[1]!r}": truth.cases}
            kinds[f"patient of class {truth.labels.classes[0]!r}"] = truth.controls
        else:
            kinds = {"event by the horizon": truth.cases, "patient event-free at the horizon": truth.controls}
        fold_of = make_folds(folds, self.patients, kinds, groups=self.groups, seed=seed)[0]

        def refit(fold: int) -> tuple[Floats, Scale, float, int | None]:
            training = fold_of != fold
            fit, scores = self.fit(learner, training, truth)
            cut = cut_of(fit)
            cut = median_cut(scores[training]) if cut is None else cut
            return (
                scores[~training],
                Scale.of(scores[training]),
                cut,
                len(fit.genes) if isinstance(fit, Model) else None,
            )

        raw, pooled, high = np.empty(len(fold_of)), np.empty(len(fold_of)), np.empty(len(fold_of), bool)
        refits = map_resamples(refit, range(fold_of.max() + 1), n_jobs, label)
        for fold, (scores, scale, cut, _) in enumerate(refits):
            rows = fold_of == fold
            raw[rows], pooled[rows], high[rows] = scores, scale.standardise(scores), scores >= cut
        empty = sum(not scale.spread for _, scale, _, _ in refits)
        return OutOfFold(fold_of, raw, pooled, high, [genes for *_, genes in refits], empty)
