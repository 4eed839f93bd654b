"""A batch of new rows, aligned to a model's schema, with its predictions and warnings."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.base.conditions import format_quantity
from weka_ordinal.common.errors import InputError, format_count, format_list, format_option
from weka_ordinal.common.messages import Message
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.loading.alignment import AlignedRows, align_to_schema, check_units
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.io.table import WEIGHT_COLUMN, Table
from weka_ordinal.model.drift import Histogram, Shift, sample_rows, scale_weights
from weka_ordinal.model.record import ModelRecord, ignore_missing_warnings

_FAR_MARGIN = 5  # in multiples of the training range
_MIN_SHIFTED_ROWS = 5
_MIN_DISTRIBUTION_ROWS = 30  # a smaller batch is often selected, and not a random sample
_MIN_MISSING_CRITERIA = 3  # per row


@dataclass(frozen=True, eq=False)
class PredictionBatch:
    """New rows and their encoded predictions, including rows where `is_predicted` is False.

    `index` labels the rows in every result.
    """

    record: ModelRecord
    aligned: AlignedRows
    prediction: Any
    index: pd.Index

    @classmethod
    def from_source(cls, record: ModelRecord, source: Any, **read_options: Any) -> PredictionBatch:
        aligned = read_new_rows(record, source, **read_options)
        table = aligned.table
        if isinstance(source, pd.DataFrame) and len(source) == len(table):
            index = source.index  # the table keeps its labels, but not its names or levels
        else:
            index = table.frame.index if table.path else pd.Index(table.row_numbers)
        with ignore_missing_warnings():
            return cls(record, aligned, record.predictor.predict_encoded(aligned.criteria), index)

    @property
    def table(self) -> Table:
        return self.aligned.table

    @property
    def criteria(self) -> EncodedRows:
        return self.aligned.criteria

    @cached_property
    def missing(self) -> np.ndarray:
        """The mask of missing values, of shape (rows, columns)."""
        return np.isnan(self.criteria.values)

    @cached_property
    def is_predicted(self) -> np.ndarray:
        """The mask of rows that have a value in at least one required column."""
        return self.record.get_predicted_mask(self.missing)

    @property
    def codes(self) -> np.ndarray:
        return self.mask_rows(self.prediction.codes, -1)

    def mask_rows(self, values: np.ndarray, fill_value: Any = np.nan) -> np.ndarray:
        """Return `values` with `fill_value` in each row that gets no prediction."""
        if self.is_predicted.all():
            return values
        return np.where(self.is_predicted.reshape(-1, *[1] * (values.ndim - 1)), values, fill_value)

    def read_weights(self) -> np.ndarray:
        return self.aligned.read_weights(np.ones(len(self.table), bool))

    @cached_property
    def drift_weights(self) -> np.ndarray:
        """The weights that compare with the training histograms. Unreadable ones count as 1."""
        weights = np.ones(len(self.table))
        with suppress(InputError):
            weights = self.read_weights()
        return scale_weights(weights, self.record.training.rows_per_group)

    def compute_column_shifts(self, rows: np.ndarray | slice = slice(None)) -> list[Shift]:
        """Compare the distribution of each criterion in `rows` with that in training."""
        training, columns = self.record.training, self.record.schema.columns
        histograms = training.histograms or [
            Histogram.from_grid(grid, column, training.rows, not training.incomplete_rows)
            for grid, column in zip(training.value_grids, columns, strict=True)
        ]
        values, weights = self.criteria.values[rows].T, self.drift_weights[rows]
        return [
            Shift(column, old, Histogram.from_values(x, weights, old.edges), len(columns))
            for column, old, x in zip(columns, histograms, values, strict=True)
        ]

    def iter_warnings(self, include_shifts: bool = True) -> Iterator[str]:
        """Yield a message for each property of the new rows that may make predictions wrong."""
        yield from self.aligned.notes
        is_empty = self.missing.all(axis=1)
        for mask, problem in (
            (is_empty, "Every criterion is missing"),
            (~self.is_predicted & ~is_empty, "Only unordered columns have a value"),
        ):
            if mask.any():
                rows = self.table.describe_rows(mask)
                yield f"{problem} in {rows}, so nothing is predicted there."
        if (codes := getattr(self.prediction, "codes", None)) is not None and (codes < 0).any():
            yield f"The learner leaves {self.table.describe_rows(codes < 0)} unclassified."
        yield from self._iter_missing_value_warnings()
        yield from self._iter_drift_warnings(include_shifts)

    def iter_notes(self) -> Iterator[str]:
        yield from self.record.warnings
        parts = []
        if n_incomplete := self.record.training.incomplete_rows:
            parts.append(format_count(n_incomplete, "training row"))
        if (incomplete := self.missing.any(axis=1) & self.is_predicted).any():
            parts.append(self.table.describe_rows(incomplete, "new row"))
        if parts:
            yield f"A value is missing in {' and '.join(parts)}. {self.record.missing_rule}"
        yield from self.iter_warnings()

    def _iter_missing_value_warnings(self) -> Iterator[str]:
        training, names = self.record.training, np.array(self.record.schema.names)
        counts = self.missing.sum(axis=1) * self.is_predicted
        if (is_sparse := (counts >= _MIN_MISSING_CRITERIA) & (2 * counts > len(names))).any():
            rows = self.table.describe_rows(is_sparse)
            yield f"Most criteria are missing in {rows}, so the prediction there is unreliable."
        was_observed = 2 * training.incomplete_rows < training.rows
        empty = self.missing.all(axis=0)
        if was_observed and self.is_predicted.sum() >= _MIN_SHIFTED_ROWS and empty.any():
            columns = format_list(f"'{name}'" for name in names[empty])
            yield f"No new row has a value in {columns}, though most training rows had one."

    def _iter_drift_warnings(self, include_shifts: bool) -> Iterator[str]:
        """Detect a likely change of unit (35 for 0.35, 52 for 52,000) or a new missing code."""
        values, columns = self.criteria.values, self.record.schema.columns
        low, high = np.array([grid.bounds for grid in self.record.training.value_grids]).T
        margin = np.where(high > low, _FAR_MARGIN * (high - low), np.inf)
        far, outside = ((values < low - m) | (values > high + m) for m in (margin, 0))
        counts = outside.sum(axis=0)
        shifted = (counts >= _MIN_SHIFTED_ROWS) & (2 * counts > (~self.missing).sum(axis=0))
        for j in np.flatnonzero(far.any(axis=0) | shifted):
            if columns[j].levels is None:
                relation, rows = ("far outside", far) if far[:, j].any() else ("outside", outside)
                yield (
                    f"'{columns[j].name}' lies {relation} its training range, "
                    f"{format_quantity(low[j], 6)} to {format_quantity(high[j], 6)}, "
                    f"in {self.table.describe_rows(rows[:, j])}. Is the unit the same?"
                )
        if include_shifts:
            yield from self._iter_shift_warnings(shifted | self.missing.all(axis=0))
        is_code_like = (low >= 0) & (values < 0) & (values == values.round()) & ~far
        for j in np.flatnonzero(is_code_like.any(axis=0)):
            codes = format_list(map(format_quantity, np.unique(values[is_code_like[:, j], j])), 3)
            location = self.table.describe_rows(is_code_like[:, j])
            yield Message(
                t"'{columns[j].name}' holds {codes} in {location}, and was never negative in "
                t"training. If that is a code for a missing value, empty the cell, or fit with "
                t"{format_option('missing')}."
            )

    def _iter_shift_warnings(self, has_warning: np.ndarray) -> Iterator[str]:
        """Detect a large change of distribution, in the columns that have no other warning."""
        if len(self.table) < _MIN_DISTRIBUTION_ROWS or not self.record.training.rows:
            return
        shifts = compress(self.compute_column_shifts(sample_rows(len(self.table))), ~has_warning)
        if large := sorted((s for s in shifts if s.severity == "large"), key=lambda s: -s.psi):
            names = format_list((f"'{s.column.name}' (PSI {s.psi:.2f})" for s in large), 5)
            yield (
                f"There is a large shift from the training data in {names}, so the predictions may "
                "be unreliable. Are the units and the population the same? `monitor` has details."
            )


def read_new_rows(record: ModelRecord, source: Any, **read_options: Any) -> AlignedRows:
    """Read new rows from any `source`, with the model's schema and load options."""
    schema, options = record.schema, dict(record.training.options)
    if isinstance(source, Dataset):
        check_units(source, schema)
        options.pop("bins", None)  # the target of a Dataset is already binned
        extra_columns = {source.target: source.labels} if source.y.ndim == 1 else {}
        if source.y.ndim == 2 and source.X.columns.intersection(source.labels).empty:
            extra_columns = dict(zip(source.labels, source.y.T, strict=True))
            options |= {"labels": list(source.labels), "orderings": False}
        if (source.weights != 1).any():
            extra_columns[options.get("weights", WEIGHT_COLUMN)] = source.weights
        source = source.X_with_codes.assign(**extra_columns)
    return align_to_schema(_convert_to_frame(source, schema), schema, options, **read_options)


def _convert_to_frame(source: Any, schema: Schema) -> Any:
    """Convert a dict, Series, list or array to a DataFrame. Return other sources unchanged."""
    if isinstance(source, Mapping | pd.Series):
        has_columns = all(pd.api.types.is_list_like(cell) for _, cell in source.items())
        return pd.DataFrame(source if has_columns else [dict(source)])
    if isinstance(source, list) and source and isinstance(source[0], Mapping):
        return pd.DataFrame(source)
    by_position = isinstance(source, pd.DataFrame) and not schema.has_names
    if not (by_position or isinstance(source, np.ndarray | list)):
        return source
    frame = pd.DataFrame(source)
    if frame.shape[1] != len(schema.names):
        raise InputError(
            f"The new rows have {format_count(frame.shape[1], 'column')}, and the model "
            f"{len(schema.names)}. Pass a 2-D array of rows, or a table with named columns."
        )
    return frame.set_axis(schema.names, axis="columns")
