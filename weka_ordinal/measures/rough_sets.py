"""Dominance-based rough sets: the approximations of each union of classes, and the reducts.

The search for reducts is Reiter's hitting-set tree. A new reduct lacks a column of each known one,
so each such column is excluded in turn, and the remainder is minimized if it is still sufficient.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import (
    InputError,
    format_count,
    format_list,
    format_option,
    make_unknown_name_error,
)
from weka_ordinal.common.messages import Message
from weka_ordinal.common.progress import show_progress, track_progress
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.schema import Order
from weka_ordinal.display.report import (
    KeyValueTable,
    Paragraph,
    Report,
    ReportTable,
    Section,
    format_percent,
)
from weka_ordinal.display.result import Result
from weka_ordinal.io.columns import match_labels
from weka_ordinal.measures.labeled_rows import LabeledRows, validate_labeled_rows
from weka_ordinal.measures.unions import (
    MISSING_RULE,
    ClassUnion,
    OrientedRows,
    UniqueRows,
    check_consistency,
)

_MAX_UNIQUE_ROWS, _MAX_CELLS = 1_000_000, 50_000_000
_REDUCT_BUDGET = 400_000_000  # cells, which take a few seconds
_CELLS_PER_CALL = 20_000  # the fixed overhead of a call
_MAX_REDUCTS_SHOWN = 10
_SPARSITY_SAMPLE_SIZE = 5000
_BRANCHES_PER_TEST = 100  # earlier results decide most branches without calling the predicate

Columns = frozenset[int]


@dataclass(frozen=True, eq=False, repr=False)
class RoughSets(Result):
    """The result of `rough_sets`. The reducts are computed on first access."""

    data: LabeledRows
    consistency: float = 0
    exact: bool = False

    def __post_init__(self) -> None:
        check_consistency(self.consistency)
        self.unique_rows.check_size("rough sets", _MAX_UNIQUE_ROWS, _MAX_CELLS)
        if not self.unique_rows.n_boundaries:
            raise InputError("Every row has the same class, so there is nothing to approximate.")

    @cached_property
    def unique_rows(self) -> UniqueRows:
        data = self.data
        return UniqueRows.from_rows(data.criteria, data.y, data.weights, data.signs)

    @property
    def quality(self) -> float:
        """The weighted fraction of the rows that lie in the boundary of no union."""
        weights = self.unique_rows.weights
        return float(weights[self._is_consistent].sum() / weights.sum())

    @property
    def inconsistent_rows(self) -> pd.Index:
        """The rows that lie in some boundary, by the user's row numbers."""
        return self._get_row_numbers(~self._is_consistent)

    @cached_property
    def unions(self) -> pd.DataFrame:
        """For each union: `relation`, `class`, and the row counts `size`, `lower` and `upper`."""
        row_counts = np.bincount(self.unique_rows.inverse)
        rows = []
        for sign, code in self._unions:
            sizes = (int(row_counts[mask].sum()) for mask in self._get_masks(sign, code))
            rows.append(("at least" if sign > 0 else "at most", self.data.classes[code], *sizes))
        return pd.DataFrame(rows, columns=["relation", "class", "size", "lower", "upper"])

    def lower(self, *, at_least: Any = None, at_most: Any = None) -> pd.Index:
        """Return the rows that certainly belong to the union `at_least` or `at_most` a class."""
        return self._get_row_numbers(self._get_masks(*self._get_union_key(at_least, at_most))[1])

    def upper(self, *, at_least: Any = None, at_most: Any = None) -> pd.Index:
        """Return the rows that possibly belong to the union `at_least` or `at_most` a class."""
        return self._get_row_numbers(self._get_masks(*self._get_union_key(at_least, at_most))[2])

    @property
    def reducts(self) -> list[list[str]]:
        """The minimal sets of columns that preserve `quality`, shortest first."""
        return [self._get_column_names(reduct) for reduct in self._reducts.subsets]

    @property
    def reducts_complete(self) -> bool:
        """False if the search stopped early, so that there may be more reducts."""
        return self._reducts.is_complete

    @property
    def core(self) -> list[str]:
        """The columns that are in every reduct, including those not found."""
        return self._get_column_names(self._reducts.core)

    @property
    def notes(self) -> list[str]:
        notes = list(self.data.source.notes)
        complete = np.flatnonzero(self.data.criteria.get_complete_mask())
        sample = np.random.default_rng(0).permutation(complete)[:_SPARSITY_SAMPLE_SIZE]
        if len(sample) > 1 and (note := self.data.take_rows(sample).sparsity_note):
            notes.append(note)
        if incomplete := len(self.data) - len(complete):
            notes.append(f"Values are missing in {format_count(incomplete, 'row')}. {MISSING_RULE}")
        if not self.reducts_complete:
            note = Message(
                t"The search stopped after {format_count(len(self.reducts), 'reduct')}, and there "
                t"may be more. The core is exact. {format_option('exact', True)} finds them all."
            )
            notes.append(note)
        return notes

    def get_json_fields(self) -> dict[str, Any]:
        unions = [
            {union.pop("relation").replace(" ", "_"): union.pop("class"), **union}
            for union in self.unions.to_dict("records")
        ]
        names = ("consistency", "quality", "reducts", "reducts_complete", "core")
        fields = {name: getattr(self, name) for name in names}
        return self.data.get_json_fields() | fields | {"unions": unions}

    def build_report(self) -> Report:
        return self.data.build_report("Rough sets", self.build_sections(), self.notes)

    def build_sections(self) -> list[Section]:
        quality = Paragraph(
            f"Quality of approximation: {format_percent(self.quality)}"
            f"{' by weight' * self.data.is_weighted}, at consistency {self.consistency:g}. The "
            f"class is ambiguous for {format_count(len(self.inconsistent_rows), 'row')}."
        )
        table = ReportTable(
            "Approximations",
            ["Union of classes", "Rows", "Lower", "Upper"],
            [
                [f"{relation} {label}", *(f"{count:,}" for count in counts)]
                for relation, label, *counts in self.unions.itertuples(index=False)
            ],
            "The lower approximation holds the rows that certainly belong to the union, and the "
            "upper one those that possibly do.",
        )
        summary = {"Reducts": f"{'at least ' * (not self.reducts_complete)}{len(self.reducts):,}"}
        for number, reduct in enumerate(self.reducts[:_MAX_REDUCTS_SHOWN], 1):
            summary[f"Reduct {number}"] = format_list(reduct, 30) or "no column"
        summary["Core"] = format_list(self.core, 30) or "no column"
        return [quality, table, KeyValueTable("Columns that preserve that quality", summary)]

    @cached_property
    def _oriented_rows(self) -> list[OrientedRows]:
        return [self.unique_rows.build_oriented_rows(1), self.unique_rows.build_oriented_rows(-1)]

    @cached_property
    def _unions(self) -> dict[tuple[int, int], ClassUnion]:
        """The unions, keyed by sign and class code."""
        unions = (
            (rows.sign, union)
            for rows in self._oriented_rows
            for union in rows.iter_unions(self.consistency)
        )
        tracked = track_progress(unions, "Approximating", 2 * self.unique_rows.n_boundaries)
        return {(sign, sign * union.class_code): union for sign, union in tracked}

    def _get_masks(self, sign: int, code: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return masks of the unique rows in a union, its lower and its upper approximation."""
        union = self._unions[sign, code]
        nearest_outside = sign * int((sign * self.unique_rows.y[~union.member_mask]).max())
        return union.member_mask, union.lower, ~self._unions[-sign, nearest_outside].lower

    @cached_property
    def _is_consistent(self) -> np.ndarray:
        boundaries = [union.member_mask & ~union.lower for union in self._unions.values()]
        return ~np.any(boundaries, axis=0)

    @cached_property
    def _reducts(self) -> Reducts:
        def keeps_quality(columns: Columns) -> bool:
            return not any(
                (self._is_consistent & union.member_mask & ~union.lower).any()
                for rows in self._oriented_rows
                for union in rows.select_columns(columns).iter_unions(self.consistency)
            )

        rows = self.unique_rows
        cost_per_test = (len(rows) * rows.axis_count + _CELLS_PER_CALL) * rows.n_boundaries
        max_tests = np.inf if self.exact else _REDUCT_BUDGET / cost_per_test
        return find_reducts(len(self.data.signs), keeps_quality, max_tests)

    def _get_union_key(self, at_least: Any, at_most: Any) -> tuple[int, int]:
        if (at_least is None) == (at_most is None):
            raise InputError("Specify the union with either at_least or at_most.")
        sign, label = (-1, at_most) if at_least is None else (1, at_least)
        key = sign, int(match_labels([label], self.data.classes.tolist())[0])
        if key not in self._unions:
            labels = [self.data.classes[code] for side, code in self._unions if side == sign]
            noun = f"union of classes at {'least' if sign > 0 else 'most'}"
            raise make_unknown_name_error(noun, label, labels)
        return key

    def _get_row_numbers(self, mask: np.ndarray) -> pd.Index:
        return self.data.get_row_numbers(np.flatnonzero(mask[self.unique_rows.inverse]))

    def _get_column_names(self, columns: Columns) -> list[str]:
        return [self.data.criteria.schema.names[column] for column in sorted(columns)]


def rough_sets(
    X: Any,
    y: Any = None,
    *,
    consistency: float = 0,
    exact: bool = False,
    sample_weight: Any = None,
    directions: Directions = None,
    order: Order | None = None,
    class_order: Sequence[Any] | None = None,
) -> RoughSets:
    """Approximate each union of classes from the criteria, and find the reducts.

    Parameters
    ----------
    X, y, directions, order, class_order
        As in `monotonicity`, but rows with a missing value are included.
    consistency : float in [0, 1)
        A row of "at least B" certainly belongs there if the rows at or above it include at most
        this fraction of all the rows below B. At 0 these are the classical approximations.
    exact : bool
        Search for all reducts, however long that takes.
    sample_weight : array of shape (rows,)
        Frequency weights. The default is a Dataset's weights, else 1.

    Returns
    -------
    RoughSets
        With `quality`, `unions`, `lower()`, `upper()`, `inconsistent_rows`, `reducts`,
        `reducts_complete` and `core`.

    References
    ----------
    Greco, Matarazzo and Słowiński (2001), Rough sets theory for multicriteria decision analysis.
    European Journal of Operational Research 129(1).

    Examples
    --------
    >>> result = rough_sets([[1, 5], [2, 5], [3, 5], [4, 5]], [0, 1, 0, 1])
    >>> result.quality, result.lower(at_least=1).tolist(), result.reducts
    (0.5, [3], [['x0']])
    """
    data = validate_labeled_rows(
        X, y, directions, order, class_order, sample_weight, keep_missing=True
    )
    return RoughSets(data.take_rows(np.flatnonzero(data.weights)), consistency, exact)


class Reducts(NamedTuple):
    """The reducts found, shortest first. `core` is exact even if the search is incomplete."""

    subsets: list[Columns]
    core: Columns
    is_complete: bool


def find_reducts(n_columns: int, predicate: Callable[[Columns], bool], max_tests: float) -> Reducts:
    """Find the minimal sets of columns that satisfy `predicate`, which must hold for supersets.

    The search stops after `max_tests` calls, but always finds one reduct and the core.

    >>> find_reducts(3, lambda subset: 0 in subset and len(subset) > 1, max_tests=99)
    Reducts(subsets=[frozenset({0, 1}), frozenset({0, 2})], core=frozenset({0}), is_complete=True)
    """
    all_columns, failed = frozenset(range(n_columns)), list[Columns]()

    with show_progress("Searching for reducts") as progress:

        def is_sufficient(subset: Columns) -> bool:
            if any(subset <= other for other in failed):
                return False
            progress.completed += 1
            if not (passed := predicate(subset)):
                failed.append(subset)
            return passed

        subsets = [_minimize_subset(all_columns, sorted(all_columns), is_sufficient)]
        core = frozenset(j for j in subsets[0] if not is_sufficient(all_columns - {j}))
        pending, seen = deque([all_columns]), {all_columns}
        while pending and max(progress.completed, len(seen) / _BRANCHES_PER_TEST) < max_tests:
            allowed = pending.popleft()
            reduct = next((other for other in subsets if other <= allowed), None)
            if reduct is None:
                if not is_sufficient(allowed):
                    continue
                reduct = _minimize_subset(allowed, sorted(allowed - core), is_sufficient)
                subsets.append(reduct)
            branches = [allowed - {column} for column in sorted(reduct - core)]
            pending.extend(branch for branch in branches if branch not in seen)
            seen.update(branches)
    is_complete = not pending or subsets == [core]
    subsets.sort(key=lambda subset: (len(subset), sorted(subset)))
    return Reducts(subsets, core, is_complete)


def _minimize_subset(
    subset: Columns, candidates: list[int], is_sufficient: Callable[[Columns], bool]
) -> Columns:
    """Remove every redundant column of `candidates`. Bisection keeps the number of tests low."""
    if not candidates or is_sufficient(subset.difference(candidates)):
        return subset.difference(candidates)
    if len(candidates) == 1:
        return subset
    half = len(candidates) // 2
    subset = _minimize_subset(subset, candidates[half:], is_sufficient)
    return _minimize_subset(subset, candidates[:half], is_sufficient)
