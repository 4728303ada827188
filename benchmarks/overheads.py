"""Start-up, memory, growth, threads, and the cost of Efron ties and strata. run.py calls it."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from features import Row, calls, sets_for
from peers import best_time
from workloads import nki, nki_genes, simulated

import pcc_stats as ps

DATA = (
    "import numpy as np; r = np.random.default_rng(0); X = r.normal(size=(295, 4919)); t = r.random(295); e = t < .4;"
)
CV = "import pcc_stats as ps; ps.cv_coxnet(X, ps.Surv(t, e), folds=5, repeats=1)"
SKGLM = "from skglm.estimators import CoxEstimator; CoxEstimator(alpha=0.1, l1_ratio=1.).fit(X, np.c_[t, e])"
COXPH = "import pcc_stats as ps; ps.coxph(X[:, :5], ps.Surv(t, e)).tidy()"


def new_process(python, code, cache):
    """Seconds to the result, without the interpreter's shutdown, and with bytecode cached as in any installation."""
    env = {**os.environ, "NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    start = time.perf_counter()
    subprocess.run([python, "-c", f"{DATA}{code}; import os; os._exit(0)"], check=True, capture_output=True, env=env)
    return time.perf_counter() - start


def start_up(peer):
    with tempfile.TemporaryDirectory() as cache:
        ours, theirs = new_process(sys.executable, CV, cache), new_process(peer, SKGLM, cache)
        print(f"First cv_coxnet, empty cache: {ours:.1f} s; skglm's first Cox fit {theirs:.1f} s; {theirs / ours:.1f}×")
        ours = min(new_process(sys.executable, COXPH, cache) for _ in range(8))
        theirs = min(new_process(peer, "import lifelines", cache) for _ in range(8))
        print(f"First coxph, warm cache: {ours:.2f} s; importing lifelines {theirs:.2f} s; {theirs / ours:.2f}×")


def ties_and_strata():
    X, clinical = nki()
    months = clinical.assign(time=np.ceil(clinical["time"] * 12))
    work = [(function, X, months, {}) for function in (ps.coxnet, ps.coxboost, ps.coxscreen)]
    work += [(ps.cv_coxnet, X, months, {"folds": 5, "repeats": 1}), (ps.coxph, *simulated(100_000, 20, True), {})]
    work += [(ps.coxnet, *simulated(100_000, 100, True), {})]
    for function, X, clinical, options in work:

        def seconds(function=function, X=X, clinical=clinical, **options):
            return best_time(lambda: function(X, ps.Surv(clinical["time"], clinical["event"]), **options), 2)[0]

        seconds(**options)
        ratio = seconds(ties="efron", strata=np.arange(len(X)) % 4, **options) / seconds(ties="breslow", **options)
        print(
            f"{function.__name__} on {X.shape}, Efron and four strata against Breslow and none: {ratio:.2f}× the time"
        )


def memory():
    X, clinical = simulated(2000, 20_000)
    tracemalloc.start()
    ps.coxnet(X, ps.Surv(clinical["time"], clinical["event"]))
    print(
        f"coxnet on {X.shape}: extra memory {tracemalloc.get_traced_memory()[1] / X.to_numpy().nbytes:.2f}× the matrix"
    )
    tracemalloc.stop()


def gsea_memory(peer):
    X, clinical = nki_genes()
    with tempfile.TemporaryDirectory() as folder:
        X.assign(event=clinical["event"]).to_csv(path := Path(folder, "genes.csv"))
        lines = ("\t".join([name, "na", *genes]) + "\n" for name, genes in sets_for(X).items())
        Path(sets := str(Path(folder, "sets.gmt"))).write_text("".join(lines))
        start = f"import pandas; X = pandas.read_csv({str(path)!r}, index_col=0); event = X.pop('event');"
        peak = "print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
        runs = {
            sys.executable: f"from pcc_stats import gsea; {peak}; gsea(X, event, {sets!r}); {peak}",
            peer: f"from gseapy import gsea; {peak}; gsea(X.T, {sets!r}, list(map(str, event)), threads=2); {peak}",
        }
        ours, theirs = (
            np.array(subprocess.check_output([python, "-c", start + code]).split(), float) / 1000
            for python, code in runs.items()
        )
    for name, a, b in [("whole process", ours[1], theirs[1]), ("call alone", np.ptp(ours), np.ptp(theirs))]:
        print(f"gsea, peak memory of the {name}: {a:.0f} MB; gseapy {b:.0f} MB; {a / b:.2f} of it")


def growth():
    def cost(kind, options, *shape):
        with tempfile.TemporaryDirectory() as folder:
            (work := calls(Row("", kind, None, (), 0, options), *simulated(*shape), Path(folder))["DataFrame"])()
            tracemalloc.start()
            work()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            return np.array([best_time(work, 0.3)[0], peak])

    print("\n| From 300 × 2,000 | 10× the patients: time, memory | 10× the genes: time, memory |\n|---|---|---|")
    kinds = {"cv_coxnet": {"repeats": 1}, "read_expression": {"genes_in": "columns"}}
    for kind in (
        "cv_coxnet",
        "coxboost",
        "coxscreen",
        "kernel_cox",
        "svm",
        "pcc",
        "mrmr",
        "gsea",
        "harmonize",
        "validate",
        "read_expression",
    ):
        usual, *larger = (
            cost(kind, kinds.get(kind, {}), *shape) for shape in ((300, 2000), (3000, 2000), (300, 20_000))
        )
        print(f"| `{kind}` |", " | ".join("{:.1f}×, {:.1f}×".format(*each / usual) for each in larger), "|", flush=True)
    print()


def threads():
    X, clinical = nki()
    y, X = ps.Surv(clinical["time"], clinical["event"]), X.copy()
    ps.cross_validate(ps.cv_coxboost, X, y, folds=2)  # starts the worker processes
    committee = ps.pipeline(ps.top_variance(1500), ps.zscore_patients(), ps.pcc)
    for name, learner in {
        "the committee": committee,
        "cv_coxnet": ps.cv_coxnet,
        "cv_coxboost": ps.cv_coxboost,
        "kernel_cox": ps.kernel_cox,
    }.items():
        one, two = (
            best_time(lambda jobs=jobs, learner=learner: ps.cross_validate(learner, X, y, horizon=5, n_jobs=jobs), 3)[0]
            for jobs in (1, 2)
        )
        print(f"cross_validate of {name}: {one:.2f} s on one core, {two:.2f} s on two; {one / two:.2f}×", flush=True)


def main(peer):
    print()
    start_up(peer)
    ties_and_strata()
    memory()
    gsea_memory(peer)
    growth()
    threads()
