"""Validating learned directions against an unconstrained model.

A regression estimates a column's average effect. It misses an effect that reverses in one region
of the data, as that of latitude on house prices does. Trees detect it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from weka_ordinal.algorithms.binning import Feature
from weka_ordinal.algorithms.forest import LEAF, Forest
from weka_ordinal.data.schema import Schema
from weka_ordinal.measures.directions import DirectionSource
from weka_ordinal.ordinal.monotone.boosting import Booster, BoostingParams, FoldModel
from weka_ordinal.ordinal.monotone.folds import (
    BinnedRows,
    InnerFold,
    make_inner_folds,
    take_validation_rows,
)
from weka_ordinal.ordinal.monotone.splines import SplineBasis

_PARAMS = BoostingParams(depth=5, learning_rate=0.3, l2_regularization=2.0, max_trees=105)
_MAX_ROWS, _GRID_SIZE = 9000, 10
# A constraint is dropped if it costs this many standard errors and this fraction of the error.
_STANDARD_ERRORS, _MIN_COST = 2.0, 0.005
_MAX_OPPOSING = 0.1  # the fraction of a column's unconstrained effect that may oppose its direction
_EPSILON = 1e-9


def validate_directions(
    sources: Sequence[DirectionSource],
    schema: Schema,
    features: Sequence[Feature],
    rows: BinnedRows,
    rng: np.random.Generator,
) -> tuple[DirectionSource, ...]:
    """Return `sources`, without the learned directions that an unconstrained model contradicts."""
    is_learned = [f.is_increasing and sources[f.column].origin != "stated" for f in features]
    indices = np.flatnonzero(is_learned).tolist()
    if not (indices and rows.y.any()):
        return tuple(sources)
    basis = SplineBasis.from_features(features)
    rows = rows.take_rows(rows.subsample_indices(_MAX_ROWS))
    basis.is_increasing[indices] = False
    booster = Booster.from_rows(basis, rows, make_inner_folds(rows, rng))
    model, revised = _UnconstrainedModel(booster, rng), list(sources)
    for index in indices if len(model.validation.y) else ():
        source = sources[column := features[index].column]
        opposing, cost, errors = model.compute_constraint_cost(index)
        if errors > _STANDARD_ERRORS and cost > _MIN_COST:
            reason = f"a direction harms held-out predictions, by {errors:.1f} standard errors"
        elif opposing > _MAX_OPPOSING and errors > 1 and schema.columns[column].levels is None:
            reason = f"in an unconstrained model, {opposing:.0%} of its effect opposes its trend"
        else:
            continue
        revised[column] = replace(source, direction=0, origin="free", reason=reason)
    return tuple(revised)


class _UnconstrainedModel:
    """A small joint score, evaluated on the validation rows while one feature varies."""

    def __init__(self, booster: Booster, rng: np.random.Generator) -> None:
        models, self.rows = booster.fit_score(None, _PARAMS, rng), booster.rows
        pairs = zip(models, booster.folds, strict=True)
        self.folds = [_UnconstrainedFold(booster, model, fold) for model, fold in pairs]
        self.validation = take_validation_rows(booster.rows, booster.folds)
        self.errors = self.validation.compute_squared_errors(booster.predict_validation(models))

    def compute_constraint_cost(self, index: int) -> tuple[float, float, float]:
        """Return the decreasing fraction of feature `index`'s effect, and the cost of a constraint.

        The cost is returned as a fraction of the squared error, and in standard errors.
        """
        counts = np.bincount(self.rows.codes[index])
        quantiles = (np.arange(_GRID_SIZE) + 0.5) / _GRID_SIZE * counts.sum()
        grid = np.unique(np.searchsorted(np.cumsum(counts), quantiles))
        grid = np.flatnonzero(counts) if len(counts) <= _GRID_SIZE else grid
        changes, above = zip(*(fold.vary_feature(index, grid) for fold in self.folds), strict=True)
        steps = np.hstack(changes)
        excess = self.validation.compute_squared_errors(np.concatenate(above)) - self.errors
        return (
            -steps.clip(max=0).sum() / (abs(steps).sum() + _EPSILON),
            excess.sum() / (self.errors.sum() + _EPSILON),
            self.validation.compute_z_score(excess),
        )


class _UnconstrainedFold:
    """One fold's score on its validation rows. Its forest indexes only `used_features`."""

    def __init__(self, booster: Booster, model: FoldModel, fold: InnerFold) -> None:
        feature, bin_threshold, value = model.trees
        self.model, self.scores = model, model.scores[fold.validation]
        self.codes = booster.rows.codes.take(fold.validation, axis=1)
        self.tables = booster.basis.build_tables(model.splines.coefficients)
        self.used_features = np.unique(feature[feature != LEAF])
        numbers = np.where(feature == LEAF, LEAF, np.searchsorted(self.used_features, feature))
        self.forest = Forest.from_heaps([(numbers, bin_threshold, value)])

    def vary_feature(self, index: int, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the changes in a subsample's expected class along `grid`, and each row's P(y > k)
        if its score is made non-decreasing in feature `index`."""
        base, codes = self.scores, self.codes[index]
        column = np.append(codes, np.repeat(grid, len(codes)))
        effects = self.tables[index][None, column]
        if (is_varied := self.used_features == index).any():
            varied = np.tile(self.codes[self.used_features], len(grid) + 1)
            varied[is_varied] = column
            self.forest.add_leaf_values(effects, varied)
        effects = effects.reshape(len(grid) + 1, -1)
        scores = base + effects[1:] - effects[0]
        max_below = np.maximum(np.where(grid[:, None] < codes, scores, base).max(axis=0), base)
        min_above = np.minimum(np.where(grid[:, None] > codes, scores, base).min(axis=0), base)
        expected = self.model.predict_exceedance(scores[:, ::4]).sum(axis=2)
        constrained = self.model.predict_exceedance((max_below + min_above) / 2)
        return expected[1:] - expected[:-1], constrained
