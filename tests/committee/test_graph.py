import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import pcc_stats as ps


@pytest.mark.parametrize("k", [1, 3, 10])
def test_neighbours_equal_a_full_sort(k):
    X = np.random.default_rng(k).normal(size=(400, 12)) + 1e6
    X[[50, 200, 399]] = X[7]  # exact ties go to the earlier patient
    distances = cdist(X, X) + np.diag(np.full(400, np.inf))
    expected = np.argsort(distances, axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(ps.knn_graph(X, k).neighbours, expected)
    directed = np.asarray(ps.knn_graph(X, k, symmetric=False))
    np.testing.assert_array_equal(directed.nonzero()[1].reshape(400, k), np.sort(expected))
    np.testing.assert_array_equal(ps.knn_graph(X, k), np.maximum(directed, directed.T))


@pytest.mark.parametrize("restart", [0.05, 0.3, 0.7, 1])
@pytest.mark.parametrize("symmetric", [True, False])
def test_the_walk_equals_the_closed_form(train, restart, symmetric):
    graph = ps.knn_graph(train.X, symmetric=symmetric)
    moves = np.asarray(graph) / np.asarray(graph).sum(axis=1, keepdims=True)
    expected = restart * np.linalg.inv(np.eye(150) - (1 - restart) * moves)
    np.testing.assert_allclose(ps.rwr(graph, restart), expected, rtol=0, atol=1e-12)
    np.testing.assert_allclose(ps.rwr(graph, restart, cutoff=1e-3), expected * (expected > 1e-3), rtol=0, atol=1e-12)


def test_any_weighted_graph_with_an_isolated_patient():
    links = pd.DataFrame([[0, 3, 1, 0], [1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]], list("abcd"), list("abcd"))
    walk = ps.rwr(links[list("dcba")], 0.5).to_frame()
    np.testing.assert_allclose(walk.loc["a"], [2 / 3, 1 / 4, 1 / 12, 0], atol=1e-12)
    assert walk.loc["d", "d"] == pytest.approx(1)
    np.testing.assert_array_equal(ps.rwr(sparse.csr_matrix(links.to_numpy()), 0.5), walk)


def test_bad_graphs_are_refused():
    with pytest.raises(ps.InputError, match="square matrix"):
        ps.rwr(np.ones((3, 2)))
    with pytest.raises(ps.InputError, match="at least 4 patients"):
        ps.knn_graph(np.eye(3))
    with pytest.raises(ps.InputError, match="cutoff"):
        ps.rwr(sparse.eye_array(20_000))
