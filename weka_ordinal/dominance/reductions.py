"""Sums, minima and maxima over the points below or above each query, by the cheapest method."""

import math
from typing import Literal

import numpy as np

from weka_ordinal.dominance.bits import SET_SIZE
from weka_ordinal.dominance.codes import count_levels, to_axis_major
from weka_ordinal.dominance.grid import reduce_on_grid
from weka_ordinal.dominance.planes import reduce_in_blocks
from weka_ordinal.dominance.scanning import reduce_by_scanning

Reduction = Literal["sum", "min", "max"]

MAX_QUERIES_FOR_SCAN = 16

_MAX_GRID_SIZE = 2**25  # float64 values, 256 MB


def reduce_below(
    points: np.ndarray,
    values: np.ndarray,
    queries: np.ndarray,
    how: Reduction,
    strict: bool = False,
) -> np.ndarray:
    """Reduce the values of the points at or below each query.

    Parameters
    ----------
    points : int array of shape (p, axes)
        Distinct rows of codes.
    values : float array of shape (p, k)
        For "sum", non-negative integers.
    queries : int array of shape (q, axes)
        These may lie outside the range of the points.
    how : "sum", "min" or "max"
    strict : bool
        Exclude a point that equals the query.

    Returns
    -------
    float array of shape (q, k), with 0, +inf or -inf where there is no such point.

    >>> points, values = np.array([[0, 0], [0, 2], [1, 1]]), np.array([[1.0], [2.0], [4.0]])
    >>> reduce_below(points, values, np.array([[1, 1], [5, 5], [-1, 2]]), "sum").ravel()
    array([5., 7., 0.])
    """
    return _reduce_points(points, values, queries, how, strict, above=False)


def reduce_above(
    points: np.ndarray,
    values: np.ndarray,
    queries: np.ndarray,
    how: Reduction,
    strict: bool = False,
) -> np.ndarray:
    """Like `reduce_below`, but over the points at or above each query."""
    return _reduce_points(points, values, queries, how, strict, above=True)


def _reduce_points(
    points: np.ndarray,
    values: np.ndarray,
    queries: np.ndarray,
    how: Reduction,
    strict: bool,
    above: bool,
) -> np.ndarray:
    points, queries = to_axis_major(points), to_axis_major(queries)
    if queries.shape[1] <= MAX_QUERIES_FOR_SCAN or not values.size:
        return reduce_by_scanning(points, values, queries, how, strict, above)
    if above:
        top = points.max(axis=1, keepdims=True)
        points, queries = top - points, top - queries
    if how == "min":
        return -_reduce_points(points.T, -values, queries.T, "max", strict, above=False)
    sizes = count_levels(points)
    if is_grid_cheaper(sizes, values.shape[1], points.shape[1], queries.shape[1]):
        return reduce_on_grid(points, sizes, values, queries, how == "sum", strict)
    return reduce_in_blocks(points, values, queries, how == "sum", strict)


def is_grid_cheaper(sizes: list[int], n_columns: int, n_points: int, n_queries: int) -> bool:
    """Compare the estimated costs of the grid and bit-set methods, in steps along a grid axis."""
    grid_size = math.prod(sizes) * n_columns
    row_cost = 30 * (len(sizes) + n_columns)
    block_cost = 500_000 + (n_points + n_queries) * row_cost + 4 * n_points * n_queries // SET_SIZE
    return grid_size <= _MAX_GRID_SIZE and grid_size * (len(sizes) + 4) <= block_cost
