"""A model as a list of JSON nodes and a list of arrays, and back.

A value is a JSON scalar, or `[k]` for node k. A node is `[kind, {part: value}]` or, for a sequence,
`[kind, [values]]`. It refers only to earlier nodes, so whatever two parts of a model share is stored once.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from pcc_stats.errors import InputError
from pcc_stats.persistence.expressions import require_plain
from pcc_stats.persistence.registry import NAMES, NOT_SAVED, class_named, field_names
from pcc_stats.survival.formula import Factor

_SEQUENCES = {"list": list, "tuple": tuple}


class Encoder:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.arrays: list[np.ndarray] = []
        self._known: dict[int, tuple[Any, int]] = {}  # the object is kept, so that its id is not used again

    def value(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
            return value
        if id(value) not in self._known:
            kind, parts = self._parts(value)
            encoded = (
                {name: self.value(parts[name]) for name in parts}
                if isinstance(parts, dict)
                else list(map(self.value, parts))
            )
            self._known[id(value)] = value, len(self.nodes)
            self.nodes.append([kind, encoded])
        return [self._known[id(value)][1]]

    def _parts(self, value: Any) -> tuple[str, Any]:
        cls = type(value)
        if name := NAMES.get((cls.__module__, cls.__qualname__)):
            if isinstance(value, Factor) and value.is_code:
                require_plain(value.expr)
            return name, {
                field: None if (name, field) in NOT_SAVED else getattr(value, field) for field in field_names(cls)
            }
        if cls in (list, tuple):
            return cls.__name__, value
        if cls is float or value is pd.NA:
            return "float", {"text": "nan" if value is pd.NA else repr(value)}
        if cls is dict:
            return "dict", {"keys": list(value), "values": list(value.values())}
        if cls is np.ndarray and value.dtype.kind in "biufM":
            self.arrays.append(value)
            return "array", {"file": len(self.arrays) - 1, "writeable": value.flags.writeable}
        if cls is pd.Interval:
            return "interval", {"left": value.left, "right": value.right, "closed": value.closed}
        if cls is pd.RangeIndex:
            return "range", {"start": value.start, "stop": value.stop, "step": value.step, "name": value.name}
        if cls is pd.MultiIndex:
            return "multi_index", {"tuples": value.tolist(), "names": list(value.names)}
        if isinstance(value, pd.Index):
            return "index", {"values": _column(value), "name": value.name}
        if cls is pd.Categorical:
            return "categorical", {"codes": value.codes, "categories": value.categories, "ordered": value.ordered}
        if cls is pd.Series:
            return "series", {"values": _column(value), "index": value.index, "name": value.name}
        if cls is pd.DataFrame:
            return "table", {
                "values": [_column(each) for _, each in value.items()],
                "index": value.index,
                "columns": value.columns,
            }
        if getattr(value, "format", None) == "csr":
            return "sparse", {
                "data": value.data,
                "indices": value.indices,
                "indptr": value.indptr,
                "shape": value.shape,
            }
        raise InputError(
            f"This model holds a {cls.__module__}.{cls.__qualname__}, which cannot be saved as plain data. "
            "Only the learners and steps of pcc_stats can."
        )


def _column(values: pd.Series | pd.Index) -> Any:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.array
    return values.to_numpy() if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O" else values.tolist()


def decode(nodes: list[Any], arrays: list[np.ndarray]) -> Any:
    """The last node. Anything malformed raises an error of some kind."""
    built: list[Any] = []

    def value(encoded: Any) -> Any:
        return built[encoded[0]] if isinstance(encoded, list) else encoded

    for kind, parts in nodes:
        if kind in _SEQUENCES:
            built.append(_SEQUENCES[kind](map(value, parts)))
        else:
            built.append(_build(kind, {name: value(each) for name, each in parts.items()}, arrays))
    return built[-1]


def _build(kind: str, parts: dict[str, Any], arrays: list[np.ndarray]) -> Any:
    match kind:
        case "float":
            return float(parts["text"])
        case "dict":
            return dict(zip(parts["keys"], parts["values"], strict=True))
        case "array":
            arrays[parts["file"]].flags.writeable = parts["writeable"]
            return arrays[parts["file"]]
        case "interval":
            return pd.Interval(**parts)
        case "range":
            return pd.RangeIndex(**parts)
        case "multi_index":
            return pd.MultiIndex.from_tuples(**parts)
        case "index":
            return pd.Index(parts["values"], name=parts["name"], tupleize_cols=False)
        case "categorical":
            return pd.Categorical.from_codes(**parts)
        case "series":
            return pd.Series(parts["values"], parts["index"], name=parts["name"])
        case "table":
            return pd.DataFrame(dict(enumerate(parts["values"])), parts["index"]).set_axis(parts["columns"], axis=1)
        case "sparse":
            from scipy.sparse import csr_array

            matrix = csr_array((parts["data"], parts["indices"], parts["indptr"]), parts["shape"])
            matrix.check_format()
            return matrix
    cls = class_named(kind)
    if set(parts) != set(field_names(cls)):
        raise ValueError(f"its {kind} has other parts than that has in this format")
    if cls is Factor and Factor(**parts).is_code:
        require_plain(parts["expr"])
    if issubclass(cls, tuple):
        return cls(**parts)
    instance = object.__new__(cls)  # a constructor would check and convert what has been already
    vars(instance).update(parts)
    return instance
