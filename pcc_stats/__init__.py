"""R-style statistics for building and validating prognostic gene-expression signatures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names are imported on first use, so that a script pays only for what it calls.
_MODULES = {
    "errors": ["ConvergenceWarning", "InputError"],
    "inputs": ["Surv"],
    "survival.anova": ["anova"],
    "survival.concordance": ["concordance"],
    "survival.coxph": ["coxph"],
    "survival.survdiff": ["survdiff"],
    "survival.survfit": ["survfit"],
    "survival.zph": ["cox_zph"],
    "cox.coxboost": ["coxboost"],
    "cox.coxnet": ["coxnet"],
    "cox.cv_coxboost": ["cv_coxboost", "tune_coxboost"],
    "cox.cv_coxnet": ["cv_coxnet"],
    "committee.graph": ["knn_graph", "rwr"],
    "committee.pcc": ["pcc"],
    "committee.svm": ["svm"],
    "data.cohort": ["Cohort"],
    "data.pipeline": ["pipeline"],
    "data.steps": ["impute", "rescale", "top_variance", "zscore_patients"],
    "validation.cross_validate": ["cross_validate"],
    "validation.evaluate": ["evaluate"],
    "validation.signature": ["signature"],
    "validation.validate": ["validate"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = ["datasets", *sorted(_HOMES)]  # noqa: PLE0604

if TYPE_CHECKING:
    pass
else:

    def __getattr__(name: str) -> Any:
        if name == "datasets":
            return import_module(f"{__name__}.datasets")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
