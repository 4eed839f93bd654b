import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import weka_ordinal as wo


def test_multiclass_lightgbm_violates_its_monotone_constraints():
    lightgbm, data = pytest.importorskip("lightgbm"), wo.load("esl")
    X = pd.DataFrame(data.encoded.values, columns=data.X.columns)
    learner = lightgbm.LGBMClassifier(n_estimators=15, monotone_constraints=[1] * 4, verbose=-1)
    check = wo.check_monotone(learner.fit(X, data.y), X, 1, cases=5000)
    assert 0 < check.rate == check.violations / check.pairs
    assert len(check.examples) > 3
    assert (check.better >= check.worse).all(axis=None)
    assert (learner.predict(check.better) < learner.predict(check.worse)).all()
    assert (check.better > check.worse).idxmax(axis=1).tolist() == check.examples["column"].tolist()
    assert check.columns[0] in check.summary()


def test_native_monotone_model_has_no_violation(credit, credit_model):
    for model in (credit_model, wo.MonotoneClassifier().fit(credit.X, credit.labels)):
        check = wo.check_monotone(model, credit.X, cases=20_000)
        assert (check.violations, check.columns, len(check.examples)) == (0, [], 0)
        assert check.pairs > 50_000
        assert "proves nothing" in check.to_dict()["notes"][0]
    assert wo.check_monotone(credit_model, credit, {"debt_ratio": 1}).columns == ["debt_ratio"]


def test_native_model_supplies_its_schema(credit_model, credit_new):
    assert len(wo.check_monotone(credit_model, credit_new, cases=500).by_column) == 5
    frame = pd.DataFrame({"late": [-9, 0, 1, 2] * 20, "same": 1, "class": [0, 2, 1, 0] * 20})
    data = wo.load(frame, missing=[-9], directions={"late": -1, "same": 0})
    for model in (wo.fit(data), wo.MonotoneClassifier().fit(data)):
        assert model.predict(frame[:2]).tolist() == [0, 2]
        check = wo.check_monotone(model, frame[["class", "same", "late"]])
        assert (check.violations, check.pairs) == (0, 3 * len(frame))


def test_direction_list_follows_the_column_order_of_the_input():
    X = pd.DataFrame(np.random.default_rng(0).random((80, 2)), columns=["a", "b"])
    y, learner = (X.a > X.b) * 1, wo.OSDL(directions=[1, -1])
    by_name = clone(learner).fit(X, y), wo.fit(X.assign(y=y), learner, target="y")
    by_index = (
        clone(learner).fit(X.to_numpy(), y),
        make_pipeline(StandardScaler(), learner).fit(X, y),
    )
    checks = [wo.check_monotone(model, X[["b", "a"]], [-1, 1], cases=500) for model in by_name]
    checks += [wo.check_monotone(model, X, {"a": 1, "b": -1}, cases=500) for model in by_index]
    for check in checks:
        assert check.by_column["direction"].to_dict() == {"a": 1, "b": -1}
        assert check.violations == 0


def test_rate_counts_all_pairs_along_a_column():
    X, y = np.arange(5)[:, None], ["low", "high", "high", "low", "mid"]
    tree = DecisionTreeClassifier().fit(X, y)
    with pytest.raises(wo.InputError, match="class_order"):
        wo.check_monotone(tree, X, 1)
    check = wo.check_monotone(tree, X, 1, class_order=["low", "mid", "high"])
    assert check.rate == 4 / 10


def test_regressor_is_checked_only_along_specified_columns():
    X = pd.DataFrame(np.random.default_rng(0).random((50, 3)), columns=list("abc"))
    model = LinearRegression().fit(X, X.a - X.b - X.c)
    check = wo.check_monotone(model, X, {"a": 1, "b": 1}, cases=2000)
    assert (check.columns, check.rate) == (["b"], 0.5)
    with pytest.raises(wo.InputError, match="No column has a direction"):
        wo.check_monotone(model, X)


@pytest.mark.parametrize("on_codes", [True, False])
def test_descending_numeric_classes_are_not_confused_with_codes(on_codes):
    frame = pd.DataFrame({"x": np.arange(40) * 0.37, "grade": [3] + [2] * 19 + [1] * 20})
    data = wo.load(frame, class_order=[3, 2, 1])
    stump = DecisionTreeClassifier(max_depth=1).fit(data.X, data.y if on_codes else frame["grade"])
    assert wo.check_monotone(stump, data, 1, cases=100).violations == 0
    assert wo.check_monotone(stump, data, -1, cases=100).violations > 0
