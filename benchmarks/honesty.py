"""Checks by simulation that validation means what it says: honesty.py [noise] [coverage].

noise: every learner's cross-validated AUC where the genes say nothing.
coverage: how often each 95% interval holds the value in the whole population.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

import pcc_stats as ps

LEARNERS = {
    "cv_coxnet": ps.cv_coxnet,
    "cv_coxnet, elastic net": partial(ps.cv_coxnet, l1_ratio=0.5),
    "coxboost": ps.coxboost,
    "cv_coxboost": ps.cv_coxboost,
    "coxscreen, then coxph": ps.pipeline(partial(ps.coxscreen, top=5), ps.coxph),
    "kernel_cox": ps.kernel_cox,
    "stack of coxboost and svm": ps.stack({"coxboost": ps.coxboost, "svm": ps.svm}),
    "pcc": ps.pcc,
    "svm": ps.svm,
    "bagging": ps.bagging,
    "dagging": ps.dagging,
    "adaboost": ps.adaboost,
    "random_forest": partial(ps.random_forest, size=30),
    "fs_svm": partial(ps.fs_svm, max_genes=5, folds=3),
}
LEFT_ONE_OUT = ["pcc", "svm", "coxboost"]


def many(function, count, label):
    return Parallel(-1)(delayed(function)(seed) for seed in tqdm(range(count), label, leave=False))


def noise(cohorts=60):
    def auc(learner, folds, seed):
        cohort = ps.datasets.simulate(120, 200, effect=0, seed=seed)
        learner = learner or partial(ps.subtype_svm, subtypes=cohort.clinical["subtype"])
        return ps.cross_validate(learner, cohort.X, cohort.y, folds=folds, horizon=5, n_jobs=1).metrics["auc"]

    print("| Learner | Folds | Mean AUC | Its standard error |\n|---|---|---|---|")
    runs = [(name, 5) for name in [*LEARNERS, "subtype_svm"]] + [(name, "loo") for name in LEFT_ONE_OUT]
    for name, folds in runs:
        found = many(partial(auc, LEARNERS.get(name), folds), cohorts, name)
        print(f"| {name} | {folds} | {np.mean(found):.3f} | {np.std(found) / cohorts**0.5:.3f} |", flush=True)


def coverage(cohorts=2000, patients=300):
    train, population = ps.datasets.simulate(200, 20, seed=1), ps.datasets.simulate(300_000, 20, seed=2)
    model = ps.signature(ps.coxboost, train.X, train.y, horizon=5)
    scores, risks = (model.predict(population.X, type).to_numpy() for type in ("score", "probability"))
    y, rival = population.y.unlabelled(), population.clinical["true_score"].to_numpy()
    factor = rival + np.random.default_rng(0).normal(scale=1.5, size=len(rival))

    def figures(rows, replicates):
        judged = {"y": y[rows], "horizon": 5}
        result = ps.evaluate(
            scores[rows], **judged, threshold=model.threshold, probability=risks[rows], adjust=factor[rows]
        )
        table = result.tidy().set_index("metric")
        table.loc["net_benefit at 30%"] = result.net_benefit(0.3).iloc[0]
        table.loc["false_positive_rate at 75%"] = result.false_positive_rate(0.75, replicates=replicates)
        entries, cuts = {"model": scores[rows], "rival": rival[rows]}, {"model": model.threshold, "rival": -0.3}
        gaps = ps.compare(entries, **judged, thresholds=cuts, replicates=replicates).differences.set_index("metric")
        return pd.concat([table, gaps[table.columns].add_prefix("difference in ", axis=0)])

    true = figures(slice(None), 1)["estimate"]

    def covers(seed):
        table = figures(np.random.default_rng(seed).choice(len(scores), patients, replace=False), 400)
        return true.between(table["conf_low"], table["conf_high"])

    print("| Figure | True value | Coverage |\n|---|---|---|")
    for name, share in pd.concat(many(covers, cohorts, "coverage"), axis=1).mean(axis=1).items():
        print(f"| {name} | {true[name]:.3f} | {share:.1%} |")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["noise", "coverage"]:
        {"noise": noise, "coverage": coverage}[part]()
