"""Inference of column roles: the target and the passthrough columns."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from weka_ordinal.data.inference.level_orders import infer_level_order
from weka_ordinal.io.columns import FactorizedColumn, get_column_type, is_numeric_column
from weka_ordinal.io.parsing.cells import MISSING_MARKERS, format_value, is_missing, normalize_label
from weka_ordinal.io.parsing.numbers import parse_cell_number
from weka_ordinal.io.table import Table

IDENTIFIERS, ROW_NUMBERS, FREE_TEXT, DATES = "identifiers", "row numbers", "free text", "dates"
EMPTY = "empty"
MAX_NUMERIC_CLASSES = 30

_TOKEN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+|#")
# The name patterns are matched against the output of `_normalize_name`.
_IDENTIFIER_NAME = re.compile(r"(.* )?(id|identifier|[ug]uid)|id .*")
_SERIAL_NAME = re.compile(
    r"(.* )?(no|nr|#|code|key|ref)|number|index|reference|row|\w{3,}[^aeiou]id"
)
_POSTCODE_NAME = re.compile(r"(.* )?(zip|zip ?code|post(al)? ?code)")
_COMMENT_NAME = re.compile(r"(note|comment|remark|description)s?")
_DATE_NAME = re.compile(
    r"(.* )?(?<!to )(date|datum|dob|timestamp)( .*)?|created|opened|\w+ed (on|at)"
)
_TARGET_NAME = re.compile(
    r"(.* )?(class|target|grade|rating|label|outcome|decision|verdict|diagnosis)"
    r"|quality|result|risk|satisfaction|stars"
)
_ROW_NAMES = re.compile(r"Unnamed\W+0(\.\d+)*|\.\.\.1|row\.?names")  # pandas', R's
# Spreadsheet serial dates, digits such as 20240131, and Unix time.
_DATE_RANGES = ((7_000, 60_000), (19_000_101, 21_000_101), (5e8, 4e9))
MIN_ENTITIES, _MAX_TEXT_LEVELS, _SAMPLE_SIZE = 10, 100, 1000


def has_target_name(name: str) -> bool:
    return bool(_TARGET_NAME.fullmatch(_normalize_name(name)))


def has_identifier_name(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.fullmatch(_normalize_name(name)))


def find_target_candidates(table: Table, names: Sequence[str]) -> list[str]:
    """Return the one column named class or target, else any likelier candidates and the last.

    Trailing free text, dates and unnamed columns do not count as the last column.
    """
    if len(named := [name for name in names if normalize_label(name) in ("class", "target")]) == 1:
        return named
    names = [name for name in names if not name.startswith("Unnamed: ")] or names
    get_reason = partial(find_exclusion_reason, table)
    last = next((n for n in names[::-1] if get_reason(n) not in (FREE_TEXT, DATES)), names[-1])
    is_evident = has_target_name(last) and " " not in _normalize_name(last)
    if table.declared or normalize_label(last) == "y" or is_evident:
        return [last]
    others = [name for name in names[::-1] if has_target_name(name) and not get_reason(name)]
    if has_target_name(last):  # "grade" competes with "staff rating", but "food rating" does not
        return [*(name for name in others if " " not in _normalize_name(name)), last]
    if not others and not could_be_class(table, last):
        others = [name for name in names[::-1] if could_be_class(table, name)]
        if is_numeric_column(table, last):  # only a sole text column outranks a measurement
            texts = [name for name in others if not is_numeric_column(table, name)]
            others = texts * (len(texts) == 1)
    first = next((name for name in names if not get_reason(name)), last)
    if not others and first != last and could_be_class(table, first):
        others = [first] * _is_only_first_correlated(table, names, first, last)
    return [*sorted(others, key=lambda name: not could_be_class(table, name)), last]


def could_be_class(table: Table, name: str) -> bool:
    """Return whether column `name` has few enough unique values to be a class column."""
    is_usable = not find_exclusion_reason(table, name)
    return is_usable and 1 < table.frame[name][:_SAMPLE_SIZE].nunique() <= MAX_NUMERIC_CLASSES


def _is_only_first_correlated(table: Table, names: Sequence[str], first: str, last: str) -> bool:
    """Return whether other columns correlate strongly with `first`, and not with `last`."""
    others = [name for name in names[:50] if name not in (first, last)]
    sample = table.frame[[first, last, *others]].iloc[:: max(1, len(table) // _SAMPLE_SIZE)]
    numbers = sample.astype(object).apply(pd.to_numeric, errors="coerce").astype(float)
    correlations = numbers.rank().corr().abs().to_numpy()
    max_first, max_last = np.fmax.reduce(correlations[:2, 2:], axis=1, initial=np.nan)
    noise = 3 / np.sqrt(len(sample))
    return bool(max_first > max(0.5, noise) and max(max_last, correlations[0, 1]) < min(0.5, noise))


def find_exclusion_reason(table: Table, name: str) -> str | None:
    """Return why column `name` cannot be a criterion, or None if it can."""
    column, tokens = table.frame[name], _normalize_name(name)
    if column.dtype in (float, int) and not np.isnan(column.values[0]):
        return _find_numeric_exclusion_reason(table, name, column.values[:_SAMPLE_SIZE])
    if (column_type := get_column_type(table, name)) == "relational":
        return "lists or tables"
    if column_type == "empty":
        return FREE_TEXT if _COMMENT_NAME.fullmatch(tokens) else EMPTY
    if column_type == "date":
        return DATES
    if column_type == "ordered":
        is_varied = len(column.cat.categories) >= 2 * MIN_ENTITIES
        return IDENTIFIERS if is_varied and column.nunique() > 0.9 * column.count() else None
    if column_type == "numeric":
        return _find_numeric_exclusion_reason(table, name, column[:_SAMPLE_SIZE].to_numpy(object))
    sample = column.iloc[:: max(1, len(column) // _SAMPLE_SIZE)].astype(object)
    counts = Counter(map(normalize_label, sample.dropna().tolist()))
    labels = counts.keys() - MISSING_MARKERS
    n_filled = sum(counts[label] for label in labels)
    is_prose = sum(label.count(" ") for label in labels) >= 3 * len(labels)
    has_many = len(labels) > min(_MAX_TEXT_LEVELS, max(MIN_ENTITIES, n_filled / 2))
    if _COMMENT_NAME.fullmatch(tokens) and (is_prose or n_filled < len(sample) or len(labels) == 1):
        return FREE_TEXT
    if has_identifier_name(name) and len(labels) > min(MIN_ENTITIES - 1, n_filled / 10):
        return IDENTIFIERS
    is_scale = len(labels) <= MAX_NUMERIC_CLASSES and infer_level_order([*labels])
    if (has_many or len(labels) == n_filled > 5) and not is_scale:
        return FREE_TEXT if is_prose else IDENTIFIERS
    # In a checkbox column an empty cell may mean "no", and as a missing value would drop its row.
    return "ticks" if len(labels) == 1 and n_filled < len(sample) else None


def _find_numeric_exclusion_reason(table: Table, name: str, cells: np.ndarray) -> str | None:
    """Return None for measurements. Other numbers differ in values, and in name or position."""
    tokens = _normalize_name(name)
    has_date_name = _DATE_NAME.fullmatch(tokens)
    if parse_cell_number(cells[0]) % 1 > 0 and not has_date_name:
        return None
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    if not len(values := values[np.isfinite(values)]):
        return None
    low, high = values.min(), values.max()
    if has_date_name and any(start <= low and high <= end for start, end in _DATE_RANGES):
        return DATES
    if (values % 1).any():
        return None
    n_unique, index = len(np.unique(values)), table.frame.columns.get_loc(name)
    if _POSTCODE_NAME.fullmatch(tokens):
        return "postcodes"
    is_varied = n_unique >= min(MIN_ENTITIES, len(cells))
    if _IDENTIFIER_NAME.fullmatch(tokens) and (is_varied or "id" in tokens.split()):
        return IDENTIFIERS
    if index < 3 and _ROW_NAMES.fullmatch(name):
        return ROW_NUMBERS
    if n_unique < len(cells):
        return None
    # Measurements this dense would contain a duplicate with a probability of about 99%.
    is_dense = n_unique**2 > 10 * (high - low) or n_unique == high - low + 1
    counts_rows = index == 0 and n_unique > (7 if table.path else 19) and "rank" not in tokens
    is_index = index < 3 and re.fullmatch(r"X(\.\d+)?|level_0", name) and "Y" not in table.frame
    if is_index or (counts_rows and is_dense and (np.diff(values) > 0).all()):
        return ROW_NUMBERS
    texts = [format_value(cell) for cell in cells[:100]]
    digits = {len(text) if text.isdecimal() else 0 for text in texts}
    is_code = len(digits) == 1 and (min(digits) > 11 or (min(digits) > 2 and min(texts)[0] == "0"))
    is_code |= counts_rows and is_dense and n_unique >= 100 and table.path is not None  # shuffled
    is_code |= n_unique == high - low + 1 > 19 and low >= 1000 and not 1700 <= low <= 2100
    return IDENTIFIERS if len(cells) > 5 and (is_code or _SERIAL_NAME.fullmatch(tokens)) else None


def has_repeated_values(table: Table, name: str) -> bool:
    """Return whether column `name` repeats a value, and has enough values to form groups."""
    if name in table.unique_columns:
        return False
    cells = FactorizedColumn(table, name)
    counts = np.bincount(cells.codes + 1)[1:]
    repeats = not all(map(is_missing, cells.unique_values[counts > 1]))
    return repeats and len(counts) > min(MIN_ENTITIES - 1, len(table) / 10)


def _normalize_name(name: str) -> str:
    return " ".join(_TOKEN.findall(name)).lower()
