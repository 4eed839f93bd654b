"""Saving and loading a tree of `@stored` classes, as JSON values and one buffer of numbers.

Strings, integers, finite floats, booleans and None are stored as themselves, and a tuple as a JSON
list. Every other value is an object whose single key names its type. External objects (Weka models
and other libraries' estimators) are separate archive members, and loading them requires `trust`.
"""

import math
import struct
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, WekaOrdinalError, format_option
from weka_ordinal.common.files import PathLike
from weka_ordinal.common.messages import Message, Option
from weka_ordinal.common.serializable import STORED_TYPES
from weka_ordinal.model.serialization.archive import (
    MALFORMED_ERRORS,
    Archive,
    decode_archive,
    encode_archive,
    make_damaged_error,
    read_archive,
    write_archive,
)
from weka_ordinal.model.serialization.migration import migrate_node
from weka_ordinal.model.serialization.schema import (
    UnknownTypeError,
    build_instance,
    get_stored_fields,
)
from weka_ordinal.model.serialization.skops_file import dump_estimator, load_estimator
from weka_ordinal.model.serialization.validation import ConstraintError, validate_tree

_DTYPE_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
_NUMBER_TYPES = {name: np.dtype(name).newbyteorder("<") for name in _DTYPE_NAMES.split()}
_NUMBERS, _ALIGNMENT = "numbers.bin", 64


def save_tree(tree: Any, path: PathLike) -> None:
    write_archive(_build_archive(tree), path)


def load_tree(path: PathLike, trust: bool) -> Any:
    return _build_tree(read_archive(path), path, trust is True, trust is True)


def encode_tree(tree: Any, name: str) -> bytes:
    """Return the bytes that `save_tree` writes. Errors call them `name`."""
    return encode_archive(_build_archive(tree), name)


def decode_tree(content: bytes, name: str, *, trust_weka: bool) -> Any:
    """The inverse of `encode_tree`. It never loads another library's estimator."""
    return _build_tree(decode_archive(content, name), name, trust_weka, False)


def _build_archive(tree: Any) -> Archive:
    validate_tree(tree)  # a file that could not be loaded is never written
    members: dict[str, bytes] = {}
    writer = TreeWriter(partial(_dump_external, members))
    model, prefix_bytes = writer.write(tree), b""
    if len(members) == 1 and (name := next(iter(members))).endswith(".model"):
        prefix_bytes = members.pop(name)
    return Archive(model, {_NUMBERS: bytes(writer.numbers), **members}, prefix_bytes)


def _build_tree(archive: Archive, path: PathLike, trust_weka: bool, trust_skops: bool) -> Any:
    def load_external(reference: dict[str, Any]) -> Any:
        content = archive.members.get(reference["member"], archive.prefix_bytes)
        is_weka = reference["member"].endswith(".model")
        if not (trust_weka if is_weka else trust_skops):
            source = "a Weka model" if is_weka else f"another library's {reference['name']}"
            raise InputError(
                t"{path} holds {source}, and loading that can run code. "
                t"If you trust whoever made the file, load it with {format_option('trust', True)}."
            )
        if not is_weka:
            return load_estimator(content, path, archive.version)
        from weka_ordinal.bridge.predictor import JavaModel

        return JavaModel.from_bytes(content, tuple(reference["packages"]))

    try:
        reader = TreeReader(archive.members[_NUMBERS], load_external, archive.version)
        validate_tree(tree := reader.read(archive.model))
        return tree
    except WekaOrdinalError:
        raise
    except ConstraintError as error:
        raise InputError(t"{make_damaged_error(path)} In it, {error}.") from error
    except UnknownTypeError as error:
        raise InputError(
            f"{path} holds the type '{error}' in a form that this release does not know, so it "
            "comes from a newer one. Upgrade weka-ordinal."
        ) from None
    except MALFORMED_ERRORS as error:
        raise make_damaged_error(path) from error


def _dump_external(members: dict[str, bytes], value: Any) -> dict[str, Any]:
    """Add a Weka model or an external estimator to `members`, and return a reference to it."""
    from weka_ordinal.bridge.predictor import JavaModel

    reference: dict[str, Any] = {"name": type(value).__name__}
    if isinstance(value, JavaModel):
        suffix, content = "model", value.to_bytes()
        reference["packages"] = list(value.packages)
    elif hasattr(value, "fit"):
        suffix, content = "skops", dump_estimator(value)
    else:
        raise InputError(
            f"The model cannot be saved, since it holds {value!r:.60}. "
            "Levels and classes must be text or numbers."
        )
    reference["member"] = f"{len(members) + 1}.{suffix}"
    members[reference["member"]] = content
    return reference


