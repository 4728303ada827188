"""From a table with categories, or a formula's terms, to numeric covariates."""

import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pcc_stats.errors import InputError
from pcc_stats.inputs import Patients
from pcc_stats.inputs.matrix import refuse_misread
from pcc_stats.survival.formula import columns_of, explained, formula_functions


@dataclass(frozen=True, eq=False)
class Design:
    """How a table becomes numeric columns, with categories coded against their first level."""

    spec: Any
    unused_levels: list[str]

    @classmethod
    def learn(cls, terms: list[Any] | None, table: pd.DataFrame) -> "Design":
        """For a formula's `terms` or, given None, for every column of the table."""
        from formulaic import Formula
        from formulaic.parser.types import Factor, Term

        table = table.rename(columns=str)
        if terms is None:
            terms = [Term([Factor(name, eval_method="lookup")]) for name in table.columns]
        factors, unused = [factor for term in terms for factor in term.factors], []
        for name in columns_of(factors, table):
            refuse_misread(table[name])
            if isinstance(table[name].dtype, pd.CategoricalDtype):
                counts = table[name].value_counts(sort=False)
                unused += [f"{name}={level}" for level in counts.index[counts == 0]]
        # The intercept makes each category drop its reference level; the baseline hazard absorbs it.
        formula = Formula([Term([Factor("1", eval_method="literal")]), *terms])
        return cls(_encode(formula, factors, table).model_spec, unused)

    def encode(self, table: Any, argument: str = "X") -> pd.DataFrame:
        if isinstance(table, pd.Series):
            table = table.to_frame().T.infer_objects()
        if not isinstance(table, pd.DataFrame):
            raise InputError("This model reads its covariates by name, so new data must be a DataFrame.")
        table = table.rename(columns=str)
        factors = list(self.spec.factors)
        for name in columns_of(factors, table):
            problem = f"{name} is missing in {argument}"
            Patients(table.index, True, argument).require(
                table[name].notna().to_numpy(), problem, "Fill it in or leave them out."
            )
        return pd.DataFrame(_encode(self.spec, factors, table)).iloc[:, 1:].set_axis(table.index)

    @property
    def term_columns(self) -> dict[str, list[int]]:
        return {str(term): [i - 1 for i in at] for term, at in self.spec.term_indices.items() if term.degree}


def _encode(formula: Any, factors: list[Any], table: pd.DataFrame) -> Any:
    from formulaic.errors import DataMismatchWarning

    used = table[columns_of(factors, table)].reset_index(drop=True).infer_objects()
    text = [name for name, dtype in used.dtypes.items() if isinstance(dtype, pd.StringDtype)]
    for name in used.select_dtypes("category"):
        used[name] = used[name].cat.remove_unused_categories()
    with explained(table), warnings.catch_warnings():
        warnings.simplefilter("error", DataMismatchWarning)  # a level not seen in training
        return formula.get_model_matrix(
            used.astype(dict.fromkeys(text, object)), formula_functions(), na_action="ignore"
        )
