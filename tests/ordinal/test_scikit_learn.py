"""The learners inside scikit-learn's meta-estimators, which sort text labels alphabetically."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import weka_ordinal as wo

_NOT_MONOTONE = {"check_classifiers_train": "its classes are blobs that no monotone model fits"}
_NO_ORDER = {"check_classifiers_classes": "it gives text labels without their order"}
_RESAMPLES = {
    "check_sample_weight_equivalence_on_dense_data": "copies of a row may fall in different folds"
}
_RELATIVE_WEIGHTS = dict.fromkeys(_RESAMPLES, "weights are scaled to the mean 1")
_MEDIAN = {"check_classifiers_train": "it predicts the median class, not the likeliest"}
_ONE_CLASS = "Weka's J48 refuses a single class"
EXPECTED_FAILURES = {
    "OLM": _NOT_MONOTONE | _NO_ORDER,
    "DominanceRules": _NOT_MONOTONE | _NO_ORDER,
    "OSDL": _NOT_MONOTONE | _NO_ORDER,
    "Relabelled": _NOT_MONOTONE | _NO_ORDER,
    "MonotoneClassifier": _NO_ORDER | _RESAMPLES | _MEDIAN,
    "MonotoneRegressor": _RESAMPLES,
    "Scorecard": _NO_ORDER | _RELATIVE_WEIGHTS,
    "OrdinalClassClassifier": _NO_ORDER,
    "WekaClassifier": {
        "check_classifiers_one_label": _ONE_CLASS,
        "check_fit2d_1sample": _ONE_CLASS,
    },
    "OrderEncoder": {"check_estimators_empty_data_messages": "declared levels need no rows"},
}


def get_expected_failures(estimator):
    common = {"check_dtype_object": "a dict in a cell is a ValueError here, not a TypeError"}
    return common | EXPECTED_FAILURES[type(estimator).__name__]


@parametrize_with_checks(
    [
        wo.OLM(),
        wo.OSDL(),
        wo.DominanceRules(),
        wo.Relabelled(),
        wo.MonotoneClassifier(),
        wo.MonotoneRegressor(),
        wo.Scorecard(),
        wo.OrdinalClassClassifier(LogisticRegression()),
        wo.WekaClassifier(),
        wo.OrderEncoder(),
    ],
    expected_failed_checks=get_expected_failures,
)
def test_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def car():
    return wo.load("car")


@pytest.fixture(scope="module")
def unwrapped(car):
    return wo.OSDL().fit(car.X, car.y)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: make_pipeline(wo.OrderEncoder(), model),
        lambda model: GridSearchCV(model, {"interpolation": [0.5]}, cv=wo.WekaKFold(2)),
        lambda model: VotingClassifier([("osdl", model)], voting="soft"),
        lambda model: make_pipeline(
            wo.OrderEncoder(), BaggingClassifier(model, n_estimators=2, bootstrap=False)
        ),
    ],
    ids=["pipeline", "search", "voting", "bagging"],
)
def test_order_survives_a_wrapper(car, unwrapped, wrap):
    wrapped = wrap(wo.OSDL()).fit(car.X, car.y)
    assert (wrapped.predict_proba(car.X) == unwrapped.predict_proba(car.X)).all()


def test_order_survives_stacking(car, unwrapped):
    stack = StackingClassifier([("osdl", wo.OSDL())], cv=wo.WekaKFold(3)).fit(car.X, car.y)
    assert (stack.transform(car.X) == unwrapped.predict_proba(car.X)).all()


def test_cross_val_predict_equals_cross_validate(car):
    expected = cross_val_predict(wo.OSDL(), car.X, car.y, cv=wo.WekaKFold(), method="predict_proba")
    assert (expected == wo.cross_validate("osdl", car).probabilities).all()


def test_labels_keep_their_order_while_classes_are_sorted(car, unwrapped):
    model = pickle.loads(pickle.dumps(wo.OSDL().fit(car.X, car.labels)))
    assert model.class_order_.tolist() == ["unacc", "acc", "good", "vgood"]
    assert model.classes_.tolist() == ["acc", "good", "unacc", "vgood"]
    assert (model.predict(car.X) == np.array(car.classes)[unwrapped.predict(car.X)]).all()
    assert model.classes_[model.predict_proba(car.X.iloc[:1]).argmax()] == "unacc"


def test_rejects_unordered_text_labels():
    with pytest.raises(wo.InputError, match="class_order"):
        wo.OSDL().fit([[0], [1]], ["low", "high"])


def test_rejects_class_order_for_recoded_labels(car):
    model = VotingClassifier([("osdl", wo.OSDL(class_order=car.classes))])
    with pytest.raises(wo.InputError, match="leave class_order out"):
        model.fit(car.X, car.labels)


@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: make_pipeline(wo.OrderEncoder(), m)])
def test_class_absent_from_a_fold_keeps_its_index(wrap):
    table = pd.DataFrame({"x": [1, 1, 1, 2, 3, 3, 3], "class": [1, 1, 1, 2, 3, 3, 3]})
    result = wo.cross_validate(wrap(wo.OSDL()), wo.load(table), folds=7)
    assert result.probabilities[3].tolist() == [0.5, 0, 0.5]
    assert result.predictions[3] == 2
