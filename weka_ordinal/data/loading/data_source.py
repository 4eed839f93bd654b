"""Resolution of a file, a description or a directory of splits to a table and its options."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from weka_ordinal.common.errors import InputError, format_option
from weka_ordinal.common.files import expand_home
from weka_ordinal.data.dataset import Split
from weka_ordinal.data.loading.bundled import is_bundled
from weka_ordinal.data.loading.description import is_description, read_description
from weka_ordinal.data.loading.folds import find_fold_files, is_fold_file, read_folds
from weka_ordinal.data.loading.tables import open_table
from weka_ordinal.data.options import Options, find_columns, merge_options, validate_options
from weka_ordinal.io.table import Table

_TARGET_OPTIONS = ("class_order", "bins", "labels", "orderings", "unranked")


class DataSource(NamedTuple):
    """An opened source. `source` is the path that any `description` names; `options` are merged."""

    source: Any
    description: Path | None
    table: Table
    options: dict[str, Any]
    splits: Sequence[Split] | None = None


def open_source(source: Any, options: Options) -> DataSource:
    description = expand_home(source) if is_description(source) else None
    source, described = read_description(description) if description else (source, {})
    specified = validate_options(options)
    options = merge_options(described, specified)
    splits = None
    if paths := _list_fold_files(source):
        table, splits = read_folds(paths, options)
    elif "scheme" in options:
        raise InputError(t"{format_option('scheme')} applies only to a directory of splits.")
    else:
        table = open_table(source, options)
    if description:
        options = _drop_overridden_options(table, options, described, specified)
    return DataSource(source, description, table, options, splits)


def _list_fold_files(source: Any) -> list[Path]:
    if isinstance(source, list | tuple) and all(isinstance(p, str | os.PathLike) for p in source):
        return [path for path in map(Path, source) if is_fold_file(path)]
    if is_bundled(source) or not isinstance(source, str | os.PathLike):
        return []
    directory = expand_home(source)
    if not directory.is_dir():
        return []
    if not (paths := find_fold_files(directory)):
        raise InputError(
            f"{directory} is a directory with no splits named in KEEL's (iris-10-1tra.dat) or "
            "ORCA's (train_iris.0) convention. Pass the path of a file in it."
        )
    return paths


def _drop_overridden_options(
    table: Table, options: dict[str, Any], described: Options, specified: Options
) -> dict[str, Any]:
    """Drop a description's options for the columns to which `specified` gives a role or order."""
    match_name, taken = table.match_column_name, set[str | None]()
    for role in map(specified.get, ("target", "ignore", "weights", "groups", "time")):
        if isinstance(role, list | tuple):
            taken.update(map(match_name, role))
        elif isinstance(role, str | int) and str(role).lower() != "none":
            taken.add(match_name(role))
    unused = taken
    if "criteria" in specified:
        unused = taken | (set(table.names) - set(find_columns(table, specified["criteria"])))
    ordered = set(map(match_name, specified.get("order", ())))
    for name, excluded in (("criteria", taken), ("unordered", unused | ordered)):
        if name in described and name not in specified and described[name] != "all":
            options[name] = [c for c in find_columns(table, described[name]) if c not in excluded]
    if isinstance(described.get("directions"), dict) and isinstance(options["directions"], dict):
        keys = {key for key in described["directions"] if match_name(key) in unused - {None}}
        options["directions"] = {k: d for k, d in options["directions"].items() if k not in keys}
    old_target = described.get("target")
    if "target" in specified and match_name(specified["target"]) != match_name(old_target):
        options = {k: v for k, v in options.items() if k in specified or k not in _TARGET_OPTIONS}
    return options
