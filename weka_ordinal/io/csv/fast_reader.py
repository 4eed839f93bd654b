"""A compiled reader for large CSV files. It returns None for a file with any irregular row."""

import io
import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.jit import kernel
from weka_ordinal.io.parsing.cells import is_missing, unescape_formula
from weka_ordinal.io.parsing.digits import get_byte, inlined, parse_number_at
from weka_ordinal.io.parsing.footers import SUBTOTALS
from weka_ordinal.io.parsing.numbers import (
    find_decimal_separators,
    may_hold_section_numbers,
    parse_formatted_number,
)
from weka_ordinal.io.table import Table

_TAB, _LINE_FEED, _RETURN, _SPACE, _QUOTE, _POINT, _ONE, _ZERO = b'\t\n\r ".10'
# A column's type is one of these, or its decimal separator. UTF-8 never contains 0xFF.
_TEXT, _INTEGER = 0, 0xFF
_MAX_VALUE = 1e15  # A longer integer is an identifier, and would lose digits.
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_UNFORMATTED_NUMBER = re.compile(r"-?(0|[1-9]\d*|(?=[.,]\d))([.,]\d*)?([eE][-+]?\d+)?")
# The size of each column's hash table. A text that was evicted from it is listed again.
_MAX_SLOTS = 1 << 16
_MAX_SECTION_NUMBERS = 30


def read_table_fast(
    content: bytes, start: int, n_rows: int, sample: Table, cells: np.ndarray
) -> Table | None:
    """Read `n_rows` rows from offset `start`. `cells` holds the first and the last rows.

    Columns of unformatted numbers become floats, and text with repeats becomes a Categorical.
    """
    delimiter, names = ord(sample.delimiter or ","), sample.names
    text = np.frombuffer(content, dtype=np.uint8)
    inferred = map(partial(_infer_type, sample), names, cells.T.tolist(), strict=False)
    types, shape = np.fromiter(inferred, dtype=np.uint8), (len(names), n_rows)
    values, codes = np.empty(shape), np.empty(shape, dtype=np.int32)
    starts = np.empty_like(codes)
    while True:
        counts, is_padded = np.zeros(len(names), dtype=np.int32), np.zeros(len(names), dtype=bool)
        if not _read_cells(text, start, delimiter, types, values, codes, starts, counts, is_padded):
            return None
        joined = {
            j: _join_cells(text, delimiter, starts[j, : counts[j]]).tobytes().decode()
            for j in np.flatnonzero(counts).tolist()
        }
        texts = {j: cell_text[:-1].split("\n") for j, cell_text in joined.items()}
        mixed = [j for j in texts if types[j] != _TEXT and not all(map(is_missing, texts[j]))]
        # 4.1 and 4.10 may be different levels, which only their text shows.
        padded = np.flatnonzero(is_padded).tolist()
        mixed += [j for j in padded if may_hold_section_numbers(values[j])]
        if not mixed:
            break
        types[mixed] = _TEXT
    first = "\n" + joined.get(0, "")
    if any(label[0] in first and f"\n{label}\n" in first for label in (names[0], *SUBTOTALS)):
        return None
    if any(unescape_formula(cell) != cell for j in texts if "'" in joined[j] for cell in texts[j]):
        return None
    unrepeated = [j for j in texts if types[j] == _TEXT and counts[j] == n_rows]
    columns = {
        name: values[j] if types[j] != _TEXT else _build_text_column(texts[j], codes[j])
        for j, name in enumerate(names)
    }
    return replace(
        sample,
        frame=pd.DataFrame(columns, copy=False).set_axis(pd.Index(names, dtype=object), axis=1),
        row_numbers=np.arange(n_rows) + sample.row_numbers[0],
        unique_columns=tuple(names[j] for j in unrepeated if np.diff(np.sort(values[j])).all()),
        read_raw_frame=partial(_read_raw_cells, content, start, n_rows, chr(delimiter), names),
    )


