"""New rows with a model's predictions added."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_count
from weka_ordinal.common.files import PathLike, check_output
from weka_ordinal.common.messages import Message
from weka_ordinal.data.targets import Capability
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.display.report import (
    KeyValueTable,
    Report,
    ReportTable,
    Section,
    format_number,
    format_statistic,
)
from weka_ordinal.display.result import Result
from weka_ordinal.io.columns import is_ordered
from weka_ordinal.io.table import Table
from weka_ordinal.io.text import get_format_suffix
from weka_ordinal.io.writer import write_table
from weka_ordinal.model.batch import PredictionBatch
from weka_ordinal.model.outputs import get_output
from weka_ordinal.model.record import ModelRecord, ignore_missing_warnings
from weka_ordinal.model.value_grid import predict_extreme_codes

if TYPE_CHECKING:
    from weka_ordinal.metrics.scoring_input import ScoringInput


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Result):
    """The result of `predict`.

    Attributes
    ----------
    model : Model
    table : Table
        The new rows with all their columns, and the predictions in `column`.
    """

    model: Any
    batch: PredictionBatch
    with_probabilities: bool = False

    def __post_init__(self) -> None:
        if self.with_probabilities and not self._record.target_type.is_multi_output:
            self._record.target_type.check_capability(
                Capability.CLASS_PROBABILITIES, "Probabilities"
            )

    @property
    def table(self) -> Table:
        return self._prediction_table

    @cached_property
    def _prediction_table(self) -> Table:
        table = self.batch.table
        orders = {  # lets an ARFF output declare the levels of a column that was read as text
            table.find_column(column.name): list(column.levels)
            for column in self._record.schema.columns
            if column.levels is not None and column.ordered and not column.missing_codes
        }
        table = replace(table, orders={k: v for k, v in orders.items() if k not in table.declared})
        with ignore_missing_warnings():
            for name, cells in self._iter_columns():
                cells = self._format_classes(pd.Series(cells))
                table = table.with_column(table.make_unique_name(name), cells)
        return table

    @property
    def frame(self) -> pd.DataFrame:
        """The table as a DataFrame. If the new rows were a DataFrame, it has their index."""
        return self.table.frame.set_axis(self.batch.index)

    @property
    def column(self) -> str:
        return self.batch.table.make_unique_name(f"predicted_{get_output(self._record).name}")

    @cached_property
    def predictions(self) -> pd.Series:
        """Each new row's class, value or ranking text, or a missing value if it has none."""
        cells = get_output(self._record).format_predictions(self.batch)
        return pd.Series(cells, self.batch.index, name=self.column)

    @property
    def learner(self) -> str:
        return self._record.learner

    @property
    def engine(self) -> str:
        return self._record.engine

    @property
    def directions(self) -> dict[str, int] | None:
        return self._record.named_directions

    @property
    def scores(self) -> dict[str, float]:
        """The scores over the new rows that have a true class or ranking, if there are any."""
        return {name: value for name, (_, value) in self._scores.items()}

    @cached_property
    def notes(self) -> tuple[str, ...]:
        # The training notes of a loaded model were already shown when it was fitted.
        training_notes = () if self.model.estimator is None else self._record.training.notes
        return (*training_notes, *self.batch.iter_notes(), *self.outcome_notes)

    @property
    def outcome_notes(self) -> tuple[str, ...]:
        return self._outcomes[1]

    @cached_property
    def scoring_input(self) -> ScoringInput | None:
        """The encoded rows that have both a prediction and a true target, if there are any."""
        if (data := self._outcomes[0]) is None or not len(self._scored_rows):
            return None
        from weka_ordinal.metrics.scoring_input import ScoringInput

        return ScoringInput(data, self.batch.prediction).take_rows(self._scored_rows)

    def write(self, path: PathLike) -> None:
        """Save the new rows with their predictions, in the format of the suffix of `path`."""
        table, numeric = self._prepare_output(path)
        write_table(table, path, numeric=numeric)

    def get_json_fields(self) -> dict[str, Any]:
        fields = {
            "target": self._record.training.target,
            "directions": self.directions,
            "learner": self.learner,
            "engine": self.engine,
            "rows": len(self.predictions),
            "column": self.column,
            "predictions": self.predictions.tolist(),
        }
        if self._record.ranges:
            fields |= {bound: list(labels) for bound, labels in self._iter_range_bounds()}
        fields |= {name: values.tolist() for name, values in self._iter_probability_columns()}
        if self._scores:
            fields |= {"scored_rows": len(self._scored_rows), **self.scores}
        return fields

    def build_report(self) -> Report:
        record, n_rows = self._record, int(self.batch.is_predicted.sum())
        overview = record.build_overview()
        overview["Predicted"] = f"{format_count(n_rows, 'row')}, in the column {self.column}"
        title, counts = get_output(record).count_predictions(self.predictions)
        rows = [(str(value) or "(abstains)", f"{count:,}") for value, count in counts.items()]
        sections: list[Section] = [KeyValueTable("", overview)]
        sections.append(ReportTable(title, ("Prediction", "Rows"), rows))
        format_score = format_number if record.target_type.names else format_statistic
        if scores := {name: format_score(value) for name, value in self._scores.values()}:
            count = format_count(len(self._scored_rows), "row")
            sections.append(KeyValueTable(f"Scores on the {count} with a known outcome", scores))
        title = f"Predictions for {self.batch.table.name}"
        return Report(title, sections, notes=self.notes, provenance=record.get_provenance())

    @property
    def _record(self) -> ModelRecord:
        return self.batch.record

    def _iter_columns(self) -> Iterator[tuple[str, Any]]:
        batch, record = self.batch, self._record
        yield self.column, self.predictions.array
        if record.ranges:
            for bound, labels in self._iter_range_bounds():
                yield f"{bound}_{record.training.target}", labels
        yield from self._iter_probability_columns()
        for name, cells in record.compute_predictor_columns(batch.criteria).items():
            yield name, pd.Series(cells).where(batch.is_predicted)
        if batch.missing.any():
            yield from self._iter_missing_value_columns()
        if unseen := batch.aligned.unseen_levels:
            mask = np.column_stack([*unseen.values()])
            yield "unseen_levels", _join_column_names(mask, [*unseen])

    def _iter_probability_columns(self) -> Iterator[tuple[str, np.ndarray]]:
        if self.with_probabilities:
            prefix, values = get_output(self._record).compute_label_probabilities(self.batch)
            names = [f"{prefix}_{label}" for label in self._record.target_type.names]
            yield from zip(names, self.batch.mask_rows(values).round(6).T, strict=True)

    def _prepare_output(self, path: PathLike) -> tuple[Table, list[str]]:
        """Check `path`, and return the table to write there with its numeric criteria's names."""
        table, columns = self._prediction_table, self._record.schema.columns
        check_output(path, table.path, self.model.source)
        numeric = [table.find_column(column.name) for column in columns if column.levels is None]
        if (suffix := get_format_suffix(Path(path))) not in (".csv", ".tsv"):
            table = self._parse_criteria(replace(table, orders={}) if suffix == ".xlsx" else table)
        return table, numeric

    def _parse_criteria(self, table: Table) -> Table:
        """Return `table` with the values that the model read, so that no writer infers others."""
        for column in self._record.schema.columns:
            name, values = table.find_column(column.name), self.batch.aligned.X[column.name]
            cells = table.frame[name]
            is_text = column.levels is None and cells.dtype.kind == "O" and not is_ordered(cells)
            if name in table.orders or (is_text and not values.dropna().isin([0, 1]).all()):
                cells = values.astype(object).where(values.notna(), cells.astype(object))
                table = table.with_column(name, cells)
        return table

    def _format_classes(self, cells: pd.Series) -> pd.Series:
        """Beside the text of a CSV file, write numeric classes as training did, such as 2.50."""
        parser = self._record.schema.get_parser(self._record.training.target)
        if self.batch.table.delimiter is None or not isinstance(cells.dtype, pd.CategoricalDtype):
            return cells
        spellings = parser.spellings.items()
        texts = {label: text.strip() for text, label in spellings if not isinstance(label, str)}
        return cells.cat.rename_categories(texts)

    def _iter_range_bounds(self) -> Iterator[tuple[str, Any]]:
        bounds = get_output(self._record).format_range(self.batch)
        return zip(("lowest", "highest"), bounds, strict=True)

    def _iter_missing_value_columns(self) -> Iterator[tuple[str, Any]]:
        batch, record = self.batch, self._record
        yield "missing_values", _join_column_names(batch.missing, record.schema.names)
        if not (
            record.target_type.has_capability(Capability.EXPLANATIONS) and record.training.rows
        ):
            return
        rows, grids = batch.missing.any(axis=1), record.training.value_grids
        for bound, sign, extreme in ("worst", -1, np.minimum), ("best", 1, np.maximum):
            codes, criteria = np.full(len(batch.table), -1), batch.criteria.take_rows(rows)
            codes[rows] = predict_extreme_codes(
                record.predict_encoded, criteria, record.guaranteed_directions, grids, sign
            )
            # A missing value may have an effect of its own, beyond that of any observed value.
            is_bounded = rows & batch.is_predicted
            codes[is_bounded] = extreme(codes, batch.codes)[is_bounded]
            yield f"{record.training.target}_at_{bound}", record.to_categorical(codes)

    @cached_property
    def _outcomes(self) -> tuple[TrainingData | None, tuple[str, ...]]:
        """The new rows with their true targets, and notes. An unreadable target is only a note."""
        new, record = self.batch.aligned, self._record
        try:
            if (y := new.read_target(record.target_type, record.training.target)) is None:
                return None, ()
            weights = self.batch.read_weights()
        except InputError as error:
            return None, (Message(t"The predictions are not scored. {error}"),)
        is_training = (new.table.name, len(y)) == (record.training.name, record.training.rows)
        notes = ("These appear to be the training rows, so the scores are optimistic.",)
        return TrainingData(new.criteria, y, record.target_type, weights), notes * is_training

    @cached_property
    def _scored_rows(self) -> np.ndarray:
        """The indices of the rows that have both a prediction and a true target."""
        if (data := self._outcomes[0]) is None:
            return np.empty(0, np.intp)
        return np.flatnonzero(data.target_type.get_labeled_mask(data.y) & self.batch.is_predicted)

    @cached_property
    def _scores(self) -> dict[str, tuple[str, float]]:
        if (scoring_input := self.scoring_input) is None:
            return {}
        from weka_ordinal.metrics import scores

        prediction = scoring_input.prediction
        candidates = scores.get_scores_for_target(self._record.target_type.noun)
        values = {
            name: (score.title, float(score.compute(scoring_input)))
            for name, score in scores.select_applicable_scores(candidates, prediction).items()
            if not score.per_model
        }
        if self._record.target_type.is_multi_output:
            values["consensus_tau"] = "Tau of these rows' consensus", scoring_input.consensus_tau
        return values


def _join_column_names(mask: np.ndarray, names: list[str]) -> np.ndarray:
    """Return for each row the comma-separated `names` where `mask` is True, or None."""
    texts, rows = np.full(len(mask), None), np.flatnonzero(mask.any(axis=1))
    packed = np.ascontiguousarray(np.packbits(mask[rows], axis=1))
    _, first_indices, inverse = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
    joined = [", ".join(names[j] for j in np.flatnonzero(mask[row])) for row in rows[first_indices]]
    texts[rows] = np.array(joined, dtype=object)[inverse]
    return texts
