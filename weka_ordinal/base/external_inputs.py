"""Converting encoded rows and their directions to the input of an external estimator."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from weka_ordinal.base.tags import (
    find_final_estimator,
    get_ensemble_members,
    get_grid_estimators,
    is_search,
    list_nested_estimators,
    uses_library,
)
from weka_ordinal.data.column import Column
from weka_ordinal.data.directions import attach_directions
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.measures.directions import resolve_directions

_CONSTRAINT_PARAMS = ("monotone_constraints", "monotonic_cst")
_RESERVED_CHARACTERS = re.compile(r'[][{}<",:\r\n]')


def to_estimator_input(estimator: Any, criteria: EncodedRows) -> Any:
    """Return the rows as labels for an estimator that preserves their order, else as numbers."""
    if all(map(_reads_labels, _get_first_estimators(estimator))):
        return criteria.to_frame(with_codes=reads_missing_codes(estimator))
    codes = pd.DataFrame(criteria.values, columns=criteria.schema.names)
    if unordered := [column.name for column in criteria.schema.columns if not column.ordered]:
        # Codes would impose an alphabetical order on these levels.
        indicators = pd.get_dummies(criteria.to_frame()[unordered], prefix_sep="=", dtype=float)
        codes = codes.drop(columns=unordered).join(indicators)
    return codes if criteria.schema.has_names else codes.to_numpy()


def disable_lightgbm_logging(estimator: Any) -> None:
    """Default to `verbose=-1`, since LightGBM's log would corrupt JSON on standard output."""
    for part in list_nested_estimators(estimator):
        is_lightgbm = type(part).__module__.startswith("lightgbm.")
        if is_lightgbm and not part.get_params().keys() & {"verbose", "verbosity"}:
            part.set_params(verbose=-1)


def escape_name(name: str) -> str:
    return quote(name, safe="=")


def prepare_escaped_names(estimator: Any, schema: Schema) -> bool:
    """Return whether a boosting library needs escaped names. If so, escape those in parameters.

    LightGBM and XGBoost reject some characters, and LightGBM reads a space as an underscore.
    """
    if not (schema.has_names and uses_library(estimator, "lightgbm", "xgboost")):
        return False
    if any(hasattr(first, "transformers") for first in _get_first_estimators(estimator)):
        return False  # it selects columns by name
    names = [name for column in schema.columns for name in _list_input_names(column)]
    has_collision = len({name.replace(" ", "_") for name in names}) < len(names)
    if not (has_collision or any(map(_RESERVED_CHARACTERS.search, names))):
        return False
    escaped = {name: escape_name(name) for name in (*names, *schema.names)}
    for name, value in estimator.get_params().items():
        is_by_column = name.rpartition("__")[2] in (*_CONSTRAINT_PARAMS, "directions", "order")
        if is_by_column and isinstance(value, Mapping):
            estimator.set_params(**{name: {escaped.get(k, k): v for k, v in value.items()}})
    return True


def _list_input_names(column: Column) -> list[str]:
    """Return the name of an ordered column, or the names of an unordered one's indicators."""
    return [column.name] if column.ordered else [f"{column.name}={x}" for x in column.levels or ()]


def pass_directions(estimator: Any, data: TrainingData) -> np.ndarray:
    """Pass the specified directions to `estimator`. Return -1 for each column to negate, else 1.

    If the final estimator has the parameter `directions`, it gets them by column name. Any other
    gets columns in which higher is better, except those that it already constrains to decrease.
    """
    schema, flips = data.criteria.schema, np.ones(len(data.criteria.schema.columns), np.intp)
    specified = {c.name: c.direction for c in schema.columns if c.direction is not None}
    if not specified:
        return flips
    parameters = estimator.get_params()
    direction_params = {k: v for k, v in parameters.items() if k.split("__")[-1] == "directions"}
    if _needs_flips(estimator, direction_params):
        directions = [(c.direction or 0) if c.ordered else 0 for c in schema.columns]
        criteria = attach_directions(data.criteria, directions)
        flips[resolve_directions(criteria, data.y, data.weights) < 0] = -1
        ordered = [c.name for c in schema.columns if c.ordered]
        for name, value in parameters.items():
            if name.rpartition("__")[2] in _CONSTRAINT_PARAMS and value is not None:
                flips[_get_decreasing_mask(value, ordered, schema.names)] = 1
        specified |= {name: 1 for name, flip in zip(schema.names, flips, strict=True) if flip < 0}
        if _loses_names(estimator) and 0 not in specified.values():
            specified = {}
    if not all(map(_reads_labels, _get_first_estimators(estimator))):
        for column in (c for c in schema.columns if not c.ordered and c.name in specified):
            specified |= dict.fromkeys(_list_input_names(column), specified[column.name])
            del specified[column.name]
    for name, value in direction_params.items():
        if specified and (value is None or isinstance(value, str | Mapping)):
            value = {"*": value} if isinstance(value, str) else value or {}
            estimator.set_params(**{name: {**specified, **value}})
    for part in list_nested_estimators(estimator):
        if direction_params and hasattr(part, "steps"):
            part.set_output(transform="pandas")  # so that column names reach the last step
    return flips


def _needs_flips(estimator: Any, direction_params: Mapping[str, Any]) -> bool:
    """Return whether an estimator without the parameter `directions` may make the predictions.

    Directions set on a nested estimator refer to the original columns, so they rule out negation.
    """
    if any(v is not None and not isinstance(v, str) for v in direction_params.values()):
        return False
    has_predictors = any(hasattr(part, "predict") for part in get_grid_estimators(estimator))
    return has_predictors or not hasattr(find_final_estimator(estimator)[0], "directions")


def _loses_names(estimator: Any) -> bool:
    """Return whether bagging or boosting is involved, which pass bare arrays to their members."""
    nested = list_nested_estimators(estimator)
    return any(hasattr(part, "n_estimators") and hasattr(part, "estimator") for part in nested)


def _get_decreasing_mask(constraints: Any, ordered: list[str], names: list[str]) -> np.ndarray:
    """Return the mask of the columns that a boosting library's `constraints` make decreasing."""
    if isinstance(constraints, str):
        constraints = [int(sign) for sign in constraints.strip("()[] ").split(",") if sign]
    if not isinstance(constraints, Mapping):
        constraints = dict(zip(ordered, constraints, strict=False))
    return np.array([constraints.get(name, 0) < 0 for name in names])


def reads_missing_codes(estimator: Any) -> bool:
    """Return whether X reaches only this package's estimators, which recognize missing codes."""
    return all(getattr(first, "reads_labels", False) for first in _get_first_estimators(estimator))


def _get_first_estimators(estimator: Any) -> list[Any]:
    """Return the estimators inside pipelines, searches and ensembles that receive X unchanged."""
    if hasattr(estimator, "steps"):
        return _get_first_estimators(estimator.steps[0][1])
    if is_search(estimator):
        return _get_first_estimators(estimator.estimator)
    members = get_ensemble_members(estimator)
    return [first for _, m in members for first in _get_first_estimators(m)] or [estimator]


def _reads_labels(estimator: Any) -> bool:
    """Return whether `estimator` expects the user's labels and preserves their order."""
    lists_levels = isinstance(getattr(estimator, "categories", None), list)
    by_column = hasattr(estimator, "transformers")
    return lists_levels or by_column or getattr(estimator, "reads_labels", False)
