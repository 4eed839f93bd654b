"""The package's schemes in a JVM that Python did not start."""

import os
import re
import sys
import time

import numpy as np
import psutil
import pytest
from sklearn.base import is_classifier
from sklearn.naive_bayes import GaussianNB

import weka_ordinal as wo
from weka_ordinal.bridge.jvm import load_java_class
from weka_ordinal.data.loading.bundled import get_bundled_path
from weka_ordinal.registry.names import BUILT_IN_LEARNERS

LEARNER = "weka.classifiers.misc.OrdinalLearner"
FILTER = "weka.filters.supervised.instance.MonotoneRelabel"
ESL = get_bundled_path("esl")
CLASSIFIERS = [name for name in BUILT_IN_LEARNERS if is_classifier(wo.make_learner(name))]
posix_only = pytest.mark.skipif(os.name != "posix", reason="It runs a shell script")


def read_number(output, label="Correctly Classified Instances"):
    match = re.search(rf"{label} +(\S+)", output)
    assert match, output
    return float(match[1])


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    """A file with a decreasing column, missing values, weights and names that need quotes."""
    rng = np.random.default_rng(0)
    income, debt, job = rng.integers(0, 30, 150), rng.integers(0, 30, 150), rng.integers(0, 3, 150)
    y = np.digitize(income - debt + 5 * job + rng.normal(0, 8, 150), [-2, 10])
    rows = [
        f"{a if i % 25 else '?'},{b},{['none', 'é', 'full'][c]},{'CBA'[k]},{{{1 + i % 3}}}"
        for i, (a, b, c, k) in enumerate(zip(income, debt, job, y, strict=True))
    ]
    header = "@relation loans\n@attribute 'net income' numeric\n@attribute debt numeric\n"
    header += "@attribute job {none,é,full}\n@attribute grade {C,B,A}\n@data\n"
    path = tmp_path_factory.mktemp("data") / "loans.arff"
    path.write_text(header + "\n".join(rows), encoding="utf-8")
    return path


@pytest.mark.parametrize("learner", [*CLASSIFIERS, "osdl -B -C MAX", "relabelled:mknn"])
def test_cross_validation_gives_the_count_of_cv(weka, loans, learner):
    options = ["-learner", learner, "-directions", "debt=-1", "-t", loans, "-x", 2, "-v"]
    output = weka.run(LEARNER, *options)
    expected = wo.cross_validate(learner, loans, 2, directions={"debt": -1})
    assert read_number(output) == expected.confusion_matrix.trace()
    assert "grade: C < B < A" in output


def test_the_class_may_be_any_attribute_and_in_any_order(weka, loans):
    spec = "osdl class_order=[full,none,é]"
    output = weka.run(LEARNER, "-learner", spec, "-t", loans, "-c", 3, "-x", 2, "-v")
    data = wo.load(loans, target="job", class_order=["full", "none", "é"])
    folds = [*wo.WekaKFold(2).split(data.X, wo.load(loans, target="job").y)]
    assert read_number(output) == wo.cross_validate("osdl", data, cv=folds).confusion_matrix.trace()
    assert "job: full < none < é" in output


def test_the_model_prints_its_parameters_and_warns_of_a_wrong_direction(weka, loans):
    output = weka.run(LEARNER, "-learner", "clm", "-t", loans, "-no-cv")
    assert re.search(r"net income +0\.\d+", output)
    output = weka.run(LEARNER, "-learner", "olm", "-t", loans, "-no-cv")
    n_rules = len(wo.OLM(directions=1).fit(wo.load(loans).X, wo.load(loans).y).rules_)
    assert len(re.findall(r"(none|é|full) +[ABC]\n", output)) == n_rules
    assert '-directions "debt=-1"' in " ".join(output.split())


def test_bagging_gives_the_same_result_with_two_execution_slots(weka):
    def run_bagging(slots):
        options = ["-I", 4, "-num-slots", slots, "-W", LEARNER, "--", "-learner", "osdl"]
        return weka.run("weka.classifiers.meta.Bagging", "-t", ESL, "-x", 2, "-o", "-v", *options)

    assert read_number(run_bagging(2)) == read_number(run_bagging(1)) > 280
    assert len(weka.list_workers()) == 1


