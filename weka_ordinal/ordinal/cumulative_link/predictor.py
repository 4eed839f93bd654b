"""The link distributions F, and the predictor of a fitted cumulative link model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from weka_ordinal.base.decision_rule import DecisionRule, compute_logistic
from weka_ordinal.base.readable_predictor import ReadablePredictor
from weka_ordinal.common.serializable import stored
from weka_ordinal.data.schema import EncodedRows, Schema
from weka_ordinal.data.training_data import ClassPrediction
from weka_ordinal.display.report import Section
from weka_ordinal.ordinal.cumulative_link.estimates import Z_95, Estimates
from weka_ordinal.ordinal.cumulative_link.terms import Term

LinkName = Literal["logit", "probit", "cloglog"]

_MAX_EXPONENT, _DIFFERENCE_STEP = 700.0, 1e-5


def _compute_normal_cdf(z: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr  # imported lazily, so the other links predict without SciPy

    return ndtr(z)


LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "logit": compute_logistic,
    "probit": _compute_normal_cdf,
    "cloglog": lambda z: -np.expm1(-np.exp(np.minimum(z, _MAX_EXPONENT))),
}


@stored("cumulative_link.predictor")
@dataclass(frozen=True, eq=False)
class LinkPredictor(ReadablePredictor):
    """P(class ≤ j) = F(thresholds[j] − slopes[j] · terms), over the classes seen in training."""

    link: str
    terms: tuple[Term, ...]
    estimates: Estimates
    decision: DecisionRule

    @property
    def thresholds(self) -> np.ndarray:
        return self.estimates.values[:, -1]

    @property
    def slopes(self) -> np.ndarray:
        """The coefficients, of shape (boundaries, terms)."""
        return self.estimates.values[:, :-1]

    def predict_encoded(self, criteria: EncodedRows) -> ClassPrediction:
        # A matrix product rounds differently by row, which could reverse two nearly equal scores.
        score, thresholds = np.zeros((len(criteria), 1)), self.thresholds
        is_partial = self.estimates.partial
        for term, slopes, partial in zip(self.terms, self.slopes.T, is_partial, strict=True):
            values = term.compute_values(criteria)[:, None]
            if partial:
                thresholds = thresholds - values * slopes
            else:
                score += values * slopes[0]
        # Under partial odds the CDFs can cross. Beyond the crossing, a class has probability 0.
        cdf = np.maximum.accumulate(LINKS[self.link](thresholds - score), axis=1)
        return self.decision.predict_encoded(1 - cdf)

    def compute_effect_margins(self, rows: EncodedRows, n_values: int) -> np.ndarray | None:
        if not len(self.thresholds):
            return None
        terms = np.array([*(t.compute_values(rows) for t in self.terms), -np.ones(len(rows))])
        margins, cdf = -self.estimates.values @ terms, LINKS[self.link]
        densities = cdf(margins + _DIFFERENCE_STEP) - cdf(margins - _DIFFERENCE_STEP)
        densities *= np.diff(self.decision.classes)[:, None] / (2 * _DIFFERENCE_STEP)
        shape = -1, n_values, len(rows) // n_values
        sums = np.einsum("jvr,tvr->vjt", densities.reshape(shape), terms.reshape(shape))
        errors = self.estimates.propagate_errors(sums / shape[2])
        return None if errors is None else Z_95 * errors

    def get_json_fields(self, schema: Schema, classes: Sequence[Any]) -> dict[str, Any]:
        return self.estimates.get_json_fields(*self._get_labels(schema, classes))

    def build_sections(self, schema: Schema, classes: Sequence[Any]) -> list[Section]:
        return self.estimates.build_sections(*self._get_labels(schema, classes))

    def _get_labels(
        self, schema: Schema, classes: Sequence[Any]
    ) -> tuple[str, list[str], list[str], list[str]]:
        terms = [term.format_name(schema) for term in self.terms]
        return self.link, terms, [str(classes[k]) for k in self.decision.classes], schema.names
