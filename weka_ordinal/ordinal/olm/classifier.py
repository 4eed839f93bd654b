"""The Ordinal Learning Model (Ben-David, 1992): a rule base without monotonicity violations."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.common.errors import check_choice
from weka_ordinal.common.validation import check_counts
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.schema import Order
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.dominance import check_dominance_size
from weka_ordinal.measures.directions import resolve_directions
from weka_ordinal.ordinal.olm.predictor import RuleBase, encode_lower_bounds
from weka_ordinal.ordinal.olm.rule_selection import select_rules


class OLM(OrdinalEstimator):
    """A native implementation of Weka's OLM, which depends on the row order and takes no weights.

    Parameters
    ----------
    resolution : "conservative" or "none"
        When a rule below a new row has a higher class: remove the rule, or drop the row.
    classification : "conservative" or "nearest"
        Predict the highest class among the rules at or below a row, which is monotone; or the
        class of the nearest rule, which is not.
    max_rules : int, optional
        No rule is added while the rule base has this size.
    directions : int, sequence, mapping or "auto"
        The direction of each column. The default is +1.
    order, class_order
        Levels by column, and the classes, from worst to best.

    Attributes
    ----------
    rules_ : DataFrame
        One row per rule, indexed by its class.

    References
    ----------
    Ben-David (1992), Automatic generation of symbolic multiattribute ordinal knowledge-based DSSs:
    methodology and applications. Decision Sciences 23(6).

    Examples
    --------
    >>> model = OLM().fit([[1, 1], [2, 2], [3, 3]], [0, 1, 1])
    >>> model.predict([[1, 3], [2, 3]]).tolist(), len(model.rules_)
    ([0, 1], 2)
    """

    missing_rule = "OLM compares two rows on the columns that both have, as Weka's does."

    def __init__(
        self,
        *,
        resolution: Literal["conservative", "none"] = "conservative",
        classification: Literal["conservative", "nearest"] = "conservative",
        max_rules: int | None = None,
        directions: Directions = None,
        order: Order | None = None,
        class_order: Sequence[Any] | None = None,
    ) -> None:
        self.resolution = resolution
        self.classification = classification
        self.max_rules = max_rules
        self.directions = directions
        self.order = order
        self.class_order = class_order

    @property
    def model_size_(self) -> int:
        """The number of rules."""
        return len(self.predictor_.classes)

    @property
    def rules_(self) -> pd.DataFrame:
        """The rules in the user's labels, indexed by class in descending order."""
        labels = pd.Index(self.class_order_[self.predictor_.classes], name="class")
        return self.predictor_.rows.to_frame().set_axis(labels)

    def fit(self, X: Any, y: Any = None) -> Self:  # type: ignore[override]
        """Fit on a DataFrame or array of shape (rows, columns), and one label per row."""
        return super().fit(X, y)

    @property
    def is_monotone(self) -> bool:
        return self.classification == "conservative"

    def _fit(self, data: TrainingData) -> None:
        criteria, y = data.criteria, data.y
        check_choice("resolution", self.resolution, ["conservative", "none"])
        check_choice("classification", self.classification, ["conservative", "nearest"])
        if self.max_rules is not None:
            check_counts(1, max_rules=self.max_rules)
        self.directions_ = resolve_directions(criteria, y)
        scale, low, missing = encode_lower_bounds(criteria, self.directions_)
        check_dominance_size(low, "OLM")
        high = np.where(missing, scale.sizes, low) if missing.any() else low
        evict = self.resolution == "conservative"
        selected = select_rules(low, high, y, evict, int(self.max_rules or len(y)))
        self.predictor_ = RuleBase(
            criteria.schema,
            criteria.take_rows(selected).values,
            y[selected],
            len(data.target_type),
            self.directions_,
            by_nearest=self.classification == "nearest",
        )

    def predict(self, X: Any) -> np.ndarray:
        """Return one label per row."""
        criteria = self._encode_rows(X)
        return self.class_order_[self.predictor_.predict_codes(criteria)]
