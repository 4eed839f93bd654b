"""Deciding whether a network joins the blend, by three tests of increasing cost.

A network helps where smooth columns interact. So the trees must have improved on the splines, then
a short pilot run must get a large blend weight, and then the full run must improve the blend.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from weka_ordinal.algorithms.binning import Feature
from weka_ordinal.common.progress import show_progress
from weka_ordinal.ordinal.monotone.boosting import Booster
from weka_ordinal.ordinal.monotone.folds import BinnedRows, make_refit_fold
from weka_ordinal.ordinal.monotone.network import MAX_INPUTS, Network
from weka_ordinal.ordinal.monotone.network_training import train_network
from weka_ordinal.ordinal.monotone.predictor import apply_link

_MIN_VALIDATION_ROWS, _MIN_SMOOTH_BINS = 100, 12
_MIN_WEIGHT = 0.3  # in the blend: below it, the gain is too small for the training time
# The trees were selected on the validation rows, which biases both tests in their favour.
_MIN_TREE_Z, _MIN_NETWORK_Z = 2.5, 1.0
_PILOT_STEPS, _MIN_STEPS, _MAX_STEPS, _ROWS_PER_STEP = 300, 500, 2000, 3
_MIN_BATCH_SIZE, _MAX_BATCH_SIZE, _BATCHES_PER_EPOCH = 64, 256, 16
_PILOT_ROWS = 320  # per step, over all folds


def fit_network(
    features: Sequence[Feature],
    booster: Booster,
    validation: BinnedRows,
    above: np.ndarray,
    noise: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Network | None, np.ndarray]:
    """Return a network if it improves the validation rows' P(y > k) `above`, and the new blend."""
    errors, rows, folds = validation.compute_squared_errors(above), booster.rows, booster.folds
    n_smooth = sum(len(feature.values) >= _MIN_SMOOTH_BINS for feature in features)
    if n_smooth < 2 or len(features) > MAX_INPUTS or len(errors) < _MIN_VALIDATION_ROWS:
        return None, above
    additive = booster.predict_validation(booster.build_initial_models())
    tree_gains = validation.compute_squared_errors(additive) - errors
    if validation.compute_z_score(tree_gains) < _MIN_TREE_Z:
        return None, above
    n_steps = int(np.clip(len(rows.y) // _ROWS_PER_STEP, _MIN_STEPS, _MAX_STEPS))
    batch_size = int(np.clip(len(rows.y) // _BATCHES_PER_EPOCH, _MIN_BATCH_SIZE, _MAX_BATCH_SIZE))
    # With one fold, no member would train on its validation rows, so add a member that does.
    members = [*folds, make_refit_fold(rows)] if len(folds) == 1 else folds
    pilot = folds, _PILOT_STEPS, max(min(batch_size, _PILOT_ROWS // len(folds)), _MIN_BATCH_SIZE)
    for run in pilot, (members, n_steps, batch_size):
        with show_progress("Training a network"):
            network = train_network(features, rows, noise, *run, rng)
        scores = [
            network.take_members(slice(k, k + 1)).compute_scores(rows.codes[:, fold.validation])
            for k, fold in enumerate(folds)
        ]
        change = apply_link(np.hstack(scores), *network.link) - above
        products = validation.compute_residuals(above) * change, change**2
        gain, size = (validation.weights @ terms.sum(axis=1) for terms in products)
        if not gain > _MIN_WEIGHT * size:
            return None, above
    weight = min(float(gain / size), 1.0)
    blend = above + weight * change
    gains = errors - validation.compute_squared_errors(blend)
    if validation.compute_z_score(gains) < _MIN_NETWORK_Z:
        return None, above
    return replace(network, weight=weight), blend
