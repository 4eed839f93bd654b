import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.sparse import coo_array

import weka_ordinal as wo
from weka_ordinal.bridge import jvm
from weka_ordinal.data.loading.bundled import get_bundled_path

COSTS = {"zero-one": lambda new, old: new != old, "absolute": lambda new, old: abs(new - old)}


def find_dominance_pairs(X):
    return np.nonzero((X[:, None] <= X).all(axis=2))


def is_monotone(X, y):
    below, above = find_dominance_pairs(X)
    return (y[..., below] <= y[..., above]).all(axis=-1)


def solve_linear_program(X, y, weights, loss):
    """Return the minimum cost. A variable per row and boundary is 1 above it at the optimum."""
    rows, boundaries = len(y), y.max()
    variable = np.arange(rows * boundaries).reshape(rows, boundaries)
    below, above = find_dominance_pairs(X)
    small = np.append(variable[below], variable[:, 1:])
    large = np.append(variable[above], variable[:, :-1])
    entries = np.repeat([1.0, -1.0], len(small)), (np.tile(range(len(small)), 2), [*small, *large])
    costs = weights[:, None] * COSTS[loss](np.arange(boundaries + 1), y[:, None])
    solution = linprog(
        np.diff(costs).ravel(), coo_array(entries), np.zeros(len(small)), bounds=(0, 1)
    )
    return solution.fun + costs[:, 0].sum()


@pytest.mark.parametrize("loss", COSTS)
@pytest.mark.parametrize("choices", [[1], [0, 1, 2, 5], [0.1, 0.37, 1e-6, 2500.5]])
@pytest.mark.usefixtures("each_method")
def test_cost_is_the_minimum_over_all_monotone_labels(loss, choices):
    rng = np.random.default_rng(1)
    for _ in range(30):
        rows, classes = rng.integers(1, 8), rng.integers(2, 5)
        X, y = rng.integers(0, 3, (rows, rng.integers(1, 4))), rng.integers(0, classes, rows)
        weights = np.append(1, rng.choice(choices, rows - 1))
        candidates = np.array(list(product(range(classes), repeat=rows)))
        min_cost = (COSTS[loss](candidates[is_monotone(X, candidates)], y) @ weights).min()
        repaired = wo.relabel(X, y, loss=loss, sample_weight=weights)
        assert is_monotone(X, repaired)
        assert COSTS[loss](repaired, y) @ weights == pytest.approx(min_cost, rel=1e-9)


@pytest.mark.parametrize("loss", COSTS)
@pytest.mark.parametrize(("columns", "levels"), [(2, 1000), (4, 4)])
def test_cost_with_sampled_pairs_equals_the_linear_program(loss, columns, levels):
    rng = np.random.default_rng(2)
    X, y = rng.integers(0, levels, (160, columns)), rng.integers(0, 5, 160)
    weights = rng.uniform(0.5, 3, len(y))
    repaired = wo.relabel(X, y, loss=loss, sample_weight=weights)
    assert is_monotone(X, repaired)
    min_cost = solve_linear_program(X, y, weights, loss)
    assert COSTS[loss](repaired, y) @ weights == pytest.approx(min_cost)


def test_both_optima_equal_the_reference(reference):
    for name, expected in json.loads((reference / "study.json").read_text()).items():
        data = wo.load(reference / "study" / f"{name}.arff")
        fewest, nearest = (wo.relabel(data, loss=loss) for loss in COSTS)
        assert (fewest != data.y).sum() == expected["fewest_relabelled_rows"]
        assert abs(nearest - data.y).sum() == expected["least_total_label_shift"]
        assert wo.audit(data).unreachable_rows == expected["fewest_relabelled_rows"]
        assert wo.monotonicity(data.X, fewest).om == wo.monotonicity(data.X, nearest).om == 1


@pytest.mark.parametrize("loss", COSTS)
def test_optimum_does_not_depend_on_row_order(loss):
    data = wo.make_monotone(1500, 3, n_levels=None, noise=0.5, random_state=0)
    shuffle = np.random.default_rng(3).permutation(len(data))
    repaired = wo.relabel(data, loss=loss)
    shuffled = wo.relabel(data.X.iloc[shuffle], data.y[shuffle], loss=loss)
    np.testing.assert_array_equal(shuffled, repaired[shuffle])
    np.testing.assert_array_equal(wo.relabel(data.X, repaired, loss=loss), repaired)


@pytest.mark.parametrize("loss", COSTS)
def test_tie_goes_to_the_lower_class_unless_weights_differ(loss):
    assert wo.relabel([[1], [2]], [7, 3], loss=loss).tolist() == [3, 3]
    assert wo.relabel([[1], [2]], [7, 3], loss=loss, sample_weight=[1.001, 1]).tolist() == [7, 7]


@pytest.mark.parametrize("loss", COSTS)
def test_row_of_zero_weight_gets_the_minimum_shift(loss):
    X, weights = [[1], [2], [3], [4], [5]], [1, 0, 1, 0, 1]
    repaired = wo.relabel(X, [0, 1, 2, 0, 4], loss=loss, sample_weight=weights)
    assert repaired.tolist() == [0, 1, 2, 2, 4]


def test_labels_keep_their_type_when_changes_are_returned():
    X = pd.DataFrame({"debt": [9, 7, 5, 1]}, index=list("wxyz"))
    y = pd.Series(["high", "low", "low", "high"], index=X.index, name="grade")
    repaired, changes = wo.relabel(
        X, y, directions={"debt": -1}, class_order=["low", "mid", "high"], return_changes=True
    )
    pd.testing.assert_series_equal(repaired, y.mask(y.index == "w", "low"))
    assert changes.to_dict("records") == [{"row": "w", "old": "high", "new": "low", "shift": -2}]
    assert y["w"] == "high"


def test_row_with_a_missing_value_keeps_its_label_with_a_warning():
    X = [[np.nan, 0], [1, 1], [2, 2], [3, 3]]
    with pytest.warns(wo.InputWarning, match=r"1 row \(row 0\)"):
        assert wo.relabel(X, [2, 1, 0, 0]).tolist() == [2, 0, 0, 0]


def test_unknown_loss_is_rejected():
    with pytest.raises(wo.InputError, match="Did you mean 'zero-one'"):
        wo.relabel([[1]], [1], loss="zero_one")


def test_weka_instances_are_relabelled_like_their_dataset():
    jvm.start_jvm()
    from weka.core.converters import load_any_file

    instances = load_any_file(str(get_bundled_path("esl")), class_index="last")
    assert wo.relabel(instances).tolist() == wo.relabel(wo.load("esl")).tolist()


def test_rankings_are_rejected():
    with pytest.raises(wo.InputError, match="iris holds rankings"):
        wo.relabel(wo.load_rankings("iris"))
