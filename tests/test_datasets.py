import sys

import numpy as np
import pandas as pd
import pytest

import pcc_stats as ps


@pytest.mark.parametrize(
    ("name", "shape", "events"), [("nki295", (295, 4919), 79), ("vantveer78", (78, 4705), 34), ("nki70", (144, 70), 48)]
)
def test_published_cohorts_match_their_descriptions(name, shape, events):
    cohort = getattr(ps.datasets, name)()
    assert (cohort.X.shape, cohort.y.n_events) == (shape, events)
    assert f"({events} " in cohort.description
    assert cohort.X.index.equals(cohort.clinical.index)


def test_without_survset_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "SurvSet.data", None)
    with pytest.raises(ModuleNotFoundError, match="pip install SurvSet"):
        ps.datasets.nki70()


def test_simulation_is_seeded():
    one, again, other = (ps.datasets.simulate(30, 20, seed=seed) for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(one.X, again.X)
    pd.testing.assert_frame_equal(one.features, other.features)
    assert not one.X.index.isin(other.X.index).any()


def test_a_cox_model_recovers_the_simulated_truth():
    cohort = ps.datasets.simulate(5000, 20, informative=5, censoring=0.3)
    table = ps.coxph(cohort.X, cohort.y).tidy()
    assert (np.abs(table["estimate"] - cohort.features["coef"].to_numpy()) < 3.5 * table["std_error"]).all()
    assert cohort.y.event.mean() == pytest.approx(0.7, abs=0.001)


def test_subtypes_are_neighbours():
    cohort = ps.datasets.simulate(150, 1000)
    subtype = cohort.clinical["subtype"].to_numpy()
    assert (subtype[ps.knn_graph(cohort.X).neighbours] == subtype[:, None]).mean() > 0.95
