"""Start-up, memory, and the cost of Efron ties and strata: overheads.py [PYTHON_WITH_SKGLM_AND_LIFELINES]."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc

os.environ["TQDM_DISABLE"] = "1"

import numpy as np
from peers import best_time
from workloads import nki, simulated

import pcc_stats as ps

DATA = (
    "import numpy as np; r = np.random.default_rng(0); X = r.normal(size=(295, 4919)); t = r.random(295); e = t < .4;"
)
CV = "import pcc_stats as ps; ps.cv_coxnet(X, ps.Surv(t, e), folds=5)"
SKGLM = "from skglm.estimators import CoxEstimator; CoxEstimator(alpha=0.1, l1_ratio=1.).fit(X, np.c_[t, e])"
COXPH = "import pcc_stats as ps; ps.coxph(X[:, :5], ps.Surv(t, e)).tidy()"


def new_process(python, code, cache):
    start = time.perf_counter()
    subprocess.run(
        [python, "-c", DATA + code], check=True, capture_output=True, env={**os.environ, "NUMBA_CACHE_DIR": cache}
    )
    return time.perf_counter() - start


def start_up(peer):
    with tempfile.TemporaryDirectory() as cache:
        ours, theirs = new_process(sys.executable, CV, cache), new_process(peer, SKGLM, cache)
        print(f"First cv_coxnet, empty cache: {ours:.1f} s; skglm's first Cox fit {theirs:.1f} s; {theirs / ours:.1f}×")
        ours = min(new_process(sys.executable, COXPH, cache) for _ in range(4))
        theirs = min(new_process(peer, "import lifelines", cache) for _ in range(4))
        print(f"First coxph, warm cache: {ours:.2f} s; importing lifelines {theirs:.2f} s; {theirs / ours:.2f}×")


def ties_and_strata():
    X, clinical = nki()
    months = clinical.assign(time=np.ceil(clinical["time"] * 12))
    work = [(function, X, months, {}) for function in (ps.coxnet, ps.coxboost, ps.coxscreen)]
    work += [(ps.cv_coxnet, X, months, {"folds": 5}), (ps.coxph, *simulated(100_000, 20, True), {})]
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


start_up(sys.argv[1] if len(sys.argv) > 1 else sys.executable)
ties_and_strata()
memory()
