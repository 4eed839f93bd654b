"""The standard errors of the linear Plackett–Luce model's coefficients."""

import numpy as np

from weka_ordinal.common.limits import make_batches
from weka_ordinal.data.rankings.forms import to_label_matrix
from weka_ordinal.ranking.plackett_luce.ties import find_tied_groups

_MAX_PARAMETERS, _MAX_WORK = 2000, 10**10  # the work is that of the Hessian, in multiplications
_BATCH_CELLS = 2_000_000


def compute_standard_errors(
    design: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    cluster_ids: np.ndarray | None,
    coefficients: np.ndarray,
    ridge: float,
    contrasts: np.ndarray,
) -> np.ndarray | None:
    """Return the errors (terms, labels) of each label's difference from the first, if affordable.

    They come from the penalized Hessian, or with `cluster_ids` from the sandwich estimator. That
    is degenerate for a term that one cluster determines, whose error is returned as 0.
    """
    (n_columns, n_labels), size = coefficients.shape, coefficients.size
    if size > _MAX_PARAMETERS or len(design) * (size**2 + n_labels**3) > _MAX_WORK:
        return None
    hessian, gradients = np.zeros((n_columns**2, n_labels**2)), np.empty((len(design), n_labels))
    for rows in make_batches(len(design), _BATCH_CELLS // (n_columns**2 + n_labels**2)):
        X, log_worths = design[rows], design[rows] @ coefficients
        worths = np.exp(np.maximum(log_worths - log_worths.max(axis=1, keepdims=True), -600))
        # choices[r, i] is the distribution over label i and the labels that it precedes.
        precedes = to_label_matrix(signs[rows] > 0, signs[rows] < 0)
        choices = (precedes + np.eye(n_labels)) * worths[:, None]
        choices /= choices.sum(axis=2, keepdims=True)
        totals = choices.sum(axis=1)
        gradients[rows] = totals - 1
        by_label = totals[:, None] * np.eye(n_labels) - choices.mT @ choices
        for groups in find_tied_groups(signs[rows]):
            correction = groups.compute_correction(log_worths, with_hessians=True)
            np.add.at(gradients[rows], groups.rows, correction.gradients)
            np.add.at(by_label, groups.rows, correction.hessians)
        products = weights[rows, None, None] * X[:, :, None] * X[:, None]
        hessian += products.reshape(len(X), -1).T @ by_label.reshape(len(X), -1)
    hessian = hessian.reshape(n_columns, n_columns, n_labels, n_labels).transpose(0, 2, 1, 3)
    terms = np.kron(contrasts, np.eye(n_labels) - np.eye(1, n_labels)).T
    solved = np.linalg.solve(hessian.reshape(size, size) + 2 * ridge * np.eye(size), terms)
    if cluster_ids is None:
        return np.sqrt(np.abs((terms * solved).sum(axis=0))).reshape(-1, n_labels)
    clusters, first_rows, ids = np.unique(cluster_ids, return_index=True, return_inverse=True)
    is_cluster_level = (design == design[first_rows[ids]]).all(axis=0)
    if np.linalg.matrix_rank(design[first_rows][:, is_cluster_level]) == len(clusters):
        return None  # each cluster has its own parameter, so its score is 0
    scores = np.zeros((len(clusters), n_columns, n_labels))
    np.add.at(scores, ids, (weights[:, None] * design)[:, :, None] * gradients[:, None])
    variances = ((scores.reshape(-1, size) @ solved) ** 2).sum(axis=0)
    errors = np.sqrt(variances * len(clusters) / (len(clusters) - 1)).reshape(-1, n_labels)
    for row in design[first_rows[:2]]:  # at least one of the two is outside any given cluster
        is_local = [len(np.unique(ids[differs])) == 1 for differs in (design != row).T]
        errors[contrasts[:, is_local].any(axis=1)] = 0
    return errors
