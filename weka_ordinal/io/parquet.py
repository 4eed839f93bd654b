"""The reader and the writer of Parquet files."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_list, format_option
from weka_ordinal.common.imports import import_extra
from weka_ordinal.common.limits import check_shape
from weka_ordinal.common.messages import Message
from weka_ordinal.io.columns import is_ordered, read_levels
from weka_ordinal.io.dataframes import to_pandas_column
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.io.table import Table, convert_frame_to_table

# Parquet keeps the levels of a text column only, so numeric ones are stored in its metadata.
_LEVELS_KEY = b"weka_ordinal.levels"


def read_parquet(path: Path) -> Table:
    """Read `path`. A named pandas index, such as an identifier, becomes a column."""
    parquet = import_extra("pyarrow.parquet", "parquet", f"Reading {path.name}")
    try:
        with parquet.ParquetFile(path) as file:
            check_shape(file.metadata.num_rows, file.metadata.num_columns, str(path))
            content = file.read()
            frame = content.to_pandas()
    except InputError:
        raise
    except (OSError, ValueError, NotImplementedError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    for name, column in zip(content.column_names, content.columns, strict=True):
        if name in frame and column.type in ("int64", "uint64") and column.null_count:
            frame[name] = to_pandas_column(column).array  # pyarrow rounds these to floats
    table = replace(convert_frame_to_table(frame), path=path, row_numbers=np.arange(len(frame)) + 1)
    return _restore_levels(table, content.schema)


def _restore_levels(table: Table, schema: Any) -> Table:
    """Restore the Categoricals of numbers that the metadata of the Arrow `schema` describes."""
    frame, unknown = table.frame.copy(deep=False), []
    for name, levels in json.loads((schema.metadata or {}).get(_LEVELS_KEY, "{}")).items():
        if name in frame:
            frame[name] = read_levels(table, name, levels, None)
    for column in (schema.pandas_metadata or {}).get("columns", ()):
        name, is_categorical = column["name"], column["pandas_type"] == "categorical"
        if is_categorical and name in frame and frame[name].dtype.kind in "iuf":
            if (column["metadata"] or {}).get("ordered"):
                unknown.append(f"'{name}'")
            else:
                frame[name] = frame[name].astype("category")
    note = Message(
        t"The file lacks the order of the levels of {format_list(unknown)}, so they are ordered as "
        t"numbers. For another order, use {format_option('order')}."
    )
    return replace(table, frame=frame, notes=(note,) if unknown else ())


def write_parquet(table: Table, path: Path) -> None:
    arrow = import_extra("pyarrow", "parquet", "Writing Parquet")
    parquet = import_extra("pyarrow.parquet", "parquet", "Writing Parquet")
    frame = pd.DataFrame({name: _convert_column(cells) for name, cells in table.frame.items()})
    content = arrow.Table.from_pandas(frame, preserve_index=False)
    levels = {
        name: dtype.categories.tolist()
        for name, dtype in table.dtypes.items()
        if is_ordered(table.frame[name]) and dtype.categories.dtype.kind in "iuf"
    }
    metadata = content.schema.metadata | {_LEVELS_KEY: json.dumps(levels)}
    parquet.write_table(content.replace_schema_metadata(metadata), path)


def _convert_column(cells: pd.Series) -> pd.Series:
    """Give `cells` one type. Other readers keep the order of levels only if they are text."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = cells.cat.categories
        if levels.dtype.kind in "iuf" and not cells.cat.ordered:
            return cells
        if levels.dtype.kind in "iuf" and levels.is_monotonic_increasing:
            return cells.astype(float if cells.hasnans else levels.dtype)
        return cells.cat.rename_categories([*map(format_value, levels)])
    if cells.dtype == object and pd.api.types.infer_dtype(cells) in ("mixed", "mixed-integer"):
        return cells.map(format_value, na_action="ignore")
    return cells
