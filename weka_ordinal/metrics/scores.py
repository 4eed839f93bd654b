"""The registry of built-in and user-defined scores, by name."""

import inspect
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from weka_ordinal.common.errors import InputError, make_unknown_name_error
from weka_ordinal.data.targets import TARGET_TYPES
from weka_ordinal.data.training_data import ClassPrediction, HardPrediction
from weka_ordinal.metrics import ordinal
from weka_ordinal.metrics.scoring_input import ScoringInput


@dataclass(frozen=True)
class Score:
    """A score whose `target` is "classes", "rankings" or "numbers".

    A `per_model` score compares rows with each other, so it is computed per fold, where one model
    made all predictions, and then averaged. Other scores pool the rows of all folds. A score with a
    `required_field` applies only if that field of the prediction is not None, and one that
    `needs_probabilities` only to a learner that has them.
    """

    title: str
    target: str
    compute: Callable[[ScoringInput], float]
    higher_is_better: bool = True
    per_model: bool = False
    required_field: str | None = None
    needs_probabilities: bool = False


def _make_confusion_score(
    title: str, score: Callable[[np.ndarray], float], higher_is_better: bool = True
) -> Score:
    return Score(title, "classes", lambda inputs: score(inputs.confusion), higher_is_better)


def _make_accuracy_score(title: str, score: Callable[[np.ndarray], float]) -> Score:
    """As in Weka's accuracy, an unclassified row counts as an error."""

    def compute_score(inputs: ScoringInput) -> float:
        if not (unclassified := inputs.unclassified_weight):
            return score(inputs.confusion)
        classified = inputs.confusion.sum()
        return classified and score(inputs.confusion) * classified / (classified + unclassified)

    return Score(title, "classes", compute_score)


def _make_area_score(title: str, name: str) -> Score:
    def compute_score(inputs: ScoringInput) -> float:
        return ordinal.compute_weighted_mean(inputs.by_class[name], inputs.confusion)

    return Score(title, "classes", compute_score, needs_probabilities=True)


def _make_violation_score(title: str, name: str) -> Score:
    return Score(title, "classes", lambda x: x.violation_rates[name], False, per_model=True)


def _make_pair_score(title: str, name: str, higher_is_better: bool = True) -> Score:
    return Score(title, "rankings", lambda inputs: getattr(inputs.pairs, name), higher_is_better)


def _compute_mcc(confusion: np.ndarray) -> float:
    """Return Weka's weighted MCC, but with 0, not NaN, for a class never or always predicted."""
    if np.count_nonzero(confusion.sum(axis=1)) < 2:
        return np.nan
    rates = np.nan_to_num(ordinal.compute_class_rates(confusion)["mcc"])
    return ordinal.compute_weighted_mean(rates, confusion)


def _compute_rps(inputs: ScoringInput) -> float:
    inputs = inputs.classified
    y, weights = inputs.data.y, inputs.data.weights
    return ordinal.compute_rps(y, inputs.prediction.probabilities, weights)


def _compute_tau_x(inputs: ScoringInput) -> float:
    return inputs.pairs.include_ties(inputs.data.y, inputs.predicted).tau


def _compute_coverage(inputs: ScoringInput) -> float:
    low, high = inputs.prediction.ranges.T
    return inputs.compute_mean((low <= inputs.data.y) & (inputs.data.y <= high))


def _compute_width(inputs: ScoringInput) -> float:
    return inputs.compute_mean(np.diff(inputs.prediction.ranges)[:, 0] + 1)


def _compute_rmse(inputs: ScoringInput) -> float:
    return inputs.compute_mean((inputs.predicted - inputs.data.y) ** 2) ** 0.5


def _compute_r2(inputs: ScoringInput) -> float:
    variance = inputs.compute_mean((inputs.data.y - inputs.compute_mean(inputs.data.y)) ** 2)
    return 1 - _compute_rmse(inputs) ** 2 / variance if variance else np.nan


def _compute_absolute_error(inputs: ScoringInput) -> float:
    return inputs.compute_mean(abs(inputs.predicted - inputs.data.y))


