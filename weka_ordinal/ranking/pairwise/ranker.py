"""Ranking by pairwise comparison: one binary model for each pair of labels."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.base.external import fit_learner
from weka_ordinal.base.ranker import RankingEstimator
from weka_ordinal.base.ranking_data import RankingTrainingData
from weka_ordinal.bridge.classifier import wrap_weka_classifier
from weka_ordinal.common.errors import InputError, check_choice
from weka_ordinal.common.messages import InterfaceText, LearnerName
from weka_ordinal.common.progress import track_progress
from weka_ordinal.data.targets import ClassTarget
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.ranking.base import Ranker
from weka_ordinal.ranking.features import expand_levels
from weka_ordinal.ranking.logistic import (
    PairLogistics,
    check_ridge,
    fit_pair_logistics,
    scale_small_weights,
)
from weka_ordinal.ranking.pairwise.predictor import PairClassifiers, PairwisePredictor
from weka_ordinal.ranking.predictor import get_predictor

_BINARY_TARGET = ClassTarget((0, 1))


def _fit_pair_classifiers(estimator: Any, rows: RankingTrainingData) -> PairClassifiers:
    """Fit `estimator` per pair. scikit-learn gets levels as indicators, and NaN only if allowed."""
    schema = rows.criteria.schema
    if not isinstance(estimator, OrdinalEstimator):
        columns = (replace(column, ordered=not column.levels) for column in schema.columns)
        schema = replace(schema, columns=tuple(columns))
    fill_values = np.full(len(schema.columns), np.nan)
    if not get_tags(estimator).input_tags.allow_nan:
        series = zip(schema.columns, map(pd.Series, rows.criteria.values.T), strict=True)
        fill_values = np.nan_to_num([x.mode().min() if c.levels else x.mean() for c, x in series])
    fitted = PairClassifiers((), schema, fill_values)
    criteria, models = fitted.prepare_rows(rows.criteria), []
    for signs in track_progress(rows.signs.T, "Fitting pairs of labels"):
        is_ordered, y = signs != 0, (signs > 0).astype(np.intp)
        pairs = TrainingData(criteria, y, _BINARY_TARGET, rows.weights, rows.groups, rows.time)
        wins = y[is_ordered]
        if wins.any() and not wins.all():
            model = fit_learner(estimator, pairs.take_rows(is_ordered))
        else:
            model = float(wins[0]) if wins.size else 0.5
        # With `order` set, only the estimator itself can reorder the levels of new rows.
        models.append(model if getattr(estimator, "order", None) else get_predictor(model))
    return replace(fitted, models=tuple(models))


class PairwiseRanker(Ranker):
    """Ranking by pairwise comparison (RPC).

    Each pair of labels gets a binary model, fitted on the rows that order that pair. A pair with
    only one outcome predicts that outcome, and a pair with no rows predicts probability 0.5.

    Parameters
    ----------
    estimator : classifier, optional
        Any scikit-learn classifier or `WekaClassifier`. The default is a native solver for the
        objective of Weka's Logistic, which fits all pairs in one batch.
    ridge : float
        The native solver's penalty on standardized coefficients. Weka's default is 1e-8.
    voting : "soft" or "binary"
        A label scores its probability of winning each pair, or one vote for each that it wins.
    ties : bool
        Learn from the ties in the training rankings, and predict ties.

    References
    ----------
    E. Hüllermeier, J. Fürnkranz, W. Cheng and K. Brinker, "Label ranking by learning pairwise
    preferences", Artificial Intelligence 172, 2008.

    Examples
    --------
    >>> X, Y = [[0], [1], [8], [9]], [[1, 2, 3], [1, 2, 3], [3, 2, 1], [3, None, 1]]
    >>> PairwiseRanker().fit(X, Y).predict([[0], [9]]).tolist()
    [[1, 2, 3], [3, 2, 1]]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        ridge: float = 0.1,
        voting: Literal["soft", "binary"] = "soft",
        ties: bool = False,
    ) -> None:
        self.estimator = estimator
        self.ridge = ridge
        self.voting = voting
        self.ties = ties

    def fit_bootstrap(self, rows: RankingTrainingData, counts: np.ndarray) -> PairwisePredictor:
        """Fit the native solver on `rows` and, in the same batch, on bootstrap samples of them.

        `counts` (samples, rows) holds each row's multiplicity. Return the samples' stacked models.
        """
        self._check_options()
        self._set_fitted_attributes(rows)
        weightings = scale_small_weights(np.vstack([rows.weights, counts * rows.weights]))
        features = expand_levels(rows.criteria)
        models = fit_pair_logistics(features, rows.signs, weightings, self.ridge)
        self.predictor_ = self._build_predictor(models[0])
        return self._build_predictor(models[1:])

    def _fit_predictor(self, rows: RankingTrainingData) -> PairwisePredictor:
        self._check_options()
        rows = replace(rows, weights=scale_small_weights(rows.weights))
        if self.estimator is not None:
            estimator = wrap_weka_classifier(self.estimator)
            return self._build_predictor(_fit_pair_classifiers(estimator, rows))
        features = expand_levels(rows.criteria)
        models = fit_pair_logistics(features, rows.signs, rows.weights[None], self.ridge)
        return self._build_predictor(models[0])

    def _build_predictor(self, models: PairLogistics | PairClassifiers) -> PairwisePredictor:
        return PairwisePredictor(self.n_labels_, models, self.voting == "binary")

    def _check_options(self) -> None:
        check_choice("voting", self.voting, ("soft", "binary"))
        check_ridge(self.ridge)
        base = wrap_weka_classifier(self.estimator)
        if not (base is None or (hasattr(base, "fit") and not isinstance(base, RankingEstimator))):
            example = InterfaceText('WekaClassifier("weka.classifiers...")', "its name, as J48")
            raise InputError(
                t"The base estimator must be a classifier, not {LearnerName(repr(self.estimator))}."
                t" For one of Weka's, use {example}."
            )
