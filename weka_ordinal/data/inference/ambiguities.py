"""Detection of ambiguous input, such as missing codes, with suggested options that resolve it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_count, format_list, format_option
from weka_ordinal.common.messages import Message
from weka_ordinal.data.inference.level_orders import estimate_level_order, infer_level_order
from weka_ordinal.data.inference.roles import has_target_name
from weka_ordinal.data.options import merge_options
from weka_ordinal.io.parsing.cells import format_value, is_missing, normalize_label
from weka_ordinal.io.parsing.numbers import may_hold_section_numbers
from weka_ordinal.io.table import AmbiguousInputError, Table

_MAX_SUGGESTION_LENGTH = 500
_MAX_ERRORS_SHOWN = 12
_SMALL_CODES = frozenset(range(-9, 0))
_LARGE_CODES = frozenset(
    sign * code
    for digits in range(2, 10)
    for code in (
        *range(10**digits - 4, 10**digits),
        *(int(d * digits) for d in "678"),
        float("9" * digits + ".9"),
    )
    for sign in (1, -1)
)
_NO_ANSWER = re.compile(
    r"unknown|missing|refused|not (sure|applicable|available|stated)|(do not|don't) know"
    r"|no (answer|opinion|response)|prefer not to .*"
)


def combine_errors(
    source: str, errors: Sequence[InputError], warning: str, hint: str
) -> InputError:
    """Combine `errors` into one error, with the suggested options in a form to paste."""
    if len(errors) == 1 and not isinstance(errors[0], AmbiguousInputError):
        return errors[0]
    lines = [f"{source} leaves {format_count(len(errors), 'question')} open."]
    lines += [Message(t"- {error}") for error in errors[:_MAX_ERRORS_SHOWN]]
    if len(errors) > _MAX_ERRORS_SHOWN:
        lines.append(f"- And {len(errors) - _MAX_ERRORS_SHOWN} more.")
    suggestion = merge_suggestions(errors)
    is_too_long = len(_format_options(suggestion)) > _MAX_SUGGESTION_LENGTH
    unlisted = suggestion.pop("order", {}) if is_too_long else {}
    if missing := suggestion.get("missing"):
        suggestion["missing"] = {k: codes for k, codes in missing.items() if k not in unlisted}
    if unlisted or "unordered" in suggestion:
        suggestion["unordered"] = "all"
    options = Message(t"Proposed, for you to check: {_format_options(suggestion)}")
    lines += [warning, options * bool(suggestion), hint]
    return AmbiguousInputError(Message("\n").join(filter(None, lines)), suggestion)


def merge_suggestions(errors: Iterable[InputError]) -> dict[str, Any]:
    """Merge the suggestions of `errors` into options of `load`."""
    merged: dict[str, Any] = {}
    for error in errors:
        if isinstance(error, AmbiguousInputError):
            merged = merge_options(merged, error.suggestion)
    return merged


def find_code_ambiguities(
    table: Table, columns: dict[str, Any], shared: bool
) -> list[AmbiguousInputError]:
    """Return at most one error for suspected missing codes among numbers or ordered levels.

    If `shared`, negative codes of several columns are suggested for all columns, since any may
    hold them in new data, unless a column has them as real values.
    """
    suspected = {k: _find_column_codes(columns[k], table.value_labels.get(k, {})) for k in columns}
    suspected = {name: codes for name, codes in suspected.items() if codes}
    if not suspected:
        return []
    all_codes = list(dict.fromkeys(code for codes in suspected.values() for code in codes))
    are_negative = all(not isinstance(code, str) and code < 0 for code in all_codes)
    for_all = shared and len(suspected) > 1 and are_negative
    for_all = for_all and not any(
        np.isin(values, [code for code in all_codes if code not in suspected.get(name, ())]).any()
        for name, values in columns.items()
        if isinstance(values, np.ndarray)
    )
    summary = format_list((f"'{k}' holds {format_list(v)}" for k, v in suspected.items()), 4)
    name, codes = next(iter(suspected.items()))
    message = Message(
        t"{summary}, apart from the other values. If these are codes for a missing value, use "
        t"{format_option('missing', all_codes)} for all columns or "
        t"{format_option('missing', {name: codes})} for one; if not, "
        t"{format_option('missing', {name: 'none'})}."
    )
    suggestion = {"missing": {"*": sorted(all_codes)} if for_all else suspected}
    return [AmbiguousInputError(message, suggestion)]


def _find_column_codes(values: Any, labels: Mapping[Any, str]) -> list[Any]:
    """Return a column's suspected missing codes. `labels` are the file's value labels."""
    if isinstance(values, np.ndarray):
        codes = [int(k) for k, label in labels.items() if find_non_answers([label]) and k in values]
        return sorted({*find_suspected_codes(values), *codes})
    outliers = find_suspected_codes(np.repeat([*labels], 2).astype(float)) if labels else []
    suspected = {*find_non_answers(values.categories), *(labels[code] for code in outliers)}
    return [level for level in values.categories if level in suspected and values.ordered]


def check_numbered_levels(table: Table, name: str, values: np.ndarray) -> None:
    """Raise if the text of `values` may be levels: sections 4.1 and 4.10, or grades 2 and 2-."""
    if table.dtypes[name].kind != "O" or table.get_decimal_separator(name):
        return
    column = table.frame[name]
    negatives = column[values < 0].unique() if -10 < np.fmin.reduce(values) < 0 else ()
    texts = {text for text in negatives if isinstance(text, str) and text[1:] == "-"}
    if grades := sorted(text for text in texts if int(text[0]) in values):
        raise AmbiguousInputError(
            t"'{name}' holds both {grades[0][0]} and {grades[0]}. If they are grades, give its "
            t"{format_option('order')}. Write a negative number as -{grades[0][0]}."
        )
    if not may_hold_section_numbers(values):
        return
    texts = {format_value(cell) for cell in column.dropna().unique() if not is_missing(cell)}
    if not all(re.fullmatch(r"\d+(\.\d+)?", text) for text in texts):
        return
    padded = {text for text in texts if re.fullmatch(r"\d+\.\d*0", text)}
    # Any other trailing zero, as in 2.50, shows that the column is only unevenly formatted.
    is_uneven = not all(text.endswith((".10", ".0")) for text in padded)
    if not is_uneven and (pairs := sorted(text for text in padded if text[:-1] in texts)):
        raise AmbiguousInputError(
            t"'{name}' holds both {pairs[0][:-1]} and {pairs[0]}. If they are different levels, "
            t"give its {format_option('order')} or use {format_option('unordered', [name])}; if "
            t"they are one number, use {format_option('decimal', {name: '.'})}.",
            {"order": {name: sorted(texts, key=lambda text: ([*map(int, text.split("."))], text))}},
        )


def make_order_ambiguity(columns: Mapping[str, pd.Categorical]) -> AmbiguousInputError:
    """Return one error for all the criteria that are text in no known order."""
    suggestion: dict[str, Any] = {"order": {}, "missing": {}, "unordered": []}
    for name, values in columns.items():
        levels, codes = _suggest_order(values, has_target_name(name))
        if levels:
            suggestion["order"][name] = levels
            suggestion["missing"] |= {name: codes} if codes else {}
        else:
            suggestion["unordered"].append(name)
    summary = format_list((f"'{k}' ({_format_levels(v, 8)})" for k, v in columns.items()), 8)
    first = min(columns, key=lambda name: len(name) // 30)
    return AmbiguousInputError(
        t"Text has no known order in {summary}. List a column's levels from worst to best, as "
        t"{format_option('order', {first: ['WORST', '...', 'BEST']})}. Declare a column unordered "
        t"with {format_option('unordered', [first])}, or all the rest with "
        t"{format_option('unordered', 'all')}.",
        {name: value for name, value in suggestion.items() if value},
    )


def make_class_ambiguity(
    name: str, labels: pd.Categorical, criteria: Iterable[Any]
) -> AmbiguousInputError:
    """Return the error for a target that is text in no known order."""
    levels, codes = _suggest_order(labels, True)
    numbers = [values for values in criteria if isinstance(values, np.ndarray)]
    suggestion: dict[str, Any] = {"class_order": levels or estimate_level_order(labels, numbers)}
    if levels and codes:
        suggestion["missing"] = {name: codes}
    hint = "Check the proposed order." if levels else "The proposed order may be wrong."
    return AmbiguousInputError(
        t"The classes of '{name}' ({_format_levels(labels, 25)}) have no known order. List them "
        t"from worst to best with {format_option('class_order')}. {hint}",
        suggestion,
    )


def _suggest_order(values: pd.Categorical, is_target: bool) -> tuple[list[str] | None, list[str]]:
    codes = find_non_answers(values.categories)
    labels = [label for label in values.categories if label not in codes]
    return infer_level_order(labels, is_target) if len(labels) > 1 else None, codes


def _format_levels(values: pd.Categorical, max_items: int) -> str:
    labels = (shorten(str(label), 45, placeholder="...") for label in values.categories)
    return format_list(labels, max_items)


def _format_options(options: Mapping[str, Any]) -> str:
    return Message(" ").join(format_option(k, v) for k, v in options.items() if v != {})


def find_suspected_codes(values: np.ndarray) -> list[float]:
    """Return the conventional missing codes that are outliers among `values`.

    >>> find_suspected_codes(np.array([-9, -9, -7, 0, 3, 12]))
    [-9, -7]
    """
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not (low in _SMALL_CODES or low in _LARGE_CODES or high in _LARGE_CODES or high == 9):
        return []
    unique, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_candidate = np.isin(unique, [*_SMALL_CODES, *_LARGE_CODES, *(7, 8, 9) * int(high == 9)])
    if is_candidate.all():
        return []
    first, last = np.flatnonzero(~is_candidate)[[0, -1]]
    below, rest, above = np.split(unique, [first, last + 1])
    below = below[below < 0]  # 98 below 98.6 is a value
    span = max(rest[-1] - rest[0], 1)
    median_count = np.median(counts[first : last + 1][:9])
    is_spike = len(below) > 0 and len(rest) > 9 and counts[: len(below)].mean() > 3 * median_count
    # A code below non-negative values must recur. -1 is adjacent to 0, so it needs a spike.
    recurs = counts[: len(below)].sum() > 1 or (low <= -7 and counts.sum() >= 20)
    mirrored = len(rest) < 4 and low == -rest[-1]
    never_negative = rest[0] >= 0 and len(rest) > 1 and len(below) <= 5
    is_separate = low <= -7 or rest[0] >= 1 or is_spike
    if not (never_negative and recurs and not mirrored and is_separate):
        below = below[(rest[0] - below > span) & (below <= -7)]
    if high == 9:  # after a scale of at most five steps
        is_short_scale = 0 <= rest[0] < rest[-1] <= 5
        upper_codes = above if is_short_scale and counts[last + 1 :].sum() > 1 else above[:0]
    else:
        is_frequent = counts[last + 1 :] > 3 * np.median(counts[first : last + 1][-9:])
        is_outlier = above - rest[-1] > np.where(is_frequent, span / 10, span)
        # A code follows a gap: 98 beside 97.5, or the end of 95, 96, 97, is a value.
        min_gaps = np.maximum(above / 20, 1.5 * np.median(np.diff(rest)) if len(rest) > 1 else 0)
        is_outlier &= np.logical_or.accumulate(np.diff(unique[last:]) > min_gaps)
        upper_codes = above[is_outlier & (above > 9) & (len(rest) > 1)]
    return [float(code) if code % 1 else int(code) for code in (*below, *upper_codes)]


def find_non_answers(labels: Iterable[Any]) -> list[Any]:
    """Return the `labels` that denote a non-response, which belongs on no scale."""
    return [label for label in labels if _NO_ANSWER.fullmatch(normalize_label(label))]
