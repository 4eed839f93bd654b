import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import weka_ordinal as wo
from weka_ordinal.cli.main import app
from weka_ordinal.model.fit import fit

EXAMPLES = Path(__file__).parents[2] / "scripts" / "examples"


@pytest.fixture
def save(tmp_path):
    def write_file(text, name="data.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write_file


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    """Runs a command line in this process, in a temporary directory, and returns its stdout."""
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


@pytest.fixture(scope="session")
def credit():
    return wo.load(
        EXAMPLES / "credit.csv",
        order={
            "history": ["poor", "fair", "good", "excellent"],
            "collateral": ["none", "partial", "full"],
        },
        class_order=list("DCBA"),
        directions={"debt_ratio": -1, "*": 1},
    )


@pytest.fixture(scope="session")
def credit_new():
    return EXAMPLES / "credit_new.csv"


@pytest.fixture(scope="session")
def credit_model(credit):
    return fit(credit, coverage=0.9)


def format_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def make_training_text(cells, delimiter=",", classes=None):
    """Return a table whose class increases with the index of its cell in column x."""
    rows = [
        [cell, k % 2, label]
        for k in range(6)
        for cell, label in zip(cells, classes or range(len(cells)), strict=True)
    ]
    return format_csv([["x", "z", "grade"], *rows], delimiter)


def read_x(model, new, **options):
    return model.predictions(new, **options).batch.criteria.values[:, 0].tolist()


@pytest.fixture
def fit_cells(save):
    def fit(cells, delimiter=",", **options):
        return wo.fit(save(make_training_text(cells, delimiter), "train.csv"), "osdl", **options)

    return fit


@pytest.fixture
def save_stata(tmp_path):
    def save_file(codes, labels, name="new.dta"):
        frame = pd.DataFrame({"x": codes, "grade": np.int32(codes) % 10})
        frame.to_stata(tmp_path / name, write_index=False, value_labels={"x": labels})
        return tmp_path / name

    return save_file
