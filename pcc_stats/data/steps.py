"""Preprocessing. A step learns from training patients and then treats each new patient on their own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from pcc_stats.arrays import Floats, Ints
from pcc_stats.errors import InputError, listing
from pcc_stats.inputs import Matrix, as_matrix, options
from pcc_stats.inputs.matrix import as_table, read_columns, require_genes, select_genes


class Transformer(Protocol):
    def transform(self, X: Any) -> Any: ...


@dataclass(frozen=True, eq=False)
class Selection:
    """The training columns at `used`, found by name in new data."""

    genes: pd.Index
    named: bool
    used: Ints

    def read(self, X: Any, allow_missing: bool = True) -> pd.DataFrame:
        table, columns = select_genes(X, self.genes, self.named, self.used)
        require_genes(table, self.genes[self.used], columns)
        return (
            read_columns(table, columns, allow_missing=allow_missing).to_frame().set_axis(self.genes[self.used], axis=1)
        )

    def transform(self, X: Any) -> pd.DataFrame:
        return self.read(X)


@dataclass(frozen=True, eq=False)
class _Imputed(Selection):
    medians: Floats

    def transform(self, X: Any) -> pd.DataFrame:
        table = self.read(X)
        missing = table.isna().to_numpy()
        if missing.all(axis=1).any():
            raise InputError(f"X has no expression values at all for {listing(table.index[missing.all(axis=1)])}.")
        return pd.DataFrame(np.where(missing, self.medians, table), table.index, table.columns)


@dataclass(frozen=True, eq=False)
class _ZScored(Selection):
    def transform(self, X: Any) -> pd.DataFrame:
        table = self.read(X, allow_missing=False)
        values = table.to_numpy()
        if (flat := np.ptp(values, axis=1) == 0).any():
            raise InputError(
                f"Every gene has the same value for {listing(table.index[flat])}, so they have no z-scores."
            )
        scores = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, ddof=1, keepdims=True)
        return pd.DataFrame(scores, table.index, table.columns, copy=False)


class Step(ABC):
    """Called with training data, a step returns what it learned: an object with `transform(X)`."""

    def __call__(self, X: Any, y: Any = None) -> Transformer:
        return self.learn(as_matrix(X, allow_missing=True))

    @abstractmethod
    def learn(self, matrix: Matrix) -> Transformer: ...


def _observed(matrix: Matrix, least: int) -> Ints:
    """The genes with at least `least` values."""
    genes = np.flatnonzero(np.count_nonzero(~np.isnan(matrix.values), axis=0) >= least)
    if not len(genes):
        raise InputError(f"No gene in X has {least} or more values.")
    return genes


@dataclass(frozen=True)
class top_variance(Step):
    """A pipeline step that keeps the `n` genes that vary most among the training patients."""

    n: int

    def __post_init__(self) -> None:
        options.count(self.n, "n")

    def learn(self, matrix: Matrix) -> Transformer:
        variance = matrix.values.var(axis=0, ddof=1)
        genes = _observed(matrix, 2)
        gaps = genes[np.isnan(variance[genes])]
        variance[gaps] = np.nanvar(matrix.values[:, gaps], axis=0, ddof=1)
        top = genes[np.argsort(-variance[genes], kind="stable")[: self.n]]
        return Selection(matrix.genes, matrix.named, np.sort(top))


@dataclass(frozen=True)
class impute(Step):
    """A pipeline step that fills each gap with the gene's training median. Genes with no values are dropped."""

    def learn(self, matrix: Matrix) -> Transformer:
        genes = _observed(matrix, 1)
        return _Imputed(matrix.genes, matrix.named, genes, matrix.to_frame().iloc[:, genes].median().to_numpy())


@dataclass(frozen=True)
class zscore_patients(Step):
    """A pipeline step that gives each patient mean 0 and standard deviation 1 across the training genes."""

    def learn(self, matrix: Matrix) -> Transformer:
        return _ZScored(matrix.genes, matrix.named, np.arange(len(matrix.genes)))


def rescale(X: Any, like: Any) -> pd.DataFrame:
    """The genes that `X` shares with `like`, each moved to the mean and spread it has there.

    This puts a cohort from another platform on the training data's scale, without reading outcomes.
    It assumes a similar case mix, and cannot be applied to a few patients.

    >>> import pcc_stats as ps
    >>> train = ps.datasets.simulate(patients=50, genes=20).X
    >>> bool(np.allclose(rescale(2 * train + 7, like=train), train))
    True
    """
    reference, table = as_matrix(like, allow_missing=True), as_table(X)
    columns = select_genes(table, reference.genes, reference.named, np.arange(len(reference.genes)))[1]
    if (columns < 0).all():
        require_genes(table, reference.genes, columns)
    if len(table) < 10:
        raise InputError(f"rescale estimates each gene's spread, which needs 10 patients or more; X has {len(table)}.")
    old = reference.to_frame().loc[:, columns >= 0]
    new = read_columns(table, columns[columns >= 0], allow_missing=True).to_frame().set_axis(old.columns, axis=1)
    return (new - new.mean()) * (old.std() / new.std().where(new.max() > new.min(), np.inf)) + old.mean()
