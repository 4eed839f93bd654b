"""Fitting a cumulative link model, and converting its estimates to the columns' units."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from weka_ordinal.algorithms.constrained_newton import Optimum
from weka_ordinal.base.decision_rule import DecisionRule
from weka_ordinal.common.errors import InputWarning, format_list
from weka_ordinal.common.limits import check_max_size, make_batches
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.ordinal.cumulative_link.derivatives import BATCH_SIZE, LINK_IDS, sum_densities
from weka_ordinal.ordinal.cumulative_link.design import DesignMatrix
from weka_ordinal.ordinal.cumulative_link.estimates import ErrorType, Estimates
from weka_ordinal.ordinal.cumulative_link.inference import (
    compute_score_variance,
    find_single_cluster_terms,
    run_brant_test,
    run_likelihood_ratio_tests,
)
from weka_ordinal.ordinal.cumulative_link.likelihood import Likelihood
from weka_ordinal.ordinal.cumulative_link.predictor import LINKS, LinkPredictor
from weka_ordinal.ordinal.cumulative_link.terms import MissingTerm, Term, ValueTerm, build_terms

_MISSING_TERM_PRECISION = 1.0  # of a normal prior, so that one row cannot determine the estimate
MAX_PARAMETERS, MAX_CELLS, MAX_PRODUCTS = 2_000, 200_000_000, 100_000_000_000


class InferenceOptions(NamedTuple):
    """The reference levels by column index, the type of standard error, and the tests to run."""

    references: Mapping[int, int]
    error_type: ErrorType
    brant: bool
    likelihood_ratio: bool


def fit_cumulative_link(
    data: TrainingData,
    decision: DecisionRule,
    link: str,
    signs: np.ndarray,
    partial: np.ndarray,
    penalty: float,
    options: InferenceOptions,
) -> LinkPredictor:
    """Fit rows of positive weight. `signs` and the mask `partial` have an entry for each column."""
    classes = decision.classes
    terms = build_terms(data.criteria, data.weights, options.references) if len(classes) > 1 else []
    partial_flags = [partial[term.column] and not isinstance(term, MissingTerm) for term in terms]
    is_partial = np.array(partial_flags, dtype=bool)
    _check_size(len(data), is_partial, len(classes) - 1, options.brant)
    if len(classes) == 1:
        empty, total = np.empty((0, 1)), float(data.weights.sum())
        estimates = Estimates(empty, empty, [], is_partial, empty, 0.0, 0.0, 0, total, penalty)
        return LinkPredictor(link, (), estimates, decision)

    order = np.argsort(data.y.astype(np.int16), kind="stable")
    mean_weight = float(data.weights.mean())
    weights = data.weights[order] / mean_weight
    design = DesignMatrix.from_terms(terms, is_partial, data.criteria, order, weights, penalty > 0)
    used = [terms[index] if index >= 0 else None for index in design.indices]
    precisions = np.where(design.indices >= 0, float(penalty), 0.0)  # none for the thresholds
    is_missing = np.array([isinstance(term, MissingTerm) for term in used])
    precisions[is_missing] = _MISSING_TERM_PRECISION / design.deviations[is_missing] ** 2
    term_signs = np.array([signs[t.column] if isinstance(t, ValueTerm) else 0 for t in used])
    n_shared = design.n_shared

    def expand_to_parameters(by_term: np.ndarray) -> np.ndarray:
        return np.append(by_term[:n_shared], [by_term[n_shared:]] * (len(classes) - 1))

    offsets = np.append(0, np.cumsum(np.bincount(data.y)[classes]))
    precisions, signs = map(expand_to_parameters, (precisions / mean_weight, term_signs))
    model = Likelihood(link, design.matrix, n_shared, weights, offsets, precisions)
    cluster_ids = None
    if options.error_type in ("cluster-robust", "robust"):
        clusters = order if data.groups is None else data.groups[order]
        cluster_ids = np.unique(clusters, return_inverse=True)[1]
        sizes = {"clusters × parameters": (int(cluster_ids.max() + 1) * len(signs), MAX_CELLS)}
        check_max_size("The robust covariance", sizes, "Use fewer rows or columns.")
    fit = _FitResult(terms, design, model, model.maximize(signs), signs, mean_weight, cluster_ids)
    fit.emit_warnings([term.format_name(data.criteria.schema) for term in terms])
    estimates = fit.build_estimates(is_partial, penalty, options)
    return LinkPredictor(link, tuple(terms), estimates, decision)


def _check_size(n_rows: int, partial: np.ndarray, n_boundaries: int, brant: bool) -> None:
    n_terms, n_partial = len(partial), int(partial.sum())
    per_boundary = n_terms + 1 if brant else n_partial + 1
    n_parameters = n_terms + 1 + per_boundary * (n_boundaries - 1)
    hint = (
        "Each level of an unordered column is a parameter, and under `partial` or `brant` one for "
        "each class boundary. Use fewer columns or levels."
    )
    sizes = {"parameters": (n_parameters, MAX_PARAMETERS)}
    check_max_size("This cumulative link model", sizes, hint)
    width = n_terms + 1 + 2 * n_partial
    max_rows = min(MAX_CELLS // width, MAX_PRODUCTS // width**2)
    max_rows //= n_boundaries if brant and n_boundaries else 1
    source = f"The table for a cumulative link model of {n_terms:,} terms"
    check_max_size(source, {"rows": (n_rows, max_rows)}, "Use a sample of them, or fewer columns.")


@dataclass(frozen=True, eq=False)
class _FitResult:
    """The optimum on the standardised design, with the weights divided by `mean_weight`."""

    terms: list[Term]
    design: DesignMatrix
    model: Likelihood
    optimum: Optimum
    signs: np.ndarray
    mean_weight: float
    cluster_ids: np.ndarray | None

    @cached_property
    def diverging(self) -> np.ndarray:
        return self.model.find_diverging(self.optimum)

    @cached_property
    def point(self) -> np.ndarray:
        """The optimum after the last Newton step, which is already computed and adds precision."""
        is_finite = self.optimum.converged and not self.diverging.any()
        return self.optimum.point + is_finite * self.optimum.step

    @cached_property
    def unscaling(self) -> np.ndarray:
        """The matrix that converts a parameter vector to the columns' units."""
        design, matrix = self.design, np.eye(len(self.point))
        for indices in self.model.indices:
            matrix[indices[design.n_shared], indices] = design.means / design.deviations
            matrix[indices, indices] = 1 / design.deviations
        return matrix

    @cached_property
    def at_bound(self) -> np.ndarray:
        return (self.signs != 0) & (self.point == 0)

    @cached_property
    def model_covariance(self) -> np.ndarray:
        """The inverse Hessian. A parameter at its bound is taken as fixed."""
        hessian = self.optimum.hessian[~self.at_bound][:, ~self.at_bound] * self.mean_weight
        eigenvalues, eigenvectors = np.linalg.eigh(hessian)
        factor = np.zeros((len(self.point), len(hessian)))
        factor[~self.at_bound] = eigenvectors / np.sqrt(eigenvalues.clip(1e-16 * eigenvalues[-1]))
        return factor @ factor.T

    @cached_property
    def covariance(self) -> np.ndarray:
        """The covariance of the standardised parameters: the sandwich, if there are clusters."""
        if self.cluster_ids is None:
            return self.model_covariance
        inverse = self.model_covariance * self.mean_weight
        return inverse @ compute_score_variance(self.model, self.point, self.cluster_ids) @ inverse

    @cached_property
    def n_clusters(self) -> int:
        return 0 if self.cluster_ids is None else int(self.cluster_ids.max()) + 1

    @cached_property
    def has_too_few_clusters(self) -> bool:
        """Whether the terms that are constant within clusters can fit each cluster's own effect.

        No variation between clusters then remains, so the sandwich gives errors near zero.
        """
        if self.cluster_ids is None or self.n_clusters > len(self.design.matrix):
            return False
        first_rows = np.unique(self.cluster_ids, return_index=True)[1][self.cluster_ids]
        return self.n_clusters <= sum((x == x[first_rows]).all() for x in self.design.matrix)

    @cached_property
    def in_single_cluster(self) -> np.ndarray:
        """The mask of the parameters that have no prior, and that one cluster determines."""
        mask = np.zeros(len(self.point), dtype=bool)
        if self.cluster_ids is not None:
            terms = find_single_cluster_terms(self.design.matrix, self.cluster_ids)
            mask[self.model.indices[:, terms]] = True
        return mask & (self.model.precisions == 0)

    def to_term_table(self, by_parameter: np.ndarray, fill_value: object) -> np.ndarray:
        """Return an array of shape (boundaries, terms + 1), with the threshold last."""
        shape = len(self.model.indices), len(self.terms) + 1
        table = np.full(shape, fill_value, by_parameter.dtype)
        table[:, self.design.indices] = by_parameter[self.model.indices]
        return table

    def emit_warnings(self, names: list[str]) -> None:
        columns = np.array(names)[self.to_term_table(self.diverging, False)[:, :-1].any(axis=0)]
        if len(columns):
            message = (
                f"Separation: some classes are perfectly separated by {format_list(columns)}. "
                "Those estimates diverge, so they have no standard errors, and the probabilities "
                "are overconfident. Merge rare levels, drop the column, or set penalty=1."
            )
            warnings.warn(message, InputWarning, stacklevel=2)
        elif not self.optimum.converged:
            message = "The fit did not converge, so estimates may be wrong. Try penalty=1."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def build_estimates(
        self, partial: np.ndarray, penalty: float, options: InferenceOptions
    ) -> Estimates:
        model, optimum, at_bound = self.model, self.optimum, self.at_bound
        unit = "row" if options.error_type == "robust" else "group"
        causes: dict[str, Any] = {
            "separated": self.diverging,
            "one group": self.n_clusters == 1,
            "too few groups": self.has_too_few_clusters,
            f"in one {unit} only": self.in_single_cluster,
            "unknown weight_type": options.error_type == "unknown",
        }
        states = np.select(
            [at_bound, *causes.values()], [np.array(x) for x in ("held at 0", *causes)], ""
        )
        has_errors = ((states == "") | at_bound).all()
        # Rows are normalised first, since the square of a column's scale can overflow.
        units = np.abs(self.unscaling).max(axis=1)
        unscaling = self.unscaling / units[:, None]
        covariance = unscaling @ self.covariance @ unscaling.T
        deviations = np.sqrt(covariance.diagonal().clip(0))
        errors = np.where(states == "", deviations * units, np.nan)
        scales = np.where(deviations > 0, deviations, 1)
        totals = np.add.reduceat(model.weights, model.offsets[:-1]) * self.mean_weight
        log_likelihood = float(model.precisions @ optimum.point**2 / 2 - optimum.loss)
        columns, column_tests = self._test_columns() if options.likelihood_ratio else (None, None)
        brant_terms, brant = self._test_equal_slopes() if options.brant else (None, None)
        parameter_indices = self.to_term_table(np.arange(len(scales)), -1)
        return Estimates(
            values=self.to_term_table(self.unscaling @ self.point, 0.0),
            errors=self.to_term_table(errors, np.nan),
            states=self.to_term_table(states, "left out").tolist(),
            partial=partial,
            effects=self._compute_marginal_effects(),
            log_likelihood=self.mean_weight * log_likelihood,
            null_log_likelihood=float(totals @ np.log(totals / totals.sum())),
            n_parameters=int((~at_bound).sum()),
            total_weight=float(totals.sum()),
            penalty=float(penalty),
            brant_terms=brant_terms,
            brant=brant,
            error_type=options.error_type,
            n_clusters=self.n_clusters,
            parameter_indices=parameter_indices if has_errors else None,
            correlations=covariance / np.outer(scales, scales) if has_errors else None,
            tested_columns=columns,
            likelihood_ratio=column_tests,
        )

    def _test_columns(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the columns that have a term, and their likelihood-ratio tests."""
        columns = np.array([*(term.column for term in self.terms), -1])[self.design.indices]
        tested = np.unique(columns[columns >= 0])
        covariances = None if self.cluster_ids is None else (self.model_covariance, self.covariance)
        masks = [columns == column for column in tested]
        tests = run_likelihood_ratio_tests(
            self.model, self.optimum, self.signs, masks, self.mean_weight, covariances
        )
        if covariances:  # without a robust covariance, the correction is undefined
            has_no_error = self.diverging | self.in_single_cluster | self.has_too_few_clusters
            tests[[has_no_error[self.model.indices[:, mask]].any() for mask in masks], ::2] = np.nan
        return tested, tests

    def _test_equal_slopes(self) -> tuple[np.ndarray, np.ndarray] | tuple[None, None]:
        """Return the indices of the terms that Brant's test applies to, and its results."""
        shared = self.design.indices[: self.model.n_shared]
        rows = np.flatnonzero([not isinstance(self.terms[index], MissingTerm) for index in shared])
        if self.model.n_boundaries < 2 or not len(rows):
            return None, None
        tests = run_brant_test(self.model, rows, self.mean_weight, self.cluster_ids)
        if self.n_clusters:  # the sandwich has a rank below the number of clusters
            tests[(tests[:, 1] >= self.n_clusters) | self.has_too_few_clusters, ::2] = np.nan
        return shared[rows], tests

    def _compute_marginal_effects(self) -> np.ndarray:
        """Return each term's mean effect on each class's probability, of shape (terms, classes).

        A value's effect is a derivative. That of a level or a missing indicator is a difference.
        """
        design, model = self.design, self.model
        coefficients, weights = self.point[model.indices], model.weights / len(model.weights)
        slopes, link = coefficients / design.deviations, LINK_IDS[model.link]
        densities = sum_densities(link, design.matrix, design.n_shared, weights, coefficients)
        changes = -slopes * densities[:, None]
        indicators: dict[tuple[int, type], list[int]] = {}
        for row, index in enumerate(design.indices):
            if index >= 0 and not isinstance(term := self.terms[index], ValueTerm):
                indicators.setdefault((term.column, type(term)), []).append(row)
                changes[:, row] = 0
        batches = make_batches(len(weights), BATCH_SIZE) if indicators else ()
        for j, block in product(range(len(slopes)), batches):
            matrix, beta = design.matrix[:, block], coefficients[j]
            margins = -beta @ matrix
            for rows in indicators.values():
                baseline = margins + beta[rows] @ matrix[rows]
                baseline += slopes[j, rows] @ design.means[rows]
                at_levels = baseline - np.append(0, slopes[j, rows])[:, None]
                cdf = LINKS[model.link](at_levels) @ weights[block]
                changes[j, rows] += cdf[1:] - cdf[0]
        cdf_changes = np.zeros((len(slopes), len(self.terms) + 1))
        cdf_changes[:, design.indices] = changes
        return np.diff(cdf_changes[:, :-1].T, prepend=0, append=0)
