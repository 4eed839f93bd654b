"""Loading of an ARFF file as Weka does: all attributes in order, all rows, and no inference."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_option
from weka_ordinal.common.files import expand_home
from weka_ordinal.common.messages import Message
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.frames import replace_attrs
from weka_ordinal.data.inference.columns import read_weights
from weka_ordinal.data.loading.dispatch import load_dataset
from weka_ordinal.data.loading.grouping import find_named_column
from weka_ordinal.data.options import Options, find_columns
from weka_ordinal.data.schema import WekaLayout
from weka_ordinal.data.targets import ClassTarget
from weka_ordinal.io.arff.writer import format_arff
from weka_ordinal.io.instances import is_instances
from weka_ordinal.io.table import Attribute, Table, convert_frame_to_table
from weka_ordinal.io.text import get_format_suffix

SPECIAL_KINDS = ("string", "date", "relational")
_WEKA_OPTIONS = ("target", "criteria", "ignore", "encoding", "need_order")


def read_declared_column(
    table: Table, name: str, attribute: Attribute
) -> np.ndarray | pd.Categorical:
    """Return dates as milliseconds since 1970, and each distinct string or bag as a level."""
    cells = table.frame[name]
    if attribute.kind == "date":
        return _read_milliseconds(table, name)
    texts = cells.to_numpy(dtype=object)
    if attribute.kind == "relational":
        texts = np.array([_format_bag(cell, attribute) for cell in texts], dtype=object)
    return pd.Categorical.from_codes(*pd.factorize(texts))


def _read_milliseconds(table: Table, name: str) -> np.ndarray:
    cells = table.frame[name]
    if cells.dtype.kind == "f":
        return cells.to_numpy()
    try:
        timestamps = pd.to_datetime(cells, format="ISO8601", utc=True).dt.tz_convert(None)
    except TypeError, ValueError:
        raise InputError(f"In {table.source}, '{name}' must hold dates, as 2024-01-31.") from None
    return np.where(timestamps.isna(), np.nan, timestamps.to_numpy("datetime64[ms]").astype(float))


def _format_bag(bag: Any, attribute: Attribute) -> Any:
    """Return the rows of a relational cell as ARFF text."""
    if not isinstance(bag, pd.DataFrame):
        return bag
    declared = {part.name: part for part in attribute.parts}
    table = replace(convert_frame_to_table(bag), declared=declared)
    return format_arff(table).partition("\n@data\n")[2]


def is_arff(source: Any) -> bool:
    """Return whether `source` is an ARFF or XRFF file, Instances, or a Table."""
    if isinstance(source, str | os.PathLike):
        path = expand_home(source)
        return get_format_suffix(path) in (".arff", ".xrff") and path.is_file()
    return isinstance(source, Table) or is_instances(source)


def is_declared(table: Table) -> bool:
    """Return whether Weka can read every column's declaration, unlike KEEL's and rankings."""
    if table.inputs or table.declared.keys() != set(table.names):
        return False
    return all(attribute.kind != "ranking" for attribute in table.declared.values())


def get_declared_roles(table: Table, options: Options) -> tuple[str, list[str]]:
    """Return the class and the criteria: by default the last attribute and all the others."""
    taken = [find_named_column(table, options.get(role)) for role in ("weights", "groups", "time")]
    taken += find_columns(table, options.get("ignore"))
    available = [name for name in table.names if name not in taken]
    default = table.outputs or available[-1:] or table.names[-1:]
    target = table.find_column(options["target"]) if "target" in options else default[0]
    criteria = set(find_columns(table, options.get("criteria")) or available) - {target}
    return target, [name for name in table.names if name in criteria]


def load_declared(table: Table, options: Options) -> Dataset:
    """Load `table` as declared, changed only by the explicit load `options`.

    An unlabeled row is kept, with the code -1, unless Weka's command line cannot express the task.
    """
    target, names = get_declared_roles(table, options)
    if not (len(table) and names):
        missing = "column" if len(table) else "row"
        raise InputError(f"{table.source} has no {missing} to learn from.")
    attributes = {name: table.declared[name] for name in names}
    special = {name: a for name, a in attributes.items() if a.kind in SPECIAL_KINDS}
    cells = {name: pd.Series(read_declared_column(table, name, a)) for name, a in special.items()}
    extra_options = {
        name: value
        for name, value in options.items()
        if name not in _WEKA_OPTIONS and not (isinstance(value, str) and value.lower() == "none")
    }
    if extra_options or table.declared[target].kind != "nominal":
        placeholder = replace(table, frame=table.frame.assign(**dict.fromkeys(cells, 0.0)))
        data = load_dataset(placeholder, target=target, criteria=names, **extra_options)
    else:
        data = _build_declared_dataset(table, target, names)
    notes = (*data.notes, *_build_notes(data, table, options))
    data = replace(data, X=data.X.assign(**cells), table=table, notes=notes)
    weighted = {name: a for name, a in attributes.items() if a.weight != 1}
    return attach_weka_layout(data, special | weighted, is_declared=True)


def attach_weka_layout(
    data: Dataset, declared: Mapping[str, Attribute] | None = None, is_declared: bool = False
) -> Dataset:
    """Return `data` with a `WekaLayout`: its file's class index, and whether it is sparse."""
    index, is_sparse = -1, False
    if data.table is not None:
        names = [name for name in data.table.names if name in data.X or name == data.target]
        index = names.index(data.target) if data.target in names[:-1] else -1
        is_sparse = data.table.sparse is not None and bool(data.table.sparse.mean() >= 0.5)
    layout = WekaLayout(data.target, index, is_sparse, bool((data.y < 0).any()), is_declared)
    attrs = {**data.X.attrs, "layout": layout, "declared": declared}
    return replace(data, X=replace_attrs(data.X, attrs))


def _build_declared_dataset(table: Table, target: str, names: list[str]) -> Dataset:
    labels, notes = table.frame[target].array, list(table.notes)
    if (is_unlabeled := labels.codes < 0).any():
        notes.append(f"Not scored, with no '{target}': {table.describe_rows(is_unlabeled)}.")
    return Dataset(
        X=table.frame[names],
        y=labels.codes.astype(np.intp),
        target_type=ClassTarget(tuple(labels.categories.tolist())),
        weights=read_weights(table, None, np.ones(len(table), dtype=bool)),
        name=table.name,
        target=target,
        table=table,
        options={"target": target},
        notes=tuple(notes),
    )


def _build_notes(data: Dataset, table: Table, options: Options) -> list[str]:
    notes: list[str] = []
    named = [name for name in data.X.columns if name.lower() in ("class", "target")]
    if named and not (table.outputs or "target" in options):
        message = Message(
            t"As in Weka, the class is the last attribute, '{data.target}'. To predict "
            t"'{named[0]}', use {format_option('target', named[0])}."
        )
        notes.append(message)
    if table.sparse is not None and not table.sparse.all():
        notes.append(
            "Some rows are sparse and others dense. Weka receives all in the more common form, "
            "which can change the seed that a random learner draws."
        )
    return notes
