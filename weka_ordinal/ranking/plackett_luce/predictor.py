"""The Plackett–Luce model, in which each label has a positive worth.

A ranking is drawn best first, choosing among the remaining labels in proportion to their worths.
The likelihood has one factor per label: its worth divided by the total worth of itself and the
labels that it precedes. This form also covers incomplete rankings, ties in last position and
partial orders, and on single pairs it is the Bradley–Terry model. The module `ties` corrects the
linear model for other ties.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from weka_ordinal.base.readable_predictor import ReadablePredictor
from weka_ordinal.common.jit import vector_kernel
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.rankings.forms import get_label_pairs, rank_by_score
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.display.report import ReportTable, Section, format_number
from weka_ordinal.ranking.features import FeatureScaler
from weka_ordinal.ranking.logistic import expit_inplace
from weka_ordinal.ranking.predictor import PairPredictor

_MIN_LOG_WORTH = -600.0  # relative to the maximum, so that no worth underflows to 0
_MAX_REPORTED_ROWS = 200
_TOLERANCE = 1e-5  # on a worth's relative change in one iteration


@stored("ranking.plackett_luce")
@dataclass(frozen=True, eq=False)
class PlackettLucePredictor(PairPredictor, ReadablePredictor):
    """Log-worths are `intercepts` (labels,) plus standardized features times `slopes`.

    `standard_errors` (terms, labels) are those of the reported coefficients; 0 is undefined.
    """

    n_labels: int
    scaler: FeatureScaler
    intercepts: np.ndarray
    slopes: np.ndarray
    standard_errors: np.ndarray | None = None
    has_robust_errors: bool = False

    def get_json_fields(self, schema: Schema, classes: Sequence[Any]) -> dict[str, Any]:
        terms, contrasts = build_contrasts(schema, self.scaler)
        estimates = contrasts @ np.vstack([self.intercepts, self.slopes])
        estimates -= estimates[:, :1]
        errors = np.zeros_like(estimates) if self.standard_errors is None else self.standard_errors
        errors = np.where(errors > 0, errors, np.nan)
        coefficients = [
            {"label": label, "term": term, "estimate": estimate, "se": se}
            | {"p": math.erfc(abs(estimate / se) / math.sqrt(2))}
            for label, *columns in zip(classes[1:], estimates.T[1:], errors.T[1:], strict=True)
            for term, estimate, se in zip(terms, *(c.tolist() for c in columns), strict=False)
        ]
        worths = np.exp(self.intercepts - self.intercepts.max())
        return {
            "reference_label": classes[0],
            "worths": dict(zip(classes, (worths / worths.sum()).tolist(), strict=True)),
            "coefficients": coefficients,
            "robust_errors": self.has_robust_errors,
        }

    def build_sections(self, schema: Schema, classes: Sequence[Any]) -> list[Section]:
        fields = self.get_json_fields(schema, classes)
        by_worth = sorted(fields["worths"].items(), key=lambda item: -item[1])
        worths = [(str(label), format_number(worth)) for label, worth in by_worth]
        worth_caption = "The chance of being first, with each column at its mean or mode."
        rows = []
        for entry in fields["coefficients"]:
            numbers = [format_number(entry[key], ".4g") for key in ("estimate", "se", "p")]
            rows.append((str(entry["label"]), entry["term"], *numbers))
        caption = f"Log-worth relative to {classes[0]}, per unit or against the omitted level."
        if self.standard_errors is None:
            caption += " No standard errors: the model is too large or too old, or has few groups."
        elif self.has_robust_errors:
            caption += " The standard errors are robust to groups, weights and partial orders."
        if len(rows) > _MAX_REPORTED_ROWS:
            caption += f" These are the first {_MAX_REPORTED_ROWS} of {len(rows):,} coefficients."
        header = ("Label", "Term", "Estimate", "Std. error", "p")
        return [
            ReportTable("Worths", ("Label", "Worth"), worths, worth_caption),
            ReportTable("Coefficients", header, rows[:_MAX_REPORTED_ROWS], caption, (0, 1)),
        ]

    def predict_log_worths(self, criteria: EncodedRows) -> np.ndarray:
        return self.scaler.transform(criteria) @ self.slopes + self.intercepts

    def predict_pair_proba(self, criteria: EncodedRows) -> np.ndarray:
        return compute_pair_proba(self.predict_log_worths(criteria))

    def predict_positions(self, criteria: EncodedRows) -> np.ndarray:
        return rank_by_score(self.predict_log_worths(criteria))


def build_contrasts(schema: Schema, scaler: FeatureScaler) -> tuple[list[str], np.ndarray]:
    """Return the terms' names, and the matrix that maps the fitted coefficients to the terms.

    A term is in its column's unit. A level is compared with the first that occurs in training.
    """
    basis = np.eye(1 + len(scaler.factors))[1:] * scaler.factors[:, None]
    intercept = np.eye(1, basis.shape[1])[0] - scaler.fill_values @ basis
    names, contrasts, start = ["(intercept)"], [], 0
    for column in schema.columns:
        levels, reference = column.levels or (), 0
        block = basis[start : start + (len(levels) if len(levels) > 2 else 1)]
        if len(block) > 1:
            reference = block.any(axis=1).argmax()  # the factor of an absent level is 0
            intercept += block[reference]
            contrasts += list(np.delete(block, reference, axis=0) - block[reference])
        else:
            contrasts.append(block[0])
        others = [level for index, level in enumerate(levels) if index != reference]
        names += [f"{column.name} = {level}" for level in others] or [column.name]
        start += len(block)
    return names, np.array([intercept, *contrasts])


def compute_pair_proba(log_worths: np.ndarray) -> np.ndarray:
    """Return the pair probabilities (rows, pairs) for `log_worths` (rows, labels)."""
    first, second = get_label_pairs(log_worths.shape[1])
    return expit_inplace(log_worths[:, first] - log_worths[:, second])


@vector_kernel
def compute_loss_and_gradient(
    log_worths: np.ndarray, signs: np.ndarray, weights: np.ndarray, gradient: np.ndarray
) -> float:
    """Return the negative log-likelihood, and write its `gradient` with respect to `log_worths`."""
    n_rows, n_labels = log_worths.shape
    worths, totals, inverse_sums = np.empty(n_labels), np.empty(n_labels), np.empty(n_labels)
    loss = 0.0
    for row in range(n_rows):
        max_log_worth = log_worths[row].max()
        for i in range(n_labels):
            worths[i] = np.exp(max(log_worths[row, i] - max_log_worth, _MIN_LOG_WORTH))
        _sum_over_successors(signs[row], 1, worths, totals)
        for i in range(n_labels):
            loss += weights[row] * np.log(totals[i] / worths[i])
            totals[i] = 1 / totals[i]
        _sum_over_successors(signs[row], -1, totals, inverse_sums)
        for i in range(n_labels):
            gradient[row, i] = weights[row] * (worths[i] * inverse_sums[i] - 1)
    return loss


@vector_kernel
def fit_local_log_worths(
    signs: np.ndarray,
    ranking_ids: np.ndarray,
    weights: np.ndarray,
    prior_wins: np.ndarray,
    max_iter: int,
    log_worths: np.ndarray,
) -> int:
    """Fit each row's `log_worths` to its rankings. Return the number of unconverged fits.

    A row's rankings are the `signs` at its `ranking_ids` (rows, rankings), with its `weights`.
    `prior_wins[i, j]` adds pairwise wins of i against j, so that an optimum always exists.
    This is Luce spectral ranking (Maystre and Grossglauser 2015): the worths are the stationary
    distribution of a Markov chain that moves from each label to those chosen before it.
    """
    n_labels, n_failed = log_worths.shape[1], 0
    beats = np.zeros((ranking_ids.shape[1], n_labels, n_labels))
    worths, previous, rates = np.empty(n_labels), np.empty(n_labels), np.empty((n_labels, n_labels))
    for row in range(len(ranking_ids)):
        for k in range(len(beats)):
            pair_signs, pair = signs[ranking_ids[row, k]], 0
            for i in range(n_labels):
                worths[i] = 1 / n_labels
                for j in range(i + 1, n_labels):
                    beats[k, i, j], beats[k, j, i] = pair_signs[pair] > 0, pair_signs[pair] < 0
                    pair += 1
        change = np.inf
        for _ in range(max_iter):
            for i in range(n_labels):
                previous[i] = worths[i]
                for j in range(n_labels):
                    rates[i, j] = prior_wins[i, j] / (worths[i] + worths[j])
            for k in range(len(beats)):
                for i in range(n_labels if weights[row, k] else 0):
                    total = worths[i]
                    for j in range(n_labels):
                        total += beats[k, i, j] * worths[j]
                    rate = weights[row, k] / total
                    for j in range(n_labels):
                        rates[i, j] += rate * beats[k, i, j]
            _solve_stationary(rates, worths)
            change = 0.0
            for i in range(n_labels):
                change = max(change, abs(worths[i] / previous[i] - 1))
            if change < _TOLERANCE:
                break
        n_failed += not change < _TOLERANCE
        for i in range(n_labels):
            log_worths[row, i] = np.log(worths[i])
    return n_failed


@vector_kernel
def _sum_over_successors(
    signs: np.ndarray, direction: int, values: np.ndarray, sums: np.ndarray
) -> None:
    """Add to each label's value those of the labels behind it, or ahead if `direction` is −1."""
    n_labels, start = len(values), 0
    for i in range(n_labels):
        sums[i] = values[i]
    for i in range(n_labels):
        value, total = values[i], 0.0
        for k in range(n_labels - i - 1):
            sign, j = direction * signs[np.uintp(start + k)], np.uintp(i + 1 + k)
            total += values[j] * (sign > 0)
            sums[j] += value * (sign < 0)
        sums[i] += total
        start += n_labels - i - 1


@vector_kernel
def _solve_stationary(rates: np.ndarray, proba: np.ndarray) -> None:
    """Write the stationary distribution to `proba`, overwriting `rates[i, j]` (from j to i).

    Grassmann, Taksar and Heyman's elimination never subtracts, so tiny values stay accurate.
    """
    for last in range(len(proba) - 1, 0, -1):
        outflow = 0.0
        for i in range(last):
            outflow += rates[i, last]
        for j in range(last):
            rates[last, j] /= outflow
        for i in range(last):
            rate = rates[i, last]
            for j in range(last):
                rates[i, j] += rate * rates[last, j]
    proba[0] = total = 1.0
    for i in range(1, len(proba)):
        inflow = 0.0
        for j in range(i):
            inflow += rates[i, j] * proba[j]
        proba[i] = inflow
        total += inflow
    for i in range(len(proba)):
        proba[i] /= total
