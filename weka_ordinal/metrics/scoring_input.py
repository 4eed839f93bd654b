"""The input of every score: test rows, their predictions, and shared intermediate results."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from weka_ordinal.data.rankings.consensus import compute_consensus
from weka_ordinal.data.rankings.forms import to_label_matrix, to_pair_signs
from weka_ordinal.data.scale import DominanceScale
from weka_ordinal.data.training_data import ClassPrediction, RankingPrediction, TrainingData
from weka_ordinal.dominance import count_dominance_pairs
from weka_ordinal.metrics import ordinal
from weka_ordinal.metrics.ranking import PairCounts, count_pairs


@dataclass(frozen=True, eq=False)
class ScoringInput:
    """Test rows, their predictions, and the `directions` by which monotonicity is measured."""

    data: TrainingData
    prediction: Any
    directions: np.ndarray | None = None

    @cached_property
    def classified(self) -> ScoringInput:
        """The rows that got a prediction. A Weka learner may leave a row unclassified, as -1."""
        prediction = self.prediction
        if not isinstance(prediction, ClassPrediction) or (mask := prediction.codes >= 0).all():
            return self
        return self.take_rows(mask)

    @cached_property
    def unclassified_weight(self) -> float:
        return float(self.data.weights[self.prediction.codes < 0].sum())

    @cached_property
    def confusion(self) -> np.ndarray:
        if self.classified is not self:
            return self.classified.confusion
        y, weights, n_classes = self.data.y, self.data.weights, len(self.data.target_type)
        row_weights = None if (weights == 1).all() else weights  # None gives integer counts
        return ordinal.compute_confusion_matrix(y, self.prediction.codes, n_classes, row_weights)

    @cached_property
    def by_class(self) -> dict[str, np.ndarray]:
        y, weights = self.data.y, self.data.weights
        areas = ordinal.compute_curve_areas(y, self.prediction.probabilities, weights)
        return ordinal.compute_class_rates(self.confusion) | areas

    @cached_property
    def violation_rates(self) -> dict[str, float]:
        """The non-monotonicity of the predicted classes, among the complete rows."""
        criteria = self.data.criteria
        complete = criteria.get_complete_mask() & (self.prediction.codes >= 0)
        if self.directions is None or (n_rows := int(complete.sum())) < 2:
            return dict.fromkeys(("non_monotone_share", "nmi1", "nmi2"), np.nan)
        codes = DominanceScale.fit(criteria.take_rows(complete), self.directions)[1]
        counts = count_dominance_pairs(codes, self.prediction.codes[complete])
        return {
            "non_monotone_share": ordinal.divide_or_nan(counts.violating, counts.comparable),
            "nmi1": 2 * counts.violating / (n_rows * (n_rows - 1)),
            "nmi2": np.mean((counts.n_violations_below > 0) | counts.has_violation_above),
        }

    @cached_property
    def true_signs(self) -> np.ndarray:
        return to_pair_signs(self.data.y)

    @cached_property
    def pairs(self) -> PairCounts:
        return count_pairs(self.true_signs, self.prediction.signs, self.data.weights)

    @property
    def consensus_tau(self) -> float:
        """Kendall's tau of predicting the consensus of these rows' rankings for each of them."""
        signs = to_pair_signs(compute_consensus(self.data.y, self.data.weights)[None])
        return count_pairs(self.true_signs, signs, self.data.weights).tau

    @property
    def predicted(self) -> np.ndarray:
        """The class codes, the positions, or the partial orders of a ranker that can abstain."""
        if not isinstance(self.prediction, RankingPrediction) or self.prediction.votes is None:
            return self.prediction[0]
        return to_label_matrix(self.prediction.signs > 0, self.prediction.signs < 0)

    def take_rows(self, rows: np.ndarray) -> ScoringInput:
        prediction = type(self.prediction)._make(
            x if x is None else x[rows] for x in self.prediction
        )
        return ScoringInput(self.data.take_rows(rows), prediction, self.directions)

    def compute_mean(self, values: np.ndarray) -> float:
        return float(ordinal.divide_or_nan(self.data.weights @ values, self.data.weights.sum()))
