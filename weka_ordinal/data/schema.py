"""Schemas, and rows encoded as floats: a level becomes its index in the column's order."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import (
    InputError,
    InputWarning,
    format_list,
    make_unknown_name_error,
)
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.column import Column, Direction, infer_column
from weka_ordinal.data.frames import (
    annotate_frame,
    convert_table,
    has_names,
    replace_attrs,
    validate_frame,
)
from weka_ordinal.data.missing_codes import (
    CodeNumbers,
    restore_missing_codes,
    split_missing_codes,
    take_code_numbers,
)
from weka_ordinal.data.parsers import ColumnParser
from weka_ordinal.io.parsing.numbers import widen_float32

Order = Mapping[Any, Sequence[Any]]
"""Levels from worst to best, by column name or position."""


@stored("schema.layout")
@dataclass(frozen=True)
class WekaLayout:
    """The position of a file's class attribute, and the kinds of rows in the file.

    `is_declared` is true if the columns are the file's attributes, with no inference applied.
    """

    class_name: str = "class"
    class_index: int = -1
    is_sparse: bool = False
    has_unlabeled: bool = False
    is_declared: bool = False


@stored("schema")
@dataclass(frozen=True)
class Schema:
    """The columns that a model was fitted on. `has_names` is false for a plain array.

    `layout` is set only for rows that are passed to Weka. `parsers` has the format of the
    training table's columns and of its target, by name. It is None in a model file of format 1.
    """

    columns: tuple[Column, ...]
    has_names: bool = True
    layout: WekaLayout | None = None
    parsers: Mapping[str, ColumnParser] | None = field(default=None, compare=False, repr=False)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def directions(self) -> list[Direction | None]:
        """The specified direction of each column, or None. See `attach_directions`."""
        return [column.direction for column in self.columns]

    def get_parser(self, name: str) -> ColumnParser:
        """Return the parser of column `name`, by default that of unformatted numbers and levels."""
        return (self.parsers or {}).get(name) or ColumnParser()

    def get_column_index(self, key: Any) -> int:
        """Return the index of the column whose name or index is `key`."""
        return _find_column_index(key, self.names)

    def extend_open_levels(self, cells: Mapping[str, Any]) -> Schema:
        """Return the schema with the levels of each open column taken from `cells`."""
        if not any(column.has_open_levels for column in self.columns):
            return self
        columns = list(self.columns)
        for index, column in enumerate(columns):
            if column.has_open_levels:
                levels = tuple(pd.Categorical(cells[column.name]).categories)
                columns[index] = replace(column, levels=levels)
        return replace(self, columns=tuple(columns))

    def set_fitted_attributes(self, estimator: Any) -> None:
        """Set `schema_` and scikit-learn's input attributes on `estimator`."""
        estimator.schema_ = self
        estimator.n_features_in_ = len(self.columns)
        vars(estimator).pop("feature_names_in_", None)
        if self.has_names:
            estimator.feature_names_in_ = np.array(self.names, dtype=object)

    def encode_rows(self, X: Any, model: str = "the model") -> EncodedRows:
        """Encode `X` with this schema, matching columns by name and levels by label."""
        if isinstance(X, EncodedRows):
            is_same = X.schema is self or X.schema == self
            return X if is_same else self.encode_rows(X.to_frame(with_codes=True))
        if self._is_already_encoded(X):
            return EncodedRows(self, X.astype(float, copy=False))
        X = self.mask_unknown_codes(convert_table(X))
        frame = validate_frame(X)
        if self.has_names and has_names(X):
            frame = frame.rename(columns=str)
            if missing := [name for name in self.names if name not in frame.columns]:
                raise InputError(f"The new rows lack the column {format_list(map(repr, missing))}.")
            frame = frame[self.names]
        elif frame.shape[1] != len(self.columns):
            raise InputError(
                f"X has {frame.shape[1]} features, but {model} is expecting "
                f"{len(self.columns)} features as input."
            )
        return self._encode_frame(frame)

    def mask_unknown_codes(self, X: Any) -> Any:
        """Return `X` with NaN for the missing codes that it declares and this schema lacks."""
        if not isinstance(X, pd.DataFrame) or not (declared := X.attrs.get("missing_codes")):
            return X
        X, masked_columns = X.copy(deep=False), X.attrs.get("masked_columns", ())
        columns = [column for column in self.columns if column.name in X]
        names = [c.name for c in columns if c.missing_codes and c.name in masked_columns]
        if names := [name for name in names if X[name].hasnans]:
            warnings.warn(
                f"Dataset.X holds NaN for the missing codes of {format_list(map(repr, names))}, "
                "so they count as empty cells. To keep the effect of each code, pass the Dataset "
                "or its X_with_codes.",
                InputWarning,
                stacklevel=3,
            )
        for column in columns:
            if codes := [c for c in declared.get(column.name, ()) if c not in column.missing_codes]:
                X[column.name] = split_missing_codes(X[column.name], codes)[0]
        return X

    @cached_property
    def _is_numeric_without_codes(self) -> bool:
        return all(c.levels is None and not c.missing_codes for c in self.columns)

    def _is_already_encoded(self, X: Any) -> bool:
        """Return whether `X` is a numeric array that can skip the slow DataFrame path."""
        is_numeric = type(X) is np.ndarray and X.dtype.kind in "biuf" and X.dtype != np.float32
        if not (is_numeric and X.shape[1:] == (len(self.columns),)):
            return False
        return self._is_numeric_without_codes and not np.count_nonzero(np.isinf(X))

    def _encode_frame(self, frame: pd.DataFrame) -> EncodedRows:
        values = np.empty(frame.shape, order="F")
        cells = dict(zip(self.names, _list_columns(frame), strict=True))
        if self.parsers is not None:
            for name in [name for name in cells if cells[name].dtype == np.float32]:
                cells[name] = pd.Series(widen_float32(cells[name].to_numpy()), frame.index)
        code_numbers = {}
        for column in (column for column in self.columns if column.missing_codes):
            name = column.name
            cells[name], numbers = split_missing_codes(cells[name], column.missing_codes)
            if numbers.any():
                code_numbers[name] = numbers
        schema = self.extend_open_levels(cells)
        for index, column in enumerate(schema.columns):
            values[:, index] = column.encode_values(cells[column.name])
        return EncodedRows(schema, values, code_numbers)


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """Rows as floats of shape (rows, columns), which every estimator here accepts as `X`.

    `code_numbers` identifies the missing code of each NaN. It is ignored for other values.
    """

    schema: Schema
    values: np.ndarray
    code_numbers: CodeNumbers = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    def take_rows(self, rows: np.ndarray | slice) -> EncodedRows:
        """Return the rows selected by indices, a boolean mask or a slice."""
        if isinstance(rows, slice):
            values = self.values[rows]
        else:
            rows = np.flatnonzero(rows) if rows.dtype == bool else rows
            values = self.values.T.take(rows, axis=1).T
        return EncodedRows(self.schema, values, take_code_numbers(self.code_numbers, rows))

    def get_code_numbers(self, index: int) -> np.ndarray:
        """Return each cell's code number in column `index`: -1 if observed, 0 if empty."""
        numbers = self.code_numbers.get(self.schema.columns[index].name, 0)
        return np.where(np.isnan(self.values[:, index]), numbers, np.intp(-1))

    def get_complete_mask(self) -> np.ndarray:
        """Return the mask of the rows with no missing value."""
        return ~np.isnan(self.values).any(axis=1)

    def reorder_levels(self, order: Order | None) -> EncodedRows:
        """Return the rows re-encoded with the level orders in `order`."""
        if not order:
            return self
        text = {column.name: object for column in self.schema.columns if column.is_plain_text}
        return encode_table(self.to_frame(with_codes=True).astype(text), order)

    def convert_to_levels(self) -> EncodedRows:
        """Return the rows with each numeric column's unique values as its levels."""
        columns, values = list(self.schema.columns), self.values.copy(order="F")
        for index, column in enumerate(columns):
            if column.levels is None:
                codes, levels = pd.factorize(values[:, index], sort=True)
                values[:, index] = np.where(codes < 0, np.nan, codes)
                columns[index] = replace(column, levels=tuple(levels.tolist()))
        return EncodedRows(Schema(tuple(columns), self.schema.has_names), values)

    def to_frame(self, *, with_codes: bool = False) -> pd.DataFrame:
        """Decode the rows to a DataFrame of labels, restoring missing codes if `with_codes`."""
        cells: dict[str, Any] = {}
        for column, values in zip(self.schema.columns, self.values.T, strict=True):
            if column.levels is not None:
                codes = np.nan_to_num(values, nan=-1).astype(int)
                codes[codes == len(column.levels)] = -1  # an unseen level has no label
                values = pd.Categorical.from_codes(codes, list(column.levels), column.ordered)
            cells[column.name] = values
        columns = self.schema.columns
        directions = {c.name: c.direction for c in columns if c.direction is not None}
        missing_codes = {c.name: c.missing_codes for c in columns if c.missing_codes}
        declared = {c.name: c.declared for c in columns if c.declared}
        attrs = {"layout": self.schema.layout, "declared": declared}
        frame = replace_attrs(pd.DataFrame(cells), attrs)
        if with_codes:
            frame = restore_missing_codes(frame, missing_codes, self.code_numbers)
        return annotate_frame(frame, directions, missing_codes)


