"""The texts that an exported model accepts for each level, as `predict` would read them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from weka_ordinal.data.column import Column
from weka_ordinal.data.loading.alignment import read_new_column
from weka_ordinal.data.options import Options, get_missing_codes
from weka_ordinal.data.schema import Schema
from weka_ordinal.io.parsing.cells import MISSING_MARKERS, format_value
from weka_ordinal.io.parsing.numbers import parse_cell_number
from weka_ordinal.io.table import convert_frame_to_table

_BOOLEANS = {"0": "false", "1": "true", "false": "0", "true": "1"}


class Spellings(NamedTuple):
    """`levels` maps a text to its level's index, and `missing` to its code number (0 if empty)."""

    levels: dict[str, int]
    missing: dict[str, int]


def list_spellings(schema: Schema, column: Column, options: Options) -> Spellings:
    """Return training's spellings of a column of levels, and their common variants.

    Each candidate is read as a new row, so an export agrees with `predict` on all of them.
    `options` are the load options of the training data.
    """
    parser, levels = schema.get_parser(column.name), column.levels or ()
    known = [*levels, *parser.spellings, *parser.value_labels, *get_code_numbers(column, options)]
    variants = [text for value in known for text in _iter_variants(format_value(value))]
    markers = [text for marker in sorted(MISSING_MARKERS) for text in (marker, marker.upper())]
    texts = list(dict.fromkeys([*variants, *markers, "NaN"]))
    table = convert_frame_to_table(pd.DataFrame({column.name: texts}, dtype=object))
    values, numbers = read_new_column(table, schema, column, options, allow_unseen=True)
    rows = list(zip(texts, values.codes.tolist(), numbers.tolist(), strict=True))
    return Spellings(
        {text: index for text, index, _ in rows if 0 <= index < len(levels)},
        {text: number for text, index, number in rows if index < 0},
    )


def get_code_numbers(column: Column, options: Options) -> dict[Any, int]:
    """Map each missing code to its code number, which is 0 if no training row had the code."""
    specified = get_missing_codes(options.get("missing", {}), column.name)
    codes = {code: 0 for code in specified if code not in (column.levels or ())}
    return codes | {code: number for number, code in enumerate(column.missing_codes, 1)}


def _iter_variants(text: str) -> Iterator[str]:
    """Yield `text` in each letter case, and as other programs write its number or boolean."""
    forms = [text, text.strip()]
    if (number := parse_cell_number(text)) == number:
        forms += [format_value(number), str(number)]
        forms += [f"{number:0{width}.0f}" for width in (2, 3) if number % 1 == 0]
    forms += [_BOOLEANS[form.lower()] for form in forms if form.lower() in _BOOLEANS]
    for form in forms:
        yield from (form, form.lower(), form.upper(), form.capitalize(), form.title())
