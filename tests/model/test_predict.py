import io
import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import weka_ordinal as wo
from weka_ordinal.common.errors import InputWarning

TRAIN = "income,history,grade\n" + "10,poor,C\n20,poor,C\n10,good,B\n20,good,A\n" * 5
NEW = "Note,History,Income\n=1+1,GOOD,20\n007,poor,10\n,good,10\n"
PREDICT = "predict train.csv new.csv --order history=poor,good --class-order C,B,A --learner osdl"
RANKED = "x,choice\n" + "".join(
    f"{x / 7:.2f},{'a>b>c' if x < 20 else 'c>b>a'}\n" for x in range(40)
)


@pytest.fixture
def train(tmp_path):
    (tmp_path / "train.csv").write_text(TRAIN)
    (tmp_path / "new.csv").write_text(NEW)
    return wo.load(
        tmp_path / "train.csv", order={"history": ["poor", "good"], "grade": list("CBA")}
    )


def test_the_command_prints_the_new_rows_with_their_classes(command, train):
    assert command(*PREDICT.split()).stdout == (
        "Note,History,Income,predicted_grade\n'=1+1,GOOD,20,A\n007,poor,10,C\n,good,10,B\n"
    )


def test_workbook_output_stores_text_cells_as_strings(invoke, train, tmp_path):
    printed = json.loads(invoke(f"{PREDICT} -o out.xlsx --json"))
    assert printed["predictions"] == ["A", "C", "B"]
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(sheet.values)[1:3] == [("=1+1", "GOOD", 20, "A"), ("007", "poor", 10, "C")]
    assert sheet["A2"].data_type == "s"


def test_the_command_overwrites_no_input(invoke, train, tmp_path):
    for output, message in ("new.csv", "never overwritten"), ("out.pdf", "End its name in"):
        with pytest.raises(wo.InputError, match=message):
            invoke(f"{PREDICT} -o {output}")
    assert (tmp_path / "new.csv").read_text() == NEW


def test_the_command_prints_an_empty_ranking_on_abstention(invoke, tmp_path):
    (tmp_path / "train.csv").write_text(RANKED)
    (tmp_path / "new.csv").write_text("who,x\nAnn,0.1\nBo,2.79\nCy,5.5\n")
    printed = invoke("predict train.csv new.csv --learner pairwise --threshold 1")
    rankings = pd.read_csv(io.StringIO(printed), keep_default_na=False)["predicted_ranking"]
    assert rankings.tolist() == ["a>b>c", "", "c>b>a"]


def test_the_default_learners_predict_classes_and_rankings(train, save):
    result = wo.predict(train, save(NEW), probabilities=True)
    assert result.predictions.tolist() == ["A", "C", "B"]
    assert result.frame.filter(like="probability_").sum(axis=1).tolist() == pytest.approx(
        [1] * 3, 1e-5
    )
    ranked = wo.predict(save(RANKED), pd.DataFrame({"x": [0.1, 5.5]}))
    assert ranked.predictions.tolist() == ["a>b>c", "c>b>a"]


def test_levels_match_by_label_not_by_position(train, save):
    head = "@relation n\n@attribute history {good,poor}\n@attribute income real\n@data\n"
    result = wo.predict(train, save(head + "good,20\npoor,20\n", "new.arff"), "osdl")
    assert result.predictions.tolist() == ["A", "C"]


def test_an_arff_output_declares_the_orders(train, save, tmp_path):
    wo.predict(train, save(NEW), "osdl").write(tmp_path / "out.arff")
    frame = wo.read_arff(tmp_path / "out.arff")
    assert frame["History"].cat.categories.tolist() == ["poor", "good"]
    assert frame["predicted_grade"].cat.categories.tolist() == ["C", "B", "A"]
    assert frame["Income"].tolist() == [20, 10, 10]


def test_a_csv_output_keeps_semicolons_and_decimal_commas(train, save, tmp_path):
    new = save("income;history;predicted_grade\n20,50;good;old\n")
    wo.predict(train, new, "osdl", probabilities=True).write(tmp_path / "out.csv")
    header, row = (tmp_path / "out.csv").read_text().split()
    assert header.startswith("income;history;predicted_grade;predicted_grade_2;")
    assert row.startswith("20,50;good;old;A;")


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (NEW.replace("poor", "fair"), "line 3: 'History' holds 'fair', which is not among"),
        (NEW.replace("Income", "Pay"), "lacks 'income'"),
        (NEW.replace("20", "high"), "line 2: 'Income' holds 'high', which is not a number"),
    ],
)
def test_error_locates_an_invalid_new_row(train, save, new, message):
    with pytest.raises(wo.InputError, match=message):
        wo.predict(train, save(new), "osdl")


def test_notes_locate_suspicious_values(train, save):
    missing, far = wo.predict(train, save("income,history\n,good\n20000,good\n"), "osdl").notes[-2:]
    assert missing.startswith("A value is missing in 1 new row (line 2).")
    assert far.startswith("'income' lies far outside its training range, 10 to 20, in 1 row")


