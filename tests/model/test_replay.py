"""New rows are parsed as the training rows were, whatever else is in their batch."""

import numpy as np
import pandas as pd
import pytest

import weka_ordinal as wo
from tests.model.conftest import format_csv, make_training_text, read_x

pytestmark = pytest.mark.filterwarnings("ignore::weka_ordinal.common.errors.InputWarning")

SWAP_SEPARATORS = str.maketrans(".,", ",.")
AMOUNTS = [950, 1000, 1200.5, 2000.5, 7300, 8900, 12, 45000]
FRACTIONS = [0.005, 0.125, 0.3, 0.45, 0.7, 0.84, 1, 1.125]


def format_grouped(number):
    return f"{number:,.2f}".removesuffix(".00")


def format_german(number):
    return format_grouped(number).translate(SWAP_SEPARATORS)


NUMBER_FORMATS = {
    "plain": (FRACTIONS, "{:g}".format),
    "three decimals": (FRACTIONS, "{:.3f}".format),
    "decimal comma": (FRACTIONS, lambda x: f"{x:.3f}".replace(".", ",")),
    "thousands": (AMOUNTS, format_grouped),
    "german": (AMOUNTS, format_german),
    "french": (AMOUNTS, lambda x: format_german(x).replace(".", "\u202f")),
    "swiss": (AMOUNTS, lambda x: "CHF " + format_grouped(x).replace(",", "\u2019")),
    "dollars": (AMOUNTS, lambda x: "$" + format_grouped(x)),
    "euros": (AMOUNTS, lambda x: format_german(x) + " €"),
    "losses": ([-x for x in AMOUNTS], lambda x: f"({format_grouped(-x)})"),
    "percent": (FRACTIONS, lambda x: f"{x * 100:g}%"),
    "percent with comma": (FRACTIONS, lambda x: f"{x * 100:g} %".replace(".", ",")),
    "boolean": ([0, 1], lambda x: str(bool(x)).upper()),
}
LEVEL_SPELLINGS = {
    "zero-padded": [["01"], ["02"], ["010"]],
    "boolean": [["FALSE", "false"], ["TRUE", "True"]],
    "case and spacing": [["North", "north "], ["South", "SOUTH", "sOuth"], ["Far  East"]],
    "equal as numbers": [["4.1"], ["4.10"], ["4.2"]],
    "percent": [["25%"], ["50%"], ["75%"]],
    "currency": [["$5"], ["$10.50"], ["$1,000"]],
    "dates": [["2024-01-31"], ["2024-02-29"], ["2024-03-31"]],
    "markers as levels": [["EU"], ["NA"], ["US"]],
}


def run_onnx(model, path, columns):
    onnxruntime = pytest.importorskip("onnxruntime")
    model.to_onnx(path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    feed = {
        tensor.name: np.array(columns[tensor.name], object if "string" in tensor.type else float)
        for tensor in session.get_inputs()
    }
    return session.run(["label", "probabilities"], feed)


@pytest.mark.parametrize(("seed", "number_format"), list(enumerate(NUMBER_FORMATS)))
def test_prediction_is_the_same_alone_in_any_batch_and_in_onnx(seed, number_format, save, tmp_path):
    rng, (values, format_number) = np.random.default_rng(seed), NUMBER_FORMATS[number_format]
    levels = list(LEVEL_SPELLINGS.values())[seed % len(LEVEL_SPELLINGS)]
    delimiter, header = str(rng.choice([*",;\t"])), ["x", "branch"]
    ranks, branches = rng.integers(len(values), size=120), rng.integers(len(levels), size=120)
    numbers = np.sort(values)[ranks].tolist()
    rows = [
        [format_number(x), str(rng.choice(levels[k]))]
        for x, k in zip(numbers, branches, strict=True)
    ]
    grades = 3 * ranks // len(values) + (branches == 1) + rng.integers(2, size=120)
    text = format_csv(
        [[*header, "grade"], *([*r, g] for r, g in zip(rows, grades, strict=True))], delimiter
    )
    roles = (
        {"order": {"branch": [texts[0] for texts in levels]}}
        if "2024" in levels[0][0]
        else {"unordered": "branch"}
    )
    wo.fit(save(text), "clm", directions={"x": 1, "branch": 0}, **roles).save(tmp_path / "model.wo")
    model = wo.load_model(tmp_path / "model.wo")
    assert read_x(model, save(text)) == numbers
    expected = model.predict_proba(save(text))
    assert len(np.unique(expected.round(9), axis=0)) == len(set(zip(ranks, branches, strict=True)))

    alone = [[index] for index in np.unique(ranks, return_index=True)[1]]
    for indices in [*alone, *(rng.choice(120, size) for size in (2, 3, 9))]:
        batch = [rows[index] for index in indices]
        frame = pd.DataFrame(batch, columns=header)
        typed = frame.assign(x=np.float32(numbers)[indices])
        for new in save(format_csv([header, *batch], delimiter)), frame.to_dict("records"), typed:
            np.testing.assert_allclose(model.predict_proba(new), expected[indices], 0, 1e-12)
    columns = {"x": numbers, "branch": [branch for _, branch in rows]}
    labels, probabilities = run_onnx(model, tmp_path / "model.onnx", columns)
    np.testing.assert_allclose(probabilities, expected, 0, 1e-9)
    assert labels.tolist() == model.predict(save(text)).tolist()


def test_onnx_reads_other_spellings_and_missing_markers_as_predict_does(save, tmp_path):
    text = make_training_text(["01", "02", "03", "NA"], classes=[0, 2, 1, 1])
    model = wo.fit(save(text + "01,0,1\n02,1,0\n03,1,2\n"), "clm", unordered="x")
    columns = {"x": ["1", "2.0", "003", "N/A", "?", "", "7"], "z": [1] * 7}
    probabilities = run_onnx(model, tmp_path / "model.onnx", columns)[1]
    np.testing.assert_allclose(probabilities, model.predict_proba(columns), 0, 1e-9)
