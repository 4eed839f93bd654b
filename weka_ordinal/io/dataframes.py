"""Conversion of polars, Arrow and other tables to pandas DataFrames."""

from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd


def to_pandas(table: Any) -> Any:
    """Return `table` as a pandas DataFrame, or unchanged if it is not a table."""
    if type(table).__name__ == "RecordBatch":  # narwhals accepts only Arrow tables
        return table.to_pandas()
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return table
    return pd.DataFrame({column.name: _convert_column(column) for column in frame.iter_columns()})


def to_pandas_column(values: Any) -> Any:
    """Return a polars or Arrow column as a Series with its level order, else `values` unchanged."""
    if type(values).__name__ == "DictionaryArray":  # narwhals accepts only chunked Arrow arrays
        return values.to_pandas()
    column = nw.from_native(values, series_only=True, pass_through=True)
    return pd.Series(_convert_column(column)) if isinstance(column, nw.Series) else values


def _convert_column(column: Any) -> Any:
    """Convert one column, since converting a whole table would require pyarrow."""
    if isinstance(column.dtype, nw.Enum):
        return pd.Categorical(column.to_list(), column.dtype.categories, ordered=True)
    if isinstance(column.dtype, nw.Categorical):
        # Only the stable API returns Arrow's dictionary, and not the order of appearance.
        ordered = nw.is_ordered_categorical(column)
        levels = column.cat.get_categories().drop_nulls().to_list() if ordered else None
        return pd.Categorical(column.to_list(), levels, ordered)
    if column.dtype.is_integer() and column.null_count():  # a float would round an identifier
        return pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
    return column.to_numpy()
