# %% [markdown]
# # The personalised committee classifier
#
# Jahid, Huang and Ruan (2014) predict metastasis within five years from a committee of SVMs, each trained on
# one patient's neighbours. This repeats their comparisons, with their plain labels: a patient who is
# censored before five years counts as event-free.
#
# It reads the cohort folders under the directory that `PCC_STATS_DATA` names. The originals are the NKI cohort of
# van de Vijver et al. (2002), Wang et al. (2005; GEO series GSE2034) and the UNC series GSE18229, for which
# GSE1992 stands in here.

# %%
import os
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import pcc_stats as ps

data = Path(os.environ["PCC_STATS_DATA"]) if "PCC_STATS_DATA" in os.environ else None
nki = ps.read_cohort(data / "nki295") if data else ps.datasets.nki295()
if not data:
    print("PCC_STATS_DATA is not set. The outcome is death, not metastasis; subtypes and other cohorts are left out.")


def five_year_labels(cohort):
    return pd.Series(cohort.y.censor(5).event, cohort.X.index)


labels, X = five_year_labels(nki), nki.X
for step in (ps.top_variance(1500), ps.zscore_patients()):  # as in the paper; neither reads an outcome
    X = step(X).transform(X)
print(f"{labels.sum()} of {len(labels)} patients have the event (paper: 78 of 295).")

# %% [markdown]
# ## The committee against one SVM, leaving one patient out
#
# The paper's subtypes are not published with this copy of the cohort, so they are called from Sørlie's centroids.

# %%
learners, subtypes = {"One SVM": ps.svm, "Committee": ps.pcc}, None
if data:
    centroids = pd.read_csv(data / "signatures" / "sorlie2003_centroids.csv")
    names = ["Basal", "Her2", "LumA", "LumB", "Normal"]
    subtypes = ps.centroid_signature(nki, centroids, names, scaling="none").classes.rename("subtype")
    print(pd.DataFrame({"ours": subtypes.value_counts()[names], "paper": [46, 49, 88, 81, 31]}).T)
    learners["SVM per subtype"] = partial(ps.subtype_svm, subtypes=subtypes)

left_out = ps.compare(learners, X, labels, folds="loo", subgroups=subtypes, random=0)
aucs = left_out.tidy().query("metric == 'auc'").set_index("model").drop(columns="metric")
print(aucs.assign(paper=pd.Series({"One SVM": 0.70, "Committee": 0.78})).round(3))
print(left_out.differences.query("metric == 'auc'").round(3).to_string(index=False))
left_out.plot(kind="roc")
plt.show()

# %% [markdown]
# The committee beats one SVM, as in the paper, but by less. This copy has 4,919 of the array's probes, and the
# paper gives neither its restart probability nor its measure of similarity. Beyond that, the gap is unexplained.
#
# ## By subtype
#
# The paper finds the committee ahead in every subtype. Among the luminal tumours, at 75% sensitivity, it
# reports false-positive rates of 31.5% for the committee and 43.1% for one SVM. The subtypes are small, and the
# intervals show that their order is mostly chance.

# %%
if data:
    by_subtype = {name: each.subgroups.tidy().query("metric == 'auc'") for name, each in left_out.results.items()}
    print(pd.DataFrame({name: table.set_index("level")["estimate"] for name, table in by_subtype.items()}).round(2))
    luminal = subtypes.isin(["LumA", "LumB"])
    for name, paper in {"Committee": 0.315, "One SVM": 0.431}.items():
        rate = ps.evaluate(left_out[name].scores[luminal], labels[luminal]).false_positive_rate(0.75)
        print(f"{name}: {rate:.1%}; paper {paper:.1%}")
    left_out["Committee"].subgroups.plot()
    plt.show()

# %% [markdown]
# ## Against every rival, by size
#
# In the paper, the committee is at its best with 150 to 600 models, and beats bagging and the random forest,
# which beat dagging and AdaBoost. Five folds replace its leave-one-out here, to keep the rivals quick.

# %%
rivals = {
    "Committee": ps.pcc,
    "Bagging": partial(ps.bagging, size=30),
    "Random forest": partial(ps.random_forest, size=150),
    "Dagging": ps.dagging,
    "AdaBoost": ps.adaboost,
    "One SVM": ps.svm,
}
curve = ps.ensemble_curve(rivals, X, labels, folds=5)
print(curve.tidy().query("not size > 300").groupby("learner", sort=False).tail(1).round(3).to_string(index=False))
curve.plot()
plt.show()

# %% [markdown]
# The random forest and dagging do better than in the paper. Our probabilities do not saturate at 0 and 1 as
# Weka's do, which helps an average of few models; the rest is unexplained. AdaBoost stops at one SVM, because
# 1,500 genes separate the training patients.
#
# ## Across cohorts
#
# The paper's figures for the committee follow from its stated gains over one SVM: 14.3% and 17.3%.

# %%
if data:
    for name, paper in {"wang286": [0.60, 0.69], "unc124": [0.67, 0.79]}.items():
        train, test = ps.harmonize(nki, ps.read_cohort(data / name))
        steps = [ps.impute(), ps.top_variance(1500), ps.zscore_patients()]
        models = {each: ps.pipeline(*steps, learners[each])(train.X, labels) for each in ("One SVM", "Committee")}
        result = ps.compare(models, test.X, five_year_labels(test), random=0)
        print(f"\n{name}, {train.X.shape[1]:,} shared genes")
        print(result.tidy().query("metric == 'auc'").assign(paper=paper).round(3).to_string(index=False))

# %% [markdown]
# The Wang copy shares only 414 genes with NKI, and the UNC patients are not the paper's.
#
# ## Clusters of models, and their genes
#
# The paper finds five clusters, one of them holding the basal tumours almost alone, as here. It then counts PubMed
# abstracts for each cluster's top genes, which `ps.pubmed_counts(genes)` does given a network.

# %%
if data:
    symbols = nki.features["symbol"].dropna().drop_duplicates()
    X = X.rename(columns=symbols)
clusters = ps.pcc(X, labels).clusters(5, annotate=subtypes)
print(clusters)
if data:
    print(pd.crosstab(clusters.tidy()["cluster"], clusters.tidy()["subtype"]))
    strongest = clusters.gene_ranks(30).index
    enriched = ps.enrich(strongest, data / "genesets" / "h.all.v7.0.symbols.gmt", background=X.columns)
    print(enriched.summary(5))
    paper = ["MMP9", "PDGFRA", "CCL21", "ID1", "HEY1", "MST1R", "NDRG1"]
    print("Ranks of genes that the paper singles out:\n", clusters.gene_ranks(None).filter(paper, axis=0))
clusters.plot()
plt.show()

# %% [markdown]
# Most of the genes that the paper singles out are far from the top here. With 1,500 correlated genes and a few
# dozen patients per model, single weights are unstable; the difference is otherwise unexplained.
