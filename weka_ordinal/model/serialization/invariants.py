"""The invariants of stored types that `constraints.toml` cannot express.

Each function gets an instance that meets its constraints, and the sizes in scope. It may change
the capitalized sizes, which the instance's children inherit. Those children are validated later.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from weka_ordinal.common.serializable import STORED_TYPES

type Scope = dict[str, Any]

_MAX_BINS = 256


def is_predictor(value: Any) -> bool:
    can_predict = hasattr(value, "predict_encoded") or hasattr(value, "predict")
    return can_predict and type(value) is not STORED_TYPES.get("decision")


def _is_increasing(values: np.ndarray) -> bool:
    return values.ndim == 1 and bool((values[1:] > values[:-1]).all())


def _are_level_codes(values: Any, column: Any) -> bool:
    """Return whether `values` are indices of the levels of `column`, or it is numeric."""
    return column.levels is None or bool(np.isin(values, range(len(column.levels))).all())


def _get_column(node: Any, scope: Scope) -> Any:
    return scope["Schema"].columns[node.column]


def _has_valid_code(node: Any, scope: Scope) -> bool:
    return 0 <= (node.code or 0) <= len(_get_column(node, scope).missing_codes)


def _are_labels(labels: Any) -> bool:
    return len(set(labels)) == len(labels) and all(x is not None and x == x for x in labels)


def _is_valid_column(column: Any, scope: Scope) -> bool:
    hash(tuple(column.missing_codes))  # raises for a code that is not a scalar
    return isinstance(column.ordered, bool | np.bool_) and _are_labels(column.levels or ())


def _is_valid_model(record: Any, scope: Scope) -> bool:
    columns, training = record.schema.columns, record.training
    names, needs_names = record.target_type.names, bool(record.target_type.names_key)
    if not (columns and bool(names) == needs_names and _are_labels(names)):
        return False
    by_column = training.value_grids, record.effects
    return (
        len(set(record.schema.names)) == len(columns)
        and len(record.effects) in (0, len(columns))
        and (record.directions is None or len(record.direction_sources) == len(columns))
        and len(training.histograms) in (0, len(columns))
        and all(
            column.levels is None or len(histogram.edges) == len(column.levels)
            for histogram, column in zip(training.histograms, columns, strict=False)
        )
        and all(isinstance(score, float) for score in record.validated_scores.values())
        and len(training.class_counts) in (0, scope["Classes"])
        and all(
            _is_increasing(grid.values) and _are_level_codes(grid.values, column)
            for grids in by_column
            for grid, column in zip(grids, columns, strict=False)
        )
    )


def _is_valid_training(training: Any, scope: Scope) -> bool:
    columns, groups = scope["Schema"].columns, training.exclusive_groups
    typical = () if training.typical_rows is None else training.typical_rows.T
    return (
        isinstance(training.options.get("order", {}), dict)
        and all(group and all(type(j) is int for j in group) for group in groups)
        and all(0 <= j < len(columns) for group in groups for j in group)
        and all(map(_are_level_codes, (x[~np.isnan(x)] for x in typical), columns, strict=False))
    )


def _is_valid_bins(feature: Any, scope: Scope) -> bool:
    values = feature.sign * feature.values[np.isfinite(feature.values)]
    column = _get_column(feature, scope)
    return (
        feature.sign != 0
        and scope["bins"] <= _MAX_BINS
        and _is_increasing(feature.values)
        and (not column.levels or _are_level_codes(values, column))
    )


def _is_valid_monotone_tree(tree: Any, scope: Scope) -> bool:
    """The nodes must be one binary tree in preorder, so that every descent ends at a leaf."""
    pending = [0]
    for node, right_child in enumerate(tree.right_child.tolist()):
        if pending.pop() != node:
            return False
        if right_child:
            pending += right_child, node + 1
            if not 0 <= tree.code[node] < len(tree.features[tree.feature[node]].values) - 1:
                return False
    return not pending and 2 * scope["leaves"] == scope["nodes"] + 1 and scope["features"] > 0


def _is_valid_osdl_points(training: Any, scope: Scope) -> bool:
    n_axes = scope["Columns"] + np.count_nonzero(training.directions == 0)
    entry_keys = training.entry_points * np.int64(training.n_classes) + training.entry_classes
    return (
        scope["axes"] == n_axes
        and _is_increasing(entry_keys)
        and len(np.unique(training.entry_points)) == scope["points"] > 0
        and all(
            values.dtype == float and _is_increasing(values) and codes.max() < len(values)
            for values, codes in zip(training.axis_values, training.points.T, strict=True)
        )
    )


def _is_valid_osdl(predictor: Any, scope: Scope) -> bool:
    from weka_ordinal.ordinal.osdl.formulas import LABEL_RULES

    return predictor.label_rule in LABEL_RULES and 0 <= predictor.interpolation <= 1


def _is_valid_link(predictor: Any, scope: Scope) -> bool:
    from weka_ordinal.ordinal.cumulative_link.predictor import LINKS

    shape = np.shape(predictor.estimates.states)
    has_states = shape == predictor.estimates.values.shape or not scope["Boundaries"]
    return predictor.link in LINKS and has_states


def _is_valid_rule_set(rules: Any, scope: Scope) -> bool:
    columns = scope["Schema"].columns
    return (
        rules.lengths.sum() == scope["conditions"]
        and rules.signs.all()
        and all(
            _are_level_codes(rules.values[rules.columns == j], columns[j])
            for j in np.unique(rules.columns)
        )
    )


def _is_valid_rule_base(rules: Any, scope: Scope) -> bool:
    columns = zip(rules.values.T, rules.schema.columns, scope["Schema"].columns, strict=True)
    return scope["rules"] > 0 and all(
        np.shape(column.levels) == np.shape(expected.levels)
        and not np.isinf(values).any()
        and _are_level_codes(values[~np.isnan(values)], column)
        for values, column, expected in columns
    )


def _is_valid_scorecard_bins(bins: Any, scope: Scope) -> bool:
    column = _get_column(bins, scope)
    return (bins.codes <= len(column.missing_codes)).all() and (
        bins.levels is None or (bins.levels < len(column.levels)).all()
    )


def _is_valid_occ(predictor: Any, scope: Scope) -> bool:
    models, n_classes, scope["Classes"] = predictor.binary_models, scope["Classes"], 2
    scope["Schema"] = predictor.schema or scope["Schema"]
    return (
        len(models) == n_classes - 1
        and len(scope["Schema"].columns) == scope["Columns"]
        and all(model in (0, 1) if type(model) is int else is_predictor(model) for model in models)
    )


def _count_features(scope: Scope, keeps_order: bool) -> int:
    """Return the width of the matrix that `expand_levels` builds."""
    columns = scope["Schema"].columns
    counts = [0 if keeps_order and c.ordered else len(c.levels or ()) for c in columns]
    return sum(count if count > 2 else 1 for count in counts)


def _is_valid_pair_models(predictor: Any, scope: Scope) -> bool:
    """Only the members of a bootstrap ensemble may be a stack of fits."""
    scope["Features"] = _count_features(scope, keeps_order=False)
    return getattr(predictor.models, "coefficients", np.eye(1)).ndim <= 2 + ("Stacks" in scope)


def _is_valid_pair_classifiers(pairs: Any, scope: Scope) -> bool:
    scope |= {"Classes": 2, "Schema": pairs.schema}
    return all(isinstance(model, float) or is_predictor(model) for model in pairs.models)


def _is_valid_ensemble(ensemble: Any, scope: Scope) -> bool:
    scope["Stacks"] = True
    return all(map(is_predictor, ensemble.predictors))


def _has_enough_members(predictor: Any, scope: Scope) -> bool:
    """The dtype of the votes follows from the number of members, and must hold `voters`."""
    members = predictor.members.predictors
    stacks = (getattr(getattr(member, "models", None), "coefficients", ()) for member in members)
    return not members or predictor.voters <= sum(len(x) if np.ndim(x) == 3 else 1 for x in stacks)


def _is_valid_quadratic(model: Any, scope: Scope) -> bool:
    scope["Features"] += scope["squared"]
    return model.models.coefficients.ndim == 2


def _is_acyclic(trees: Any, scope: Scope) -> bool:
    """Each split precedes its children, so that every descent ends at a leaf."""
    is_later = trees.children > np.arange(scope["splits"])[:, None]
    return scope["trees"] > 0 and (is_later | (trees.children < 0)).all()


def _is_valid_regression(predictor: Any, scope: Scope) -> bool:
    """The target must be continuous. The nested classifier's classes are the bins."""
    is_continuous, scope["Classes"] = scope["Classes"] == 0, scope["bins"]
    knots = np.column_stack([predictor.minimums, predictor.means, predictor.maximums]).ravel()
    return is_continuous and bool((knots[1:] >= knots[:-1]).all())


