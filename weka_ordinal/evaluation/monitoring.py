"""The monitoring report: how new rows, and a model's predictions for them, differ from training."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_count, format_list
from weka_ordinal.common.messages import Message
from weka_ordinal.display.plotting import compute_grid_shape, escape_plot_label, get_or_create_axes
from weka_ordinal.display.report import (
    KeyValueTable,
    Plot,
    Report,
    ReportTable,
    Section,
    format_number,
)
from weka_ordinal.display.result import Result
from weka_ordinal.evaluation.key_scores import compute_key_scores, format_key_scores
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.model.drift import LARGE_PSI, MODERATE_PSI, Histogram, Shift
from weka_ordinal.model.model import Model, load_model
from weka_ordinal.model.outputs import get_output
from weka_ordinal.model.prediction_result import Prediction
from weka_ordinal.model.record import ModelRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_ROWS, _MAX_PANELS, _MAX_LABEL_LENGTH = 100, 12, 18
_CAPTION = (
    f"PSI is the population stability index. A shift is moderate from {MODERATE_PSI} and large "
    f"from {LARGE_PSI}, or inconclusive if sampling error could explain it."
)


@dataclass(frozen=True, eq=False, repr=False)
class MonitoringReport(Result):
    """The result of `monitor`. `to_html` writes the page.

    Attributes
    ----------
    record : ModelRecord
        The model's schema and its summary of the training data.
    prediction : Prediction
        The predictions for the new rows.
    """

    record: ModelRecord
    prediction: Prediction

    @property
    def columns(self) -> pd.DataFrame:
        """By criterion: `psi`, `shift`, `training_missing`, `new_missing` and `new_levels`."""
        return pd.DataFrame(self._get_column_fields()).drop(columns="bins").set_index("name")

    @property
    def predictions(self) -> pd.DataFrame:
        """The `psi` and `shift` of each output, such as the predicted and the expected class."""
        fields = map(_get_shift_fields, self._output_shifts)
        return pd.DataFrame(fields, columns=["name", "psi", "shift"]).set_index("name")

    @cached_property
    def scores(self) -> dict[str, float]:
        """The scores on the new rows that have a true target, if there are any."""
        if (inputs := self.prediction.scoring_input) is None:
            return {}
        has_rankings = inputs.data.target_type.is_multi_output
        baseline = {"consensus_tau": inputs.consensus_tau} if has_rankings else {}
        return compute_key_scores(inputs) | baseline

    @property
    def validated_scores(self) -> dict[str, float]:
        """The scores of the model's card, if it had one before it was saved."""
        return dict(self.record.validated_scores)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._iter_notes())

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the bins of the twelve most shifted criteria, in panels that replace `ax`."""
        return _plot_shifts(self._column_shifts, ax)

    def plot_predictions(self, ax: Axes | None = None) -> Axes:
        """Plot the distributions of the predictions, in panels that replace `ax`."""
        if not self._output_shifts:
            raise InputError("The model stores no distribution of its predictions. Fit it again.")
        return _plot_shifts(self._output_shifts, ax)

    def get_json_fields(self) -> dict[str, Any]:
        inputs = self.prediction.scoring_input
        return {
            "dataset": self.prediction.batch.table.name,
            "rows": len(self.prediction.batch.table),
            "target": self.record.training.target,
            "learner": self.record.learner,
            "columns": self._get_column_fields(),
            "predictions": [*map(_get_shift_fields, self._output_shifts)],
            "scored_rows": 0 if inputs is None else len(inputs.data),
            "scores": self.scores,
            "validated_scores": self.validated_scores,
            "validation_protocol": self.record.validation_protocol or None,
        }

    def build_report(self) -> Report:
        record, table = self.record, self.prediction.batch.table
        overview = record.build_overview(include_directions=False)
        overview["New rows"] = f"{table.name}, {format_count(len(table), 'row')}"
        sections: list[Section] = [KeyValueTable("", overview)]
        if self.scores:
            sections.append(self._build_score_table())
        if outputs := self._output_shifts:
            rows = [(s.column.name, format_number(s.psi, ".3f"), s.severity) for s in outputs]
            sections += [
                ReportTable("Predictions", ("Output", "PSI", "Shift"), rows, "", (0, 2)),
                Plot("Distributions of the predictions", self.plot_predictions, _get_size(outputs)),
            ]
        sections += [
            self._build_column_table(),
            Plot("The most shifted criteria", self.plot, _get_size(self._column_shifts)),
        ]
        title = f"Monitoring of {record.training.target}: {table.name}"
        return Report(title, sections, notes=self.notes, provenance=record.get_provenance())

    @cached_property
    def _column_shifts(self) -> list[Shift]:
        return self.prediction.batch.compute_column_shifts()

    @cached_property
    def _output_shifts(self) -> list[Shift]:
        batch, histograms = self.prediction.batch, self.record.output_histograms
        outputs = get_output(self.record).compute_monitored_values(batch.prediction)
        weights, shifts = batch.drift_weights * batch.is_predicted, []
        for (column, values), training in zip(outputs, histograms, strict=False):
            new = Histogram.from_values(values, weights, training.edges)
            shifts.append(Shift(column, training, new, len(histograms)))
        return shifts

    def _get_column_fields(self) -> list[dict[str, Any]]:
        values, records = self.prediction.batch.aligned.X, []
        for shift in self._column_shifts:
            fields = _get_shift_fields(shift)
            fields["training_missing"], fields["new_missing"] = shift.missing_rates
            fields["new_levels"] = []
            if (levels := shift.column.levels) is not None:
                # A level may be declared, and yet absent from the training rows.
                seen = [x for x, n in zip(levels, shift.training.counts, strict=False) if n]
                cells = values[shift.column.name].dropna()
                fields["new_levels"] = cells[~cells.isin(seen)].unique().tolist()
            records.append(fields)
        return records

    def _iter_notes(self) -> Iterator[str]:
        record, shifts = self.record, [*self._output_shifts, *self._column_shifts]
        for severity in ("large", "moderate"):
            if names := [f"'{s.column.name}'" for s in shifts if s.severity == severity]:
                yield f"There is a {severity} shift in {format_list(names)}."
        yield from self.prediction.batch.iter_warnings(include_shifts=False)
        yield from self.prediction.outcome_notes
        if not record.output_histograms:
            has_rates = not record.training.incomplete_rows
            lacks = "" if has_rates else ", or its training rows' missing rates, which PSI omits"
            yield f"This model file has no distribution of its predictions{lacks}. Fit it again."
        if self.scores and not record.validated_scores:
            yield Message(
                "The model has no validated scores to compare with. They are stored when its model "
                "card is made, before it is saved."
            )

    def _build_score_table(self) -> ReportTable:
        record, validated = self.record, self.validated_scores
        columns = {"New rows": self.scores}
        if validated:
            columns["Validated"] = {name: validated.get(name, math.nan) for name in self.scores}
        texts = {name: format_key_scores(x, record.target_type) for name, x in columns.items()}
        rows = [*pd.DataFrame(texts).itertuples(name=None)]
        count = format_count(len(self.prediction.scoring_input.data), "row")  # type: ignore[union-attr]
        caption = f"Validation: {record.validation_protocol}." if validated else ""
        if "consensus_tau" in self.scores:
            caption = f"The baseline of the new rows is their own consensus. {caption}".rstrip()
        title = f"Scores on the {count} with a known outcome"
        return ReportTable(title, ("Score", *columns), rows, caption)

    def _build_column_table(self) -> ReportTable:
        table = self.columns.sort_values("psi", ascending=False, kind="stable")
        rows = [
            (
                *(name, format_number(psi, ".3f"), shift),
                *("unknown" if math.isnan(rate) else f"{rate:.1%}" for rate in rates),
                format_list(map(format_value, levels), 5),
            )
            for name, psi, shift, *rates, levels in table[:_MAX_ROWS].itertuples()
        ]
        n_omitted = len(table) - len(rows)
        omission = f" The table omits {format_count(n_omitted, 'column')}." if n_omitted else ""
        header = ("Criterion", "PSI", "Shift", "Missing in training", "Missing now", "New levels")
        return ReportTable("Criteria", header, rows, _CAPTION + omission, (0, 2, 5))


def _get_shift_fields(shift: Shift) -> dict[str, Any]:
    bins = zip(shift.labels, *shift.fractions.tolist(), strict=True)
    return {
        "name": shift.column.name,
        "psi": shift.psi,
        "shift": shift.severity,
        "bins": [dict(zip(("bin", "training", "new"), row, strict=True)) for row in bins],
    }


def _get_shape(shifts: list[Shift]) -> tuple[int, int]:
    return compute_grid_shape(min(len(shifts), _MAX_PANELS))


def _get_size(shifts: list[Shift]) -> tuple[float, float]:
    n_rows, n_columns = _get_shape(shifts)
    return 4.0 * n_columns, 0.3 + 2.7 * n_rows


def _plot_shifts(shifts: list[Shift], ax: Axes | None) -> Axes:
    ax = get_or_create_axes(ax, _get_size(shifts))
    grid, figure = ax.get_subplotspec().subgridspec(*_get_shape(shifts)), ax.figure  # type: ignore[union-attr]
    ax.remove()
    for k, index in enumerate(np.argsort([-s.psi for s in shifts], kind="stable")[:_MAX_PANELS]):
        ax, shift = figure.add_subplot(grid[k]), shifts[index]
        labels = [escape_plot_label(label[:_MAX_LABEL_LENGTH]) for label in shift.labels]
        positions = np.arange(len(labels))
        ax.bar(positions - 0.2, shift.fractions[0], 0.4, color="0.7", label="Training")
        ax.bar(positions + 0.2, shift.fractions[1], 0.4, label="New rows")
        style: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(positions, labels, **(style if len("".join(labels)) > 30 else {}))
        ax.yaxis.set_major_formatter(lambda fraction, _: f"{round(100 * fraction, 6):g}%")
        ax.tick_params(labelsize="small")
        title = f"{shift.column.name}: PSI {format_number(shift.psi, '.3f')}"
        ax.set_title(escape_plot_label(title), fontsize="medium")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper left", ncols=2)
    return ax


def monitor(model: Model | str | os.PathLike, new: Any, **options: Any) -> MonitoringReport:
    """Compare new rows, and the model's predictions for them, with its training data.

    Parameters
    ----------
    model : Model, or the path of a model file
    new : a path, a DataFrame or a Dataset
        If it has the target, the predictions are also scored.
    **options
        The `sheet`, `decimal` or `encoding` of a file that differs from training.

    Returns
    -------
    MonitoringReport
        The population stability index (PSI) of the `columns` and the `predictions`, and the
        `scores` beside the `validated_scores`.

    Examples
    --------
    >>> import weka_ordinal as wo
    >>> cars = wo.load("car")
    >>> report = monitor(wo.fit(cars, "osdl"), cars.X[cars.X["safety"] != "low"])
    >>> report.columns.query("shift == 'large'").index.tolist()
    ['safety']
    """
    if isinstance(model, str | os.PathLike):
        model = load_model(model)
    if not isinstance(model, Model):
        raise InputError(f"model must be a Model or its file, not {type(model).__name__}.")
    return MonitoringReport(model.ensure_output_histograms(), model.predictions(new, **options))
