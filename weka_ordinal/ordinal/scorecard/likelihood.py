"""The cumulative logit likelihood of a sum of step functions, and the prior on their steps.

An ordered column's parameters are the steps between its adjacent bins. A direction is then a sign
constraint, and a Gaussian prior on the steps is a fused penalty.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from weka_ordinal.algorithms import cumulative_link as link
from weka_ordinal.algorithms.constrained_newton import Quadratic
from weka_ordinal.common.jit import kernel
from weka_ordinal.ordinal.scorecard.bins import ColumnBins

# The prior covariance of the slope along a column's normal scores is 1, plus a part that decays
# with distance, plus white noise that permits jumps.
_SMOOTH_VARIANCE, _SMOOTH_RANGE, _JUMP_VARIANCE = 1.0, 1.0, 0.3
_LEVEL_VARIANCE, _MISSING_VARIANCE = 2.0, 1.0
_MIN_BIN_FRACTION = 1e-6  # keeps the normal scores distinct under extreme weights
_BLOCK_SIZE = 1024


class ColumnTerm(NamedTuple):
    """A column's bins, its direction, and the training weight of each bin."""

    bins: ColumnBins
    direction: int
    weights: np.ndarray

    @property
    def step_count(self) -> int:
        """The number of parameters for observed values. Those of missing values follow them."""
        return self.bins.value_bin_count - (self.bins.levels is None)

    def build_basis(self) -> np.ndarray:
        """Return the map from parameters to bin effects. Observed values have the mean effect 0."""
        count = self.bins.value_bin_count
        basis = np.eye(len(self.bins))
        if self.bins.levels is None:
            steps, weights = np.tri(count), self.weights[:count]
            basis[:count, :count] = steps - weights @ steps / (weights.sum() or 1)
            return basis[:, 1:]
        return basis

    def merge_bins(self, keep_mask: np.ndarray) -> tuple[ColumnTerm, np.ndarray]:
        """Keep the bounds in `keep_mask`. Also return the new index of each old bin."""
        bins, indices = self.bins.merge_bins(keep_mask)
        return ColumnTerm(bins, self.direction, np.bincount(indices, self.weights)), indices

    def compute_normal_scores(self) -> np.ndarray:
        """Return the normal quantile of the mid-rank of each bin of observed values."""
        weights = self.weights[: self.bins.value_bin_count]
        weights = weights + _MIN_BIN_FRACTION * weights.sum()
        return ndtri((weights.cumsum() - weights / 2) / weights.sum())

    def compute_precision(self) -> np.ndarray:
        """Return the prior precision of the parameters for observed values, at scale 1."""
        if self.bins.levels is not None:
            return np.eye(self.step_count) / _LEVEL_VARIANCE
        if not self.step_count:
            return np.empty((0, 0))
        positions = self.compute_normal_scores()
        widths, centers = np.diff(positions), (positions[1:] + positions[:-1]) / 2
        slopes = 1 + _SMOOTH_VARIANCE * np.exp(-np.abs(centers - centers[:, None]) / _SMOOTH_RANGE)
        return np.linalg.inv(slopes * np.outer(widths, widths) + np.diag(_JUMP_VARIANCE * widths))


