# %% [markdown]
# # A small panel for oestrogen-receptor status
#
# Bastani et al. (2013) rank genes by mRMR and keep the fewest that an SVM needs. On 176 tumours they found three
# genes, with a cross-validated accuracy of 93.2% and over 90% on other platforms.
#
# Their cohort is GEO series GSE29210. This reads the cohort folders under the directory that `PCC_STATS_DATA`
# names, and trains on 400 SCAN-B tumours (GSE96058), which have pathology calls too.

# %%
import os
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import pcc_stats as ps

data = Path(os.environ["PCC_STATS_DATA"]) if "PCC_STATS_DATA" in os.environ else None
if data:
    train = ps.read_cohort(data / "scanb400")
    er = train.clinical["er"].map({0: "ER-", 1: "ER+"})
else:
    print("PCC_STATS_DATA is not set. This trains on 70 genes without ESR1, and leaves out the other platforms.")
    train = ps.datasets.nki70()
    er = train.clinical["er"].astype(str).map({"Negative": "ER-", "Positive": "ER+"})

# %% [markdown]
# ## The panel

# %%
print(ps.mrmr(train.X, er, k=10))
panel = ps.fs_svm(train.X, er)
print(panel)
nested = ps.cross_validate(ps.fs_svm, train.X, er)
accuracy = nested.tidy().set_index("metric").loc["accuracy"]
print(
    f"{len(panel.genes)} genes (paper: 3).",
    "Nested accuracy {:.1%} ({:.1%} to {:.1%}) (paper: 93.2%).".format(*accuracy),
)
panel.plot()
panel.plot(kind="waterfall")
plt.show()

# %% [markdown]
# In SCAN-B, ESR1 alone is within a standard deviation of the best panel, so the rule stops there. The paper's
# cohort and platform are others, and its three genes cannot be compared with ours.
#
# ## On other platforms
#
# The paper reports over 90% in each of its further cohorts. Matching each gene's mean and spread assumes the same
# share of positive tumours; the default method estimates the case mix from expression instead.

# %%
cohorts = {name: ps.read_cohort(data / name) for name in ("vantveer97", "wang286", "unc124")} if data else {}
rows, predicted = {}, {}
for name, cohort in cohorts.items():
    pathology = cohort.clinical["er"].dropna().map({0: "ER-", 1: "ER+"})
    rows[name] = {"positive": (pathology == "ER+").mean()}
    for method in ("zscore", "case_mix"):
        shared, new = ps.harmonize(train, cohort, method=method)
        predicted[name] = ps.fs_svm(shared.X, er).predict(new.X, "class")[pathology.index]
        rows[name][method] = (predicted[name] == pathology).mean()
    rows[name]["receptor_status"] = (
        ps.receptor_status(cohort).calls["er"][pathology.index] == (pathology == "ER+")
    ).mean()
if data:
    print(f"Positive in training: {(er == 'ER+').mean():.0%}")
    print(pd.DataFrame(rows).T.map("{:.1%}".format))
    ps.receptor_status(train).plot()
    plt.show()

# %% [markdown]
# Two of the three fall just short of 90%. Pathology and ESR1 expression disagree for about a tenth of their
# tumours wherever the cutoff is put, so no rule on this gene could do much better.
#
# ## Survival by predicted and by pathology status
#
# The paper finds that its calls separate survival better than pathology does. Its hazard ratios for positive against
# negative tumours are 0.39 and 0.51 for death, and 0.57 and 0.72 for recurrence. In the training cohort, our calls
# are out of fold.

# %%
studies = {train.name: (train.y, er, nested.high_risk.map({False: "ER-", True: "ER+"}))}
for name, calls in predicted.items():
    known = cohorts[name].subset(calls.index)
    studies[name] = known.y, known.clinical["er"].map({0: "ER-", 1: "ER+"}), calls
ratios = {
    name: {
        source: "{:.2f} ({:.2f} to {:.2f})".format(
            *ps.coxph(status == "ER+", y).tidy().loc[0, ["hazard_ratio", "conf_low", "conf_high"]]
        )
        for source, status in {"predicted": calls, "pathology": pathology}.items()
    }
    for name, (y, pathology, calls) in studies.items()
}
print(pd.DataFrame(ratios).T)

y, pathology, calls = studies[train.name]
figure, panels = plt.subplots(1, 2, figsize=(10, 4.6), layout="constrained")
for ax, (source, status) in zip(
    panels, {"Predicted status": calls, "Pathology status": pathology}.items(), strict=True
):
    ps.survfit(y, status).plot(ax, title=source, xlabel="Years")
plt.show()

# %% [markdown]
# The two sets of intervals overlap almost wholly, here as in the paper. These cohorts neither confirm nor refute
# an advantage for the predicted status.
