"""R-style statistics for building and validating prognostic gene-expression signatures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names are imported on first use, so that a script pays only for what it calls.
_MODULES = {
    "committee.ensembles": ["adaboost", "bagging", "dagging"],
    "committee.forest": ["random_forest"],
    "committee.graph": ["knn_graph"],
    "committee.pcc": ["pcc"],
    "committee.subtype_svm": ["subtype_svm"],
    "committee.svm": ["svm"],
    "committee.walk": ["rwr"],
    "cox.coxboost": ["coxboost"],
    "cox.coxnet": ["coxnet"],
    "cox.coxscreen": ["coxscreen"],
    "cox.cv_coxboost": ["cv_coxboost", "tune_coxboost"],
    "cox.cv_coxnet": ["cv_coxnet"],
    "cox.kernel_cox": ["kernel_cox"],
    "data.cohort": ["Cohort"],
    "data.combine": ["combine"],
    "data.filters": ["fold_change_filter", "top_variance", "variance_filter"],
    "data.harmonize": ["bridge", "harmonize", "portable"],
    "data.pipeline": ["pipeline"],
    "data.probes": ["collapse_probes"],
    "data.quantiles": ["quantile_normalize", "rank_patients"],
    "data.rma": ["rma"],
    "data.scaling": ["impute", "log_ratios", "log_transform", "scale_genes", "zscore_patients"],
    "enrichment.enrich": ["enrich"],
    "enrichment.gsea": ["gsea"],
    "enrichment.published": ["centroid_signature", "linear_signature"],
    "enrichment.pubmed": ["pubmed_counts"],
    "enrichment.receptors": ["receptor_status"],
    "errors": ["ConvergenceWarning", "InputError", "InputWarning", "LeakWarning"],
    "inputs": ["Surv"],
    "panels.fs_svm": ["fs_svm"],
    "panels.mrmr": ["mrmr"],
    "persistence.archive": ["load", "save"],
    "readers.clinical": ["read_clinical"],
    "readers.cohort": ["read_cohort"],
    "readers.download": ["fetch_geo"],
    "readers.expression": ["read_expression"],
    "readers.features": ["read_features"],
    "readers.gmt": ["read_gmt"],
    "reporting.export": ["export"],
    "reporting.recipe": ["recipe"],
    "reporting.report": ["report"],
    "survival.anova": ["anova"],
    "survival.concordance": ["concordance"],
    "survival.coxph": ["coxph"],
    "survival.survdiff": ["survdiff"],
    "survival.survfit": ["survfit"],
    "survival.zph": ["cox_zph"],
    "validation.compare": ["compare"],
    "validation.cross_validate": ["cross_validate"],
    "validation.crosscheck": ["crosscheck"],
    "validation.ensemble_curve": ["ensemble_curve"],
    "validation.evaluate": ["evaluate"],
    "validation.signature": ["signature"],
    "validation.stability": ["stability"],
    "validation.stack": ["stack"],
    "validation.validate": ["validate"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = ["datasets", *sorted(_HOMES)]

if TYPE_CHECKING:
    from pcc_stats import datasets as datasets
    from pcc_stats.committee.ensembles import adaboost as adaboost
    from pcc_stats.committee.ensembles import bagging as bagging
    from pcc_stats.committee.ensembles import dagging as dagging
    from pcc_stats.committee.forest import random_forest as random_forest
    from pcc_stats.committee.graph import knn_graph as knn_graph
    from pcc_stats.committee.pcc import pcc as pcc
    from pcc_stats.committee.subtype_svm import subtype_svm as subtype_svm
    from pcc_stats.committee.svm import svm as svm
    from pcc_stats.committee.walk import rwr as rwr
    from pcc_stats.cox.coxboost import coxboost as coxboost
    from pcc_stats.cox.coxnet import coxnet as coxnet
    from pcc_stats.cox.coxscreen import coxscreen as coxscreen
    from pcc_stats.cox.cv_coxboost import cv_coxboost as cv_coxboost
    from pcc_stats.cox.cv_coxboost import tune_coxboost as tune_coxboost
    from pcc_stats.cox.cv_coxnet import cv_coxnet as cv_coxnet
    from pcc_stats.cox.kernel_cox import kernel_cox as kernel_cox
    from pcc_stats.data.cohort import Cohort as Cohort
    from pcc_stats.data.combine import combine as combine
    from pcc_stats.data.filters import fold_change_filter as fold_change_filter
    from pcc_stats.data.filters import top_variance as top_variance
    from pcc_stats.data.filters import variance_filter as variance_filter
    from pcc_stats.data.harmonize import bridge as bridge
    from pcc_stats.data.harmonize import harmonize as harmonize
    from pcc_stats.data.harmonize import portable as portable
    from pcc_stats.data.pipeline import pipeline as pipeline
    from pcc_stats.data.probes import collapse_probes as collapse_probes
    from pcc_stats.data.quantiles import quantile_normalize as quantile_normalize
    from pcc_stats.data.quantiles import rank_patients as rank_patients
    from pcc_stats.data.rma import rma as rma
    from pcc_stats.data.scaling import impute as impute
    from pcc_stats.data.scaling import log_ratios as log_ratios
    from pcc_stats.data.scaling import log_transform as log_transform
    from pcc_stats.data.scaling import scale_genes as scale_genes
    from pcc_stats.data.scaling import zscore_patients as zscore_patients
    from pcc_stats.enrichment.enrich import enrich as enrich
    from pcc_stats.enrichment.gsea import gsea as gsea
    from pcc_stats.enrichment.published import centroid_signature as centroid_signature
    from pcc_stats.enrichment.published import linear_signature as linear_signature
    from pcc_stats.enrichment.pubmed import pubmed_counts as pubmed_counts
    from pcc_stats.enrichment.receptors import receptor_status as receptor_status
    from pcc_stats.errors import ConvergenceWarning as ConvergenceWarning
    from pcc_stats.errors import InputError as InputError
    from pcc_stats.errors import InputWarning as InputWarning
    from pcc_stats.errors import LeakWarning as LeakWarning
    from pcc_stats.inputs import Surv as Surv
    from pcc_stats.panels.fs_svm import fs_svm as fs_svm
    from pcc_stats.panels.mrmr import mrmr as mrmr
    from pcc_stats.persistence.archive import load as load
    from pcc_stats.persistence.archive import save as save
    from pcc_stats.readers.clinical import read_clinical as read_clinical
    from pcc_stats.readers.cohort import read_cohort as read_cohort
    from pcc_stats.readers.download import fetch_geo as fetch_geo
    from pcc_stats.readers.expression import read_expression as read_expression
    from pcc_stats.readers.features import read_features as read_features
    from pcc_stats.readers.gmt import read_gmt as read_gmt
    from pcc_stats.reporting.export import export as export
    from pcc_stats.reporting.recipe import recipe as recipe
    from pcc_stats.reporting.report import report as report
    from pcc_stats.survival.anova import anova as anova
    from pcc_stats.survival.concordance import concordance as concordance
    from pcc_stats.survival.coxph import coxph as coxph
    from pcc_stats.survival.survdiff import survdiff as survdiff
    from pcc_stats.survival.survfit import survfit as survfit
    from pcc_stats.survival.zph import cox_zph as cox_zph
    from pcc_stats.validation.compare import compare as compare
    from pcc_stats.validation.cross_validate import cross_validate as cross_validate
    from pcc_stats.validation.crosscheck import crosscheck as crosscheck
    from pcc_stats.validation.ensemble_curve import ensemble_curve as ensemble_curve
    from pcc_stats.validation.evaluate import evaluate as evaluate
    from pcc_stats.validation.signature import signature as signature
    from pcc_stats.validation.stability import stability as stability
    from pcc_stats.validation.stack import stack as stack
    from pcc_stats.validation.validate import validate as validate
else:

    def __getattr__(name: str) -> Any:
        if name in ("datasets", "sklearn"):
            return import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
