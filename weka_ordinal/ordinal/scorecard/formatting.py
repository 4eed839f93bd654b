"""The labels of a scorecard's bins and cut-offs, in the user's units and levels."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from weka_ordinal.base.conditions import format_quantity
from weka_ordinal.data.column import Column
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.ordinal.scorecard.bins import ColumnBins


def describe_bins(bins: ColumnBins, column: Column) -> list[dict[str, Any]]:
    """Return each bin's label, and for a number its inclusive and its exclusive bound."""
    levels = [format_value(level) for level in column.levels or ()]
    ranges = list(pairwise([None, *bins.bounds.tolist(), None]))
    if bins.levels is not None:
        labels, ranges = [*(levels[index] for index in bins.levels), "any other level"], []
    elif levels:
        starts = [0, *map(math.ceil, bins.bounds), len(levels)]
        labels, ranges = [", ".join(levels[low:high]) for low, high in pairwise(starts)], []
    else:
        labels = [_format_range(low, high) for low, high in ranges]
    labels += [f"code {format_value(column.missing_codes[number - 1])}" for number in bins.codes]
    has_other_codes = len(column.missing_codes) > len(bins.codes)
    labels.append("missing or another code" if has_other_codes else "missing")
    ranges += [(None, None)] * (len(labels) - len(ranges))
    pairs = zip(labels, ranges, strict=True)
    return [{"bin": label, "at_least": low, "below": high} for label, (low, high) in pairs]


def _format_range(low: float | None, high: float | None) -> str:
    if low is None:
        return "any number" if high is None else f"below {format_quantity(high)}"
    start = format_quantity(low)
    return f"{start} or more" if high is None else f"{start} to below {format_quantity(high)}"


def format_totals(cutoff: Mapping[str, Any], totals: range) -> str:
    """Format the totals of one class. `totals` are those that a row can have."""
    low, high = cutoff["min_points"], cutoff["max_points"]
    if low == totals[0]:
        return "any total" if high == totals[-1] else f"{high} or less"
    return f"{low} or more" if high == totals[-1] else f"{low} to {high}"
