"""The dataset classes: criteria, a target, and the metadata that the user specified."""

import hashlib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, UnseenLevelWarning, format_option
from weka_ordinal.data.column import Column
from weka_ordinal.data.directions import Directions, parse_directions
from weka_ordinal.data.frames import annotate_frame
from weka_ordinal.data.missing_codes import CodeNumbers, make_cell_keys, restore_missing_codes
from weka_ordinal.data.parsers import ColumnParser
from weka_ordinal.data.schema import EncodedRows, Schema, encode_table
from weka_ordinal.data.targets import TargetType
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.io.table import Table, convert_frame_to_table

Split = tuple[np.ndarray, np.ndarray]
"""The indices of the training rows and of the test rows."""


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A dataset, as returned by `load`.

    Attributes
    ----------
    X : DataFrame of shape (rows, criteria)
        Nominal columns are Categoricals, the others numbers, and a missing value is NaN. The index
        is each row's index in `table`, from 0. Its `attrs` hold the directions, so they reach any
        learner that is fitted on it, or on a subset of its rows. A missing code is NaN too: see
        `X_with_codes`.
    y : array
        Each row's index in `classes`, its ranking, or its value of a continuous target.
    target_type : ClassTarget, RankingTarget or NumberTarget
        The type of `y`, with the names of the classes or labels.
    weights : float array of shape (rows,)
    directions : dict or "auto"
        The directions that the user specified. Other columns take each method's default.
    missing_codes : dict
        The codes that denote a missing value, by column.
    code_numbers : dict
        By column, the index of each row's code in `missing_codes`, from 1, or 0 for no code.
    groups, time : arrays of shape (rows,), or None
        Each row's group index, and its time as a sortable number. `group_column` and `time_column`
        name their source columns.
    splits : list of (train, test), or None
        Predefined splits, as row indices.
    table : Table or None
        The source table, including the columns and rows that the dataset excludes.
    options : dict
        The options that it was loaded with.
    notes : tuple of str
        Notes on excluded rows and columns, which every result repeats.
    schema : Schema or None
        For a test set, the training schema with which it is `encoded`.
    parsers : dict
        The number format and spellings of each column of `table` that was read, by name.
    """

    X: pd.DataFrame
    y: np.ndarray
    target_type: TargetType
    weights: np.ndarray
    name: str = "data"
    target: str = "class"
    directions: Directions = field(default_factory=dict)
    missing_codes: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    groups: np.ndarray | None = None
    group_column: str | None = None
    time: np.ndarray | None = None
    time_column: str | None = None
    splits: Sequence[Split] | None = None
    table: Table | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    schema: Schema | None = None
    code_numbers: CodeNumbers = field(default_factory=dict)
    parsers: Mapping[str, ColumnParser] = field(default_factory=dict)

    def __post_init__(self) -> None:
        schema = Schema(tuple(Column(str(name)) for name in self.X.columns))
        signs = zip(schema.names, parse_directions(self.directions, schema), strict=True)
        directions = {name: sign for name, sign in signs if sign is not None}
        X = annotate_frame(self.X, directions, self.missing_codes, list(self.code_numbers))
        object.__setattr__(self, "X", X)

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        size = f"{len(self):,} rows, {self.X.shape[1]} criteria"
        return f"<Dataset {self.name}: {size}, {self.target}: {self.target_type}>"

    @property
    def classes(self) -> list[Any]:
        """The class labels, worst first."""
        return list(self.target_type.names)

    @property
    def labels(self) -> Any:
        """The class label of each row, as an ordered Categorical."""
        labels = pd.Categorical.from_codes(self.y, self.classes, ordered=True)
        return pd.Series(labels, index=self.X.index, name=self.target)

    @property
    def sample_weight(self) -> np.ndarray | None:
        """The weights, or None where they are all 1."""
        return None if (self.weights == 1).all() else self.weights

    @property
    def X_with_codes(self) -> pd.DataFrame:
        """`X` with the missing codes restored, for this package's learners and for writing."""
        X = restore_missing_codes(self.X, self.missing_codes, self.code_numbers)
        X.attrs.pop("masked_columns", None)
        return X

    def to_table(self) -> Table:
        """Return the table to write: the group and time columns, `X_with_codes` and the target."""
        frame = self.X_with_codes
        for name in (self.time_column, self.group_column):
            if self.table is not None and name in self.table.frame and name not in frame:
                frame.insert(0, name, self.table.to_raw_table().frame[name])
        frame = pd.concat([frame, self._get_target_columns()], axis="columns")
        return replace(convert_frame_to_table(frame), name=self.name, weights=self.sample_weight)

    def _get_target_columns(self) -> pd.DataFrame:
        return self.labels.to_frame()

    @property
    def encoded(self) -> EncodedRows:
        """The criteria, encoded as floats."""
        if self.schema is None:
            rows = encode_table(self.X_with_codes)
            return replace(rows, schema=replace(rows.schema, parsers=self.parsers))
        with warnings.catch_warnings(action="ignore", category=UnseenLevelWarning):  # in the notes
            return self.schema.encode_rows(self.X_with_codes)

    @property
    def training_data(self) -> TrainingData:
        """The encoded criteria, target, weights, groups and times that a learner is fitted on."""
        metadata = self.weights, self.groups, self.time
        return TrainingData(self.encoded, self.y, self.target_type, *metadata)

    @property
    def digest(self) -> str:
        """The SHA-256 of the rows, groups, times and splits, independent of the file format."""
        return self.compute_digest(self.encoded)

    def compute_digest(self, criteria: EncodedRows) -> str:
        """Return `digest`, given `criteria`, the already computed value of `encoded`."""
        optional = [self.groups, self.time, *chain.from_iterable(self.splits or ())]
        arrays = [self.y, self.weights, *(array for array in optional if array is not None)]
        return compute_content_digest(criteria, [*map(str, self.target_type.names)], *arrays)