def _infer_type(sample: Table, name: str, column: list[str]) -> int:
    """Return a numeric type only if the sample `column` determines the decimal separator."""
    cells, specified = set(column), sample.get_decimal_separator(name)
    numbers = [*filter(_UNFORMATTED_NUMBER.fullmatch, cells)]
    if not numbers or not all(map(is_missing, cells.difference(numbers))):
        return _TEXT
    if not specified and not {".", ","} & set("".join(numbers)):
        return _INTEGER
    has_few_values = len(cells) <= min(_MAX_SECTION_NUMBERS, len(column) // 2)
    if has_few_values and any(text.endswith(".10") for text in numbers):
        return _TEXT  # This saves a second pass over a column that may hold section numbers.
    separator = specified or sample.default_decimal_separator
    if not separator or separator == sample.delimiter:
        return _TEXT
    implied = (find_decimal_separators([parse_formatted_number(text)]) for text in numbers)
    is_certain = specified or all(separator in text for text in numbers) or {separator} in implied
    return ord(separator) if is_certain else _TEXT


def _build_text_column(texts: list[str], codes: np.ndarray) -> Any:
    cells = np.fromiter(texts, dtype=object, count=len(texts))
    if 2 * len(texts) > len(codes):
        cells = cells if len(cells) == len(codes) else cells[codes]
        return pd.Series(cells, dtype=object, copy=False)
    indices, labels = pd.factorize(cells)
    codes = codes if len(labels) == len(texts) else indices[codes]
    return pd.Categorical.from_codes(codes, pd.Index(labels, dtype=object), validate=False)


def _read_raw_cells(
    content: bytes, start: int, n_rows: int, delimiter: str, names: list[str]
) -> pd.DataFrame:
    options = {"dtype": object, "na_filter": False, "skipinitialspace": True, "index_col": False}
    file = io.BytesIO(content[start:])
    return pd.read_csv(file, sep=delimiter, names=names, nrows=n_rows, **options)


@kernel
def _read_cells(
    text: np.ndarray,
    offset: int,
    delimiter: int,
    types: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    is_padded: np.ndarray,
) -> bool:
    """Store each cell's number, or its index into `starts`. Return False on an irregular row.

    Text in a numeric column becomes NaN, and is also listed in `starts`. Until a text column has a
    repeat, its `values` hold the hash of each cell. `is_padded` marks a number that ends in .10.
    """
    slots = min(_MAX_SLOTS, 1 << int(np.log2(values.shape[1] // 4 + 1)))
    digests = np.zeros((len(types), slots), dtype=np.uint64)
    slot_codes, last = np.empty(digests.shape, dtype=np.int32), len(types) - 1
    mask = np.uint64(digests.shape[1] - 1)
    for row in range(values.shape[1]):
        empty = True
        for column in range(len(types)):
            while get_byte(text, offset) == _SPACE:
                offset += 1
            quoted, column_type = get_byte(text, offset) == _QUOTE, types[column]
            if column_type != _TEXT:
                value, end = parse_number_at(text, offset + quoted, column_type)
                next_offset = _find_next_cell(text, end, quoted, delimiter, column == last)
                if next_offset > 0 and abs(value) < _MAX_VALUE:
                    values[column, row], offset, empty = value, next_offset, False
                    if column_type == _POINT and end > 2:
                        is_padded[column] |= _ends_in_point_ten(text, end)
                    continue
            digest, end = _hash_cell(text, offset, delimiter)
            next_offset = _find_next_cell(text, end, quoted, delimiter, column == last)
            if next_offset < 0:
                return False
            slot = digest & mask
            if digests[column, slot] != digest:
                digests[column, slot], slot_codes[column, slot] = digest, counts[column]
                starts[column, counts[column]] = offset
                counts[column] += 1
            if column_type == _TEXT:
                codes[column, row] = slot_codes[column, slot]
                if counts[column] > row:
                    values[column, row] = digest >> np.uint64(11)
            else:
                values[column, row] = np.nan
            offset, empty = next_offset, empty and end == offset + quoted
        if empty:
            return False
    return True


@kernel
def _join_cells(text: np.ndarray, delimiter: int, starts: np.ndarray) -> np.ndarray:
    """Return the bytes of the cells at `starts`, each followed by a line feed."""
    ends = np.array([_hash_cell(text, np.int64(start), delimiter)[1] for start in starts])
    joined, size = np.empty((ends - starts + 1).sum(), dtype=np.uint8), 0
    for index, start in enumerate(starts):
        quoted = text[start] == _QUOTE
        offset = start + quoted
        while offset < ends[index]:
            joined[size], size = text[offset], size + 1
            offset += 1 + (quoted and text[offset] == _QUOTE)
        joined[size], size = _LINE_FEED, size + 1
    return joined[:size]


@inlined
def _find_next_cell(text: np.ndarray, end: int, quoted: bool, delimiter: int, is_last: bool) -> int:
    """Return the offset of the next cell, or -1 if this one is not terminated at `end`."""
    if end < 0 or (quoted and get_byte(text, end) != _QUOTE):
        return -1
    end += quoted
    if not is_last:
        return end + 1 if get_byte(text, end) == delimiter else -1
    end += get_byte(text, end) == _RETURN
    return end + 1 if get_byte(text, end) == _LINE_FEED else -1


@inlined
def _ends_in_point_ten(text: np.ndarray, end: int) -> bool:
    """Return whether ".10" precedes `end`. `&` avoids branches that cannot be predicted."""
    has_ten = (get_byte(text, end - 2) == _ONE) & (get_byte(text, end - 1) == _ZERO)
    return has_ten & (get_byte(text, end - 3) == _POINT)


@inlined
def _hash_cell(text: np.ndarray, offset: int, delimiter: int) -> tuple[np.uint64, int]:
    """Return the FNV-1a hash of the cell at `offset`, and the offset where its text ends."""
    digest, quoted = _FNV_BASIS, get_byte(text, offset) == _QUOTE
    stop = _QUOTE if quoted else delimiter
    offset += quoted
    while get_byte(text, offset) >= _SPACE or get_byte(text, offset) == _TAB:
        if get_byte(text, offset) == stop:
            if not quoted or get_byte(text, offset + 1) != _QUOTE:
                break
            offset += 1
        digest = (digest ^ get_byte(text, offset)) * _FNV_PRIME
        offset += 1
    return digest, offset
