"""Choosing a learner's parameters on its training rows alone."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from weka_ordinal.base.estimator import Learner
from weka_ordinal.base.external import ExternalEstimator, fit_learner
from weka_ordinal.common.errors import InputError
from weka_ordinal.data.dataset import Split
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.measures.directions import estimate_score_directions
from weka_ordinal.metrics.scores import Score, select_applicable_scores
from weka_ordinal.metrics.scoring_input import ScoringInput
from weka_ordinal.splits.inner import make_trainable_forward_splits
from weka_ordinal.splits.splitter import WekaKFold


class TunedLearner(Learner):
    """A grid search on `TrainingData`, for any learner and any score.

    scikit-learn's search would not pass the groups on to the learner's own inner splits.
    `fallback_goal` replaces a `goal` that needs probabilities, if the learner has none.
    """

    uses_unlabeled_rows = True

    def __init__(
        self,
        estimator: Any,
        param_grid: Mapping[str, list[Any]],
        goal: Score,
        folds: int,
        seed: int,
        fallback_goal: Score | None = None,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.goal = goal
        self.folds = folds
        self.seed = seed
        self.fallback_goal = fallback_goal

    @property
    def target(self) -> str:  # type: ignore[override]
        return self.goal.target

    @property
    def missing_rule(self) -> str:
        is_native = isinstance(self.estimator, Learner)
        return self.estimator.missing_rule if is_native else super().missing_rule

    def fit_encoded(self, data: TrainingData) -> Self:
        if not (splits := make_trainable_forward_splits(data, self.folds)):
            splitter = WekaKFold(self.folds, seed=self.seed)
            splits = list(splitter.split(data.y, data.target_type.get_strata(data.y), data.groups))
        directions = estimate_score_directions(data) if self.target == "classes" else None
        grid = list(ParameterGrid(self.param_grid))
        scores = np.array(  # (candidates, splits, goals)
            [[self._score_split(item, data, s, directions) for s in splits] for item in grid]
        )
        is_defined = ~np.isnan(scores).all(axis=(0, 1))
        if not is_defined.any():
            raise InputError(f"The score to tune for is undefined here: {self.goal.title}.")
        means = pd.DataFrame(scores[:, :, is_defined.argmax()]).mean(axis="columns")
        self.best_params_ = grid[means.argmax()]
        self.fitted_ = fit_learner(self._clone_with(self.best_params_), data)
        is_external = isinstance(self.fitted_, ExternalEstimator)
        self.best_estimator_ = self.fitted_.estimator if is_external else self.fitted_
        return self

    def predict_encoded(self, X: Any) -> Any:
        return self.fitted_.predict_encoded(X)

    def predict(self, X: Any) -> Any:
        return self.best_estimator_.predict(X)

    def _encode_training_data(self, X: Any, y: Any, weights: Any, groups: Any) -> TrainingData:
        raise InputError("A tuned learner is fitted on a Dataset.")

    def _clone_with(self, parameters: Mapping[str, Any]) -> Any:
        return clone(self.estimator).set_params(**clone(dict(parameters), safe=False))

    def _score_split(
        self, parameters: Mapping[str, Any], data: TrainingData, split: Split, directions: Any
    ) -> list[float]:
        """Return each goal's score on one inner split, signed so that higher is better."""
        goals = [self.goal]
        if self.goal.needs_probabilities and self.fallback_goal:
            goals.append(self.fallback_goal)
        model = fit_learner(self._clone_with(parameters), data.take_rows(split[0]))
        test = data.take_rows(split[1]).drop_unlabeled()
        if not len(test):
            return [np.nan] * len(goals)
        inputs = ScoringInput(test, model.predict_encoded(test.criteria), directions)
        return [_compute_signed_score(goal, inputs) for goal in goals]


def _compute_signed_score(goal: Score, inputs: ScoringInput) -> float:
    if not select_applicable_scores({"": goal}, inputs.prediction):
        return np.nan
    return goal.compute(inputs) * (1 if goal.higher_is_better else -1)
