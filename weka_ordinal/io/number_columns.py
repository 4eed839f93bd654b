"""Conversion of a table's column to numbers, with one unit and one decimal separator."""

import re
from contextlib import suppress
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import format_option
from weka_ordinal.common.messages import Message
from weka_ordinal.io.columns import BOOLEANS, FactorizedColumn, widen_column
from weka_ordinal.io.parsing.cells import format_value, is_missing, normalize_label, strip_text
from weka_ordinal.io.parsing.numbers import (
    DECIMAL_SEPARATORS,
    FormattedNumber,
    find_decimal_separators,
    parse_formatted_number,
)
from weka_ordinal.io.table import AmbiguousInputError, Table

_COMMON_MISSING = ["", "?", "-", "NA", "N/A", "n/a", "#N/A", "NULL", "null"]
_INTEGER = re.compile(r"^[-+ \d]+$", re.MULTILINE)
_DECIMAL_POINT = re.compile(r"\.(?!\d{3} *$)|^[-+ ]*(0|\d{4,})?\.", re.MULTILINE)  # unlike 1.250


def read_numbers(table: Table, name: str) -> np.ndarray:
    """Return column `name` as floats of shape (rows,), with NaN for missing values."""
    column = table.frame[name]
    if column.dtype.kind in "biuf":
        values = widen_column(column).to_numpy(dtype=float, na_value=np.nan)
    else:
        cells = FactorizedColumn(table, name)
        if (parsed := _parse_unformatted_numbers(cells)) is None:
            parsed = _parse_formatted_numbers(cells)
        values = cells.expand_to_rows(parsed, np.nan)
    if np.isinf(values).any():
        message = f"'{name}' holds infinity. Give a number, or leave the cell empty."
        raise table.make_error(int(np.isinf(values).argmax()), message)
    return values


def _parse_unformatted_numbers(cells: FactorizedColumn) -> np.ndarray | None:
    """Parse all values at once, if `float` accepts them with a decimal point. Else return None."""
    specified = cells.table.get_decimal_separator(cells.name)
    with suppress(ValueError, TypeError):
        missing = pd.Series(cells.unique_values, dtype=object).isin(_COMMON_MISSING)
        text = "\n".join(np.where(missing, "nan", cells.unique_values))
        separator = specified or cells.table.default_decimal_separator
        if "_" in text or ("." in text and separator != "."):
            return None
        text = text.replace(",", ".") if separator == "," else text
        may_group = not specified and "." in text  # The point may be a thousands separator.
        if may_group and _INTEGER.search(text) and not _DECIMAL_POINT.search(text):
            return None
        texts = text.split("\n")
        return np.array(texts, dtype=float) if len(texts) == len(cells.unique_values) else None
    return None


def _parse_formatted_numbers(cells: FactorizedColumn) -> np.ndarray:
    values, name = np.full(len(cells.unique_values), np.nan), cells.name
    numbers: dict[int, FormattedNumber] = {}
    invalid = []
    for index, cell in enumerate(cells.unique_values):
        if isinstance(cell, Real | Decimal | np.bool_):
            values[index] = cell
        elif number := parse_formatted_number(strip_text(format_value(cell))):
            numbers[index] = number
        elif normalize_label(cell) in BOOLEANS:
            values[index] = BOOLEANS[normalize_label(cell)]
        elif not is_missing(cell):
            invalid.append(index)
    if len(invalid) > 1 and not numbers and np.isnan(values).all():
        raise cells.make_error(invalid[0], "but a column of numbers is needed here.")
    if invalid:
        codes = {name: [strip_text(format_value(c)) for c in cells.unique_values[invalid[:10]]]}
        message = Message(
            t"which is not a number. Correct it, or make it a missing value with "
            t"{format_option('missing', codes)}. If the column holds levels, give its "
            t"{format_option('order')}."
        )
        raise AmbiguousInputError(
            Message(cells.make_error(invalid[0], message)), {"missing": codes}
        )
    _check_units(cells, numbers)
    specified = cells.table.get_decimal_separator(name)
    separator = specified or _infer_decimal_separator(cells, numbers)
    for index, number in numbers.items():
        if specified and separator not in number.values:
            reason = f"which is not a number with the decimal separator '{separator}'."
            raise cells.make_error(index, reason)
        values[index] = number.values.get(separator, min(number.values.values()))
    return values


def _check_units(cells: FactorizedColumn, numbers: dict[int, FormattedNumber]) -> None:
    """Reject mixed units: 5 beside 7% may be 5% or 500%, and currencies are not comparable."""
    units = {number.unit: i for i, number in numbers.items() if any(number.values.values())}
    if "%" not in units:
        units.pop("", None)
    if len(units) > 1:
        first, second = list(units.values())[:2]
        other = cells.unique_values[first]
        raise cells.make_error(second, f"but also '{other}'. Use one unit throughout.")


def _infer_decimal_separator(cells: FactorizedColumn, numbers: dict[int, FormattedNumber]) -> str:
    """Return the separator that the column, or else the table, implies for values like 1,234."""
    table, implied = cells.table, find_decimal_separators(numbers.values())
    ambiguous = [index for index, number in numbers.items() if number.is_ambiguous]
    if len(implied) == 1 or not ambiguous:
        return implied.pop() if implied else "."
    smallest = min((numbers[i].values for i in ambiguous), key=lambda values: abs(values["."]))
    decimal, thousands = sorted(DECIMAL_SEPARATORS, key=lambda symbol: abs(smallest[symbol]))
    integers = [abs(n.values["."]) for n in numbers.values() if not (implied or n.is_ambiguous)]
    # As a decimal, 1.250 would fall below 950. Beside 1200, it has no thousands separator.
    reverses_order = any(abs(smallest[decimal]) < integer < 1000 for integer in integers)
    is_point = decimal == "." and not integers and table.delimiter != ";"
    separator = table.default_decimal_separator or ("." if is_point else "")
    if separator and not implied and not (reverses_order and separator == decimal):
        return separator
    values = " or ".join(format_value(numbers[ambiguous[0]].values[s]) for s in DECIMAL_SEPARATORS)
    options = [format_option("decimal", {cells.name: symbol}) for symbol in DECIMAL_SEPARATORS]
    message = t"which may be {values}. Name the decimal separator: {options[0]} or {options[1]}."
    suggestion = {"decimal": {cells.name: thousands if reverses_order else decimal}}
    raise AmbiguousInputError(Message(cells.make_error(ambiguous[0], message)), suggestion)
