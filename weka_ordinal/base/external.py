"""Adapters that give external estimators the same interface as this package's learners."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from weka_ordinal.base.classifier import OrdinalEstimator, check_class_order
from weka_ordinal.base.engine import Engine
from weka_ordinal.base.estimator import Learner
from weka_ordinal.base.external_inputs import (
    disable_lightgbm_logging,
    escape_name,
    pass_directions,
    prepare_escaped_names,
    to_estimator_input,
)
from weka_ordinal.base.ranking_data import RankingTrainingData
from weka_ordinal.base.routing import fit_with_metadata
from weka_ordinal.base.tags import (
    find_final_estimator,
    get_estimator_type,
    get_target_name,
    is_regressor,
    list_nested_estimators,
    uses_library,
)
from weka_ordinal.common.errors import InputError, format_option
from weka_ordinal.common.messages import InterfaceText, LearnerName
from weka_ordinal.common.progress import show_progress
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.directions import flip_columns
from weka_ordinal.data.missing_codes import write_nan_payloads
from weka_ordinal.data.rankings.forms import to_pair_signs
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.targets import TARGET_TYPES, ClassTarget, NumberTarget, RankingTarget
from weka_ordinal.data.training_data import (
    ClassPrediction,
    HardPrediction,
    NumberPrediction,
    RankingPrediction,
    TrainingData,
)


def fit_learner(estimator: Any, data: TrainingData) -> Any:
    """Fit a clone, and return it if it is a `Learner`, else wrapped in an `ExternalEstimator`.

    Both have `predict_encoded`. As in Weka, weights are dropped if the estimator takes none.
    """
    model = clone(estimator)
    disable_lightgbm_logging(model)
    if isinstance(model, Learner):
        return model.fit_encoded(data)
    return _ADAPTERS[type(data.target_type)].fit(model, data)


@dataclass(frozen=True, eq=False)
class ExternalEstimator:
    """The adapter for a fitted estimator of another library, with a subclass per target type.

    `flips` is -1 for each column that is negated for it. `size` is the number of classes or labels.
    If `escapes_names`, it gets percent-encoded column names. If `class_codes` is set, it was fitted
    on indices into that array.
    """

    estimator: Any
    flips: np.ndarray
    size: int
    escapes_names: bool = False
    class_codes: np.ndarray | None = None

    @property
    def predictor_(self) -> ExternalEstimator:
        return self

    @classmethod
    def _fit(
        cls,
        estimator: Any,
        data: TrainingData,
        y: np.ndarray,
        class_codes: np.ndarray | None = None,
    ) -> ExternalEstimator:
        flips = pass_directions(estimator, data)
        escapes_names = prepare_escaped_names(estimator, data.criteria.schema)
        fitted = cls(estimator, flips, len(data.target_type), escapes_names, class_codes)
        with show_progress(f"Fitting {type(estimator).__name__}"):
            try:
                fit_with_metadata(estimator, fitted.build_input(data.criteria), y, data)
            except ValueError as error:
                if isinstance(error, TypeError):  # scikit-learn's private InvalidParameterError
                    raise InputError(str(error)) from error
                raise
        return fitted

    def build_input(self, criteria: EncodedRows) -> Any:
        criteria = flip_columns(criteria, self.flips)
        if getattr(self.estimator, "_uses_nan_payloads", False):
            names, numbers = criteria.schema.names, criteria.code_numbers
            criteria = replace(criteria, values=write_nan_payloads(criteria.values, names, numbers))
        X = to_estimator_input(self.estimator, criteria)
        return X.rename(columns=escape_name) if self.escapes_names else X


@stored("external.classifier")
class ExternalClassifier(ExternalEstimator):
    """Fits on class codes. A regressor's prediction is rounded to the nearest code."""

    @classmethod
    def fit(cls, estimator: Any, data: TrainingData) -> ExternalEstimator:
        data, final = data.drop_unlabeled(), find_final_estimator(estimator)[0]
        if isinstance(final, OrdinalEstimator):
            check_class_order(final, data.target_type.names)
            names = [name for name in final.get_params() if name.endswith("class_order")]
            for name in sorted(names, key=len)[:1]:  # a wrapper without one uses its base's
                final.set_params(**{name: range(len(data.target_type))})
        # XGBoost requires every code up to the highest. Others may rely on the codes' distances.
        if uses_library(estimator, "xgboost") and not is_regressor(estimator):
            class_codes, y = np.unique(data.y, return_inverse=True)
            if (y != data.y).any():
                return cls._fit(estimator, data, y, class_codes)
        return cls._fit(estimator, data, data.y)

    def predict_encoded(self, criteria: EncodedRows) -> ClassPrediction:
        model, X = self.estimator, self.build_input(criteria)
        codes = np.asarray(model.predict(X)).ravel()
        if is_regressor(model):
            codes = np.floor(codes + 0.5).clip(0, self.size - 1)
        if not np.isin(codes, np.arange(self.size)).all():
            raise InputError(
                f"{type(model).__name__} predicts values that are not classes. If it is a "
                "regressor, derive it from sklearn.base.RegressorMixin to have them rounded."
            )
        class_codes = np.arange(self.size) if self.class_codes is None else self.class_codes
        codes = class_codes[codes.astype(np.intp)]
        # Boosting libraries give two columns of probabilities for a single class.
        if not hasattr(model, "predict_proba") or len(model.classes_) == 1:
            return ClassPrediction.from_codes(codes, self.size)
        probabilities = np.zeros((len(codes), self.size))  # 0 for classes absent from training
        probabilities[:, class_codes[np.asarray(model.classes_, np.intp)]] = model.predict_proba(X)
        is_native = isinstance(find_final_estimator(model)[0], Learner)
        if is_native and isinstance(_predict_through(model, X[:1]), HardPrediction):
            return HardPrediction(codes, probabilities)
        return ClassPrediction(codes, probabilities)


