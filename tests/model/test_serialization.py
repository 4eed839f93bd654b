import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import weka_ordinal as wo
from weka_ordinal.base.tags import get_target_name
from weka_ordinal.bridge.jvm import load_java_class
from weka_ordinal.model.serialization import archive
from weka_ordinal.model.serialization.tree import load_tree, save_tree
from weka_ordinal.registry.names import BUILT_IN_LEARNERS

EXTERNAL = ("foreign", "weka", "occ")
NATIVE = [name for name in BUILT_IN_LEARNERS if name not in (*EXTERNAL, "monotone-regressor")]


@pytest.fixture
def model_file(credit_model, tmp_path):
    credit_model.save(tmp_path / "credit.wo")
    return tmp_path / "credit.wo"


def rewrite_with_valid_checksum(path, edit):
    """Edit the manifest of `path` and recompute its checksum."""
    original = archive.read_archive(path)
    model = json.loads(edit(json.dumps(original.model)))
    archive.write_archive(archive.Archive(model, original.members), path)
    return path


def rewrite_as_zip(path, edit):
    """Edit the manifest of `path` as a ZIP tool would, keeping the stale checksum."""
    with zipfile.ZipFile(path) as old:
        members, comment = {name: old.read(name) for name in old.namelist()}, old.comment
    with zipfile.ZipFile(path, "w") as new:
        new.comment = comment
        for name, content in members.items():
            new.writestr(name, edit(content) if name == "model.json" else content)
    return path


def test_every_native_learner_predicts_the_same_in_a_fresh_process(credit, tmp_path, python):
    rankings = wo.make_rankings(80, 3, n_labels=4, noise=0.2, missing=0.1, random_state=0)
    learners = {name: name for name in NATIVE} | {
        "ranges": wo.RangeClassifier(wo.OSDL()),
        "relabelled": "relabelled:olm",
        "native-occ": wo.OrdinalClassClassifier(wo.MonotoneClassifier()),
        "abstaining": wo.AbstainingRanker(n_members=3, random_state=0),
    }
    expected = {}
    for name, learner in learners.items():
        data = rankings if get_target_name(wo.make_learner(learner)) == "rankings" else credit
        model = wo.fit(data, learner)
        model.save(tmp_path / f"{name}.wo")
        (data.X[:40] + 0.01 if data is rankings else data.X[:40]).to_csv(tmp_path / f"{name}.csv")
        expected[name] = [model.predict(tmp_path / f"{name}.csv").tolist()]
        if name != "abstaining":
            expected[name].append(model.predict_proba(tmp_path / f"{name}.csv").tolist())
    script = f"""
        import json, sys, weka_ordinal as wo
        results = {{}}
        for name in {list(learners)}:
            model = wo.load_model(name + ".wo")
            methods = [model.predict] + [model.predict_proba] * (name != "abstaining")
            results[name] = [method(name + ".csv").tolist() for method in methods]
        heavy = sorted(sys.modules.keys() & {{"sklearn", "scipy.special", "jpype"}})
        print(json.dumps([results, heavy]))
    """
    assert json.loads(python(script).stdout) == [expected, []]


def test_model_file_is_independent_of_modules_and_of_resaving(model_file, credit_model, tmp_path):
    assert b"weka_ordinal" not in zipfile.ZipFile(model_file).read("model.json")
    wo.load_model(model_file).save(tmp_path / "again.wo")
    assert (tmp_path / "again.wo").read_bytes() == model_file.read_bytes()


def test_builtin_and_numpy_values_round_trip(tmp_path):
    table = np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3))
    values = (
        1,
        2.5,
        -np.inf,
        "é",
        None,
        True,
        [1, (2,)],
        {3: "a"},
        np.uint8(7),
        pd.Interval(0, 1.5),
    )
    arrays = (table, table[:, ::2], np.array(["a", None]), np.empty((0, 2), bool), np.array(4))
    save_tree((values, arrays, np.nan), tmp_path / "tree.wo")
    loaded, loaded_arrays, missing = load_tree(tmp_path / "tree.wo", trust=False)
    assert repr(loaded) == repr(values)
    assert repr(loaded_arrays) == repr(arrays)
    assert np.isfortran(loaded_arrays[0])
    assert loaded_arrays[0].flags.writeable
    assert np.isnan(missing)


