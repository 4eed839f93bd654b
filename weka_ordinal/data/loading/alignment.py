"""Reading of new rows with the schema of the training data."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_list, format_option
from weka_ordinal.common.messages import Message
from weka_ordinal.data.column import Column
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.inference.columns import (
    mask_codes,
    read_code_numbers,
    read_coded_numbers,
    read_weights,
)
from weka_ordinal.data.loading.classes import bin_values
from weka_ordinal.data.loading.declared import SPECIAL_KINDS, read_declared_column
from weka_ordinal.data.loading.tables import open_table
from weka_ordinal.data.missing_codes import take_code_numbers
from weka_ordinal.data.options import Options, get_missing_codes
from weka_ordinal.data.parsers import ColumnParser
from weka_ordinal.data.rankings.columns import read_rankings
from weka_ordinal.data.rankings.unranked import resolve_unranked
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.targets import ClassTarget, NumberTarget, RankingTarget, TargetType
from weka_ordinal.io.columns import match_labels, read_levels
from weka_ordinal.io.parsing.footers import is_summary_label
from weka_ordinal.io.table import WEIGHT_COLUMN, Table, convert_frame_to_table

_IDENTIFIER = re.compile(r"\w[\w-]*\d\w*")


@dataclass(frozen=True, eq=False)
class AlignedRows:
    """A table, and its criteria encoded with the model's schema.

    `unseen_levels` maps an unordered column to the mask of the rows whose level is absent from the
    training data. `options` are the load options of the training data.
    """

    table: Table
    X: pd.DataFrame
    criteria: EncodedRows
    unseen_levels: Mapping[str, np.ndarray]
    options: Options

    @property
    def notes(self) -> Iterator[str]:
        yield from (Message(t"{self.table.name}: {note}") for note in self.table.notes)
        for name, rows in self.unseen_levels.items():
            levels = format_list(map(repr, self.X[name][rows].unique()), 5)
            yield (
                f"'{name}' holds {levels}, which training lacked, in "
                f"{self.table.describe_rows(rows)}. That counts as a rare level."
            )

    def read_target(self, target_type: TargetType, target: str) -> np.ndarray | None:
        """Return each row's true class (-1 if missing) or other target, or None without the column.

        A class or label that is unknown to the model raises InputError.
        """
        columns = list(self.options.get("labels") or [self.options.get("target", target)])
        if not all(map(self.table.match_column_name, columns)):
            return None
        return _TARGET_READERS[type(target_type)](self, columns, target_type.names)

    def read_weights(self, keep_mask: np.ndarray) -> np.ndarray:
        """Return the weights of the rows in `keep_mask`, in the number format of training."""
        name = self.options.get("weights", WEIGHT_COLUMN)
        column = self.table.match_column_name(name)
        table = self.table if column is None else _normalize_numbers(self, name, ())
        return read_weights(table, column, keep_mask)

    def get_codes(self, name: str) -> tuple[Any, ...]:
        """Return the missing codes that training specified for column `name`."""
        return get_missing_codes(self.options.get("missing", {}), name)


def _read_true_classes(rows: AlignedRows, columns: list[str], classes: Sequence[Any]) -> np.ndarray:
    if isinstance(thresholds := rows.options.get("bins"), list | tuple):
        values = _read_true_numbers(rows, columns, classes)
        return bin_values(values, thresholds).codes.astype(np.intp)
    table, parser = rows.table, rows.criteria.schema.get_parser(columns[0])
    name, codes = table.find_column(columns[0]), rows.get_codes(columns[0])
    table = table.to_raw_table() if parser.needs_text(table, name) else table
    hint = Message(
        t"Correct it, or train with a {format_option('class_order')} that lists it. If it means no "
        t"class, train with it under {format_option('missing')}."
    )
    table = parser.normalize_levels(table, name, classes)
    table = mask_codes(table, name, [code for code in codes if code not in classes])
    return read_levels(table, name, classes, hint).codes.astype(np.intp)


def _read_true_rankings(rows: AlignedRows, columns: list[str], labels: Sequence[Any]) -> np.ndarray:
    codes = {rows.table.find_column(name): rows.get_codes(name) for name in columns}
    orderings = bool(rows.options.get("orderings"))
    Y = read_rankings(rows.table, list(codes), orderings, codes.__getitem__, list(labels)).Y
    return resolve_unranked(Y, rows.options.get("unranked", "unknown"), rows.table)


def _read_true_numbers(rows: AlignedRows, columns: list[str], _: Sequence[Any]) -> np.ndarray:
    name, codes = rows.table.find_column(columns[0]), rows.get_codes(columns[0])
    return read_coded_numbers(_normalize_numbers(rows, columns[0], codes), name, codes)


def _normalize_numbers(rows: AlignedRows, name: str, codes: Sequence[Any]) -> Table:
    """Apply the parser of the training column `name` to the column that matches it."""
    parser, column = rows.criteria.schema.get_parser(name), rows.table.find_column(name)
    table = rows.table.to_raw_table() if parser.needs_text(rows.table, column) else rows.table
    return parser.normalize_numbers(table, column, codes)


_TARGET_READERS = {
    ClassTarget: _read_true_classes,
    RankingTarget: _read_true_rankings,
    NumberTarget: _read_true_numbers,
}


def align_to_schema(source: Any, schema: Schema, options: Options, **overrides: Any) -> AlignedRows:
    """Read `source` with `schema`, matching columns by name and levels by label.

    `options` are the training data's, and `overrides` are `read_table` options for `source`.
    """
    table = _open_new_table(schema.mask_unknown_codes(source), schema, options, overrides)
    if absent := [f"'{name}'" for name in schema.names if table.match_column_name(name) is None]:
        raise InputError(
            f"{table.source} lacks {format_list(absent)}, which the model needs. It has: "
            f"{format_list(table.names)}. Add the column, or train without it."
        )
    if schema.parsers is None:
        table, schema = _apply_format_1_options(table, schema, options)
    if any(schema.get_parser(n).needs_text(table, table.find_column(n)) for n in schema.names):
        table = table.to_raw_table()
    cells: dict[str, Any] = {}
    code_numbers: dict[str, np.ndarray] = {}
    for column in schema.columns:
        cells[column.name], numbers = read_new_column(table, schema, column, options)
        code_numbers |= {column.name: numbers} if numbers.any() else {}
    schema, unseen = schema.extend_open_levels(cells), {}
    values = np.empty((len(table), len(cells)), order="F")
    for index, (column, parsed) in enumerate(zip(schema.columns, cells.values(), strict=True)):
        if column.levels is None:
            values[:, index] = parsed
            continue
        n_levels = len(column.levels)
        values[:, index] = np.where(parsed.codes < 0, np.nan, parsed.codes.clip(max=n_levels))
        if len(parsed.categories) > n_levels:
            unseen[column.name] = parsed.codes >= n_levels
    criteria = EncodedRows(schema, values, code_numbers)
    return AlignedRows(table, pd.DataFrame(cells, copy=False), criteria, unseen, options)


def load_test_dataset(data: Dataset, source: Any) -> Dataset:
    """Load `source` with the criteria, levels and classes or labels of the training `data`."""
    schema = data.encoded.schema
    if isinstance(source, Dataset):
        if source.target_type.noun != data.target_type.noun:
            raise InputError(f"{source.name} holds {source.target_type.noun}, unlike {data.name}.")
        check_units(source, schema)
        cells = schema.mask_unknown_codes(source.X_with_codes)
        if source.table is not None:  # a Weka command line uses passthrough columns too
            passthrough = [n for n in schema.names if n not in cells and n in source.table.frame]
            cells = cells.join(source.table.frame[passthrough])
        aligned = align_to_schema(convert_frame_to_table(cells), schema, {})
        indices = match_labels(source.target_type.names, data.target_type.names, normalize=True)
        y = data.target_type.reindex(source.y, indices)
        if y is None:
            actual, expected = source.target_type, data.target_type
            raise InputError(f"{source.name} holds {actual}, but {data.name} holds {expected}.")
        return replace(
            source,
            X=aligned.X.set_axis(source.X.index),
            y=y,
            target_type=data.target_type,
            schema=schema,
            directions=data.directions,
            missing_codes=data.missing_codes,
            code_numbers=aligned.criteria.code_numbers,
        )
    aligned = align_to_schema(source, schema, data.options)
    table, y = aligned.table, aligned.read_target(data.target_type, data.target)
    if y is None:
        raise InputError(f"{table.source} lacks '{data.target}', so there is nothing to score.")
    if not (keep_mask := data.target_type.get_labeled_mask(y)).any():
        raise InputError(f"{table.source} has no row with a '{data.target}' to score.")
    notes = [*aligned.notes]
    if not keep_mask.all():
        notes.append(f"{table.name}: left out, with no class: {table.describe_rows(~keep_mask)}.")
    column = data.options.get("weights")
    if column and not table.match_column_name(column) and table.weights is None:
        notes.append(f"{table.name} lacks '{column}', so its rows weigh the same.")
    cleared: Any = dict.fromkeys(("groups", "group_column", "time", "time_column", "splits"))
    return replace(
        data,
        X=aligned.X[keep_mask],
        code_numbers=take_code_numbers(aligned.criteria.code_numbers, keep_mask),
        y=y[keep_mask],
        schema=schema,
        weights=aligned.read_weights(keep_mask),
        name=table.name,
        table=table,
        notes=tuple(notes),
        **cleared,
    )


def check_units(source: Dataset, schema: Schema) -> None:
    """Raise InputError if a column of `source` was loaded from another unit than training's."""
    for name in schema.names:
        unit, expected = source.parsers.get(name, ColumnParser()).unit, schema.get_parser(name).unit
        if unit and expected is not None and unit != expected and (expected or unit == "%"):
            raise InputError(
                f"'{name}' has the unit {unit} in {source.name}, but had {expected or 'none'} in "
                "training. Convert the values."
            )


