"""The predictor of `TreeRanker`: trees with a Mallows model in each leaf."""

from dataclasses import dataclass

import numpy as np

from weka_ordinal.common.jit import vector_kernel
from weka_ordinal.common.limits import make_batches
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.rankings.forms import infer_label_count
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.ranking.features import FeatureScaler
from weka_ordinal.ranking.mallows import average_probabilities, fit_mallows
from weka_ordinal.ranking.predictor import PairPredictor, apply_in_threads
from weka_ordinal.ranking.trees.forest import FlatTrees
from weka_ordinal.ranking.trees.growing import LEAF, TreeArrays

_BATCH_CELLS = 2_000_000


@stored("ranking.mallows_trees")
@dataclass(frozen=True, eq=False)
class MallowsTreePredictor(PairPredictor):
    """`modal_rankings` (leaves, labels) and `dispersions` (leaves,) come from `fit_mallows`."""

    n_labels: int
    scaler: FeatureScaler
    trees: FlatTrees
    modal_rankings: np.ndarray
    dispersions: np.ndarray

    def predict_pair_proba(self, criteria: EncodedRows) -> np.ndarray:
        def predict_batch(X: np.ndarray) -> np.ndarray:
            leaves = self.trees.find_leaves(X)
            return average_probabilities(self.modal_rankings, self.dispersions, leaves)

        return apply_in_threads(predict_batch, self.scaler.transform(criteria))

    def predict_positions(self, criteria: EncodedRows) -> np.ndarray:
        if len(self.trees.roots) > 1:
            return super().predict_positions(criteria)
        leaves = self.trees.find_leaves(self.scaler.transform(criteria))
        return self.modal_rankings[leaves[0]].astype(np.int64)


def fit_leaf_models(
    tree: TreeArrays, signs: np.ndarray, weights: np.ndarray, smoothing: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the modal ranking and the dispersion index of each leaf.

    A node's mean signs include its parent's as `smoothing` pseudo-rows. A small leaf is therefore
    uncertain, and a pair that it does not observe keeps the order of its ancestors.
    """
    leaves = np.flatnonzero(tree.column == LEAF)
    splits = np.flatnonzero(tree.column != LEAF)
    parents = np.full(len(tree.column), -1)
    parents[tree.child[splits]] = parents[tree.child[splits] + 1] = splits
    by_start = np.argsort(tree.start[leaves])
    n_labels, models = infer_label_count(signs.shape[1]), []
    depth, node = 0, len(parents) - 1  # the nodes are in breadth-first order
    while node:
        depth, node = depth + 1, parents[node]
    path = np.full(depth + 2, -1)
    means = np.zeros((len(path), signs.shape[1]))
    arrays = parents, tree.start, tree.stop, tree.rows, signs, weights, smoothing, path, means
    for batch in make_batches(len(leaves), _BATCH_CELLS // n_labels**2):
        models.append(fit_mallows(_compute_leaf_means(leaves[by_start[batch]], *arrays)))
    modal_rankings, dispersions = map(np.concatenate, zip(*models, strict=True))
    return modal_rankings[np.argsort(by_start)], dispersions[np.argsort(by_start)]


@vector_kernel
def _compute_leaf_means(
    leaves: np.ndarray,
    parents: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    rows: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    smoothing: float,
    path: np.ndarray,
    means: np.ndarray,
) -> np.ndarray:
    """Return the smoothed mean signs of `leaves`, which are in left-to-right order.

    From index 1, `path` caches the previous leaf's ancestors and `means` their mean signs.
    """
    n_pairs = signs.shape[1]
    result, ancestors = np.empty((len(leaves), n_pairs)), np.empty(len(path), np.intp)
    sums, totals = np.empty(n_pairs, np.float32), np.empty(n_pairs, np.float32)
    for index in range(len(leaves)):
        node, depth = leaves[index], 0
        while node >= 0:
            ancestors[depth], node, depth = node, parents[node], depth + 1
        for level in range(1, depth + 1):
            node = ancestors[depth - level]
            if path[level] == node:
                continue
            path[level] = node
            for pair in range(n_pairs):
                sums[pair], totals[pair] = smoothing * means[level - 1, pair], smoothing
            for k in range(start[node], stop[node]):
                row = np.uintp(rows[k])
                weight = np.float32(weights[row])
                for pair in range(n_pairs):
                    term = weight * np.float32(signs[row, pair])
                    sums[pair] += term
                    totals[pair] += abs(term)
            for pair in range(n_pairs):
                means[level, pair] = sums[pair] / totals[pair]
        for pair in range(n_pairs):
            result[index, pair] = means[depth, pair]
    return result
