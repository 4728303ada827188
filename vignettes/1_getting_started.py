# %% [markdown]
# # Getting started
#
# From a cohort to a validated, saved signature. The patients are simulated, so this runs anywhere; with
# your own files, only the first cell changes.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

import pcc_stats as ps

folder = Path(tempfile.mkdtemp())
for name, options in {"hospital": {"seed": 1}, "trial": {"seed": 2, "platform_shift": 2}}.items():
    simulated = ps.datasets.simulate(300, 500, **options)
    simulated.X.T.to_csv(folder / f"{name}-expression.csv")
    simulated.clinical.drop(columns="true_score").to_csv(folder / f"{name}-clinical.csv")

# %% [markdown]
# ## Read the cohorts
#
# The clinical ids tell the reader that these files have genes in rows. The trial was measured on another
# platform, so `harmonize` puts it on the hospital's genes and scale. That changes nothing in the training data.

# %%
train = ps.read_cohort(folder / "hospital-expression.csv", folder / "hospital-clinical.csv")
test = ps.read_cohort(folder / "trial-expression.csv", folder / "trial-clinical.csv")
train, test = ps.harmonize(train, test)
print(test)

# %% [markdown]
# ## Choose a learner, on the training cohort alone
#
# `compare` cross-validates the learners on the same folds, beside the clinical factors and signatures of
# random genes.

# %%
learners = {"Lasso": ps.cv_coxnet, "Kernel Cox": ps.kernel_cox, "Committee": ps.pcc}
comparison = ps.compare(learners, train.X, train.y, horizon=5, folds=5, clinical=train.clinical[["age", "subtype"]])
print(comparison)
comparison.plot()
plt.show()

# %% [markdown]
# ## Fit the signature
#
# Few genes matter here, so a sparse model wins. `signature` tunes the lasso, and sets the threshold that should catch
# 90% of the events within five years. The plot shows what another target would cost.

# %%
model = ps.signature(ps.cv_coxnet, train.X, train.y, horizon=5, sensitivity=0.9)
print(model)
model.plot(kind="tradeoff")
plt.show()

# %% [markdown]
# ## Validate it, once

# %%
result = ps.validate(model, test.X, test.y, adjust=test.clinical[["age"]], subgroups=test.clinical["subtype"])
print(result)
result.plot(xlabel="Years")
result.plot(kind="calibration")
plt.show()

# %% [markdown]
# ## Report, save and use it
#
# `portable` saves the training scale with the model, so that later cohorts can be harmonised without the
# training data. A `bridge` then brings over single patients.

# %%
ps.report(result, folder / "report.html", clinical=test)
ps.save(ps.portable(model, train), folder / "signature.pcc")

saved = ps.load(folder / "signature.pcc")
trial = ps.read_cohort(folder / "trial-expression.csv", genes_in="rows")
patient = ps.bridge(saved, trial).transform(trial.X.iloc[0])
print(saved.predict(patient, "class").to_string())
print(saved.predict(patient, "survival", times=[2, 5, 10]).round(2))
