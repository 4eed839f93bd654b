"""Relabelling: the minimum change of labels that removes all violations."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import MissingValueWarning
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.schema import Order
from weka_ordinal.display.report import KeyValueTable, Report, ReportTable, Section, format_percent
from weka_ordinal.display.result import Result
from weka_ordinal.measures.labeled_rows import LabeledRows, load_if_instances, validate_labeled_rows
from weka_ordinal.measures.optimal import Loss, find_nearest_monotone_labels

_MAX_CHANGES_SHOWN = 50


@dataclass(frozen=True, eq=False, repr=False)
class Repair(Result):
    """An optimal relabelling. `y` holds the new class code of each row of `data`."""

    data: LabeledRows
    loss: Loss
    y: np.ndarray

    @classmethod
    def from_rows(cls, data: LabeledRows, loss: Loss) -> Repair:
        y = find_nearest_monotone_labels(data.codes, data.y, data.weights, loss)
        return cls(data, loss, y)

    @cached_property
    def changed_rows(self) -> np.ndarray:
        """The indices in `data` of the rows whose class changes."""
        return np.flatnonzero(self.y != self.data.y)

    @property
    def cost(self) -> float:
        """The weighted loss, which is the minimum over all monotone labellings."""
        shifts = np.abs(self.y - self.data.y)
        return float(self.data.weights @ (shifts if self.loss == "absolute" else shifts > 0))

    @property
    def changes(self) -> pd.DataFrame:
        """For each changed row: its `row` number, `old`, `new`, and `shift` in classes."""
        rows, classes = self.changed_rows, self.data.classes
        old, new = self.data.y[rows], self.y[rows]
        numbers = self.data.get_row_numbers(rows).to_numpy()
        columns = {"row": numbers, "old": classes[old], "new": classes[new], "shift": new - old}
        return pd.DataFrame(columns)

    def apply_to(self, labels: Any) -> Any:
        """Return a relabelled copy of `labels` of all input rows, with their type and spelling."""
        indices, rows = self.data.indices, self.changed_rows
        first_index_by_class = np.empty(len(self.data.classes), dtype=np.intp)
        first_index_by_class[self.data.y[::-1]] = indices[::-1]
        source_indices = np.arange(len(labels))
        source_indices[indices[rows]] = first_index_by_class[self.y[rows]]
        if isinstance(labels, pd.Series):
            return labels.take(source_indices).set_axis(labels.index)
        return (labels if hasattr(labels, "take") else np.asarray(labels)).take(source_indices)

    @property
    def notes(self) -> list[str]:
        return self.data.notes

    def get_json_fields(self) -> dict[str, Any]:
        changes = self.changes
        return self.data.get_json_fields() | {
            "loss": self.loss,
            "cost": self.cost,
            "changed": len(changes),
            "total_shift": changes["shift"].abs().sum(),
            "changes": changes.to_dict("records"),
        }

    def build_report(self) -> Report:
        data, changes = self.data, self.changes
        raised, shift = int((changes["shift"] > 0).sum()), int(changes["shift"].abs().sum())
        overview = {
            "Loss": f"{self.loss}{', weighted' if data.is_weighted else ''}",
            "Minimum loss": f"{self.cost:,.10g}",
            "Rows changed": f"{len(changes):,} ({format_percent(len(changes) / len(data))}): "
            f"{raised:,} raised, {len(changes) - raised:,} lowered",
            "Total shift in classes": f"{shift:,}",
        }
        sections: list[Section] = [KeyValueTable("", overview)]
        if len(changes):
            shown = changes.head(_MAX_CHANGES_SHOWN)
            rows = [[*map(str, cells), f"{step:+d}"] for *cells, step in shown.itertuples(False)]
            n_omitted = len(changes) - len(shown)
            caption = f"And {n_omitted:,} more, all in the list of changes." if n_omitted else ""
            header = [data.source.row_label.title(), "Was", "Now", "Shift"]
            sections.append(ReportTable("Changes", header, rows, caption, text_columns=(1, 2)))
        return data.build_report("Relabelling", sections, self.notes)


def relabel(
    X: Any,
    y: Any = None,
    *,
    loss: Loss = "zero-one",
    sample_weight: Any = None,
    directions: Directions = None,
    order: Order | None = None,
    class_order: Sequence[Any] | None = None,
    return_changes: bool = False,
) -> Any:
    """Return the monotone labels nearest to `y`. A row with a missing value keeps its label.

    Parameters
    ----------
    X, y, directions, order, class_order
        As in `monotonicity`.
    loss : "zero-one" or "absolute"
        Minimize the number of changed rows, or the total shift in classes.
    sample_weight : array of shape (rows,)
        The cost of changing each row. The default is a Dataset's weights, else 1.
    return_changes : bool

    Returns
    -------
    labels : like `y`, or for a Dataset like its `y`
    changes : DataFrame, only with `return_changes`
        `row`, `old`, `new` and `shift` of each changed row.

    References
    ----------
    Duivesteijn and Feelders (2008), Nearest neighbour classification with monotonicity
    constraints. ECML PKDD.

    Examples
    --------
    >>> labels, changes = relabel([[1], [2], [3], [4]], [1, 3, 2, 2], return_changes=True)
    >>> labels.tolist(), changes.to_dict("records")
    ([1, 2, 2, 2], [{'row': 1, 'old': 3, 'new': 2, 'shift': -1}])
    """
    X = load_if_instances(X, y)
    data = validate_labeled_rows(X, y, directions, order, class_order, sample_weight)
    if data.missing_note:
        warnings.warn(data.missing_note, MissingValueWarning, stacklevel=2)
    repair = Repair.from_rows(data, loss)
    labels = repair.apply_to(X.y if y is None else y)
    return (labels, repair.changes) if return_changes else labels
