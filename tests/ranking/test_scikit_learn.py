"""The rankers inside scikit-learn."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import weka_ordinal as wo


class RankingTargetMixin:
    """Converts the class or numeric targets of scikit-learn's checks to rankings."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, None if y is None else self.make_rankings(y), sample_weight)

    def score(self, X, y):
        return super().score(X, self.make_rankings(y))

    @staticmethod
    def make_rankings(y):
        y = np.asarray(y).real.astype(float)
        return np.where((y[:, :1] if y.ndim == 2 else y[:, None]) % 2, [1, 2, 3], [3, 1, 2])


class Pairwise(RankingTargetMixin, wo.PairwiseRanker):
    pass


class Label(RankingTargetMixin, wo.LabelRanker):
    pass


class Abstaining(RankingTargetMixin, wo.AbstainingRanker):
    pass


def get_expected_failures(estimator):
    exact = "the solver stops near 1e-6, and the check asks for 1e-7"
    sampled = "a repeated row is sampled twice, and a weighted one once"
    return {
        "check_dtype_object": "a dict in a cell is a ValueError here, not a TypeError",
        "check_sample_weight_equivalence_on_dense_data": (
            exact if isinstance(estimator, Pairwise) else sampled
        ),
    }


@parametrize_with_checks(
    [Pairwise(), Label(), Abstaining(random_state=0)], expected_failed_checks=get_expected_failures
)
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "model", [wo.PairwiseRanker(), wo.LabelRanker(), wo.AbstainingRanker(random_state=0)], ids=str
)
def test_clones_and_pickles_in_a_pipeline(model, small_data):
    pipeline = make_pipeline(StandardScaler(), model)
    restored = pickle.loads(pickle.dumps(clone(pipeline).fit(small_data.X, small_data.Y)))
    scaled = StandardScaler().fit_transform(small_data.X)
    assert (
        restored.predict(small_data.X) == clone(model).fit(scaled, small_data.Y).predict(scaled)
    ).all()


def test_grid_search_accepts_each_scorer(small_data):
    grid = {"threshold": [0.6, 1.0], "ranker__ridge": [0.1]}
    model = wo.AbstainingRanker(wo.PairwiseRanker(), random_state=0)
    for score, best in {"completeness": 0.6, "correctness": 1, "neg_pair_error": 1}.items():
        search = GridSearchCV(model, grid, scoring=wo.ranking_scorers[score], cv=wo.WekaKFold(3))
        assert search.fit(small_data.X, small_data.Y).best_params_["threshold"] == best


def test_cross_validate_accepts_a_grid_search(small_data):
    search = GridSearchCV(wo.PairwiseRanker(), {"ridge": [1e6, 0.1]}, cv=2)
    assert (
        wo.cross_validate(search, small_data, 2).fold_scores["chosen"].tolist()
        == [{"ridge": 0.1}] * 2
    )


def test_sklearn_cross_validate_gives_the_same_scores(small_data):
    model = wo.AbstainingRanker(random_state=0)
    actual = cross_validate(
        model, small_data.X, small_data.Y, cv=wo.WekaKFold(3), scoring=wo.ranking_scorers
    )
    expected = wo.cross_validate(model, small_data, folds=3).fold_scores
    for score in ("tau", "correctness", "completeness"):
        assert actual[f"test_{score}"] == pytest.approx(expected[score].to_numpy())
