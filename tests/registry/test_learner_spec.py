import pytest
from sklearn.base import clone

import weka_ordinal as wo
from weka_ordinal.registry import make_weka_equivalent


@pytest.mark.parametrize(
    ("spec", "command"),
    [
        ("OLM -R 3 -C 0 -U 20", "rules.OLM -R 3 -C 0 -U 20"),
        ("olm -U -1", "rules.OLM"),
        ("2b-osdl -S 0.1 -T", "misc.OSDL -B -W"),
        ("osdl -C wsum interpolation=0.25", "misc.OSDL -S 0.25 -C WSUM"),
        ("occ -- -M 5", "meta.OrdinalClassClassifier -W weka.classifiers.trees.J48 -- -M 5"),
        (
            'occ -S -W a.B -- -A "c.D -x=1"',
            'meta.OrdinalClassClassifier -S -W a.B -- -A "c.D -x=1"',
        ),
    ],
)
def test_weka_flags_round_trip(spec, command):
    assert make_weka_equivalent(wo.make_learner(spec)).command == f"weka.classifiers.{command}"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "no learner"),
        ("j48", "give a Weka class"),
        ("weka:monotone", "no Weka equivalent"),
        ("osdl -Z", "no osdl option '-Z'"),
        ("osdl -S", r"-S \(interpolation\) takes"),
        ("olm -R 1", 'one of 0, 3. For all of Weka\'s options, use "weka:olm"'),
        ("osdl balance=True", "Did you mean 'balanced'"),
        ("osdl -- -M 2", "no base learner"),
        ("osdl order=[a", "brackets do not match"),
        ("regress:osdl", "nor a regressor"),
        ("nowhere.py:Mine", "Cannot load"),
        ("osdl balanced=no", "'balanced' takes true or false, not 'no'"),
        ("relabelled:osdl interpolation=half", "'interpolation' takes a number, not 'half'"),
        ("osdl order=[low,high]", "'order' takes a table"),
        ("olm max_rules=all", "'max_rules' takes a whole number, not 'all'"),
        ("label-ranker random_state=-1", "random_state must be a whole number, at least 0"),
        ("sklearn.pipeline.Pipeline", "needs no arguments"),
        ("sklearn.svm", "is not a class"),
        ("collections:Counter", "not a scikit-learn estimator"),
    ],
)
def test_invalid_spec_raises(spec, message):
    with pytest.raises(wo.InputError, match=message):
        wo.make_learner(spec)


def test_entry_point_registers_a_learner(tmp_path, monkeypatch):
    dist_info = tmp_path / "guessing-1.0.dist-info"
    dist_info.mkdir()
    (dist_info / "METADATA").write_text("Metadata-Version: 2.1\nName: guessing\nVersion: 1.0\n")
    (dist_info / "entry_points.txt").write_text(
        "[weka_ordinal.learners]\nguess = sklearn.dummy:DummyClassifier\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert wo.cross_validate("guess strategy=most_frequent", "car").accuracy == 1210 / 1728


def test_relabelled_prefix_wraps_the_learner():
    learner = wo.make_learner("relabelled-absolute:weka:osdl -B")
    assert (learner.loss, learner.estimator.command) == (
        "absolute",
        "weka.classifiers.misc.OSDL -B",
    )


@pytest.mark.parametrize(
    "spec",
    [
        "occ:sklearn.svm.SVC C=3",
        "occ -W sklearn.svm.SVC -- C=3",
        "occ estimator='sklearn.svm.SVC C=3'",
        "occ estimator=sklearn.svm:SVC estimator__C=3",
    ],
)
def test_occ_takes_any_named_base(spec):
    assert repr(wo.make_learner(spec)) == "OrdinalClassClassifier(estimator=SVC(C=3))"


def test_a_base_may_be_built_in_or_a_weka_class_without_its_package():
    assert wo.make_learner("occ -S -W osdl -- -B").estimator.balanced
    assert wo.make_learner("occ -W J48 -- -M 5").estimator.command == "J48 -M 5"


def test_values_may_be_lists_dicts_or_quoted_strings():
    learner = wo.make_learner("""olm directions={a: -1, 'b c': 0} class_order=[low, "so -- so"]""")
    assert (learner.directions, learner.class_order) == ({"a": -1, "b c": 0}, ["low", "so -- so"])


def test_factory_with_var_keywords_receives_parameters(tmp_path):
    (tmp_path / "free.py").write_text("""
from sklearn.base import BaseEstimator

class Free(BaseEstimator):
    fit = predict = None

    def __init__(self, **settings):
        self.settings = settings

    def get_params(self, deep=True):
        return self.settings
""")
    assert clone(wo.make_learner("free.py:Free signs=[1, -1]", tmp_path)).settings == {
        "signs": [1, -1]
    }


def test_lightgbm_obeys_its_constraints():
    pytest.importorskip("lightgbm")
    spec = "occ:lightgbm.LGBMClassifier n_estimators=9 n_jobs=1 monotone_constraints=[{}]"
    increasing_mae, decreasing_mae = (
        wo.cross_validate(spec.format(", ".join([sign] * 4)), "esl", 2).mae for sign in ("1", "-1")
    )
    assert decreasing_mae > 1.5 * increasing_mae


@pytest.mark.parametrize("prefix", ["", "occ:", "pairwise:", "relabelled:"])
def test_unknown_weka_class_raises_before_loading_data(prefix):
    with pytest.raises(wo.InputError, match="no classifier called"):
        wo.cross_validate(f"{prefix}weka.classifiers.trees.J49", "no such file.csv")
