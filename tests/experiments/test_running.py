import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import weka_ordinal as wo
from weka_ordinal.metrics.ordinal import compute_confusion_matrix, compute_mae

pytestmark = [
    pytest.mark.filterwarnings("ignore::weka_ordinal.InputWarning"),
    pytest.mark.usefixtures("skip_plots"),
]

SIX_TASKS = 'sets = ["data"]\nlearners = ["osdl", "mine.py:Guess"]\n'
VERSION_1 = Path(__file__).with_name("version-1")


def edit_file(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new, 1))


@pytest.mark.parametrize(
    ("name", "learner", "score"),
    [
        ("esl", "olm", "kappa"),
        ("esl", "weka.classifiers.trees.J48", "mae"),
        ("iris", "pairwise", "tau"),
    ],
)
def test_table_matches_cross_validate(name, learner, score):
    table = wo.Experiment([name], [learner], folds=4, repeats=2, seed=7).run().table(score)
    direct_result = wo.cross_validate(learner, name, folds=4, seed=7, repeats=2)
    assert table.to_numpy().item() == pytest.approx(direct_result.scores[score], abs=1e-12)


def test_learners_run_only_on_their_target_type():
    results = wo.Experiment(["esl", "iris"], ["olm", wo.PairwiseRanker()], folds=2).run()
    assert results.table("mae").stack().index.tolist() == [("esl", "olm")]
    assert results.table("tau").stack().index.tolist() == [("iris", "PairwiseRanker")]
    assert results.failures.empty


def test_grid_search_uses_only_the_training_rows_of_each_fold():
    data, depths = wo.load("esl"), [1, 3, 9]
    tuned = {"learner": DecisionTreeClassifier(), "grid": {"max_depth": depths}, "tune_for": "mae"}
    results = wo.Experiment([data], [tuned | {"inner_folds": 2}], folds=3).run()

    def compute_error(depth, X, y, train, test):
        tree = DecisionTreeClassifier(max_depth=depth, random_state=1).fit(X[train], y[train])
        return compute_mae(
            compute_confusion_matrix(y[test], tree.predict(X[test]), len(data.classes))
        )

    X, y, expected = data.encoded.values, data.y, []
    for train, test in wo.WekaKFold(3).split(X, y):
        inner = list(wo.WekaKFold(2).split(X[train], y[train]))
        best = min(
            depths,
            key=lambda depth: sum(
                compute_error(depth, X[train], y[train], *split) for split in inner
            ),
        )
        expected.append(({"max_depth": best}, compute_error(best, X, y, train, test)))
    assert list(zip(results.folds["chosen"], results.folds["mae"], strict=True)) == expected


def test_grids_accept_weka_flags_and_ranker_parameters():
    learners = [
        {"learner": "weka.classifiers.trees.J48", "grid": {"-M": [200, 2]}, "inner_folds": 2},
        {"learner": "pairwise", "grid": {"ridge": [1e6, 0.1]}, "inner_folds": 2},
    ]
    chosen = wo.Experiment(["esl", "iris"], learners, folds=2).run().folds["chosen"].tolist()
    assert chosen == [{"command": "weka.classifiers.trees.J48 -M 2"}] * 2 + [{"ridge": 0.1}] * 2


def test_rerun_skips_completed_tasks(make_experiment, assert_same_results):
    first, second = make_experiment(SIX_TASKS).run(), make_experiment(SIX_TASKS).run()
    assert (first.computed, second.computed) == (6, 0)
    assert_same_results(first, second)


@pytest.mark.parametrize(
    ("file", "old", "new", "computed_count"),
    [
        ("data/a.csv", "grade\n", "grade\n3,3,0\n", 2),
        ("data/a.csv", "x,z", '"x","z"', 0),
        ("mine.py", "LOWEST = 0", "LOWEST = 1", 3),
        ("mine.py", "np.unique(y)", "np.unique(y)[::-1]", 3),
        ("mine.py", "import os", "import os  # a remark", 0),
        ("study.toml", '"osdl"', '"osdl -B"', 3),
        ("study.toml", '"osdl"', '{ name = "renamed", learner = "osdl" }', 0),
        ("study.toml", '"data"', '{ path = "data", directions = { x = -1 } }', 6),
        ("study.toml", "folds = 3", "folds = 4", 6),
        ("study.toml", "folds = 3", "folds = 3\nrepeats = 2", 6),
        ("study.toml", "folds = 3", 'folds = 3\nscores = ["rps"]\nalpha = 0.1', 0),
    ],
)
def test_change_recomputes_only_the_affected_tasks(
    make_experiment, assert_same_results, file, old, new, computed_count
):
    make_experiment(SIX_TASKS).run()
    edit_file(file, old, new)
    experiment = wo.Experiment.from_toml("study.toml")
    rerun = experiment.run()
    assert rerun.computed == computed_count
    assert len(list(Path("study-results/cells").iterdir())) == len(rerun.cells)
    experiment.output = None
    assert_same_results(rerun, experiment.run())


def test_reverted_change_restores_the_previous_output(make_experiment):
    make_experiment(SIX_TASKS).run()
    make_experiment(SIX_TASKS + 'seed = 5\nscores = ["rps"]').run()
    Path("study-results/tables/my-own.tex").touch()
    assert make_experiment(SIX_TASKS).run().computed == 0
    assert {path.name.split("-")[0] for path in Path("study-results/tables").iterdir()} == {
        "accuracy",
        "mae",
        "my",
    }


