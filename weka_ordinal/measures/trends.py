"""The trend of the class along each column, from one regression of ranks on ranks.

Monotonicity concerns a column's effect with the others held fixed. That can be the opposite of its
marginal correlation: expensive flats are rated higher, but of two equal flats the cheaper one is.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.data.target_bins import compute_bin_codes

CLEAR_EVIDENCE_Z = 4.0  # exceeded by chance 3 times in 100,000
LIKELY_EVIDENCE_Z = 2.0

_SAMPLE_CELLS = 400_000
_MIN_SAMPLE_SIZE = 10_000
_PAIR_SAMPLE_SIZE = 700
_MAX_BINS = 12
_MAX_CONTROLS = 300
_EPS = 1e-12


def sample_row_indices(weights: np.ndarray, n_columns: int) -> np.ndarray:
    """Return the indices of the rows of nonzero weight; of a large table, a seeded sample."""
    rows = np.flatnonzero(weights)
    return rows[_sample_indices(len(rows), max(_MIN_SAMPLE_SIZE, _SAMPLE_CELLS // n_columns))]


@dataclass(frozen=True, eq=False)
class Effects:
    """Each column's slope, partial rank correlation and marginal rank correlation."""

    slope: np.ndarray
    partial: np.ndarray
    marginal: np.ndarray
    explained: float
    degrees_of_freedom: float

    def compute_z(self, correlation: np.ndarray) -> np.ndarray:
        """Return the z-score of `correlation`, by Fisher's transformation."""
        return np.arctanh(correlation.clip(_EPS - 1, 1 - _EPS)) * np.sqrt(self.degrees_of_freedom)


