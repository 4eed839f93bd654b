"""Formatting of encoded values and bounds with the user's levels and labels."""

from collections.abc import Sequence
from typing import Any

from weka_ordinal.base.conditions import are_numeric_levels, get_allowed_values
from weka_ordinal.data.column import Column
from weka_ordinal.io.parsing.cells import format_value


def decode_value(column: Column, value: float) -> Any:
    """Return the raw value of an encoded one, or None if it is missing or an unseen level."""
    if value != value:
        return None
    if column.levels is None:
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    return column.levels[int(value)] if value < len(column.levels) else None


def format_bound(
    column: Column, direction: int, value: Any, side: int, is_higher_better: bool = False
) -> str:
    """Format the condition "`value`, or one toward a higher class" (`side` +1) or a lower one (-1).

    "Or better" is used only if higher classes and higher levels are both known to be better.

    >>> history = Column("history", ("poor", "fair", "good", "top"))
    >>> format_bound(Column("debt"), -1, 0.31, 1), format_bound(history, 1, "good", 1, True)
    ('at most 0.31', 'good or better')
    >>> format_bound(history, 1, "good", 1), format_bound(history, -1, "good", 1, True)
    ('good or top', 'poor, fair or good')
    """
    upward, levels = direction * side > 0, column.levels
    if levels is not None and value == levels[-1 if upward else 0]:
        return format_value(value)
    if is_higher_better and levels and direction > 0 and not are_numeric_levels(levels):
        return f"{format_value(value)} or {'better' if upward else 'worse'}"
    return get_allowed_values(column, ">=" if upward else "<=", value)


def join_with_and(items: Sequence[str]) -> str:
    """Join `items` as an English list.

    >>> join_with_and("abc")
    'a, b and c'
    """
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
