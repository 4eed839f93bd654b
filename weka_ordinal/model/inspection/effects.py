"""A model's effects, as a table and a plot."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_count
from weka_ordinal.display.plotting import (
    PANELS_PER_ROW,
    compute_grid_shape,
    distinguish_lines,
    escape_plot_label,
    get_or_create_axes,
)
from weka_ordinal.display.report import (
    KeyValueTable,
    Paragraph,
    Plot,
    Report,
    ReportTable,
    Section,
    format_statistic,
)
from weka_ordinal.display.result import Result
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.model.inspection.formatting import decode_value
from weka_ordinal.model.outputs import get_output
from weka_ordinal.model.partial_dependence import Effect
from weka_ordinal.model.record import ModelRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_PANELS, _MAX_ROWS, _MAX_TICKS = 12, 50, 12
_MAX_SHORT_LEGEND_SIZE = _MIN_POINTS_FOR_OUTLIERS = 12
_DIRECTION_NAMES = {1: "increasing", -1: "decreasing", 0: "unconstrained"}


@dataclass(frozen=True, eq=False, repr=False)
class ModelEffects(Result):
    """The result of `Model.effects`: each criterion's partial dependence and importance.

    An effect is the expected class, counted from 0 and averaged over training rows, when the
    criterion is set to a value. For a ranker it is each label's mean position, and for a regressor
    the mean prediction. The importance is the effect's standard deviation over the training rows.
    These are not Shapley values.
    """

    record: ModelRecord

    @cached_property
    def importance(self) -> pd.Series:
        """The importance of each criterion, in descending order, in classes or positions."""
        values = [effect.importance for effect in self.record.effects]
        importance = pd.Series(values, self.record.schema.names, name="importance")
        return importance.sort_values(ascending=False, kind="stable")

    def curve(self, criterion: str) -> pd.DataFrame:
        """Return the effect of `criterion`, with a row for each evaluated value."""
        j = self.record.schema.get_column_index(criterion)
        effect, column = self.record.effects[j], self.record.schema.columns[j]
        values = [decode_value(column, value) for value in effect.values.tolist()]
        index = pd.Index(values, name=column.name)
        return pd.DataFrame(effect.means, index, get_output(self.record).effect_columns)

    def confidence_band(self, criterion: str) -> pd.DataFrame:
        """Return the pointwise 95% interval of `curve(criterion)`, as `low` and `high`."""
        if (effect := self._get_effect(criterion)).margins is None:
            raise InputError("Confidence bands need a model with standard errors, such as clm.")
        limits = effect.means + np.outer(effect.margins, [-1, 1])
        return pd.DataFrame(limits, self.curve(criterion).index, ["low", "high"])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the effects of the twelve most important criteria, in panels that replace `ax`."""
        ax = get_or_create_axes(ax, self._figure_size)
        names = self.importance.index[:_MAX_PANELS]
        spec, figure = ax.get_subplotspec(), ax.figure
        ax.remove()
        grid = spec.subgridspec(*self._shape)  # type: ignore[union-attr]
        first = figure.add_subplot(grid[0])
        for k, name in enumerate(names):
            panel = figure.add_subplot(grid[k], sharey=first) if k else first
            self._draw_panel(panel, name)
            distinguish_lines(panel)
            panel.tick_params(labelleft=k % PANELS_PER_ROW == 0, labelsize="small")
        means = np.concatenate([self._get_effect(name).means for name in names])
        get_output(self.record).format_effect_axes(first, means)
        return first

    def get_json_fields(self) -> dict[str, Any]:
        record = self.record
        return {
            "target": record.training.target,
            "learner": record.learner,
            "directions": record.named_directions,
            "importance": self.importance.to_dict(),
            "effects": {name: self._get_curve_fields(name) for name in self.importance.index},
            **record.get_predictor_json_fields(),
        }

    def build_report(self) -> Report:
        record = self.record
        overview = KeyValueTable("", record.build_overview())
        sections = [overview, *self.build_sections(), *record.build_predictor_sections()]
        title = f"Effects of the criteria on {record.training.target}"
        return Report(title, sections, provenance=record.get_provenance())

    def build_sections(self) -> list[Section]:
        """Return the table and the plot, for use in any report."""
        output = get_output(self.record)
        quantity, unit = output.effect_quantity, output.effect_unit
        caption = (
            f"An effect is the {quantity} when every training row is given one value of the "
            f"criterion (partial dependence). Importance is its standard deviation, in {unit}, "
            "and span is its range. They describe the model, not causes."
        )
        if any(effect.margins is not None for effect in self.record.effects):
            caption += " Bands and bars in the plot are pointwise 95% confidence intervals."
        header = ("Criterion", "Guarantee", "Importance", "Share", "Span")
        rows = [self._format_row(name) for name in self.importance.index[:_MAX_ROWS]]
        sections: list[Section] = [ReportTable("Effects", header, rows, caption, (0, 1))]
        if n_omitted := len(self.importance) - len(rows):
            sections.append(Paragraph(f"The table omits {format_count(n_omitted, 'column')}."))
        return [*sections, Plot("The effect of each criterion", self.plot, self._figure_size)]

    @property
    def _shape(self) -> tuple[int, int]:
        return compute_grid_shape(min(len(self.importance), _MAX_PANELS))

    @property
    def _figure_size(self) -> tuple[float, float]:
        extra = 1.5 * (len(get_output(self.record).effect_columns) > _MAX_SHORT_LEGEND_SIZE)
        return 0.6 + 2.7 * self._shape[1] + extra, (2.3 + extra) * self._shape[0]

    def _get_effect(self, name: str) -> Effect:
        return self.record.effects[self.record.schema.get_column_index(name)]

    def _get_curve_fields(self, name: str) -> dict[str, Any]:
        curve = self.curve(name)
        fields = {"values": curve.index.tolist(), "means": curve.to_dict("list")}
        has_band = self._get_effect(name).margins is not None
        return fields | (self.confidence_band(name).to_dict("list") if has_band else {})

    def _format_row(self, name: str) -> tuple[str, ...]:
        importance, means = self.importance[name], self._get_effect(name).means
        sign = self.record.guaranteed_directions[self.record.schema.get_column_index(name)]
        fraction = importance / (self.importance.sum() or 1)
        span = np.ptp(means, axis=0).max() if len(means) else 0
        texts = f"{importance:.3f}", f"{span:.2f}"
        if not self.record.target_type.names:  # a continuous target may have any scale
            texts = format_statistic(importance), format_statistic(span)
        return name, _DIRECTION_NAMES[sign], texts[0], f"{fraction:.0%}", texts[1]

    def _draw_panel(self, ax: Axes, name: str) -> None:
        j = self.record.schema.get_column_index(name)
        effect, column = self.record.effects[j], self.record.schema.columns[j]
        ax.set_xlabel(escape_plot_label(name))
        ax.grid(axis="y", alpha=0.25)
        if column.levels is not None:
            ax.plot(effect.means, "o-" if column.ordered else "o", markersize=4)
            if effect.margins is not None:
                ax.errorbar(
                    range(len(effect.values)), effect.means[:, 0], effect.margins, fmt="none"
                )
            levels = [column.levels[int(code)] for code in effect.values]
            labels = [escape_plot_label(format_value(level)[:14]) for level in levels]
            ticks = range(0, len(labels), ceil(len(labels) / _MAX_TICKS) or 1)
            style: Any = {"rotation": 40, "ha": "right"} if len("".join(labels)) > 24 else {}
            ax.set_xticks(ticks, labels[:: ticks.step], **style)
            return
        mask = _get_inlier_mask(effect.values)
        ax.plot(effect.values[mask], effect.means[mask], ".-", markersize=4)
        if effect.margins is not None:
            low, high = self.confidence_band(name).to_numpy()[mask].T
            ax.fill_between(effect.values[mask], low, high, alpha=0.2, linewidth=0)
        ax.locator_params(axis="x", nbins=4)


def _get_inlier_mask(values: np.ndarray) -> np.ndarray:
    """Return the mask of the points to plot, since an outlier would compress the x-axis."""
    if len(values) < _MIN_POINTS_FOR_OUTLIERS:
        return np.ones(len(values), bool)
    low, high = values[1], values[-2]
    return (values >= 2 * low - high) & (values <= 2 * high - low)