def test_costs_and_roc_areas_use_real_probabilities(weka):
    path, common = get_bundled_path("saheart"), ["-x", 2, "-o", "-v"]
    output = weka.run(LEARNER, "-t", path, *common, "-learner", "clm")
    roc_area = float(re.search(r"Weighted Avg\..* (\S+) +\S+ *\n", output)[1])
    assert roc_area == pytest.approx(wo.cross_validate("clm", path, 2).roc_area, abs=6e-4)
    options = ["-M", "-cost-matrix", "[0 1; 50 0]", "-W", LEARNER, "--", "-learner", "clm"]
    output = weka.run(
        "weka.classifiers.meta.CostSensitiveClassifier", "-t", path, *common, *options
    )
    n_false_negatives, n_true_positives = map(
        int, re.search(r"(\d+) +(\d+) \| +b =", output).groups()
    )
    assert n_false_negatives < n_true_positives / 20


def test_the_experimenter_gets_the_measures_of_the_training_rows(weka, loans):
    weka.send("data", loans)
    weka.send("make", "-learner", "olm", "-directions", "debt=-1")
    names = {"DgrMon": "dgrmon", "OM": "om", "OMOneSided": "om_one_sided", "NMI1": "nmi1"}
    values = weka.send("experiment", *(f"measure{name}" for name in names)).split()
    expected = wo.monotonicity(wo.load(loans, directions={"debt": -1}))
    assert [*map(float, values)] == [getattr(expected, name) for name in names.values()]


@pytest.mark.parametrize(("loss", "prefix"), [("zero-one", ""), ("absolute", "-absolute")])
def test_the_filter_relabels_only_the_training_rows(weka, loans, loss, prefix):
    options = [
        "-F",
        f"{FILTER} -loss {loss} -directions debt=-1",
        "-W",
        "weka.classifiers.lazy.IBk",
    ]
    output = weka.run(
        "weka.classifiers.meta.FilteredClassifier", "-t", loans, "-x", 2, "-o", "-v", *options
    )
    expected = wo.cross_validate(f"relabelled{prefix}:IBk", loans, 2, directions={"debt": -1})
    assert read_number(output) == expected.confusion_matrix.trace()
    train, test = weka.home / "train.arff", weka.home / "test.arff"
    weka.run(
        FILTER, "-loss", loss, "-c", "last", "-b", "-i", ESL, "-o", train, "-r", ESL, "-s", test
    )
    assert (wo.load(train).y == wo.relabel(wo.load("esl"), loss=loss)).all()
    assert (wo.load(test).y == wo.load("esl").y).all()


@pytest.mark.parametrize("scheme", [LEARNER, FILTER])
def test_options_and_tool_tips_pass_wekas_checks(weka, scheme):
    output = weka.send("check", "weka.core.CheckGOE", "-W", scheme)
    options = ["-W", scheme, "--", "-directions", "a=-1"]
    output += weka.send("check", "weka.core.CheckOptionHandler", *options)
    assert re.findall(r"\.\.\.(yes|no)", output) == ["yes"] * 8


@posix_only
@pytest.mark.filterwarnings("ignore:OSDL")
def test_saved_models_work_in_a_new_jvm_and_do_not_choose_its_python(weka, loans, tmp_path):
    log = tmp_path / "log"
    launcher = write_script(
        tmp_path / "python", f'echo run >> "{log}"; exec "{sys.executable}" "$@"'
    )
    weka.send("data", loans)
    expected = {}
    for learner in ("monotone", "occ"):
        path, flags = tmp_path / f"{learner}.model", ["-T", loans, "-p", 0, "-distribution"]
        options = ["-learner", learner, "-t", loans, "-d", path, *flags]
        expected[path] = weka.run(LEARNER, *options)
    weka.send("load", tmp_path / "monotone.model")
    weka.send("set-python", launcher)
    weka.send("save", tmp_path / "launcher.model")
    assert str(launcher).encode() in (tmp_path / "launcher.model").read_bytes()

    instances = load_java_class("weka.core.converters.ConverterUtils$DataSource").read(str(loans))
    instances.setClassIndex(3)
    for name, estimator in {
        "native": wo.OSDL(directions={"debt": -1}),
        "pickled": GaussianNB(),
    }.items():
        classifier = wo.as_weka(estimator).jobject
        classifier.buildClassifier(instances if name == "native" else drop_missing(instances))
        load_java_class("weka.core.SerializationHelper").write(str(tmp_path / name), classifier)

    with weka.start_another() as other:
        for path, output in expected.items():
            assert other.run(LEARNER, "-l", path, *flags).endswith(output[output.index("inst#") :])
        other.send("data", loans)
        other.send("load", tmp_path / "launcher.model")
        assert other.send("options").endswith("-learner monotone")
        assert len(other.send("predict").split()) == 150
        other.send("load", tmp_path / "native")
        data = wo.load(loans)
        codes = wo.OSDL(directions={"debt": -1}).fit(data).predict_encoded(data).codes
        assert other.send("predict").split() == [*map(str, codes)]
        other.send("load", tmp_path / "pickled")
        assert "runs only in a Python program" in other.send("predict")
        workers = other.list_workers()
        other.process.kill()
    assert len(workers) == 1
    wait_until(lambda: has_ended(workers[0]))
    assert not log.exists()


