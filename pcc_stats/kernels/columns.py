"""From the user's matrix to one standardised row per gene, with patients in risk-set order."""

import math

import numpy as np

from pcc_stats.arrays import Floats, Ints
from pcc_stats.kernels.jit import kernel
from pcc_stats.kernels.vectors import copy_into


@kernel
def standardise(
    flat: Floats,
    patient_stride: int,
    gene_stride: int,
    order: Ints,
    share: Floats,
    first_gene: int,
    block: Floats,
    genes: np.ndarray,
    means: Floats,
    scales: Floats,
) -> None:
    """Fill the rows of `genes` with mean 0 and variance 1 under the weights `share`, which sum to 1.

    `flat` is the matrix's memory in either layout; it and `share` follow the patients, and `genes`
    their `order`. `block` is scratch space for as many genes as
    are read together. A constant gene gets scale 0 and values 0.
    """
    patients = len(order)
    for start in range(0, len(genes), len(block)):
        width = min(len(block), len(genes) - start)
        corner = (first_gene + start) * gene_stride
        if patient_stride == 1 and width == 1:
            copy_into(block[0], flat[corner : corner + patients])
        else:
            for row in range(patients):
                source = corner + row * patient_stride
                for k in range(width):
                    block[k, row] = flat[np.uint64(source + k * gene_stride)]
        for k in range(width):
            values, target = block[k], genes[start + k]
            # Measured from its own first value, a constant gene has a variance of exactly zero.
            origin = values[0]
            mean = 0.0
            for row in range(patients):
                values[row] -= origin
                mean += share[row] * values[row]
            variance = 0.0
            for row in range(patients):
                variance += share[row] * (values[row] - mean) * (values[row] - mean)
            scale = math.sqrt(variance)
            if scale <= 1e-15 * abs(origin):
                scale = 0.0
            inverse = 1.0 / scale if scale > 0.0 else 0.0
            for row in range(patients):
                target[row] = (values[np.uint64(order[row])] - mean) * inverse
            means[start + k] = origin + mean
            scales[start + k] = scale
