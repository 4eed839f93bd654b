"""How a model presents its predictions and effects, with one class for each target type."""

from abc import ABC, abstractmethod
from itertools import pairwise
from math import ceil, floor
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from weka_ordinal.base.conditions import format_quantity
from weka_ordinal.common.errors import InputError
from weka_ordinal.data.column import Column
from weka_ordinal.data.rankings.forms import format_ranking, to_label_matrix
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.data.targets import ClassTarget, NumberTarget, RankingTarget
from weka_ordinal.data.training_data import decode_labels
from weka_ordinal.display.plotting import MAX_LINE_STYLES, escape_plot_label
from weka_ordinal.model.batch import PredictionBatch
from weka_ordinal.model.drift import Histogram, choose_edges, scale_weights
from weka_ordinal.model.record import ModelRecord, ignore_missing_warnings
from weka_ordinal.model.value_grid import ValueGrid

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEGEND_ROWS = 20
_MAX_RANKINGS, _MAX_TICKS, _HISTOGRAM_BINS = 10, 12, 6


class ModelOutput(ABC):
    """Converts the encoded predictions of a model to the user's values.

    `effect_columns` names the columns that `compute_effect_values` returns.
    """

    effect_columns: list[str]
    effect_quantity: str
    effect_unit: str
    monitored_name = "predicted {0}"  # formatted with `name` and one of `effect_columns`

    def __init__(self, record: ModelRecord) -> None:
        self.record = record

    @property
    def name(self) -> str:
        """The suffix of the column `predicted_...`."""
        return self.record.training.target

    @abstractmethod
    def predict(self, batch: PredictionBatch) -> np.ndarray: ...

    @abstractmethod
    def predict_proba(self, batch: PredictionBatch) -> np.ndarray: ...

    def compute_label_probabilities(self, batch: PredictionBatch) -> tuple[str, np.ndarray]:
        """Return the prefix of the probability columns, and their values (rows, names)."""
        return "probability", batch.prediction.probabilities

    @abstractmethod
    def format_predictions(self, batch: PredictionBatch) -> Any:
        """Return one table cell for each row."""

    def predict_range(self, batch: PredictionBatch) -> list[np.ndarray]:
        """Return the lowest and the highest predictions of a model that has ranges."""
        return [*batch.mask_rows(batch.prediction.ranges).T]

    def format_range(self, batch: PredictionBatch) -> list[Any]:
        """Return `predict_range` as table cells."""
        return self.predict_range(batch)

    @abstractmethod
    def count_predictions(self, predictions: pd.Series) -> tuple[str, pd.Series]:
        """Return the title and the counts of the summary table."""

    @abstractmethod
    def compute_effect_values(self, prediction: Any) -> np.ndarray:
        """Return the values that partial dependence averages, of shape (rows, effect columns)."""

    def predict_effect_values(self, rows: EncodedRows) -> np.ndarray:
        return self.compute_effect_values(self.record.base.predict_encoded(rows))

    def compute_monitored_values(self, prediction: Any) -> list[tuple[Column, np.ndarray]]:
        """Return each output whose distribution `monitor` compares, with its value by row."""
        names = [self.monitored_name.format(self.name, name) for name in self.effect_columns]
        values = self.compute_effect_values(prediction).T.astype(float)
        return [*zip(map(Column, names), values, strict=True)]

    def compute_histograms(self, rows: EncodedRows, weights: np.ndarray) -> tuple[Histogram, ...]:
        """Return a histogram of each of `compute_monitored_values` on these training rows."""
        weights = weights * self.record.get_predicted_mask(np.isnan(rows.values))
        weights = scale_weights(weights, self.record.training.rows_per_group)
        with ignore_missing_warnings():
            prediction = self.record.base.predict_encoded(rows)
        histograms = []
        for column, values in self.compute_monitored_values(prediction):
            # With edges at midpoints, a rounding error cannot move a prediction to another bin.
            edges = choose_edges(ValueGrid.from_values(values), column, use_midpoints=True)
            histograms.append(Histogram.from_values(values, weights, edges))
        return tuple(histograms)

    @abstractmethod
    def format_effect_axes(self, ax: Axes, means: np.ndarray) -> None:
        """Label the y-axis of a plot of these mean effects."""


class ClassOutput(ModelOutput):
    effect_columns, effect_quantity, effect_unit = ["expected_class"], "expected class", "classes"
    monitored_name = "expected class index"

    def predict(self, batch: PredictionBatch) -> np.ndarray:
        return _decode_classes(batch, batch.prediction.codes)

    def predict_proba(self, batch: PredictionBatch) -> np.ndarray:
        return batch.mask_rows(batch.prediction.probabilities)

    def format_predictions(self, batch: PredictionBatch) -> Any:
        return self.record.to_categorical(batch.codes)

    def predict_range(self, batch: PredictionBatch) -> list[np.ndarray]:
        return [_decode_classes(batch, codes) for codes in batch.prediction.ranges.T]

    def format_range(self, batch: PredictionBatch) -> list[Any]:
        return [*map(self.record.to_categorical, batch.mask_rows(batch.prediction.ranges, -1).T)]

    def count_predictions(self, predictions: pd.Series) -> tuple[str, pd.Series]:
        return "Classes, lowest first", predictions.value_counts(sort=False)

    def compute_effect_values(self, prediction: Any) -> np.ndarray:
        return prediction.probabilities @ np.arange(len(self.record.target_type))[:, None]

    def compute_monitored_values(self, prediction: Any) -> list[tuple[Column, np.ndarray]]:
        column = Column(f"predicted {self.name}", self.record.target_type.names)
        codes = np.where(prediction.codes < 0, np.nan, prediction.codes)
        return [(column, codes), *super().compute_monitored_values(prediction)]

    def format_effect_axes(self, ax: Axes, means: np.ndarray) -> None:
        if len(names := self.record.target_type.names) == 2:
            ax.set_ylabel(escape_plot_label(f"Probability of {names[1]}"))
            return
        low, high = floor(means.min() + 1e-9), ceil(means.max() - 1e-9)
        ticks = range(low, high + 1, ceil((high - low + 1) / _MAX_TICKS))
        ax.set_yticks(ticks, [escape_plot_label(self.record.target_type.names[k]) for k in ticks])
        ax.set_ylabel(escape_plot_label(f"Expected {self.name}"))


