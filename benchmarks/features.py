"""How each feature is called through each interface, and the inputs that it is timed on."""

import io
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np
import pandas as pd
from workloads import gene_sets, nki, nki_committee, nki_genes, receptor_status, simulated

import pcc_stats as ps
from pcc_stats import sklearn as adapters

PATH_PEERS = ("adelie", "scikit-survival", "glmnet")
POOL_PEERS = ("scikit-learn", "Weka")
FOLDS = np.random.default_rng(0).permutation(295) % 5
LASSO, NET, FIVE_FOLDS = {"l1_ratio": 1}, {"l1_ratio": 0.5}, {"folds": 5, "repeats": 1}


@dataclass(frozen=True)
class Row:
    name: str
    kind: str  # the function
    data: Callable
    peers: tuple[str, ...]
    target: float = 1
    options: dict = field(default_factory=dict)
    refits: int = 1  # the peer is timed on one fit, and that time is multiplied


TARGETS = [
    Row("lasso path, NKI", "coxnet", nki, PATH_PEERS, 4, LASSO),
    Row("elastic-net path, NKI", "coxnet", nki, PATH_PEERS, 4, NET),
    Row("lasso path, 2,000 × 20,000", "coxnet", partial(simulated, 2000, 20_000), PATH_PEERS, 4, LASSO),
    Row("lasso path, 100,000 × 100", "coxnet", partial(simulated, 100_000, 100), PATH_PEERS, 4, LASSO),
    Row("lasso, 5 folds, NKI", "cv_coxnet", nki, ("adelie", "glmnet"), 20, LASSO | FIVE_FOLDS),
    Row("elastic net, 5 folds, NKI", "cv_coxnet", nki, ("adelie", "glmnet"), 20, NET | FIVE_FOLDS),
    Row("100 steps, NKI", "coxboost", nki, ("CoxBoost",), 250),
    Row("5 folds, NKI", "cv_coxboost", nki, ("CoxBoost",), 250, {"folds": FOLDS}),
    Row("5 folds, NKI", "tune_coxboost", nki, ("CoxBoost",), 250, {"folds": FOLDS}),
    Row("NKI", "coxscreen", nki, ("survival",), 20),
    Row("100,000 × 20", "coxph", partial(simulated, 100_000, 20), ("lifelines", "survival"), 8),
    Row("100,000 × 20, tied months", "coxph", partial(simulated, 100_000, 20, True), ("lifelines", "survival"), 8),
    Row("100,000 patients", "survfit", partial(simulated, 100_000, 1), ("survival",), 3),
    Row("100,000 patients", "survdiff", partial(simulated, 100_000, 1), ("survival",), 3),
    Row("100,000 patients", "concordance", partial(simulated, 100_000, 1), ("survival",), 3),
    Row("1,475 models, NKI", "pcc", nki_committee, POOL_PEERS, 40),
    Row("leave-one-out", "pcc", nki_committee, POOL_PEERS, 300, {"scaling": "model"}, refits=295),
    Row("leave-one-out, shared scaling", "pcc", nki_committee, POOL_PEERS, 300, {"scaling": "shared"}, refits=295),
    Row("18 of 10,000 genes, 400 patients", "mrmr", receptor_status, ("mrmr-selection", "fast-select"), 500),
    Row("295 × 3,720, GO, 1,000 permutations", "gsea", nki_genes, ("gseapy",), 40),
    Row(
        "20,000 genes in rows × 1,000",
        "read_expression",
        partial(simulated, 1000, 20_000),
        ("pandas",),
        1,
        {"genes_in": "rows"},
    ),
    Row(
        "1,000 × 20,000 genes in columns",
        "read_expression",
        partial(simulated, 1000, 20_000),
        ("pandas",),
        1,
        {"genes_in": "columns"},
    ),
]

