"""A quick test that lets most fits skip the full check of directions and class order."""

import numpy as np

from weka_ordinal.data.training_data import TrainingData

_MAX_COLUMNS = 40
_SUSPICIOUS_Z = 2.5  # well below the z-score at which the full check reports a column
_RIDGE, _MIN_CLASS_FRACTION, _MIN_GAP_RATIO = 0.01, 0.01, 0.3
# Each run of consecutive steps among a column's three.
_STEP_RUNS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1], [1, 1, 1]], float)


def may_contradict(data: TrainingData, increasing_columns: list[int]) -> bool:
    """Regress the class on a step at each quartile of each column.

    Return False if the fitted values clearly rise with the class, and no run of steps in the
    `increasing_columns` is probably negative. Wide, weighted or incomplete data gives True.
    """
    values, (n_rows, n_columns) = data.criteria.values.T, data.criteria.values.shape
    is_wide = n_columns > min(_MAX_COLUMNS, n_rows / 10)
    if is_wide or np.ptp(data.weights) or np.isnan(values).any():
        return True
    quartiles = np.sort(values)[:, [n_rows // 4, n_rows // 2, 3 * n_rows // 4]]
    steps = values[:, None] > quartiles[:, :, None]
    steps[:, 0] = values >= quartiles[:, :1]  # varies even if most rows have the highest value
    X = steps.reshape(-1, n_rows).astype(float)
    X -= X.mean(axis=1, keepdims=True)
    counts = np.bincount(data.y)
    class_ranks = counts.cumsum() - (counts + n_rows) / 2  # centered
    target, is_common = class_ranks[data.y], counts > _MIN_CLASS_FRACTION * n_rows
    inverse = np.linalg.inv(X @ X.T + _RIDGE * np.eye(len(X)))
    fitted = (slopes := inverse @ (X @ target)) @ X
    class_means = np.bincount(data.y, fitted)[is_common] / counts[is_common]
    expected_gaps = np.diff(class_ranks[is_common]) * (fitted @ fitted) / max(target @ target, 1)
    blocks = inverse.reshape(n_columns, 3, n_columns, 3)[increasing_columns, :, increasing_columns]
    variances = ((_STEP_RUNS @ blocks) * _STEP_RUNS).sum(axis=2) * np.var(target - fitted)
    sums = slopes.reshape(-1, 3)[increasing_columns] @ _STEP_RUNS.T
    is_decreasing = sums < -_SUSPICIOUS_Z * np.sqrt(variances)
    return bool(
        is_decreasing.any() or (np.diff(class_means) <= _MIN_GAP_RATIO * expected_gaps).any()
    )
