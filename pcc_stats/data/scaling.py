"""Steps that change the values of the genes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcc_stats.arrays import Floats, inverse_or_zero
from pcc_stats.data.steps import Selection, Step, Transformer, every_gene, like, moments, observed
from pcc_stats.errors import InputError, listing
from pcc_stats.inputs import Matrix, options


@dataclass(frozen=True, eq=False)
class Imputed(Selection):
    medians: Floats

    def transform(self, X: object) -> pd.DataFrame:
        table = self.read(X)
        missing = np.isnan(values := table.to_numpy())
        if missing.all(axis=1).any():
            raise InputError(f"X has no expression values at all for {listing(table.index[missing.all(axis=1)])}.")
        return like(table, np.where(missing, self.medians, values)) if missing.any() else table


@dataclass(frozen=True)
class impute(Step):
    """A pipeline step that fills each gap with the gene's training median. Genes with no values are dropped."""

    def learn(self, matrix: Matrix) -> Transformer:
        genes = observed(matrix, 1)
        # Gaps sort last, so the median of each gene's values lies at half their count.
        ordered = np.sort(matrix.values.T[genes], axis=1)
        count, rows = np.count_nonzero(~np.isnan(ordered), axis=1), np.arange(len(genes))
        medians = (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2
        return Imputed(matrix.genes, matrix.named, genes, medians)


@dataclass(frozen=True, eq=False)
class ZScored(Selection):
    mixes_genes = True

    def transform(self, X: object) -> pd.DataFrame:
        table = self.read(X, allow_missing=False)
        values = table.to_numpy()
        if (flat := np.ptp(values, axis=1) == 0).any():
            raise InputError(
                f"Every gene has the same value for {listing(table.index[flat])}, so they have no z-scores."
            )
        return like(table, (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, ddof=1, keepdims=True))


@dataclass(frozen=True)
class zscore_patients(Step):
    """A pipeline step that gives each patient mean 0 and standard deviation 1 across the training genes."""

    def learn(self, matrix: Matrix) -> Transformer:
        return ZScored(*every_gene(matrix))


@dataclass(frozen=True, eq=False)
class Linear(Selection):
    """(X - centre) × factor."""

    centre: Floats
    factor: Floats

    def transform(self, X: object) -> pd.DataFrame:
        table = self.read(X)
        return like(table, (table.to_numpy() - self.centre) * self.factor)


@dataclass(frozen=True)
class scale_genes(Step):
    """A pipeline step that gives each gene mean 0 and standard deviation 1 among the training patients."""

    def learn(self, matrix: Matrix) -> Transformer:
        genes, (mean, variance) = observed(matrix, 2), moments(matrix.values)
        return Linear(matrix.genes, matrix.named, genes, mean[genes], inverse_or_zero(np.sqrt(variance[genes])))


@dataclass(frozen=True, eq=False)
class Logged(Selection):
    base: float
    offset: float
    reference: Floats | float

    def transform(self, X: object) -> pd.DataFrame:
        table = self.read(X)
        return like(table, np.log(_intensities(table, self.offset) / self.reference) / np.log(self.base))


def _intensities(table: pd.DataFrame, offset: float) -> Floats:
    values = table.to_numpy() + offset
    if (bad := values <= 0).any():
        raise InputError(
            f"X has values down to {np.nanmin(values) - offset:g}, in {listing(table.columns[bad.any(axis=0)])}, "
            f"which have "
            "no logarithm. If they are logarithms already, leave this step out; otherwise raise offset."
        )
    return values


@dataclass(frozen=True)
class log_transform(Step):
    """A pipeline step that takes the logarithm, to the `base`, of each intensity or count plus `offset`."""

    base: float = 2.0
    offset: float = 1.0

    def __post_init__(self) -> None:
        options.number(self.base, "base", 1, ends="(]")
        options.number(self.offset, "offset", 0)

    def learn(self, matrix: Matrix) -> Transformer:
        return Logged(*every_gene(matrix), self.base, self.offset, 1.0)


@dataclass(frozen=True)
class log_ratios(log_transform):
    """A pipeline step that takes the logarithm of each intensity over the gene's mean training intensity.

    That makes a one-colour array look like a two-colour one. `offset` is added to every intensity first.
    """

    base: float = 10.0
    offset: float = 0.0

    def learn(self, matrix: Matrix) -> Transformer:
        return Logged(
            *every_gene(matrix), self.base, self.offset, moments(_intensities(matrix.to_frame(), self.offset))[0]
        )
