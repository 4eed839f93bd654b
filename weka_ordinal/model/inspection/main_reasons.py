"""The cost of each column's value to a row, relative to a typical row of the next class."""

import numpy as np

from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.model.record import ModelRecord

_MIN_RELATIVE_COST, _MIN_COST = 0.01, 1e-12  # smaller costs are noise, and count as 0


def has_points(record: ModelRecord) -> bool:
    """Return whether the model is a scorecard, whose costs are in points."""
    return hasattr(record.base, "compute_column_points")


def get_reference_codes(record: ModelRecord, codes: np.ndarray) -> np.ndarray:
    """Return the class that each row is compared with, or -1 for none.

    That is the next higher class. If the user gave no class order, the highest class may be the
    adverse one, as in a default flag, so it is compared with the class below.
    """
    max_code = len(record.target_type) - 1
    for_highest = -1 if record.has_specified_class_order else max_code - 1
    return np.select([codes < 0, codes < max_code], [-1, codes + 1], for_highest)


def get_typical_rows(record: ModelRecord) -> np.ndarray:
    """Return each class's typical row, or the overall medians and modes if none are stored."""
    if record.training.typical_rows is not None:
        return record.training.typical_rows
    row = np.full(len(record.schema.columns), np.nan)
    for j, grid in enumerate(record.training.value_grids):
        if len(grid.values):
            is_ordered = record.schema.columns[j].ordered
            row[j] = grid.values[
                (grid.weights.cumsum() >= 0.5 if is_ordered else grid.weights).argmax()
            ]
    return np.tile(row, (len(record.target_type), 1))


def compute_costs(
    record: ModelRecord, criteria: EncodedRows, typical: np.ndarray, sides: np.ndarray
) -> np.ndarray:
    """Return the cost of each cell relative to that of `typical`, of shape (rows, columns).

    `sides` is +1 where `typical` stands for a higher class, and -1 for a lower one. A cost is the
    change in the expected class from exchanging one cell, averaged over both rows, so that it also
    counts where one cell alone changes nothing. For a scorecard it is the difference in points.
    """
    values, numbers = criteria.values, criteria.code_numbers
    typical = np.where(np.isnan(typical), values, typical)
    if has_points(record):
        compute_points = record.base.compute_column_points
        typical_points = compute_points(EncodedRows(criteria.schema, typical, numbers))
        return sides[:, None] * (typical_points - compute_points(criteria))

    def predict_mean(rows: np.ndarray) -> np.ndarray:
        probabilities = record.predict_encoded(rows, numbers).probabilities
        return (probabilities * np.arange(probabilities.shape[1])).sum(axis=1)

    costs = np.zeros(values.shape)
    for base, other, sign in (values, typical, 1), (typical, values, -1):
        trials, before = base.copy(), predict_mean(base)
        for j in range(values.shape[1]):
            trials[:, j] = other[:, j]
            costs[:, j] += sign * sides * (predict_mean(trials) - before) / 2
            trials[:, j] = base[:, j]
    min_costs = np.maximum(_MIN_RELATIVE_COST * costs.max(axis=1, keepdims=True), _MIN_COST)
    return np.where(costs >= min_costs, costs, 0)
