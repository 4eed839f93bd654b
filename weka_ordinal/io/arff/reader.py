"""The ARFF reader."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError
from weka_ordinal.common.files import PathLike, expand_home
from weka_ordinal.common.limits import check_shape
from weka_ordinal.io.arff.header import read_header
from weka_ordinal.io.arff.rows import RowBuffer
from weka_ordinal.io.arff.tokens import ArffSyntaxError
from weka_ordinal.io.table import Attribute, Table, attach_weights
from weka_ordinal.io.text import count_character, read_text

_BLOCK_SIZE = 1 << 18
_MIN_SIZE_FOR_FAST_READER = 2_000_000
_LINE_END = re.compile(r"(?<!\\)\n|\Z")  # In quotes, a backslash continues the line.


def read_arff(path: PathLike, *, encoding: str | None = None) -> pd.DataFrame:
    """Read an ARFF, .xarff or KEEL file, gzipped or not, with one column per attribute.

    Parameters
    ----------
    path : path
    encoding : str
        By default it is detected.

    Returns
    -------
    DataFrame
        A nominal column is an ordered Categorical in its declared order, and a relational cell is
        a DataFrame. If the rows have weights, the index has a second level, "weight", so they
        follow their rows through sorting and filtering. `attrs` keeps the rest for `write_arff`.

    Examples
    --------
    >>> from weka_ordinal.data.loading.bundled import get_bundled_path
    >>> read_arff(get_bundled_path("car"))["safety"].cat.categories.tolist()
    ['low', 'med', 'high']
    """
    path = expand_home(path)
    table = parse_arff(read_text(path, encoding).text, path)
    frame = attach_weights(table.frame, table.weights)
    frame.attrs["relation"] = table.name
    frame.attrs["attributes"] = {
        name: attribute
        for name, attribute in table.declared.items()
        if attribute.weight != 1 or attribute.kind in ("date", "relational", "ranking")
    }
    return frame


def parse_arff(text: str, path: Path) -> Table:
    text = text if text.endswith("\n") else text + "\n"
    first_line = 0
    try:
        header = read_header(text)
        first_line = header.last_line
        frame, weights, lines, sparse = _read_rows(text, header.end, header.attributes, str(path))
    except ArffSyntaxError as error:
        raise InputError(f"{path}, line {first_line + error.line}: {error}") from None
    return Table(
        frame,
        lines + first_line,
        name=header.relation,
        path=path,
        weights=weights,
        declared={attribute.name: attribute for attribute in header.attributes},
        inputs=header.roles.get("@input", ()),
        outputs=header.roles.get("@output", ()),
        sparse=sparse if sparse.any() else None,
        decimal=".",
    )


def _read_rows(
    text: str, start: int, attributes: Sequence[Attribute], source: str
) -> tuple[pd.DataFrame, np.ndarray | None, np.ndarray, np.ndarray]:
    """Return the cells, the weights (None if all are 1), the 0-based lines and the sparse mask."""
    blocks = list(_split_blocks(text, start))
    line_counts = (count_character(text[block], "\n") for block in blocks)
    first_lines = list(accumulate(line_counts, initial=0))
    check_shape(first_lines[-1] - 1, len(attributes), source)
    rows = RowBuffer(attributes, first_lines[-1])
    unparsed: Iterable[str] = (text[block] for block in blocks)
    kinds = {attribute.kind for attribute in attributes}
    if len(text) >= _MIN_SIZE_FOR_FAST_READER and kinds <= {"numeric", "nominal"}:
        from weka_ordinal.common.jit import map_in_threads
        from weka_ordinal.io.arff.fast_reader import FastReader

        read, indices = FastReader(rows).read_block, range(len(blocks))
        unparsed = map_in_threads(lambda i: read(text[blocks[i]], first_lines[i]), indices)
    for block, first_line in zip(unparsed, first_lines, strict=False):
        if block:
            rows.read_block(block, first_line)
    lines = np.flatnonzero(rows.has_row)
    is_contiguous = len(lines) and lines[-1] - lines[0] == len(lines) - 1
    selection = slice(lines[0], lines[-1] + 1) if is_contiguous else lines
    columns = {
        attribute.name: _decode_column(attribute, values[selection], list(codes), lines, source)
        for attribute, values, codes in zip(attributes, rows.values, rows.codes, strict=True)
    }
    weights = rows.weights[selection]
    frame = pd.DataFrame(columns, copy=False)
    return frame, None if (weights == 1).all() else weights, lines, rows.sparse[selection]


def _split_blocks(text: str, start: int) -> Iterator[slice]:
    while start < len(text):
        end = _LINE_END.search(text, min(start + _BLOCK_SIZE, len(text))).end()  # type: ignore[union-attr]
        yield slice(start, end)
        start = end


def _decode_column(
    attribute: Attribute, values: np.ndarray, texts: list[str], lines: np.ndarray, source: str
) -> Any:
    if attribute.kind == "numeric":
        return values
    if attribute.kind == "date":
        return values.astype("datetime64[ms]")
    codes = np.fmax(values, -1).astype(np.int32)  # NaN becomes -1.
    if not texts:  # A sparse row omits a cell of a column that has no value with code 0.
        codes[:] = -1
    if attribute.kind == "nominal":
        return pd.Categorical.from_codes(codes, texts, ordered=True, validate=False)
    if attribute.kind != "relational":
        return pd.array(texts, dtype="str").take(codes, allow_fill=True)
    relations = np.full(len(texts) + 1, np.nan, dtype=object)
    for code, text in enumerate(texts):
        try:
            frame, weights, *_ = _read_rows(text + "\n", 0, attribute.parts, source)
            relations[code] = attach_weights(frame, weights)
        except ArffSyntaxError as error:
            line = lines[np.argmax(codes == code)]
            raise ArffSyntaxError(f"inside '{attribute.name}', {error}", line) from None
    return relations[codes]
