"""Ordinal regression with a cumulative link."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.base.decision_rule import DecisionRule
from weka_ordinal.common.errors import InputError, check_choice, format_list
from weka_ordinal.common.jit import single_blas_thread
from weka_ordinal.data.column import Direction
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.schema import Order, Schema
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.io.columns import match_labels
from weka_ordinal.measures.directions import DirectionSource
from weka_ordinal.ordinal.cumulative_link.estimates import ErrorType
from weka_ordinal.ordinal.cumulative_link.fitting import InferenceOptions, fit_cumulative_link
from weka_ordinal.ordinal.cumulative_link.predictor import LINKS, LinkName, LinkPredictor
from weka_ordinal.ordinal.cumulative_link.terms import ValueTerm

_TABLES = ("coefficients", "thresholds", "marginal_effects", "brant", "likelihood_ratio")
_MAX_MEDIAN_COUNT = 30  # larger integers are as likely to be a survey's expansion weights
_WEIGHT_TYPE_ERROR = (
    "The standard errors depend on what the weights mean, and these are fractional or too large "
    "to be taken as counts. Give clm weight_type=sampling if they are survey weights, or "
    "weight_type=frequency if each row stands for that many observations."
)


class CumulativeLink(OrdinalEstimator):
    """The model P(y ≤ j) = F(θ_j − x·β) by maximum likelihood, as R's `ordinal::clm` fits it.

    A number enters unchanged, and an ordered level as its index from 0. An unordered column has a
    term for each level but its reference. `predict` returns the median class, which is monotone in
    `directions_`. If the data has groups, the standard errors and the tests are cluster-robust.

    Parameters
    ----------
    link : "logit", "probit" or "cloglog"
        The logit gives the proportional odds model.
    partial : column or list of columns, optional
        These get a separate slope at each class boundary (partial proportional odds).
    brant : bool
        Also run Brant's test of equal slopes, which takes a binary logit for each boundary.
    likelihood_ratio : bool
        Also run a likelihood-ratio test for each column, which takes a fit without that column.
    reference : mapping, optional
        The reference level of unordered columns, by column. The default is the most frequent.
    weight_type : "auto", "frequency" or "sampling"
        A frequency weight counts as copies of its row. Sampling weights are relative, and give
        robust standard errors. "auto" takes small integers as frequencies, and otherwise reports
        no standard errors, unless the data has groups: it then takes them as sampling weights.
    penalty : float
        A ridge of `penalty` / 2 times the squared coefficients of the standardised terms. It keeps
        the estimates finite under separation.
    quantile, costs
        The decision rule of `predict`, as in `MonotoneClassifier`.
    directions : int, sequence, mapping or "auto"
        A column with direction +1 or -1, here or in the dataset, has a coefficient of that sign or
        zero. 0 and "auto", the default for a column that a mapping omits, leave it unconstrained.
    order, class_order
        Levels by column, and the classes, from worst to best.

    Attributes
    ----------
    coef_ : array of shape (terms,)
        β, or with `partial` the slopes at each boundary, of shape (boundaries, terms).
    terms_ : list of str
        The names of the terms. Without missing values or unordered levels they are the columns.
    thresholds_ : array of shape (boundaries,)
        θ, between the classes that occur in training.
    log_likelihood_ : float
    directions_ : int array of shape (columns,)
        The specified direction, or else the sign of the column's coefficient.

    References
    ----------
    McCullagh, P. (1980). Regression models for ordinal data. Journal of the Royal Statistical
    Society B 42, 109-142.

    Peterson, B. and Harrell, F. E. (1990). Partial proportional odds models for ordinal response
    variables. Applied Statistics 39, 205-217.

    Brant, R. (1990). Assessing proportionality in the proportional odds model for ordinal logistic
    regression. Biometrics 46, 1171-1178.

    Examples
    --------
    >>> model = CumulativeLink().fit([[1], [2], [3], [4], [5], [6]], [0, 1, 0, 2, 1, 2])
    >>> model.coef_.round(2), model.thresholds_.round(2), model.predict([[0], [9]])
    (array([1.06]), array([2.51, 4.91]), array([0, 2]))
    """

    predictor_: LinkPredictor
    is_monotone = True
    missing_rule = "A missing value counts as its column's mean, plus a term for being missing."

    def __init__(
        self,
        link: LinkName = "logit",
        *,
        partial: Any = None,
        brant: bool = False,
        likelihood_ratio: bool = False,
        reference: Mapping[Any, Any] | None = None,
        weight_type: Literal["auto", "frequency", "sampling"] = "auto",
        penalty: float = 0.0,
        quantile: float = 0.5,
        costs: Any = None,
        directions: Directions = "auto",
        order: Order | None = None,
        class_order: Sequence[Any] | None = None,
    ) -> None:
        self.link = link
        self.partial = partial
        self.brant = brant
        self.likelihood_ratio = likelihood_ratio
        self.reference = reference
        self.weight_type = weight_type
        self.penalty = penalty
        self.quantile = quantile
        self.costs = costs
        self.directions = directions
        self.order = order
        self.class_order = class_order

    def check_reportable(self, data: TrainingData) -> None:
        if self._get_error_type(data) == "unknown":
            raise InputError(_WEIGHT_TYPE_ERROR)

    def _get_error_type(self, data: TrainingData) -> ErrorType:
        check_choice("weight_type", self.weight_type, ("auto", "frequency", "sampling"))
        if data.groups is not None:
            return "cluster-robust"
        if self.weight_type == "auto" and not _are_counts(data.weights):
            return "unknown"
        return "robust" if self.weight_type == "sampling" else "model-based"

    def _find_reference_levels(self, schema: Schema) -> dict[int, int]:
        """Return the level index of each `reference`, by column index."""
        if not isinstance(self.reference, Mapping | None):
            raise InputError(f"reference must map columns to levels, not {self.reference!r}.")
        references = {}
        for key, level in (self.reference or {}).items():
            column = schema.columns[index := schema.get_column_index(key)]
            if column.ordered or column.levels is None:
                raise InputError(
                    f"reference names '{column.name}', which is not an unordered column."
                )
            references[index] = int(match_labels([level], column.levels)[0])
            if references[index] < 0:
                raise InputError(
                    f"reference gives '{column.name}' the level {level!r}, but its levels are "
                    f"{format_list(column.levels)}."
                )
        return references

    def _fit(self, data: TrainingData) -> None:
        check_choice("link", self.link, LINKS)
        if not (isinstance(self.penalty, Real) and 0 <= self.penalty < np.inf):
            raise InputError(f"penalty must be a number, zero or more, not {self.penalty!r}.")
        decision = DecisionRule.fit(data, self.quantile, self.costs)
        data = data if data.weights.all() else data.take_rows(data.weights > 0)
        schema, error_type = data.criteria.schema, self._get_error_type(data)
        is_inferred = self.weight_type == "auto" and data.groups is not None
        if self.weight_type == "sampling" or (is_inferred and not _are_counts(data.weights)):
            data = replace(data, weights=data.weights / data.weights.mean())
        tests = (False, False) if error_type == "unknown" else (self.brant, self.likelihood_ratio)
        options = InferenceOptions(self._find_reference_levels(schema), error_type, *tests)
        specified = [None if d == "auto" else d for d in schema.directions]
        for column, direction in zip(schema.columns, specified, strict=True):
            if not column.ordered and (direction or (direction is None and column.is_plain_text)):
                raise column.make_missing_order_error()
        signs = np.array([direction or 0 for direction in specified], dtype=np.intp)
        keys = [] if self.partial is None else np.ravel(np.array(self.partial, dtype=object))
        partial = np.isin(np.arange(len(signs)), [schema.get_column_index(key) for key in keys])
        with single_blas_thread:
            predictor = fit_cumulative_link(
                data, decision, self.link, signs, partial, self.penalty, options
            )
        self.predictor_, self.directions_ = predictor, signs
        self.coef_ = predictor.slopes.copy() if partial.any() else predictor.slopes[:1].flatten()
        self.terms_ = [term.format_name(schema) for term in predictor.terms]
        self.thresholds_ = predictor.thresholds.copy()
        self.log_likelihood_ = predictor.estimates.log_likelihood
        for term, slopes in zip(predictor.terms, predictor.slopes.T, strict=True):
            if isinstance(term, ValueTerm) and specified[term.column] is None:
                signs[term.column] = 1 if (slopes >= 0).all() else -int((slopes <= 0).all())
        sources = map(_make_direction_source, schema.names, signs.tolist(), specified, strict=False)
        self.direction_sources_ = tuple(sources)

    def summary(self) -> str:
        """Return the estimates as text: standard errors, intervals, odds ratios, marginal effects.

        Returns
        -------
        str
            It ends in any tests that were run. `table` gives the same figures as numbers.
        """
        self._check_has_errors()
        return self._format_summary()

    def table(self, name: str = "coefficients") -> pd.DataFrame:
        """Return one table of the summary, with a row for each term.

        Parameters
        ----------
        name : "coefficients", "thresholds", "marginal_effects", "brant" or "likelihood_ratio"

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> model = CumulativeLink().fit([[1], [2], [3], [4], [5], [6]], [0, 1, 0, 2, 1, 2])
        >>> model.table().loc["x0", ["se", "odds_ratio"]].astype(float).round(2).tolist()
        [0.66, 2.89]
        """
        self._check_has_errors()
        check_choice("table", name, _TABLES)
        records = self.predictor_.get_json_fields(self.schema_, self.class_order_.tolist())[name]
        if records is None:
            count = 3 if name == "brant" else 2
            raise InputError(f"This table needs a fit with {name}=True on {count} classes or more.")
        if name == "marginal_effects":
            return pd.DataFrame.from_dict(records, orient="index").rename_axis("term")
        return pd.DataFrame(records or {"term": []}).set_index("term")

    def _check_has_errors(self) -> None:
        check_is_fitted(self, "predictor_")
        if self.predictor_.estimates.error_type == "unknown":
            raise InputError(_WEIGHT_TYPE_ERROR)


def _are_counts(weights: np.ndarray) -> bool:
    if (weights == 1).all():
        return True
    return not (weights % 1).any() and bool(np.median(weights[weights > 0]) <= _MAX_MEDIAN_COUNT)


def _make_direction_source(name: str, sign: int, specified: Direction | None) -> DirectionSource:
    if specified == sign:
        return DirectionSource(name, sign, "stated")
    if not sign:
        return DirectionSource(name, 0, "free")
    return DirectionSource(name, sign, "learnt", "the sign of its coefficient")
