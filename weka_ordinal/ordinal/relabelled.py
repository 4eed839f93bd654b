"""Relabelling as a step of fitting, so that cross-validation changes only the training labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.base.estimator import Learner
from weka_ordinal.base.external import find_reordered_schema, fit_learner
from weka_ordinal.base.tags import is_monotone
from weka_ordinal.bridge.classifier import wrap_weka_classifier
from weka_ordinal.data.directions import Directions, attach_directions
from weka_ordinal.data.scale import DominanceScale
from weka_ordinal.data.schema import Order
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.measures.directions import resolve_directions
from weka_ordinal.measures.optimal import Loss, find_nearest_monotone_labels
from weka_ordinal.ordinal.osdl.classifier import OSDL


class Relabelled(OrdinalEstimator):
    """A classifier fitted to training labels that are first made monotone, as by `relabel`.

    Relabelling a whole dataset before cross-validation leaks the training labels into the test
    labels, which inflates every score.

    Parameters
    ----------
    estimator : classifier, optional
        Native, Weka's or scikit-learn's. The default is OSDL.
    loss : "zero-one" or "absolute"
    directions : int, sequence, mapping or "auto"
        Shared with `estimator`, whose own directions take precedence. The default is +1.
    order, class_order
        Levels by column, and the classes, from worst to best.

    Attributes
    ----------
    estimator_ : the fitted classifier
    directions_ : int array of shape (columns,)
        Those of `estimator_`, if it has any. Otherwise, those of the relabelling.
    changed_ : int array
        The indices of the training rows whose class was changed.

    See Also
    --------
    relabel : The method, and its sources.

    Examples
    --------
    >>> model = Relabelled().fit([[1], [2], [3], [4]], [1, 0, 0, 1])
    >>> model.changed_.tolist(), model.predict([[1]]).tolist()
    ([0], [0])
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        loss: Loss = "zero-one",
        directions: Directions = None,
        order: Order | None = None,
        class_order: Sequence[Any] | None = None,
    ) -> None:
        self.estimator = estimator
        self.loss = loss
        self.directions = directions
        self.order = order
        self.class_order = class_order

    @property
    def missing_rule(self) -> str:
        inner = self._base.missing_rule if isinstance(self._base, Learner) else ""
        return f"Rows with a missing value are not relabelled. {inner}".strip()

    @property
    def _base(self) -> Any:
        return OSDL() if self.estimator is None else wrap_weka_classifier(self.estimator)

    @property
    def is_monotone(self) -> bool:
        return is_monotone(self._base)

    def _fit(self, data: TrainingData) -> None:
        base, y, weights = self._base, data.y, data.weights
        ordered = data.criteria.reorder_levels(getattr(base, "order", None))
        ordered = attach_directions(ordered, getattr(base, "directions", None))
        self.directions_ = resolve_directions(ordered, y, weights)
        mask, new_y = ordered.get_complete_mask() & (weights > 0), y.copy()
        if mask.any():
            codes = DominanceScale.fit(ordered.take_rows(mask), self.directions_)[1]
            new_y[mask] = find_nearest_monotone_labels(codes, y[mask], weights[mask], self.loss)
        self.changed_ = np.flatnonzero(new_y != y)
        self.estimator_ = fit_learner(base, replace(data, y=new_y))
        self.predictor_ = self.estimator_.predictor_
        # The base learns its own "auto" directions, and it is monotone in those.
        self.directions_ = getattr(self.estimator_, "directions_", self.directions_)
        if schema := find_reordered_schema(self.estimator_, self.schema_):
            schema.set_fitted_attributes(self)