def test_corruption_at_any_offset_is_rejected(model_file):
    content = model_file.read_bytes()
    for offset in {
        *range(45),
        *range(0, len(content), 397),
        *range(len(content) - 250, len(content)),
    }:
        flipped = content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :]
        for broken in (content[:offset], flipped):
            model_file.write_bytes(broken)
            with pytest.raises(wo.InputError, match=r"damaged|not a weka-ordinal model|too large"):
                wo.load_model(model_file)


def test_file_edited_with_a_zip_tool_is_rejected(model_file):
    with pytest.raises(wo.InputError, match="altered after it was saved"):
        wo.load_model(rewrite_as_zip(model_file, lambda text: text.replace(b'"poor"', b'"bad"')))


def test_file_of_a_newer_release_is_rejected(model_file):
    with pytest.raises(wo.InputError, match=r"type 'os.system' .* newer"):
        wo.load_model(
            rewrite_with_valid_checksum(
                model_file, lambda text: text.replace('"ranges"', '"os.system"')
            )
        )
    with pytest.raises(wo.InputError, match=r"version 3, which is newer .* Upgrade"):
        wo.load_model(
            rewrite_as_zip(model_file, lambda text: text.replace(b'"version": 2', b'"version": 3'))
        )


def test_oversized_file_is_rejected_before_decompression(model_file, credit_model, monkeypatch):
    with pytest.raises(wo.InputError, match="damaged"):
        wo.load_model(
            rewrite_with_valid_checksum(
                model_file, lambda t: t.replace('"float64", [', '"float64", [9999999999, ')
            )
        )
    monkeypatch.setattr(archive, "MAX_BYTES", model_file.stat().st_size + 1)
    for operation in (wo.load_model, credit_model.save):
        with pytest.raises(wo.InputError, match="too large"):
            operation(model_file)


def test_wrong_file_type_is_identified_in_the_message(tmp_path, credit_model):
    (tmp_path / "old.wo").write_bytes(pickle.dumps([1]))
    with pytest.raises(wo.InputError, match="looks like a pickle"):
        wo.load_model(tmp_path / "old.wo")
    with pytest.raises(wo.InputError, match="no model file"):
        wo.load_model(tmp_path / "absent.wo")
    with pytest.raises(wo.InputError, match=r"saved as a \.csv file"):
        credit_model.save(tmp_path / "model.csv")
    with pytest.warns(UserWarning, match="Weka cannot apply"):
        credit_model.save(tmp_path / "native.model")


@pytest.mark.parametrize(
    "learner", [RandomForestClassifier(3, random_state=0), "weka.classifiers.trees.J48", "occ"]
)
def test_external_model_loads_only_when_trusted(learner, credit, credit_new, tmp_path):
    model = wo.fit(credit, learner)
    model.save(tmp_path / "foreign.wo")
    with pytest.raises(wo.InputError, match=r"can run code.*trust=True"):
        wo.load_model(tmp_path / "foreign.wo")
    loaded = wo.load_model(tmp_path / "foreign.wo", trust=True)
    assert (loaded.predict_proba(credit_new) == model.predict_proba(credit_new)).all()


def test_weka_evaluates_a_saved_weka_model_on_the_arff_file(tmp_path):
    arff = Path(__file__).parents[2] / "arff" / "car.arff"
    model = wo.fit(arff, "weka.classifiers.trees.J48")
    model.save(tmp_path / "cars.model")
    arguments = ["-l", str(tmp_path / "cars.model"), "-T", str(arff), "-classifications"]
    arguments.append("weka.classifiers.evaluation.output.prediction.CSV")
    evaluation = load_java_class("weka.classifiers.Evaluation")
    lines = str(evaluation.evaluateModel("weka.classifiers.trees.J48", arguments)).splitlines()
    by_weka = [line.split(",")[2].partition(":")[2] for line in lines if line[:1].isdigit()]
    assert by_weka == model.predict(arff).tolist()
    assert pd.Series(by_weka).nunique() == 4


def test_model_file_name_may_start_with_a_tilde(credit_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    credit_model.save("~$a.wo")
    assert wo.load_model("~$a.wo").classes == credit_model.classes
