"""Statistical evidence on each column's direction and on the order of the classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from weka_ordinal.common.errors import format_list, format_option
from weka_ordinal.common.messages import Message
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.measures.screening import may_contradict
from weka_ordinal.measures.trends import CLEAR_EVIDENCE_Z, Trends

Verdict = Literal["rises", "falls", "rises and falls", "unclear", "no order"]

# On many rows even a negligible effect is significant, so an effect must also be this large.
_MIN_CORRELATION = 0.1
_MIN_VARIANCE = 0.01
# Fewer comparable pairs than this can neither confirm nor refute the regression.
_MIN_PAIRS = 100
_MIN_FIT_CHECK_ROWS, _FEW_ROWS, _MAX_FIT_CHECK_ROWS = 50, 200, 1000
_MIN_VIOLATING_FRACTION = 0.01
# A learner that infers its directions tolerates a slightly wrong class order.
_MIN_ORDER_GAIN = 0.1


@dataclass(frozen=True)
class ColumnEvidence:
    """One column's rank correlation with the class, alone and with the other columns held fixed.

    `z` is the z-score of `partial`, and `direction` is what "auto" selects in the measures.
    The statistics are NaN for an unordered column.
    """

    name: str
    marginal: float
    partial: float
    z: float
    verdict: Verdict
    direction: int


def compute_column_evidence(data: Dataset) -> list[ColumnEvidence]:
    """Return the evidence on each column, ignoring the specified directions."""
    criteria = data.encoded
    trends = Trends.from_sample(criteria, data.y, data.weights)
    effects = trends.effects
    values = np.array([effects.marginal, effects.partial, effects.compute_z(effects.partial)])
    values[:, ~trends.ordered] = np.nan
    marginal, partial, z = values.tolist()
    signs = (trends.estimate_signs() * trends.ordered).tolist()
    return [
        ColumnEvidence(name, marginal[j], partial[j], z[j], _classify_trend(trends, j), signs[j])
        for j, name in enumerate(criteria.schema.names)
    ]


def find_direction_warnings(data: Dataset, criteria: EncodedRows | None = None) -> list[str]:
    """Return warnings on clear evidence against the default direction of +1; usually none.

    A specified direction, including "auto", suppresses the warning for its column. Specifying all
    of them suppresses every warning. `criteria` is `data.encoded`, if the caller already has it.
    """
    criteria = data.encoded if criteria is None else criteria
    if not _list_default_columns(criteria.schema):
        return []
    trends = Trends.from_sample(criteria, data.y, data.weights)
    warnings = _check_directions(trends, criteria.schema, data.target, data.classes)
    if warning := _check_class_order(trends, criteria.schema, data.target, data.classes):
        hint = Message(
            t"List the classes from worst to best with {format_option('class_order')}, or keep "
            t"their order by specifying every direction, as in "
            t"{format_option('directions', 'auto')}."
        )
        warnings.insert(0, Message(t"{warning} {hint}"))
    return warnings


def find_fit_contradictions(data: TrainingData, checks_class_order: bool) -> list[str]:
    """Return the contradictions that stop an estimator's `fit`, from a small sample of `data`.

    These are the warnings of `find_direction_warnings`, except that `checks_class_order` decides
    whether the class order is checked.
    """
    schema, classes = data.criteria.schema, data.target_type.names
    has_defaults = bool(_list_default_columns(schema))
    checks_class_order &= len(classes) > 2
    if not (has_defaults or checks_class_order):
        return []
    rows = np.flatnonzero((data.weights > 0) & (data.y >= 0))
    if len(rows) < _MIN_FIT_CHECK_ROWS:
        return []
    if len(rows) > _MAX_FIT_CHECK_ROWS:
        rows = np.random.default_rng(0).choice(rows, _MAX_FIT_CHECK_ROWS, replace=False)
    data = data if len(rows) == len(data) else data.take_rows(rows)
    if not may_contradict(data, _list_default_columns(schema)):
        return []
    trends = Trends(data.criteria, data.y, data.weights)
    messages = _check_directions(trends, schema, "y", classes)
    min_gain = _MIN_VARIANCE if has_defaults else _MIN_ORDER_GAIN
    if checks_class_order and (text := _check_class_order(trends, schema, "y", classes, min_gain)):
        option = format_option("class_order", list(classes))
        return [
            Message(
                t"{text} scikit-learn's ensembles sort text labels alphabetically, so pass them "
                t"integer codes such as data.y. To keep this order, specify {option}."
            )
        ]
    if messages and len(rows) < _FEW_ROWS:  # a slope alone is weak evidence, so violations decide
        signs = np.array([d if d in (-1, 0) else 1 for d in schema.directions])
        violating, comparable = trends.count_pairs(signs, trends.class_order)
        if comparable >= _MIN_PAIRS and violating < _MIN_VIOLATING_FRACTION * comparable:
            return []
    return messages


def _list_default_columns(schema: Schema) -> list[int]:
    """Return the indices of the ordered columns that have no specified direction."""
    return [j for j, c in enumerate(schema.columns) if c.ordered and c.direction is None]


def _check_directions(
    trends: Trends, schema: Schema, target: str, classes: Sequence[Any]
) -> list[str]:
    names, warnings = schema.names, []
    verdicts = {j: _classify_trend(trends, j) for j in _list_default_columns(schema)}
    if decreasing := [names[j] for j, verdict in verdicts.items() if verdict == "falls"]:
        warnings.append(_format_reversal_warning(trends, decreasing, target, classes[0]))
    unordered = [names[j] for j, verdict in verdicts.items() if verdict == "rises and falls"]
    if unordered and not _has_no_violations(trends, np.ones(len(names))):
        warning = Message(
            t"{_format_subject(unordered)} unordered: the class both rises and falls along the "
            t"values. List the levels from worst to best with {format_option('order')}, or specify "
            t"a direction, as in {format_option('directions', {unordered[0]: 0})}."
        )
        warnings.append(warning)
    return warnings


def _classify_trend(trends: Trends, column: int) -> Verdict:
    if not trends.ordered[column]:
        return "no order"
    if is_non_monotonic(trends, column):
        return "rises and falls"
    z = trends.effects.compute_z(trends.effects.partial[column])
    is_declared = z > 0 and trends.has_declared_order[column]
    if abs(z) > CLEAR_EVIDENCE_Z and (is_declared or _is_slope_confirmed(trends, column)):
        return "rises" if z > 0 else "falls"
    return "unclear"


def is_non_monotonic(trends: Trends, column: int) -> bool:
    """Return whether the class clearly both increases and decreases along `column`.

    Dependent columns can produce the same pattern, so data without violations overrides it.
    """
    if not trends.has_non_monotonic_effect(column, _MIN_VARIANCE, CLEAR_EVIDENCE_Z):
        return False
    estimated = trends.estimate_signs()
    candidates = estimated, np.where(trends.has_declared_order, 1, estimated)
    return not any(_has_no_violations(trends, signs) for signs in candidates)


def _has_no_violations(trends: Trends, signs: np.ndarray) -> bool:
    violating, comparable = trends.count_pairs(signs, trends.class_order)
    return not violating and comparable >= _MIN_PAIRS


def _is_slope_confirmed(trends: Trends, column: int) -> bool:
    """A slope may only compensate for the linear model's bias, so it needs a second test."""
    partial, marginal = trends.effects.partial[column], trends.effects.marginal[column]
    is_large = abs(partial) > _MIN_CORRELATION or abs(marginal) > 3 * _MIN_CORRELATION
    if is_large and partial * marginal > 0:
        return True
    opposite, estimated = trends.estimate_signs(), trends.estimate_signs()
    opposite[column] *= -1
    before = trends.count_pairs(opposite, trends.class_order)
    after = trends.count_pairs(estimated, trends.class_order)
    if min(before[1], after[1]) < _MIN_PAIRS:
        return bool(abs(partial) > 3 * _MIN_CORRELATION)
    return _has_fewer_violations(before, after)


