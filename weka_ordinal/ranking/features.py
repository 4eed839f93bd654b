"""Feature matrices for the rankers, with one indicator for each level of a nominal column."""

from dataclasses import dataclass

import numpy as np

from weka_ordinal.algorithms.scaling import compute_moments
from weka_ordinal.common.limits import check_max_size
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.schema import EncodedRows

_MAX_FEATURES = 2_000
_MAX_CELLS, _MAX_SCALED_CELLS = 40_000_000, 20_000_000  # a fit holds several copies of the matrix
_MAX_ABS_VALUE = 1e6  # in standard deviations; keeps an outlier within the range of float32
_SIZE_HINT = "Use fewer rows, columns or levels."


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """`values` (rows, features) is 0 where `missing` is true; `missing` is empty if none is.

    `nominal_slices` selects each nominal column's indicators. As in Weka, two levels share one.
    """

    values: np.ndarray
    missing: np.ndarray
    nominal_slices: tuple[slice, ...] = ()

    def compute_fill_values(self, weights: np.ndarray) -> np.ndarray:
        """Return each column's mean or mode under each row of `weights` (fits, rows)."""
        totals = weights @ ~self.missing if self.missing.size else weights.sum(axis=1)[:, None]
        means = weights @ self.values / np.where(totals > 0, totals, 1)
        for levels in self.nominal_slices:
            block, width = means[:, levels], levels.stop - levels.start
            block[:] = block > 0.5 if width == 1 else block.argmax(axis=1)[:, None] == range(width)
        return means

    def impute_missing(self, fill: np.ndarray) -> np.ndarray:
        return np.where(self.missing, fill, self.values) if self.missing.size else self.values


@stored("ranking.scaling")
@dataclass(frozen=True, eq=False)
class FeatureScaler:
    """Imputes missing values and standardizes numeric features. A constant feature becomes 0."""

    fill_values: np.ndarray
    factors: np.ndarray
    numeric_indices: np.ndarray
    keeps_order: bool

    def transform(self, criteria: EncodedRows) -> np.ndarray:
        return self.scale_features(expand_levels(criteria, self.keeps_order))

    def scale_features(self, features: FeatureMatrix) -> np.ndarray:
        X = features.impute_missing(self.fill_values) - self.fill_values
        with np.errstate(over="ignore"):
            X *= self.factors
        return X.clip(-_MAX_ABS_VALUE, _MAX_ABS_VALUE, out=X)


def check_scaled_size(values: np.ndarray) -> None:
    check_max_size("The feature matrix", {"cells": (values.size, _MAX_SCALED_CELLS)}, _SIZE_HINT)


def standardize_features(
    criteria: EncodedRows, weights: np.ndarray, keep_order: bool = False
) -> tuple[FeatureScaler, np.ndarray]:
    """Return a scaler fitted on the training rows `criteria`, and their scaled features."""
    features = expand_levels(criteria, keep_order)
    check_scaled_size(features.values)
    fill_values = features.compute_fill_values(weights[None] / weights.max())[0]
    is_numeric = np.ones(len(fill_values), dtype=bool)
    for levels in features.nominal_slices:
        is_numeric[levels] = False
    columns = features.impute_missing(fill_values).T
    stds = np.array([compute_moments(column, weights)[1] for column in columns])
    varies = stds > 1e-14 * np.abs(fill_values)
    factors = 1 / np.where(varies, np.where(is_numeric, stds, 1), np.inf)
    scaler = FeatureScaler(fill_values, factors, np.flatnonzero(is_numeric), keep_order)
    return scaler, scaler.scale_features(features)


def expand_levels(criteria: EncodedRows, keep_order: bool = False) -> FeatureMatrix:
    """Replace levels by indicators. With `keep_order`, ordered levels keep their indices.

    An unseen level is treated like a very rare one: it sets no indicator, and is 0.5 where two
    levels share one indicator.
    """
    columns = criteria.schema.columns
    counts = [0 if keep_order and c.ordered else len(c.levels or ()) for c in columns]
    widths, hint = [count if count > 2 else 1 for count in counts], _SIZE_HINT
    if (n_levels := max(widths, default=0)) > 1:
        hint += f" Column '{columns[widths.index(n_levels)].name}' has {n_levels:,} levels."
    n_cells = len(criteria) * sum(widths)
    sizes = {"columns": (sum(widths), _MAX_FEATURES), "cells": (n_cells, _MAX_CELLS)}
    check_max_size("The feature matrix, with a column for each level,", sizes, hint)
    values = np.repeat(np.ascontiguousarray(criteria.values), widths, axis=1)
    missing = np.isnan(values)
    nominal_slices, start = [], 0
    for count, width in zip(counts, widths, strict=True):
        if count:
            codes = values[:, start : start + width]
            codes[:] = np.where(codes == 2, 0.5, codes) if count == 2 else codes == range(width)
            nominal_slices.append(slice(start, start + width))
        start += width
    values[missing] = 0
    return FeatureMatrix(values, missing if missing.any() else missing[:0], tuple(nominal_slices))
