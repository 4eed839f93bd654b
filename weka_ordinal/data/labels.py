"""Encoding of class labels, groups, times and row weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_count, format_list
from weka_ordinal.common.limits import check_limit
from weka_ordinal.data.column import infer_column
from weka_ordinal.data.frames import convert_column
from weka_ordinal.io.columns import match_labels

_COUNT_BITS = 30


def encode_classes(
    y: Any, n_rows: int, class_order: Sequence[Any] | None = None, *, require_order: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's code, and the labels from worst to best.

    The order comes from `class_order`, an ordered Categorical, or numbers.

    >>> encode_classes(["hi", "lo", "hi"], 3, class_order=["lo", "mid", "hi"])[0]
    array([2, 0, 2])
    """
    y = convert_column(y)
    if np.ndim(y) != 1 or len(y) != n_rows:
        raise InputError(f"y should be a 1d array of shape ({n_rows},), got shape {np.shape(y)}.")
    if isinstance(class_order, range) and class_order == range(len(class_order)):
        codes = np.asarray(y)
        if (
            codes.dtype.kind == "i"
            and n_rows
            and 0 <= codes.min() <= codes.max() < len(class_order)
        ):
            return codes.astype(np.intp, copy=False), np.array(class_order)

    series = pd.Series(y)
    codes, uniques = pd.factorize(series)
    if (codes < 0).any():
        raise InputError(f"y is NaN in {format_count(int((codes < 0).sum()), 'row')}. Drop them.")
    labels = uniques.tolist()
    column = infer_column("y", series, class_order)
    if require_order and not (column.ordered or column.has_numeric_levels):
        raise InputError(
            f"The classes are text in no known order: {format_list(labels)}. List them from worst "
            "to best with class_order=[...], or pass integer codes such as data.y."
        )
    if column.levels is None and any(label % 1 != 0 for label in labels):
        raise InputError(
            f"y is continuous: {format_list(labels, 4)}. Bin it into classes, or if these are the "
            "classes, list them with class_order=[...]."
        )
    check_limit("classes", len(labels), "y", "Bin it into fewer classes.")
    classes = sorted(labels) if column.levels is None else list(column.levels)
    indices = match_labels(labels, classes)
    if (indices < 0).any():
        unlisted = format_list(repr(labels[index]) for index in np.flatnonzero(indices < 0))
        raise InputError(
            f"y holds {unlisted}, which is not in class_order: {format_list(classes)}. With "
            "integer codes, as in data.y and in scikit-learn's ensembles, leave class_order out."
        )
    return indices[codes], pd.Index(classes).to_numpy(copy=True)


def encode_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """Return each row's group index. A row with a missing group forms its own group.

    >>> encode_groups(["b", None, "b", "a", None], 5)
    array([0, 2, 0, 1, 3])
    """
    if groups is None:
        return None
    if np.shape(groups) != (n_rows,):
        raise InputError(f"There are {n_rows:,} rows, but groups have shape {np.shape(groups)}.")
    numbers, labels = pd.factorize(pd.Series(groups))
    return np.where(numbers < 0, len(labels) + np.cumsum(numbers < 0) - 1, numbers)


def encode_times(time: Any, n_rows: int) -> np.ndarray:
    """Return each row's rank among the distinct values of `time`.

    >>> encode_times(pd.to_datetime(["2021-03-01", "2020-12-01", "2021-03-01"]), 3)
    array([1, 0, 1])
    """
    if np.shape(time) != (n_rows,):
        raise InputError(f"There are {n_rows:,} rows, but time has shape {np.shape(time)}.")
    series = pd.Series(time)
    is_text = pd.api.types.is_string_dtype(series) and not getattr(series.dtype, "ordered", False)
    if is_text or series.hasnans:
        raise InputError("time must hold a number or a date in every row, with no text or NaN.")
    return pd.factorize(series, sort=True)[0]


def scale_to_integer_weights(weights: np.ndarray) -> np.ndarray:
    """Scale positive `weights` proportionally to integers whose sum fits a Java int.

    Balanced OSDL counts examples in integers, where a weight of 0.5 would otherwise count as 0.

    >>> scale_to_integer_weights(np.array([0.25, 0.75])) / 2**27
    array([1., 3.])
    """
    bits = np.frexp(weights.sum())[1]
    if bits <= _COUNT_BITS and (weights == np.rint(weights)).all():
        return weights
    return np.maximum(np.rint(np.ldexp(weights, _COUNT_BITS - bits)), 1)
