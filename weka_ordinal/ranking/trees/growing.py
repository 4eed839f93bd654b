"""The tree grower of `TreeRanker` and of the forests in `LabelRanker`.

A row's ranking is a vector of targets, some of which may be unknown. A split maximizes the decrease
in their squared distances from the node's mean. When the targets are pair signs, that sum is
proportional to the mean Kendall distance between two of the node's rankings.

Each node divides its range of a column into bins and evaluates the bin edges as thresholds. No
node sorts its rows, and the bins become finer with depth.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from weka_ordinal.common.jit import kernel, vector_kernel
from weka_ordinal.data.rankings.forms import infer_label_count

LEAF = -1
_MAX_PAIRS = 66  # 12 labels
_MIN_GAIN = 1e-6  # relative to the node's weight; a smaller gain is rounding error


class SplitParams(NamedTuple):
    """A split evaluates `max_features` random columns in `n_bins` bins; 2 gives a random cut."""

    max_features: int
    n_bins: int
    min_samples_leaf: int = 1
    max_depth: int = 10**6


class TreeArrays(NamedTuple):
    """One tree. Node k holds `rows[start[k]:stop[k]]`, and comes after its parent.

    Unless its `column` is LEAF, it has the children `child` and `child` + 1.
    """

    column: np.ndarray
    threshold: np.ndarray
    child: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class TreeGrower:
    """The training rows in the kernel's layout, shared by many trees.

    Splits use `ranks` (columns, rows), so a skewed column fills its bins evenly. `values` holds
    each column's sorted values. `confidence`, from 0 to 1, weights `targets` (rows, targets).
    """

    ranks: np.ndarray
    values: np.ndarray
    targets: np.ndarray
    confidence: np.ndarray

    @classmethod
    def from_signs(cls, X: np.ndarray, signs: np.ndarray) -> TreeGrower:
        """Use `signs` as the targets, or the Borda scores if there are over `_MAX_PAIRS` pairs."""
        ranks, values = np.empty((X.shape[1], len(X)), np.float32), np.empty((X.shape[1], len(X)))
        for index, column in enumerate(X.T):
            order = np.argsort(column)
            values[index] = column[order]
            starts = np.flatnonzero(np.append(True, values[index, 1:] != values[index, :-1]))
            sizes = np.diff(starts, append=len(X))
            ranks[index, order] = np.repeat(starts + (sizes - 1) // 2, sizes)  # ties: floored mean
        targets, confidence = np.ascontiguousarray(signs), np.ascontiguousarray(signs != 0)
        if signs.shape[1] > _MAX_PAIRS:
            targets, confidence = _compute_borda_targets(targets, infer_label_count(signs.shape[1]))
        return cls(ranks, values, targets.astype(np.float32), confidence.astype(np.float32))

    def grow_tree(
        self, weights: np.ndarray, params: SplitParams, seed: int, columns: Sequence[int] = ()
    ) -> TreeArrays:
        """Grow a tree on the rows with nonzero `weights`, splitting on `columns` (default all)."""
        rows = np.flatnonzero(weights).astype(np.int32)
        max_nodes = 2 * len(rows)
        nodes: list[np.ndarray] = [np.full(max_nodes, LEAF, np.int16), np.zeros(max_nodes)]
        nodes += list(np.zeros((3, max_nodes), np.int32))
        candidates = np.array(columns or range(len(self.ranks)), np.intp)
        table = self.ranks, self.values, self.targets, self.confidence, weights.astype(np.float32)
        count = _grow_tree(*table, candidates, *map(int, params), int(seed), *nodes, rows)
        return TreeArrays._make([*(array[:count].copy() for array in nodes), rows])


@kernel
def _compute_borda_targets(signs: np.ndarray, n_labels: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's mean sign, and the fraction of other labels that it is compared with."""
    scores, counts = np.zeros((len(signs), n_labels)), np.zeros((len(signs), n_labels))
    for row in range(len(signs)):
        pair = 0
        for i in range(n_labels):
            for j in range(i + 1, n_labels):
                sign, pair = signs[row, pair], pair + 1
                scores[row, i] += sign
                scores[row, j] -= sign
                counts[row, i] += abs(sign)
                counts[row, j] += abs(sign)
            scores[row, i] /= max(counts[row, i], 1)
            counts[row, i] /= n_labels - 1
    return scores, counts


