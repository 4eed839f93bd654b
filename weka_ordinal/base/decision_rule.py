"""Monotone rules that convert class probabilities to one predicted class.

In a monotone model, P(y > k) increases with the criteria for every k. A quantile then cannot
decrease, nor can the minimum-cost class under a submodular cost matrix (Topkis 1978, "Minimizing a
submodular function on a lattice"). The most probable class can.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from weka_ordinal.common.errors import (
    InputError,
    InputWarning,
    format_list,
    make_unknown_name_error,
)
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.training_data import ClassPrediction, TrainingData
from weka_ordinal.io.columns import match_labels
from weka_ordinal.metrics.costs import to_cost_matrix

COST_TOLERANCE = 1e-9
"""Expected costs within this fraction of the largest cost tie, and the lower class is predicted."""


class AbsentClassWarning(InputWarning):
    """A class has no training row, so the model never predicts it."""


@stored("decision")
@dataclass(frozen=True, eq=False)
class DecisionRule:
    """Predicts the `quantile` of the class distribution, or the class of minimum expected cost.

    `classes` holds the codes, below `class_count`, that occur in training. `costs` is indexed by
    position in `classes`: the true class, then the predicted one.
    """

    classes: np.ndarray
    class_count: int
    quantile: float = 0.5
    costs: np.ndarray | None = None

    @classmethod
    def fit(cls, data: TrainingData, quantile: float = 0.5, costs: Any = None) -> DecisionRule:
        """Validate `quantile` and `costs`, and warn about classes with no training weight."""
        names = data.target_type.names
        if not (isinstance(quantile, Real) and 0 < quantile < 1):
            raise InputError(f"quantile must lie between 0 and 1, not {quantile!r}.")
        is_present = np.bincount(data.y, data.weights, len(names)) > 0
        classes = np.flatnonzero(is_present)
        if costs is not None:
            if quantile != 0.5:
                raise InputError(f"Set quantile or costs, not both: quantile is {quantile}.")
            costs = _validate_costs(costs, names)[np.ix_(classes, classes)]
        if absent := [f"'{names[k]}'" for k in np.flatnonzero(~is_present)]:
            message = f"No training row has class {format_list(absent)}, so it is never predicted."
            warnings.warn(message, AbsentClassWarning, stacklevel=2)
        return cls(classes, len(names), float(quantile), costs)

    def predict_encoded(self, exceedance: np.ndarray) -> ClassPrediction:
        """Predict from `exceedance`, P(y > k), of shape (rows, len(classes) - 1)."""
        masses = np.empty((len(exceedance), len(self.classes)))
        masses[:, 0], masses[:, 1:] = 1, exceedance
        masses[:, :-1] -= exceedance
        if self.costs is None:
            indices = (exceedance > 1 - self.quantile).sum(axis=1)
        else:
            costs = masses @ self.costs
            indices = (costs <= costs.min(axis=1)[:, None] + COST_TOLERANCE).argmax(axis=1)
        if len(self.classes) == self.class_count:
            return ClassPrediction(indices, masses)
        probabilities = np.zeros((len(exceedance), self.class_count))
        probabilities[:, self.classes] = masses
        return ClassPrediction(self.classes[indices], probabilities)


def compute_logistic(margins: np.ndarray) -> np.ndarray:
    """Return SciPy's `expit`, which predictors avoid because SciPy is slow to import."""
    return 1 / (1 + np.exp(np.minimum(-margins, 700)))


def apply_class_weights(data: TrainingData, class_weight: Any) -> TrainingData:
    """Multiply the row weights by `class_weight`: a dict by label, or "balanced" for equal totals.

    Weighting the rows keeps a model monotone, whereas weighting its probabilities would not.
    """
    if class_weight is None:
        return data
    names, factors = data.target_type.names, np.ones(len(data.target_type.names))
    if isinstance(class_weight, Mapping):
        indices = match_labels(list(class_weight), names)
        for (label, factor), index in zip(class_weight.items(), indices, strict=True):
            if index < 0:
                raise make_unknown_name_error("class", label, names)
            if not (isinstance(factor, Real) and 0 <= float(factor) < np.inf):
                raise InputError(f"class_weight for '{label}' must be at least 0, not {factor!r}.")
            factors[index] = factor
    elif isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(data.y, data.weights, len(names))
        np.divide(totals[totals > 0].mean(), totals, out=factors, where=totals > 0)
    else:
        raise InputError(f"class_weight must be 'balanced' or a dict, not {class_weight!r}.")
    weights = data.weights * factors[data.y]
    if not weights.any():
        raise InputError(f"class_weight={class_weight!r} gives every row the weight zero.")
    return replace(data, weights=weights)


def _validate_costs(costs: Any, names: tuple[Any, ...]) -> np.ndarray:
    """Return the cost matrix in class order, scaled to at most 1."""
    matrix = to_cost_matrix(costs, names)
    scale, increments = np.abs(matrix).max() or 1.0, np.diff(matrix, axis=1)
    if len(violations := np.argwhere(np.diff(increments, axis=0) > 1e-12 * scale)):
        actual, predicted = violations[0]
        raise InputError(
            "With these costs a better row could get a worse class. Predicting "
            f"'{names[predicted + 1]}' instead of '{names[predicted]}' changes the cost by "
            f"{increments[actual, predicted]:+g} for the true class '{names[actual]}', but by "
            f"{increments[actual + 1, predicted]:+g} for '{names[actual + 1]}'. That change must "
            "not increase with the true class. Absolute and squared distances satisfy this."
        )
    return matrix / scale
