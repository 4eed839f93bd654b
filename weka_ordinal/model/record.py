"""The complete state of a model, as the plain data that its file stores."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.base.readable_predictor import ReadablePredictor
from weka_ordinal.common.errors import MissingValueWarning, format_count
from weka_ordinal.common.messages import LearnerName, Message
from weka_ordinal.common.serializable import STORED_TYPES, stored
from weka_ordinal.data.missing_codes import CodeNumbers
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.targets import Capability, TargetType
from weka_ordinal.display.report import ReportTable, Section, format_directions
from weka_ordinal.model.drift import Histogram
from weka_ordinal.model.partial_dependence import Effect
from weka_ordinal.model.value_grid import ValueGrid
from weka_ordinal.ordinal.ranges.predictor import RangePredictor

_MAX_REPORTED_DIRECTIONS = 100
_FLAT_BEYOND_TRAINING = (
    "regression.predictor",
    "monotone.predictor",
    "monotone_tree.predictor",
    "scorecard.predictor",
)


@stored("model.training")
@dataclass(frozen=True, eq=False)
class TrainingSummary:
    """The name, sizes and per-column value grids of a model's training data.

    `class_counts` is empty unless the target has classes. `options` are the load options.
    `histograms` serve `monitor`, and `typical_rows` and `exclusive_groups` serve explanations: see
    `inspection.training_profile`. A file of format 1 has none of these three.
    """

    name: str
    target: str
    rows: int
    incomplete_rows: int
    class_counts: tuple[int, ...]
    value_grids: tuple[ValueGrid, ...]
    digest: str
    options: Mapping[str, Any]
    notes: tuple[str, ...]
    typical_rows: np.ndarray | None = None
    exclusive_groups: tuple[tuple[int, ...], ...] = ()
    histograms: tuple[Histogram, ...] = ()
    rows_per_group: float = 1.0

    @classmethod
    def from_schema(cls, schema: Schema, name: str, target: str, options: dict) -> TrainingSummary:
        """Return the summary of a model that was fitted elsewhere, whose rows are unknown."""
        grids = tuple(ValueGrid.from_values(np.empty(0)) for _ in schema.columns)
        return cls(name, target, 0, 0, (), grids, "", options, ())


@stored("model")
@dataclass(frozen=True, eq=False)
class ModelRecord:
    """A predictor, with the metadata for encoding raw rows and decoding its predictions.

    `directions` are the learner's, if it has any, and are guaranteed only if `is_monotone`.
    `warnings` were emitted during fitting, and every prediction repeats them in its notes.
    `output_histograms` count the predictions for the training rows, and `validated_scores` come
    from the model card.
    """

    schema: Schema
    target_type: TargetType
    predictor: Any
    learner: str
    engine: str
    seed: int | None
    missing_rule: str
    is_monotone: bool
    directions: np.ndarray | None
    direction_sources: tuple[str, ...]
    training: TrainingSummary
    warnings: tuple[str, ...]
    effects: tuple[Effect, ...] = ()
    output_histograms: tuple[Histogram, ...] = ()
    validated_scores: Mapping[str, float] = field(default_factory=dict)
    validation_protocol: str = ""

    @property
    def required_column_mask(self) -> np.ndarray:
        """A row needs a value in one of these columns: the ordered ones, or any for a ranker."""
        ordered = np.array([column.ordered for column in self.schema.columns])
        uses_order = self.target_type.has_capability(Capability.DIRECTIONS)
        return ordered if uses_order and ordered.any() else np.ones_like(ordered)

    @property
    def ranges(self) -> RangePredictor | None:
        return self.predictor if isinstance(self.predictor, RangePredictor) else None

    @property
    def base(self) -> Any:
        """The learner's predictor, unwrapped from any `RangePredictor`."""
        return self.predictor if self.ranges is None else self.ranges.base

    @property
    def guaranteed_directions(self) -> np.ndarray:
        """The directions that are guaranteed, with 0 for every other column."""
        if self.is_monotone and self.directions is not None:
            return self.directions
        return np.zeros(len(self.schema.columns), np.intp)

    @property
    def is_unconstrained(self) -> np.ndarray:
        """The mask of the columns that have no guaranteed direction."""
        return self.guaranteed_directions == 0

    @property
    def is_flat_beyond_training(self) -> bool:
        """Whether a value outside a column's training range is treated as the nearest bound."""
        has_numbers = any(column.levels is None for column in self.schema.columns)
        return not has_numbers or type(self.base) in map(STORED_TYPES.get, _FLAT_BEYOND_TRAINING)

    @property
    def has_specified_class_order(self) -> bool:
        """Whether the user listed the classes from worst to best. If not, none is "better"."""
        return self.training.target in self.training.options.get("order", ())

    @property
    def named_directions(self) -> dict[str, int] | None:
        if self.directions is None:
            return None
        return dict(zip(self.schema.names, self.directions.tolist(), strict=True))

    def get_predicted_mask(self, missing: np.ndarray) -> np.ndarray:
        """Return the mask of the rows in which at least one required column is not `missing`."""
        return np.logical_not(missing[:, self.required_column_mask].all(axis=1))

    def predict_encoded(self, values: np.ndarray, code_numbers: CodeNumbers) -> Any:
        """Return the base predictor's prediction for encoded rows."""
        return self.base.predict_encoded(EncodedRows(self.schema, values, code_numbers))

    def to_categorical(self, codes: np.ndarray) -> pd.Categorical:
        """Return the class labels of `codes`, where -1 means missing."""
        return pd.Categorical.from_codes(codes, list(self.target_type.names), ordered=True)

    def get_predictor_json_fields(self) -> dict[str, Any]:
        if isinstance(self.base, ReadablePredictor):
            return self.base.get_json_fields(self.schema, self.target_type.names)
        return {}

    def build_predictor_sections(self) -> list[Section]:
        if isinstance(self.base, ReadablePredictor):
            return self.base.build_sections(self.schema, self.target_type.names)
        return []

    def compute_predictor_columns(self, criteria: EncodedRows) -> Mapping[str, Any]:
        if isinstance(self.base, ReadablePredictor):
            return self.base.build_prediction_columns(criteria, self.target_type.names)
        return {}

    @property
    def learner_name(self) -> LearnerName:
        return LearnerName(self.learner)

    def build_overview(self, include_directions: bool = True) -> dict[str, str]:
        training, directions = self.training, self.named_directions
        names = str(self.target_type)  # a target of one column per label has this as its name
        overview = {
            "Learned from": training.rows and f"{training.name}, {training.rows:,} rows",
            "Target": names if training.target == names else f"{training.target}: {names}",
            "Directions": include_directions and directions and format_directions(directions),
            "Learner": Message(t"{self.learner_name} ({self.engine})"),
            "Ranges": self.ranges and self.ranges.guarantee,
        }
        return {label: Message(text) for label, text in overview.items() if text}

    def build_direction_sections(self) -> list[Section]:
        """Return a table of each direction and its source, for use in any report."""
        if (directions := self.named_directions) is None:
            return []
        descriptions = {1: "+1, increasing", -1: "-1, decreasing", 0: "0, unconstrained"}
        if self.has_specified_class_order:
            descriptions |= {1: "+1, higher is better", -1: "-1, lower is better"}
        pairs = zip(directions.items(), self.direction_sources, strict=True)
        rows = [(name, descriptions[sign], source) for (name, sign), source in pairs]
        rows, n_omitted = rows[:_MAX_REPORTED_DIRECTIONS], len(rows[_MAX_REPORTED_DIRECTIONS:])
        caption = f"The table omits {format_count(n_omitted, 'later column')}." if n_omitted else ""
        header = ("Criterion", "Direction", "Source")
        return [ReportTable("Directions", header, rows, caption, (0, 1, 2))]

    def get_provenance(self) -> Mapping[str, str]:
        provenance = {"Seed": self.seed, "Training data (SHA-256)": self.training.digest or None}
        return {label: str(value) for label, value in provenance.items() if value is not None}


def ignore_missing_warnings() -> warnings.catch_warnings:
    """Suppress `MissingValueWarning`, since a model's notes report the same rows."""
    return warnings.catch_warnings(action="ignore", category=MissingValueWarning)
