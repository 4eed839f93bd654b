"""The consensus baseline, Plackett–Luce estimates and tiers."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.optimize import approx_fprime

import weka_ordinal as wo
from weka_ordinal.ranking.hasse import describe_order

# R's mlogit 1.1-3 on `survey`, as ranked data: ch ~ 0 | age + region. Labels b, then c.
MLOGIT_ESTIMATES = [-1.6003205, 0.0323869, -1.3293436, 0.0165627]
MLOGIT_ESTIMATES += [1.0114294, -0.0226936, 0.3603535, 0.2424093]
MLOGIT_ERRORS = [0.48548021, 0.00829859, 0.37805424, 0.33505785]
MLOGIT_ERRORS += [0.43142107, 0.00758165, 0.33392555, 0.32203782]


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    age, region = rng.integers(18, 80, 200), rng.integers(3, size=200)
    utilities = rng.gumbel(size=(200, 3)) + np.outer(age - 50, [0, 0.03, -0.02])
    utilities += np.outer(region == 1, [0, -1, 0.5])
    choices = [">".join(row) for row in np.array([*"abc"])[(-utilities).argsort()]]
    regions = pd.Categorical.from_codes(region, ["east", "north", "west"])
    return pd.DataFrame({"age": age, "region": regions, "choice": choices})


def test_plackett_luce_estimates_equal_mlogit(survey, tmp_path):
    model = wo.fit(survey, wo.PlackettLuceRanker(ridge=0))
    table = model.estimator.table()
    assert table.index[2] == ("b", "region = north")
    assert table["estimate"].tolist() == pytest.approx(MLOGIT_ESTIMATES, abs=2e-4)
    assert table["se"].tolist() == pytest.approx(MLOGIT_ERRORS, rel=1e-3)
    model.save(tmp_path / "model.wo")
    assert "0.378" in str(wo.load_model(tmp_path / "model.wo").summary())


def test_copies_in_a_group_and_large_weights_do_not_shrink_the_errors(survey):
    data, rows = wo.load_rankings(survey), np.arange(200).repeat(4)
    ranker = wo.PlackettLuceRanker(ridge=0)
    grouped = ranker.fit(data.X.iloc[rows], data.Y[rows], groups=rows).table()["se"].tolist()
    assert grouped == pytest.approx(MLOGIT_ERRORS, rel=0.2)
    weighted = ranker.fit(data.X, data.Y, sample_weight=np.full(200, 1000)).table()["se"]
    assert weighted.tolist() == pytest.approx(grouped, rel=1e-3)


def test_a_large_partial_order_prints_as_tiers():
    order = np.zeros((8, 8), dtype=bool)
    order[:4, 4:] = ~np.eye(4, dtype=bool)
    assert describe_order(order, "abcdefgh") == "tier 1: a, b, c, d; tier 2: e, f, g, h"


def test_the_chance_of_being_first_is_the_normalized_worth(survey):
    model = wo.fit(survey, "plackett-luce")
    frame = model.predictions(survey, probabilities=True).frame
    worths = np.exp(model.record.predictor.predict_log_worths(wo.load_rankings(survey).encoded))
    expected = worths / worths.sum(axis=1, keepdims=True)
    columns = [f"probability_first_{label}" for label in "abc"]
    assert frame[columns].to_numpy() == pytest.approx(expected, abs=1e-5)


def test_the_effects_plot_has_a_distinct_style_for_each_of_20_labels():
    data = wo.make_rankings(40, 2, n_labels=20, random_state=0)
    ax = wo.fit(data, "plackett-luce").effects().plot(Figure(layout="constrained").add_subplot())
    assert len({(line.get_color(), line.get_marker()) for line in ax.lines}) == 20
    assert len(ax.figure.legends[0].texts) == 20


def test_the_baseline_is_the_consensus_of_the_training_rows(survey):
    train = survey.assign(choice=["a>b>c", "a>b>c", "a>b>c", "b>c>a", "b>c>a"] * 40)
    result = wo.evaluate("pairwise", train, survey)
    expected = wo.kendall_tau(wo.load_rankings(survey).Y, [[1, 2, 3]] * 200)
    assert result.get_json_fields()["consensus_tau"] == pytest.approx(expected)
    assert "a > b > c" in result.summary()


@pytest.mark.parametrize("total", [1, 1e-60])
@pytest.mark.parametrize("spec", ["pairwise", "plackett-luce", "tree-ranker", "neighbors-ranker"])
def test_weights_that_are_fractions_give_the_unweighted_probabilities(survey, spec, total):
    data, ranker = wo.load_rankings(survey), wo.make_learner(spec)
    expected = ranker.fit(data.X, data.Y).predict_proba(data.X)
    actual = ranker.fit(data.X, data.Y, np.full(200, total / 200)).predict_proba(data.X)
    assert actual == pytest.approx(expected, abs=1e-4)


def test_weights_that_sum_to_one_give_the_unweighted_votes(survey):
    data, ranker = wo.load_rankings(survey), wo.AbstainingRanker(random_state=0)
    expected = ranker.fit(data.X, data.Y).support(data.X).votes
    actual = ranker.fit(data.X, data.Y, np.full(200, 1 / 200)).support(data.X).votes
    assert (actual == expected).all()


def test_weights_that_sum_to_one_give_the_estimates_of_large_weights(survey):
    data, weights = wo.load_rankings(survey), np.random.default_rng(0).uniform(300, 2000, 200)
    expected = wo.PlackettLuceRanker().fit(data.X, data.Y, weights).table()
    actual = wo.PlackettLuceRanker().fit(data.X, data.Y, weights / weights.sum()).table()
    assert actual.to_numpy() == pytest.approx(expected.to_numpy(), abs=0.02)


def test_tied_first_choices_give_the_true_slope_and_its_sampling_error():
    rng, slopes = np.random.default_rng(0), []
    for _ in range(100):
        x = rng.normal(size=(300, 1))
        utilities = rng.gumbel(size=(300, 6)) + x * [0, 1, 0, 0, 0, 0]
        tiers = 1 + (utilities < np.median(utilities, axis=1, keepdims=True))
        slopes.append(wo.PlackettLuceRanker().fit(x, tiers).table().iloc[1])
    slopes = pd.DataFrame(slopes)
    assert slopes["se"].mean() == pytest.approx(slopes["estimate"].std(), rel=0.15)
    assert slopes["estimate"].mean() == pytest.approx(1, abs=0.07)


def compute_tied_log_likelihood(log_worths, positions):
    """Sum the probabilities of all orders of the ranked labels that agree with `positions`."""
    orders = np.array([*permutations(np.flatnonzero(~np.isnan(positions)))])
    worths = np.exp(log_worths)[orders[(np.diff(positions[orders]) >= 0).all(axis=1)]]
    return np.log((worths / worths[:, ::-1].cumsum(axis=1)[:, ::-1]).prod(axis=1).sum())


@pytest.mark.parametrize("seed", range(3))
def test_estimates_and_errors_with_ties_equal_those_of_the_enumerated_likelihood(seed):
    rng = np.random.default_rng(seed)
    Y = (rng.gumbel(size=(30, 5)) + np.arange(5) / 2).round() * -1
    Y = pd.DataFrame(Y).mask(rng.random(Y.shape) < 0.1).rank(axis=1, method="min").to_numpy()

    def compute_loss(params):
        return -sum(compute_tied_log_likelihood(np.append(0, params), row) for row in Y)

    table = wo.PlackettLuceRanker(ridge=0).fit(np.zeros((30, 1)), Y).table()
    estimates, errors, _ = table.xs("(intercept)", level="term").to_numpy().T
    hessian = approx_fprime(estimates, lambda p: approx_fprime(p, compute_loss, 1e-5), 1e-4)
    assert np.abs(approx_fprime(estimates, compute_loss, 1e-7)).max() < 0.02
    assert errors == pytest.approx(np.sqrt(np.linalg.inv(hessian).diagonal()), rel=0.005)


@pytest.mark.parametrize(("pairs", "is_robust"), [("ac bc", False), ("ac bd", True)])
def test_errors_are_robust_only_for_preferences_that_form_no_ranking(pairs, is_robust):
    preferences = np.zeros((20, 4, 4), dtype=bool)
    for first, second in (map("abcd".index, pair) for pair in pairs.split()):
        preferences[:15, first, second] = preferences[15:, second, first] = True
    ranker = wo.PlackettLuceRanker().fit(np.zeros((20, 1)), preferences)
    assert ranker.predictor_.has_robust_errors == is_robust


def test_reference_level_is_the_first_that_occurs_in_training(survey):
    data = wo.load_rankings(survey)
    X = data.X.assign(region=pd.Categorical(survey["region"], ["abroad", "east", "north", "west"]))
    table = wo.PlackettLuceRanker(ridge=0).fit(X, data.Y).table()
    table = table.drop("region = abroad", level="term")
    assert table["estimate"].tolist() == pytest.approx(MLOGIT_ESTIMATES, abs=2e-4)
    assert table["se"].tolist() == pytest.approx(MLOGIT_ERRORS, rel=1e-3)


def test_no_robust_errors_if_the_columns_identify_every_group(survey):
    data = wo.load_rankings(survey)
    table = wo.PlackettLuceRanker().fit(data.X, data.Y, groups=survey["region"]).table()
    assert table[["se", "p"]].isna().all(axis=None)


@pytest.mark.parametrize("row", [0, 5])
def test_no_robust_error_for_the_level_of_one_respondent(survey, row):
    regions = survey["region"].cat.add_categories("island")
    regions[row] = "island"
    data = wo.load_rankings(survey.assign(region=regions))
    table = wo.PlackettLuceRanker().fit(data.X, data.Y, np.full(200, 1000)).table()
    assert {term for _, term in table.index[table["p"].isna()]} == {"region = island"}
