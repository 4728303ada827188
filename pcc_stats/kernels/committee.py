"""The personalised models of the PC-classifier: train on neighbours, test on the patient, train again.

A patient's neighbourhoods are nested, so each fit starts from the one before. Genes are measured from
the nearest neighbour, which an SVM with an intercept does not mind, and which keeps the Gram matrix
free of cancellation. Single precision then serves for it, as in libsvm, and halves the time.
"""

import math
from typing import NamedTuple

import numpy as np

from pcc_stats.arrays import Flags, Floats, Ints, Singles
from pcc_stats.kernels.gram import TILE, add_lower_gram, mirror
from pcc_stats.kernels.jit import helper, kernel
from pcc_stats.kernels.platt import logistic, platt
from pcc_stats.kernels.smo import bias, smo
from pcc_stats.kernels.vectors import add_scaled, copy_into, dot

# The columns of the table that describes each model.
COLUMNS = 8
KEPT, MIXED, CONFIDENCE, REFIT_CONFIDENCE, INTERCEPT, PLATT_SLOPE, PLATT_INTERCEPT, CONVERGED = range(COLUMNS)
_MOST_STEPS = np.int64(10_000_000)  # typed, or Numba would compile `smo` again for this literal


class Training(NamedTuple):
    X: Floats  # (patients × genes)
    labels: Floats  # ±1
    inverse: Floats  # (genes) one over each gene's range; empty for each model to scale by its own patients
    gram: Floats  # (patients × patients) under that scaling, which makes the weights the patients' duals; or empty
    cost: float
    tolerance: float


class Workspace(NamedTuple):
    """Room for the largest neighbourhood. Place 0 is the patient; the neighbours follow."""

    scaled: Singles  # (room × genes)
    changed: Singles  # (2 × room × genes) the genes whose range the patient extends, before and after
    gram: Floats  # (room × room)
    genes: Floats  # (3 × genes) lowest, highest, and the inverse of the range
    places: Ints  # (genes)
    vectors: Floats  # (7 × room) label, low, high, dual, slope, decision, diagonal


def workspace(room: int, genes: int) -> Workspace:
    return Workspace(
        np.empty((room, genes), np.float32),
        np.empty((2, room, genes), np.float32),
        np.zeros((room + TILE, room + TILE)),
        np.empty((3, genes)),
        np.empty(genes, np.int64),
        np.empty((7, room)),
    )


@helper
def _scale(X: Floats, members: Ints, space: Workspace) -> None:
    origin, inverse = X[members[1]], space.genes[2]
    for place in range(len(members)):
        source, target = X[members[place]], space.scaled[place]
        for gene in range(len(origin)):
            target[gene] = (source[gene] - origin[gene]) * inverse[gene]
        for other in range(place + 1):
            space.gram[place, other] = 0.0
    add_lower_gram(space.scaled, len(members), len(origin), 1.0, space.gram)
    mirror(space.gram, len(members))


@helper
def _extend_ranges(X: Floats, newcomers: Ints, space: Workspace) -> None:
    lowest, highest, inverse = space.genes[0], space.genes[1], space.genes[2]
    for newcomer in newcomers:
        values = X[newcomer]
        for gene in range(len(values)):
            lowest[gene] = values[gene] if values[gene] < lowest[gene] else lowest[gene]
            highest[gene] = values[gene] if values[gene] > highest[gene] else highest[gene]
    for gene in range(len(inverse)):
        inverse[gene] = 1.0 / (highest[gene] - lowest[gene]) if highest[gene] > lowest[gene] else 0.0


@helper
def _admit_patient(X: Floats, members: Ints, space: Workspace) -> None:
    """Let the patient into the min-max scaling. Only the few genes where they are the extreme change."""
    lowest, highest, inverse = space.genes[0], space.genes[1], space.genes[2]
    own, origin, size, count = X[members[0]], X[members[1]], len(members), 0
    for gene in range(len(own)):
        space.places[count] = gene
        count += (own[gene] < lowest[gene]) | (own[gene] > highest[gene])
    extreme = space.places[:count]
    for gene in extreme:
        inverse[gene] = 1.0 / (max(highest[gene], own[gene]) - min(lowest[gene], own[gene]))
    before, after = space.changed[0], space.changed[1]
    for place in range(size):
        source, scaled = X[members[place]], space.scaled[place]
        for k in range(count):
            at = np.uint64(space.places[k])
            before[place, k] = scaled[at]
            after[place, k] = scaled[at] = (source[at] - origin[at]) * inverse[at]
    add_lower_gram(before, size, len(extreme), -1.0, space.gram)
    add_lower_gram(after, size, len(extreme), 1.0, space.gram)
    # The patient may lie far outside a narrow range, and subtracting then leaves only rounding error.
    for place in range(size):
        patient, other, total = space.scaled[0], space.scaled[place], np.float32(0)
        for gene in range(len(own)):
            total += patient[gene] * other[gene]
        space.gram[place, 0] = total
    mirror(space.gram, size)


