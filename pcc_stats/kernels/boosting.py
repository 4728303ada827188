"""The search for the gene that a boosting step updates."""

import math

from pcc_stats.arrays import Floats, Ints
from pcc_stats.kernels.jit import helper, kernel
from pcc_stats.kernels.risk_sets import Likelihood, RiskSets, mean_at_risk
from pcc_stats.kernels.screening import Screen, doubtful
from pcc_stats.kernels.vectors import dot


@helper
def _information(sets: RiskSets, at: Likelihood, gene: Floats, scratch: Floats, means: Floats) -> float:
    mean_at_risk(sets, at, gene, scratch, means)
    total = 0.0
    for row in range(len(gene)):
        total += at.expected[row] * gene[row] * gene[row]
    for term in range(len(means)):
        total -= sets.term_weight[term] * means[term] * means[term]
    return total if total > 0.0 else 0.0


@kernel
def derivatives(
    genes: Floats, chosen: Ints, sets: RiskSets, at: Likelihood, scratch: Floats, means: Floats, found: Floats
) -> None:
    """The score (row 0 of `found`) and information (row 1) of each chosen gene."""
    for place in range(len(chosen)):
        found[0, place] = dot(genes[chosen[place]], at.residual)
        found[1, place] = _information(sets, at, genes[chosen[place]], scratch, means)


@kernel
def strongest(
    genes: Floats,
    leads: Ints,
    damping: Floats,
    floor: Floats,
    sets: RiskSets,
    at: Likelihood,
    screen: Screen,
    limit: Floats,
    scratch: Floats,
    means: Floats,
) -> tuple[int, float, float]:
    """The first gene with the highest score² / (information + damping), its score and its information.

    `floor` bounds each gene's information from below, so the score alone rules out nearly all genes.
    It is raised to the exact value wherever that is computed. The `leads` are tried first, to set a
    high bar. Infinite damping leaves a gene out. The gene is -1 if none has a score.
    """
    best, best_gene, best_score, best_information = 0.0, -1, 0.0, 0.0
    for screened in range(2):
        candidates, count = leads, len(leads)
        if screened:
            for gene in range(len(limit)):
                limit[gene] = math.sqrt(floor[gene] + damping[gene])
            candidates = screen.found
            count = doubtful(at.residual, limit, math.sqrt(best) * (1 - 1e-9), screen)
        for place in range(count):
            gene = candidates[place]
            score = dot(genes[gene], at.residual)
            if screened:
                screen.score[gene] = score
            if score * score >= best * (floor[gene] + damping[gene]) * (1 - 1e-9):
                information = floor[gene] = _information(sets, at, genes[gene], scratch, means)
                criterion = score * score / (information + damping[gene])
                if criterion > best or (criterion == best and gene < best_gene):
                    best, best_gene, best_score, best_information = criterion, gene, score, information
    return best_gene, best_score, best_information
