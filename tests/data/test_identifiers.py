"""A repeating identifier is found from its values, and an ordinary column is not taken for one."""

import numpy as np
import pandas as pd
import pytest

import weka_ordinal as wo


def make_names(count):
    letters = np.random.default_rng(1).choice(list("bdegilmnorstu"), (count, 7))
    return np.array(["".join(word).title() for word in letters])


SPELLINGS = {
    "code": lambda n: np.array([f"F{k:03}" for k in range(n)]),
    "hash": lambda n: np.array([f"{k * 2654435761 % 2**32:08x}" for k in range(1, n + 1)]),
    "counter": lambda n: np.arange(n) + 1001,
    "account": lambda n: np.random.default_rng(1).choice(900_000, n, replace=False) + 100_000,
    "word": make_names,
}


def make_panel(labels, size, persistence=0.9, seed=0):
    """Return about `size` rows per label, whose class is mostly an effect of the entity."""
    rng = np.random.default_rng(seed)
    entities = np.repeat(
        np.arange(len(labels)), rng.integers(size // 2, size * 3 // 2 + 1, len(labels))
    )
    constant = rng.normal(size=(len(labels), 4))[entities]
    noise = rng.normal(size=constant.shape)
    X = persistence**0.5 * constant[:, :3] + (1 - persistence) ** 0.5 * noise[:, :3]
    y = np.digitize(constant[:, 3] + 0.3 * X[:, 0] + 0.1 * noise[:, 3], [-0.5, 0.5])
    return pd.DataFrame(X.round(2), columns=list("abc")).assign(unit=labels[entities], grade=y)


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("persistence", [0, 0.9])
@pytest.mark.parametrize(("n_entities", "size"), [(40, 8), (150, 3), (3000, 4)])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_identifier_is_the_group_or_is_proposed(spelling, n_entities, size, persistence, shuffle):
    frame = make_panel(SPELLINGS[spelling](n_entities), size, persistence)
    options = wo.describe(frame.sample(frac=1, random_state=0) if shuffle else frame).options
    assert (options.get("groups"), options["criteria"]) == ("unit", list("abc"))


@pytest.mark.parametrize("spelling", ["code", "counter"])
def test_serial_identifier_of_similar_rows_needs_no_option(spelling):
    frame = make_panel(SPELLINGS[spelling](40), 8)
    data = wo.load(frame, unordered="all")
    assert (data.group_column, len(set(data.groups)), list(data.X)) == ("unit", 40, list("abc"))
    assert list(wo.load(frame, groups="none").X) == list("abc")


def test_uncertain_identifier_raises_until_an_option_decides():
    frame = make_panel(make_names(15), 40)
    with pytest.raises(wo.InputError, match="Does 'unit' identify entities"):
        wo.load(frame, unordered="all")
    assert wo.load(frame, groups="unit").group_column == "unit"
    for options in ({"groups": "none", "unordered": "all"}, {"unordered": "unit"}):
        data = wo.load(frame, **options)
        assert (data.groups, "unit" in data.X) == (None, True)


@pytest.mark.parametrize("n_rows", [100, 600, 8000])
@pytest.mark.parametrize("seed", range(3))
def test_nominal_columns_and_coarse_numbers_stay_features(n_rows, seed):
    rng = np.random.default_rng(seed)
    region, branch = rng.integers(12, size=(2, n_rows))
    age, income = np.sort(rng.integers(18, 80, n_rows)), rng.integers(20, 200, n_rows) * 500
    score = age / 20 + income / 30_000 + rng.normal(size=12)[region] + rng.normal(size=12)[branch]
    columns = {"age": age, "born": 2024 - age, "income": income, "shop": branch}
    columns |= {"region": make_names(12)[region], "branch": SPELLINGS["code"](12)[branch]}
    frame = pd.DataFrame(columns | {"x": rng.normal(size=n_rows)})
    data = wo.load(frame.assign(grade=pd.qcut(score, 4, labels=False)), unordered="all")
    assert (data.groups, list(data.X)) == (None, list(frame))


def test_designed_levels_and_copied_rows_form_no_groups():
    rng = np.random.default_rng(0)
    dose = np.repeat(np.arange(1, 31), 4)
    frame = pd.DataFrame({"dose": dose, "x": rng.normal(size=120), "grade": dose // 11})
    assert wo.load(frame).groups is None
    frame = frame.assign(dose=rng.integers(1000, 90_000, 120), z=rng.normal(size=120))
    assert wo.load(pd.concat([frame] * 3), target="grade").groups is None


def test_excluded_text_whose_rows_are_unrelated_forms_no_groups():
    frame = make_panel(make_names(300), 4)
    frame["unit"] = frame["unit"].sample(frac=1, random_state=0).to_numpy()
    assert wo.load(frame).groups is None


@pytest.mark.parametrize("n_rows", [200, 1000])
def test_ratings_of_a_few_repeated_cases_form_no_groups(n_rows):
    frame = pd.DataFrame(wo.read_table("era").frame.to_dict("list"))
    assert wo.load(frame.sample(n_rows, random_state=0)).groups is None


@pytest.mark.parametrize(("n_entities", "size"), [(8, 5), (12, 2)])
def test_codes_of_a_small_panel_are_the_group_or_are_proposed(n_entities, size):
    frame = make_panel(SPELLINGS["code"](n_entities), size, persistence=0.98)
    assert wo.describe(frame).options["groups"] == "unit"
