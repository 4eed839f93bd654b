"""The direction of each column and its origin: "stated", "assumed", "learnt" or "free"."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from weka_ordinal.common.serializable import stored
from weka_ordinal.data.column import Direction
from weka_ordinal.data.directions import attach_directions
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.measures.evidence import is_non_monotonic
from weka_ordinal.measures.trends import LIKELY_EVIDENCE_Z, Trends, sample_row_indices

# A trend is clear from this z-score. The slope of a collinear column depends more on the form of
# the regression, so the threshold grows with collinearity, up to twice this value.
_MIN_Z = 3.0
_COLLINEAR_VIF = 10.0  # a variance inflation factor


@stored("direction_source")
@dataclass(frozen=True)
class DirectionSource:
    """One column's direction and the evidence for it. `str()` formats both in one line.

    Attributes
    ----------
    name : str
    direction : +1, -1 or 0
    origin : "stated", "assumed", "learnt" or "free"
        "assumed" is a default, or the order of the column's levels.
    reason : str
    estimated_sign : +1 or -1
        The more likely direction in the data, however weak the evidence.
    marginal, partial : float or None
        Its rank correlation with the target: alone, and with the other columns held fixed.
    z : float or None
        `partial` in standard errors.
    signs_disagree : bool
        Whether those two correlations probably have opposite signs.
    """

    name: str
    direction: int
    origin: Literal["stated", "assumed", "learnt", "free"]
    reason: str = ""
    estimated_sign: int = 1
    marginal: float | None = None
    partial: float | None = None
    z: float | None = None
    signs_disagree: bool = False

    def __str__(self) -> str:
        text = f"{self.origin}: {self.reason}" if self.reason else self.origin
        if self.z is None or self.partial is None:
            return text
        if self.signs_disagree:
            alone, partial = ("falls", "rises") if self.partial > 0 else ("rises", "falls")
            text += f"; the target {alone} along it alone, but {partial} with the others fixed"
        elif self.origin == "stated" and self.direction * self.z > -_MIN_Z:
            return text
        elif self.direction * self.z <= -_MIN_Z:
            text += "; the data contradicts it"
        return (
            f"{text} (rank correlation {self.marginal:+.2f} alone, {self.partial:+.2f} with the "
            f"others fixed, z = {self.z:.1f})"
        )


def infer_direction_sources(
    criteria: EncodedRows,
    y: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    default: Direction = 1,
    allow_unconstrained: bool = False,
    cluster_ids: np.ndarray | None = None,
) -> tuple[DirectionSource, ...]:
    """Return the source of each direction in the schema, learning "auto" from these rows only.

    With `allow_unconstrained`, "auto" gives 0 unless the evidence is clear and consistent.
    Otherwise it gives the more likely sign. An unordered Categorical gets 0. Rows with the same
    value in `cluster_ids` count as dependent evidence.

    >>> from weka_ordinal.data.schema import encode_table
    >>> grid = np.indices((6, 6, 6)).reshape(3, -1).T
    >>> y = 5 + grid[:, 0] - grid[:, 1]
    >>> criteria = attach_directions(encode_table(grid), {0: 1, "*": "auto"})
    >>> sources = infer_direction_sources(criteria, y, allow_unconstrained=True)
    >>> [(source.direction, source.origin) for source in sources]
    [(1, 'stated'), (-1, 'learnt'), (0, 'free')]
    """
    sources, is_auto = _resolve_from_schema(criteria.schema, default)
    weights = np.ones(len(y)) if weights is None else weights
    if not weights.any():
        return tuple(sources)
    trends = Trends.from_sample(criteria, y, weights)
    effects, signs = trends.effects, trends.estimate_signs().tolist()
    z_scores = effects.compute_z(np.array([effects.partial, effects.marginal]))
    if cluster_ids is not None:
        sampled_ids = cluster_ids[sample_row_indices(weights, len(sources))]
        z_scores /= np.sqrt(trends.compute_design_effects(sampled_ids))
    for j in np.flatnonzero(trends.ordered).tolist():
        z, marginal_z = z_scores[:, j].tolist()
        disagree = z * marginal_z < 0 and min(abs(z), abs(marginal_z)) > LIKELY_EVIDENCE_Z
        marginal, partial = float(effects.marginal[j]), float(effects.partial[j])
        source = sources[j]
        name, decision = source.name, (source.direction, source.origin, source.reason)
        if is_auto[j]:
            decision = _infer_direction(trends, j, signs[j], z, marginal_z, allow_unconstrained)
        sources[j] = DirectionSource(name, *decision, signs[j], marginal, partial, z, disagree)
    return tuple(sources)


def resolve_directions(
    criteria: EncodedRows,
    y: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    default: Direction = 1,
    allow_unconstrained: bool = False,
) -> np.ndarray:
    """Return the directions of `infer_direction_sources`. Only "auto" needs to read the rows."""
    sources, is_auto = _resolve_from_schema(criteria.schema, default)
    if any(is_auto):
        sources[:] = infer_direction_sources(
            criteria, y, weights, default=default, allow_unconstrained=allow_unconstrained
        )
    return np.array([source.direction for source in sources], dtype=np.intp)


def estimate_score_directions(data: TrainingData) -> np.ndarray:
    """Return the directions under which every learner's monotonicity on `data` is scored.

    An ordered column with no specified direction gets +1, unless it is probably decreasing.
    """
    data = data.drop_unlabeled()
    columns = data.criteria.schema.columns
    defaults = [None if column.ordered else 0 for column in columns]
    signs = resolve_directions(attach_directions(data.criteria, defaults), data.y, data.weights)
    is_default = np.array([column.ordered and column.direction is None for column in columns])
    if is_default.any() and data.weights.any():
        trends = Trends.from_sample(data.criteria, data.y, data.weights)
        z = trends.effects.compute_z(np.minimum(trends.effects.partial, trends.effects.marginal))
        signs[is_default & (trends.estimate_signs() < 0) & (z < -LIKELY_EVIDENCE_Z)] = -1
    return signs


def _resolve_from_schema(
    schema: Schema, default: Direction
) -> tuple[list[DirectionSource], list[bool]]:
    """Return the sources that `schema` and `default` determine, and a mask of "auto" columns."""
    sources, is_auto = [], []
    for column, specified in zip(schema.columns, schema.directions, strict=True):
        requested = default if specified is None else specified
        is_auto.append(requested == "auto" and column.ordered)
        can_relax = specified in (None, "auto") and not column.is_plain_text
        if column.ordered:
            direction = 1 if requested == "auto" else int(requested)
            if specified == direction:
                sources.append(DirectionSource(column.name, direction, "stated"))
            else:
                origin: Literal["assumed", "free"] = "assumed" if direction else "free"
                sources.append(DirectionSource(column.name, direction, origin, "by default"))
        elif requested == 0 or can_relax:
            sources.append(DirectionSource(column.name, 0, "free", "its levels have no order"))
        else:
            raise column.make_missing_order_error()
    return sources, is_auto


def _infer_direction(
    trends: Trends, column: int, sign: int, z: float, marginal_z: float, allow_unconstrained: bool
) -> tuple[int, Literal["assumed", "learnt", "free"], str]:
    """Return the direction, origin and reason of `column`, from its partial and marginal z."""
    vif, z, marginal_z = max(trends.inflation[column], 1), sign * z, sign * marginal_z
    chance_z = np.sqrt(2 * np.log(len(trends.ordered))) + 0.5  # the largest z of noise columns
    threshold = max(_MIN_Z * min(vif ** (1 / 3), 2), chance_z)
    # Collinear columns share a marginal sign, so this keeps them from getting opposite directions.
    if vif > _COLLINEAR_VIF:
        agrees = marginal_z > LIKELY_EVIDENCE_Z
    else:
        agrees = marginal_z > -1 or z > 2 * threshold
    is_clear, keeps_order = z > threshold and agrees, trends.has_declared_order[column] and sign > 0
    is_candidate = is_clear or keeps_order or column in trends.controls
    if allow_unconstrained and is_candidate and is_non_monotonic(trends, column):
        return 0, "free", "the target both rises and falls along it"
    if is_clear:
        return sign, "learnt", f"the target clearly {'rises' if sign > 0 else 'falls'} along it"
    if keeps_order:
        return 1, "assumed", "its levels are listed from worst to best"
    if not allow_unconstrained:
        return sign, "learnt", "the likelier sign, on weak evidence"
    if z > threshold:
        return 0, "free", "the evidence conflicts"
    return 0, "free", "no clear trend" + " apart from related columns" * (z > _MIN_Z)
