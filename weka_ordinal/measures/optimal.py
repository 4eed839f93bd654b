"""Optimal monotone relabelling of dominance codes (rows, axes), by minimum cuts.

A graph with an edge per dominance pair takes gigabytes. This one starts with a few pairs per row,
and adds pairs that the current cut leaves uncovered. A cut that is minimal for a subset of the
pairs and covers all of them is minimal for all.
"""

from itertools import count
from typing import Literal

import numpy as np

from weka_ordinal.common.errors import check_choice
from weka_ordinal.common.progress import track_progress
from weka_ordinal.dominance import (
    check_dominance_size,
    find_unique_rows,
    reduce_above,
    reduce_below,
    sample_pairs,
)
from weka_ordinal.measures.max_flow import push_max_flow

Loss = Literal["zero-one", "absolute"]
LOSSES = ("zero-one", "absolute")
_PAIRS_PER_ROW, _MAX_PARTNERS = 3, 32
_MAX_AXES_FOR_STRIPS, _POINTS_PER_STRIP = 3, 25_000
_WEIGHT_BITS = 52  # sums of such integers are also exact as floats


def find_nearest_monotone_labels(
    codes: np.ndarray, y: np.ndarray, weights: np.ndarray, loss: Loss
) -> np.ndarray:
    """Return monotone classes with the minimum weighted `loss`. Each of them occurs in `y`.

    >>> codes, y = np.array([[0], [1], [2], [3]]), np.array([2, 0, 1, 1])
    >>> find_nearest_monotone_labels(codes, y, np.ones(4), "zero-one")
    array([0, 0, 1, 1])
    """
    check_choice("loss", loss, LOSSES)
    check_dominance_size(codes, "relabelling")
    is_fixed, result = weights > 0, y.copy()
    if loss == "zero-one":
        is_fixed &= ~find_rows_to_relabel(codes, y, weights)
    else:
        result[is_fixed] = _minimize_absolute_loss(codes[is_fixed], y[is_fixed], weights[is_fixed])
    if not is_fixed.all():
        # The loss of the other rows does not depend on their new class, so minimize their shift.
        free_codes = codes[~is_fixed]
        clipped = _clip_to_fixed_rows(free_codes, y[~is_fixed], codes[is_fixed], result[is_fixed])
        result[~is_fixed] = _minimize_absolute_loss(free_codes, clipped, np.ones(len(free_codes)))
    return result


