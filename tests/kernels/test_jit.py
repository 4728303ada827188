import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import pcc_stats as ps
from pcc_stats import kernels
from pcc_stats.kernels import jit
from pcc_stats.kernels.vectors import exp_of_negative

CALLER = """
from pcc_stats.kernels.callee import answer
from pcc_stats.kernels.jit import kernel

@kernel
def ask():
    return answer()
"""
CALLEE = "from pcc_stats.kernels.jit import helper\n\n@helper\ndef answer():\n    return {}\n"


def test_changing_a_callee_in_another_file_retires_the_cache(tmp_path):
    folder = tmp_path / "pcc_stats" / "kernels"
    folder.mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    shutil.copy(jit.__file__, folder)
    (folder / "caller.py").write_text(CALLER)
    code = "from pcc_stats.kernels.caller import ask; print(ask(), sum(ask.stats.cache_hits.values()))"
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(tmp_path)}
    for value, expected in ((1, "1 0"), (1, "1 1"), (22, "22 0")):
        (folder / "callee.py").write_text(CALLEE.format(value))
        run = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert run.stdout.strip() == expected, run.stderr


def test_a_kernel_compiles_where_nothing_can_be_cached():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # without a source file, Numba finds nowhere to cache it
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(namespace["double"])
    assert jit.kernel(namespace["double"])(4) == 8


def test_an_installation_with_nowhere_to_write(tmp_path):
    """A file stands where each cache folder would go, since permissions do not bind the superuser."""
    package = shutil.copytree(
        Path(ps.__file__).parent, tmp_path / "pcc_stats", ignore=shutil.ignore_patterns("__pycache__")
    )
    for blocked in (package / "kernels" / "__pycache__", tmp_path / "home"):
        blocked.touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "LOCALAPPDATA"], str(tmp_path / "home"))
    code = "import pcc_stats as ps; print(ps.concordance([2, 1], ps.Surv([1, 2], [1, 1])).estimate, ps.__file__)"
    found = subprocess.check_output(
        [sys.executable, "-B", "-c", code], cwd=tmp_path, env=os.environ | nowhere, text=True
    )
    assert found.startswith(f"1.0 {package}")
    assert not list(tmp_path.rglob("*.nb?"))


def test_each_kernel_is_compiled_once_whatever_the_input(train):
    X, y = train.X.iloc[:, :10], train.y
    for table in (
        X,
        np.asfortranarray(X),
        np.ascontiguousarray(X),
        X.astype("float32"),
        X.round().astype(int),
        X.iloc[:, :1],
    ):
        for fit in (
            ps.coxph,
            ps.coxboost,
            lambda X, y: ps.coxnet(X, y, 1, 0.01),
            lambda X, y: ps.pcc(X, y, horizon=5, C=1),
        ):
            ps.evaluate(fit(table, y).predict(table), y)
        ps.coxscreen(table, y)
        ps.evaluate(np.arange(150), y, horizon=5, sensitivity=0.8, groups=np.arange(150) // 2)
        ps.svm(table, y, horizon=5)
    modules = [
        sys.modules.get(f"{kernels.__name__}.{path.stem}") for path in Path(kernels.__file__).parent.glob("*.py")
    ]
    compiled = {
        name: len(value.signatures)
        for module in filter(None, modules)
        for name, value in vars(module).items()
        if hasattr(value, "signatures")
    }
    # Genes come in single or double precision, and the vector loops also see the user's read-only matrix
    # or run in either direction.
    twice = {
        "standardise",
        "combination",
        "products",
        "risk_means",
        "mean_at_risk",
        "dot",
        "copy_into",
        "accumulate",
        "add_scaled",
        "add_lower_gram",
    }
    assert compiled["standardise"] == 2
    assert {name: count for name, count in compiled.items() if count > 1 + (name in twice)} == {}


def test_the_vectorised_exponential():
    @numba.njit
    def apply(values):
        return np.array([exp_of_negative(value) for value in values])

    values = -np.append(0, np.geomspace(1e-12, 707, 20_000))
    assert (np.abs(apply(values) / np.exp(values) - 1) <= 4e-16 * (1 - values)).all()
    assert apply(np.array([-709, -1e300, -np.inf])).tolist() == [0, 0, 0]
