"""The type of one column, and the encoding of its cells as floats."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, UnseenLevelWarning, format_list, format_option
from weka_ordinal.common.serializable import stored
from weka_ordinal.io.columns import match_labels
from weka_ordinal.io.table import Attribute

Direction = int | Literal["auto"]

_NUMERIC_TYPES = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}

stored("schema.attribute")(Attribute)


@stored("schema.column")
@dataclass(frozen=True)
class Column:
    """The type of one column. A numeric column has no `levels`.

    If `ordered` is false, a level unseen in training gets the code `len(levels)`. Plain text,
    unlike an unordered Categorical, may have an unspecified order. `direction` is the user's.
    `declared` holds any further properties of an ARFF attribute that Weka needs.
    """

    name: str
    levels: tuple[Any, ...] | None = None
    ordered: bool = True
    missing_codes: tuple[Any, ...] = ()
    direction: Direction | None = field(default=None, compare=False)
    is_plain_text: bool = field(default=False, compare=False)
    declared: Attribute | None = None

    @property
    def has_open_levels(self) -> bool:
        """Whether it is a string or relational attribute, whose levels depend on the rows."""
        return self.declared is not None and self.declared.kind in ("string", "relational")

    @property
    def has_numeric_levels(self) -> bool:
        return self.levels is not None and all(isinstance(level, Real) for level in self.levels)

    def with_direction(self, direction: Direction | None) -> Column:
        """Return a copy with `direction`. A sign gives sorted numeric levels their order."""
        levels = list(self.levels or ())
        is_signed = direction in (1, -1) and self.has_numeric_levels and levels == sorted(levels)
        return replace(self, direction=direction, ordered=self.ordered or is_signed)

    def make_missing_order_error(self) -> InputError:
        example = format_option("order", {self.name: ["WORST", "...", "BEST"]})
        return InputError(
            t"Column '{self.name}' holds text in no known order: {format_list(self.levels or ())}. "
            t"List its levels from worst to best, as {example}, or give it direction 0."
        )

    def encode_values(self, cells: pd.Series) -> np.ndarray:
        if self.levels is None:
            return _convert_to_numbers(self.name, cells)
        if not isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.astype("category")
        codes, categories = cells.array.codes, cells.array.categories.tolist()
        indices = match_labels(categories, self.levels).astype(float)
        indices = np.append(indices, np.nan)[codes]  # code -1 is a missing value
        if (is_unseen := indices < 0).any():
            unseen = format_list(repr(categories[code]) for code in np.unique(codes[is_unseen]))
            problem = f"Column '{self.name}' holds {unseen}, which is not among its levels"
            if self.ordered:
                hint = "Correct the value, or list it in the column's order."
                raise InputError(f"{problem}: {format_list(self.levels)}. {hint}")
            rows = format_list(cells.index[is_unseen], 5)
            warning = f"{problem}. It counts as a rare level, in row {rows}."
            warnings.warn(warning, UnseenLevelWarning, stacklevel=2)
            indices[is_unseen] = len(self.levels)
        return indices


def infer_column(name: str, cells: pd.Series, levels: Sequence[Any] | None = None) -> Column:
    """Infer the type and levels of a column. Alphabetical order never makes it ordered."""
    if levels is not None:
        if isinstance(levels, str) or len(set(levels)) < len(levels):
            raise InputError(f"The order of '{name}' must list each level once, not {levels!r}.")
        return Column(name, tuple(pd.Index(levels).tolist()))
    if isinstance(cells.dtype, pd.CategoricalDtype):
        categories = cells.cat.categories
        if categories.dtype.kind in "biuf" and not cells.cat.ordered:
            return Column(name, tuple(sorted(categories.tolist())), False)
        return Column(name, tuple(categories.tolist()), cells.cat.ordered)
    inferred_type = pd.api.types.infer_dtype(cells, skipna=True)
    if inferred_type in _NUMERIC_TYPES:
        return Column(name)
    if inferred_type == "string":
        return Column(name, tuple(sorted(cells.dropna().unique())), False, is_plain_text=True)
    raise InputError(
        f"Column '{name}' holds {inferred_type} values, but a criterion must hold only numbers "
        "or only levels. Convert or exclude the column."
    )


def _convert_to_numbers(name: str, cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind in "cmM":
        raise InputError(f"Column '{name}' should hold numbers, not {cells.dtype} values.")
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biu":
        return cells.to_numpy()  # cannot hold NaN or infinity; the caller casts it to float
    try:
        values = cells.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"Column '{name}' should hold numbers: {error}.") from None
    if np.isinf(values).any():
        raise InputError(f"Column '{name}' holds infinity. Give a number, or leave the cell empty.")
    return values
