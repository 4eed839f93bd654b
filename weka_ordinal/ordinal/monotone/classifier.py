"""The recommended learner, whose predictions are monotone by construction."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from sklearn.utils import check_random_state

from weka_ordinal.algorithms.binning import BinnedFeature, Feature, FeatureEncoder, build_features
from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.base.decision_rule import DecisionRule, apply_class_weights
from weka_ordinal.common.errors import InputError, check_choice, format_option
from weka_ordinal.common.jit import single_blas_thread
from weka_ordinal.common.limits import check_max_size
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.schema import EncodedRows, Order, Schema
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.measures.directions import infer_direction_sources
from weka_ordinal.ordinal.monotone.blend import fit_blend
from weka_ordinal.ordinal.monotone.direction_validation import validate_directions
from weka_ordinal.ordinal.monotone.folds import (
    BinnedRows,
    compute_effective_weights,
    find_dependent_clusters,
)

_MISSING_RULES = {
    "learn": "A missing value counts as its column's median, plus a learned offset.",
    "worst": "A missing value counts as worse than any known value, so withholding never helps.",
}
_MAX_ROWS, _MAX_FEATURES, _MAX_CELLS = 5_000_000, 100_000, 200_000_000


class MonotoneClassifier(OrdinalEstimator):
    """A cumulative link model over splines, boosted trees and a network, monotone by construction.

    For two rows that are equal in the columns of direction 0 and have the same missing values: if
    one is at least as good in every other column, its predicted class is at least as high, and so
    is its probability of exceeding each class. It has no hyperparameters to tune.

    Parameters
    ----------
    directions : int, sequence, mapping or "auto"
        +1, -1, or 0 for unconstrained. "auto", also the default for a column that a mapping omits,
        constrains a column only where the training rows give clear and consistent evidence.
    order, class_order
        Levels by column, and the classes, from worst to best.
    unordered : "all", optional
        Leave each text column without an `order` unconstrained, like an unordered Categorical.
    missing : "learn" or "worst"
        "learn" gives a missing value, and each missing code, the effect that it had in training.
        Under "worst", withholding a value never raises the class.
    quantile : float
        `predict` returns this quantile of the classes. The default is the median.
    costs : array or DataFrame of shape (classes, classes), optional
        The cost of predicting the column's class where the row's is true, from worst to best.
        `predict` then returns the class of least expected cost. A matrix is rejected unless that
        decision rule is monotone.
    class_weight : "balanced" or dict, optional
        Multiplies the weights of each class's training rows.
    random_state : int, RandomState or None
        Seeds the inner folds, the trees' choice of rows and columns, and the network.

    Attributes
    ----------
    directions_ : int array of shape (columns,)
        The directions in which the model is guaranteed to be monotone.
    direction_sources_ : tuple of DirectionSource
        Where each direction came from, and the evidence on it.

    References
    ----------
    P. McCullagh (1980). Regression models for ordinal data. JRSS B 42(2).
    J. H. Friedman (2001). Greedy function approximation: a gradient boosting machine. Annals of
    Statistics 29(5).

    Examples
    --------
    >>> X = np.indices((5, 5)).reshape(2, -1).T
    >>> model = MonotoneClassifier().fit(X, (4 + X[:, 0] - X[:, 1]) // 3)
    >>> model.directions_, model.predict([[0, 4], [2, 2], [2, np.nan], [9, 0]])
    (array([ 1, -1]), array([0, 1, 1, 2]))
    """

    is_monotone = True

    def __init__(
        self,
        *,
        directions: Directions = "auto",
        order: Order | None = None,
        class_order: Sequence[Any] | None = None,
        unordered: Literal["all"] | None = None,
        missing: Literal["learn", "worst"] = "learn",
        quantile: float = 0.5,
        costs: Any = None,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.directions = directions
        self.order = order
        self.class_order = class_order
        self.unordered = unordered
        self.missing = missing
        self.quantile = quantile
        self.costs = costs
        self.class_weight = class_weight
        self.random_state = random_state

    @property
    def missing_rule(self) -> str:
        return _MISSING_RULES[self.missing]

    def _fit(self, data: TrainingData) -> None:
        check_choice("missing", self.missing, _MISSING_RULES)
        _check_size(len(data), len(data.criteria.schema.columns), "columns")
        schema = self._resolve_text_columns(data.criteria.schema)
        data = apply_class_weights(data, self.class_weight)
        decision = DecisionRule.fit(data, self.quantile, self.costs)
        data = data if data.weights.all() else data.take_rows(data.weights > 0)
        criteria, y = replace(data.criteria, schema=schema), data.y
        data = replace(data, criteria=criteria, y=np.searchsorted(decision.classes, y))
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        with single_blas_thread:
            self.predictor_ = fit_blend(*self._build_training_rows(data, rng), decision, rng)

    def _build_training_rows(
        self, data: TrainingData, rng: np.random.Generator
    ) -> tuple[tuple[Feature, ...], BinnedRows]:
        """Infer and validate the directions, and return the features and the binned rows."""
        criteria, y, weights = data.criteria, data.y, data.weights
        clusters = find_dependent_clusters(data, rng.spawn(1)[0])
        sources = infer_direction_sources(
            criteria, y, weights, default="auto", allow_unconstrained=True, cluster_ids=clusters
        )
        # Orienting each column by its estimated sign gives a negated column identical codes.
        signs = np.array([source.estimated_sign for source in sources])
        proposed = np.array([source.direction for source in sources])
        features = build_features(criteria, proposed, signs=signs)

        order = rng.permutation(len(y))
        order = order[np.argsort(y[order].astype(np.uint16), kind="stable")]
        ids = order if clusters is None else clusters[order]
        codes = _encode_rows(features, criteria, order)
        time = None if data.time is None or not np.ptp(data.time) else data.time[order]
        weights = compute_effective_weights(data, clusters)[order].astype(np.float32)
        rows = BinnedRows(codes, y[order], weights, ids, y.max() + 1, time)

        sources = validate_directions(sources, criteria.schema, features, rows, rng.spawn(1)[0])
        self.direction_sources_ = sources
        self.directions_ = directions = np.array([source.direction for source in sources])
        if self.missing == "worst":
            features = build_features(criteria, directions, signs=signs, missing_is_worst=True)
            return features, rows._replace(codes=_encode_rows(features, criteria, order))
        for index, feature in enumerate(validated := list(features)):
            if isinstance(feature, BinnedFeature) and not directions[feature.column]:
                validated[index] = replace(feature, is_increasing=False)
        return tuple(validated), rows

    def _resolve_text_columns(self, schema: Schema) -> Schema:
        """Text may have an undeclared order, so it is unconstrained only on the user's request."""
        if self.unordered is not None:
            check_choice("unordered", self.unordered, ["all"])
            columns = tuple(replace(column, is_plain_text=False) for column in schema.columns)
            return replace(schema, columns=columns)
        for column in schema.columns:
            if column.is_plain_text and column.direction in (None, "auto"):
                error, option = column.make_missing_order_error(), format_option("unordered", "all")
                raise InputError(t"{error} {option} leaves all such text unconstrained.")
        return schema


def _check_size(n_rows: int, n_features: int, unit: str) -> None:
    sizes = {"rows": (n_rows, _MAX_ROWS), unit: (n_features, _MAX_FEATURES)}
    sizes[f"rows × {unit}"] = n_rows * n_features, _MAX_CELLS
    check_max_size("The table for the monotone learner", sizes, "Use fewer rows or columns.")


def _encode_rows(
    features: Sequence[Feature], criteria: EncodedRows, order: np.ndarray
) -> np.ndarray:
    _check_size(len(order), len(features), "columns and unordered levels")
    return FeatureEncoder.from_features(features).encode_values(criteria).take(order, axis=1)
