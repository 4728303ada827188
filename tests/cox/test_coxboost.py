import numpy as np
import pytest

import pcc_stats as ps
from tests.helpers import cox_by_definition


@pytest.mark.parametrize("seed", range(4))
def test_screening_never_changes_a_step(seed):
    """Against a search over every gene, with the options that R's CoxBoost lacks."""
    random, cohort = np.random.default_rng(seed), ps.datasets.simulate(40, 130, seed=seed)
    time = np.ceil(cohort.y.time / 4)
    y = ps.Surv(time, cohort.y.event, entry=time * random.uniform(0, 0.5, 40))
    options = {
        "strata": random.integers(2, size=40),
        "offset": random.normal(size=40),
        "ties": ["efron", "breslow"][seed % 2],
    }
    X, penalty, beta = ((cohort.X - cohort.X.mean()) / cohort.X.std()).to_numpy(), [3, 200][seed // 2], np.zeros(130)
    for _ in range(8):
        at = {**options, "offset": options["offset"] + X @ beta}
        blocks = [cox_by_definition(block, y, np.zeros(10), **at) for block in np.split(X, 13, axis=1)]
        score, information = np.ravel([block[1] for block in blocks]), np.ravel([np.diag(block[2]) for block in blocks])
        gene = np.argmax(score**2 / (information + penalty))
        beta[gene] += score[gene] / (information[gene] + penalty)
    np.testing.assert_allclose(ps.coxboost(X, y, 8, penalty, **options).coef, beta, atol=1e-10)


def test_the_first_of_two_equal_genes_wins_and_constants_are_named(train):
    gene = ps.coxboost(train.X, train.y, 1).genes[0]
    fit = ps.coxboost(train.X.assign(twin=train.X[gene], flat=1.0), train.y)
    assert gene in fit.genes
    assert "twin" not in fit.genes
    assert "flat" in str(fit)


def test_mandatory_covariates_reach_the_cox_estimate(train):
    X = train.X.assign(age=train.clinical["age"], again=train.clinical["age"] * 2)
    fit = ps.coxboost(X, train.y, 6, penalty=1e14, unpenalized=["age", "again"])
    assert fit.coef["age"] == pytest.approx(ps.coxph(X[["age"]], train.y).coef["age"], rel=1e-7)
    assert fit.aliased == ("again",)


def test_incidence_without_covariates_is_near_aalen_johansen():
    random = np.random.default_rng(0)
    first, second, censoring = random.exponential([[1], [2], [3]], (3, 4000))
    time = np.minimum(np.minimum(first, second), censoring)
    y = ps.Surv(
        time,
        np.select([time == first, time == second], ["relapse", "death"], "alive"),
        cause="relapse",
        competing="death",
    )
    fit = ps.coxboost(random.normal(size=(4000, 2)), y, 0)
    # For constant hazards 1 and 1/2, the incidence is 2/3 (1 - exp(-3t/2)).
    assert fit.predict([0, 0], "probability", times=2).iloc[0, 0] == pytest.approx(2 / 3 * (1 - np.exp(-3)), abs=0.02)
    with pytest.raises(ps.InputError, match="cumulative incidence"):
        fit.predict([0, 0], "survival", times=2)


def test_p_values_single_out_the_informative_genes(train):
    p_values = ps.coxboost(train.X, train.y, 40).p_values(5)
    informative = train.features["informative"]
    assert p_values[informative].max() < 0.05 < 0.25 < p_values[~informative].median()
    assert p_values.min() > 0


def test_a_failed_penalty_search_warns(train):
    with pytest.warns(ps.ConvergenceWarning, match="No penalty"):
        fit = ps.tune_coxboost(train.X, train.y, penalty=1e7, max_iter=2, folds=3)
    assert not fit.converged
    assert fit.penalty == fit.search[-1][0] == 5e6
