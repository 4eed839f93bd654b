"""Kernel ridge regression of the pair signs, tuned and evaluated by leave-one-cluster-out."""

from dataclasses import dataclass

import numpy as np

from weka_ordinal.common.jit import map_in_threads
from weka_ordinal.common.limits import make_batches
from weka_ordinal.common.serializable import stored
from weka_ordinal.ranking.predictor import apply_in_threads

_N_LANDMARKS, _LANDMARKS_PER_ROW = 1000, 2
_MIN_CELL_ROWS = 5
_MAX_ROWS = 50_000  # more rows would barely change so few coefficients
_LENGTH_SCALES = (0.2, 0.4, 0.8, 1.6)  # relative to the root mean squared distance between rows
_RIDGES = np.geomspace(0.003, 3, 7)
_JITTER = 1e-8  # makes the kernel matrix of equal landmarks positive definite
_MAX_TUNING_PAIRS = 200
_BATCH_CELLS = 4_000_000


@stored("ranking.kernel_ridge")
@dataclass(frozen=True, eq=False)
class KernelRidge:
    """Predicts mean signs as `means` (pairs,) plus a sum of kernels centered on `landmarks`."""

    landmarks: np.ndarray
    length_scale: float
    coefficients: np.ndarray
    means: np.ndarray

    def compute_mean_signs(self, X: np.ndarray) -> np.ndarray:
        def predict_batch(batch: np.ndarray) -> np.ndarray:
            return _compute_matern(batch, self.landmarks, self.length_scale) @ self.coefficients

        return apply_in_threads(predict_batch, X, 500) + self.means


