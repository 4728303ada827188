"""Gene ids, which the same list may hold as text or as numbers."""

from typing import Any

import numpy as np
import pandas as pd

from pcc_stats.errors import listing


def gene_keys(ids: Any) -> pd.Index:
    """One spelling for the Entrez id 2099, 2099.0 and "2099"; a gap stays a gap."""
    values = pd.Series(np.asarray(ids, dtype=object), dtype=object)
    keys = values.astype(str).str.strip().str.replace(r"^(\d+)\.0$", r"\1", regex=True).astype(object)
    return pd.Index(keys.where(values.notna() & (keys != "")), dtype=object)


def other_kind_of_id(shared: int, sides: dict[str, pd.Index]) -> str:
    """The message for two lists of genes that hardly overlap."""
    examples = " and ".join(f"those of {name} like {listing(ids.dropna()[:3])}" for name, ids in sides.items())
    return (
        f"Only {shared:,} genes are in both {' and '.join(sides)}. The ids seem to be of different kinds: {examples}."
    )