# Shapes unlike those of the targets.
INPUTS = {
    "78 × 5": partial(simulated, 78, 5, seed=11),
    "78 × 60,000": partial(simulated, 78, 60_000, seed=12),
    "100,000 × 5": partial(simulated, 100_000, 5, seed=13),
    "20,000 × 50, tied": partial(simulated, 20_000, 50, True, seed=14),
    "3,000 × 300, 2% events": partial(simulated, 3000, 300, censoring=0.98, seed=15),
    "500 × 2,000, r = 0.95": partial(simulated, 500, 2000, correlation=0.95, seed=16),
    "400 × 5,000, float32": partial(simulated, 400, 5000, dtype=np.float32, seed=17),
}
SMALL, WIDE, TALL, TIED, RARE, CORRELATED, SINGLE = INPUTS
_SURFACE = [
    *((kind, ("survival",), [SMALL, TALL, TIED], {}) for kind in ("survfit", "survdiff", "concordance", "cox_zph")),
    ("coxph", ("survival",), [SMALL, TALL, TIED], {}),
    ("coxscreen", ("survival",), [SMALL, WIDE, TALL, TIED, RARE], {}),
    ("coxnet", ("adelie", "scikit-survival"), list(INPUTS), LASSO),
    ("cv_coxnet", ("adelie", "glmnet"), [SMALL, WIDE, RARE, CORRELATED], LASSO | FIVE_FOLDS),
    ("coxboost", ("CoxBoost",), [SMALL, WIDE, RARE, CORRELATED], {}),
    ("svm", ("scikit-learn",), [SMALL, WIDE, TIED, RARE, CORRELATED], {}),
    ("pcc", ("scikit-learn",), [SMALL, WIDE, RARE, SINGLE], {}),
    *((kind, ("scikit-learn",), [SMALL, SINGLE], {}) for kind in ("bagging", "adaboost", "random_forest")),
    ("mrmr", ("mrmr-selection",), [TIED, WIDE], {}),
    ("evaluate", ("riskRegression",), [SMALL, TALL, TIED], {}),
    ("compare", ("riskRegression",), [SMALL, TIED], {}),
    ("gsea", ("gseapy",), [CORRELATED], {}),
    ("enrich", ("gseapy",), [SINGLE], {}),
    ("quantile_normalize", ("preprocessCore",), [WIDE, SINGLE], {}),
    ("rma", ("preprocessCore",), [WIDE, SINGLE], {}),
    ("harmonize", ("sva",), [WIDE, SINGLE], {}),
    ("read_expression", ("pandas",), [WIDE, TALL, SINGLE], {"genes_in": "columns"}),
    *((kind, (), [SMALL, TALL, SINGLE], {}) for kind in ("signature", "validate", "report")),
    ("kernel_cox", (), [SMALL, TIED, SINGLE], {}),
    *((kind, (), [WIDE, RARE], {}) for kind in ("fs_svm", "dagging", "stability", "stack", "cross_validate")),
    *((kind, (), [WIDE, TALL], {}) for kind in ("predict", "save", "load", "collapse_probes")),
    ("read_clinical", ("pandas",), [SMALL, TALL], {}),
    *((kind, (), [WIDE, TALL], {}) for kind in ("read_cohort", "recipe", "export", "pipeline", "combine")),
    *((kind, (), [WIDE, SINGLE], {}) for kind in ("portable", "bridge", "subtype_svm")),
    ("ensemble_curve", (), [SMALL, SINGLE], {}),
    ("anova", (), [SMALL, TALL, TIED], {}),
    *((kind, (), [SINGLE], {}) for kind in ("centroid_signature", "linear_signature", "receptor_status", "knn_graph")),
]
SURFACE = [
    Row(name, kind, INPUTS[name], peers, 1, options) for kind, peers, names, options in _SURFACE for name in names
]

