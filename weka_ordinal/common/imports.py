"""Imports of optional dependencies, and of user-defined classes and functions."""

import pkgutil
import runpy
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from weka_ordinal.common.errors import InputError
from weka_ordinal.common.files import expand_home

_allows_imports = ContextVar("allows_imports", default=True)


def import_extra(module: str, extra: str, feature: str) -> ModuleType:
    """Import `module`, or raise an error that names the `extra` that `feature` requires."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'{feature} needs {error.name}. In the clone, run: pip install ".[{extra}]"'
        ) from None


@contextmanager
def forbid_imports() -> Iterator[None]:
    """Make `import_object` raise inside the block, for names from a file that is not trusted."""
    with _allows_imports.set(False):
        yield


def import_object(name: str, directory: Path, noun: str) -> Any:
    """Import the object that "module:Name" or "file.py:Name", relative to `directory`, names."""
    if not _allows_imports.get():
        raise InputError(f"{name} names Python code, but only a built-in {noun} is allowed here.")
    file, _, member = name.rpartition(":")
    try:
        if file.endswith(".py"):
            return runpy.run_path(str(directory / expand_home(file)))[member]
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, KeyError, OSError, SyntaxError, ValueError) as error:
        raise InputError(
            f"Cannot load the {noun} {name}: {type(error).__name__}: {error}"
        ) from error