@helper
def _train(size: int, own_cost: float, cost: float, tolerance: float, space: Workspace, row: Floats) -> float:
    """Fit from the duals in the workspace, without the patient if `own_cost` is 0. Returns their decision value."""
    first, diagonal = 0 if own_cost else 1, space.vectors[6, :size]
    label, low, high = space.vectors[0, :size], space.vectors[1, :size], space.vectors[2, :size]
    dual, slope, decision = space.vectors[3, :size], space.vectors[4, :size], space.vectors[5, :size]
    for i in range(size):
        bound = label[i] * (cost if i else own_cost)
        low[i], high[i] = min(bound, 0.0), max(bound, 0.0)
        slope[i], diagonal[i] = label[i] - dot(dual, space.gram[i]), space.gram[i, i]
    if smo(space.gram, diagonal, low, high, dual, slope, tolerance, _MOST_STEPS) < 0:
        row[CONVERGED] = 0.0
    row[INTERCEPT] = bias(low, high, dual, slope)
    noise = tolerance
    for i in range(size):
        decision[i] = label[i] - slope[i] + row[INTERCEPT]
        noise += 1e-7 * abs(dual[i]) * diagonal[i]
    row[PLATT_SLOPE], row[PLATT_INTERCEPT] = platt(decision[first:], label[first:], noise)
    return decision[0]


@kernel
def fit_patients(
    data: Training,
    members: Ints,
    starts: Ints,
    sizes: Ints,
    wanted: Flags,
    space: Workspace,
    table: Floats,
    weights: Floats,
) -> None:
    """For each patient and neighbourhood that is `wanted`, a row of `table` and of `weights`, which starts as zeros.

    Patient i and then their neighbours are `members[starts[i]:starts[i + 1]]`. Their k-th neighbourhood
    is the first `sizes[i, k]` of those neighbours, and is never smaller than the one before.
    """
    for i in range(len(sizes)):
        own, done = members[starts[i] : starts[i + 1]], 1
        _prepare(data, own, space)
        for k in range(sizes.shape[1]):
            size = sizes[i, k] + 1
            if wanted[i, k] and k and sizes[i, k] == sizes[i, k - 1]:
                copy_into(table[i, k], table[i, k - 1])
                copy_into(weights[i, k], weights[i, k - 1])
            elif wanted[i, k]:
                table[i, k, CONVERGED] = 1.0
                if size > 1:
                    if not len(data.inverse):
                        _extend_ranges(data.X, own[done:size], space)
                        _scale(data.X, own[:size], space)
                    _fit_model(data, own[:size], space, table[i, k], weights[i, k])
                    done = size


@helper
def _prepare(data: Training, members: Ints, space: Workspace) -> None:
    for place in range(len(members)):
        space.vectors[0, place], space.vectors[3, place] = data.labels[members[place]], 0.0
    if len(data.gram):
        for place in range(len(members)):
            source, target = data.gram[members[place]], space.gram[place]
            for other in range(len(members)):
                target[other] = source[np.uint64(members[other])]
    elif not len(data.inverse):
        for gene in range(space.genes.shape[1]):
            space.genes[0, gene], space.genes[1, gene] = math.inf, -math.inf
    elif len(members) > 1:
        copy_into(space.genes[2], data.inverse)
        _scale(data.X, members, space)


@helper
def _fit_model(data: Training, members: Ints, space: Workspace, row: Floats, weight: Floats) -> None:
    size, label, dual, inverse = len(members), space.vectors[0], space.vectors[3], space.genes[2]
    for place in range(2, size):
        row[MIXED] = 1.0 if label[place] != label[1] else row[MIXED]
    _release_patient(dual[:size])
    decision = _train(size, 0.0, data.cost, data.tolerance, space, row)
    row[CONFIDENCE] = logistic(label[0] * (row[PLATT_SLOPE] * decision + row[PLATT_INTERCEPT]))
    if (decision > 0.0) != (label[0] > 0.0):
        return
    if not len(data.inverse):
        _admit_patient(data.X, members, space)
    decision = _train(size, data.cost, data.cost, data.tolerance, space, row)
    row[KEPT], row[REFIT_CONFIDENCE] = 1.0, logistic(label[0] * (row[PLATT_SLOPE] * decision + row[PLATT_INTERCEPT]))
    if len(data.gram):
        for place in range(size):
            weight[members[place]] = dual[place]
        return
    for place in range(size):
        if dual[place] != 0.0:
            add_scaled(weight, dual[place], space.scaled[place])
    for gene in range(len(weight)):
        weight[gene] *= inverse[gene]
    row[INTERCEPT] -= dot(weight, data.X[members[1]])


@helper
def _release_patient(dual: Floats) -> None:
    """Zero the patient's dual, shrinking those of the other class so that the sum stays zero."""
    opposed = 0.0
    for value in dual:
        opposed += value if value * dual[0] < 0.0 else 0.0
    for place in range(len(dual) - 1, -1, -1):
        if dual[place] * dual[0] < 0.0:
            dual[place] *= max(1.0 + dual[0] / opposed, 0.0)
    dual[0] = 0.0


@kernel
def vote(X: Floats, chosen: Ints, weights: Floats, table: Floats, probabilities: Floats) -> None:
    """The probability that each `chosen` model gives the patient of its row."""
    for patient in range(len(X)):
        for seat in range(chosen.shape[1]):
            row = table[chosen[patient, seat]]
            decision = dot(weights[chosen[patient, seat]], X[patient]) + row[INTERCEPT]
            probabilities[patient, seat] = logistic(row[PLATT_SLOPE] * decision + row[PLATT_INTERCEPT])
