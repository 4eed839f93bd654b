"""Selection of the lowest threshold whose error rate is certified on held-out rows.

The method is learn-then-test. For each threshold, the null hypothesis is that more than `max_error`
of the predicted pairs are wrong: the weighted loss, wrong − max_error · predicted, has a positive
mean. Clusters are independent, but the rows and pairs within one are not, so the test is a betting
martingale with one bet per cluster. Under the null hypothesis, its wealth ever reaches 1/δ with
probability at most δ (Ville's inequality).

The wealth must stay non-negative, so bets are scaled by the maximum possible cluster weight. The
held-out clusters cannot provide that maximum: they pass most easily when they lack heavy clusters.

Thresholds are tested in decreasing order by the fallback procedure: a few start with a fraction of
δ, and each that passes adds its level to the next. The family-wise error rate is at most δ.

This is exact for one ranker and unseen clusters, and approximate for pooled cross-validation folds
and for periods of time.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from weka_ordinal.base.calibration import CalibrationSet
from weka_ordinal.base.ranking_data import RankingTrainingData
from weka_ordinal.common.errors import InputError, format_count, format_option
from weka_ordinal.common.messages import Message
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.metrics.ranking import PairCounts, count_pairs
from weka_ordinal.ranking.partial_orders import Support, compute_min_votes

# The initial fractions of δ, keyed by (1 − threshold) / max_error. A calibrated ranker has the
# strongest evidence at threshold 1 − max_error. The higher thresholds suit overconfident rankers.
_DELTA_FRACTIONS = {1e-4: 0.05, 1e-2: 0.05, 1e-1: 0.1, 1.0: 0.8}
_THRESHOLD_GAPS = np.geomspace(1e-6, 0.5, 160)  # the candidate values of 1 − threshold


@dataclass(frozen=True)
class Calibration:
    """The result of calibration. `threshold` is None if no threshold is certified.

    `pair_error` and `completeness` are measured on the held-out `rows`, which form `units`
    independent clusters: a group counts once, as do duplicates of a row. If `folds` exceeds 1,
    they were held out in turn. `reason` states the guarantee, or why there is none. `is_forward`
    is true if they were predicted from earlier rows only.
    """

    threshold: float | None
    rows: int
    units: int
    folds: int
    pair_error: float
    completeness: float
    reason: str
    is_forward: bool = False


def compute_min_rows(max_error: float, confidence: float) -> int:
    """Return the number of held-out rows that certifies `max_error` if no pair is wrong.

    >>> compute_min_rows(0.02, 0.9)
    128
    """
    return math.ceil(-math.log(_DELTA_FRACTIONS[1.0] * (1 - confidence)) / math.log1p(max_error))


class MaxClusterWeight(NamedTuple):
    """The maximum `weight` of a cluster, and the mean cluster weight as a fraction of it."""

    weight: float
    mean_fraction: float


def find_max_cluster_weight(rows: RankingTrainingData, specified: float | None) -> MaxClusterWeight:
    """Return the user's `specified` maximum, or else the maximum over all training `rows`."""
    cluster_ids = rows.compute_cluster_ids()
    weights = np.bincount(cluster_ids, _deduplicate_weights(rows, cluster_ids))
    if specified is not None and specified < weights.max() * (1 - 1e-9):
        raise InputError(
            f"max_weight is {specified:g}, but a training row or group weighs {weights.max():g}."
        )
    max_weight = specified or weights.max()
    return MaxClusterWeight(max_weight, weights.mean() / max_weight)


