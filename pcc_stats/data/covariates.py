"""Clinical factors that travel beside the genes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pcc_stats.errors import InputError, listing
from pcc_stats.inputs.matrix import refuse_misread
from pcc_stats.inputs.patients import is_resampling


@dataclass(frozen=True, eq=False)
class Covariates:
    """Numbers as they are, and categories as 0/1 against their first level. A gap gets the training mean."""

    levels: dict[Any, list[Any] | None]
    means: pd.Series

    @classmethod
    def learn(cls, X: Any, names: list[Any]) -> "Covariates":
        levels: dict[Any, list[Any] | None] = {}
        for name, column in _columns(X, names).items():
            if column.isna().all():
                raise InputError(f"The covariate {name} has no values.")
            refuse_misread(column.dropna())
            levels[name] = None if column.dtype.kind in "biuf" else pd.factorize(column, sort=True)[1].tolist()
        return cls(levels, _coded(_columns(X, names), levels).mean())

    def transform(self, X: Any) -> pd.DataFrame:
        return _coded(_columns(X, list(self.levels)), self.levels).fillna(self.means)


def _columns(X: Any, names: list[Any]) -> pd.DataFrame:
    table = X.to_frame().T if isinstance(X, pd.Series) else X
    if absent := [name for name in names if name not in getattr(table, "columns", [])]:
        raise InputError(f"X lacks the covariates {listing(absent)}. Add them: X.join(clinical[{absent}]).")
    return table[names].infer_objects()


def _coded(table: pd.DataFrame, levels: dict[Any, list[Any] | None]) -> pd.DataFrame:
    columns = {}
    for name, known in levels.items():
        column = table[name]
        if known is None:
            if column.dtype.kind not in "biuf" and column.notna().any():
                raise InputError(
                    f"The covariate {name} was a number in training, but holds {listing(column.unique())}."
                )
            columns[name] = column.to_numpy(np.float64, na_value=np.nan)
            continue
        # A rare level may be missing from a training fold, and then counts as a gap.
        if len(new := column[column.notna() & ~column.isin(known)].unique()) and not is_resampling():
            raise InputError(f"{name} has the levels {listing(new)}, but in training it had only {listing(known, 10)}.")
        columns |= {
            f"{name}[{level}]": np.where(column.isin(known), column.isin([level]), np.nan) for level in known[1:]
        }
    return pd.DataFrame(columns, table.index)
