"""coxnet and cv_coxnet beside tightly converged glmnet. fixtures/glmnet.R made the answers."""

import numpy as np
import pytest

import pcc_stats as ps
from tests.helpers import answers, assert_close, dense, fixture_genes

R = answers("glmnet")
X, Y, D = fixture_genes()
# At its tightest workable threshold, glmnet breaches its own optimality conditions by 2e-5 of the penalty.
GLMNET_ERROR = 1e-5
CASES = {
    "lasso": {},
    "net": {"l1_ratio": 0.5},
    "ridge": {"l1_ratio": 0},
    "efron": {"ties": "efron"},
    "weighted": {"weights": D["weights"], "offset": D["offset"], "l1_ratio": 0.8},
    "weighted_only": {"weights": D["weights"]},
    "weighted_efron": {"weights": D["weights"], "ties": "efron"},
    "stratified": {"strata": D["strata"]},
    "delayed": {"y": ps.Surv(D["time"], D["event"], entry=D["entry"])},
    "factors": {"unpenalized": [0], "penalty_factor": {1: 0.5, 2: np.inf, 69: 2}},
    "unstandardised": {"standardize": False, "l1_ratio": 0.5},
}


def run(function, name, **options):
    return function(X, **{"y": Y, "ties": "breslow", **CASES[name], **options})


@pytest.mark.parametrize("name", CASES)
def test_path(name):
    r = R["cases"][name]
    assert_close(run(ps.coxnet, name, n_lam=2, lam_min_ratio=0.5).lam[0], r["lam_max"])
    fit = run(ps.coxnet, name, lam=r["lam"], tol=1e-8)
    for place, expected in zip((2, 7, 11), r["coef"], strict=True):
        np.testing.assert_allclose(fit.coef_at(r["lam"][place]), dense(expected, 70), atol=GLMNET_ERROR)
    np.testing.assert_allclose(fit.coef_at(np.mean(r["lam"][4:6])), dense(r["between"], 70), atol=GLMNET_ERROR)
    assert_close([fit.null_deviance, *fit.deviance], [r["null_deviance"], *r["deviance"]], GLMNET_ERROR)


@pytest.mark.parametrize(
    ("name", "key"), [(name, key) for name in CASES for key in ("cv", "concordance") if R["cases"][name][key]]
)
def test_cross_validation_at_default_tolerance(name, key):
    r, measure = R["cases"][name][key], "deviance" if key == "cv" else key
    fit = run(ps.cv_coxnet, name, lam=R["cases"][name]["lam"], folds=D["fold"], measure=measure)
    assert_close(fit.cvm, r["cvm"], 1e-4)
    assert_close(fit.cvsd, r["cvsd"], 1e-3)
    assert_close([fit.lam_min, fit.lam_1se], [r["lambda.min"], r["lambda.1se"]])


def test_relaxed_refit():
    fit = run(ps.coxnet, "lasso", lam=0.15, relax=0.75, tol=1e-8)
    np.testing.assert_allclose(fit.coef, dense(R["relaxed"], 70), atol=GLMNET_ERROR)
