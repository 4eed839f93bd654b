"""Robust standard errors, likelihood-ratio tests, reference levels and confidence bands."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

import weka_ordinal as wo
from weka_ordinal.ordinal.cumulative_link.predictor import LINKS

VISITS = Path(__file__).with_name("repeated_visits.csv")


def make_table(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    region = pd.Categorical(rng.choice(["north", "south", "west"], n_rows, p=[0.2, 0.5, 0.3]))
    X = pd.DataFrame({"x": rng.normal(size=n_rows), "z": rng.normal(size=n_rows), "region": region})
    return X, np.digitize(X["x"] + (region == "west") + rng.logistic(size=n_rows), [-0.5, 1])


def test_groups_give_cluster_robust_errors_by_default(command):
    command("fit", VISITS, "--learner", "clm", "-o", "m.wo")
    result = command.json("explain", "m.wo")
    assert result["standard_errors"] == "cluster-robust"
    assert result["coefficients"][0]["se"] == pytest.approx(0.775, abs=5e-4)


def test_cluster_robust_errors_equal_the_reference_for_arthritis(reference):
    table = pd.read_csv(reference / "risk" / "arthritis.csv").dropna()
    X = table[["trt", "age", "sex", "baseline", "time"]]
    errors = wo.CumulativeLink().fit(X, table["y"], groups=table["id"]).table()["se"]
    assert errors.tolist() == pytest.approx([0.1683, 0.0081, 0.1719, 0.1147, 0.0291], abs=5e-5)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("has_groups", [False, True])
def test_robust_errors_equal_a_numerical_sandwich(link, has_groups):
    X, y = make_table()
    X, rng = X[["x", "z"]].to_numpy(), np.random.default_rng(1)
    weights, groups = rng.uniform(500, 1500, len(y)), np.arange(len(y)) // (4 if has_groups else 1)
    model = wo.CumulativeLink(link, partial=1, weight_type="sampling")
    model.fit(X, y, weights, groups if has_groups else None)
    tables = pd.concat([model.table(), model.table("thresholds")])

    def compute_group_losses(point):
        cdf = LINKS[link](point[3:] - X[:, :1] * point[0] - X[:, 1:] * point[1:3])
        probabilities = np.diff(cdf, prepend=0, append=1)[np.arange(len(y)), y]
        return np.bincount(groups, -weights * np.log(probabilities))

    def compute_scores(point):
        steps = 1e-4 * np.eye(len(point))
        return (
            np.array(
                [compute_group_losses(point + s) - compute_group_losses(point - s) for s in steps]
            )
            / 2e-4
        )

    point = tables["estimate"].to_numpy()
    hessian = approx_fprime(point, lambda p: compute_scores(p).sum(axis=1), 1e-5)
    influences = np.linalg.solve(hessian, compute_scores(point))
    variances = (influences**2).sum(axis=1) * (groups.max() + 1) / groups.max()
    assert tables["se"].to_numpy() == pytest.approx(np.sqrt(variances), rel=1e-3)


def test_grouped_copies_add_no_evidence_to_any_test():
    X, y = make_table()
    learner = wo.CumulativeLink(brant=True, likelihood_ratio=True, weight_type="sampling")
    names, rows = ("coefficients", "brant", "likelihood_ratio"), np.arange(len(y)).repeat(5)
    expected = [learner.fit(X, y).table(name) for name in names]
    learner.set_params(weight_type="auto").fit(X.iloc[rows], y[rows], groups=rows)
    for name, table in zip(names, expected, strict=True):
        pd.testing.assert_frame_equal(learner.table(name), table, rtol=1e-4)


def test_robust_tests_approach_the_model_based_ones_for_a_correct_model():
    X, y = make_table(20_000)
    learner = wo.CumulativeLink(brant=True, likelihood_ratio=True).fit(X, y)
    expected = {name: learner.table(name)["chi2"] for name in ("brant", "likelihood_ratio")}
    learner.set_params(weight_type="sampling").fit(X, y)
    for name, statistics in expected.items():
        assert learner.table(name)["chi2"].tolist() == pytest.approx(statistics.tolist(), rel=0.08)


@pytest.mark.parametrize("weights", [np.linspace(0.5, 2, 200), np.arange(900, 1100)])
def test_weights_that_are_not_counts_need_a_weight_type(weights):
    X, y = make_table()
    data = wo.load(X.assign(w=weights, y=y), weights="w")
    with pytest.raises(wo.InputError, match="weight_type=sampling"):
        wo.fit(data, "clm")
    with pytest.raises(wo.InputError, match="weight_type=sampling"):
        wo.CumulativeLink().fit(data).table()
    sampled = wo.fit(data, "clm weight_type=sampling").estimator
    unweighted = wo.CumulativeLink().fit(X, y)
    assert (sampled.table()["se"] / unweighted.table()["se"]).between(0.8, 1.25).all()
    assert wo.cross_validate("clm", data, folds=2).mae < 0.8


def test_one_group_gives_no_standard_errors():
    X, y = make_table()
    table = wo.CumulativeLink().fit(X, y, groups=np.zeros(len(y))).table()
    assert table["se"].isna().all()
    assert set(table["note"]) == {"one group"}


def test_likelihood_ratio_test_equals_a_refit_without_the_column():
    X, y = make_table()
    full = wo.CumulativeLink(likelihood_ratio=True, partial="z").fit(X, y)
    table = full.table("likelihood_ratio")
    assert table["df"].to_dict() == {"x": 1, "z": 2, "region": 2}
    for name in X:
        reduced = wo.CumulativeLink(partial=None if name == "z" else "z").fit(
            X.drop(columns=name), y
        )
        assert table.loc[name, "chi2"] == pytest.approx(
            2 * (full.log_likelihood_ - reduced.log_likelihood_)
        )
    assert "Likelihood-ratio tests" in full.summary()


def test_reference_level_changes_the_contrasts_but_not_the_probabilities():
    X, y = make_table()
    default = wo.CumulativeLink().fit(X, y)
    chosen = wo.make_learner("clm reference={region: north}").fit(X, y)
    assert chosen.terms_[2:] == ["region = south (vs north)", "region = west (vs north)"]
    assert chosen.coef_[2] == pytest.approx(-default.coef_[2])
    assert chosen.predict_proba(X) == pytest.approx(default.predict_proba(X))


@pytest.mark.parametrize(
    ("levels", "message"), [({"region": "east"}, "level 'east'"), ({"x": 1}, "not an unordered")]
)
def test_invalid_reference_is_rejected(levels, message):
    with pytest.raises(wo.InputError, match=message):
        wo.CumulativeLink(reference=levels).fit(*make_table())


def test_confidence_band_matches_the_bootstrap_and_survives_saving(tmp_path):
    X, y = make_table()
    wo.fit(X.assign(y=y), "clm").save(tmp_path / "m.wo")
    effects = wo.load_model(tmp_path / "m.wo").effects()
    band, rng = effects.confidence_band("x"), np.random.default_rng(0)
    values = band.index[[0, len(band) // 2, -1]]
    grid = pd.concat([X.assign(x=value) for value in values])
    curves = []
    for rows in rng.integers(len(y), size=(100, len(y))):
        probabilities = wo.CumulativeLink().fit(X.iloc[rows], y[rows]).predict_proba(grid)
        curves.append((probabilities @ [0, 1, 2]).reshape(3, -1).mean(axis=1))
    margins = (band["high"] - band["low"])[values] / 2
    assert margins.tolist() == pytest.approx(1.96 * np.std(curves, axis=0), rel=0.25)
    assert effects.to_dict()["effects"]["x"]["low"] == band["low"].tolist()


def test_scale_of_survey_weights_changes_nothing_with_groups():
    X, y = make_table()
    X.loc[np.flatnonzero(y == 2)[:4], "z"] = np.nan  # its prior must not vanish with large weights
    weights, groups = np.linspace(300, 2500, len(y)), np.arange(len(y)) // 2
    expected = wo.CumulativeLink(weight_type="sampling").fit(X, y, weights / 1000, groups)
    actual = wo.CumulativeLink().fit(X, y, weights, groups)
    pd.testing.assert_frame_equal(actual.table(), expected.table())
    assert actual.log_likelihood_ == pytest.approx(expected.log_likelihood_)


def test_groups_that_the_terms_identify_give_no_errors_or_tests():
    X, y = make_table()
    model = wo.CumulativeLink(brant=True, likelihood_ratio=True).fit(X, y, groups=X["region"])
    assert model.table()["se"].isna().all()
    assert set(model.table()["note"]) == {"too few groups"}
    assert model.table("likelihood_ratio")["p"].isna().all()
    assert model.table("brant")["p"].isna().all()
    assert "nan" not in model.summary()


def test_brant_test_needs_more_groups_than_degrees_of_freedom():
    X, y = make_table()
    model = wo.CumulativeLink(brant=True).fit(X, y, groups=np.arange(len(y)) % 4)
    assert model.table("brant")["chi2"].isna().tolist() == [True, False, False, False, False]
    assert model.table()["se"].notna().all()
    assert "undefined" in model.summary()


def test_separated_column_has_no_robust_likelihood_ratio_test():
    X, y = make_table()
    X["rare"] = (y == 2) * (np.arange(len(y)) < 20)
    with pytest.warns(wo.InputWarning, match="Separation"):
        model = wo.CumulativeLink(likelihood_ratio=True).fit(X, y, groups=np.arange(len(y)) // 2)
    assert model.table("likelihood_ratio")["chi2"].isna().tolist() == [False, False, False, True]


@pytest.mark.parametrize(("group_size", "note"), [(1, "in one row only"), (4, "in one group only")])
def test_term_that_one_cluster_determines_has_no_robust_error(group_size, note):
    X, y = make_table()
    groups = np.arange(len(y)) // group_size
    X["rare"] = 1 * (groups == groups[y == 1][0])
    model = wo.CumulativeLink(likelihood_ratio=True, weight_type="sampling")
    model.fit(X, y, groups=groups if group_size > 1 else None)
    assert model.table()["note"].tolist() == ["", "", "", "", note]
    assert model.table()["se"].isna().tolist() == [False, False, False, False, True]
    assert model.table("likelihood_ratio")["p"].isna().tolist() == [False, False, False, True]
