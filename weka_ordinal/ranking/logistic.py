"""Weka's Logistic for every pair of labels and every bootstrap sample, fitted in one batch.

Each pair has different training rows, so it is standardized and imputed separately.
"""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from weka_ordinal.algorithms.logistic_solver import (
    HESSIAN,
    MAX_ITER,
    TILE,
    WORK,
    minimize_logistic_loss,
    warn_unconverged,
)
from weka_ordinal.common.errors import InputError, format_count
from weka_ordinal.common.jit import get_thread_count, map_in_threads, vector_kernel
from weka_ordinal.common.limits import check_max_size
from weka_ordinal.common.progress import show_progress
from weka_ordinal.common.serializable import stored
from weka_ordinal.ranking.features import FeatureMatrix

_VECTOR_ROWS, _BLOCK_ROWS = 64, 512  # rows per vector loop iteration, and maximum rows per block
_MIN_FLOAT32_RIDGE = 0.01  # relative to the largest weight
_MIN_RELATIVE_STD = 1e-13  # a smaller ratio of standard deviation to mean is rounding error
_BATCH_CELLS = 2_000_000  # of the inverse Hessian factors that are stored for warm starts
_MAX_COEFFICIENTS = 50_000_000
_MAX_WORK = 10**13  # multiplications for one Hessian of every model: ten minutes on one core
_ROW_COST = 10  # the fixed cost of a row, in columns
_MIN_THREAD_WORK, _BATCH_WORK = 2e7, 2e10  # in the unit of _MAX_WORK


@stored("ranking.pair_logistics")
@dataclass(frozen=True, eq=False)
class PairLogistics:
    """One linear model per pair. A pair with only one outcome has an infinite intercept.

    A row of `coefficients` (pairs, 1 + columns) starts with the intercept. `fill_values`
    (pairs, columns) replace missing values. A stack of fits has an extra leading axis.
    """

    coefficients: np.ndarray
    fill_values: np.ndarray

    def __getitem__(self, fits: int | slice) -> PairLogistics:
        return PairLogistics(self.coefficients[fits], self.fill_values[fits])

    def predict_logits(self, features: FeatureMatrix) -> np.ndarray:
        slopes = self.coefficients[..., 1:]
        logits = features.values @ slopes.mT
        logits += self.coefficients[..., None, :, 0]
        if features.missing.size:
            logits += features.missing @ (slopes * self.fill_values).mT
        return logits


def expit_inplace(logits: np.ndarray) -> np.ndarray:
    """Apply the logistic function in place. NumPy's exp is vectorized; SciPy's expit is not."""
    with np.errstate(over="ignore"):
        np.exp(np.negative(logits, out=logits), out=logits)
    logits += 1
    return np.reciprocal(logits, out=logits)


def check_ridge(ridge: object) -> None:
    if not (isinstance(ridge, Real) and 0 <= float(ridge) < np.inf):
        raise InputError(f"ridge must be a finite, non-negative number, not {ridge!r}.")


def scale_small_weights(weights: np.ndarray) -> np.ndarray:
    """Scale `weights` (..., rows) to mean 1 where their mean is below 1.

    `ridge` is relative to the total weight, so it would outweigh weights that sum to 1.
    """
    return weights / np.minimum(weights.mean(axis=-1, keepdims=True), 1)


