"""Ordinal classification by one binary model per class boundary (Frank and Hall, 2001)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.base.engine import Engine
from weka_ordinal.base.estimator import Learner
from weka_ordinal.base.external import find_reordered_schema, fit_learner, get_engine
from weka_ordinal.base.tags import LearnerTags
from weka_ordinal.bridge.classifier import WekaClassifier, wrap_weka_classifier
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.schema import Order
from weka_ordinal.data.targets import ClassTarget
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.ordinal.occ.predictor import OCCPredictor


class OrdinalClassClassifier(OrdinalEstimator):
    """A native implementation of Weka's OrdinalClassClassifier, for any base classifier.

    Parameters
    ----------
    estimator : classifier, optional
        Fitted once for each "class above k". The default is Weka's J48, which needs Java. A
        learner of this package, Weka's included, gets the original columns; any other their codes.
        A `Classifier` of python-weka-wrapper3 is accepted too.
    smoothing : bool
        Make P(class > k) non-increasing in k before the class probabilities are derived.
    directions : int, sequence, mapping or "auto"
        Passed to a base that takes directions. For any other, decreasing columns are negated.
    order, class_order
        Levels by column, and the classes, from worst to best.

    Attributes
    ----------
    estimators_ : list
        The model of each boundary; or 0 or 1, where all training rows lie on one side of it.

    References
    ----------
    E. Frank and M. Hall (2001). A simple approach to ordinal classification. ECML 2001, 145-156.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> model = OrdinalClassClassifier(DecisionTreeClassifier()).fit([[1], [2], [3]], [0, 1, 2])
    >>> model.predict([[0], [2], [9]]).tolist()
    [0, 1, 2]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        smoothing: bool = True,
        directions: Directions = None,
        order: Order | None = None,
        class_order: Sequence[Any] | None = None,
    ) -> None:
        self.estimator = estimator
        self.smoothing = smoothing
        self.directions = directions
        self.order = order
        self.class_order = class_order

    @property
    def base(self) -> Any:
        return WekaClassifier() if self.estimator is None else wrap_weka_classifier(self.estimator)

    @property
    def engine(self) -> Engine:
        return Engine.NATIVE_OVER_WEKA if get_engine(self.base).uses_weka else Engine.NATIVE

    @property
    def missing_rule(self) -> str:
        return self.base.missing_rule if isinstance(self.base, Learner) else super().missing_rule

    @property
    def uses_directions(self) -> bool:
        return isinstance(self.base, OrdinalEstimator) and self.base.uses_directions

    def __sklearn_tags__(self) -> LearnerTags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(self.base).input_tags.allow_nan
        return tags

    def _fit(self, data: TrainingData) -> None:
        base = self.base
        self.estimators_ = [_fit_binary(base, data, k) for k in range(len(data.target_type) - 1)]
        models = tuple(m if isinstance(m, int) else m.predictor_ for m in self.estimators_)
        schemas = (find_reordered_schema(m, self.schema_) for m in self.estimators_)
        schema = next(filter(None, schemas), None)
        self.predictor_ = OCCPredictor(models, bool(self.smoothing), schema)


def _make_binary_target(classes: Sequence[Any], k: int) -> ClassTarget:
    """Use Weka's class names, because its random trees derive their seed from a row's text."""
    above = classes[-1] if k + 2 == len(classes) else f"{k + 2}-last"
    return ClassTarget(tuple(classes) if len(classes) == 2 else (f"neg_{above}", f"pos_{above}"))


def _fit_binary(base: Any, data: TrainingData, k: int) -> Any:
    """Return a fitted model, or the only class if there is one: scikit-learn often needs two."""
    target_type = _make_binary_target(data.target_type.names, k)
    binary = replace(data, y=(data.y > k).astype(np.intp), target_type=target_type)
    classes = np.unique(binary.y[binary.weights > 0])
    if len(classes) == 1 and not isinstance(base, OrdinalEstimator):
        return int(classes[0])
    return fit_learner(base, binary)
