"""The training points of a monotone k-NN, and the vote among those near a row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from weka_ordinal.algorithms.kd_tree import KDTree, Neighbors
from weka_ordinal.algorithms.scaling import DistanceScaler
from weka_ordinal.base.decision_rule import DecisionRule
from weka_ordinal.common.limits import make_batches
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.column import Column
from weka_ordinal.data.scale import DominanceScale
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.training_data import ClassPrediction
from weka_ordinal.dominance import reduce_above, reduce_below

_MAX_TIES = 32
_NEIGHBORS_PER_BATCH = 2**24


def to_encoded_rows(points: np.ndarray) -> EncodedRows:
    """Wrap scaled `points` as numeric columns, which a `DominanceScale` can encode."""
    return EncodedRows(Schema(tuple(Column(str(j)) for j in range(points.shape[1]))), points)


@stored("mknn.points")
@dataclass(frozen=True, eq=False)
class LabeledPoints:
    """Unique training rows, scaled by `scaler`, each with one class."""

    scaler: DistanceScaler
    directions: np.ndarray
    points: np.ndarray
    classes: np.ndarray

    @cached_property
    def _index(self) -> KDTree:
        return KDTree.from_points(self.points, self.scaler.nominal, self.classes)

    @cached_property
    def _dominance_codes(self) -> tuple[DominanceScale, np.ndarray]:
        return DominanceScale.fit(to_encoded_rows(self.points), self.directions)

    def find_neighbors(self, queries: np.ndarray, k: int, strict: bool = False) -> Neighbors:
        """Return the `k` nearest points whose class is in the range that dominance allows.

        With `strict`, a point that equals the query does not narrow that range.
        """
        (scale, codes), classes = self._dominance_codes, self.classes[:, None].astype(float)
        floor, ceiling = scale.find_bounding_codes(to_encoded_rows(queries))
        lowest = reduce_below(codes, classes, floor, "max", strict)
        highest = reduce_above(codes, classes, ceiling, "min", strict)
        ranges = np.sort(np.hstack([lowest, highest]))  # reversed only by monotonicity violations
        return self._index.find_nearest(queries, min(k, len(self.points)), _MAX_TIES, ranges)


def make_query_batches(n_rows: int, k: int) -> list[slice]:
    """Return slices of rows for which the indices of `k` neighbours fit in memory."""
    return make_batches(n_rows, _NEIGHBORS_PER_BATCH // (k + _MAX_TIES))


def sum_votes(neighbors: Neighbors, votes: np.ndarray, memberships: np.ndarray) -> np.ndarray:
    """Return the sum of the neighbours' class `memberships`, weighted by `votes`."""
    total = np.zeros((len(votes), memberships.shape[1]))
    for rows, weights in zip(neighbors.rows.T, votes.T, strict=True):
        if (is_valid := rows >= 0).any():
            total += (is_valid * weights)[:, None] * memberships[rows]
    return total


@stored("mknn.predictor")
@dataclass(frozen=True, eq=False)
class KNNPredictor:
    """Each training point's `weights`, and its `memberships` in the training classes.

    A vote is divided by the squared distance raised to `power`, which is 0 for a crisp vote.
    """

    training: LabeledPoints
    weights: np.ndarray
    memberships: np.ndarray
    n_neighbors: int
    power: float
    decision: DecisionRule

    def predict_encoded(self, criteria: EncodedRows) -> ClassPrediction:
        queries = self.training.scaler.scale_rows(criteria)
        total = np.empty((len(queries), self.memberships.shape[1]))
        for rows in make_query_batches(len(queries), self.n_neighbors):
            neighbors = self.training.find_neighbors(queries[rows], self.n_neighbors)
            squares = neighbors.squared_distances
            # A point at distance 0 would get all the weight, so it counts as the next nearest.
            nearest = squares.min(axis=1, keepdims=True, where=squares > 0, initial=1e300)
            closeness = (nearest / np.maximum(squares, nearest)) ** self.power
            votes = self.weights[neighbors.rows] * closeness
            total[rows] = sum_votes(neighbors, votes, self.memberships)
        tails = np.cumsum(total[:, ::-1], axis=1)[:, ::-1]
        above = (tails[:, 1:] / tails[:, :1]).round(12)  # rounding keeps ties exact
        return self.decision.predict_encoded(above)
