"""The base class of the classifiers, which encodes their input and decodes their labels."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from inspect import signature
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted

from weka_ordinal.base.estimator import Learner
from weka_ordinal.base.tags import list_nested_estimators
from weka_ordinal.common.errors import InputError, format_list, format_option
from weka_ordinal.common.messages import Message
from weka_ordinal.common.progress import show_progress
from weka_ordinal.common.validation import validate_sample_weight
from weka_ordinal.data.directions import attach_directions
from weka_ordinal.data.labels import encode_classes, encode_groups
from weka_ordinal.data.schema import Order, encode_table
from weka_ordinal.data.targets import ClassTarget
from weka_ordinal.data.training_data import ClassPrediction, TrainingData, decode_labels
from weka_ordinal.display.report import Report
from weka_ordinal.display.terminal import format_text
from weka_ordinal.measures.evidence import find_fit_contradictions


class OrdinalEstimator(ClassifierMixin, Learner):
    """A subclass has the parameters `order` and `class_order`, and its `_fit` sets `predictor_`.

    Attributes
    ----------
    classes_ : array
        The labels, sorted as scikit-learn expects. The columns of `predict_proba` follow it.
    class_order_ : array
        The labels from worst to best.
    """

    target = "classes"
    order: Order | None
    class_order: Sequence[Any] | None

    @abstractmethod
    def _fit(self, data: TrainingData) -> None:
        """Fit on class codes below `len(data.target_type)`, some of which may be absent."""

    @property
    def needs_order(self) -> bool:
        """Whether text labels require `class_order`."""
        return True

    @property
    def uses_directions(self) -> bool:
        return hasattr(self, "directions")

    def _encode_training_data(self, X: Any, y: Any, weights: Any, groups: Any) -> TrainingData:
        criteria, y = encode_table(X, self.order), y if hasattr(y, "shape") else np.asarray(y)
        if y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        n_rows = len(criteria)
        codes, classes = encode_classes(y, n_rows, self.class_order, require_order=self.needs_order)
        weights = validate_sample_weight(weights, n_rows)
        groups = encode_groups(groups, n_rows)
        return TrainingData(criteria, codes, ClassTarget(tuple(classes.tolist())), weights, groups)

    def _check_assumptions(self, data: TrainingData, y: Any) -> None:
        """Raise if `data` clearly contradicts a direction or a class order that is only assumed.

        scikit-learn's ensembles recode the labels, and its transformers drop the directions.
        """
        nested = [p for p in list_nested_estimators(self) if isinstance(p, OrdinalEstimator)]
        parts: list[Any] = [part for part in nested if part.uses_directions]
        criteria, has_specified = data.criteria.reorder_levels(self.order), False
        for part in parts:
            if (directions := part.directions) is not None:
                criteria = attach_directions(criteria, directions)
                default = signature(type(part)).parameters["directions"].default
                has_specified |= not (isinstance(directions, str) and directions == default)
        has_defaults = any(c.ordered and c.direction is None for c in criteria.schema.columns)
        if not parts:
            criteria, has_defaults = attach_directions(criteria, "auto"), False
        is_ordered = getattr(getattr(y, "dtype", None), "ordered", False)
        is_order_assumed = self.class_order is None and not is_ordered
        if y is None:  # X is a Dataset: check its class order only where `wo.fit` would
            checks_order = has_defaults
        else:
            checks_order = is_order_assumed and (has_defaults or not has_specified)
        rows = replace(data, criteria=criteria)
        if messages := find_fit_contradictions(rows, checks_order and self.needs_order):
            name = type(self).__name__
            raise InputError(
                t"The data contradicts an order that {name} assumes. {Message(' ').join(messages)}"
            )

    def fit_encoded(self, data: TrainingData) -> Self:
        data = data if self.uses_unlabeled_rows else data.drop_unlabeled()
        if not len(data):
            raise InputError("There are no labelled rows to fit (0 samples).")
        check_class_order(self, data.target_type.names)
        # From here on, only the schema is consulted for orders and directions.
        criteria = data.criteria.reorder_levels(self.order)
        criteria = attach_directions(criteria, getattr(self, "directions", None))
        data = replace(data, criteria=criteria)
        data.criteria.schema.set_fitted_attributes(self)
        self.class_order_ = pd.Index(data.target_type.names).to_numpy(copy=True)
        self.classes_ = np.sort(self.class_order_)
        with show_progress(f"Fitting {type(self).__name__}"):
            self._fit(data)
        return self

    def predict_encoded(self, X: Any) -> ClassPrediction:
        """Return class codes and probabilities from one pass, both in class order."""
        criteria = self._encode_rows(X)  # raises NotFittedError before `predictor_` is read
        return self.predictor_.predict_encoded(criteria)

    def predict(self, X: Any) -> np.ndarray:
        """Return one label per row. For an ordinal learner it need not be the most probable one."""
        codes = self.predict_encoded(X).codes
        return decode_labels(codes, self.class_order_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (rows, classes), in the order of `classes_`."""
        return self.predict_encoded(X).probabilities[:, np.argsort(self.class_order_)]

    def _format_summary(self) -> str:
        """Return the report sections of a `ReadablePredictor` as text."""
        check_is_fitted(self, "predictor_")
        sections = self.predictor_.build_sections(self.schema_, self.class_order_.tolist())
        return format_text(Report(repr(self), sections))


def check_class_order(estimator: OrdinalEstimator, classes: Sequence[Any]) -> None:
    """Raise unless the estimator's `class_order` equals `classes`, as labels or as codes."""
    order = estimator.class_order
    if order is None or list(order) == list(classes):
        return
    if list(map(str, order)) not in [list(map(str, c)) for c in (classes, range(len(classes)))]:
        raise InputError(
            t"The learner's class_order ({format_list(order)}) differs from the data's "
            t"({format_list(classes)}). Set {format_option('class_order')} when loading the data, "
            t"and not on the learner."
        )
