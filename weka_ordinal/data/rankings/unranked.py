"""The meaning of a label that a ranking omits: worse than the ranked ones, or unknown."""

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_option
from weka_ordinal.io.table import AmbiguousInputError, Table


def resolve_unranked(Y: np.ndarray, unranked: str | None, table: Table) -> np.ndarray:
    """Apply the option `unranked` to `Y`. Without it, an incomplete ranking is ambiguous.

    An .xarff file, and partial orders, mean "unknown" by definition.
    """
    if unranked not in ("last", "unknown", None):
        raise InputError(t"{format_option('unranked')} is '{unranked}'. Use last or unknown.")
    if unranked == "last":
        return rank_omitted_labels_last(Y)
    if unranked or Y.ndim == 3 or any(a.kind == "ranking" for a in table.declared.values()):
        return Y
    counts = np.isfinite(Y).sum(axis=1)
    if not (is_incomplete := (counts > 0) & (counts < Y.shape[1])).any():
        return Y
    skips_positions = (np.fmax.reduce(Y, axis=1) > counts).any()
    raise AmbiguousInputError(
        t"Some labels are not ranked in {table.describe_rows(is_incomplete)}. If those are worse "
        t"than the ranked ones, as when respondents pick their best few, use "
        t"{format_option('unranked', 'last')}. If nothing is known about them, use "
        t"{format_option('unranked', 'unknown')}.",
        {"unranked": "unknown" if skips_positions else "last"},
    )


def rank_omitted_labels_last(Y: np.ndarray) -> np.ndarray:
    """Tie each row's unranked labels behind its ranked ones. A row that ranks none is unchanged.

    >>> rank_omitted_labels_last(np.array([[np.nan, 1, np.nan, 2]]))
    array([[3., 1., 3., 2.]])
    """
    if Y.ndim == 3:
        is_ranked = Y.any(axis=1) | Y.any(axis=2)
        return Y | (is_ranked[:, :, None] & ~is_ranked[:, None, :])
    rows, Y = np.isnan(Y).any(axis=1) & ~np.isnan(Y).all(axis=1), Y.copy()
    Y[rows] = pd.DataFrame(Y[rows]).rank(axis=1, method="min", na_option="bottom").to_numpy()
    return Y