def drop_missing(instances):
    instances.deleteWithMissing(0)
    return instances


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-learner", "osdll"], "Did you mean 'osdl'?"),
        (["-learner", "tree-ranker"], "must name a classifier, not tree-ranker"),
        (["-learner", "marker.py:Learner"], "names Python code"),
        (["-learner", "relabelled:sklearn.svm.SVC"], "names Python code"),
        (["-learner", "occ estimator=os:abort"], "names Python code"),
        (["-learner", f"occ -W {LEARNER}"], "cannot name a scheme of weka-ordinal"),
        (["-directions", "dept=-1"], "Did you mean 'debt'?"),
        (["-directions", "debt=down"], '-directions "debt=-1"'),
        (["-python", "no-such-python"], "cannot start the Python no-such-python"),
    ],
)
def test_an_invalid_option_raises_a_weka_exception(weka, loans, options, message):
    (weka.home / "marker.py").write_text("open('marker', 'w').close()")
    weka.send("data", loans)
    weka.send("make", *options)
    output = weka.send("build")
    assert output.startswith("weka.core.WekaException")
    assert message in output
    assert not (weka.home / "marker").exists()


def test_a_string_attribute_is_rejected(weka, tmp_path):
    path = tmp_path / "text.arff"
    path.write_text("@relation t\n@attribute a string\n@attribute y {0,1}\n@data\nx,0\ny,1\n")
    weka.send("data", path)
    weka.send("make")
    assert "Cannot handle string attributes" in weka.send("build")


@posix_only
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo No module named weka_ordinal >&2; exit 1", "No module named weka_ordinal"),
        ("echo banner; echo weka-ordinal worker 0.0.1; sleep 600", "has weka-ordinal 0.0.1"),
        (f"echo weka-ordinal worker {wo.__version__}; head -c1 >&2; exit 9", "exit code 9"),
    ],
)
def test_a_failing_python_is_reported_and_leaves_no_process(weka, tmp_path, script, message):
    before = weka.list_workers()
    weka.send("data", ESL)
    weka.send("make", "-python", write_script(tmp_path / "python", script))
    output = weka.send("build")
    assert output.startswith("weka.core.WekaException")
    assert message in output
    assert weka.list_workers() == before


@posix_only
def test_an_interrupt_ends_a_busy_worker(weka, tmp_path):
    script = f'echo weka-ordinal worker {wo.__version__}; touch "{tmp_path}/started"; sleep 600'
    before = weka.list_workers()
    weka.send("data", get_bundled_path("nursery"))  # Its rows overflow the pipe.
    weka.send("make", "-python", write_script(tmp_path / "python", script))
    weka.send("start-build")
    wait_until(lambda: len(weka.list_workers()) == len(before) + 2 and any(tmp_path.glob("s*")))
    busy = [process for process in weka.list_workers() if process not in before]
    assert "WekaException: weka-ordinal was interrupted" in weka.send("interrupt")
    wait_until(lambda: all(map(has_ended, busy)))


def test_a_model_outlives_its_worker(weka, loans):
    weka.send("data", loans)
    weka.send("make", "-learner", "olm")
    weka.send("build")
    expected = weka.send("predict")
    [worker] = weka.list_workers()
    worker.kill()
    wait_until(lambda: not worker.is_running())
    assert weka.send("predict") == expected
    assert len(expected.split()) == 150
