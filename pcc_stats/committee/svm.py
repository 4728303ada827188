"""The linear support vector machine."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import expit

from pcc_stats import plots
from pcc_stats.arrays import Floats
from pcc_stats.committee.classifier import Classifier, inverse_range
from pcc_stats.errors import InputError, listing, warn_convergence
from pcc_stats.inputs import Labels, Training, as_labels, as_matrix, options
from pcc_stats.kernels.platt import platt
from pcc_stats.kernels.smo import bias, smo
from pcc_stats.models import strongest_first
from pcc_stats.parallel import single_threaded_blas
from pcc_stats.results import one_row, record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_STEPS = 20_000_000
_LARGEST_WHOLE_GRAM = 1500
_BLOCK = 256


@record
class SVM(Classifier):
    """The score is the decision value, `X @ coef + intercept`; above zero is the positive class."""

    title = "Linear support vector machine"

    intercept: float
    platt: tuple[float, float]  # probability = expit(platt[0] × score + platt[1])
    dual_objective: float
    C: float
    scaling: str
    converged: bool
    _coef: Floats
    _scaled_coef: Floats
    _dual: Floats

    @property
    def coef(self) -> pd.Series:
        return pd.Series(self._coef, self.training.genes, name="coef", copy=True)

    @property
    def alpha(self) -> pd.Series:
        """The dual variable of each training patient; the support vectors have positive ones."""
        return pd.Series(np.abs(self._dual), self.training.patients.ids[self.labels.known], name="alpha")

    @property
    def _cut(self) -> float:
        return float(np.nextafter(0.0, 1))

    def _judge(self, values: Floats) -> tuple[Floats, Floats]:
        decision = values @ self._coef + self.intercept
        return decision, expit(self.platt[0] * decision + self.platt[1])

    def tidy(self) -> pd.DataFrame:
        """The weights, ordered by their size for the scaled genes."""
        order = strongest_first(self._scaled_coef)
        weights = {"estimate": self._coef[order], "scaled_estimate": self._scaled_coef[order]}
        return pd.DataFrame({"term": self.training.genes[order], **weights})

    def glance(self) -> pd.DataFrame:
        return one_row(
            **self._sizes(),
            C=self.C,
            scaling=self.scaling,
            support_vectors=np.count_nonzero(self._dual),
            intercept=self.intercept,
            dual_objective=self.dual_objective,
            converged=self.converged,
        )

    def notes(self) -> list[str]:
        unused = self.training.genes[self._coef == 0]
        return super().notes() + [f"No weight, as for a constant column: {listing(unused)}."] * bool(len(unused))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The largest weights of the scaled genes."""
        table = self.tidy()
        return plots.coefficients(table.assign(estimate=table["scaled_estimate"]), ax)


def svm(
    X: Any,
    labels: Any,
    C: float = 1.0,
    *,
    horizon: float | None = None,
    positive: Any = None,
    class_weight: Any = None,
    weights: Any = None,
    scaling: str = "minmax",
    tol: float = 1e-6,
) -> SVM:
    """Fit a linear SVM by SMO, with Platt's probabilities.

    `labels` holds two classes, of which `positive` names the one that scores higher; or it is a
    `Surv`, and an event by the `horizon` is positive. Genes are scaled to their training range, as
    in Weka, unless `scaling` is "zscore" or "none". `weights`, and `class_weight` ("balanced" or a
    number per label), multiply each patient's `C`.

    >>> svm([[0.0], [1.0], [4.0], [5.0]], ["no", "no", "yes", "yes"], C=100).predict([[4.5]], "class").tolist()
    ['yes']
    """
    C, tol = options.positive(C, "C"), options.number(tol, "tol", 1e-12, 1)
    scaling = options.choice(scaling, "scaling", ["minmax", "zscore", "none"])
    matrix = as_matrix(X, labels=labels, weights=weights)
    outcome = as_labels(labels, matrix.patients, horizon, positive)
    cost = (C * matrix.patients.weights(weights) * _class_weights(outcome, class_weight))[outcome.known]
    values = matrix.values if outcome.known.all() else matrix.values[outcome.known]
    sign = np.where(outcome.positive[outcome.known], 1.0, -1.0)

    centre, factor = values.mean(axis=0), inverse_range(values)
    if scaling != "minmax":
        factor[factor > 0] = 1 if scaling == "none" else 1 / values.std(axis=0, ddof=1)[factor > 0]
    scaled = values - centre
    scaled *= factor
    low, high = np.minimum(sign * cost, 0), np.maximum(sign * cost, 0)
    with single_threaded_blas:
        dual, converged = _solve(scaled, sign, low, high, tol)
        weight = dual @ scaled
        margin = scaled @ weight
    intercept = bias(low, high, dual, sign - margin)
    if not converged:
        warn_convergence("The SVM did not converge. Scale the genes, or lower C.")
    return SVM(
        training=Training.of(matrix),
        labels=outcome,
        horizon=horizon,
        intercept=intercept - float(centre @ (weight * factor)),
        platt=platt(margin + intercept, sign, tol),
        dual_objective=float(sign @ dual - weight @ weight / 2),
        C=C,
        scaling=scaling,
        converged=converged,
        _coef=weight * factor,
        _scaled_coef=weight,
        _dual=dual,
    )


def _class_weights(labels: Labels, class_weight: Any) -> Floats | float:
    if class_weight is None:
        return 1.0
    if isinstance(class_weight, Mapping):
        if unknown := class_weight.keys() - set(labels.classes):
            raise InputError(f"class_weight names {listing(map(repr, unknown))}, but the classes are {labels.classes}.")
        negative, positive = (options.positive(class_weight.get(name, 1), "class_weight") for name in labels.classes)
    else:
        options.choice(class_weight, "class_weight", ["balanced"])
        share = labels.positive[labels.known].mean()
        negative, positive = 0.5 / (1 - share), 0.5 / share
    return np.where(labels.positive, positive, negative)


def _solve(scaled: Floats, sign: Floats, low: Floats, high: Floats, tol: float) -> tuple[Floats, bool]:
    """SMO on all patients at once or, where their Gram matrix would be large, on blocks of them."""
    dual, slope = np.zeros(len(sign)), sign.copy()
    if len(sign) <= _LARGEST_WHOLE_GRAM:
        return dual, smo(scaled @ scaled.T, low, high, dual, slope, tol, _MOST_STEPS) >= 0
    block, budget = np.empty(0, np.int64), _MOST_STEPS
    while budget > 0:
        rising, falling = np.where(dual < high, -slope, np.inf), np.where(dual > low, slope, np.inf)
        gap = -rising.min() - falling.min()
        if gap <= tol:
            return dual, True
        # The worst offenders on each side join those of the last block that are still undecided.
        worst = [np.argpartition(side, _BLOCK // 2)[: _BLOCK // 2] for side in (rising, falling)]
        undecided = block[(dual[block] > low[block]) & (dual[block] < high[block])][:_LARGEST_WHOLE_GRAM]
        block = np.unique(np.concatenate([*worst, undecided]))
        rows, improved = scaled[block], dual[block]
        steps = smo(rows @ rows.T, low[block], high[block], improved, slope[block], max(tol / 2, gap / 10), budget)
        budget = budget - steps - 1 if steps >= 0 else 0
        slope -= scaled @ ((improved - dual[block]) @ rows)
        dual[block] = improved
    return dual, False