def read_new_column(
    table: Table, schema: Schema, column: Column, options: Options, allow_unseen: bool = False
) -> tuple[Any, np.ndarray]:
    """Return a column as floats or a Categorical, and its code numbers.

    Unseen levels follow the column's own. They are an error in an ordered column by default.
    """
    name, levels = table.find_column(column.name), column.levels
    parser = schema.get_parser(column.name)
    if column.declared and column.declared.kind in SPECIAL_KINDS:
        return read_declared_column(table, name, column.declared), np.zeros(len(table), np.uint8)
    declared = table.declared_options.get("missing", {}).get(name, ())
    specified = get_missing_codes(options.get("missing", {}), column.name)
    codes = [*column.missing_codes, *specified, *declared]
    codes += [code for code, label in table.value_labels.get(name, {}).items() if label in declared]
    codes = [code for code in dict.fromkeys(codes) if code not in (levels or ())]
    if levels is None:
        separators = (other.decimal_separator for other in (schema.parsers or {}).values())
        table = parser.normalize_numbers(table, name, codes, separators)
        values = read_coded_numbers(table, name, codes)
    else:
        hint = Message(t"Correct it, or train with an {format_option('order')} that lists it.")
        table = parser.normalize_levels(table, name, levels)
        table_without_codes = mask_codes(table, name, codes)
        is_closed = column.ordered and not allow_unseen
        values = read_levels(table_without_codes, name, levels, hint if is_closed else None)
        values = values if column.ordered else values.as_unordered()
    return values, read_code_numbers(table, name, column.missing_codes, values)


