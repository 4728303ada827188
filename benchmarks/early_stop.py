"""How often cv_coxnet's early stop picks the penalties that the full path would: early_stop.py [FIRST_SEED]."""

import os
import sys
from itertools import product

os.environ["TQDM_DISABLE"] = "1"

import numpy as np
import pandas as pd
from workloads import real_cohorts

import pcc_stats as ps


def cases(first_seed):
    for name, load in real_cohorts().items():
        X, clinical = load()
        for seed, l1_ratio in product(range(first_seed, first_seed + 6), (1, 0.5)):
            yield name, X, ps.Surv(clinical["time"], clinical["event"]), l1_ratio, seed
    for seed in range(first_seed, first_seed + 200):
        random = np.random.default_rng(seed)
        cohort = ps.datasets.simulate(
            int(random.choice([60, 150, 400])),
            int(random.choice([30, 300, 2000])),
            informative=int(random.choice([1, 5, 30])),
            effect=random.choice([0, 0.5, 1, 2, 4]),
            correlation=random.choice([0, 0.3, 0.9]),
            censoring=random.uniform(0.1, 0.8),
            seed=seed,
            population=seed,
        )
        yield "simulated", cohort.X, cohort.y, random.choice([1, 0.5, 0.1]), seed


rows = []
for name, X, y, l1_ratio, seed in cases(int(sys.argv[1]) if len(sys.argv) > 1 else 0):
    options = {"folds": (5, 10)[seed % 2], "repeats": 1, "seed": seed}
    early, full = (ps.cv_coxnet(X, y, l1_ratio, full_path=flag, **options) for flag in (False, True))
    same = (early.lam_min, early.lam_1se) == (full.lam_min, full.lam_1se)
    rows.append({"data": name, "cases": 1, "same": same, "fitted": len(early.lam), "of": len(full.lam)})
    print(f"{len(rows)} {name} {seed} {l1_ratio} {'same' if same else 'DIFFERENT'}", file=sys.stderr)
table = pd.DataFrame(rows).groupby("data").sum()
print(pd.concat([table, table.sum().to_frame("all").T]).to_string())
