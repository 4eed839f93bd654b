import json
import shutil

import pandas as pd
import pytest

import weka_ordinal as wo


@pytest.fixture
def run(invoke, credit_model, credit_new):
    shutil.copy(credit_new, "new.csv")
    credit_model.save("grades.wo")
    return invoke


def test_saved_model_predicts_without_heavy_imports(run, credit_model, python):
    process = python("""
        import sys
        from weka_ordinal.cli.main import app
        app(["predict", "grades.wo", "new.csv", "-o", "out.csv"], standalone_mode=False)
        heavy = {"sklearn", "scipy.special", "matplotlib", "jpype", "clevercsv"}
        assert not sys.modules.keys() & heavy
    """)
    assert "12 rows" in process.stdout
    written = pd.read_csv("out.csv")
    assert written["predicted_grade"].tolist() == credit_model.predict("new.csv").tolist()
    assert written["highest_grade"].tolist() == credit_model.predict_range("new.csv")[1].tolist()


def test_predicting_from_a_saved_model_equals_predicting_from_training_data(run):
    wo.load("esl").table.frame.to_csv("esl.csv", index=False)
    assert json.loads(run("fit esl -o esl.bin --learner b-osdl --json"))["monotone"]
    assert run("predict esl.bin esl.csv") == run("predict esl esl.csv --learner b-osdl")


def test_explain_output_depends_on_whether_new_rows_are_passed(run):
    rows = json.loads(run("explain grades.wo new.csv --fixed income,history --json"))["rows"]
    assert len(rows) == 12
    changed = {name for row in rows for name in row["to_rise"] or ()}
    assert changed
    assert not changed & {"income", "history"}
    assert "Line 2, GEN-0301: " in run("explain grades.wo new.csv -o why.csv")
    assert pd.read_csv("why.csv")["explanation"].str.contains("whatever else").any()
    assert len(json.loads(run("explain grades.wo --json"))["importance"]) == 5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict grades.wo new.csv --learner olm --target x", "`learner=`, `target=` would"),
        ("predict absent.wo new.csv", "no model file"),
        ("explain new.csv", "not a weka-ordinal model"),
        ("explain grades.wo --fixed income", "explain MODEL NEW"),
        ("explain grades.wo new.csv --report grades.wo", "never overwritten"),
        ("fit esl -o esl.onnx", "export the saved model"),
        ("fit esl -o esl.wo --folds 3", "Add --report"),
        ("fit esl -o esl.wo --max-error 0.1", "only for rankings"),
        ("fit iris -o iris.wo --coverage 0.9", "for classes"),
        ("export grades.wo -o grades.csv", "End its name in .onnx"),
    ],
)
def test_invalid_command_line_is_rejected(line, message, run):
    with pytest.raises(wo.InputError, match=message):
        run(line)
