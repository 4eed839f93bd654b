"""Formatting of a condition on a column, in the user's units and labels."""

from decimal import Decimal
from numbers import Real
from typing import Any

from weka_ordinal.data.column import Column
from weka_ordinal.io.parsing.cells import format_value

RELATION_PHRASES = {">=": "at least ", "<=": "at most ", "=": ""}
_MAX_LEVELS_LISTED = 3
_MIN_GROUPED = 10_000  # so that a year has no thousands separator
_MAX_EXPONENT = 20


def format_quantity(value: Any, max_digits: int | None = None) -> str:
    """Format a number as people write it, exactly or with `max_digits` significant digits.

    >>> [*map(format_quantity, [2015.0, 1e6, 0.00001, 1e300, "low"])]
    ['2015', '1,000,000', '0.00001', '1e+300', 'low']
    >>> format_quantity(1234567.89, 6), format_quantity(1 / 3, 6)
    ('1,234,568', '0.333333')
    """
    text = format_value(value)
    if isinstance(value, bool) or not isinstance(value, Real):
        return text
    if max_digits and abs(value) < 10**max_digits:
        text = f"{value:.{max_digits}g}"
    elif max_digits and abs(value) < 10**_MAX_EXPONENT:
        text = f"{value:.0f}"
    if abs((number := Decimal(text)).adjusted()) > _MAX_EXPONENT:
        return text
    return format(number, ",f" if abs(number) >= _MIN_GROUPED else "f")


def get_allowed_values(column: Column, relation: str, value: Any) -> str:
    """Format the values that satisfy `relation`: ">=", "<=", "=" or "between" (two values).

    Levels are listed unless they are ascending numbers, since "at least low" is misleading if low
    is the best level, as "at least 2" is if 1 is.

    >>> get_allowed_values(Column("debt"), "<=", 0.31)
    'at most 0.31'
    >>> get_allowed_values(Column("a", (3, 2, 1)), ">=", 2)
    '2 or 1'
    """
    levels = column.levels
    if levels is None or (are_numeric_levels(levels) and list(levels) == sorted(levels)):
        if relation == "between":
            return f"from {format_quantity(value[0])} to {format_quantity(value[1])}"
        return f"{RELATION_PHRASES[relation]}{format_quantity(value)}"
    bounds = {">=": [value, levels[-1]], "<=": [levels[0], value], "=": [value, value]}
    first, last = map(levels.index, bounds.get(relation, value))
    *others, final = map(format_value, levels[first : last + 1])
    if len(others) >= _MAX_LEVELS_LISTED:
        return f"from {others[0]} to {final}"
    return f"{', '.join(others)}{' or ' * bool(others)}{final}"


def are_numeric_levels(levels: tuple[Any, ...]) -> bool:
    return all(isinstance(level, Real) for level in levels)