@stored("external.regressor")
class ExternalRegressor(ExternalEstimator):
    """Fits on the values of a continuous target."""

    @classmethod
    def fit(cls, estimator: Any, data: TrainingData) -> ExternalEstimator:
        data = data.drop_unlabeled()
        return cls._fit(estimator, data, data.y)

    def predict_encoded(self, criteria: EncodedRows) -> NumberPrediction:
        values = self.estimator.predict(self.build_input(criteria))
        return NumberPrediction(np.asarray(values, float).ravel())


@stored("external.ranker")
class ExternalRanker(ExternalEstimator):
    """Accepts predicted preferences, or real-valued positions in which lower is better."""

    @classmethod
    def fit(cls, estimator: Any, data: TrainingData) -> ExternalEstimator:
        rows = RankingTrainingData.from_training_data(data).drop_uninformative()
        is_integer = rows.y.ndim == 2 and (rows.y % 1 == 0).all()
        return cls._fit(estimator, rows, rows.y.astype(int) if is_integer else rows.y)

    def predict(self, criteria: EncodedRows) -> np.ndarray:
        predicted = np.asarray(self.estimator.predict(self.build_input(criteria)))
        if predicted.shape[1:] not in [(self.size,), (self.size, self.size)]:
            wrapper = InterfaceText("PairwiseRanker(estimator=...)", "pairwise:LEARNER")
            raise InputError(
                t"{type(self.estimator).__name__} is not a ranker: it predicts shape "
                t"{predicted.shape}, not one position for each of {self.size} labels. Use it as "
                t"{wrapper}."
            )
        return predicted

    def predict_proba(self, criteria: EncodedRows) -> np.ndarray:
        probabilities = np.asarray(self.estimator.predict_proba(self.build_input(criteria)))
        if probabilities.shape[1:] != (self.size, self.size):
            raise InputError(
                t"{type(self.estimator).__name__} gives no pairwise probabilities of shape "
                t"(rows, labels, labels). Use {format_option('method', 'votes')}."
            )
        return probabilities

    def predict_encoded(self, criteria: EncodedRows) -> RankingPrediction:
        final = find_final_estimator(self.estimator)[0]
        if isinstance(final, Learner) and hasattr(final, "predict_ranking"):  # it may abstain
            return _predict_through(self.estimator, self.build_input(criteria))
        predicted = self.predict(criteria)
        return RankingPrediction(predicted, to_pair_signs(predicted))


