"""Refitting a learner without some patients, to score them honestly."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcc_stats.arrays import Flags, Floats, Ints
from pcc_stats.committee.leave_one_out import leave_one_out
from pcc_stats.committee.pcc import Committee, pcc
from pcc_stats.errors import InputError
from pcc_stats.inputs import Patients, Surv, as_surv
from pcc_stats.inputs.matrix import table_and_patients
from pcc_stats.inputs.patients import resampling
from pcc_stats.models import Learner, Model, classes_of, cut_of, gives_probabilities, median_cut, scores_of, train
from pcc_stats.parallel import map_resamples
from pcc_stats.resampling import make_folds
from pcc_stats.validation.truth import Truth


class Scale(NamedTuple):
    """Where a model puts its own training patients. Scores measured from that compare across refits."""

    mean: float
    spread: float  # zero for a model that gives everybody one score

    @classmethod
    def of(cls, fit: Any, training_scores: Floats) -> "Scale":
        if gives_probabilities(fit):
            return cls(0.0, 1.0)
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

    def fit(self, learner: Learner, rows: Flags, truth: Truth | None) -> Any:
        context = {
            "horizon": self.horizon,
            "positive": self.positive,
            "groups": None if self.groups is None else self.groups[rows],
        }
        with resampling():
            fit = train(learner, self.X[rows], self.y[rows], **context)
        classes = classes_of(fit)
        if truth is not None and truth.y is None and classes[:1] == [truth.labels.classes[1]]:
            raise InputError(
                f"The learner takes {classes[1]!r} for the positive class, but its scores would be judged with "
                f"{classes[0]!r} as positive. Give both the same positive=."
            )
        return fit

    def scores(self, fit: Any, rows: Flags | slice = slice(None)) -> Floats:
        with resampling():
            return scores_of(fit, self.X[rows])

    def held_out_scores(self, fit: Any, held_out: Flags) -> tuple[Floats, Scale, float]:
        """The raw scores of the patients that `fit` has not seen, its scale, and its threshold."""
        cut = cut_of(fit)
        if gives_probabilities(fit) and cut is not None:
            return self.scores(fit, held_out), Scale.of(fit, np.empty(0)), cut
        scores = self.scores(fit)
        return scores[held_out], Scale.of(fit, scores[~held_out]), median_cut(scores[~held_out]) if cut is None else cut

    def folds(self, truth: Truth | None, folds: Any, seed: int) -> Ints:
        kinds = {"event": self.y.event} if truth is None else truth.labels.kinds
        return make_folds(folds, self.patients, kinds, groups=self.groups, seed=seed)[0]

    def committee_leave_one_out(
        self, learner: Learner, truth: Truth | None, fold_of: Ints, sizes: Ints | None, n_jobs: int | None
    ) -> tuple[Committee, Floats] | None:
        """The fit to everybody and the held-out scores by committee size, where there is that shortcut."""
        if fold_of.max() + 1 < len(fold_of) or (learner.func if isinstance(learner, partial) else learner) is not pcc:
            return None
        fit = self.fit(learner, np.ones(len(fold_of), bool), truth)
        values = fit.training.read(self.X, check_scale=False).values
        return fit, leave_one_out(fit, values, np.array([fit.size]) if sizes is None else sizes, n_jobs)

    def out_of_fold(
        self, learner: Learner, truth: Truth | None, folds: Any, seed: int, n_jobs: int | None, label: str
    ) -> OutOfFold:
        fold_of = self.folds(truth, folds, seed)
        if (shortcut := self.committee_leave_one_out(learner, truth, fold_of, None, n_jobs)) is not None:
            committee, raw = shortcut[0], shortcut[1][:, 0]
            return OutOfFold(fold_of, raw, raw, raw >= committee._cut, [len(committee.genes)] * len(raw), 0)

        def refit(fold: int) -> tuple[Floats, Scale, float, int | None]:
            fit = self.fit(learner, fold_of != fold, truth)
            return *self.held_out_scores(fit, fold_of == fold), len(fit.genes) if isinstance(fit, Model) else None

        raw, pooled, high = np.empty(len(fold_of)), np.empty(len(fold_of)), np.empty(len(fold_of), bool)
        refits = map_resamples(refit, range(fold_of.max() + 1), n_jobs, label)
        for fold, (scores, scale, cut, _) in enumerate(refits):
            rows = fold_of == fold
            raw[rows], pooled[rows], high[rows] = scores, scale.standardise(scores), scores >= cut
        empty = sum(not scale.spread for _, scale, _, _ in refits)
        return OutOfFold(fold_of, raw, pooled, high, [genes for *_, genes in refits], empty)
