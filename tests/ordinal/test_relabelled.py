import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import weka_ordinal as wo


@pytest.mark.parametrize("loss", ["zero-one", "absolute"])
def test_only_the_training_rows_of_a_fold_are_relabelled(loss):
    data, base = wo.make_monotone(200, 3, noise=0.3, random_state=0), KNeighborsClassifier(1)
    result = wo.cross_validate(wo.Relabelled(base, loss=loss), data, folds=4)
    X, expected = data.encoded.values, np.empty_like(data.y)
    for train, test in wo.WekaKFold(4).split(X, data.y):
        repaired = wo.relabel(X[train], data.y[train], loss=loss)
        expected[test] = base.fit(X[train], repaired).predict(X[test])
    assert result.codes.tolist() == expected.tolist()
    assert result.accuracy == (expected == data.y).mean()


def test_relabelling_uses_the_directions_of_the_base():
    model = wo.Relabelled(wo.OSDL(directions=-1)).fit([[1], [2], [3]], [2, 1, 0])
    assert model.changed_.tolist() == []


def test_reports_the_directions_in_which_its_base_is_monotone():
    x = np.linspace(-1, 1.2, 300)
    model = wo.Relabelled(wo.MonotoneClassifier(directions=0), directions=1)
    assert model.fit(x[:, None], (abs(x) > 0.5) * 1).directions_.tolist() == [0]


@pytest.mark.filterwarnings("ignore:The ranges are calibrated on only")
@pytest.mark.parametrize("wrapper", [wo.RangeClassifier, wo.OrdinalClassClassifier])
def test_level_order_of_its_base_survives_a_further_wrapper(wrapper):
    levels, y = ["low", "mid", "high"], np.arange(60) % 3
    X = pd.DataFrame({"quality": np.array(levels)[y], "x": np.arange(60) // 3})
    model = wrapper(wo.Relabelled(wo.OSDL(order={"quality": levels}))).fit(X, y)
    assert model.predict(X).tolist() == y.tolist()
