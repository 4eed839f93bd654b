"""The base class of all classifiers, regressors and rankers."""

from abc import ABC, abstractmethod
from dataclasses import fields, replace
from functools import cache
from inspect import signature
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from weka_ordinal.base.engine import Engine
from weka_ordinal.base.tags import LearnerTags
from weka_ordinal.common.errors import InputError
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.frames import convert_column
from weka_ordinal.data.labels import encode_times
from weka_ordinal.data.loading.dispatch import load_dataset
from weka_ordinal.data.missing_codes import read_nan_payloads
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.io.instances import is_instances

DEFAULT_MISSING_RULE = "The learner uses them as they are."


class Learner(BaseEstimator, ABC):
    """An estimator that is fitted on a `TrainingData`, and predicts for encoded rows.

    Attributes
    ----------
    schema_ : Schema
        The columns and levels seen in `fit`.
    predictor_
        The fitted parameters, as a serializable object that can predict.
    """

    target: ClassVar[str]
    schema_: Schema
    predictor_: Any
    reads_labels = True
    uses_unlabeled_rows = False
    _checks_assumptions = True  # false while `fit_learner` fits an enclosing estimator
    _uses_nan_payloads = False  # see `migration.mark_nan_payloads`

    @abstractmethod
    def _encode_training_data(self, X: Any, y: Any, weights: Any, groups: Any) -> TrainingData:
        """Validate and encode the arguments of `fit`."""

    @abstractmethod
    def fit_encoded(self, data: TrainingData) -> Self:
        """Fit on validated, encoded data."""

    @abstractmethod
    def predict_encoded(self, X: Any) -> Any:
        """Return all predicted outputs for `X` from one pass."""

    @property
    def engine(self) -> Engine:
        """The implementation that computes the predictions."""
        return Engine.NATIVE

    @property
    def missing_rule(self) -> str:
        """A sentence that describes the handling of missing values."""
        return DEFAULT_MISSING_RULE

    @property
    def is_monotone(self) -> bool:
        """Whether, with these parameters, a dominating row never gets a worse class."""
        return False

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit on rows and their targets, or on a `Dataset` alone.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns), or Dataset
            A Dataset, or Weka's `Instances`, includes the target, weights, groups and times.
        y : array
            One label for each row. For a ranker, positions (rows, labels), where 1 is best, NaN is
            unranked and ties share a number; or preferences (rows, labels, labels).
        sample_weight : array of shape (rows,), optional
        groups : array of shape (rows,), optional
            Rows of one group stay together in any internal validation split.
        time : array of shape (rows,), optional
            Numbers or dates. Internal validation splits then run forward in time.

        Returns
        -------
        self
        """
        y = convert_column(y)
        if y is None and is_instances(X):
            X = load_dataset(X, target_name=self.target)
        if isinstance(X, Dataset):
            self.check_target(X.target_type.noun, X.name)
            if any(value is not None for value in (y, sample_weight, groups, time)):
                raise InputError(
                    "y, sample_weight, groups and time must be None when X is a Dataset."
                )
            data = X.training_data
        elif y is None:
            raise InputError("Fitting requires y to be passed, but the target y is None.")
        else:
            data = self._encode_training_data(X, y, sample_weight, groups)
            data = data if time is None else replace(data, time=encode_times(time, len(data)))
        if self._checks_assumptions:
            self._check_assumptions(data, y)
        return self.fit_encoded(data)

    def _check_assumptions(self, data: TrainingData, y: Any) -> None:
        """Raise if `data` contradicts a default. `y` is the argument of `fit`."""

    def check_reportable(self, data: TrainingData) -> None:
        """Raise if the report of a model fitted on `data` depends on an unspecified parameter."""

    def check_target(self, target_name: str, source: str) -> None:
        if target_name != self.target:
            name = type(self).__name__
            raise InputError(f"{source} holds {target_name}, but {name} predicts {self.target}.")

    def _encode_rows(self, X: Any) -> EncodedRows:
        if "schema_" not in vars(self):
            check_is_fitted(self, "schema_")
        X = X.X_with_codes if isinstance(X, Dataset) else X
        rows = self.schema_.encode_rows(X, type(self).__name__)
        if self._uses_nan_payloads:
            numbers = read_nan_payloads(rows.values, self.schema_.names)
            return replace(rows, code_numbers={**numbers, **rows.code_numbers})
        return rows

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Give the default to each parameter that was added after the model file was saved."""
        parameters = signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        super().__setstate__(defaults | state)

    def __sklearn_clone__(self) -> Self:
        copy = super().__sklearn_clone__()
        if not self._checks_assumptions:
            copy._checks_assumptions = False
        return copy

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """Cache the names: inspecting the signature per clone is a tenth of a small fold's time."""
        return super()._get_param_names()

    def __sklearn_tags__(self) -> LearnerTags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        inherited = {field.name: getattr(tags, field.name) for field in fields(tags)}
        return LearnerTags(**inherited, monotone=self.is_monotone, target=self.target)
