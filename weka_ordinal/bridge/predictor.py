"""A trained Weka classifier, and the conversion of its input rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from weka_ordinal.algorithms.imputation import MedianImputer
from weka_ordinal.bridge import jvm
from weka_ordinal.bridge.instances import to_instances
from weka_ordinal.bridge.learners import deserialize_objects, serialize_objects
from weka_ordinal.bridge.packages import PACKAGES, require_package
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.directions import orient_columns
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.data.training_data import ClassPrediction

WEKA_MISSING_RULE = "Weka's learner handles a missing value in its own way."


@dataclass(frozen=True, eq=False)
class JavaModel:
    """A trained classifier, the header of its Instances, and the ordinal packages it requires."""

    classifier: Any
    header: Any
    packages: tuple[str, ...]

    def to_bytes(self) -> bytes:
        """Return the content of a .model file, as Weka's `-d` writes it."""
        return serialize_objects(self.classifier, self.header)

    @classmethod
    def from_bytes(cls, content: bytes, packages: tuple[str, ...]) -> JavaModel:
        """Deserialize `content`, which must be trusted, since it can execute Java code."""
        for package in PACKAGES:
            if package.name in packages:
                require_package(package)
        classifier, header = deserialize_objects(content)
        return cls(classifier, header, tuple(packages))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(), self.packages)


@stored("weka.levels")
@dataclass(frozen=True, eq=False)
class NumericLevels:
    """An encoding of numeric columns as ordered levels, for learners that accept only levels.

    Training values get the even codes, and a new value the odd code between its neighbors. A value
    out of range gets an undeclared code, which Weka's OSDL accepts. Declaring those codes would
    move the extreme points that its weighted variant uses. `values` holds the sorted training
    values of each numeric column, and None for any other column.
    """

    values: tuple[np.ndarray | None, ...]

    @classmethod
    def from_rows(cls, criteria: EncodedRows) -> NumericLevels:
        columns = zip(criteria.schema.columns, criteria.values.T, strict=True)
        return cls(tuple(np.unique(cells) if c.levels is None else None for c, cells in columns))

    def encode_rows(self, criteria: EncodedRows) -> EncodedRows:
        columns, codes = list(criteria.schema.columns), criteria.values.copy(order="F")
        for index, values in enumerate(self.values):
            if values is not None:
                cells, levels = codes[:, index], tuple(range(2 * len(values) - 1))
                cells[:] = values.searchsorted(cells) + values.searchsorted(cells, "right") - 1
                columns[index] = replace(columns[index], levels=levels, declared=None)
        return EncodedRows(replace(criteria.schema, columns=tuple(columns)), codes)


@stored("weka.conversion")
@dataclass(frozen=True, eq=False)
class Conversion:
    """The preprocessing that OLM and OSDL require. A step that is None is skipped."""

    medians: np.ndarray | None = None
    levels: NumericLevels | None = None
    directions: np.ndarray | None = None

    def apply(self, criteria: EncodedRows) -> EncodedRows:
        layout = criteria.schema.layout
        if self.medians is not None:
            criteria = MedianImputer(self.medians[None]).impute_missing(criteria)
        if self.levels is not None:
            criteria = self.levels.encode_rows(criteria)
        if self.directions is None:
            return criteria
        criteria = orient_columns(criteria, self.directions)
        return replace(criteria, schema=replace(criteria.schema, layout=layout))


@stored("weka.classifier")
@dataclass(frozen=True, eq=False)
class WekaPredictor:
    """Predicts with a Weka model. The output for a numeric class is rounded to a class code.

    A row that Weka leaves unclassified gets the code -1, and zero for every probability.
    """

    command: str
    model: JavaModel
    conversion: Conversion
    class_count: int
    regresses: bool

    @property
    def converts_input(self) -> bool:
        """Whether Weka's model expects attributes that differ from those in the user's file."""
        levels, directions = self.conversion.levels, self.conversion.directions
        return levels is not None or directions is not None or self.regresses

    def predict_encoded(self, criteria: EncodedRows) -> ClassPrediction:
        criteria = self.conversion.apply(criteria)

        def predict_rows() -> np.ndarray:
            rows = to_instances(self.model.header, criteria)
            predict = jvm.load_java_class("weka_ordinal.Transfer").predictDistributions
            doubles = memoryview(predict(self.model.classifier, rows))
            return np.array(doubles, dtype=float).reshape(-1, rows.numClasses())

        outputs = jvm.call_java(f"predict with {self.command}", predict_rows)
        if self.regresses:
            codes = np.floor(outputs[:, 0] + 0.5).clip(0, self.class_count - 1)
            codes = np.nan_to_num(codes, nan=-1).astype(np.intp)
            return ClassPrediction.from_codes(codes, self.class_count)
        outputs[~(outputs > 0)] = 0  # also NaN
        return ClassPrediction(np.where(outputs.any(axis=1), outputs.argmax(axis=1), -1), outputs)
