"""Directions that the data suggests, on weaker evidence than "auto" needs, to be confirmed."""

from typing import NamedTuple

import numpy as np

from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.measures.evidence import is_non_monotonic
from weka_ordinal.measures.trends import LIKELY_EVIDENCE_Z, Trends, sample_row_indices


class DirectionProposal(NamedTuple):
    """A direction, and the column's rank correlations with the target.

    `marginal` is the correlation alone, and `partial` with the other columns held fixed. Each has
    its z-score.
    """

    direction: int
    marginal: float
    partial: float
    marginal_z: float
    partial_z: float

    def __str__(self) -> str:
        return (
            f"rank correlation {self.marginal:+.2f} alone (z = {self.marginal_z:.1f}), "
            f"{self.partial:+.2f} with the others fixed (z = {self.partial_z:.1f})"
        )


def propose_directions(data: TrainingData) -> dict[str, DirectionProposal]:
    """Return a proposal for each ordered column whose two correlations have the same sign.

    The signs of a noise column agree half of the time, so one correlation must also exceed two
    standard errors. A column along which the target clearly rises and falls gets no proposal.
    """
    names = data.criteria.schema.names
    trends = Trends.from_sample(data.criteria, data.y, data.weights)
    correlations = np.array([trends.effects.marginal, trends.effects.partial])
    z_scores = trends.effects.compute_z(correlations)
    if data.groups is not None:
        groups = data.groups[sample_row_indices(data.weights, len(names))]
        z_scores /= np.sqrt(trends.compute_design_effects(groups))
    is_candidate = (z_scores.prod(axis=0) > 0) & (abs(z_scores).max(axis=0) > LIKELY_EVIDENCE_Z)
    evidence = np.vstack([correlations, z_scores]).T.tolist()
    return {
        names[j]: DirectionProposal(1 if evidence[j][0] > 0 else -1, *evidence[j])
        for j in np.flatnonzero(is_candidate & trends.ordered).tolist()
        if not is_non_monotonic(trends, j)
    }
