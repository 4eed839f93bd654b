import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

import weka_ordinal as wo
from weka_ordinal.algorithms import constrained_newton
from weka_ordinal.common.errors import InputWarning, UnseenLevelWarning
from weka_ordinal.data.column import Column
from weka_ordinal.data.schema import Schema

pytestmark = pytest.mark.filterwarnings("error")


def make_loans(rows=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": rng.normal(50, 9, rows), "debt": rng.random(rows)})
    return X, np.digitize(X.income / 9 - 3 * X.debt + rng.logistic(size=rows), [3, 5])


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("rows", [60, 30_000])
def test_separation_affects_only_the_named_column(link, rows):
    X, y = make_loans(rows)
    X["guarantor"] = 0.0
    X.loc[np.flatnonzero(y == 2)[:2], "guarantor"] = 1
    with pytest.warns(InputWarning, match=r"Separation: .* by guarantor\. "):
        model = wo.CumulativeLink(link).fit(X, y)
    rest = wo.CumulativeLink(link).fit(X[X.guarantor == 0].iloc[:, :2], y[X.guarantor == 0]).table()
    assert model.table().note.tolist() == ["", "", "separated"]
    pd.testing.assert_frame_equal(model.table()[:2], rest, rtol=1e-3)
    assert wo.CumulativeLink(link, penalty=1).fit(X, y).table().se.notna().all()


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_complete_separation_still_classifies(link):
    X, _ = make_loans()
    y = np.digitize(X.income - 20 * X.debt, [35, 45])
    with pytest.warns(InputWarning, match="Separation: .* by income, debt"):
        model = wo.CumulativeLink(link, brant=True).fit(X, y)
    assert (model.predict(X) == y).all()
    assert "Brant's test is undefined" in model.summary()


def test_an_outlier_is_not_taken_for_separation():
    X, y = make_loans()
    X.loc[np.argmax(y == 2), "income"] = 1e7
    assert wo.CumulativeLink().fit(X, y).coef_[0] == pytest.approx(1 / 9, rel=0.3)


def test_redundant_columns_are_dropped_with_a_warning():
    X, y = make_loans()
    wide = X.assign(other=np.sin(X.income), net=X.income - 2 * X.debt + 1, branch=7.1)
    with pytest.warns(InputWarning) as caught:
        model = wo.CumulativeLink().fit(wide, y)
    assert "one value in every row: branch." in str(caught[0].message)
    assert "net follows from income, debt." in str(caught[1].message)
    assert model.coef_ == pytest.approx([*wo.CumulativeLink().fit(wide.iloc[:, :3], y).coef_, 0, 0])
    assert model.table().note.tolist()[3:] == ["left out"] * 2


def test_warns_if_not_converged(monkeypatch):
    monkeypatch.setattr(constrained_newton, "_MAX_ITER", 1)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        wo.CumulativeLink().fit(*make_loans())


def test_missing_indicator_is_regularized():
    X, y = make_loans()
    X.loc[np.argmax(y == 2)] = np.nan
    model = wo.CumulativeLink().fit(X, y)
    assert model.terms_ == ["income", "debt", "income is missing", "debt is missing"]
    assert model.predict(pd.DataFrame({"income": [20], "debt": [np.nan]})).tolist() == [0]


def test_each_missing_code_has_a_separate_term():
    X, y = make_loans()
    X.loc[np.flatnonzero(y == 0)[:30], "debt"], X.loc[np.flatnonzero(y == 2)[:30], "debt"] = -8, -9
    schema = Schema((Column("income"), Column("debt", missing_codes=(-8, -9))))
    model = wo.CumulativeLink().fit(schema.encode_rows(X), y)
    estimates = model.table().estimate
    assert estimates["debt is missing as -8"] < -1 < 1 < estimates["debt is missing as -9"]


def test_an_unseen_level_gets_the_mean_effect():
    X, y = make_loans()
    X["region"] = np.where(X.pop("debt") > 0.5, "north", "south")
    model = wo.CumulativeLink(directions={"region": 0}).fit(X, y)
    new = pd.DataFrame({"income": 50, "region": ["north", "east", None, "south"]})
    with pytest.warns(UnseenLevelWarning):
        north, east, missing, south = model.predict_proba(new)[:, 2]
    assert north < east == missing < south


def test_directions_follow_the_coefficients_unless_specified():
    X, y = make_loans()
    assert wo.CumulativeLink().fit(X, y).directions_.tolist() == [1, -1]
    assert wo.CumulativeLink(directions=0).fit(X, y).directions_.tolist() == [0, 0]
    assert wo.CumulativeLink().fit(wo.load(X.assign(grade=y), directions={"debt": 1})).coef_[1] == 0


def test_partial_odds_give_probabilities_where_the_curves_cross():
    model = wo.CumulativeLink(partial="debt").fit(*make_loans())
    probabilities = model.predict_proba(pd.DataFrame({"income": 50, "debt": np.r_[-99:99:0.1]}))
    assert model.coef_.shape == (2, 2)
    assert (probabilities >= 0).all()
    assert probabilities.sum(axis=1) == pytest.approx(1)


def test_summary_uses_the_original_labels():
    X, y = make_loans()
    model = wo.CumulativeLink(brant=True, class_order=["C", "B", "A"]).fit(
        X, np.array(list("CBA"))[y]
    )
    income = next(line for line in model.summary().splitlines() if line.startswith("income"))
    assert f"{np.exp(model.coef_[0]):.4g}" in income.split()
    assert all(word in model.summary() for word in ("C|B", "B|A", "marginal effects", "Brant"))


def test_absent_classes_get_no_probability():
    X, y = make_loans()
    with pytest.warns(InputWarning, match="never predicted"):
        model = wo.CumulativeLink(class_order=[0, 1, 2, 3, 4]).fit(X, 2 * y)
    assert model.predict_proba(X)[:, ::2] == pytest.approx(
        wo.CumulativeLink().fit(X, y).predict_proba(X)
    )
    single_class = wo.CumulativeLink().fit(X, np.ones(300, int))
    assert single_class.predict_proba(X[:1]).tolist() == [[1]]
    assert "nothing is estimated" in single_class.summary()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"link": "logistic"}, "Did you mean 'logit'"),
        ({"penalty": -1}, "zero or more"),
        ({"partial": ["dept"]}, "Did you mean 'debt'"),
    ],
)
def test_error_names_the_invalid_parameter(parameters, message):
    with pytest.raises(wo.InputError, match=message):
        wo.CumulativeLink(**parameters).fit(*make_loans())


def test_rejects_too_many_levels():
    X = pd.DataFrame({"id": [f"firm {number}" for number in range(3000)]})
    with pytest.raises(wo.InputError, match="more than 2,000 parameters"):
        wo.CumulativeLink(directions=0).fit(X, np.arange(3000) % 3)


def test_plain_text_needs_an_order_or_a_categorical():
    X, y = make_loans()
    X["risk"] = np.where(X.pop("debt") > 0.5, "high", "low")
    with pytest.raises(wo.InputError, match="'risk' holds text in no known order"):
        wo.CumulativeLink().fit(X, y)
    assert (
        wo.CumulativeLink().fit(X.astype({"risk": "category"}), y).terms_[1]
        == "risk = low (vs high)"
    )


def test_saved_model_keeps_its_summary(tmp_path):
    X, y = make_loans()
    model = wo.fit(wo.load(X.assign(grade=y), target="grade"), "clm brant=true")
    model.save(tmp_path / "grades.wo")
    loaded = wo.load_model(tmp_path / "grades.wo")
    assert "Brant's test" in str(loaded.effects())
    assert str(loaded.effects()) == str(model.effects())