def _open_new_table(source: Any, schema: Schema, options: Options, overrides: Options) -> Table:
    """Open `source`, with the training file's format options where detection is inconclusive."""
    overrides = {name: value for name, value in overrides.items() if value is not None}
    open_with = partial(open_table, source, is_data_row=partial(_is_data_row, schema, options))
    if len(schema.names) == 1 and (delimiter := schema.get_parser(schema.names[0]).delimiter):
        with suppress(InputError):  # A single column shows no delimiter, and 1,5 is one value.
            if _has_columns(open_with(overrides, delimiter=delimiter), schema.names):
                open_with = partial(open_with, delimiter=delimiter)
    is_unnamed = all(re.fullmatch(r"column\d+", name) for name in schema.names)
    try:
        table = open_with(overrides)
    except InputError:
        if not is_unnamed:
            raise
        return open_with({"header": "none"} | overrides)  # One row of text looks like a header.
    if not table.path or isinstance(source, Table):
        return table
    if "encoding" in options and not (table.encoding or "utf").startswith("utf"):
        table = open_with(overrides := {"encoding": options["encoding"]} | overrides)
    if table.layout.header is None or _has_columns(table, schema.names):
        return table
    for header in ["none"] if is_unnamed else [options.get("header", 1), 1]:
        with suppress(InputError):
            if _has_columns(retry := open_with({"header": header} | overrides), schema.names):
                return retry
    return table


def _has_columns(table: Table, names: Sequence[str]) -> bool:
    return all(map(table.match_column_name, names))


def _is_data_row(schema: Schema, options: Options, row: Mapping[str, Any]) -> bool:
    """Return whether the model can read a row that looks like a footer or a row of units.

    It needs a number, a known level or a missing code, unless it has only an identifier such as
    A17. A label such as Total must be a level.
    """
    label = next((cell for cell in row.values() if cell != ""), "")
    levels = [level for column in schema.columns for level in column.levels or ()]
    if is_summary_label(label) and match_labels([label], levels, normalize=True)[0] < 0:
        return False
    table = convert_frame_to_table(pd.DataFrame([row], dtype=object))
    has_value = bool(_IDENTIFIER.fullmatch(str(label)))
    for column in schema.columns:
        try:
            values, numbers = read_new_column(table, schema, column, options)
        except InputError:
            return False
        is_known = pd.notna(values[0]) and (column.levels is None or values[0] in column.levels)
        has_value |= bool(is_known or numbers[0])
    return has_value


def _apply_format_1_options(table: Table, schema: Schema, options: Options) -> tuple[Table, Schema]:
    """Derive the parsers of a format-1 model, which stores only a `decimal` option, if any.

    It knows no unit, and was trained on float32 values that were cast to float64.
    """
    separators, parsers = options.get("decimal", {}), {}
    separators = {"*": separators} if isinstance(separators, str) else separators
    for name in (*schema.names, options.get("target", ""), options.get("weights", WEIGHT_COLUMN)):
        separator = separators.get(name, separators.get("*", table.decimal))
        parsers[name] = ColumnParser(separator, delimiter=table.delimiter, unit=None)
    if names := list(table.frame.select_dtypes(np.float32)):
        table = replace(table, frame=table.frame.astype(dict.fromkeys(names, float)))
    return table, replace(schema, parsers=parsers)
