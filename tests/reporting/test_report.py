"""report, recipe and export."""

import base64
import io
import re
from functools import partial
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.special import expit

import pcc_stats as ps
from tests.helpers import assert_close

NASTY = '=HYPERLINK("x")<script>alert(1)</script>{{7*7}}'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data + " "

    @property
    def tables(self):
        files = [base64.b64decode(link.partition(",")[2]) for link in self.links if link.startswith("data:text/csv")]
        return [pd.read_csv(io.BytesIO(file), header=None, dtype=str).fillna("") for file in files]


def test_a_validation_report_is_whole_self_contained_and_keeps_names_as_text(train, new, tmp_path):
    model = ps.signature(ps.coxboost, train.X.add_prefix(NASTY), train.y, horizon=5, seed=31)
    X, clinical = (pd.concat([getattr(train, part)[:3], getattr(new, part)]) for part in ("X", "clinical"))
    factor = (NASTY + clinical["subtype"]).rename(NASTY)
    result = ps.validate(
        model, X.add_prefix(NASTY), ps.Surv(clinical["time"], clinical["event"]), adjust=factor, subgroups=factor
    )
    ps.report(result, tmp_path / "report.html", clinical=clinical[["age"]], title=NASTY)
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert page.tags.count("img") == 9
    for text in (*model.genes, "age, median", f"{result.metrics['auc']:.4g}", "sensitivity of 90%", ps.__version__):
        assert text in page.text
    assert re.search(r"as they were in training\s+3\b.*Seed: Prognostic signature\s+31", page.text, re.DOTALL)
    assert not any(patient in page.text for patient in X.index)
    cells = [cell for table in page.tables for cell in table.to_numpy().ravel()]
    assert f"'{model.genes[0]}" in cells
    assert not any(cell.startswith("=") for cell in cells)
    assert not pyplot.get_fignums()


def test_reports_of_other_results(train, new, tmp_path):
    entries = {NASTY: ps.pcc(train.X, train.y, horizon=5), "boost": ps.coxboost, "truth": new.clinical["true_score"]}
    results = {
        "Paired differences": ps.compare(entries, new.X, new.y, folds=2, replicates=50, random=10),
        "The positive class is True": ps.cross_validate(ps.svm, train.X, train.y.time < 4, folds=2),
        "supplied as they stand": ps.evaluate(np.zeros(150), train.y),
        "How to compute it": ps.coxboost(train.X, train.y),
        "Kaplan-Meier": ps.survfit(train.y),
    }
    for text, result in results.items():
        ps.report(result, tmp_path / "report.html")
        page = Page(tmp_path / "report.html")
        assert text in page.text
        assert "script" not in page.tags
        assert not any(patient in page.text for patient in train.X.index)


def exported(model, path):
    ps.export(model, path)
    table = pd.read_csv(path).query("part != 'how'")
    return {part: pd.Series(own["value"].to_numpy(float), own["term"]) for part, own in table.groupby("part")}


def at_time(steps, time):
    return steps[steps.index.astype(float) <= time].iloc[-1]


def test_a_signature_can_be_computed_by_hand(train, new, tmp_path):
    model = ps.signature(ps.pipeline(ps.impute(), ps.scale_genes(), ps.coxboost), train.X, train.y, horizon=5)
    parts, X = exported(model, tmp_path / "model.csv"), new.X.mask(new.X > 2)
    values = (X[parts["coef"].index].fillna(parts["step 1 median"]) - parts["step 2 centre"]) * parts["step 2 factor"]
    constant = parts["constant"]
    score = constant["intercept"] + values @ parts["coef"]
    risk = expit(constant["risk_intercept"] + constant["risk_slope"] * score)
    assert_close(score, model.predict(X))
    assert (score >= constant["threshold"]).equals(model.predict(X, "class"))
    assert_close(risk, model.predict(X, "probability"))
    assert_close((1 - risk) ** at_time(parts["power"], 8), model.predict(X, "survival", times=8)[8])


def test_so_can_a_cox_model_and_a_panel(train, new, tmp_path):
    cox, panel = ps.coxph(train.X.iloc[:, :3] + 5, train.y), ps.fs_svm(train.X, train.y, horizon=5)
    parts = exported(cox, tmp_path / "model.csv")
    score = parts["constant"]["intercept"] + (new.X.iloc[:, :3] + 5) @ parts["coef"]
    assert_close(np.exp(-at_time(parts["hazard"], 3) * np.exp(score)), cox.predict(new.X + 5, "survival", times=3)[3])
    parts = exported(panel, tmp_path / "model.csv")
    intercept, risk_intercept, slope = parts["constant"]
    assert_close(
        expit(risk_intercept + slope * (intercept + new.X[panel.genes] @ parts["coef"])),
        panel.predict(new.X, "probability"),
    )
    with pytest.raises(ps.InputError, match=r"ps\.save"):
        ps.recipe(ps.pipeline(ps.impute(), partial(ps.pcc, horizon=5))(train.X, train.y))


def test_exported_text_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame({"=a": [" =1", "+", "-x", "@b;=c"], "n": -1.5}, pd.Index(["+1", "b", "c", "é"], name="id"))
    ps.export(table, tmp_path / "table.csv")
    lines = (tmp_path / "table.csv").read_text("utf-8-sig").splitlines()
    assert lines == ['"id","\'=a","n"', '"\'+1","\' =1",-1.5', '"b","+",-1.5', '"c","\'-x",-1.5', '"é","\'@b;=c",-1.5']
