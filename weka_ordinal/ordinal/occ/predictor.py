"""Class probabilities from one binary model per class boundary (Frank and Hall, 2001)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from weka_ordinal.common.serializable import stored
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.training_data import ClassPrediction, HardPrediction


@stored("occ.boundaries")
@dataclass(frozen=True, eq=False)
class OCCPredictor:
    """Each of `binary_models` predicts "class above k", or is the constant 0 or 1.

    `schema` is the base estimator's, if that has its own level order.
    """

    binary_models: tuple[Any, ...]
    smoothing: bool
    schema: Schema | None = None

    def predict_encoded(self, criteria: EncodedRows) -> ClassPrediction:
        criteria = criteria if self.schema is None else self.schema.encode_rows(criteria)
        predictions = [_predict_binary(model, criteria) for model in self.binary_models]
        pairs = zip(self.binary_models, predictions, strict=True)
        types = {type(prediction) for model, prediction in pairs if not isinstance(model, int)}
        prediction_type = HardPrediction if types == {HardPrediction} else ClassPrediction
        if len(predictions) == 1:
            return prediction_type(*predictions[0][:2])
        above = np.array([binary.probabilities[:, 1] for binary in predictions])
        above = above.reshape(len(predictions), len(criteria))
        above = smooth_probabilities(above) if self.smoothing else above
        # The differences sum to 1, so at least one is positive.
        probabilities = np.maximum(-np.diff(above, axis=0, prepend=1, append=0), 0)
        probabilities /= sum(probabilities)  # class by class, as in Weka, since ties are common
        return prediction_type(probabilities.argmax(axis=0), probabilities.T)


def smooth_probabilities(above: np.ndarray) -> np.ndarray:
    """Make each column non-increasing: the mean of its prefix minimum and suffix maximum.

    >>> smooth_probabilities(np.array([[0.9], [0.2], [0.6]])).ravel().tolist()
    [0.9, 0.4, 0.4]
    """
    return (np.minimum.accumulate(above) + np.maximum.accumulate(above[::-1])[::-1]) / 2


def _predict_binary(model: Any, criteria: EncodedRows) -> ClassPrediction:
    if isinstance(model, int):
        return ClassPrediction.from_codes(np.full(len(criteria), model), 2)
    return model.predict_encoded(criteria)