@vector_kernel
def _grow_tree(
    ranks: np.ndarray,
    sorted_values: np.ndarray,
    targets: np.ndarray,
    confidence: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    max_features: int,
    n_bins: int,
    min_samples_leaf: int,
    max_depth: int,
    seed: int,
    column: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Fill the node arrays, splitting on the columns in `order`, and return the node count."""
    np.random.seed(seed)  # seeds Numba's thread-local generator
    n_targets = targets.shape[1]
    residuals = np.empty((len(rows), n_targets), np.float32)
    node_weights, values = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    sums = np.zeros((n_bins + 2, n_targets), np.float32)
    histogram = np.zeros((n_bins, 2))
    depth = np.zeros(len(column), np.int32)
    stop[0], n_nodes, node = len(rows), 1, -1
    while (node := node + 1) < n_nodes:
        first, size = start[node], stop[node] - start[node]
        if size < 2 * min_samples_leaf or depth[node] >= max_depth:
            continue
        node_rows = rows[first : first + size]
        total = _compute_residuals(
            targets, confidence, weights, node_rows, residuals, node_weights, sums
        )
        best_gain, best_column, best_rank, n_evaluated = _MIN_GAIN * total, LEAF, np.float32(0), 0
        for i in range(len(order) if total else 0):
            other = np.random.randint(i, len(order))
            order[i], order[other] = order[other], order[i]
            for k in range(size):
                values[k] = ranks[order[i], np.uintp(node_rows[k])]
            gain, rank = _find_best_split(
                values, size, residuals, node_weights, total, min_samples_leaf, sums, histogram
            )
            if gain > best_gain:
                best_gain, best_column, best_rank = gain, order[i], rank
            n_evaluated += gain >= 0
            if n_evaluated >= max_features:
                break
        if best_column == LEAF:
            continue
        n_left, below, above = 0, np.float32(-np.inf), np.float32(np.inf)
        for k in range(size):
            row = node_rows[k]
            value = ranks[best_column, np.uintp(row)]
            node_rows[k], node_rows[n_left] = node_rows[n_left], row
            n_left += value <= best_rank
            below = max(below, value if value <= best_rank else below)
            above = min(above, value if value > best_rank else above)
        low, high = sorted_values[best_column, int(below)], sorted_values[best_column, int(above)]
        fraction = 0.5 if n_bins > 2 else (best_rank - below) / (above - below)
        midpoint = low + fraction * (high - low)
        column[node], child[node] = best_column, n_nodes
        threshold[node] = midpoint if midpoint < high else low
        start[n_nodes], stop[n_nodes] = first, first + n_left
        start[n_nodes + 1], stop[n_nodes + 1] = first + n_left, first + size
        depth[n_nodes] = depth[n_nodes + 1] = depth[node] + 1
        n_nodes += 2
    return n_nodes


@vector_kernel
def _compute_residuals(
    targets: np.ndarray,
    confidence: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    residuals: np.ndarray,
    node_weights: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Write `node_weights` and weighted `residuals`. Return the total weight, or 0 for a pure node.

    An unknown target has residual 0, so it favors no split.
    """
    means, counts, n_targets = len(sums) - 2, len(sums) - 1, targets.shape[1]
    for j in range(n_targets):
        sums[means, j] = sums[counts, j] = 0
    total = 0.0
    for k in range(len(rows)):
        row = np.uintp(rows[k])
        weight = node_weights[k] = weights[row]
        total += weight
        for j in range(n_targets):
            sums[means, j] += weight * confidence[row, j] * targets[row, j]
            sums[counts, j] += weight * confidence[row, j]
    for j in range(n_targets):
        sums[means, j] /= max(sums[counts, j], np.float32(1e-30))
    squares = np.float32(0)
    for k in range(len(rows)):
        row, weight = np.uintp(rows[k]), node_weights[k]
        for j in range(n_targets):
            residual = confidence[row, j] * (targets[row, j] - sums[means, j])
            residuals[k, j] = weight * residual
            squares += weight * residual * residual
    return total if squares > _MIN_GAIN * total else 0.0


@vector_kernel
def _find_best_split(
    values: np.ndarray,
    size: int,
    residuals: np.ndarray,
    weights: np.ndarray,
    total: float,
    min_samples_leaf: int,
    sums: np.ndarray,
    histogram: np.ndarray,
) -> tuple[float, np.float32]:
    """Return the gain and threshold of the best split. The gain is −1 for a constant column.

    `histogram` (weight and row count per bin) and the bins' `sums` are zero on entry and on exit.
    """
    low = high = values[0]
    for k in range(size):
        low, high = min(low, values[k]), max(high, values[k])
    if low == high:
        return -1.0, low
    n_bins, n_targets, left = min(len(histogram), 4 * size), residuals.shape[1], len(sums) - 1
    step = (np.float64(high) - low) / (n_bins - 1)
    origin = low + np.random.random() * step
    scale = 1 / step
    for k in range(size):
        bin_index = np.uintp(min(max(np.ceil((values[k] - origin) * scale), 0.0), n_bins - 1.0))
        histogram[bin_index, 0] += weights[k]
        histogram[bin_index, 1] += 1
        for j in range(n_targets):
            sums[bin_index, j] += residuals[k, j]
    for j in range(n_targets):
        sums[left, j] = 0
    best_gain, best_bin, left_weight, n_left = 0.0, 0, 0.0, 0.0
    for b in range(n_bins):
        if histogram[b, 1] == 0:
            continue
        left_weight, n_left = left_weight + histogram[b, 0], n_left + histogram[b, 1]
        histogram[b, 0] = histogram[b, 1] = 0
        squares = np.float32(0)
        for j in range(n_targets):
            sums[left, j] += sums[b, j]
            sums[b, j] = 0
            squares += sums[left, j] ** 2
        if min_samples_leaf <= n_left <= size - min_samples_leaf and left_weight < total:
            gain = squares * total / (left_weight * (total - left_weight))
            if gain > best_gain:
                best_gain, best_bin = gain, b
    threshold = np.float32(origin + best_bin * step)
    return best_gain, min(max(threshold, low), np.nextafter(high, low))
