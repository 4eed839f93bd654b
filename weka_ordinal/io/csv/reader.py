"""The reader of CSV, TSV and other delimited text."""

import csv
import io
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, takewhile
from pathlib import Path

import numpy as np

from weka_ordinal.common.errors import InputError
from weka_ordinal.common.limits import check_cell_count, check_shape
from weka_ordinal.io.parsing.cells import unescape_formula
from weka_ordinal.io.parsing.footers import count_footer_candidates, count_footer_rows
from weka_ordinal.io.parsing.layout import RowLayout
from weka_ordinal.io.table import Table, TableMap
from weka_ordinal.io.table_detection import find_table
from weka_ordinal.io.text import count_character, decode_utf8, get_format_suffix

_SAMPLE_SIZE = 6_000
_MIN_SIZE_FOR_FAST_READER = 1_000_000
_SPACED_NUMBER = re.compile(r"\d +[-+\d\"]|\w +[-+]?[\d.]+ *\n.*\w +[-+]?[\d.]+ *\n")
_BATCH_SIZE = 500
_DELIMITERS = ",;\t|"
_CELL_TEXT = re.compile(rf"[^{_DELIMITERS}\"']+")
_ESCAPED_FORMULA = re.compile(r"'\s*[-+@=]")


def parse_delimited(content: bytes, path: Path, layout: RowLayout, setup: TableMap) -> Table:
    """Parse UTF-8 `content`. `setup` adds the user's decimal separators to a table."""
    if len(content) > _MIN_SIZE_FOR_FAST_READER:
        with suppress(InputError, UnicodeError):  # The general parser reports the correct line.
            if table := _try_fast_read(content, path, layout, setup):
                return table
    return setup(_parse_text(decode_utf8(content, path), path, layout)[0])


def _parse_text(text: str, path: Path, layout: RowLayout) -> tuple[Table, str]:
    """Return the table and the quote character of `text`."""
    text = text.replace("\0", "")  # Fixed-width exports pad with NUL.
    text = text if text.endswith("\n") else text + "\n"
    delimiter, quote = _detect_dialect(text, path, layout)
    delimiter = layout.delimiter or delimiter
    if delimiter == " ":
        text = re.sub(r"(?<! ) ++\n", "\n", text)
        text = re.sub(r'(?m)^#[^"\n]*$', r'"\g<0>"', text)  # A comment becomes one cell.
    lines = count_character(text, "\n")
    check_shape(lines, 1, str(path))
    check_cell_count(lines + count_character(text, delimiter), str(path))
    cells, lengths, numbers = _split_cells(text, delimiter, quote, path)
    if _ESCAPED_FORMULA.search(text):
        cells = np.asarray(np.frompyfunc(unescape_formula, 1, 1)(cells))
    return replace(find_table(cells, numbers, path, layout, lengths), delimiter=delimiter), quote


def _detect_dialect(text: str, path: Path, layout: RowLayout) -> tuple[str, str]:
    """Return the delimiter and the quote character that CleverCSV finds in the first lines."""
    head = text[: text.find("\n", _SAMPLE_SIZE) + 1 or None]
    lines_by_pattern = defaultdict(list)
    for number, line in enumerate(head.split("\n"), 1):
        if line and number >= min(layout.header or [1]) and number not in (layout.skip or ()):
            lines_by_pattern[_CELL_TEXT.sub("", line)].append(line)
    # With few lines of each pattern, rows such as 1,a;b;c do not outweigh their header.
    sample = "\n".join(line for lines in lines_by_pattern.values() for line in lines[:3])
    # A space is not a candidate, since it would split phrases and timestamps.
    is_spaced = get_format_suffix(path) not in (".csv", ".tsv") or _SPACED_NUMBER.search(head)
    default = " " if is_spaced else ","
    if {*_DELIMITERS, "'"} & set(sample) <= {default}:
        return default, '"'  # There is nothing to choose, and the import takes 0.15 s.
    import clevercsv

    dialect = clevercsv.Sniffer().sniff(sample[:_SAMPLE_SIZE], delimiters=_DELIMITERS)
    quote = "'" if dialect and dialect.quotechar == "'" else '"'
    return (dialect and dialect.delimiter) or default, quote


