"""The Plackett–Luce likelihood of tied labels that precede others, as in a = b > c.

Let r be each tied label's worth divided by the total worth behind it. The tied labels are drawn
first, in any order, with the probability ∫ exp(−t) ∏ (1 − exp(−r t)) dt. The factors of
`compute_loss_and_gradient` give ∏ r / (1 + r) instead, which would inflate the coefficients.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax

from weka_ordinal.data.rankings.forms import get_label_pairs, to_label_matrix

_MAX_LOG_RATIO = 300
_MIN_LOG_NODE = -9


class TieCorrection(NamedTuple):
    """What each group adds to its row's loss, and to its derivatives by the log-worths."""

    losses: np.ndarray
    gradients: np.ndarray
    hessians: np.ndarray  # empty unless requested


class TiedGroups(NamedTuple):
    """Groups of equal size: their `rows`, `members` (groups, size) and mask of `successors`."""

    rows: np.ndarray
    members: np.ndarray
    successors: np.ndarray

    def compute_correction(self, log_worths: np.ndarray, with_hessians: bool) -> TieCorrection:
        """Return the correction for `log_worths` of shape (rows, labels)."""
        log_worths = log_worths[self.rows]
        behind = np.where(self.successors, log_worths, -np.inf)
        log_totals = logsumexp(behind, axis=1, keepdims=True)
        log_ratios = np.take_along_axis(log_worths, self.members, axis=1) - log_totals
        log_ratios = log_ratios.clip(-_MAX_LOG_RATIO, _MAX_LOG_RATIO)

        nodes, log_weights = _build_quadrature(self.members.shape[1])
        rates = np.exp(log_ratios)[:, None] * nodes[:, None]  # (groups, nodes, size)
        factors = -np.expm1(-rates)
        log_terms = log_weights + np.log(factors).sum(axis=2)
        posterior, slopes = softmax(log_terms, axis=1)[:, None], rates * (1 - factors) / factors
        mean_slopes, plain_slopes = posterior @ slopes, expit(-log_ratios)[:, None]
        losses = -logsumexp(log_terms, axis=1) - np.logaddexp(0, -log_ratios).sum(axis=1)

        # The derivatives by the log-ratios, and then by the log-worths.
        shares, identity = np.exp(behind - log_totals)[:, None], np.eye(log_worths.shape[1])
        first, jacobians = plain_slopes - mean_slopes, identity[self.members] - shares
        gradients = (first @ jacobians)[:, 0]
        if not with_hessians:
            return TieCorrection(losses, gradients, np.empty(0))
        diagonal = posterior @ (slopes * (rates + slopes - 1)) - plain_slopes * (1 - plain_slopes)
        covariances = (slopes.mT * posterior) @ slopes - mean_slopes.mT * mean_slopes
        second = diagonal * np.eye(self.members.shape[1]) - covariances
        curvatures = first.sum(axis=2, keepdims=True) * shares * (identity - shares.mT)
        return TieCorrection(losses, gradients, jacobians.mT @ second @ jacobians - curvatures)


def find_tied_groups(signs: np.ndarray) -> list[TiedGroups]:
    """Return, for each size, the groups of labels that precede the same labels."""
    rows, precedes = _select_rows_with_ties(signs)
    in_group = _compare_successors(precedes)
    is_first = in_group.argmax(axis=2) == np.arange(precedes.shape[1])
    sizes, groups = in_group.sum(axis=2) * is_first, []
    for size in np.unique(sizes[sizes > 1]):
        cells = np.nonzero(sizes == size)
        members = np.nonzero(in_group[cells])[1].reshape(-1, size)
        groups.append(TiedGroups(rows[cells[0]], members, precedes[cells]))
    return groups


def has_exact_likelihood(signs: np.ndarray) -> bool:
    """Return whether any two labels of a row that both precede others are ordered or in a group.

    Otherwise the likelihood's factors are dependent, so its Hessian understates the errors.
    """
    precedes = _select_rows_with_ties(signs)[1]
    is_chosen = precedes.any(axis=2)
    is_related = precedes | precedes.mT | _compare_successors(precedes)
    return bool(is_related[is_chosen[:, :, None] & is_chosen[:, None]].all())


def _select_rows_with_ties(signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows in which two unordered labels both precede others, and their preferences."""
    rows = np.flatnonzero(~signs.all(axis=1))
    precedes = to_label_matrix(signs[rows] > 0, signs[rows] < 0)
    is_chosen, (first, second) = precedes.any(axis=2), get_label_pairs(precedes.shape[1])
    mask = (is_chosen[:, first] & is_chosen[:, second] & (signs[rows] == 0)).any(axis=1)
    return rows[mask], precedes[mask]


def _compare_successors(precedes: np.ndarray) -> np.ndarray:
    """Return whether two labels have equal, non-empty successors, as (rows, labels, labels)."""
    bits = np.packbits(precedes, axis=2)
    keys = bits.view(f"S{bits.shape[2]}")
    return (keys == keys.mT) & precedes.any(axis=2, keepdims=True)


def _build_quadrature(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes t and the log-weights of the trapezoidal rule over log t.

    For small ratios the integrand is t ** size × exp(−t), which sets the last node and the step.
    """
    step = 1.3 / np.sqrt(size + 1)
    log_nodes = np.arange(np.log(size + 5 * np.sqrt(size) + 8), _MIN_LOG_NODE, -step)
    log_weights = log_nodes - np.exp(log_nodes)
    return np.exp(log_nodes), log_weights - logsumexp(log_weights)
