"""The `describe` function, which reports how each column of a table is read, and why."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_list, format_option
from weka_ordinal.common.files import (
    PathLike,
    check_output,
    expand_home,
    write_atomically,
    write_text,
)
from weka_ordinal.common.messages import Message, format_message
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.inference.ambiguities import merge_suggestions
from weka_ordinal.data.inference.level_orders import estimate_level_order
from weka_ordinal.data.loading.builder import SPECIFIED, DatasetBuilder
from weka_ordinal.data.loading.bundled import is_bundled
from weka_ordinal.data.loading.data_source import open_source
from weka_ordinal.data.loading.description import (
    CONFIRM_KEY,
    PROPOSALS_KEY,
    format_description,
    format_toml_entry,
)
from weka_ordinal.data.loading.dispatch import read_source
from weka_ordinal.data.loading.tables import open_table
from weka_ordinal.data.options import OPTION_TYPES, find_columns, merge_options
from weka_ordinal.data.targets import Capability
from weka_ordinal.display.report import KeyValueTable, Paragraph, Report, ReportTable, Section
from weka_ordinal.display.result import Result
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.io.table import AmbiguousInputError
from weka_ordinal.measures.direction_proposals import DirectionProposal, propose_directions

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_HEADINGS = ("Column", "Role", "Read as", "Why")
_ROLE_OPTIONS = {
    "group": ("groups",),
    "target": ("target", "class_order", "bins", "orderings", "unranked"),
    "time": ("date_format",),
}
_MAX_ROUNDS = 3  # resolving one ambiguity, such as the missing codes, may reveal another


class ColumnDescription(NamedTuple):
    """The role and type of one column. `levels` run from worst to best if `type` is "ordered"."""

    name: str
    role: str
    reason: str
    type: str | None = None
    levels: list[Any] | None = None
    range: tuple[float, float] | None = None
    missing: int | None = None
    missing_codes: tuple[Any, ...] = ()
    direction: Any = None


@dataclass(frozen=True, eq=False, repr=False)
class Description(Result):
    """The result of `describe`.

    Attributes
    ----------
    questions : list of InputError
        The ambiguities that `load` would raise.
    proposed : dict
        Options of `load` that resolve them. `columns` and `options` assume these.
    """

    builder: DatasetBuilder
    questions: Sequence[InputError]
    proposed: dict[str, Any]

    @property
    def notes(self) -> list[str]:
        return self.builder.notes

    @cached_property
    def columns(self) -> list[ColumnDescription]:
        """Each column's role, the reason for it, and its type."""
        return [self._describe_column(name) for name in self.builder.table.names]

    @cached_property
    def proposed_directions(self) -> dict[str, DirectionProposal]:
        """The directions that the data suggests for the columns without one, with the evidence.

        They are not among `options`: a proposal applies only once the user confirms it.
        """
        builder = self.builder
        if builder.errors or not builder.target_type.has_capability(Capability.DIRECTIONS):
            return {}
        specified = builder.directions
        names = {name for name in builder.criteria if name not in specified}
        if not names or specified.get("*", "auto") != "auto":
            return {}
        try:
            data = builder.build_dataset(Dataset).training_data
        except InputError:  # such as invalid weights, which `load` reports
            return {}
        return {name: item for name, item in propose_directions(data).items() if name in names}

    @cached_property
    def options(self) -> dict[str, Any]:
        """The options with which `load` reads the data this way, without inferring any role."""
        builder = self.builder
        options = builder.resolve_options()
        if builder.groups:
            options["groups"] = builder.groups
        if not builder.table.declared:
            options["criteria"] = builder.criteria
        order_option = builder.target_type.order_option
        if order_option and options["target"] in options.get("order", {}):
            options["order"] = dict(options["order"])
            options[order_option] = options["order"].pop(options["target"])
        if isinstance(options.get("decimal"), str):
            del options["decimal"]
        return {name: options[name] for name in OPTION_TYPES if options.get(name, {}) != {}}

    def write(self, path: PathLike) -> None:
        """Save the description to `path`, which `load` and every command accept as data."""
        path, builder = expand_home(path), self.builder
        if path.suffix.lower() != ".toml":
            raise InputError(f"A description's path must end in .toml, got {path}.")
        if not isinstance(builder.source, str | os.PathLike):
            raise InputError("A description needs a file or a directory. Save the table first.")
        check_output(path, builder.table.path, builder.description)
        preface = [
            f"How to read {builder.table.name}. Each key is an option of weka_ordinal.load, and a "
            "command's own options override it. Levels run from worst to best.",
            *(f"Unresolved: {_format_as_toml_keys(error)}" for error in builder.errors),
        ]
        source, comments = self._format_source_path(path), self._build_comments()
        options = dict(self.options)
        if proposals := self.proposed_directions:
            signs = {name: item.direction for name, item in proposals.items()}
            options |= {CONFIRM_KEY: False, PROPOSALS_KEY: signs}
            comments |= {(PROPOSALS_KEY, name): str(item) for name, item in proposals.items()}
            comments[CONFIRM_KEY] = (
                f"Review [{PROPOSALS_KEY}] below, and delete any that you would not guarantee. Set "
                "this to true to apply the rest. Under 1, the target never falls as a column rises."
            )
        text = format_description(source, options, comments, preface, self._build_drafts())
        with write_atomically(path) as temp_path:
            write_text(temp_path, text)

    def get_json_fields(self) -> dict[str, Any]:
        return {
            "name": self.builder.table.name,
            "kind": self.builder.target_type.noun,
            "rows": len(self.builder.table),
            "columns": [column._asdict() for column in self.columns],
            "questions": [*map(str, (*self.questions, *self.builder.errors))],
            "proposed": self.proposed,
            "proposed_directions": {n: x._asdict() for n, x in self.proposed_directions.items()},
            "options": self.options,
        }

    def build_report(self) -> Report:
        table = self.builder.table
        header = table.layout.header
        overview = {
            "Rows": f"{len(table):,}",
            "Task": self.builder.target_type.noun,
            "Predefined splits": self.builder.splits and str(len(self.builder.splits)),
            "Encoding": table.encoding,
            "Separated by": _SEPARATORS.get(table.delimiter or ""),
            "Decimal separator": table.delimiter and table.default_decimal_separator,
            "Header": header and f"{table.row_label} {format_list(header)}",
        }
        rows = [[c.name, c.role, _format_column_type(c), c.reason] for c in self.columns]
        for row in [row for row in rows if row[1] == "target" and row[2]][1:]:
            row[2] = "part of the same rankings"
        sections: list[Section] = [
            KeyValueTable("", {label: value for label, value in overview.items() if value}),
            ReportTable("Columns", _HEADINGS, rows, text_columns=range(4)),
            *self._build_direction_sections(),
            *(Paragraph(Message(t"To confirm: {question}")) for question in self.questions),
            *(Paragraph(Message(t"Unresolved: {error}")) for error in self.builder.errors),
        ]
        return Report(f"How {table.name} is read", sections, notes=self.notes)

    def _build_direction_sections(self) -> list[Section]:
        rows = [
            (name, f"{sign:+d}", f"{alone:+.2f}", f"{z:.1f}", f"{fixed:+.2f}", f"{fixed_z:.1f}")
            for name, (sign, alone, fixed, z, fixed_z) in self.proposed_directions.items()
        ]
        header = ("Column", "Direction", "Alone", "z", "Others fixed", "z")
        caption = Message(
            t"Each column's rank correlation with the target has the same sign alone and with the "
            t"others fixed. None applies until you set {CONFIRM_KEY} = true in a description "
            t"file, or pass it in {format_option('directions')}."
        )
        return [ReportTable("Directions to confirm", header, rows, caption)] if rows else []

    def _list_proposed_options(self, name: str) -> list[str]:
        """Return the options that have a proposed value for column `name`."""
        by_column = ("order", "unordered", "missing", "decimal")
        by_role = _ROLE_OPTIONS.get(self.builder.roles[name].name, ())
        options = [option for option in by_column if name in self.proposed.get(option, ())]
        return options + [option for option in by_role if option in self.proposed]

    def _describe_column(self, name: str) -> ColumnDescription:
        builder = self.builder
        role, reason = builder.roles[name]
        if proposed := self._list_proposed_options(name):
            reason = f"proposed: {format_list(proposed).replace('_', ' ')}"
        column, values = ColumnDescription(name, role, reason), builder.values.get(name)
        if role == "target" and builder.target:
            y, target_type, keep_mask = builder.target
            levels, n_missing = list(target_type.names) or None, int((~keep_mask).sum())
            if levels is None:
                column = column._replace(range=(y[keep_mask].min(), y[keep_mask].max()))
            return column._replace(type=target_type.column_type, levels=levels, missing=n_missing)
        if values is None:
            return column
        column = column._replace(
            missing=int(pd.isna(values).sum()),
            missing_codes=builder.get_codes(name),
            direction=builder.directions.get(name, builder.directions.get("*")),
        )
        if isinstance(values, np.ndarray):
            value_range = np.fmin.reduce(values), np.fmax.reduce(values)
            return column._replace(type="numbers", range=value_range)
        column_type = "ordered" if values.ordered else "unordered"
        return column._replace(type=column_type, levels=values.categories.tolist())

    def _format_source_path(self, description: Path) -> str:
        source = self.builder.source
        if is_bundled(source):
            return str(source)
        data, directory = expand_home(source).resolve(), description.resolve().parent
        root = directory.parent
        is_near = (data.is_relative_to(root) and root.parent != root) or data.parent == directory
        path = Path(os.path.relpath(data, directory) if is_near else data).as_posix()
        return f"./{path}" if is_bundled(path) else path

    def _build_comments(self) -> dict[Any, str]:
        comments: dict[Any, str] = {}
        for name, value in self.proposed.items():
            keys = [(name, column) for column in value] if isinstance(value, dict) else [name]
            comments |= dict.fromkeys(keys, "Proposed: check it.")
        for question in self.questions:
            if isinstance(question, AmbiguousInputError) and "class_order" in question.suggestion:
                comments["class_order"] = f"Proposed: check it. {_format_as_toml_keys(question)}"
        for name, role in (("target", "target"), ("groups", "group")):
            roles = self.builder.roles.values()
            reasons = [r.reason for r in roles if r.name == role and r.reason != SPECIFIED]
            if reasons:
                comments.setdefault(name, f"Inferred: {reasons[0]}.")
        if excluded := [f"{c.name} ({c.reason})" for c in self.columns if c.role == "carried"]:
            comments["criteria"] = f"Excluded from the features: {format_list(excluded, 100)}."
        if self._build_drafts():
            comments["order"] = (
                "A commented line lists a column's levels by increasing mean class. If that is "
                "their order, uncomment the line and remove the column from unordered."
            )
        return comments

    def _build_drafts(self) -> dict[str, Any]:
        """Return the order that the classes suggest for each text column on no known scale."""
        builder = self.builder
        if not builder.target or not (names := self.proposed.get("unordered")):
            return {}
        y = np.where(builder.target.keep_mask, builder.target.y, np.nan)
        return {"order": {name: estimate_level_order(builder.values[name], [y]) for name in names}}


