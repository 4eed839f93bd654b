"""Sufficient reasons and minimal changes for encoded rows, vectorized over the rows.

The searches follow Marques-Silva et al., "Explanations for monotonic classifiers" (ICML 2021): a
monotone model attains its minimum over a box at the lowest corner, so one prediction bounds it.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from weka_ordinal.data.missing_codes import CodeNumbers, take_code_numbers
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.model.inspection.search import (
    ChangeSearch,
    find_necessary_columns,
    widen_thresholds,
)
from weka_ordinal.model.partial_dependence import Effect
from weka_ordinal.model.value_grid import ValueGrid

_INDICATOR_GRID = ValueGrid(np.array([0.0, 1.0]), np.array([0.5, 0.5]))


class Reasons(NamedTuple):
    """`at_least` and `at_most` hold each reason's thresholds, and NaN in the other cells.

    `raised` and `lowered` hold the rows after a minimal change, and the `_codes` their classes.
    """

    at_least: np.ndarray
    at_most: np.ndarray
    raised: np.ndarray
    raised_codes: np.ndarray
    lowered: np.ndarray
    lowered_codes: np.ndarray


class Explainer:
    """Explains `classify`, which maps rows to class codes and is monotone in the `directions`.

    Unconstrained columns and missing values are held constant. The other cells vary over their
    `grids`, extended to the row's value if that is outside. `max_code` is the highest class code.
    No change sets two indicators of one of the `exclusive_groups`.

    Each search has a `side`, +1 for higher classes or -1 for lower ones. It orients the columns so
    that a higher value moves the class to that side.
    """

    def __init__(
        self,
        classify: Callable[[np.ndarray, CodeNumbers], np.ndarray],
        directions: np.ndarray,
        grids: Sequence[ValueGrid],
        effects: Sequence[Effect],
        max_code: int,
        exclusive_groups: Sequence[Sequence[int]] = (),
    ) -> None:
        self._classify, self._directions, self._grids = classify, directions, grids
        self._effects, self._last_codes = effects, {1: max_code, -1: 0}
        self._groups = [list(group) for group in exclusive_groups]
        self._group_counts = Counter(j for group in exclusive_groups for j in group)

    def explain(self, criteria: EncodedRows, codes: np.ndarray, fixed: np.ndarray) -> Reasons:
        """Explain rows whose predictions are `codes`. Columns in the mask `fixed` never change."""
        return Reasons(
            self.find_reasons(criteria, codes, 1),
            self.find_reasons(criteria, codes, -1),
            *self.find_changes(criteria, codes, fixed, 1),
            *self.find_changes(criteria, codes, fixed, -1),
        )

    def find_reasons(self, criteria: EncodedRows, codes: np.ndarray, side: int) -> np.ndarray:
        """Return the widest thresholds that guarantee each row's class, or one on its `side`."""
        signs, grids, (lowest, _) = self._orient(side)
        values = np.multiply(criteria.values, signs, order="C")
        rows = np.flatnonzero((codes != self._last_codes[-side]) & (codes >= 0))
        corner = np.where(lowest < values, lowest, values)

        def keeps_class(rows: np.ndarray, trials: np.ndarray) -> np.ndarray:
            return side * self._predict_codes(criteria, rows, trials * signs) >= side * codes[rows]

        mask = np.zeros(values.shape, bool)
        priority = self._estimate_priority(criteria.values, corner * signs)
        mask[rows] = find_necessary_columns(keeps_class, rows, values, corner, priority)
        widest = widen_thresholds(
            keeps_class, np.where(mask, values, corner), mask, priority, grids
        )
        return np.where(mask, widest * signs, np.nan)

    def find_changes(
        self, criteria: EncodedRows, codes: np.ndarray, fixed: np.ndarray, side: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows after their minimal change to `side`, and their new class codes."""
        signs, grids, (_, highest) = self._orient(side)
        values, changed_codes = np.multiply(criteria.values, signs, order="C"), codes.copy()
        is_active, n_columns = (codes >= 0) & (codes != self._last_codes[side]), len(signs)
        is_movable = is_active[:, None] & ~fixed & (self._directions != 0)
        is_single = is_movable & ~np.isin(range(n_columns), list(self._group_counts))
        best = np.where(is_single & (highest > values), highest, values)
        priority = self._estimate_priority(criteria.values, best * signs)
        targets, gains = self._choose_switches(criteria, best * signs, is_movable, side)

        # Each group is searched as one extra column, in which 1 switches it to its `targets`.
        def decode_trials(rows: np.ndarray, trials: np.ndarray) -> np.ndarray:
            result = trials[:, :n_columns] * signs
            for is_switched, group, target in zip(
                trials[:, n_columns:].T == 1, self._groups, targets, strict=True
            ):
                is_set = is_switched[:, None] & ~np.isnan(target[rows])
                result[:, group] = np.where(is_set, target[rows], result[:, group])
            return result

        def moves_class(rows: np.ndarray, trials: np.ndarray) -> np.ndarray:
            trial_codes = self._predict_codes(criteria, rows, decode_trials(rows, trials))
            passed = side * trial_codes > side * codes[rows]
            changed_codes[rows[passed]] = trial_codes[passed]  # the last passing trial is final
            return passed

        start = np.hstack([values, np.zeros(gains.shape)])
        best = np.hstack([best, ~np.isnan(gains)])
        grids = [*grids, *[_INDICATOR_GRID] * len(targets)]
        search = ChangeSearch(moves_class, start, best, grids)
        changed = search.find_minimal(np.hstack([priority, np.nan_to_num(gains)]))
        return decode_trials(np.arange(len(values)), changed), changed_codes

    def _choose_switches(
        self, criteria: EncodedRows, best: np.ndarray, is_movable: np.ndarray, side: int
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Find the setting of each group that moves the rows `best` furthest to `side`.

        Return each group's new cells, and its estimated gain as (rows, groups). Both are NaN where
        nothing changes. The effects break ties between settings that give one class.
        """
        targets, gains = [], np.full((len(best), len(self._groups)), np.nan)
        for index, group in enumerate(self._groups):
            current, target = criteria.values[:, group], np.full((len(best), len(group)), np.nan)
            effects = [self._effects[j].interpolate(_INDICATOR_GRID.values) for j in group]
            slopes = side * np.diff(effects)[:, 0]
            codes = side * self._classify(best, criteria.code_numbers)
            best_trials = best.copy()
            for setting in self._list_settings(group):
                differs = abs(setting - current) > 0  # false for a missing value
                is_allowed = differs.any(axis=1) & (is_movable[:, group] | ~differs).all(axis=1)
                rows = np.flatnonzero(is_allowed & ~np.isnan(current[:, setting == 1]).any(axis=1))
                if not len(rows):
                    continue
                trials = best[rows]
                trials[:, group] = np.where(differs[rows], setting, trials[:, group])
                trial_codes = side * self._predict_codes(criteria, rows, trials)
                gain = np.nansum((setting - current[rows]) * slopes, axis=1)
                has_more_gain = gain > np.nan_to_num(gains[rows, index])
                is_better = trial_codes + has_more_gain > codes[rows]
                rows = rows[is_better]
                codes[rows], gains[rows, index] = trial_codes[is_better], gain[is_better]
                best_trials[rows] = trials[is_better]
                target[rows] = np.where(differs[rows], setting, np.nan)
            targets.append(target)
            best = best_trials
        return targets, gains

    def _list_settings(self, group: list[int]) -> np.ndarray:
        """Return the allowed values of a group: one indicator, or none if training had such rows.

        An indicator of several groups is never set, since the groups switch independently.
        """
        fractions = [self._grids[j].weights @ self._grids[j].values for j in group]
        is_allowed = [self._group_counts[j] == 1 for j in group]
        return np.eye(len(group) + 1, len(group))[[*is_allowed, sum(fractions) < 1 - 1e-9]]

    def _orient(self, side: int) -> tuple[np.ndarray, list[ValueGrid], np.ndarray]:
        """Return the columns' signs, oriented grids, and bounds, which are NaN if unconstrained."""
        signs = np.where(side * self._directions < 0, -1, 1)
        grids = [grid.orient(sign) for grid, sign in zip(self._grids, signs, strict=True)]
        bounds = np.array([grid.bounds for grid in grids]).T
        return signs, grids, np.where(self._directions != 0, bounds, np.nan)

    def _predict_codes(
        self, criteria: EncodedRows, rows: np.ndarray, trials: np.ndarray
    ) -> np.ndarray:
        return self._classify(trials, take_code_numbers(criteria.code_numbers, rows))

    def _estimate_priority(self, values: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Estimate from the effects how much moving each cell to `other` changes the prediction."""
        priority = np.empty(values.shape)
        for j, effect in enumerate(self._effects):
            priority[:, j] = abs(effect.interpolate(values[:, j]) - effect.interpolate(other[:, j]))
        return np.nan_to_num(priority)
