"""The choice of a writer by file suffix, and the CSV writer."""

import gzip
import re
import shutil
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_list
from weka_ordinal.common.files import PathLike, write_atomically, write_text
from weka_ordinal.io.arff.writer import format_arff
from weka_ordinal.io.columns import is_numeric_column, read_levels, widen_column
from weka_ordinal.io.number_columns import read_numbers
from weka_ordinal.io.parquet import write_parquet
from weka_ordinal.io.parsing.cells import escape_formula, format_numbers, format_value
from weka_ordinal.io.table import WEIGHT_COLUMN, Table, TableSource, convert_frame_to_table
from weka_ordinal.io.text import ARFF_SUFFIXES, get_format_suffix

_TEXT_SUFFIXES = (*ARFF_SUFFIXES, ".csv", ".tsv")
_WRITABLE = (*_TEXT_SUFFIXES, ".xlsx", ".parquet")
_EMPTY_ROW = '""'  # For a table with one column, since readers skip an empty line.
# An identifier such as 007, +4930..., 12E3, or a number too long for a float.
_IDENTIFIER = re.compile(r"\0\s*(0\d|\+|\d{2,}[eE]\d|\d{16})")


def check_format(path: PathLike) -> None:
    """Raise InputError if the format of `path` cannot be written."""
    last_suffix = (path := Path(path)).suffix.lower()
    if (
        get_format_suffix(path) not in (_TEXT_SUFFIXES if last_suffix == ".gz" else _WRITABLE)
        or last_suffix == ".zip"
    ):
        raise InputError(f"Cannot write {path}. End its name in one of {format_list(_WRITABLE)}.")


def write_table(
    table: Table | TableSource | pd.DataFrame,
    path: PathLike,
    *,
    numeric: Collection[str] | None = None,
) -> None:
    """Write a table atomically, in the format that the suffix of `path` identifies.

    Parameters
    ----------
    table : Table, Dataset or DataFrame
    path : path
        Ends in .arff, .xarff, .csv, .tsv, .xlsx or .parquet. Text formats may end in .gz as well.
    numeric : names of columns, optional
        The columns whose text is known to mean numbers, such as a model's numeric criteria. In
        ARFF, Excel and Parquet, any other column becomes numbers only if no cell's spelling
        changes. By default every column that looks like quantities becomes numbers.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from weka_ordinal import read_table
    >>> with TemporaryDirectory() as directory:
    ...     write_table(read_table("balance"), f"{directory}/balance.xlsx")
    ...     read_table(f"{directory}/balance.xlsx").frame.shape
    (625, 5)
    """
    check_format(path)
    table = convert_frame_to_table(table) if isinstance(table, pd.DataFrame) else table
    table = table if isinstance(table, Table) else table.to_table()
    write_extended_table(table, [pd.DataFrame(index=range(len(table)))], path, numeric)


def write_extended_table(
    table: Table, extras: Iterable[pd.DataFrame], path: PathLike, numeric: Collection[str] | None
) -> None:
    """Write `table` with further columns, of which `extras` yields consecutive chunks of rows.

    CSV and Excel files are written one chunk at a time.
    """
    check_format(path)
    table, suffix = table.to_raw_table(), get_format_suffix(Path(path))
    if suffix in (*ARFF_SUFFIXES, ".parquet"):
        table = append_columns(table, pd.concat(extras))
    if suffix != ".parquet" and (names := list(table.frame.select_dtypes(np.float32))):
        columns = {name: widen_column(table.frame[name]) for name in names}
        table = replace(table, frame=table.frame.assign(**columns))
    with write_atomically(path) as temp_path:
        if suffix in ARFF_SUFFIXES:
            write_text(temp_path, format_arff(_convert_levels(_convert_numbers(table, numeric))))
        elif suffix == ".xlsx":
            from weka_ordinal.io.excel.writer import write_workbook

            table = _flatten_table(_convert_numbers(table, numeric))
            write_workbook(_iter_chunks(table, extras), len(table), temp_path)
        elif suffix == ".parquet":
            converted = _convert_levels(_convert_numbers(table, numeric))
            write_parquet(_flatten_table(_restore_integers(converted, table)), temp_path)
        else:
            chunks = _iter_chunks(_flatten_table(table), extras)
            _write_csv(chunks, temp_path, "\t" if suffix == ".tsv" else None)


def append_columns(table: Table, extra: pd.DataFrame) -> Table:
    """Return `table` with the columns of `extra`, by row position and under unique names."""
    for name, cells in extra.reset_index(drop=True).items():
        table = table.with_column(table.make_unique_name(str(name)), cells)
    return table


def _iter_chunks(table: Table, extras: Iterable[pd.DataFrame]) -> Iterator[Table]:
    """Yield the rows of a flattened `table` that belong to each of `extras`, with its columns."""
    start = 0
    for extra in extras:
        rows, start = slice(start, start + len(extra)), start + len(extra)
        frame, numbers = table.frame.iloc[rows].reset_index(drop=True), table.row_numbers[rows]
        yield append_columns(replace(table, frame=frame, row_numbers=numbers, weights=None), extra)


