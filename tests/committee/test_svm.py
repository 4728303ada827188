import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

import pcc_stats as ps
from tests.helpers import answers


def two_classes(n, p, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, p))
    return X, X[:, :3].sum(axis=1) + random.normal(size=n) > 0.7


def assert_equals_libsvm(fit, reference, scaled, X):
    objective = np.abs(reference.dual_coef_).sum() - (reference.coef_**2).sum() / 2
    assert fit.dual_objective == pytest.approx(objective, rel=1e-7)
    assert fit.alpha.sum() == pytest.approx(np.abs(reference.dual_coef_).sum(), rel=1e-4)
    # libsvm holds its kernel in single precision.
    np.testing.assert_allclose(fit.predict(X), reference.decision_function(scaled), atol=1e-3)


@pytest.mark.parametrize(("n", "p"), [(40, 500), (100, 100), (200, 5), (1700, 6)])
@pytest.mark.parametrize("C", [0.05, 1, 10])
def test_dual_objective_equals_libsvm_s(n, p, C):
    X, labels = two_classes(n, p, n)
    reference = SVC(C=C, kernel="linear", tol=1e-8).fit(minmax_scale(X), labels)
    assert_equals_libsvm(ps.svm(X, labels, C), reference, minmax_scale(X), X)


@pytest.mark.parametrize(("n", "p"), [(600, 60), (1000, 100), (3000, 300)])
def test_a_rare_class_that_the_genes_barely_predict_still_reaches_the_optimum(n, p):
    cohort = ps.datasets.simulate(n, p, censoring=0.9, seed=7)
    fit, sign = ps.svm(cohort.X, cohort.y.event), np.where(cohort.y.event, 1, -1)
    weights = fit.coef * (cohort.X.max() - cohort.X.min())
    primal = weights @ weights / 2 + np.maximum(1 - sign * fit.predict(cohort.X), 0).sum()
    assert fit.dual_objective == pytest.approx(primal, rel=1e-5)
    assert fit.alpha @ sign == pytest.approx(0, abs=1e-9)
    assert fit.alpha.between(0, 1).all()


def test_weights_and_other_scalings():
    (X, labels), weights = two_classes(90, 8, 0), np.random.default_rng(1).uniform(0.5, 2, 90)
    for scaling, scaled in (("none", X), ("zscore", X / X.std(axis=0, ddof=1))):
        reference = SVC(kernel="linear", tol=1e-8, class_weight={True: 3}).fit(scaled, labels, weights)
        assert_equals_libsvm(
            ps.svm(X, labels, weights=weights, class_weight={True: 3}, scaling=scaling), reference, scaled, X
        )
    reference = SVC(kernel="linear", tol=1e-8, class_weight="balanced").fit(X, labels)
    assert_equals_libsvm(ps.svm(X, labels, class_weight="balanced", scaling="none"), reference, X, X)


@pytest.mark.parametrize("p", [4, 300])
def test_probabilities_maximise_platt_s_likelihood(p):
    X, labels = two_classes(60, p, 2)
    fit = ps.svm(X, labels)
    decision = fit.predict(X).to_numpy()
    target = np.where(labels, (labels.sum() + 1) / (labels.sum() + 2), 1 / ((~labels).sum() + 2))

    def loss(line):
        odds = line[0] * decision + line[1]
        return (np.logaddexp(0, odds) - target * odds).sum()

    slope, intercept = minimize(loss, [0, 0], method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-14}).x
    np.testing.assert_allclose(
        fit.predict(X, "probability"), 1 / (1 + np.exp(-slope * decision - intercept)), atol=1e-6
    )


def test_identical_patients_with_opposite_labels():
    fit = ps.svm(np.ones((6, 3)), [0, 0, 0, 0, 1, 1])
    assert fit.converged
    assert fit.predict(np.ones(3), "class").item() == 0
    assert fit.predict(np.ones(3), "probability").item() == pytest.approx((2 * 3 / 4 + 4 / 6) / 6)


def test_patients_censored_before_the_horizon_are_not_taken_for_event_free(train):
    known = train.y.event | (train.y.time >= 5)
    expected = ps.svm(train.X[known], (train.y.time <= 5)[known])
    fit = ps.svm(train.X, train.y, horizon=5)
    pd.testing.assert_series_equal(fit.coef, expected.coef)
    assert f"{(~known).sum()} patients censored" in str(fit)
    with pytest.raises(ps.InputError, match="horizon"):
        ps.svm(train.X, train.y)


def test_decision_values_agree_with_weka_s_on_wide_data():
    patient, gene = np.indices((60, 400))
    labels = np.arange(60) % 3 == 0
    X = 1e4 * np.sin(patient * 400 + gene + 1) % 1 * (1 + gene % 5) + 0.8 * (gene < 20) * labels[:, None]
    # Weka stops at a tolerance of 1e-3.
    np.testing.assert_allclose(ps.svm(X[:40], labels[:40]).predict(X), answers("weka")["decisions"], atol=2e-3)
