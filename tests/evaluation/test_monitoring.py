from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import weka_ordinal as wo

FORMAT_1 = Path(__file__).parents[1] / "model" / "version-1"
DIRECTIONS = {"income": 1, "year": 0, "arrears": -1}

pytestmark = pytest.mark.filterwarnings("ignore::weka_ordinal.InputWarning")


def make_loans(n_rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.lognormal(13, 1.2, n_rows).round(-2),
            "year": rng.integers(2012, 2018, n_rows),
            "arrears": (rng.random(n_rows) < 0.04).astype(int),
            "region": rng.choice(["north", "south", "<b>east"], n_rows, p=[0.5, 0.3, 0.2]),
        }
    )
    latent = np.log(frame["income"]) - 13 - frame["arrears"] + rng.logistic(size=n_rows)
    frame["income"] = frame["income"].mask(rng.random(n_rows) < 0.05)
    return frame.assign(grade=np.digitize(latent, [-1, 1]))


def load_loans(frame, **options):
    return wo.load(frame, target="grade", unordered="region", directions=DIRECTIONS, **options)


def compute_psi(training, new):
    expected, actual = (pd.Series(x).value_counts(normalize=True) for x in (training, new))
    return ((actual - expected) * np.log(actual / expected)).sum()


def has_shift_note(model, new):
    return any("large shift" in note for note in model.predictions(new).notes)


@pytest.fixture(scope="module")
def train():
    return make_loans(1500, 0)


@pytest.fixture(scope="module")
def model(train):
    return wo.fit(load_loans(train), "clm")


def test_psi_equals_its_definition_on_the_raw_rows(model, train):
    new = make_loans(800, 1).assign(income=lambda frame: frame["income"] * 0.7)
    report = wo.monitor(model, new)
    for name in ("year", "arrears", "region"):
        assert report.columns["psi"][name] == pytest.approx(compute_psi(train[name], new[name]))
    edges = [-np.inf, *train["income"].quantile(np.arange(1, 10) / 10), np.inf]
    deciles = [pd.cut(frame["income"], edges).cat.codes for frame in (train, new)]
    assert report.columns["psi"]["income"] == pytest.approx(compute_psi(*deciles), abs=0.005)
    assert report.columns["shift"].tolist() == ["moderate", "small", "small", "small"]
    expected = compute_psi(model.predict(train), model.predict(new))
    assert report.predictions["psi"]["predicted grade"] == pytest.approx(expected)


def test_new_levels_and_missing_rates_are_reported(model, train):
    new = make_loans(200, 2)
    new.loc[:49, "region"], new.loc[:99, "income"] = "west", np.nan
    columns = wo.monitor(model, new).columns
    assert columns["new_levels"].tolist() == [[], [], [], ["west"]]
    rates = columns.loc["income", ["training_missing", "new_missing"]].tolist()
    assert rates == pytest.approx([frame["income"].isna().mean() for frame in (train, new)])
    assert columns["shift"][["income", "region"]].tolist() == ["large", "large"]


def test_predict_notes_a_change_of_unit_within_the_training_range(model):
    new = make_loans(100, 3).assign(income=lambda frame: frame["income"] / 12)
    with pytest.warns(wo.InputWarning, match="large shift from the training data in 'income' "):
        model.predict(new)


@pytest.mark.parametrize("n_rows", [5, 30, 60, 400])
def test_predict_notes_no_shift_in_undrifted_samples(model, n_rows):
    assert not any(has_shift_note(model, make_loans(n_rows, seed)) for seed in range(10, 25))


def test_a_high_psi_of_few_rows_is_inconclusive(model):
    income = wo.monitor(model, make_loans(12, 4)).columns.loc["income"]
    assert income["psi"] > 0.25
    assert income["shift"] == "inconclusive"


