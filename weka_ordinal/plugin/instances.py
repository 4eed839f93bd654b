"""Weka's Instances as the worker receives them, and class distributions as Weka expects them."""

from dataclasses import dataclass
from io import BytesIO
from typing import Any, Self

import numpy as np

from weka_ordinal.common.errors import InputError, format_list
from weka_ordinal.common.validation import validate_sample_weight
from weka_ordinal.data.column import Column
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.directions import attach_directions
from weka_ordinal.data.load_options import parse_directions_text
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.targets import ClassTarget
from weka_ordinal.data.training_data import ClassPrediction, TrainingData
from weka_ordinal.io.columns import match_labels
from weka_ordinal.plugin.protocol import read_fields

DOUBLE = np.dtype(">f8")
_MARGIN = 1e-9  # by which the predicted class exceeds a class that it would tie with


@dataclass(frozen=True)
class InstancesHeader:
    """The attributes of Instances. Nominal values are ordered as declared, from worst to best."""

    relation: str
    schema: Schema
    target: Column
    class_index: int

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        relation, class_index, *attributes = read_fields(BytesIO(content))
        texts = [[text.decode() for text in read_fields(BytesIO(field))] for field in attributes]
        columns = [Column(name, tuple(levels) or None) for name, *levels in texts]
        target = columns.pop(int(class_index))
        if not columns:
            raise InputError(f"There is no attribute besides the class '{target.name}'.")
        return cls(relation.decode(), Schema(tuple(columns)), target, int(class_index))

    def decode_rows(self, content: bytes) -> tuple[EncodedRows, np.ndarray, np.ndarray]:
        """Return the criteria, the class codes (NaN if missing) and the weights."""
        width, index = len(self.schema.columns), self.class_index
        cells = np.frombuffer(content, DOUBLE).reshape(-1, width + 2)
        values = np.empty((len(cells), width), order="F")
        values[:, :index], values[:, index:] = cells[:, :index], cells[:, index + 1 : -1]
        if (is_infinite := np.isinf(values)).any():
            name = self.schema.names[is_infinite.any(axis=0).argmax()]
            raise InputError(f"Attribute '{name}' holds infinity. Use a number or a missing value.")
        return EncodedRows(self.schema, values), cells[:, index], cells[:, -1]

    def decode_training_data(
        self, content: bytes, directions: bytes, class_order: Any = None
    ) -> TrainingData:
        """Return all rows, with the option -directions in their schema. -1 is a missing class."""
        criteria, y, weights = self.decode_rows(content)
        criteria = attach_directions(criteria, parse_directions_text([directions.decode()]))
        classes = list(self.target.levels or ())
        order = np.arange(len(classes))
        if class_order is not None and list(class_order) != order.tolist():
            order = match_labels(list(class_order), classes)
            if sorted(order) != list(range(len(classes))):
                raise InputError(f"class_order={class_order} must list {format_list(classes)}.")
        codes = np.append(order.argsort(), -1)[np.nan_to_num(y, nan=-1).astype(np.intp)]
        weights = validate_sample_weight(weights.astype(float), len(codes))
        return TrainingData(criteria, codes, ClassTarget(tuple(classes[k] for k in order)), weights)

    def make_dataset(self, data: TrainingData) -> Dataset:
        fields = data.y, data.target_type, data.weights, self.relation, self.target.name
        directions, options = data.criteria.schema.directions, {"target": self.target.name}
        return Dataset(data.criteria.to_frame(), *fields, directions=directions, options=options)


def compute_weka_distributions(prediction: ClassPrediction) -> np.ndarray:
    """Return the distributions nearest to the probabilities whose mode is the predicted class.

    Weka takes the mode, but an ordinal learner predicts a median or a quantile. The Euclidean
    projection averages the predicted class with the classes that exceed it, largest first.

    >>> prediction = ClassPrediction(np.array([1, 0]), np.array([[0.45, 0.15, 0.4], [1, 0, 0]]))
    >>> compute_weka_distributions(prediction).round(3).tolist()
    [[0.333, 0.333, 0.333], [1.0, 0.0, 0.0]]
    """
    distributions, codes = np.array(prediction.probabilities, dtype=float), prediction.codes
    rows = np.flatnonzero((distributions.argmax(axis=1) != codes) & (codes >= 0))
    if len(rows):
        others, predicted = distributions[rows], distributions[rows, codes[rows]]
        others[np.arange(len(rows)), codes[rows]] = 0
        sums = predicted[:, None] + np.sort(others)[:, ::-1].cumsum(axis=1)
        level = (sums / np.arange(2, others.shape[1] + 2)).max(axis=1)
        distributions[rows] = np.minimum(others, level[:, None] - _MARGIN)
        distributions[rows, codes[rows]] = 1 - distributions[rows].sum(axis=1)
    return distributions