def fit_pair_logistics(
    features: FeatureMatrix, signs: np.ndarray, weightings: np.ndarray, ridge: float
) -> PairLogistics:
    """Return a stack of fits, one for each row of `weightings` (fits, rows).

    `signs` (rows, pairs) is +1 or −1, or 0 where a row does not order the pair. Later fits start
    from the first fit's optimum, and must give zero weight to the rows that it excludes.
    """
    outcomes = np.ascontiguousarray(signs.T)
    n_pairs, size = len(outcomes), 1 + features.values.shape[1]
    model_count = len(weightings) * n_pairs
    max_rows = max(_MAX_WORK // (model_count * (size + _ROW_COST) ** 2) - size, 0)
    pairs_text = format_count(n_pairs, "pair")
    check_max_size(
        f"Logistic regression for {pairs_text} of labels on {size - 1:,} columns",
        {"coefficients": (model_count * size, _MAX_COEFFICIENTS), "rows": (len(signs), max_rows)},
        "Use fewer labels, columns, rows or members, or tree-ranker or neighbors-ranker.",
    )
    is_ordered = outcomes != 0
    # Consecutive pairs with the same rows (all pairs, for complete rankings) are standardized once.
    starts_run = np.append(True, (is_ordered[1:] != is_ordered[:-1]).any(axis=1))
    runs = np.cumsum(starts_run) - 1
    fills = [features.compute_fill_values(weightings * mask) for mask in is_ordered[starts_run]]
    fills = np.stack(fills, axis=1).take(runs, axis=1)
    solved = np.empty((len(weightings), n_pairs, size))

    unit = float(weightings[0].max())  # makes the kernels' tolerances independent of weight scale
    dtype = np.float32 if ridge / unit >= _MIN_FLOAT32_RIDGE else np.float64
    weightings = (weightings / unit).astype(dtype)

    def solve_batch(batch: slice) -> int:
        starts, n_failed = np.zeros((len(runs[batch]), 1 + size, size)), 0
        for fit, weights in enumerate(weightings):
            shared = features.values, features.missing, weights, unit, float(ridge), fit > 0
            by_pair = outcomes[batch], runs[batch], fills[fit, batch], starts, solved[fit, batch]
            n_failed += _solve_pairs(*shared, MAX_ITER, *by_pair)
            task.completed += len(starts)
        return n_failed

    work = len(weightings) * signs.size * size**2
    n_threads = get_thread_count() if work > _MIN_THREAD_WORK else 1
    n_batches = max(n_threads, n_pairs * size**2 // _BATCH_CELLS, int(work / _BATCH_WORK))
    n_batches = min(n_batches, n_pairs)
    bounds = [n_pairs * k // n_batches for k in range(n_batches + 1)]
    with show_progress("Fitting pairs of labels", len(weightings) * n_pairs) as task:
        n_failed = sum(map_in_threads(solve_batch, map(slice, bounds, bounds[1:], strict=False)))
    if n_failed:
        warn_unconverged(
            f"Logistic regression did not converge in {MAX_ITER:,} iterations for {n_failed:,} of "
            f"{task.total:,} pairwise models. Increase ridge, or correct extreme values."
        )
    return PairLogistics(solved, fills)


@vector_kernel
def _solve_pairs(
    values: np.ndarray,
    missing: np.ndarray,
    weights: np.ndarray,
    weight_unit: float,
    ridge: float,
    warm_start: bool,
    max_iter: int,
    outcomes: np.ndarray,
    runs: np.ndarray,
    fill_values: np.ndarray,
    starts: np.ndarray,
    coefficients: np.ndarray,
) -> int:
    """Write each pair's optimum to `coefficients`, in original units. Return the failure count.

    `starts[pair]` holds a starting point, then the inverse Hessian factor, also in original units;
    a cold start writes them. `weights` are multiples of `weight_unit`, and set the precision.
    """
    size, n_failed = coefficients.shape[1], 0
    means, stds, indices = np.empty(size), np.empty(size), np.empty(len(values), np.uintp)
    for pair in range(len(outcomes)):
        if pair == 0 or runs[pair] != runs[pair - 1]:
            count = 0
            for row in range(len(values)):
                indices[count] = row
                count += weights[row] * outcomes[pair, row] != 0
            fills = fill_values[pair]
            design = _build_design(
                values, missing, fills, weights, weight_unit, indices[:count], means, stds
            )
            n_blocks, padded, rows = design.shape
            targets = _allocate_aligned(1, n_blocks, rows, weights.dtype)[0]
            by_row = _allocate_aligned(WORK + 1, n_blocks, rows, weights.dtype)
            by_column, scaled = np.zeros((HESSIAN + padded, padded)), np.zeros((1 + size, padded))
        balance = 0
        for block in range(n_blocks):
            for k, row in enumerate(indices[block * rows : min(count, (block + 1) * rows)]):
                targets[block, k] = weights[row] * outcomes[pair, row]
                balance += outcomes[pair, row]
        if abs(balance) == count:
            for j in range(size):
                coefficients[pair, j] = balance * np.inf if count and not j else 0.0
            continue
        for i in range(1 + size):
            intercept = starts[pair, i, 0]
            for j in range(1, size):
                intercept += starts[pair, i, j] * means[j]
                scaled[i, j] = starts[pair, i, j] * stds[j]
            scaled[i, 0] = intercept
        beta, factor, penalty = scaled[0, :size], scaled[1:], ridge / weight_unit
        n_failed += not minimize_logistic_loss(
            design, targets, penalty, beta, factor, warm_start, by_row, by_column, max_iter
        )
        for i in range(1 if warm_start else 1 + size):
            result = coefficients[pair] if warm_start else starts[pair, i]
            result[0] = scaled[i, 0]
            for j in range(1, size):
                result[j] = scaled[i, j] / stds[j] if stds[j] else 0.0
                result[0] -= result[j] * means[j]
        for j in range(0 if warm_start else size):
            coefficients[pair, j] = starts[pair, 0, j]
    return n_failed


@vector_kernel
def _build_design(
    values: np.ndarray,
    missing: np.ndarray,
    fill_values: np.ndarray,
    weights: np.ndarray,
    weight_unit: float,
    indices: np.ndarray,
    means: np.ndarray,
    stds: np.ndarray,
) -> np.ndarray:
    """Return the standardized rows `indices` in the solver's layout, and set `means` and `stds`."""
    size, count = len(means), len(indices)
    n_blocks = 1 + count // _BLOCK_ROWS
    rows = (count // n_blocks // _VECTOR_ROWS + 1) * _VECTOR_ROWS
    design = _allocate_aligned(n_blocks, -(-size // TILE) * TILE, rows, weights.dtype)
    column, total = np.empty(count), 0.0
    for k in range(count):
        design[k // rows, 0, k % rows] = 1.0
        total += weights[indices[k]]
    for j in range(1, size if count else 0):
        offset = squares = 0.0
        for k in range(count):
            row = indices[k]
            is_missing = len(missing) > 0 and missing[row, j - 1]
            column[k] = fill_values[j - 1] if is_missing else values[row, j - 1]
            offset += weights[row] * (column[k] - column[0])
        means[j] = column[0] + offset / total
        for k in range(count):
            squares += weights[indices[k]] * (column[k] - means[j]) ** 2
        std = math.sqrt(squares / max(total - 1 / weight_unit, total / 2))
        stds[j] = std if std > _MIN_RELATIVE_STD * abs(means[j]) else 0.0
        for block in range(n_blocks if stds[j] else 0):
            for k in range(min(rows, count - block * rows)):
                design[block, j, k] = (column[block * rows + k] - means[j]) / std
    return design


@vector_kernel
def _allocate_aligned(first: int, second: int, third: int, dtype: np.dtype) -> np.ndarray:
    """Return zeros aligned to a cache line, which halves the cost of a vector load."""
    n_cells = first * second * third
    buffer = np.zeros(n_cells + 16, dtype)
    offset = -np.intp(buffer.ctypes.data) % 64 // buffer.itemsize
    return buffer[offset : offset + n_cells].reshape((first, second, third))
