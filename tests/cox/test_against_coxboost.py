"""coxboost and its tuning equal R's CoxBoost to 1e-8. fixtures/coxboost.R made the answers."""

import numpy as np
import pytest

import pcc_stats as ps
from tests.helpers import answers, assert_close, dense, fixture_genes

R = answers("coxboost")
X, Y, D = fixture_genes()
COMPETING = ps.Surv(D["time"], D["status"], cause=1, competing=2)
CASES = {
    "default": {},
    "weak": {"penalty": 20},
    "per_gene": {"penalty": 100 * (1 + np.arange(1, 71) % 3)},
    "score": {"criterion": "score"},
    "hpscore": {"criterion": "hpscore"},
    "hscore": {"criterion": "hscore"},
    "mandatory": {"unpenalized": [1, 4]},
    "sigmoid": {"stepsize_factor": 0.8},
    "linear": {"stepsize_factor": 1.1, "stepsize_scheme": "linear"},
    "competing": {"y": COMPETING},
    "competing_mandatory": {"y": COMPETING, "unpenalized": 0, "criterion": "score"},
}


def assert_same_coefficients(fit, r):
    for step, expected in zip((0, 1, 2, 20, 60), r["coef"], strict=True):
        assert_close(fit.coef_at(step), dense(expected, 70), 1e-8)


@pytest.mark.parametrize("name", CASES)
def test_fit(name):
    r, fit = R["cases"][name], ps.coxboost(X, **{"y": Y, **CASES[name]}, steps=60)
    assert_same_coefficients(fit, r)
    assert_close(fit.predict(X[:5]), r["score"], 1e-8)
    assert_close(fit.loglik[[0, 60]], r["loglik"], 1e-8)
    assert_close(fit.predict(X[:5], "probability", times=R["times"]), r["incidence"], 1e-8)


def test_weights_of_version_1_4_are_an_offset():
    assert_same_coefficients(ps.coxboost(X, Y, steps=60, offset=np.log(D["weights"])), R["cases"]["weighted"])


@pytest.mark.parametrize("name", R["cv"])
def test_cross_validation(name):
    r, options = R["cv"][name], {"y": Y, **CASES.get(name, {"measure": "naive"})}
    fit = ps.cv_coxboost(X, **options, steps=60, penalty=150, folds=D["fold"])
    assert_close(fit.cvm, r["mean.logplik"], 1e-8)
    assert_close(fit.cvsd, r["se.logplik"], 1e-8)
    assert fit.steps == r["optimal.step"]


@pytest.mark.parametrize("r", R["tune"])
def test_penalty_search(r):
    fit = ps.tune_coxboost(X, Y, min_steps=20, max_steps=40, penalty=r["start"], folds=D["fold"])
    assert len(fit.search) > 1
    assert (fit.penalty, fit.steps) == (pytest.approx(r["penalty"]), r["step"])


def test_permutation_p_values():
    p_values = ps.coxboost(X, Y, steps=30).p_values(R["shuffles"])
    # R reports zero for a gene that beats every shuffled one.
    assert_close(p_values, np.maximum(R["p_values"], 1 / (70 * 3 + 1)), 1e-8)
