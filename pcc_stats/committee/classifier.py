"""What the two-class models have in common."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from pcc_stats.arrays import Floats
from pcc_stats.inputs import Labels, options
from pcc_stats.inputs.labels import class_names
from pcc_stats.models import Model
from pcc_stats.results import record


@record
class Classifier(Model):
    labels: Labels
    horizon: float | None

    @property
    def classes(self) -> tuple[Any, Any]:
        """The negative label, then the positive one."""
        return self.labels.classes

    @property
    @abstractmethod
    def _cut(self) -> float: ...

    @abstractmethod
    def _judge(self, values: Floats) -> tuple[Floats, Floats]:
        """Each patient's score, and their probability of the positive class."""

    def predict(self, X: Any, type: str = "score", *, check_scale: bool = True) -> pd.Series:
        """Scores, or with `type=` the "probability" of the positive class or the "class" itself."""
        type = options.choice(type, "type", ["score", "probability", "class"])
        matrix = self.training.read(X, check_scale=check_scale)
        score, probability = self._judge(matrix.values)
        if type == "class":
            return pd.Series(class_names(score >= self._cut, self.classes), matrix.patients.ids, name=type)
        return pd.Series(score if type == "score" else probability, matrix.patients.ids, name=type)

    def _sizes(self) -> dict[str, Any]:
        return {
            "n": np.count_nonzero(self.labels.known),
            "positives": np.count_nonzero(self.labels.positive),
            "positive": self.classes[1],
            "horizon": self.horizon,
            "n_genes": len(self.training.genes),
        }

    def notes(self) -> list[str]:
        unknown = np.count_nonzero(~self.labels.known)
        return [f"{unknown:,} patients censored before the horizon have no class and were left out."] if unknown else []


def inverse_range(values: Floats) -> Floats:
    """The factors of min-max scaling; zero for a constant gene."""
    span = np.ptp(values, axis=0)
    return np.divide(1, span, out=np.zeros(len(span)), where=span > 0)
