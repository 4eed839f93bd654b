"""`Table`: the uninterpreted cells of a data source, and the location of each row in it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from string.templatelib import Template
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import (
    InputError,
    format_count,
    format_list,
    make_unknown_name_error,
)
from weka_ordinal.common.limits import check_shape
from weka_ordinal.io.parsing.cells import normalize_label
from weka_ordinal.io.parsing.layout import RowLayout

AttributeKind = Literal["numeric", "nominal", "string", "date", "relational", "ranking"]
ColumnType = Literal["numeric", "ordered", "text", "date", "relational", "empty"]
ISO_PATTERN = "yyyy-MM-dd'T'HH:mm:ss"


@dataclass(frozen=True)
class Attribute:
    """An ARFF attribute. `levels` also holds a ranking's labels, and `parts` nested attributes."""

    name: str
    kind: AttributeKind
    levels: tuple[str, ...] = ()
    date_pattern: str = ISO_PATTERN
    parts: tuple[Attribute, ...] = ()
    weight: float = 1.0


WEIGHT_LEVEL = "weight"
"""The name of the DataFrame index level that holds row weights."""
WEIGHT_COLUMN = "row_weight"
"""The name of the column that holds row weights in CSV and Excel files."""


class AmbiguousInputError(InputError):
    """Raised for input that the user must resolve. `suggestion` holds the likeliest options."""

    def __init__(self, message: str | Template, suggestion: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.suggestion = suggestion or {}


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The cells of a data source, as `read_table` returns and `write_table` accepts them.

    Attributes
    ----------
    frame : DataFrame
        The unparsed cells, which are text for a CSV file. The index starts at 0.
    row_numbers : array of shape (rows,)
        The location of each row: its line in a text file, its row in a sheet, or its index label
        in a DataFrame. `row_label` is "line" or "row" accordingly.
    weights : float array of shape (rows,), or None
    declared : dict
        An ARFF file's attributes, by name.
    inputs, outputs : tuple of str
        The roles that a KEEL or .isf file gives its columns.
    declared_options : dict
        The directions, orders and missing codes that the file declares, as options of `load`.
    value_labels : dict
        The label of each code of each SPSS or Stata variable.
    sparse : bool array of shape (rows,), or None
        The rows that an ARFF file writes sparsely.
    orders : dict
        The levels that the user listed for some columns.
    layout : RowLayout
        The lines of the header, and those that the user asked to skip.
    skipped : tuple of int
        The non-empty lines that hold neither the header nor a row.
    encoding, delimiter, decimal : str or None
        The format of a text file. The decimal separator is detected, or specified by the user.
    decimal_separators : dict
        The decimal separators that the user specified, by column or under "*".
    unique_columns : tuple of str
        The columns of a large CSV file in which the fast reader found no repeated cell.
    read_raw_frame : callable or None
        Returns the cells as text, if the fast CSV reader has already parsed them.
    """

    frame: pd.DataFrame
    row_numbers: np.ndarray
    name: str = "data"
    path: Path | None = None
    row_label: str = "line"
    weights: np.ndarray | None = None
    declared: Mapping[str, Attribute] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    orders: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    declared_options: Mapping[str, Any] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    sparse: np.ndarray | None = None
    layout: RowLayout = field(default_factory=RowLayout)
    skipped: tuple[int, ...] = ()
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    decimal_separators: Mapping[str, str] = field(default_factory=dict)
    unique_columns: tuple[str, ...] = ()
    read_raw_frame: Callable[[], pd.DataFrame] | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def names(self) -> list[str]:
        return self.frame.columns.tolist()

    @cached_property
    def dtypes(self) -> dict[str, Any]:
        """Each column's dtype, by name. `frame[name].dtype` would build a Series each time."""
        return self.frame.dtypes.to_dict()

    @cached_property
    def column_types(self) -> dict[str, ColumnType]:
        """The cache of `get_column_type`."""
        return {}

    @property
    def source(self) -> str:
        """The name of the table in messages."""
        return "The table" if self.path is None else str(self.path)

    @property
    def default_decimal_separator(self) -> str | None:
        """The decimal separator for a column whose values imply none."""
        return self.decimal or ("." if self.delimiter == "," else None)

    def get_decimal_separator(self, name: str) -> str | None:
        return self.decimal_separators.get(name, self.decimal_separators.get("*"))

    def to_raw_table(self) -> Table:
        """Return the table with its cells unparsed, as in the file."""
        return (
            replace(self, frame=self.read_raw_frame(), read_raw_frame=None)
            if self.read_raw_frame
            else self
        )

    def make_single_column_table(self, name: str, cells: pd.Series) -> Table:
        """Return a table of the same rows, with `cells` as its only column."""
        return replace(self, frame=cells.to_frame(name), read_raw_frame=None)

    def match_column_name(self, name: Any) -> str | None:
        """Return the column that matches `name`, ignoring case, spacing and underscores."""
        if str(name) in self.frame.columns:
            return str(name)
        expected = _normalize_name(name)
        matches = [column for column in self.names if _normalize_name(column) == expected]
        return matches[0] if len(matches) == 1 else None

    def find_column(self, key: Any) -> str:
        """Return the name of the column that `key` identifies, by name or else by position."""
        if (name := self.match_column_name(key)) is not None:
            return name
        if isinstance(key, int | np.integer) and -len(self.names) <= key < len(self.names):
            return self.names[key]
        raise make_unknown_name_error("column", key, self.names)

    def make_unique_name(self, name: str) -> str:
        """Return `name`, with a numeric suffix if a column already has it."""
        names = (f"{name}_{number}" if number > 1 else name for number in count(1))
        return next(candidate for candidate in names if self.match_column_name(candidate) is None)

    def describe_rows(self, mask: np.ndarray, noun: str = "row") -> str:
        """Format the number of rows in `mask`, and the locations of the first few."""
        return self.describe_lines(self.row_numbers[mask], noun)

    def describe_lines(self, numbers: Sequence[Any] | np.ndarray, noun: str = "row") -> str:
        unit = self.row_label + "s" * (len(numbers) > 1)
        return f"{format_count(len(numbers), noun)} ({unit} {format_list(numbers, 5)})"

    def make_error(self, index: int, message: str | Template) -> InputError:
        """Return an error that prefixes `message` with the location of the row at `index`."""
        return InputError(t"{self.source}, {self.row_label} {self.row_numbers[index]}: {message}")

    def with_column(self, name: str, cells: pd.Series) -> Table:
        """Return a copy with column `name` set to `cells`, whose index holds row positions.

        Other rows keep their values, or are missing in a new column.
        """
        frame = self.to_raw_table().frame.copy(deep=False)
        is_new = name not in frame
        frame[name] = cells.reindex(frame.index) if is_new else _set_cells(frame[name], cells)
        return replace(self, frame=frame, read_raw_frame=None)


type TableMap = Callable[[Table], Table]


class TableSource(Protocol):
    """A `Dataset`, which this layer cannot import."""

    def to_table(self) -> Table: ...


def attach_weights(frame: pd.DataFrame, weights: np.ndarray | None) -> pd.DataFrame:
    if weights is None:
        return frame
    return frame.set_index(pd.Index(weights, name=WEIGHT_LEVEL), append=True)


def convert_arrow_dictionaries(data: Any) -> Any:
    """Return a DataFrame or Series with each Arrow-backed dictionary column as a Categorical."""
    is_series = isinstance(data, pd.Series)
    for index, dtype in enumerate([data.dtype] if is_series else data.dtypes):
        if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "ordered"):
            column = data if is_series else data.iloc[:, index]
            values = column.array.__arrow_array__().to_pandas().array
            if is_series:
                return pd.Series(values, data.index, name=data.name)
            data = data.copy(deep=False)
            data.isetitem(index, values)
    return data