def test_corrupt_task_record_is_recomputed(make_experiment):
    make_experiment(SIX_TASKS).run()
    next(Path("study-results/cells").iterdir()).write_text('{"version": 1, "ke')
    assert make_experiment(SIX_TASKS).run().computed == 1


def test_failures_are_reported_without_stopping_other_tasks(make_experiment, capsys):
    Path("data/words.csv").write_text("risk,grade\nlow,1\nhigh,2\nlow,1\n")
    with pytest.warns(wo.InputWarning, match="Faulty failed on a"):
        results = make_experiment(
            'sets = ["data"]\nlearners = ["mine.py:Faulty", "osdl", "olm"]'
        ).run()
    assert results.table().columns.tolist() == ["osdl", "olm"]
    errors = results.failures.set_index(["dataset", "learner"])["error"]
    assert len(errors) == 6
    assert errors["b", "Faulty"].startswith("ZeroDivisionError: division by zero (mine.py, line")
    assert "no known order" in errors["words", "olm"]
    assert capsys.readouterr().out == ""


def test_an_error_that_recurs_at_each_level_is_reported_once(make_experiment):
    text = 'sets = ["data/a.csv"]\nlearners = ["mine.py:Faulty"]\nlabel_noise = [0, 0.1, 0.2]'
    with pytest.warns(wo.InputWarning, match="Faulty failed on a") as caught:
        results = make_experiment(text).run()
    assert (len(caught), len(results.failures)) == (1, 3)


def test_a_loading_error_suggests_toml_keys_and_a_command(make_experiment):
    Path("words.csv").write_text("risk,grade\nlow,1\nhigh,2\nlow,1\n")
    (error,) = make_experiment('sets = ["words.csv"]\nlearners = ["olm"]').run().failures["error"]
    assert '`order = {risk = ["low", "high"]}`' in error
    assert error.endswith("weka-ordinal describe words.csv -o words.toml")


def test_report_is_built_when_all_tasks_fail(make_experiment):
    results = make_experiment('sets = ["data"]\nlearners = ["mine.py:Faulty"]').run()
    assert "Failed: 3 tasks" in results.summary()
    assert results.to_dict()["cells"] == []


def test_output_directory_with_other_files_is_rejected(make_experiment):
    with pytest.raises(wo.InputError, match="holds other files"):
        make_experiment(SIX_TASKS + 'output = "data"').run()
    assert len(list(Path("data").iterdir())) == 3


def test_newer_format_version_is_rejected(make_experiment):
    make_experiment(SIX_TASKS).run()
    edit_file("study-results/experiment.json", '"version": 3', '"version": 4')
    with pytest.raises(wo.InputError, match="version 4 of the format"):
        make_experiment(SIX_TASKS).run()


def test_version_1_directory_opens():
    results = wo.read_experiment(VERSION_1)
    assert results.table("mae").round(3).to_dict("index") == {"esl": {"olm": 0.533, "osdl": 0.387}}
    assert results.failures["learner"].tolist() == ["broken"]
    assert "Mean absolute error" in results.summary()


def test_version_1_directory_with_rankers_and_tuning_gives_its_recorded_results(tmp_path):
    directory = VERSION_1.with_name("version-1-tuned")
    results, expected = (
        wo.read_experiment(directory),
        json.loads((directory / "printed.json").read_text()),
    )
    actual = results.to_dict()
    assert actual["cells"] == expected["cells"]
    for score, standings in expected["standings"].items():
        assert actual["standings"][score]["wins"] == standings["wins"]
        for name, means in standings["means"].items():
            assert actual["standings"][score]["means"][name] == pytest.approx(means)
        assert actual["standings"][score]["friedman"]["p"] == pytest.approx(
            standings["friedman"]["p"]
        )
    assert set(map(tuple, results.folds["chosen"].dropna())) == {("balanced",), ("ridge",)}
    assert "2-fold cross-validation" in results.summary()
    assert "rankings in 'L'" in results.summary()
    assert "Consensus" not in results.summary()
    results.export(tmp_path)
    assert len(wo.read_arff(tmp_path / "experimenter.arff")) == len(results.folds) == 32


def test_current_format_keeps_the_fields_of_version_1(make_experiment):
    make_experiment(SIX_TASKS).run()
    for pattern in ("experiment.json", "cells/*"):
        old, new = (
            {key for path in directory.glob(pattern) for key in json.loads(path.read_text())}
            for directory in (VERSION_1, Path("study-results"))
        )
        assert new >= old


def test_pandas_reads_the_tasks_and_the_tables(make_experiment):
    results = make_experiment(SIX_TASKS).run()
    files = Path("study-results/cells").glob("*.json")
    stored = pd.concat(pd.read_json(file, lines=True) for file in files)
    assert np.allclose(sorted(stored["mae"]), sorted(results.cells["mae"]))
    table = pd.read_csv("study-results/tables/mae-scores.csv", index_col=0)
    assert np.allclose(table, results.table("mae"), rtol=1e-14)


@pytest.mark.parametrize("score", ["accuracy", "mae"])
def test_wins_follow_the_direction_of_the_score(score):
    learners = ["sklearn.dummy.DummyClassifier", "osdl", {"name": "same", "learner": "osdl"}]
    wins = wo.Experiment(["car", "esl"], learners).run().standings(score).wins
    assert wins.loc["osdl", "DummyClassifier"].tolist() == [2, 0, 0]
    assert wins.loc["DummyClassifier", "osdl"].tolist() == [0, 0, 2]
    assert wins.loc["osdl", "same"].tolist() == [0, 2, 0]
