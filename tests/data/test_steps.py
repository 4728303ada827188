import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore

import pcc_stats as ps


def test_top_variance_chooses_on_the_training_patients(train, new):
    kept = ps.top_variance(10)(train.X).transform(new.X)
    assert set(kept.columns) == set(train.X.var().nlargest(10).index)
    pd.testing.assert_frame_equal(kept, new.X[kept.columns])


def test_impute_uses_training_medians_and_drops_empty_genes():
    step = ps.impute()(pd.DataFrame({"a": [1, 2, 9], "b": [4, np.nan, 6], "c": np.nan}))
    assert step.transform(pd.DataFrame({"b": [np.nan, 0], "a": [7, np.nan]})).to_numpy().tolist() == [[7, 5], [2, 0]]
    with pytest.raises(ps.InputError, match="no expression values"):
        step.transform(pd.DataFrame({"a": [np.nan], "b": [np.nan]}))


def test_zscores_are_over_the_training_genes(train, new):
    scores = ps.zscore_patients()(train.X).transform(new.X.assign(extra=1000))
    np.testing.assert_allclose(scores, zscore(new.X.to_numpy(), axis=1, ddof=1))


def test_rescale_undoes_a_platform_shift(train, new):
    shifted = ps.datasets.simulate(200, 80, informative=4, effect=1.3, seed=2, platform_shift=3).X
    pd.testing.assert_frame_equal(ps.rescale(shifted, like=train.X), ps.rescale(new.X, like=train.X))
    with pytest.raises(ps.InputError, match="10 patients"):
        ps.rescale(shifted[:3], like=train.X)


def test_a_misbuilt_pipeline_is_explained(train):
    with pytest.raises(ps.InputError, match="brackets"):
        ps.pipeline(ps.impute, ps.coxboost)
    with pytest.raises(ps.InputError, match="only the last part"):
        ps.pipeline(ps.coxboost, ps.coxph)(train.X, train.y)
    with pytest.raises(ps.InputError, match="no predict"):
        ps.pipeline(ps.impute())(train.X, train.y)