def test_the_default_direction_is_not_applied_against_the_evidence():
    new = wo.load("balance").X[:2]
    with pytest.raises(wo.InputError, match="directions="):
        wo.predict("balance", new, "osdl")
    result = wo.predict(wo.load("balance", directions="auto"), new, "osdl")
    assert result.predictions.tolist() == ["B", "R"]


def test_row_with_all_criteria_missing_gets_no_prediction(credit_model, credit_new):
    new = pd.read_csv(credit_new)[:3].astype({"years_employed": float})
    new.iloc[1, 1:] = None
    result = wo.predict(credit_model, new, probabilities=True)
    blank = result.frame[["predicted_grade", "lowest_grade", "probability_A"]].isna()
    assert blank.sum(axis=1).tolist() == [0, 3, 0]
    assert result.to_dict()["predictions"][1] is None
    with pytest.warns(InputWarning, match=r"Every criterion is missing in 1 row \(row 1\)"):
        assert credit_model.predict(new)[1] is None


def test_row_with_missing_values_gets_class_bounds(train, save):
    frame = wo.predict(train, save("income,history\n,good\n20,\n10,poor\n"), "osdl").frame
    columns = frame[["missing_values", "grade_at_worst", "grade_at_best"]]
    assert columns[:2].to_numpy().tolist() == [["income", "B", "A"], ["history", "C", "A"]]
    assert columns.iloc[2].isna().all()


def test_unseen_level_of_an_unconstrained_column_is_reported_by_row(save):
    text = "x,region,y\n" + "1,north,0\n2,south,1\n3,north,1\n" * 5
    model = wo.fit(save(text, "train.csv"), target="y", directions={"region": 0})
    result = wo.predict(model, save("x,region\n3,north\n3,west\n"))
    assert result.frame["unseen_levels"].fillna("").tolist() == ["", "region"]
    assert result.predictions.tolist() == [1, 1]
    assert "'west', which training lacked, in 1 row (line 3)" in result.notes[-1]


@pytest.mark.parametrize("name", ["monotone", "osdl"])
@pytest.mark.filterwarnings("ignore::weka_ordinal.common.errors.InputWarning")
def test_saved_model_reports_an_absent_class_once(name, save, tmp_path):
    order = {"history": ["poor", "good"], "grade": list("DCBA")}
    wo.fit(save(TRAIN), name, order=order).save(tmp_path / "model.wo")
    (note,) = wo.predict(tmp_path / "model.wo", save(NEW)).notes
    assert note.startswith("No training row has the class 'D'")


def test_column_in_a_different_unit_adds_a_note(credit_model, credit_new):
    new = pd.read_csv(credit_new).eval("income = income / 1000")
    assert "'income' lies outside its training range" in wo.predict(credit_model, new).notes[-1]


@pytest.mark.parametrize(
    ("cells", "pattern"),
    [
        ({"years_employed": -9}, "holds -9 in .* never negative in training"),
        ({"debt_ratio": None}, "No new row has a value in 'debt_ratio'"),
        (dict.fromkeys(["income", "history", "collateral"]), "Most criteria are missing in"),
    ],
)
def test_new_missing_value_pattern_adds_a_note(credit_model, credit_new, cells, pattern):
    new = pd.read_csv(credit_new).assign(**cells)
    assert re.search(pattern, " ".join(credit_model.predictions(new).notes))


def test_predictions_keep_the_index_of_a_frame(credit_model, credit_new):
    new = pd.read_csv(credit_new).sample(frac=1, random_state=0)
    result, expected = credit_model.explain(new), credit_model.predict(new).tolist()
    assert new.assign(grade=result.predictions)["grade"].tolist() == expected
    assert new.join(result.frame["predicted_grade"])["predicted_grade"].tolist() == expected


@pytest.mark.parametrize("keys", ["id", ["id", "part"]])
def test_predictions_keep_the_names_and_levels_of_an_index(keys, credit_model, credit_new):
    new = pd.read_csv(credit_new)[:3].assign(id=[7, 5, 9], part="a").set_index(keys)
    result = credit_model.predictions(new)
    for index in result.frame.index, result.predictions.index:
        pd.testing.assert_index_equal(index, new.index)


def test_dataset_scores_equal_those_of_its_source_frame():
    x = np.arange(60)
    frame = pd.DataFrame({"size": x / 4, "copies": x % 5, "price": x + x * 7 % 23 + 0.5})
    data = wo.load(frame, target="price", bins=3, weights="copies")
    model = wo.fit(data, "olm")
    scores = model.predictions(frame).scores
    assert scores["mae"] > 0
    assert model.predictions(data).scores["mae"] == scores["mae"]


def test_the_true_classes_of_new_rows_are_scored(train, save):
    new = "income,history,grade\n20,good,A\n10,good,C\n10,poor,\n"
    result = wo.predict(train, save(new), "osdl")
    assert (result.to_dict()["scored_rows"], result.scores["accuracy"]) == (2, 0.5)
    assert "Scores on the 2 rows" in result.summary()
    unscored = wo.predict(train, save(new.replace(",C", ",open")), "osdl")
    assert (unscored.scores, unscored.predictions.tolist()) == ({}, ["A", "B", "C"])
    assert "not scored" in unscored.notes[-1]
    assert wo.predict(save(RANKED), save(RANKED), "pairwise").scores["tau"] > 0.9


