"""The Mallows model: each pair that disagrees with the modal ranking divides probability by e^θ.

The modal ranking is estimated by the Borda count, and θ by matching the fraction of discordant
pairs, which for complete rankings maximizes the likelihood. θ is stored as an index into a grid.
"""

from functools import cache

import numpy as np

from weka_ordinal.common.jit import kernel
from weka_ordinal.data.rankings.forms import get_label_pairs, infer_label_count, rank_by_score
from weka_ordinal.ranking.predictor import compute_borda_scores

DISPERSIONS = np.geomspace(0.002, 12, 256)  # the values of θ; saved models store indices into it


def fit_mallows(mean_signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return modal positions and `DISPERSIONS` indices, as uint8, for means (models, pairs)."""
    n_labels = infer_label_count(mean_signs.shape[1])
    modal = rank_by_score(compute_borda_scores(mean_signs)).astype(np.uint8)
    first, second = get_label_pairs(n_labels)
    agreement = np.where(modal[:, first] < modal[:, second], mean_signs, -mean_signs)
    expected = 2 * compute_precedence_table(n_labels)[:, n_labels + second - first].mean(axis=1) - 1
    midpoints = (expected[:-1] + expected[1:]) / 2
    return modal, np.searchsorted(midpoints, agreement.mean(axis=1)).astype(np.uint8)


def average_probabilities(
    modal_rankings: np.ndarray, dispersions: np.ndarray, models: np.ndarray
) -> np.ndarray:
    """Return pair probabilities (rows, pairs), averaged over each row's `models` (models, rows)."""
    n_labels = modal_rankings.shape[1]
    sums = np.zeros((models.shape[1], n_labels * (n_labels - 1) // 2))
    table = compute_precedence_table(n_labels)
    _add_probabilities(modal_rankings, dispersions, table, models, sums)
    return sums / len(models)


@cache
def compute_precedence_table(n_labels: int) -> np.ndarray:
    """Return at `[k, n_labels + d]` the probability that a label precedes one d positions later.

    Positions are in the modal ranking, and θ is `DISPERSIONS[k]`. The formula is Mallows' (1957).
    """
    distances = np.arange(1, n_labels + 2)
    ahead = np.diff(distances / -np.expm1(-DISPERSIONS[:, None] * distances), axis=1).clip(0.5, 1)
    return np.hstack([1 - ahead[:, ::-1], np.full((len(DISPERSIONS), 1), 0.5), ahead])


@kernel
def _add_probabilities(
    modal_rankings: np.ndarray,
    dispersions: np.ndarray,
    ahead: np.ndarray,
    models: np.ndarray,
    sums: np.ndarray,
) -> None:
    n_labels = modal_rankings.shape[1]
    for row in range(len(sums)):
        for model in models[:, row]:
            modal, by_distance = modal_rankings[model], ahead[dispersions[model]]
            pair = np.uintp(0)
            for i in range(n_labels):
                offset = n_labels - np.intp(modal[i])
                for j in range(i + 1, n_labels):
                    sums[row, pair] += by_distance[np.uintp(offset + np.intp(modal[np.uintp(j)]))]
                    pair += np.uintp(1)