ESTIMATORS = {
    "coxph": adapters.CoxPH,
    "cv_coxnet": adapters.CoxnetCV,
    "coxboost": adapters.CoxBoost,
    "coxscreen": adapters.CoxScreenSelector,
    "kernel_cox": adapters.KernelCox,
    "svm": adapters.SVMClassifier,
    "pcc": adapters.PCCClassifier,
    "bagging": adapters.BaggingClassifier,
    "adaboost": adapters.AdaBoostClassifier,
    "dagging": adapters.DaggingClassifier,
    "fs_svm": adapters.PanelClassifier,
    "mrmr": partial(adapters.MRMRSelector, k=18),
}
OF_LABELS = {"svm", "pcc", "bagging", "dagging", "adaboost", "random_forest", "fs_svm", "mrmr"}
BY_NAME = {
    "gsea",
    "enrich",
    "read_expression",
    "read_clinical",
    "read_cohort",
    "combine",
    "portable",
    "bridge",
    "collapse_probes",
    "centroid_signature",
    "linear_signature",
    "receptor_status",
}


def sets_for(X):
    if "ESR1" in X:
        return gene_sets()
    random = np.random.default_rng(0)
    return {str(k): random.choice(X.columns, random.integers(15, 200), replace=False).tolist() for k in range(1000)}


def intensities(X):
    return 2 ** (X + 7) + 40


