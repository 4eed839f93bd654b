"""The accuracy-rejection curve: a ranker's correctness as a function of its completeness."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from weka_ordinal.base.ranking_data import validate_ranking_data
from weka_ordinal.common.errors import InputError
from weka_ordinal.display.plotting import escape_plot_label, get_or_create_axes
from weka_ordinal.metrics.ranking import count_pairs
from weka_ordinal.ranking.abstention.ranker import AbstainingRanker
from weka_ordinal.ranking.partial_orders import Support

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FINE_THRESHOLDS = (0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.999, 0.9999)
_MAX_ENUMERATED_VOTERS = 30


def accuracy_rejection_curve(
    model: AbstainingRanker, X: Any, Y: Any, thresholds: Sequence[float] | None = None
) -> pd.DataFrame:
    """Score a fitted `AbstainingRanker` on test rows at many thresholds, from one prediction.

    Parameters
    ----------
    model : AbstainingRanker
    X : DataFrame or array of shape (rows, columns)
    Y : positions (rows, labels) or preferences (rows, labels, labels)
    thresholds : sequence of floats in (0.5, 1], optional
        By default, every possible majority of the members, or a grid of probabilities.

    Returns
    -------
    DataFrame
        A row for each `threshold`, with `tau`, `correctness`, `completeness` and `pair_error`.

    References
    ----------
    W. Cheng and E. Hüllermeier, "Label ranking with partial abstention using ensemble learning",
    ECML PKDD workshop on preference learning, 2009.

    Examples
    --------
    >>> X, Y = [[0]] * 20, [[1, 2, 3], [1, 3, 2]] * 10
    >>> model = AbstainingRanker(random_state=0).fit(X, Y)
    >>> accuracy_rejection_curve(model, X, Y, [1.0]).round(2)
       threshold   tau  correctness  completeness  pair_error
    0        1.0  0.67          1.0          0.67         0.0
    """
    support, rows = model.support(X), validate_ranking_data(X, Y)
    if rows.n_labels != model.n_labels_:
        raise InputError(f"Y has {rows.n_labels} labels, but the model has {model.n_labels_}.")
    return compute_rejection_curve(support, rows.signs, rows.weights, thresholds)


def compute_rejection_curve(
    support: Support,
    true_signs: np.ndarray,
    weights: np.ndarray | None = None,
    thresholds: Sequence[float] | None = None,
) -> pd.DataFrame:
    """Return the scores at each threshold, from the `support` and `true_signs` of the same rows."""
    voters, rows = support.voters, []
    if thresholds is None and voters > _MAX_ENUMERATED_VOTERS:
        thresholds = _FINE_THRESHOLDS
    elif thresholds is None:
        thresholds = [votes / voters for votes in range(voters // 2 + 1, voters + 1)]
    for threshold in thresholds:
        counts = count_pairs(true_signs, support.compute_signs(threshold), weights)
        rows.append({"threshold": threshold, **counts.compute_scores()})
    return pd.DataFrame(rows)


def plot_curve(
    curve: pd.DataFrame,
    ax: Axes | None = None,
    *,
    label: str | None = None,
    one_model: float | None = None,
) -> Axes:
    """Plot correctness against the fraction of pairs on which the ranker abstains.

    Parameters
    ----------
    curve : DataFrame
        From `accuracy_rejection_curve`, or a cross-validation's `curve`.
    ax : matplotlib Axes, optional
    label : str, optional
        Names the curve in a legend. Without one, each point shows its threshold.
    one_model : float, optional
        The tau of a ranker that never abstains, drawn as a hollow marker at zero rejection.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> curve = {"threshold": [0.6, 0.9], "correctness": [0.8, 0.95], "completeness": [0.9, 0.6]}
    >>> plot_curve(pd.DataFrame(curve)).lines[0].get_ydata().tolist()
    [0.8, 0.95]
    """
    ax = get_or_create_axes(ax)
    points = curve.dropna(subset="correctness").sort_values("threshold", na_position="first")
    points = points.drop_duplicates("completeness")
    rejected, correctness = 1 - points["completeness"], points["correctness"]
    (line,) = ax.plot(rejected, correctness, marker="o", label=label and escape_plot_label(label))
    texts = map("{:.4g}".format, points["threshold"])
    annotations = [*zip(texts, rejected, correctness, strict=True)]
    if one_model is not None:
        ax.plot(0, one_model, "o", color=line.get_color(), fillstyle="none")
        annotations.append(("one model", 0, one_model))
    if label:
        ax.legend()
    for text, x, y in [] if label else annotations:
        ax.annotate(text, (x, y), (6, -9), textcoords="offset points", size="small")
    ax.set(xlabel="Pairs left out (1 − completeness)", ylabel="Correctness")
    ax.xaxis.set_major_formatter(lambda fraction, _: f"{round(100 * fraction, 6):g}%")
    ax.margins(0.07)
    return ax
