"""Times pcc_stats beside its peers, one after another in one run, and prints a Markdown table.

Ours is timed warm, through the public function, from a DataFrame. Peers get standardised arrays. Each
peer runs in every given interpreter that has it. Nothing else should be running.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

os.environ["TQDM_DISABLE"] = "1"

import numpy as np
from peers import NOT_INSTALLED, best_time
from workloads import gene_sets, nki, nki_committee, nki_genes, receptor_status, simulated

import pcc_stats as ps
from pcc_stats.committee.pcc import PAPER_CUTOFFS
from pcc_stats.survival.likelihood import evaluate

HERE = Path(__file__).parent
R_PEERS = {"glmnet", "CoxBoost", "survival"}
PATH_PEERS = ("adelie", "scikit-survival", "glmnet")
POOL_PEERS = ("scikit-learn", "Weka")
FOLDS = np.random.default_rng(0).permutation(295) % 5


@dataclass(frozen=True)
class Row:
    name: str
    kind: str  # the function
    data: Callable
    peers: tuple[str, ...]
    target: float
    options: dict = field(default_factory=dict)
    refits: int = 1  # the peer is timed on one fit, and that time is multiplied


LASSO, NET = {"l1_ratio": 1}, {"l1_ratio": 0.5}
ROWS = [
    Row("lasso path, NKI", "coxnet", nki, PATH_PEERS, 4, LASSO),
    Row("elastic-net path, NKI", "coxnet", nki, PATH_PEERS, 4, NET),
    Row("lasso path, 2,000 × 20,000", "coxnet", partial(simulated, 2000, 20_000), PATH_PEERS, 4, LASSO),
    Row("lasso path, 100,000 × 100", "coxnet", partial(simulated, 100_000, 100), PATH_PEERS, 4, LASSO),
    Row("lasso, 5 folds, NKI", "cv_coxnet", nki, ("adelie", "glmnet"), 20, {**LASSO, "folds": 5, "repeats": 1}),
    Row("elastic net, 5 folds, NKI", "cv_coxnet", nki, ("adelie", "glmnet"), 20, {**NET, "folds": 5, "repeats": 1}),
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
]


def ours(row, X, clinical, **options):
    if row.refits > 1:
        return ps.cross_validate(partial(ps.pcc, **row.options), X, clinical["event"], folds="loo")
    if row.kind == "gsea":
        return ps.gsea(X, clinical["event"], gene_sets()).tidy()
    if row.kind in ("pcc", "mrmr"):
        return ps.pcc(X, clinical["event"]) if row.kind == "pcc" else ps.mrmr(X, clinical["event"], 18)
    function, y = getattr(ps, row.kind), ps.Surv(clinical["time"], clinical["event"])
    if row.kind in ("survfit", "survdiff"):
        return function(y, X.iloc[:, 0] > X.iloc[:, 0].mean())
    fit = function(X.iloc[:, 0] if row.kind == "concordance" else X, y, **row.options, **options)
    return fit.tidy() if row.kind in ("coxscreen", "coxph") else fit


def write_task(folder, row, X, clinical, fit):
    task = {"kind": row.kind, **row.options}
    if row.kind == "coxnet":
        task["lam"] = fit.lam
    if row.kind == "pcc":
        task |= {"cutoffs": PAPER_CUTOFFS, "jobs": 2}
        walk = np.asarray(ps.rwr(ps.knn_graph(X)))
        lines = [[i, *np.setdiff1d(np.flatnonzero(walk[i] > c), i)] for i in range(len(X)) for c in PAPER_CUTOFFS]
        (folder / "neighbourhoods").write_text("\n".join(" ".join(map(str, line)) for line in lines))
    if row.kind == "gsea":
        sets = {name: [str(X.columns.get_loc(g)) for g in genes if g in X] for name, genes in gene_sets().items()}
        (folder / "sets.json").write_text(json.dumps(sets))
    task = {name: np.asarray(value).tolist() for name, value in task.items()}
    (folder / "task.json").write_text(json.dumps(task))
    (folder / "task.R").write_text("".join(f"{name} <- c({json.dumps(task[name]).strip('[]')})\n" for name in task))
    values = X.to_numpy() if row.kind in ("pcc", "gsea") else ((X - X.mean()) / X.std(ddof=0)).to_numpy()
    for name, array in {"X": values, "time": clinical["time"], "event": clinical["event"]}.items():
        np.ascontiguousarray(array, dtype=float).tofile(folder / name)
    return values


def commands(peer, arguments):
    if peer == "Weka":
        return [["java", "-cp", arguments.weka, HERE / "WekaPool.java"]] if arguments.weka else []
    if peer in R_PEERS:
        return [[rscript, HERE / "peers.R", peer] for rscript in arguments.rscript]
    return [[python, HERE / "peers.py", peer] for python in arguments.python]


def objective_excess(row, X, clinical, values, peer, lams, theirs):
    """How far our penalised objective is above the peer's at the worst shared λ, under the peer's ties."""
    fit = ours(row, X, clinical, ties="efron" if peer == "adelie" else "breslow", lam=lams)
    ratio, scale, excess = row.options["l1_ratio"], X.std(ddof=0).to_numpy(), []
    for lam, their_beta in zip(fit.lam, theirs, strict=False):
        objectives = [
            lam * (ratio * np.abs(beta).sum() + (1 - ratio) * beta @ beta / 2)
            - evaluate(fit.timeline.sets, (values @ beta)[fit.timeline.order])[0] / len(X)
            for beta in (fit.coef_at(lam).to_numpy() * scale, their_beta)
        ]
        excess.append(objectives[0] - objectives[1])
    return max(excess)


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def time_row(row, arguments, folder):
    X, clinical = row.data()
    ours(row, X, clinical)
    seconds, fit = best_time(lambda: ours(row, X, clinical))
    values, timed, excess = write_task(folder, row, X, clinical, fit), {}, []
    for peer in row.peers:
        for command in commands(peer, arguments):
            # A peer far slower than one already timed cannot be the fastest, so it is not waited for.
            patience = min([arguments.patience, *(30 + 1.2 * each for each in timed.values())])
            print(f"{row.kind}, {row.name}: {peer}", file=sys.stderr)
            try:
                run = subprocess.run([*command, folder], capture_output=True, text=True, timeout=patience)
            except subprocess.TimeoutExpired:
                timed.setdefault(f"{peer} stopped at {patience:.0f}", np.inf)
                continue
            if run.returncode == NOT_INSTALLED:
                continue
            if run.returncode:
                raise RuntimeError(f"{peer} failed:\n{run.stderr}")
            version, peer_seconds = run.stdout.split()[-2:]
            timed[f"{peer} {version}"] = min(float(peer_seconds), timed.get(f"{peer} {version}", np.inf))
            if row.kind == "coxnet":
                theirs = np.fromfile(folder / "coef").reshape(-1, X.shape[1])
                excess.append(objective_excess(row, X, clinical, values, peer, fit.lam, theirs))
    ranked = sorted(timed.items(), key=lambda item: item[1])
    peers = (
        "; ".join(f"{name}: {figure(value * row.refits)}" if value < np.inf else name for name, value in ranked)
        or "none installed"
    )
    ratio = f"{figure(ranked[0][1] * row.refits / seconds)}×" if ranked and ranked[0][1] < np.inf else "-"
    accuracy = f"{max(excess):.0e}" if excess else ""
    return f"| `{row.kind}`, {row.name} | {seconds:.3g} | {peers} | {ratio} | {row.target:g}× | {accuracy} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run the rows whose function or name contains one of these")
    parser.add_argument("--python", action="append", help="an interpreter with Python peers (repeatable)")
    parser.add_argument("--rscript", action="append", default=[], help="an Rscript with R peers (repeatable)")
    parser.add_argument("--weka", help="the path of weka.jar, version 3.6")
    parser.add_argument("--patience", type=float, default=600, help="seconds to wait for a peer")
    arguments = parser.parse_args()
    arguments.python = arguments.python or [sys.executable]
    print("| Work | Ours, s | Peers, s | Ratio | Target | Objective excess |\n|---|---|---|---|---|---|")
    for row in ROWS:
        if not arguments.only or any(word in f"`{row.kind}`, {row.name}" for word in arguments.only):
            with tempfile.TemporaryDirectory() as folder:
                print(time_row(row, arguments, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
