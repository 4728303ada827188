"""Every figure equals that of R's survival package to 1e-6. fixtures/survival.R made the answers."""

import numpy as np
import pandas as pd
import pytest

import pcc_stats as ps
from tests.helpers import answers, assert_close

R = answers("survival")
DATA = pd.DataFrame(R["data"])


@pytest.fixture(params=R["cases"])
def case(request):
    return {**R["cases"][request.param], "columns": R["cases"][request.param]["columns"] or {}}


@pytest.fixture(params=["efron", "breslow"])
def cox(request, case):
    expected = case[request.param]
    return ps.coxph(
        expected["formula"], data=DATA, ties=request.param, weights=case["columns"].get("weights")
    ), expected


def outcome(columns):
    return ps.Surv(DATA[columns.get("time", "time")], DATA["event"], entry=DATA.get(columns.get("entry")))


def vectors(columns, *names):
    return {name: DATA[columns[name]] for name in names if name in columns}


def test_coxph_estimates(cox):
    fit, r = cox
    assert_close(fit.coef, r["coef"])
    assert_close(fit.vcov, r["vcov"])
    assert_close(fit.tidy()["p_value"], r["table"])
    assert_close(fit.tidy()[["conf_low", "conf_high"]], r["interval"])


def test_coxph_tests(cox):
    fit, r = cox
    assert_close([fit.null_loglik, fit.loglik], r["loglik"])
    assert_close([fit.wald_test.statistic, fit.score_test.statistic], [r["wald"], r["score"]])
    assert_close([fit.concordance.estimate, fit.concordance.std_error], r["concordance"])
    if r["robust_score"] is None:
        assert fit.robust_score_test is None
        assert_close(ps.anova(fit).tidy()["loglik"], r["anova"])
    else:
        assert_close(fit.robust_score_test.statistic, np.ravel(r["robust_score"]))


def test_coxph_residuals(cox):
    fit, r = cox
    for kind, expected in r["residuals"].items():
        assert_close(fit.residuals(kind.replace("scaledsch", "scaled_schoenfeld")).head(12), expected)


def test_coxph_predictions(cox, case):
    fit, r = cox
    assert_close(fit.linear_predictors, r["lp"])
    assert_close(fit.predict(DATA), r["lp"])
    assert_close(fit.predict(DATA[:3], type="survival", times=R["times"]), r["survival"])
    if "offset" not in case["columns"]:  # R's baseline is then that of the mean offset, ours of none
        assert_close(fit.baseline_hazard(centered=False)["cumulative_hazard"], r["baseline"])


def test_cox_zph(cox):
    fit, r = cox
    for transform, expected in r["zph"].items():
        assert_close(ps.cox_zph(fit, transform).tidy()[["statistic", "df", "p_value"]], expected)
    assert_close(ps.cox_zph(fit, terms=False).tidy()["statistic"], r["zph_by_column"])


def test_coxph_from_a_table_equals_the_formula(case):
    extras = vectors(case["columns"], "weights", "strata", "cluster", "offset")
    fit = ps.coxph(DATA[["age", "marker", "er", "grade"]], outcome(case["columns"]), **extras)
    assert_close(fit.coef, case["efron"]["coef"])
    assert_close(fit.vcov, case["efron"]["vcov"])
    new = vectors(case["columns"], "strata", "offset")
    assert_close(fit.predict(DATA, type="survival", times=R["times"], **new)[:3], case["efron"]["survival"])


def test_survfit(case):
    r = case["survfit"]
    fit = ps.survfit(outcome(case["columns"]), DATA["er"], **vectors(case["columns"], "weights"))
    assert_close(fit.tidy().drop(columns="group"), r["table"])
    assert_close(fit.at(R["times"])[["n_risk", "estimate", "conf_low", "conf_high"]], r["at"])
    assert_close(fit.medians()[["median", "conf_low", "conf_high"]], r["medians"])
    assert_close(fit.quantile(0.25)[["estimate", "conf_low"]], r["quartile"])
    assert_close(fit.median_follow_up, r["follow_up"])


def test_survfit_interval_types(case):
    r = case["survfit"]
    for kind, expected in r["limits"].items():
        fit = ps.survfit(
            r["formula"], data=DATA, weights=case["columns"].get("weights"), conf_type=kind, conf_level=0.9
        )
        assert_close(fit.at(R["times"][1:])[["conf_low", "conf_high"]], expected)


def test_concordance(case):
    r, extras = case["concordance"], vectors(case["columns"], "weights", "strata", "cluster")
    result = ps.concordance(DATA["score"], outcome(case["columns"]), **extras)
    assert_close([result.estimate, result.std_error], [r["estimate"], r["std_error"]])
    assert_close([result.concordant, result.discordant, result.tied], r["pairs"])


@pytest.mark.parametrize(("r", "weights"), [*((r, None) for r in R["survdiff"]), (R["survdiff_counted"], "count")])
def test_survdiff(r, weights):
    test = ps.survdiff(r["formula"], data=DATA, rho=r["rho"], weights=weights)
    for name in ("statistic", "p_value", "observed", "expected", "variance"):
        assert_close(getattr(test, name), r[name])


def test_survdiff_with_delayed_entry():
    test = ps.survdiff(outcome({"entry": "entry"}), DATA["grade"], strata=DATA["centre"])
    assert_close(test.statistic, R["survdiff_delayed"])
