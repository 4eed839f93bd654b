"""Formatting of one predicted order as text and as a Hasse diagram."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from weka_ordinal.common.errors import InputError
from weka_ordinal.data.rankings.forms import (
    check_rankings,
    compute_covering_pairs,
    find_covering_chains,
    to_preferences,
)
from weka_ordinal.display.plotting import escape_plot_label, get_or_create_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_SWEEPS, _MAX_CHAINS = 4, 5
_HALF_BOX_HEIGHT = 0.16  # in levels
_DUMMY_WIDTH = 0.1  # relative to a label's
_BOX_STYLE = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": "#0072b2"}


def describe_order(order: Any, labels: Sequence[Any] | None = None) -> str:
    """Format one row of `predict`, positions or a partial order, as a line, best label first.

    Labels within braces are ordered only by the chains shown there. An order that would need more
    than five chains in one pair of braces is shown as tiers: each label is behind at least one of
    the previous tier, and labels in one tier are not ordered.

    Parameters
    ----------
    order : positions (labels,) or preferences (labels, labels)
    labels : sequence, optional
        The labels' names.

    Returns
    -------
    str

    Examples
    --------
    >>> describe_order([1, 2, 2, 4], "abcd")
    'a > {b, c} > d'
    >>> describe_order(np.array([[0, 1, 0], [0, 0, 0], [0, 0, 0]], dtype=bool), "abc")
    'a > b (not placed: c)'
    """
    precedes, names = _validate_order(order, labels)
    is_ordered = precedes.any(axis=0) | precedes.any(axis=1)
    if not is_ordered.any():
        return "no order"
    best_first = np.argsort(precedes.sum(axis=0), kind="stable")
    best_first = best_first[is_ordered[best_first]]
    submatrix = precedes[np.ix_(best_first, best_first)]
    cuts = [index for index in range(1, len(submatrix)) if submatrix[:index, index:].all()]
    groups = [np.sort(group) for group in np.split(best_first, cuts)]
    if max(len(find_covering_chains(precedes[np.ix_(g, g)])) for g in groups) > _MAX_CHAINS:
        depths = np.where(is_ordered, _compute_depths(precedes), -1)
        tiers = (", ".join(names[depths == depth]) for depth in range(depths.max() + 1))
        text = "; ".join(f"tier {number}: {tier}" for number, tier in enumerate(tiers, 1))
    else:
        text = " > ".join(_format_group(precedes[np.ix_(g, g)], names[g]) for g in groups)
    return text if is_ordered.all() else f"{text} (not placed: {', '.join(names[~is_ordered])})"


def plot_order(order: Any, labels: Sequence[Any] | None = None, ax: Axes | None = None) -> Axes:
    """Draw one row of `predict` as a Hasse diagram, with the best labels at the top.

    Parameters
    ----------
    order : positions (labels,) or preferences (labels, labels)
    labels : sequence, optional
        The labels' names.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> ax = plot_order([1, 2, 2, 4], "abcd")
    """
    precedes, names = _validate_order(order, labels)
    ax = get_or_create_axes(ax, compute_diagram_size(precedes, names.tolist()))
    depths, widths, paths = _build_layered_graph(precedes)
    x, y = _compute_x_coordinates(depths, widths, paths), -depths
    for path in paths:
        heights = y[path].astype(float)
        heights[[0, -1]] += -_HALF_BOX_HEIGHT, _HALF_BOX_HEIGHT  # keeps edges clear of other boxes
        ax.plot(x[path], heights, color="#777777", linewidth=1.2, zorder=1)
    for label, text in enumerate(map(escape_plot_label, names)):
        ax.text(x[label], y[label], text, ha="center", va="center", bbox=_BOX_STYLE)
    ax.set(xlim=(x.min() - 0.6, x.max() + 0.6), ylim=(y.min() - 0.5, 0.5))
    ax.set_axis_off()
    return ax


def compute_diagram_size(precedes: np.ndarray, names: Sequence[str]) -> tuple[float, float]:
    """Return the width and height, in inches, of the diagram of the order `precedes`."""
    depths, widths, _ = _build_layered_graph(precedes)
    level_widths = np.bincount(depths, widths)
    width = max(3.0, (0.6 + 0.07 * max(map(len, names))) * (level_widths.max() + 1))
    return width, 0.3 + min(max(0.6, width / 12), 1.2) * len(level_widths)


def _build_layered_graph(precedes: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[list[int]]]:
    """Return the depth and the width of each node, and the nodes along each edge.

    An edge gets a dummy node on each level that it skips, so it passes between the labels there.
    """
    depths, paths = _compute_depths(precedes).tolist(), []
    for upper, lower in np.argwhere(compute_covering_pairs(precedes)):
        skipped = range(depths[upper] + 1, depths[lower])
        paths.append([upper, *range(len(depths), len(depths) + len(skipped)), lower])
        depths += skipped
    widths = np.where(np.arange(len(depths)) < len(precedes), 1, _DUMMY_WIDTH)
    return np.array(depths), widths, paths


def _format_group(precedes: np.ndarray, names: np.ndarray) -> str:
    chains = [" > ".join(names[chain]) for chain in find_covering_chains(precedes)]
    parts = [*chains, *names[~(precedes | precedes.T).any(axis=0)]]
    return parts[0] if len(names) == 1 else f"{{{', '.join(parts)}}}"


def _validate_order(order: Any, labels: Sequence[Any] | None) -> tuple[np.ndarray, np.ndarray]:
    if np.ndim(order) == 3:
        raise InputError("order has 3 dimensions. Pass one row, such as model.predict(X)[0].")
    precedes = to_preferences(check_rankings([order]))[0]
    if (precedes @ precedes & ~precedes).any():
        raise InputError("order is not transitive, so it is not a partial order.")
    names = [f"L{j + 1}" for j in range(len(precedes))] if labels is None else [*map(str, labels)]
    if len(names) != len(precedes):
        raise InputError(f"order has {len(precedes)} labels, but labels has {len(names)} names.")
    return precedes, np.array(names, dtype=object)


def _compute_depths(precedes: np.ndarray) -> np.ndarray:
    """Return the length of the longest chain above each label."""
    depths = np.zeros(len(precedes), dtype=int)
    for label in np.argsort(precedes.sum(axis=0)):
        depths[label] = depths[precedes[:, label]].max(initial=-1) + 1
    return depths


def _compute_x_coordinates(
    depths: np.ndarray, widths: np.ndarray, paths: list[list[int]]
) -> np.ndarray:
    """Order the nodes of each level by the barycenter heuristic, which reduces edge crossings."""
    adjacency, x = np.zeros((len(depths), len(depths))), np.zeros(len(depths))
    for path in paths:
        adjacency[path[:-1], path[1:]] = 1
    levels = [np.flatnonzero(depths == depth) for depth in range(depths.max() + 1)]
    for sweep in range(2 * _N_SWEEPS + 1):
        edges = adjacency if sweep % 2 else adjacency.T
        for level in reversed(levels) if sweep % 2 else levels:
            degrees = edges[level].sum(axis=1)
            barycenters = np.where(degrees > 0, edges[level] @ x / np.maximum(degrees, 1), x[level])
            nodes = level[np.lexsort((x[level], barycenters))]
            x[nodes] = widths[nodes].cumsum() - (widths[nodes] + widths[nodes].sum()) / 2
    return x