def _write_csv(chunks: Iterable[Table], path: Path, delimiter: str | None) -> None:
    """Write `chunks`, after a byte-order mark if any is not ASCII: Excel needs it for UTF-8."""
    with TemporaryFile() as spool, path.open("wb") as file:
        is_ascii, is_gzipped = True, path.suffix.lower() == ".gz"
        for index, chunk in enumerate(chunks):
            text = format_csv(chunk, delimiter, with_header=not index)
            is_ascii &= text.isascii()
            spool.write(text.encode())
        spool.seek(0)
        with gzip.GzipFile("", "wb", 6, file, mtime=0) if is_gzipped else nullcontext(file) as out:
            out.write(b"" if is_ascii else BOM_UTF8)
            shutil.copyfileobj(spool, out)


def format_csv(table: Table, delimiter: str | None = None, with_header: bool = True) -> str:
    """Return `table` as CSV, by default with semicolons if it was read with them, else commas.

    Text cells are unchanged, and numbers use the table's decimal separator.
    """
    table, separator = _flatten_table(table.to_raw_table()), table.decimal or "."
    delimiter = delimiter or (";" if table.delimiter == ";" else ",")
    # The csv module leaves a bare carriage return unquoted, and spreadsheets start a row there.
    needs_quotes = re.compile(rf'[{delimiter}"\r\n]|^ ').search
    may_change = re.compile(rf'[{delimiter}"\r\n]|\0(?:[\s=@+]|-(?![\d.]+\0))').search

    def format_cell(cell: Any) -> str:
        text = _format_number(cell, separator) if isinstance(cell, float) else escape_formula(cell)
        return '"{}"'.format(text.replace('"', '""')) if needs_quotes(text) else text

    def format_column(cells: pd.Series) -> list[str]:
        if cells.dtype == float and separator == ".":
            return format_numbers(cells, "")
        if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":
            return cells.map(format_cell, na_action="ignore").fillna("").tolist()  # True is not 1
        codes, values = pd.factorize(cells)
        texts = values.tolist()
        if values.inferred_type != "string" or may_change("\0".join(["", *texts])):
            texts = [*map(format_cell, texts)]
        return np.array([*texts, ""], dtype=object)[codes].tolist()

    rows = zip(*(format_column(cells) for _, cells in table.frame.items()), strict=True)
    lines = map(delimiter.join, chain([map(format_cell, table.names)] * with_header, rows))
    return "\n".join([line or _EMPTY_ROW for line in lines]) + "\n"


def _convert_numbers(table: Table, numeric: Collection[str] | None) -> Table:
    """Return `table` with each text column converted to numbers, where that is lossless."""
    frame = table.frame.copy(deep=False)
    for name, cells in table.frame.items():
        if cells.dtype != object or name in table.declared:
            continue
        frame[name] = cells = cells.mask(cells.isin([""]))
        if not is_numeric_column(table, name):
            continue
        with suppress(InputError):
            numbers = pd.Series(read_numbers(table, name), cells.index)
            uniques = cells.dropna().drop_duplicates()
            values = numbers[uniques.index]
            if numeric is None:
                is_lossless = _are_quantities(uniques, values)
            else:
                is_lossless = name in numeric or _preserves_spelling(uniques, values, table)
            is_boolean = any(format_value(c).lower() in ("true", "false") for c in uniques[:2])
            if is_lossless and not is_boolean:
                frame[name] = numbers
    return replace(table, frame=frame)


def _restore_integers(table: Table, source: Table) -> Table:
    """Return `table` with an integer type for the whole numbers that were text in `source`."""
    parsed = [name for name, cells in source.frame.items() if cells.dtype == object]
    floats = table.frame[parsed].select_dtypes(float)
    is_integer = ((floats % 1 == 0) & (floats.abs() < 2**53)).all()
    return replace(table, frame=table.frame.astype(dict.fromkeys(floats.columns[is_integer], int)))


def _are_quantities(cells: pd.Series, numbers: pd.Series) -> bool:
    """Return whether the unique `cells` are not identifiers, as 1.1 beside 1.10 would be."""
    text = "\0".join(["", *(cell for cell in cells.tolist() if type(cell) is str)])
    return not _IDENTIFIER.search(text) and numbers[numbers % 1 > 0].is_unique


def _preserves_spelling(cells: pd.Series, numbers: pd.Series, table: Table) -> bool:
    return all(
        not isinstance(cell, str) or cell == _format_number(number, table.decimal or ".")
        for cell, number in zip(cells, numbers.tolist(), strict=True)
    )


def _convert_levels(table: Table) -> Table:
    """Return `table` with `table.orders` applied, so that the ARFF header declares them."""
    frame = table.frame.copy(deep=False)
    for name, levels in table.orders.items():
        frame[name] = read_levels(table, name, levels, "Correct it, or list it in the order.")
    return replace(table, frame=frame)


def _flatten_table(table: Table) -> Table:
    """Return `table` with its row weights as the first column, for formats other than ARFF."""
    if nested := [name for name, column in table.declared.items() if column.kind == "relational"]:
        raise InputError(f"Only ARFF can hold the tables in '{nested[0]}'. Write an .arff file.")
    if table.weights is None:
        return table
    frame = table.frame.copy(deep=False)
    frame.insert(0, table.make_unique_name(WEIGHT_COLUMN), table.weights)
    return replace(table, frame=frame)


def _format_number(number: float, separator: str) -> str:
    return format_value(number).replace(".", separator)
