"""What every fitted model can do."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pcc_stats.arrays import Flags, Floats, Ints
from pcc_stats.errors import InputError, listing
from pcc_stats.inputs import Surv, Training
from pcc_stats.results import Result, record

Learner: TypeAlias = Callable[..., Any]


@record
class Model(Result):
    """A fit whose `predict(X)` gives a Series of scores, higher for higher risk."""

    training: Training

    @abstractmethod
    def predict(self, X: Any, type: str = "score", *, check_scale: bool = True) -> Any: ...

    @property
    def genes(self) -> list[Any]:
        """The columns that the score depends on."""
        return self.training.genes.tolist()

    def seen(self, X: Any) -> Flags:
        """Which rows of `X` the model was trained on, by id or by a near-identical profile."""
        return self.training.seen(X)


def strongest_first(effects: Floats) -> Ints:
    """The positions of the non-zero effects, by decreasing size."""
    used = np.flatnonzero(effects)
    return used[np.argsort(-np.abs(effects[used]), kind="stable")]


def accepts(function: Callable[..., Any], name: str) -> bool:
    """Whether `function` has a parameter `name` that nobody has set yet."""
    parameter = inspect.signature(function).parameters.get(name)
    return parameter is not None and parameter.default in (None, parameter.empty)


def train(learner: Learner, X: Any, y: Any, horizon: float | None = None, groups: Any = None) -> Any:
    """Call a learner, passing on the horizon and the patient groups if it takes them."""
    if not callable(learner):
        raise InputError(
            f"The learner must be a function (X, y) -> fit, such as ps.cv_coxnet, not a {type(learner).__name__}. "
            "Set its options with functools.partial."
        )
    offered = {"horizon": horizon if isinstance(y, Surv) else None, "groups": groups}
    taken = {name: value for name, value in offered.items() if value is not None and accepts(learner, name)}
    fit = learner(X, y, **taken)
    if not hasattr(fit, "predict"):
        raise InputError(f"The learner returned a {type(fit).__name__}, which has no predict method.")
    return fit


def scores_of(fit: Any, X: Any, **options: Any) -> Floats:
    """The scores that any fit, ours or not, gives the rows of `X`."""
    predicted = fit.predict(X, **options) if isinstance(fit, Model) else fit.predict(X)
    if (
        isinstance(predicted, pd.Series)
        and isinstance(X, pd.DataFrame)
        and predicted.index.isin(X.index).all()
    ):
        predicted = predicted.reindex(X.index)
    scores = np.asarray(predicted, dtype=np.float64)
    if scores.ndim != 1 or (np.ndim(X) == 2 and len(scores) != len(X)):
        raise InputError(f"predict must give one score per patient, but gave the shape {scores.shape}.")
    if not np.isfinite(scores).all():
        raise InputError(
            f"predict gave no finite score for rows {listing(np.flatnonzero(~np.isfinite(scores)))}."
        )
    return scores
