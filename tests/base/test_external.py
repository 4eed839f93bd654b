"""Directions, groups and weights reach external and nested estimators."""

from dataclasses import replace

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, RepeatedKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import weka_ordinal as wo


def load_directed_balance():
    names = wo.load("balance").X.columns
    slopes = np.corrcoef(wo.load("balance").encoded.values.T, wo.load("balance").y)[-1, :-1]
    return wo.load("balance", directions=dict.fromkeys(names[slopes < 0], -1))


class HighestBelow(ClassifierMixin, BaseEstimator):
    """A custom monotone learner that assumes that higher is better."""

    def fit(self, X, y):
        self.X_, self.y_, self.classes_ = np.asarray(X), y, np.unique(y)
        return self

    def predict(self, X):
        return ((np.asarray(X)[:, None] >= self.X_).all(axis=2) * self.y_).max(axis=1)


def test_custom_learner_receives_increasing_columns():
    data = load_directed_balance()
    signs = [data.directions.get(name, 1) for name in data.X]
    expected = cross_val_predict(
        HighestBelow(), data.encoded.values * signs, data.y, cv=wo.WekaKFold()
    )
    result = wo.cross_validate(HighestBelow(), data)
    assert (result.codes == expected).all()
    assert (result.accuracy > 0.8, result.nmi1) == (True, 0)
    assert wo.cross_validate(HighestBelow(), wo.load("balance", directions="auto")).accuracy > 0.8


@pytest.mark.parametrize("uses_raw_columns", [True, False])
def test_external_monotone_constraints_are_not_reversed(uses_raw_columns):
    data = load_directed_balance()
    signs = [data.directions.get(name, 1) if uses_raw_columns else 1 for name in data.X]
    learner = LGBMRegressor(n_estimators=30, monotone_constraints=signs, verbose=-1, n_jobs=1)
    result = wo.cross_validate(learner, data, 3)
    assert (result.accuracy > 0.5, result.nmi1) == (True, 0)  # 0.08 if reversed


def test_directions_are_preserved_in_frame_slices():
    data = load_directed_balance()
    signs = [data.directions.get(name, 1) for name in data.X]
    for rows in (slice(None), slice(100, 500), data.y != 1):
        assert wo.OSDL().fit(data.X[rows], data.y[rows]).directions_.tolist() == signs
    assert wo.OSDL(directions=1).fit(data.X, data.y).directions_.tolist() == [1] * 4


def test_directions_pass_through_a_pipeline():
    data, pipeline = load_directed_balance(), make_pipeline(wo.OrderEncoder(), wo.OSDL())
    assert (wo.cross_validate(pipeline, data).codes == wo.cross_validate("osdl", data).codes).all()
    fitted = pipeline.fit(data.X, data.y)[-1]
    assert fitted.directions_.tolist() == [data.directions.get(name, 1) for name in data.X]


def test_a_regressor_is_rounded_to_the_nearest_class():
    data = wo.load("esl")
    raw = cross_val_predict(
        LinearRegression(), data.encoded.values, data.y, cv=[*wo.WekaKFold().split(data.X, data.y)]
    )
    assert (wo.cross_validate(LinearRegression(), data).codes == raw.round().clip(0, 8)).all()


class RejectsSeenGroups(ClassifierMixin, BaseEstimator):
    """Asserts that no test row has a training group, which is the column "group"."""

    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y):
        self.groups_, self.classes_ = set(X["group"]), np.unique(y)
        return self

    def predict(self, X):
        assert not self.groups_ & set(X["group"])
        return np.zeros(len(X), dtype=int)


@pytest.mark.parametrize("cv", [None, 3, KFold(3), wo.WekaKFold(3), RepeatedKFold(n_repeats=1)])
def test_a_search_keeps_groups_together(cv):
    data, groups = wo.make_monotone(200, 1, n_classes=2, random_state=0), np.arange(200) % 30
    data = replace(data, X=data.X.assign(group=groups), groups=groups)
    search = GridSearchCV(RejectsSeenGroups(), {"unused": [0, 1]}, cv=cv, error_score="raise")
    assert wo.cross_validate(search, data, 2).fold_scores["chosen"].tolist() == [{"unused": 0}] * 2


