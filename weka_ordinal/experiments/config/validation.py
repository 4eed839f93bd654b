"""Conversions between Python values and the entries of an experiment file."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from weka_ordinal.common.messages import Code, Command, InterfaceText, format_message
from weka_ordinal.data.loading.description import format_toml_entry
from weka_ordinal.io.instances import is_instances


def to_list(entries: Any) -> list[Any]:
    """Return the entries as a list, wrapping a single entry."""
    is_table = getattr(entries, "ndim", 1) > 1 or is_instances(entries)
    is_single = is_table or isinstance(entries, str | Mapping) or not isinstance(entries, Iterable)
    return [entries] if is_single else list(entries)


def format_with_keys(message: object) -> str:
    """Format the options in `message` as keys of an experiment file, and its code as commands."""
    return format_message(message, _format_key, format_code)


def format_code(code: Code) -> str:
    if isinstance(code, Command):
        return shlex.join(["weka-ordinal", *code.arguments])
    return code.command_line if isinstance(code, InterfaceText) else str(code)


def _format_key(name: str, value: Any) -> str:
    return f"the dataset's key {name}" if value is ... else f"`{format_toml_entry(name, value)}`"