class RankingOutput(ModelOutput):
    name, effect_quantity, effect_unit = "ranking", "mean position of each label", "positions"
    monitored_name = "position of {1}"

    def __init__(self, record: ModelRecord) -> None:
        self.record, self.effect_columns = record, list(record.target_type.names)

    def predict(self, batch: PredictionBatch) -> np.ndarray:
        orders = _get_orders(batch.prediction)
        return batch.mask_rows(orders, False if orders.dtype == bool else np.nan)

    def predict_proba(self, batch: PredictionBatch) -> np.ndarray:
        return batch.mask_rows(self._predict_pairwise(self.record.predictor, batch))

    def compute_label_probabilities(self, batch: PredictionBatch) -> tuple[str, np.ndarray]:
        """Return each label's probability of being first, by pairwise coupling.

        That is exact for a Plackett–Luce model, and an approximation for any other.
        """
        ranker = getattr(self.record.predictor, "ranker", self.record.predictor)  # no abstention
        precedes = self._predict_pairwise(ranker, batch)
        precedes = ((1 + precedes - precedes.mT) / 2).clip(1e-12)  # ties and the diagonal get 1/2
        worths = 1 / (precedes.mT / precedes).sum(axis=2)
        return "probability_first", worths / worths.sum(axis=1, keepdims=True)

    def _predict_pairwise(self, predictor: Any, batch: PredictionBatch) -> np.ndarray:
        # The adapter of an external estimator has the method even if the estimator lacks it.
        if not hasattr(getattr(predictor, "estimator", predictor), "predict_proba"):
            raise InputError(t"{self.record.learner_name} gives no pairwise probabilities.")
        return predictor.predict_proba(batch.criteria)

    def format_predictions(self, batch: PredictionBatch) -> Any:
        orders, inverse = np.unique(_get_orders(batch.prediction), axis=0, return_inverse=True)
        texts = [format_ranking(order, self.record.target_type.names) for order in orders]
        return batch.mask_rows(np.array(texts, dtype=object)[inverse.ravel()], None)

    def count_predictions(self, predictions: pd.Series) -> tuple[str, pd.Series]:
        return "Most frequent rankings", predictions.value_counts()[:_MAX_RANKINGS]

    def compute_effect_values(self, prediction: Any) -> np.ndarray:
        return prediction.rankings

    def format_effect_axes(self, ax: Axes, means: np.ndarray) -> None:
        ax.invert_yaxis()
        ax.set_ylabel("Mean position")
        if len(labels := self.record.target_type.names) <= MAX_LINE_STYLES:
            names, columns = map(escape_plot_label, labels), ceil(len(labels) / _LEGEND_ROWS)
            ax.figure.legend(ax.lines, names, loc="outside right upper", ncols=columns, fontsize=8)


class NumberOutput(ModelOutput):
    effect_columns, effect_quantity = ["expected_value"], "mean prediction"
    effect_unit = "the target's units"

    def predict(self, batch: PredictionBatch) -> np.ndarray:
        return batch.mask_rows(batch.prediction.values)

    def predict_proba(self, batch: PredictionBatch) -> np.ndarray:
        raise InputError(f"'{self.name}' is continuous, so it has no class probabilities.")

    def format_predictions(self, batch: PredictionBatch) -> Any:
        return self.predict(batch)

    def count_predictions(self, predictions: pd.Series) -> tuple[str, pd.Series]:
        counts, edges = np.histogram(predictions.dropna(), _HISTOGRAM_BINS)
        labels = [" to ".join(format_quantity(x, 7) for x in pair) for pair in pairwise(edges)]
        if predictions.nunique() <= _HISTOGRAM_BINS:
            by_value = predictions.value_counts().sort_index()
            return "Values", by_value.rename(lambda value: format_quantity(value, 7))
        return "Values", pd.Series(counts, labels)

    def compute_effect_values(self, prediction: Any) -> np.ndarray:
        return prediction.values[:, None]

    def format_effect_axes(self, ax: Axes, means: np.ndarray) -> None:
        ax.set_ylabel(escape_plot_label(f"Expected {self.name}"))


_OUTPUTS: dict[type, type[ModelOutput]] = {
    ClassTarget: ClassOutput,
    RankingTarget: RankingOutput,
    NumberTarget: NumberOutput,
}


def get_output(record: ModelRecord) -> ModelOutput:
    return _OUTPUTS[type(record.target_type)](record)


def _decode_classes(batch: PredictionBatch, codes: np.ndarray) -> np.ndarray:
    """Return the class labels of `codes`, with None for each row that gets no prediction."""
    return batch.mask_rows(decode_labels(codes, batch.record.target_type.names), None)


def _get_orders(prediction: Any) -> np.ndarray:
    """Return a ranker's positions, or partial orders (rows, labels, labels) if it can abstain."""
    if prediction.votes is None:
        return prediction.rankings
    return to_label_matrix(prediction.signs > 0, prediction.signs < 0)
