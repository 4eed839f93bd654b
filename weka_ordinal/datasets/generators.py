"""Generators of synthetic datasets: monotone classification and label ranking."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr

from weka_ordinal.common.errors import check_choice
from weka_ordinal.common.limits import check_limit
from weka_ordinal.common.validation import check_counts, check_fractions
from weka_ordinal.data.dataset import Dataset, RankingDataset
from weka_ordinal.data.rankings.forms import rank_by_score
from weka_ordinal.data.targets import ClassTarget, RankingTarget

_N_KNOTS = 5
_N_WAVES = 4


def make_monotone(
    n_rows: int = 1000,
    n_columns: int = 5,
    *,
    n_levels: int | None = 5,
    n_classes: int = 5,
    noise: float = 0.0,
    noise_kind: Literal["random", "adjacent"] = "random",
    interaction: float = 0.5,
    correlation: float = 0.0,
    random_state: int | np.random.Generator | None = None,
) -> Dataset:
    """Draw rows, classify them by a random monotone function, and add label noise.

    Parameters
    ----------
    n_rows, n_columns : int
    n_levels : int or None
        Columns are ordered Categoricals of 0 … n_levels − 1, or for None numbers in [0, 1].
    n_classes : int
        The classes are of about equal size, as far as tied rows allow.
    noise : float in [0, 1]
        Exactly this fraction of rows, rounded, gets a wrong class. A seed gives the same rows and
        true classes at every rate.
    noise_kind : "random" or "adjacent"
        A wrong class is any other class, or a neighbour of the true one.
    interaction : float in [0, 1]
        At 0 the function is a sum of one increasing curve per column. At 1 it uses only the
        minimum or the maximum of pairs of columns.
    correlation : float in [0, 1]
        The correlation of the latent normal variables. It makes more rows comparable.
    random_state : int, Generator or None

    Returns
    -------
    Dataset

    Examples
    --------
    >>> clean, noisy = (make_monotone(200, 3, noise=rate, random_state=0) for rate in (0, 0.1))
    >>> clean.X.shape, int((clean.y != noisy.y).sum())
    ((200, 3), 20)
    """
    check_counts(1, n_rows=n_rows, n_columns=n_columns)
    check_counts(2, n_classes=n_classes, n_levels=2 if n_levels is None else n_levels)
    check_fractions(noise=noise, interaction=interaction, correlation=correlation)
    check_choice("noise_kind", noise_kind, ("random", "adjacent"))

    rng = np.random.default_rng(random_state)
    values = _draw_uniform_columns(rng, n_rows, n_columns, correlation)
    columns = list(values)
    if n_levels is not None:
        codes = np.minimum(values * n_levels, n_levels - 1).astype(np.intp)
        columns = [pd.Categorical.from_codes(c, range(n_levels), ordered=True) for c in codes]
        values = codes / (n_levels - 1)
    y = _bin_scores(_draw_scores(rng, values, interaction), n_classes)
    noisy_rows = rng.permutation(n_rows)[: round(noise * n_rows)]
    target = ClassTarget(tuple(range(n_classes)))
    add_noise = target.add_label_noise if noise_kind == "random" else target.add_adjacent_noise
    X = pd.DataFrame({f"x{j}": column for j, column in enumerate(columns)})
    return Dataset(X, add_noise(y, noisy_rows, rng), target, np.ones(n_rows), name="generated")


def _draw_uniform_columns(
    rng: np.random.Generator, n_rows: int, n_columns: int, correlation: float
) -> np.ndarray:
    """Draw values of shape (columns, rows), uniform on [0, 1], from a Gaussian copula."""
    independent, common = rng.standard_normal((n_columns, n_rows)), rng.standard_normal(n_rows)
    return ndtr(np.sqrt(1 - correlation) * independent + np.sqrt(correlation) * common)


def _draw_scores(rng: np.random.Generator, values: np.ndarray, interaction: float) -> np.ndarray:
    """Return a random score per row that increases with every column."""
    knots = np.linspace(0, 1, _N_KNOTS)
    knot_ys = np.cumsum(rng.dirichlet(np.ones(_N_KNOTS - 1), len(values)), axis=1)
    curves = [np.interp(x, knots, [0, *h]) for x, h in zip(values, knot_ys, strict=True)]
    scores = np.zeros(values.shape[1])
    for curve, partner in zip(curves, rng.permutation(len(curves)), strict=True):
        joint = (np.minimum if rng.random() < 0.5 else np.maximum)(curve, curves[partner])
        scores += rng.gamma(3) * ((1 - interaction) * curve + interaction * joint)
    return scores


def _bin_scores(scores: np.ndarray, n_classes: int) -> np.ndarray:
    """Bin `scores` into classes by their mid-rank, so that tied rows get the same class."""
    _, inverse, counts = np.unique(scores, return_inverse=True, return_counts=True)
    mid_ranks = (np.cumsum(counts) - counts / 2) / len(scores)
    return (mid_ranks * n_classes).astype(np.intp)[inverse]


def make_rankings(
    n_rows: int = 1000,
    n_columns: int = 5,
    *,
    n_labels: int = 5,
    noise: float = 0.0,
    nonlinearity: float = 0.5,
    missing: float = 0.0,
    ties: float = 0.0,
    random_state: int | np.random.Generator | None = None,
) -> RankingDataset:
    """Draw normal columns, give each label a random utility of them, and rank by utility.

    A seed gives the same rows and utilities at every `noise`, `missing` and `ties`.

    Parameters
    ----------
    n_rows, n_columns, n_labels : int
    noise : float in [0, 1]
        The fraction of each utility's variance that is Gumbel noise, which makes the rankings
        Plackett–Luce draws. At 1 they are uniformly random.
    nonlinearity : float in [0, 1]
        The fraction of the rest that is sine waves along random directions. 0 is linear.
    missing : float in [0, 1]
        The probability that a row leaves a label unranked.
    ties : float in [0, 1]
        The probability that a label ties with the one before it.
    random_state : int, Generator or None

    Returns
    -------
    RankingDataset

    Examples
    --------
    >>> make_rankings(200, 3, n_labels=4, noise=0.1, random_state=0)
    <RankingDataset generated: 200 rows, 3 features, 4 labels>
    """
    check_counts(1, n_rows=n_rows, n_columns=n_columns)
    check_counts(2, n_labels=n_labels)
    check_limit("labels", n_labels, "The dataset", "Reduce n_labels.")
    check_fractions(noise=noise, nonlinearity=nonlinearity, missing=missing, ties=ties)

    rng, shape = np.random.default_rng(random_state), (n_rows, n_labels)
    X = rng.standard_normal((n_rows, n_columns))
    linear, *others = (X @ _draw_vectors(rng, n_columns, n_labels) for _ in range(1 + _N_WAVES))
    waves = sum(np.sin(1.5 * x + rng.uniform(0, 2 * np.pi, n_labels)) for x in others)
    signal = _mix_signals(linear, waves * np.sqrt(2 / _N_WAVES), nonlinearity)
    gumbel = rng.gumbel(0, np.sqrt(6) / np.pi, shape)
    positions = rank_by_score(_mix_signals(signal, gumbel, noise))

    is_tied = rng.random(shape) < ties
    is_tied[:, 0] = False
    tiers = np.take_along_axis(np.cumsum(~is_tied, axis=1), positions - 1, axis=1)
    masked_tiers = pd.DataFrame(tiers).mask(rng.random(shape) < missing)
    Y = masked_tiers.rank(axis=1, method="dense").to_numpy(dtype=float, copy=True)
    target_type = RankingTarget(tuple(f"L{j + 1}" for j in range(n_labels)))
    frame = pd.DataFrame(X).add_prefix("x")
    return RankingDataset(frame, Y, target_type, np.ones(n_rows), name="generated")


def _draw_vectors(rng: np.random.Generator, n_columns: int, count: int) -> np.ndarray:
    """Draw `count` random vectors whose expected squared length is 1."""
    return rng.standard_normal((n_columns, count)) / np.sqrt(n_columns)


def _mix_signals(first: np.ndarray, second: np.ndarray, fraction: float) -> np.ndarray:
    return np.sqrt(1 - fraction) * first + np.sqrt(fraction) * second
