"""CPU times of features at a usual size and at ten times it, in Python and as whole commands.

python scripts/benchmarks/features.py [WORD ...]

With words, only the operations whose names contain one are run. Needs the extras `onnx` and
`parquet`.
"""

import os
import shlex
import shutil
import subprocess
import sys
import warnings
from contextlib import chdir
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd
import tomlkit

import weka_ordinal as wo

# The rows and criteria in each directory of input files.
SIZES = {"usual": (2_000, 9), "long": (20_000, 9), "wide": (2_000, 90)}
DIRECTIONS = {"income": 1, "debt": -1, "tenure": 1, "arrears": -1}
OPTIONS = {"target": "grade", "unordered": ["region"], "groups": "none"}
UNUSED = {"id", "month", "branch", "price"}
FLAGS = "--target grade --unordered region --groups none --criteria {criteria}"
FIT = f"fit loans.csv {FLAGS} --directions income=1,debt=-1,tenure=1,arrears=-1 -o new.wo"
SURVEY_OPTIONS = {"labels": "choices", "unranked": "last"}
SURVEY_FLAGS = "--labels choices --unranked last"
BRANDS = np.array([f"brand_{letter}" for letter in "abcdefghijkl"])
EXPERIMENT = {
    "learners": ["clm", "scorecard", "monotone-tree"],
    "folds": 3,
    "label_noise": [0, 0.2],
    "noise_type": "adjacent",
    "output": "results",
}


