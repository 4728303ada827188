"""harmonize, bridge, portable and combine."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import pcc_stats as ps
from tests.helpers import assert_close, real_file

TRAIN = ps.datasets.simulate(240, 400, seed=1)
TRUE, SHIFTED = (ps.datasets.simulate(400, 400, seed=2, platform_shift=shift) for shift in (0, 3))


def on_probes(cohort, prefix, genes):
    """Two probes a gene, of which the second varies less."""
    X = pd.concat(
        [cohort.X.iloc[:, genes].add_prefix(prefix), (cohort.X.iloc[:, genes] / 2).add_suffix(prefix)], axis=1
    )
    ids = {"entrez": [*genes, *genes], "symbol": [f"{prefix}{gene}" for gene in [*genes, *genes]]}
    return replace(cohort, X=X, features=pd.DataFrame(ids, X.columns))


def test_cohorts_are_matched_by_entrez_id_and_say_what_they_lost():
    train, other = ps.harmonize(on_probes(TRAIN, "a", range(300)), on_probes(SHIFTED, "b", range(399, 99, -1)))
    assert train.X.columns.tolist() == other.X.columns.tolist() == [f"a{gene}" for gene in range(100, 300)]
    np.testing.assert_array_equal(train.X, TRAIN.X.iloc[:, 100:300])
    assert np.abs(other.X.to_numpy() - TRUE.X.iloc[:, 100:300].to_numpy()).mean() < 0.1
    assert other.features["probe"].iloc[0] == "bG101"
    assert "Of 600 columns, for 300 genes, 200 genes" in str(other)
    with pytest.raises(ps.InputError, match="different kinds"):
        ps.harmonize(TRAIN, SHIFTED.X.add_prefix("ENSG"))


def test_neither_a_validation_cohort_s_values_nor_any_outcome_reaches_the_training_data():
    train, other = on_probes(TRAIN, "a", range(300)), on_probes(SHIFTED, "b", range(200))
    spoilt = other.X.iloc[::-1] * np.arange(400) / 100
    spoilt.iloc[:, [7, 207]] = np.nan
    expected = ps.harmonize(train, other)
    pd.testing.assert_frame_equal(ps.harmonize(train, replace(other, X=spoilt))[0].X, expected[0].X, check_exact=True)
    blind = ps.harmonize(*(replace(each, clinical=each.clinical[[]]) for each in (train, other)))
    pd.testing.assert_frame_equal(blind[1].X, expected[1].X, check_exact=True)


@pytest.mark.parametrize("kept", [{"A": 1, "B": 0.15, "C": 0.15}, {"A": 0, "B": 1, "C": 0.5}])
def test_another_case_mix_is_not_taken_for_a_platform_effect(kept):
    rows = np.random.default_rng(0).random(400) < TRUE.clinical["subtype"].map(kept)
    telling = TRUE.X.groupby(TRUE.clinical["subtype"]).mean().std().nlargest(40).index
    errors = {
        method: (ps.harmonize(TRAIN.X, SHIFTED.X[rows], method=method)[1] - TRUE.X[rows])[telling].mean().abs().mean()
        for method in ("case_mix", "zscore")
    }
    assert errors["case_mix"] < 0.15 < 0.4 < errors["zscore"]


def test_a_portable_model_needs_no_training_data_and_a_bridge_no_cohort():
    model = ps.portable(ps.coxboost(TRAIN.X, TRAIN.y), TRAIN)
    placed = ps.harmonize(model, SHIFTED)
    pd.testing.assert_frame_equal(placed.X, ps.harmonize(TRAIN, SHIFTED)[1].X)
    assert_close(model.predict(ps.bridge(model, SHIFTED).transform(SHIFTED.X.iloc[7])), model.predict(placed.X)[7:8])
    with pytest.raises(ps.InputError, match=r"ps\.bridge"):
        ps.harmonize(model, SHIFTED.X[:1])


def test_a_new_batch_from_the_training_platform_keeps_its_probes():
    train, batch = (on_probes(each, "a", range(100)) for each in (TRAIN, SHIFTED))
    placed = ps.harmonize(ps.portable(ps.coxboost(train.X, train.y), train), batch)
    assert placed.features["probe"].tolist() == train.X.columns.tolist()


def test_ranks_score_one_patient_in_any_units_but_not_from_any_platform():
    levels = np.linspace(4, 14, 400)
    model = ps.pipeline(ps.rank_patients(), ps.coxboost)(TRAIN.X + levels, TRAIN.y)
    patient = TRUE.X.iloc[0] + levels
    assert_close(model.predict(3 * 2**patient), model.predict(patient))
    with pytest.raises(ps.InputError, match="another scale"):
        model.predict(patient - levels)  # as ratios
    assert model.seen(2 ** (TRAIN.X + levels).reset_index(drop=True)).all()


def test_combined_cohorts_train_one_stratified_model():
    again = replace(TRAIN.subset(TRAIN.X.index[:5]), name="other")
    other = replace(again, X=pd.concat([again.X, TRUE.X]), clinical=pd.concat([again.clinical, TRUE.clinical]))
    pool = ps.combine(TRAIN, other)
    assert pool.clinical["cohort"].value_counts().to_dict() == {"other": 400, "simulated": 240}
    assert "5 patients of other" in str(pool)
    site = pool.clinical["cohort"]
    learner = ps.pipeline(partial(ps.coxboost, strata=site), covariates=["age"])
    result = ps.cross_validate(learner, pool.X.join(pool.clinical["age"]), pool.y, folds=site, horizon=5)
    assert result.by_fold["other"].metrics["auc"] > 0.65
    model = ps.signature(learner, pool.X.join(pool.clinical["age"]), pool.y, horizon=5)
    assert 0 < model.predict(TRUE.X.assign(age=50), "survival", times=3).iloc[0, 0] < 1
    with pytest.raises(ps.InputError, match="another scale"):
        ps.combine(TRAIN, SHIFTED)
    with pytest.raises(ps.InputError, match="different units"):
        ps.combine(TRAIN, replace(TRUE, clinical=TRUE.clinical.assign(time=TRUE.clinical["time"] * 12)))


def test_an_er_panel_survives_the_case_mix_of_unc():
    train, test = ps.harmonize(ps.read_cohort(real_file("scanb400")), ps.read_cohort(real_file("unc124")))
    calls, er = ps.fs_svm(train.X, train.clinical["er"]).predict(test.X, "class"), test.clinical["er"].dropna()
    assert (calls[er.index] == er).mean() > 0.85
