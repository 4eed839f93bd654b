"""Bin counts of a model's training data, and their comparison with new rows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from weka_ordinal.base.conditions import format_quantity
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.column import Column
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.model.value_grid import ValueGrid

MODERATE_PSI, LARGE_PSI = 0.1, 0.25
FALSE_ALARM_RATE = 0.001  # for all the columns of an undrifted file together
_N_BINS, _MAX_LEVELS, _MIN_LEVEL_ROWS = 10, 20, 5
_MAX_SAMPLE_SIZE = 10_000


@stored("model.histogram")
@dataclass(frozen=True, eq=False)
class Histogram:
    """The weight of the rows up to and including each of `edges`, and of those above the last.

    `missing` is the weight of the missing values, or None if it is unknown. For levels, the edges
    are their codes, so the last bin holds unseen levels. The weights sum to the effective number
    of independent rows.
    """

    edges: np.ndarray
    counts: np.ndarray
    missing: float | None

    @classmethod
    def from_values(cls, values: np.ndarray, weights: np.ndarray, edges: np.ndarray) -> Histogram:
        """Count `values` in the bins.

        >>> Histogram.from_values(np.array([1, 2, 3, np.nan]), np.ones(4), np.array([2.0]))
        Histogram(edges=array([2.]), counts=array([2., 1.]), missing=1.0)
        """
        bins = edges.searchsorted(values)
        bins[np.isnan(values)] = len(edges) + 1
        counts = np.bincount(bins, weights, len(edges) + 2).astype(float)
        return cls(edges, counts[:-1], float(counts[-1]))

    @classmethod
    def from_grid(
        cls, grid: ValueGrid, column: Column, n_rows: int, is_complete: bool
    ) -> Histogram:
        """Merge a value grid into bins, for a format-1 model, which has no histograms."""
        edges = choose_edges(grid, column, use_midpoints=True)
        counts = cls.from_values(grid.values, grid.weights * n_rows, edges).counts
        return cls(edges, counts, 0.0 if is_complete else None)


def choose_edges(grid: ValueGrid, column: Column, use_midpoints: bool = False) -> np.ndarray:
    """Return the level codes, or the values of `grid` that are nearest to its deciles."""
    values = grid.values
    if column.levels is not None:
        return np.arange(len(column.levels), dtype=float)
    if len(values) < 2:
        return np.append(np.nextafter(values, -np.inf), values)
    indices = np.arange(len(values) - 1)
    if len(values) > _N_BINS:
        deciles = np.arange(1, _N_BINS)[:, None] / _N_BINS
        indices = np.unique(abs(grid.weights.cumsum()[:-1] - deciles).argmin(axis=1))
    return np.unique(
        values[indices] / 2 + values[indices + 1] / 2 if use_midpoints else values[indices]
    )


def sample_rows(n_rows: int) -> np.ndarray:
    """Return the indices of enough rows to measure a distribution, which may be all."""
    if n_rows <= _MAX_SAMPLE_SIZE:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, _MAX_SAMPLE_SIZE, replace=False))


def scale_weights(weights: np.ndarray, rows_per_group: float) -> np.ndarray:
    """Scale `weights` to sum to Kish's effective sample size, in which a group counts once."""
    weights = weights / (weights.max(initial=0) or 1)
    return weights * weights.sum() / ((weights @ weights or 1) * rows_per_group)


@dataclass(frozen=True, eq=False)
class Shift:
    """The `training` and `new` histograms of a `column`, as one of `n_tests` comparisons."""

    column: Column
    training: Histogram
    new: Histogram
    n_tests: int

    @cached_property
    def psi(self) -> float:
        """The population stability index, or NaN if one side has no row.

        A bin that is empty on one side counts there as half a row, or as the other side's
        fraction if that is smaller.
        """
        fractions, totals = self.fractions, self._counts.sum(axis=1, keepdims=True)
        if not totals.all():
            return math.nan
        training, new = np.where(
            fractions > 0, fractions, np.minimum(0.5 / totals, fractions[::-1])
        )
        return float((new - training) @ np.log(new / training))

    @property
    def is_significant(self) -> bool:
        """Whether a two-sample G-test rejects sampling error as the cause.

        The critical value is Laurent and Massart's (2000) bound on the chi-square quantile.
        """
        counts = self._counts
        if not counts.sum(axis=1).all():
            return False
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        statistic = 2 * counts[counts > 0] @ np.log(counts[counts > 0] / expected[counts > 0])
        degrees, log_level = counts.shape[1] - 1, math.log(self.n_tests / FALSE_ALARM_RATE)
        return bool(statistic > degrees + 2 * math.sqrt(degrees * log_level) + 2 * log_level)

    @property
    def severity(self) -> str:
        """One of "small", "moderate", "large", and "inconclusive" if the rows are too few."""
        if self.psi < MODERATE_PSI:
            return "small"
        if not self.is_significant:
            return "inconclusive"
        return "moderate" if self.psi < LARGE_PSI else "large"

    @property
    def fractions(self) -> np.ndarray:
        """The training and the new fraction of each bin, of shape (2, bins)."""
        totals = self._counts.sum(axis=1, keepdims=True)
        return self._counts / np.where(totals > 0, totals, np.nan)

    @property
    def missing_rates(self) -> list[float]:
        """The training and the new fraction of missing values, or NaN where it is unknown."""
        return [
            math.nan if h.missing is None else h.missing / (h.missing + h.counts.sum() or math.nan)
            for h in (self.training, self.new)
        ]

    @property
    def labels(self) -> list[str]:
        if (levels := self.column.levels) is not None:
            labels = [*map(format_value, levels), "(other)"]
        elif texts := [format_quantity(edge, 6) for edge in self.training.edges]:
            pairs = zip(texts, [*texts[1:], None], strict=True)
            labels = [f"{'<' if text == after else '≤'} {text}" for text, after in pairs]
            labels.append(f"> {texts[-1]}")
        else:
            labels = ["(any value)"]
        labels.append("(missing)")
        return [labels[index] for index in np.flatnonzero(self._merged_counts.any(axis=0))]

    @cached_property
    def _merged_counts(self) -> np.ndarray:
        """The counts with a last bin for missing values. Rare levels of many join the unseen."""
        is_known = self.training.missing is not None
        counts = np.array(
            [np.append(h.counts, is_known * (h.missing or 0)) for h in (self.training, self.new)]
        )
        if len(by_level := counts[0, :-2]) > _MAX_LEVELS:
            is_rare = by_level < _MIN_LEVEL_ROWS
            is_rare[np.argsort(-by_level, kind="stable")[_MAX_LEVELS:]] = True
            rare = np.flatnonzero(is_rare)
            counts[:, -2] += counts[:, rare].sum(axis=1)
            counts[:, rare] = 0
        return counts

    @cached_property
    def _counts(self) -> np.ndarray:
        return self._merged_counts[:, self._merged_counts.any(axis=0)]
