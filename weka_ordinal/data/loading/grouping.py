"""Reading of each row's group and time, which constrain the splits."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_option
from weka_ordinal.common.messages import InferredGroupsNote
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.inference.columns import read_column
from weka_ordinal.data.inference.identifiers import MAX_CANDIDATES, Identifier, find_identifier
from weka_ordinal.data.inference.roles import IDENTIFIERS, has_repeated_values
from weka_ordinal.data.labels import encode_groups
from weka_ordinal.data.options import Options
from weka_ordinal.io.columns import FactorizedColumn, restore_decimal_text
from weka_ordinal.io.parsing.cells import MISSING_MARKERS, normalize_label
from weka_ordinal.io.table import Table, convert_frame_to_table
from weka_ordinal.io.times import read_times


def find_named_column(table: Table, value: Any) -> str | None:
    """Return the column that `value` of the option `groups` or `time` names, or None."""
    if not isinstance(value, str | Integral) or _is_none(value):
        return None
    return table.find_column(value)


def find_group_column(
    table: Table,
    reasons: Mapping[str, str | None],
    names: Sequence[str],
    features: Mapping[str, Any],
    y: np.ndarray,
) -> Identifier | None:
    """Return the repeating identifier among the features in `names` and the passthrough columns.

    `reasons` has the exclusion reason of each passthrough column, or None if the user excluded it.
    """
    candidates = {name: features[name] for name in names}
    excluded = [n for n in reasons if reasons[n] == IDENTIFIERS and has_repeated_values(table, n)]
    for name in [name for name in reasons if not reasons[name]][:MAX_CANDIDATES]:
        with suppress(InputError):
            candidates[name] = read_column(table, name)
    unordered = [n for n, values in candidates.items() if not getattr(values, "ordered", False)]
    candidates = {name: candidates[name] for name in unordered[:MAX_CANDIDATES]}
    identifiers = {}
    for name in excluded:
        cells = FactorizedColumn(table, name)
        is_empty = pd.Index(cells.unique_values).isin(["", *MISSING_MARKERS, "NA", "N/A"])
        codes = cells.expand_to_rows(np.where(is_empty, -1, np.arange(len(is_empty))), -1)
        identifiers[name] = pd.Categorical.from_codes(codes, cells.unique_values, validate=False)
    return find_identifier(identifiers | candidates, excluded, features, y.reshape(len(table), -1))


def read_groups(table: Table, name: str, rows: np.ndarray) -> np.ndarray:
    """Return the group index of `rows`. Labels are normalized, and an empty one is a singleton."""
    cells = FactorizedColumn(restore_decimal_text(table, name), name)
    keys = pd.Series([*map(normalize_label, cells.unique_values)], dtype=object)
    keys = keys.mask(keys.isin(MISSING_MARKERS))
    codes = cells.expand_to_rows(pd.factorize(keys)[0], -1)[rows]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def read_row_times(table: Table, name: str, rows: np.ndarray, options: Options) -> np.ndarray:
    if name in table.orders:
        levels = pd.Series(read_column(table, name, table.orders[name]))
        table = table.make_single_column_table(name, levels)
    times = read_times(table, name, options.get("date_format"))[rows]
    if np.isnan(times).any():
        row = rows[np.isnan(times).argmax()]
        raise table.make_error(row, f"'{name}' is empty, and every row needs its time. Fill it in.")
    return times


def assign_groups_and_time[T: Dataset](data: T, groups: Any, time: Any) -> T:
    """Return `data` with new `groups` or `time`: a column name, a value per row, or "none"."""
    rows = data.X.index.to_numpy()
    codes: np.ndarray | None
    if groups is not None:
        data, table, name = _drop_criterion(data, groups, "groups")
        if table and name:
            codes = read_groups(table, name, rows)
        else:
            codes = None if _is_none(groups) else encode_groups(groups, len(data))
        notes = tuple(note for note in data.notes if not isinstance(note, InferredGroupsNote))
        data = replace(data, groups=codes, group_column=name, notes=notes)
    if time is not None:
        data, table, name = _drop_criterion(data, time, "time")
        if table and name:
            times = read_row_times(table, name, rows, data.options)
        elif _is_none(time):
            times = None
        else:
            table = convert_frame_to_table(pd.DataFrame({"time": time}))
            times = read_row_times(table, "time", np.arange(len(data)), data.options)
        data = replace(data, time=times, time_column=name)
    return data


def _is_none(value: Any) -> bool:
    return isinstance(value, str) and value.lower() == "none"


def _drop_criterion[T: Dataset](
    data: T, value: Any, role: str
) -> tuple[T, Table | None, str | None]:
    """Drop the column that `value` names from the criteria, unless `criteria` lists it."""
    option = format_option(role)
    if _is_none(value):
        return data, None, None
    if not isinstance(value, str | Integral):
        if len(value) != len(data):
            raise InputError(t"{option} has {len(value):,} values for {len(data):,} rows.")
        return data, None, None
    if data.table is None:
        raise InputError(t"{data.name} has no source table. Give {option} a value per row.")
    name = data.table.find_column(value)
    if name == data.target:
        raise InputError(t"'{name}' is the target, so it cannot be the {option} too.")
    if name in data.X and name not in data.options.get("criteria", ()):
        if isinstance(directions := data.directions, Mapping):
            directions = {key: sign for key, sign in directions.items() if key != name}
        codes = {key: entry for key, entry in data.missing_codes.items() if key != name}
        X = data.X.drop(columns=name)
        if X.columns.empty:
            raise InputError(f"Without '{name}', {data.name} has no column to learn from.")
        data = replace(data, X=X, directions=directions, missing_codes=codes)
    return data, data.table, name
