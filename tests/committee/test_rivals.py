from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import pcc_stats as ps


@pytest.fixture(scope="module")
def labels(train):
    return pd.Series(train.y.time < 4, train.X.index)


def test_bagging_is_the_mean_of_svms_on_bootstrap_samples(train, new, labels):
    random, X = np.random.default_rng(3), train.X.to_numpy()
    samples = [random.integers(150, size=150) for _ in range(4)]
    votes = [ps.svm(X[rows], labels.to_numpy()[rows]).predict(new.X.to_numpy(), "probability") for rows in samples]
    expected = np.cumsum(votes, axis=0).T / np.arange(1, 5)
    np.testing.assert_allclose(ps.bagging(train.X, labels, 4, seed=3).scores_by_size(new.X), expected, atol=1e-6)


def test_dagging_uses_each_patient_once(train, new, labels):
    assert ps.dagging(train.X, labels).tidy()["n"].tolist() == [15] * 10
    np.testing.assert_allclose(
        ps.dagging(train.X, labels, 1).predict(new.X), ps.svm(train.X, labels).predict(new.X, "probability")
    )
    assert ps.dagging(train.X, labels, 150).predict(new.X).nunique() == 1  # every part holds one class


def test_adaboost_by_its_definition(train, new, labels):
    X, others = train.X.iloc[:, :30], new.X.iloc[:, :30]
    fit, weights, total = ps.adaboost(X, labels, 3), np.ones(150), 0
    assert fit.n_models > 1
    for _ in range(fit.n_models):
        model = ps.svm(X, labels, weights=weights / weights.mean())
        wrong = (model.predict(X, "class") != labels).to_numpy()
        odds = weights[~wrong].sum() / weights[wrong].sum()
        total, weights = total + np.log(odds) * np.sign(model.predict(others)), weights * odds**wrong
    np.testing.assert_allclose(fit.predict(others), 1 / (1 + np.exp(-total)))


def test_adaboost_on_separable_data_is_one_svm(train, labels):
    X = train.X[:40]
    np.testing.assert_allclose(ps.adaboost(X, labels[:40]).predict(X), ps.svm(X, labels[:40]).predict(X, "probability"))


def test_the_forest_is_scikit_learn_s(train, new, labels):
    expected = RandomForestClassifier(20, max_depth=3, random_state=4).fit(train.X, labels).predict_proba(new.X)[:, 1]
    np.testing.assert_allclose(ps.random_forest(train.X, labels, 20, max_depth=3, seed=4).predict(new.X), expected)


class TestSubtypeSVM:
    def test_each_patient_gets_their_subtype_s_model(self, train, new, labels):
        subtypes, new_subtypes = train.clinical["subtype"], new.clinical["subtype"]
        fit = ps.subtype_svm(train.X, labels, subtypes[::-1])
        own = ps.svm(train.X[subtypes == "B"], labels[subtypes == "B"]).predict(new.X, "probability")
        np.testing.assert_allclose(
            fit.predict(new.X, subtypes=new_subtypes)[new_subtypes == "B"], own[new_subtypes == "B"]
        )
        with pytest.raises(ps.InputError, match="pass subtypes="):
            fit.predict(new.X)
        with pytest.raises(ps.InputError, match="no model for Z"):
            fit.predict(new.X, subtypes=new_subtypes.replace("A", "Z"))

    def test_as_a_learner_with_a_subtype_of_one(self, train):
        subtypes = train.clinical["subtype"].mask(np.arange(150) == 0, "rare")
        result = ps.cross_validate(partial(ps.subtype_svm, subtypes=subtypes), train.X, train.y, horizon=5, folds=3)
        assert result.scores.between(0, 1).all()


class TestEnsembleCurve:
    @pytest.mark.parametrize("folds", [3, "loo"])
    def test_each_point_is_a_cross_validation_at_that_size(self, train, labels, folds):
        X, y = train.X[:60], labels[:60]
        learners = {
            "committee": ps.pcc,
            "bagging": ps.pipeline(ps.top_variance(9), partial(ps.bagging, size=5)),
            "one": ps.svm,
        }
        table = ps.ensemble_curve(learners, X, y, sizes=[3, 50], folds=folds).tidy()
        same = [partial(ps.pcc, committee_size=size) for size in (3, 50)]
        same += [ps.pipeline(ps.top_variance(9), partial(ps.bagging, size=size)) for size in (3, 5)] + [ps.svm]
        np.testing.assert_array_equal(table["size"], [3, 50, 3, 5, np.nan])
        np.testing.assert_allclose(
            table["auc"], [ps.cross_validate(each, X, y, folds=folds).metrics["auc"] for each in same]
        )

    def test_on_a_test_cohort(self, train, new):
        curve = ps.ensemble_curve({"committee": ps.pcc}, train.X, train.y, sizes=300, test=(new.X, new.y), horizon=5)
        assert (
            curve.tidy()["auc"].item() == ps.validate(ps.pcc(train.X, train.y, horizon=5), new.X, new.y).metrics["auc"]
        )
        with pytest.raises(ps.InputError, match="were in training"):
            ps.ensemble_curve({"committee": ps.pcc}, train.X, train.y, test=(train.X, train.y), horizon=5)
