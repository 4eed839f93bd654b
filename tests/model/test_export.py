import numpy as np
import pandas as pd
import pytest

import weka_ordinal as wo

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

pytestmark = pytest.mark.filterwarnings("ignore::weka_ordinal.common.errors.InputWarning")
EXPORTED = ["monotone", "rules", "clm", "clm link=probit", "clm link=cloglog partial=debt"]
REAL_DATASETS = ["ames", "california", "credit_rating", "diamonds", "windsor"]


@pytest.fixture
def run(tmp_path):
    def run_onnx(model, frame):
        model.to_onnx(tmp_path / "model.onnx")
        onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(tmp_path / "model.onnx", options)
        feed = {
            tensor.name: frame[tensor.name].astype(object).fillna("").astype(str).to_numpy(object)
            if tensor.type == "tensor(string)"
            else frame[tensor.name].to_numpy(float)
            for tensor in session.get_inputs()
        }
        names = [tensor.name for tensor in session.get_outputs()]
        return dict(zip(names, session.run(None, feed), strict=True))

    return run_onnx


def assert_same_predictions(outputs, model, frame):
    assert outputs["label"].tolist() == model.predict(frame).tolist()
    np.testing.assert_allclose(outputs["probabilities"], model.predict_proba(frame), 0, 1e-9)


