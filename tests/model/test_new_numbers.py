"""The numbers in new rows are read with the unit, separator and precision of training."""

import numpy as np
import pandas as pd
import pytest

import weka_ordinal as wo
from tests.model.conftest import make_training_text, read_x
from weka_ordinal.io.csv import reader as csv_reader
from weka_ordinal.io.parsing.numbers import widen_float32

pytestmark = pytest.mark.filterwarnings("ignore::weka_ordinal.common.errors.InputWarning")


@pytest.mark.parametrize(
    ("training", "cell"),
    [
        (["20", "45"], "45%"),
        (["20%", "45%"], "45"),
        (["20%", "45%"], 45),
        (["20%", "45%"], "$0.45"),
        (["$20", "$45"], "€45"),
        (["20 €", "45 €"], "45 CHF"),
        (["$20", "$45"], "45%"),
    ],
)
def test_value_in_another_unit_is_an_error_that_names_the_column(training, cell, fit_cells):
    with pytest.raises(wo.InputError, match=r"'x' holds .* but training had"):
        fit_cells(training).predict({"x": cell, "z": 0})


@pytest.mark.parametrize(
    ("training", "cell", "expected"),
    [
        (["20%", "45%"], 0.45, 0.45),
        (["20%", "45%"], "0", 0),
        (["20%", "45%"], "-9", np.nan),
        (["$20", "$45"], "45", 45),
        (["$20", "$45"], "USD 45", 45),
        (["20", "45"], "£45", 45),
    ],
)
def test_value_in_an_equivalent_unit_is_read(training, cell, expected, fit_cells):
    model = fit_cells(training, missing=[-9])
    np.testing.assert_equal(read_x(model, {"x": cell, "z": 0}), [expected])


def test_every_entry_point_rejects_another_unit(save, invoke):
    train = save(make_training_text(["20", "45"]), "train.csv")
    new = save(make_training_text(["20%", "45%"]), "new.csv")
    model = wo.fit(train, "osdl")
    for call in (
        lambda: model.explain(new),
        lambda: model.predict(wo.load(new)),
        lambda: wo.evaluate("osdl", train, new),
        lambda: wo.evaluate("osdl", train, wo.load(new)),
        lambda: invoke(f"predict {train} {new} --learner osdl"),
        lambda: invoke(f"cv {train} osdl --test {new}"),
    ):
        with pytest.raises(wo.InputError, match=r"'x' .*%.*Convert the values"):
            call()


@pytest.mark.parametrize(
    ("training", "delimiter", "new"),
    [
        (["0.5", "2.5"], ",", "x;z\n1,250;0\n"),
        (["0.5", "2.5"], ",", 'x,z\n1.250,0\n"0,5",1\n'),
        (["0,5", "2,5"], ";", "x,z\n1.250,0\n"),
        (["1", "2000"], ";", "x;z\n1.250;0\n"),
        (["1", "2000"], ",", "x;z\n1.250;0,5\n"),
    ],
)
def test_ambiguous_number_in_another_format_needs_its_separator(
    training, delimiter, new, fit_cells, save
):
    model = fit_cells(training, delimiter)
    with pytest.raises(wo.InputError, match=r"line 2: 'x' holds '1.250', which may be .*decimal="):
        model.predict(save(new))
    assert read_x(model, save(new), decimal=",")[0] == (1.25 if "1,250" in new else 1250)


def test_fast_reader_does_not_override_the_parser(fit_cells, save, monkeypatch):
    german, percent = fit_cells(["2.000,50", "7.300"]), fit_cells(["20%", "45%"])
    monkeypatch.setattr(csv_reader, "_MIN_SIZE_FOR_FAST_READER", 0)
    monkeypatch.setattr(csv_reader, "_SAMPLE_SIZE", 400)
    assert set(read_x(german, save("x,z\n" + "8.900,1\n" * 300))) == {8900}
    with pytest.raises(wo.InputError, match="training had the unit %"):
        percent.predict(save("x,z\n" + "1,1\n" * 300))


def test_test_set_target_is_binned_with_the_training_separator(save):
    text = make_training_text([1, 2, 3], classes=["950,50", "2.000", "8.900"])
    train = wo.load(save(text), bins=[1000])
    assert wo.evaluate("osdl", train, save("x,z,grade\n3,1,8.900\n")).accuracy == 1


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "arff", "parquet"])
def test_output_file_holds_the_values_that_the_model_read(
    suffix, fit_cells, save, save_stata, tmp_path
):
    path, labels = tmp_path / f"out.{suffix}", {1: "poor", 2: "good"}
    for model, new, expected in (
        (fit_cells(["2.000,50", "7.300"]), save("x,z\n8.900,1\n", "new.csv"), 8900),
        (fit_cells(["0.3", "0.7"]), pd.DataFrame({"x": np.float32([0.7]), "z": 1}), 0.7),
        (wo.fit(save_stata([1, 2] * 4, labels), "osdl"), {"x": 2}, 1),
    ):
        for result in model.predictions(new), model.explain(new):
            result.write(path)
            assert read_x(model, path) == [expected]


def test_single_column_with_decimal_commas_is_not_split(save):
    model = wo.fit(save("x;grade\n" + "0,5;0\n2,5;1\n" * 5), "osdl")
    for new in "x\n1,250\n0,5\n", "x\n1,250\n0,5\n2\n", "id,x\n1,1.25\n2,0.5\n":
        assert read_x(model, save(new))[:2] == [1.25, 0.5]


def test_float32_is_widened_to_its_shortest_decimal():
    rng = np.random.default_rng(0)
    values = np.float32(rng.normal(size=5000) * 10.0 ** rng.integers(-20, 7, 5000))
    values = np.append(values, np.float32([0.1, 0.7, 1e-3, 10.1, 99.99, 0, np.inf, np.nan]))
    np.testing.assert_equal(widen_float32(values), values.astype(str).astype(float))


def test_float32_columns_equal_their_text(save, tmp_path):
    frame = pd.DataFrame({"x": np.float32([0.3, 0.7, 0.9] * 4), "grade": [1, 2, 3] * 4})
    frame.to_stata(tmp_path / "train.dta", write_index=False)
    sources = (
        frame,
        frame.astype({"x": "Float32"}),
        tmp_path / "train.dta",
        save(frame.to_csv(index=False)),
    )
    for train in sources:
        model = wo.fit(train, "osdl")
        assert all(read_x(model, new)[:3] == [0.3, 0.7, 0.9] for new in sources)
    estimator = wo.OSDL().fit(wo.load(frame))
    for new in frame[["x"]], frame[["x"]].to_numpy(), wo.load(frame):
        assert (
            estimator.predict(new).tolist() == estimator.predict([[0.3], [0.7], [0.9]] * 4).tolist()
        )
