import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import pcc_stats as ps
from pcc_stats import parallel


def test_nested_calls_stay_on_their_thread():
    def outer(_):
        return set(parallel.map_threads(lambda _: threading.get_ident(), range(20), 4)) == {threading.get_ident()}

    assert all(parallel.map_threads(outer, range(4), 2))
    assert all(parallel.map_resamples(outer, range(4), 2, "test"))


def test_an_error_ends_the_work():
    started = []

    def fail(item):
        started.append(item)
        raise KeyError(item)

    with pytest.raises(KeyError):
        parallel.map_threads(fail, range(1000), 2)
    assert len(started) <= 2


def test_slow_work_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(parallel, "_SECONDS_BEFORE_PROGRESS", 0)
    parallel.map_threads(abs, range(3), 1, "counting")
    assert "counting" in capsys.readouterr().err


def test_callers_in_threads_agree_and_leave_blas_as_it_was(train):
    expected, before = ps.cv_coxnet(train.X, train.y).cvm, threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for fit in pool.map(lambda _: ps.cv_coxnet(train.X, train.y), range(4)):
            np.testing.assert_array_equal(fit.cvm, expected)
    assert threadpool_info() == before


def committee_size(cohort):
    return ps.pcc(cohort.X, cohort.y, horizon=5, n_jobs=2).n_models


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe on Linux only")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_it_works_after_a_fork(train):
    expected = committee_size(train)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(committee_size, [train]).get(60) == expected


def test_resampling_in_processes(train):
    expected = ps.cross_validate(ps.svm, train.X, train.y, horizon=5, folds=2).scores
    with joblib.parallel_config("loky"):
        np.testing.assert_array_equal(
            ps.cross_validate(ps.svm, train.X, train.y, horizon=5, folds=2, n_jobs=2).scores, expected
        )
