# %% [markdown]
# # Coming from R, lifelines or scikit-survival
#
# One analysis, written four ways. In each, `d` is the clinical table and `X` has a row per patient.

# %%
import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV

import pcc_stats as ps
from pcc_stats.sklearn import Coxnet

cohort = ps.datasets.nki70()
X, d = cohort.X, cohort.clinical

# %% [markdown]
# ## Curves and the log-rank test
#
# | | |
# |---|---|
# | R | `survfit(Surv(time, event) ~ er, d)`; `survdiff(Surv(time, event) ~ er, d)` |
# | lifelines | `KaplanMeierFitter().fit(d.time, d.event)` per group; `multivariate_logrank_test(d.time, d.er, d.event)` |
# | scikit-survival | `kaplan_meier_estimator(y["event"], y["time"])` per group; `compare_survival(y, d.er)` |

# %%
curves = ps.survfit("Surv(time, event) ~ er", data=d)
print(curves.at(5).round(3))
print(ps.survdiff("Surv(time, event) ~ er", data=d))
curves.plot(xlabel="Years", ylabel="Metastasis-free survival")
plt.show()

# %% [markdown]
# ## A Cox model, and its check
#
# | | |
# |---|---|
# | R | `fit <- coxph(Surv(time, event) ~ age + nodes + er, d)`; `cox.zph(fit)` |
# | lifelines | `CoxPHFitter().fit(d, "time", "event", formula="age + nodes + er")`; `.check_assumptions(d)` |
# | scikit-survival | `CoxPHSurvivalAnalysis(ties="efron").fit(OneHotEncoder().fit_transform(factors), y)` |

# %%
fit = ps.coxph("Surv(time, event) ~ age + nodes + er", data=d)
print(fit)
print(ps.cox_zph(fit))
fit.plot()
plt.show()

# %% [markdown]
# ## A cross-validated elastic net
#
# | | |
# |---|---|
# | R | `cv.glmnet(X, Surv(d$time, d$event), family = "cox", alpha = 0.5)` |
# | lifelines | `CoxPHFitter(penalizer=lam, l1_ratio=0.5)` inside `k_fold_cross_validation`, for each `lam` |
# | scikit-survival | `GridSearchCV(CoxnetSurvivalAnalysis(l1_ratio=0.5), {"alphas": [[0.2], [0.1]]}).fit(X, y)` |

# %%
y = ps.Surv(d["time"], d["event"])
net = ps.cv_coxnet(X, y, l1_ratio=0.5)
print(net.summary(5))
net.plot()
plt.show()

# %% [markdown]
# If you would rather keep scikit-learn's tools, the estimators in `pcc_stats.sklearn` take scikit-survival's outcomes.

# %%
search = GridSearchCV(Coxnet(l1_ratio=0.5), {"lam": [0.2, 0.1, 0.05]}).fit(X, y.to_records())
print(search.best_params_)

# %% [markdown]
# ## Where the defaults differ
#
# | | pcc_stats | R | lifelines | scikit-survival |
# |---|---|---|---|---|
# | Tied times | Efron | Efron; glmnet, Breslow | Efron | Breslow |
# | Kaplan-Meier limits | Log | Log | Log-log | None; log-log on request |
# | Penalty and mixing | `lam`, `l1_ratio=1` | `lambda`, `alpha=1` | `penalizer`, `l1_ratio=0` | `alphas`, `l1_ratio=0.5` |
# | Genes standardised for the penalty | Yes | Yes | Yes | No |
# | Penalty used after tuning | The best | Within one SE of it | | |
# | Tuning folds | Stratified, repeated, seeded | One unseeded draw | | |
# | In `concordance`, a higher score is | Higher risk | Longer survival | Longer survival | Higher risk |
# | Reference level of a text column | First by code point | First in the locale's order | First by code point | First category |
# | Patients and genes are matched | By name | By position | Columns by name | By position |
# | Missing covariates | Dropped and counted in a formula | Dropped | An error | An error |
# | Data on another scale | Refused | Scored | Scored | Scored |
