"""The binned training rows, and their inner folds for early stopping and model selection."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from weka_ordinal.data.missing_codes import make_cell_keys
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.measures.trends import Trends, sample_row_indices
from weka_ordinal.splits.inner import make_forward_splits, make_validation_folds

_N_FOLDS, _MAX_FORWARD_FOLDS = 5, 3  # earlier forward folds train on under half of the rows
_TARGET_VALIDATION_SIZE = 1400


class BinnedRows(NamedTuple):
    """`codes` of shape (features, rows), and each row's class, weight, cluster and time.

    The rows are sorted by class, and shuffled within each class. `time` is None unless it varies.
    """

    codes: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    cluster_ids: np.ndarray
    n_classes: int
    time: np.ndarray | None = None

    @property
    def starts(self) -> np.ndarray:
        """The index of each class's first row, followed by the number of rows."""
        return np.searchsorted(self.y, np.arange(self.n_classes + 1))

    def subsample_indices(self, max_rows: int) -> np.ndarray:
        """Return the indices of a stratified sample of at most `max_rows` rows."""
        return np.linspace(0, len(self.y) - 1, min(max_rows, len(self.y))).round().astype(np.intp)

    def take_rows(self, rows: np.ndarray) -> BinnedRows:
        per_row = self.y[rows], self.weights[rows], self.cluster_ids[rows]
        time = None if self.time is None else self.time[rows]
        return BinnedRows(self.codes.take(rows, axis=1), *per_row, self.n_classes, time)

    def compute_residuals(self, above: np.ndarray) -> np.ndarray:
        """Return the indicator of y > k minus its predicted probability `above`."""
        return (self.y[:, None] > np.arange(self.n_classes - 1)) - above

    def compute_squared_errors(self, above: np.ndarray) -> np.ndarray:
        """Return each row's weighted sum of squared residuals."""
        return self.weights * (self.compute_residuals(above) ** 2).sum(axis=1)

    def compute_z_score(self, values: np.ndarray) -> float:
        """Return the sum of the rows' `values` in standard errors, with independent clusters."""
        sums = np.bincount(np.unique(self.cluster_ids, return_inverse=True)[1], values)
        return sums.sum() / (sums.std() * np.sqrt(len(sums)) + 1e-9)


class InnerFold(NamedTuple):
    """The indices of the `validation` rows, and the training `weights`, which are 0 for them."""

    validation: np.ndarray
    weights: np.ndarray


def make_inner_folds(rows: BinnedRows, rng: np.random.Generator) -> list[InnerFold]:
    """Return from five stratified folds for few rows down to one for many. No cluster is split.

    Clusters with a row of a rare class are always in training. If no cluster can be held out, the
    only fold has no validation rows. With times, the folds validate the latest periods instead, and
    each trains only on earlier rows.
    """
    is_rare = np.bincount(rows.y)[rows.y] < _N_FOLDS
    eligible = np.flatnonzero(~np.isin(rows.cluster_ids, rows.cluster_ids[is_rare]))
    n_splits = _N_FOLDS if len(eligible) < _N_FOLDS * _TARGET_VALIDATION_SIZE else 2 * _N_FOLDS
    n_used = int(np.clip(round(n_splits * _TARGET_VALIDATION_SIZE / len(rows.y)), 1, _N_FOLDS))
    if splits := make_forward_splits(rows.time, n_splits)[-min(n_used, _MAX_FORWARD_FOLDS) :]:
        indices = np.arange(len(rows.y))
        return [InnerFold(later, rows.weights * np.isin(indices, past)) for past, later in splits]
    clusters, y = rows.cluster_ids[eligible], rows.y[eligible]
    parts = make_validation_folds(clusters, n_splits, rng, y) if len(eligible) else []
    usable = [eligible[part] for part in parts if 0 < len(part) <= len(rows.y) / 2][:n_used]
    folds = [InnerFold(part, rows.weights.copy()) for part in usable or [eligible[:0]]]
    for fold in folds:
        fold.weights[fold.validation] = 0
    return folds


def make_refit_fold(rows: BinnedRows) -> InnerFold:
    """Return the fold that trains on every row."""
    return InnerFold(np.empty(0, np.intp), rows.weights)


def take_validation_rows(rows: BinnedRows, folds: list[InnerFold]) -> BinnedRows:
    """Return the folds' validation rows in fold order, so not sorted by class."""
    return rows.take_rows(np.concatenate([fold.validation for fold in folds]))


_MIN_DUPLICATE_FRACTION, _MAX_CONFLICT_FRACTION = 0.3, 0.05
_HASH_MULTIPLIER, _HASH_SHIFT = np.uint64(6364136223846793005), np.uint64(29)


def find_dependent_clusters(data: TrainingData, rng: np.random.Generator) -> np.ndarray | None:
    """Return cluster ids that join groups and duplicates, or None if all rows are independent.

    Equal rows are not duplicates if there are so few levels that they repeat by chance, or if they
    often have different classes. Holding those out together would bias every validation set.
    """
    criteria = data.criteria
    keys = make_cell_keys(criteria.values + 0.0, criteria.schema.names, criteria.code_numbers)
    columns, min_repeats = list(keys.T), _MIN_DUPLICATE_FRACTION * len(data)
    n_unique, labels = _count_unique(columns), data.y.astype(float).view(np.uint64)
    n_repeats = len(data) - n_unique
    has_duplicates = (
        n_repeats >= min_repeats
        and _count_unique([*columns, labels]) - n_unique <= _MAX_CONFLICT_FRACTION * n_repeats
        and _count_unique(map(rng.permutation, columns)) - n_unique >= min_repeats
    )
    cluster_ids = data.compute_cluster_ids() if has_duplicates else data.groups
    return None if cluster_ids is None else pd.factorize(cluster_ids)[0]


def compute_effective_weights(data: TrainingData, cluster_ids: np.ndarray | None) -> np.ndarray:
    """Return weights of mean 1, divided by the median column's design effect under clustering."""
    weights = data.weights / data.weights.mean()
    if cluster_ids is None:
        return weights
    rows = sample_row_indices(data.weights, len(data.criteria.schema.columns))
    trends = Trends(data.criteria.take_rows(rows), data.y[rows], data.weights[rows])
    return weights / np.median(trends.compute_design_effects(cluster_ids[rows]))


def _count_unique(columns: Iterable[np.ndarray]) -> int:
    """Count the unique rows by hashing, which is much faster than sorting."""
    keys = np.zeros(1, np.uint64)
    for bits in columns:
        keys = (keys ^ keys >> _HASH_SHIFT ^ bits ^ bits >> np.uint64(32)) * _HASH_MULTIPLIER
    return len(pd.unique(keys))
