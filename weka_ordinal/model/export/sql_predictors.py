"""Conversion of each supported predictor to a SQL expression for its class code."""

import math
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sqlglot import exp

from weka_ordinal.algorithms.binning import BinnedFeature, Feature, LevelIndicator
from weka_ordinal.base.decision_rule import DecisionRule
from weka_ordinal.common.errors import InputError
from weka_ordinal.model.export.sql_query import (
    Query,
    Sql,
    SqlColumn,
    make_case,
    make_literal,
    make_lookup,
)
from weka_ordinal.ordinal.cumulative_link.predictor import LINKS, LinkPredictor
from weka_ordinal.ordinal.cumulative_link.terms import LevelTerm, MissingTerm, Term
from weka_ordinal.ordinal.rules.predictor import SimpleScheme, WeightedVote
from weka_ordinal.ordinal.rules.rule_set import RuleSet
from weka_ordinal.ordinal.scorecard.predictor import ColumnPoints, ScorecardPredictor
from weka_ordinal.ordinal.tree.predictor import MonotoneTreePredictor

type Columns = Sequence[SqlColumn]

_MAX_FLOAT_INDEX = 0x7FE0 << 48  # the bits of 2.0 ** 1023
_RELATIONS = {1: exp.GTE, -1: exp.LTE, 0: exp.EQ}


def _convert_index_to_float(index: int) -> float:
    """Map the integers to the floats, in order and without gaps."""
    return math.copysign(struct.unpack("d", struct.pack("q", abs(index)))[0], index)


def _find_lowest_float(predicate: Callable[[float], bool]) -> float:
    """Return the lowest float for which the monotone `predicate` is true."""
    low, high = -_MAX_FLOAT_INDEX, _MAX_FLOAT_INDEX
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if predicate(_convert_index_to_float(middle)) else (middle, high)
    return _convert_index_to_float(high)


def _apply_cutoffs(score: Sql, cutoffs: Sequence[float], decision: DecisionRule) -> Sql:
    """Return the first class whose next cut-off is above `score`."""
    pairs = zip(cutoffs, decision.classes.tolist(), strict=False)
    return make_case([(score < make_literal(x), code) for x, code in pairs], decision.classes[-1])


def _find_cutoffs(decision: DecisionRule, exceedance: Callable[[float], np.ndarray]) -> list[float]:
    """Return each higher class's lowest score. `exceedance` maps a score to its P(y > k).

    A database then needs no link function, and decides as Python does at every score.
    """

    def find_cutoff(code: int) -> float:
        return _find_lowest_float(
            lambda score: decision.predict_encoded(exceedance(score)[None]).codes[0] >= code
        )

    return [find_cutoff(code) for code in decision.classes[1:]]


def define_points(query: Query, card: ScorecardPredictor, columns: Columns) -> Sql:
    """Define a row's total points, and return a reference to them."""
    points = [_look_up_points(table, columns[table.bins.column]) for table in card.column_points]
    return query.define_sum("points", card.base_points, points)


def _look_up_points(table: ColumnPoints, column: SqlColumn) -> Sql:
    bins, points = table.bins, table.points.tolist()
    branches = make_lookup(
        column.state, dict(zip(bins.codes, points[bins.value_bin_count :], strict=False))
    )
    branches.append((column.value.is_(None), points[-1]))
    if bins.levels is None:
        pairs = zip(bins.bounds, points, strict=False)
        branches += [(column.value < make_literal(bound), value) for bound, value in pairs]
    else:
        branches += make_lookup(column.value, dict(zip(bins.levels, points, strict=False)))
    return make_case(branches, points[bins.value_bin_count - 1])


def _convert_scorecard(query: Query, card: ScorecardPredictor, columns: Columns) -> Sql:
    return _apply_cutoffs(define_points(query, card, columns), card.cutoffs.tolist(), card.decision)


def _convert_cumulative_link(query: Query, model: LinkPredictor, columns: Columns) -> Sql:
    cdf, decision, is_partial = LINKS[model.link], model.decision, model.estimates.partial
    if not len(model.thresholds):
        return make_literal(decision.classes[0])

    def multiply_terms(slopes: np.ndarray, mask: np.ndarray) -> list[Sql]:
        terms = [(model.terms[index], slopes[index]) for index in np.flatnonzero(mask)]
        return [_compute_term(t, columns[t.column]) * make_literal(slope) for t, slope in terms]

    score = query.define_sum("score", 0, multiply_terms(model.slopes[0], ~is_partial))
    if not is_partial.any():
        cutoffs = _find_cutoffs(decision, lambda score: 1 - cdf(model.thresholds - score))
        return _apply_cutoffs(score, cutoffs, decision)
    if decision.costs is not None:
        raise InputError(
            "clm with both partial and costs has no SQL export, since its class is not a cut-off "
            "on a score. Use quantile instead of costs, or export to ONNX."
        )
    limit = _find_lowest_float(lambda z: 1 - cdf(np.array([z]))[0] <= 1 - decision.quantile)
    branches = []
    for k, (start, slopes) in enumerate(zip(model.thresholds, model.slopes, strict=True)):
        threshold = query.define_sum("threshold", start, multiply_terms(-slopes, is_partial))
        branches.append((threshold - score >= make_literal(limit), decision.classes[k]))
    return make_case(branches, decision.classes[-1])


