"""A fit encodes each column of its table once."""

from collections import Counter

import pytest
from sklearn.tree import DecisionTreeClassifier

import weka_ordinal as wo
from weka_ordinal.data.column import Column


@pytest.fixture
def encode_counts(monkeypatch):
    """The number of calls of `Column.encode_values`, by column name."""
    counts, encode = Counter(), Column.encode_values

    def encode_and_count(column, cells):
        counts[column.name] += 1
        return encode(column, cells)

    monkeypatch.setattr(Column, "encode_values", encode_and_count)
    return counts


@pytest.mark.parametrize(
    ("dataset", "learner", "coverage"),
    [
        ("car", "osdl", None),
        ("esl", "osdl", 0.9),
        ("esl", "monotone", None),
        ("esl", "clm", None),
        ("esl", DecisionTreeClassifier(), None),
        ("iris", "pairwise", None),
    ],
)
def test_fit_encodes_each_column_once(dataset, learner, coverage, encode_counts):
    names = wo.fit(dataset, learner, coverage=coverage).record.schema.names
    assert [encode_counts[name] for name in names] == [1] * len(names)


@pytest.mark.parametrize(("options", "expected"), [("", 7), ("random_state=0", 0)])
def test_seed_yields_to_a_random_state_in_the_specification(options, expected):
    data = wo.make_monotone(60, 2, n_classes=2, random_state=0)
    assert wo.fit(data, f"monotone {options}", seed=7).estimator.random_state == expected
