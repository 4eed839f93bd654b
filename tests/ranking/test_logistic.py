"""The batched solver, compared with a reference solver and Weka's recorded probabilities."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import expit

import weka_ordinal as wo
from weka_ordinal.data.schema import encode_table
from weka_ordinal.ranking import logistic
from weka_ordinal.ranking.features import expand_levels
from weka_ordinal.ranking.logistic import fit_pair_logistics
from weka_ordinal.ranking.pairwise.separation import is_separable

TOLERANCE = 5e-5


def compute_reference_proba(X, signs, weights, ridge):
    """Fit one pair as Weka does: impute, standardize, and minimize by damped Newton steps."""
    weights = weights * (signs != 0)
    outcomes = set(signs[weights > 0])
    if len(outcomes) < 2:
        return np.full(len(X), (1 + sum(outcomes)) / 2)
    observed = weights @ ~np.isnan(X)
    X = np.where(np.isnan(X), weights @ np.nan_to_num(X) / np.where(observed, observed, 1), X)
    X = X[:, np.ptp(X[weights > 0], axis=0) > 1e-9]
    X = X - np.average(X, axis=0, weights=weights)
    X = np.column_stack([np.ones(len(X)), X / np.sqrt(weights @ X**2 / (weights.sum() - 1))])
    penalty, beta = ridge * (np.arange(X.shape[1]) > 0), np.zeros(X.shape[1])

    def compute_loss(beta):
        return weights @ np.logaddexp(0, -signs * (X @ beta)) + penalty @ beta**2

    for _ in range(60):
        p = expit(X @ beta)
        hessian = X.T * (weights * p * (1 - p)) @ X + np.diag(2 * penalty)
        step = np.linalg.solve(hessian, X.T @ (weights * (p - (signs > 0))) + 2 * penalty * beta)
        while compute_loss(beta - step) > compute_loss(beta) + 1e-12:
            step /= 2
        beta -= step
    return expit(X @ beta)


def assert_equals_reference(X, signs, weightings, ridge):
    features = expand_levels(encode_table(X))
    actual = expit(fit_pair_logistics(features, signs, weightings, ridge).predict_logits(features))
    expected = [
        [compute_reference_proba(X, pair, weights, ridge) for pair in signs.T]
        for weights in weightings
    ]
    np.testing.assert_allclose(actual.mT, expected, rtol=0, atol=TOLERANCE)


def make_problem(rng, rows, columns, sharpness=3, pairs=3):
    X = rng.standard_normal((rows, columns))
    logits = sharpness * X @ rng.standard_normal((columns, pairs)) + rng.normal(0, 2, pairs)
    signs = np.where(rng.random((rows, pairs)) < expit(logits), 1, -1).astype(np.int8)
    samples = rng.multinomial(rows, np.full(rows, 1 / rows), size=2)
    return X, signs, np.vstack([np.ones(rows), samples])


@given(
    seed=st.integers(0, 2**32),
    rows=st.sampled_from([2, 7, 63, 64, 200, 512, 1100]),
    columns=st.integers(1, 13),
    sharpness=st.sampled_from([0, 1, 30]),
    missing=st.sampled_from([0, 0.2]),
    unordered=st.sampled_from([0, 0.5]),
)
@example(seed=200_000, rows=63, columns=1, sharpness=1, missing=0, unordered=0)
@pytest.mark.parametrize("ridge", [1e-4, 0.01, 0.1, 50])
def test_equals_the_reference_solver(ridge, seed, rows, columns, sharpness, missing, unordered):
    rng = np.random.default_rng(seed)
    X, signs, weightings = make_problem(rng, rows, columns, sharpness)
    X = X * 10 ** rng.uniform(-3, 3, columns) + rng.normal(0, 100, columns)
    X[rng.random(X.shape) < missing] = np.nan
    signs[rng.random(signs.shape) < unordered] = 0
    assert_equals_reference(X, signs, weightings, ridge)


@pytest.mark.parametrize("ridge", [1e-4, 0.01, 1])
@pytest.mark.parametrize(
    "make_column",
    [
        pytest.param(lambda X: X[:, 0] - X[:, 1], id="dependent"),
        pytest.param(lambda X: np.full(len(X), 0.1), id="constant"),
        pytest.param(lambda X: np.full(len(X), np.nan), id="empty"),
        pytest.param(lambda X: np.arange(len(X)) == 2, id="one row apart"),
        pytest.param(lambda X: np.exp(4 * X[:, 0]), id="outliers"),
    ],
)
def test_equals_the_reference_solver_with_a_degenerate_column(make_column, ridge):
    X, signs, weightings = make_problem(np.random.default_rng(0), 3000, 4)
    assert_equals_reference(np.column_stack([X, make_column(X)]), signs, weightings, ridge)


@pytest.mark.parametrize("scale", [0.05, 3, 1e6])
def test_equals_the_reference_solver_with_weights(scale):
    rng = np.random.default_rng(1)
    X, signs, weightings = make_problem(rng, 300, 4, sharpness=1)
    assert_equals_reference(X, signs, weightings * scale * rng.exponential(size=300), 0.1)


def test_solver_predicts_the_base_rate_with_tiny_weights():
    features, signs = expand_levels(encode_table([[0], [1], [2], [3]])), np.int8([1, 1, 1, -1])
    models = fit_pair_logistics(features, signs[:, None], np.full((1, 4), 1e-60), 0.1)
    assert expit(models.predict_logits(features))[0, 3, 0] == pytest.approx(0.75, abs=TOLERANCE)


def test_zero_ridge_handles_a_duplicate_column():
    X, signs, weightings = make_problem(np.random.default_rng(2), 300, 2, sharpness=0.5)
    features = expand_levels(encode_table(X[:, [0, 1, 0]]))
    actual = expit(fit_pair_logistics(features, signs, weightings, 0).predict_logits(features))[
        1, :, 0
    ]
    assert actual == pytest.approx(
        compute_reference_proba(X, signs[:, 0], weightings[1], 0), abs=TOLERANCE
    )


def test_batch_size_does_not_change_the_coefficients(monkeypatch):
    X, signs, weightings = make_problem(np.random.default_rng(3), 100, 3, pairs=10)
    expected = fit_pair_logistics(expand_levels(encode_table(X)), signs, weightings, 0.1)
    monkeypatch.setattr(logistic, "_BATCH_CELLS", 40)
    batched = fit_pair_logistics(expand_levels(encode_table(X)), signs, weightings, 0.1)
    assert (batched.coefficients == expected.coefficients).all()


@pytest.mark.parametrize("ridge", ["1e-8", "1.0"])
@pytest.mark.parametrize("name", ["iris", "wine", "glass", "vowel", "vehicle"])
def test_matches_the_probabilities_recorded_from_weka(reference, name, ridge):
    directory, data = reference / "weka-logistic", wo.load_rankings(name)
    status = json.loads((directory / "meta.json").read_text())["datasets"][name]["status"]
    recorded = pd.read_csv(directory / f"{name}_ridge_{ridge}.csv", index_col="row")
    train = np.arange(len(data)) % 10 != 0
    model = wo.PairwiseRanker(ridge=float(ridge)).fit(data.X[train], data.Y[train])
    probabilities = model.predict_proba(data.X.iloc[recorded.index])
    for pair, expected in recorded.items():
        first, second = map(int, pair.split("_")[1:])
        if ridge == "1.0" or status[pair] != "separable":
            assert probabilities[:, first, second] == pytest.approx(
                expected.to_numpy(), abs=1e-4
            ), pair
        if status[pair] == "separable":
            signs = np.sign(data.Y[:, second] - data.Y[:, first])
            assert is_separable(data.encoded, signs, train.astype(float))