def test_repeated_rows_of_a_group_count_once():
    def make_panel(seed):
        return make_loans(30, seed).rename_axis("firm").reset_index().iloc[np.arange(600) // 20]

    model = wo.fit(load_loans(make_panel(0), groups="firm"), "clm")
    assert not any(has_shift_note(model, make_panel(seed)) for seed in range(1, 6))


def test_many_rare_levels_are_no_shift():
    def add_regions(frame, seed):
        codes = np.random.default_rng(seed).integers(150, size=len(frame))
        return frame.assign(region=[f"r{code}" for code in codes])

    model = wo.fit(load_loans(add_regions(make_loans(400, 0), 0)), "clm")
    assert not has_shift_note(model, add_regions(make_loans(2000, 1), 1))


def test_weights_restore_an_oversampled_population():
    frame = make_loans(4000, 5)
    sample_mask = (frame["year"] == 2012) | (frame.index % 8 == 0)
    sample = frame.assign(w=np.where(frame["year"] == 2012, 1, 8))[sample_mask]
    model = wo.fit(load_loans(sample, weights="w"), "clm")
    assert wo.monitor(model, make_loans(1000, 6)).columns["psi"]["year"] < 0.05


def test_the_command_shows_scores_beside_the_validated_ones(command, train, tmp_path):
    new = make_loans(300, 7)
    for name, frame in ("train.csv", train), ("new.csv", new):
        frame.assign(grade=frame["grade"].clip(upper=1)).to_csv(tmp_path / name, index=False)
    options = "--learner", "clm", "--unordered", "region", "--folds", 2, "--report", "card.html"
    card = command.json("fit", "train.csv", "-o", "m.wo", *options)
    result = command.json("monitor", "m.wo", "new.csv", "--report", "new.html")
    assert result["validated_scores"]["auc"] == card["validation"]["auc"]
    probabilities = wo.load_model(tmp_path / "m.wo").predict_proba(new)[:, 1]
    assert result["scores"]["auc"] == pytest.approx(roc_auc_score(new["grade"] > 0, probabilities))
    assert [column["name"] for column in result["columns"]] == [*DIRECTIONS, "region"]
    assert result["columns"][1]["bins"][0]["bin"] == "≤ 2012"
    page = (tmp_path / "new.html").read_text(encoding="utf-8")
    assert page.count("<img") == 2
    assert "Validated" in page


def test_a_model_without_a_card_says_that_it_has_no_validated_scores(model):
    assert "no validated scores" in wo.monitor(model, make_loans(50, 8)).notes[-1]


@pytest.mark.parametrize(("name", "file"), [("monotone", "new"), ("coded-clm", "coded")])
def test_a_format_1_model_uses_its_value_grids(name, file):
    new = pd.read_csv(FORMAT_1 / f"{file}.csv").sample(200, replace=True, random_state=0)
    report = wo.monitor(FORMAT_1 / f"{name}.wo", new.assign(income=new["income"] / 3))
    assert report.columns["psi"].idxmax() == "income"
    assert report.columns["shift"]["income"] == "large"
    assert report.predictions.empty
    assert "no distribution of its predictions" in report.summary()
    assert report.columns["training_missing"].isna().all() == (file == "coded")


def test_a_ranker_is_monitored_by_the_position_of_each_label():
    data = wo.load_rankings("iris")
    report = wo.monitor(wo.fit(data, "pairwise"), data.X[data.X.iloc[:, 2] > 0.2])
    assert len(report.predictions) == 3
    assert "large" in report.predictions["shift"].tolist()
    expected = wo.evaluate("pairwise", data, data).tau
    assert wo.monitor(wo.fit(data, "pairwise"), data).scores["tau"] == pytest.approx(expected)


def test_the_baseline_of_new_rankings_is_their_own_consensus():
    report = wo.monitor(wo.fit("iris", "pairwise"), "iris")
    true = wo.load_rankings("iris").Y
    expected = max(wo.kendall_tau(true, [row] * len(true)) for row in np.unique(true, axis=0))
    assert report.scores["consensus_tau"] == pytest.approx(expected)
    assert "Baseline: tau of the consensus" in report.summary()


def test_a_regressor_is_monitored_by_its_values(train):
    def make_target(frame):
        return frame[["income"]].dropna().assign(limit=lambda x: np.log(x["income"]) + x.index % 3)

    model = wo.fit(make_target(train[:300]), "monotone-regressor", target="limit")
    report = wo.monitor(model, make_target(train[300:600]).assign(income=lambda x: x["income"] * 9))
    assert report.predictions["shift"].to_dict() == {"predicted limit": "large"}
    assert report.scores["rmse"] > 1
