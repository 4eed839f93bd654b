"""The probability columns of a prediction, for classes and for rankings."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import weka_ordinal as wo

LABELS, WORTHS = list("abc"), np.array([0.5, 0.3, 0.2])


@pytest.fixture(scope="module")
def rankings():
    """Each ranking occurs at its exact Plackett-Luce frequency, at both values of x."""
    rows = []
    for first, second, third in permutations(range(3)):
        count = round(280 * WORTHS[first] * WORTHS[second] / (1 - WORTHS[first]))
        rows += [[x, *np.argsort([first, second, third]) + 1] for x in (0.5, 1.5)] * count
    return wo.load_rankings(pd.DataFrame(rows, columns=["x", *LABELS]), labels=LABELS)


@pytest.mark.parametrize("is_fitted", [False, True])
def test_probability_of_being_first_is_the_plackett_luce_worth(is_fitted, rankings):
    ranker = wo.PlackettLuceRanker()
    if is_fitted:
        ranker.fit(rankings.X.to_numpy(), rankings.y)
    frame = wo.predict(rankings, {"x": 0.5}, ranker, probabilities=True).frame
    actual = [frame[f"probability_first_{label}"].item() for label in LABELS]
    assert actual == pytest.approx(WORTHS, abs=0.005)


def test_ranker_without_pairwise_probabilities_is_rejected(rankings):
    model = wo.fit(rankings, KNeighborsRegressor())
    by_position = KNeighborsClassifier().fit(rankings.X, rankings.y)
    for call in (
        lambda: model.predict_proba({"x": 0.5}),
        lambda: model.predictions({"x": 0.5}, probabilities=True).frame,
        lambda: wo.predict(rankings, {"x": 0.5}, by_position, probabilities=True).frame,
    ):
        with pytest.raises(wo.InputError, match="gives no pairwise probabilities"):
            call()


def test_summary_lists_the_labels_of_a_ranker_once(rankings):
    assert wo.fit(rankings, "plackett-luce").record.build_overview()["Target"] == "a, b, c"


def test_json_holds_the_requested_probabilities(credit_model, credit_new, invoke):
    credit_model.save("model.wo")
    fields = json.loads(invoke(f"predict model.wo {credit_new} --probabilities --json"))
    actual = np.array([fields[f"probability_{label}"] for label in credit_model.classes], float)
    np.testing.assert_allclose(actual.T, credit_model.predict_proba(credit_new), atol=1e-6)


def test_fitted_learner_without_probabilities_gets_no_score_that_needs_them():
    data = wo.load("esl")
    for learner, expected in (wo.OLM(), False), (wo.OSDL(), True):
        scores = wo.predict(data, data, learner.fit(data.X.to_numpy(), data.y)).scores
        assert ("rps" in scores) == expected
