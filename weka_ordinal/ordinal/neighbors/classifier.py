"""k nearest neighbours, restricted to the classes that dominance allows."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from weka_ordinal.algorithms.scaling import DistanceScaler
from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.base.decision_rule import DecisionRule
from weka_ordinal.common.errors import InputError
from weka_ordinal.common.limits import check_max_size
from weka_ordinal.common.validation import check_counts, check_fractions
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.scale import DominanceScale
from weka_ordinal.data.schema import Order
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.dominance import find_unique_rows
from weka_ordinal.measures.directions import infer_direction_sources
from weka_ordinal.measures.optimal import find_nearest_monotone_labels
from weka_ordinal.ordinal.neighbors.predictor import (
    KNNPredictor,
    LabeledPoints,
    make_query_batches,
    sum_votes,
    to_encoded_rows,
)

_CRISP_NEIGHBORS, _FUZZY_NEIGHBORS, _MEMBERSHIP_NEIGHBORS = 5, 9, 5
MAX_NEIGHBORS, MAX_POINTS, MAX_COLUMNS = 1_000, 200_000, 5_000
MAX_MEMBERSHIPS, MAX_DIFFERENCES = 50_000_000, 4e11


class MonotoneKNN(OrdinalEstimator):
    """The k nearest neighbours among those whose class dominance allows: MkNN, or MonFkNN if fuzzy.

    A row's range runs from the highest class at or below it to the lowest at or above it. The
    nearest training points in that range vote, and `predict` returns the median. Equal rows are one
    point with their total weight, and all points tied with the k-th neighbour vote. Distances are
    Euclidean, in standard deviations.

    Despite the name, the model is not monotone: predictions for two new rows may violate dominance.

    Parameters
    ----------
    n_neighbors : int, optional
        The default is 5, or 9 if `fuzzy`.
    fuzzy : bool
        Vote with class memberships, and give nearer points more weight.
    fuzziness : float above 1
        The exponent m: a fuzzy vote has the weight distance ** (-2 / (m - 1)).
    own_share : float in [0, 1]
        The membership that a single-class point keeps in its class if `fuzzy`. The rest comes from
        the classes of its five nearest neighbours in range.
    relabel : bool
        Take the ranges from the nearest monotone classes, by absolute loss. Otherwise each point
        has its median class.
    quantile, costs
        The decision rule of `predict`, as in `MonotoneClassifier`.
    directions : int, sequence, mapping or "auto"
        +1, -1 or 0. "auto", also the default for a column that a mapping omits, uses the more
        likely sign.
    order, class_order
        Levels by column, and the classes, from worst to best.

    Attributes
    ----------
    directions_ : int array of shape (columns,)

    References
    ----------
    Duivesteijn, W. and Feelders, A. (2008). Nearest neighbour classification with monotonicity
    constraints. ECML PKDD, 301-316.

    González, S., García, S., Li, S.-T., John, R. and Herrera, F. (2021). Fuzzy k-nearest neighbors
    with monotonicity constraints: moving towards the robustness of monotonic noise.
    Neurocomputing 439, 106-121.

    Examples
    --------
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 2, 1, 1, 2]
    >>> MonotoneKNN(directions=1).fit(X, y).predict([[0], [3], [7]])
    array([0, 1, 2])
    """

    predictor_: KNNPredictor
    missing_rule = "A missing value counts as its column's mean, or as an extra level if unordered."

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        fuzzy: bool = False,
        fuzziness: float = 2.0,
        own_share: float = 0.5,
        relabel: bool = True,
        quantile: float = 0.5,
        costs: Any = None,
        directions: Directions = "auto",
        order: Order | None = None,
        class_order: Sequence[Any] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.fuzzy = fuzzy
        self.fuzziness = fuzziness
        self.own_share = own_share
        self.relabel = relabel
        self.quantile = quantile
        self.costs = costs
        self.directions = directions
        self.order = order
        self.class_order = class_order

    def _fit(self, data: TrainingData) -> None:
        k = self._validate_parameters()
        decision = DecisionRule.fit(data, self.quantile, self.costs)
        data = data if data.weights.all() else data.take_rows(data.weights > 0)
        criteria, weights = data.criteria, data.weights
        observed, y = np.unique(data.y, return_inverse=True)
        scaler, n_classes = DistanceScaler.fit(criteria, weights), len(observed)
        rows, n_columns = to_encoded_rows(scaler.scale_rows(criteria)), len(scaler.means)
        _check_size(rows.values, n_classes)
        point = find_unique_rows(DominanceScale.fit(rows, np.ones(n_columns, dtype=int))[1])[1]
        shape = int(point.max()) + 1, n_classes
        self.direction_sources_ = infer_direction_sources(criteria, data.y, weights, default="auto")
        self.directions_ = np.array([source.direction for source in self.direction_sources_])

        points = np.empty((shape[0], n_columns))
        points[point] = rows.values
        totals = np.bincount(point * n_classes + y, weights, np.prod(shape)).reshape(shape)
        fractions = totals / totals.sum(axis=1, keepdims=True)
        classes = (np.cumsum(fractions, axis=1) < 0.5 - 1e-9).sum(axis=1)
        if self.relabel:
            codes = DominanceScale.fit(rows, self.directions_)[1]
            classes[point] = find_nearest_monotone_labels(codes, y, weights, "absolute")
        training = LabeledPoints(scaler, self.directions_.copy(), points, classes)
        if self.fuzzy:
            memberships, power = self._fuzzify_labels(training, fractions), 1 / (self.fuzziness - 1)
        else:
            memberships, power = np.eye(n_classes)[classes], 0.0
        point_weights = totals.sum(axis=1)
        self.predictor_ = KNNPredictor(training, point_weights, memberships, k, power, decision)

    def _validate_parameters(self) -> int:
        default = _FUZZY_NEIGHBORS if self.fuzzy else _CRISP_NEIGHBORS
        k = default if self.n_neighbors is None else self.n_neighbors
        check_counts(1, n_neighbors=k)
        check_fractions(own_share=self.own_share)
        check_max_size("This k-NN", {"neighbours": (k, MAX_NEIGHBORS)}, "Lower n_neighbors.")
        if not (isinstance(self.fuzziness, Real) and self.fuzziness > 1):
            raise InputError(f"fuzziness must be a number above 1, not {self.fuzziness!r}.")
        return int(k)

    def _fuzzify_labels(self, training: LabeledPoints, fractions: np.ndarray) -> np.ndarray:
        """Mix the class `fractions` of each single-class point with its neighbours' classes."""
        crisp = np.flatnonzero((fractions > 0).sum(axis=1) == 1)
        one_hot, k = np.eye(fractions.shape[1])[training.classes], _MEMBERSHIP_NEIGHBORS + 1
        for batch in make_query_batches(len(crisp), k):
            rows = crisp[batch]
            neighbors = training.find_neighbors(training.points[rows], k, strict=True)
            votes = sum_votes(neighbors, neighbors.rows != rows[:, None], one_hot)
            totals = votes.sum(axis=1, keepdims=True)
            votes = np.divide(votes, totals, out=fractions[rows], where=totals > 0)
            fractions[rows] = self.own_share * fractions[rows] + (1 - self.own_share) * votes
        return fractions


def _check_size(rows: np.ndarray, n_classes: int) -> None:
    """Limit the size, since with many columns a search compares nearly all pairs of points."""
    n_columns = rows.shape[1]
    max_by_time = int(np.sqrt(MAX_DIFFERENCES / n_columns))
    max_points = min(MAX_POINTS, MAX_MEMBERSHIPS // n_classes, max_by_time)
    source = f"The table for a monotone k-NN, of {n_columns:,} columns and {n_classes:,} classes,"
    check_max_size(source, {"columns": (n_columns, MAX_COLUMNS)}, "Use fewer of them.")
    factors = np.random.default_rng(0).random((n_columns,))
    keys = sum(column * factor for column, factor in zip(rows.T, factors, strict=True))
    n_points = len(np.unique(keys))  # much faster than sorting the rows
    sizes = {"distinct rows": (n_points, max_points)}
    check_max_size(source, sizes, "Use a sample, or the learner `monotone`.")
