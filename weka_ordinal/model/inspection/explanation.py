"""Predictions with each row's reasons and minimal changes, computed in chunks of rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import format_count, format_list, format_option
from weka_ordinal.common.files import PathLike
from weka_ordinal.common.jit import get_thread_count, map_in_threads
from weka_ordinal.common.limits import make_batches
from weka_ordinal.common.messages import Message
from weka_ordinal.common.progress import track_progress
from weka_ordinal.display.report import KeyValueTable, Paragraph, Report, Section
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.io.table import Table
from weka_ordinal.io.writer import append_columns, write_extended_table
from weka_ordinal.model.inspection.explained_rows import ExplainedRows
from weka_ordinal.model.inspection.reasons import Explainer
from weka_ordinal.model.prediction_result import Prediction
from weka_ordinal.model.record import ignore_missing_warnings

_MAX_REPORTED_ROWS = 20
_CELLS_PER_CHUNK, _MAX_ROWS_PER_CHUNK, _MAX_THREADS = 100_000, 10_000, 8
_MAX_CACHED_CELLS = 2_000_000  # a cell takes about 50 bytes
_SCOPE = (
    "Each reason and change is a guarantee about the model. It holds whatever values the other "
    "criteria take within their training range, and a change stays within that range too. The main "
    "reasons are a ranking, not a guarantee."
)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Prediction):
    """The result of `Model.explain`: a `Prediction` whose table has the reasons as columns.

    Attributes
    ----------
    rows : list of dict
        For each row its `predicted` class, and as {column: value}: `at_least`, the widest
        thresholds that guarantee that class or a higher one; `at_most`, the same for no higher
        class; `to_rise` and `to_fall`, minimal changes to the classes `rises_to` and `falls_to`,
        or None; and `given`, the unconstrained columns and missing values, which all of these hold
        constant. `main_reasons` ranks up to four columns by their `cost` against a `typical` row
        of the class `compared_with`. That is a ranking, not a guarantee.
    sentences : list of str
        The same as text.
    """

    explainer: Explainer = field(kw_only=True)
    fixed: tuple[str, ...] = field(kw_only=True)

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        return [row for chunk in self._iter_chunks() for row in chunk.build_records()]

    @cached_property
    def sentences(self) -> list[str]:
        return [text for chunk in self._iter_chunks() for text in chunk.format_sentences()]

    @cached_property
    def table(self) -> Table:
        return append_columns(self._prediction_table, pd.concat(self._iter_frames()))

    @cached_property
    def notes(self) -> tuple[str, ...]:
        importance = np.array([effect.importance for effect in self._record.effects])
        fraction = importance[self._record.is_unconstrained].sum() / (importance.sum() or 1)
        if fraction <= 0.5:
            return super().notes
        note = Message(
            t"Unconstrained columns have {fraction:.0%} of the importance, and the reasons take "
            t"them as given. Specify more {format_option('directions')} when you fit."
        )
        return (*super().notes, note)

    def write(self, path: PathLike) -> None:
        """Save the table. A CSV or Excel file is written in chunks, and needs little memory."""
        table, numeric = self._prepare_output(path)
        write_extended_table(table, self._iter_frames(), path, numeric)

    def get_json_fields(self) -> dict[str, Any]:
        rows = [
            row | {"sentence": sentence}
            for chunk in self._iter_chunks()
            for row, sentence in zip(chunk.build_records(), chunk.format_sentences(), strict=True)
        ]
        return super().get_json_fields() | {"fixed": self.fixed, "rows": rows}

    def build_report(self) -> Report:
        report, table = super().build_report(), self.batch.table
        sections: list[Section] = [*report.sections, Paragraph(self._format_scope())]
        with ignore_missing_warnings():
            statements = self._explain_rows(slice(0, _MAX_REPORTED_ROWS)).iter_statements()
        sections += map(KeyValueTable, self._iter_headings(), statements, strict=False)
        if (n_omitted := len(table) - _MAX_REPORTED_ROWS) > 0:
            rows = format_count(n_omitted, "later row")
            sections.append(Paragraph(f"The report omits {rows}. An output file has them all."))
        return replace(report, title=f"Reasons for {table.name}", sections=sections)

    def _iter_headings(self) -> Iterator[str]:
        """Yield each reported row's number, its name if the first column has one, and its class."""
        table, record = self.batch.table.to_raw_table(), self._record
        used = set(map(table.match_column_name, (*record.schema.names, record.training.target)))
        first = table.frame.iloc[:_MAX_REPORTED_ROWS, 0]
        has_names = first.name not in used and first.is_unique and first.notna().all()
        for number, name, label in zip(table.row_numbers, first, self.predictions, strict=False):
            heading = f"{table.row_label.capitalize()} {number}"
            heading += f", {format_value(name)}" if has_names else ""
            yield f"{heading}: {format_value(label)}" if label == label else heading

    def _format_scope(self) -> str:
        record, sentences = self._record, [_SCOPE]
        if names := format_list(compress(record.schema.names, record.is_unconstrained)):
            sentences.append(f"The columns with no direction stay as they are: {names}.")
        if self.fixed:
            sentences.append(f"No change touches {format_list(self.fixed)}.")
        return " ".join(sentences)

    @cached_property
    def _chunks(self) -> list[ExplainedRows]:
        return list(self._compute_chunks())

    def _iter_chunks(self) -> Iterator[ExplainedRows]:
        """Yield the explained rows in chunks. Those of a large table are computed for each use."""
        is_small = self.batch.criteria.values.size <= _MAX_CACHED_CELLS
        return iter(self._chunks) if is_small else self._compute_chunks()

    def _compute_chunks(self) -> Iterator[ExplainedRows]:
        n_rows, n_columns = self.batch.criteria.values.shape
        slices = make_batches(n_rows, min(_CELLS_PER_CHUNK // n_columns, _MAX_ROWS_PER_CHUNK))
        rounds = make_batches(len(slices), min(get_thread_count(), _MAX_THREADS))
        for indices in track_progress(rounds, "Explaining"):
            with ignore_missing_warnings():
                chunks = map_in_threads(self._explain_rows, slices[indices])
            yield from chunks

    def _explain_rows(self, rows: slice) -> ExplainedRows:
        return ExplainedRows.from_batch(self.batch, rows, self.explainer, self.fixed)

    def _iter_frames(self) -> Iterator[pd.DataFrame]:
        for chunk in self._iter_chunks():
            columns = chunk.build_columns().items()
            yield pd.DataFrame({name: self._format_classes(pd.Series(x)) for name, x in columns})
