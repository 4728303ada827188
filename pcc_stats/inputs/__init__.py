"""The one input layer: everything a user passes is checked and aligned here."""

from pcc_stats.inputs import options
from pcc_stats.inputs.labels import Labels, as_labels
from pcc_stats.inputs.matrix import Matrix, as_matrix
from pcc_stats.inputs.outcome import Surv, as_surv
from pcc_stats.inputs.patients import Groups, Patients
from pcc_stats.inputs.training import Training

__all__ = ["Groups", "Labels", "Matrix", "Patients", "Surv", "Training", "as_labels", "as_matrix", "as_surv", "options"]
