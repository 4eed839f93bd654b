"""Detection of a repeating identifier from its values.

Rows of one entity resemble each other. So do rows with one value of a measurement, but they
resemble the rows of the adjacent values just as much. An ordinary nominal column has few levels
with many rows each, which differ in most other columns.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from weka_ordinal.data.inference.roles import MIN_ENTITIES, has_identifier_name

MAX_CANDIDATES = 50
_MAX_COMPARED_COLUMNS, _SAMPLE_SIZE, _MIN_SAMPLED_VALUES = 20, 3000, 200
_MIN_REPEATS = 10  # With fewer, the rows' resemblance cannot be measured.
_WEAK, _STRONG, _VERY_STRONG = 0.25, 0.5, 0.8  # Thresholds on `_compute_dependence`.


class Identifier(NamedTuple):
    name: str
    is_certain: bool
    score: float


def find_identifier(
    candidates: Mapping[str, Any], excluded: Collection[str], features: Mapping[str, Any], y: Any
) -> Identifier | None:
    """Return the candidate that best identifies entities with several rows, if any does.

    Columns are float arrays or Categoricals. `excluded` names the candidates that cannot be
    features. `y` has shape (rows, outputs), and NaN where it is missing.
    """
    results = []
    for name, values in candidates.items():
        others = (_get_numbers(column) for key, column in features.items() if key != name)
        results.append(_assess_column(name, values, name in excluded, others, y))
    return max(filter(None, results), key=lambda result: round(result.score, 1), default=None)


def _assess_column(
    name: str, values: Any, is_excluded: bool, others: Iterable[np.ndarray], y: np.ndarray
) -> Identifier | None:
    is_text, numbers = isinstance(values, pd.Categorical), _get_numbers(values)
    if not is_text and (numbers[:_SAMPLE_SIZE] % 1 > 0).any():
        return None
    rows, fraction = _sample_rows(numbers)
    uniques, codes, counts = np.unique(numbers[rows], return_inverse=True, return_counts=True)
    min_values = np.clip(len(numbers) // 10, 6, MIN_ENTITIES) if is_text else MIN_ENTITIES
    if len(uniques) < min_values or len(rows) - len(uniques) < _MIN_REPEATS:
        return Identifier(name, True, 0) if is_excluded else None
    n_values = len(uniques) / fraction
    values_per_size = n_values**2 / len(numbers)  # the number of groups over their mean size
    has_many = n_values >= 2 * MIN_ENTITIES
    cells = np.column_stack([y[rows], *(c[rows] for c in islice(others, _MAX_COMPARED_COLUMNS))])
    if is_text:
        is_serial, is_blocked = _are_serial_codes(values.categories[uniques.astype(int)]), False
        codes = np.random.default_rng(0).permutation(len(uniques))[codes]  # no level is adjacent
    else:
        is_year = uniques[0] >= 1900 and uniques[-1] < 2100
        starts_like_counter = uniques[0] in (0, 1) or (uniques[0] >= 100 and not is_year)
        is_serial = starts_like_counter and len(uniques) > 0.8 * (np.ptp(uniques) + 1)
        is_blocked = len(set(counts[:-1])) == 1 and int((np.diff(codes) != 0).sum()) < len(uniques)
        if not is_serial:
            if uniques[0] < 0 or is_year or np.median(counts) < 2:
                return None
            # Copies of a row share every measurement, which makes none of them an identifier.
            is_first = ~pd.DataFrame(cells).assign(code=codes).duplicated().to_numpy()
            cells, codes = cells[is_first], codes[is_first]
    dependence = _compute_dependence(codes, cells)
    target, features = dependence[: y.shape[1]].mean(), dependence[y.shape[1] :]
    score, n_features = float(dependence.mean()), max(1, len(features))
    # In a table of a few repeated cases, a rating on a short scale nearly identifies the case.
    threshold = _STRONG if is_text or (is_serial and has_many) else _VERY_STRONG
    fraction_weak, fraction_strong = ((features > x).sum() / n_features for x in (_WEAK, threshold))
    if is_excluded:
        is_dependent = target > _WEAK or fraction_weak >= 1 / 3
        is_group = is_dependent or is_serial or has_identifier_name(name)
        return Identifier(name, True, score + _WEAK) if is_group else None
    has_small_groups = values_per_size >= 3 and (has_many or (is_text and is_serial))
    if is_serial:
        is_persistent = fraction_strong > 0.5 or (fraction_strong >= 1 / 3 and target > _STRONG)
        is_balanced = (
            np.ptp(counts) == 0 if is_text else is_blocked and not _has_trend(codes, cells)
        )
        if (is_persistent and values_per_size >= 1) or (has_small_groups and is_balanced):
            return Identifier(name, True, score + 0.1)
        is_likely = is_persistent or (has_many and target > _VERY_STRONG)
        is_likely |= has_small_groups and (is_text or target > _WEAK or fraction_weak > 0.5)
    else:
        is_likely = fraction_strong > 0.5 and n_features > 1
        is_likely |= has_many and values_per_size >= 1 and target > _VERY_STRONG
        is_likely |= has_small_groups and target > _STRONG and (is_text or uniques[0] >= 1000)
    return Identifier(name, False, score) if is_likely else None


def _get_numbers(values: Any) -> np.ndarray:
    if isinstance(values, pd.Categorical):
        return np.where(values.codes < 0, np.nan, values.codes)
    return values


def _sample_rows(numbers: np.ndarray) -> tuple[np.ndarray, float]:
    """Return rows that hold the lowest values, and the fraction of all rows that hold those."""
    step = max(1, len(numbers) // _SAMPLE_SIZE)
    sample, rows = numbers[::step], np.arange(0, len(numbers), step)
    if step == 1 or len(uniques := np.unique(sample[~np.isnan(sample)])) <= _MIN_SAMPLED_VALUES:
        return rows[~np.isnan(sample)], 1.0
    # Every n-th row would separate the rows of small groups.
    rows = np.flatnonzero(numbers <= uniques[max(MIN_ENTITIES, len(uniques) // step)])
    if len(rows) > 2 * _SAMPLE_SIZE and len(np.unique(numbers[rows])) > _MIN_SAMPLED_VALUES:
        rows = rows[np.argsort(numbers[rows], kind="stable")[: 2 * _SAMPLE_SIZE]]
    return np.sort(rows), len(rows) / len(numbers)


def _are_serial_codes(labels: Any) -> bool:
    """Return whether the labels are one template with a number, as F007, or long random codes."""
    templates = {re.sub(r"\d+", "0", str(label).casefold()) for label in labels}
    if len(templates) == 1:
        return bool(re.fullmatch(r"[^\W\d]*[-_/#. ]*0(?:[-_/.]0){2,}|\D*0\D*", templates.pop()))
    n_codes = sum(bool(re.fullmatch(r"(?=.*\d)[A-Za-z\d_-]{6,}", str(label))) for label in labels)
    return len({len(str(label)) for label in labels}) == 1 and n_codes > 0.9 * len(labels)


def _compute_dependence(codes: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return the fraction of each column's rank variance that lies between adjacent groups.

    This is the intraclass correlation without any smooth trend, and 0 if it is not significant.
    """
    ranks = pd.DataFrame(cells).rank(pct=True).fillna(0)
    groups, n_groups = ranks.groupby(codes), codes.max() + 1
    means, counts = groups.mean().to_numpy(), np.bincount(codes)
    if (n_repeats := len(codes) - n_groups) < _MIN_REPEATS:
        return np.zeros(cells.shape[1])
    within = ((ranks.to_numpy() - means[codes]) ** 2).sum(axis=0) / n_repeats
    weights = counts[1:] * counts[:-1] / (counts[1:] + counts[:-1])
    # The expectation of each term is `within + 2 * weight * between`.
    adjacent = weights @ np.diff(means, axis=0) ** 2 / len(weights)
    between, total = (adjacent - within) / (2 * weights.mean()), ranks.var().to_numpy()
    is_significant = adjacent > within * (1 + 4 * np.sqrt(3 / n_groups + 2 / n_repeats))
    return np.where(is_significant, between / np.maximum(total, 1e-12), 0).clip(0, 1)


def _has_trend(codes: np.ndarray, cells: np.ndarray) -> bool:
    """Return whether the target rises or falls with `codes`, as it does with a designed dose."""
    correlation = pd.DataFrame({"code": codes, "y": cells[:, 0]}).corr("spearman").iloc[0, 1]
    return bool(abs(correlation) > 3 / np.sqrt(len(codes)))
