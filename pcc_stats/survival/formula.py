"""R-style formulas: `Surv(time, event) ~ age + C(grade) + strata(centre)`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcc_stats.errors import InputError, listing
from pcc_stats.inputs import Patients, Surv
from pcc_stats.inputs.matrix import as_table

_SPECIAL = re.compile(r"(strata|cluster|offset)\(.*\)", re.DOTALL)
# A name in backticks, or a bare one that is not a function, an attribute, a keyword or inside a string.
_VARIABLE = re.compile(r"""`([^`]*)`|"[^"]*"|'[^']*'|(?<![\w.])([^\W\d]\w*)\b(?!\s*\(|\s*=[^=])""")
_R_SPELLING = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|[A-Za-z_]\w*(?:\.\w+)+|\^""")


class Factor(NamedTuple):
    """One factor of a term, as plain data: a column's name, a constant, or code."""

    expr: str
    method: str = "lookup"

    @classmethod
    def of(cls, parsed: Any) -> "Factor":
        return cls(parsed.expr, parsed.eval_method.value)

    @property
    def is_code(self) -> bool:
        return self.method != "lookup"


def _surv_in_r_order(*columns: Any, **named: Any) -> Surv:
    if len(columns) == 3:
        named["entry"], columns = columns[0], columns[1:]
    return Surv(*columns, **named)


def _side_by_side(*columns: Any) -> pd.DataFrame:
    return pd.concat([pd.Series(column) for column in columns], axis=1)


def formula_functions() -> dict[str, Any]:
    from formulaic.transforms import TRANSFORMS

    specials = {"strata": _side_by_side, "cluster": _side_by_side, "offset": _side_by_side}
    return {**TRANSFORMS, **specials, "Surv": _surv_in_r_order, "factor": TRANSFORMS["C"], "sqrt": np.sqrt}


@contextmanager
def explained(table: pd.DataFrame) -> Iterator[None]:
    """Report whatever a formula's own code raises as bad input."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        reason = str(error).splitlines()[0]
        if unknown := re.search(r"name '([^']+)' is not defined|`([^`]+)` is not present", reason):
            name = unknown[1] or unknown[2]
            close = get_close_matches(name, map(str, table.columns))
            hint = f"Did you mean {close[0]!r}?" if close else f"It has {listing(table.columns, 10)}."
            raise InputError(f"The formula uses {name!r}, which is not a column of the data. {hint}") from error
        raise InputError(f"Cannot evaluate the formula: {reason}") from error


def _evaluate(factor: Factor, table: pd.DataFrame) -> Any:
    from formulaic.utils.stateful_transforms import stateful_eval

    if not factor.is_code:
        if factor.expr not in table:
            raise NameError(f"name '{factor.expr}' is not defined")
        return table[factor.expr]
    columns = {name: table[name] for name in columns_of([factor], table)}
    return stateful_eval(factor.expr, {**formula_functions(), **columns}, {}, {}, None)


@dataclass(frozen=True, eq=False)
class Frame:
    """The complete cases of a formula's data."""

    y: Surv
    table: pd.DataFrame  # indexed by position
    ids: pd.Index
    terms: list[list[Factor]]  # the ordinary right-hand terms
    specials: dict[str, list[Factor]]  # strata, cluster and offset factors, by kind
    columns: dict[str, Any]  # per-patient inputs, from special terms or from arguments
    n_dropped: int


def read_frame(formula: str, data: Any, **arguments: Any) -> Frame:
    """Evaluate a formula. Each of `arguments` is None, a column name, a list of names or a vector."""
    from formulaic import Formula

    if not isinstance(data, pd.DataFrame):
        raise InputError("A formula needs data=, a DataFrame that holds its columns.")
    if formula.count("~") != 1:
        raise InputError(f"Write the formula as 'Surv(time, event) ~ age + C(grade)', not {formula!r}.")
    # One table needs no alignment, so its ids may repeat, as they do in start-stop data.
    table = pd.DataFrame(as_table(data)).reset_index(drop=True)
    patients = Patients(data.index, True, "data")
    # R's dotted names need backticks, and its power would be Python's exclusive or.
    spellings = {"^": "**"} | {name: f"`{name}`" for name in table.columns}
    quoted = _R_SPELLING.sub(lambda found: spellings.get(found[0], found[0]), formula)
    with explained(table):
        parsed = Formula(quoted, _context={"__formulaic_variables_available__": list(map(str, table.columns))})
        outcome = [Factor.of(factor) for term in parsed.lhs for factor in term.factors]
        if len(outcome) != 1 or not outcome[0].expr.startswith("Surv("):
            raise InputError(f"The left side of the formula must be Surv(time, event), not {parsed.lhs}.")
        terms, specials = _separate(parsed.rhs)
        vectors = {}
        for name, value in arguments.items():
            if value is not None and name in specials:
                raise InputError(f"{name} is given both in the formula and as an argument. Keep one.")
            if isinstance(value, str) or (isinstance(value, list) and len(value) < len(table)):
                specials[name] = [Factor(column) for column in np.atleast_1d(value).tolist()]
            elif value is not None:
                vectors[name] = patients.table(value, name)
        factors = [factor for term in terms for factor in term]
        factors += [factor for kind in specials.values() for factor in kind]
        used = pd.concat([table[columns_of(factors, table)], *vectors.values()], axis=1)
        complete = used.notna().all(axis=1).to_numpy()
        if not complete.any():
            raise InputError(
                f"No patient is complete: values are missing in {listing(used.columns[used.isna().any()])}."
            )
        table, ids = table[complete].reset_index(drop=True), data.index[complete]
        y = _evaluate_outcome(outcome[0], table, ids)
        columns = dict.fromkeys(arguments) | evaluate_specials(specials, table)
    columns |= {name: vector[complete].reset_index(drop=True) for name, vector in vectors.items()}
    return Frame(y, table, ids, terms, specials, columns, int((~complete).sum()))


def _evaluate_outcome(factor: Factor, table: pd.DataFrame, ids: pd.Index) -> Surv:
    patients = Patients(ids, True, "data")
    for name in columns_of([factor], table):  # `status == 2` would take a missing status for censored
        patients.require(table[name].notna().to_numpy(), f"{name} is missing", "Fill it in or leave them out.")
    return _evaluate(factor, table.set_axis(ids) if ids.is_unique else table).unlabelled()


def _separate(right_side: Any) -> tuple[list[list[Factor]], dict[str, list[Factor]]]:
    terms, specials = [], dict[str, list[Factor]]()
    for term in right_side:
        matches = [_SPECIAL.fullmatch(factor.expr) for factor in term.factors]
        if not any(matches):
            terms += [list(map(Factor.of, term.factors))] if term.degree else []
        elif len(matches) == 1 and matches[0]:
            specials.setdefault(matches[0][1], []).append(Factor.of(term.factors[0]))
        else:
            raise InputError(f"strata, cluster and offset cannot be part of an interaction, as in {term}.")
    return terms, specials


def columns_of(factors: list[Factor], table: pd.DataFrame) -> list[str]:
    """The columns that factors read. formulaic's own list omits quoted names and the arguments of splines."""
    names = set()
    for factor in factors:
        if not factor.is_code:
            names.add(factor.expr)
        else:
            names |= {quoted or plain for quoted, plain in _VARIABLE.findall(factor.expr)}
    return [column for column in table.columns if column in names]


def evaluate_specials(specials: dict[str, list[Factor]], table: pd.DataFrame) -> dict[str, Any]:
    with explained(table):
        found = {kind: pd.concat([_evaluate(factor, table) for factor in specials[kind]], axis=1) for kind in specials}
    if "offset" in found:
        found["offset"] = found["offset"].sum(axis=1, skipna=False)
    return found


def read_grouped(y: Any, data: Any, **arguments: Any) -> tuple[Any, dict[str, Any], int]:
    """For curves and their tests: the outcome, its per-patient inputs, and how many were dropped."""
    if not isinstance(y, str):
        if data is not None:
            raise InputError("data= goes with a formula, such as 'Surv(time, event) ~ group'.")
        return y, arguments, 0
    if arguments.pop("group") is not None:
        raise InputError("With a formula, put the groups on its right side and name the table: data=...")
    frame = read_frame(y, data, **arguments)
    if unusable := set(frame.specials) - set(arguments):
        raise InputError(f"{listing(sorted(unusable))} terms apply to coxph only.")
    factors = {factor.expr: factor for term in frame.terms for factor in term}
    with explained(frame.table):
        values = {name: _evaluate(factor, frame.table) for name, factor in factors.items()}
    group = pd.DataFrame({name: getattr(value, "__wrapped__", value) for name, value in values.items()})
    return frame.y, {**frame.columns, "group": group if values else None}, frame.n_dropped
