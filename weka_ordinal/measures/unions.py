"""Unions of classes and their lower approximations, on dominance codes.

An upward union holds the rows of one class or higher. A downward union is an upward union of the
mirrored rows, so the code handles only upward unions, on one of two `OrientedRows`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np

from weka_ordinal.common.errors import InputError
from weka_ordinal.common.limits import check_max_size
from weka_ordinal.data.labels import scale_to_integer_weights
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.dominance import compute_dense_ranks, find_unique_rows, reduce_above, reduce_below
from weka_ordinal.dominance.codes import to_axis_major
from weka_ordinal.dominance.tiles import build_tiles

MISSING_RULE = "A missing value satisfies no condition, and imposes none on other rows."

_MAX_AXES = 2_000


class AxisCondition(NamedTuple):
    """The condition of an axis: `column` is at least (+1), at most (-1) or equal to (0)
    `values[code]`. Code 0 is always satisfied, and is the only one for a missing value."""

    column: int
    relation: int
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class UniqueRows:
    """Rows of positive weight, with those that are equal in values and class merged.

    `codes` has shape (rows, columns) and indexes each column's `values`, from 1: 0 is missing.
    `weights` are integers, in multiples of `weight_unit`.
    """

    codes: np.ndarray
    values: list[np.ndarray]
    y: np.ndarray
    weights: np.ndarray
    weight_unit: float
    inverse: np.ndarray
    relations: list[tuple[int, ...]]

    @classmethod
    def from_rows(
        cls, criteria: EncodedRows, y: np.ndarray, weights: np.ndarray, directions: np.ndarray
    ) -> UniqueRows:
        labeled_codes = np.zeros((1 + len(directions), len(y)), dtype=np.int32)
        labeled_codes[0], values = y, []
        for cells, codes in zip(criteria.values.T, labeled_codes[1:], strict=True):
            is_observed = ~np.isnan(cells)
            unique_values, ranks = compute_dense_ranks(cells[is_observed])
            codes[is_observed] = ranks + 1
            values.append(np.append(np.nan, unique_values))
        merged, inverse = find_unique_rows(labeled_codes.T)
        # Nearby rows then fall in the same 64-bit words of a bit set.
        order = build_tiles(to_axis_major(merged[:, 1:])).order
        order = order[np.argsort(merged[order, 0], kind="stable")]
        merged, inverse = merged[order], np.argsort(order)[inverse]
        relations: list[tuple[int, ...]] = [
            (int(sign),) if sign else (1, -1) if column.ordered else (0,)
            for sign, column in zip(directions, criteria.schema.columns, strict=True)
        ]
        integers = _scale_to_coprime_integers(weights)
        totals, unit = np.bincount(inverse, integers), float(weights.sum() / integers.sum())
        return cls(merged[:, 1:], values, merged[:, 0], totals, unit, inverse, relations)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def axis_count(self) -> int:
        """One axis for each direction of an ordered column and each level of an unordered one."""
        pairs = zip(self.relations, self.values, strict=True)
        return sum(len(values) - 1 if signs == (0,) else len(signs) for signs, values in pairs)

    @property
    def n_boundaries(self) -> int:
        return len(np.unique(self.y)) - 1

    def check_size(self, purpose: str, max_rows: int, max_cells: int) -> None:
        """Raise InputError for a size that would take hours, or more than a few gigabytes."""
        sizes = {
            "columns (counting each unordered level)": (self.axis_count, _MAX_AXES),
            "distinct rows": (len(self), max_rows),
            "cells": (len(self) * self.axis_count, max_cells),
            "distinct rows × class boundaries": (len(self) * self.n_boundaries, 5 * max_rows),
        }
        check_max_size(f"The table for {purpose}", sizes, "Use fewer rows, columns or classes.")

    def get_values(self, rows: np.ndarray) -> np.ndarray:
        """Return the values at the indices `rows`, of shape (rows, columns)."""
        pairs = zip(self.values, self.codes.T, strict=True)
        return np.array([values[codes[rows]] for values, codes in pairs]).T

    def build_oriented_rows(self, sign: int) -> OrientedRows:
        """Return the rows oriented for the upward (`sign` +1) or the downward unions (-1)."""
        axes, conditions = [], []
        for column, (codes, values) in enumerate(zip(self.codes.T, self.values, strict=True)):
            for relation in self.relations[column]:
                if not relation:
                    for code in range(1, len(values)):
                        axes.append(codes == code)
                        conditions.append(AxisCondition(column, 0, values[[0, code]]))
                    continue
                is_increasing = relation * sign > 0
                axis = codes if is_increasing else (len(values) - codes) * (codes > 0)
                thresholds = values if is_increasing else np.append(np.nan, values[:0:-1])
                offset = int(axis.min())
                axes.append(axis - offset)
                conditions.append(AxisCondition(column, relation * sign, thresholds[offset:]))
        if not axes:
            raise InputError("Every value is missing, so there is nothing to compare.")
        axis_codes = np.array(axes, dtype=np.int32)
        return OrientedRows(sign, axis_codes, conditions, sign * self.y, self.weights)


class ClassUnion(NamedTuple):
    """The rows at or above `class_code`. `member_mask` and `lower` mask the unique rows."""

    class_code: int
    member_mask: np.ndarray
    lower: np.ndarray
    negative_weight: float  # the total weight outside the union
    max_negatives: int  # the part of it that a dominance cone or a rule may cover


@dataclass(frozen=True, eq=False)
class OrientedRows:
    """Codes of shape (axes, rows). `y` are the class codes times `sign`."""

    sign: int
    axes: np.ndarray
    conditions: list[AxisCondition]
    y: np.ndarray
    weights: np.ndarray

    def select_columns(self, columns: frozenset[int]) -> OrientedRows:
        """Return the same rows with only the axes of `columns`."""
        selected = [axis for axis, c in enumerate(self.conditions) if c.column in columns]
        axes = self.axes[selected] if selected else np.zeros_like(self.axes[:1])
        return replace(self, axes=axes, conditions=[self.conditions[axis] for axis in selected])

    def iter_unions(self, consistency: float) -> Iterator[ClassUnion]:
        """Yield each union except that of all rows, smallest first."""
        for class_code in np.unique(self.y)[:0:-1].tolist():
            inside = self.y >= class_code
            negatives = float(self.weights[~inside].sum())
            candidates = int(consistency * negatives) + np.arange(-1, 2)
            max_negatives = int(candidates[candidates / negatives <= consistency].max())
            lower = inside.copy()
            in_cone = reduce_above(*self._merge_points(~inside), self._get_codes(inside), "sum")
            lower[inside] = in_cone[:, 0] <= max_negatives
            yield ClassUnion(class_code, inside, lower, negatives, max_negatives)

    def get_non_positive_mask(self, union: ClassUnion) -> np.ndarray:
        """Return a mask of the negatives that lie in no cone of the lower approximation."""
        outside = ~union.member_mask
        if union.max_negatives:
            below = reduce_below(*self._merge_points(union.lower), self._get_codes(outside), "sum")
            outside[outside] = below[:, 0] == 0
        return outside

    @cached_property
    def _points(self) -> tuple[np.ndarray, np.ndarray]:
        return find_unique_rows(self.axes.T)

    def _get_codes(self, mask: np.ndarray) -> np.ndarray:
        return self.axes.compress(mask, axis=1).T

    def _merge_points(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the distinct points among the rows in `mask`, and the weight of each."""
        points, inverse = self._points
        totals = np.bincount(inverse, self.weights * mask)
        return points.T.compress(totals > 0, axis=1).T, totals[totals > 0, None]


def check_consistency(consistency: object) -> None:
    if not (isinstance(consistency, Real) and 0 <= float(consistency) < 1):
        raise InputError(
            "consistency, the tolerated fraction of counterexamples, must be at least 0 and "
            f"below 1, not {consistency!r}."
        )


def _scale_to_coprime_integers(weights: np.ndarray) -> np.ndarray:
    """Return proportional integers, so that ties are exact and sums take few bits."""
    if (weights != np.rint(weights)).any():
        weights = weights / max(weights.min(), weights.max() / 2**30)
    integers = scale_to_integer_weights(weights).astype(np.int64)
    return integers // np.gcd.reduce(integers)
