"""The joint fit of all columns' bins and effects.

The first stage fits smooth effects over fine bins, with each column's penalty chosen by marginal
likelihood. The second merges each column's bins optimally, and refits the effects.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from weka_ordinal.algorithms.constrained_newton import (
    Optimum,
    Quadratic,
    minimize_with_sign_constraints,
)
from weka_ordinal.algorithms.cumulative_link import initialize_link
from weka_ordinal.common.limits import check_max_size
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.ordinal.scorecard.bins import ColumnBins, select_bounds_to_keep
from weka_ordinal.ordinal.scorecard.likelihood import ColumnTerm, StepProblem

MAX_CANDIDATE_BINS = 5_000
# A Newton step takes time cubic in the number of bins, so a wide table has fewer for weak columns.
_MAX_FINE_COLUMNS, _COARSE_BIN_COUNT = 25, 6
_INITIAL_SCALE, _SCALE_ROUNDS = 0.1, 3
_POOLING_DOF = 2.0  # the degrees of freedom with which a column's scale shrinks to the common one
_BIN_COST = 0.5  # in units of deviance
_COARSE_TOLERANCE, _TOLERANCE = 5.0, 1.0  # of the log-likelihood, before one last Newton step


class StepFit(NamedTuple):
    """Each term's bin effects and the class thresholds, in log-odds."""

    terms: list[ColumnTerm]
    effects: list[np.ndarray]
    thresholds: np.ndarray


def fit_step_functions(
    data: TrainingData, directions: np.ndarray, max_bins: int, min_bin_size: float
) -> StepFit:
    """Fit on `data`, in which every class code up to the highest occurs, and weights are > 0."""
    y, weights = data.y, data.weights
    terms, indices = [], np.empty((len(directions), len(y)), np.int32)
    for j, direction in enumerate(directions.tolist()):
        bins = ColumnBins.from_rows(data.criteria, j, weights)
        indices[j] = bins.find_bins(data.criteria)
        terms.append(ColumnTerm(bins, direction, np.bincount(indices[j], weights, len(bins))))
    _coarsen_weak_columns(terms, indices, y, weights)
    sizes = {"candidate bins": (sum(len(term.bins) for term in terms), MAX_CANDIDATE_BINS)}
    check_max_size("The table for a scorecard", sizes, "Use fewer columns or unordered levels.")
    if not y.any():
        return StepFit(terms, [np.zeros(len(term.bins)) for term in terms], np.empty(0))

    problem, scales = StepProblem(terms, indices, y, weights), np.full(len(terms), _INITIAL_SCALE)
    start = np.zeros(problem.parameter_slices[-1].stop)
    start = np.append(start, initialize_link(np.bincount(y, weights))[0])
    optimum = _minimize_loss(problem, start, scales, _COARSE_TOLERANCE, constrained=False)
    scales, start = _estimate_scales(problem, optimum, scales)
    optimum = _minimize_loss(problem, start, scales, _COARSE_TOLERANCE)
    effects, thresholds = problem.split_point(optimum.point)

    # Shifting all thresholds equals shifting the score, so this is the mean row's information.
    information = optimum.hessian[-y.max() :, -y.max() :].sum() / weights.sum()
    merged_terms: list[ColumnTerm] = []
    parameters: list[np.ndarray] = []
    for j, (term, effect) in enumerate(zip(terms, effects, strict=True)):
        count = term.bins.value_bin_count
        if len(term.bins.bounds):
            precisions, sums = information * term.weights[:count], term.weights * effect
            keep_mask = select_bounds_to_keep(
                effect[:count], precisions, max_bins, min_bin_size, _BIN_COST
            )
            term, new_indices = term.merge_bins(keep_mask)
            effect = np.bincount(new_indices, sums) / np.where(term.weights, term.weights, 1)
            indices[j], count = new_indices[indices[j]], term.bins.value_bin_count
        steps = np.diff(effect[:count]) if term.bins.levels is None else effect[:count]
        merged_terms.append(term)
        parameters += steps, effect[count:]
    problem = StepProblem(merged_terms, indices, y, weights)
    optimum = _minimize_loss(problem, np.concatenate([*parameters, thresholds]), scales, _TOLERANCE)
    return StepFit(merged_terms, *problem.split_point(optimum.point))


