"""The concordance's kernel, apart so that the rest of the layer needs no Numba."""

from __future__ import annotations

import numpy as np

from riata.runtime.compiling import kernel


def count_pairs(
    rows: np.ndarray, changes: np.ndarray, ranks: np.ndarray, weights: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    """The concordant and the comparable weight, for each column of `weights` and `factors` (rows × samples)."""
    samples = weights.shape[1]
    by_rank, totals = np.zeros((2, ranks.max(initial=0) + 1, samples)), np.zeros((2, samples))
    _count(rows, changes, ranks, weights, factors, by_rank[0], by_rank[1], np.zeros(samples), totals)
    return totals


@kernel(_nrt=False)
def _count(
    rows: np.ndarray,
    changes: np.ndarray,
    ranks: np.ndarray,
    weights: np.ndarray,
    factors: np.ndarray,
    tree: np.ndarray,
    tied: np.ndarray,
    at_risk: np.ndarray,
    totals: np.ndarray,
) -> None:
    """`tied` is the weight at risk at each rank, and `tree` holds its running sums (Fenwick, 1994)."""
    samples = len(at_risk)
    for step in range(len(rows)):
        row, change = rows[step], changes[step]
        rank = ranks[row]
        if change:
            for sample in range(samples):
                at_risk[sample] += change * weights[row, sample]
                tied[rank, sample] += change * weights[row, sample]
            while rank < len(tree):
                for sample in range(samples):
                    tree[rank, sample] += change * weights[row, sample]
                rank += rank & -rank
        else:
            for sample in range(samples):
                weight = weights[row, sample] * factors[row, sample]
                totals[0, sample] += weight * tied[rank, sample] / 2
                totals[1, sample] += weight * at_risk[sample]
            rank -= 1
            while rank:
                for sample in range(samples):
                    totals[0, sample] += weights[row, sample] * factors[row, sample] * tree[rank, sample]
                rank -= rank & -rank
