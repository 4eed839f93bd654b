"""The two ways in which rules classify: by a weighted vote, or by ruleLearn's simple scheme."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from weka_ordinal.base.decision_rule import DecisionRule, compute_logistic
from weka_ordinal.base.readable_predictor import ReadablePredictor
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.training_data import ClassPrediction
from weka_ordinal.display.report import Paragraph, ReportTable, Section
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.ordinal.rules.formatting import RuleFormatter, make_rule_names
from weka_ordinal.ordinal.rules.rule_set import RuleSet


@dataclass(frozen=True, eq=False)
class RulePredictor(ReadablePredictor):
    rules: RuleSet

    @abstractmethod
    def predict_encoded(self, criteria: EncodedRows) -> ClassPrediction: ...

    def make_formatter(self, schema: Schema, classes: Sequence[Any]) -> RuleFormatter:
        return RuleFormatter(self.rules, schema, classes)

    def get_json_fields(self, schema: Schema, classes: Sequence[Any]) -> dict[str, Any]:
        return {"rules": self.make_formatter(schema, classes).build_records()}

    def rules_behind(self, criteria: EncodedRows) -> list[list[str]]:
        """Return the names of the rules that determine each row's class."""
        names = make_rule_names(len(self.rules))
        batches = map(self._select_deciding_rules, self.rules.iter_coverage(criteria.values))
        return [names[row_mask].tolist() for mask in batches for row_mask in mask.T]

    def build_prediction_columns(
        self, criteria: EncodedRows, classes: Sequence[Any]
    ) -> dict[str, Sequence[Any]]:
        return {"rules": ["; ".join(names) for names in self.rules_behind(criteria)]}

    def _select_deciding_rules(self, mask: np.ndarray) -> np.ndarray:
        return mask


@stored("rules.vote")
@dataclass(frozen=True, eq=False)
class WeightedVote(RulePredictor):
    """A row's score sums the `rule_weights` of the rules that cover it; "at most" is negative.

    `thresholds` increase, one per boundary between the training classes. The probability of
    exceeding boundary k is logistic(score - thresholds[k]).
    """

    rule_weights: np.ndarray
    thresholds: np.ndarray
    decision: DecisionRule

    def compute_scores(self, criteria: EncodedRows) -> np.ndarray:
        batches = self.rules.iter_coverage(criteria.values)
        return np.concatenate([np.einsum("r,rc->c", self.rule_weights, mask) for mask in batches])

    def predict_encoded(self, criteria: EncodedRows) -> ClassPrediction:
        margins = self.compute_scores(criteria)[:, None] - self.thresholds
        return self.decision.predict_encoded(compute_logistic(margins))

    def make_formatter(self, schema: Schema, classes: Sequence[Any]) -> RuleFormatter:
        return RuleFormatter(self.rules, schema, classes, self.rule_weights)

    def get_json_fields(self, schema: Schema, classes: Sequence[Any]) -> dict[str, Any]:
        pairs = zip(self.decision.classes[1:], self._decision_thresholds, strict=True)
        cuts = [{"at_least": classes[code], "points_above": points} for code, points in pairs]
        return super().get_json_fields(schema, classes) | {"cuts": cuts}

    def build_prediction_columns(
        self, criteria: EncodedRows, classes: Sequence[Any]
    ) -> dict[str, Sequence[Any]]:
        points = self.compute_scores(criteria).round(4).tolist()
        return super().build_prediction_columns(criteria, classes) | {"points": points}

    def build_sections(self, schema: Schema, classes: Sequence[Any]) -> list[Section]:
        thresholds, weights = self._decision_thresholds, self.rule_weights
        ranges = ["any", *(f"above {threshold:+.2f}" for threshold in thresholds)]
        low, high = weights.clip(max=0).sum(), weights.clip(min=0).sum()
        unreachable = np.append(False, thresholds >= high) | np.append(thresholds < low, False)
        rows = [
            [format_value(classes[code]), text + (", out of reach" if flag else "")]
            for code, text, flag in zip(self.decision.classes, ranges, unreachable, strict=True)
        ]
        caption = "Add the points of the rules that a row meets. " + (
            "It gets the highest class they reach."
            if self.decision.costs is None
            else "That gives its median class. The class of least expected cost may differ."
        )
        scale = ReportTable("From points to a class", ["Class", "Points"], rows[::-1], caption)
        return [self.make_formatter(schema, classes).build_section(), scale]

    @property
    def _decision_thresholds(self) -> np.ndarray:
        """The scores above which the predicted quantile moves to the next class."""
        return self.thresholds + np.log(1 / self.decision.quantile - 1)


@stored("rules.simple")
@dataclass(frozen=True, eq=False)
class SimpleScheme(RulePredictor):
    """Predicts midway between the strongest conclusions, or `majority_class` if no rule applies."""

    n_classes: int
    majority_class: int

    def predict_encoded(self, criteria: EncodedRows) -> ClassPrediction:
        batches = [self._find_strongest(mask) for mask in self.rules.iter_coverage(criteria.values)]
        lower, upper = np.hstack(batches)
        has_floor, has_ceiling = lower >= 0, upper < self.n_classes
        codes = np.select(
            [has_floor & has_ceiling, has_floor, has_ceiling],
            [(lower + upper) // 2, lower, upper],
            self.majority_class,
        )
        return ClassPrediction.from_codes(codes, self.n_classes)

    def build_sections(self, schema: Schema, classes: Sequence[Any]) -> list[Section]:
        scheme = Paragraph(
            'A row gets the class midway between its highest "at least" and its lowest "at most", '
            "rounded down. If only one kind applies it gets that class, and if none does "
            f"{format_value(classes[self.majority_class])}."
        )
        return [self.make_formatter(schema, classes).build_section(), scheme]

    def _find_strongest(self, mask: np.ndarray) -> np.ndarray:
        """Return each row's highest "at least" (or -1) and lowest "at most" (or `n_classes`)."""
        classes, upward = self.rules.classes.astype(np.int16)[:, None], self.rules.signs > 0
        floors = mask[upward] * (classes[upward] + 1)
        depths = mask[~upward] * (self.n_classes - classes[~upward])
        floor, depth = (part.max(axis=0, initial=0).astype(np.intp) for part in (floors, depths))
        return np.array([floor - 1, self.n_classes - depth])

    def _select_deciding_rules(self, mask: np.ndarray) -> np.ndarray:
        strongest = self._find_strongest(mask)[(self.rules.signs < 0).astype(int)]
        return mask & (self.rules.classes[:, None] == strongest)
