"""Reading of a table's columns as numbers or levels, with orders and missing codes applied."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_option
from weka_ordinal.common.validation import validate_sample_weight
from weka_ordinal.data.column import Column
from weka_ordinal.data.directions import Directions, parse_directions
from weka_ordinal.data.missing_codes import split_missing_codes
from weka_ordinal.data.options import key_by_column
from weka_ordinal.data.schema import Schema
from weka_ordinal.io.columns import (
    FactorizedColumn,
    get_column_type,
    get_label_mask,
    is_declared_unordered,
    is_ordered,
    read_levels,
    read_text_levels,
)
from weka_ordinal.io.number_columns import read_numbers
from weka_ordinal.io.parsing.cells import normalize_label
from weka_ordinal.io.table import Table


def validate_directions(
    table: Table, directions: Directions, criteria: Sequence[str], target: str
) -> dict[str, Any]:
    """Validate the option `directions`, and key it by criterion name or "*"."""
    is_keyed = isinstance(directions, Mapping) or np.isscalar(directions)
    named = key_by_column(table, directions) if is_keyed else None
    if named and target in named:
        option = format_option("class_order")
        raise InputError(t"'{target}' is the target. To reverse it, use {option}.")
    signs = parse_directions(named or directions, Schema(tuple(map(Column, criteria))))
    pairs = zip(criteria, signs, strict=True) if named is None else named.items()
    return {name: sign for name, sign in pairs if sign is not None}


def merge_file_directions(
    user_directions: Mapping[str, Any], table: Table, criteria: Sequence[str], target: str
) -> dict[str, Any]:
    """Return `user_directions`, completed by the directions that the file specifies.

    A file's sign applies only to its default target. A 0 declares a column unordered, so it applies
    to any target, and overrides the user's direction for all columns.
    """
    file_directions = table.declared_options.get("directions", {})
    signs_apply = "*" not in user_directions and target in (table.outputs or table.names[-1:])
    signs = {name: file_directions.get(name, file_directions.get("*")) for name in criteria}
    signs = {name: sign for name, sign in signs.items() if sign == 0 or (sign and signs_apply)}
    return {**signs, **user_directions}


def read_column(
    table: Table, name: str, levels: Sequence[Any] | None = None, codes: Sequence[Any] = ()
) -> Any:
    """Return floats, or a Categorical that is ordered if the file or `levels` gives an order."""
    if levels is not None:
        hint = "Correct it, or list it in the order."
        return read_levels(mask_codes(table, name, codes), name, levels, hint)
    if table.dtypes[name].kind in "biuf":
        return read_coded_numbers(table, name, codes)
    text_codes = [code for code in codes if isinstance(code, str)]
    column_type = get_column_type(mask_codes(table, name, text_codes), name)
    is_nominal = is_declared_unordered(table, name)
    if is_nominal and table.dtypes[name].categories.dtype.kind not in "biuf":
        column_type = "text"
    if column_type == "numeric":
        return read_coded_numbers(table, name, codes)
    if column_type == "date":
        raise InputError(f"Column '{name}' holds dates. Turn them into numbers, such as an age.")
    table = mask_codes(table, name, codes)
    if is_ordered(column := table.frame[name]):
        return column.array
    return read_text_levels(table, name)


def read_coded_numbers(table: Table, name: str, codes: Sequence[Any]) -> np.ndarray:
    """Return the column as floats, with NaN for each of the missing `codes`."""
    return _split_numbers(table, name, codes)[0] if codes else read_numbers(table, name)


def read_code_numbers(table: Table, name: str, codes: Sequence[Any], values: Any) -> np.ndarray:
    """Return the code number of each row, for a column that was read as `values`."""
    numbers = np.zeros(len(table), np.uint8)
    if not codes or not (is_missing := pd.isna(values)).any():
        return numbers
    if isinstance(values, np.ndarray):
        return _split_numbers(table, name, codes)[1]
    cells = FactorizedColumn(table, name)
    for number, code in enumerate(codes, 1):
        is_code = get_label_mask(table, cells.unique_values, [code])
        numbers[cells.expand_to_rows(is_code, False) & is_missing] = number
    return numbers


def _split_numbers(table: Table, name: str, codes: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Return the values and the code numbers of a numeric column, whose `codes` may be text."""
    lookup = {normalize_label(c): number for number, c in enumerate(codes, 1) if isinstance(c, str)}
    text_numbers = np.zeros(len(table), np.uint8)
    if lookup and table.frame[name].dtype.kind not in "biuf":
        cells = FactorizedColumn(table, name)
        unique_numbers = [lookup.get(normalize_label(cell), 0) for cell in cells.unique_values]
        text_numbers[:] = cells.expand_to_rows(unique_numbers, 0)
        table = table.make_single_column_table(name, cells.column.mask(text_numbers > 0))
    values, numbers = split_missing_codes(pd.Series(read_numbers(table, name)), codes)
    return values.to_numpy(copy=True), numbers + text_numbers


def mask_codes(table: Table, name: str, codes: Sequence[Any]) -> Table:
    """Return a table in which column `name` is empty wherever it held one of the `codes`."""
    if not codes:
        return table
    column = table.frame[name]
    if column.dtype.kind in "biuf":
        return table.make_single_column_table(name, column.mask(column.isin(codes)))
    if isinstance(column.dtype, pd.CategoricalDtype):
        removals = column.cat.categories[get_label_mask(table, column.cat.categories, codes)]
        return table.make_single_column_table(name, column.cat.remove_categories(removals))
    cells = FactorizedColumn(table, name)
    coded = cells.expand_to_rows(get_label_mask(table, cells.unique_values, codes), False)
    return table.make_single_column_table(name, column.mask(coded))


def read_weights(table: Table, column: str | None, keep_mask: np.ndarray) -> np.ndarray:
    """Return the weights of the rows in `keep_mask`, from `column` or else from the file."""
    weights = table.weights if column is None else read_numbers(table, column)
    if weights is None:
        return np.ones(np.count_nonzero(keep_mask))
    if (is_invalid := keep_mask & ~(np.isfinite(weights) & (weights >= 0))).any():
        raise table.make_error(int(is_invalid.argmax()), "a row's weight must be a number >= 0.")
    return validate_sample_weight(weights[keep_mask], int(keep_mask.sum()))