INVARIANTS: dict[str, Callable[[Any, Scope], Any]] = {
    "model": _is_valid_model,
    "model.training": _is_valid_training,
    "model.histogram": lambda histogram, _: _is_increasing(histogram.edges),
    "schema.column": _is_valid_column,
    "decision": lambda x, _: len(x.classes) and _is_increasing(x.classes) and x.quantile < 1,
    "features.bins": _is_valid_bins,
    "features.flag": lambda x, scope: 0 <= x.level < max(len(_get_column(x, scope).levels), 1),
    "features.missing_flag": _has_valid_code,
    "monotone.predictor": lambda x, _: x.features,
    "monotone.network": lambda x, _: all(a.dtype == float for a in x.weights + x.biases),
    "monotone_tree.predictor": _is_valid_monotone_tree,
    "cumulative_link.predictor": _is_valid_link,
    "cumulative_link.level": lambda x, scope: (
        x.level in x.observed_levels
        and x.observed_levels.min() >= 0
        and x.observed_levels.max() < len(_get_column(x, scope).levels)
    ),
    "cumulative_link.missing": _has_valid_code,
    "mknn.points": lambda x, _: len(x.points),
    "occ.boundaries": _is_valid_occ,
    "olm.rule_base": _is_valid_rule_base,
    "osdl.examples": _is_valid_osdl_points,
    "osdl.predictor": _is_valid_osdl,
    "regression.predictor": _is_valid_regression,
    "intervals": lambda _, scope: scope["Classes"] == 0,
    "ranges": lambda _, scope: scope["Classes"] > 0,
    "rules.rule_set": _is_valid_rule_set,
    "scorecard.bins": _is_valid_scorecard_bins,
    "scorecard.column": lambda x, scope: len(x.bins) == scope["bins"],
    "ranking.abstaining": _has_enough_members,
    "ranking.bootstrap_members": _is_valid_ensemble,
    "ranking.scaling": lambda x, scope: scope["Features"] == _count_features(scope, x.keeps_order),
    "ranking.pair_models": _is_valid_pair_models,
    "ranking.pair_classifiers": _is_valid_pair_classifiers,
    "ranking.pair_logistics": lambda x, _: x.coefficients.shape[:-1] == x.fill_values.shape[:-1],
    "ranking.quadratic_logistic": _is_valid_quadratic,
    "ranking.boosted_forest": lambda _, s: s["targets"] in (s["Pairs"], s["Labels"]),
    "ranking.trees": _is_acyclic,
}
