from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import weka_ordinal as wo
from weka_ordinal.data.column import Column
from weka_ordinal.dominance import find_unique_rows, sample_pairs
from weka_ordinal.measures.diagnosis import compute_bar_weights


def make_random_rows(seed):
    rng = np.random.default_rng(seed)
    return rng.integers(4, size=(60, 3)), rng.integers(3, size=60), rng.choice([1, -1, 0], 3)


@pytest.mark.parametrize("seed", range(6))
def test_violation_counts_and_counterexamples_equal_brute_force(seed):
    X, y, _ = make_random_rows(seed)
    is_violation = (X[:, None] <= X).all(axis=2) & (y[:, None] > y)
    counts, result = (is_violation | is_violation.T).sum(axis=0), wo.audit(X, y, top=7)
    assert result.clashes.tolist() == counts.tolist()
    assert result.worst_rows["clashes"].tolist() == sorted(counts, reverse=True)[:7]
    for entry in result.worst_rows.itertuples():
        assert is_violation[entry.row, entry.other_row] or is_violation[entry.other_row, entry.row]
        difference = (X[entry.other_row] - X[entry.row]).sum()
        assert entry.other_is == ("equal", "better", "worse")[np.sign(difference)]


@pytest.mark.parametrize("seed", range(6))
def test_column_change_counts_equal_measuring_the_changed_table(seed):
    X, y, signs = make_random_rows(seed)
    changes = wo.audit(X, y, directions=signs).columns.changes
    assert len(changes) == 3 + 2 * np.count_nonzero(signs)
    for change in changes:
        is_changed = np.arange(3) == int(change.column[1:])
        table, directions = {
            "remove": (X[:, ~is_changed], signs[~is_changed]),
            "reverse": (X, np.where(is_changed, -signs, signs)),
            "free": (X, np.where(is_changed, 0, signs)),
        }[change.change]
        expected = wo.monotonicity(table, y, directions=directions)
        assert change.comparable_pairs == expected.comparable_pairs
        assert change.violating_pairs == expected.violating_pairs


def test_ceiling_uses_sample_weights():
    assert wo.audit([[1], [2], [3]], [1, 0, 0], sample_weight=[8, 1, 1]).ceiling == 0.8


def test_best_change_identifies_a_reversed_column():
    data = wo.make_monotone(800, 4, noise=0.05, random_state=1)
    best = wo.audit(replace(data, directions={"x2": -1})).columns.best
    assert (best.column, best.change) == ("x2", "reverse")
    assert wo.audit(data).columns.best is None


@pytest.mark.parametrize("seed", range(4))
def test_sampled_pairs_cover_exactly_the_rows_in_a_dominance_pair(seed):
    rng = np.random.default_rng(seed)
    lower, upper = (find_unique_rows(rng.integers(12, size=(700, 5)))[0] for _ in range(2))
    in_order = (lower[:, None] <= upper).all(axis=2)
    below, above = sample_pairs(lower, upper, 3, rng)
    assert in_order[below, above].all()
    assert set(below) == set(np.flatnonzero(in_order.any(axis=1)))
    assert set(above) == set(np.flatnonzero(in_order.any(axis=0)))


def test_estimate_tracks_the_accuracy_under_label_noise():
    datasets = [wo.make_monotone(1500, 4, noise=noise, random_state=5) for noise in (0, 0.4)]
    clean, noisy = (wo.estimate_accuracy(data).table for data in datasets)
    assert (clean["low"] > noisy["accuracy"]).all()
    actual = wo.cross_validate("b-osdl", datasets[1]).accuracy
    assert noisy.loc["b-osdl", "low"] < actual < noisy.loc["b-osdl", "high"]


def test_estimate_reports_meta_features_outside_its_training_range():
    wide = wo.make_monotone(300, 40, correlation=0.95, random_state=0)
    assert "columns" in wo.estimate_accuracy(wide).unusual


def test_estimate_rejects_data_without_comparable_pairs():
    incomparable = pd.DataFrame({"a": [1, 2, 3], "b": [3, 2, 1], "class": [0, 1, 1]})
    with pytest.raises(wo.InputError, match="comparable"):
        wo.estimate_accuracy(incomparable)


def test_report_shows_the_values_of_each_violating_pair_once():
    X = pd.DataFrame({"size": [1.5, 2, 3], "view": pd.Categorical(["sea"] * 3, ordered=True)})
    result = wo.audit(X.set_axis([7, 8, 9]), [2, 1, 2], top=1)
    assert result.worst_values["size"].to_dict() == {7: 1.5, 8: 2}
    assert result.to_dict()["worst_rows"][0]["other_values"] == {"size": 2, "view": "sea"}
    table = next(
        section
        for section in result.build_sections()
        if "side by side" in getattr(section, "title", "")
    )
    assert table.rows == [["7 / 8", "2 / 1", "1.5 / 2", "sea"]]
    both = wo.audit(X, [2, 1, 2])
    assert (len(both.worst_rows), both.summary().count("2 / 1.5")) == (2, 0)


def test_no_change_is_suggested_with_too_few_comparable_pairs():
    rng = np.random.default_rng(0)
    result = wo.audit(rng.random((200, 11)), rng.integers(3, size=200))
    assert result.columns.violating_pairs > 0
    assert result.columns.best is None
    assert "Too few pairs are comparable to tell" in result.summary()


def test_html_report_plots_each_criterion_against_the_class(tmp_path):
    X = pd.DataFrame({"cost in $ or $": np.arange(80.0), "town": [f"t{n % 20}" for n in range(80)]})
    data = wo.load(X.assign(grade=np.arange(80) // 30), target="grade", directions={"town": 0})
    wo.diagnose(data).to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "Each criterion against the class" in page
    labels, weights = compute_bar_weights(
        Column("x"), X.index.to_numpy(float), data.y, data.weights
    )
    assert (labels[0][::4], labels[-1][-2:]) == ("09", "79")
    assert weights.argmax(axis=1).tolist() == [0, 0, 0, 1, 1, 1, 2, 2]
