"""Conversion of pairwise votes to a strict partial order, for all thresholds at once.

The support of "i before j" is the maximum, over the paths from i to j, of the path's minimum vote:
the max–min closure of the votes. Thresholding it gives the transitive closure of the pairs that
reach the threshold. Support no greater than that of the strongest cycle is set to zero, so no
threshold can order two labels both ways.
"""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from weka_ordinal.common.errors import InputError, format_option
from weka_ordinal.data.rankings.forms import check_rankings, get_label_pairs, to_label_matrix

PROBABILITY_VOTERS = 10**9  # a probability is represented as a fraction of this many votes
_EPSILON = 1e-12


class Support(NamedTuple):
    """The max–min closure of the votes, of shape (rows, pairs), out of `voters` votes.

    They are positive for a pair's first label, negative for its second, and 0 for neither.
    """

    votes: np.ndarray
    voters: int

    def compute_signs(self, threshold: float | None) -> np.ndarray:
        """Return the partial orders at `threshold` as pair signs. None abstains on every pair."""
        if threshold is None:
            return np.zeros_like(self.votes, np.int8)
        min_votes = compute_min_votes(threshold, self.voters)
        return (self.votes >= min_votes).view(np.int8) - (self.votes <= -min_votes).view(np.int8)

    def compute_preferences(self, threshold: float | None) -> np.ndarray:
        signs = self.compute_signs(threshold)
        return to_label_matrix(signs > 0, signs < 0)


def partial_order(rankings: Any, threshold: float = 0.7) -> np.ndarray:
    """Return the strict partial order on which at least a fraction `threshold` of voters agree.

    Parameters
    ----------
    rankings : positions of shape (voters, labels), or preferences (voters, labels, labels)
    threshold : float in (0.5, 1]

    Returns
    -------
    bool array of shape (labels, labels), true where label i precedes label j.

    References
    ----------
    W. Cheng and E. Hüllermeier, "Label ranking with partial abstention using ensemble learning",
    ECML PKDD workshop on preference learning, 2009.

    Examples
    --------
    >>> partial_order([[1, 2, 3], [2, 1, 3]], threshold=1.0).astype(int).tolist()
    [[0, 0, 1], [0, 0, 1], [0, 0, 0]]
    """
    check_threshold(threshold)
    rankings = check_rankings(rankings)
    if not len(rankings):
        raise InputError("rankings is empty. A partial order needs at least one ranking.")
    is_matrix, n_voters = rankings.ndim == 3, len(rankings)
    votes = rankings.sum(axis=0)[..., None] if is_matrix else count_votes(rankings[:, None])
    support = Support(compute_transitive_closure(votes, n_voters), n_voters)
    return support.compute_preferences(threshold)[0]


def check_threshold(threshold: Any) -> None:
    if not (isinstance(threshold, Real) and 0.5 < float(threshold) <= 1 + _EPSILON):
        raise InputError(
            t"{format_option('threshold')} must be above 0.5 and at most 1, not {threshold!r}. "
            t"At 0.5 or less, two labels could each precede the other."
        )


def compute_min_votes(threshold: float, voters: int) -> int:
    """Return the minimum number of votes that reaches `threshold`, allowing for rounding error.

    >>> compute_min_votes(7 * 0.1, 10)
    7
    """
    check_threshold(threshold)
    return max(math.ceil((threshold - _EPSILON) * voters), voters // 2 + 1)


def count_votes(positions: np.ndarray) -> np.ndarray:
    """Return votes (labels, labels, rows) for i before j from positions (voters, rows, labels)."""
    by_voter = np.ascontiguousarray(positions.transpose(0, 2, 1), dtype=np.float32)
    _, n_labels, n_rows = by_voter.shape
    votes = np.zeros((n_labels, n_labels, n_rows), dtype=np.min_scalar_type(len(by_voter)))
    for voter_positions in by_voter:
        votes += voter_positions[:, None] < voter_positions
    return votes


def compute_transitive_closure(votes: np.ndarray, voters: int) -> np.ndarray:
    """Return `Support.votes` for `votes` (labels, labels, rows), which is overwritten."""
    for middle in range(len(votes)):
        np.maximum(votes, np.minimum(votes[:, middle, None], votes[middle]), out=votes)
    strongest_cycle = votes.diagonal().max(axis=1)
    votes *= votes > np.maximum(strongest_cycle, voters // 2)
    first, second = get_label_pairs(len(votes))
    return (votes[first, second].astype(np.int32) - votes[second, first].astype(np.int32)).T
