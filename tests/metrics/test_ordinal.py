"""The ordinal metrics and scorers against SciPy, scikit-learn and their definitions."""

import numpy as np
import pytest
from scipy import stats
from sklearn import config_context
from sklearn.linear_model import LinearRegression
from sklearn.metrics import cohen_kappa_score, get_scorer, recall_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import weka_ordinal as wo
from weka_ordinal.metrics import ordinal

PROBABILITY_SCORES = {"rps", "roc_area", "prc_area"}


@pytest.mark.parametrize("seed", range(5))
def test_metrics_equal_their_definitions_on_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice([0, 1, 3, 4], 60)
    predicted, counts = (y + rng.integers(-1, 2, 60)).clip(0, 4), rng.integers(1, 4, 60)
    confusion = ordinal.compute_confusion_matrix(y, predicted, 5, counts)
    y, predicted = y.repeat(counts), predicted.repeat(counts)
    recalls = recall_score(y, predicted, labels=np.unique(y), average=None)
    expected = {
        ordinal.compute_max_mae: max(abs(predicted[y == k] - k).mean() for k in set(y)),
        ordinal.compute_min_sensitivity: recalls.min(),
        ordinal.compute_geometric_mean: stats.gmean(recalls),
        ordinal.compute_spearman: stats.spearmanr(y, predicted).statistic,
        ordinal.compute_kendall: stats.kendalltau(y, predicted).statistic,
    }
    assert [metric(confusion) for metric in expected] == pytest.approx(list(expected.values()))


def test_rank_correlations_are_undefined_for_a_constant_prediction():
    confusion = np.array([[3, 0], [2, 0]])
    assert np.isnan([ordinal.compute_spearman(confusion), ordinal.compute_kendall(confusion)]).all()


@pytest.mark.parametrize("labels", ["categorical", "text", "codes"])
def test_scorers_equal_the_scores_of_cross_validate(labels):
    data = wo.load("car")
    y = {"categorical": data.labels, "text": data.labels.astype(str), "codes": data.y}[labels]
    learner = wo.OLM(class_order=data.classes if labels == "text" else None)
    splits = list(wo.WekaKFold(2).split(data.X, data.y))
    pipeline = make_pipeline(wo.OrderEncoder(), learner)
    result = cross_validate(pipeline, data.X, y, cv=splits, scoring=wo.ordinal_scorers)
    expected = wo.cross_validate("olm", data, folds=2).fold_scores
    for key in wo.ordinal_scorers:
        sign, name = -1 if key.startswith("neg_") else 1, key.removeprefix("neg_")
        assert sign * result[f"test_{key}"] == pytest.approx(expected[name].to_numpy())


def test_scorer_takes_the_order_and_weights_for_an_external_search():
    data, scorer = wo.load("car"), wo.ordinal_scorers["quadratic_kappa"]
    X, weights = wo.OrderEncoder().fit_transform(data.X), 1 + np.arange(len(data)) % 3
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [4]}, scoring=scorer, cv=2)
    predicted = search.fit(X, data.labels).predict(X)
    options = {"labels": data.classes, "weights": "quadratic", "sample_weight": weights}
    expected = cohen_kappa_score(data.labels, predicted, **options)
    assert scorer(search, X, data.labels, weights) == pytest.approx(expected)
    with pytest.raises(wo.InputError, match="text with no order"):
        scorer(search, X, data.labels.astype(str))


@pytest.mark.parametrize("has_routing", [False, True])
def test_search_passes_its_weights_to_a_dict_of_scorers(has_routing):
    data, rng = wo.load("esl"), np.random.default_rng(0)
    scoring = {**wo.ordinal_scorers, "expected": "accuracy"}
    with config_context(enable_metadata_routing=has_routing):
        tree = DecisionTreeClassifier()
        if has_routing:
            tree.set_fit_request(sample_weight=True)
            scoring["expected"] = get_scorer("accuracy").set_score_request(sample_weight=True)
        search = GridSearchCV(tree, {"max_depth": [3]}, scoring=scoring, refit=False, cv=KFold(2))
        results = search.fit(data.X, data.y, sample_weight=rng.random(len(data))).cv_results_
    assert results["mean_test_accuracy"] == pytest.approx(results["mean_test_expected"])


def test_scorer_takes_the_order_of_numeric_labels_from_a_fitted_learner():
    car, classes = wo.load("car"), np.array([10, 3, 7, 1])
    data = wo.load(car.X.assign(grade=classes[car.y]), class_order=classes.tolist())
    learner = wo.OLM().fit(data)
    expected = -abs(learner.predict_encoded(data.X).codes - data.y).mean()
    assert expected < 0
    for y in classes[car.y], classes[car.y, None], data.labels.to_frame():
        assert wo.ordinal_scorers["neg_mae"](learner, data.X, y) == pytest.approx(expected)


@pytest.mark.parametrize("learner", ["olm", LinearRegression()])
def test_learner_without_probabilities_gets_no_score_that_needs_them(learner):
    scores = {"top": lambda y, predicted, probabilities: probabilities.max()}
    assert not {*PROBABILITY_SCORES, "top"} & {
        *wo.cross_validate(learner, "esl", 2, scores=scores).scores
    }
    assert {*PROBABILITY_SCORES, "top"} <= {
        *wo.cross_validate("osdl", "esl", 2, scores=scores).scores
    }