def function_call(row, X, clinical, folder):
    """The work, as a function of nothing. Whatever it builds on, such as a fitted model, is made beforehand."""
    kind, options, named = row.kind, row.options, isinstance(X, pd.DataFrame)
    time, event = (clinical[name] if named else clinical[name].to_numpy() for name in ("time", "event"))
    first, second = (X.iloc[:, k] if named else X[:, k] for k in (0, -1))
    horizon, half = float(np.median(time[event == 1])), len(X) // 2
    model = cache(lambda: ps.signature(ps.coxboost, X[:half], outcome()[:half], horizon=horizon))
    saved = cache(lambda: ps.save(model(), folder / "model.pcc") or folder / "model.pcc")
    validation, fitted = (
        cache(lambda: ps.validate(model(), X[half:], outcome()[half:])),
        cache(lambda: ps.coxph(X, outcome())),
    )
    sets, raw, patient = cache(lambda: sets_for(X)), cache(lambda: intensities(X)), X[-1:]

    cohort = cache(lambda rows: ps.Cohort(X=X[slice(*rows)], clinical=clinical[slice(*rows)], features=X.T.iloc[:, :0]))
    old, new = (0, half), (half, None)
    steps = (ps.impute(), ps.variance_filter(0.1), ps.zscore_patients(), ps.scale_genes())

    def outcome():
        return ps.Surv(time, event)

    special = {
        "survfit": lambda: ps.survfit(outcome(), first > first.mean()),
        "survdiff": lambda: ps.survdiff(outcome(), first > first.mean()),
        "concordance": lambda: ps.concordance(first, outcome()),
        "coxph": lambda: ps.coxph(X, outcome()).tidy(),
        "cox_zph": lambda: ps.cox_zph(fitted()),
        "coxscreen": lambda: ps.coxscreen(X, outcome()).tidy(),
        "mrmr": lambda: ps.mrmr(X, event, 18),
        "knn_graph": lambda: ps.rwr(ps.knn_graph(X)),
        "evaluate": lambda: ps.evaluate(1 / (1 + np.exp(first)), outcome(), horizon=horizon),
        "compare": lambda: (
            ps.compare(
                {"a": 1 / (1 + np.exp(first)), "b": 1 / (1 + np.exp(second))}, outcome(), horizon=horizon
            ).differences
        ),
        "signature": lambda: ps.signature(ps.cv_coxnet, X, outcome(), horizon=horizon),
        "cross_validate": lambda: ps.cross_validate(ps.coxboost, X, outcome(), horizon=horizon),
        "stack": lambda: ps.stack({"a": ps.coxboost, "b": ps.svm}, X, outcome(), horizon=horizon),
        "validate": lambda: ps.validate(model(), X[half:], outcome()[half:]),
        "predict": lambda: model().predict(patient, "probability"),
        "report": lambda: ps.report(validation(), folder / "report.html"),
        "save": lambda: ps.save(model(), folder / "again.pcc"),
        "load": lambda: ps.load(saved()),
        "gsea": lambda: ps.gsea(X, event, sets()).tidy(),
        "enrich": lambda: ps.enrich(X.columns[:200], sets(), X.columns).tidy(),
        "quantile_normalize": lambda: ps.quantile_normalize(X),
        "rma": lambda: ps.rma(raw(), np.arange(X.shape[1]) // 10),
        "harmonize": lambda: ps.harmonize(X[:half], X[half:]),
        "collapse_probes": lambda: ps.collapse_probes(X, np.arange(X.shape[1]) // 2),
        "centroid_signature": lambda: ps.centroid_signature(X, X.iloc[:5, :50].T),
        "linear_signature": lambda: ps.linear_signature(X, X.iloc[0, :76]),
        "receptor_status": lambda: ps.receptor_status(X, {"er": X.columns[0]}),
        "read_expression": lambda: ps.read_expression(folder / "expression.csv", **options),
        "read_clinical": lambda: ps.read_clinical(folder / "clinical.csv"),
        "read_cohort": lambda: ps.read_cohort(folder),
        "recipe": lambda: ps.recipe(model()),
        "export": lambda: ps.export(model(), folder / "recipe.csv"),
        "pipeline": lambda: ps.pipeline(*steps, ps.coxboost)(X, outcome()),
        "combine": lambda: ps.combine(cohort(old), cohort(new)),
        "portable": lambda: ps.portable(model(), cohort(old)),
        "bridge": lambda: ps.bridge(cohort(old), cohort(new)).transform(patient),
        "subtype_svm": lambda: ps.subtype_svm(X, event, first > first.mean()),
        "ensemble_curve": lambda: ps.ensemble_curve({"committee": ps.pcc}, X, event),
        "anova": lambda: ps.anova(fitted()),
    }
    if row.refits > 1:
        return lambda: ps.cross_validate(partial(ps.pcc, **options), X, event, folds="loo")
    return special.get(kind) or (lambda: getattr(ps, kind)(X, event if kind in OF_LABELS else outcome(), **options))


def write_cohort(row, X, clinical, folder):
    """With six digits, as expression files have. pandas would take minutes over the largest."""
    table = X.T if row.options.get("genes_in") == "rows" else X
    np.savetxt(values := io.StringIO(), table, "%.6g", ",")
    lines = map("{},{}\n".format, table.index, values.getvalue().splitlines())
    (folder / "expression.csv").write_text(",".join(["id", *table.columns]) + "\n" + "".join(lines))
    clinical.to_csv(folder / "clinical.csv")


def calls(row, X, clinical, folder):
    """The same work through each interface that offers it."""
    found, y = {"DataFrame": function_call(row, X, clinical, folder)}, ps.Surv(clinical["time"], clinical["event"])
    horizon, model = f"--horizon={np.median(y.time[y.event])}", folder / "again.pcc"
    command = {
        "signature": ["fit", folder, horizon, "--force", "-o", model],
        "cross_validate": ["compare", folder, horizon, "--learner=coxboost"],
        "validate": ["validate", model, folder],
        "predict": ["predict", model, folder, "--patient", X.index[-1]],
    }.get(row.kind)
    if row.kind.startswith("read") or (command and row in SURFACE):
        write_cohort(row, X, clinical, folder)
    if row not in SURFACE:
        return found
    if row.kind not in BY_NAME:
        found["array"] = function_call(row, X.to_numpy(), clinical, folder)
    if row.kind in ("coxph", "survfit", "survdiff"):
        data = clinical.join(X).assign(high=X.iloc[:, 0] > X.iloc[:, 0].mean())
        formula = f"Surv(time, event) ~ {' + '.join(X) if row.kind == 'coxph' else 'high'}"
        found["formula"] = lambda: getattr(ps, row.kind)(formula, data=data)
    if row.kind in ESTIMATORS:
        target = clinical["event"] if row.kind in OF_LABELS else y.to_records()
        found["scikit-learn"] = lambda: ESTIMATORS[row.kind](**row.options).fit(X, target)
    if row.kind in ("validate", "predict"):
        function_call(replace(row, kind="save"), X, clinical, folder)()
    if command:
        program = [sys.executable, "-m", "pcc_stats", *command]
        found["command"] = lambda: subprocess.run(program, check=True, capture_output=True)
    return found
