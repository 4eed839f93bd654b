"""Instance-based label ranking: a model of the rankings of the nearest training rows."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.random import Generator

from weka_ordinal.algorithms.kd_tree import KDTree, Neighbors
from weka_ordinal.algorithms.scaling import DistanceScaler
from weka_ordinal.base.ranking_data import RankingTrainingData
from weka_ordinal.common.errors import check_choice
from weka_ordinal.common.limits import check_max_size
from weka_ordinal.common.validation import check_counts
from weka_ordinal.data.rankings.forms import to_pair_signs
from weka_ordinal.metrics.ranking import count_pairs
from weka_ordinal.ranking.base import Ranker
from weka_ordinal.ranking.features import check_scaled_size
from weka_ordinal.ranking.neighbors.predictor import NeighborsPredictor
from weka_ordinal.ranking.predictor import compute_borda_scores
from weka_ordinal.ranking.trees.forest import UniqueRankings
from weka_ordinal.splits.inner import make_inner_splits

_CANDIDATE_COUNTS = np.array([5, 7, 10, 15, 20, 30, 50, 80])
_MAX_NEIGHBORS, _MAX_ROTATED_COLUMNS = 1000, 100
_N_FOLDS, _TUNING_ROWS = 10, 500


class NeighborsRanker(Ranker):
    """Fits a Mallows or a Plackett–Luce model to the rankings of each row's nearest neighbors.

    Distances are Euclidean, on standardized columns. Unordered levels are at distance 1, and a
    missing number is replaced by its column's mean. The fitted model stores the training rows.

    Parameters
    ----------
    n_neighbors : int, optional
        By default, the count from 5 to 80 with the highest tau on held-out training rows.
    model : "mallows" or "plackett-luce"
        The modal ranking of the Mallows model is the weighted Borda count of the neighbors.
    weights : "dudani" or "uniform"
        Dudani's weights decrease linearly from the nearest neighbor to 0 at the farthest. Both
        weightings are multiplied by the training row's sample weight.
    ties : bool
        Learn from the ties in the training rankings, and predict ties.
    random_state : int or None
        Seeds the held-out rows.

    Attributes
    ----------
    n_neighbors_ : int

    References
    ----------
    W. Cheng, J. Hühn and E. Hüllermeier, "Decision tree and instance-based learning for label
    ranking", ICML 2009.

    W. Cheng, K. Dembczyński and E. Hüllermeier, "Label ranking methods based on the Plackett–Luce
    model", ICML 2010.

    Examples
    --------
    >>> X, Y = [[0], [1], [2], [8], [9]], [[1, 2, 3], [1, None, 2], [1, 2, 3], [3, 2, 1], [3, 2, 1]]
    >>> NeighborsRanker(3, model="plackett-luce").fit(X, Y).predict([[0], [9]]).tolist()
    [[1, 2, 3], [3, 2, 1]]
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        model: Literal["mallows", "plackett-luce"] = "mallows",
        weights: Literal["dudani", "uniform"] = "dudani",
        ties: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.model = model
        self.weights = weights
        self.ties = ties
        self.random_state = random_state

    @property
    def missing_rule(self) -> str:
        return "A missing number counts as the training mean, and a missing level as another level."

    def _fit_predictor(self, rows: RankingTrainingData) -> NeighborsPredictor:
        if self.n_neighbors is not None:
            check_counts(1, n_neighbors=self.n_neighbors)
            sizes = {"neighbors": (self.n_neighbors, _MAX_NEIGHBORS)}
            check_max_size("The ranker", sizes, "Decrease n_neighbors.")
        check_choice("model", self.model, ("mallows", "plackett-luce"))
        check_choice("weights", self.weights, ("dudani", "uniform"))
        check_scaled_size(rows.criteria.values)
        distance_scaler = DistanceScaler.fit(rows.criteria, rows.weights)
        rankings, ranking_ids = UniqueRankings.from_signs(rows.signs, rows.weights)
        points, rotation = distance_scaler.scale_rows(rows.criteria), None
        # Principal axes speed up the search, but rounding then breaks ties between equidistant
        # rows. That is harmless only if the farthest neighbor has zero weight.
        can_rotate = not distance_scaler.nominal.any() and points.shape[1] <= _MAX_ROTATED_COLUMNS
        if self.weights == "dudani" and can_rotate:
            rotation = np.linalg.eigh(points.T @ points)[1]
        predictor = NeighborsPredictor(
            n_labels=rows.n_labels,
            model=self.model,
            n_neighbors=int(_CANDIDATE_COUNTS[-1]),
            uses_dudani_weights=self.weights == "dudani",
            distance_scaler=distance_scaler,
            rotation=rotation,
            points=points if rotation is None else points @ rotation,
            ranking_ids=ranking_ids,
            weights=rows.weights / rows.weights.mean(),
            rankings=rankings,
        )
        rng = np.random.default_rng(self.random_state)
        count = self.n_neighbors or _tune_n_neighbors(predictor, rows, rng)
        self.n_neighbors_ = min(int(count), len(rows))
        return replace(predictor, n_neighbors=self.n_neighbors_)


def _tune_n_neighbors(model: NeighborsPredictor, rows: RankingTrainingData, rng: Generator) -> int:
    """Return the candidate count whose Borda count has the highest tau on held-out rows."""
    taus, n_remaining = np.zeros(len(_CANDIDATE_COUNTS)), _TUNING_ROWS
    splits = make_inner_splits(rows, rows.compute_tuning_clusters(), _N_FOLDS, rng)
    for train, fold in splits if rows.time is None else reversed(splits):  # the latest first
        if not n_remaining:
            break
        test = rng.permutation(fold)[:n_remaining]
        tree = KDTree.from_points(model.points[train], model.distance_scaler.nominal)
        indices, squares = tree.find_nearest(model.points[test], min(model.n_neighbors, len(train)))
        for index, k in enumerate(_CANDIDATE_COUNTS):
            means = model.compute_mean_signs(Neighbors(train[indices[:, :k]], squares[:, :k]))
            predicted = to_pair_signs(-compute_borda_scores(means))
            tau = count_pairs(rows.signs[test], predicted, rows.weights[test]).tau
            taus[index] += tau * rows.weights[test].sum()
        n_remaining -= len(test)
    return int(_CANDIDATE_COUNTS[taus.argmax()])
