"""The evaluation of a classifier, with a report in Weka's layout."""

from functools import cached_property
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.base.classifier import OrdinalEstimator
from weka_ordinal.base.estimator import Learner
from weka_ordinal.data.directions import attach_directions
from weka_ordinal.data.training_data import decode_labels
from weka_ordinal.display.report import (
    KeyValueTable,
    Report,
    ReportTable,
    Section,
    format_directions,
    format_number,
)
from weka_ordinal.evaluation.results import Evaluation
from weka_ordinal.evaluation.runner import Fold
from weka_ordinal.measures.directions import DirectionSource, estimate_score_directions
from weka_ordinal.measures.evidence import find_direction_warnings
from weka_ordinal.metrics import ordinal

_COST_SCORES = ("total_cost", "average_cost")
_WEKA_HEADINGS = {
    "tp_rate": "TP Rate",
    "fp_rate": "FP Rate",
    "precision": "Precision",
    "recall": "Recall",
    "f_measure": "F-Measure",
    "mcc": "MCC",
    "roc_area": "ROC Area",
    "prc_area": "PRC Area",
}


class ClassEvaluation(Evaluation):
    """An `Evaluation` on classes."""

    @property
    def codes(self) -> np.ndarray:
        """Each tested row's predicted class as a code, like `data.y`."""
        return self._run_inputs[0].prediction.codes

    @property
    def predictions(self) -> np.ndarray:
        """Each tested row's predicted label, in file order, or None if it is unclassified."""
        return decode_labels(self.codes, self.data.classes)

    @property
    def probabilities(self) -> np.ndarray:
        """Shape (rows, classes), with the classes in the order of `data.classes`."""
        return self._run_inputs[0].prediction.probabilities

    @cached_property
    def confusion_matrix(self) -> np.ndarray:
        """Shape (classes, classes): the true class by row, the predicted one by column."""
        matrices = [run.confusion for run in self._run_inputs]
        return matrices[0] if len(matrices) == 1 else np.mean(matrices, axis=0)

    @property
    def unclassified(self) -> float:
        """The weight of the rows that a Weka learner gave no class. Their code is -1."""
        return float(np.mean([run.unclassified_weight for run in self._run_inputs]))

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Weka's detailed accuracy: a row for each class, with its recall, MCC, areas and more."""
        runs = pd.concat(pd.DataFrame(run.by_class) for run in self._run_inputs)
        return runs.groupby(level=0).mean().set_axis(pd.Index(self.data.classes, name="class"))

    @cached_property
    def weka_errors(self) -> dict[str, float]:
        """Weka's four probability errors. The relative two compare with each fold's class prior."""
        run_errors = []
        for run, pooled in zip(self.runs, self._run_inputs, strict=True):
            order = np.concatenate([fold.rows for fold in run]).argsort(kind="stable")
            fold_priors = [ordinal.compute_class_prior(fold.prior) for fold in run]
            priors = np.repeat(fold_priors, [len(fold.rows) for fold in run], axis=0)[order]
            y, weights = pooled.data.y, pooled.data.weights
            probabilities = pooled.prediction.probabilities
            is_classified = pooled.prediction.codes >= 0
            errors = ordinal.compute_probability_errors(y, probabilities, weights * is_classified)
            # Weka sums the prior's errors over the classified rows, but divides by all rows.
            fraction = pooled.compute_mean(is_classified)
            prior_errors = ordinal.compute_probability_errors(y, priors, weights * is_classified)
            prior_errors *= [fraction, np.sqrt(fraction)]
            run_errors.append([*errors, *errors / prior_errors])
        names = ("mean_absolute", "root_mean_squared", "relative_absolute", "root_relative_squared")
        return dict(zip(names, np.mean(run_errors, axis=0).tolist(), strict=True))

    @cached_property
    def directions(self) -> dict[str, int]:
        """The most frequent directions over the folds; for a learner without any, the data's."""
        signs = pd.DataFrame(self._directions_by_fold).mode().iloc[0]
        return dict(zip(map(str, self.data.X.columns), signs.astype(int).tolist(), strict=True))

    @property
    def score_directions(self) -> dict[str, int]:
        """The directions of the monotonicity scores, which depend on the data alone."""
        names = map(str, self.data.X.columns)
        return dict(zip(names, self._score_directions.tolist(), strict=True))

    def get_json_fields(self) -> dict[str, Any]:
        return super().get_json_fields() | {
            "classes": self.data.classes,
            "directions": self.directions,
            "score_directions": self.score_directions,
            "direction_sources": {source.name: str(source) for source in self._sources},
            "by_class": self.by_class.reset_index().to_dict("records"),
            "weka_errors": self.weka_errors,
            "unclassified": self.unclassified,
            "confusion_matrix": self.confusion_matrix,
            "predictions": self.predictions,
        }

    def build_report(self) -> Report:
        data, directions = self.data, self._format_directions()
        settings = {"Target": f"{data.target}: {data.target_type}", "Directions": directions}
        if self.score_directions != self.directions:
            settings["Monotonicity scored under"] = format_directions(self.score_directions)
        weka_scores = ("accuracy", "kappa", "mcc", "roc_area", "prc_area", *_COST_SCORES)
        sections: list[Section] = [
            self._build_summary_table(),
            self._build_score_table("=== Ordinal scores, in classes ===", *weka_scores),
        ]
        if any(source.origin in ("learnt", "free") for source in self._sources):
            sections.append(self._build_sources_table())
        if len(data.target_type) <= len(ascii_lowercase):
            sections += [self._build_by_class_table(), self._build_confusion_table()]
        return self._assemble_report(f"{self.learner} on {data.name}", settings, sections)

    def _collect_target_notes(self) -> list[str]:
        notes = []
        if self.unclassified:
            notes.append(
                "The learner left rows unclassified. As in Weka, they lower the accuracy, and are "
                "excluded from the confusion matrix, kappa and the errors."
            )
        if len(np.unique(self._directions_by_fold, axis=0)) > 1:
            notes.append("The learned directions differ between folds. The most frequent is shown.")
        if isinstance(self.estimator, OrdinalEstimator) and self.estimator.uses_directions:
            specified = getattr(self.estimator, "directions", None)
            criteria = attach_directions(self.data.encoded, specified)
            notes += find_direction_warnings(self.data, criteria)
        return notes

    def _get_learner_directions(self, fold: Fold) -> np.ndarray:
        signs = fold.directions
        is_valid = isinstance(signs, np.ndarray) and signs.shape == (self.data.X.shape[1],)
        return signs if is_valid else self._score_directions

    @cached_property
    def _directions_by_fold(self) -> list[np.ndarray]:
        return [self._get_learner_directions(fold) for fold in self._folds]

    @cached_property
    def _score_directions(self) -> np.ndarray:
        return estimate_score_directions(self.encoded_data)

    @cached_property
    def _sources(self) -> list[DirectionSource]:
        """For each column, the source from the first fold with its most frequent direction."""
        by_fold = [fold.direction_sources or () for fold in self._folds]
        by_column = zip(*by_fold, strict=True)
        return [
            next((source for source in sources if source.direction == direction), sources[0])
            for sources, direction in zip(by_column, self.directions.values(), strict=False)
        ]

    def _build_sources_table(self) -> ReportTable:
        by_fold = np.array(self._directions_by_fold)
        agreeing = (by_fold == list(self.directions.values())).sum(axis=0)
        rows = [
            [s.name, f"{s.direction:+d}".replace("+0", "0"), f"{count} of {len(by_fold)}", str(s)]
            for s, count in zip(self._sources, agreeing, strict=True)
        ]
        header = ["Column", "Direction", "Folds", "Source, in the first of those folds"]
        return ReportTable("=== Directions ===", header, rows, text_columns=(0, 3))

    def _format_directions(self) -> str:
        text = format_directions(self.directions)
        if self.runs[0][0].directions is not None:
            return text
        specified = self.encoded_data.criteria.schema.directions
        decreasing = [specified[j] for j in np.flatnonzero(self._score_directions < 0)]
        if isinstance(self.estimator, Learner) or not decreasing or None in decreasing:
            return f"{text} (for the monotonicity scores)"
        return f"{text} (the learner got each decreasing column reversed)"

    def _build_summary_table(self) -> KeyValueTable:
        errors, correct = self.weka_errors, np.trace(self.confusion_matrix)
        classified = self.confusion_matrix.sum()
        total = classified + self.unclassified

        def format_count_and_percent(weight: float) -> str:
            return f"{_format_weight(weight):<10} {100 * weight / total:8.4f} %"

        costs = [name for name in _COST_SCORES if name in self.scorers]
        summary = {
            "Correctly Classified Instances": format_count_and_percent(correct),
            "Incorrectly Classified Instances": format_count_and_percent(classified - correct),
            "Kappa statistic": format_number(self.kappa),
            **{self.scorers[name].title: format_number(self.score(name)) for name in costs},
            "Mean absolute error (probabilities)": format_number(errors["mean_absolute"]),
            "Root mean squared error": format_number(errors["root_mean_squared"]),
            "Relative absolute error": f"{100 * errors['relative_absolute']:.4f} %",
            "Root relative squared error": f"{100 * errors['root_relative_squared']:.4f} %",
        }
        if self.unclassified:
            summary["UnClassified Instances"] = format_count_and_percent(self.unclassified)
        summary["Total Number of Instances"] = _format_weight(total)
        return KeyValueTable("=== Summary ===", summary)

    def _build_by_class_table(self) -> ReportTable:
        table, confusion = self.by_class[list(_WEKA_HEADINGS)], self.confusion_matrix
        means = [ordinal.compute_weighted_mean(table[name].to_numpy(), confusion) for name in table]
        entries: list[Any] = [*table.itertuples(), ("Weighted Avg.", *means)]
        rows = [[*(format_number(x, ".3f") for x in row), str(label)] for label, *row in entries]
        header = [*_WEKA_HEADINGS.values(), "Class"]
        title = "=== Detailed Accuracy By Class ==="
        return ReportTable(title, header, rows, text_columns=[len(_WEKA_HEADINGS)])

    def _build_confusion_table(self) -> ReportTable:
        letters = ascii_lowercase[: len(self.data.target_type)]
        entries = zip(self.confusion_matrix, letters, self.data.classes, strict=True)
        rows = [
            [*map(_format_weight, counts), f"{letter} = {label}"]
            for counts, letter, label in entries
        ]
        header = [*letters, "<-- classified as"]
        return ReportTable("=== Confusion Matrix ===", header, rows, text_columns=[len(letters)])


def _format_weight(weight: float) -> str:
    return f"{weight:.2f}".rstrip("0").removesuffix(".")
