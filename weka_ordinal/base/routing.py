"""Passing weights, groups and times to an external estimator, by metadata routing."""

from typing import Any, Self

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from weka_ordinal.base.estimator import Learner
from weka_ordinal.base.inner_cv import set_inner_splits
from weka_ordinal.base.tags import (
    find_final_estimator,
    get_ensemble_members,
    get_grid_estimators,
    is_regressor,
    is_search,
    is_stacking,
    list_all_estimators,
    list_nested_estimators,
)
from weka_ordinal.common.serializable import iter_objects
from weka_ordinal.data.training_data import TrainingData

_SPLIT_METADATA = ("groups", "time")


class _MetadataPassthrough(TransformerMixin, BaseEstimator):
    """A temporary identity step that makes a Pipeline accept `groups` and `time`."""

    def fit(self, X: Any, y: Any = None, groups: Any = None, time: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return X


class _MetadataFilter(BaseEstimator):
    """A temporary proxy of stacking's final estimator, which gets unrequested metadata too."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, **metadata: Any) -> Self:
        names = {name for name in metadata if has_fit_parameter(self.estimator, name)}
        if get_config()["enable_metadata_routing"] and "sample_weight" in metadata:
            names |= get_routing_for_object(self.estimator).consumes("fit", ["sample_weight"])
        self.estimator.fit(X, y, **{name: metadata[name] for name in names})
        return self

    def set_params(self, **params: Any) -> Self:
        self.estimator.set_params(**params)
        return self

    def __getattr__(self, name: str) -> Any:
        if name not in ("predict", "predict_proba", "decision_function", "classes_"):
            raise AttributeError(name)
        return getattr(self.estimator, name)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)


def supports_sample_weight(estimator: Any) -> bool:
    """Return whether weights reach the final estimator, with its members or its base."""
    final = find_final_estimator(estimator)[0]
    if members := get_ensemble_members(final):
        return all(member == "drop" or supports_sample_weight(member) for _, member in members)
    base = getattr(final, "estimator", None) if isinstance(final, Learner) else None
    return has_fit_parameter(final, "sample_weight") and (
        not hasattr(base, "fit") or supports_sample_weight(base)
    )


def fit_with_metadata(estimator: Any, X: Any, y: np.ndarray, data: TrainingData) -> None:
    """Fit in place with the weights, groups and times of `data`, with routing enabled or not.

    Nested learners do not check their assumptions: the caller has checked or reports them.
    """
    final, prefix = find_final_estimator(estimator)
    members = [member for _, member in get_ensemble_members(final) if member != "drop"]
    metadata = {name: a for name in _SPLIT_METADATA if (a := getattr(data, name)) is not None}
    if (members or has_fit_parameter(final, "sample_weight")) and (data.weights != 1).any():
        metadata["sample_weight"] = data.weights
    for part in list_all_estimators(estimator):
        if isinstance(part, Learner):
            part._checks_assumptions = False
        elif metadata and is_stacking(part):
            part.final_estimator = _MetadataFilter(_get_final_estimator(part))
    if metadata.keys() & _SPLIT_METADATA:
        set_inner_splits(estimator, X, data)
    direct = {prefix + name: a for name, a in metadata.items() if has_fit_parameter(final, name)}
    is_enabled = get_config()["enable_metadata_routing"]
    routed = _request_metadata(estimator, metadata) if metadata else None
    # Routing also changes how bagging samples rows, so it is not enabled without need.
    if routed is not None and (is_enabled or final is not estimator or routed.keys() - direct):
        with config_context(enable_metadata_routing=is_enabled or bool(routed)):
            estimator.fit(X, y, **routed)
    else:
        takes_weights = members and all(has_fit_parameter(m, "sample_weight") for m in members)
        if takes_weights and "sample_weight" in metadata:
            direct[f"{prefix}sample_weight"] = data.weights
        with config_context(enable_metadata_routing=is_enabled and not direct):
            estimator.fit(X, y, **direct)
    _remove_routing_state(estimator)


def _get_final_estimator(stacking: Any) -> Any:
    """Return the final estimator of `stacking`, or scikit-learn's default for it."""
    from sklearn.linear_model import LogisticRegression, RidgeCV

    if stacking.final_estimator is not None:
        return stacking.final_estimator
    return RidgeCV() if is_regressor(stacking) else LogisticRegression()


def _request_metadata(estimator: Any, metadata: dict[str, Any]) -> dict[str, Any] | None:
    """Request weights for predictors but not for preprocessing steps, and the rest for all.

    Return the metadata that can be routed, or None if a part, such as AdaBoost, has no routing.
    """
    candidates = get_grid_estimators(estimator)
    searches_pipeline = is_search(estimator) and hasattr(estimator.estimator, "steps")
    if searches_pipeline and candidates and metadata.keys() & _SPLIT_METADATA:
        # The pipeline must accept groups and times, whichever candidates become its steps.
        pipeline = estimator.estimator
        pipeline.steps = [("_metadata", _MetadataPassthrough()), *pipeline.steps]
    nested = list_all_estimators(estimator)
    if not all(isinstance(part, BaseEstimator) for part in nested if hasattr(part, "fit")):
        return None
    steps = [step for part in nested for _, step in getattr(part, "steps", [])[:-1]]
    steps = [step for step in steps if hasattr(step, "fit")]
    preprocessing = {id(part) for step in steps for part in list_nested_estimators(step)}
    with config_context(enable_metadata_routing=True, enable_metadata_auto_requests=False):
        for part in nested:
            is_weighted = hasattr(part, "predict") and id(part) not in preprocessing
            _set_default_requests(part, sample_weight=is_weighted, groups=True, time=True)
        try:
            names = get_routing_for_object(estimator).consumes("fit", metadata)
        except NotImplementedError:
            return None
        # A candidate replaces a consumer of the metadata, and would get it without a request.
        for candidate in [] if searches_pipeline else candidates:
            if hasattr(candidate, "predict"):
                consumed = get_routing_for_object(candidate).consumes("fit", _SPLIT_METADATA)
                names -= {*_SPLIT_METADATA} - consumed
    return {name: metadata[name] for name in names}


def _set_default_requests(estimator: Any, **defaults: bool) -> None:
    """Set each request of `fit` and `score` that the user has not set to True or False."""
    if not (names := [name for name in defaults if has_fit_parameter(estimator, name)]):
        return
    requests = BaseEstimator.get_metadata_routing(estimator)  # without those of its children
    for name in names:
        if not isinstance(requests.fit.requests.get(name, False), bool):
            estimator.set_fit_request(**{name: defaults[name]})
    if requests.score.requests.get("sample_weight", False) is None:
        estimator.set_score_request(sample_weight=True)


def _remove_routing_state(estimator: Any) -> None:
    """Delete the temporary parts, and the requests, whose reference cycles skops cannot save."""
    for state in (part.__dict__ for part in iter_objects(estimator)):
        state.pop("_metadata_request", None)
        state.pop("_checks_assumptions", None)
        state |= {k: v.estimator for k, v in state.items() if isinstance(v, _MetadataFilter)}
        if isinstance(steps := state.get("steps"), list):
            steps[:] = [step for step in steps if not isinstance(step[1], _MetadataPassthrough)]
