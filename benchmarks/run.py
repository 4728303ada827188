"""Times pcc_stats beside its peers, one after another in one run, and prints Markdown tables.

targets: the headline work. surface: every feature, through every interface, on inputs of every shape.
overheads: start-up, memory, growth and threads.

Ours is timed warm. Peers get plain arrays, and each runs in every given interpreter that has it. Nothing
else should be running.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import tracemalloc
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

os.environ["TQDM_DISABLE"] = "1"

import numpy as np
import overheads
from features import SURFACE, TARGETS, calls, intensities, sets_for
from peers import NOT_INSTALLED, best_time

import pcc_stats as ps
from pcc_stats.committee.pcc import PAPER_CUTOFFS
from pcc_stats.survival.likelihood import evaluate

HERE = Path(__file__).parent
R_PEERS = {"glmnet", "CoxBoost", "survival", "riskRegression", "preprocessCore", "sva"}
STANDARDISED = {"coxnet", "cv_coxnet"}


def write_task(folder, row, X, clinical, fit, seconds):
    task = {"kind": row.kind, "seconds": seconds, **row.options}
    task["horizon"] = np.median(clinical["time"][clinical["event"] == 1])
    if row.kind == "coxnet":
        task["lam"] = fit.lam
    if row.kind == "pcc":
        task |= {"cutoffs": PAPER_CUTOFFS, "jobs": 2}
    if "Weka" in row.peers:
        walk = np.asarray(ps.rwr(ps.knn_graph(X)))
        lines = [[i, *np.setdiff1d(np.flatnonzero(walk[i] > c), i)] for i in range(len(X)) for c in PAPER_CUTOFFS]
        (folder / "neighbourhoods").write_text("\n".join(" ".join(map(str, line)) for line in lines))
    if "gseapy" in row.peers:
        sets = {name: [f"G{X.columns.get_loc(g)}" for g in genes if g in X] for name, genes in sets_for(X).items()}
        (folder / "sets.json").write_text(json.dumps(sets))
    task = {name: np.asarray(value).tolist() for name, value in task.items()}
    (folder / "task.json").write_text(json.dumps(task))
    (folder / "task.R").write_text("".join(f"{name} <- c({json.dumps(task[name]).strip('[]')})\n" for name in task))
    values = X.to_numpy(float)
    if row.kind in STANDARDISED:
        values = (values - values.mean(axis=0)) / values.std(axis=0)
    arrays = {"X": intensities(values) if row.kind == "rma" else values, **clinical[["time", "event"]]}
    for name, array in arrays.items():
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
    y = ps.Surv(clinical["time"], clinical["event"])
    fit = ps.coxnet(X, y, **row.options, ties="efron" if peer == "adelie" else "breslow", lam=lams)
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


def run_peer(command, limit):
    """In a process group of its own, so that no worker of a stopped peer goes on taking a core."""
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True, start_new_session=True) as process:
        try:
            output = process.communicate(timeout=limit)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return subprocess.CompletedProcess(command, process.returncode, *output)


def time_peers(row, arguments, folder, patience):
    """Per peer that is installed, its version and seconds; infinite if it was stopped."""
    fastest = np.inf
    for peer in row.peers:
        for command in commands(peer, arguments):
            # A peer far slower than one already timed cannot be the fastest, so it is not waited for.
            limit = min(patience, 12 + 1.2 * fastest)
            print(f"{row.kind}, {row.name}: {peer}", file=sys.stderr)
            try:
                run = run_peer([*command, folder], limit)
            except subprocess.TimeoutExpired:
                yield peer, f"stopped at {limit:.0f}", np.inf
                continue
            if run.returncode == NOT_INSTALLED:
                continue
            if run.returncode:
                print(run.stderr, file=sys.stderr)
                yield peer, "failed", np.inf
                continue
            version, seconds = run.stdout.split()[-2:]
            fastest = min(fastest, float(seconds))
            yield peer, version, float(seconds)


def target_line(row, arguments, folder):
    X, clinical = row.data()
    (work := calls(row, X, clinical, folder)["DataFrame"])()
    seconds, fit = best_time(work, 4)
    values, timed, excess = write_task(folder, row, X, clinical, fit, 4), {}, []
    for peer, version, found in time_peers(row, arguments, folder, arguments.patience):
        timed[f"{peer} {version}"] = min(found * row.refits, timed.get(f"{peer} {version}", np.inf))
        if row.kind == "coxnet" and found < np.inf:
            theirs = np.fromfile(folder / "coef").reshape(-1, X.shape[1])
            excess.append(objective_excess(row, X, clinical, values, peer, fit.lam, theirs))
    ranked = sorted(timed.items(), key=lambda item: item[1])
    peers = "; ".join(f"{name}: {figure(value)}" if value < np.inf else name for name, value in ranked)
    ratio = f"{figure(ranked[0][1] / seconds)}×" if ranked and ranked[0][1] < np.inf else "-"
    accuracy = f"{max(excess):.0e}" if excess else ""
    return f"`{row.kind}`, {row.name}", f"{seconds:.3g}", peers, ratio, f"{row.target:g}×", accuracy


def surface_line(row, arguments, folder):
    X, clinical = row.data()
    interfaces = calls(row, X, clinical, folder)
    for name in interfaces.keys() - {"command"}:
        interfaces[name]()  # which compiles, and builds what the work needs
    tracemalloc.start()
    fit, peak = interfaces["DataFrame"](), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    ours = {name: best_time(work, 0.3)[0] for name, work in interfaces.items()}
    write_task(folder, row, X, clinical, fit, 0.3)
    timed = sorted((found, peer, version) for peer, version, found in time_peers(row, arguments, folder, 25))
    seconds, peer, version = timed[0] if timed else (np.inf, "", "")
    theirs = f"{peer} {figure(1000 * seconds) if seconds < np.inf else version}".strip()
    ratio = (
        f"{figure(seconds / max(each for name, each in ours.items() if name != 'command'))}×"
        if seconds < np.inf
        else ""
    )
    others = ", ".join(f"{name} {figure(1000 * each)}" for name, each in list(ours.items())[1:])
    return f"`{row.kind}`", row.name, figure(1000 * ours["DataFrame"]), others, theirs, ratio, figure(peak / 1e6)


TABLES = {
    "targets": (TARGETS, target_line, "Work | Ours, s | Peers, s | Ratio | Target | Objective excess"),
    "surface": (
        SURFACE,
        surface_line,
        "Feature | Input | DataFrame, ms | Other interfaces, ms | Fastest peer, ms | Ratio | Peak MB",
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run the rows whose function or name contains one of these")
    parser.add_argument("--part", action="append", choices=[*TABLES, "overheads"], help="by default, all")
    parser.add_argument("--python", action="append", help="an interpreter with Python peers (repeatable)")
    parser.add_argument("--rscript", action="append", default=[], help="an Rscript with R peers (repeatable)")
    parser.add_argument("--weka", help="the path of weka.jar, version 3.6")
    parser.add_argument("--patience", type=float, default=600, help="seconds to wait for a peer")
    arguments = parser.parse_args()
    arguments.python = arguments.python or [sys.executable]
    for part in arguments.part or [*TABLES, "overheads"]:
        if part == "overheads":
            overheads.main(arguments.python[-1])
            continue
        rows, line, header = TABLES[part]
        print(f"\n| {header} |\n|{'---|' * (header.count('|') + 1)}")
        for row in rows:
            if not arguments.only or any(word in f"`{row.kind}`, {row.name}" for word in arguments.only):
                with tempfile.TemporaryDirectory() as folder:
                    print("|", " | ".join(line(row, arguments, Path(folder))), "|", flush=True)


if __name__ == "__main__":
    main()
