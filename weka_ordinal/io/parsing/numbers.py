"""A parser of numbers as spreadsheets format them: 1.234,5 or $1,234.50 or 12% or (300)."""

import math
import re
from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

DECIMAL_SEPARATORS = (".", ",")

_FULL_WIDTH = {code + 0xFEE0: code for code in b"0123456789.,+-%"}
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₽₩]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł|Kč"
_UNIT_SYMBOLS = {
    "USD": "$",
    "US$": "$",
    "EUR": "€",
    "GBP": "£",
    "JPY": "¥",
    "INR": "₹",
    "kr.": "kr",
}
_MAX_EXACT_POWER = 22  # of ten, in float64
_MAX_CODES, _SAMPLE_SIZE = 30, 200
_FORMATTED_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−–])?\s*(?P<before>{_CURRENCY})?\s*(?P<late_sign>[-−–])?"
    r"(?P<digits>[.,]?\d(?:[\d.,'\u2019\s]*[\d.])?)(?P<power>[eE][-+]?\d+)?(?P<last_sign>-)?"
    rf"\s*(?P<after>%|{_CURRENCY})?(?(open)\))"
)
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY})\s*-|-\s*({_CURRENCY})")
_ACCOUNTING_LOSS = re.compile(rf"^({_CURRENCY})\s*\(")
# The Indian format has groups of two digits before the last group: 12,34,567.
_DIGITS = {
    separator: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}'\u2019\s]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{separator}](\d*))?"
    )
    for separator, group in (".,", ",.")
}


class FormattedNumber(NamedTuple):
    """A number's value under each valid decimal separator, and its % or currency sign."""

    values: dict[str, float]
    unit: str

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.values.values())) > 1


def parse_formatted_number(text: str) -> FormattedNumber | None:
    """Return every interpretation of `text` as a number, or None if there is none.

    >>> parse_formatted_number("1.234,5 €")
    FormattedNumber(values={',': 1234.5}, unit='€')
    >>> parse_formatted_number("1,234").values, parse_formatted_number("12.5%").values
    ({'.': 1234.0, ',': 1.234}, {'.': 0.125})
    """
    text = text.strip() if text.isascii() else text.strip().translate(_FULL_WIDTH)
    if zero := _ACCOUNTING_ZERO.fullmatch(text):
        return FormattedNumber(dict.fromkeys(DECIMAL_SEPARATORS, 0.0), zero[1] or zero[2])
    text = _ACCOUNTING_LOSS.sub(r"(\1", text) if text[-1:] == ")" else text
    if (match := _FORMATTED_NUMBER.fullmatch(text)) is None:
        return None
    negative = bool({*match.group("open", "sign", "late_sign", "last_sign")} - {None, "+"})
    power = int((match["power"] or "e0")[1:8]) - 2 * (match["after"] == "%")
    values = {}
    for separator, pattern in _DIGITS.items():
        if parts := pattern.fullmatch(match["digits"]):
            integer = re.sub(r"\D", "", parts[1])
            magnitude = float(f"{integer}.{parts[2] or 0}e{power}")
            values[separator] = math.copysign(magnitude, -negative)
    return FormattedNumber(values, match["before"] or match["after"] or "") if values else None


def normalize_unit(unit: str) -> str:
    return _UNIT_SYMBOLS.get(unit, unit)


def widen_float32(values: np.ndarray) -> np.ndarray:
    """Convert a float32 vector to the float64 values of its shortest decimal representations.

    >>> widen_float32(np.float32([0.7, 1234.56, 0, np.nan])).tolist()
    [0.7, 1234.56, 0.0, nan]
    """
    result = values.astype(float)
    # Integers are exact already, and so is every float32 from 2**23 upward.
    pending = np.flatnonzero(np.isfinite(result) & (result != np.rint(result)))
    exponents = np.floor(np.log10(np.abs(result[pending])))
    is_tiny = exponents < 8 - _MAX_EXACT_POWER
    result[pending[is_tiny]] = values[pending[is_tiny]].astype(str).astype(float)
    pending, exponents = pending[~is_tiny], exponents[~is_tiny]
    for digits in range(6, 10):
        scale = 10.0 ** np.maximum(digits - 1 - exponents, 0)
        rounded = np.rint(result[pending] * scale) / scale
        is_equal = rounded.astype(np.float32) == values[pending]
        result[pending[is_equal]] = rounded[is_equal]
        pending, exponents = pending[~is_equal], exponents[~is_equal]
    return result


def parse_cell_number(cell: Any) -> float:
    """Return the value of `cell` under the first valid decimal separator, or NaN."""
    if isinstance(cell, Real) or str(cell).removeprefix("-").replace(".", "", 1).isdecimal():
        return float(cell)
    number = parse_formatted_number(str(cell))
    return next(iter(number.values.values())) if number else math.nan


def may_hold_section_numbers(values: np.ndarray) -> bool:
    """Return whether `values` are few and include one such as 4.1, which 4.10 also parses to."""
    sample = values[:: max(1, len(values) // _SAMPLE_SIZE)]
    has_few = len(np.unique(sample[~np.isnan(sample)])) <= _MAX_CODES
    return has_few and bool(np.isclose(pd.unique(values) % 1, 0.1).any())


def find_decimal_separators(numbers: Iterable[FormattedNumber | None]) -> set[str]:
    """Return each decimal separator that is the only valid one for some of `numbers`."""
    return {next(iter(number.values)) for number in numbers if number and len(number.values) == 1}
