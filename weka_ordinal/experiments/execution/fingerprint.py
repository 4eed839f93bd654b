"""A digest of a learner that changes with its parameters and its code, and with nothing else.

A pickle is unsuitable: its bytes vary between processes, and it names a class without its code.
"""

import copyreg
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_LIBRARY_DIRECTORIES: tuple[str | Path, ...] = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
    Path(__file__).parents[2],
)


class Fingerprint:
    """Computes digests of values, recursing into all that user-defined code references."""

    def __init__(self) -> None:
        self.user_modules: set[ModuleType] = set()
        # Storing the value keeps it alive, so that its id is not reused.
        self._digests: dict[int, tuple[object, str]] = {}

    def __call__(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if id(value) not in self._digests:
            self._digests[id(value)] = value, "itself"
            is_bytes = isinstance(value, bytes)
            content = value if is_bytes else repr(self._digest_parts(value)).encode()
            self._digests[id(value)] = value, hashlib.sha256(content).hexdigest()
        return self._digests[id(value)][1]

    def _digest_parts(self, value: Any) -> list[str]:
        if type(value) in (set, frozenset):
            return sorted(map(self, value))
        if type(value) in (list, tuple):
            return [*map(self, value)]
        if type(value) is dict:
            return [self(pair) for pair in value.items()]
        if isinstance(value, ModuleType | type | FunctionType):
            return self._digest_definition(value)
        if isinstance(value, CodeType):
            return [*map(self, (value.co_code, value.co_consts, value.co_names))]
        return [self(type(value)), self(_get_state(value))]

    def _digest_definition(self, value: ModuleType | type | FunctionType) -> list[str]:
        module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
        if module and (release := _identify_release(module)):
            name = getattr(value, "__qualname__", "")
            # A library's closure may wrap a user-defined function, as a score does.
            if "<locals>" in name:
                return [release, name, self(_get_closure(value))]
            return [release, name]
        if module:
            self.user_modules.add(module)
        if isinstance(value, FunctionType):
            used_globals = {
                name: value.__globals__[name]
                for name in _iter_names(value.__code__)
                if name in value.__globals__
            }
            defaults, closure = (value.__defaults__, value.__kwdefaults__), _get_closure(value)
            return [*map(self, (value.__code__, defaults, closure, _filter_members(used_globals)))]
        return [self(getattr(value, "__bases__", ())), self(_filter_members(vars(value)))]


def is_installed(file: Path) -> bool:
    """Return whether `file` belongs to Python, an installed library or this package."""
    return any(file.is_relative_to(directory) for directory in _LIBRARY_DIRECTORIES)


@cache
def _identify_release(module: ModuleType) -> str | None:
    """Return the name, version and source hash of an installed module, or None for a user's."""
    package = sys.modules.get(module.__name__.partition(".")[0])
    name = f"{module.__name__} {getattr(package, '__version__', '')}"
    if module.__name__ in sys.builtin_module_names:
        return name
    file = Path(getattr(module, "__file__", None) or "")
    if module.__name__ == "__main__" or not is_installed(file):
        return None
    source = file.read_bytes() if file.suffix == ".py" else b""
    return f"{name} {hashlib.sha256(source).hexdigest()}"


def _get_closure(function: Any) -> list[Any]:
    return [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]


def _iter_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_names(constant)


def _filter_members(members: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the interpreter's bookkeeping attributes, such as a file path or a cache."""
    return {
        name: member
        for name, member in sorted(members.items())
        if callable(member) or not name.startswith(("__", "_abc_"))
    }


def _get_state(value: Any) -> Any:
    """Return the state that pickle would save, or None for an object such as a lock."""
    if isinstance(value, property):
        return value.fget, value.fset
    if hasattr(value, "__wrapped__"):
        return value.__wrapped__
    reduce = copyreg.dispatch_table.get(type(value), lambda instance: instance.__reduce_ex__(4))
    try:
        return [list(part) if isinstance(part, Iterator) else part for part in reduce(value)]
    except Exception:
        return None
