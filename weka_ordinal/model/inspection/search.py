"""Searches for minimal sets, thresholds and steps under a monotone predicate, on many rows."""

from collections.abc import Callable, Sequence

import numpy as np

from weka_ordinal.model.value_grid import ValueGrid

type Predicate = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Maps row indices, and a trial version of each row, to the mask of the trials that pass."""

_GALLOPING_STEPS = 1, 2, 8, 64


def find_necessary_columns(
    passes: Predicate,
    rows: np.ndarray,
    passing: np.ndarray,
    other: np.ndarray,
    priority: np.ndarray,
) -> np.ndarray:
    """Return for `rows` a minimal mask of cells of `passing` that passes with `other` elsewhere.

    Columns are tried in order of `priority`, so that few predictions find a small mask.
    """
    passing, other, priority = passing[rows], other[rows], priority[rows]
    differs = (passing != other) & ~np.isnan(passing)
    order = np.argsort(np.where(differs, -priority, np.inf), axis=1, kind="stable")
    ranks = np.argsort(order, axis=1)

    def passes_with(active: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return passes(rows[active], np.where(mask, passing[active], other[active]))

    counts = bisect_passing(
        lambda active, count: passes_with(active, ranks[active] < count[:, None]),
        np.full(len(rows), -1),
        differs.sum(axis=1),
    )
    necessary = ranks < counts[:, None]
    # The last column is necessary, since the shorter prefix failed.
    for offset in range(2, counts.max(initial=0) + 1):
        active = np.flatnonzero(counts >= offset)
        columns = order[active, counts[active] - offset]
        necessary[active, columns] = False
        necessary[active, columns] = ~passes_with(active, necessary[active])
    return necessary


def widen_thresholds(
    passes: Predicate,
    corner: np.ndarray,
    mask: np.ndarray,
    priority: np.ndarray,
    grids: Sequence[ValueGrid],
) -> np.ndarray:
    """Lower each masked cell of the passing rows `corner` to its smallest passing grid value.

    Each must fail at its grid's minimum. The cell of highest `priority` is lowered first.
    """
    corner, counts = corner.copy(), mask.sum(axis=1)
    points = np.concatenate([grid.values for grid in grids])
    offsets = np.cumsum([0, *(len(grid.values) for grid in grids)])
    ends = np.column_stack(
        [*map(np.searchsorted, (g.values for g in grids), corner.T, strict=True)]
    )
    order = np.argsort(np.where(mask, -priority, np.inf), axis=1, kind="stable")

    def widen_cells(rows: np.ndarray, columns: np.ndarray, max_steps: Sequence[int]) -> None:
        def passes_at(active: np.ndarray, indices: np.ndarray) -> np.ndarray:
            trials = corner[rows[active]]
            trials[np.arange(len(active)), columns[active]] = points[indices]
            return passes(rows[active], trials)

        end = offsets[columns] + ends[rows, columns]  # stands for the cell's current value
        indices = bisect_passing(passes_at, offsets[columns], end, max_steps)
        is_wider = indices < end
        corner[rows[is_wider], columns[is_wider]] = points[indices[is_wider]]

    for step in range(counts.max(initial=0)):
        # The first cell takes most of a row's slack, so the others usually move very little.
        max_steps = _GALLOPING_STEPS if step else ()
        widen_cells(np.flatnonzero(counts > step), order[counts > step, step], max_steps)
    return corner


def bisect_passing(
    passes: Predicate, failing: np.ndarray, passing: np.ndarray, max_steps: Sequence[int] = ()
) -> np.ndarray:
    """Return each row's smallest passing integer, by bisection between the two bounds.

    `max_steps` limit how far below `passing` the first trials are, to find a near result sooner.
    """
    failing, passing, steps = failing.copy(), passing.copy(), iter(max_steps)
    while len(active := np.flatnonzero(passing - failing > 1)):
        middle = (failing[active] + passing[active]) // 2
        if max_step := next(steps, None):
            middle = np.maximum(middle, passing[active] - max_step)
        passed = passes(active, middle)
        passing[active[passed]], failing[active[~passed]] = middle[passed], middle[~passed]
    return passing


class ChangeSearch:
    """Finds minimal changes that make rows pass, where a cell may only move up its grid.

    `best` holds the rows with every changeable cell at its maximum. The size of a change is the
    increase in its cells' training ranks, summed over the columns.
    """

    def __init__(
        self, passes: Predicate, values: np.ndarray, best: np.ndarray, grids: Sequence[ValueGrid]
    ) -> None:
        self._passes, self._values, self._best = passes, values, best
        self._columns = np.flatnonzero((best > values).any(axis=0)).tolist()
        self._grids = grids
        # The grids are concatenated, so one prediction serves rows that change different columns.
        self._points = np.concatenate([grid.values for grid in grids])
        self._ranks = np.concatenate([grid.ranks for grid in grids])
        self._offsets = np.cumsum([0, *(len(grid.values) for grid in grids)])
        self._start_index = np.zeros(values.shape, np.intp)
        self._start_rank = np.zeros(values.shape)
        for j in self._columns:
            above = np.searchsorted(grids[j].values, values[:, j], "right")
            self._start_index[:, j] = self._offsets[j] + above - 1
            self._start_rank[:, j] = grids[j].compute_ranks(values[:, j])

    def find_minimal(self, priority: np.ndarray) -> np.ndarray:
        """Return the changed rows. A row that no change can make pass is returned unchanged."""
        values, best = self._values, self._best
        rows = np.flatnonzero((best > values).any(axis=1))
        rows = rows[self._passes(rows, best[rows])] if len(rows) else rows
        moving = find_necessary_columns(self._passes, rows, best, values, priority)
        changed, sizes = values.copy(), np.zeros(len(values))
        changed[rows] = np.where(moving, best[rows], values[rows])
        # The column of highest priority is minimized last, so it keeps the largest step.
        order = np.argsort(np.where(moving, priority[rows], np.inf), axis=1, kind="stable")
        counts = moving.sum(axis=1)
        for step in range(counts.max(initial=0)):
            active, columns = rows[counts > step], order[counts > step, step]
            max_indices = self._offsets[columns + 1] - 1
            sizes[active] += self._minimize_step(changed, active, columns, max_indices)
        for j in self._columns:
            self._try_single_column(changed, sizes, rows[~moving[:, j]], j)
        return changed

    def _minimize_step(
        self, changed: np.ndarray, rows: np.ndarray, columns: np.ndarray, passing: np.ndarray
    ) -> np.ndarray:
        """Lower one cell per row to the smallest passing grid value. Return the step sizes."""

        def passes(active: np.ndarray, indices: np.ndarray) -> np.ndarray:
            trials = changed[rows[active]]
            trials[np.arange(len(active)), columns[active]] = self._points[indices]
            return self._passes(rows[active], trials)

        indices = bisect_passing(passes, self._start_index[rows, columns], passing)
        changed[rows, columns] = self._points[indices]
        return self._ranks[indices] - self._start_rank[rows, columns]

    def _try_single_column(
        self, changed: np.ndarray, sizes: np.ndarray, rows: np.ndarray, j: int
    ) -> None:
        """Replace a row's change where a smaller step in column `j` passes by itself."""
        rows = rows[self._best[rows, j] > self._values[rows, j]]
        limit = np.searchsorted(self._grids[j].ranks, self._start_rank[rows, j] + sizes[rows])
        indices = self._offsets[j] + limit - 1
        moves = indices > self._start_index[rows, j]
        rows, indices = rows[moves], indices[moves]
        if not len(rows):
            return
        trials = self._values[rows]
        trials[:, j] = self._points[indices]
        passed = self._passes(rows, trials)
        rows = rows[passed]
        changed[rows] = trials[passed]
        sizes[rows] = self._minimize_step(changed, rows, np.full(len(rows), j), indices[passed])
