"""The guards against another scale and against training patients, on real cohorts."""

import numpy as np
import pytest

import pcc_stats as ps
from tests.helpers import real_cohort


@pytest.mark.parametrize("name", ["nki295", "wang286", "unc124", "scanb400", "desmedt198", "vantveer97"])
def test_another_case_mix_is_not_another_scale(name):
    X, y, clinical = real_cohort(name)
    half = np.arange(len(X)) % 2 == 0
    fit, others = ps.coxboost(X[half], y[half]), X[~half]
    scores = fit.predict(others)
    subgroups = [group for _, group in others.groupby(clinical["er"])] + [others.loc[scores.nlargest(15).index]]
    for group in subgroups:
        for table in (group, group[fit.genes]):
            np.testing.assert_allclose(fit.predict(table), scores[group.index])
    for row in range(0, len(others), 5):
        assert fit.predict(others.iloc[row]).item() == pytest.approx(scores.iloc[row])
    assert not fit.seen(others.reset_index(drop=True)).any()


def test_patients_shared_by_two_published_cohorts_are_found():
    (train, y, _), (test, _, clinical) = real_cohort("vantveer97"), real_cohort("nki295")
    shared = train.columns.intersection(test.columns)
    seen = ps.coxboost(train[shared], y).seen(test[shared])
    in_both = clinical["vantveer_sample"].notna()
    # Of the 73, 41 have identical profiles; the others' differ between the studies, a few beyond recognition.
    assert seen[in_both].mean() > 0.9
    assert not seen[~in_both].any()


@pytest.mark.parametrize("filler", [np.nan, -np.inf, "absent"])
def test_genes_that_the_model_does_not_use_may_hold_anything(train, new, filler):
    fit = ps.coxboost(train.X, train.y, 20)
    X = new.X.assign(**dict.fromkeys(new.X.columns.difference(fit.genes), filler))
    np.testing.assert_allclose(ps.validate(fit, X, new.y).scores, fit.predict(new.X))


def test_a_made_up_patient_is_accepted(train):
    fit = ps.coxboost(train.X, train.y)
    assert fit.predict(train.X.mean()).item() == pytest.approx(0, abs=1e-12)