@dataclass(frozen=True, eq=False)
class StepProblem:
    """The likelihood of `y` given `indices`, each row's bin in each term, as (terms, rows).

    A point holds the parameters of each term, and then the thresholds.
    """

    terms: Sequence[ColumnTerm]
    indices: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    @cached_property
    def bases(self) -> list[np.ndarray]:
        return [term.build_basis() for term in self.terms]

    @cached_property
    def bin_slices(self) -> list[slice]:
        return _make_slices([len(basis) for basis in self.bases])

    @cached_property
    def parameter_slices(self) -> list[slice]:
        return _make_slices([basis.shape[1] for basis in self.bases])

    @cached_property
    def step_slices(self) -> list[slice]:
        pairs = zip(self.parameter_slices, self.terms, strict=True)
        return [slice(part.start, part.start + term.step_count) for part, term in pairs]

    @cached_property
    def unit_precisions(self) -> list[np.ndarray]:
        return [term.compute_precision() for term in self.terms]

    @cached_property
    def _cells(self) -> np.ndarray:
        """The bins numbered across all terms, as (rows, terms). Unsigned indices are faster."""
        starts = np.array([part.start for part in self.bin_slices], np.int32)
        return np.ascontiguousarray(self.indices.T + starts, np.uint16)

    def split_point(self, point: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the effects of each term's bins, and the thresholds."""
        pairs = zip(self.bases, self.parameter_slices, strict=True)
        return [basis @ point[part] for basis, part in pairs], point[-self.y.max() :]

    def build_penalty(self, scales: np.ndarray) -> np.ndarray:
        """Return the prior precision of a point. `scales` multiplies each term's covariance."""
        size = self.parameter_slices[-1].stop
        penalty = np.diag(np.append(np.full(size, 1 / _MISSING_VARIANCE), np.zeros(self.y.max())))
        for part, unit, scale in zip(self.step_slices, self.unit_precisions, scales, strict=True):
            penalty[part, part] = unit / scale
        return penalty

    def evaluate_loss(self, point: np.ndarray) -> Quadratic | None:
        """Return the negative log-likelihood and its derivatives, or None if thresholds cross."""
        effects, thresholds = self.split_point(point)
        if (np.diff(thresholds) <= 0).any():
            return None
        y, weights, class_count = self.y, self.weights, len(thresholds) + 1
        scores = sum(map(np.take, effects, self.indices, strict=True))
        edges = np.r_[-np.inf, thresholds, np.inf]
        margins = np.array([edges[y] - scores, scores - edges[y + 1]])
        inside = expit(-margins.clip(max=500))  # P(class ≥ y) and P(class ≤ y)
        slopes = weights * (1 - inside)
        curvatures = slopes * inside
        class_weights = np.bincount(y, weights)
        loss = link.compute_threshold_prior_loss(thresholds) - weights @ np.log(inside).sum(axis=0)
        loss -= class_weights[1:-1] @ np.log(-np.expm1(-np.diff(thresholds)))
        by_class = [np.bincount(y, values) for values in (*slopes, *curvatures)]
        sums = np.column_stack([class_weights, np.zeros(class_count), *by_class])
        threshold_gradient, diagonal, band = link.compute_threshold_derivatives(sums, thresholds)

        bin_count = self.bin_slices[-1].stop
        pairs, by_edge = np.zeros((bin_count, bin_count)), np.zeros((bin_count, class_count + 2))
        _accumulate_bin_sums(self._cells, y, slopes[1] - slopes[0], curvatures, pairs, by_edge)
        pairs += np.tril(pairs, -1).T
        by_edge = self._apply_bases(by_edge)
        size, hessian = len(by_edge), np.empty((len(point), len(point)))
        hessian[:size, :size] = self._apply_bases(self._apply_bases(pairs).T)
        hessian[:size, size:] = -by_edge[:, 1:class_count]
        hessian[size:, :size] = hessian[:size, size:].T
        hessian[size:, size:] = np.diag(diagonal) + np.diag(band, 1) + np.diag(band, -1)
        return Quadratic(float(loss), np.append(by_edge[:, -1], threshold_gradient), hessian)

    def _apply_bases(self, matrix: np.ndarray) -> np.ndarray:
        """Convert the rows of `matrix` from bins to parameters."""
        pairs = zip(self.bases, self.bin_slices, strict=True)
        return np.concatenate([basis.T @ matrix[part] for basis, part in pairs])


def _make_slices(sizes: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]).tolist())]


@kernel
def _accumulate_bin_sums(
    cells: np.ndarray,
    y: np.ndarray,
    gradients: np.ndarray,
    curvatures: np.ndarray,
    pairs: np.ndarray,
    by_edge: np.ndarray,
) -> None:
    """Sum the Hessian over pairs of bins, in the lower triangle, and over bins and class edges.

    The last column of `by_edge` receives the gradient.
    """
    for start in range(0, len(cells), _BLOCK_SIZE):
        for j in range(cells.shape[1]):  # so that one term's rows of `pairs` stay in the cache
            for row in range(start, min(start + _BLOCK_SIZE, len(cells))):
                low, high, cell = curvatures[0, row], curvatures[1, row], cells[row, j]
                by_edge[cell, y[row]] += low
                by_edge[cell, y[row] + 1] += high
                by_edge[cell, -1] += gradients[row]
                for i in range(j + 1):
                    pairs[cell, cells[row, i]] += low + high
