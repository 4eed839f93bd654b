"""Weka's cross-validation folds and percentage split, drawn with Java's random numbers."""

import math
from numbers import Integral

import numpy as np

from weka_ordinal.common.errors import InputError
from weka_ordinal.common.jit import kernel
from weka_ordinal.common.validation import check_seed
from weka_ordinal.data.dataset import Split

# The linear congruential generator that java.util.Random specifies.
_MULTIPLIER, _INCREMENT, _MASK = 0x5DEECE66D, 0xB, (1 << 48) - 1


def make_weka_folds(
    y: np.ndarray | None, n_rows: int, folds: int = 10, seed: int = 1
) -> list[Split]:
    """Return the (train, test) indices of Weka's `crossValidateModel`, in Weka's order.

    `y` holds class codes. With None the folds are not stratified, as for a numeric class.

    >>> [test.tolist() for _, test in make_weka_folds(np.array([0, 0, 1, 1]), 4, folds=2)]
    [[3, 1], [2, 0]]
    """
    check_folds(n_rows, folds)
    order = np.arange(n_rows)
    state = _shuffle_rows(order, _get_initial_state(seed))
    if y is not None:
        _group_by_class(order, np.array(y, dtype=np.intp))
        order = np.concatenate([order[start::folds] for start in range(folds)])
    splits, start = [], 0
    for test in np.array_split(order, folds):
        train = np.concatenate([order[:start], order[start + len(test) :]])
        state = _shuffle_rows(train, state)
        splits.append((train, test))
        start += len(test)
    return splits


def make_percentage_split(n_rows: int, percent: float, seed: int = 1) -> Split:
    """Return the (train, test) indices of Weka's `-split-percentage`, in Weka's order."""
    order, size = np.arange(n_rows), compute_train_size(n_rows, percent)
    if not 0 < size < n_rows:
        side = "test" if size else "training"
        raise InputError(f"Splitting {n_rows:,} rows at {percent:g}% leaves no {side} row.")
    _shuffle_rows(order, _get_initial_state(seed))
    return order[:size], order[size:]


def compute_train_size(n_rows: int, percent: float) -> int:
    """Return `percent` of `n_rows`, with a half rounded up as in Java."""
    return math.floor(n_rows * percent / 100 + 0.5)


def check_folds(count: int, folds: int, unit: str = "rows") -> None:
    if not isinstance(folds, Integral) or folds < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, as an integer, not {folds}.")
    if folds > count:
        raise InputError(
            f"There are more folds ({folds:,}) than {unit} ({count:,}). Use at most {count:,}."
        )


def _get_initial_state(seed: int) -> int:
    check_seed(seed)
    return (int(seed) ^ _MULTIPLIER) & _MASK


@kernel
def _shuffle_rows(order: np.ndarray, state: int) -> int:
    for last in range(len(order) - 1, 0, -1):
        bound = last + 1
        while True:  # Random.nextInt(bound), which redraws to avoid a bias
            state = (state * _MULTIPLIER + _INCREMENT) & _MASK
            bits = state >> 17
            if bound & last == 0:
                index = (bound * bits) >> 31
                break
            index = int(np.int64(np.uint32(bits) % np.uint32(bound)))
            if bits - index + last < 1 << 31:
                break
        order[last], order[index] = order[index], order[last]
    return state


@kernel
def _group_by_class(order: np.ndarray, y: np.ndarray) -> None:
    next_index = 1
    while next_index < len(order):
        label = y[order[next_index - 1]]
        for i in range(next_index, len(order)):
            if y[order[i]] == label:
                order[next_index], order[i] = order[i], order[next_index]
                next_index += 1
        next_index += 1
