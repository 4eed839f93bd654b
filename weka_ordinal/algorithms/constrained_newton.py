"""Newton's method for a smooth convex loss with sign constraints on its parameters.

Each step solves the constrained quadratic model exactly, so a parameter whose constraint is active
ends at exactly zero.
"""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dposv, dpotrf
from scipy.optimize import nnls

from weka_ordinal.common.progress import track_progress

_MAX_ITER, _MAX_HALVINGS = 100, 40
_MIN_PIVOTING_SIZE, _MAX_PIVOTS = 500, 20
_ARMIJO_FACTOR = 1e-4
_LOSS_RTOL = 1e-13
_DAMPINGS = (1e-15, 1e-12, 1e-9, 1e-6)  # per parameter, as fractions of the Hessian's diagonal


class Quadratic(NamedTuple):
    """A loss with its gradient and Hessian at one point."""

    loss: float
    gradient: np.ndarray
    hessian: np.ndarray


class Optimum(NamedTuple):
    """The solver's result. If the next `step` is long, the loss has no finite minimum."""

    point: np.ndarray
    loss: float
    hessian: np.ndarray
    step: np.ndarray
    converged: bool


def minimize_with_sign_constraints(
    objective: Callable[[np.ndarray], Quadratic | None],
    start: np.ndarray,
    signs: np.ndarray,
    tolerance: float = 1e-12,
    initial: Quadratic | None = None,
) -> Optimum:
    """Minimize a convex loss subject to `signs * point >= 0`, from the feasible point `start`.

    `objective` maps a point to its `Quadratic`, or to None where the loss is undefined. `initial`
    is `objective(start)`, if already computed. `signs` holds +1, -1, or 0 for no constraint. The
    solver stops when a step would lower the loss by less than `tolerance`. The caller must warn if
    the result has not converged.

    >>> def objective(point):
    ...     offset = point - [2, -3]
    ...     return Quadratic(offset @ offset / 2, offset, np.eye(2))
    >>> minimize_with_sign_constraints(objective, np.ones(2), np.array([1, 1])).point.round(9)
    array([2., 0.])
    """
    point, current = start, initial or objective(start)
    if current is None:
        raise ValueError("The loss is undefined at `start`.")
    for n_iter in track_progress(count(), "Fitting"):
        step = _compute_step(current, point, signs)
        slope = float(current.gradient @ step)
        if (converged := -slope / 2 < tolerance) or n_iter == _MAX_ITER:
            break
        for step_size in 0.5 ** np.arange(_MAX_HALVINGS):
            max_loss = current.loss + _ARMIJO_FACTOR * step_size * slope
            max_loss += _LOSS_RTOL * abs(current.loss)
            if (trial := objective(point + step_size * step)) and trial.loss <= max_loss:
                point, current = point + step_size * step, trial
                break
        else:
            break
    return Optimum(point, current.loss, current.hessian, step, converged)


def _compute_step(current: Quadratic, point: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Factor the Hessian as RᵀR, unconstrained parameters first, and solve the rest by NNLS."""
    order, n_free = np.argsort(signs != 0, kind="stable"), int((signs == 0).sum())
    diagonal = np.diag(current.hessian)[order]
    scale = np.where(signs[order] < 0, -1, 1) / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    hessian = current.hessian[order].take(order, axis=1) * scale * scale[:, None]
    factor = _compute_damped_cholesky(hessian)
    gradient = scale * current.gradient[order]
    target = -solve_triangular(factor, gradient, trans="T", check_finite=False)
    step = solve_triangular(factor, target, check_finite=False)
    is_active = np.zeros(len(point), dtype=bool)
    constrained = (point[order] / scale)[n_free:]
    if (is_negative := constrained + step[n_free:] < 0).any():
        corner = factor[n_free:, n_free:]
        solution = _solve_nonnegative(corner, target[n_free:] + corner @ constrained, ~is_negative)
        step[n_free:], is_active[n_free:] = solution - constrained, solution == 0
        residual = target[:n_free] - factor[:n_free, n_free:] @ step[n_free:]
        step[:n_free] = solve_triangular(factor[:n_free, :n_free], residual)
    step = np.where(is_active, -point[order], scale * step)[np.argsort(order)]
    return np.where(signs * (point + step) < 0, -point, step)


def _solve_nonnegative(matrix: np.ndarray, target: np.ndarray, is_free: np.ndarray) -> np.ndarray:
    """Solve nonnegative least squares. `is_free` is a guess at the positive parameters.

    SciPy's `nnls` frees one parameter at a time, which is slow for thousands. Block pivoting
    exchanges all that violate the optimality conditions, but it may cycle.
    """
    if len(target) >= _MIN_PIVOTING_SIZE:
        gram, moments = matrix.T @ matrix, target @ matrix
        for _ in range(_MAX_PIVOTS):
            solution, free, failed = np.zeros(len(target)), np.flatnonzero(is_free), False
            if len(free):
                _, solution[free], failed = dposv(gram[free].take(free, axis=1).T, moments[free])
            if failed:
                break
            is_violated = np.where(is_free, solution < 0, gram @ solution < moments)
            if not is_violated.any():
                return solution
            is_free = is_free ^ is_violated
    return nnls(matrix, target, maxiter=30 * len(target))[0]


def _compute_damped_cholesky(hessian: np.ndarray) -> np.ndarray:
    """Return the Cholesky factor, with the smallest damping that makes it exist."""
    for damping in _DAMPINGS:
        damped = hessian.copy()
        damped.flat[:: len(hessian) + 1] += damping * len(hessian)
        factor, failed = dpotrf(damped.T, overwrite_a=True)  # The transpose is in LAPACK's order.
        if not failed:
            return factor
    raise ValueError("The loss is not convex.")
