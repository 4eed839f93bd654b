"""The value labels and classes of new rows match those of training, and keep their spelling."""

import json

import pandas as pd
import pytest

import weka_ordinal as wo
from tests.model.conftest import make_training_text, read_x

pytestmark = pytest.mark.filterwarnings("ignore::weka_ordinal.common.errors.InputWarning")


def test_codes_and_value_labels_are_interchangeable(save_stata, save):
    labels = {1: "poor", 2: "fair", 3: "good"}
    model = wo.fit(save_stata([1, 2, 3] * 4, labels, "train.dta"), "osdl")
    for new in save("x\n3\nPoor\n"), {"x": [3.0, 1.0]}, save_stata([3, 1], {1: "poor"}):
        assert read_x(model, new) == [2, 0]
    assert read_x(model, save_stata([1, 3], {1: "good", 3: "poor"})) == [2, 0]
    with pytest.raises(wo.InputError, match="'x' holds 'superb'"):
        model.predict(save_stata([3], {3: "superb"}))


def test_partly_labeled_variable_stays_numeric_in_a_fully_labeled_batch(save_stata, save):
    labels = {1: "disagree", 3: "agree"}
    model = wo.fit(save_stata([1, 2, 3] * 4, labels, "train.dta"), "osdl")
    for new in save_stata([3, 1], labels), save("x\nAgree\n1\n"):
        assert read_x(model, new) == [3, 1]


def test_codes_are_not_used_where_they_collide_with_labels(save_stata):
    model = wo.fit(save_stata([1, 2, 3] * 4, {1: "0", 2: "1", 3: "2+"}, "train.dta"), "osdl")
    with pytest.raises(wo.InputError, match="'x' holds '2'"):
        model.predict({"x": [1, 2, 3]})


@pytest.mark.parametrize(
    "classes", [["25%", "75%"], ["03", "10"], ["False", "True"], ["$5", "$10"], ["-1", "+1"]]
)
def test_formatted_classes_keep_their_spelling(classes, save, invoke):
    path = save(make_training_text([1, 2], classes=classes))
    printed = json.loads(invoke(f"predict {path} {path} --learner osdl --json"))
    assert (printed["predictions"][:2], printed["accuracy"]) == (classes, 1)


def test_estimator_fitted_on_numbers_predicts_the_formatted_classes(save):
    path = save(make_training_text([1, 2], classes=["03", "10"]))
    frame = pd.read_csv(path)
    estimator = wo.OSDL().fit(frame[["x", "z"]], frame["grade"])
    assert wo.predict(path, path, estimator).predictions[:2].tolist() == ["03", "10"]


def test_numeric_classes_stay_numbers_and_are_written_as_in_training(save):
    path = save(make_training_text([1, 2], classes=["1.0", "2.50"]))
    result = wo.predict(path, path, "osdl")
    assert result.predictions[:2].tolist() == [1, 2.5]
    assert result.frame["predicted_grade"][:2].tolist() == ["1.0", "2.50"]


def test_boolean_classes_stay_booleans(tmp_path):
    frame = pd.DataFrame({"x": [1, 2] * 6, "grade": [False, True] * 6})
    wo.fit(frame, "osdl").save(tmp_path / "model.wo")
    result = wo.predict(tmp_path / "model.wo", frame)
    assert (list(map(str, result.predictions[:2])), result.scores["accuracy"]) == (
        ["False", "True"],
        1,
    )
