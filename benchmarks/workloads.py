"""The data that the benchmarks run on."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import pcc_stats as ps


def folder_cohort(folder):
    """A cohort folder's expression, without genes that have gaps, and its `time` and `event`."""
    X = pd.read_csv(folder / "expression.csv.gz", index_col=0)
    clinical = pd.read_csv(folder / "clinical.csv", index_col=0)
    if "time" not in clinical:
        clinical = clinical.rename(columns={"os_time": "time", "os_event": "event"})
    return X.dropna(axis=1) if X.isna().any(axis=None) else X, clinical


def real_cohorts():
    """The folders under PCC_STATS_DATA or, without it, the package's own cohorts."""
    if "PCC_STATS_DATA" in os.environ:
        files = sorted(Path(os.environ["PCC_STATS_DATA"]).glob("*/expression.csv.gz"))
        return {file.parent.name: cache(lambda folder=file.parent: folder_cohort(folder)) for file in files}
    loaders = (ps.datasets.nki295, ps.datasets.vantveer78, ps.datasets.nki70)
    return {load.__name__: cache(lambda load=load: (load().X, load().clinical)) for load in loaders}


@cache
def nki():
    return real_cohorts()["nki295"]()


def nki_committee():
    """As in the PC-classifier paper: 1,500 genes, z-scored per patient, and plain five-year labels."""
    X, clinical = nki()
    for step in (ps.top_variance(1500), ps.zscore_patients()):
        X = step(X).transform(X)
    return X, clinical.assign(event=(clinical["event"] == 1) & (clinical["time"] <= 5))


def shared_file(*parts):
    return Path(os.environ["PCC_STATS_DATA"], *parts)


def nki_genes():
    """A column per gene symbol, and five-year labels; or else simulated."""
    if "PCC_STATS_DATA" not in os.environ:
        return simulated(295, 3720)
    cohort = ps.collapse_probes(ps.read_cohort(shared_file("nki295")))
    return cohort.X, cohort.clinical.assign(event=cohort.clinical["event_5y"])


@cache
def gene_sets():
    return ps.read_gmt(shared_file("genesets", "go_bp.symbols.gmt"))


def receptor_status():
    """Oestrogen-receptor status as the `event`, from scanb400 or else simulated."""
    if "scanb400" in real_cohorts():
        X, clinical = real_cohorts()["scanb400"]()
        return X, clinical.assign(event=clinical["er"])
    return simulated(400, 10_000)


def simulated(patients, genes, tied=False, *, dtype=float, seed=7, **options):
    cohort = ps.datasets.simulate(patients, genes, seed=seed, **options)
    time = cohort.clinical["time"]
    return cohort.X.astype(dtype), cohort.clinical.assign(time=np.ceil(time * 12) if tied else time)
