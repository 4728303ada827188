import numpy as np
import pandas as pd
import pytest

import pcc_stats as ps


def test_at_risk_counts_at_zero_and_at_the_end_of_follow_up():
    table = ps.survfit(ps.Surv([0, 1, 2, 5, 5, 5], [1, 1, 1, 0, 0, 0])).at([0, 5, 6])
    assert table["n_risk"].tolist() == [6, 3, 0]
    np.testing.assert_allclose(table["estimate"], [5 / 6, 0.5, 0.5])


@pytest.mark.parametrize(("events", "median"), [([1, 1, 1, 1], 2.5), ([1, 1, 0, 0], 2), ([1, 0, 0, 0], np.nan)])
def test_a_median_on_a_plateau_is_r_s(events, median):
    np.testing.assert_equal(ps.survfit(ps.Surv([1, 2, 3, 4], events)).median.item(), median)


def test_times_that_differ_by_rounding_are_tied():
    table = ps.survfit(ps.Surv([0.1 + 0.2, 0.3, 1], [1, 0, 1])).tidy()
    assert table["n_risk"].tolist() == [3, 1]


def test_a_curve_without_events_is_level():
    fit = ps.survfit(ps.Surv([1, 2, 3], [0, 0, 0]), conf_type="log-log")
    assert (fit.at([2])[["estimate", "conf_low", "conf_high"]] == 1).all(axis=None)


def test_many_small_strata_equal_the_sign_test():
    """In matched pairs without censoring, the log-rank statistic is McNemar's."""
    time = np.random.default_rng(0).exponential([1, 1.4], (300, 2))
    test = ps.survdiff(
        ps.Surv(time.ravel(), np.ones(600)), np.tile([0, 1], 300), strata=np.repeat(np.arange(300), 2), rho=1
    )
    assert test.statistic == pytest.approx((2 * (time[:, 0] < time[:, 1]).sum() - 300) ** 2 / 300)


def test_a_group_never_at_risk_at_an_event_costs_no_degree_of_freedom():
    y, group = ps.Surv([0.5, 1, 2, 3, 4, 5], [0, 1, 1, 1, 1, 0]), pd.Series(list("cababb"))
    assert ps.survdiff(y, group).df == 1
    assert ps.survdiff(y, group).statistic == pytest.approx(ps.survdiff(y[1:], group[1:]).statistic)


def test_survdiff_needs_groups(train):
    with pytest.raises(ps.InputError, match="group has 1"):
        ps.survdiff(train.y, np.ones(150))


@pytest.mark.parametrize("seed", range(5))
def test_concordance_equals_a_count_of_pairs(seed):
    random = np.random.default_rng(seed)
    time, event, score, weight, stratum = (random.integers(1, top, 80) for top in (9, 3, 6, 4, 4))
    entry = time - random.integers(1, 9, 80).clip(max=time)
    outlives = (time > time[:, None]) | ((time == time[:, None]) & (event == 1))
    pairs = (
        (event == 2)[:, None]
        * outlives
        * (entry < time[:, None])
        * (stratum == stratum[:, None])
        * np.outer(weight, weight)
    )
    expected = (pairs * (1 + np.sign(score[:, None] - score)) / 2).sum() / pairs.sum()
    result = ps.concordance(score, ps.Surv(time, event, entry=entry), weights=weight, strata=stratum)
    assert result.estimate == pytest.approx(expected)
