"""The validated rows and classes that the measures, the audit and relabelling take as input."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal import dominance
from weka_ordinal.common.errors import InputError, format_count, format_list, format_option
from weka_ordinal.common.messages import Message
from weka_ordinal.common.validation import validate_sample_weight
from weka_ordinal.data.dataset import Dataset, RankingDataset, compute_content_digest
from weka_ordinal.data.directions import Directions, attach_directions
from weka_ordinal.data.labels import encode_classes
from weka_ordinal.data.loading.dispatch import load_dataset
from weka_ordinal.data.scale import DominanceScale
from weka_ordinal.data.schema import EncodedRows, Order, encode_table
from weka_ordinal.display.report import (
    KeyValueTable,
    Report,
    Section,
    format_directions,
    format_percent,
)
from weka_ordinal.io.instances import is_instances
from weka_ordinal.measures.directions import resolve_directions

_MIN_COMPARABLE_FRACTION = 0.01  # of all pairs


@dataclass(frozen=True, eq=False)
class RowSource:
    """Where the rows came from. `row_numbers` identifies each row in messages and results."""

    row_numbers: pd.Index
    row_label: str = "row"
    name: str = "data"
    target: str = "class"
    notes: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class LabeledRows:
    """The rows that have no missing value, since skipping a column would break transitivity.

    `indices` holds their positions in the input, and `y` indexes `classes`.
    """

    criteria: EncodedRows
    y: np.ndarray
    classes: np.ndarray
    weights: np.ndarray
    signs: np.ndarray
    indices: np.ndarray
    source: RowSource

    def __len__(self) -> int:
        return len(self.y)

    def take_rows(self, rows: np.ndarray) -> LabeledRows:
        """Return the subset at the indices `rows`."""
        arrays = {name: getattr(self, name)[rows] for name in ("y", "weights", "indices")}
        return replace(self, criteria=self.criteria.take_rows(rows), **arrays)

    def take_sample(self, max_rows: int) -> LabeledRows:
        """Return a seeded random sample of `max_rows` rows, or all rows if there are no more."""
        if len(self) <= max_rows:
            return self
        return self.take_rows(np.random.default_rng(0).choice(len(self), max_rows, replace=False))

    @cached_property
    def codes(self) -> np.ndarray:
        """Shape (rows, axes), as the dominance engine compares them."""
        codes = DominanceScale.fit(self.criteria, self.signs)[1]
        dominance.check_dominance_size(codes, "the measures")
        return codes

    @cached_property
    def pair_counts(self) -> dominance.DominancePairCounts:
        return dominance.count_dominance_pairs(self.codes, self.y)

    @property
    def directions(self) -> dict[str, int]:
        return dict(zip(self.criteria.schema.names, self.signs.tolist(), strict=True))

    @property
    def is_weighted(self) -> bool:
        return bool((self.weights != 1).any())

    @property
    def missing_note(self) -> str:
        """A note on the rows that are excluded for a missing value, or "" if there are none."""
        if len(self) == len(self.source.row_numbers):
            return ""
        excluded = self.source.row_numbers.delete(self.indices)
        location = f"{self.source.row_label}{'s' * (len(excluded) > 1)} {format_list(excluded, 5)}"
        rows = format_count(len(excluded), "row")
        return f"Neither compared nor changed, for a missing value: {rows} ({location})."

    @property
    def notes(self) -> list[str]:
        """The notes on what was excluded, during loading or here."""
        return [note for note in (*self.source.notes, self.missing_note) if note]

    @property
    def sparsity_note(self) -> str:
        """A note if almost no pairs are comparable, else "". The rows must be complete."""
        fraction = 2 * self.pair_counts.comparable / max(len(self) * (len(self) - 1), 1)
        if fraction >= _MIN_COMPARABLE_FRACTION:
            return ""
        return Message(
            t"Only {format_percent(fraction)} of the pairs are comparable, so any dataset would "
            t"look monotone. Fewer columns ({format_option('criteria')}) leave more to compare."
        )

    def get_row_numbers(self, rows: np.ndarray) -> pd.Index:
        """Return the user's row numbers for the indices `rows`."""
        return self.source.row_numbers[self.indices[rows]]

    def get_json_fields(self) -> dict[str, Any]:
        """Return the JSON fields common to every result on these rows."""
        return {
            "dataset": self.source.name,
            "rows": len(self),
            "target": self.source.target,
            "classes": self.classes,
            "directions": self.directions,
            "engine": "native",
        }

    def build_report(self, title: str, sections: Sequence[Section], notes: Sequence[str]) -> Report:
        """Return a report that starts with the size, target and directions of the data."""
        size = f"{format_count(len(self), 'row')} on {format_count(len(self.signs), 'column')}"
        name, classes = self.source.name, list(map(str, self.classes))
        heading = {
            "Compared": size,
            "Target": f"{self.source.target}: {' < '.join(classes)}",
            "Directions": format_directions(self.directions),
            "Engine": "native",
        }
        digest = compute_content_digest(self.criteria, classes, self.y, self.weights)
        provenance = {f"SHA-256 of {name}, as compared": digest}
        sections = [KeyValueTable("", heading), *sections]
        return Report(f"{title} of {name}", sections, notes=notes, provenance=provenance)


def load_if_instances(X: Any, y: Any) -> Any:
    """Return Weka's Instances as a Dataset if `y` is None, and any other `X` unchanged."""
    return load_dataset(X, target_name="classes") if y is None and is_instances(X) else X


def validate_labeled_rows(
    X: Any,
    y: Any = None,
    directions: Directions = None,
    order: Order | None = None,
    class_order: Sequence[Any] | None = None,
    sample_weight: Any = None,
    keep_missing: bool = False,
) -> LabeledRows:
    """Validate a Dataset, or a table and its labels, and exclude rows with a missing value."""
    X = load_if_instances(X, y)
    if isinstance(X, RankingDataset):
        raise InputError(f"{X.name} holds rankings, but this operation needs classes.")
    if isinstance(X, Dataset):
        numbers, row_label = X.X.index, "row"
        if X.table is not None:
            numbers, row_label = pd.Index(X.table.row_numbers[numbers]), X.table.row_label
        source = RowSource(numbers, row_label, X.name, X.target, X.notes)
        sample_weight = X.weights if sample_weight is None else sample_weight
        X.classes  # noqa: B018 (raises for a continuous target)
        X, y = X.encoded, X.labels if y is None else y
    elif y is None:
        raise InputError("y is required unless X is a Dataset from `load`.")
    else:
        numbers = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(np.size(y))
        source = RowSource(numbers, target=str(getattr(y, "name", None) or "class"))
    criteria = attach_directions(encode_table(X, order), directions)
    if not len(criteria):
        raise InputError("There are no rows to compare.")
    codes, classes = encode_classes(y, len(criteria), class_order)
    weights = validate_sample_weight(sample_weight, len(criteria))
    signs = resolve_directions(criteria, codes, weights)
    data = LabeledRows(criteria, codes, classes, weights, signs, np.arange(len(codes)), source)
    complete = criteria.get_complete_mask() | keep_missing
    if not (complete & (weights > 0)).any():
        column = criteria.schema.names[np.isnan(criteria.values).sum(axis=0).argmax()]
        raise InputError(
            t"Every row has a missing value, so no two rows can be compared. Exclude the columns "
            t"with the most missing values, starting with {format_option('ignore', [column])}."
        )
    return data if complete.all() else data.take_rows(np.flatnonzero(complete))
