"""Column directions: +1 (increasing), -1 (decreasing) or 0 (unconstrained)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from weka_ordinal.common.errors import InputError, format_count
from weka_ordinal.data.column import Column, Direction
from weka_ordinal.data.schema import EncodedRows, Schema

Directions = Direction | Mapping[Any, Direction] | Sequence[Direction | None] | None
"""One direction for all columns, one per column, or some by column name or position.

In a mapping, the key "*" applies to every column that is not named.
"""


def parse_directions(directions: Directions, schema: Schema) -> list[Direction | None]:
    """Return one validated direction per column of `schema`, or None where none is specified.

    The schema's directions fill gaps in `directions`, and take precedence over "*" and "auto".
    A sign for all columns does not apply to an unordered Categorical.
    """
    columns = schema.columns
    specified: list[Any]
    if isinstance(directions, Mapping):
        specified = [_get_direction(column, directions.get("*")) for column in columns]
        for key, direction in directions.items():
            if key != "*":
                specified[schema.get_column_index(key)] = direction
    elif directions is None or (isinstance(directions, str) and directions == "auto"):
        specified = [_get_direction(column, directions) for column in columns]
    elif np.isscalar(directions):
        specified = [directions if c.ordered else _get_direction(c, directions) for c in columns]
    else:
        specified = list(directions)
    if len(specified) != len(columns):
        actual = format_count(len(specified), "direction")
        raise InputError(f"There are {len(columns)} columns but {actual}.")
    for name, sign in zip(schema.names, specified, strict=True):
        if sign not in (1, -1, 0, "auto", None):
            raise InputError(f"The direction of '{name}' is {sign!r}. Use +1, -1, 0 or 'auto'.")
    return [c.direction if d is None else d for d, c in zip(specified, columns, strict=True)]


def _get_direction(column: Column, default: Any) -> Any:
    if column.direction is not None:
        return column.direction
    is_nominal = not (column.ordered or column.is_plain_text)
    return 0 if is_nominal and default in (1, -1) else default


def attach_directions(criteria: EncodedRows, directions: Directions) -> EncodedRows:
    """Return `criteria` with `directions` merged into its schema."""
    if directions is None:
        return criteria
    schema = criteria.schema
    signs = parse_directions(directions, schema)
    columns = [c.with_direction(sign) for c, sign in zip(schema.columns, signs, strict=True)]
    return replace(criteria, schema=replace(schema, columns=tuple(columns)))


def flip_columns(criteria: EncodedRows, signs: np.ndarray) -> EncodedRows:
    """Return `criteria` with each column of sign -1 reversed, so that higher is better."""
    if not (signs < 0).any():
        return criteria
    columns, values = list(criteria.schema.columns), criteria.values.copy(order="F")
    for index in np.flatnonzero(signs < 0):
        levels = columns[index].levels
        values[:, index] = (0 if levels is None else len(levels) - 1) - values[:, index]
        columns[index] = Column(columns[index].name, levels and levels[::-1], direction=1)
    schema = Schema(tuple(columns), criteria.schema.has_names)
    return replace(criteria, schema=schema, values=values)


def orient_columns(criteria: EncodedRows, directions: np.ndarray) -> EncodedRows:
    """Return `criteria` oriented so that higher is better in every column.

    A column of direction 0 appears with both signs, so comparable rows must be equal on it.
    """
    if directions.all():
        return flip_columns(criteria, directions)
    indices, signs = np.array(get_dominance_axes(directions)).T
    columns = [criteria.schema.columns[index] for index in indices]
    for index in np.flatnonzero(np.diff(indices) == 0) + 1:
        columns[index] = replace(columns[index], name=f"{columns[index].name} (falling)")
    schema = Schema(tuple(columns), criteria.schema.has_names)
    return flip_columns(EncodedRows(schema, criteria.values[:, indices]), signs)


def get_dominance_axes(directions: np.ndarray) -> list[tuple[int, int]]:
    """Return the (column index, sign) of each axis of the dominance relation.

    >>> get_dominance_axes(np.array([-1, 0]))
    [(0, -1), (1, 1), (1, -1)]
    """
    return [
        (column, sign)
        for column, direction in enumerate(directions)
        for sign in ((int(direction),) if direction else (1, -1))
    ]
