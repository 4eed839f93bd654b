"""The base class of the fitted rankers, and the predictor of rankings with ties."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from weka_ordinal.common.jit import kernel, map_in_threads, single_blas_thread
from weka_ordinal.common.limits import make_batches
from weka_ordinal.common.progress import track_progress
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.rankings.forms import (
    get_label_pairs,
    infer_label_count,
    orderings_of,
    rank_by_score,
    to_label_matrix,
    to_pair_signs,
)
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.data.training_data import RankingPrediction

_BATCH_CELLS = 2_000_000
_MIN_ROW_CELLS = 200  # for a row's leaves or neighbors, regardless of the number of labels


class PairPredictor(ABC):
    """Ranks `n_labels` labels by their summed probabilities of preceding each other label."""

    n_labels: int

    @abstractmethod
    def predict_pair_proba(self, criteria: EncodedRows) -> np.ndarray:
        """Return the probability (rows, pairs) that each pair's first label precedes its second."""

    def predict_positions(self, criteria: EncodedRows) -> np.ndarray:
        """Return the rankings of one batch of rows."""
        return rank_by_score(compute_borda_scores(self.predict_pair_proba(criteria) - 0.5))

    def predict_both_orders(self, criteria: EncodedRows) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities that each pair's first label wins, and that its second does."""
        probabilities = self.predict_pair_proba(criteria)
        return probabilities, 1 - probabilities

    def predict(self, criteria: EncodedRows) -> np.ndarray:
        return apply_in_batches(self.predict_positions, criteria, self.n_labels)

    def predict_proba(self, criteria: EncodedRows) -> np.ndarray:
        def predict_batch(batch: EncodedRows) -> np.ndarray:
            return to_label_matrix(*self.predict_both_orders(batch))

        return apply_in_batches(predict_batch, criteria, self.n_labels)

    def predict_encoded(self, criteria: EncodedRows) -> RankingPrediction:
        rankings = self.predict(criteria)
        return RankingPrediction(rankings, to_pair_signs(rankings))


@stored("ranking.tied")
@dataclass(frozen=True, eq=False)
class TiedPredictor(PairPredictor):
    """Predicts ties from two fits, which break training ties for a pair's first or second label.

    The difference between their probabilities for a pair is the probability of a tie.
    """

    n_labels: int
    first_wins: PairPredictor
    second_wins: PairPredictor

    def predict_pair_proba(self, criteria: EncodedRows) -> np.ndarray:
        return self.predict_both_orders(criteria)[0]

    def predict_both_orders(self, criteria: EncodedRows) -> tuple[np.ndarray, np.ndarray]:
        not_behind = self.first_wins.predict_pair_proba(criteria)
        ahead = self.second_wins.predict_pair_proba(criteria)
        middle = (not_behind + ahead) / 2  # used where the two fits contradict each other
        return np.minimum(ahead, middle), 1 - np.maximum(not_behind, middle)

    def predict_positions(self, criteria: EncodedRows) -> np.ndarray:
        ahead, behind = self.predict_both_orders(criteria)
        orderings = orderings_of(-compute_borda_scores(ahead - behind))
        return _choose_ties(orderings, to_label_matrix(ahead, behind))


def get_predictor(fitted: Any) -> Any:
    """Return the predictor of a built-in learner, or an external estimator unchanged."""
    return getattr(fitted, "predictor_", fitted)


def apply_in_batches(
    function: Callable[[EncodedRows], np.ndarray],
    criteria: EncodedRows,
    n_labels: int,
    n_members: int = 0,
) -> np.ndarray:
    """Apply `function` to batches of rows, so that working memory is independent of row count."""
    n_features = sum(len(column.levels or ()) + 1 for column in criteria.schema.columns)
    row_cells = n_labels**2 * (1 + n_members // 10) + n_features + _MIN_ROW_CELLS
    batch_size = max(1, _BATCH_CELLS // row_cells)
    with single_blas_thread:
        if len(criteria) <= batch_size:
            return function(criteria)
        batches = track_progress(make_batches(len(criteria), batch_size), "Ranking")
        return np.concatenate([function(criteria.take_rows(batch)) for batch in batches])


def apply_in_threads(
    function: Callable[[np.ndarray], np.ndarray], X: np.ndarray, batch_size: int = 2000
) -> np.ndarray:
    """Apply `function` to batches of the rows of `X` in a thread pool, and stack the results."""
    batches = [X[rows] for rows in make_batches(len(X), batch_size)]
    return np.vstack(map_in_threads(function, batches))


def compute_borda_scores(margins: np.ndarray) -> np.ndarray:
    """Sum `margins` (..., pairs), positive for a pair's first label, to scores (..., labels)."""
    return margins @ _build_incidence_matrix(infer_label_count(margins.shape[-1]))


@cache
def _build_incidence_matrix(n_labels: int) -> np.ndarray:
    """Return a matrix (pairs, labels) with +1 at a pair's first label and −1 at its second."""
    first, second = get_label_pairs(n_labels)
    return np.eye(n_labels)[first] - np.eye(n_labels)[second]


@kernel
def _choose_ties(orderings: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Split each ordering into runs of tied labels that maximize the expected tau_x.

    An ordered pair contributes P(ahead) − P(behind), and a tied pair contributes P(tie).
    """
    n_rows, n_labels = orderings.shape
    positions = np.empty((n_rows, n_labels), np.int64)
    gains, starts = np.zeros(n_labels + 1), np.zeros(n_labels + 1, np.intp)
    run_gain = np.empty(n_labels)  # of tying the labels from each index to `last`
    for row in range(n_rows):
        for last in range(n_labels):
            run_gain[last], with_last = 0.0, 0.0
            gains[last + 1], starts[last + 1] = gains[last], last
            for first in range(last - 1, -1, -1):
                with_last += 1 - 2 * probabilities[row, orderings[row, first], orderings[row, last]]
                run_gain[first] += with_last
                if gains[first] + run_gain[first] > gains[last + 1]:
                    gains[last + 1], starts[last + 1] = gains[first] + run_gain[first], first
        stop = n_labels
        while stop:
            for index in range(starts[stop], stop):
                positions[row, orderings[row, index]] = starts[stop] + 1
            stop = starts[stop]
    return positions
