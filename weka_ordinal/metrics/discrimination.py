"""The discrimination and calibration of class probabilities at each boundary."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from weka_ordinal.metrics.ordinal import divide_or_nan

_DECILES = np.arange(1, 11) / 10
_FLAGGED_FRACTIONS = np.array([0.01, 0.02, 0.05, *_DECILES[:-1]])
_DECIMALS = 12  # so that rounding errors in a sum of probabilities do not break ties


@dataclass(frozen=True, eq=False)
class BoundaryCurve:
    """The distinct `probabilities` of an event, descending, with the weight of the rows at each.

    The event is a class of at most `boundary`, or if `is_upper` one above it. `events` is the
    part of `weights` in which it occurred.
    """

    boundary: int
    is_upper: bool
    probabilities: np.ndarray
    weights: np.ndarray
    events: np.ndarray

    def compute_rates(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the false and the true positive rates of the ROC curve, from (0, 0)."""
        false, true = (np.append(0, x.cumsum()) for x in (self.weights - self.events, self.events))
        return divide_or_nan(false, false[-1]), divide_or_nan(true, true[-1])

    def compute_scores(self) -> dict[str, float]:
        """Return the AUC, Gini and Kolmogorov-Smirnov statistic, or NaN if one side has no row.

        KS counts only separation in the predicted direction, so a reversed model scores 0.
        """
        false, true = self.compute_rates()
        auc = float(np.trapezoid(true, false))
        return {"auc": auc, "gini": 2 * auc - 1, "ks": float((true - false).max())}

    def compute_deciles(self) -> pd.DataFrame:
        """Return the predicted and observed rates in each tenth of the rows, likeliest first.

        Tied rows stay together, in the decile of their mid-rank, so a decile may be absent.
        """
        ranks = (self.weights.cumsum() - self.weights / 2) / self.weights.sum()
        deciles, bins = np.unique(_DECILES[:-1].searchsorted(ranks) + 1, return_inverse=True)
        rows, expected, events = (
            np.bincount(bins, x)
            for x in (self.weights, self.weights * self.probabilities, self.events)
        )
        rates = {"predicted": expected / rows, "observed": events / rows}
        return pd.DataFrame({"decile": deciles, "rows": rows, **rates})

    def compute_cutoffs(self) -> pd.DataFrame:
        """Return the result of flagging the rows whose probability is at least each of a few."""
        flagged, detected = self.weights.cumsum(), self.events.cumsum()
        total, total_events = flagged[-1], detected[-1]
        indices = np.unique(flagged.searchsorted(_FLAGGED_FRACTIONS * total * (1 - 1e-12)))
        flagged, detected = flagged[indices], detected[indices]
        columns = {
            "probability": self.probabilities[indices],
            "flagged": flagged / total,
            "recall": divide_or_nan(detected, total_events),
            "precision": detected / flagged,
            "remaining_rate": divide_or_nan(total_events - detected, total - flagged),
        }
        return pd.DataFrame(columns)


def build_boundary_curves(
    y: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> list[BoundaryCurve]:
    """Return a curve for each boundary. The event is its lower side, or the rarer of two classes.

    >>> probabilities = np.array([[0.9, 0.1], [0.4, 0.6], [0.5, 0.5], [0.2, 0.8]])
    >>> build_boundary_curves(np.array([0, 0, 1, 1]), probabilities, np.ones(4))[0].compute_scores()
    {'auc': 0.75, 'gini': 0.5, 'ks': 0.5}
    """
    y, probabilities, weights = (x[weights > 0] for x in (y, probabilities, weights))
    is_upper = bool(probabilities.shape[1] == 2 and 2 * weights @ y < weights.sum())
    curves = []
    for k, cdf in enumerate(probabilities.cumsum(axis=1).T[:-1]):
        predicted = (1 - cdf if is_upper else cdf).round(_DECIMALS)
        keys, inverse = np.unique(-predicted, return_inverse=True)
        totals, events = (np.bincount(inverse, weights * x) for x in (1, (y > k) == is_upper))
        curves.append(BoundaryCurve(k, is_upper, 0.0 - keys, totals, events))
    return curves
