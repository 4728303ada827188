import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import pcc_stats as ps
from pcc_stats import sklearn as adapters
from tests.helpers import assert_close


def on_any_target(estimator):
    """The checks know no survival outcome, so their targets stand in for one: a higher value fails sooner."""

    def survival(y):
        if y is None:
            return y
        risk = np.unique(np.asarray(y).ravel(), return_inverse=True)[1]
        return ps.Surv(1 / (1 + risk) + np.arange(len(risk)) % 5, np.ones(len(risk))).to_records()

    base = type(estimator)
    methods = {"__module__": __name__, "fit": lambda self, X, y: base.fit(self, X, survival(y))}
    if hasattr(base, "score"):
        methods["score"] = lambda self, X, y: base.score(self, X, survival(y))
    globals()[base.__name__] = type(base.__name__, (base,), methods)  # where pickle will look for it
    return globals()[base.__name__](**estimator.get_params())


ESTIMATORS = [
    adapters.PCCClassifier(),
    adapters.SVMClassifier(),
    adapters.PanelClassifier(folds=2, max_genes=3),
    adapters.BaggingClassifier(size=3),
    adapters.DaggingClassifier(size=2),
    adapters.AdaBoostClassifier(size=2),
    adapters.MRMRSelector(k=2),
    *map(
        on_any_target,
        [
            adapters.CoxScreenSelector(top=2),
            adapters.StabilitySelector(pairs=2),
            adapters.CoxPH(firth=True),
            adapters.Coxnet(),
            adapters.CoxnetCV(folds=2, repeats=1),
            adapters.CoxBoost(steps=5),
            adapters.CoxBoostCV(steps=5, folds=2, repeats=1),
            adapters.KernelCox(),
        ],
    ),
]


def does_not_apply(estimator):
    if isinstance(estimator, adapters.PCCClassifier):
        return {"check_estimators_nan_inf": "it ends by fitting ten random patients, for whom the committee is empty"}
    return {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=does_not_apply)
def test_scikit_learn_s_own_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline_with_scikit_survival_s_outcome(train, new):
    outcome = np.array(
        list(zip(train.y.event, train.y.time, strict=True)), [("Status", "?"), ("Survival_in_days", "f8")]
    )
    pipeline = make_pipeline(StandardScaler(), adapters.CoxScreenSelector(top=20), adapters.Coxnet())
    search = GridSearchCV(pipeline, {"coxnet__lam": [0.1, 10]}, cv=3, error_score="raise").fit(train.X, outcome)
    assert search.best_params_ == {"coxnet__lam": 0.1}
    own = ps.pipeline(lambda X, y: ps.coxscreen(X, y, top=20), lambda X, y: ps.coxnet(X, y, lam=0.1))(train.X, train.y)
    assert_close(search.score(new.X, new.y.to_records()), ps.concordance(own.predict(new.X), new.y).estimate, 1e-4)


def test_a_cox_estimator_gives_the_library_s_survival(train, new):
    fit = adapters.CoxBoost().fit(train.X, train.y)
    assert_close(
        fit.predict_survival(new.X, [2, 5]), ps.coxboost(train.X, train.y).predict(new.X, "survival", times=[2, 5])
    )


def test_classifiers_follow_scikit_learn_s_order_of_classes(train, new):
    labels = np.where(train.y.time < 4, "high", "low")
    fit = adapters.PCCClassifier().fit(train.X, labels)
    assert_close(fit.predict_proba(new.X)[:, 0], ps.pcc(train.X, labels).predict(new.X), 1e-3)
    with pytest.raises(ps.InputError, match="structured array"):
        adapters.CoxPH().fit(train.X, labels)