def write_loans(row_count, column_count):
    """Write skewed, rounded and partly missing columns, with groups, months and two targets."""
    rng = np.random.default_rng(row_count)
    frame = pd.DataFrame(rng.normal(size=(row_count, column_count - 5)).round(3)).add_prefix("x")
    weak_effects = frame @ rng.normal(size=frame.shape[1]) / np.sqrt(frame.shape[1]) / 2
    frame["id"] = [f"L{index:07}" for index in range(row_count)]
    frame["month"] = pd.date_range("2020", periods=48, freq="MS")[rng.integers(0, 48, row_count)]
    frame["branch"] = rng.integers(0, row_count // 10, row_count)
    frame["region"] = rng.choice(["north", "south", "east", "west"], row_count)
    frame["income"] = rng.lognormal(10.5, 0.5, row_count).round(-1)
    frame["debt"] = rng.beta(2, 5, row_count).round(3)
    frame["tenure"] = rng.integers(0, 35, row_count)
    frame["arrears"] = rng.poisson(0.6, row_count)
    score = frame.eval("2 * log(income) - 4 * debt + sqrt(tenure) / 2 - arrears + x0 * x1 / 2")
    score += weak_effects + rng.logistic(size=row_count) / 2
    frame["debt"] = frame["debt"].mask(rng.random(row_count) < 0.05)
    frame = frame.assign(price=(100 * score).round(), grade=pd.qcut(score, 5, labels=False) + 1)
    frame.to_csv("loans.csv", index=False)
    frame.to_parquet("loans.parquet")
    frame.to_json("loans.jsonl", orient="records", lines=True, date_format="iso")


def write_survey(row_count, column_count):
    """Write each respondent's first five of twelve brands, drawn from a Plackett–Luce model."""
    rng = np.random.default_rng(row_count)
    answers = rng.integers(1, 8, (row_count, column_count))
    slopes = rng.normal(size=(column_count, len(BRANDS))) / np.sqrt(column_count) / 3
    utilities = (answers - 4) @ slopes + rng.gumbel(size=(row_count, len(BRANDS)))
    choices = [" > ".join(row) for row in BRANDS[np.argsort(-utilities)[:, :5]]]
    pd.DataFrame(answers).add_prefix("q").assign(choices=choices).to_csv("survey.csv", index=False)


def get_criteria():
    return [name for name in pd.read_csv("loans.csv", nrows=0).columns[:-1] if name not in UNUSED]


def get_load_options():
    return OPTIONS | {"criteria": get_criteria(), "directions": DIRECTIONS}


def fit_model(learner, **options):
    return wo.fit("loans.csv", learner, **get_load_options() | options)


def fit_ranker(learner):
    return wo.fit(wo.load_rankings("survey.csv", **SURVEY_OPTIONS), learner)


@cache
def save_model(directory, learner):
    model = fit_ranker(learner) if learner == "plackett-luce" else fit_model(learner)
    model.save(directory / f"{learner}.wo")
    return model


def get_model(learner):
    """Return the model of the current directory, which the first call fits and saves."""
    return save_model(Path.cwd(), learner)


def run_experiment(*scores, resume=False):
    """Write and run an experiment on the loans. With `resume`, stored tasks are reused."""
    if not resume:
        shutil.rmtree("results", ignore_errors=True)
    settings = EXPERIMENT | {"sets": [{"path": "loans.csv", **get_load_options()}]}
    Path("loans.toml").write_text(tomlkit.dumps(settings | {"scores": scores}))
    return wo.Experiment(**settings, scores=scores).run()


# For each operation: a function, and a command in which the last flag wins.
OPERATIONS = {
    "Parquet, predicted": (
        lambda: get_model("clm").predict("loans.parquet"),
        "predict clm.wo loans.parquet -o new.parquet",
    ),
    "JSON lines, predicted": (
        lambda: get_model("clm").predict("loans.jsonl"),
        "predict clm.wo loans.jsonl -o new.csv",
    ),
    "Direction proposals": (
        lambda: wo.describe("loans.csv", criteria=get_criteria(), **OPTIONS).proposed_directions,
        f"describe loans.csv {FLAGS}",
    ),
    "MonotoneClassifier": (lambda: fit_model("monotone"), FIT),
    "Its ranges for each class": (
        lambda: fit_model("monotone", coverage=0.9, per_class=True),
        f"{FIT} --coverage 0.9 --per-class",
    ),
    "Its reasons": (
        lambda: get_model("monotone").explain("loans.csv").frame,
        "explain monotone.wo loans.csv -o new.csv",
    ),
    "Its ONNX file": (
        lambda: get_model("monotone").to_onnx("new.onnx"),
        "export monotone.wo -o new.onnx",
    ),
    "Regressor": (
        lambda: fit_model("monotone-regressor", target="price"),
        f"{FIT} --learner monotone-regressor --target price",
    ),
    "Scorecard": (lambda: fit_model("scorecard"), f"{FIT} --learner scorecard"),
    "SQL of a scorecard": (
        lambda: get_model("scorecard").to_sql(),
        "export scorecard.wo -o new.sql",
    ),
    "Reasons of a scorecard": (
        lambda: get_model("scorecard").explain("loans.csv").frame,
        "explain scorecard.wo loans.csv -o new.csv",
    ),
    "Card of a scorecard": (
        lambda: wo.model_card(
            get_model("scorecard"), wo.load("loans.csv", **get_load_options())
        ).to_html("new.html"),
        f"{FIT} --learner scorecard --report new.html",
    ),
    "Monitoring": (
        lambda: wo.monitor(get_model("scorecard"), "loans.csv").summary(),
        "monitor scorecard.wo loans.csv",
    ),
    "Cluster-robust clm": (
        lambda: fit_model("clm", groups="branch").summary(),
        f"{FIT} --learner clm --groups branch",
    ),
    "Likelihood-ratio tests of clm": (
        lambda: fit_model("clm likelihood_ratio=true").summary(),
        f"{FIT} --learner 'clm likelihood_ratio=true'",
    ),
    "Effects of clm, with bands": (lambda: get_model("clm").effects().summary(), "explain clm.wo"),
    "Forward calibration of clm": (
        lambda: fit_model("clm", time="month", coverage=0.9),
        f"{FIT} --learner clm --time month --coverage 0.9",
    ),
    "Plackett–Luce, with standard errors": (
        lambda: fit_ranker("plackett-luce").summary(),
        f"fit survey.csv {SURVEY_FLAGS} --learner plackett-luce -o new.wo",
    ),
    "Chances of being first": (
        lambda: get_model("plackett-luce").predictions("survey.csv", probabilities=True).frame,
        "predict plackett-luce.wo survey.csv --probabilities -o new.csv",
    ),
    "LabelRanker": (lambda: fit_ranker("label-ranker"), f"fit survey.csv {SURVEY_FLAGS} -o new.wo"),
    "An experiment of 18 fits": (
        lambda: run_experiment("mae"),
        "experiment loans.toml --output new",
    ),
    "The same with a new score": (
        lambda: run_experiment("mae", "spearman", resume=True),
        "experiment loans.toml",
    ),
}


def time_function(function, directory):
    with chdir(directory):
        start = process_time()
        function()
        return process_time() - start


def time_command(line, directory):
    with chdir(directory):
        words = shlex.split(line.format(criteria=",".join(get_criteria())))
        start = sum(os.times()[2:4])
        command = [sys.executable, "-m", "weka_ordinal", *words]
        subprocess.run(command, check=True, capture_output=True)
        return sum(os.times()[2:4]) - start


def main(words):
    for directory, size in SIZES.items():
        Path(directory).mkdir()
        with chdir(directory):
            write_loans(*size)
            write_survey(*size)
            for learner in ("clm", "scorecard", "monotone", "plackett-luce"):
                get_model(learner)
    for name, (function, line) in OPERATIONS.items():
        if words and not any(word.lower() in name.lower() for word in words):
            continue
        time_function(function, "usual")  # Imports the modules, and loads the kernels.
        seconds = [time_function(function, directory) for directory in SIZES]
        seconds += [time_command(line, directory) for directory in SIZES]
        print(name, *(f"{value:.2f}" for value in seconds), sep=" | ", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", wo.InputWarning)
    sizes = [f"{rows:,} × {columns}" for rows, columns in SIZES.values()]
    print("Seconds | Python, " + " | ".join(sizes), "Command, " + " | ".join(sizes), sep=" | ")
    with TemporaryDirectory() as temp_directory, chdir(temp_directory):
        main(sys.argv[1:])
