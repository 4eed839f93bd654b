"""The estimator of dominance-based decision rules."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.base.decision_rule import DecisionRule, apply_class_weights
from weka_ordinal.common.errors import InputError, check_choice
from weka_ordinal.common.validation import check_counts
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.schema import Order
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.measures.directions import resolve_directions
from weka_ordinal.measures.unions import MISSING_RULE, UniqueRows, check_consistency
from weka_ordinal.ordinal.rules.covering import induce_rules
from weka_ordinal.ordinal.rules.formatting import RuleFormatter
from weka_ordinal.ordinal.rules.predictor import SimpleScheme
from weka_ordinal.ordinal.rules.vote import fit_vote


class DominanceRules(OrdinalEstimator):
    """Rules such as "if debt is at most 0.3, then at least B", induced by VC-DomLEM.

    Parameters
    ----------
    consistency : float in [0, 1)
        An "at least B" rule may cover this fraction of all the rows below B. At 0, every rule holds
        for every training row.
    classification : "vote" or "simple"
        "vote" predicts from a weighted sum of the rules. It is monotone, and more accurate on noisy
        labels. "simple" is ruleLearn's scheme, which is not monotone.
    max_rules : int, optional
        Keep at most this many rules: those that reduce the vote's loss most.
    class_weight : "balanced" or dict by label, optional
    quantile, costs
        The vote's decision rule, as in `MonotoneClassifier`. The default is the median class.
    directions : int, sequence, mapping or "auto"
        The direction of each column. The default is +1.
    order, class_order
        Levels by column, and the classes, from worst to best.

    Attributes
    ----------
    rules_ : DataFrame
        The rules that predict, named R1, R2, ...: `if` and `then` in words, `support`,
        `confidence`, `epsilon`, and for the vote `points`.
    all_rules_ : DataFrame
        Every rule that was induced, in the order of their induction.

    References
    ----------
    Błaszczyński, Słowiński and Szeląg (2011), Sequential covering rule induction algorithm for
    variable consistency rough set approaches. Information Sciences 181(5).

    Examples
    --------
    >>> X, y = pd.DataFrame({"income": [1, 2, 3, 4] * 5}), [0, 0, 1, 1] * 5
    >>> model = DominanceRules().fit(X, y)
    >>> model.rules_[["if", "then"]].to_numpy().tolist()
    [['income is at least 3', 'at least 1'], ['income is at most 2', 'at most 0']]
    >>> model.rules_behind(X[1:3])
    [['R2'], ['R1']]
    """

    missing_rule = MISSING_RULE

    def __init__(
        self,
        consistency: float = 0.05,
        *,
        classification: Literal["vote", "simple"] = "vote",
        max_rules: int | None = None,
        class_weight: Any = None,
        quantile: float = 0.5,
        costs: Any = None,
        directions: Directions = None,
        order: Order | None = None,
        class_order: Sequence[Any] | None = None,
    ) -> None:
        self.consistency = consistency
        self.classification = classification
        self.max_rules = max_rules
        self.class_weight = class_weight
        self.quantile = quantile
        self.costs = costs
        self.directions = directions
        self.order = order
        self.class_order = class_order

    @property
    def is_monotone(self) -> bool:
        return self.classification == "vote"

    @property
    def model_size_(self) -> int:
        """The number of rules that predict."""
        return len(self.predictor_.rules)

    @property
    def rules_(self) -> pd.DataFrame:
        formatter = self.predictor_.make_formatter(self.schema_, self.class_order_.tolist())
        return formatter.build_table()

    @property
    def all_rules_(self) -> pd.DataFrame:
        formatter = RuleFormatter(self._induced, self.schema_, self.class_order_.tolist())
        return formatter.build_table().reset_index(drop=True)

    def rules_behind(self, X: Any) -> list[list[str]]:
        """Return the names in `rules_` of the rules that determine each row's class.

        For the vote, these are all the rules that cover the row. For the simple scheme, they are
        the strongest "at least" and "at most" rules.
        """
        criteria = self._encode_rows(X)
        return self.predictor_.rules_behind(criteria)

    def _fit(self, data: TrainingData) -> None:
        check_consistency(self.consistency)
        check_choice("classification", self.classification, ["vote", "simple"])
        if self.max_rules is not None:
            check_counts(1, max_rules=self.max_rules)
        if self.classification == "simple" and (self.quantile != 0.5 or self.costs is not None):
            raise InputError("classification=simple has no probabilities for quantile or costs.")
        data = apply_class_weights(data, self.class_weight)
        decision = DecisionRule.fit(data, self.quantile, self.costs)
        data = data if data.weights.all() else data.take_rows(data.weights > 0)
        criteria, y, weights, n_classes = data.criteria, data.y, data.weights, len(data.target_type)
        self.directions_ = resolve_directions(criteria, y, weights)
        rows = UniqueRows.from_rows(criteria, y, weights, self.directions_)
        self._induced = rules = induce_rules(rows, self.consistency)
        if self.classification == "vote" or self.max_rules:
            self.predictor_ = fit_vote(rules, rows, decision, self.max_rules)
            rules = self.predictor_.rules
        if self.classification == "simple":
            self.predictor_ = SimpleScheme(rules, n_classes, int(np.bincount(y, weights).argmax()))
