"""Steps that keep some of the genes."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from pcc_stats.arrays import Flags
from pcc_stats.data.steps import Selection, Step, Transformer, moments, observed
from pcc_stats.errors import InputError
from pcc_stats.inputs import Matrix, options


@dataclass(frozen=True)
class top_variance(Step):
    """A pipeline step that keeps the `n` genes that vary most among the training patients."""

    n: int

    def __post_init__(self) -> None:
        options.count(self.n, "n")

    def learn(self, matrix: Matrix) -> Transformer:
        genes, variance = observed(matrix, 2), moments(matrix.values)[1]
        top = genes[np.argsort(-variance[genes], kind="stable")[: self.n]]
        return Selection(matrix.genes, matrix.named, np.sort(top))


@dataclass(frozen=True)
class variance_filter(Step):
    """A pipeline step that keeps the genes whose training standard deviation is at least `min_sd`."""

    min_sd: float = 0.25

    def __post_init__(self) -> None:
        options.positive(self.min_sd, "min_sd")

    def learn(self, matrix: Matrix) -> Transformer:
        return _passing(self, matrix, moments(matrix.values)[1] >= self.min_sd**2)


@dataclass(frozen=True)
class fold_change_filter(Step):
    """A pipeline step that keeps the genes that differ at least `fold` times in more than `patients` patients.

    The values are logarithms to the `base`. The difference is from the gene's training median or, for
    ratios to a reference pool, with `centre=False` from zero.
    """

    fold: float = 2.0
    patients: int = 5
    _: KW_ONLY
    base: float = 2.0
    centre: bool = True

    def __post_init__(self) -> None:
        options.number(self.fold, "fold", 1, ends="(]")
        options.number(self.base, "base", 1, ends="(]")
        options.count(self.patients, "patients", 0)

    def learn(self, matrix: Matrix) -> Transformer:
        change = np.abs(matrix.values - (matrix.to_frame().median().to_numpy() if self.centre else 0))
        differing = np.count_nonzero(change >= np.log(self.fold) / np.log(self.base) - 1e-12, axis=0)
        return _passing(self, matrix, differing > self.patients)


def _passing(step: Step, matrix: Matrix, passes: Flags) -> Selection:
    if not passes.any():
        raise InputError(f"No gene passes {step!r}. Loosen it, or check the scale of X.")
    return Selection(matrix.genes, matrix.named, np.flatnonzero(passes))
