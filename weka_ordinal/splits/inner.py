"""Validation folds within the training rows, for early stopping, tuning and calibration."""

from itertools import pairwise

import numpy as np

from weka_ordinal.common.jit import kernel
from weka_ordinal.data.dataset import Split
from weka_ordinal.data.training_data import TrainingData


def make_inner_splits(
    data: TrainingData, cluster_ids: np.ndarray, n_folds: int, rng: np.random.Generator
) -> list[Split]:
    """Return forward splits if `data` has several times, else stratified folds of whole clusters.

    No split has an empty side, so there may be fewer than `n_folds`.
    """
    if splits := make_trainable_forward_splits(data, n_folds):
        return splits
    folds = make_validation_folds(cluster_ids, n_folds, rng, data.target_type.get_strata(data.y))
    rows = np.arange(len(data))
    return [(np.delete(rows, fold), fold) for fold in folds if 0 < len(fold) < len(rows)]


def make_trainable_forward_splits(data: TrainingData, n_folds: int) -> list[Split]:
    """Return the forward splits that train on several classes, or all of them if none does.

    Many estimators raise on a single class, which the first period may have if a class is rare.
    """
    splits = make_forward_splits(data.time, n_folds)
    if not splits or (strata := data.target_type.get_strata(data.y)) is None:
        return splits
    return [split for split in splits if np.ptp(strata[split[0]])] or splits


def make_forward_splits(time: np.ndarray | None, n_folds: int) -> list[Split]:
    """Cut the rows into up to `n_folds + 1` similar periods, and validate each on the earlier ones.

    Rows of equal time stay together. There is no split if `time` is None or constant.

    >>> [(a.tolist(), b.tolist()) for a, b in make_forward_splits(np.array([3, 1, 2, 2]), 5)]
    [([1], [2, 3]), ([1, 2, 3], [0])]
    """
    if time is None:
        return []
    order = np.argsort(time, kind="stable")
    cuts = np.flatnonzero(np.diff(time[order])) + 1
    if len(cuts) > n_folds:
        ideal_cuts = len(time) * np.arange(1, n_folds + 1) / (n_folds + 1)
        cuts = np.unique(cuts[((cuts[:-1] + cuts[1:]) / 2).searchsorted(ideal_cuts)])
    return [(order[:cut], order[cut:end]) for cut, end in pairwise([*cuts, len(time)])]


def make_validation_folds(
    cluster_ids: np.ndarray,
    n_folds: int,
    rng: np.random.Generator,
    strata: np.ndarray | None = None,
) -> list[np.ndarray]:
    """Return the row indices of `n_folds` folds of similar size, keeping each cluster in one fold.

    The folds are stratified by `strata`, using the stratum of each cluster's first row. With fewer
    clusters than folds, the last folds are empty.

    >>> [*map(len, make_validation_folds(np.arange(12) // 2, 3, np.random.default_rng(0)))]
    [4, 4, 4]
    """
    _, first, cluster, sizes = np.unique(cluster_ids, True, True, True)
    order = rng.permutation(len(sizes))
    if strata is not None:
        order = order[np.argsort(strata[first[order]], kind="stable")]
    # Assign large clusters first: a late one would make its fold far larger than the others.
    order = order[np.argsort(sizes[order] <= len(cluster_ids) / (4 * n_folds), kind="stable")]
    cluster_folds = np.empty(len(sizes), dtype=np.intp)
    _assign_folds(order, sizes, np.zeros(n_folds, dtype=np.intp), cluster_folds)
    return [np.flatnonzero(cluster_folds[cluster] == fold) for fold in range(n_folds)]


@kernel
def _assign_folds(
    order: np.ndarray, sizes: np.ndarray, loads: np.ndarray, cluster_folds: np.ndarray
) -> None:
    for cluster in order:
        smallest = 0
        for other in range(len(loads)):
            if loads[other] < loads[smallest]:
                smallest = other
        cluster_folds[cluster] = smallest
        loads[smallest] += sizes[cluster]
