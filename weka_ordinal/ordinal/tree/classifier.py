"""A decision tree whose predictions are monotone."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from weka_ordinal.algorithms.binning import FeatureEncoder, build_features
from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.base.decision_rule import DecisionRule
from weka_ordinal.common.limits import check_max_size
from weka_ordinal.common.validation import check_counts, check_fractions
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.schema import Order
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.measures.directions import infer_direction_sources
from weka_ordinal.ordinal.tree.growing import compute_leaf_order, grow_tree
from weka_ordinal.ordinal.tree.isotonic import fit_isotonic
from weka_ordinal.ordinal.tree.predictor import MonotoneTreePredictor

MAX_LEAVES, MAX_CLASSES, MAX_CELLS = 2_048, 100, 500_000_000
_SOURCE = "The table for a monotone tree"


class MonotoneTree(OrdinalEstimator):
    """A tree that splits by rank mutual information, and whose leaves are then made monotone.

    For two rows that are equal in the columns of direction 0 and have the same missing values: if
    one is at least as good in every other column, its predicted class is at least as high, and so
    is its probability of exceeding each class. `predict` returns the median class.

    Parameters
    ----------
    max_leaves : int
        Splits are made in order of gain, so a small value keeps the most important ones.
    min_samples_split : int
        A node with fewer rows is not split.
    min_gain : float
        A node whose best split has less rank mutual information is not split.
    quantile, costs
        The decision rule of `predict`, as in `MonotoneClassifier`.
    directions : int, sequence, mapping or "auto"
        +1, -1, or 0 for unconstrained. "auto", also the default for a column that a mapping omits,
        uses the more likely sign.
    order, class_order
        Levels by column, and the classes, from worst to best.

    Attributes
    ----------
    directions_ : int array of shape (columns,)
        The directions in which the model is guaranteed to be monotone.

    References
    ----------
    Hu, Q., Che, X., Zhang, L., Zhang, D., Guo, M. and Yu, D. (2012). Rank entropy-based decision
    trees for monotonic classification. IEEE Transactions on Knowledge and Data Engineering 24,
    2052-2064.

    van de Kamp, R., Feelders, A. and Barile, N. (2009). Isotonic classification trees. Advances in
    Intelligent Data Analysis VIII, 405-416.

    Examples
    --------
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 0, 1, 1, 1]
    >>> MonotoneTree(directions=1).fit(X, y).predict([[3.4], [3.6]])
    array([0, 1])
    """

    predictor_: MonotoneTreePredictor
    is_monotone = True
    missing_rule = "A missing value counts as its column's median, and a split may test for it."

    def __init__(
        self,
        max_leaves: int = 256,
        *,
        min_samples_split: int = 4,
        min_gain: float = 0.01,
        quantile: float = 0.5,
        costs: Any = None,
        directions: Directions = "auto",
        order: Order | None = None,
        class_order: Sequence[Any] | None = None,
    ) -> None:
        self.max_leaves = max_leaves
        self.min_samples_split = min_samples_split
        self.min_gain = min_gain
        self.quantile = quantile
        self.costs = costs
        self.directions = directions
        self.order = order
        self.class_order = class_order

    def _fit(self, data: TrainingData) -> None:
        check_counts(1, max_leaves=self.max_leaves, min_samples_split=self.min_samples_split)
        check_fractions(min_gain=self.min_gain)
        decision = DecisionRule.fit(data, self.quantile, self.costs)
        data = data if data.weights.all() else data.take_rows(data.weights > 0)
        criteria, weights = data.criteria, data.weights
        classes, y = np.unique(data.y, return_inverse=True)
        check_max_size("This tree", {"leaves": (self.max_leaves, MAX_LEAVES)}, "Lower max_leaves.")
        check_max_size(_SOURCE, {"classes": (len(classes), MAX_CLASSES)}, "Merge adjacent classes.")
        self.direction_sources_ = infer_direction_sources(criteria, data.y, weights, default="auto")
        self.directions_ = np.array([source.direction for source in self.direction_sources_])
        features = build_features(criteria, self.directions_)
        n_cells, hint = len(features) * len(y), "Use fewer rows, columns or unordered levels."
        check_max_size(_SOURCE, {"cells": (n_cells, MAX_CELLS)}, hint)
        codes = FeatureEncoder.from_features(features).encode_values(criteria)
        is_increasing = np.array([feature.is_increasing for feature in features], dtype=bool)
        limits = self.max_leaves, self.min_samples_split, self.min_gain
        nodes = grow_tree(codes, is_increasing, y, weights, *limits).list_preorder()

        leaves = [node for node in nodes if not node.children]
        totals = np.array([np.bincount(y[n.rows], weights[n.rows], len(classes)) for n in leaves])
        tails = np.cumsum(totals[:, ::-1], axis=1)[:, ::-1]
        precedes = compute_leaf_order(leaves, is_increasing)
        above = fit_isotonic(precedes, tails[:, 1:] / tails[:, :1], tails[:, 0])
        ids = {node: index for index, node in enumerate(nodes)}
        used = sorted({node.feature for node in nodes if node.children} or {0})
        self.predictor_ = MonotoneTreePredictor(
            features=tuple(features[index] for index in used),
            feature=np.searchsorted(used, [node.feature for node in nodes]),
            code=np.array([node.code for node in nodes]),
            right_child=np.array([ids[node.children[1]] if node.children else 0 for node in nodes]),
            exceedance_probabilities=np.minimum.accumulate(above.clip(0, 1), axis=1),
            totals=totals,
            decision=decision,
        )

    @property
    def model_size_(self) -> int:
        """The number of leaves."""
        return int((self.predictor_.right_child == 0).sum())

    def summary(self) -> str:
        """Return the tree as text. A subtree that predicts one class takes one line.

        Returns
        -------
        str
        """
        return self._format_summary()
