"""Conversion of a date column, or any other ordered column, to sortable numbers."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from weka_ordinal.common.errors import format_option
from weka_ordinal.io.columns import (
    FactorizedColumn,
    is_numeric_column,
    is_ordered,
    restore_decimal_text,
)
from weka_ordinal.io.number_columns import read_numbers
from weka_ordinal.io.parsing.cells import format_value, is_missing, strip_text
from weka_ordinal.io.table import AmbiguousInputError, Table

# pandas guesses no format with a two-digit year.
_SHORT_DATES = ("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%y", "%m/%Y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p")
_QUARTER = re.compile(r"^(?:(\d{4})[- /]?Q([1-4])|Q([1-4])[- /]?(\d{4}))$", re.IGNORECASE)
_NUMBERED_PERIOD = re.compile(r"^(\d{4})[- ]?M(\d\d?)$", re.IGNORECASE)
# The first letters of each month's name in English, German, French, Spanish, Italian and Dutch.
_MONTH_PREFIXES = {
    "Jan": "jan|jän|ene|gen",
    "Feb": "f[eé][bv]",
    "Mar": "m[aä]r|mrz|maa|mrt",
    "Apr": "a[pbv]r",
    "May": "ma[yig]|mei",
    "Jun": "jun|juin|giu",
    "Jul": "jul|juil|lug",
    "Aug": "aug|ao[uû]|ago",
    "Sep": "se[pt]",
    "Oct": "o[ckt]t",
    "Nov": "nov",
    "Dec": "d[eéi][cz]",
}
_NAMED_MONTH_DATE = re.compile(r"(\d*)\W*([^\W\d]{3,})\W*(\d*)\W*(\d*)")
_NAMED_MONTHS = ("%b %Y", "%Y %b", "%b %y", "%d %b %Y", "%b %d %Y", "%d %b %y", "%Y %b %d")
# By number of digits. A format with a two-digit year fits too many numbers to be certain.
_DIGIT_FORMATS = {4: ("%Y",), 6: ("%m%Y", "%Y%m"), 8: ("%d%m%Y", "%m%d%Y", "%Y%m%d")}
_SHORT_DIGIT_FORMATS = {4: ("%m%y", "%y%m"), 6: ("%d%m%y", "%m%d%y", "%y%m%d")}
_FIRST_YEAR, _LAST_YEAR = 1900, 2099


def read_times(table: Table, name: str, date_format: str | None = None) -> np.ndarray:
    """Return floats of shape (rows,), with NaN for empty cells. Dates are seconds since 1970.

    `date_format="none"` reads the column as plain numbers.
    """
    column = table.frame[name]
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        return _to_seconds(column)
    if is_ordered(column):
        return np.where(column.isna(), np.nan, column.cat.codes)
    if date_format == "none":
        return read_numbers(table, name)
    if is_numeric := date_format is None and is_numeric_column(table, name):
        numbers = read_numbers(table, name)
        if not 100 < np.fmin.reduce(numbers) < 1e8 and not (numbers % 1 > 0).any():
            return numbers
    cells = FactorizedColumn(restore_decimal_text(table, name), name)
    texts = pd.Series([strip_text(format_value(cell)) for cell in cells.unique_values], dtype=str)
    texts = texts.mask(texts.map(is_missing).astype(bool))
    if is_numeric:
        times = _parse_digit_dates(texts, name)
        return numbers if times is None else cells.expand_to_rows(times, np.nan)
    if date_format is None:
        texts = texts.map(_normalize_date, na_action="ignore")
    elif re.fullmatch("(%[dmyY])+", date_format):
        texts = texts.str.zfill(len(date_format) + 2 * date_format.count("Y"))
    parsed = _parse_dates(texts, [date_format] if date_format else _guess_patterns(texts.dropna()))
    if not parsed:
        raise _make_format_error(name, format_value(cells.unique_values[texts.notna().argmax()]))
    return cells.expand_to_rows(_choose_times(parsed, name), np.nan)


def _parse_digit_dates(texts: pd.Series, name: str) -> np.ndarray | None:
    """Return the times of numbers such as 012021 or 2021.10, or None if they sort as numbers."""
    present = texts.dropna()
    if present.str.fullmatch(r"(19|20)\d\d\.\d\d?").all():
        return _parse_dotted_periods(texts, name)
    if present.str.fullmatch(r"\d\d?\.(19|20)\d{0,2}").all() and present.str.len().max() > 5:
        parts = texts.str.split(".", expand=True)  # A float has dropped the last zero of 1.2020.
        texts = parts[0] + parts[1].str.ljust(4, "0")
    elif not present.str.isdecimal().all():
        return None
    numbers, width = texts.astype(float).to_numpy(), (int(texts.str.len().max()) + 1) // 2 * 2
    padded = texts.str.zfill(width)
    parsed: dict[str, np.ndarray] = {}
    for pattern in _DIGIT_FORMATS.get(width, ()):
        years = numbers // 10 ** (width - 4) if pattern.startswith("%Y") else numbers % 10_000
        if np.nanmin(years) >= _FIRST_YEAR and np.nanmax(years) <= _LAST_YEAR:
            parsed |= _parse_dates(padded, [pattern])
    if parsed:
        is_sorted = all(_have_same_order(times, numbers) for times in parsed.values())
        return None if is_sorted else _choose_times(parsed, name)
    if 2 * len(present) > np.nanmax(numbers) - np.nanmin(numbers):  # consecutive period numbers
        return None
    parsed = _parse_dates(padded, _SHORT_DIGIT_FORMATS.get(width, ()))
    if not all(_have_same_order(times, numbers) for times in parsed.values()):
        _choose_times(parsed | {"none": numbers}, name)
    years = texts.str.extract(r"^\d{1,3}((?:19|20)\d\d)$")[0].dropna()
    if len(years) == len(present) and years.nunique() > 1:  # such as a week before its year
        raise _make_format_error(name, present.iloc[0])
    return None


def _parse_dotted_periods(texts: pd.Series, name: str) -> np.ndarray | None:
    """Return 2021.9 < 2021.10 as 2021.09 and 2021.1, or None for decimals and padded periods."""
    years, periods = (part for _, part in texts.str.split(".", expand=True).items())
    spellings = set(periods.dropna())
    if any(period[0] == "0" or int(period) > 53 for period in spellings):
        return None
    times = (years.astype(float) + periods.astype(float) / 100).to_numpy()
    if _have_same_order(times, texts.astype(float).to_numpy()) and not {"1", "10"} <= spellings:
        return None
    if "1" in spellings and "10" not in spellings and spellings & {"11", "12"}:
        raise AmbiguousInputError(
            t"In '{name}', a value such as {texts[periods == '1'].iloc[0]} may be period 1 or 10. "
            t"Save the column as text, or use {format_option('date_format', 'none')} for decimals."
        )
    return times if spellings & {"10", "11", "12", "20", "30", "40"} else None


def _parse_dates(texts: pd.Series, patterns: Iterable[str]) -> dict[str, np.ndarray]:
    """Return the times under each of the `patterns` that fits all `texts`."""
    parsed = {}
    for pattern in patterns:
        with suppress(ValueError):
            parsed[pattern] = _to_seconds(pd.to_datetime(texts, format=pattern, utc=True))
    return parsed


def _choose_times(parsed: dict[str, np.ndarray], name: str) -> np.ndarray:
    """Return the times of the first format, or raise if another one sorts them differently."""
    (first, times), *others = parsed.items()
    for second, other_times in others:
        if not _have_same_order(times, other_times):
            is_day_order = {first[:2], second[:2]} == {"%d", "%m"}
            question = (
                "does the day or the month come first" if is_day_order else "which format applies"
            )
            raise AmbiguousInputError(
                t"In '{name}', {question}? Give {format_option('date_format', first)} or "
                t"{format_option('date_format', second)}.",
                {"date_format": first},
            )
    return times


def _have_same_order(first: np.ndarray, second: np.ndarray) -> bool:
    return np.array_equal(np.argsort(first, kind="stable"), np.argsort(second, kind="stable"))


def _make_format_error(name: str, example: str) -> AmbiguousInputError:
    return AmbiguousInputError(
        t"Not every cell of '{name}' reads as a date in one format, such as that of '{example}'. "
        t"Give the {format_option('date_format')}, as %d/%m/%Y or none for plain numbers, or list "
        t"the periods from first to last in its {format_option('order')}."
    )


def _normalize_date(text: str) -> str:
    """Replace a quarter by its last month, and a month's name by its English abbreviation.

    >>> _normalize_date("Q1 2020"), _normalize_date("März-2018"), _normalize_date("01JAN2018")
    ('2020-03', 'Mar 2018', '01 Jan 2018')
    """
    if match := _NAMED_MONTH_DATE.fullmatch(text):
        for month, prefix in _MONTH_PREFIXES.items():
            if re.match(prefix, match[2], re.IGNORECASE):
                return strip_text(f"{match[1]} {month} {match[3]} {match[4]}")
    text = _NUMBERED_PERIOD.sub(lambda m: f"{m[1]}-{m[2]:0>2}", text)
    text = re.sub(r"^(\d{4})[- ]?W(\d\d?)$", r"\1 W\2 1", text)
    return _QUARTER.sub(lambda q: f"{q[1] or q[4]}-{3 * int(q[2] or q[3]):02}", text)


def _guess_patterns(texts: pd.Series) -> list[str]:
    if texts.str.fullmatch(r"(\d+ )?[A-Z][a-z]{2}( \d+){0,2}").all():
        return list(_NAMED_MONTHS)
    with warnings.catch_warnings(action="ignore"):
        guessed = [guess_datetime_format(t, day) for t in texts[:5] for day in (True, False)]
    possible = [guess for guess in guessed if guess and not guess.startswith(("%Y-%d", "%Y/%d"))]
    short = [date + clock for date in _SHORT_DATES for clock in _TIMES]
    return list(dict.fromkeys(["ISO8601", *possible, *short, "%m-%Y", "%G W%V %u"]))


def _to_seconds(timestamps: pd.Series) -> np.ndarray:
    since = pd.to_datetime(timestamps, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    return since.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)
