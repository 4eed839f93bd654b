"""The evaluation of a ranker, with its accuracy-rejection curve and an example prediction."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from weka_ordinal.base.ranking_data import RankingTrainingData, format_unranked_labels_note
from weka_ordinal.base.tags import find_final_estimator
from weka_ordinal.common.errors import InputError, format_count, format_list
from weka_ordinal.common.messages import Message
from weka_ordinal.data.rankings.forms import format_ranking, to_pair_signs
from weka_ordinal.display.report import (
    KeyValueTable,
    Plot,
    Report,
    ReportTable,
    Section,
    format_number,
)
from weka_ordinal.evaluation.results import Evaluation
from weka_ordinal.metrics.ranking import count_pairs
from weka_ordinal.metrics.scoring_input import ScoringInput
from weka_ordinal.ranking.abstention.curves import compute_rejection_curve, plot_curve
from weka_ordinal.ranking.abstention.risk import Calibration
from weka_ordinal.ranking.hasse import compute_diagram_size, describe_order, plot_order
from weka_ordinal.ranking.partial_orders import Support

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class RankingEvaluation(Evaluation):
    """An `Evaluation` on rankings. Its curve is over the rows of all runs together."""

    thresholds: Sequence[float] | None = None
    shown_row: int | None = None

    @property
    def abstains(self) -> bool:
        return self.runs[0][0].prediction.votes is not None

    @cached_property
    def predictions(self) -> np.ndarray:
        """In file order: positions, or the partial orders of a ranker that abstains."""
        return self._run_inputs[0].predicted

    @cached_property
    def one_model_tau(self) -> float:
        """Kendall's tau of the single ranker, which never abstains."""
        pooled = self._pooled_input
        signs = to_pair_signs(pooled.prediction.rankings)
        return count_pairs(pooled.true_signs, signs, pooled.data.weights).tau

    @property
    def consensus(self) -> np.ndarray:
        """The positions of the consensus ranking of the first fold's training rows."""
        return self.runs[0][0].prior

    @cached_property
    def consensus_tau(self) -> float:
        """Kendall's tau of predicting each fold's training consensus for all its test rows."""
        folds, data = self._folds, self.encoded_data
        rows = np.concatenate([fold.rows for fold in folds])
        signs = to_pair_signs(np.array([fold.prior for fold in folds]))
        signs = signs.repeat([len(fold.rows) for fold in folds], axis=0)
        return count_pairs(to_pair_signs(data.y)[rows], signs, data.weights[rows]).tau

    @property
    def baseline_scores(self) -> dict[str, float]:
        return {"consensus_tau": self.consensus_tau}

    def build_baseline_table(self) -> KeyValueTable:
        ranking = format_ranking(self.consensus, self.data.labels, spacing=" ")
        varies = any((fold.prior != self.consensus).any() for fold in self.runs[0])
        entries = {
            "Consensus in the first fold" if varies else "Consensus": ranking,
            "Kendall's tau of the consensus": format_number(self.consensus_tau),
        }
        if self.abstains:
            entries["The ranker's tau without abstention"] = format_number(self.one_model_tau)
        entries["The ranker's gain in tau"] = format_number(self.one_model_tau - self.consensus_tau)
        return KeyValueTable("Baseline: the same ranking for every row", entries)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The accuracy-rejection curve: the scores at each threshold."""
        if not self.abstains:
            raise InputError("Only an AbstainingRanker has an accuracy-rejection curve.")
        pooled = self._pooled_input
        support = Support(pooled.prediction.votes, self.runs[0][0].voter_count)
        return compute_rejection_curve(
            support, pooled.true_signs, pooled.data.weights, self.thresholds
        )

    @property
    def calibrations(self) -> list[Calibration]:
        """With `max_error`, each fold's calibration on held-out rows."""
        return [fold.calibration for fold in self._folds if fold.calibration is not None]

    def with_display_options(
        self, thresholds: Sequence[float] | None = None, row: int | None = None
    ) -> RankingEvaluation:
        """Return a copy with its curve at `thresholds`, and the index `row` as its example."""
        if row is not None and row not in self.rows:
            tested = format_list(self.rows + 1, 5)
            raise InputError(f"Row {row + 1} was not tested. The tested rows, from 1: {tested}.")
        return replace(self, thresholds=thresholds, shown_row=row)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the accuracy-rejection curve."""
        return plot_curve(self.curve, ax, one_model=self.one_model_tau)

    def get_json_fields(self) -> dict[str, Any]:
        fields = super().get_json_fields() | {
            "labels": self.data.labels,
            "consensus": self.consensus,
        }
        if not self.abstains:
            return fields | {"predictions": self.predictions}
        return fields | {
            "one_model_tau": self.one_model_tau,
            "example": self._build_example()[0],
            "thresholds": self.curve.to_dict("records"),
            "calibrations": list(map(asdict, self.calibrations)),
        }

    def build_report(self) -> Report:
        settings = {"Target": self.data.target, "Labels": format_list(self.data.labels)}
        title = "Scores"
        if self.abstains and self.calibrations:
            title += " at each fold's threshold"
        elif self.abstains:
            title += f" at threshold {self._ranker.threshold:g}"
        sections: list[Section] = [self._build_score_table(title), self.build_baseline_table()]
        if self.abstains:
            sections += [self._build_curve_table(), Plot("Accuracy against rejection", self.plot)]
            sections += [*self._build_guarantee_sections(), *self._build_example_sections()]
        return self._assemble_report(f"Label ranking on {self.data.name}", settings, sections)

    def _collect_target_notes(self) -> list[str]:
        notes, rows = [], RankingTrainingData.from_training_data(self.encoded_data)
        if n_rows := int((~rows.signs.any(axis=1)).sum()):
            notes.append(f"Excluded {format_count(n_rows, 'row')} with no two labels in order.")
        if (unranked := rows.find_unranked_labels()).size:
            notes.append(format_unranked_labels_note(self.data.labels[label] for label in unranked))
        if failed := [c for c in self.calibrations if c.threshold is None]:
            folds = f"{len(failed)} of {len(self.calibrations)} folds"
            notes.append(Message(t"The ranker predicts nothing in {folds}. {failed[0].reason}"))
        return notes

    @property
    def _ranker(self) -> Any:
        return find_final_estimator(self.estimator)[0]

    @cached_property
    def _pooled_input(self) -> ScoringInput:
        return self._run_inputs[0] if len(self.runs) == 1 else self._pool_folds(self._folds)

    def _build_curve_table(self) -> ReportTable:
        tau, voters = self.one_model_tau, self._ranker.member_count
        points = self.curve[["threshold", "correctness", "completeness", "pair_error"]].to_numpy()
        entries: list[Any] = [("one model", tau, 1.0, (1 - tau) / 2)]
        entries += [(f"{threshold:.4g}", *scores) for threshold, *scores in points]
        rows = [
            [name, *map(format_number, scores), format_number(pair_error, ".2%")]
            for name, *scores, pair_error in entries
        ]
        support = f"the vote fraction of {voters} members" if voters else "a pairwise probability"
        caption = f"The threshold is {support}. Wrong pairs are among those predicted."
        header = ["Threshold", "Correctness", "Completeness", "Wrong pairs"]
        return ReportTable("Abstention", header, rows, caption)

    def _build_guarantee_sections(self) -> list[Section]:
        if not self.calibrations:
            return []
        chosen = [c.threshold for c in self.calibrations if c.threshold]
        bounds = f", at thresholds from {min(chosen):.4g} to {max(chosen):.4g}" if chosen else ""
        folds = self.calibrations[0].folds
        method = f"{folds} inner folds (approximate)" if folds > 1 else "held-out rows"
        if self.calibrations[-1].is_forward:
            method = "later rows (approximate)"
        entries = {
            "Calibrated on": method,
            "Guaranteed in": f"{len(chosen)} of {len(self.calibrations)} folds{bounds}",
        }
        guarantee = f"At most {100 * self._ranker.max_error:g}% wrong pairs"
        return [KeyValueTable(f"{guarantee}, with confidence {self._ranker.confidence:g}", entries)]

    def _build_example(self) -> tuple[dict[str, Any], np.ndarray]:
        """Return the fields and partial order of `shown_row`, or of the first abstention."""
        labels, rows = self.data.labels, self.rows
        if self.shown_row is None:
            index = np.argmin(self._run_inputs[0].prediction.signs.all(axis=1))
        else:
            index = rows.searchsorted(self.shown_row)
        example = {
            "row": rows[index] + 1,
            "actual": format_ranking(self.data.y[rows[index]], labels, spacing=" ") or "no order",
            "predicted": describe_order(self.predictions[index], labels),
        }
        return example, self.predictions[index]

    def _build_example_sections(self) -> list[Section]:
        (example, order), labels = self._build_example(), self.data.labels
        row, draw = f"row {example['row']:,}", partial(plot_order, order, labels)
        shown = {"Actual": example["actual"], "Predicted": example["predicted"]}
        size = compute_diagram_size(order, labels)
        plot = Plot(f"The prediction for {row}, best at the top", draw, size)
        return [KeyValueTable(f"Data {row}, held out", shown), plot]
