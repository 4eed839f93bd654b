import shlex

import numpy as np
import pandas as pd
import pytest

import weka_ordinal as wo
from weka_ordinal.evaluation.comparison import classifiers


def test_default_learners_equal_weka_with_missing_values_weights_and_directions(ordinal_packages):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 3)).round(1), columns=["up", "down", "free"])
    table["free"] = (table["free"] > 0).astype(int)
    table["class"] = (table["up"] - table["down"] + rng.normal(size=200)).round().clip(-2, 2)
    table["w"] = rng.choice([0.3, 1, 2.5], 200)
    table.loc[::20, "up"] = np.nan
    data = wo.load(table, weights="w", directions={"down": -1, "free": 0})
    result = wo.compare(None, data, folds=3)
    assert [learner.mismatches for learner in result.learners] == [0] * 5
    assert result.pairs.native == result.pairs.weka != (0, 0)
    assert result.pairs.rows == 190


def test_a_difference_is_shown_with_its_rows(monkeypatch):
    monkeypatch.setattr(classifiers, "make_weka_equivalent", lambda _: wo.WekaClassifier())
    result = wo.compare(wo.OSDL(), "car")
    differences = result.learners[0].differences
    assert not result.agrees
    assert len(differences) == result.to_dict()["learners"][0]["mismatches"] > 0
    assert (differences["native"] != differences["weka"]).all()
    assert "DISAGREE" in result.summary()


def test_the_command_exits_1_on_a_difference(ordinal_packages, reference, run_json_command):
    esl = shlex.quote(str(reference / "study" / "esl.arff"))
    assert run_json_command(f"compare {esl} olm")["pairs"]["weka"] == [83_950, 1_125]
    result = run_json_command(f"compare {esl} 'osdl -B -C MAX'", status=1)
    assert result["learners"][0]["mismatches"] == 1
    assert "divide 0 by 0" in result["notes"][0]


def test_learner_without_a_weka_equivalent_is_rejected():
    with pytest.raises(wo.InputError, match=r"DummyClassifier has no .*Weka"):
        wo.compare("sklearn.dummy.DummyClassifier", "car")


def test_any_two_learners_are_compared_with_each_other():
    tree = "weka.classifiers.trees.J48"
    first, second = (wo.cross_validate(learner, "esl", 3) for learner in ("olm", tree))
    for result in (wo.compare(["olm", tree], "esl", 3), wo.compare("olm", "esl", 3, against=tree)):
        assert result.mismatches == (first.codes != second.codes).sum() > 0
        assert result.to_dict()["against"]["mae"] == second.mae
        assert f"olm differs from {tree} on {result.mismatches} of 488 rows" in result.summary()


def test_two_learners_with_weka_equivalents_are_compared_with_weka(ordinal_packages):
    result = wo.compare(["olm", "osdl"], "esl", 2)
    assert [learner.weka.learner.rpartition(".")[2] for learner in result.learners] == [
        "OLM",
        "OSDL",
    ]


def test_two_rankers_are_compared_with_each_other():
    assert wo.compare("pairwise", "iris", 2, against="pairwise ridge=0.1").agrees
    result = wo.compare(["pairwise ridge=1000", "pairwise:sklearn.svm.SVC"], "iris", 2)
    assert result.learners[0].differences["learner"].str.count(">").eq(2).all()
    assert result.mismatches > 0
    baseline = wo.cross_validate("pairwise", "iris", 2).consensus_tau
    assert result.to_dict()["consensus_tau"] == baseline
    assert f"{baseline:.4f}" in result.summary()


def test_folds_are_equal_although_the_weka_learner_gets_unlabeled_rows(tmp_path):
    table = wo.read_table("esl").frame
    table.iloc[::7, -1] = None
    wo.write_arff(table, tmp_path / "some.arff")
    pair = wo.compare(["olm", "weka.classifiers.rules.OneR"], tmp_path / "some.arff").learners[0]
    assert (len(pair.first.data), len(pair.second.data)) == (418, 488)
    assert (pair.first.fold_of_row == pair.second.fold_of_row).all()


def test_abstaining_ranker_over_a_forest_is_compared_or_rejected_by_name():
    from sklearn.ensemble import RandomForestRegressor

    ranker = wo.AbstainingRanker(RandomForestRegressor(2), n_members=2)
    assert len(wo.compare([ranker, "pairwise"], "iris", folds=2).learners) == 1
    with pytest.raises(wo.InputError, match="RandomForestRegressor has no equivalent"):
        wo.compare(ranker, "iris", folds=2)
