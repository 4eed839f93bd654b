"""A fitted model, which reads raw rows and predicts the user's labels."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from weka_ordinal.common.errors import InputError, InputWarning, format_count, format_option
from weka_ordinal.common.files import PathLike, check_output, expand_home
from weka_ordinal.common.imports import import_extra
from weka_ordinal.common.messages import InterfaceText, Message
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.data.targets import Capability
from weka_ordinal.display.report import KeyValueTable, Report
from weka_ordinal.display.result import Result
from weka_ordinal.model.batch import PredictionBatch
from weka_ordinal.model.inspection.effects import ModelEffects
from weka_ordinal.model.inspection.explanation import Explanation
from weka_ordinal.model.inspection.reasons import Explainer
from weka_ordinal.model.outputs import get_output
from weka_ordinal.model.partial_dependence import compute_effects
from weka_ordinal.model.prediction_result import Prediction
from weka_ordinal.model.record import ModelRecord, ignore_missing_warnings
from weka_ordinal.model.serialization.archive import (
    check_model_name,
    is_saved_by_weka,
    make_damaged_error,
)
from weka_ordinal.model.serialization.tree import load_tree, save_tree
from weka_ordinal.model.stored_rows import StoredRowsWarning, holds_training_rows
from weka_ordinal.ordinal.scorecard.predictor import ScorecardPredictor

_FIT = InterfaceText("wo.fit", "the command `fit`")
_NO_SUMMARY = Message(t"This model has no summary of its training data. Fit it with {_FIT}.")


class Model(Result):
    """A fitted predictor with its columns and classes, as `fit` and `load_model` return it.

    Each method takes `new` as a path, a DataFrame, a Dataset or one row as a dict, and reads it
    with the training options. Columns match by name, or in an array by position, and levels by
    label. A row with no value in any ordered criterion gets no prediction.

    Attributes
    ----------
    estimator : estimator or None
        The fitted learner. A loaded model has none, and needs none.
    source : Path or None
        The file that it was fitted on or loaded from.

    Examples
    --------
    >>> import weka_ordinal as wo
    >>> cars = wo.load("car")
    >>> wo.fit(cars, "osdl").predict(cars.X.tail(2)).tolist()
    ['good', 'vgood']
    """

    def __init__(
        self,
        record: ModelRecord,
        estimator: Any = None,
        source: Path | None = None,
        background: EncodedRows | None = None,
        sample: tuple[EncodedRows, np.ndarray] | None = None,
    ) -> None:
        self.record, self.estimator, self.source = record, estimator, source
        self._background = background  # training rows, released once the effects are computed
        self._sample = sample  # weighted training rows, released once their outputs are counted

    def __repr__(self) -> str:
        record = self.record
        return f"<Model {record.learner} of {record.training.target}: {record.target_type}>"

    @property
    def classes(self) -> list[Any]:
        """The classes from worst to best, or a ranker's labels."""
        return list(self.record.target_type.names)

    @property
    def directions(self) -> dict[str, int] | None:
        """The learner's direction for each column, if it has directions."""
        return self.record.named_directions

    @property
    def notes(self) -> tuple[str, ...]:
        record = self.record
        notes = (*record.training.notes, *record.warnings)
        if n_incomplete := record.training.incomplete_rows:
            rows = format_count(n_incomplete, "training row")
            notes += (f"A value is missing in {rows}. {record.missing_rule}",)
        return notes

    def predict(self, new: Any) -> np.ndarray:
        """Return each row's class, or None for a row that has no value in an ordered criterion.

        A ranker returns positions (rows, labels) or partial orders, as its estimator does. A
        regressor returns floats, with NaN for such a row.
        """
        return get_output(self.record).predict(self._predict_batch(new))

    def predict_proba(self, new: Any) -> np.ndarray:
        """Return probabilities of shape (rows, classes), in the order of `classes`: worst first.

        A ranker returns (rows, labels, labels), where `[r, i, j]` is for label i preceding j.
        """
        return get_output(self.record).predict_proba(self._predict_batch(new))

    def predict_range(self, new: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's lowest and highest class or value. The model needs a `coverage`."""
        self.record.target_type.check_capability(Capability.RANGES, "Ranges")
        if self.record.ranges is None:
            option = format_option("coverage", 0.9)
            raise InputError(t"This model has no ranges. Fit it with {option}.")
        low, high = get_output(self.record).predict_range(self._predict_batch(new))
        return low, high

    def predict_quantile(self, new: Any, q: Any) -> np.ndarray:
        """Return the quantile `q` of each row, as `MonotoneRegressor.predict_quantile` does."""
        if not hasattr(self.record.base, "predict_quantiles"):
            raise InputError(t"Quantiles need monotone-regressor, not {self.record.learner_name}.")
        batch = self._predict_batch(new)
        return batch.mask_rows(self.record.base.predict_quantiles(batch.criteria, q))

    def predictions(self, new: Any, *, probabilities: bool = False, **options: Any) -> Prediction:
        """Return the new rows with the prediction columns added, as `wo.predict` does.

        `options` are the `sheet`, `decimal` or `encoding` of a file that differs from training.
        """
        batch = PredictionBatch.from_source(self.record, new, **options)
        return Prediction(self, batch, probabilities)

    def explain(
        self,
        new: Any,
        fixed: str | Sequence[str] = (),
        *,
        probabilities: bool = False,
        **options: Any,
    ) -> Explanation:
        """Find sufficient reasons for each row's class, and minimal changes that move it.

        Parameters
        ----------
        new : path or DataFrame
        fixed : list of str
            Columns that must not change, such as an age.
        probabilities : bool
            Add a column for each class, with its probability.
        **options
            As in `predictions`.

        Returns
        -------
        Explanation
            The predictions, with the reasons as data in `rows` and as text in `sentences`.

        References
        ----------
        J. Marques-Silva, T. Gerspacher, M. Cooper, A. Ignatiev and N. Narodytska, "Explanations for
        monotonic classifiers", ICML 2021.
        """
        explainer, schema = self.build_explainer(), self.record.schema
        indices = list(map(schema.get_column_index, [fixed] if isinstance(fixed, str) else fixed))
        batch = PredictionBatch.from_source(self.record, new, **options)
        names = tuple(schema.names[j] for j in indices)
        return Explanation(self, batch, probabilities, explainer=explainer, fixed=names)

    def build_explainer(self) -> Explainer:
        """Return the explainer that `explain` uses, which takes encoded rows."""
        self.record.target_type.check_capability(Capability.EXPLANATIONS, "Reasons")
        if not self.record.guaranteed_directions.any():
            problem = "has no constrained column" if self.record.is_monotone else "is not monotone"
            raise InputError(
                t"This {self.record.learner_name} model {problem}, so no reason is guaranteed. "
                t"Fit a monotone learner, such as monotone, with {format_option('directions')}."
            )
        record = self._ensure_effects()
        return Explainer(
            lambda values, code_numbers: record.predict_encoded(values, code_numbers).codes,
            record.guaranteed_directions,
            record.training.value_grids,
            record.effects,
            len(record.target_type) - 1,
            record.training.exclusive_groups,
        )

    def effects(self) -> ModelEffects:
        """Return each criterion's `importance`, and its effect as a `curve` and a `plot`."""
        return ModelEffects(self._ensure_effects())

    def save(self, path: PathLike) -> None:
        """Write the model file, which `load_model` and the commands read. See docs/models.md."""
        check_model_name(path)
        check_output(path, self.source if self.estimator is not None else None)
        if self.record.training.rows:
            self._ensure_effects()
            self.ensure_output_histograms()
        save_tree(self.record, path)
        if holds_training_rows(self.record.predictor):
            message = (
                f"{path} holds training rows, since the learner {self.record.learner} is made of "
                "them. Share the file only with those who may see the data."
            )
            warnings.warn(message, StoredRowsWarning, stacklevel=2)
        if Path(path).suffix.lower() == ".model" and (reason := self._find_weka_incompatibility()):
            message = f"Weka cannot apply {path} to your files, since {reason}. weka-ordinal can."
            warnings.warn(message, InputWarning, stacklevel=2)

    def to_onnx(self, path: PathLike) -> None:
        """Write the model as an ONNX file. This requires the extra `onnx`.

        The graph has an input of shape (rows,) for each criterion, named after it: text for levels
        and float64 for numbers, with "" or NaN where one is missing. Its outputs are `label` and
        `probabilities`, and with ranges `lowest` and `highest`. A regressor has `value` instead of
        the first two.
        """
        check_output(path, self.source)
        import_extra("onnx", "onnx", "Export to ONNX")
        from weka_ordinal.model.export.onnx_file import write_onnx

        write_onnx(self.record, path)

    def to_sql(
        self, table: str = "applicants", dialect: str = "sqlite", *, points: bool = False
    ) -> str:
        """Return a SELECT of the columns of `table`, and then each row's `label`.

        `table` is NAME or SCHEMA.NAME, and `dialect` is "sqlite", "duckdb" or "postgres". With
        `points`, a scorecard's total follows. See docs/scorecards.md.
        """
        from weka_ordinal.model.export.sql_file import format_sql

        return format_sql(self.record, table, dialect, points)

    def to_excel(self, path: PathLike) -> None:
        """Write a scorecard's points and cut-offs as an .xlsx workbook."""
        from weka_ordinal.ordinal.scorecard.workbook import write_scorecard_workbook

        record = self.record
        if not isinstance(record.base, ScorecardPredictor):
            raise InputError(
                t"{record.learner_name} has no points table. Fit the learner scorecard."
            )
        check_output(path, self.source)
        write_scorecard_workbook(record.base, record.schema, self.classes, path)

    def get_json_fields(self) -> dict[str, Any]:
        record, training = self.record, self.record.training
        sources = zip(record.schema.names, record.direction_sources, strict=False)
        return {
            "dataset": training.name,
            "rows": training.rows,
            "target": training.target,
            **({record.target_type.names_key: self.classes} if self.classes else {}),
            "criteria": record.schema.names,
            "learner": record.learner,
            "engine": record.engine,
            "monotone": record.is_monotone,
            "directions": self.directions,
            "direction_sources": dict(sources),
            "coverage": record.ranges and record.ranges.coverage,
            "per_class": record.ranges and record.ranges.class_thresholds is not None,
            "measured_coverage": record.ranges and record.ranges.measured_coverage,
            **record.get_predictor_json_fields(),
        }

    def build_report(self) -> Report:
        record = self.record
        overview = KeyValueTable("", record.build_overview(include_directions=False))
        sections = [
            overview,
            *record.build_direction_sections(),
            *record.build_predictor_sections(),
        ]
        title = f"A model of {record.training.target}"
        return Report(title, sections, notes=self.notes, provenance=record.get_provenance())

    def ensure_output_histograms(self) -> ModelRecord:
        """Return the record with the bin counts of its training predictions, computed lazily."""
        if not (record := self.record).training.rows:
            raise InputError(_NO_SUMMARY)
        if self._sample is not None:
            histograms = get_output(record).compute_histograms(*self._sample)
            self.record, self._sample = replace(record, output_histograms=histograms), None
        return self.record

    def _find_weka_incompatibility(self) -> str | None:
        from weka_ordinal.bridge.predictor import WekaPredictor

        if not isinstance(self.record.base, WekaPredictor):
            return "it is not a Weka model"
        return "its columns are flipped or recoded" if self.record.base.converts_input else None

    def _predict_batch(self, new: Any) -> PredictionBatch:
        batch = PredictionBatch.from_source(self.record, new)
        for message in batch.iter_warnings():
            warnings.warn(message, InputWarning, stacklevel=3)
        return batch

    def _ensure_effects(self) -> ModelRecord:
        """Return the record with its effects, computed lazily as they need many predictions."""
        record, background = self.record, self._background
        if not record.training.rows or (background is None and not record.effects):
            raise InputError(_NO_SUMMARY)
        if background is not None:
            predict, grids = get_output(record).predict_effect_values, record.training.value_grids
            with ignore_missing_warnings():
                effects = compute_effects(predict, background, grids, record.base)
            self.record, self._background = replace(record, effects=effects), None
        return self.record


def load_model(path: PathLike, *, trust: bool = False) -> Model:
    """Read a model that `fit` or `Model.save` wrote, or a classifier that Weka saved.

    The file of a native learner is plain data, and loading it executes no code from it. A file
    that is truncated, altered, oversized or of a newer version raises `InputError`.

    Parameters
    ----------
    path : str or Path
    trust : bool
        Also load a Weka model, or another library's estimator. Either can run code as it loads.

    Returns
    -------
    Model

    Examples
    --------
    >>> import weka_ordinal as wo
    >>> path = getfixture("tmp_path") / "cars.wo"
    >>> wo.fit("car", "osdl").save(path)
    >>> load_model(path).classes
    ['unacc', 'acc', 'good', 'vgood']
    """
    path = expand_home(path)
    if is_saved_by_weka(path):
        from weka_ordinal.model.weka_model import load_weka_record

        return Model(load_weka_record(path, trust), source=path)
    record = load_tree(path, trust)
    if not isinstance(record, ModelRecord):
        raise make_damaged_error(path)
    return Model(record, source=path)