def _try_fast_read(content: bytes, path: Path, layout: RowLayout, setup: TableMap) -> Table | None:
    """Return the table if the first and the last lines imply contiguous rows, else None."""
    content = content if content.endswith(b"\n") else content + b"\n"
    end = _skip_lines(content, 12, content.find(b"\n", _SAMPLE_SIZE) + 1)
    resume = max(end, content.rfind(b"\n", 0, -_SAMPLE_SIZE // 4) + 1)
    sample_bytes = content[:end] + content[resume:]
    sample, quote = _parse_text(decode_utf8(sample_bytes, path), path, layout)
    cells, lines = sample.frame.to_numpy(), sample.row_numbers
    first, n_certain = int(lines[0]), len(cells) - count_footer_candidates(cells)
    head, skip = content.count(b"\n", 0, end), max(layout.skip or [0])
    last = lines[n_certain - 1]
    is_contiguous = last - first + 1 == n_certain and last >= head and skip < first
    if not is_contiguous or quote != '"' or re.search(rb"\r(?!\n)", sample_bytes):
        return None
    from weka_ordinal.io.csv.fast_reader import read_table_fast

    n_unread = count_character(memoryview(content)[end:resume], "\n")
    check_shape(len(cells) + n_unread, len(sample.names), sample.source)
    check_cell_count((len(cells) + n_unread) * len(sample.names), sample.source)

    def read_first_rows(count: int) -> Table | None:
        omitted = [*sample.skipped, *lines[count:].tolist()]
        skipped = tuple(sorted(line + n_unread * (line > first) for line in omitted))
        template, start = replace(setup(sample), skipped=skipped), _skip_lines(content, first - 1)
        return read_table_fast(content, start, count + n_unread, template, cells[:count])

    # Most rows that begin with an empty cell are data, and a wrong count costs a second pass.
    n_expected = n_certain + len([*takewhile(lambda cell: cell == "", cells[n_certain:, 0])])
    if not (table := read_first_rows(n_expected)) or n_certain == len(cells):
        return table
    above = table.frame.iloc[: n_certain + n_unread]
    n_footer = count_footer_rows(cells, lambda j: above.iloc[:, j]) if layout.skip is None else 0
    n_rows = len(cells) - n_footer
    if any(layout.keeps_row(sample.names, row) for row in cells[n_rows:]):
        return None
    return table if n_rows == n_expected else read_first_rows(n_rows)


def _skip_lines(content: bytes, n_lines: int, start: int = 0) -> int:
    """Return the offset `n_lines` lines after `start`, or the length of `content`."""
    for _ in range(n_lines):
        start = content.find(b"\n", start) + 1 or len(content)
    return start


def _split_cells(
    text: str, delimiter: str, quote: str, path: Path
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the cells padded to one width, and each row's cell count and first line number."""
    file = io.StringIO(text)
    reader = csv.reader(file, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
    flat: list[str] = []
    lengths: list[int] = []
    try:
        while rows := list(islice(reader, _BATCH_SIZE)):
            lengths += map(len, rows)
            flat += chain.from_iterable(rows)
    except csv.Error as error:
        message = f"{path}, line {reader.line_num}: {error}. Is a quote left open?"
        raise InputError(message) from None
    counts, width = np.array(lengths, dtype=int), max(lengths, default=0)
    check_shape(len(counts), width, str(path))
    check_cell_count(len(counts) * width, str(path))
    cells = np.full((len(counts), width), "", dtype=object)
    cells[np.arange(width) < counts[:, None]] = np.fromiter(flat, dtype=object, count=len(flat))
    lines = np.arange(1, len(counts) + 1)
    if reader.line_num > len(counts):
        breaks = _count_line_breaks(cells, max(3, np.median(counts)), delimiter, path)
        lines[1:] += breaks.cumsum()[:-1]
    return cells, counts, lines


def _count_line_breaks(cells: np.ndarray, width: float, delimiter: str, path: Path) -> np.ndarray:
    """Return the number of line breaks in each row. Raise if a quoted cell contains whole rows."""
    breaks = np.asarray(np.frompyfunc(str.count, 2, 1)(cells, "\n"), dtype=int)
    for row, column in np.argwhere(breaks):
        inside = cells[row, column].split("\n")[1:]
        if sum(line.count(delimiter) + 1 == width for line in inside) > len(inside) / 2:
            line = row + 1 + breaks[:row].sum()
            raise InputError(f"{path}, line {line}: a quote is left open. Close it or remove it.")
    return breaks.sum(axis=1)