def describe(source: Any, **options: Any) -> Description:
    """Show every inference that loading makes, and propose directions and missing options.

    Parameters
    ----------
    source : str, path or table
        Anything that `load` or `load_rankings` reads.
    **options
        As in `load` or `load_rankings`.

    Returns
    -------
    Description
        Print it to see the columns and the `proposed_directions`. Its `write("name.toml")` saves a
        description file.

    Examples
    --------
    >>> frame = pd.DataFrame({"history": ["good", "poor", "fair"], "grade": [3, 1, 2]})
    >>> describe(frame).proposed
    {'order': {'history': ['poor', 'fair', 'good']}}
    """
    if isinstance(source, Dataset):
        raise InputError(f"'{source.name}' is already loaded. Describe its file or table instead.")
    data_source, questions = open_source(source, options), []
    builder = read_source(data_source)
    for _ in range(_MAX_ROUNDS):
        ambiguities = [
            e for e in builder.errors if isinstance(e, AmbiguousInputError) and e.suggestion
        ]
        if not ambiguities:
            break
        questions += ambiguities
        proposed = merge_suggestions(questions)
        merged = merge_options(data_source.options, proposed)
        if "unordered" in proposed:
            specified = find_columns(data_source.table, data_source.options.get("unordered"))
            merged["unordered"] = [*specified, *proposed["unordered"]]
        table = open_table(data_source.table, {"decimal": proposed.get("decimal")})
        builder = read_source(data_source._replace(table=table, options=merged))
    return Description(builder, questions, merge_suggestions(questions))


def _format_column_type(column: ColumnDescription) -> str:
    if column.range:
        text = "numbers, {} to {}".format(*map(_format_bound, column.range))
    elif column.levels is not None:
        labels = [shorten(format_value(level), 36, placeholder="...") for level in column.levels]
        if column.type != "ordered" or any("<" in level or ">" in level for level in labels):
            text = f"{column.type}: {format_list(labels, 6)}"
        else:
            text = " < ".join(labels if len(labels) <= 12 else [*labels[:3], "...", *labels[-3:]])
    else:
        return ""
    details = [
        f"direction {column.direction}" * (column.direction is not None),
        f"{column.missing or 0:,} missing" * bool(column.missing),
        f"codes {format_list(column.missing_codes)}" * bool(column.missing_codes),
    ]
    return "; ".join(filter(None, [text, *details]))


def _format_as_toml_keys(error: InputError) -> str:
    return format_message(error, lambda k, x: k if x is ... else format_toml_entry(k, x))


def _format_bound(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:g}"
