"""A learner that learns its preprocessing too."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from pcc_stats.data.steps import Step, Transformer
from pcc_stats.errors import InputError
from pcc_stats.inputs import Training, as_matrix
from pcc_stats.models import Learner, Model, Wrapper, call_with, train
from pcc_stats.results import record


@record
class PipelineFit(Wrapper):
    """Learned steps, then `fit`. Its tables are those of `fit`, on the scale that the steps produce."""

    title = "Pipeline"

    steps: tuple[Transformer, ...]
    step_names: tuple[str, ...]

    def transform(self, X: Any) -> Any:
        for step in self.steps:
            X = step.transform(X)
        return X

    def predict(self, X: Any, type: str = "score", **options: Any) -> Any:
        return self._ask(self.transform(X), type, **options)

    def notes(self) -> list[str]:
        name = self.fit.title if isinstance(self.fit, Model) else self.fit.__class__.__name__
        return [f"Steps: {', then '.join([*self.step_names, name])}.", *super().notes()]


@dataclass(frozen=True)
class Pipeline:
    steps: tuple[Learner, ...]
    learner: Learner

    def __call__(
        self, X: Any, y: Any, *, horizon: float | None = None, positive: Any = None, groups: Any = None
    ) -> PipelineFit:
        matrix = as_matrix(X, allow_missing=True, y=y)
        table, learned = matrix.to_frame() if matrix.named else matrix.values, []
        context = {"horizon": horizon, "positive": positive, "groups": groups}
        for step in self.steps:
            learned.append(call_with(step, table, y, **context))
            if not hasattr(learned[-1], "transform"):
                raise InputError(f"{step!r} is not a step: only the last part of a pipeline may be a learner.")
            table = learned[-1].transform(table)
            if isinstance(table, pd.DataFrame):
                table = table.set_axis(matrix.patients.ids)
        return PipelineFit(
            training=Training.of(matrix),
            fit=train(self.learner, table, y, **context),
            steps=tuple(learned),
            step_names=tuple(getattr(step, "__name__", None) or repr(step) for step in self.steps),
        )


def pipeline(*parts: Learner) -> Pipeline:
    """Chain preprocessing steps and a final learner into one learner.

    Cross-validating it redoes every step inside each fold, so nothing is learned from held-out
    patients. A step is any callable `(X, y)` that returns an object with `transform(X)`.

    >>> import pcc_stats as ps
    >>> cohort = ps.datasets.simulate(patients=120, genes=300)
    >>> learner = pipeline(ps.top_variance(50), ps.zscore_patients(), ps.svm)
    >>> len(learner(cohort.X, cohort.y, horizon=5).genes)
    50
    """
    if not parts or not all(callable(part) for part in parts):
        raise InputError("pipeline takes steps and then a learner, as in pipeline(top_variance(1500), ps.pcc).")
    if uncalled := [part.__name__ for part in parts[:-1] if isinstance(part, type) and issubclass(part, Step)]:
        raise InputError(f"A step is made by calling it: write {uncalled[0]}(...), with brackets.")
    return Pipeline(parts[:-1], parts[-1])
