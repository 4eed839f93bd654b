"""The description file: TOML that holds a dataset's path and its load options."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from textwrap import indent, wrap
from typing import Any

from weka_ordinal.common.errors import InputError
from weka_ordinal.common.files import expand_home
from weka_ordinal.data.loading.bundled import is_bundled
from weka_ordinal.data.options import Options, validate_options
from weka_ordinal.display.report import escape_control_characters
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.io.text import read_text

VERSION = 1
CONFIRM_KEY, PROPOSALS_KEY = "confirm_directions", "proposed_directions"
_WIDTH = 100


def is_description(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml"


def read_description(path: Path) -> tuple[str | Path, dict[str, Any]]:
    """Return the data source and the options of the description at `path`."""
    try:
        options = tomllib.loads(read_text(path).text)
        version, source = options.pop("version", VERSION), options.pop("path", None)
        if not isinstance(version, int):
            raise InputError(f"version must be an integer with no quotes, got {version!r}.")
        if version != VERSION:
            raise InputError(
                f"it is version {version!r}, and this release reads {VERSION}. Upgrade."
            )
        if not isinstance(source, str) or is_description(source):
            raise InputError('it must name its data, above any [table], as path = "loans.csv".')
        options = validate_options(_apply_confirmed_directions(options))
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(t"{path} cannot be used as a description: {error}") from None
    return source if is_bundled(source) else path.parent / expand_home(source), options


def _apply_confirmed_directions(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the proposals from `options`. If confirmed, they fill in the `directions`."""
    is_confirmed, proposals = options.pop(CONFIRM_KEY, False), options.pop(PROPOSALS_KEY, {})
    if not isinstance(is_confirmed, bool):
        raise InputError(f"{CONFIRM_KEY} must be true or false, got {is_confirmed!r}.")
    if not isinstance(proposals, Mapping):
        raise InputError(f"{PROPOSALS_KEY} must be a table of columns, got {proposals!r}.")
    specified = options.get("directions", {})
    if not (is_confirmed and proposals) or isinstance(specified, list):  # a list covers all columns
        return options
    specified = specified if isinstance(specified, Mapping) else {"*": specified}
    return options | {"directions": {**proposals, **specified}}


def format_description(
    source: str,
    options: Options,
    comments: Mapping[Any, str],
    preface: Iterable[str],
    drafts: Mapping[str, Options],
) -> str:
    """Return a description's TOML. `comments` are keyed by option name or by (option, column).

    `drafts` are table entries that are written commented out, for the user to enable.
    """
    lines = [*(line for text in preface for line in _format_comment(text)), ""]
    entries = {"version": VERSION, "path": source, **{name: {} for name in drafts}, **options}
    for name, value in sorted(entries.items(), key=lambda entry: isinstance(entry[1], Mapping)):
        if not isinstance(value, Mapping):
            lines += [*_format_comment(comments.get(name, "")), format_toml_entry(name, value)]
            continue
        lines += ["", f"[{name}]"]
        for key, entry in value.items():
            lines += _format_comment(comments.get((name, key), ""))
            lines.append(format_toml_entry(key, entry))
        lines += _format_comment(comments.get(name, ""))
        lines += [indent(format_toml_entry(*item), "# ") for item in drafts.get(name, {}).items()]
    return "\n".join(lines) + "\n"


def _format_comment(text: str) -> list[str]:
    lines = wrap(escape_control_characters(text), _WIDTH - 2, break_on_hyphens=False)
    return [f"# {line}" for line in lines]


def format_toml_entry(key: Any, value: Any) -> str:
    """Return `key = value` in TOML. A list too long for one line has one item per line."""
    import tomlkit  # only writing needs it, and every command imports this module

    item = _make_toml_item(value)
    if isinstance(value, list | tuple):
        item.multiline(len(f"{key} = {item.as_string()}") > _WIDTH)
    return tomlkit.dumps({str(key): item}).rstrip("\n")


def _make_toml_item(value: Any) -> Any:
    import tomlkit

    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({str(key): _make_toml_item(entry) for key, entry in value.items()})
        return table
    if isinstance(value, list | tuple):
        return tomlkit.item([*map(_make_toml_item, value)])
    return tomlkit.item(value if isinstance(value, str | int | float) else format_value(value))
