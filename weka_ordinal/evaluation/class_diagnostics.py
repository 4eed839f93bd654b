"""The part of a classifier's model card that shows each class and each boundary separately."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from weka_ordinal.base.conditions import format_quantity
from weka_ordinal.common.errors import format_count, format_list, format_option
from weka_ordinal.common.messages import Message
from weka_ordinal.display.plotting import escape_plot_label, get_or_create_axes
from weka_ordinal.display.report import Plot, ReportTable, Section, format_number
from weka_ordinal.evaluation.key_scores import DISCRIMINATION_TITLES
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.metrics.discrimination import BoundaryCurve, build_boundary_curves
from weka_ordinal.metrics.ordinal import divide_or_nan
from weka_ordinal.metrics.scoring_input import ScoringInput
from weka_ordinal.model.record import ModelRecord
from weka_ordinal.ordinal.scorecard.predictor import ScorecardPredictor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_CONFUSION_CLASSES, _MAX_DETAILED_BOUNDARIES = 26, 6
_MIN_COVERAGE_SHORTFALL, _STANDARD_ERRORS = 0.05, 2
_PLOT_SIZE = (4.8, 3.8)


@dataclass(frozen=True, eq=False)
class ClassDiagnostics:
    """Tables of the held-out predictions in `inputs`, for the model of `record`."""

    record: ModelRecord
    inputs: ScoringInput

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each class's weight among the true and predicted classes, its recall and its coverage."""
        y, weights, confusion = self.inputs.data.y, self.inputs.data.weights, self.inputs.confusion
        rows = np.bincount(y, weights, len(confusion))
        columns = {"class": self.record.target_type.names, "rows": rows}
        columns["predicted"] = confusion.sum(axis=0)
        columns["recall"] = divide_or_nan(confusion.diagonal(), rows)
        if (ranges := self.inputs.prediction.ranges) is not None:
            is_covered = (ranges[:, 0] <= y) & (y <= ranges[:, 1])
            covered_weights = np.bincount(y, weights * is_covered, len(rows))
            columns["coverage"] = divide_or_nan(covered_weights, rows)
        return pd.DataFrame(columns)

    @cached_property
    def discrimination(self) -> pd.DataFrame:
        """The AUC, Gini and KS at each boundary, with the weight of the rows in its event."""
        return pd.DataFrame(
            {"event": self._format_event(c), "rows": c.events.sum(), **c.compute_scores()}
            for c in self._curves
        )

    def iter_notes(self) -> Iterator[str]:
        """Yield a message for classes whose recall is 0, or whose coverage is too low."""
        table = self.by_class
        for mask, problem in (
            ((table["recall"] == 0) & (table["predicted"] == 0), "never predicted"),
            ((table["recall"] == 0) & (table["predicted"] > 0), "never predicted correctly"),
        ):
            if mask.any():
                rows = format_count(int(mask.to_numpy()[self.inputs.data.y].sum()), "row")
                classes = format_list(f"'{format_value(x)}'" for x in table["class"][mask])
                noun, verb = ("class", "is") if mask.sum() == 1 else ("classes", "are")
                subject = f"The {noun} {classes} {verb}"
                yield f"{subject} {problem} in validation: the model finds none of those {rows}."
        if (ranges := self.record.ranges) is None:
            return
        counts = np.bincount(self.inputs.data.y, minlength=len(table)).clip(min=1)
        errors = _STANDARD_ERRORS * np.sqrt(ranges.coverage * (1 - ranges.coverage) / counts)
        low = table[table["coverage"] < ranges.coverage - errors.clip(min=_MIN_COVERAGE_SHORTFALL)]
        if len(low):
            pairs = zip(low["coverage"], low["class"], strict=True)
            rates = format_list(f"{rate:.0%} of '{format_value(name)}'" for rate, name in pairs)
            hint = Message(t" Fit with {format_option('per_class', True)} to cover each class.")
            yield Message(
                t"The {100 * ranges.coverage:g}% ranges cover only {rates}."
                t"{hint if ranges.class_thresholds is None else ''}"
            )

    def format_baseline(self) -> str:
        """Describe the scores of the best constant prediction."""
        fractions = self.by_class["rows"].to_numpy() / self.by_class["rows"].sum()
        mode = self._names[fractions.argmax()]
        text = f"Always predicting {mode} has an accuracy of {fractions.max():.1%}."
        if len(fractions) == 2:
            return text
        median = int(fractions.cumsum().searchsorted(0.5))
        mae = fractions @ abs(np.arange(len(fractions)) - median)
        label = self._names[median]
        return f"{text} Always predicting {label} has a mean absolute error of {mae:.3f}."

    def get_json_fields(self) -> dict[str, Any]:
        fields = {
            "discrimination": self.discrimination.to_dict("records"),
            "by_class": self.by_class.to_dict("records"),
            "confusion_matrix": self.inputs.confusion,
        }
        for key, compute in (
            ("deciles", BoundaryCurve.compute_deciles),
            ("cutoffs", self._compute_cutoffs),
        ):
            tables = {self._format_event(c): compute(c).to_dict("records") for c in self._curves}
            fields[f"{key}_by_event"] = tables
        return fields

    def build_summary_sections(self) -> list[Section]:
        rows = [
            (event, _format_weight(weight), *(format_number(x, ".3f") for x in scores))
            for event, weight, *scores in self.discrimination.itertuples(index=False)
        ]
        caption = (
            "How well the probability of each event ranks the rows in which it occurred above the "
            "others. A random ranking has an AUC of 0.5, and a Gini and KS near 0."
        )
        header = ("Event", "Rows", *DISCRIMINATION_TITLES.values())
        title = "Discrimination at each class boundary, in validation"
        return [ReportTable(title, header, rows, caption), self._build_class_table()]

    def build_detail_sections(self) -> list[Section]:
        return [
            Plot("ROC curves", self.plot_roc, _PLOT_SIZE),
            Plot("Calibration by decile", self.plot_calibration, _PLOT_SIZE),
            self._build_decile_table(),
            *map(self._build_cutoff_table, self._detailed_curves),
        ]

    def plot_roc(self, ax: Axes | None = None) -> Axes:
        ax = get_or_create_axes(ax)
        for curve in self._detailed_curves:
            ax.plot(*curve.compute_rates(), label=escape_plot_label(self._format_event(curve)))
        return _finish_plot(ax, 1, "Other rows flagged", "Rows of the event flagged")

    def plot_calibration(self, ax: Axes | None = None) -> Axes:
        ax, maximum = get_or_create_axes(ax), 0.0
        for curve in self._detailed_curves:
            rates = curve.compute_deciles()[["predicted", "observed"]].to_numpy()
            label = escape_plot_label(self._format_event(curve))
            ax.plot(*rates.T, "o-", markersize=4, label=label)
            maximum = max(maximum, rates.max())
        return _finish_plot(ax, maximum, "Predicted probability", "Observed rate")

    @cached_property
    def _names(self) -> list[str]:
        return [*map(format_value, self.record.target_type.names)]

    @cached_property
    def _curves(self) -> list[BoundaryCurve]:
        data = self.inputs.data
        return build_boundary_curves(data.y, self.inputs.prediction.probabilities, data.weights)

    @property
    def _detailed_curves(self) -> list[BoundaryCurve]:
        """Evenly spaced boundaries, since each takes a table and a line in each plot."""
        return self._curves[:: math.ceil(len(self._curves) / _MAX_DETAILED_BOUNDARIES) or 1]

    def _format_event(self, curve: BoundaryCurve) -> str:
        name = self._names[curve.boundary + curve.is_upper]
        return f"{self.record.training.target} is {name}{' or lower' * (curve.boundary > 0)}"

    def _compute_cutoffs(self, curve: BoundaryCurve) -> pd.DataFrame:
        """For a scorecard, add the cut-off in points that corresponds to each probability."""
        table, card = curve.compute_cutoffs(), self.record.base
        if isinstance(card, ScorecardPredictor) and len(card.thresholds) == len(self._curves):
            probabilities = table["probability"].clip(1e-12, 1 - 1e-12)
            offsets = card.points_to_double * np.log2(probabilities / (1 - probabilities))
            threshold = card.thresholds[curve.boundary]
            upper, lower = np.ceil(threshold + offsets), np.floor(threshold - offsets)
            table.insert(1, "points", (upper if curve.is_upper else lower).astype(int))
        return table

    def _build_class_table(self) -> ReportTable:
        table, confusion = self.by_class, self.inputs.confusion
        counts = {"Validated rows": table["rows"]}
        if len(table) <= _MAX_CONFUSION_CLASSES:
            counts |= {f"As {name}": confusion[:, k] for k, name in enumerate(self._names)}
        if self.inputs.unclassified_weight:
            counts["Unclassified"] = (table["rows"] - confusion.sum(axis=1)).round(6)
        columns = {"True class": [*self._names, "All"]}
        columns |= {key: [*map(_format_weight, [*x, x.sum()])] for key, x in counts.items()}
        for key in table.columns.intersection(["recall", "coverage"]):
            mean = table[key].fillna(0) @ table["rows"] / table["rows"].sum()
            columns[key.capitalize()] = [*map(_format_rate, [*table[key], mean])]
        rows = [*zip(*columns.values(), strict=True)]
        title = "Classes, lowest first, and their predictions"
        return ReportTable(title, [*columns], rows, summary_rows=1)

    def _build_decile_table(self) -> ReportTable:
        columns = {}
        for curve in self._detailed_curves:
            table = curve.compute_deciles().set_index("decile")
            observed = table["observed"].map(_format_rate).str.rjust(5)
            predicted = table["predicted"].map(_format_rate)
            columns[self._format_event(curve)] = predicted + " / " + observed
        frame = pd.DataFrame(columns).sort_index().fillna("")
        caption = (
            "The predicted / observed rate of each event. Decile 1 is the tenth of the validated "
            "rows in which it is likeliest. Rows of equal probability share a decile."
        )
        rows = [[*map(str, row)] for row in frame.itertuples()]
        return ReportTable("Calibration", ["Decile", *columns], rows, caption)

    def _build_cutoff_table(self, curve: BoundaryCurve) -> ReportTable:
        headings = {
            "probability": "Probability at least",
            "points": "Points at least" if curve.is_upper else "Points at most",
            "flagged": "Rows flagged",
            "recall": "Events found",
            "precision": "Event rate if flagged",
            "remaining_rate": "Event rate if not",
        }
        table = self._compute_cutoffs(curve)
        rows = [
            [str(x) if key == "points" else _format_rate(x) for key, x in record.items()]
            for record in table.to_dict("records")
        ]
        title = f"Cut-offs for flagging that {self._format_event(curve)}"
        return ReportTable(title, [headings[key] for key in table], rows, text_columns=())


def _format_weight(weight: float) -> str:
    return f"{weight:,.0f}" if weight >= 1000 else format_quantity(weight, 4)


def _format_rate(value: float) -> str:
    return format_number(value, ".1%")


def _finish_plot(ax: Axes, maximum: float, xlabel: str, ylabel: str) -> Axes:
    ax.plot([0, maximum], [0, maximum], color="0.6", linestyle="--", linewidth=1, zorder=0)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(lambda fraction, _: f"{round(100 * fraction, 6):g}%")
    ax.legend(fontsize="small")
    return ax
