"""The choice of a reader by file suffix and content."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.io.json import ujson_loads

from weka_ordinal.common.errors import InputError, format_option
from weka_ordinal.common.limits import check_cell_count
from weka_ordinal.common.messages import Message
from weka_ordinal.io.arff.reader import parse_arff
from weka_ordinal.io.isf import ISF_START, parse_isf
from weka_ordinal.io.parquet import read_parquet
from weka_ordinal.io.parsing.layout import RowLayout
from weka_ordinal.io.table import Table, TableMap, convert_frame_to_table
from weka_ordinal.io.text import (
    ARFF_SUFFIXES,
    decode_utf8,
    get_format_suffix,
    read_utf8,
    strip_compression_suffix,
)

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_STATISTICAL = (".sav", ".zsav", ".dta")
_JSON_LINES = (".jsonl", ".ndjson")
_BINARY = (*_WORKBOOKS, *_STATISTICAL, ".parquet")
SUFFIXES = (*ARFF_SUFFIXES, ".xrff", ".dat", ".isf", ".csv", ".tsv", *_JSON_LINES, *_BINARY)
"""The suffixes that identify a data file. A file with an unknown suffix is read as text."""

_REJECTED = (".pdf", ".pkl", ".numbers", ".rds", ".sas7bdat")
_ARFF_START = re.compile(r"(?:\s++|%.*+)*+@relation", re.IGNORECASE)
_JSON_LINES_START = re.compile(r'\s*\{ *".*\}\s*\n\s*\{')
_JSON_OPTIONS = {"dtype": False, "convert_axes": False, "precise_float": True}
_PREFIX_SIZE = 200_000  # The number of bytes from which the format is detected.
# These formats would otherwise be misread as delimited text.
_UNSUPPORTED_TEXT = {
    "JSON format, without one object per line": re.compile(r'\s*(\[\s*[\[{]|\{\s*")'),
    "LIBSVM's format": re.compile(
        r"(#.*\n)*([-+.\d]+([ \t]+(qid|\d+):[-+.\deE]+)+[ \t]*(#.*)?(\n|\Z)){2}"
    ),
    "PrefLib's format": re.compile(r"(#.*\n)*# (DATA TYPE|NUMBER ALTERNATIVES):|\d+\n1,.*\n2,"),
}
_NNEP_START = re.compile(r"(\d+)[ \t]+(\d+)[ \t]+(\d+)\s*\n((?:[12][ \t]*)+)\n")


def read_file(
    path: Path, sheet: str | int | None, encoding: str | None, layout: RowLayout, setup: TableMap
) -> Table:
    """Read the table in `path`. `setup` adds the user's decimal separators to a table."""
    suffix = get_format_suffix(path)
    if suffix in _BINARY and strip_compression_suffix(path) != path:
        raise InputError(f"{path} is compressed, which only text formats may be. Extract it.")
    if suffix in _WORKBOOKS:
        from weka_ordinal.io.excel.reader import read_workbook

        return _add_layout_notes(setup(read_workbook(path, sheet, layout)))
    if suffix in _REJECTED:
        raise InputError(f"{suffix} files are not read. Save {path} as CSV, Excel or ARFF.")
    if sheet is not None:
        raise InputError(t"{path} is not a workbook, so {format_option('sheet')} does not apply.")
    if suffix in _STATISTICAL:
        from weka_ordinal.io.statistical import read_statistical

        table = setup(read_statistical(path, encoding))
    elif suffix == ".parquet":
        table = setup(read_parquet(path))
    else:
        content, detected = read_utf8(path, encoding)
        table = replace(_parse_content(content, path, layout, setup), encoding=detected)
        if encoding is None and not detected.startswith("utf"):
            hint = t"If letters look wrong, give its {format_option('encoding')}."
            note = Message(t"Read {path.name} as {detected}. " + hint)
            table = replace(table, notes=(note, *table.notes))
    if layout != RowLayout() and table.delimiter is None:
        header, skip = format_option("header"), format_option("skip")
        raise InputError(t"{path} names its own columns, so {header} and {skip} do not apply.")
    return replace(table, name=strip_compression_suffix(path).stem)


def _parse_content(content: bytes, path: Path, layout: RowLayout, setup: TableMap) -> Table:
    start = content[:_PREFIX_SIZE].decode(errors="ignore").replace("\r\n", "\n").replace("\r", "\n")
    if get_format_suffix(path) in ARFF_SUFFIXES or _ARFF_START.match(start):
        return setup(parse_arff(decode_utf8(content, path), path))
    if get_format_suffix(path) == ".xrff":
        from weka_ordinal.io.arff.xrff import parse_xrff

        return setup(parse_xrff(decode_utf8(content, path), path))
    if ISF_START.match(start):
        return parse_isf(decode_utf8(content, path), path)
    if get_format_suffix(path) in _JSON_LINES or _JSON_LINES_START.match(start):
        return setup(_parse_json_lines(decode_utf8(content, path), path))
    if name := _detect_unsupported_format(start):
        raise InputError(f"{path} is in {name}, which is not read. Save it as CSV or ARFF.")
    from weka_ordinal.io.csv.reader import parse_delimited

    return _add_layout_notes(parse_delimited(content, path, layout, setup))


def _parse_json_lines(text: str, path: Path) -> Table:
    """Parse one object per line. Strings stay text, and an absent key is a missing value."""
    lines = text.split("\n")
    numbers = np.flatnonzero([bool(line.strip()) for line in lines]) + 1
    check_cell_count(text.count('":'), str(path))
    try:
        frame = pd.read_json(io.StringIO(text), lines=True, **_JSON_OPTIONS)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} must hold one JSON object on each line: {error}.") from None
    if len(frame) != len(numbers) or frame.empty:
        raise InputError(f"{path} must hold one JSON object on each line.")
    # pandas reads integers beside a null as floats, which would round a long identifier.
    for name, cells in frame.select_dtypes(float).items():
        if cells.hasnans and cells.abs().max() >= 2**53:
            records = (ujson_loads(lines[n - 1], precise_float=True) for n in numbers)
            frame[name] = pd.array([record.get(name) for record in records])
    return replace(convert_frame_to_table(frame), path=path, row_numbers=numbers, row_label="line")


def _add_layout_notes(table: Table) -> Table:
    notes = [*table.notes]
    if table.skipped:
        reason = " as a title, total or the like" if table.layout.skip is None else ""
        notes.append(f"Skipped{reason}: {table.describe_lines(table.skipped)}.")
    if not table.layout.header:
        notes.append(f"With no header, the columns are {table.names[0]} to {table.names[-1]}.")
    return replace(table, notes=tuple(notes))


def _detect_unsupported_format(text: str) -> str | None:
    # NNEP starts with the counts of rows, inputs and classes, and then a type for each column.
    if match := _NNEP_START.match(text):
        n_rows, width = int(match[1]), int(match[2]) + int(match[3])
        if len(match[4].split()) == width and (width > 3 or n_rows == text.strip().count("\n") - 1):
            return "NNEP's format"
    return next((name for name, pattern in _UNSUPPORTED_TEXT.items() if pattern.match(text)), None)