def _compute_interval_width(inputs: ScoringInput) -> float:
    return inputs.compute_mean(np.diff(inputs.prediction.ranges)[:, 0])


SCORES: dict[str, Score] = {
    "accuracy": _make_accuracy_score("Accuracy", ordinal.compute_accuracy),
    "kappa": _make_confusion_score("Kappa", ordinal.compute_kappa),
    "mae": _make_confusion_score("Mean absolute error", ordinal.compute_mae, False),
    "macro_mae": _make_confusion_score(
        "Mean absolute error by class", ordinal.compute_macro_mae, False
    ),
    "max_mae": _make_confusion_score(
        "Worst class's mean absolute error", ordinal.compute_max_mae, False
    ),
    "within_one": _make_accuracy_score("Accuracy within one class", ordinal.compute_within_one),
    "quadratic_kappa": _make_confusion_score(
        "Quadratic weighted kappa", ordinal.compute_quadratic_kappa
    ),
    "min_sensitivity": _make_confusion_score(
        "Minimum sensitivity", ordinal.compute_min_sensitivity
    ),
    "geometric_mean": _make_confusion_score(
        "Geometric mean of sensitivities", ordinal.compute_geometric_mean
    ),
    "spearman": _make_confusion_score("Spearman's correlation", ordinal.compute_spearman),
    "kendall": _make_confusion_score("Kendall's tau-b", ordinal.compute_kendall),
    "rps": Score(
        "Ranked probability score", "classes", _compute_rps, False, needs_probabilities=True
    ),
    "mcc": _make_confusion_score("Matthews correlation", _compute_mcc),
    "roc_area": _make_area_score("ROC area", "roc_area"),
    "prc_area": _make_area_score("PRC area", "prc_area"),
    "non_monotone_share": _make_violation_score(
        "Share of non-monotone pairs", "non_monotone_share"
    ),
    "nmi1": _make_violation_score("NMI1 of the predictions", "nmi1"),
    "nmi2": _make_violation_score("NMI2 of the predictions", "nmi2"),
    "coverage": Score(
        "Coverage of the ranges", "classes", _compute_coverage, required_field="ranges"
    ),
    "width": Score("Classes in a range", "classes", _compute_width, False, required_field="ranges"),
    "tau": _make_pair_score("Kendall's tau", "tau"),
    "tau_x": Score("Tau with ties (tau_x)", "rankings", _compute_tau_x),
    "correctness": _make_pair_score("Correctness", "correctness"),
    "completeness": _make_pair_score("Completeness", "completeness"),
    "pair_error": _make_pair_score("Share of wrong pairs", "pair_error", False),
}
# A separate table, since two names are shared, and a custom score of classes may be called "rmse".
_NUMBER_SCORES = {
    "mae": replace(SCORES["mae"], target="numbers", compute=_compute_absolute_error),
    "rmse": Score("Root mean squared error", "numbers", _compute_rmse, False),
    "r2": Score("Coefficient of determination", "numbers", _compute_r2),
    "coverage": replace(SCORES["coverage"], target="numbers"),
    "interval_width": Score(
        "Mean width of a range", "numbers", _compute_interval_width, False, required_field="ranges"
    ),
}
BUILT_IN_SCORES = frozenset(SCORES)
FIT_MEASURES = {"fit_seconds": "Fit time in seconds", "model_size": "Rules or leaves"}
"""The titles of the measures of a fold's model, which experiments tabulate. Lower is better."""
# Results use these names as keys and columns, next to the scores.
_RESERVED_NAMES = BUILT_IN_SCORES | {
    *("dataset", "learner", "engine", "target", "classes", "labels", "directions", "rows", "notes"),
    *("folds", "fold", "repeats", "repeat", "seed", "seconds", "predictions", "protocol", "chosen"),
    *("train_rows", "test_rows", "key", "version", "error", "label_noise", "drop_labels"),
    *("unclassified", "score_keys", "consensus_tau", *FIT_MEASURES),
}


