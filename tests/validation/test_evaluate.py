import numpy as np
import pandas as pd
import pytest

import pcc_stats as ps
from pcc_stats.inputs import Patients
from pcc_stats.validation.truth import Truth
from tests.helpers import answers, assert_close, real_cohort

R, D = answers("accuracy"), pd.DataFrame(answers("survival")["data"])


def figures(result):
    return result.tidy().set_index("metric")


def test_labels_give_delong_s_and_wilson_s_intervals():
    table = figures(ps.evaluate(D["score"], D["event"], threshold=0.2))
    assert_close(table.loc["auc", ["conf_low", "estimate", "conf_high"]], R["delong"])
    assert_close(table.loc["sensitivity", ["conf_low", "conf_high"]], R["wilson"])


@pytest.mark.parametrize("time", ["exact", "time"])
def test_censored_auc_equals_risk_regression_s(time):
    auc = figures(ps.evaluate(D["score"], ps.Surv(D[time], D["event"]), horizon=5.5)).loc["auc"]
    assert_close(auc["estimate"], R["censored"][time]["auc"])
    # Both are influence-function estimates; they differ in their small-sample factors.
    assert_close((auc["estimate"] - auc["conf_low"]) / 1.959964, R["censored"][time]["std_error"], 0.025)


def test_hazard_ratios_and_log_rank_equal_r_s():
    result = ps.evaluate(D["score"][::-1], ps.Surv(D["time"], D["event"]), threshold=0.2, adjust=D[["age", "grade"]])
    assert_close(figures(result).loc["hazard_ratio"], R["hazard_ratio"])
    assert_close(figures(result).loc["adjusted_hazard_ratio"], R["adjusted"])
    assert_close(result.log_rank.statistic, R["log_rank"])


@pytest.mark.parametrize("delayed", [False, True])
def test_standard_errors_under_censoring_equal_the_jackknife(delayed):
    cohort = ps.datasets.simulate(250, 10, censoring=0.6, seed=3)
    score, time = cohort.clinical["true_score"].to_numpy(), cohort.y.time
    y = ps.Surv(time, cohort.y.event, entry=time * (np.arange(250) % 2) * 0.4 if delayed else None)

    def estimates(rows):
        truth, high = Truth.read(y[rows], Patients.of(y=y[rows]), 6, None), score[rows] > 0
        return np.array(
            [truth.auc(score[rows], 0.1), truth.share(high, truth.cases, 0.1), truth.share(truth.cases, high, 0.1)]
        )

    left_out = np.array([estimates(np.arange(250) != row)[:, 0] for row in range(250)])
    full = estimates(np.ones(250, bool))
    np.testing.assert_allclose((full[:, 2] - full[:, 1]) / 0.2, left_out.std(axis=0) * np.sqrt(249), rtol=0.04)


def test_follow_up_that_ends_at_the_horizon():
    cohort = ps.datasets.simulate(200, 10, censoring=0)
    score, y = cohort.clinical["true_score"], cohort.y.censor(5)
    expected = figures(ps.evaluate(score, y.event))
    pd.testing.assert_frame_equal(figures(ps.evaluate(score, y, horizon=5)).loc[expected.index], expected)


def test_a_horizon_in_another_unit_is_refused(train):
    with pytest.raises(ps.InputError, match="same unit"):
        ps.evaluate(train.clinical["true_score"], train.y, horizon=1826)


def test_missing_clinical_factors_affect_only_the_adjusted_ratio(train):
    score, age = train.clinical["true_score"], train.clinical["age"]
    result = ps.evaluate(score, train.y, adjust=age.where(age < 65))
    assert result.metrics["hazard_ratio"] == ps.evaluate(score, train.y).metrics["hazard_ratio"]
    assert result.adjusted_cox.n_dropped == (age >= 65).sum()
    assert "missing values" in str(result)


def test_degenerate_groups_are_explained(train):
    one_group = ps.evaluate(np.zeros(150), train.y, horizon=5)
    assert one_group.metrics["auc"] == 0.5
    assert np.isnan(one_group.metrics["hazard_ratio"])
    assert "one risk group" in str(one_group)
    assert figures(ps.evaluate(train.y.event, train.y)).loc["hazard_ratio", "conf_high"] == np.inf


def test_the_amsterdam_row_of_the_cox_paper():
    clinical = real_cohort("nki295")[2].query("node == 0")
    metrics = ps.evaluate(clinical["gene70_poor"], clinical["event_5y_first"]).metrics
    assert_close(metrics[["sensitivity", "specificity"]], [36 / 40, 56 / 111])
