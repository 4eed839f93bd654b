"""The declaration of every load option.

The loaders' signatures, the command-line flags, the keys of description and experiment files and
the type check derive from it. The command line imports it at startup, so it imports no library.
"""

import csv
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, NamedTuple, TypedDict, get_args, get_type_hints

from weka_ordinal.common.errors import InputError, format_option

Column = str | int | None
"""A column's name or index."""
Columns = Column | Iterable[str | int]
Codes = float | str | Iterable[float | str]
Lines = int | Iterable[int] | str | None
Separators = str | Mapping[Any, str] | None

_DIRECTIONS = {"1": 1, "+1": 1, "+": 1, "-1": -1, "-": -1, "0": 0, "auto": "auto"}


class CliFlag(NamedTuple):
    """The command-line flag of an option. `negation` names a boolean option's False flag."""

    metavar: str
    help: str
    repeatable: bool = False
    negation: str = ""


class TableOptions(TypedDict, total=False):
    """The options of `read_table`, which every loader also takes."""

    sheet: Annotated[Column, CliFlag("NAME", "The sheet of a workbook.")]
    header: Annotated[Lines, CliFlag("N,...|none", "The header line, counted from 1.")]
    skip: Annotated[Lines, CliFlag("N,M-N,...|none", "Lines that hold no data.")]
    decimal: Annotated[Separators, CliFlag("[COL=]MARK", "The decimal separator, . or ,", True)]
    encoding: Annotated[str | None, CliFlag("NAME", "A text file's encoding, as cp1250.")]


class _CommonOptions(TypedDict, total=False):
    target: Annotated[Column, CliFlag("COL", "The column to predict.")]
    order: Annotated[
        Mapping[Any, Iterable[Any]] | None,
        CliFlag("COL=a,b,c", "A column's levels, worst first. Repeatable.", True),
    ]
    unordered: Annotated[Columns, CliFlag("COL,...|all", "Columns with unordered levels.", True)]
    criteria: Annotated[Columns, CliFlag("COL,...", "Use only these columns.", True)]
    ignore: Annotated[Columns, CliFlag("COL,...", "Exclude these columns.", True)]
    weights: Annotated[Column, CliFlag("COL", "The column of row weights.")]
    missing: Annotated[
        Codes | Mapping[Any, Codes] | None,
        CliFlag("[COL=]x,y,...", "Codes for a missing value, or none. Repeatable.", True),
    ]
    groups: Annotated[
        Column | Iterable[Any],
        CliFlag("COL|none", "Keep rows with the same value on one side of each split."),
    ]
    time: Annotated[Column | Iterable[Any], CliFlag("COL", "Train on earlier rows, test on later.")]
    date_format: Annotated[str | None, CliFlag("FORMAT", "The time column's format, as %d/%m/%Y.")]
    scheme: Annotated[str | int | None, CliFlag("NAME", "Which of a directory's splits to use.")]


class ClassOptions(_CommonOptions, TableOptions, total=False):
    """The options of `load`."""

    class_order: Annotated[Iterable[Any] | None, CliFlag("a,b,c", "The classes, worst first.")]
    directions: Annotated[
        float | str | Mapping[Any, Any] | Iterable[Any] | None,
        CliFlag("COL=SIGN,...", "+1, -1, 0 (unconstrained) or auto. Omit COL= for the rest.", True),
    ]
    bins: Annotated[
        float | Iterable[float] | None,
        CliFlag("N|x,y,...", "Bin a numeric target into N classes, or at these thresholds."),
    ]
    continuous: Annotated[
        bool | None, CliFlag("", "Predict a numeric target's values.", negation="discrete")
    ]
    need_order: bool | None


class RankingOptions(_CommonOptions, TableOptions, total=False):
    """The options of `load_rankings`."""

    labels: Annotated[Columns, CliFlag("COL,...", "For rankings: the columns of positions.", True)]
    orderings: Annotated[
        bool | None,
        CliFlag("", "For rankings: those columns list labels, or not.", negation="positions"),
    ]
    unranked: Annotated[
        str | None, CliFlag("last|unknown", "For rankings: what a label's omission means.")
    ]


class LoadOptions(ClassOptions, RankingOptions):
    """The options of a function or command that loads any target type."""


def get_flags() -> dict[str, CliFlag]:
    """Return the flag of each option that the command line offers, by option name."""
    hints = get_type_hints(LoadOptions, include_extras=True)
    return {key: flag for key, hint in hints.items() for flag in getattr(hint, "__metadata__", ())}


def expand_options[Loader: Callable[..., Any]](loader: Loader) -> Loader:
    """Make `help` and `inspect.signature` list each key of `**options: Unpack[...]`."""
    signature = inspect.signature(loader)
    *parameters, options = signature.parameters.values()
    parameters += [
        inspect.Parameter(name, options.KEYWORD_ONLY, default=None, annotation=hint)
        for name, hint in get_type_hints(get_args(options.annotation)[0]).items()
    ]
    loader.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return loader


def split_items(*texts: str) -> list[str]:
    """Split `texts` at commas. An item that contains a comma must be in double quotes."""
    rows = csv.reader([" ".join(text.splitlines()) for text in texts], skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]


def parse_directions_text(texts: list[str]) -> Any:
    """Parse directions as the command line and Weka take them: "debt=-1,*=auto"."""
    directions: dict[str, Any] = {}
    for item in split_items(*texts):
        name, _, sign = (part.strip() for part in item.rpartition("="))
        if sign.lower() not in _DIRECTIONS:
            example = format_option("directions", {"debt": -1})
            raise InputError(t"'{item}' is not a direction. Use +1, -1, 0 or auto: {example}.")
        if directions.setdefault(name or "*", direction := _DIRECTIONS[sign.lower()]) != direction:
            columns = f"'{name}'" if name.strip("*") else "the unnamed columns"
            example = format_option("directions", {"income": 1, "debt": -1})
            raise InputError(t"Two directions are given for {columns}. Give one each: {example}.")
    return directions["*"] if list(directions) == ["*"] else directions