def fit_kernel_ridge(
    X: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray,
    oof: np.ndarray,
    rng: np.random.Generator,
) -> tuple[KernelRidge, np.ndarray]:
    """Fit shuffled rows by Nyström's method, on landmarks that are not training rows.

    Also return the mean signs of the row indices `oof`, each from a fit that excludes the row's
    cluster. An unknown sign counts as 0.
    """
    used = np.union1d(np.arange(min(len(X), _MAX_ROWS)), oof)
    X, signs, weights, clusters = X[used], signs[used], weights[used], clusters[used]
    oof = np.searchsorted(used, oof)
    means = np.einsum("r,rp", weights / weights.sum(), signs)
    pairs = slice(None, None, -(-len(means) // _MAX_TUNING_PAIRS))
    sample = slice(_N_LANDMARKS)
    length_scale, ridge = _tune_hyperparameters(
        X[sample], signs[sample, pairs], means[pairs], clusters[sample], oof[oof < _N_LANDMARKS]
    )
    landmarks = _draw_landmarks(X[: _MIN_CELL_ROWS * _N_LANDMARKS], rng)
    kernel = _compute_matern(landmarks, landmarks, length_scale) + _JITTER * np.eye(len(landmarks))
    basis = np.linalg.inv(np.linalg.cholesky(kernel)).T
    roots = np.sqrt(weights[:, None])
    gram, moments = ridge * np.eye(basis.shape[1]), np.zeros((basis.shape[1], len(means)))
    for rows in make_batches(len(X), _BATCH_CELLS // (2 * _N_LANDMARKS + len(means))):
        features = roots[rows] * _compute_matern(X[rows], landmarks, length_scale) @ basis
        gram += features.T @ features
        moments += features.T @ (roots[rows] * (signs[rows] - means))
    whitening = np.linalg.inv(np.linalg.cholesky(gram)).T
    basis, solution = basis @ whitening, whitening.T @ moments

    indices = np.flatnonzero(np.isin(clusters, clusters[oof]))
    factors = roots[indices] * _compute_matern(X[indices], landmarks, length_scale) @ basis
    residuals = roots[indices] * (signs[indices] - means) - factors @ solution
    residuals = _compute_oof_residuals(factors, residuals, _group_by_cluster(clusters[indices]))
    model = KernelRidge(landmarks, float(length_scale), basis @ solution, means)
    return model, (signs[indices] - residuals / roots[indices])[np.searchsorted(indices, oof)]


def _draw_landmarks(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sample a Gaussian mixture with one component for each cell of at least `_MIN_CELL_ROWS` rows.

    The landmarks depend on `X` only through the cells' means and their pooled covariance.
    """
    cells, residuals, centers = [np.arange(len(X))], np.empty_like(X), []
    while cells:
        values = X[rows := cells.pop()]
        if (n_cells := len(rows) // _MIN_CELL_ROWS) > 1:
            order = np.argsort(values[:, values.var(axis=0).argmax()], kind="stable")
            cells += np.split(rows[order], [len(rows) * (n_cells // 2) // n_cells])
        else:
            centers.append(values.mean(axis=0))
            residuals[rows] = values - centers[-1]
    count = min(_N_LANDMARKS, _LANDMARKS_PER_ROW * len(X))
    noise = rng.standard_normal((count, len(X))) @ residuals / np.sqrt(len(X))
    return np.resize(centers, noise.shape) + noise


def _tune_hyperparameters(
    X: np.ndarray, signs: np.ndarray, means: np.ndarray, clusters: np.ndarray, oof: np.ndarray
) -> tuple[float, float]:
    """Return the length scale and ridge of exact regression with the lowest error on `oof`."""
    blocks, centered = _group_by_cluster(clusters), signs - means

    def tune_ridge(length_scale: float) -> tuple[float, float, float]:
        values, vectors = np.linalg.eigh(_compute_matern(X, X, length_scale))
        mask = values > 1e-10 * values[-1]
        values, vectors = values[mask], vectors[:, mask]
        projected, errors = vectors.T @ centered, []
        for ridge in _RIDGES:
            shrinkage = values / (values + ridge)
            residuals = centered - vectors @ (shrinkage[:, None] * projected)
            residuals = _compute_oof_residuals(vectors * np.sqrt(shrinkage), residuals, blocks)
            errors.append(np.mean(((signs - residuals).clip(-1, 1) - signs)[oof] ** 2))
        return min(errors), length_scale, _RIDGES[np.argmin(errors)]

    rms_distance = np.sqrt(2 * X.var(axis=0).sum()) or 1.0
    trials = map_in_threads(tune_ridge, np.multiply(_LENGTH_SCALES, rms_distance))
    return min(trials)[1:]


def _group_by_cluster(clusters: np.ndarray) -> list[np.ndarray]:
    """Return, for each cluster size above 1, those clusters' row indices as (clusters, size)."""
    order = np.argsort(clusters, kind="stable")
    sizes = np.bincount(clusters)[clusters[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])]


def _compute_oof_residuals(
    factors: np.ndarray, residuals: np.ndarray, blocks: list[np.ndarray]
) -> np.ndarray:
    """Return the leave-one-cluster-out residuals for the hat matrix factors · factorsᵀ."""
    result = residuals / (1 - np.einsum("ij,ij->i", factors, factors)[:, None])
    for rows in blocks:
        F, r = factors[rows], residuals[rows]
        size, rank = F.shape[1:]
        if size <= rank:
            result[rows] = np.linalg.solve(np.eye(size) - F @ F.mT, r)
        else:  # Woodbury's identity gives the same result with a smaller matrix
            result[rows] = r + F @ np.linalg.solve(np.eye(rank) - F.mT @ F, F.mT @ r)
    return result


def _compute_matern(X: np.ndarray, landmarks: np.ndarray, length_scale: float) -> np.ndarray:
    """Return the Matérn kernel of smoothness 3/2 between `X` and `landmarks`."""
    X, landmarks = X / length_scale, landmarks / length_scale
    distances = X @ (-2 * landmarks.T)
    distances += (X**2).sum(axis=1)[:, None]
    distances += (landmarks**2).sum(axis=1)
    np.sqrt(np.maximum(distances, 0, out=distances), out=distances)
    kernel = np.exp(-distances)
    distances += 1
    return np.multiply(kernel, distances, out=kernel)
