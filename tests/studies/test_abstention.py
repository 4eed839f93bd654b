"""Cheng and Hüllermeier's Table 2."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import weka_ordinal as wo

TOLERANCE = 0.03
# Measured by a separate program over Weka's Logistic: one model, then t = 0.7, 0.8, 0.9 and 1.
CORRECTNESS = {
    "iris": [0.889, 0.927, 0.934, 0.942, 0.951],
    "wine": [0.912, 0.959, 0.973, 0.984, 0.991],
    "glass": [0.884, 0.907, 0.920, 0.933, 0.950],
    "vowel": [0.651, 0.677, 0.693, 0.715, 0.745],
    "vehicle": [0.851, 0.872, 0.883, 0.899, 0.922],
}
COMPLETENESS = {
    "iris": [1, 0.97, 0.96, 0.93, 0.88],
    "wine": [1, 0.96, 0.94, 0.91, 0.84],
    "glass": [1, 0.97, 0.95, 0.92, 0.86],
    "vowel": [1, 0.96, 0.93, 0.90, 0.84],
    "vehicle": [1, 0.97, 0.95, 0.92, 0.88],
}


@pytest.fixture(scope="module")
def cells():
    return wo.study_abstention().cells.set_index("dataset")


@pytest.mark.parametrize("name", CORRECTNESS)
def test_correctness_follows_wekas_increasing_curve(cells, name):
    actual = cells.loc[name, "correctness"].to_numpy()
    assert actual == pytest.approx(CORRECTNESS[name], abs=TOLERANCE)
    assert (np.diff(actual) > 0).all()


@pytest.mark.parametrize("name", ["glass", "vowel", "vehicle"])
def test_completeness_matches_weka_where_few_pairs_are_separable(cells, name):
    actual = cells.loc[name, "completeness"].to_numpy()
    assert actual == pytest.approx(COMPLETENESS[name], abs=TOLERANCE)


def test_misread_scores_match_the_paper_except_one_model_on_iris(cells):
    outliers = cells[(cells["misread"] - cells["published"]).abs() > TOLERANCE]
    assert outliers.index.tolist() == ["iris"]
    assert outliers["threshold"].isna().all()


def test_misread_scores_match_the_paper_on_iris_with_weka():
    cells = wo.study_abstention(names=["iris"], engine="weka", repeats=2).cells
    assert cells["misread"].to_numpy() == pytest.approx(cells["published"], abs=TOLERANCE)
    assert cells["completeness"].to_numpy() == pytest.approx(COMPLETENESS["iris"], abs=TOLERANCE)


def test_a_curve_runs_from_one_model_to_the_strictest_threshold():
    ax = wo.study_abstention(names=["glass"], repeats=1).plot(Figure().add_subplot())
    rejected = ax.lines[0].get_xdata().tolist()
    assert rejected == sorted(rejected)
    assert (rejected[0], len(rejected)) == (0, 5)


def test_probabilistic_models_are_interpolated_at_equal_completeness():
    study = wo.study_abstention(names=["iris"], repeats=1, probabilistic=True)
    curve = study.curves.query("model == 'Linear Plackett–Luce'").set_index("threshold")
    reference = wo.cross_validate(
        wo.AbstainingRanker(wo.PlackettLuceRanker(), threshold=0.7), "iris"
    )
    assert curve.at[0.7, "correctness"] == pytest.approx(
        reference.fold_scores["correctness"].mean()
    )
    for _, cell in study.at_equal_completeness.iterrows():
        is_above = curve["completeness"] >= cell["completeness"]
        bounds = curve["correctness"][is_above].iloc[-1], curve["correctness"][~is_above].iloc[0]
        assert min(bounds) <= cell["Linear Plackett–Luce"] <= max(bounds)
    assert "Probabilities in place of votes" in study.summary()


def test_the_consensus_baseline_is_reported():
    study = wo.study_abstention(names=["iris"], repeats=1)
    expected = wo.cross_validate("pairwise", "iris").consensus_tau
    assert study.cells["consensus_tau"].tolist() == pytest.approx([expected] * 5)
    assert f"{expected:.3f} on iris" in " ".join(study.summary().split())