def _has_fewer_violations(before: tuple[int, int], after: tuple[int, int]) -> bool:
    """Return whether the fraction of violating pairs drops by more than a quarter."""
    return after[0] * before[1] < 0.75 * before[0] * after[1]


def _check_class_order(
    trends: Trends,
    schema: Schema,
    target: str,
    classes: Sequence[Any],
    min_gain: float = _MIN_VARIANCE,
) -> str | None:
    order = trends.estimate_class_order()
    if (np.diff(order) > 0).all():
        return None
    declared, other = trends.effects, trends.compute_effects(order)
    chance_z = np.sqrt(len(trends.ordered)) + np.sqrt(len(order)) + CLEAR_EVIDENCE_Z
    chance_gain = chance_z**2 / other.degrees_of_freedom
    gain = other.explained - declared.explained
    if gain < max(min_gain, chance_gain * (1 - declared.explained)):
        return None
    before = trends.count_pairs(trends.estimate_signs(), trends.class_order)
    after = trends.count_pairs(trends.estimate_signs(other), order)
    if min(before[1], after[1]) >= _MIN_PAIRS and not _has_fewer_violations(before, after):
        return None
    is_decreasing = (other.compute_z(other.partial) < -CLEAR_EVIDENCE_Z) & trends.ordered
    names = [schema.names[j] for j in np.flatnonzero(is_decreasing)]
    reversal = f" {_format_subject(names)} reversed against that order." if names else ""
    return Message(
        t"The class '{target}' looks out of order. It is read as {format_list(classes)}, "
        t"but the columns fit {format_list(classes[k] for k in order)} (or its reverse) far "
        t"better.{reversal}"
    )


def _format_reversal_warning(
    trends: Trends, decreasing: list[str], target: str, lowest: Any
) -> str:
    example = format_option("directions", dict.fromkeys(decreasing[:5], -1))
    warning = Message(
        t"{_format_subject(decreasing)} reversed: with the other columns held fixed, higher values "
        t"go with a lower class. Specify the direction, as in {example}, or use "
        t"{format_option('directions', 'auto')}."
    )
    if (trends.effects.compute_z(trends.effects.partial)[trends.ordered] > CLEAR_EVIDENCE_Z).any():
        return warning
    class_order = format_option("class_order")
    return Message(
        t"{warning} No column is clearly increasing, so it may be the class '{target}' that "
        t"is reversed: its lowest is '{lowest}'. If so, use {class_order}."
    )


def _format_subject(names: list[str]) -> str:
    quoted = format_list(f"'{name}'" for name in names)
    return f"Column {quoted} looks" if len(names) == 1 else f"Columns {quoted} look"
