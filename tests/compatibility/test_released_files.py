"""Files that a release wrote must open whole. Never regenerate these fixtures."""

import dataclasses
import json
import warnings
from functools import cache
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import weka_ordinal as wo
from weka_ordinal.experiments.execution.predictions import decode_predictions
from weka_ordinal.model.serialization.schema import read_table, resolve_type
from weka_ordinal.registry.names import BUILT_IN_LEARNERS

DIRECTORY = Path(__file__).parent
MODEL_RECORDINGS = sorted((DIRECTORY.parent / "model").glob("version-*/*.json"))


@cache
def load_fixture(recording):
    suffix = ".model" if recording.stem == "weka" else ".wo"
    needs_trust = any(
        word in recording.stem for word in ("foreign", "weka", "occ", "skops", "pair-classifiers")
    )
    return wo.load_model(recording.with_suffix(suffix), trust=needs_trust)


def collect_types(value):
    """Return the classes of `value` and of all objects that its fields and attributes hold."""
    if isinstance(value, tuple | list):
        children = value
    elif isinstance(value, dict):
        children = value.values()
    elif dataclasses.is_dataclass(value):
        children = [getattr(value, field.name) for field in dataclasses.fields(value)]
    else:
        children = vars(value).values() if hasattr(value, "get_params") else ()
    return {type(value)}.union(*map(collect_types, children))


@pytest.mark.parametrize("recording", MODEL_RECORDINGS, ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_model_file_reproduces_its_recorded_predictions(recording):
    model, expected = load_fixture(recording), json.loads(recording.read_text())
    is_coded = recording.stem.startswith("coded-")
    rows = recording.with_name("coded.csv" if is_coded else "new.csv")
    # A regressor's floats may differ in the last digits between platforms.
    match = (lambda values: values) if model.classes else pytest.approx
    assert model.predict(rows).tolist() == match(expected["predicted"])
    if "probabilities" in expected:
        np.testing.assert_allclose(model.predict_proba(rows), expected["probabilities"], atol=1e-9)
    if "range" in expected:
        assert [bound.tolist() for bound in model.predict_range(rows)] == [
            *map(match, expected["range"])
        ]
    if "directions" in expected:
        assert model.directions == expected["directions"]
    assert len(model.effects().importance) == (4 if is_coded else 3)
    assert model.summary()


def test_every_learner_has_a_model_fixture():
    assert set(BUILT_IN_LEARNERS) <= {path.stem for path in MODEL_RECORDINGS}


def test_every_stored_type_has_a_model_fixture():
    covered = collect_types([load_fixture(path).record for path in MODEL_RECORDINGS])
    assert [
        name for name in read_table("schema.toml") if resolve_type(name)[0] not in covered
    ] == []


@pytest.mark.parametrize("name", ["skops-voting", "skops-label-ranker", "coded-skops-monotone"])
def test_resaved_skops_member_names_no_module_of_the_package(name, tmp_path):
    recording = DIRECTORY.parent / "model" / "version-1" / f"{name}.json"
    load_fixture(recording).save(tmp_path / "model.wo")
    with ZipFile(tmp_path / "model.wo") as archive, ZipFile(archive.open("1.skops")) as member:
        assert b"weka_ordinal." not in member.read("schema.json")
    rows = recording.with_name("coded.csv" if name.startswith("coded-") else "new.csv")
    probabilities = wo.load_model(tmp_path / "model.wo", trust=True).predict_proba(rows)
    expected = json.loads(recording.read_text())["probabilities"]
    np.testing.assert_allclose(probabilities, expected, atol=1e-9)


def test_estimators_in_a_skops_member_have_current_attribute_names():
    directory = DIRECTORY.parent / "model" / "version-1"
    voting = load_fixture(directory / "skops-voting.json").record.predictor.estimator
    X = pd.read_csv(directory / "new.csv").assign(history=[0, 1, 2] * 4)
    X, y = pd.concat([X] * 3, ignore_index=True), np.arange(36) % 3
    for estimator in voting.estimators_:
        with warnings.catch_warnings(action="ignore"):
            refitted = clone(estimator).fit(X, y)
        assert [name for name in vars(estimator) if not hasattr(refitted, name)] == []


def assert_contains(actual, expected):
    """Assert that `actual` has all of `expected`. A later release may add keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_contains(*pair)
    else:
        assert actual == pytest.approx(expected)


@pytest.mark.parametrize(("name", "fold_count"), [("experiment-2", 16), ("experiment-3", 12)])
def test_experiment_directory_opens_whole(name, fold_count, tmp_path):
    results = wo.read_experiment(DIRECTORY / name)
    expected = json.loads((DIRECTORY / name / "printed.json").read_text())
    keys = ("name", "sets", "learners", "cells", "failures", "standings")
    assert_contains(results.to_dict(), {key: expected[key] for key in keys})
    assert set(map(tuple, results.folds["chosen"].dropna())) == {("balanced",)}
    results.export(tmp_path)
    assert len(wo.read_arff(tmp_path / "experimenter.arff")) == len(results.folds) == fold_count


def test_stored_predictions_of_format_3_give_the_stored_scores():
    directory, datasets = DIRECTORY / "experiment-3", {"esl": wo.load, "iris": wo.load_rankings}
    paths = sorted(directory.glob("cells/*.json"))
    assert len(paths) == 6
    for path in paths:
        record = json.loads(path.read_text())
        y = datasets[record["dataset"]](record["dataset"]).y
        (folds,) = decode_predictions((directory / "predictions" / f"{path.stem}.npz").read_bytes())
        for fold, stored in zip(folds, record["folds"], strict=True):
            if y.ndim == 1:
                assert np.abs(fold.prediction.codes - y[fold.rows]).mean() == pytest.approx(
                    stored["mae"]
                )
            else:
                assert wo.kendall_tau(y[fold.rows], fold.prediction.rankings) == pytest.approx(
                    stored["tau"]
                )


@pytest.mark.parametrize("name", ["loans", "amounts", "choices"])
def test_description_of_format_1_gives_the_recorded_dataset(name):
    path = DIRECTORY / "description-1" / f"{name}.toml"
    expected = json.loads(path.with_name("expected.json").read_text())[name]
    data = wo.load_rankings(path) if name == "choices" else wo.load(path)
    assert list(data.X.columns) == expected["columns"]
    assert data.y.tolist() == expected["y"]
    assert (None if data.weights is None else list(data.weights)) == expected["weights"]
    if name != "choices":
        model = wo.fit(path, "clm")
        assert model.directions == expected["directions"]
        probabilities = model.predict_proba(path.with_suffix(".csv"))
        np.testing.assert_allclose(probabilities, expected["probabilities"], atol=1e-5)
