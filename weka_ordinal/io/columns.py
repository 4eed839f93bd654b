"""Inference of a column's type, and its conversion to levels.

Each function parses only the unique values of a column, and expands the result to its rows.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time, timedelta
from string.templatelib import Template
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_list
from weka_ordinal.io.parsing.cells import format_value, is_missing, normalize_label, strip_text
from weka_ordinal.io.parsing.numbers import parse_cell_number, parse_formatted_number, widen_float32
from weka_ordinal.io.table import ColumnType, Table

BOOLEANS = {"false": 0.0, "true": 1.0}
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DATE = re.compile(
    rf"(?:[a-z]+,? )?(?:(?:\d\d?|\d{{4}})([-/.]) ?\d\d?\1 ?\d{{1,4}}"
    rf"|\d\d?\.?[- ]{_MONTH}(?:[- ]\d{{2,4}})?"
    rf"|{_MONTH}[- ](?:\d\d?,? )?\d{{2,4}}|(?:19|20)\d\d-[01]\d|\d\d?:\d\d)(?:[t ,:].*)?"
)
# A genotype such as AaBb, or a credit rating.
_CASED_CODE = re.compile(r"(?:([a-z])\W?\1\W?)+|(aaa|bbb|ccc)[-+]?|(aa|baa|caa)[123]")
_WORD = re.compile(r"[^\W\d]{4}")
_SHORT_ANSWERS = frozenset({"y", "n", "m", "f", "t", "no", "ok", "ja", "si"})
_SAMPLE_SIZE = 200


class FactorizedColumn:
    """A column as its unique values and each row's index into them (-1 for NaN)."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name = table, name
        self.column = table.frame[name]
        try:
            self.codes, uniques = _factorize_column(widen_column(self.column))
        except TypeError:
            raise InputError(f"Column '{name}' holds lists or tables, not single values.") from None
        self.unique_values = np.asarray(uniques, dtype=object)

    def expand_to_rows(self, values: Any, missing: Any) -> np.ndarray:
        return np.append(values, missing)[self.codes]

    def make_error(self, index: int, message: str | Template) -> InputError:
        """Return an error that names `unique_values[index]` and the first row that holds it."""
        row = int(np.argmax(self.codes == index))
        text = format_value(self.unique_values[index])[:60]
        return self.table.make_error(row, t"'{self.name}' holds '{text}', {message}")


def get_column_type(table: Table, name: str) -> ColumnType:
    """Return the type of most cells of column `name`, which is inferred once per table."""
    if name not in table.column_types:
        table.column_types[name] = _infer_column_type(table.frame[name])
    return table.column_types[name]


def is_numeric_column(table: Table, name: str) -> bool:
    """Return whether column `name` is numeric, or is text that is mostly numbers."""
    return table.dtypes[name].kind in "biuf" or get_column_type(table, name) == "numeric"


def _infer_column_type(column: pd.Series) -> ColumnType:
    head = column.to_numpy()[: 5 * _SAMPLE_SIZE] if column.dtype == object else []
    if pd.api.types.infer_dtype(head) != "string" and not all(map(pd.api.types.is_hashable, head)):
        return "relational"
    if not (cells := sample_unique_values(column)):
        return "empty"
    if is_ordered(column):
        return "ordered"
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return "date"
    if column.dtype.kind in "biuf" or all(normalize_label(cell) in BOOLEANS for cell in cells):
        return "numeric"
    n_numbers = np.count_nonzero(~np.isnan([*map(parse_cell_number, cells)]))
    # A few recurring numbers beside a word, as in 2, 4, more, are levels.
    is_varied = n_numbers > 5 or len(cells) == len(column)
    if n_numbers == len(cells) or (is_varied and n_numbers > len(cells) / 2):
        return "numeric"
    types = date | time | timedelta
    n_dates = sum(isinstance(c, types) or bool(_DATE.fullmatch(normalize_label(c))) for c in cells)
    return "date" if n_dates > len(cells) / 2 else "text"


