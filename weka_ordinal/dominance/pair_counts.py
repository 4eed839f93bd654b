"""Counts of the comparable pairs of rows, and of the pairs that violate monotonicity.

Rows a and b are a violation if a is at or below b and has the higher class.
"""

import math
from collections.abc import Callable
from operator import call
from typing import Any, NamedTuple

import numpy as np

from weka_ordinal.common.jit import MIN_ROWS_FOR_THREADS, kernel, map_in_threads
from weka_ordinal.dominance import reductions
from weka_ordinal.dominance.bits import allocate_bit_sets, load_bits, store_bits, union_bits
from weka_ordinal.dominance.blocks import (
    Block,
    count_blocks,
    filter_matches,
    index_block,
    match_tile,
    scan_blocks,
)
from weka_ordinal.dominance.codes import count_levels, find_unique_rows, to_axis_major
from weka_ordinal.dominance.grid import accumulate_grid, find_cells
from weka_ordinal.dominance.planes import BitPlanes, build_bit_planes, sum_matches
from weka_ordinal.dominance.tiles import Tiles, build_tiles


class DominancePairCounts(NamedTuple):
    """Counts of unordered pairs of rows, and two arrays of shape (rows,)."""

    comparable: int
    equal: int
    n_violations_below: np.ndarray  # how many rows at or below this one have a higher class
    has_violation_above: np.ndarray  # whether a row at or above it has a lower class

    @property
    def ordered(self) -> int:
        """The number of comparable pairs, with a pair of equal rows counted in both directions."""
        return self.comparable + self.equal

    @property
    def violating(self) -> int:
        return int(self.n_violations_below.sum())


def count_dominance_pairs(codes: np.ndarray, classes: np.ndarray) -> DominancePairCounts:
    """Count the pairs among the rows of `codes` (at least one). `classes` are ranks from 0.

    >>> codes = np.array([[0, 0], [1, 1], [1, 1], [2, 0]])
    >>> counts = count_dominance_pairs(codes, np.array([1, 0, 1, 2]))
    >>> counts.comparable, counts.equal, counts.n_violations_below.tolist()
    (4, 1, [0, 2, 0, 0])
    """
    axes, n_classes = to_axis_major(codes), int(classes.max()) + 1
    sizes = count_levels(axes)
    if reductions.is_grid_cheaper(sizes, n_classes, len(codes), len(codes)):
        return _count_on_grid(axes, sizes, classes, n_classes)
    return _count_in_blocks(axes, classes, n_classes)


def _count_on_grid(
    axes: np.ndarray, sizes: list[int], classes: np.ndarray, n_classes: int
) -> DominancePairCounts:
    """Treat the class as an extra axis, in descending order, with an empty first level."""
    shape = [*sizes, n_classes + 1]
    cells = np.multiply(find_cells(axes, sizes), shape[-1], dtype=np.intp)
    cells += n_classes
    cells -= classes
    counts = np.zeros((math.prod(shape), 1), dtype=np.int32)
    np.add.at(counts.ravel(), cells, np.int32(1))
    ones = np.ones(shape[-1], dtype=np.int32)
    multiplicities = (counts.reshape(-1, shape[-1]) @ ones).astype(np.int64)

    def count_below() -> tuple[int, np.ndarray]:
        below = accumulate_grid(counts.copy(), shape, is_sum=True).ravel()
        return int(multiplicities @ below[n_classes :: shape[-1]]), np.roll(below, 1).take(cells)

    def find_worse_above() -> np.ndarray:
        # Reversing the flat grid reverses every axis.
        above = accumulate_grid(counts[::-1].copy(), shape, is_sum=True).ravel() > 0
        return np.roll(above[::-1], -1).take(cells) & (classes > 0)

    steps: list[Callable[[], Any]] = [count_below, find_worse_above]
    below, has_violation_above = map_in_threads(call, steps, len(cells) >= MIN_ROWS_FOR_THREADS)
    return _make_counts(multiplicities, below[0], below[1], has_violation_above)


def _count_in_blocks(axes: np.ndarray, classes: np.ndarray, n_classes: int) -> DominancePairCounts:
    """Treat the class as an extra axis, in descending order, on which a query is one level back."""
    rows, inverse = find_unique_rows(np.vstack([axes, n_classes - 1 - classes], dtype=np.int32).T)
    counts = np.bincount(inverse)
    points = build_tiles(to_axis_major(rows), len(axes))
    planes = build_bit_planes(counts[:, None], points)

    def make_args() -> tuple[Any, ...]:
        sums = np.zeros((2, len(counts)), dtype=np.int64)
        return planes, points.axes[-1] - 1, sums, allocate_bit_sets(count_blocks(points))

    outputs = scan_blocks(_count_block_pairs, points, points, make_args)
    sums, mask = np.empty((2, len(counts)), dtype=np.int64), np.empty(len(counts), dtype=bool)
    sums[:, points.order] = sum(output[2] for output in outputs)
    violators = np.bitwise_or.reduce([output[3] for output in outputs]).astype("<u8")
    mask[points.order] = np.unpackbits(violators.view(np.uint8), count=len(mask), bitorder="little")
    is_new = np.append(True, (rows[1:, :-1] != rows[:-1, :-1]).any(axis=1))
    multiplicities, at_or_below = np.add.reduceat(counts, np.flatnonzero(is_new)), counts @ sums[0]
    return _make_counts(multiplicities, int(at_or_below), sums[1].take(inverse), mask.take(inverse))


def _make_counts(
    multiplicities: np.ndarray,
    at_or_below: int,
    n_violations_below: np.ndarray,
    has_violation_above: np.ndarray,
) -> DominancePairCounts:
    """Derive the counts from `at_or_below`, which includes self-pairs and equal pairs twice."""
    equal = int(multiplicities @ (multiplicities - 1)) // 2
    comparable = at_or_below - len(n_violations_below) - equal
    violations = n_violations_below.astype(np.int64)
    return DominancePairCounts(comparable, equal, violations, has_violation_above)


@kernel
def _count_block_pairs(
    points: Tiles,
    queries: Tiles,
    block_indices: np.ndarray,
    block: Block,
    planes: BitPlanes,
    better_classes: np.ndarray,
    sums: np.ndarray,
    violators: np.ndarray,
) -> None:
    n_axes = len(points.axes) - 1
    for block_index in block_indices:
        block_violators = load_bits(violators, block_index)
        for i in range(index_block(points, block_index, queries, n_axes, block)):
            count = match_tile(queries, block.tiles[i], n_axes, block)
            sum_matches(block, count, planes, block_index, np.int64(0), sums[0])
            count = filter_matches(better_classes, n_axes, count, block)
            sum_matches(block, count, planes, block_index, np.int64(0), sums[1])
            for row in range(count):
                block_violators = union_bits(block_violators, load_bits(block.matches, row))
        store_bits(violators, block_index, block_violators)
