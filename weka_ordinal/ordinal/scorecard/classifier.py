"""A points scorecard that is monotone in every direction."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.base.decision_rule import DecisionRule
from weka_ordinal.common.errors import InputError
from weka_ordinal.common.files import PathLike
from weka_ordinal.common.jit import single_blas_thread
from weka_ordinal.common.limits import check_max_size
from weka_ordinal.common.validation import check_counts, check_fractions
from weka_ordinal.data.directions import Directions
from weka_ordinal.data.schema import Order
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.measures.directions import infer_direction_sources
from weka_ordinal.ordinal.monotone.folds import compute_effective_weights, find_dependent_clusters
from weka_ordinal.ordinal.scorecard.fitting import StepFit, fit_step_functions
from weka_ordinal.ordinal.scorecard.likelihood import ColumnTerm
from weka_ordinal.ordinal.scorecard.predictor import ColumnPoints, ScorecardPredictor

MAX_COLUMNS, MAX_CLASSES, MAX_CELLS = 1_000, 1_000, 200_000_000
_MAX_SCALE = 10**6  # so that totals fit a database's 32-bit integers


class Scorecard(OrdinalEstimator):
    """Integer points for each bin of each column, and cut-offs on their total for the classes.

    The bins and points of all columns are fitted jointly under a cumulative logit. The rounded
    table is the model: classes and probabilities depend only on a row's total. Points never fall
    along a column's direction. A missing value and each missing code have their own bins.

    Parameters
    ----------
    max_bins : int
        The maximum number of bins for the observed values of an ordered column.
    min_bin_size : float
        The smallest fraction of a column's observed values in one of those bins.
    base_score, base_odds : float
        A total of `base_score` has the odds `base_odds` to 1 of being above the lowest class.
    points_to_double : float
        The points that double the odds at every class boundary.
    quantile, costs
        The decision rule that sets the cut-offs, as in `MonotoneClassifier`. With two classes,
        `quantile=0.1` predicts the lower one from a probability of 10%.
    directions : int, sequence, mapping or "auto"
        +1, -1, or 0 for unconstrained. "auto", also the default for a column that a mapping omits,
        constrains a column only where the training rows give clear and consistent evidence.
    order, class_order
        Levels by column, and the classes, from worst to best.

    Attributes
    ----------
    base_points_ : int
        The points that every row gets.
    directions_ : int array of shape (columns,)
        The directions in which the model is guaranteed to be monotone.

    References
    ----------
    McCullagh, P. (1980). Regression models for ordinal data. Journal of the Royal Statistical
    Society B 42, 109-142.

    Examples
    --------
    >>> X = pd.DataFrame({"income": [20_000, 45_000, 80_000] * 30})
    >>> card = Scorecard(directions=1).fit(X, [0, 1, 2] * 30)
    >>> card.points_table()["bin"].tolist()
    ['every row', 'below 40,000', '40,000 to below 50,000', '50,000 or more', 'missing']
    >>> card.predict(X[:3])
    array([0, 1, 2])
    """

    predictor_: ScorecardPredictor
    is_monotone = True
    missing_rule = "A missing value, and each missing code, has its own bin and points."

    def __init__(
        self,
        max_bins: int = 8,
        *,
        min_bin_size: float = 0.0,
        base_score: float = 600,
        base_odds: float = 50,
        points_to_double: float = 20,
        quantile: float = 0.5,
        costs: Any = None,
        directions: Directions = "auto",
        order: Order | None = None,
        class_order: Sequence[Any] | None = None,
    ) -> None:
        self.max_bins = max_bins
        self.min_bin_size = min_bin_size
        self.base_score = base_score
        self.base_odds = base_odds
        self.points_to_double = points_to_double
        self.quantile = quantile
        self.costs = costs
        self.directions = directions
        self.order = order
        self.class_order = class_order

    def _fit(self, data: TrainingData) -> None:
        self._check_parameters()
        decision = DecisionRule.fit(data, self.quantile, self.costs)
        data = data if data.weights.all() else data.take_rows(data.weights > 0)
        data = replace(data, y=np.searchsorted(decision.classes, data.y))
        criteria, y, weights = data.criteria, data.y, data.weights
        sizes = {
            "columns": (len(criteria.schema.columns), MAX_COLUMNS),
            "classes": (len(decision.classes), MAX_CLASSES),
            "rows × columns": (criteria.values.size, MAX_CELLS),
        }
        check_max_size("The table for a scorecard", sizes, "Use fewer rows, columns or classes.")
        with single_blas_thread:
            clusters = find_dependent_clusters(data, np.random.default_rng(0))
            self.direction_sources_ = infer_direction_sources(
                criteria, y, weights, default="auto", allow_unconstrained=True, cluster_ids=clusters
            )
            self.directions_ = np.array([source.direction for source in self.direction_sources_])
            data = replace(data, weights=compute_effective_weights(data, clusters))
            fit = fit_step_functions(data, self.directions_, self.max_bins, self.min_bin_size)
        self.predictor_ = self._scale_to_points(fit, decision)
        self.base_points_ = self.predictor_.base_points

    def _check_parameters(self) -> None:
        check_counts(2, max_bins=self.max_bins)
        check_fractions(min_bin_size=self.min_bin_size)
        for name, low in {"base_score": -_MAX_SCALE, "base_odds": 0, "points_to_double": 0}.items():
            value = getattr(self, name)
            if not (isinstance(value, Real) and low < float(value) <= _MAX_SCALE):
                limits = f"above {low:,} and at most {_MAX_SCALE:,}"
                raise InputError(f"{name} must be a number {limits}, not {value!r}.")

    def _scale_to_points(self, fit: StepFit, decision: DecisionRule) -> ScorecardPredictor:
        factor = self.points_to_double / math.log(2)
        thresholds = factor * fit.thresholds
        even_odds_total = self.base_score - factor * math.log(self.base_odds)
        offset = even_odds_total - thresholds[0] if len(thresholds) else self.base_score
        tables, base_points = [], offset
        for term, effects in zip(fit.terms, fit.effects, strict=True):
            tables.append(table := _round_points(term, factor * effects))
            mean_points = np.average(table.points, weights=table.weights)
            base_points += factor * np.average(effects, weights=term.weights) - mean_points
        return ScorecardPredictor(
            tuple(tables),
            round(base_points),
            thresholds + offset,
            float(self.points_to_double),
            decision,
        )

    def predict_points(self, X: Any) -> np.ndarray:
        """Return each row's total: the base points plus the points of its bins.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns), or Dataset

        Returns
        -------
        int array of shape (rows,)
        """
        criteria = self._encode_rows(X)
        return self.predictor_.compute_totals(criteria)

    def points_table(self) -> pd.DataFrame:
        """Return the base points, and then a row for each bin of each column.

        Returns
        -------
        DataFrame
            `column`, the label `bin`, a number's bounds `at_least` and `below`, `points`, and the
            `fraction` of the training rows in the bin.
        """
        check_is_fitted(self, "predictor_")
        return self.predictor_.build_points_table(self.schema_, self.class_order_.tolist())

    def cutoff_table(self) -> pd.DataFrame:
        """Return the totals of each class that can be predicted, from worst to best.

        Returns
        -------
        DataFrame
            `class`, `min_points` and `max_points`. Both bounds are inclusive.
        """
        check_is_fitted(self, "predictor_")
        fields = self.predictor_.get_json_fields(self.schema_, self.class_order_.tolist())
        return pd.DataFrame(fields["cutoffs"])

    def to_excel(self, path: PathLike) -> None:
        """Write the points and the cut-offs as two sheets of a workbook.

        Parameters
        ----------
        path : str or Path
            Ends in .xlsx.
        """
        from weka_ordinal.ordinal.scorecard.workbook import write_scorecard_workbook

        check_is_fitted(self, "predictor_")
        write_scorecard_workbook(self.predictor_, self.schema_, self.class_order_.tolist(), path)

    def summary(self) -> str:
        """Return the points and the cut-offs as text.

        Returns
        -------
        str
        """
        return self._format_summary()


def _round_points(term: ColumnTerm, effects: np.ndarray) -> ColumnPoints:
    """Round `effects`, give the worst bin 0 points, and merge adjacent bins with equal points."""
    effects = np.where(term.weights > 0, effects, np.average(effects, weights=term.weights))
    points, count = np.rint(effects - effects.min()).astype(np.int64), len(term.bins.bounds) + 1
    if term.direction:  # floating-point error can round two equal effects apart
        points[:count] = term.direction * np.maximum.accumulate(term.direction * points[:count])
    merged, indices = term.merge_bins(np.diff(points[:count]) != 0)
    first_indices = np.unique(indices, return_index=True)[1]
    return ColumnPoints(merged.bins, points[first_indices], merged.weights)
