"""Reading of a table from a bundled dataset, a file or an object in memory."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_option
from weka_ordinal.common.files import PathLike, expand_home
from weka_ordinal.data.load_options import TableOptions, expand_options
from weka_ordinal.data.loading.bundled import (
    DIRECTIONS,
    get_bundled_path,
    is_bundled,
    make_unknown_dataset_error,
)
from weka_ordinal.data.loading.description import is_description, read_description
from weka_ordinal.data.options import Options, key_by_column, merge_options, validate_options
from weka_ordinal.io.formats import read_file
from weka_ordinal.io.instances import convert_instances_to_table, is_instances
from weka_ordinal.io.parsing.layout import RowLayout
from weka_ordinal.io.parsing.numbers import DECIMAL_SEPARATORS
from weka_ordinal.io.table import Table, convert_frame_to_table
from weka_ordinal.io.text import check_file

type Source = PathLike | pd.DataFrame | Table
"""A bundled dataset's name, a path, or a table in memory."""


@expand_options
def read_table(source: Source, **options: Unpack[TableOptions]) -> Table:
    """Read the cells of a file or a table, without inferring a target or criteria.

    Parameters
    ----------
    source : str, path or table
        A bundled dataset's name; an ARFF, XRFF, KEEL, .isf, CSV, Excel, .ods, Parquet, JSON lines,
        SPSS or Stata file; a description, for the file that it names; a table of pandas, polars or
        Arrow; or a NumPy array with named fields, whose masked cells are missing values.
    sheet : name or position
        The sheet of a workbook. By default the largest.
    header : line, lines or "none"
        The lines that hold the column names, counted from 1. By default they are detected.
    skip : lines or "none"
        Lines that hold no data. By default, units, totals and footnotes are detected and skipped.
    decimal : "." or ",", or a dict of them by column
        The decimal separator. Needed only if the cells are ambiguous, as 1,234 alone is.
    encoding : str
        The encoding of a text file. By default it is detected.

    Returns
    -------
    Table

    Examples
    --------
    >>> read_table("balance").frame.shape
    (625, 5)
    """
    return open_table(source, validate_options(options, TableOptions)).to_raw_table()


def open_table(source: Any, options: Options, **layout_fields: Any) -> Table:
    """Read a table like `read_table`, except that a large CSV file may have parsed cells.

    `layout_fields` are further fields of a file's `RowLayout`.
    """
    if is_description(source):
        source, described = read_description(expand_home(source))
        options = merge_options(described, validate_options(options))
    layout = RowLayout.from_options(options.get("header"), options.get("skip"))
    prepare = partial(_set_separators, options.get("decimal"))
    if is_bundled(source):
        table = read_file(get_bundled_path(source), options.get("sheet"), "utf-8", layout, prepare)
        return replace(table, declared_options={"directions": DIRECTIONS.get(source.lower(), {})})
    if isinstance(source, str | os.PathLike):
        path, layout = _resolve_path(source), replace(layout, **layout_fields)
        return read_file(path, options.get("sheet"), options.get("encoding"), layout, prepare)
    if layout != RowLayout():
        raise InputError(t"{format_option('header')} and {format_option('skip')} need a file.")
    return prepare(source if isinstance(source, Table) else _convert_to_table(source))


def _convert_to_table(source: Any) -> Table:
    if isinstance(source, pd.DataFrame):
        return convert_frame_to_table(source)
    if isinstance(source, np.ndarray) and (names := source.dtype.names):
        columns = {name: pd.Series(source[name]) for name in names}
        return convert_frame_to_table(pd.DataFrame(columns))
    if is_instances(source):
        return convert_instances_to_table(source)
    from weka_ordinal.io.dataframes import to_pandas

    if not isinstance(frame := to_pandas(source), pd.DataFrame):
        raise InputError(
            "source must be a bundled dataset's name, a path, or a table with named columns, not a "
            f"{type(source).__name__}."
        )
    return convert_frame_to_table(frame)


def _set_separators(decimal: Any, table: Table) -> Table:
    separators = {**table.decimal_separators, **key_by_column(table, decimal)}
    for separator in separators.values():
        if separator not in DECIMAL_SEPARATORS:
            raise InputError(t"{format_option('decimal')} is '{separator}'. Use '.' or ','.")
    return replace(table, decimal=separators.get("*", table.decimal), decimal_separators=separators)


def _resolve_path(source: Any) -> Path:
    path = expand_home(source)
    if str(source) == path.stem and not path.exists():
        raise make_unknown_dataset_error("file or bundled dataset", source)
    check_file(path)
    return path
