"""The calibration of ranges, which the wrappers for classes and for numbers share."""

import warnings
from abc import abstractmethod
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from weka_ordinal.base.calibration import (
    CalibrationSet,
    build_calibration_set,
    compute_calibration_clusters,
)
from weka_ordinal.base.engine import Engine
from weka_ordinal.base.estimator import Learner
from weka_ordinal.base.external import (
    find_reordered_schema,
    fit_learner,
    get_engine,
    get_fitted_attribute,
)
from weka_ordinal.base.tags import is_monotone
from weka_ordinal.common.errors import InputError, InputWarning, format_option
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.ordinal.ranges.predictor import RangePredictor, compute_conformal_threshold
from weka_ordinal.splits.inner import make_forward_splits

_N_MEASURED_PERIODS = 4


class RangeLearner(Learner):
    """A wrapper whose `_fit` fits `estimator`, and calibrates a conformal threshold."""

    _default_type: ClassVar[type[Learner]]
    _predictor_type: ClassVar[type[RangePredictor]]

    def __init__(
        self,
        estimator: Any = None,
        *,
        coverage: float = 0.9,
        calibration_size: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.coverage = coverage
        self.calibration_size = calibration_size
        self.random_state = random_state

    @property
    def _base(self) -> Any:
        return self._default_type() if self.estimator is None else self.estimator

    @property
    def order(self) -> Any:
        return getattr(self._base, "order", None)

    @property
    def engine(self) -> Engine:
        return get_engine(self._base)

    @property
    def missing_rule(self) -> str:
        return self._base.missing_rule if isinstance(self._base, Learner) else super().missing_rule

    @property
    def is_monotone(self) -> bool:
        return is_monotone(self._base)

    @abstractmethod
    def _predict_held_out(self, fitted: Any, criteria: EncodedRows) -> np.ndarray:
        """Return the array from which `_compute_scores` gets each row's nonconformity."""

    @abstractmethod
    def _compute_scores(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray: ...

    def _get_class_masks(self, data: TrainingData) -> list[np.ndarray]:
        """Return the row mask of each class if each has its own threshold, else an empty list."""
        return []

    def _fit(self, data: TrainingData) -> None:
        _check_open_fraction("coverage", self.coverage)
        if self.calibration_size is not None:
            _check_open_fraction("calibration_size", self.calibration_size)
        data = data.take_rows(data.weights > 0)

        def fit_base(subset: TrainingData) -> Any:
            if subset is data or self.calibration_size is not None:
                return fit_learner(self._base, subset)
            # A fold's warnings, such as an absent class, do not apply to the final model.
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                return fit_learner(self._base, subset)

        calibration = build_calibration_set(
            data,
            fit_base,
            self._predict_held_out,
            np.random.default_rng(self.random_state),
            calibration_size=self.calibration_size,
            cluster_ids=compute_calibration_clusters(data),
        )
        estimator, coverage = calibration.fitted, float(self.coverage)
        scores = self._compute_scores(calibration.predictions, calibration.data.y)
        masks = self._get_class_masks(calibration.data)
        subsets = masks or [np.ones(len(scores), bool)]
        thresholds, sizes, rates = zip(
            *(_calibrate_rows(calibration, scores, rows, coverage) for rows in subsets), strict=True
        )
        self.estimator_, base = estimator, getattr(estimator, "predictor_", estimator)
        self.measured_coverage_ = measured = min((x for x in rates if x is not None), default=None)
        self.predictor_ = self._predictor_type(
            *(base, max(thresholds), coverage, min(sizes), calibration.folds, measured),
            class_thresholds=np.array(thresholds) if masks else None,
        )
        if (directions := get_fitted_attribute(estimator, "directions_")) is not None:
            self.directions_ = directions
        if schema := find_reordered_schema(estimator, self.schema_):
            schema.set_fitted_attributes(self)
        if self.predictor_.warning:
            warnings.warn(self.predictor_.warning, InputWarning, stacklevel=4)


def _count_effective_clusters(cluster_ids: np.ndarray, weights: np.ndarray) -> int:
    """Return Kish's effective sample size of the clusters."""
    sizes = np.bincount(cluster_ids, weights)
    return round(float(sizes.sum() ** 2 / (sizes @ sizes))) if len(sizes) else 0


def _calibrate_rows(
    calibration: CalibrationSet, scores: np.ndarray, rows: np.ndarray, coverage: float
) -> tuple[float, int, float | None]:
    """Return the threshold of `rows`, their effective number, and any coverage forward in time.

    For that coverage, each period gets a threshold from the earlier ones. If no period has enough
    earlier rows, all get the returned threshold.
    """
    scores, weights = scores[rows], calibration.data.weights[rows]
    cluster_ids = calibration.cluster_ids[rows]

    def calibrate(subset: np.ndarray | slice) -> tuple[float, int]:
        n = _count_effective_clusters(cluster_ids[subset], weights[subset])
        return compute_conformal_threshold(scores[subset], weights[subset], n, coverage), n

    threshold, n_clusters = calibrate(slice(None))
    if not (calibration.is_forward and len(scores)):
        return threshold, n_clusters, None
    thresholds, times = np.full(len(scores), np.inf), np.asarray(calibration.data.time)[rows]
    for earlier, later in make_forward_splits(times, _N_MEASURED_PERIODS):
        thresholds[later] = calibrate(earlier)[0]
    if not (is_measured := np.isfinite(thresholds)).any():
        thresholds[:], is_measured[:] = threshold, True
    measured = np.average(scores <= thresholds, weights=weights * is_measured)
    return threshold, n_clusters, float(measured)


def _check_open_fraction(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        option = format_option(name)
        raise InputError(t"{option} must be above 0 and below 1, such as 0.9, not {value!r}.")
