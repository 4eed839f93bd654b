"""The command line shows options as flags and learners as specifications, never as Python."""

import shlex

import pytest
from sklearn.svm import SVC

import weka_ordinal as wo
from weka_ordinal.cli.flags import format_with_flags
from weka_ordinal.common.messages import LearnerName, Message


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (wo.OSDL(balanced=True, label_rule="max"), "osdl balanced=true label_rule=max"),
        (wo.OLM(directions={"age": -1, "debt": "auto"}), "olm directions={age:-1,debt:auto}"),
        (wo.OLM(directions=[1, -1]), "olm directions=[1,-1]"),
        (wo.PairwiseRanker(wo.OSDL(balanced=True)), 'pairwise estimator="osdl balanced=true"'),
    ],
)
def test_estimator_prints_as_a_specification_that_builds_it(estimator, expected):
    message = Message(LearnerName(repr(estimator)))
    assert (message, format_with_flags(message)) == (repr(estimator), expected)
    assert repr(wo.make_learner(expected)) == repr(estimator)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("CumulativeLink", "clm"),
        (repr(SVC(C=10)), "SVC C=10"),
        (repr(wo.AbstainingRanker(n_members=3)), "pairwise, with abstention --members 3"),
        *((spec, spec) for spec in ("osdl -B", "b-osdl", "clm link=probit", "J48", "a.py:Mine")),
    ],
)
def test_learner_name_has_no_python_syntax(name, expected):
    assert format_with_flags(LearnerName(name)) == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("cv esl osdl --jobs 0", "--jobs must be at least 1"),
        ("cv esl osdl --repeats 0", "--repeats must be a whole number"),
        ("cv esl 'osdl label_rule=[max]'", "There is no label_rule"),
        ("rank iris --threshold 0.3", "--threshold must be above 0.5"),
        ("rank iris --ranker 'pairwise ties=yes'", "takes true or false"),
        ("cv esl pairwise", "but pairwise predicts rankings"),
        ("cv esl 'sklearn.tree.DecisionTreeClassifier max_depth=x'", "The 'max_depth' parameter"),
        ("cv esl 'osdl class_order=[3,2]'", "(3, 2) differs from the data's (1, 2, 3,"),
        ("compare esl clm", "clm has no equivalent"),
        ("compare iris tree-ranker", "tree-ranker has no equivalent"),
        ("measure iris", "Use the command `rank`."),
        ("measure car --order buying=low,low", "once, not low, low."),
        ("rank iris --members 0", "--members must be a whole number"),
        ("rank iris --max-error 2", "--max-error must be above 0"),
        ("rank iris --base tree-ranker", "not tree-ranker. For one of Weka's, use its name"),
        ("rules esl --max-rules 0", "--max-rules must be a whole number"),
        ("study monotonicity --orders -1", "--orders must be a whole number"),
    ],
)
def test_error_names_flags_and_specifications(command, arguments, expected):
    assert expected in command.error(*shlex.split(arguments))


def test_model_fitted_in_python_prints_a_specification(command):
    model = wo.fit("esl", wo.OSDL(balanced=True))
    with pytest.warns(wo.InputWarning, match="training rows"):
        model.save(command.directory / "esl.wo")
    assert "OSDL(balanced=True) (native)" in model.summary()
    assert "osdl balanced=true (native)" in command("explain", "esl.wo").stdout
    assert "osdl balanced=true has no SQL" in command.error("export", "esl.wo", "-o", "esl.sql")
    assert command.json("explain", "esl.wo")["learner"] == "OSDL(balanced=True)"


def test_rank_prints_a_specification(command):
    output = command("rank", "iris", "--folds", 2, "--ranker", "pairwise voting=binary").stdout
    assert "pairwise voting=binary, with abstention" in output


def test_operating_system_error_names_the_file_and_the_cause(command, monkeypatch):
    (command.directory / "home").touch()
    monkeypatch.setenv("WEKA_HOME", str(command.directory / "home"))
    assert command.error("weka-package", "--install").strip().endswith(": Not a directory.")


def test_fit_with_abstention_accepts_a_negative_seed(command):
    arguments = "fit iris --learner pairwise --threshold 0.8 --seed -1 -o iris.wo"
    assert "--threshold 0.8" in command(*arguments.split()).stdout