def make_frame(rows, seed):
    """Return rows with decreasing, non-monotonic and unordered columns, and missing codes."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["income", "debt", "age"])
    history, region = rng.integers(3, size=(2, rows))
    score = frame.income - frame.debt - frame.age**2 + history * (frame.income > 0) + (region == 1)
    frame["history"] = np.array(["poor", "fair", "good"], object)[history]
    frame["region"] = np.array(["north", "süd", "east"], object)[region]
    frame = frame.mask(rng.random(frame.shape) < 0.04)
    frame["debt"] = frame["debt"].mask(score > 2.5, -9).mask(score < -4, -8)
    return frame.assign(grade=pd.qcut(score + rng.normal(0, 0.3, rows), 4, list("DCBA")))


def load_frame(frame):
    directions = {"income": 1, "debt": -1, "age": 0, "history": 1, "region": 0}
    order = {"history": ["poor", "fair", "good"]}
    return wo.load(frame, order=order, directions=directions, missing={"debt": [-8, -9]})


def make_threshold_rows(model, frame):
    """Return rows with a value on each bin threshold, and on the adjacent floats."""
    parts = []
    for feature in model.record.base.features:
        column = model.record.schema.columns[feature.column]
        if hasattr(feature, "bin_thresholds") and column.levels is None:
            thresholds = feature.sign * feature.bin_thresholds[np.isfinite(feature.bin_thresholds)]
            values = np.concatenate(
                [np.nextafter(thresholds, to) for to in (-np.inf, thresholds, np.inf)]
            )
            rows = frame.sample(len(values), replace=True, random_state=0)
            parts.append(rows.assign(**{column.name: values}))
    return pd.concat(parts, ignore_index=True)


@pytest.mark.parametrize("name", [*EXPORTED, "scorecard"])
def test_graph_reproduces_predictions_from_raw_columns(name, run):
    model, new = wo.fit(load_frame(make_frame(600, 0)), name, coverage=0.8), make_frame(400, 1)
    new.loc[:9, "region"] = "west"
    outputs = run(model, new)
    assert_same_predictions(outputs, model, new)
    low, high = model.predict_range(new)
    assert (outputs["lowest"].tolist(), outputs["highest"].tolist()) == (
        low.tolist(),
        high.tolist(),
    )
    assert len(set(outputs["label"])) == 4


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"quantile": 0.2},
        {"costs": np.subtract.outer(range(4), range(4)) ** 2},
        {"missing": "worst"},
    ],
)
def test_monotone_graph_matches_at_every_threshold(options, run):
    model = wo.fit(load_frame(make_frame(1500, 0)), wo.MonotoneClassifier(**options))
    new = make_threshold_rows(model, make_frame(200, 1))
    assert len(model.record.base.forest.score)
    assert_same_predictions(run(model, new), model, new)


@pytest.mark.parametrize("classification", ["vote", "simple"])
@pytest.mark.parametrize("rows", [slice(300), [0] * 9])  # copies of one row give no rule
def test_rules_graph_matches_at_every_threshold(classification, rows, run):
    frame = make_frame(300, 0)
    data = load_frame(
        frame.iloc[rows].assign(grade=lambda subset: frame["grade"][: len(subset)].array)
    )
    model = wo.fit(data, wo.DominanceRules(classification=classification))
    numbers = frame[["income", "debt", "age"]]  # a threshold is a training value
    new = pd.concat([frame.assign(**np.nextafter(numbers, to)) for to in (-99, numbers, 99)])
    new = new[new["debt"].isin([-8, -9]) | ~(new["debt"] < -7)].reset_index(drop=True)
    assert_same_predictions(run(model, new), model, new)


def test_scorecard_graph_matches_at_every_bound(run):
    model, frame = wo.fit(load_frame(make_frame(600, 0)), "scorecard"), make_frame(40, 1)
    bounds = model.estimator.points_table().dropna(subset="below")[["column", "below"]].to_numpy()
    cases = [{name: np.nextafter(x, to)} for name, x in bounds for to in (-99, x, 99)]
    new = pd.concat([frame.assign(**case) for case in cases], ignore_index=True)
    assert_same_predictions(run(model, new), model, new)


@pytest.mark.parametrize("name", ["era", "lev", "swd", "balance"])
def test_graph_matches_on_datasets_with_numeric_labels(name, run):
    data = wo.load(name)
    model = wo.fit(data)
    assert_same_predictions(run(model, data.X), model, data.X)


@pytest.mark.parametrize("name", REAL_DATASETS)
def test_graph_matches_on_real_datasets(name, reference, run):
    frame = pd.read_csv(reference / "real" / f"{name}.csv")
    unconstrained = {column: 0 for column in frame if frame[column].dtype.kind not in "if"}
    model = wo.fit(
        frame[:1500], directions=unconstrained, target=frame.columns[-1], criteria=list(frame)[:-1]
    )
    new = pd.concat([frame[-1000:], make_threshold_rows(model, frame)], ignore_index=True)
    assert_same_predictions(run(model, new), model, new)


def test_invalid_row_gets_no_label(credit_model, credit_new, run):
    new = pd.read_csv(credit_new)[:4].astype({"years_employed": float})
    new.iloc[0, 1:], new.loc[1, "history"], new.loc[2, "debt_ratio"] = np.nan, "superb", np.inf
    outputs = run(credit_model, new)
    assert outputs["label"].tolist() == ["", "", "", *credit_model.predict(new[3:])]
    assert np.isnan(outputs["probabilities"]).all(axis=1).tolist() == [True, True, True, False]


def test_a_missing_code_among_levels_is_a_missing_value(run):
    frame = make_frame(300, 0).fillna({"history": "refused", "region": "refused"})
    frame["tier"] = np.resize([3, 2, 1, 99], len(frame))
    order = {"history": ["poor", "fair", "good"], "tier": [3, 2, 1]}
    missing = {"*": ["refused"], "debt": [-8, -9], "tier": [99]}
    model = wo.fit(frame, target="grade", order=order, unordered=["region"], missing=missing)
    assert_same_predictions(run(model, frame), model, frame)


def test_input_named_like_an_output_is_renamed(run):
    frame = pd.DataFrame({"label": np.arange(40.0) % 20, "y": np.arange(40) % 20 // 10})
    model = wo.fit(frame, target="y")
    assert_same_predictions(run(model, frame.assign(label_=frame["label"])), model, frame)


def test_unsupported_learner_is_rejected(credit, tmp_path):
    with pytest.raises(wo.InputError, match=r"osdl has no ONNX export. Supported .*: .*monotone"):
        wo.fit(credit, "osdl").to_onnx(tmp_path / "model.onnx")


def test_row_with_only_an_unordered_value_gets_no_prediction(run):
    frame = pd.DataFrame({"ratio": np.arange(60.0) % 6, "sector": list("abcd") * 15})
    model = wo.fit(frame.assign(grade=frame["ratio"] // 2), target="grade", unordered="all")
    new = pd.DataFrame({"ratio": [np.nan, 5], "sector": ["a", None]})
    assert wo.predict(model, new).to_dict()["predictions"] == [None, 2]
    assert np.isnan(run(model, new)["probabilities"]).all(axis=1).tolist() == [True, False]


def test_onnx_graph_avoids_the_faults_of_onnxruntime_1_21(credit_model, tmp_path):
    credit_model.to_onnx(tmp_path / "model.onnx")
    nodes = onnx.load(tmp_path / "model.onnx").graph.node
    assert len({node.name for node in nodes} - {""}) == len(nodes)
    trees = next(node for node in nodes if node.op_type == "TreeEnsemble")
    ids = {attribute.name: np.array(attribute.ints) for attribute in trees.attribute}
    assert (ids["nodes_truenodeids"] != ids["nodes_falsenodeids"]).all()
