"""Scorecard: its table is the model, and its fast paths equal slow reference implementations."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

import weka_ordinal as wo
from weka_ordinal.algorithms.cumulative_link import compute_threshold_prior_loss
from weka_ordinal.data.schema import encode_table
from weka_ordinal.ordinal.scorecard.bins import ColumnBins, find_round_number, select_bounds_to_keep
from weka_ordinal.ordinal.scorecard.likelihood import ColumnTerm, StepProblem

OPTIONS = {
    "order": {"history": ["bad", "fair", "good"]},
    "class_order": ["C", "B", "A"],
    "unordered": ["region"],
    "missing": {"debt": [-9, -8]},
    "directions": {"income": 1, "debt": -1, "history": 1, "opened": -1},
}


def make_loans(row_count, seed):
    rng = np.random.default_rng(seed)
    history, region = rng.integers(3, size=(2, row_count))
    income, debt = rng.lognormal(13.5, 0.6, row_count).round(), rng.random(row_count).round(2)
    opened, state = rng.integers(2010, 2021, row_count), rng.integers(10, size=row_count)
    score = 2 * np.log(income) - 3 * debt + history + (region == 1) - 2 * (opened >= 2015)
    score += 3 * (state == 0) - 3 * (state == 1) + rng.logistic(size=row_count)
    columns = {
        "income": income,
        "debt": np.select([state == 0, state == 1, state == 2], [-9, -8, np.nan], debt),
        "history": np.array(["bad", "fair", "good"])[history],
        "region": np.array(["east", "north", "=west"])[region],
        "opened": opened,
        "grade": pd.qcut(score, 3, ["C", "B", "A"]).astype(str),
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def data():
    return wo.load(make_loans(1500, 0), **OPTIONS)


@pytest.fixture(scope="module")
def card(data):
    return wo.Scorecard().fit(data)


def matches_label(label, value):
    """Read a bin's printed label as a person would."""
    if pd.isna(value) or value in (-9, -8):
        return label == ("missing" if pd.isna(value) else f"code {value:.0f}")
    if isinstance(value, str):
        return value in label.split(", ") or label == "any other level"
    match label.replace(",", "").split():
        case ["below", high]:
            return value < float(high)
        case [low, "to", "below", high]:
            return float(low) <= value < float(high)
        case [low, "or", "more"]:
            return float(low) <= value
    return label == "any number"


@pytest.mark.filterwarnings("ignore:Column 'region' holds 'south'")
@pytest.mark.parametrize(
    "rule", [{}, {"quantile": 0.1}, {"costs": [[0, 3, 9], [1, 0, 3], [2, 1, 0]]}]
)
def test_points_added_from_the_printed_table_give_the_class(data, rule):
    card, rows = wo.Scorecard(**rule).fit(data), make_loans(300, 1).drop(columns="grade")
    table = card.points_table()
    for name in ("income", "debt"):
        bounds = table.loc[table["column"] == name, "below"].dropna().to_numpy()
        rows.loc[: 2 * len(bounds) - 1, name] = np.r_[bounds, np.nextafter(bounds, 0)]
    rows.loc[20, "income"] = rows.loc[21, "history"] = rows.loc[22, "region"] = np.nan
    rows.loc[23, "region"] = "south"
    bins = {
        name: list(zip(t["bin"], t["points"], strict=True)) for name, t in table.groupby("column")
    }
    totals = [
        table["points"][0]
        + sum(next(p for label, p in bins[k] if matches_label(label, v)) for k, v in row.items())
        for row in rows.to_dict("records")
    ]
    cutoffs = card.cutoff_table().to_numpy().tolist()
    expected = [next(c for c, low, high in cutoffs if low <= total <= high) for total in totals]
    assert card.predict_points(rows).tolist() == totals
    assert card.predict(rows).tolist() == expected
    exceedance = 1 - card.predict_encoded(rows).probabilities.cumsum(axis=1)[:, :-1]
    assert set(expected) == {"A", "B", "C"}
    codes = card.predictor_.decision.predict_encoded(exceedance).codes
    assert card.class_order_[codes].tolist() == expected


