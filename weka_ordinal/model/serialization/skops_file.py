"""An external estimator as a skops file that names none of this package's modules.

skops records each object by import path, with all of its attributes. A Pipeline may hold one of
our estimators, so the `schema.json` of the skops file is rewritten: a public class is named from
the top-level package, and a stored class by its type name, with its declared keys only.
"""

import io
import json
import zipfile
from collections.abc import Callable
from functools import partial
from typing import Any

import weka_ordinal
from weka_ordinal.common.errors import InputError, format_list
from weka_ordinal.common.files import PathLike
from weka_ordinal.common.imports import import_extra
from weka_ordinal.common.serializable import STORED_TYPES
from weka_ordinal.model.serialization import migration
from weka_ordinal.model.serialization.archive import VERSION
from weka_ordinal.model.serialization.schema import build_instance, resolve_type

type Node = dict[str, Any]

_STORED_MODULE = "weka_ordinal:stored"


def dump_estimator(estimator: Any) -> bytes:
    skops = import_extra("skops.io", "skops", "Saving another library's estimator")
    classes = {
        f"{cls.__module__}.{cls.__name__}": (type_name, resolve_type(type_name)[1])
        for type_name, cls in list(STORED_TYPES.items())
    }
    try:
        content = _rewrite_nodes(skops.dumps(estimator), partial(_remove_path, classes, {}))
        load_estimator(content, "The model", VERSION)
    except Exception as error:  # whatever the estimator's own code raises
        name = type(estimator).__name__
        raise InputError(
            t"skops cannot save {name} so that it loads again ({error}). A class of your own must "
            t"be importable: name it as module:Name, and not as file.py:Name."
        ) from error
    return content


def load_estimator(content: bytes, path: PathLike, version: int) -> Any:
    """Load a skops file of this model format `version`. That can run code."""
    skops = import_extra("skops.io", "skops", "Loading another library's estimator")
    if version == 1:
        tables = migration.index_format_1_classes(), migration.RENAMED_ESTIMATOR_ATTRIBUTES
        content = _rewrite_nodes(content, partial(_remove_path, *tables))
    content = _rewrite_nodes(content, partial(_call_constructor, version))
    types = skops.get_untrusted_types(data=content)
    try:
        return skops.loads(content, trusted=types)
    except (ImportError, AttributeError) as error:
        raise InputError(
            t"{path} needs code that cannot be imported ({error}). It uses: {format_list(types)}."
        ) from error


def _rewrite_nodes(content: bytes, rewrite: Callable[[Node], Node]) -> bytes:
    """Apply `rewrite` to each skops node of this package, children first."""

    def visit_node(node: Node) -> Node:
        module = node.get("__module__")
        return rewrite(node) if str(module).startswith(("weka_ordinal.", _STORED_MODULE)) else node

    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(stream, "w") as output:
        for entry in source.infolist():
            member = source.read(entry)
            if entry.filename == "schema.json":
                member = json.dumps(json.loads(member, object_hook=visit_node)).encode()
            output.writestr(entry, member)
    return stream.getvalue()


def _remove_path(
    classes: dict[str, tuple[str, dict[str, str]]], renamed_attributes: dict[str, str], node: Node
) -> Node:
    """Replace the import path in `node` by a stored type's name, or by a public class's name.

    `classes` maps an import path to the type name, and to the attribute name of each key.
    """
    state = node["content"] if node["__loader__"] == "ObjectNode" else None
    if state and (declared := classes.get(f"{node['__module__']}.{node['__class__']}")):
        type_name, keys = declared
        # Other attributes are cached properties. skops ignores the surplus `key_types`.
        state["content"] = {key: state["content"][name] for key, name in keys.items()}
        return node | {"__module__": _STORED_MODULE, "__class__": type_name}
    if node["__class__"] not in dir(weka_ordinal):
        return node
    if state and state["__loader__"] == "DictNode":
        state["content"] = {renamed_attributes.get(k, k): v for k, v in state["content"].items()}
    return node | {"__module__": "weka_ordinal"}


def _call_constructor(version: int, node: Node) -> Node:
    """Turn a stored type's node into a call of `_build_stored`, which migrates and validates."""
    if node["__module__"] != _STORED_MODULE:
        return node
    header = json.dumps([version, node["__class__"]])
    text = {"__module__": "builtins", "__class__": "str", "__loader__": "JsonNode"}
    arguments = {"__module__": "builtins", "__class__": "tuple", "__loader__": "TupleNode"}
    return node | {
        "__module__": __name__,
        "__class__": _build_stored.__name__,
        "__loader__": "ConstructorFromReduceNode",
        "content": arguments | {"content": [text | {"content": header}, node["content"]]},
    }


def _build_stored(header: tuple[int, str], fields: dict[str, Any]) -> Any:
    version, type_name = header
    if version == 1:
        type_name, fields = migration.migrate_node(type_name, fields)
    return build_instance(type_name, fields)
