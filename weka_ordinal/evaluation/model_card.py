"""The model card: a one-page report for reviewing and approving a model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from weka_ordinal.base.conditions import format_quantity
from weka_ordinal.common.errors import InputError, format_count, format_list
from weka_ordinal.common.messages import AbsentClassNote, SpecifiedDirectionNote
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.loading.dispatch import load_dataset
from weka_ordinal.data.targets import Capability
from weka_ordinal.display.report import KeyValueTable, Report, ReportTable, Section
from weka_ordinal.display.result import Result
from weka_ordinal.evaluation.class_diagnostics import ClassDiagnostics
from weka_ordinal.evaluation.cross_validation import cross_validate, evaluate
from weka_ordinal.evaluation.key_scores import (
    MULTI_CLASS_SCORES,
    compute_key_scores,
    format_key_scores,
    is_binary,
)
from weka_ordinal.evaluation.periods import compute_period_scores
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.model.inspection.formatting import decode_value
from weka_ordinal.model.model import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_BINS = 10
_MIN_ROWS_PER_CLASS = 20
_MAX_CRITERIA_SHOWN = 100


@dataclass(frozen=True, eq=False, repr=False)
class ModelCard(Result):
    """The result of `model_card`. `to_html` writes the page.

    Attributes
    ----------
    model : Model
    validation : Evaluation
    """

    model: Model
    data: Dataset
    validation: Any

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self._class_notes, *self.model.notes)

    @cached_property
    def scores(self) -> dict[str, float]:
        """The validated scores that the page shows. AUC, Gini and KS are means over boundaries."""
        scores = compute_key_scores(self.validation.scoring_input)
        scores = {name: self.validation.scores.get(name, value) for name, value in scores.items()}
        return scores | self.validation.baseline_scores

    @property
    def discrimination(self) -> pd.DataFrame:
        """The `auc`, `gini` and `ks` at each boundary between classes."""
        return self._diagnostics.discrimination.set_index("event")

    @property
    def by_class(self) -> pd.DataFrame:
        """Each class's validated `rows`, `predicted` rows, `recall` and any `coverage`."""
        return self._diagnostics.by_class.set_index("class")

    @cached_property
    def periods(self) -> pd.DataFrame:
        """The scores in each period. It is empty if the data has no time."""
        return compute_period_scores(self.validation, self.data)

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """The predicted ("stated") and observed rates of exceeding a class, by probability bin.

        Every validated row counts once for each boundary between classes.
        """
        inputs = self._diagnostics.inputs
        y, weights = inputs.data.y, inputs.data.weights
        predicted = 1 - np.cumsum(inputs.prediction.probabilities, axis=1)[:, :-1]
        bins = (predicted * _N_BINS).astype(int).clip(0, _N_BINS - 1).ravel()
        exceeded = y[:, None] > np.arange(predicted.shape[1])
        counts, *sums = (
            np.bincount(bins, (weights[:, None] * values).ravel(), _N_BINS)
            for values in (np.ones(predicted.shape), predicted, exceeded)
        )
        means = np.array(sums)[:, counts > 0] / counts[counts > 0]
        return pd.DataFrame({"stated": means[0], "observed": means[1], "count": counts[counts > 0]})

    @property
    def calibration_error(self) -> float:
        """The mean absolute difference between the predicted and the observed rates."""
        bins = self.calibration
        return abs(bins["stated"] - bins["observed"]) @ bins["count"] / (bins["count"].sum() or 1)

    @property
    def limits(self) -> dict[str, str]:
        """The limitations of the model and its validation, by topic."""
        record, data = self.model.record, self.data
        limits = {
            "Scope": "The scores apply to rows from the same distribution as the validated ones. "
            "The model reproduces past decisions, including any bias in them."
        }
        if data.groups is None and data.time is None and self.validation.data.digest == data.digest:
            limits["Protocol"] = (
                "The rows are assumed to be independent. If some share a customer, or practice has "
                "changed over time, the scores on new rows will be worse than shown."
            )
        if (signs := record.guaranteed_directions).any():
            names, sources = record.schema.names, record.direction_sources
            if unconstrained := [names[j] for j in np.flatnonzero(signs == 0)]:
                limits["Free criteria"] = f"No guarantee applies to {format_list(unconstrained)}."
            if unspecified := [
                names[j]
                for j in np.flatnonzero(signs)
                if not isinstance(sources[j], SpecifiedDirectionNote)
            ]:
                limits["Directions"] = f"Not specified for {format_list(unspecified)}. Check them."
        counts = zip(record.target_type.names, record.training.class_counts, strict=False)
        if rare := [f"{format_value(name)} ({n})" for name, n in counts if n < _MIN_ROWS_PER_CLASS]:
            limits["Rare classes"] = f"There are few training rows of {format_list(rare)}."
        limits["Missing values"] = f"{record.missing_rule} A row with no criteria is not predicted."
        limits["Extrapolation"] = "Values outside the training range above were not validated."
        if record.ranges and record.ranges.class_thresholds is None:
            limits["Ranges"] = "Their coverage is a mean over rows, not a rate for each outcome."
        return limits

    def plot_calibration(self, ax: Axes | None = None) -> Axes:
        """Draw the observed rates against the predicted probabilities, by decile."""
        return self._diagnostics.plot_calibration(ax)

    def get_json_fields(self) -> dict[str, Any]:
        validation = {"protocol": self.validation.protocol, "notes": self.validation.run_notes}
        excluded = MULTI_CLASS_SCORES if is_binary(self.model.record.target_type) else ()
        scores = self.scores | self.validation.scores
        validation |= {name: value for name, value in scores.items() if name not in excluded}
        fields = {
            "validation": validation,
            "periods": self.periods.to_dict("records"),
            "importance": self.model.effects().importance.to_dict(),
            "limits": self.limits,
        }
        if self._has_probabilities:
            fields["calibration"] = self.calibration.to_dict("records")
            fields["validation"] = validation | self._diagnostics.get_json_fields()
        return self.model.get_json_fields() | fields

    def build_report(self) -> Report:
        model, record = self.model, self.model.record
        entries = record.build_overview(include_directions=False)
        sections: list[Section] = [
            KeyValueTable("", entries | {"Guarantee": self._format_guarantee()}),
            *(self._diagnostics.build_summary_sections() if self._has_probabilities else ()),
            self._build_validation_table(),
            *self._iter_period_sections(),
            *(self._diagnostics.build_detail_sections() if self._has_probabilities else ()),
            *model.effects().build_sections(),
            *record.build_predictor_sections(),
            *record.build_direction_sections(),
            self._build_criteria_table(),
            KeyValueTable("Limits", self.limits),
        ]
        provenance = {**record.get_provenance(), "Validation": self.validation.protocol}
        if notes := record.training.notes:
            provenance["Loading"] = " ".join(notes)
        title = f"Model card: {record.training.target}, from {record.training.name}"
        notes = (*self._class_notes, *record.warnings)
        return Report(title, sections, notes=notes, provenance=provenance)

    @property
    def _has_probabilities(self) -> bool:
        return self.model.record.target_type.has_capability(Capability.CLASS_PROBABILITIES)

    @cached_property
    def _diagnostics(self) -> ClassDiagnostics:
        record = self.model.record
        record.target_type.check_capability(Capability.CLASS_PROBABILITIES, "Figures by class")
        return ClassDiagnostics(record, self.validation.scoring_input)

    @property
    def _class_notes(self) -> tuple[str, ...]:
        return tuple(self._diagnostics.iter_notes()) if self._has_probabilities else ()

    def _format_guarantee(self) -> str:
        if not self.model.record.guaranteed_directions.any():
            return "None. The prediction may move either way along any criterion."
        return (
            "A row that moves only with the directions of the criteria, and stays the same in "
            "the others, never gets a lower prediction."
        )

    def _build_criteria_table(self) -> ReportTable:
        record, rows = self.model.record, []
        missing = self.data.X.isna().sum()
        for column, grid in zip(record.schema.columns, record.training.value_grids, strict=True):
            if column.levels is None:
                type_name = "number"
                values = " to ".join(format_quantity(x, 6) for x in grid.bounds)
            else:
                type_name = "ordered" if column.ordered else "unordered"
                values = format_list(format_value(decode_value(column, x)) for x in grid.values)
            rows.append((column.name, type_name, values, f"{missing[column.name]:,}"))
        n_omitted = len(rows) - _MAX_CRITERIA_SHOWN
        caption = f"The table omits {format_count(n_omitted, 'column')}." if n_omitted > 0 else ""
        used = {*record.schema.names, record.training.target, *self.data.options.get("labels", ())}
        if self.data.table and (others := [n for n in self.data.table.names if n not in used]):
            caption = f"{caption} Excluded from the criteria: {format_list(others)}.".lstrip()
        header = ("Criterion", "Type", "Values in training", "Missing")
        return ReportTable("Data", header, rows[:_MAX_CRITERIA_SHOWN], caption, (0, 1, 2))

    def _build_validation_table(self) -> KeyValueTable:
        validation, tested = self.validation, format_count(len(self.validation.rows), "row")
        entries = {"Protocol": f"{validation.protocol}; {tested} tested"}
        entries |= format_key_scores(self.scores, self.model.record.target_type)
        if self._has_probabilities:
            entries["Baseline"] = self._diagnostics.format_baseline()
        # `limits` already names the rare classes, which some folds lack.
        if notes := [n for n in validation.run_notes if not isinstance(n, AbsentClassNote)]:
            entries["Within its folds"] = " ".join(notes)
        return KeyValueTable("Validation, on rows that the learner had not seen", entries)

    def _iter_period_sections(self) -> Iterator[Section]:
        rows = []
        for scores in self.periods.to_dict("records"):
            label, count = scores.pop("period"), scores.pop("rows")
            texts = format_key_scores(scores, self.model.record.target_type)
            rows.append({"Period": label, "Rows": f"{count:,}", **texts})
        if rows:
            yield ReportTable("Scores by period", [*rows[0]], [[*row.values()] for row in rows])


