"""The predictor of a fitted MonotoneClassifier: features, lookup tables, trees and links."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from weka_ordinal.algorithms.binning import Feature, FeatureEncoder
from weka_ordinal.algorithms.forest import Forest
from weka_ordinal.base.decision_rule import DecisionRule
from weka_ordinal.common.jit import kernel, map_in_threads, single_blas_thread
from weka_ordinal.common.limits import make_batches
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.data.training_data import ClassPrediction
from weka_ordinal.ordinal.monotone.dominance_estimate import DominanceEstimate
from weka_ordinal.ordinal.monotone.network import Network

_BATCH_SIZE = 4096


@stored("monotone.predictor")
@dataclass(frozen=True, eq=False)
class MonotonePredictor:
    """Each score is a sum of `tables[score, feature, code]` over the features, plus its trees.

    The first score is joint: it serves every boundary between classes. Any others are local: each
    serves the boundaries that `assign_scores` gives it. The link arrays have one row for the joint
    score and one for the local ones: P(y > k) = `noise_offset[k] + noise_scale[k] * logistic(score
    - thresholds[k])`. The local probabilities have the weight `boundary_weight`, a number or one
    for each boundary. They are sorted in decreasing order before and after that blend. Any
    `network`, and then any `dominance_estimate`, is blended into the result.
    """

    features: tuple[Feature, ...]
    tables: np.ndarray
    forest: Forest
    thresholds: np.ndarray
    noise_offset: np.ndarray
    noise_scale: np.ndarray
    boundary_weight: float | np.ndarray
    dominance_estimate: DominanceEstimate | None
    decision: DecisionRule
    network: Network | None = None

    def __post_init__(self) -> None:
        """Check the shapes, so that a modified model file cannot cause out-of-bounds reads."""
        n_scores, n_features, n_codes = self.tables.shape
        n_thresholds = len(self.decision.classes) - 1
        link_shapes = {self.thresholds.shape, self.noise_offset.shape, self.noise_scale.shape}
        is_valid = (
            n_features == len(self.features)
            and 1 <= n_scores <= 1 + n_thresholds
            and np.shape(self.boundary_weight) in ((), (n_thresholds,))
            and link_shapes == {(2, n_thresholds)}
            and all(0 <= getattr(f, "missing", 0) < len(f.values) <= n_codes for f in self.features)
            and self.forest.has_valid_indices(n_scores, n_features)
        )
        if is_valid and (estimate := self.dominance_estimate):
            n_points = len(estimate.points)
            arrays = estimate.points, estimate.signs, estimate.exceedance_probabilities
            shapes = tuple(array.shape for array in arrays)
            is_valid = shapes == ((n_points, n_features), (n_features,), (n_points, n_thresholds))
        if is_valid and self.network:
            is_valid = self.network.has_valid_shapes(n_features, n_codes, n_thresholds)
        if not is_valid:
            raise ValueError("The predictor's arrays have inconsistent shapes or indices.")

    def predict_encoded(self, criteria: EncodedRows) -> ClassPrediction:
        if len(criteria) <= _BATCH_SIZE:
            return self.decision.predict_encoded(self._predict_exceedance(criteria))
        batches = [criteria.take_rows(rows) for rows in make_batches(len(criteria), _BATCH_SIZE)]
        with single_blas_thread if self.network else nullcontext():
            above = np.concatenate(map_in_threads(self._predict_exceedance, batches))
        return self.decision.predict_encoded(above)

    @cached_property
    def _encoder(self) -> FeatureEncoder:
        return FeatureEncoder.from_features(self.features)

    def _predict_exceedance(self, criteria: EncodedRows) -> np.ndarray:
        codes = self._encoder.encode_values(criteria)
        scores = sum_tables(self.tables, codes)
        self.forest.add_leaf_values(scores, codes)
        link = self.thresholds, self.noise_offset, self.noise_scale
        above = apply_link(scores[:1], *(array[0] for array in link))
        if len(scores) > 1:
            local = sort_decreasing(apply_link(scores[1:], *(array[1] for array in link)))
            weight = self.boundary_weight
            above = sort_decreasing((1 - weight) * above + weight * local)
        if network := self.network:
            smooth = apply_link(network.compute_scores(codes), *network.link)
            above = (1 - network.weight) * above + network.weight * smooth
        estimate = self.dominance_estimate
        return estimate.blend_with(above, codes) if estimate else above


def assign_scores(n_boundaries: int, n_scores: int) -> np.ndarray:
    """Return the index of each boundary's score. A score serves consecutive boundaries.

    >>> assign_scores(7, 3)
    array([0, 0, 0, 1, 1, 2, 2])
    """
    return np.arange(n_boundaries) * n_scores // n_boundaries


def sort_decreasing(above: np.ndarray) -> np.ndarray:
    """Sort each row's P(y > k), since separate scores may cross. That preserves monotonicity."""
    return np.sort(above)[:, ::-1]


@kernel
def sum_tables(tables: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return each score's sum over the features, of shape (scores, rows)."""
    scores = np.zeros((len(tables), codes.shape[1]))
    for score in range(len(tables)):
        for feature in range(len(codes)):
            for row in range(codes.shape[1]):
                scores[score, row] += tables[score, feature, codes[feature, row]]
    return scores


@kernel
def apply_link(
    scores: np.ndarray, thresholds: np.ndarray, offset: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """Return P(y > k), of shape (rows, boundaries), with the scores of `assign_scores`."""
    above = np.empty((scores.shape[1], len(thresholds)))
    for k in range(len(thresholds)):
        index = k * len(scores) // len(thresholds)
        for row in range(len(above)):
            above[row, k] = offset[k] + scale[k] / (1 + np.exp(thresholds[k] - scores[index, row]))
    return above
