"""The scores that a model card and a monitoring report show, for any target type."""

from collections.abc import Mapping

import pandas as pd

from weka_ordinal.base.conditions import format_quantity
from weka_ordinal.data.targets import Capability, TargetType
from weka_ordinal.display.report import format_number
from weka_ordinal.metrics.discrimination import build_boundary_curves
from weka_ordinal.metrics.scores import get_scores_for_target, select_applicable_scores
from weka_ordinal.metrics.scoring_input import ScoringInput

DISCRIMINATION_TITLES = {"auc": "AUC", "gini": "Gini", "ks": "KS"}
# With two classes, the first is always 1 and the second is the unweighted kappa.
MULTI_CLASS_SCORES = ("within_one", "quadratic_kappa")
_KEY_SCORES = (
    *("accuracy", "mcc", *MULTI_CLASS_SCORES, "mae", "rps", "rmse", "r2"),
    *("tau", "correctness", "completeness", "pair_error", "coverage", "width", "interval_width"),
)
BASELINE_TITLES = {"consensus_tau": "Baseline: tau of the consensus"}
_PERCENTAGES = ("accuracy", "within_one", "coverage", "completeness", "pair_error")


def is_binary(target_type: TargetType) -> bool:
    return target_type.has_capability(Capability.CLASS_PROBABILITIES) and len(target_type) == 2


def compute_key_scores(inputs: ScoringInput) -> dict[str, float]:
    """Return the scores by name. AUC, Gini and KS are means over the class boundaries."""
    data, target_type, values = inputs.data, inputs.data.target_type, {}
    if target_type.has_capability(Capability.CLASS_PROBABILITIES) and data.weights.any():
        curves = build_boundary_curves(data.y, inputs.prediction.probabilities, data.weights)
        values = pd.DataFrame([curve.compute_scores() for curve in curves]).mean().to_dict()
    scores = select_applicable_scores(get_scores_for_target(target_type.noun), inputs.prediction)
    excluded = (*MULTI_CLASS_SCORES, "mae") if is_binary(target_type) else ()
    names = [name for name in _KEY_SCORES if name in scores and name not in excluded]
    return values | {name: float(scores[name].compute(inputs)) for name in names}


def format_key_scores(values: Mapping[str, float], target_type: TargetType) -> dict[str, str]:
    """Return the text of each of `values`, by the title of its score."""
    titles = {name: score.title for name, score in get_scores_for_target(target_type.noun).items()}
    titles |= BASELINE_TITLES
    if is_binary(target_type):
        titles |= DISCRIMINATION_TITLES | {"rps": "Brier score"}
    else:
        titles |= {name: f"Mean {title}" for name, title in DISCRIMINATION_TITLES.items()}
    in_units = () if target_type.names else ("mae", "rmse", "interval_width")
    return {titles[k]: _format_score(k, value, k in in_units) for k, value in values.items()}


def _format_score(name: str, value: float, is_in_target_units: bool) -> str:
    if is_in_target_units and value == value:
        return format_quantity(value, 4)
    return format_number(value, ".1%" if name in _PERCENTAGES else ".3f")
