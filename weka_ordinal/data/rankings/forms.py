"""Validation of, and conversion between, the forms of a ranking.

positions
    Shape (rows, labels). `Y[r, j]` is label j's rank: 1 is best, NaN is unranked, and tied labels
    share a number. Rankers take and predict this form.
preferences
    Bool of shape (rows, labels, labels). `Y[r, i, j]` says that label i precedes label j. It holds
    what positions cannot: partial orders, and bare pairwise preferences.
orderings
    Shape (rows, labels). `Y[r, k]` is the label at rank k: the inverse permutation of positions.
signs
    int8 of shape (rows, pairs), in the order of `get_label_pairs`: +1 where a pair's first label
    precedes its second, −1 for the reverse, and 0 where the row does not order them.
text
    "b>a=c>d", best first. See `text`.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from string.templatelib import Template
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_list, format_option
from weka_ordinal.common.limits import check_limit
from weka_ordinal.common.messages import Message
from weka_ordinal.data.rankings.text import Chains, quote_label

RowError = Callable[[int, str | Template], InputError]
"""Builds the error from a row index and a message, as `Table.make_error` does."""


def _make_row_error(index: int, problem: str | Template) -> InputError:
    return InputError(t"Y, row {index}: {problem}")


def check_rankings(Y: Any, error: RowError = _make_row_error) -> np.ndarray:
    """Validate `Y`, and return positions as floats or preferences as bools.

    >>> check_rankings([[2, 1, None]])
    array([[ 2.,  1., nan]])
    """
    Y = _convert_to_array(Y)
    if Y.ndim not in (2, 3) or Y.shape[1] < 2 or Y.shape[1] != Y.shape[-1]:
        raise InputError(
            f"Y has shape {Y.shape}. Give positions as (rows, labels), or preferences as "
            "(rows, labels, labels), with at least 2 labels."
        )
    check_limit("labels", Y.shape[1], "Y", "Rank fewer of them.")
    return _check_positions(Y.astype(float), error) if Y.ndim == 2 else _check_preferences(Y, error)


def positions_of(orderings: Any, first: int = 0, error: RowError = _make_row_error) -> np.ndarray:
    """Convert orderings, which list labels from best to worst, to each label's position.

    Parameters
    ----------
    orderings : array of shape (rows, labels)
        Label numbers. NaN pads a row that ranks only some.
    first : int
        The number of the first label.
    error : callable
        Builds the error for an invalid row, from its index and a message.

    Returns
    -------
    float array of shape (rows, labels)
        1 is best, and NaN is unranked.

    Examples
    --------
    >>> positions_of([[2, 0, 1]])
    array([[2., 3., 1.]])
    """
    array = _convert_to_array(orderings).astype(float)
    if array.ndim != 2:
        raise InputError(f"orderings must have shape (rows, labels), got {array.shape}.")
    numbers, n_labels = array - first, array.shape[1]
    ranked, sorted_numbers = ~np.isnan(numbers), np.sort(numbers, axis=1)
    invalid = (ranked & ~np.isin(numbers, range(n_labels))).any(axis=1)
    invalid |= (sorted_numbers[:, 1:] == sorted_numbers[:, :-1]).any(axis=1)
    rule = f"An ordering names each label from {first} to {first + n_labels - 1} at most once."
    _check_rows(invalid, array, rule, error)
    positions = np.full(numbers.shape, np.nan)
    positions[np.nonzero(ranked)[0], numbers[ranked].astype(int)] = ranked.cumsum(axis=1)[ranked]
    return positions


def orderings_of(positions: np.ndarray) -> np.ndarray:
    """Convert each label's position to the list of labels from best to worst.

    Parameters
    ----------
    positions : array of shape (rows, labels)

    Returns
    -------
    int array of shape (rows, labels)
        Label numbers from 0. Ties go to the lower number, and unranked labels come last.

    Examples
    --------
    >>> orderings_of(np.array([[2, 3, 1]]))
    array([[2, 0, 1]])
    """
    return np.argsort(positions, axis=-1, kind="stable")


def rank_by_score(scores: np.ndarray) -> np.ndarray:
    """Return the positions of labels by decreasing score. Ties go to the lower label index.

    >>> rank_by_score(np.array([[0.2, 0.6, 0.2]]))
    array([[2, 1, 3]])
    """
    positions = np.empty(scores.shape, dtype=np.int64)
    np.put_along_axis(positions, orderings_of(-scores), np.arange(scores.shape[-1]) + 1, axis=-1)
    return positions


def to_preferences(Y: np.ndarray) -> np.ndarray:
    """Convert validated positions or preferences to preferences."""
    return Y if Y.ndim == 3 else Y[:, :, None] < Y[:, None, :]


def to_pair_signs(Y: np.ndarray) -> np.ndarray:
    """Convert validated positions or preferences to pair signs.

    >>> to_pair_signs(np.array([[2, 1, 2]]))
    array([[-1,  0,  1]], dtype=int8)
    """
    first, second = get_label_pairs(Y.shape[1])
    precedes = to_preferences(Y).view(np.int8)
    return precedes[:, first, second] - precedes[:, second, first]


def to_label_matrix(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """Combine the values for and against each pair, (rows, pairs), as (rows, labels, labels)."""
    n_labels = infer_label_count(forward.shape[1])
    first, second = get_label_pairs(n_labels)
    square = np.zeros((len(forward), n_labels, n_labels), dtype=forward.dtype)
    square[:, first, second], square[:, second, first] = forward, backward
    return square


@cache
def get_label_pairs(n_labels: int) -> tuple[np.ndarray, ...]:
    """Return the first and the second label of each pair: (0, 1), (0, 2), ..., (1, 2), ..."""
    return np.triu_indices(n_labels, 1)


def infer_label_count(n_pairs: int) -> int:
    """Return the number of labels that have `n_pairs` pairs."""
    return math.isqrt(2 * n_pairs) + 1


def convert_chains(
    parsed: Sequence[Chains], codes: np.ndarray, labels: Sequence[str] | None, error: RowError
) -> tuple[np.ndarray, list[str]]:
    """Return positions, or preferences if some row needs them, and the labels.

    Row r holds `parsed[codes[r]]`. `labels` default to the sorted names, with L2 before L10.
    """
    if labels is None:
        names = {name for chains in parsed for chain in chains for name, _ in chain}
        labels = sorted(names - {""}, key=_make_natural_key)
    check_limit("labels", len(labels), "The ranking column", "Is it the right column?")
    numbers = {name: number for number, name in enumerate(labels)}
    rows = []
    for code, chains in enumerate(parsed):
        try:
            rows.append(_merge_chains([_convert_chain(chain, numbers) for chain in chains]))
        except InputError as problem:
            raise error(int(np.argmax(codes == code)), f"this is no ranking. {problem}") from None
    if any(row.ndim == 2 for row in rows):
        rows = [to_preferences(row[None])[0] for row in rows]
    Y = np.array(rows)[codes] if rows else np.empty((0, len(labels)))
    return check_rankings(Y, error), list(labels)


def format_ranking(ranking: np.ndarray, labels: Sequence[Any], spacing: str = "") -> str:
    """Format one row of positions or preferences as text that `parse_chains` can parse.

    >>> format_ranking(np.array([2, 1, 2, np.nan]), "abcd")
    'b>a=c'
    """
    above, equal, union = (f"{spacing}{operator}{spacing}" for operator in ">=|")
    names = [*map(quote_label, map(str, labels))]
    if ranking.ndim == 2:
        chains = find_covering_chains(ranking)
        return union.join(above.join(names[j] for j in chain) for chain in chains)
    ties = defaultdict(list)
    for name, position in zip(names, ranking.tolist(), strict=True):
        if position == position:
            ties[position].append(name)
    return above.join([equal.join(ties[position]) for position in sorted(ties)])


def compute_covering_pairs(order: np.ndarray) -> np.ndarray:
    """Return the pairs of the partial `order` (labels, labels) with no label between them."""
    return order & ~(order @ order)


def find_covering_chains(order: np.ndarray) -> list[list[int]]:
    """Return chains that together contain each covering pair of `order` once."""
    remaining, chains = compute_covering_pairs(order), []
    for label in orderings_of(order.sum(axis=0)):
        while remaining[label].any():
            chain = [label]
            while remaining[chain[-1]].any():
                chain.append(remaining[chain[-1]].argmax())
                remaining[chain[-2], chain[-1]] = False
            chains.append(chain)
    return chains


def _convert_to_array(Y: Any) -> np.ndarray:
    try:
        if isinstance(Y, pd.DataFrame):
            return Y.to_numpy(dtype=float, na_value=np.nan)
        array = np.asarray(Y)
        return array if array.dtype == bool else array.astype(float, copy=False)
    except (TypeError, ValueError) as problem:
        raise InputError(f"Y should hold numbers, one position per label: {problem}.") from None


def _check_positions(Y: np.ndarray, error: RowError) -> np.ndarray:
    n_labels = Y.shape[1]
    rule = f"A position is an integer from 1 (best) to {n_labels}, or empty or NaN if unranked."
    invalid = ((Y < 1) | (n_labels < Y)).any(axis=1)
    # Tied labels may share their mean rank.
    if (is_fractional := ~invalid & (np.floor(Y) < Y).any(axis=1)).any():
        mean_ranks = pd.DataFrame(Y[is_fractional]).rank(axis=1).to_numpy()
        invalid[is_fractional] = (np.abs(mean_ranks - Y[is_fractional]) > 0).any(axis=1)
    if invalid.any() and (Y[invalid.argmax()] == 0).any():
        hint = "positions_of" if error is _make_row_error else format_option("orderings", True)
        rule = Message(t"{rule} If the row lists labels from best to worst, use {hint}.")
    _check_rows(invalid, Y, rule, error)
    return Y


def _check_preferences(Y: np.ndarray, error: RowError) -> np.ndarray:
    if Y.dtype != bool and not np.isin(Y, (0, 1)).all():
        raise InputError("Preferences of shape (rows, labels, labels) hold only True and False.")
    Y = Y.astype(bool, copy=False)
    if (both_ways := Y & Y.transpose(0, 2, 1)).any():
        index, first, second = np.argwhere(both_ways)[0]
        raise error(index, f"label {first} precedes label {second}, and the reverse as well.")
    return Y


def _check_rows(invalid: np.ndarray, rows: np.ndarray, rule: str, error: RowError) -> None:
    if invalid.any():
        index = int(invalid.argmax())
        raise error(index, t"{format_list(f'{x:g}' for x in rows[index])} is no ranking. {rule}")


def _convert_chain(chain: list[tuple[str, int]], numbers: dict[str, int]) -> np.ndarray:
    positions = [math.nan] * len(numbers)
    for name, position in chain:
        if name not in numbers:
            raise InputError(f"'{name}' is not among the labels: {format_list(numbers)}.")
        if not math.isnan(positions[numbers[name]]):
            raise InputError(f"It names '{name}' twice.")
        positions[numbers[name]] = position
    return np.array(positions, dtype=float)


def _merge_chains(chains: list[np.ndarray]) -> np.ndarray:
    """Return the positions of a single chain, or the transitive closure of several."""
    if len(chains) == 1:
        return chains[0]
    order = np.logical_or.reduce(to_preferences(np.array(chains)))
    for middle in range(len(order)):
        order |= order[:, [middle]] & order[middle]
    if order.diagonal().any():
        raise InputError("Its chains contradict each other.")
    return order


def _make_natural_key(name: str) -> list[Any]:
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name))]