def find_rows_to_relabel(codes: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return a mask of the minimum-weight set of rows whose removal leaves no violation.

    Rows of weight 0 are ignored. Violation is a partial order, so the remaining rows are its
    maximum-weight antichain: those on neither side of a minimum cover (Dilworth's and Kőnig's
    theorems).
    """
    mask = np.zeros(len(y), dtype=bool)
    better = np.flatnonzero((weights > 0) & (y > y.min()))
    worse = np.flatnonzero((weights > 0) & (y < y.max()))
    # With the class as an additional decreasing axis, a violation is a dominance pair.
    lower = np.column_stack([codes[better], (y.max() - y[better]).astype(np.int32)])
    upper = np.column_stack([codes[worse], (y.max() - y[worse] - 1).astype(np.int32)])
    too_high, too_low = find_min_cover(lower, weights[better], upper, weights[worse])
    mask[better[too_high]] = mask[worse[too_low]] = True
    return mask


def _minimize_absolute_loss(codes: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Partition the rows at the middle class boundary by a minimum cut, and recurse."""
    present = np.unique(y)
    if len(present) < 2:
        return y
    low_class, high_class = present[len(present) // 2 - 1 :][:2]
    high = y >= high_class
    low = ~high
    too_high, too_low = find_min_cover(codes[high], weights[high], codes[low], weights[low])
    becomes_high = np.empty_like(high)
    becomes_high[high], becomes_high[low] = ~too_high, too_low
    result = np.where(becomes_high, np.maximum(y, high_class), np.minimum(y, low_class))
    for side in (becomes_high, ~becomes_high):
        result[side] = _minimize_absolute_loss(codes[side], result[side], weights[side])
    return result


def _clip_to_fixed_rows(
    codes: np.ndarray, y: np.ndarray, fixed_codes: np.ndarray, fixed_y: np.ndarray
) -> np.ndarray:
    """Clip each class to the range set by the fixed rows below and above its row."""
    points, inverse = find_unique_rows(fixed_codes)
    classes = np.empty((len(points), 1))
    classes[inverse, 0] = fixed_y
    lower_bound = reduce_below(points, classes, codes, "max")[:, 0]
    upper_bound = reduce_above(points, classes, codes, "min")[:, 0]
    return y.clip(lower_bound, upper_bound).astype(y.dtype)


def find_min_cover(
    lower: np.ndarray, lower_weights: np.ndarray, upper: np.ndarray, upper_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the rows to remove so that no `lower` row is at or below an `upper` row.

    Weights are positive, and the removed weight is minimal. Ties are resolved by removing the most
    from `lower`, so the result depends neither on the row order nor on the sampled pairs.

    >>> find_min_cover(np.array([[0]]), np.array([3.0]), np.array([[1], [2]]), np.ones(2))
    (array([False]), array([ True,  True]))
    """
    exponent = _WEIGHT_BITS - np.frexp(lower_weights.sum() + upper_weights.sum())[1]
    lower, lower_inverse = find_unique_rows(lower)
    upper, upper_inverse = find_unique_rows(upper)
    capacity = np.bincount(lower_inverse, np.ceil(np.ldexp(lower_weights, exponent)))
    supply = np.bincount(upper_inverse, np.ceil(np.ldexp(upper_weights, exponent)))
    network, rng = _Network(capacity, supply), np.random.default_rng(0)
    if lower.shape[1] <= _MAX_AXES_FOR_STRIPS and len(lower) > 2 * _POINTS_PER_STRIP:
        _initialize_in_strips(network, lower, upper, rng)
    for _ in track_progress(count(), "Resolving violations"):
        left, right = (np.flatnonzero(~cover) for cover in network.covers)
        below, above = sample_pairs(lower[left], upper[right], _PAIRS_PER_ROW, rng)
        if not len(below):
            break
        network.add_pairs(*_subsample_pairs(left[below], right[above], capacity, supply, rng))
    lower_cover, upper_cover = network.covers
    return lower_cover[lower_inverse], upper_cover[upper_inverse]


def _subsample_pairs(
    lower: np.ndarray,
    upper: np.ndarray,
    capacity: np.ndarray,
    supply: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """A mislabelled row is sampled by thousands of rows. Keep only enough to outweigh it."""
    draws = rng.random(len(lower)) / _MAX_PARTNERS
    keep_mask = np.ones(len(lower), dtype=bool)
    for nodes, weights, partner_weights in (
        (lower, capacity, supply[upper]),
        (upper, supply, capacity[lower]),
    ):
        is_sparse = draws * np.bincount(nodes)[nodes] < 1
        partner_totals = np.bincount(nodes, partner_weights)[nodes]
        keep_mask &= is_sparse | (draws * partner_totals < weights[nodes])
    return lower[keep_mask], upper[keep_mask]


def _initialize_in_strips(
    network: _Network, lower: np.ndarray, upper: np.ndarray, rng: np.random.Generator
) -> None:
    """Compute most of the flow within strips along the first axis, each of which fits the cache."""
    boundaries = lower[_POINTS_PER_STRIP::_POINTS_PER_STRIP, 0]
    lowers, uppers = (
        np.split(np.arange(len(side), dtype=np.int32), np.searchsorted(side[:, 0], boundaries))
        for side in (lower, upper)
    )
    ends, flows = [], []
    strips = list(zip(lowers, uppers, strict=True))
    for left, right in track_progress(strips, "Resolving local violations"):
        nodes = np.append(left, network.n_lower + right)
        strip = _Network(-network.excess[left], network.excess[nodes[len(left) :]])
        strip.add_pairs(*sample_pairs(lower[left], upper[right], _PAIRS_PER_ROW, rng))
        network.excess[nodes], network.cover[nodes] = strip.excess, strip.cover
        ends.append(nodes[strip.ends])
        flows.append(strip.flows)
    network.ends, network.flows = np.hstack(ends), np.concatenate(flows)


class _Network:
    """A maximum flow from the upper points, along the pairs found so far, to the lower points."""

    def __init__(self, capacity: np.ndarray, supply: np.ndarray) -> None:
        self.n_lower, self.excess = len(capacity), np.append(-capacity, supply).astype(np.int64)
        self.ends, self.flows = np.empty((2, 0), dtype=np.int32), np.empty(0, dtype=np.int64)
        self.cover = np.zeros(len(self.excess), dtype=bool)

    @property
    def covers(self) -> list[np.ndarray]:
        """Masks of the lower and of the upper points that the minimum cut removes."""
        return np.split(self.cover, [self.n_lower])

    def add_pairs(self, lower: np.ndarray, upper: np.ndarray) -> None:
        """Add pairs and update the cut. Drop the pairs without flow that are covered twice."""
        is_covered_twice = self.cover.take(self.ends[0]) & self.cover.take(self.ends[1])
        keep_mask = (self.flows > 0) | ~is_covered_twice
        new = np.array([lower, self.n_lower + upper], dtype=np.int32)
        self.ends = np.hstack([self.ends.compress(keep_mask, axis=1), new])
        self.flows = np.append(self.flows[keep_mask], np.zeros(len(lower), dtype=np.int64))
        self.cover = push_max_flow(self.n_lower, self.ends, self.flows, self.excess)
        self.cover[: self.n_lower] ^= True
