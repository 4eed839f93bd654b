"""A wrapper that predicts a lowest and a highest class for each row."""

from typing import Any

import numpy as np

from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.common.errors import InputError
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.ordinal.monotone.classifier import MonotoneClassifier
from weka_ordinal.ordinal.ranges.learner import RangeLearner
from weka_ordinal.ordinal.ranges.predictor import RangePredictor, compute_nonconformity


class RangeClassifier(RangeLearner, OrdinalEstimator):  # type: ignore[override]
    """Any classifier, with a range of classes that contains the true one at the rate `coverage`.

    A range is contiguous and contains the predicted class. Both ends are monotone if the learner's
    cumulative probabilities are. Coverage is an average over new rows from the training
    distribution. With too few training rows, `fit` warns and every range spans all classes.
    With times, it is calibrated forward in time. Shifts between periods then make the coverage
    vary on either side of `coverage`, the more so the fewer periods there are.

    Parameters
    ----------
    estimator : classifier, optional
        `MonotoneClassifier()` by default.
    coverage : float in (0, 1)
    per_class : bool
        Calibrate each class on its own rows, so that `coverage` holds within every true class.
        By default a rare class may be covered far less often than the average row.
    calibration_size : float in (0, 1), optional
        The fraction of the rows to hold out and not refit on, which makes the guarantee exact. By
        default, 5-fold cross-validation calibrates and the learner is refitted on all rows: its
        predictions are unchanged, and the coverage is approximate.
    random_state : int, optional
        Seeds the choice of the held-out rows. Groups and duplicate rows are not split.

    Attributes
    ----------
    estimator_ : classifier
        The fitted learner.
    measured_coverage_ : float or None
        With times, the coverage of later training rows by ranges calibrated on earlier ones.
        With `per_class`, it is that of the least covered class.

    References
    ----------
    V. Chernozhukov, K. Wüthrich and Y. Zhu, "Distributional conformal prediction", PNAS 118, 2021.

    Examples
    --------
    >>> X, y = np.arange(200)[:, None], np.arange(200) // 50
    >>> low, high = RangeClassifier(coverage=0.9).fit(X, y).predict_range([[10], [190]])
    >>> low.tolist(), high.tolist()
    ([0, 3], [0, 3])
    """

    _default_type, _predictor_type = MonotoneClassifier, RangePredictor

    def __init__(
        self,
        estimator: Any = None,
        *,
        coverage: float = 0.9,
        per_class: bool = False,
        calibration_size: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            estimator,
            coverage=coverage,
            calibration_size=calibration_size,
            random_state=random_state,
        )
        self.per_class = per_class

    @property
    def class_order(self) -> Any:  # type: ignore[override]
        return getattr(self._base, "class_order", None)

    def predict_range(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the lowest and the highest label of each row."""
        low, high = self.class_order_[self.predict_encoded(X).ranges].T
        return low, high

    def _get_class_masks(self, data: TrainingData) -> list[np.ndarray]:
        if not isinstance(self.per_class, bool | np.bool_):
            raise InputError(f"per_class must be True or False, not {self.per_class!r}.")
        return [data.y == k for k in range(len(data.target_type)) if self.per_class]

    def _predict_held_out(self, fitted: Any, criteria: EncodedRows) -> np.ndarray:
        return compute_nonconformity(fitted.predict_encoded(criteria))

    def _compute_scores(self, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
        return predictions[np.arange(len(y)), y]
