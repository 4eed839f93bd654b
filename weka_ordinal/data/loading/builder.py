"""The builder that infers each column's role and values, and collects the errors."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_list, format_option
from weka_ordinal.common.messages import Command, InferredGroupsNote, Message
from weka_ordinal.data.dataset import Dataset, Split
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.inference.ambiguities import (
    check_numbered_levels,
    combine_errors,
    find_code_ambiguities,
    make_order_ambiguity,
)
from weka_ordinal.data.inference.columns import (
    merge_file_directions,
    read_code_numbers,
    read_column,
    read_weights,
    validate_directions,
)
from weka_ordinal.data.inference.roles import IDENTIFIERS, find_exclusion_reason
from weka_ordinal.data.loading.data_source import DataSource
from weka_ordinal.data.loading.grouping import (
    assign_groups_and_time,
    find_group_column,
    find_named_column,
    read_groups,
    read_row_times,
)
from weka_ordinal.data.options import (
    check_options_apply,
    find_columns,
    get_missing_codes,
    key_by_column,
    parse_missing_codes,
    validate_orders,
)
from weka_ordinal.data.parsers import ColumnParser
from weka_ordinal.data.targets import TARGET_TYPES, Capability, TargetType
from weka_ordinal.io.columns import is_declared_unordered, read_number_levels
from weka_ordinal.io.number_columns import read_numbers
from weka_ordinal.io.table import WEIGHT_COLUMN, AmbiguousInputError

SPECIFIED = "as stated"


class Role(NamedTuple):
    """A column's role, with its reason: target, criterion, group, time, weights or carried."""

    name: str
    reason: str = SPECIFIED


class ParsedTarget(NamedTuple):
    """The target `y` of every row of the table, and the mask of the rows that are used."""

    y: np.ndarray
    target_type: TargetType
    keep_mask: np.ndarray


