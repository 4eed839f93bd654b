"""Robust covariance, likelihood-ratio tests and Brant's test for a cumulative link model.

`cluster_ids` numbers the independent clusters of the likelihood's rows from 0. None means that the
rows are independent and that their weights are counts, so the inverse Hessian is the covariance.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import chdtrc, expit

from weka_ordinal.algorithms.constrained_newton import Optimum
from weka_ordinal.ordinal.cumulative_link.likelihood import Likelihood


def compute_score_variance(
    model: Likelihood, point: np.ndarray, cluster_ids: np.ndarray
) -> np.ndarray:
    """Return the middle of the sandwich estimator, with the factor G / (G − 1) for G clusters.

    The priors' precisions are added, so a penalised estimate keeps its posterior variance.
    """
    scores = model.sum_scores(point, cluster_ids)
    return _compute_outer_products(scores) + np.diag(model.precisions)


def _compute_outer_products(scores: np.ndarray) -> np.ndarray:
    """Return the corrected sum of outer products of `scores` (parameters, clusters)."""
    n_clusters = scores.shape[1]
    return scores @ scores.T * (n_clusters / (n_clusters - 1) if n_clusters > 1 else np.nan)


def find_single_cluster_terms(design: np.ndarray, cluster_ids: np.ndarray) -> np.ndarray:
    """Return the mask of the terms that are constant outside one cluster, such as a rare level.

    That cluster's score is zero at the optimum, so the sandwich omits its variance.
    """
    mask, max_size = np.zeros(len(design), dtype=bool), np.bincount(cluster_ids).max()
    for index, values in enumerate(design):
        for differs in (values > values.min(), values < values.max()):
            if 0 < np.count_nonzero(differs) <= max_size:
                mask[index] |= np.ptp(cluster_ids[differs]) == 0
    return mask


def run_likelihood_ratio_tests(
    model: Likelihood,
    optimum: Optimum,
    signs: np.ndarray,
    term_masks: Sequence[np.ndarray],
    mean_weight: float,
    covariances: tuple[np.ndarray, np.ndarray] | None,
) -> np.ndarray:
    """Refit without the design rows of each mask, and return χ², degrees of freedom and p.

    `covariances` holds the model-based and the robust covariance. With them, χ² is divided by the
    mean design effect of the removed parameters: the first-order correction of Rao and Scott.
    """
    results = np.empty((len(term_masks), 3))
    for index, is_removed in enumerate(term_masks):
        removed = np.unique(model.indices[:, is_removed])
        reduced = replace(
            model,
            design=model.design[~is_removed],
            n_shared=int((~is_removed[: model.n_shared]).sum()),
            precisions=np.delete(model.precisions, removed),
        )
        loss = reduced.maximize(np.delete(signs, removed)).loss
        statistic = max(2 * mean_weight * (loss - optimum.loss), 0.0)
        if covariances:
            naive, robust = (matrix[np.ix_(removed, removed)] for matrix in covariances)
            if n_estimated := np.count_nonzero(naive.diagonal()):
                statistic *= n_estimated / np.trace(np.linalg.pinv(naive) @ robust)
        results[index] = statistic, len(removed), chdtrc(len(removed), statistic)
    return results


def run_brant_test(
    model: Likelihood, tested: np.ndarray, mean_weight: float, cluster_ids: np.ndarray | None
) -> np.ndarray:
    """Test that the slopes are equal at every boundary (Brant 1990).

    Return χ², degrees of freedom and p: for all `tested` shared terms, and then for each one.
    The results are NaN if the binary logit of some boundary has no finite estimate.
    """
    slopes, covariance = _fit_binary_logits(model, mean_weight, cluster_ids)
    contrasts = np.diff(np.eye(model.n_boundaries), axis=0)
    results = []
    for terms in (tested, *tested[:, None]):
        changes = (contrasts @ slopes[:, terms]).ravel()
        block = covariance[:, terms][..., terms]
        variance = np.diff(np.diff(block, axis=0), axis=2).reshape(len(changes), len(changes))
        statistic = _compute_wald_statistic(changes, variance)
        results.append((statistic, len(changes), chdtrc(len(changes), statistic)))
    return np.array(results)


def _compute_wald_statistic(estimates: np.ndarray, covariance: np.ndarray) -> float:
    """Return NaN if `covariance` is singular or indefinite, which can occur with few rows."""
    try:
        statistic = estimates @ np.linalg.solve(covariance, estimates)
    except np.linalg.LinAlgError:
        return np.nan
    return statistic if statistic >= 0 else np.nan


def _fit_binary_logits(
    model: Likelihood, mean_weight: float, cluster_ids: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return slopes of shape (boundaries, terms), and their covariance with those axes twice."""
    design, weights, n_boundaries = model.design, model.weights, model.n_boundaries
    slopes, inverses, influences = np.empty((n_boundaries, len(design))), [], []
    for j in range(n_boundaries):
        offsets, precisions = model.offsets[[0, j + 1, -1]], model.precisions[model.indices[j]]
        binary = replace(model, link="logit", offsets=offsets, precisions=precisions)
        optimum = binary.maximize(np.zeros(len(design)))
        is_finite = optimum.converged and not binary.find_diverging(optimum).any()
        slopes[j] = optimum.point if is_finite else np.nan
        inverses.append(np.linalg.inv(optimum.hessian) if is_finite else np.nan * optimum.hessian)
        if cluster_ids is not None:
            influences.append(inverses[j] @ binary.sum_scores(optimum.point, cluster_ids))
    if influences:
        return slopes, _compute_outer_products(np.vstack(influences)).reshape(slopes.shape * 2)
    covariance = np.empty((*slopes.shape, *slopes.shape))
    for low, high in combinations_with_replacement(range(n_boundaries), 2):
        joint = weights * expit(slopes[high] @ design) * expit(-slopes[low] @ design)
        block = inverses[low] @ (design * joint @ design.T) @ inverses[high]
        covariance[low, :, high], covariance[high, :, low] = block, block.T
    return slopes, covariance / mean_weight
