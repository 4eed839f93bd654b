"""Splits that keep together the rows of one group, or of one point in time."""

import numpy as np

from weka_ordinal.common.errors import InputError, format_count, format_option
from weka_ordinal.data.dataset import Split
from weka_ordinal.splits.inner import make_forward_splits, make_validation_folds
from weka_ordinal.splits.weka import check_folds, compute_train_size


def make_grouped_folds(
    groups: np.ndarray, strata: np.ndarray | None, folds: int, seed: int
) -> list[Split]:
    """Return folds of whole groups, balanced in size and in the proportions of `strata`."""
    check_folds(len(np.unique(groups)), folds, "groups")
    rng, rows = np.random.default_rng(abs(seed)), np.arange(len(groups))
    tests = make_validation_folds(groups, folds, rng, strata)
    return [(rng.permutation(np.delete(rows, test)), test) for test in tests]


def make_grouped_split(groups: np.ndarray, percent: float, seed: int) -> Split:
    """Train on whole groups, in random order, until they hold about `percent` of the rows."""
    keys = np.random.default_rng(abs(seed)).permutation(groups.max() + 1)[groups]
    return make_ordered_split(keys, percent, "group")


def make_ordered_split(keys: np.ndarray, percent: float, key_name: str = "time") -> Split:
    """Train on about `percent` of the rows, by ascending `keys`. Equal keys stay together."""
    order, starts = _find_runs(keys, key_name)
    cut = starts[np.abs(starts - compute_train_size(len(keys), percent)).argmin()]
    return order[:cut], order[cut:]


def make_forward_folds(time: np.ndarray, folds: int) -> list[Split]:
    """Split `time` into `folds + 1` similar periods. Each tests a model of the earlier ones."""
    check_folds(len(time), folds)
    _find_runs(time, "time")  # raises if all times are equal
    return make_forward_splits(time, folds)


def _find_runs(keys: np.ndarray, key_name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the order that sorts `keys`, and the indices in it at which the key changes."""
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order])) + 1
    if not len(starts):
        name = "groups" if key_name == "group" else key_name
        raise InputError(
            t"All {format_count(len(keys), 'row')} have the same {key_name}, so there is no test "
            t"row. Specify another column with {format_option(name)}."
        )
    return order, starts
