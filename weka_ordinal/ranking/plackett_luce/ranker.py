"""The linear Plackett–Luce ranker."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.utils.validation import check_is_fitted

from weka_ordinal.algorithms.logistic_solver import warn_unconverged
from weka_ordinal.base.ranking_data import RankingTrainingData
from weka_ordinal.common.errors import InputError, check_choice
from weka_ordinal.common.jit import map_in_threads
from weka_ordinal.common.limits import make_batches
from weka_ordinal.ranking.base import Ranker
from weka_ordinal.ranking.features import standardize_features
from weka_ordinal.ranking.logistic import check_ridge, scale_small_weights
from weka_ordinal.ranking.plackett_luce.predictor import (
    PlackettLucePredictor,
    build_contrasts,
    compute_loss_and_gradient,
)
from weka_ordinal.ranking.plackett_luce.standard_errors import compute_standard_errors
from weka_ordinal.ranking.plackett_luce.ties import find_tied_groups, has_exact_likelihood

_MAX_ITER = 2000
_MIN_RIDGE = 1e-8  # per unit of weight, so that the optimum exists
_CELLS_PER_TASK = 1_000_000


class PlackettLuceRanker(Ranker):
    """Gives label i the worth exp(b_i + w_i · x), and ranks the labels by worth.

    Label i precedes label j with probability worth_i / (worth_i + worth_j). The fit maximizes
    the Plackett–Luce likelihood of the training rankings, which may be incomplete.

    Parameters
    ----------
    ridge : float
        The L2 penalty on the intercepts and the standardized coefficients.
    ties : bool
        Learn from the ties in the training rankings, and predict ties.

    References
    ----------
    W. Cheng, K. Dembczyński and E. Hüllermeier, "Label ranking methods based on the Plackett–Luce
    model", ICML 2010.

    Examples
    --------
    >>> X, Y = [[0], [1], [8], [9]], [[1, 2, 3], [1, 2, 3], [3, 2, 1], [3, None, 1]]
    >>> PlackettLuceRanker().fit(X, Y).predict([[0], [9]]).tolist()
    [[1, 2, 3], [3, 2, 1]]
    """

    def __init__(self, *, ridge: float = 0.1, ties: bool = False) -> None:
        self.ridge = ridge
        self.ties = ties

    def table(self, name: str = "coefficients") -> pd.DataFrame:
        """Return the estimates. With groups or weights, the standard errors are robust.

        Parameters
        ----------
        name : "coefficients" or "worths"
            Coefficients are relative to the first label. Worths are those of the average row.

        Returns
        -------
        DataFrame
            The coefficients have the index (label, term), and `estimate`, `se` and `p`.

        Examples
        --------
        >>> model = PlackettLuceRanker(ridge=0).fit([[0]] * 4, [[1, 2]] * 3 + [[2, 1]])
        >>> model.table("worths")["worth"].round(2).tolist()
        [0.75, 0.25]
        """
        check_is_fitted(self, "predictor_")
        check_choice("table", name, ("coefficients", "worths"))
        if not isinstance(self.predictor_, PlackettLucePredictor):
            raise InputError("A ranker that predicts ties has no single table. Use ties=False.")
        records = self.predictor_.get_json_fields(self.schema_, self.labels_)[name]
        if name == "worths":
            return pd.Series(records).rename_axis("label").to_frame("worth")
        return pd.DataFrame(records).set_index(["label", "term"])

    def _fit_predictor(self, rows: RankingTrainingData) -> PlackettLucePredictor:
        check_ridge(self.ridge)
        scaler, X = standardize_features(rows.criteria, rows.weights)
        weights = scale_small_weights(rows.weights)
        total = weights.sum()
        design, signs = np.column_stack([np.ones(len(X)), X]), np.ascontiguousarray(rows.signs)
        ridge = max(self.ridge / total, _MIN_RIDGE)
        beta = _maximize_likelihood(design, signs, weights / total, ridge, rows.n_labels)
        self.labels_, cluster_ids = list(rows.target_type.names), rows.groups
        if cluster_ids is None and ((rows.weights != 1).any() or not has_exact_likelihood(signs)):
            cluster_ids = np.arange(len(rows))
        contrasts = build_contrasts(rows.criteria.schema, scaler)[1]
        errors = compute_standard_errors(
            design, signs, weights, cluster_ids, beta, ridge * total, contrasts
        )
        is_robust = cluster_ids is not None
        return PlackettLucePredictor(rows.n_labels, scaler, beta[0], beta[1:], errors, is_robust)


def _maximize_likelihood(
    design: np.ndarray, signs: np.ndarray, weights: np.ndarray, ridge: float, n_labels: int
) -> np.ndarray:
    """Return the coefficients (columns, labels), found by L-BFGS on whitened columns."""
    gram = design.T @ (design * weights[:, None]) + 10 * ridge * np.eye(design.shape[1])
    whitening = np.linalg.inv(np.linalg.cholesky(gram)).T
    batches = make_batches(len(design), _CELLS_PER_TASK // (n_labels * (n_labels + len(whitening))))
    ties = {rows.start: find_tied_groups(signs[rows]) for rows in batches}

    def compute_loss(params: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = whitening @ params.reshape(-1, n_labels)

        def compute_batch_loss(rows: slice) -> tuple[float, np.ndarray]:
            log_worths = design[rows] @ coefficients
            gradient = np.empty_like(log_worths)
            loss = compute_loss_and_gradient(log_worths, signs[rows], weights[rows], gradient)
            for groups in ties[rows.start]:
                correction = groups.compute_correction(log_worths, with_hessians=False)
                group_weights = weights[rows][groups.rows]
                loss += group_weights @ correction.losses
                np.add.at(gradient, groups.rows, group_weights[:, None] * correction.gradients)
            return loss, design[rows].T @ gradient

        loss, gradient = map(sum, zip(*map_in_threads(compute_batch_loss, batches), strict=True))
        gradient = whitening.T @ (gradient + 2 * ridge * coefficients)
        return loss + ridge * (coefficients**2).sum(), gradient.ravel()

    options = {"maxiter": _MAX_ITER, "maxcor": 20, "ftol": 1e-12, "gtol": 1e-6}
    start = np.zeros(len(whitening) * n_labels)
    result = minimize(compute_loss, start, method="L-BFGS-B", jac=True, options=options)
    if not (result.success or np.abs(result.jac).max() < 1e-5):
        warn_unconverged(f"Plackett–Luce did not converge in {result.nit:,} steps. Increase ridge.")
    return whitening @ result.x.reshape(-1, n_labels)