def _coarsen_weak_columns(
    terms: list[ColumnTerm], indices: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> None:
    """Merge in place the bins of all but the columns that explain most of the variance of `y`."""
    fine = [j for j, term in enumerate(terms) if len(term.bins.bounds) >= _COARSE_BIN_COUNT]
    if len(fine) <= _MAX_FINE_COLUMNS:
        return
    residuals = weights * (y - np.average(y, weights=weights))

    def compute_explained_variance(j: int) -> float:
        totals = terms[j].weights
        sums = np.bincount(indices[j], residuals, len(totals))
        return float((sums**2 / np.where(totals, totals, 1)).sum())

    for j in sorted(fine, key=compute_explained_variance)[:-_MAX_FINE_COLUMNS]:
        # The bounds ignore `y`, or they would fit its noise.
        scores = terms[j].compute_normal_scores()
        keep_mask = select_bounds_to_keep(
            scores, terms[j].weights[: len(scores)], _COARSE_BIN_COUNT, min_size=0, cost=0
        )
        terms[j], new_indices = terms[j].merge_bins(keep_mask)
        indices[j] = new_indices[indices[j]]


def _minimize_loss(
    problem: StepProblem,
    start: np.ndarray,
    scales: np.ndarray,
    tolerance: float,
    constrained: bool = True,
) -> Optimum:
    penalty, signs = problem.build_penalty(scales), np.zeros(len(start))
    for part, term in zip(problem.step_slices, problem.terms, strict=True):
        signs[part] = term.direction * constrained

    def evaluate_penalized_loss(point: np.ndarray) -> Quadratic | None:
        if (fit := problem.evaluate_loss(point)) is None:
            return None
        gradient = penalty @ point
        loss = fit.loss + gradient @ point / 2
        return Quadratic(loss, fit.gradient + gradient, fit.hessian + penalty)

    start = np.where(signs * start < 0, 0, start)
    optimum = minimize_with_sign_constraints(evaluate_penalized_loss, start, signs, tolerance)
    point = optimum.point + optimum.step
    is_better = optimum.converged and _has_ordered_thresholds(problem, point)
    return optimum._replace(point=point) if is_better else optimum


def _has_ordered_thresholds(problem: StepProblem, point: np.ndarray) -> bool:
    return bool((np.diff(point[-problem.y.max() :]) > 0).all())


def _estimate_scales(
    problem: StepProblem, optimum: Optimum, scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the prior scales of highest marginal likelihood, and the optimum under them.

    These are MacKay's fixed-point updates, on the quadratic approximation of the likelihood at
    `optimum`, which was fitted with `scales`.
    """
    point, target = optimum.point, optimum.hessian @ optimum.point
    information = optimum.hessian - problem.build_penalty(scales)
    parts = list(zip(problem.step_slices, problem.unit_precisions, strict=True))
    for _ in range(_SCALE_ROUNDS):
        factor, failed = dpotrf(information + problem.build_penalty(scales))
        if failed:
            break
        inverse = dtrtri(factor)[0]  # the covariance is its product with its transpose
        point = inverse @ (target @ inverse)
        sizes = np.array([point[part] @ unit @ point[part] for part, unit in parts])
        traces = np.array([np.vdot(inverse[part] @ inverse[part].T, unit) for part, unit in parts])
        dof = np.maximum(np.array([len(unit) for _, unit in parts]) - traces / scales, 0)
        pooled = (sizes.sum() + _INITIAL_SCALE) / (dof.sum() + 1)
        scales = (sizes + _POOLING_DOF * pooled) / (dof + _POOLING_DOF)
    return scales, point if _has_ordered_thresholds(problem, point) else optimum.point
