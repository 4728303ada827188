from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import pcc_stats as ps
from pcc_stats.committee import pool
from tests.helpers import real_cohort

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


def test_one_scaling_gives_the_same_models_without_a_shared_gram_matrix(train, new, monkeypatch):
    expected = ps.pcc(train.X, train.y, horizon=5, scaling="shared").predict(new.X)
    monkeypatch.setattr(pool, "_LARGEST_SHARED_GRAM", 0)
    np.testing.assert_allclose(
        ps.pcc(train.X, train.y, horizon=5, scaling="shared").predict(new.X), expected, atol=1e-5
    )


OPTIONS = [
    {},
    {"scaling": "shared"},
    {"symmetric": False, "weighting": "distance", "one_class": "drop", "k": 2},
    {"similarity": "correlation", "tie_break": "after", "weighting": "confidence", "committee_size": 1000},
]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("shared_gram", [2000, 0])
def test_leave_one_out_equals_refitting_from_scratch(train, options, shared_gram, monkeypatch):
    monkeypatch.setattr(pool, "_LARGEST_SHARED_GRAM", shared_gram)
    X, y = train.X[:70].copy(), train.y[:70]
    X.iloc[5] = X.iloc[40]
    learner = partial(ps.pcc, **{"committee_size": 40, **options})
    quick = ps.cross_validate(learner, X, y, folds="loo", horizon=5)
    scratch = ps.cross_validate(lambda X, y: learner(X, y, horizon=5), X, y, folds="loo", horizon=5)
    np.testing.assert_allclose(quick.scores, scratch.scores, atol=1e-5)
    pd.testing.assert_series_equal(quick.high_risk, scratch.high_risk)


@pytest.mark.parametrize("weighting", ["plain", "distance", "confidence"])
def test_every_committee_size_from_one_pass(train, new, weighting):
    table = ps.pcc(train.X, train.y, horizon=5, weighting=weighting).scores_by_size(new.X)
    for size in (1, 17, table.columns[-1]):
        np.testing.assert_allclose(
            table[size], ps.pcc(train.X, train.y, horizon=5, weighting=weighting, committee_size=size).predict(new.X)
        )


def test_a_probability_equal_to_the_cutoff():
    """In a mutual pair at restart 3/4, the walk is at the other patient one fifth of the time."""
    X, labels = np.array([[0], [1], [10], [11]]), [0, 0, 1, 1]
    assert ps.pcc(X, labels, k=1, restart=0.75, cutoffs=0.2, inclusive=True).n_models == 4
    with pytest.raises(ps.InputError, match="no neighbour passes"):
        ps.pcc(X, labels, k=1, restart=0.75, cutoffs=0.2)
    with pytest.raises(ps.InputError, match="empty"):
        ps.pcc(X, labels, k=1, restart=0.75, cutoffs=0.1, one_class="drop")


@pytest.mark.parametrize("options", OPTIONS)
def test_an_explanation_adds_up_to_the_score(train, new, options):
    fit, patient = ps.pcc(train.X, train.y, horizon=5, **options), new.X.iloc[3]
    explanation = fit.explain(patient)
    seats, voters = explanation.tidy(), explanation.voters
    assert explanation.score == pytest.approx(fit.predict(patient).item())
    assert voters["weight"] @ voters["probability"] == pytest.approx(explanation.score)
    log_odds = seats["weight"] @ np.log(seats["probability"] / (1 - seats["probability"]))
    assert explanation.baseline + explanation.genes["contribution"].sum() == pytest.approx(log_odds)
    distances = cdist([patient], train.X.loc[voters["patient"]], options.get("similarity", "euclidean"))[0]
    np.testing.assert_allclose(voters["distance"], distances, rtol=1e-6)
    assert voters["distance"].is_monotonic_increasing


def test_a_signature_of_a_pipeline_explains_from_raw_data(train, new):
    model = ps.signature(ps.pipeline(ps.top_variance(30), ps.zscore_patients(), ps.pcc), train.X, train.y, horizon=5)
    assert model.explain(new.X[:1]).score == pytest.approx(model.predict(new.X[:1]).item())
    assert model.clusters(2).tidy()["cluster"].nunique() == 2


def test_clusters_recover_subtypes_and_their_own_genes():
    random, subtype = np.random.default_rng(0), np.repeat([0, 1], 100)
    X = random.normal(size=(200, 30))
    X[:, 20:] += 4 * subtype[:, None]
    labels = X[np.arange(200), subtype] > 0  # gene 0 decides in one subtype, gene 1 in the other
    clusters = ps.pcc(X, labels).clusters(2, cutoff=5e-5, annotate=pd.DataFrame({"subtype": subtype}))
    table = clusters.tidy()
    assert table.groupby("cluster")["subtype"].nunique().tolist() == [1, 1]
    assert clusters.gene_ranks(1).index.tolist() == table.groupby("cluster")["subtype"].first().tolist()
    np.testing.assert_allclose(clusters.weights.std(axis=1), 1)


def test_the_committee_beats_one_svm_on_nki():
    X, _, clinical = real_cohort("nki295")
    for step in (ps.top_variance(1500), ps.zscore_patients()):
        X = step(X).transform(X)
    committee, single = (
        ps.cross_validate(f, X, clinical["event_5y"], folds="loo").metrics["auc"] for f in (ps.pcc, ps.svm)
    )
    assert committee >= max(0.74, single + 0.04)
