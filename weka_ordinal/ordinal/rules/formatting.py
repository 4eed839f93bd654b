"""Formatting rules with the user's column names and labels: as a table and as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.base.conditions import RELATION_PHRASES, get_allowed_values
from weka_ordinal.data.column import Column
from weka_ordinal.data.schema import Schema
from weka_ordinal.display.report import ReportTable
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.ordinal.rules.rule_set import RuleSet

_SYMBOLS = {1: ">=", -1: "<=", 0: "="}
_MAX_SHOWN = 200


def make_rule_names(n_rules: int) -> np.ndarray:
    return np.array([f"R{number}" for number in range(1, n_rules + 1)], dtype=object)


@dataclass(frozen=True, eq=False)
class RuleFormatter:
    """`weights` are the vote's points, negative for an "at most" rule, or None without a vote."""

    rules: RuleSet
    schema: Schema
    classes: Sequence[Any]
    weights: np.ndarray | None = None

    def build_records(self) -> list[dict[str, Any]]:
        """Return one object per rule. A column bounded on both sides is "between" two values."""
        conclusions = zip(self.rules.signs, self.rules.classes, strict=True)
        records = self._statistics.to_dict("index").items()
        rules = zip(self._conditions, conclusions, records, strict=True)
        return [
            {
                "rule": name,
                "conditions": {column: value for column, (_, value) in conditions.items()},
                "relations": {column: relation for column, (relation, _) in conditions.items()},
                "at_least" if sign > 0 else "at_most": self.classes[code],
                **statistics,
            }
            for conditions, (sign, code), (name, statistics) in rules
        ]

    def build_table(self) -> pd.DataFrame:
        """Return one row per rule: `if` and `then` as text, and its statistics."""
        columns = {column.name: column for column in self.schema.columns}
        premises = [
            " and ".join(_format_condition(columns[name], *test) for name, test in tests.items())
            for tests in self._conditions
        ]
        conclusions = [
            RELATION_PHRASES[_SYMBOLS[sign]] + format_value(self.classes[code])
            for sign, code in zip(self.rules.signs, self.rules.classes, strict=True)
        ]
        text = pd.DataFrame({"if": premises, "then": conclusions}, index=self._statistics.index)
        return text.join(self._statistics)

    def build_section(self) -> ReportTable:
        """Return the report's table. Beyond `_MAX_SHOWN` rules, keep those of most support."""
        shown = np.sort(np.argsort(-self.rules.support, kind="stable")[:_MAX_SHOWN])
        weights = None if self.weights is None else self.weights[shown]
        subset = RuleFormatter(self.rules.take_rules(shown), self.schema, self.classes, weights)
        records = zip(shown, subset.build_table().itertuples(index=False), strict=True)
        rows = [
            [f"R{index + 1}", premise, conclusion, f"{support:,.7g}", f"{confidence:.1%}"]
            + [f"{value:+.2f}" for value in points]
            for index, (premise, conclusion, support, confidence, _, *points) in records
        ]
        header = ["Rule", "If", "Then", "Support", "Confidence"]
        header += [] if weights is None else ["Points"]
        caption = (
            "Support counts the training rows that meet the conditions and the conclusion. "
            "Confidence is their fraction of all rows that meet the conditions."
        )
        title = "Rules"
        if len(shown) < len(self.rules):
            title = f"The {len(shown)} rules of most support, of {len(self.rules):,}"
        return ReportTable(title, header, rows, caption, text_columns=(0, 1, 2))

    @cached_property
    def _statistics(self) -> pd.DataFrame:
        rules = self.rules
        statistics = {
            "support": rules.support.round(6),
            "confidence": rules.support / (rules.support + rules.counterexamples),
            "epsilon": rules.epsilon,
        }
        if self.weights is not None:
            statistics["points"] = self.weights
        return pd.DataFrame(statistics, index=pd.Index(make_rule_names(len(rules)), name="rule"))

    @cached_property
    def _conditions(self) -> list[dict[str, tuple[str, Any]]]:
        """For each rule, a mapping from column name to (relation, value)."""
        rules = self.rules
        result: list[dict[str, tuple[str, Any]]] = [{} for _ in range(len(rules))]
        rule_ids = np.repeat(np.arange(len(rules)), rules.lengths)
        arrays = rule_ids, rules.columns, rules.relations, rules.values
        for rule, index, relation, number in zip(*(a.tolist() for a in arrays), strict=True):
            column, conditions = self.schema.columns[index], result[rule]
            value = number if column.levels is None else column.levels[int(number)]
            if column.name not in conditions:
                conditions[column.name] = _SYMBOLS[relation], value
            elif (other := conditions[column.name][1]) == value:
                conditions[column.name] = "=", value
            else:
                conditions[column.name] = "between", [value, other][::relation]
        return result


def _format_condition(column: Column, relation: str, value: Any) -> str:
    return f"{column.name} is {get_allowed_values(column, relation, value)}"
