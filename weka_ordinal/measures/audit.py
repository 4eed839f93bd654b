"""The audit: which rows and columns violate monotonicity, and how much accuracy that costs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_count, format_option
from weka_ordinal.common.messages import Message
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.schema import Order
from weka_ordinal.display.report import Paragraph, Report, ReportTable, Section, format_percent
from weka_ordinal.display.result import Result
from weka_ordinal.dominance import count_dominance_pairs, find_unique_rows
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.measures.columns import ColumnChanges, compute_column_changes
from weka_ordinal.measures.labeled_rows import LabeledRows, validate_labeled_rows
from weka_ordinal.measures.optimal import find_rows_to_relabel

# Above these sizes a report omits the computation, unless `exact` is set.
MAX_ROWS_FOR_CEILING = 200_000
MAX_COLUMNS_FOR_CHANGES = 200

_MAX_COLUMNS_SHOWN, _MAX_TABLE_WIDTH = 24, 80
_RELATION_TEXTS = {
    "better": "at least as high by every direction",
    "worse": "no higher by any direction",
    "equal": "equal in every column",
}


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    """The result of `audit`. Each attribute is computed on first access."""

    data: LabeledRows
    top: int = 10
    exact: bool = False

    def __post_init__(self) -> None:
        if self.top < 0:
            raise InputError(t"{format_option('top')} must be 0 or more, not {self.top}.")

    @property
    def clashes(self) -> pd.Series:
        """The number of violating pairs that contain each row, indexed by row number."""
        numbers = self.data.get_row_numbers(np.arange(len(self.data)))
        return pd.Series(self._violation_counts, index=numbers, name="clashes")

    @cached_property
    def worst_rows(self) -> pd.DataFrame:
        """The `top` rows with the most violations, each with a row that it contradicts.

        The columns are `row`, `label`, `clashes`, `other_row`, `other_label`, and `other_is`:
        "better", "worse" or "equal", by the criteria.
        """
        data, (rows, others) = self.data, self._worst_pairs
        difference = np.sign(data.codes[others] - data.codes[rows]).sum(axis=1)
        return pd.DataFrame(
            {
                "row": data.get_row_numbers(rows).to_numpy(),
                "label": data.classes[data.y[rows]],
                "clashes": self._violation_counts[rows],
                "other_row": data.get_row_numbers(others).to_numpy(),
                "other_label": data.classes[data.y[others]],
                "other_is": np.array(["worse", "equal", "better"])[np.sign(difference) + 1],
            }
        )

    @property
    def worst_values(self) -> pd.DataFrame:
        """The criteria of each of `worst_rows`, followed by those of the row it contradicts."""
        rows = np.column_stack(self._worst_pairs).ravel()
        values = self.data.criteria.take_rows(rows).to_frame()
        return values.set_axis(self.data.get_row_numbers(rows))

    @cached_property
    def columns(self) -> ColumnChanges:
        """The pair counts after reversing, removing or unconstraining each column."""
        return compute_column_changes(self.data, exact=self.exact)

    @property
    def ceiling(self) -> float:
        """The exact maximum weighted accuracy of any monotone model on these rows."""
        weights = self.data.weights
        return float(weights[~self._relabel_mask].sum() / weights.sum())

    @property
    def unreachable_rows(self) -> int:
        """The number of rows that a model with accuracy `ceiling` misclassifies."""
        return int(self._relabel_mask.sum())

    @cached_property
    def includes_ceiling(self) -> bool:
        """Whether the report has `ceiling`: it is fast to compute, or `exact` is set."""
        rows = np.flatnonzero(self._violation_counts)
        if self.exact or len(rows) <= MAX_ROWS_FOR_CEILING:
            return True
        labeled_codes = np.vstack([self.data.codes.T[:, rows], self.data.y[rows]], dtype=np.int32).T
        return len(find_unique_rows(labeled_codes)[0]) <= MAX_ROWS_FOR_CEILING

    @property
    def includes_columns(self) -> bool:
        return self.exact or len(self.data.signs) <= MAX_COLUMNS_FOR_CHANGES

    @property
    def notes(self) -> list[str]:
        notes = self.data.notes
        hint = Message(t"It is slow at this size. {format_option('exact', True)} adds it.")
        if not self.includes_ceiling:
            notes.append(Message(t"The ceiling is omitted, as many rows have violations. {hint}"))
        if not self.includes_columns:
            notes.append(Message(t"The table of changes to each column is omitted. {hint}"))
        return notes

    def get_json_fields(self) -> dict[str, Any]:
        optional_keys = ("ceiling", "unreachable_rows", "column_changes")
        fields = self.data.get_json_fields() | dict.fromkeys(optional_keys)
        if self.includes_ceiling:
            fields |= {"ceiling": self.ceiling, "unreachable_rows": self.unreachable_rows}
        if self.includes_columns:
            best = self.columns.best
            fields["column_changes"] = {**asdict(self.columns), "best": best and asdict(best)}
        rows, values = self.worst_rows.to_dict("records"), self.worst_values.to_dict("records")
        for row, row_values, other_values in zip(rows, values[::2], values[1::2], strict=True):
            row |= {"values": row_values, "other_values": other_values}
        return fields | {"worst_rows": rows}

    def build_report(self) -> Report:
        return self.data.build_report("Audit", self.build_sections(), self.notes)

    def build_sections(self) -> list[Section]:
        sections: list[Section] = []
        if self.includes_ceiling:
            sections.append(Paragraph(self._format_ceiling()))
        if len(self.worst_rows):
            sections += [self._build_worst_rows_table(), *self._build_value_tables()]
        if self.includes_columns:
            sections += self.columns.build_sections(len(self.data))
        return sections

    def _format_ceiling(self) -> str:
        if not self.data.pair_counts.violating:
            return "Ceiling: 100%. There are no violations, so a monotone model can fit all rows."
        return (
            f"Ceiling: {format_percent(self.ceiling)}{' by weight' * self.data.is_weighted}. "
            "No monotone model is more accurate on these rows: the best one misclassifies "
            f"{format_count(self.unreachable_rows, 'row')}."
        )

    def _build_worst_rows_table(self) -> ReportTable:
        unit = self.data.source.row_label
        rows = [
            [str(row), str(label), f"{count:,}", *map(str, other), _RELATION_TEXTS[relation]]
            for row, label, count, *other, relation in self.worst_rows.itertuples(index=False)
        ]
        header = [unit.title(), "Class", "Violations"]
        header += [f"Contradicts {unit}", "Its class", "Which is"]
        return ReportTable("Rows with the most violations", header, rows, text_columns=(1, 4, 5))

    def _build_value_tables(self) -> list[ReportTable]:
        """Return one line per pair of rows, with the columns split over tables of limited width."""
        cells = self.worst_values.astype(object).map(format_value)
        classes = self.data.classes[self.data.y[np.column_stack(self._worst_pairs)]]
        # Two rows that contradict each other are both in `worst_rows`. Show their pair once.
        is_new = ~pd.DataFrame(np.sort(self._worst_pairs, axis=0).T).duplicated().to_numpy()
        pairs = [
            [f"{cells.index[2 * i]} / {cells.index[2 * i + 1]}", " / ".join(map(str, classes[i]))]
            for i in np.flatnonzero(is_new).tolist()
        ]
        first, second = cells.to_numpy()[::2][is_new], cells.to_numpy()[1::2][is_new]
        texts = np.where(first == second, first, first + " / " + second)
        shown = np.argsort((first == second).sum(axis=0), kind="stable")[:_MAX_COLUMNS_SHOWN]
        caption = "A single value means that both rows have it."
        if len(shown) < cells.shape[1]:
            caption += f" These are the {len(shown)} columns in which they differ most often."
        chunks: list[list[int]] = []
        remaining_width = 0
        for column in sorted(shown.tolist()):
            width = 2 + max(map(len, [cells.columns[column], *texts[:, column]]))
            if width > remaining_width:
                chunks.append([])
                remaining_width = _MAX_TABLE_WIDTH
            chunks[-1].append(column)
            remaining_width -= width
        return [
            ReportTable(
                "Those rows side by side" + ", continued" * (chunk is not chunks[0]),
                [f"{self.data.source.row_label.title()}s", "Classes", *cells.columns[chunk]],
                [[*pair, *values] for pair, values in zip(pairs, texts[:, chunk], strict=True)],
                caption * (chunk is chunks[-1]),
                text_columns=range(len(chunk) + 2),
            )
            for chunk in chunks
        ]

    @cached_property
    def _worst_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        violating = np.flatnonzero(self._violation_counts)
        rows = violating[np.argsort(-self._violation_counts[violating], kind="stable")[: self.top]]
        return rows, np.array([self._find_counterexample(row) for row in rows], dtype=np.intp)

    @cached_property
    def _violation_counts(self) -> np.ndarray:
        codes, y = self.data.codes, self.data.y
        if not self.data.pair_counts.violating:
            return self.data.pair_counts.n_violations_below
        mirrored = count_dominance_pairs(codes.max(axis=0) - codes, y.max() - y)
        return self.data.pair_counts.n_violations_below + mirrored.n_violations_below

    @cached_property
    def _relabel_mask(self) -> np.ndarray:
        data, mask = self.data, self._violation_counts > 0
        if mask.any():
            rows = np.flatnonzero(mask)
            mask[rows] = find_rows_to_relabel(data.codes[rows], data.y[rows], data.weights[rows])
        return mask

    def _find_counterexample(self, row: int) -> int:
        """Return the row with the fewest violations among those that contradict `row`."""
        y = self.data.y
        below, above = y > y[row], y < y[row]
        for axis in self.data.codes.T:
            below &= axis <= axis[row]
            above &= axis >= axis[row]
        others = np.flatnonzero(below | above)
        return int(others[self._violation_counts[others].argmin()])


def audit(
    X: Any,
    y: Any = None,
    *,
    top: int = 10,
    exact: bool = False,
    sample_weight: Any = None,
    directions: Directions = None,
    order: Order | None = None,
    class_order: Sequence[Any] | None = None,
) -> Audit:
    """Find the rows and columns that violate monotonicity, and the maximum monotone accuracy.

    Parameters
    ----------
    X, y, directions, order, class_order
        As in `monotonicity`.
    top : int
        The number of rows in `worst_rows`.
    exact : bool
        On a large table, evaluate the column changes on all rows instead of a sample, and omit
        nothing from the summary.
    sample_weight : array of shape (rows,)
        Used for `ceiling` only. The default is a Dataset's weights, else 1.

    Returns
    -------
    Audit
        With `clashes`, `worst_rows`, `worst_values`, `columns` and `ceiling`.

    References
    ----------
    Duivesteijn and Feelders (2008), Nearest neighbour classification with monotonicity
    constraints. ECML PKDD.

    Examples
    --------
    >>> result = audit([[1], [2], [3], [4]], [3, 1, 2, 2])
    >>> result.clashes.tolist(), result.ceiling
    ([3, 1, 1, 1], 0.75)
    """
    data = validate_labeled_rows(X, y, directions, order, class_order, sample_weight)
    return Audit(data, top, exact)
