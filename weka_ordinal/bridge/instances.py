"""Bulk conversion between encoded rows and Weka's Instances."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import jpype
import numpy as np

from weka_ordinal.bridge.jvm import load_java_class
from weka_ordinal.data.column import Column
from weka_ordinal.data.schema import EncodedRows, Schema, WekaLayout
from weka_ordinal.io.table import Attribute


def make_header(schema: Schema, classes: Sequence[Any] | None, class_index: int = -1) -> Any:
    """Return empty Instances for `schema`. If `classes` is None, the class is numeric.

    The class is at `class_index`, or by default at the index in the schema's layout.
    """
    layout = schema.layout or WekaLayout()
    target = layout.class_name
    while target in schema.names:
        target += "_"
    columns = [_to_declaration(column) for column in schema.columns]
    index = min(layout.class_index, len(columns)) if class_index == -1 else class_index
    index %= len(columns) + 1
    class_column = Column(target, None if classes is None else tuple(classes))
    columns.insert(index, _to_declaration(class_column))
    return _build_header(tuple(columns), index)


def to_instances(
    header: Any, rows: EncodedRows, y: np.ndarray | None = None, weights: np.ndarray | None = None
) -> Any:
    """Return `rows` as Instances with `header`. The class is missing if `y` is -1 or None."""
    index, values, schema = header.classIndex(), rows.values, rows.schema
    shape = len(values), values.shape[1] + 2
    buffer = load_java_class("java.nio.ByteBuffer").allocateDirect(8 * math.prod(shape))
    table = np.frombuffer(buffer).reshape(shape, order="F")
    table[:, :index] = values[:, :index]
    table[:, index] = np.nan if y is None else np.where(y < 0, np.nan, y)
    table[:, index + 1 : -1] = values[:, index:]
    table[:, -1] = 1 if weights is None else weights
    if any(column.has_open_levels for column in schema.columns):
        header = header.stringFreeStructure()  # A copy, to which the strings can be added.
    for j, column in enumerate(schema.columns):
        cells = table[:, j + (j >= index)]
        if column.has_open_levels:
            _add_texts(header.attribute(j + (j >= index)), column.levels or (), cells)
        elif column.levels is not None and not column.ordered:
            cells[cells == len(column.levels)] = np.nan  # A level not seen in training.
    instances = load_java_class("weka.core.Instances")(header, len(table))
    is_sparse = schema.layout is not None and schema.layout.is_sparse
    load_java_class("weka_ordinal.Transfer").appendRows(instances, buffer, is_sparse)
    return instances


def _to_declaration(column: Column) -> Attribute:
    if column.declared and column.declared.kind not in ("nominal", "numeric"):
        return column.declared
    weight = column.declared.weight if column.declared else 1.0
    if column.levels is None:
        return Attribute(column.name, "numeric", weight=weight)
    return Attribute(column.name, "nominal", tuple(map(str, column.levels)), weight=weight)


@lru_cache(maxsize=32)  # Every fold uses the same header, and rows are added only to copies.
def _build_header(columns: tuple[Attribute, ...], class_index: int) -> Any:
    attributes = load_java_class("java.util.ArrayList")([*map(_build_attribute, columns)])
    header = load_java_class("weka.core.Instances")("data", attributes, 0)
    header.setClassIndex(class_index)
    return header


def _build_attribute(declared: Attribute) -> Any:
    cls, name = load_java_class("weka.core.Attribute"), declared.name
    if declared.kind == "nominal":
        levels = jpype.JString[:](declared.levels)
        attribute = cls(name, load_java_class("java.util.Arrays").asList(levels))
    elif declared.kind == "date":
        attribute = cls(name, declared.date_pattern)
    elif declared.kind == "relational":
        attribute = cls(name, _build_header(declared.parts, -1).stringFreeStructure())
    else:
        attribute = cls(name, declared.kind == "string")
    attribute.setWeight(declared.weight)
    return attribute


def _add_texts(attribute: Any, texts: Sequence[str], cells: np.ndarray) -> None:
    """Add the `texts` used by `cells` to `attribute`, and recode `cells` in place."""
    is_observed = ~np.isnan(cells)
    codes, inverse = np.unique(cells[is_observed].astype(int), return_inverse=True)
    strings = jpype.JString[:]([str(texts[code]) for code in codes])
    indices = load_java_class("weka_ordinal.Transfer").addTexts(attribute, strings)
    cells[is_observed] = np.array(indices)[inverse]