def _predict_through(estimator: Any, X: Any) -> Any:
    """Return all the outputs of the `Learner` at the end of pipelines and searches, or None."""
    if isinstance(estimator, Learner):
        return estimator.predict_encoded(X)
    if hasattr(estimator, "best_estimator_"):
        return _predict_through(estimator.best_estimator_, X)
    if not hasattr(estimator, "steps"):
        return None
    return _predict_through(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X)


_ADAPTERS: dict[type, Any] = {
    ClassTarget: ExternalClassifier,
    RankingTarget: ExternalRanker,
    NumberTarget: ExternalRegressor,
}


def check_target_supported(estimator: Any, target_name: str, source: str = "The data") -> None:
    """Raise InputError if `estimator` predicts another target type."""
    if not hasattr(estimator, "fit"):
        raise InputError(f"A learner must be an estimator, not {estimator!r}.")
    final = find_final_estimator(estimator)[0]
    is_clusterer = get_estimator_type(final) in ("clusterer", "density_estimator")
    predicted = "clusters" if is_clusterer else get_target_name(estimator)
    if predicted not in (None, target_name):
        name = LearnerName(type(final).__name__)
        hint = TARGET_TYPES[target_name].learner_hint
        raise InputError(t"{source} holds {target_name}, but {name} predicts {predicted}. {hint}")


def get_fitted_attribute(fitted: Any, attribute: str) -> Any:
    """Return `attribute` of `fitted` or of its nested final estimator, or None if absent."""
    model = fitted.estimator if isinstance(fitted, ExternalEstimator) else fitted
    while not hasattr(model, attribute):
        inner = model.steps[-1][1] if hasattr(model, "steps") else None
        if isinstance(model, Learner):
            inner = getattr(model, "estimator_", None)
        if (model := getattr(model, "best_estimator_", inner)) is None:
            return None
    value = getattr(model, attribute)
    is_flipped = attribute == "directions_" and isinstance(fitted, ExternalEstimator)
    return value * fitted.flips if is_flipped and np.shape(value) == fitted.flips.shape else value


def find_reordered_schema(fitted: Any, schema: Schema) -> Schema | None:
    """Return the schema that `fitted.predictor_` reads, if its level orders are not `schema`'s.

    They differ if `fitted`, or a learner nested in it, has the parameter `order`.
    """
    pairs = zip(getattr(fitted, "schema_", schema).columns, schema.columns, strict=True)
    is_same = all((a.levels, a.ordered) == (b.levels, b.ordered) for a, b in pairs)
    return None if is_same else fitted.schema_


def clone_with_seed(estimator: Any, seed: int, *, override_defaults: bool = False) -> Any:
    """Return a clone in which every unset `random_state`, nested ones included, is `seed`.

    Our learners' default seed, 0, counts as set unless `override_defaults` is true.
    """
    model, unset_values = clone(estimator), (None, 0) if override_defaults else (None,)
    unseeded = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value in unset_values
    ]
    return model.set_params(**dict.fromkeys(unseeded, abs(int(seed)))) if unseeded else model


def get_engine(estimator: Any) -> Engine:
    """Return the final estimator's engine, combined with those of the learners nested in it."""
    estimator = estimator.estimator if isinstance(estimator, ExternalEstimator) else estimator
    final = find_final_estimator(estimator)[0]
    nested = list_nested_estimators(final)
    uses_weka = any(part.engine.uses_weka for part in nested if isinstance(part, Learner))
    if not type(final).__module__.startswith("weka_ordinal."):
        return Engine.PYTHON_OVER_WEKA if uses_weka else Engine.PYTHON
    engine = final.engine if isinstance(final, Learner) else Engine.NATIVE
    return Engine.NATIVE_OVER_WEKA if uses_weka and not engine.uses_weka else engine