class RankingDataset(Dataset):
    """A `Dataset` of label rankings, as returned by `load_rankings`."""

    def __repr__(self) -> str:
        size = f"{len(self):,} rows, {self.X.shape[1]} features, {len(self.target_type)} labels"
        return f"<RankingDataset {self.name}: {size}>"

    @property
    def Y(self) -> np.ndarray:
        """The positions, of shape (rows, labels): 1 is best, NaN is unranked, and ties are equal.

        Where a file's rows hold several chains, which positions cannot express, it is a bool array
        of shape (rows, labels, labels) that indicates which label precedes which.
        """
        return self.y

    @property
    def labels(self) -> list[str]:
        """The labels that are ranked."""
        return list(self.target_type.names)

    def _get_target_columns(self) -> pd.DataFrame:
        if self.y.ndim != 2:
            raise InputError(f"{self.name} holds partial orders. Write its `table` instead.")
        return pd.DataFrame(self.y, self.X.index, self.labels)


class NumberDataset(Dataset):
    """A `Dataset` with a continuous target, as returned by `load` with `continuous=True`."""

    @property
    def classes(self) -> list[Any]:
        raise InputError(
            t"'{self.target}' was loaded as continuous, but this operation needs classes. Load it "
            t"with {format_option('bins', 4)} instead."
        )

    @property
    def labels(self) -> Any:
        """The target value of each row."""
        return pd.Series(self.y, self.X.index, name=self.target)


def compute_content_digest(criteria: EncodedRows, labels: list[str], *arrays: np.ndarray) -> str:
    """Return the SHA-256 of the encoded criteria, their levels, `labels` and per-row `arrays`."""
    columns = [(c.name, c.levels and [*map(str, c.levels)]) for c in criteria.schema.columns]
    digest = hashlib.sha256(repr((columns, labels)).encode())
    keys = make_cell_keys(criteria.values, criteria.schema.names, criteria.code_numbers)
    digest.update(np.ascontiguousarray(keys, dtype="<u8").data)
    for array in arrays:
        digest.update(np.ascontiguousarray(array, dtype="<f8").data)
    return digest.hexdigest()
