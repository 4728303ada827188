"""The papers' headline results on real cohorts, and the evidence for the committee's default scaling.

Needs PCC_STATS_DATA, with a `features.csv` (probe, symbol, entrez) in each cohort's folder.
"""

import os
import resource
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

os.environ["TQDM_DISABLE"] = "1"

import numpy as np
import pandas as pd
from workloads import nki_committee

import pcc_stats as ps

SCALINGS = {name: partial(ps.pcc, scaling=name) for name in ("model", "shared")}


def by_gene(name, key):
    """A cohort with one column per gene: its most variable probe."""
    folder = Path(os.environ["PCC_STATS_DATA"], name)
    X, genes = pd.read_csv(folder / "expression.csv.gz", index_col=0), pd.read_csv(folder / "features.csv", index_col=0)
    genes = genes[key].set_axis(genes.index.astype(str))[X.var().dropna().sort_values(ascending=False).index]
    genes = genes.dropna().drop_duplicates()
    return X[genes.index].set_axis(genes.to_numpy(), axis=1).copy(), pd.read_csv(folder / "clinical.csv", index_col=0)


def auc(result):
    return "{:.3f} ({:.3f} to {:.3f})".format(*result.tidy().set_index("metric").loc["auc"])


def committee():
    X, clinical = nki_committee()
    for name, learner in {**SCALINGS, "one SVM": ps.svm}.items():
        print(f"nki295, leave-one-out, {name}:", auc(ps.cross_validate(learner, X, clinical["event"], folds="loo")))
    for name, learner in SCALINGS.items():
        real = [ps.cross_validate(learner, X, clinical["event"], seed=seed).metrics["auc"] for seed in range(10)]
        simulate = partial(ps.datasets.simulate, 300, 500, effect=1.5, informative=30, subtype_specific=0.5)
        pairs = [[simulate(seed=seed, population=population) for seed in (0, 1)] for population in range(20)]
        made = [ps.validate(learner(a.X, a.y, horizon=5), b.X, b.y).metrics["auc"] for a, b in pairs]
        print(f"{name} scaling: ten 10-fold runs on nki295 {np.mean(real):.3f}; twenty simulations {np.mean(made):.3f}")

    (train, clinical), (test, outcomes) = by_gene("nki295", "entrez"), by_gene("wang286", "entrez")
    shared = train.columns.intersection(test.columns)
    # As in the paper: log ratios to each cohort's mean, then z-scores per patient.
    train, test = (X[shared] - X[shared].mean() for X in (train, test))
    for name, learner in {"committee": ps.pcc, "one SVM": ps.svm}.items():
        model = ps.pipeline(ps.zscore_patients(), learner)(train, clinical["event_5y"])
        print(f"nki295 to wang286, {len(shared)} genes, {name}:", auc(ps.validate(model, test, outcomes["event_5y"])))


def panel():
    X, clinical = by_gene("scanb400", "symbol")
    model = ps.fs_svm(X, clinical["er"])
    nested = ps.cross_validate(ps.fs_svm, X, clinical["er"])
    print(f"scanb400: class {model.equation}; nested accuracy {nested.metrics['accuracy']:.3f}")
    for name in ("vantveer97", "wang286", "unc124"):
        test, outcomes = by_gene(name, "symbol")
        known = outcomes["er"].notna() & test[model.genes].notna().all(axis=1)
        result = ps.validate(model, ps.rescale(test.loc[known, model.genes], like=X), outcomes["er"][known])
        print(f"{name}: accuracy {result.metrics['accuracy']:.3f} in {known.sum()} patients, AUC {auc(result)}")


def large_committee():
    cohort, start = ps.datasets.simulate(10_000, 1500), time.perf_counter()
    fit = ps.pcc(cohort.X, cohort.y.time < 5, scaling=sys.argv[1])
    fit.predict(cohort.X[:500])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"10,000 × 1,500, {sys.argv[1]} scaling: {time.perf_counter() - start:.0f} s, {peak:.2f} GB for the process")


if len(sys.argv) > 1:
    large_committee()
else:
    for scaling in SCALINGS:  # a process each, for a peak of its own
        subprocess.run([sys.executable, __file__, scaling], check=True)
    committee()
    panel()
