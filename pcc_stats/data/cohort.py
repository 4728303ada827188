"""A cohort: expression, clinical data and gene annotation."""

import pandas as pd

from pcc_stats.errors import InputError
from pcc_stats.inputs import Surv
from pcc_stats.results import Result, one_row, record


@record
class Cohort(Result):
    """`X` is patients × genes; `clinical` has a row per patient, and `features` one per gene."""

    title = "Cohort"

    X: pd.DataFrame
    clinical: pd.DataFrame
    features: pd.DataFrame
    name: str = ""
    description: str = ""

    @property
    def y(self) -> Surv:
        """The outcome in the clinical columns `time` and `event`."""
        if not {"time", "event"} <= set(self.clinical.columns):
            raise InputError("The clinical table has no columns time and event. Build the outcome with ps.Surv.")
        return Surv(self.clinical["time"], self.clinical["event"])

    def tidy(self) -> pd.DataFrame:
        """The clinical columns, with how many values each has and lacks."""
        clinical = self.clinical
        counts = {"distinct": clinical.nunique().to_numpy(), "missing": clinical.isna().sum().to_numpy()}
        return pd.DataFrame({"term": clinical.columns, **counts})

    def glance(self) -> pd.DataFrame:
        return one_row(name=self.name, patients=self.X.shape[0], genes=self.X.shape[1])

    def notes(self) -> list[str]:
        return [self.description]
