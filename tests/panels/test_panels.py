from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.metrics import mutual_info_score

import pcc_stats as ps
from tests.helpers import real_cohort


def mrmr_by_definition(X, labels, k, threshold, form):
    states = (zscore(X, ddof=1) > threshold) * 1 - (zscore(X, ddof=1) < -threshold)
    relevance = np.array([mutual_info_score(gene, labels) for gene in states.T]) / np.log(2)
    chosen, rows = [int(np.argmax(relevance))], []
    while len(chosen) < k:
        rows.append([mutual_info_score(gene, states[:, chosen[-1]]) / np.log(2) for gene in states.T])
        redundancy = np.mean(rows, axis=0)
        criterion = relevance - redundancy if form == "difference" else relevance / (redundancy + 1e-4)
        criterion[chosen] = -np.inf
        chosen.append(int(np.argmax(criterion)))
    return chosen, relevance[chosen]


@pytest.mark.parametrize("form", ["difference", "quotient"])
@pytest.mark.parametrize(("n", "threshold"), [(63, 0.5), (64, 1), (65, 0), (150, 0.5)])
def test_mrmr_equals_its_definition(train, n, threshold, form):
    X, labels = train.X.to_numpy()[:n, :40], train.y.time[:n] < 4
    genes, relevance = mrmr_by_definition(X, labels, 6, threshold, form)
    ranking = ps.mrmr(X, labels, 6, threshold=threshold, form=form)
    assert ranking.genes == genes
    np.testing.assert_allclose(ranking.tidy()["relevance"], relevance, atol=1e-12)


def test_mrmr_passes_over_duplicates_and_constants(train):
    labels = train.clinical["true_score"] > 0
    best = ps.mrmr(train.X, labels, 1).genes[0]
    X = pd.concat([pd.Series(3.0, train.X.index, name="flat"), train.X], axis=1).assign(twin=train.X[best])
    assert ps.mrmr(X, labels, 4).genes == ps.mrmr(train.X, labels, 4).genes
    assert len(ps.mrmr(X, labels, 1000).genes) == 81


def test_mrmr_as_a_step(train, new):
    fit = ps.pipeline(partial(ps.mrmr, k=4), ps.svm)(train.X, train.y, horizon=5)
    assert fit.genes == ps.mrmr(train.X, train.y, 4, horizon=5).genes
    assert ps.validate(fit, new.X, new.y).metrics["auc"] > 0.65


def test_fs_svm_by_its_definition(train):
    X, labels, folds = train.X, train.clinical["true_score"] > 0, np.arange(150) % 5
    accuracy = np.empty((5, 6))
    for fold in range(5):
        rows = folds != fold
        genes = ps.mrmr(X[rows], labels[rows], 6).genes
        for size in range(6):
            called = ps.svm(X.loc[rows, genes[: size + 1]], labels[rows]).predict(X[~rows], "class")
            accuracy[fold, size] = (called == labels[~rows]).mean()
    mean, spread = accuracy.mean(axis=0), accuracy.std(axis=0, ddof=1)
    panel = ps.fs_svm(X, labels, max_genes=6, folds=folds)
    np.testing.assert_allclose(panel.curve[["accuracy", "accuracy_sd"]].T, [mean, spread])
    assert panel.genes == ps.mrmr(X, labels, int(np.argmax(mean + spread >= mean.max())) + 1).genes
    pd.testing.assert_series_equal(panel.coef, ps.svm(X[panel.genes], labels).coef)


def test_the_printed_equation_gives_the_classes(train, new):
    panel = ps.fs_svm(train.X, np.where(train.clinical["true_score"] > 0, "ER+", "ER-"))
    positive, rule = panel.equation.removesuffix(", otherwise ER-").split(" if ")
    np.testing.assert_array_equal(new.X.eval(rule), panel.predict(new.X[panel.genes], "class") == positive)


def test_an_er_panel_is_small_and_accurate():
    X, _, clinical = real_cohort("scanb400")
    result = ps.cross_validate(ps.fs_svm, X, clinical["er"])
    assert result.metrics["accuracy"] >= 0.93
    assert len(ps.fs_svm(X, clinical["er"]).genes) <= 5