class DatasetBuilder:
    """The state of one load. A target type's loader sets `target`, then calls `read_features`.

    `inferred_options` repeat the inferences. `warning` is appended to the message of the `errors`.
    """

    def __init__(self, data_source: DataSource, target_name: str) -> None:
        check_options_apply(data_source.options, target_name)
        self.source, self.description, table, self.options, self.splits = data_source
        if not len(table):
            raise InputError(f"{table.source} has no rows.")
        user_orders = validate_orders(table, self.options.get("order"))
        self.orders = {**table.declared_options.get("order", {}), **user_orders}
        self.table = replace(table, orders=self.orders)
        self.target_type, self.notes = TARGET_TYPES[target_name], list(table.notes)
        self.errors: list[InputError] = []
        self.warning = ""
        self.inferred_options: dict[str, Any] = {}
        self.target: ParsedTarget | None = None
        self.values: dict[str, Any] = {}
        self.parsers: dict[str, ColumnParser] = {}
        self.criteria: list[str] = []
        self.directions: dict[str, Any] = {}
        self._user_directions: dict[str, Any] = {}
        self._columns_to_check: dict[str, Any] = {}
        self._exclusions: dict[str, str] = {}
        self.get_exclusion_reason = cache(partial(find_exclusion_reason, self.table))
        options = self.options
        self.roles = dict.fromkeys(find_columns(table, options.get("ignore")), Role("carried"))
        if (weights := options.get("weights")) is not None:
            self.roles[table.find_column(weights)] = Role("weights")
        elif (weights := table.match_column_name(WEIGHT_COLUMN)) and weights not in self.roles:
            self.roles[weights] = Role("weights", "by its name")
        self.groups = find_named_column(table, options.get("groups"))
        self.time = find_named_column(table, options.get("time"))
        for name, role in ((self.groups, "group"), (self.time, "time")):
            if name:
                self.roles[name] = Role(role)
        missing = key_by_column(table, options.get("missing"))
        self._codes = {name: parse_missing_codes(codes) for name, codes in missing.items()}

    def list_columns(self, role: str) -> list[str]:
        return [name for name in self.table.names if self.roles.get(name, ("",))[0] == role]

    @property
    def unassigned(self) -> list[str]:
        return [name for name in self.table.names if name not in self.roles]

    @contextmanager
    def collect_errors(self) -> Iterator[None]:
        """Append an InputError to `errors` and continue, so that one message reports them all."""
        try:
            yield
        except InputError as error:
            self.errors.append(error)

    def assign_target(self, names: Sequence[str], reason: str) -> None:
        for name in names:
            if name in (self.groups, self.time):
                raise InputError(f"'{name}' cannot be the target and the {self.roles[name].name}.")
            self.roles[name] = Role("target", reason)

    def get_codes(self, name: str) -> tuple[Any, ...]:
        """Return a column's missing codes: the file's, those for all columns, and its own."""
        declared = self.table.declared_options.get("missing", {}).get(name, ())
        declared = () if name in self._codes else declared
        codes = dict.fromkeys([*get_missing_codes(self._codes, name), *declared])
        return tuple(code for code in codes if code not in self.orders.get(name, ()))

    def schedule_code_check(self, name: str, values: Any) -> None:
        """Check for levels that resemble numbers now, and later for undeclared missing codes."""
        if isinstance(values, np.ndarray):
            check_numbered_levels(self.table, name, values)
        if not (self._codes.keys() & {name, "*"} or name in self.orders or self.table.declared):
            self._columns_to_check[name] = values

    def read_features(self) -> None:
        """Choose and read the criteria, the groups and the times."""
        directions, unordered = self.options.get("directions"), self.options.get("unordered")
        directed = key_by_column(self.table, directions) if isinstance(directions, Mapping) else {}
        unordered = find_columns(self.table, None if unordered == "all" else unordered)
        if both := [name for name in unordered if name in self.orders]:
            raise InputError(t"'{both[0]}' has an {format_option('order')} but is unordered.")
        self.criteria = self._choose_criteria([*directed, *unordered])
        for name in self.criteria:
            is_nominal = is_declared_unordered(self.table, name)
            is_nominal &= name not in directed and name not in self.orders
            with self.collect_errors():
                self.values[name] = self._read_criterion(name, is_nominal or name in unordered)
        self._infer_groups([*directed, *unordered, *self.orders])
        self._note_exclusions()
        self.errors += find_code_ambiguities(self.table, self._columns_to_check, not self._codes)
        if self.target_type.has_capability(Capability.DIRECTIONS):
            self._resolve_directions(unordered)
        if self.time:
            rows = np.flatnonzero(self.target.keep_mask if self.target else ())
            with self.collect_errors():
                self._times = read_row_times(self.table, self.time, rows, self.options)

    def build_dataset[DatasetT: Dataset](self, dataset_type: type[DatasetT]) -> DatasetT:
        """Return the dataset, or raise one InputError that lists all the `errors`."""
        if self.errors or self.target is None:
            raise combine_errors(self.table.source, self.errors, self.warning, self._format_hint())
        y, target_type, mask = self.target
        table, rows, targets = self.table, np.flatnonzero(mask), self.list_columns("target")
        X = pd.DataFrame(self.values, copy=False)
        if weight_column := next(iter(self.list_columns("weights")), None):
            weights = read_numbers(table, weight_column)
            self.parsers[weight_column] = ColumnParser.from_column(table, weight_column, weights)
        code_numbers, missing_codes = {}, {}
        for name, values in self.values.items():
            self.parsers[name] = ColumnParser.from_column(table, name, values)
            codes = self.get_codes(name)
            if (numbers := read_code_numbers(table, name, codes, values)).any():
                code_numbers[name] = numbers[mask]
            if codes and (isinstance(values, np.ndarray) or name in code_numbers):
                missing_codes[name] = codes
        data = dataset_type(
            X=X if mask.all() else X[mask],
            y=y if mask.all() else y[mask],
            target_type=target_type,
            weights=read_weights(table, weight_column, mask),
            name=table.name,
            target=format_list(self.inferred_options.get("labels", targets)),
            directions=self._get_dataset_directions(),
            missing_codes=missing_codes,
            code_numbers=code_numbers,
            parsers=self.parsers,
            groups=read_groups(table, self.groups, rows) if self.groups else None,
            group_column=self.groups,
            time=self._times if self.time else None,
            time_column=self.time,
            table=replace(table, outputs=tuple(targets)) if target_type.is_multi_output else table,
            options=self.resolve_options(),
            notes=tuple(self.notes),
        )
        groups = None if self.groups else _filter_rows(self.options.get("groups"), mask)
        time = None if self.time else _filter_rows(self.options.get("time"), mask)
        data = assign_groups_and_time(data, groups, time)
        return replace(data, splits=self._filter_splits(mask)) if self.splits else data

    def resolve_options(self) -> dict[str, Any]:
        """Return the options and the target as built-in types, with the table's column names."""
        table, options = self.table, dict(self.options)
        for name in options.keys() & {"criteria", "ignore", "unordered", "labels"}:
            if (name, options[name]) != ("unordered", "all"):
                options[name] = find_columns(table, options[name])
        for name, column in (("groups", self.groups), ("time", self.time)):
            value = options.pop(name, None)
            options |= {name: column or value} if column or isinstance(value, str) else {}
        for name in options.keys() & {"header", "skip"}:
            options[name] = list(getattr(table.layout, name)) or "none"
        options.update(("weights", name) for name in self.list_columns("weights"))
        codes = {name: list(codes) for name, codes in self._codes.items()}
        codes |= {
            name: list(self.get_codes(name)) for name in table.declared_options.get("missing", {})
        }
        options |= {"order": self.orders, "missing": codes, "directions": self._user_directions}
        options["decimal"] = dict(table.decimal_separators)
        options = {name: value for name, value in options.items() if value != {}}
        if "decimal" not in options and table.decimal and table.delimiter not in (",", None):
            options["decimal"] = table.decimal
        options.pop("class_order", None)
        return options | self.inferred_options

    def _get_dataset_directions(self) -> Directions:
        if set(self.directions) != {"*"}:
            return self.directions
        sign = self.directions["*"]
        return sign if sign == "auto" else dict.fromkeys(self.criteria, sign)

    def _format_hint(self) -> str:
        """Return the hint on saving the options in a description file."""
        if self.description:
            return f"These options can be saved in {self.description}."
        if not isinstance(self.source, str | os.PathLike):
            return "`describe` shows how each column is read."
        source, output = str(self.source), self.table.name + ".toml"
        code = f"describe({source!r}).write({output!r})"
        command = Command(code, ("describe", source, "-o", output))
        return Message(t"Or save the proposals as a description, to edit and load: {command}")

    def _choose_criteria(self, required: list[str]) -> list[str]:
        """Assign the remaining roles and return the criteria, which include all of `required`."""
        table = self.table
        split_names = [name for name in (self.groups, self.time) if name]
        if (specified := self.options.get("criteria")) is not None:
            criteria = find_columns(table, specified)
            if taken := [n for n in criteria if n in self.roles and n not in split_names]:
                raise InputError(f"'{taken[0]}' cannot be a criterion: it has another role.")
            self.roles |= dict.fromkeys(set(self.unassigned) - set(criteria), Role("carried"))
        else:
            protected, inputs = {*required, *self.orders}, set(table.inputs or table.names)
            for name in [name for name in self.unassigned if name not in protected]:
                if name not in inputs:
                    self.roles[name] = Role("carried", "as the file says")
                elif reason := self.get_exclusion_reason(name):
                    self._exclusions[name], self.roles[name] = reason, Role("carried", reason)
            dual_use = [name for name in split_names if name in required]
            criteria = [name for name in table.names if name not in self.roles or name in dual_use]
        self.roles |= dict.fromkeys(set(criteria) - set(split_names), Role("criterion", ""))
        return criteria

    def _note_exclusions(self) -> None:
        reasons = format_list(
            f"'{n}' ({why})" for n, why in self._exclusions.items() if n != self.groups
        )
        option = format_option("criteria")
        note = Message(t"Excluded from the features: {reasons}. To use one, list it in {option}.")
        self.notes += [note] * bool(reasons)
        if not self.criteria:
            problem = f"{self.table.source} has no column to learn from."
            self.errors.append(InputError(problem + (" " + note) * bool(reasons)))

    def _infer_groups(self, specified: list[str]) -> None:
        """Group by a repeating identifier, or ask. A file with declarations keeps Weka's folds."""
        may_group = (groups := self.options.get("groups")) is None
        if self.table.declared or self.groups or not (may_group or isinstance(groups, str)):
            return
        reasons = {name: self.get_exclusion_reason(name) for name in self.list_columns("carried")}
        names = [] if "criteria" in self.options else [n for n in self.values if n not in specified]
        y = np.full(len(self.table), np.nan)
        if self.target:
            y = np.where(self.target.keep_mask, self.target.y.T, np.nan).T
        if not (identifier := find_group_column(self.table, reasons, names, self.values, y)):
            return
        name, no_groups = identifier.name, format_option("groups", "none")
        if identifier.is_certain and len(self.criteria) > (name in self.criteria):
            self.criteria = [other for other in self.criteria if other != name]
            self.values.pop(name, None)
            self._columns_to_check.pop(name, None)
            if name in names:
                self._exclusions[name], self.roles[name] = IDENTIFIERS, Role("carried", IDENTIFIERS)
            if may_group:
                self.groups, self.roles[name] = name, Role("group", "identifiers that repeat")
                note = InferredGroupsNote(
                    t"Rows with the same '{name}' form a group, and stay on one side of every "
                    t"split. To split them as Weka would, use {no_groups}."
                )
                self.notes.append(note)
        elif may_group and len(self.criteria) > 1:
            self.values.pop(name, None)  # Its order matters only if it is a criterion.
            message = (
                t"Does '{name}' identify entities with several rows each? If so, keep their rows "
                t"together with {format_option('groups', name)}; if not, use {no_groups}."
            )
            self.errors.append(AmbiguousInputError(message, {"groups": name}))

    def _read_criterion(self, name: str, unordered: bool) -> Any:
        values = read_column(self.table, name, self.orders.get(name), self.get_codes(name))
        if isinstance(values, np.ndarray) and unordered:
            return read_number_levels(self.table, name, values)
        self.schedule_code_check(name, values)
        # Without directions no learner uses an order, and an ARFF header specifies none.
        uses_order = self.target_type.has_capability(Capability.DIRECTIONS)
        declared = not uses_order and name in self.table.declared.keys() - self.orders
        is_levels = isinstance(values, pd.Categorical)
        return values.as_unordered() if is_levels and (unordered or declared) else values

    def _resolve_directions(self, unordered: list[str]) -> None:
        """Give direction 0 to each unordered column, and record an error for other text."""
        table, criteria, (target,) = self.table, self.criteria, self.list_columns("target")
        specified = validate_directions(table, self.options.get("directions"), criteria, target)
        self.directions = directions = merge_file_directions(specified, table, criteria, target)
        self._user_directions, ambiguous = specified, {}
        for name, values in self.values.items():
            if not isinstance(values, pd.Categorical) or values.ordered:
                continue
            is_unordered = self.options.get("unordered") == "all" or name in unordered
            if directions.get(name, 0 if is_unordered else directions.get("*")) == 0:
                directions[name] = 0
            elif name not in directions and is_declared_unordered(table, name):
                directions[name] = 0
                self.notes.append(f"'{name}' is an unordered Categorical, so it is unconstrained.")
            elif len(values.categories) < 2:
                self.values[name] = values.as_ordered()
            elif self.options.get("need_order", True):
                ambiguous[name] = values
        if ambiguous:
            self.errors.append(make_order_ambiguity(ambiguous))

    def _filter_splits(self, mask: np.ndarray) -> list[Split]:
        indices = mask.cumsum() - 1
        splits = [(indices[a[mask[a]]], indices[b[mask[b]]]) for a, b in self.splits or ()]
        if empty := [number for number, pair in enumerate(splits, 1) if not all(map(len, pair))]:
            raise InputError(f"In split {empty[0]} of {self.table.name}, one side has no class.")
        return splits


def _filter_rows(value: Any, keep_mask: np.ndarray) -> Any:
    """Apply `keep_mask` to `value` if it has one entry per row of the table."""
    by_row = value is not None and not isinstance(value, str) and len(value) == len(keep_mask)
    return pd.Series(value).array[keep_mask] if by_row else value
