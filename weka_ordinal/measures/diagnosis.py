"""The report of `measure`: the measures, the evidence on directions, its plot, and the audit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from weka_ordinal.data.column import Column
from weka_ordinal.data.loading.classes import load
from weka_ordinal.display.plotting import compute_grid_shape, escape_plot_label
from weka_ordinal.display.report import Plot, Report, ReportTable
from weka_ordinal.display.result import Result
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.measures.audit import Audit
from weka_ordinal.measures.estimate import Estimate, estimate_accuracy
from weka_ordinal.measures.evidence import (
    ColumnEvidence,
    compute_column_evidence,
    find_direction_warnings,
)
from weka_ordinal.measures.labeled_rows import LabeledRows, validate_labeled_rows
from weka_ordinal.measures.monotonicity import Monotonicity

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_PANELS = 24
_MAX_BARS, _QUANTILE_BARS, _MAX_BANDS = 12, 8, 10
_MAX_LABEL_LENGTH, _MAX_TITLE_LENGTH, _MAX_AXIS_CHARS = 14, 24, 32
_DIRECTION_LABELS = {1: "read as +1", -1: "read as -1", 0: "read as 0"}


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Result):
    """The result of `diagnose`. `warnings` report clear evidence against the default directions."""

    measures: Monotonicity
    evidence: list[ColumnEvidence]
    warnings: list[str]
    audit: Audit
    estimate: Estimate | None

    @property
    def notes(self) -> list[str]:
        notes = dict.fromkeys(note for result in self._results for note in result.notes)
        return [*notes, *self.warnings]

    def get_json_fields(self) -> dict[str, Any]:
        fields = {k: v for result in self._results for k, v in result.get_json_fields().items()}
        return fields | {"evidence": list(map(asdict, self.evidence))}

    def build_report(self) -> Report:
        report = self.measures.build_report()
        profiles = build_profile_plot(self.measures.data, [column.z for column in self.evidence])
        sections = [*report.sections, self._build_evidence_table(), profiles]
        sections += self.audit.build_sections()
        sections += [self.estimate.build_table()] if self.estimate else []
        return replace(report, sections=sections, notes=self.notes)

    @property
    def _results(self) -> list[Result]:
        return [self.measures, self.audit, *([self.estimate] if self.estimate else [])]

    def _build_evidence_table(self) -> ReportTable:
        rows = []
        for column in self.evidence:
            direction = f"{self.measures.directions[column.name]:+d}".replace("+0", "0")
            values = [f"{column.marginal:+.2f}", f"{column.partial:+.2f}", f"{column.z:+.1f}"]
            values = [""] * 3 if column.verdict == "no order" else values
            rows.append([column.name, direction, *values, column.verdict])
        return ReportTable(
            "Evidence for each column's direction",
            ["Column", "Read as", "Alone", "Others fixed", "z", "Verdict"],
            rows,
            "Rank correlations with the class; z is 'Others fixed' in standard errors.",
            text_columns=(0, 5),
        )


def diagnose(data: Any, *, top: int = 10, exact: bool = False, estimate: bool = False) -> Diagnosis:
    """Measure and audit a dataset, as the `measure` command does.

    Parameters
    ----------
    data : Dataset, or what `load` takes
    top, exact
        As in `audit`.
    estimate : bool
        Also estimate the accuracy of the learners, as `estimate_accuracy` does.

    Returns
    -------
    Diagnosis
        With `measures`, `evidence` on each column's direction, `audit` and `estimate`.

    References
    ----------
    See `monotonicity` and `audit`.

    Examples
    --------
    >>> diagnose("balance").audit.columns.best.change
    'reverse'
    """
    data = load(data)
    rows = validate_labeled_rows(data)
    return Diagnosis(
        Monotonicity.from_rows(rows),
        compute_column_evidence(data),
        find_direction_warnings(data),
        Audit(rows, top, exact),
        estimate_accuracy(data) if estimate else None,
    )


def build_profile_plot(data: LabeledRows, strengths: Sequence[float]) -> Plot:
    """Return a plot with a panel per column, limited to the largest absolute `strengths`."""
    shown = np.sort(np.argsort(-np.abs(strengths), kind="stable")[:_MAX_PANELS])
    n_rows, n_columns = compute_grid_shape(len(shown))

    def draw_panels(ax: Axes) -> None:
        figure = ax.figure
        ax.remove()
        for index, column in enumerate(shown, 1):
            panel = figure.add_subplot(n_rows, n_columns, index)
            _draw_panel(panel, data, column)
            panel.set_ylabel("Fraction of rows" * (index % n_columns == 1 % n_columns), fontsize=8)
        handles, labels = panel.get_legend_handles_labels()
        title = escape_plot_label(_truncate_text(data.source.target, _MAX_TITLE_LENGTH))
        figure.legend(handles[::-1], labels[::-1], title=title, loc="outside right upper")

    title = "Each criterion against the class"
    if len(shown) < len(strengths):
        title += f", for the {len(shown)} of strongest trend"
    title += " (a thin bar holds few rows)"
    return Plot(title, draw_panels, (2.6 * n_columns + 1.2, 2.35 * n_rows + 0.4))


def compute_bar_weights(
    column: Column, values: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """Return a label for each bar, and the class weights of shape (bars, classes).

    Many ordered values are binned by quantile. The rarest of many unordered levels share one bar.

    >>> values, y = np.r_[1, 1, 2.5], np.r_[0, 1, 1]
    >>> labels, weights = compute_bar_weights(Column("x"), values, y, np.ones(3))
    >>> labels, weights.tolist()
    (['1', '2.5'], [[1.0, 1.0], [0.0, 1.0]])
    """
    unique_values, bar = np.unique(values, return_inverse=True)
    totals = np.bincount(bar, weights)

    def format_label(index: int) -> str:
        levels, value = column.levels, unique_values[index]
        if levels is not None:
            return _truncate_text(format_value(levels[int(value)]), _MAX_LABEL_LENGTH)
        return f"{value:,.0f}" if 9999 <= abs(value) < 1e15 else f"{value:.4g}"

    if len(unique_values) <= _MAX_BARS:
        labels = [format_label(index) for index in range(len(unique_values))]
    elif column.ordered:
        octiles = ((totals.cumsum() - totals / 2) / totals.sum() * _QUANTILE_BARS).astype(int)
        _, starts, merged = np.unique(octiles, return_index=True, return_inverse=True)
        bounds = zip(starts, [*starts[1:] - 1, len(unique_values) - 1], strict=True)
        labels = [" – ".join(dict.fromkeys(map(format_label, pair))) for pair in bounds]
        bar = merged[bar]
    else:
        by_weight = np.argsort(-totals, kind="stable")
        labels = [*map(format_label, by_weight[: _MAX_BARS - 1]), "the others"]
        bar = np.argsort(by_weight).clip(max=_MAX_BARS - 1)[bar]
    counts = np.zeros((len(labels), y.max() + 1))
    np.add.at(counts, (bar, y), weights)
    return labels, counts


def _draw_panel(ax: Axes, data: LabeledRows, index: int) -> None:
    from matplotlib import colormaps
    from matplotlib.ticker import PercentFormatter

    column, has_weight = data.criteria.schema.columns[index], data.weights > 0
    bands = np.array_split(data.classes, min(len(data.classes), _MAX_BANDS))
    band = np.repeat(np.arange(len(bands)), list(map(len, bands)))[data.y[has_weight]]
    values = data.criteria.values[has_weight, index]
    labels, weights = compute_bar_weights(column, values, band, data.weights[has_weight])
    totals = weights.sum(axis=1)
    fractions, widths = weights / totals[:, None], 0.15 + 0.75 * np.sqrt(totals / totals.max())
    colors, bars = colormaps["viridis"](np.linspace(0, 1, len(bands))), range(len(labels))
    for k, (heights, tops) in enumerate(zip(fractions.T, fractions.cumsum(1).T, strict=True)):
        bounds = (_truncate_text(str(label), _MAX_LABEL_LENGTH) for label in bands[k][[0, -1]])
        name = escape_plot_label(" to ".join(dict.fromkeys(bounds)))
        ax.bar(bars, heights, widths, tops - heights, color=colors[k], label=name)
    style: dict[str, Any] = {}
    if len(labels) * (max(map(len, labels)) + 1) > _MAX_AXIS_CHARS:
        style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(bars, [escape_plot_label(label) for label in labels], **style)
    ax.set(ylim=(0, 1), yticks=[0, 0.5, 1])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.tick_params(labelsize=7)
    name, direction = _truncate_text(column.name, _MAX_TITLE_LENGTH), data.signs[index]
    ax.set_title(escape_plot_label(f"{name}\n{_DIRECTION_LABELS[direction]}"), fontsize=9)


def _truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"