def convert_frame_to_table(frame: pd.DataFrame) -> Table:
    """Convert `frame`, keeping the weights and declarations that `read_arff` attached."""
    check_shape(len(frame), len(frame.columns), "The table")
    if frame.columns.empty:
        raise InputError("The table has no columns.")
    names = pd.Index([str(name) for name in frame.columns])
    if names.has_duplicates:
        raise InputError(f"Two columns are called '{names[names.duplicated()][0]}'. Rename one.")
    index, weights = frame.index, None
    if index.nlevels > 1 and WEIGHT_LEVEL in index.names:
        weights = index.get_level_values(WEIGHT_LEVEL).to_numpy(dtype=float)
        index = index.droplevel(WEIGHT_LEVEL)
    cells = convert_arrow_dictionaries(frame).reset_index(drop=True).set_axis(names, axis="columns")
    if sparse := {k: d.subtype for k, d in cells.dtypes.items() if isinstance(d, pd.SparseDtype)}:
        cells = cells.astype(sparse)
    cells.attrs = {}
    return Table(
        cells,
        index.to_numpy(),
        name=frame.attrs.get("relation", "data"),
        row_label="row",
        weights=weights,
        declared=frame.attrs.get("attributes", {}),
    )


def _normalize_name(name: Any) -> str:
    return normalize_label(str(name).replace("_", " "))


def _set_cells(old: pd.Series, new: pd.Series) -> pd.Series:
    """Return `old` updated by `new`, keeping a nominal or numeric dtype where possible."""
    values = old.to_numpy(dtype=object, copy=True)
    values[new.index] = new.to_numpy(dtype=object)
    merged = pd.Series(values, dtype=object)
    for dtype in (old.dtype,) if old.dtype.kind in "biuf" else (old.dtype, new.dtype):
        if isinstance(dtype, pd.CategoricalDtype) and merged.dropna().isin(dtype.categories).all():
            return merged.astype(dtype)
    return merged if old.dtype == object else merged.infer_objects()
