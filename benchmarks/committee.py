"""The evidence for the committee's default scaling, and its cost on many patients."""

import os
import resource
import subprocess
import sys
import time
from functools import partial

os.environ["TQDM_DISABLE"] = "1"

import numpy as np
from workloads import nki_committee

import pcc_stats as ps

SCALINGS = {name: partial(ps.pcc, scaling=name) for name in ("model", "shared")}


def committee():
    X, clinical = nki_committee()
    for name, learner in SCALINGS.items():
        real = [ps.cross_validate(learner, X, clinical["event"], seed=seed).metrics["auc"] for seed in range(10)]
        simulate = partial(ps.datasets.simulate, 300, 500, effect=1.5, informative=30, subtype_specific=0.5)
        pairs = [[simulate(seed=seed, population=population) for seed in (0, 1)] for population in range(20)]
        made = [ps.validate(learner(a.X, a.y, horizon=5), b.X, b.y).metrics["auc"] for a, b in pairs]
        print(f"{name} scaling: ten 10-fold runs on nki295 {np.mean(real):.3f}; twenty simulations {np.mean(made):.3f}")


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