def _compute_term(term: Term, column: SqlColumn) -> Sql:
    if isinstance(term, MissingTerm):
        is_missing = column.state >= 0 if term.code is None else column.state.eq(term.code)
        return make_case([(is_missing, 1)], 0)
    if isinstance(term, LevelTerm):
        indicators = {level: int(level == term.level) for level in term.observed_levels.tolist()}
        return make_case(make_lookup(column.value, indicators), term.frequency)
    return make_case([(column.value.is_(None), term.mean)], column.value)


def _list_rule_conditions(rules: RuleSet, columns: Columns) -> list[Sql]:
    """Return each rule's condition. NULL meets none, as a missing value does in Python."""
    parts = zip(rules.columns, rules.relations.tolist(), rules.values, strict=True)
    conditions: list[Sql] = [
        _RELATIONS[relation](this=columns[j].value.copy(), expression=make_literal(value))
        for j, relation, value in parts
    ]
    ends = zip(rules.starts[:-1], rules.starts[1:], strict=True)
    return [exp.and_(*conditions[low:high] or [exp.true()], copy=False) for low, high in ends]


def _convert_vote(query: Query, vote: WeightedVote, columns: Columns) -> Sql:
    pairs = zip(_list_rule_conditions(vote.rules, columns), vote.rule_weights, strict=True)
    score = query.define_sum("score", 0, [make_case([pair], 0) for pair in pairs])
    cutoffs = _find_cutoffs(vote.decision, lambda score: LINKS["logit"](score - vote.thresholds))
    return _apply_cutoffs(score, cutoffs, vote.decision)


def _convert_simple_scheme(query: Query, scheme: SimpleScheme, columns: Columns) -> Sql:
    rules, conditions = scheme.rules, _list_rule_conditions(scheme.rules, columns)

    def define_strongest(name: str, sign: int) -> Sql:
        order = np.argsort(-sign * rules.classes, kind="stable")
        branches = [(conditions[r], rules.classes[r]) for r in order if rules.signs[r] == sign]
        return query.define(name, exp.cast(make_case(branches), "int"))

    low, high = define_strongest("at least", 1), define_strongest("at most", -1)
    midpoints = make_lookup(low + high, {n: n // 2 for n in range(2 * scheme.n_classes - 1)})
    others = [(low >= 0, low), (high >= 0, high)]
    return make_case([*midpoints, *others], scheme.majority_class)


def _convert_tree(query: Query, tree: MonotoneTreePredictor, columns: Columns) -> Sql:
    """List the leaves in preorder. The first match wins, so only left branches need a condition."""
    leaf_codes = tree.decision.predict_encoded(tree.exceedance_probabilities).codes
    leaves_before = np.append(0, np.cumsum(tree.right_child == 0))
    branches = []
    stack: list[tuple[int, int, dict[int, int]]] = [(0, len(tree.right_child), {})]
    while stack:
        node, end, max_codes = stack.pop()
        codes = leaf_codes[leaves_before[node] : leaves_before[end]]
        if (codes == codes[0]).all():
            tests = [_test_feature(tree.features[f], c, columns) for f, c in max_codes.items()]
            branches.append((exp.and_(*tests, copy=False) if tests else None, codes[0]))
        else:
            right, left_codes = tree.right_child[node], {tree.feature[node]: tree.code[node]}
            stack += (right, end, max_codes), (node + 1, right, max_codes | left_codes)
    return make_case(branches[:-1], branches[-1][1])


def _test_feature(feature: Feature, code: int, columns: Columns) -> Sql:
    """Return the condition that `feature` is at most `code`."""
    value, state = columns[feature.column]
    if isinstance(feature, BinnedFeature):
        bound = make_literal(feature.sign * feature.bin_thresholds[code])
        test = value <= bound if feature.sign > 0 else value >= bound
        return test.or_(value.is_(None)) if feature.missing <= code else test
    if isinstance(feature, LevelIndicator):
        test = value.neq(feature.level) if feature.sign > 0 else value.eq(feature.level)
        return test.or_(value.is_(None))
    return state < 0 if feature.code is None else state.neq(feature.code)


SQL_CONVERTERS: dict[type, tuple[str, Callable[[Query, Any, Columns], Sql]]] = {
    ScorecardPredictor: ("scorecard", _convert_scorecard),
    LinkPredictor: ("clm", _convert_cumulative_link),
    SimpleScheme: ("rules", _convert_simple_scheme),
    WeightedVote: ("rules", _convert_vote),
    MonotoneTreePredictor: ("monotone-tree", _convert_tree),
}
"""The learner's name and the conversion function of each predictor class."""