def test_scored_rankings_have_their_consensus_as_a_baseline(save):
    new = save("x,choice\n0.1,a>b>c\n0.2,a>b>c\n0.3,a>b>c\n5.5,c>b>a\n", "ranked.csv")
    result = wo.predict(save(RANKED), new, "pairwise")
    assert (result.scores["tau"], result.scores["consensus_tau"]) == (1, 0.5)
    assert re.search(r"consensus +0.5000", result.summary())


@pytest.mark.parametrize("as_codes", [False, True])
def test_fitted_learner_is_not_refitted(as_codes, train, save):
    labels = 2 - train.y if as_codes else pd.Categorical.from_codes(2 - train.y, list("CBA"), True)
    native = wo.OSDL(directions=-1).fit(train.X, labels)
    on_codes = DecisionTreeClassifier().fit(train.encoded.values, np.asarray(labels))
    by_name = make_pipeline(wo.OrderEncoder(), DecisionTreeClassifier())
    for fitted in (native, on_codes, by_name.fit(train.X, np.asarray(labels))):
        assert wo.predict(train, save(NEW), fitted).predictions.tolist() == ["C", "A", "B"]
    assert wo.predict(native, save(NEW)).predictions.tolist() == (
        [0, 2, 1] if as_codes else [*"CAB"]
    )
    with pytest.raises(wo.InputError, match="Pass its training data"):
        wo.predict(on_codes, save(NEW))


def test_fitted_learner_that_rejects_the_raw_levels_gets_a_hint(train, save):
    codes = pd.DataFrame(train.encoded.values, columns=train.X.columns)
    with pytest.raises(wo.InputError, match="put that step in a Pipeline"):
        wo.predict(train, save(NEW), DecisionTreeClassifier().fit(codes, train.y))


def test_fit_equals_a_direct_estimator_fit_unless_seeded(credit, credit_model):
    expected = wo.MonotoneClassifier().fit(credit).predict_encoded(credit.X).probabilities
    assert (credit_model.predict_proba(credit.X) == expected).all()
    assert (wo.fit(credit, seed=5).predict_proba(credit.X) != expected).any()


def test_saved_model_applies_its_training_load_options(save, tmp_path):
    text = "x;z;y\n" + "0,5;1;0\n1,25;2;1\n2,5;-9;1\n" * 5
    wo.fit(save(text), "osdl", target="y", missing=[-9]).save(tmp_path / "model.wo")
    frame = wo.predict(tmp_path / "model.wo", save("Z;who;x\n2;a;1,250\n-9;b;0\n")).frame
    assert frame["missing_values"].fillna("").tolist() == ["", "z"]
    assert frame["predicted_y"].tolist() == [1, 0]


def test_predict_accepts_every_input_type(train):
    model, row = wo.fit(train, "osdl"), {"history": "good", "income": 20}
    assert wo.predict(model, train).scores["accuracy"] == 1
    for new in (row, [row], pd.Series(row), [[20, "good"]], {k: [v] for k, v in row.items()}):
        assert model.predict(new).tolist() == ["A"]
    with pytest.raises(wo.InputError, match="1 column, and the model 2"):
        model.predict([20, "good"])


def test_missing_code_is_preserved_for_every_input_type():
    frame = pd.DataFrame({"x": [1, 2, -8, -9] * 30, "z": np.arange(120) % 3})
    data = wo.load(frame.assign(y=[0, 1] * 60), target="y", missing=[-8, -9])
    model = wo.fit(data)
    for new in (data, data.X_with_codes, frame):
        assert (model.predict(new) == data.y).all()


def test_class_bounds_contain_the_prediction():
    frame = pd.DataFrame(
        {"x": [1, 2, np.nan] * 40, "z": np.arange(120) % 4, "grade": [0, 1, 2] * 40}
    )
    result = wo.predict(frame, frame[2:3]).frame.iloc[0]
    assert result[["grade_at_worst", "predicted_grade", "grade_at_best"]].tolist() == [0, 2, 2]


def test_note_distinguishes_empty_rows_from_rows_with_only_unordered_values(fit_cells):
    notes = (
        fit_cells(["a", "b"], unordered="x").predictions({"x": ["a", None], "z": [None] * 2}).notes
    )
    assert notes[-2].startswith("Every criterion is missing in 1 row (row 1)")
    assert notes[-1].startswith("Only unordered columns have a value in 1 row (row 0)")


def test_weights_of_new_rows_are_read_in_the_training_number_format(save):
    rows = "".join(f"{k};{k + 1}.250,5;{k // 3}\n" for k in range(6))
    model = wo.fit(save(f"x;w;class\n{rows}"), "osdl", weights="w")
    batch = model.predictions(save("x;w;class\n1;1.250;0\n4;2.500;1\n", "new.csv")).batch
    assert batch.read_weights().tolist() == [1250, 2500]
