"""The predictor of a fitted MonotoneRegressor: a distribution over the target's bins."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from weka_ordinal.common.errors import InputError
from weka_ordinal.common.limits import make_batches
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.data.training_data import NumberPrediction
from weka_ordinal.ordinal.monotone.predictor import MonotonePredictor

MIN_MASS = 1e-300  # avoids a division by zero
_BATCH_SIZE = 16_384


@stored("regression.predictor")
@dataclass(frozen=True, eq=False)
class BinnedRegressionPredictor:
    """`classifier` gives the probability of each bin, which has a minimum, a mean and a maximum.

    Within a bin the density is uniform on either side of the mean, and has that mean. That shape is
    the same for every row, so the mean and each quantile are monotone wherever the classifier is.
    """

    classifier: MonotonePredictor
    minimums: np.ndarray
    means: np.ndarray
    maximums: np.ndarray

    def __post_init__(self) -> None:
        shapes = {self.minimums.shape, self.means.shape, self.maximums.shape}
        if shapes != {(self.classifier.decision.class_count,)}:
            raise ValueError("The predictor's arrays have inconsistent shapes.")

    def predict_encoded(self, criteria: EncodedRows) -> NumberPrediction:
        return NumberPrediction(self._map_batches(criteria, self._compute_means))

    def predict_quantiles(self, criteria: EncodedRows, q: Any) -> np.ndarray:
        """Return shape (rows,) for a number `q`, and (rows, len(q)) for a sequence."""
        levels = np.asarray(q)
        is_valid = levels.dtype.kind in "fiu" and levels.ndim <= 1 and levels.size
        if not (is_valid and ((levels > 0) & (levels < 1)).all()):
            raise InputError(f"q must be a number above 0 and below 1, or a list of them: {q!r}.")
        quantiles = self._map_batches(criteria, lambda p: self._compute_quantiles(p, levels))
        return quantiles if levels.ndim else quantiles[:, 0]

    def predict_summary(self, criteria: EncodedRows, levels: np.ndarray) -> np.ndarray:
        """Return each row's mean, followed by its quantiles at `levels`, from one pass."""
        return self._map_batches(
            criteria,
            lambda p: np.column_stack([self._compute_means(p), self._compute_quantiles(p, levels)]),
        )

    def build_segments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Describe the uniform segments, two for each bin.

        Return the matrix from the bins' probabilities to the segments', each segment's width, and
        the distance from the end of the previous segment, or from 0, to its start.
        """
        starts = np.column_stack([self.minimums, self.means]).ravel()
        ends = np.column_stack([self.means, self.maximums]).ravel()
        spans = self.maximums - self.minimums
        lower = np.divide(self.maximums - self.means, spans, np.ones(len(spans)), where=spans > 0)
        split = np.eye(len(spans)).repeat(2, axis=1) * np.column_stack([lower, 1 - lower]).ravel()
        return split, ends - starts, starts - np.append(0, ends[:-1])

    def _compute_means(self, probabilities: np.ndarray) -> np.ndarray:
        # Unlike a matrix product, this sum gives equal rows equal results at any index.
        return (probabilities * self.means).sum(axis=1)

    def _compute_quantiles(self, probabilities: np.ndarray, levels: np.ndarray) -> np.ndarray:
        split, widths, gaps = self.build_segments()
        masses = probabilities @ split
        below, masses = np.cumsum(masses, axis=1) - masses, np.maximum(masses, MIN_MASS)
        steps = (
            ((level - below) / masses).clip(0, 1) * widths + (below < level) * gaps
            for level in levels.flat
        )
        return np.column_stack([step.sum(axis=1) for step in steps])

    def _map_batches(
        self, criteria: EncodedRows, function: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Apply `function` to the bins' probabilities, in batches that bound the memory."""
        batches = map(criteria.take_rows, make_batches(len(criteria), _BATCH_SIZE))
        predict = self.classifier.predict_encoded
        return np.concatenate([function(predict(batch).probabilities) for batch in batches])
