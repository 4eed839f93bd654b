"""Arguments and options that are shared by several commands."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from weka_ordinal.common.errors import InputError
from weka_ordinal.data.load_options import CliFlag, get_flags, parse_directions_text, split_items

if TYPE_CHECKING:
    from weka_ordinal.data.dataset import Dataset

_DATA_HELP = "A data file, its description (.toml), a directory of splits, or a bundled dataset."
Data = Annotated[str, Argument(metavar="DATA", help=_DATA_HELP)]
Seed = Annotated[int, Option(help="Random seed of the folds, as in Weka.")]
Folds = Annotated[int | None, Option(help="Number of folds; 10 by default.")]
Coverage = Annotated[
    float | None,
    Option(metavar="FRACTION", help="Also predict a range with this coverage, such as 0.9."),
]
PerClass = Annotated[
    bool, Option("--per-class", help="Make --coverage hold within each true class.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Also write a self-contained HTML report.")
]


def _make_parameter(name: str, flag: CliFlag) -> inspect.Parameter:
    """Return the parameter from which Typer builds the flag of the load option `name`."""
    annotation: Any
    if flag.negation:
        names = f"--{name}/--{flag.negation}".replace("_", "-")
        annotation = Annotated[bool | None, Option(names, help=flag.help)]
    else:
        option = Option(metavar=flag.metavar, help=flag.help, show_default=False)
        annotation = Annotated[(list[str] if flag.repeatable else str) | None, option]
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=None, annotation=annotation)


class DataOptions:
    """Parses the flags of the load options into `keywords`, which the loaders take."""

    __signature__ = inspect.Signature([_make_parameter(*item) for item in get_flags().items()])

    def __init__(self, **arguments: Any) -> None:
        self.keywords: dict[str, Any] = {
            name: _PARSERS.get(name, _parse_default)(argument)
            for name, argument in arguments.items()
            if argument or argument is False
        }

    def load(self, source: str) -> Dataset:
        from weka_ordinal.data.loading.classes import load_class_dataset

        return load_class_dataset(source, self.keywords)


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Expose each `DataOptions` or dataclass parameter of `command` to Typer as its options."""
    parameters = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if parameter.annotation is DataOptions or is_dataclass(parameter.annotation)
    }
    members = {name: inspect.signature(cls).parameters for name, cls in groups.items()}

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        for name, cls in groups.items():
            arguments[name] = cls(**{key: arguments.pop(key) for key in members[name]})
        command(**arguments)

    expanded = [p for name, p in parameters.items() if name not in groups]
    expanded += [p for group in members.values() for p in group.values()]
    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in expanded])
    run_command.__signature__ = signature  # type: ignore[attr-defined]
    run_command.__annotations__ = {p.name: p.annotation for p in expanded}
    return run_command


def _split_column_prefix(text: str) -> tuple[str, str]:
    """Split "COLUMN=VALUE". The column is "" without "=", and must be quoted if it contains "="."""
    match = re.fullmatch(r'\s*(?:"((?:[^"]|"")*)"\s*|([^=]*))=(.*)', text, re.DOTALL)
    if match is None:
        return "", text
    return match[2].strip() if match[1] is None else match[1].replace('""', '"'), match[3]


def _parse_missing(texts: list[str]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for name, values in map(_split_column_prefix, texts):
        codes.setdefault(name or "*", []).extend([] if values == "none" else split_items(values))
    return codes


def _parse_decimal(texts: list[str]) -> dict[str, str]:
    return {name or "*": separator.strip() for name, separator in map(_split_column_prefix, texts)}


def _parse_lines(text: str) -> list[int]:
    spans = [re.fullmatch(r"(\d{1,7})(?:-(\d{1,7}))?", item) for item in split_items(text)]
    is_valid = all(span and int(span[1]) <= int(span[2] or span[1]) for span in spans)
    if text != "none" and not is_valid:
        raise InputError(f"--header and --skip take lines, as 3 or 2,5-7, or none, not {text}.")
    return [n for span in spans if span for n in range(int(span[1]), int(span[2] or span[1]) + 1)]


def _parse_order(texts: list[str]) -> dict[str, list[str]]:
    order = {}
    for text in texts:
        name, levels = _split_column_prefix(text)
        if not name or not levels:
            raise InputError(f'--order takes a column and its levels, as "risk=high,low": {text}')
        order[name] = split_items(levels)
    return order


def _parse_bins(text: str) -> int | list[float]:
    try:
        return int(text) if text.isdecimal() else [float(cut) for cut in split_items(text)]
    except ValueError:
        raise InputError(f"--bins takes a count, or values such as 10,20,30, not {text}.") from None


def _parse_default(argument: str | bool | list[str]) -> Any:
    return split_items(*argument) if isinstance(argument, list) else argument


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "order": _parse_order,
    "class_order": split_items,
    "directions": parse_directions_text,
    "bins": _parse_bins,
    "unordered": lambda texts: "all" if texts == ["all"] else split_items(*texts),
    "missing": _parse_missing,
    "decimal": _parse_decimal,
    "header": _parse_lines,
    "skip": _parse_lines,
}


@dataclass(frozen=True)
class ProtocolOptions:
    """The options that define an evaluation protocol."""

    folds: Folds = None
    seed: Seed = 1
    repeats: Annotated[int, Option(help="Number of repeats, with consecutive seeds.")] = 1
    split: Annotated[
        float | None, Option(metavar="PERCENT", help="Train on this percentage, as in Weka.")
    ] = None
    test: Annotated[
        str | None, Option(metavar="FILE", help="Train on all of DATA, and test on this file.")
    ] = None
    label_noise: Annotated[
        float, Option(metavar="FRACTION", help="Corrupt this fraction of the training labels.")
    ] = 0.0
    noise_type: Annotated[
        str,
        Option(metavar="uniform|adjacent", help="Replace a class by any other, or a neighbour."),
    ] = "uniform"
    drop_labels: Annotated[
        float, Option(metavar="FRACTION", help="Delete this fraction of the training labels.")
    ] = 0.0
    jobs: Annotated[int, Option(help="Folds to run in parallel; -1 for one per core.")] = 1

    def run(self, learner: Any, data: Any, **options: Any) -> Any:
        from weka_ordinal.evaluation.cross_validation import cross_validate, evaluate

        names = "seed", "label_noise", "noise_type", "drop_labels"
        options |= {name: getattr(self, name) for name in names}
        if self.test is None:
            options |= {"repeats": self.repeats, "split": self.split, "n_jobs": self.jobs}
            return cross_validate(learner, data, self.folds, **options)
        if (self.folds, self.split, self.repeats) != (None, None, 1):
            raise InputError("--test cannot be combined with --folds, --split or --repeats.")
        return evaluate(learner, data, self.test, **options)
