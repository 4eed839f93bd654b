"""Wrapping an estimator that the user has fitted as a `Model`, without refitting it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from weka_ordinal.base.estimator import Learner
from weka_ordinal.base.external import get_fitted_attribute
from weka_ordinal.base.external_inputs import reads_missing_codes, to_estimator_input
from weka_ordinal.common.errors import InputError, format_list
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.rankings.forms import to_pair_signs
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.data.targets import ClassTarget, NumberTarget, RankingTarget, TargetType
from weka_ordinal.data.training_data import (
    ClassPrediction,
    HardPrediction,
    NumberPrediction,
    RankingPrediction,
)
from weka_ordinal.io.columns import match_labels
from weka_ordinal.model.fit import build_model, build_record
from weka_ordinal.model.model import Model
from weka_ordinal.model.record import TrainingSummary
from weka_ordinal.registry import get_learner_name


def is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError, TypeError:
        return False
    return True


def wrap_fitted_estimator(estimator: Any, data: Dataset | None) -> Model:
    """Return a model of `estimator`. If given, `data` supplies the columns and classes."""
    if data is None:
        return _wrap_without_data(estimator)
    if _matches_dataset(estimator, data):
        return build_model(estimator, data, get_learner_name(estimator))
    predictor = _PREFITTED[data.target_type.noun](estimator, data.target_type)
    model = build_model(predictor, data, get_learner_name(estimator))
    model.estimator = estimator
    return model


def _matches_dataset(estimator: Any, data: Dataset) -> bool:
    """Return whether a native learner has named columns and the data's class labels or codes."""
    if not (isinstance(estimator, Learner) and estimator.schema_.has_names):
        return False
    estimator.check_target(data.target_type.noun, data.name)
    names = list(data.target_type.names)
    labels = list(getattr(estimator, "class_order_", names))
    return labels == names or (labels == list(range(len(names))) and set(labels) != set(names))


def _wrap_without_data(estimator: Any) -> Model:
    if not isinstance(estimator, Learner):
        raise InputError(
            f"{type(estimator).__name__} has no schema for reading new rows. Pass its training "
            "data too, as predict(train, new, estimator); it is not fitted again."
        )
    schema = estimator.schema_
    target_type = _PREFITTED[estimator.target].get_target(estimator)
    target = "class" if target_type.names else "value"
    training = TrainingSummary.from_schema(schema, "", target, {})
    record = build_record(estimator, schema, target_type, training, get_learner_name(estimator))
    return Model(record, estimator)


@dataclass(frozen=True, eq=False)
class _Prefitted:
    """A predictor for an estimator that the user fitted on the data's columns."""

    estimator: Any
    target_type: TargetType

    def _predict(self, X: Any) -> np.ndarray:
        try:
            return np.asarray(self.estimator.predict(X))
        except InputError:
            raise
        except ValueError as error:
            raise InputError(
                f"The fitted {type(self.estimator).__name__} rejects the data's columns ({error}). "
                "If you transformed them before fitting it, put that step in a Pipeline."
            ) from error

    def _build_input(self, criteria: EncodedRows) -> Any:
        if (names := get_fitted_attribute(self.estimator, "feature_names_in_")) is None:
            return criteria.values
        # An estimator that was fitted on a DataFrame gets the levels as labels.
        frame = criteria.to_frame(with_codes=reads_missing_codes(self.estimator))
        if not set(names) <= set(frame):
            frame = to_estimator_input(self.estimator, criteria)
        return frame[list(names)] if set(names) <= set(frame) else frame


class _PrefittedClassifier(_Prefitted):
    """The estimator may predict either the class labels or their codes."""

    @staticmethod
    def get_target(learner: Any) -> TargetType:
        return ClassTarget(tuple(learner.class_order_.tolist()))

    def predict_encoded(self, criteria: EncodedRows) -> ClassPrediction:
        X = self._build_input(criteria)
        predicted = self._predict(X)
        classes = np.asarray(getattr(self.estimator, "classes_", np.unique(predicted)))
        class_codes = self._encode_classes(classes.tolist())
        codes = class_codes[pd.Index(classes).get_indexer(predicted.ravel())]
        if not self._has_probabilities(X):
            return ClassPrediction.from_codes(codes, len(self.target_type))
        probabilities = np.zeros((len(codes), len(self.target_type)))
        probabilities[:, class_codes] = self.estimator.predict_proba(X)
        return ClassPrediction(codes, probabilities)

    def _has_probabilities(self, X: Any) -> bool:
        if isinstance(self.estimator, Learner):  # each has `predict_proba`, even if it is 0 or 1
            return not isinstance(self.estimator.predict_encoded(X[:1]), HardPrediction)
        return hasattr(self.estimator, "predict_proba")

    def _encode_classes(self, classes: list[Any]) -> np.ndarray:
        for valid_names in (self.target_type.names, range(len(self.target_type))):
            if ((codes := match_labels(classes, valid_names, normalize=True)) >= 0).all():
                return codes
        raise InputError(
            f"The fitted {type(self.estimator).__name__} predicts {format_list(classes)}, but the "
            f"data's classes are {self.target_type}. Pass an unfitted copy to fit it on this data."
        )


class _PrefittedRanker(_Prefitted):
    @staticmethod
    def get_target(learner: Any) -> TargetType:
        return RankingTarget(tuple(f"L{k + 1}" for k in range(learner.n_labels_)))

    def predict_encoded(self, criteria: EncodedRows) -> RankingPrediction:
        predicted = self._predict(self._build_input(criteria))
        return RankingPrediction(predicted, to_pair_signs(predicted))

    def predict_proba(self, criteria: EncodedRows) -> np.ndarray:
        X, n_labels = self._build_input(criteria), len(self.target_type)
        probabilities = self.estimator.predict_proba(X)
        if getattr(probabilities, "shape", None) != (len(X), n_labels, n_labels):
            raise InputError(f"{type(self.estimator).__name__} gives no pairwise probabilities.")
        return probabilities


class _PrefittedRegressor(_Prefitted):
    @staticmethod
    def get_target(learner: Any) -> TargetType:
        return NumberTarget()

    def predict_encoded(self, criteria: EncodedRows) -> NumberPrediction:
        return NumberPrediction(self._predict(self._build_input(criteria)).astype(float).ravel())


_PREFITTED: dict[str, Any] = {
    ClassTarget.noun: _PrefittedClassifier,
    RankingTarget.noun: _PrefittedRanker,
    NumberTarget.noun: _PrefittedRegressor,
}
