"""A fitted model on patients it has not seen."""

from typing import Any

import numpy as np
import pandas as pd

from pcc_stats.errors import InputError, listing
from pcc_stats.inputs import Patients, Surv, as_surv
from pcc_stats.inputs.matrix import as_table, table_and_patients
from pcc_stats.models import Model, classes_of, cut_of, median_cut, scores_of
from pcc_stats.results import record
from pcc_stats.validation.evaluate import Evaluation, Judge, read_threshold


@record
class Validation(Evaluation):
    title = "Validation on new patients"

    model: Any
    excluded: tuple[Any, ...]  # patients who were in training

    def glance(self) -> pd.DataFrame:
        return super().glance().assign(n_excluded=len(self.excluded))

    def notes(self) -> list[str]:
        overlap = (
            f"{len(self.excluded):,} patients were in the training data and are left out: {listing(self.excluded)}."
        )
        return [overlap] * bool(self.excluded) + super().notes()


def validate(
    model: Any,
    X: Any,
    y: Any,
    *,
    horizon: float | None = None,
    threshold: float | None = None,
    adjust: Any = None,
    positive: Any = None,
    conf_level: float = 0.95,
    **predict_options: Any,
) -> Validation:
    """Score new patients with `model`, and `evaluate` the scores.

    The horizon, threshold and positive class are the model's own unless given; a Cox model that is
    not a signature is cut at its median training score. Patients who were in training, by id or by a
    near-identical profile, are left out. `predict_options`, such as `check_scale`, go to `predict`.

    >>> import pcc_stats as ps
    >>> train, test = ps.datasets.simulate(200, 100, seed=1), ps.datasets.simulate(200, 100, seed=2)
    >>> model = ps.signature(ps.cv_coxnet, train.X, train.y, horizon=5)
    >>> bool(validate(model, test.X, test.y).metrics["hazard_ratio"] > 1)
    True
    """
    if not hasattr(model, "predict"):
        raise InputError(f"validate takes a fitted model, not a {type(model).__name__}. For scores, use evaluate.")
    table, patients = table_and_patients(X, y=y, adjust=adjust)
    if isinstance(y, Surv):
        y = as_surv(y, patients)
        horizon = getattr(model, "horizon", None) if horizon is None else horizon
    else:
        y = patients.complete(y, "labels").to_numpy()
        trained_on = classes_of(model)
        if positive is None and set(trained_on) == set(y.tolist()):
            positive = trained_on[1]
    scores = scores_of(model, table, **predict_options)

    new = ~model.seen(table) if isinstance(model, Model) else np.ones(len(patients), bool)
    if not new.any():
        raise InputError(
            "Every patient in X was in the training data, so this would be no validation. Use cross_validate; "
            "or, for the apparent performance, evaluate(model.predict(X), y)."
        )
    cut, remarks = cut_of(model) if threshold is None else read_threshold(threshold), []
    if cut is None:
        cut = median_cut(scores[new])
        remarks = ["The model has no threshold, so the scores were cut at their median."]
    elif cut == np.inf:
        remarks = ["The model is empty: it gives every patient one score."]
    if adjust is not None:
        adjust = patients.table(as_table(adjust), "adjust")[new].set_axis(patients.ids[new])
    judge = Judge(Patients(patients.ids[new], patients.labelled, "X"), y[new], horizon, adjust, positive, conf_level)
    details = {"model": model, "excluded": tuple(patients.ids[~new]), "_remarks": tuple(remarks)}
    return judge(Validation, scores[new], scores[new] >= cut, threshold=cut, **details)
