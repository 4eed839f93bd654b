"""Each evaluation protocol splits the rows as documented, or is rejected."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

import weka_ordinal as wo
from weka_ordinal.splits.inner import make_validation_folds
from weka_ordinal.splits.plan import plan_splits

DATA = wo.make_monotone(120, 2, n_classes=3, random_state=0)


def draw_integers(seed, high):
    return np.random.default_rng(seed).integers(high, size=len(DATA))


@given(st.integers(0, 1000), st.sampled_from([{"folds": 4}, {"split": 0.7}, {"cv": GroupKFold(3)}]))
def test_no_group_is_in_both_train_and_test(seed, protocol):
    groups = draw_integers(seed, 25)
    (run,) = plan_splits(replace(DATA, groups=groups), seed=seed, **protocol).runs
    for train, test in run:
        assert not set(groups[train]) & set(groups[test])
        assert sorted([*train, *test]) == list(range(len(DATA)))
        assert 15 < len(test) < 50


@given(st.integers(0, 1000), st.integers(2, 40), st.sampled_from([{}, {"split": 66}]))
def test_forward_splits_test_only_on_later_rows(seed, n_times, protocol):
    time = draw_integers(seed, n_times)
    (run,) = plan_splits(replace(DATA, time=time), **protocol).runs
    for train, test in run:
        assert set(train) == set(np.flatnonzero(time < time[test].min()))
    assert sorted([*run[0][0], *(row for _, test in run for row in test)]) == [*range(len(DATA))]


def test_time_series_split_follows_the_time_column():
    time = np.arange(len(DATA))[::-1]
    (run,) = plan_splits(replace(DATA, time=time), cv=TimeSeriesSplit(3)).runs
    assert all(time[train].max() < time[test].min() for train, test in run)


def test_time_series_split_subclass_follows_the_time_column():
    class CustomSplit(TimeSeriesSplit):
        pass

    time = np.arange(len(DATA))[::-1]
    (run,) = plan_splits(replace(DATA, time=time), cv=CustomSplit(3)).runs
    assert all(time[train].max() < time[test].min() for train, test in run)


def test_weka_k_fold_keeps_groups_together():
    groups = np.array(list("abcdefgh"))[draw_integers(0, 8)]
    for train, test in wo.WekaKFold(4).split(DATA.X, DATA.y, groups):
        assert not set(groups[train]) & set(groups[test])


@given(st.integers(0, 1000))
def test_validation_folds_are_stratified(seed):
    folds = make_validation_folds(np.arange(len(DATA)), 4, np.random.default_rng(seed), DATA.y)
    counts = np.array([np.bincount(DATA.y[fold], minlength=3) for fold in folds])
    assert np.ptp(counts, axis=0).max() <= 1


@pytest.mark.parametrize(
    ("cv", "sizes"),
    [(RepeatedKFold(n_splits=3, n_repeats=2), [3, 3]), (ShuffleSplit(4), [1] * 4), (5, [5])],
)
def test_splits_are_grouped_into_runs_with_disjoint_test_rows(cv, sizes):
    first, second = (plan_splits(DATA, cv=cv).runs for _ in range(2))
    assert [len(run) for run in first] == sizes
    assert (first[0][0][1] == second[0][0][1]).all()  # an unseeded splitter receives `seed`


def test_percentage_split_rounds_half_up_like_weka():
    data = wo.make_monotone(25, 2, random_state=0)
    for split in (0.1, 10):
        assert len(plan_splits(data, split=split).runs[0][0][0]) == 3


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ({"cv": [([0, 1], [])]}, "Split 1 has no test row"),
        ({"cv": [([0], [1]), ([], [1])]}, "Split 2 has no training row"),
        ({"cv": [([0], [120])]}, "a test row that does not exist"),
        ({"cv": [([-1], [2])]}, "a training row that does not exist"),
        ({"cv": [([0, 1], [1, 2])]}, "tests on 1 training row"),
        ({"cv": []}, "no split"),
        ({"cv": [0, 1]}, "not a pair"),
        ({"cv": "loo"}, "a splitter or a list"),
        ({"cv": GroupKFold(3)}, "Name each row's group"),
        ({"cv": KFold(3), "folds": 3}, "not both"),
        ({"cv": KFold(3), "repeats": 2}, "only repeat the same"),
        ({"split": 0.999}, "leaves no test row"),
        ({"split": 100}, "must be the training fraction"),
    ],
)
def test_invalid_protocol_is_rejected(protocol, message):
    with pytest.raises(wo.InputError, match=message):
        plan_splits(DATA, **protocol)


def test_specified_splits_may_not_divide_a_group():
    with pytest.raises(wo.InputError, match="share a group with a training row"):
        plan_splits(replace(DATA, groups=draw_integers(0, 20)), cv=KFold(3))


def test_loaded_dataset_accepts_a_date_format_with_its_time():
    days = [f"0{1 + k // 8}/0{4 - k // 8}/2024" for k in range(32)]
    data = wo.load(pd.DataFrame({"day": days, "x": [1, 2] * 16, "grade": [0, 1] * 16}))
    assert np.diff(wo.load(data, time="day", date_format="%d/%m/%Y").time).max() == 0
    assert (
        wo.cross_validate("osdl", data, time="day", date_format="%m/%d/%Y", folds=2).accuracy == 1
    )