def test_a_search_inside_an_ensemble_keeps_groups_together():
    data, groups = wo.make_monotone(200, 1, n_classes=2, random_state=0), np.arange(200) % 30
    data = replace(data, X=data.X.assign(group=groups), groups=groups)
    search = GridSearchCV(RejectsSeenGroups(), {"unused": [0, 1]}, cv=2, error_score="raise")
    assert (wo.cross_validate(VotingClassifier([("search", search)]), data, 2).codes == 0).all()


class NeedsGroups(wo.OSDL):
    """Asserts that `data.groups` matches the last column."""

    def _fit(self, data):
        assert len({*zip(data.groups, data.criteria.values[:, -1], strict=True)}) == len(
            {*data.groups}
        )
        super()._fit(data)


@pytest.mark.parametrize(
    "outer",
    [
        GridSearchCV(NeedsGroups(), {"balanced": [False, True]}, cv=2, error_score="raise"),
        CalibratedClassifierCV(NeedsGroups(), cv=2),
        VotingClassifier([("custom", NeedsGroups())]),
        make_pipeline(StandardScaler(), NeedsGroups()),
        BaggingClassifier(NeedsGroups(), 2),
        StackingClassifier([("custom", NeedsGroups())], LogisticRegression(), cv=2),
        GridSearchCV(
            Pipeline([("last", wo.OLM())]), {"last": [NeedsGroups()]}, cv=2, error_score="raise"
        ),
    ],
)
def test_groups_reach_learner_inside_meta_estimator(outer):
    data, groups = wo.make_monotone(200, 1, n_classes=2, random_state=0), np.arange(200) % 30
    data = replace(data, X=data.X.assign(group=groups), groups=groups)
    assert len(wo.cross_validate(outer, data, 2).codes) == 200


@pytest.mark.parametrize(
    "outer",
    [
        BaggingClassifier(wo.OSDL(), 3),
        VotingClassifier([("native", wo.OSDL()), ("custom", HighestBelow())], weights=[1, 2]),
        VotingClassifier([("native", wo.OSDL()), ("custom", HighestBelow())], weights=[2, 1]),
        GridSearchCV(
            Pipeline([("scale", StandardScaler()), ("last", wo.OLM())]), {"last": [wo.OSDL()]}, cv=2
        ),
    ],
)
def test_directions_reach_every_member_of_an_ensemble_or_a_grid(outer):
    data = load_directed_balance()
    result = wo.cross_validate(outer, data, 3)
    assert result.accuracy > 0.7  # 0.16 if reversed
    assert list(result.directions.values()) == [data.directions.get(name, 1) for name in data.X]


def test_unsupported_weights_produce_a_note():
    data = wo.load("esl")
    data = replace(data, weights=np.arange(len(data)) % 2 + 1.0)
    for base, is_noted in [(HighestBelow(), True), (wo.OSDL(), False)]:
        notes = wo.cross_validate(wo.OrdinalClassClassifier(base), data, 2).notes
        assert any("takes no row weights" in note for note in notes) == is_noted


@pytest.mark.parametrize(
    "wrap", [lambda m: make_pipeline(wo.OrderEncoder(), m), wo.OrdinalClassClassifier]
)
@pytest.mark.parametrize(("learner", "has_probabilities"), [(wo.OLM, False), (wo.OSDL, True)])
def test_wrapper_is_scored_on_probabilities_only_if_its_base_has_them(
    wrap, learner, has_probabilities
):
    assert ("rps" in wo.cross_validate(wrap(learner()), "esl", 2).scores) == has_probabilities


def test_clusterer_is_rejected():
    with pytest.raises(wo.InputError, match="KMeans predicts clusters"):
        wo.cross_validate("sklearn.cluster.KMeans", "esl", 2)
