"""Trees in flat arrays, and the means of weighted lists of rankings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from weka_ordinal.common.jit import kernel, vector_kernel
from weka_ordinal.common.serializable import stored
from weka_ordinal.ranking.predictor import apply_in_threads
from weka_ordinal.ranking.trees.growing import LEAF, TreeArrays

_PRIOR_WEIGHT = 0.05  # relative to a leaf's total weight of 1
_INTERLEAVED_ROWS = 16


@stored("ranking.trees")
@dataclass(frozen=True, eq=False)
class FlatTrees:
    """The splits of all trees in flat arrays. Each tree starts at one of the `roots`.

    A row goes to the first of a split's `children` (splits, 2), or to the second if its value in
    `column` exceeds `threshold`. In `roots` and `children`, leaf k is encoded as −1 − k.
    """

    roots: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    children: np.ndarray

    @classmethod
    def from_trees(cls, trees: Sequence[TreeArrays]) -> FlatTrees:
        """Concatenate `trees`, numbering the leaves in node order."""
        sizes = [len(tree.column) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
        column, threshold, child = map(np.concatenate, zip(*(t[:3] for t in trees), strict=True))
        is_split = column != LEAF
        ids = np.where(is_split, is_split.cumsum() - 1, -(~is_split).cumsum()).astype(np.int32)
        children = (child + np.repeat(roots, sizes))[is_split, None] + np.arange(2)
        return cls(ids[roots], column[is_split], threshold[is_split], ids[children])

    def find_leaves(self, X: np.ndarray) -> np.ndarray:
        """Return each row's leaf index in each tree, as (trees, rows)."""
        leaves = np.empty((len(self.roots), len(X)), np.int32)
        X = np.ascontiguousarray(X, float)
        _traverse_trees(self.roots, self.column, self.threshold, self.children, X, leaves)
        return leaves

    def compute_column_usage(self, n_columns: int) -> np.ndarray:
        """Return each column's split count, where a split has half the weight of its parent."""
        usage, nodes, weight = np.zeros(n_columns), self.roots, 1.0
        while len(nodes := nodes[nodes >= 0]):
            usage += weight * np.bincount(self.column[nodes], minlength=n_columns)
            nodes, weight = self.children[nodes].ravel(), weight / 2
        return usage


@stored("ranking.unique_rankings")
@dataclass(frozen=True, eq=False)
class UniqueRankings:
    """The unique training rankings as `signs` (rankings, pairs).

    A pair's `prior` is its mean sign. `unordered_fractions` counts the rows that do not order it.
    """

    signs: np.ndarray
    prior: np.ndarray
    unordered_fractions: np.ndarray

    @classmethod
    def from_signs(
        cls, signs: np.ndarray, weights: np.ndarray
    ) -> tuple[UniqueRankings, np.ndarray]:
        """Return the unique rankings, and the id of each row's ranking among them."""
        signs = np.ascontiguousarray(signs)
        _, first, ids = np.unique(signs.view(f"V{signs.shape[1]}")[:, 0], True, True)
        weights = weights / weights.sum()
        sums, ordered = np.einsum("r,rp", weights, signs), np.einsum("r,rp", weights, signs != 0)
        unordered = np.where(signs.all(axis=0), 0, np.maximum(1 - ordered, 1e-6))
        ids = ids.astype(np.uint16 if len(first) <= 2**16 else np.int32)
        return cls(signs[first], sums / np.where(ordered > 0, ordered, 1), unordered), ids

    def compute_mean_signs(
        self, offsets: np.ndarray, ids: np.ndarray, weights: np.ndarray, lists: np.ndarray
    ) -> np.ndarray:
        """Return each row's mean sign of each pair, over weighted lists of rankings.

        List k is `ids[offsets[k]:offsets[k + 1]]`, and its `weights` sum to 1. `lists` (lists per
        row, rows) indexes each row's lists. The mean shrinks to `prior` where few of their
        rankings order a pair.
        """
        means = np.empty((lists.shape[1], self.signs.shape[1]))
        prior_weights = _PRIOR_WEIGHT * self.unordered_fractions
        _average_signs(self.signs, self.prior, prior_weights, offsets, ids, weights, lists, means)
        return means


@stored("ranking.forest")
@dataclass(frozen=True, eq=False)
class RankingForest:
    """A forest in a model file of format 1, whose leaves are weighted lists of rankings."""

    trees: FlatTrees
    offsets: np.ndarray
    ranking_ids: np.ndarray
    weights: np.ndarray

    def compute_mean_signs(self, X: np.ndarray, rankings: UniqueRankings) -> np.ndarray:
        def predict_batch(batch: np.ndarray) -> np.ndarray:
            leaves = self.trees.find_leaves(batch)
            return rankings.compute_mean_signs(self.offsets, self.ranking_ids, self.weights, leaves)

        return apply_in_threads(predict_batch, X)


@kernel
def _traverse_trees(
    roots: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    X: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Write the `leaves`. Several rows descend together, so that their memory loads overlap."""
    for tree in range(len(roots)):
        for first in range(0, len(X), _INTERLEAVED_ROWS):
            nodes = leaves[tree, first : first + _INTERLEAVED_ROWS]
            for k in range(len(nodes)):
                nodes[k] = roots[tree]
            is_active = roots[tree] >= 0
            while is_active:
                is_active = False
                for k in range(len(nodes)):
                    split = np.uintp(max(nodes[k], 0))
                    value = X[np.uintp(first + k), np.uintp(column[split])]
                    child = children[split, np.uintp(value > threshold[split])]
                    nodes[k] = child if nodes[k] >= 0 else nodes[k]
                    is_active |= nodes[k] >= 0
            for k in range(len(nodes)):
                nodes[k] = -1 - nodes[k]


@vector_kernel
def _average_signs(
    signs: np.ndarray,
    prior: np.ndarray,
    prior_weights: np.ndarray,
    offsets: np.ndarray,
    ranking_ids: np.ndarray,
    weights: np.ndarray,
    lists: np.ndarray,
    means: np.ndarray,
) -> None:
    n_pairs = signs.shape[1]
    sums, totals = np.empty(n_pairs, np.float32), np.empty(n_pairs, np.float32)
    for row in range(len(means)):
        for pair in range(n_pairs):
            sums[pair] = totals[pair] = 0
        for list_id in lists[:, row]:
            for entry in range(offsets[list_id], offsets[list_id + 1]):
                weight, ranking = weights[np.uintp(entry)], np.uintp(ranking_ids[np.uintp(entry)])
                for pair in range(n_pairs):
                    term = weight * np.float32(signs[ranking, pair])
                    sums[pair] += term
                    totals[pair] += abs(term)
        for pair in range(n_pairs):
            alpha = len(lists) * prior_weights[pair] + 1e-12
            means[row, pair] = (sums[pair] + alpha * prior[pair]) / (totals[pair] + alpha)
