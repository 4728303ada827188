import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import pcc_stats as ps

CUTOFFS = [2e-2, 2e-3, 2e-4]


def train_one(X, labels, scaling):
    """A function giving the decision values and probabilities of one model."""
    if labels.all() or not labels.any():
        sure = (len(labels) + 1) / (len(labels) + 2)
        return lambda new: (np.full(len(new), 2.0 * labels[0] - 1), np.full(len(new), sure if labels[0] else 1 - sure))
    fit = ps.svm(X, labels, scaling=scaling, tol=1e-9)
    return lambda new: tuple(fit.predict(new, kind, check_scale=False).to_numpy() for kind in ("score", "probability"))


def paper_s_recipe(X, labels, new, size, shared):
    walk = np.asarray(ps.rwr(ps.knn_graph(X), 0.7))
    span, scaling = (np.ptp(X, axis=0), "none") if shared else (1, "minmax")
    pool = []
    for patient, cutoff in np.ndindex(len(X), len(CUTOFFS)):
        near = np.setdiff1d(np.flatnonzero(walk[patient] > CUTOFFS[cutoff]), patient)
        if len(near):
            decision, probability = train_one(X[near] / span, labels[near], scaling)(X[[patient]] / span)
            if (decision[0] > 0) == labels[patient]:
                rows = np.append(near, patient)
                votes = train_one(X[rows] / span, labels[rows], scaling)(new / span)[1]
                pool.append((patient, probability[0] if labels[patient] else 1 - probability[0], votes))
    patients, confidence, votes = map(np.array, zip(*pool, strict=True))
    seats = [np.lexsort((-confidence, row[patients]))[:size] for row in cdist(new, X)]
    return confidence, [votes[seat, row].mean() for row, seat in enumerate(seats)]


@pytest.mark.parametrize("scaling", ["model", "shared"])
@pytest.mark.parametrize("genes", [6, 80])
def test_equals_the_paper_s_recipe_one_model_at_a_time(train, new, scaling, genes):
    X, labels, others = train.X.to_numpy()[:60, :genes], train.y.time[:60] < 3, new.X.to_numpy()[:25, :genes]
    confidence, expected = paper_s_recipe(X, labels, others, 20, scaling == "shared")
    fit = ps.pcc(X, labels, cutoffs=CUTOFFS, committee_size=20, scaling=scaling)
    np.testing.assert_allclose(fit.tidy()["confidence"], confidence, atol=1e-4)
    np.testing.assert_allclose(fit.predict(others), expected, atol=1e-4)


def test_duplicates_islands_and_empty_neighbourhoods(train):
    X = np.vstack([train.X[:30], train.X[:30], train.X[30:36] + 50])
    labels = np.r_[np.arange(30) % 2, np.arange(30) % 3 == 0, np.ones(6)]
    fit = ps.pcc(X, labels, cutoffs=[0.5, 1e-3], committee_size=5)
    assert set(fit.tidy()["cutoff"]) == {1e-3}
    assert fit.predict(X).between(0, 1).all()
    assert (fit.predict(X)[-6:] > 0.8).all()
    with pytest.raises(ps.InputError, match="no neighbour passes"):
        ps.pcc(X, labels, cutoffs=0.5)


def test_beats_one_svm_where_subtypes_have_their_own_biology():
    options = {"patients": 400, "genes": 60, "informative": 5, "effect": 2.5, "subtype_specific": 1, "subtypes": 4}
    train, test = (ps.datasets.simulate(**options, seed=seed) for seed in (1, 2))
    auc = pd.Series(
        {f: ps.validate(f(train.X, train.y, horizon=5), test.X, test.y).metrics["auc"] for f in (ps.pcc, ps.svm)}
    )
    assert auc.idxmax() is ps.pcc
