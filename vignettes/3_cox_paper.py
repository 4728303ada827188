# %% [markdown]
# # Signatures from high-dimensional Cox models
#
# The paper "Prediction of early breast cancer metastasis from DNA microarray data using high-dimensional Cox
# regression models" trains CoxBoost, the lasso and the elastic net on van 't Veer's 78 patients, and sets them
# beside the 70-gene signature. This repeats its Tables 2 to 5, with its threshold rule and its plain counts.
#
# It reads the cohort folders under the directory that `PCC_STATS_DATA` names. The originals are those of van 't
# Veer et al. (2002) and van de Vijver et al. (2002). The paper's third cohort, GEO series GSE7390, is left out:
# the copy at hand has 83 probes.

# %%
import os
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import pcc_stats as ps

data = Path(os.environ["PCC_STATS_DATA"]) if "PCC_STATS_DATA" in os.environ else None
if data:
    veer = ps.read_cohort(data / "vantveer97")
    train, internal = veer.subset("set == 'train'"), veer.subset("set != 'train'")
    steps = [ps.fold_change_filter(base=10, centre=False), ps.impute()]
else:
    print("PCC_STATS_DATA is not set. Only the training set is here, so every validation cohort is left out.")
    train, steps = ps.datasets.vantveer78(), []

learners = {
    "CoxBoost": ps.pipeline(*steps, partial(ps.cv_coxboost, folds=5)),
    "Lasso": ps.pipeline(*steps, partial(ps.cv_coxnet, folds=5, ties="breslow")),
    "Elastic net": ps.pipeline(*steps, partial(ps.cv_coxnet, l1_ratio=0.5, folds=5, ties="breslow")),
}


def signatures(X, **options):
    return {name: ps.signature(each, X, train.y.censor(5), horizon=5, **options) for name, each in learners.items()}


def row(calls, y, adjust=None):
    """Counts and hazard ratios, with follow-up ending at five years."""
    result = ps.evaluate(calls, y.censor(5), horizon=5, threshold=0.5, adjust=adjust)
    counts, table = result.counts.set_index("metric"), result.tidy().set_index("metric")
    found = {
        name: "{}/{}".format(*counts.loc[name, ["count", "total"]].astype(int))
        for name in ("sensitivity", "specificity")
    }
    ratios = table.filter(regex="hazard_ratio$", axis=0)
    return found | {name: "{:.2f} ({:.2f}-{:.2f})".format(*figures) for name, figures in ratios.iterrows()}


def show(rows, **paper):
    print(pd.DataFrame(rows).T.assign(**paper).to_string())


# %% [markdown]
# ## Table 2: the training set and the 19 further patients

# %%
models = signatures(train.X, threshold_from="training")
rows = {
    name: {"genes": len(each.genes), **row(each.predict(train.X, "class"), train.y)} for name, each in models.items()
}
show(rows, paper=["19 genes, 31/34, 42/44", "23 genes, 31/34, 43/44", "36 genes, 31/34, 43/44"])
if data:
    rows = {name: row(each.predict(internal.X, "class"), internal.y) for name, each in models.items()}
    show(rows, paper=["9/12, 6/7, 5.34", "10/12, 6/7, 6.59", "9/12, 6/7, 5.34"])
models["Lasso"].plot()
plt.show()

# %% [markdown]
# The gene counts differ because the cross-validation curve is nearly flat: with 34 events, its minimum moves with
# the folds. The paper drew its folds once, and they are unknown. The seed alone does this:

# %%
X = train.X
for step in steps:
    X = step(X).transform(X)
for label, repeats in {"One draw of folds, as in the paper": 1, "Ten draws, the default": None}.items():
    sizes = [len(ps.cv_coxnet(X, train.y.censor(5), folds=5, repeats=repeats, seed=seed).genes) for seed in range(8)]
    print(f"{label}: {sizes} genes")

# %% [markdown]
# The training figures flatter every model. Cross-validating the whole recipe, threshold included, shows by how much:

# %%
recipe = partial(ps.signature, partial(ps.cv_coxnet, folds=5, repeats=2), threshold_from="training")
honest = ps.cross_validate(recipe, X, train.y.censor(5), horizon=5, folds=6)
print(honest.tidy().set_index("metric").loc[["auc", "sensitivity", "specificity"]].round(2))

# %% [markdown]
# ## Tables 3 and 4: the 151 node-negative NKI patients
#
# The models are trained again on the probes that both cohorts have: 4,919 here, against the paper's 10,002 genes.
# The event is metastasis as the first recurrence, which gives the paper's 40. The Amsterdam row uses the published
# calls. As in the paper, HER2 status is called from expression.

