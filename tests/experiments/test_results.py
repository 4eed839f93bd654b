"""Stored predictions, measures of the models, and the tables and figures of the results."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import ShuffleSplit
from sklearn.tree import DecisionTreeClassifier

import weka_ordinal as wo
from weka_ordinal.evaluation.runner import LabelCorruption
from weka_ordinal.experiments.execution.tasks import Task


def compute_error_rate(y, predicted):
    return np.mean(y != predicted)


def compute_confidence(y, predicted, probabilities):
    return probabilities.max(axis=1).mean()


@pytest.mark.parametrize(
    ("dataset", "learners", "options"),
    [
        ("esl", ["olm", "osdl"], {"folds": 3}),
        ("esl", ["osdl"], {"cv": ShuffleSplit(2, random_state=0), "coverage": 0.8}),
        ({"path": "esl", "test": "esl"}, ["osdl"], {"label_noise": 0.2}),
        ("iris", ["pairwise"], {"folds": 2}),
    ],
)
@pytest.mark.usefixtures("skip_plots")
def test_new_score_is_computed_without_refitting(dataset, learners, options, tmp_path, monkeypatch):
    scores = [compute_error_rate, {"score": compute_confidence, "target": "classes"}]
    expected = wo.Experiment([dataset], learners, scores=scores, **options).run()
    previous = {"compute_error_rate": lambda y, predicted: 0, "removed": compute_error_rate}
    wo.Experiment([dataset], learners, scores=previous, output=tmp_path, **options).run()
    monkeypatch.setattr(Task, "run", None)
    results = wo.Experiment([dataset], learners, scores=scores, output=tmp_path, **options).run()
    assert results.computed == 0
    assert results.folds.sort_index(axis=1).equals(expected.folds.sort_index(axis=1))
    assert results.table().equals(expected.table())


@pytest.mark.usefixtures("skip_plots")
def test_task_without_stored_predictions_is_refitted_for_a_new_score(tmp_path):
    wo.Experiment(["esl"], ["olm"], folds=2, output=tmp_path).run()
    (path,) = tmp_path.glob("predictions/*.npz")
    arrays = dict(np.load(path))
    expected = wo.cross_validate("olm", "esl", folds=2).codes
    assert (arrays["codes"][arrays["rows"].argsort()] == expected).all()
    path.write_bytes(path.read_bytes()[:100])
    experiment = wo.Experiment(
        ["esl"], ["olm"], folds=2, scores=compute_error_rate, output=tmp_path
    )
    assert experiment.run().computed == 1


@pytest.mark.usefixtures("skip_plots")
def test_failing_new_score_fails_its_task_and_keeps_the_predictions(tmp_path):
    def run_experiment(scores):
        return wo.Experiment(["esl"], ["olm"], folds=2, scores=scores, output=tmp_path).run()

    run_experiment([])
    with pytest.warns(wo.InputWarning, match="ZeroDivisionError"):
        failed = run_experiment({"broken": lambda y, predicted: 1 / 0})
    assert (len(failed.failures), len(failed.cells)) == (1, 0)
    assert run_experiment(compute_error_rate).computed == 0


def test_model_size_and_fit_time_are_tabulated():
    tree, data = DecisionTreeClassifier(max_leaf_nodes=5), wo.load("car")
    learners = ["olm", "monotone-tree max_leaves=6", tree, "weka.classifiers.trees.J48", "osdl"]
    datasets = [{"path": "car", "test": "car"}]
    results = wo.Experiment(datasets, learners, scores=["model_size"]).run()
    j48 = wo.WekaClassifier(learners[3]).fit(data).describe()
    n_leaves = int(j48.partition("Number of Leaves")[2].split()[1])
    sizes = results.table("model_size").loc["car"].tolist()
    assert sizes == [len(wo.OLM().fit(data).rules_), 6, 5, n_leaves]
    assert (results.table("fit_seconds") > 0).all(axis=None)
    assert not results.standings("fit_seconds").higher_is_better
    assert "fit_seconds" not in results.folds


def test_model_size_of_a_tree_ranker_counts_the_leaves_of_all_trees():
    learners = ["tree-ranker max_depth=2", "tree-ranker max_depth=1 n_trees=3"]
    results = wo.Experiment(["iris"], learners, folds=2, scores=["model_size"]).run()
    assert results.table("model_size").loc["iris"].tolist() == [4, 6]


class Constant(RegressorMixin, BaseEstimator):
    def __init__(self, value=0):
        self.value = value

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), self.value)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([], 0), (["model_size", "max_mae"], 1), (["rps", "max_mae"], 1), (["rps"], 0)],
)
@pytest.mark.usefixtures("skip_plots")
def test_tuning_defaults_to_the_first_score_of_predictions(scores, expected):
    data = wo.load(pd.DataFrame({"x": range(60), "y": [0, 0, 0, 0, 1, 2] * 10}), criteria=["x"])
    learner = {"learner": Constant(), "grid": {"value": [0, 1]}, "inner_folds": 2}
    results = wo.Experiment([data], [learner], folds=2, scores=scores).run()
    assert results.folds["chosen"].tolist() == [{"value": expected}] * 2


def test_adjacent_noise_moves_the_given_fraction_by_one_class():
    data = wo.load("esl").training_data
    noisy = LabelCorruption(0.5, noise_type="adjacent").corrupt_labels(data, 1).y
    assert np.bincount(abs(noisy - data.y)).tolist() == [len(data) // 2] * 2
    assert set(noisy - data.y) == {-1, 0, 1}
    assert set(noisy) <= set(range(len(data.target_type)))
    with pytest.raises(wo.InputError, match="defined for classes"):
        wo.cross_validate("pairwise", "iris", 2, label_noise=0.2, noise_type="adjacent")


def test_levels_are_plotted_and_exported_with_the_chosen_decimals(tmp_path, command):
    options = {"label_noise": [0.3, 0], "noise_type": "adjacent", "decimals": 2, "folds": 2}
    experiment = wo.Experiment(["esl", "lev"], ["olm", "osdl"], scores="mae", **options)
    results = experiment.run()
    results.export(tmp_path)
    noisy = results.table(label_noise=0.3)
    arguments = "--folds", 2, "--label-noise", 0.3, "--noise-type", "adjacent"
    assert noisy.loc["esl", "olm"] == command.json("cv", "esl", "olm", *arguments)["mae"]
    line = results.plot_levels().lines[0]
    assert line.get_xdata().tolist() == [0, 30]
    assert line.get_ydata()[1] == pytest.approx(noisy["olm"].mean())
    assert (tmp_path / "figures" / "mae-levels.pdf").read_bytes().startswith(b"%PDF")
    assert f" {noisy['olm'].mean():.2f} " in (tmp_path / "tables" / "mae-levels.md").read_text()
    assert results.standings(label_noise=0).bayesian.loc["osdl", "better"] > 0.9


@pytest.mark.parametrize("rope", [0, 0.05])
def test_bayesian_test_equals_a_direct_simulation(rope):
    rng = np.random.default_rng(3)
    differences = rng.normal(0.04, 0.1, 8)
    points, winners = [0, *differences], []
    for weights in rng.dirichlet([0.5] + [1] * 8, 600):
        masses = np.zeros(3)
        for (i, j), total in np.ndenumerate(np.add.outer(points, points)):
            shares = np.heaviside([total - 2 * rope, -total - 2 * rope], 0.5)
            masses += weights[i] * weights[j] * np.insert(shares, 1, 1 - shares.sum())
        winners.append(masses.argmax())
    result = wo.bayesian_signed_rank_test(differences, np.zeros(8), rope)
    assert result == pytest.approx(np.bincount(winners, minlength=3) / 600, abs=0.06)


def test_splits_of_orca_python_are_read(tmp_path):
    """Its files have no header, decimal points in every feature, and classes from 1."""
    data = wo.load("balance")
    lines = [
        f"{a}.0,{b}.0,{c}.0,{d}.0,{y + 1}\n"
        for (a, b, c, d), y in zip(data.encoded.values.astype(int) + 1, data.y, strict=True)
    ]
    for number in range(2):
        for side, is_test in {"train": False, "test": True}.items():
            rows = [line for i, line in enumerate(lines) if (i % 4 == number) == is_test]
            (tmp_path / f"{side}_balance-scale_{number}.csv").write_text("".join(rows))
    loaded = wo.load_folds(tmp_path)
    assert (loaded.name, loaded.X.shape, list(loaded.classes)) == (
        "balance-scale",
        (625, 4),
        [1, 2, 3],
    )
    assert [len(test) for _, test in loaded.splits] == [157, 156]


def test_rankers_are_shown_with_the_consensus_baseline(tmp_path):
    options = {"folds": 2, "drop_labels": [0, 0.5], "output": tmp_path}
    results = wo.Experiment(["iris", "wine"], ["pairwise"], **options).run()
    iris, wine = (
        wo.cross_validate("pairwise", name, 2, drop_labels=0.5).consensus_tau
        for name in ("iris", "wine")
    )
    for cells in results.cells, pd.read_csv(tmp_path / "cells.csv"):
        taus = cells.loc[cells["drop_labels"] == 0.5, "consensus_tau"]
        assert taus.tolist() == pytest.approx([iris, wine])
    standings, mean = results.standings(drop_labels=0.5), (iris + wine) / 2
    table = standings.build_tables(deviations=False)["scores"]
    assert table.header[-1] == "Consensus"
    assert [row[-1] for row in table.rows] == [f"{tau:.4f}" for tau in (iris, wine, mean)]
    assert standings.plot().lines[-1].get_xdata().tolist() == [iris, wine]
    assert results.plot_levels().lines[-1].get_ydata()[-1] == pytest.approx(mean)
    assert f"{mean:.4f}" in (tmp_path / "tables" / "tau-levels.md").read_text(encoding="utf-8")
    assert results.table().columns.tolist() == ["pairwise"]


def test_datasets_table_names_the_target_type():
    rankings = wo.Experiment(["iris"], ["pairwise"], folds=2).run().summary()
    assert "rankings of 3 labels in 'L'" in rankings
    assert "Directions" not in rankings
    frame = pd.DataFrame({"x": np.arange(40) % 7, "y": np.arange(40) * 1.5})
    numbers = wo.load(frame, target="y", continuous=True, directions={"x": -1})
    mixed = wo.Experiment([numbers, "esl"], ["olm", "monotone-regressor"], folds=2).run().summary()
    assert all(text in mixed for text in ("numbers in 'y'", "x -1", "9 classes in 'out1'"))


def test_a_requested_score_that_no_task_has_is_noted():
    results = wo.Experiment(["lev"], ["olm"], folds=2, scores=["rps", "mae"]).run()
    assert results.notes[-1] == "There is no table of rps, as no finished task has it."


def test_a_note_from_fitting_names_its_learner():
    results = wo.Experiment(["balance"], ["olm", "monotone-tree"], folds=2).run()
    (note,) = (note for note in results.notes if "reversed" in note)
    assert note.startswith("balance (olm): Columns ")