def register_score(
    name: str,
    function: Callable[..., float],
    *,
    higher_is_better: bool = True,
    target: str = "classes",
) -> None:
    """Add a user-defined score to every later evaluation and experiment in this process.

    Parameters
    ----------
    name : str
    function : callable
        Called with the true and the predicted targets (class codes from 0, rankings or values),
        like a scikit-learn metric. It also receives `sample_weight` and `probabilities` if it
        takes them.
    higher_is_better : bool
    target : "classes", "rankings" or "numbers"

    Examples
    --------
    >>> register_score("too_high", lambda y, predicted: (predicted > y).mean())
    >>> SCORES.pop("too_high").title
    'Too high'
    """
    if target not in TARGET_TYPES:
        raise make_unknown_name_error("target type", target, TARGET_TYPES)
    SCORES[name] = make_custom_score(name, function, target, higher_is_better)


def make_custom_score(
    name: str, function: Any, target: str, higher_is_better: bool = True
) -> Score:
    """Wrap a user-defined metric `function` as a `Score`."""
    if name in _RESERVED_NAMES:
        raise InputError(f"Results already have a '{name}'. Give your score another name.")
    if isinstance(function, Score):
        return function
    parameters = inspect.signature(function).parameters if callable(function) else {}
    if not parameters or "estimator" in parameters:
        raise InputError(
            f"The score '{name}' must be a function of (y_true, y_pred): a scikit-learn metric, "
            "not a scorer."
        )

    def compute_score(inputs: ScoringInput) -> float:
        inputs = inputs.classified
        has_classes = isinstance(inputs.prediction, ClassPrediction)
        probabilities = inputs.prediction.probabilities if has_classes else None
        available = {"sample_weight": inputs.data.weights, "probabilities": probabilities}
        # Pass copies, since a function that works in place would modify the user's data.
        keywords = {key: copy(value) for key, value in available.items() if key in parameters}
        return float(function(inputs.data.y.copy(), inputs.predicted.copy(), **keywords))

    title, needs_probabilities = name.replace("_", " ").capitalize(), "probabilities" in parameters
    return Score(
        title, target, compute_score, higher_is_better, needs_probabilities=needs_probabilities
    )


def make_cost_scores(costs: np.ndarray) -> dict[str, Score]:
    """Return Weka's scores under the option -m. An unclassified row has its class's worst cost."""
    costs = np.column_stack([costs, costs.max(axis=1)])

    def compute_total(inputs: ScoringInput) -> float:
        return float(inputs.data.weights @ costs[inputs.data.y, inputs.prediction.codes])

    def compute_average(inputs: ScoringInput) -> float:
        return inputs.compute_mean(costs[inputs.data.y, inputs.prediction.codes])

    return {
        "total_cost": Score("Total Cost", "classes", compute_total, False),
        "average_cost": Score("Average Cost", "classes", compute_average, False),
    }


def get_all_scores() -> dict[str, Score]:
    """Return one score of each name, over all target types."""
    return SCORES | {name: score for name, score in _NUMBER_SCORES.items() if name not in SCORES}


def get_scores_for_target(target: str, custom: Mapping[str, Any] | None = None) -> dict[str, Score]:
    """Return the registered scores for `target`, followed by the `custom` functions."""
    if not isinstance(custom, Mapping | None):
        raise InputError(f"scores must be a dict from names to functions, not {custom!r}.")
    entries = *_NUMBER_SCORES.items(), *SCORES.items()
    scores = {name: score for name, score in entries if score.target == target}
    return scores | {name: make_custom_score(name, f, target) for name, f in (custom or {}).items()}


def select_applicable_scores(scores: Mapping[str, Score], prediction: Any) -> dict[str, Score]:
    """Return the `scores` for which `prediction` has the required field and probabilities."""
    return {
        name: score
        for name, score in scores.items()
        if score.required_field is None or getattr(prediction, score.required_field) is not None
        if not (score.needs_probabilities and isinstance(prediction, HardPrediction))
    }
