"""Times one Python peer: peers.py PEER FOLDER. It needs only that peer, so it runs in the peer's environment."""

import json
import sys
import time
import warnings
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np

NOT_INSTALLED = 3
_QUICK = 4  # seconds; such work is repeated, so that starting a pool or compiling is not counted


def best_time(work, seconds=4.0):
    """The fastest of as many runs as fit in a few seconds, and the answer. A quick first run is a warm-up."""
    times = []
    while sum(times) < seconds or (len(times) < 3 and times[-1] < _QUICK):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer


def adelie(task, X, time, event):
    import adelie

    X, glm = np.asfortranarray(X), adelie.glm.cox(np.zeros(len(X)), time, event)
    options = {"alpha": task["l1_ratio"], "intercept": False, "progress_bar": False, "n_threads": 2}
    if task["kind"] == "cv_coxnet":
        return lambda: adelie.cv_grpnet(X, glm, n_folds=5, min_ratio=0.01, seed=0, **options) and None
    return lambda: adelie.grpnet(X, glm, lmda_path=np.array(task["lam"]), early_exit=False, **options).betas.toarray()


def scikit_survival(task, X, time, event):
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.util import Surv

    y, model = Surv.from_arrays(event > 0, time), CoxnetSurvivalAnalysis(alphas=task["lam"], l1_ratio=task["l1_ratio"])
    return lambda: model.fit(X, y).coef_.T


def lifelines(task, X, time, event):
    import pandas as pd
    from lifelines import CoxPHFitter

    table = pd.DataFrame(X).assign(time=time, event=event)
    return lambda: CoxPHFitter().fit(table, "time", "event") and None


def scikit_learn(task, X, time, event):
    from sklearn import ensemble
    from sklearn.preprocessing import minmax_scale
    from sklearn.svm import SVC

    machine = SVC(kernel="linear")
    models = {
        "svm": machine,
        "bagging": ensemble.BaggingClassifier(machine, n_jobs=2),
        "adaboost": ensemble.AdaBoostClassifier(machine, n_estimators=10),
        "random_forest": ensemble.RandomForestClassifier(500, n_jobs=2),
    }
    if task["kind"] == "pcc":
        return committee(task, X, event)
    # AdaBoost scales its weights to sum to one, which C must undo to fit the same machines.
    machine.C = len(X) if task["kind"] == "adaboost" else 1
    return lambda: models[task["kind"]].fit(minmax_scale(X), event) and None


def pandas(task, X, time, event):
    import pandas as pd

    def work():
        pd.read_csv(task["folder"] / f"{task['kind'].removeprefix('read_')}.csv", index_col=0)

    return work


def committee(task, X, event):
    """The committee as one would write it today, on both cores. It skips Platt scaling, which only helps it."""
    from joblib import Parallel, delayed
    from sklearn.neighbors import kneighbors_graph
    from sklearn.preprocessing import MinMaxScaler
    from sklearn.svm import SVC

    def train(X, rows):
        scaler = MinMaxScaler().fit(X[rows])
        model = SVC(kernel="linear").fit(scaler.transform(X[rows]), event[rows]) if np.ptp(event[rows]) else None
        return scaler, model

    def models_of(X, patient, walk):
        kept = []
        for cutoff in task["cutoffs"]:
            near = np.setdiff1d(np.flatnonzero(walk > cutoff), patient)
            scaler, model = train(X, near)
            if (model.predict(scaler.transform(X[[patient]]))[0] if model else event[near[0]]) == event[patient]:
                scaler, model = train(X, np.append(near, patient))
                kept.append(model.coef_ * scaler.scale_ if model else None)
        return kept

    def work():
        links = kneighbors_graph(X, 3).toarray()
        links = np.maximum(links, links.T)
        walk = 0.7 * np.linalg.inv(np.eye(len(X)) - 0.3 * links / links.sum(axis=1, keepdims=True))
        Parallel(task["jobs"])(delayed(models_of)(X, patient, row) for patient, row in enumerate(walk))

    return work


def mrmr_selection(task, X, time, event):
    import pandas as pd
    from mrmr import mrmr_classif

    return lambda: mrmr_classif(pd.DataFrame(X), pd.Series(event), 18, show_progress=False) and None


def fast_select(task, X, time, event):
    from fast_select import mRMR

    states = (X > 0.5).astype(int) + (X >= -0.5)
    return lambda: mRMR(18, backend="cpu").fit(states, event.astype(int)) and None


def gseapy(task, X, time, event):
    import gseapy
    import pandas as pd

    table, sets = (
        pd.DataFrame(X.T).rename(index="G{}".format, columns="P{}".format),
        json.loads((task["folder"] / "sets.json").read_text()),
    )
    if task["kind"] == "enrich":
        return lambda: gseapy.enrich(table.index[:200].tolist(), sets, background=table.index.tolist()) and None
    labels = np.where(event > 0, "poor", "good").tolist()
    return lambda: gseapy.gsea(table, sets, labels, permutation_num=1000, threads=2) and None


def main(peer, folder):
    try:
        installed = version(peer)
    except PackageNotFoundError:
        sys.exit(NOT_INSTALLED)
    warnings.simplefilter("ignore")
    task = json.loads((folder / "task.json").read_text()) | {"folder": folder}
    X, time, event = (np.fromfile(folder / name) for name in ("X", "time", "event"))
    work = globals()[peer.replace("-", "_")](task, X.reshape(len(time), -1), time, event)
    seconds, coef = best_time(work, task["seconds"])
    if coef is not None:
        np.ascontiguousarray(coef, dtype=float).tofile(folder / "coef")
    print(f"\n{installed} {seconds}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