class TreeWriter:
    """Converts values to JSON, appending arrays to `numbers`. Other objects are external."""

    def __init__(self, write_external: Callable[[Any], Any]) -> None:
        self.numbers = bytearray()
        self._write_external = write_external
        self._names = {cls: name for name, cls in STORED_TYPES.items()}
        self._written: dict[int, tuple[np.ndarray, Any]] = {}

    def write(self, value: Any) -> Any:
        if name := self._names.get(type(value)):
            fields = get_stored_fields(name, value)
            return {"part": [name, {key: self.write(field) for key, field in fields.items()}]}
        if isinstance(value, np.ndarray):
            return self._write_array(value)
        if isinstance(value, np.generic) and value.dtype.name in _NUMBER_TYPES:
            return {"scalar": [value.dtype.name, self.write(value.item())]}
        if isinstance(value, float) and not math.isfinite(value):
            return {"bits": struct.pack(">d", value).hex()}
        if isinstance(value, Message) and any(isinstance(part, Option) for part in value.parts):
            return {"message": [self._write_message_part(part) for part in value.parts]}
        if value is None or isinstance(value, str | int | float):
            return value
        if type(value) in (tuple, list):
            items = [self.write(item) for item in value]
            return items if isinstance(value, tuple) else {"list": items}
        if isinstance(value, pd.Interval):  # the levels that pandas.cut makes
            return {"interval": self.write((value.left, value.right, value.closed))}
        if isinstance(value, Mapping):
            return {"dict": [[self.write(key), self.write(item)] for key, item in value.items()]}
        return {"other": self._write_external(value)}

    def _write_message_part(self, part: object) -> Any:
        """Text is a string, and an option is [name] or [name, value]."""
        if not isinstance(part, Option):
            return str(part)
        return self.write((part.name,) if part.value is ... else tuple(part))

    def _write_array(self, array: np.ndarray) -> Any:
        if array.dtype.name not in _NUMBER_TYPES:
            return {"objects": [list(array.shape), [self.write(x) for x in array.ravel().tolist()]]}
        if id(array) not in self._written:
            order: Any = "F" if np.isfortran(array) else "C"
            self.numbers += bytes(-len(self.numbers) % _ALIGNMENT)
            node = {"array": [array.dtype.name, list(array.shape), order, len(self.numbers)]}
            self.numbers += array.astype(_NUMBER_TYPES[array.dtype.name], copy=False).tobytes(order)
            self._written[id(array)] = array, node  # the reference prevents reuse of its id
        return self._written[id(array)][1]


class TreeReader:
    """The inverse of `TreeWriter`. It constructs only plain values and `@stored` classes."""

    def __init__(self, numbers: bytes, read_external: Callable[[Any], Any], version: int) -> None:
        self._numbers, self._version = bytearray(numbers), version
        self._read_external = read_external

    def read(self, node: Any) -> Any:
        if isinstance(node, list):
            return tuple(map(self.read, node))
        if not isinstance(node, dict):
            return node
        match next(iter(node.items()), None):
            case "part", [type_name, nodes]:
                fields = {key: self.read(child) for key, child in nodes.items()}
                if self._version == 1:
                    type_name, fields = migrate_node(type_name, fields)
                return build_instance(type_name, fields)
            case "array", [dtype, shape, order, offset]:
                flat = np.frombuffer(self._numbers, _NUMBER_TYPES[dtype], math.prod(shape), offset)
                return flat.reshape(shape, order=order)
            case "objects", [shape, items]:
                return np.fromiter(map(self.read, items), object).reshape(shape)
            case "scalar", [dtype, value]:
                return _NUMBER_TYPES[dtype].type(self.read(value))
            case "bits", text:
                return struct.unpack(">d", bytes.fromhex(text).rjust(8, b"\0")[:8])[0]
            case "list", items:
                return list(map(self.read, items))
            case "dict", pairs:
                return {self.read(key): self.read(item) for key, item in pairs}
            case "message", parts:
                parts = map(self.read, parts)
                return Message(*(p if isinstance(p, str) else Option(*p) for p in parts))
            case "interval", parts:
                return pd.Interval(*self.read(parts))
            case "other", reference:
                return self._read_external(reference)
        raise ValueError(node)
