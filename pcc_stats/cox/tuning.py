"""What the cross-validation of both penalised models has in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcc_stats.arrays import Flags, Floats, Ints
from pcc_stats.errors import listing
from pcc_stats.inputs import Patients
from pcc_stats.resampling import make_folds
from pcc_stats.survival.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Splits:
    folds: Ints  # repeats × patients

    @classmethod
    def draw(cls, folds: Any, patients: Patients, timeline: Timeline, groups: Any, repeats: int, seed: int) -> "Splits":
        return cls(make_folds(folds, patients, {"event": timeline.y.event}, groups=groups, repeats=repeats, seed=seed))

    @property
    def count(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def held_out(self) -> Flags:
        """(repeats × folds) × patients."""
        return (self.folds[:, None, :] == np.arange(self.count)[:, None]).reshape(-1, self.folds.shape[1])

    def summarise(self, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The weighted mean over folds of `values` (splits × candidates), and its standard error.

        Repeats use the same patients, so they steady the mean but do not shrink its error. A fold
        with no value, NaN, is left out.
        """
        values = values.reshape(len(self.folds), self.count, -1)
        known = ~np.isnan(values)
        shares = weights.reshape(len(self.folds), self.count, 1) * known
        shares = shares / shares.sum(axis=1, keepdims=True)
        values = np.where(known, values, 0)
        with np.errstate(invalid="ignore"):  # a fit far past its best may have an infinite loss
            means = (shares * values).sum(axis=1)
            variances = (shares * (values - means[:, None]) ** 2).sum(axis=1) / (known.sum(axis=1) - 1)
        return means.mean(axis=0), np.sqrt(variances.mean(axis=0))


def keyword_options(function: Callable[..., Any], given: dict[str, Any]) -> dict[str, Any]:
    """The keyword-only options of `function`, with its own defaults for those not given."""
    defaults = {name: value for name, value in (function.__kwdefaults__ or {}).items() if name != "n_jobs"}
    if unknown := given.keys() - defaults.keys():
        raise TypeError(
            f"Unknown options {listing(sorted(unknown))}; {function.__name__} takes {listing(defaults, 20)}."
        )
    return defaults | given