def is_ordered(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered


def is_declared_unordered(table: Table, name: str) -> bool:
    """Return whether column `name` is an unordered Categorical that no CSV reader created."""
    dtype = table.dtypes[name]
    return table.delimiter is None and isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered


def restore_decimal_text(table: Table, name: str) -> Table:
    """Return `table` unparsed if column `name` holds fractions, since 4.1 may differ from 4.10."""
    is_parsed = table.read_raw_frame and table.dtypes[name].kind == "f"
    return table.to_raw_table() if is_parsed and (table.frame[name] % 1 > 0).any() else table


def read_levels(table: Table, name: str, levels: Sequence[Any], hint: str | None) -> pd.Categorical:
    """Return column `name` encoded in `levels`, matching labels regardless of case and spacing.

    An unknown label raises an error that ends in `hint`, or is appended if `hint` is None.
    """
    needs_text = any(map(is_missing, levels)) or (
        table.frame[name].dtype == float
        and len({_get_match_key(x, ".") for x in levels}) < len(levels)
    )
    cells = FactorizedColumn(table.to_raw_table() if needs_text else table, name)
    indices = match_labels(cells.unique_values, levels, normalize=True, decimal=table.decimal)
    added: dict[str, int] = {}
    for index in np.flatnonzero(indices < 0).tolist():
        if is_missing(cell := cells.unique_values[index]):
            continue
        if hint is not None:
            message = t"which is not among its levels: {format_list(levels)}. {hint}"
            raise cells.make_error(index, message)
        indices[index] = added.setdefault(strip_text(format_value(cell)), len(levels) + len(added))
    uniques = pd.Categorical.from_codes(np.append(indices, -1), [*levels, *added], ordered=True)
    return uniques[cells.codes]


def match_labels(
    labels: Iterable[Any], levels: Sequence[Any], normalize: bool = False, decimal: str | None = "."
) -> np.ndarray:
    """Return the index of each label in `levels`, or -1. The number 2 and the text "2" match.

    `normalize` also ignores case, spacing and number format, where only one level then matches.
    `decimal` is the decimal separator of `labels`.

    >>> match_labels([2.0, " High"], ["high", "2"]), match_labels([" High"], ["high"], True)
    (array([ 1, -1]), array([0]))
    """
    exact = {format_value(level): index for index, level in enumerate(levels)}
    exact |= {level: index for index, level in enumerate(levels)}
    normalized: dict[Any, int] = {}
    for index, key in enumerate(_get_match_key(level, ".") for level in levels if normalize):
        normalized[key] = -1 if key in normalized else index

    def find_index(label: Any) -> int:
        if (key := label) in exact or (key := format_value(label)) in exact:
            return exact[key]
        if normalize and (key := strip_text(key)) in exact:
            return exact[key]
        return normalized.get(_get_match_key(label, decimal), -1) if normalize else -1

    return np.array([*map(find_index, labels)], dtype=np.intp)


def get_label_mask(table: Table, cells: Iterable[Any], labels: Sequence[Any]) -> np.ndarray:
    """Return a mask of the `cells` that match one of `labels`."""
    if any(not isinstance(label, str) for label in labels):
        return match_labels(cells, labels, normalize=True, decimal=table.decimal) >= 0
    return np.isin([*map(normalize_label, cells)], [*map(normalize_label, labels)])


def read_text_levels(table: Table, name: str) -> pd.Categorical:
    """Return column `name` as unordered levels, each in its most frequent spelling."""
    cells = FactorizedColumn(table, name)
    counts = np.bincount(cells.codes + 1, minlength=len(cells.unique_values) + 1)[1:]
    uniques = cells.unique_values[np.argsort(-counts, kind="stable")]
    texts = [strip_text(format_value(cell)) for cell in uniques]
    marker_levels = _find_marker_levels([text for text in texts if not is_missing(text)])
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for text, count in zip(texts, np.sort(counts)[::-1].tolist(), strict=True):
        if not is_missing(text) or text in marker_levels:
            spellings[normalize_label(text)][text] += count
    is_case_sensitive = _is_case_sensitive(spellings)

    def get_key(cell: Any) -> tuple[str, str]:
        key = normalize_label(cell)
        is_code = is_case_sensitive and (_CASED_CODE.fullmatch(key) or not _WORD.search(key))
        return key, strip_text(format_value(cell)) if is_code else ""

    keys = sorted({get_key(text) for counter in spellings.values() for text in counter})
    labels = [text or next(iter(spellings[key])) for key, text in keys]
    indices = {key: index for index, key in enumerate(keys)}
    codes = np.array([indices.get(get_key(cell), -1) for cell in cells.unique_values], np.intp)
    return pd.Categorical.from_codes(cells.expand_to_rows(codes, -1), labels)


def read_number_levels(table: Table, name: str, values: np.ndarray) -> pd.Categorical:
    """Return the numbers `values` of column `name` as unordered levels.

    If two codes such as 4.1 and 4.10 are equal as numbers, the levels keep the column's text.
    """
    table = restore_decimal_text(table, name)
    cells, numbers = table.frame[name].mask(np.isnan(values)), pd.Series(values)
    texts = {strip_text(format_value(cell)) for cell in cells.dropna().unique()}
    codes = {re.sub(r"[.,]0+$", "", text) for text in texts if re.fullmatch(r"\d[\d.,Ee]*", text)}
    column = cells if len(codes) > numbers.nunique() else numbers
    return read_text_levels(table.make_single_column_table(name, column), name)


def _is_case_sensitive(spellings: Mapping[str, Counter[str]]) -> bool:
    """Return whether case tells levels apart, as in codes (Aa, aa; Co, CO; AAA, Aaa).

    A short code's second spelling counts as a typing error if under a tenth of its rows have it.
    """
    for key, counts in spellings.items():
        is_short_code = key.isalpha() and len(key) <= 2 and key not in _SHORT_ANSWERS
        recurs = 10 * max(counts.values()) <= 9 * counts.total()
        if len(counts) > 1 and ((is_short_code and recurs) or _CASED_CODE.fullmatch(key)):
            return True
    return False


def sample_unique_values(column: pd.Series) -> list[Any]:
    """Return unique non-missing values, sampled evenly from `column`."""
    subsample = column.iloc[:: max(1, len(column) // _SAMPLE_SIZE)]
    for part in (subsample, column):
        uniques = part.unique()[: _SAMPLE_SIZE + 1]
        if cells := [cell for cell in uniques[pd.notna(uniques)].tolist() if not is_missing(cell)]:
            return cells
    return []


def widen_column(column: pd.Series) -> pd.Series:
    """Convert a float32 column to float64, so that 0.7 equals the 0.7 of a text file."""
    if column.dtype.kind != "f" or column.dtype.itemsize != 4:
        return column
    return pd.Series(widen_float32(column.to_numpy(np.float32, na_value=np.nan)), column.index)


def _factorize_column(column: pd.Series) -> tuple[np.ndarray, Any]:
    """Return codes and unique values, reusing those of a Categorical if every level occurs."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, levels = column.array.codes, column.array.categories
        if any(np.isin(range(len(levels)), part).all() for part in (codes[:_SAMPLE_SIZE], codes)):
            return codes, levels
    return pd.factorize(column)


def _find_marker_levels(labels: list[str]) -> tuple[str, ...]:
    """Return the missing markers that are levels here: "-" beside "+", or NA beside EU and US."""
    if "+" in labels:
        return ("-", "–")
    codes = [label for label in labels if re.fullmatch("[A-Z]{2}", label) and label != "NO"]
    return ("NA",) if len(codes) == len(labels) > 1 else ()


def _get_match_key(label: Any, decimal: str | None) -> Any:
    """Return a key that is equal for 2, "2.0" and "2,0", and for "High" and "high "."""
    number = parse_formatted_number(format_value(label))
    if number is None or number.unit not in ("", "%"):
        return BOOLEANS.get(normalize_label(label), normalize_label(label))
    return number.values.get(decimal or ".", min(number.values.values()))
