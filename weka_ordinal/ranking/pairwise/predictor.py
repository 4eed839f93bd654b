"""The predictor of `PairwiseRanker`: one binary model for each pair of labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from weka_ordinal.common.serializable import stored
from weka_ordinal.data.rankings.forms import rank_by_score
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.ranking.features import expand_levels
from weka_ordinal.ranking.logistic import PairLogistics, expit_inplace
from weka_ordinal.ranking.predictor import PairPredictor, compute_borda_scores


@stored("ranking.pair_classifiers")
@dataclass(frozen=True, eq=False)
class PairClassifiers:
    """A fitted classifier or a constant probability for each pair, and their input `schema`.

    `fill_values` replace each column's missing values; NaN leaves them missing.
    """

    models: tuple[Any, ...]
    schema: Schema
    fill_values: np.ndarray

    def predict_pair_proba(self, criteria: EncodedRows) -> np.ndarray:
        """Return the probability (rows, pairs) that each pair's first label precedes its second."""
        rows = self.prepare_rows(criteria)
        proba = np.empty((len(rows), len(self.models)))
        for pair, model in enumerate(self.models if len(rows) else ()):
            if isinstance(model, float):
                proba[:, pair] = model
            else:
                codes, probabilities, _ = model.predict_encoded(rows)
                proba[:, pair] = np.where(codes < 0, 0.5, probabilities[:, 1])  # -1: unclassified
        return proba

    def prepare_rows(self, criteria: EncodedRows) -> EncodedRows:
        filled = np.where(np.isnan(criteria.values), self.fill_values, criteria.values)
        return EncodedRows(self.schema, filled, criteria.code_numbers)


@stored("ranking.pair_models")
@dataclass(frozen=True, eq=False)
class PairwisePredictor(PairPredictor):
    """Ranks labels by the pairs' votes. With `binary_voting`, a pair's winner gets its whole vote.

    If `models` is a stack of logistic fits, every result has an extra leading axis.
    """

    n_labels: int
    models: PairLogistics | PairClassifiers
    binary_voting: bool

    def predict_pair_proba(self, criteria: EncodedRows) -> np.ndarray:
        if isinstance(self.models, PairLogistics):
            return expit_inplace(self.models.predict_logits(expand_levels(criteria)))
        return self.models.predict_pair_proba(criteria)

    def predict_positions(self, criteria: EncodedRows) -> np.ndarray:
        margins = self.predict_pair_proba(criteria) - 0.5
        votes = np.sign(margins) / 2 if self.binary_voting else margins
        return rank_by_score(compute_borda_scores(votes))
