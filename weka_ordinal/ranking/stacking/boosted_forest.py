"""Bagged boosting of small-leaf trees, whose leaves hold means and never a row's ranking.

Fully grown trees fit fine detail, but their leaves are single rows. A few boosting stages reach a
similar resolution with at least `MIN_LEAF_ROWS` rows in every leaf.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from weka_ordinal.common.serializable import stored
from weka_ordinal.data.rankings.forms import get_label_pairs
from weka_ordinal.ranking.predictor import apply_in_threads
from weka_ordinal.ranking.trees.forest import FlatTrees
from weka_ordinal.ranking.trees.growing import LEAF, SplitParams, TreeArrays, TreeGrower

MIN_LEAF_ROWS = 5
_STEP = 1 / 63  # of the leaf values, which are stored as int8
_UNKNOWN_WEIGHT = 0.1  # an unknown target counts as a zero residual of this weight

type Stage = tuple[TreeArrays, np.ndarray]
"""A tree and its leaf values."""


@stored("ranking.boosted_forest")
@dataclass(frozen=True, eq=False)
class BoostedForest:
    """Predicts `means` (targets,) plus `scale` times the sum of a row's `leaf_values`.

    The targets are those of `TreeGrower`: pair signs, or Borda scores if there are many labels.
    """

    n_labels: int
    trees: FlatTrees
    leaf_values: np.ndarray
    means: np.ndarray
    scale: float

    @classmethod
    def from_bags(
        cls, n_labels: int, bags: Sequence[Sequence[Stage]], means: np.ndarray
    ) -> BoostedForest:
        trees, values = zip(*(stage for bag in bags for stage in bag), strict=True)
        leaf_values = np.concatenate(values)
        return cls(n_labels, FlatTrees.from_trees(trees), leaf_values, means, _STEP / len(bags))

    def compute_mean_signs(self, X: np.ndarray) -> np.ndarray:
        def sum_batch(batch: np.ndarray) -> np.ndarray:
            sums = np.zeros((len(batch), len(self.means)), np.int32)
            for leaves in self.trees.find_leaves(batch):
                sums += self.leaf_values.take(leaves, axis=0)
            return sums

        targets = self.means + self.scale * apply_in_threads(sum_batch, X)
        first, second = get_label_pairs(self.n_labels)
        return targets if len(self.means) == len(first) else targets[:, first] - targets[:, second]


def compute_target_means(grower: TreeGrower, weights: np.ndarray) -> np.ndarray:
    totals = weights @ grower.confidence
    return weights @ (grower.confidence * grower.targets) / np.where(totals > 0, totals, 1)


def boost_trees(
    grower: TreeGrower,
    means: np.ndarray,
    weights: np.ndarray,
    params: SplitParams,
    n_stages: int,
    seed: int,
    columns: Sequence[int] = (),
) -> list[Stage]:
    """Fit each tree to the residuals of the previous ones, on the rows with nonzero `weights`."""
    grower, stages = replace(grower, targets=grower.targets - means.astype(np.float32)), []
    params = params._replace(min_samples_leaf=MIN_LEAF_ROWS)
    for stage in range(n_stages):
        tree = grower.grow_tree(weights, params, seed + stage, columns)
        starts = tree.start[tree.column == LEAF]
        order = np.argsort(starts)
        sizes = np.diff(starts[order], append=len(tree.rows))
        row_weights = weights[tree.rows, None].astype(np.float32)
        confidence = grower.confidence[tree.rows]
        sums = np.add.reduceat(row_weights * confidence * grower.targets[tree.rows], starts[order])
        prior_weights = _UNKNOWN_WEIGHT * (1 - confidence)
        totals = np.add.reduceat(row_weights * (confidence + prior_weights), starts[order])
        values = (sums / (_STEP * totals + 1e-30)).round().clip(-127, 127).astype(np.int8)
        values[sizes < MIN_LEAF_ROWS] = 0  # the root of a smaller sample
        grower.targets[tree.rows] -= np.float32(_STEP) * values.repeat(sizes, axis=0)
        stages.append((tree, values[np.argsort(order)]))
    return stages
