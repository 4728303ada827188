import matplotlib
import pytest
from matplotlib import pyplot

import pcc_stats as ps

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def train():
    return ps.datasets.simulate(150, 80, informative=4, effect=1.3, seed=1)


@pytest.fixture(scope="session")
def new():
    return ps.datasets.simulate(200, 80, informative=4, effect=1.3, seed=2)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")