@pytest.mark.parametrize("max_bins", [2, 8])
def test_points_follow_directions_even_against_the_data(data, max_bins):
    directions = {"income": -1, "debt": -1, "opened": -1}
    table = wo.Scorecard(max_bins, directions=directions).fit(data).points_table()
    numbers = table.dropna(subset=["at_least", "below"], how="all").groupby("column")["points"]
    assert set(numbers.groups) == {"debt", "opened"}
    for _, points in numbers:
        assert 2 <= len(points) <= max_bins
        assert (np.diff(points) < 0).all()


def test_min_bin_size_bounds_each_bins_fraction(data):
    table = wo.Scorecard(min_bin_size=0.2).fit(data).points_table()
    fractions = table.query("column == 'income' and bin != 'missing'")["fraction"]
    assert len(fractions) > 2
    assert fractions.min() >= 0.2


def test_each_missing_code_has_its_own_points(card):
    points = card.points_table().query("column == 'debt'").set_index("bin")["points"]
    assert points["code -9"] - 40 > points["missing"] > points["code -8"] + 40


def test_scale_follows_base_score_odds_and_points_to_double(data):
    card = wo.Scorecard(base_score=1000, base_odds=4, points_to_double=50).fit(data)
    lowest = card.predict_encoded(data).probabilities[:, 0]
    expected_odds = 4 * 2 ** ((card.predict_points(data) - 1000) / 50)
    assert (1 - lowest) / lowest == pytest.approx(expected_odds)
    assert lowest.mean() == pytest.approx(1 / 3, abs=0.01)


def test_summary_prints_years_and_large_bounds_as_people_write_them(card):
    text = card.summary()
    assert "2015" in text
    assert "1,000,000" in text
    assert "2,015" not in text
    assert "e+" not in text


def test_class_that_no_total_reaches_is_reported():
    rng = np.random.default_rng(0)
    card = wo.Scorecard().fit(rng.random((400, 1)), rng.random(400) > 0.05)
    assert card.cutoff_table()["class"].tolist() == [True]
    assert "never predicted" in card.summary()


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1], [2]], [7, 7]),
        ([[np.nan, 5, 0], [np.nan, 5, 1]] * 20, [0, 1] * 20),
        ([[-1e308], [1e308]] * 20, [0, 1] * 20),
        ([[1.0], [np.nextafter(1, 2)]] * 20, [0, 1] * 20),
    ],
)
def test_degenerate_table_is_fitted_exactly(X, y):
    assert wo.Scorecard().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_bins", 1),
        ("min_bin_size", 2),
        ("base_odds", 0),
        ("points_to_double", -20),
        ("base_score", np.nan),
    ],
)
def test_invalid_parameter_is_named_with_its_value(name, value):
    with pytest.raises(wo.InputError, match=f"{name} .* not {value}"):
        wo.Scorecard(**{name: value}).fit([[0], [1]], [0, 1])


def test_round_number_separates_its_arguments():
    rng = np.random.default_rng(0)
    for low in (rng.normal(size=200) * 10.0 ** rng.integers(-20, 20, 200)).tolist():
        for high in (float(np.nextafter(low, np.inf)), low + abs(low) * rng.exponential()):
            assert low < find_round_number(low, high) <= high


@pytest.mark.parametrize("seed", range(5))
def test_merged_bins_equal_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    effects, precisions = rng.normal(size=9), rng.uniform(0.5, 3, 9)

    def compute_loss(cuts):
        parts = [slice(*ends) for ends in pairwise([0, *cuts, 9])]
        if min(precisions[part].sum() for part in parts) < 0.1 * precisions.sum():
            return np.inf
        errors = [effects[p] - np.average(effects[p], weights=precisions[p]) for p in parts]
        return precisions @ np.concatenate(errors) ** 2 + 0.5 * len(parts)

    expected = min((c for n in range(4) for c in combinations(range(1, 9), n)), key=compute_loss)
    keep_mask = select_bounds_to_keep(effects, precisions, 4, 0.1, 0.5)
    assert tuple(np.flatnonzero(keep_mask) + 1) == expected