class Trends:
    """The regression, on rows of positive weight. A missing value gets its column's middle rank.

    `controls` are the columns held fixed: all, or of very many those with a clear marginal trend.
    `inflation` is each column's variance inflation factor.
    """

    def __init__(self, criteria: EncodedRows, y: np.ndarray, weights: np.ndarray) -> None:
        y = compute_bin_codes(y, weights) if y.dtype.kind == "f" else y  # a continuous target
        self.values, self.y, columns = criteria.values, y, criteria.schema.columns
        self.weights = weights / weights.sum()
        # Kish's effective sample size: scaling all weights up must not increase the evidence.
        self.effective_size = 1 / (self.weights @ self.weights)
        self.class_weights = np.bincount(y, self.weights)
        self.ordered = np.array([column.ordered for column in columns])
        self.has_declared_order = self.ordered & [column.levels is not None for column in columns]
        self.codes = [_encode_values(values) for values in self.values.T]
        self.ranks = np.array([self._compute_column_ranks(j) for j in range(len(columns))])
        self.class_sums = np.array([np.bincount(y, ranks * self.weights) for ranks in self.ranks])

        controls = np.arange(len(columns))
        if len(columns) > _MAX_CONTROLS:
            marginal = self.class_sums @ _standardize_ranks(self.class_weights)
            z = abs(marginal) * np.sqrt(self.effective_size)
            controls = np.argsort(-z)[: min(np.count_nonzero(z > CLEAR_EVIDENCE_Z), _MAX_CONTROLS)]
        # The ridge lets collinear columns share an effect instead of cancelling out.
        ridge, self.controls = 1e-3 + 1 / self.effective_size, controls
        products = self.ranks @ (self.ranks[controls] * self.weights).T
        self.inverse = np.linalg.inv(products[controls] + ridge * np.eye(len(controls)))
        self.control_slopes = products @ self.inverse
        self.inflation = 1 / (1 + ridge - (self.control_slopes * products).sum(axis=1))
        self.inflation[controls] = np.diag(self.inverse)
        self.class_order = np.arange(len(self.class_weights))
        self.effects = self.compute_effects(self.class_order)

    @classmethod
    def from_sample(cls, criteria: EncodedRows, y: np.ndarray, weights: np.ndarray) -> Trends:
        """Fit the regression on the rows that `sample_row_indices` selects."""
        rows = sample_row_indices(weights, len(criteria.schema.columns))
        criteria = criteria if len(rows) == len(y) else criteria.take_rows(rows)
        return cls(criteria, y[rows], weights[rows])

    def compute_effects(self, order: np.ndarray) -> Effects:
        """Return the effects with the classes ranked in `order`."""
        marginal = self.class_sums[:, order] @ _standardize_ranks(self.class_weights[order])
        controls = self.controls
        slope = (marginal - self.control_slopes @ marginal[controls]) * self.inflation
        slope[controls] = self.inverse @ marginal[controls]
        explained = float(slope[controls] @ marginal[controls])
        partial = slope / np.sqrt(slope**2 + (1 - explained) * self.inflation)
        degrees_of_freedom = max(self.effective_size - len(controls) - 2, self.effective_size / 4)
        return Effects(slope, partial, marginal, explained, degrees_of_freedom)

    def estimate_signs(self, effects: Effects | None = None) -> np.ndarray:
        """Return each column's more likely direction. Negating a numeric column negates its sign.

        A column with a declared order of levels gets +1 unless it is probably decreasing.
        """
        effects = effects or self.effects
        partial_z, marginal_z = map(effects.compute_z, (effects.partial, effects.marginal))
        score = np.where(abs(partial_z) > LIKELY_EVIDENCE_Z, partial_z, partial_z + marginal_z)
        for column in np.flatnonzero(abs(score) < 1e-6):  # an exact tie, as on a full grid
            score[column] = -self.ranks[column, np.argmax(abs(self.ranks[column]) > 1e-6)]
        is_likely = (partial_z < 0) & (np.minimum(partial_z, marginal_z) < -LIKELY_EVIDENCE_Z)
        is_decreasing = np.where(self.has_declared_order, is_likely, score < 0)
        return np.where(is_decreasing & self.ordered, -1, 1)

    def compute_design_effects(self, cluster_ids: np.ndarray) -> np.ndarray:
        """Return the factor by which dependence within clusters inflates each slope's variance."""
        scores = self.ranks - self.control_slopes @ self.ranks[self.controls]
        scores[self.controls] = self.inverse @ self.ranks[self.controls]
        scores *= self._residuals * self.weights
        clustered = np.array([(np.bincount(cluster_ids, column) ** 2).sum() for column in scores])
        return np.maximum(clustered / np.maximum((scores**2).sum(axis=1), _EPS**2), 1)

    def estimate_class_order(self) -> np.ndarray:
        """Return the observed classes, sorted along Fisher's first discriminant axis."""
        present = np.flatnonzero(self.class_weights)
        root = np.sqrt(self.class_weights[present])
        sums = self.class_sums[self.controls][:, present] / root
        scores = np.linalg.eigh(sums.T @ self.inverse @ sums).eigenvectors[:, -1] / root
        return present[np.argsort(scores if (scores * root**2) @ present > 0 else -scores)]

    def has_non_monotonic_effect(self, column: int, min_variance: float, min_z: float) -> bool:
        """Return whether `column` has a non-monotonic effect, both marginally and partially.

        The error of the best monotone fit must be at least `min_variance` of the class's variance,
        and `min_z` standard errors above chance.
        """
        bins = self._bin_column(column)
        weights = np.bincount(bins, self.weights)[1:]
        used = weights > 0
        if used.sum() < 3:
            return False
        chance = (np.sqrt(used.sum() - 2) + min_z) ** 2 / self.effects.degrees_of_freedom

        def compute_error(target: np.ndarray) -> float:
            means = np.bincount(bins, self.weights * target)[1:][used] / weights[used]
            return min(_compute_isotonic_error(sign * means, weights[used]) for sign in (1, -1))

        effect = self.effects.slope[column] * self.ranks[column] * (column in self.controls)
        threshold = max(min_variance, chance * (1 - self.effects.explained))
        partial_error = compute_error(self._residuals + effect)
        return partial_error > threshold and compute_error(self._target) > threshold / 2

    def count_pairs(self, signs: np.ndarray, order: np.ndarray) -> tuple[int, int]:
        """Return the numbers of violating and of comparable pairs in a sample of the rows."""
        rows = _sample_indices(len(self.y), _PAIR_SAMPLE_SIZE)
        below = ~np.eye(len(rows), dtype=bool)
        for values, sign in zip(self.values[rows].T, signs * self.ordered, strict=True):
            below &= sign * values[:, None] <= sign * values if sign else values[:, None] == values
            if not below.any():
                break
        class_ranks = np.zeros(len(self.class_order), dtype=np.intp)
        class_ranks[order] = np.arange(len(order))
        classes = class_ranks[self.y[rows]]
        violating = below & (classes[:, None] > classes)
        return int(np.count_nonzero(violating)), int(np.count_nonzero(below))

    @cached_property
    def _target(self) -> np.ndarray:
        return _standardize_ranks(self.class_weights)[self.y]

    @cached_property
    def _residuals(self) -> np.ndarray:
        return self._target - self.effects.slope[self.controls] @ self.ranks[self.controls]

    def _compute_column_ranks(self, column: int) -> np.ndarray:
        codes = self.codes[column]
        weights = np.bincount(codes, self.weights, 2)
        ranks = np.zeros(len(weights))
        if self.ordered[column]:
            ranks[1:] = _standardize_ranks(weights[1:])
        else:  # Unordered levels are ranked by their mean class; rare ones get the middle rank.
            common = np.flatnonzero(weights * self.effective_size >= 10)
            means = np.bincount(codes, self.weights * self._target)[common] / weights[common]
            order = common[np.argsort(means)]
            ranks[order] = _standardize_ranks(weights[order])
        return ranks[codes]

    def _bin_column(self, column: int) -> np.ndarray:
        """Return the column's codes, merged into bins of about equal weight if there are many."""
        codes = self.codes[column]
        if codes.max() <= _MAX_BINS:
            return codes
        weights = np.bincount(codes, self.weights)[1:]
        # Counted from the median, so that the bins of a negated column are the same.
        midpoints = ((np.cumsum(weights) - weights / 2) / weights.sum() - 0.5) * (_MAX_BINS - 1)
        return np.append(0, _MAX_BINS // 2 + midpoints.round(9).round().astype(np.intp))[codes]


def _encode_values(values: np.ndarray) -> np.ndarray:
    """Return 0 for a missing value, and 1, 2, … for the distinct values in increasing order."""
    codes, is_observed = np.zeros(len(values), np.int32), ~np.isnan(values)
    codes[is_observed] = np.unique(values[is_observed], return_inverse=True)[1] + 1
    return codes


def _standardize_ranks(weights: np.ndarray) -> np.ndarray:
    """Return the midranks of levels with these `weights`, scaled to mean 0 and variance 1."""
    ranks = np.cumsum(weights) - weights / 2 - weights.sum() / 2
    variance = weights @ ranks**2
    return ranks / np.sqrt(variance) if variance > _EPS else np.zeros(len(weights))


def _compute_isotonic_error(means: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted squared error of the isotonic fit, by pooling adjacent violators.

    SciPy has this, but importing it would add half to the time of `measure`.
    """
    pools: list[tuple[float, float]] = []
    error = 0.0
    for mean, weight in zip(means.tolist(), weights.tolist(), strict=True):
        while pools and pools[-1][0] > mean:
            other_mean, other_weight = pools.pop()
            total = weight + other_weight
            error += (other_mean - mean) ** 2 * weight * other_weight / total
            mean, weight = (mean * weight + other_mean * other_weight) / total, total
        pools.append((mean, weight))
    return error


def _sample_indices(n_rows: int, max_rows: int) -> np.ndarray:
    if n_rows <= max_rows:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, max_rows, replace=False))
