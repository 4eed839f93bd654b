"""Behaviour that CumulativeLink, MonotoneKNN and MonotoneTree share."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import weka_ordinal as wo

LEARNERS = [wo.CumulativeLink(), wo.MonotoneKNN(fuzzy=True), wo.MonotoneTree()]


def get_expected_failures(estimator):
    failures = {
        "check_classifiers_classes": "it gives text labels without their order",
        "check_dtype_object": "a dict in a cell is a ValueError here, not a TypeError",
    }
    if not isinstance(estimator, wo.MonotoneTree):
        failures["check_classifiers_train"] = "it predicts the median class, not the likeliest"
    return failures


@pytest.mark.filterwarnings("ignore::weka_ordinal.common.errors.InputWarning")
@parametrize_with_checks(LEARNERS, expected_failed_checks=get_expected_failures)
def test_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_lower_quantile_predicts_lower_classes(learner):
    data = wo.load("lev")
    median, lower = (
        clone(learner).set_params(quantile=q).fit(data).predict_encoded(data.X) for q in (0.5, 0.2)
    )
    assert (lower.codes == (median.probabilities.cumsum(axis=1) < 0.2 - 1e-9).sum(axis=1)).all()
    assert (lower.codes < median.codes).any()


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_zero_weight_rows_are_ignored(learner):
    data, mask = wo.load("esl"), np.arange(488) % 3 > 0
    weighted = clone(learner).fit(data.X, data.y, mask.astype(float))
    without = clone(learner).set_params(class_order=range(9)).fit(data.X[mask], data.y[mask])
    assert weighted.predict_proba(data.X) == pytest.approx(without.predict_proba(data.X))


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_default_directions_are_learned_for_ordered_columns_only(learner):
    data = wo.load("lev")
    X = data.X.assign(in2=-data.X["in2"], in4=data.X["in4"].astype(str).astype("category"))
    sources = clone(learner).fit(X, data.y).direction_sources_
    actual = [(source.direction, source.origin) for source in sources]
    assert actual == [(1, "learnt"), (-1, "learnt"), (1, "learnt"), (0, "free")]
