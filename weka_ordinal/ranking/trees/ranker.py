"""A label ranking tree, or a forest of them."""

import math
from typing import Any, cast

import numpy as np

from weka_ordinal.base.ranking_data import RankingTrainingData
from weka_ordinal.common.errors import format_count
from weka_ordinal.common.jit import get_thread_count, map_in_threads
from weka_ordinal.common.limits import check_max_size, make_batches
from weka_ordinal.common.progress import track_progress
from weka_ordinal.common.validation import check_counts
from weka_ordinal.ranking.base import Ranker
from weka_ordinal.ranking.features import standardize_features
from weka_ordinal.ranking.predictor import TiedPredictor
from weka_ordinal.ranking.trees.forest import FlatTrees
from weka_ordinal.ranking.trees.growing import SplitParams, TreeArrays, TreeGrower
from weka_ordinal.ranking.trees.predictor import MallowsTreePredictor, fit_leaf_models

_N_BINS = 256
# Limits for all trees together: about one gigabyte, and ten minutes on one core.
_MAX_TREE_ROWS, _MAX_WORK = 20_000_000, 100_000_000_000
_CELL_COST = 80  # of evaluating a column, relative to the cost of one pair of labels
_TREE_SMOOTHING, _FOREST_SMOOTHING = 1.0, 0.1  # in rows; a forest also smooths by averaging


class TreeRanker(Ranker):
    """A decision tree with a Mallows model in each leaf, or a random forest of such trees.

    Each split minimizes the mean Kendall distance between the rankings within a child, which
    maximizes the concentration of a Mallows model. With more than 12 labels, it compares Borda
    scores instead. A forest averages the probabilities of its trees.

    Parameters
    ----------
    n_trees : int
        With more than one, each tree is grown on a bootstrap sample.
    max_depth : int, optional
    min_samples_leaf : int
    max_features : int, optional
        The number of random columns evaluated per split, counting each level of a nominal column.
        By default, all columns for one tree and a third for a forest.
    ties : bool
        Learn from the ties in the training rankings, and predict ties.
    random_state : int or None
        Seeds the samples, the columns and the choice between equal splits.

    References
    ----------
    W. Cheng, J. Hühn and E. Hüllermeier, "Decision tree and instance-based learning for label
    ranking", ICML 2009.

    Examples
    --------
    >>> X, Y = [[0], [1], [8], [9]], [[1, 2, 3], [1, 2, 3], [3, 2, 1], [3, None, 1]]
    >>> TreeRanker().fit(X, Y).predict([[4], [5]]).tolist()
    [[1, 2, 3], [3, 2, 1]]
    """

    def __init__(
        self,
        n_trees: int = 1,
        *,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        max_features: int | None = None,
        ties: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_trees = n_trees
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.ties = ties
        self.random_state = random_state

    @property
    def model_size_(self) -> int:
        """The number of leaves of all trees, in both fits of a ranker that predicts ties."""
        fits = [self.predictor_]
        if isinstance(tied := self.predictor_, TiedPredictor):
            fits = [tied.first_wins, tied.second_wins]
        return sum(len(cast(MallowsTreePredictor, fit).dispersions) for fit in fits)

    def _fit_predictor(self, rows: RankingTrainingData) -> MallowsTreePredictor:
        scaler, X = standardize_features(rows.criteria, rows.weights, keep_order=True)
        params = self._build_split_params(len(X), X.shape[1], rows.signs.shape[1])
        signs, row_weights = np.ascontiguousarray(rows.signs), rows.weights / rows.weights.mean()
        grower, is_forest = TreeGrower.from_signs(X, signs), self.n_trees > 1
        smoothing = _FOREST_SMOOTHING if is_forest else _TREE_SMOOTHING

        def fit_tree(seed: int) -> tuple[TreeArrays, np.ndarray, np.ndarray]:
            weights = row_weights
            if is_forest:
                draws = np.random.default_rng(seed).integers(len(X), size=len(X))
                weights = row_weights * np.bincount(draws, minlength=len(X))
            tree = grower.grow_tree(weights, params, seed)
            return tree, *fit_leaf_models(tree, signs, weights, smoothing)

        seeds = np.random.default_rng(self.random_state).integers(2**31, size=self.n_trees)
        rounds = track_progress(make_batches(self.n_trees, 2 * get_thread_count()), "Growing trees")
        fits = [fit for batch in rounds for fit in map_in_threads(fit_tree, seeds[batch])]
        trees, *leaf_models = zip(*fits, strict=True)
        leaves = map(np.concatenate, leaf_models)
        return MallowsTreePredictor(rows.n_labels, scaler, FlatTrees.from_trees(trees), *leaves)

    def _build_split_params(self, n_rows: int, n_columns: int, n_pairs: int) -> SplitParams:
        check_counts(1, n_trees=self.n_trees, min_samples_leaf=self.min_samples_leaf)
        default = n_columns if self.n_trees == 1 else math.ceil(n_columns / 3)
        max_features = default if self.max_features is None else self.max_features
        depth = n_rows if self.max_depth is None else self.max_depth
        check_counts(1, max_features=max_features, max_depth=depth)
        row_cost = min(max_features, n_columns) * _CELL_COST + n_pairs
        max_rows = min(_MAX_TREE_ROWS, _MAX_WORK // row_cost) // self.n_trees
        source = f"The table for {format_count(self.n_trees, 'tree')} of this shape"
        hint = "Decrease n_trees, or use fewer rows, columns or labels."
        check_max_size(source, {"rows": (n_rows, max_rows)}, hint)
        return SplitParams(max_features, _N_BINS, self.min_samples_leaf, depth)