def encode_table(X: Any, order: Order | None = None) -> EncodedRows:
    """Infer the schema of a DataFrame or an array, and encode its rows.

    >>> frame = pd.DataFrame({"size": ["big", "small", None]})
    >>> encode_table(frame, {"size": ["small", "big"]}).values.T
    array([[ 1.,  0., nan]])
    """
    if isinstance(X, EncodedRows):
        return X.reorder_levels(order)
    X = convert_table(X)
    frame = validate_frame(X)
    names = [str(name) if has_names(X) else f"x{j}" for j, name in enumerate(frame.columns)]
    if len(set(names)) < len(names):
        duplicates = pd.Index(names)[pd.Index(names).duplicated()]
        raise InputError(f"Two columns are called '{duplicates[0]}'. Rename one.")
    orders = {_find_column_index(key, names): levels for key, levels in (order or {}).items()}
    directions, missing_codes = (frame.attrs.get(k, {}) for k in ("directions", "missing_codes"))
    columns = []
    for index, (name, cells) in enumerate(zip(names, _list_columns(frame), strict=True)):
        if codes := tuple(missing_codes.get(name, ())):
            cells = split_missing_codes(cells, codes)[0]
        column = infer_column(name, cells, orders.get(index))
        if codes or name in directions:
            column = replace(column.with_direction(directions.get(name)), missing_codes=codes)
        columns.append(column)
    if declared := frame.attrs.get("declared"):
        columns = [replace(c, declared=declared.get(c.name)) for c in columns]
    schema = Schema(tuple(columns), has_names(X), frame.attrs.get("layout"), parsers={})
    return schema._encode_frame(frame)


def _list_columns(frame: pd.DataFrame) -> list[pd.Series]:
    """Return the columns without `attrs`, which pandas would copy for each of them."""
    return [column for _, column in replace_attrs(frame, {}).items()]


def _find_column_index(key: Any, names: list[str]) -> int:
    if str(key) in names:
        return names.index(str(key))
    if isinstance(key, int | np.integer) and 0 <= key < len(names):
        return int(key)
    raise make_unknown_name_error("column", key, names)
