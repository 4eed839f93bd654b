"""The ordinal and ranking scores as scikit-learn scorers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import make_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from weka_ordinal.common.errors import InputError, format_list
from weka_ordinal.common.validation import validate_sample_weight
from weka_ordinal.data.frames import convert_column
from weka_ordinal.io.columns import match_labels
from weka_ordinal.metrics import ordinal
from weka_ordinal.metrics.ranking import completeness, correctness, kendall_tau, pair_error, tau_x


@dataclass(frozen=True)
class OrdinalScorer:
    """A scorer that converts labels to class indices, and returns `sign` times a metric.

    scikit-learn's own metrics sort text labels alphabetically, which gives wrong distances.
    """

    metric: Callable[[np.ndarray], float]
    sign: int = 1

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        y = convert_column(y)
        y = pd.DataFrame(y).iloc[:, 0] if np.shape(y)[1:] == (1,) else pd.Series(y)
        classes = _find_class_order(estimator, y)
        labels = pd.Series([*y, *np.ravel(estimator.predict(X))])
        indices, unique = labels.factorize(use_na_sentinel=False)
        codes = match_labels(unique.tolist(), classes)
        if (codes < 0).any():
            raise InputError(
                f"The labels {format_list(unique[codes < 0])} are not among the classes "
                f"{format_list(classes)}. Pass y as an ordered Categorical of all the classes."
            )
        weights = validate_sample_weight(sample_weight, len(y))
        true, predicted = np.split(codes[indices], 2)
        confusion = ordinal.compute_confusion_matrix(true, predicted, len(classes), weights)
        return self.sign * self.metric(confusion)

    def get_metadata_routing(self) -> MetadataRequest:
        """Request `sample_weight` under metadata routing, as scikit-learn's scorers do."""
        request = MetadataRequest(owner=self)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without metadata routing, a search calls this on each entry of a dict of scorers."""
        return True


def _find_class_order(estimator: Any, y: pd.Series) -> list[Any]:
    """Return the classes from worst to best: by `y`'s dtype, the estimator, or numeric value."""
    if isinstance(y.dtype, pd.CategoricalDtype) and y.dtype.ordered:
        return y.dtype.categories.tolist()
    while isinstance(estimator, Pipeline) or hasattr(estimator, "best_estimator_"):
        estimator = estimator[-1] if isinstance(estimator, Pipeline) else estimator.best_estimator_
    order = getattr(estimator, "class_order_", None)
    if not pd.api.types.is_numeric_dtype(np.asarray(y)):
        if order is None:
            raise InputError(
                "The labels in y are text with no order. Pass y as an ordered Categorical, such "
                "as data.labels, or as class codes."
            )
        return order.tolist()
    is_specified = getattr(estimator, "class_order", None) is not None
    if order is not None and (is_specified or (order != np.sort(order)).any()):
        return order.tolist()
    # In numeric order, y may add a class that the training fold lacked.
    return np.union1d(y, getattr(estimator, "classes_", y)).tolist()


ordinal_scorers: dict[str, Callable[..., float]] = {
    "accuracy": OrdinalScorer(ordinal.compute_accuracy),
    "kappa": OrdinalScorer(ordinal.compute_kappa),
    "quadratic_kappa": OrdinalScorer(ordinal.compute_quadratic_kappa),
    "within_one": OrdinalScorer(ordinal.compute_within_one),
    "neg_mae": OrdinalScorer(ordinal.compute_mae, -1),
    "neg_macro_mae": OrdinalScorer(ordinal.compute_macro_mae, -1),
    "neg_max_mae": OrdinalScorer(ordinal.compute_max_mae, -1),
    "min_sensitivity": OrdinalScorer(ordinal.compute_min_sensitivity),
    "geometric_mean": OrdinalScorer(ordinal.compute_geometric_mean),
    "spearman": OrdinalScorer(ordinal.compute_spearman),
    "kendall": OrdinalScorer(ordinal.compute_kendall),
}
"""Values for the `scoring` argument of scikit-learn's searches, which keep the class order."""

ranking_scorers: dict[str, Callable[..., float]] = {
    "tau": make_scorer(kendall_tau),
    "tau_x": make_scorer(tau_x),
    "correctness": make_scorer(correctness),
    "completeness": make_scorer(completeness),
    "neg_pair_error": make_scorer(pair_error, greater_is_better=False),
}
"""Values for the `scoring` argument of scikit-learn's searches: one entry, or the whole dict."""