# %%
if data:
    whole = ps.read_cohort(data / "nki295")
    nki = whole.subset("node == 0")
    clinical = nki.clinical
    y = ps.Surv(clinical["time"], clinical["event_5y_first"])
    factors = pd.DataFrame(
        {
            "age under 40": clinical["age"] < 40,
            "size over 20 mm": clinical["size_mm"] > 20,
            "grade 3": clinical["grade"] == 3,
            "ER negative": clinical["er"] == 0,
            "HER2 positive": ps.receptor_status(whole).calls["her2"][clinical.index],
        }
    ).astype(int)
    print("Factors:", factors.sum().to_dict(), "(paper: 36, 69, 71, 41, 26)")
    models = signatures(train.X[nki.X.columns], threshold_from="training")
    calls = {"Amsterdam": clinical["gene70_poor"] == 1} | {
        name: each.predict(nki.X, "class") for name, each in models.items()
    }
    print("Genes:", {name: len(each.genes) for name, each in models.items()}, "(paper: 6, 18, 29)")
    paper = [
        "36/40, 56/111, 7.57, 5.21",
        "32/40, 63/111, 4.57, 4.03",
        "31/40, 66/111, 4.58, 3.61",
        "31/40, 69/111, 4.94, 3.65",
    ]
    show({name: row(each, y, factors) for name, each in calls.items()}, paper=paper)

    figure, panels = plt.subplots(
        2, 2, figsize=(10, 8.5), layout="constrained", gridspec_kw={"hspace": 0.08, "wspace": 0.06}
    )
    for ax, (name, each) in zip(panels.ravel(), calls.items(), strict=True):
        result = ps.evaluate(each, y.censor(5))
        result.plot(ax, title=name, xlabel="Years", ylabel="Metastasis-free survival")
    plt.show()

# %% [markdown]
# The Amsterdam counts are the paper's. Its hazard ratios differ by 1 to 3%. One patient's ER status differs
# from the paper's, which bears on the adjusted ratio; the rest of the gap is unexplained. The other rows differ as
# their genes do.
#
# ## Without the 61 patients who were in training
#
# Of the 151, 61 are among the 78 training patients, so that validation is not independent. `validate` recognises
# most of them by their profiles, although their ids differ. The cohort's own record removes them all.

# %%
if data:
    shared = clinical["in_vantveer_training"] == 1
    found = ps.validate(models["Lasso"], nki.X, y).excluded
    print(
        f"validate leaves out {len(found)} patients, of whom {shared[list(found)].sum()} are among the {shared.sum()}."
    )
    print("\nThe paper's threshold rule:")
    show({name: row(each[~shared], y[~shared]) for name, each in calls.items()})
    print("\nThe default rule, on out-of-fold scores:")
    robust = signatures(train.X[nki.X.columns])
    show({name: row(each.predict(nki.X[~shared], "class"), y[~shared]) for name, each in robust.items()})

# %% [markdown]
# On new patients alone, the paper's rule misses its 90% sensitivity, and the three new signatures are no longer
# clearly prognostic. The default rule keeps its sensitivity, and shows the price: 78 patients do not support a
# signature that spares many from treatment.
#
# ## Agreement with the 70-gene signature
#
# The paper's three classifiers agree with one another for 87 to 94% of these patients, and with the 70-gene
# signature for 73 to 75%. They share 4, 6 and 7 genes with it.

# %%
if data:
    seventy = pd.read_csv(data / "signatures" / "amsterdam70.csv")["probe"]
    genes = {"Amsterdam": seventy} | {name: each.genes for name, each in models.items()}
    comparison = ps.compare(calls, y.censor(5), horizon=5, genes=genes)
    table = comparison.agreement.merge(comparison.overlap)[["model", "reference", "agreement", "p_value", "n_shared"]]
    print(table.to_string(index=False, float_format="{:.2g}".format))
    comparison.plot(kind="agreement")
    plt.show()

# %% [markdown]
# ## Table 5: what separates the predicted classes
#
# In the paper, nearly all of the top ten terms concern the cell cycle, mitosis or chromosomes. The gene sets here
# are a later release of the Gene Ontology, with biological processes only, so the names differ.

# %%
if data:
    by_gene = ps.collapse_probes(nki).X
    sets = ps.read_gmt(data / "genesets" / "go_bp.symbols.gmt")
    for name, each in calls.items():
        enriched = ps.gsea(by_gene, each, sets)
        print(f"\n{name}\n", enriched.tidy()[["term", "nes", "fdr"]][:10].round(3).to_string(index=False))
    enriched.plot()
    plt.show()