def test_likelihood_and_derivatives_equal_their_definitions():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.choice([1, 2, 3, np.nan], 60), "b": rng.choice(["x", "y"], 60)})
    criteria, y, weights = encode_table(X), np.arange(60) % 4, rng.uniform(0.5, 2, 60)
    bins = [ColumnBins.from_rows(criteria, j, weights) for j in range(2)]
    indices = np.array([b.find_bins(criteria) for b in bins], np.int32)
    terms = [ColumnTerm(b, 0, np.bincount(indices[j], weights, len(b))) for j, b in enumerate(bins)]
    problem = StepProblem(terms, indices, y, weights)
    point = np.append(rng.normal(size=problem.parameter_slices[-1].stop), [-1, 0.2, 1])

    def compute_loss(point):
        effects, thresholds = problem.split_point(point)
        scores = effects[0][indices[0]] + effects[1][indices[1]]
        edges = np.r_[-np.inf, thresholds, np.inf]
        likelihood = expit(edges[y + 1] - scores) - expit(edges[y] - scores)
        return compute_threshold_prior_loss(thresholds) - weights @ np.log(likelihood)

    loss, gradient, hessian = problem.evaluate_loss(point)
    assert loss == pytest.approx(compute_loss(point))
    assert gradient == pytest.approx(approx_fprime(point, compute_loss), abs=1e-4)
    expected = approx_fprime(point, lambda point: problem.evaluate_loss(point).gradient)
    assert hessian == pytest.approx(expected, abs=1e-4)


def test_workbook_holds_the_tables_with_readable_bounds(data, command, tmp_path):
    from openpyxl import load_workbook

    model = wo.fit(data, "scorecard")
    model.save(tmp_path / "card.wo")
    command("export", "card.wo", "-o", "card.xlsx")
    points, cutoffs = load_workbook(tmp_path / "card.xlsx")
    table = model.estimator.points_table()
    rows = list(points.iter_rows(min_row=2, max_row=len(table) + 1))
    expected = table[["column", "bin", "points"]].to_numpy().tolist()
    assert [[row[j].value for j in (0, 1, 4)] for row in rows] == expected
    assert {row[1].data_type for row in rows} == {"s"}  # "=west" is no formula
    formats = {row[2].value: row[2].number_format for row in rows}
    assert (formats[2015], formats[1_000_000]) == ("0", "#,##0")
    assert points.column_dimensions["B"].width > table["bin"].str.len().max()
    expected = model.estimator.cutoff_table().to_numpy().tolist()[::-1]
    assert [list(row) for row in cutoffs.values][1:4] == expected


def test_workbook_needs_a_scorecard(data, tmp_path):
    with pytest.raises(wo.InputError, match="clm has no points table"):
        wo.fit(data, "clm").to_excel(tmp_path / "card.xlsx")


def test_predictions_and_model_card_show_the_points(data, card):
    model, rows = wo.fit(data, "scorecard"), make_loans(20, 1).drop(columns="grade")
    points = model.predictions(rows).table.frame["points"]
    assert points.tolist() == card.predict_points(rows).tolist()
    assert "From points to a class" in wo.model_card(model, data, folds=2).summary()


def test_wide_table_keeps_fine_bins_only_for_its_strongest_columns():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 3000, 60))

    def compute_score(X):  # A jump in the far tail needs a fine bin, and a weak slope does not.
        return 8 * (X[:, 59] > 2.25) + X[:, :59].sum(axis=1) / 4

    card = wo.Scorecard(directions=1).fit(X, compute_score(X) + rng.logistic(size=len(X)) > 2)
    bounds = card.points_table().groupby("column")["at_least"]
    assert 2 < bounds.max()["x59"] < 2.5
    assert (bounds.count() <= 5).sum() >= 35
    assert np.corrcoef(card.predict_points(new), compute_score(new))[0, 1] > 0.85
