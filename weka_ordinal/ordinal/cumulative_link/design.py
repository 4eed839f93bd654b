"""The standardised design matrix of the training rows, without collinear terms."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from weka_ordinal.algorithms.scaling import compute_moments
from weka_ordinal.common.errors import InputWarning, format_list
from weka_ordinal.common.limits import make_batches
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.ordinal.cumulative_link.derivatives import BATCH_SIZE, multiply_factors
from weka_ordinal.ordinal.cumulative_link.terms import MissingTerm, Term

_COLLINEAR = 1e-9  # the fraction of a term's variance that earlier terms leave unexplained


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """`matrix` holds the `n_shared` terms, the constant −1, and then the terms with partial odds.

    `indices` has each row's index among the model's terms, and -1 for the constant.
    `means` and `deviations` invert the standardisation.
    """

    matrix: np.ndarray
    n_shared: int
    indices: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def from_terms(
        cls,
        terms: Sequence[Term],
        partial: np.ndarray,
        criteria: EncodedRows,
        order: np.ndarray,
        weights: np.ndarray,
        penalized: bool,
    ) -> DesignMatrix:
        """Sort the rows by `order`, as `weights` already is. A penalty permits collinear terms."""
        indices = np.r_[np.flatnonzero(~partial), -1, np.flatnonzero(partial)]
        matrix = np.empty((len(indices), len(order)))
        means, deviations = np.zeros(len(indices)), np.ones(len(indices))
        for row, index in enumerate(indices):
            if index < 0:
                matrix[row] = -1
                continue
            values = terms[index].compute_values(criteria)
            values.take(order, out=matrix[row], mode="clip")  # the default mode makes a copy
            means[row], deviations[row] = compute_moments(matrix[row], weights)
            matrix[row] -= means[row]
            matrix[row] *= 1 / (deviations[row] or 1)

        names = np.array([*(term.format_name(criteria.schema) for term in terms), ""])[indices]
        keep_mask = deviations > 0
        if not keep_mask.all():
            constant = format_list(names[~keep_mask])
            message = f"Left out for having one value in every row: {constant}."
            warnings.warn(message, InputWarning, stacklevel=2)
        if not penalized:
            is_unpenalized = np.array([*(not isinstance(t, MissingTerm) for t in terms), False])
            rows = np.flatnonzero(keep_mask & is_unpenalized[indices])
            rows = rows[np.argsort(indices[rows])]
            batches = make_batches(len(order), BATCH_SIZE)
            n = len(matrix)
            parts = (multiply_factors(matrix, b, matrix[:, b] * weights[b], n) for b in batches)
            correlations = reduce(np.add, parts)[np.ix_(rows, rows)] / weights.sum()
            keep_mask[rows] = _find_independent_terms(correlations, names[rows])
        matrix = matrix if keep_mask.all() else matrix[keep_mask]
        n_shared = int(indices[keep_mask].argmin())
        return cls(matrix, n_shared, indices[keep_mask], means[keep_mask], deviations[keep_mask])


def _find_independent_terms(correlations: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Return the mask of the terms that are linearly independent of earlier ones (Cholesky)."""
    factor, keep_mask = np.zeros_like(correlations), np.ones(len(names), dtype=bool)
    for term in range(len(names)):
        residual = correlations[term:, term] - factor[term:, :term] @ factor[term, :term]
        keep_mask[term] = residual[0] > _COLLINEAR
        factor[term:, term] = residual / np.sqrt(residual[0]) if keep_mask[term] else 0
    if not keep_mask.all():
        rows = correlations[keep_mask]
        slopes = np.linalg.solve(rows[:, keep_mask], rows[:, ~keep_mask])
        causes = [
            f"{name} follows from {format_list(names[keep_mask][np.abs(column_slopes) > 1e-4], 5)}"
            for name, column_slopes in zip(names[~keep_mask], slopes.T, strict=True)
        ]
        more = f"; and {len(causes) - 5} more" if len(causes) > 5 else ""
        message = (
            f"Some columns are collinear, so their effects are not identifiable: "
            f"{'; '.join(causes[:5])}{more}. A column that follows from others is left out."
        )
        warnings.warn(message, InputWarning, stacklevel=2)
    return keep_mask