def calibrate_threshold(
    holdout: CalibrationSet,
    voters: int,
    bound: MaxClusterWeight,
    max_error: float,
    confidence: float,
) -> Calibration:
    """Find the lowest certified threshold. `holdout.predictions` holds `Support.votes`."""
    rows, cluster_ids = RankingTrainingData.from_training_data(holdout.data), holdout.cluster_ids
    support, weights = Support(holdout.predictions, voters), _deduplicate_weights(rows, cluster_ids)
    scaled, n_clusters = weights / bound.weight, int(cluster_ids.max(initial=-1)) + 1
    bet_fractions = _compute_bet_fractions(np.bincount(cluster_ids, scaled), max_error, confidence)

    def convert_gap_to_votes(gap: float) -> int:
        return compute_min_votes(max(1 - gap, np.nextafter(0.5, 1)), voters)

    def count_outcomes(min_votes: int) -> PairCounts:
        return count_pairs(rows.signs, support.compute_signs(min_votes / voters), weights)

    def passes_test(counts: PairCounts, delta: float) -> bool:
        predicted = counts.concordant + counts.discordant
        losses = (counts.discordant - max_error * predicted) / counts.ordered
        bets = bet_fractions * np.bincount(cluster_ids, losses * scaled)
        rejects = np.log1p(-bets).cumsum().max(initial=0) >= -math.log(delta)
        # Duplicates may reflect a frequent input, so max_error must also hold with them counted.
        return rejects and (losses @ rows.weights <= 0 or np.array_equal(weights, rows.weights))

    deltas: dict[int, float] = defaultdict(float)
    for multiple, fraction in _DELTA_FRACTIONS.items():
        deltas[convert_gap_to_votes(multiple * max_error)] += fraction * (1 - confidence)
    delta, lowest = 0.0, None
    for votes in sorted({*deltas, *map(convert_gap_to_votes, _THRESHOLD_GAPS)}, reverse=True):
        if (delta := delta + deltas.get(votes, 0)) and passes_test(count_outcomes(votes), delta):
            lowest = votes
        else:
            delta = 0.0
    guarantee = f"at most {100 * max_error:g}% of the predicted pairs are wrong"
    guarantee += f", with confidence {confidence:g}"
    sizes = len(rows), n_clusters, holdout.folds
    if lowest is None:
        counts = count_outcomes(min(deltas))._replace(weights=rows.weights)
        min_rows = math.ceil(compute_min_rows(max_error, confidence) / bound.mean_fraction)
        reason = f"The ranker abstains on every pair, as it cannot show that {guarantee}. "
        reason = Message(reason, _format_failure(counts, n_clusters, min_rows, bound.mean_fraction))
        return Calibration(None, *sizes, np.nan, 0.0, reason, holdout.is_forward)
    counts, threshold = count_outcomes(lowest), lowest / voters
    method = "By cross-validation" if holdout.folds > 1 else "By held-out rows"
    reason = f"{method}, at threshold {threshold:.4g} {guarantee}."
    if holdout.is_forward:
        reason = (
            f"Calibrated forward in time: at threshold {threshold:.4g}, {counts.pair_error:.2%} of "
            f"the pairs predicted for later rows were wrong. With no more drift, {guarantee}."
        )
    return Calibration(
        threshold, *sizes, counts.pair_error, counts.completeness, reason, holdout.is_forward
    )


def _deduplicate_weights(rows: RankingTrainingData, cluster_ids: np.ndarray) -> np.ndarray:
    """Return the row weights, divided by the row's number of exact duplicates in its cluster."""
    if not len(rows):
        return rows.weights
    ungrouped = TrainingData(rows.criteria, rows.y, rows.target_type, rows.weights)
    keys = ungrouped.compute_cluster_ids() * (cluster_ids.max() + 1) + cluster_ids
    copies = np.unique(keys, return_inverse=True)[1]
    return rows.weights / np.bincount(copies)[copies]


def _compute_bet_fractions(weights: np.ndarray, max_error: float, confidence: float) -> np.ndarray:
    """Return the fraction of wealth to bet at each step on a cluster of maximum weight.

    It is optimal for the largest possible variance of the loss, estimated from earlier clusters.
    """
    mean_weights = (1 + np.cumsum(weights) - weights) / np.arange(1, len(weights) + 1)
    variances = len(weights) * mean_weights * max_error
    return np.minimum(1, np.sqrt(-2 * math.log(1 - confidence) / variances))


def _format_failure(
    counts: PairCounts, n_clusters: int, min_rows: int, mean_fraction: float
) -> str:
    n_rows, option = len(counts.ordered), format_option("max_error")
    if n_clusters < min_rows:
        reason = f"That needs at least {min_rows:,} held-out rows, and it has {n_clusters:,}"
        reason += ", counting groups and duplicate rows once. " if n_clusters < n_rows else ". "
        if mean_fraction < 0.99:
            reason += f"One row or group can weigh {1 / mean_fraction:.3g} times the mean. "
        return Message(t"{reason}Use more rows, or increase {option}.")
    if not counts.completeness:
        return Message(t"No held-out pair reaches the threshold. Increase {option}.")
    return Message(
        t"On {format_count(n_rows, 'held-out row')}, {counts.completeness:.1%} of the pairs reach "
        t"the threshold, and {counts.pair_error:.2%} of those were wrong. "
        t"Use more rows or a better ranker, or increase {option}."
    )
