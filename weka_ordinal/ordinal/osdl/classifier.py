"""The Ordinal Stochastic Dominance Learner (Cao-Van, Lievens and De Baets)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from weka_ordinal.algorithms.imputation import MISSING_RULE, select_complete_rows
from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.common.errors import check_choice
from weka_ordinal.common.progress import track_progress
from weka_ordinal.common.validation import check_fractions
from weka_ordinal.data.dataset import Split
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.labels import scale_to_integer_weights
from weka_ordinal.data.schema import Order
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.measures.directions import resolve_directions
from weka_ordinal.ordinal.osdl.bounds import TrainingPoints
from weka_ordinal.ordinal.osdl.formulas import LABEL_RULES, Bounds, compute_probabilities
from weka_ordinal.ordinal.osdl.predictor import OSDLPredictor
from weka_ordinal.splits.inner import make_forward_splits, make_inner_splits

_TUNING_STEPS, _N_FOLDS = 10, 10


class OSDL(OrdinalEstimator):
    """A native implementation of Weka's OSDL, which also gives class probabilities.

    The median and the mean are monotone, except with `weighted` alone. "max" is not monotone.

    Parameters
    ----------
    balanced : bool
        Where the rows below and above a query conflict, weight the bounds by their row counts.
    weighted : bool
        Weight each bound by the rows that support it; with `balanced`, this is double balanced
        OSDL. As in Weka, it overrides `interpolation` and `tune`.
    interpolation : float in [0, 1]
        The weight of the bound from the rows below.
    tune : bool
        Select `interpolation_` from 0, 0.1, ..., 1 by leave-one-out error, as in Weka. With
        groups or times, ten folds of whole groups or ten forward splits replace leave-one-out.
    label_rule : "median", "mean" or "max"
        The statistic of the predicted distribution that `predict` returns.
    directions : int, sequence, mapping or "auto"
        The direction of each column. The default is +1.
    order, class_order
        Levels by column, and the classes, from worst to best.

    References
    ----------
    Lievens, De Baets and Cao-Van (2008), A probabilistic framework for the design of instance-based
    supervised ranking algorithms in an ordinal setting. Annals of Operations Research 163.

    Examples
    --------
    >>> model = OSDL().fit([[1], [3]], [0, 2])
    >>> model.predict_proba([[1], [2]]).tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    """

    missing_rule = MISSING_RULE

    def __init__(
        self,
        *,
        balanced: bool = False,
        weighted: bool = False,
        interpolation: float = 0.5,
        tune: bool = False,
        label_rule: Literal["median", "mean", "max"] = "median",
        directions: Directions = None,
        order: Order | None = None,
        class_order: Sequence[Any] | None = None,
    ) -> None:
        self.balanced = balanced
        self.weighted = weighted
        self.interpolation = interpolation
        self.tune = tune
        self.label_rule = label_rule
        self.directions = directions
        self.order = order
        self.class_order = class_order

    @property
    def is_monotone(self) -> bool:
        return self.label_rule != "max" and (self.balanced or not self.weighted)

    def _fit(self, data: TrainingData) -> None:
        check_choice("label_rule", self.label_rule, LABEL_RULES)
        check_fractions(interpolation=self.interpolation)
        criteria, y, weights = select_complete_rows(data.criteria, data.y, data.weights)
        self.directions_ = resolve_directions(criteria, y, weights)
        weights = scale_to_integer_weights(weights) if self.balanced else weights
        n_classes, signs = len(data.target_type), self.directions_
        training, point = TrainingPoints.from_rows(criteria, y, weights, n_classes, signs)
        self.interpolation_ = 0.5 if self.weighted else float(self.interpolation)
        if self.tune and not self.weighted:
            rows = data.take_rows(data.criteria.get_complete_mask() & (data.weights > 0))
            if splits := _make_tuning_splits(rows):
                batches = self._iter_split_bounds(replace(rows, weights=weights), splits)
            else:
                batches = self._iter_loo_bounds(training, point, y, weights)
            self.interpolation_ = self._tune_interpolation(batches)
        self.predictor_ = OSDLPredictor(
            training, bool(self.balanced), bool(self.weighted), self.interpolation_, self.label_rule
        )

    def predict(self, X: Any) -> np.ndarray:
        """Return one label per row, without allocating a (rows, classes) array."""
        criteria = self._encode_rows(X)
        return self.class_order_[self.predictor_.predict_codes(criteria)]

    def _tune_interpolation(self, batches: Iterable[tuple[Bounds, np.ndarray]]) -> float:
        """Return the best candidate for `batches` of held-out rows' bounds and true classes."""
        candidates = np.cumsum([0.0] + [1 / _TUNING_STEPS] * _TUNING_STEPS)  # summed, as in Weka
        predict, errors = LABEL_RULES[self.label_rule], np.zeros(len(candidates))
        for bounds, y in batches:
            for index, s in enumerate(candidates):
                errors[index] += (predict(compute_probabilities(bounds, s)) != y).sum()
        best = np.flatnonzero(errors == errors.min())
        return int(best[(len(best) - 1) // 2]) / _TUNING_STEPS

    def _iter_loo_bounds(
        self, training: TrainingPoints, point: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> Iterator[tuple[Bounds, np.ndarray]]:
        by_point = np.argsort(point, kind="stable")
        for batch in track_progress(training.make_row_batches(len(y)), "Tuning OSDL"):
            rows = by_point[batch]
            bounds = training.compute_loo_bounds(point[rows], y[rows], weights[rows], self.balanced)
            yield bounds, y[rows]

    def _iter_split_bounds(
        self, data: TrainingData, splits: list[Split]
    ) -> Iterator[tuple[Bounds, np.ndarray]]:
        for train, validation in track_progress(splits, "Tuning OSDL"):
            rows, n_classes = data.take_rows(train), len(data.target_type)
            training, _ = TrainingPoints.from_rows(
                rows.criteria, rows.y, rows.weights, n_classes, self.directions_
            )
            for batch in training.make_row_batches(len(validation)):
                held_out = data.take_rows(validation[batch])
                codes = training.scale.find_bounding_codes(held_out.criteria)
                yield training.compute_bounds(*codes, self.balanced), held_out.y


def _make_tuning_splits(data: TrainingData) -> list[Split]:
    """Return splits by time or by group, or none if leave-one-out cannot leak."""
    if data.groups is None or np.bincount(data.groups).max() == 1:
        return make_forward_splits(data.time, _N_FOLDS)
    return make_inner_splits(data, data.groups, _N_FOLDS, np.random.default_rng(0))
