"""The predictor of a fitted Scorecard: its table of integer points, and its cut-offs."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.base.conditions import format_quantity
from weka_ordinal.base.decision_rule import DecisionRule, compute_logistic
from weka_ordinal.base.readable_predictor import ReadablePredictor
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.training_data import ClassPrediction
from weka_ordinal.display.report import ReportTable, Section
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.ordinal.scorecard.bins import ColumnBins
from weka_ordinal.ordinal.scorecard.formatting import describe_bins, format_totals

POINTS_CAPTION = (
    "Add the base points and the points of one bin of each criterion. A bin with no training rows "
    "has its criterion's mean points."
)


@stored("scorecard.column")
@dataclass(frozen=True, eq=False)
class ColumnPoints:
    """The integer `points` and the training weight of each of a column's `bins`."""

    bins: ColumnBins
    points: np.ndarray
    weights: np.ndarray


@stored("scorecard.predictor")
@dataclass(frozen=True, eq=False)
class ScorecardPredictor(ReadablePredictor):
    """A row's total is `base_points` plus the points of its bin in each of `column_points`.

    The odds of exceeding boundary k are 2 ** ((total - thresholds[k]) / points_to_double).
    """

    column_points: tuple[ColumnPoints, ...]
    base_points: int
    thresholds: np.ndarray
    points_to_double: float
    decision: DecisionRule

    def compute_column_points(self, criteria: EncodedRows) -> np.ndarray:
        """Return the points of each cell, of shape (rows, columns)."""
        return np.array([c.points[c.bins.find_bins(criteria)] for c in self.column_points]).T

    def compute_totals(self, criteria: EncodedRows) -> np.ndarray:
        return self.base_points + self.compute_column_points(criteria).sum(axis=1)

    def predict_encoded(self, criteria: EncodedRows) -> ClassPrediction:
        totals = self.compute_totals(criteria)
        codes = self.decision.classes[np.searchsorted(self.cutoffs, totals, side="right")]
        return self._predict_totals(totals)._replace(codes=codes)

    def _predict_totals(self, totals: np.ndarray) -> ClassPrediction:
        margins = (totals[:, None] - self.thresholds) * (math.log(2) / self.points_to_double)
        return self.decision.predict_encoded(compute_logistic(margins))

    @cached_property
    def total_range(self) -> range:
        """The totals from the lowest that a row can have to the highest."""
        low, high = (sum(int(f(c.points)) for c in self.column_points) for f in (min, max))
        return range(self.base_points + low, self.base_points + high + 1)

    @cached_property
    def cutoffs(self) -> np.ndarray:
        """The lowest total of each of `decision.classes` but the first, within `total_range`.

        A class that no total reaches has the same cut-off as the next, or `total_range.stop`.
        """

        def predict_code(total: int) -> int:
            return int(self._predict_totals(np.array([total])).codes[0])

        totals, codes = self.total_range, self.decision.classes[1:].tolist()
        offsets = [bisect_left(totals, code, key=predict_code) for code in codes]
        return totals.start + np.array(offsets, dtype=np.int64)

    def build_prediction_columns(
        self, criteria: EncodedRows, classes: Sequence[Any]
    ) -> dict[str, Sequence[Any]]:
        return {"points": self.compute_totals(criteria).tolist()}

    def get_json_fields(self, schema: Schema, classes: Sequence[Any]) -> dict[str, Any]:
        points = []
        for table in self.column_points:
            column = schema.columns[table.bins.column]
            fractions = (table.weights / table.weights.sum()).tolist()
            bins = zip(describe_bins(table.bins, column), table.points.tolist(), strict=True)
            points += [
                {"column": column.name, **fields, "points": value, "fraction": fractions[index]}
                for index, (fields, value) in enumerate(bins)
            ]
        ends = [self.total_range.start, *self.cutoffs.tolist(), self.total_range.stop]
        cutoffs = [
            {"class": classes[code], "min_points": low, "max_points": high - 1}
            for code, low, high in zip(self.decision.classes, ends, ends[1:], strict=False)
            if low < high
        ]
        return {
            "base_points": self.base_points,
            "points_to_double": self.points_to_double,
            "points": points,
            "cutoffs": cutoffs,
        }

    def build_points_table(self, schema: Schema, classes: Sequence[Any]) -> pd.DataFrame:
        base = {"column": "Base points", "bin": "every row", "at_least": np.nan, "below": np.nan}
        base |= {"points": self.base_points, "fraction": 1.0}
        table = pd.DataFrame([base, *self.get_json_fields(schema, classes)["points"]])
        return table.astype({"at_least": float, "below": float})

    def build_sections(self, schema: Schema, classes: Sequence[Any]) -> list[Section]:
        fields = self.get_json_fields(schema, classes)
        rows, previous = [["Base points", "every row", str(self.base_points), ""]], None
        for record in fields["points"]:
            name = "" if record["column"] == previous else record["column"]
            previous = record["column"]
            rows.append([name, record["bin"], str(record["points"]), f"{record['fraction']:.1%}"])
        header = ["Criterion", "Bin", "Points", "Training rows"]
        totals = {c["class"]: format_totals(c, self.total_range) for c in fields["cutoffs"]}
        names = [classes[code] for code in self.decision.classes]
        scale = [[format_value(name), totals.get(name, "never predicted")] for name in names[::-1]]
        caption, scale_header = self.describe_scale(classes), ["Class", "Total points"]
        return [
            ReportTable("Points", header, rows, POINTS_CAPTION, (0, 1)),
            ReportTable("From points to a class", scale_header, scale, caption, (0, 1)),
        ]

    def describe_scale(self, classes: Sequence[Any]) -> str:
        """Return the sentences that convert a total to probabilities."""
        text = f"Totals run from {self.total_range[0]} to {self.total_range[-1]}."
        pairs = zip(self.decision.classes, self.thresholds, strict=False)
        odds = ", ".join(f"{format_value(classes[k])} at {total:.1f}" for k, total in pairs)
        step = format_quantity(self.points_to_double)
        scale = f" The odds of being above a class are 1 to 1 for {odds}, and double every {step}"
        return f"{text}{scale} points." if odds else text
