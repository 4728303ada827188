# %% [markdown]
# # Agreement with R
#
# Our figures beside those of survival, glmnet and CoxBoost, for 144 NKI patients and 70 genes. R's were written by
# `r_answers.R`, which lies beside this script; ours are computed now.

# %%
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import pcc_stats as ps

here = Path(globals().get("__file__", "vignette")).parent  # a notebook runs in its own folder
theirs = json.loads((here / "r_answers.json").read_text())
print(theirs.pop("versions"))

cohort = ps.datasets.nki70()
X, y, clinical = cohort.X, cohort.y, cohort.clinical
folds = np.arange(len(X)) % 5

cox = ps.coxph("Surv(time, event) ~ age + nodes + er", data=clinical)
curve = ps.survfit(y).at([5, 10])
ours = {
    "Kaplan-Meier at 5 and 10 years": curve["estimate"],
    "Its lower limits": curve["conf_low"],
    "Log-rank statistic": ps.survdiff(y, clinical["grade"]).statistic,
    "Cox coefficients": cox.coef,
    "Their standard errors": cox.tidy()["std_error"],
    "Proportional-hazards test": ps.cox_zph(cox).statistic,
    "Concordance": cox.concordance.estimate,
    "Elastic-net coefficients": ps.coxnet(X, y, l1_ratio=0.5, lam=0.1, ties="breslow", tol=1e-8).coef,
    "Cross-validated lasso penalty": ps.cv_coxnet(X, y, folds=folds, ties="breslow", lam_min_ratio=0.1).lam_min,
    "CoxBoost coefficients": ps.coxboost(X, y).coef,
    "Cross-validated CoxBoost steps": ps.cv_coxboost(X, y, folds=folds).steps,
}

# %% [markdown]
# Where there are several values, the table shows the largest, and the greatest difference among all of them.

# %%
rows = {}
for name, values in ours.items():
    found, expected = np.atleast_1d(values), np.atleast_1d(theirs[name])
    largest = np.abs(expected).argmax()
    rows[name] = len(found), f"{found[largest]:.6f}", f"{expected[largest]:.6f}", np.abs(found - expected).max()
table = pd.DataFrame(rows, ["values", "pcc_stats", "R", "difference"]).T
print(table.assign(difference=table["difference"].map("{:.0e}".format)).to_string())
assert table["difference"].max() < 1e-5

figure, panels = plt.subplots(1, 2, figsize=(8.5, 4), layout="constrained")
for ax, name in zip(panels, ["Elastic-net coefficients", "CoxBoost coefficients"], strict=True):
    ax.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    ax.plot(theirs[name], ours[name], "o", color="#0072B2", markersize=4)
    ax.set(title=name, xlabel="R", ylabel="pcc_stats")
plt.show()

# %% [markdown]
# Three things had to be said to get these answers:
#
# - glmnet uses Breslow's method for ties, where we use Efron's everywhere.
# - glmnet's default tolerance leaves errors near 0.001 in the coefficients, so both ran at a tighter one.
# - R's CoxBoost stores standardised coefficients, which the script divides by each gene's standard deviation.
#
# [Methods](../docs/methods.md) lists every deliberate difference. `ps.crosscheck(fit)` refits your own model with
# an independent Python library.
