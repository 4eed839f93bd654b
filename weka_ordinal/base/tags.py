"""Introspection of estimators: their scikit-learn tags, and the estimators nested in them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import Tags, get_tags


@dataclass(slots=True)
class LearnerTags(Tags):
    """`monotone` guarantees that a dominating row never gets a worse class."""

    monotone: bool = False
    target: str | None = None  # "classes", "rankings" or "numbers"


def is_monotone(estimator: Any) -> bool:
    return bool(getattr(_get_optional_tags(estimator), "monotone", False))


def is_regressor(estimator: Any) -> bool:
    return get_estimator_type(estimator) == "regressor"


def get_estimator_type(estimator: Any) -> str | None:
    return getattr(_get_optional_tags(estimator), "estimator_type", None)


def get_target_name(estimator: Any) -> str | None:
    """Return the noun of the target type that `estimator` predicts, or None if it may be any."""
    tags = _get_optional_tags(find_final_estimator(estimator)[0])
    is_classifier = getattr(tags, "estimator_type", None) == "classifier"
    return getattr(tags, "target", "classes" if is_classifier else None)


def find_final_estimator(estimator: Any) -> tuple[Any, str]:
    """Return the predictor inside pipelines and searches, and the prefix of its fit parameters."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        final, prefix = find_final_estimator(last)
        return final, f"{name}__{prefix}"
    return find_final_estimator(estimator.estimator) if is_search(estimator) else (estimator, "")


def is_search(estimator: Any) -> bool:
    return hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")


def list_nested_estimators(estimator: Any) -> list[Any]:
    """Return `estimator` and all estimators nested in it."""
    return [estimator, *(p for p in estimator.get_params().values() if hasattr(p, "get_params"))]


def get_ensemble_members(estimator: Any) -> list[tuple[str, Any]]:
    """Return the named estimators of a voting or stacking ensemble."""
    members = getattr(estimator, "estimators", None)
    return members if isinstance(members, list) else []


def is_stacking(estimator: Any) -> bool:
    return hasattr(estimator, "final_estimator") and bool(get_ensemble_members(estimator))


def list_all_estimators(estimator: Any) -> list[Any]:
    """Return `estimator`, the estimators nested in it, and those that its searches try."""
    roots = estimator, *get_grid_estimators(estimator)
    return [part for root in roots for part in list_nested_estimators(root)]


def uses_library(estimator: Any, *packages: str) -> bool:
    """Return whether any part of `estimator` derives from a class of one of the `packages`."""
    classes = {cls for part in list_all_estimators(estimator) for cls in type(part).__mro__}
    return any(cls.__module__.partition(".")[0] in packages for cls in classes)


def get_grid_estimators(estimator: Any) -> list[Any]:
    """Return the estimators that any nested search lists as values of a parameter."""
    values = []
    for search in filter(is_search, list_nested_estimators(estimator)):
        grids = getattr(search, "param_grid", getattr(search, "param_distributions", []))
        for grid in [grids] if isinstance(grids, Mapping) else grids:
            values += [value for axis in grid.values() if np.iterable(axis) for value in axis]
    return [value for value in values if hasattr(value, "fit")]


def _get_optional_tags(estimator: Any) -> Tags | None:
    return get_tags(estimator) if hasattr(estimator, "__sklearn_tags__") else None
