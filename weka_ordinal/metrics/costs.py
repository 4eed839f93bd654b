"""Cost matrices, with the true class by row and the predicted class by column."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_list, format_option
from weka_ordinal.common.files import expand_home
from weka_ordinal.common.messages import Message
from weka_ordinal.io.columns import match_labels
from weka_ordinal.io.text import read_text


def to_cost_matrix(costs: Any, classes: Sequence[Any]) -> np.ndarray:
    """Return `costs` in class order. It may be a table, a Weka cost file, or "[0 1; 5 0]".

    >>> to_cost_matrix("[0 1; 5 0]", ["bad", "good"]).tolist()
    [[0.0, 1.0], [5.0, 0.0]]
    """
    message = Message(
        t"{format_option('costs')} must be a table of {len(classes)} × {len(classes)} finite "
        t"numbers: a row per true class and a column per predicted class, in the order "
        t"{format_list(classes)}."
    )
    if isinstance(costs, str | os.PathLike):
        costs = _read_cells(str(costs), len(classes))
    elif isinstance(costs, pd.DataFrame) and not isinstance(costs.columns, pd.RangeIndex):
        indices = [match_labels(classes, axis.tolist()) for axis in costs.axes]
        if np.min(indices) < 0:
            raise InputError(t"{message} A DataFrame's index and its columns must be the classes.")
        costs = costs.iloc[indices[0], indices[1]]
    try:
        matrix = np.array(costs, dtype=float)
    except TypeError, ValueError:
        raise InputError(message) from None
    if matrix.shape != (len(classes), len(classes)) or not np.isfinite(matrix).all():
        raise InputError(message)
    return matrix


def _read_cells(source: str, n_classes: int) -> list[list[str]]:
    """Split a matrix in brackets, or a file in Weka's format, whose first line is its shape."""
    is_inline = source.lstrip().startswith("[")
    text = source if is_inline else read_text(expand_home(source)).text
    lines = re.split(r"[;\n]", re.sub(r"%.*|[\[\]]", "", text))
    rows = [cells for line in lines if (cells := line.split())]
    if "[" in re.sub("%.*", "", text):
        return rows
    if rows[:1] != [[str(n_classes)] * 2]:
        raise InputError(
            f"The cost file {source} must start with the line '{n_classes} {n_classes}', the "
            "number of classes twice, followed by one line of costs for each true class."
        )
    return rows[1:]