def model_card(model: Model, data: Any, *, test: Any = None, **protocol: Any) -> ModelCard:
    """Validate a model's learner, and build a report for the model's reviewers.

    The card has the data, each direction and its source, the validation and its protocol, the
    discrimination, the calibration, the effects and the limits. The validated scores are also
    stored in `model`, for `monitor`.

    Parameters
    ----------
    model : Model
        As `fit` returned it. A loaded model has no learner to validate.
    data : Dataset, or what `load` takes
        The data that `model` was fitted on.
    test : Dataset, or what `load` takes, optional
        Validate on this dataset instead of cross-validating.
    **protocol
        Those of `cross_validate`, whose defaults follow the data's groups, time or splits.

    Returns
    -------
    ModelCard

    References
    ----------
    M. Mitchell and others, "Model cards for model reporting", FAT* 2019.

    Examples
    --------
    >>> import weka_ordinal as wo
    >>> model_card(wo.fit("car", "osdl"), "car").validation.accuracy > 0.95
    True
    """
    if model.estimator is None:
        raise InputError("A loaded model cannot be validated again. Make its card when you fit it.")
    if not isinstance(data, Dataset):
        data = load_dataset(data, **model.record.training.options)
    if data.digest != model.record.training.digest:
        raise InputError(f"The model was not fitted on {data.name}, or not as it is loaded now.")
    learner = clone(model.estimator)
    protocol = {name: value for name, value in protocol.items() if value is not None}
    if test is None:
        validation = cross_validate(learner, data, **protocol)
    elif "folds" in protocol:
        raise InputError("test and folds are mutually exclusive. Specify one of them.")
    else:
        validation = evaluate(learner, data, test, **protocol)
    card = ModelCard(model, data, validation)
    model.record = replace(
        model.record, validated_scores=card.scores, validation_protocol=validation.protocol
    )
    return card
