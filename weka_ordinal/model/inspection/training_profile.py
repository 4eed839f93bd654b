"""The aggregates of the training rows that explanations need: typical rows, exclusive columns."""

import numpy as np

from weka_ordinal.data.schema import EncodedRows

_MIN_ROWS, _MAX_ROWS = 5, 5_000  # per typical row; fewer would reveal a training row
_MIN_EXPECTED_ROWS = 5


def compute_typical_rows(
    criteria: EncodedRows, y: np.ndarray, weights: np.ndarray, class_count: int
) -> np.ndarray | None:
    """Return each class's central values, or modes if unordered, as (classes, columns).

    A central value is the rounded mean of the five values around the weighted median, since the
    medians alone could be one training row. For the same reason no weight exceeds the fifth
    largest, and a small class is pooled with its neighbors. Rows of weight 0 are ignored.
    """
    rows = np.flatnonzero((y >= 0) & (weights > 0))
    if len(rows) < _MIN_ROWS:
        return None
    rows = rows[np.argsort(y[rows], kind="stable")]
    offsets = np.searchsorted(y[rows], np.arange(class_count + 1))
    typical_rows = np.empty((class_count, criteria.values.shape[1]))
    for code, typical in enumerate(typical_rows):
        low, high = code, code + 1
        while offsets[high] - offsets[low] < _MIN_ROWS:
            low, high = max(low - 1, 0), min(high + 1, class_count)
        sample = rows[offsets[low] : offsets[high]]
        if len(sample) > _MAX_ROWS:
            sample = np.random.default_rng(0).choice(sample, _MAX_ROWS, replace=False)
        values = criteria.values[sample]
        order = np.argsort(values, axis=0)
        values = np.take_along_axis(values, order, axis=0)
        capped_weights = np.minimum(weights[sample], np.sort(weights[sample])[-_MIN_ROWS])
        cell_weights = capped_weights[order] * ~np.isnan(values)
        totals = cell_weights.cumsum(axis=0)
        medians = (totals >= totals[-1] / 2).argmax(axis=0)
        for j, column in enumerate(criteria.schema.columns):
            observed = values[~np.isnan(values[:, j]), j]
            if len(observed) < _MIN_ROWS:
                typical[j] = np.nan
            elif column.ordered:
                typical[j] = _average_around(observed, medians[j], column.levels is not None)
            else:
                level_weights = cell_weights[: len(observed), j]
                typical[j] = np.bincount(observed.astype(np.intp), level_weights).argmax()
    return typical_rows


def _average_around(sorted_values: np.ndarray, index: int, is_level: bool) -> float:
    """Return the rounded mean of the five values around `index`."""
    start = min(max(index - _MIN_ROWS // 2, 0), len(sorted_values) - _MIN_ROWS)
    window = sorted_values[start : start + _MIN_ROWS]
    if not (spread := window[-1] - window[0]):
        return float(window[0])
    decimals = -int(np.floor(np.log10(spread)))
    is_integer = not (window % 1).any()
    decimals = 0 if is_level else min(decimals, 0) if is_integer else decimals
    return round(float(window.mean()), decimals)


def find_exclusive_groups(criteria: EncodedRows) -> tuple[tuple[int, ...], ...]:
    """Return the groups of 0/1 columns of which no row sets two, such as a one-hot encoding.

    Groups overlap only where a column excludes two others that do occur together.
    """
    columns = [
        j
        for j, (column, x) in enumerate(
            zip(criteria.schema.columns, criteria.values.T, strict=True)
        )
        if len(column.levels or ()) <= 2 and _is_indicator(x)
    ]
    is_set = np.array([criteria.values[:, j] == 1 for j in columns], np.float32, ndmin=2)
    counts = is_set @ is_set.T
    is_exclusive, groups = counts == 0, list[list[int]]()
    for k in range(len(columns)):
        if group := next((g for g in reversed(groups) if is_exclusive[k, g].all()), None):
            group.append(k)
        else:
            groups.append([k])
    for group in groups:
        is_exclusive[np.ix_(group, group)] = False
    # Two rare levels of different groups often do not meet, by chance.
    is_exclusive &= np.outer(*[counts.diagonal()] * 2) >= _MIN_EXPECTED_ROWS * len(criteria)
    groups += np.argwhere(np.triu(is_exclusive)).tolist()
    return tuple(tuple(columns[k] for k in group) for group in groups if len(group) > 1)


def _is_indicator(values: np.ndarray) -> bool:
    is_one, is_zero = values == 1, values == 0
    return bool(is_one.any() and is_zero.any() and (is_one | is_zero | np.isnan(values)).all())
