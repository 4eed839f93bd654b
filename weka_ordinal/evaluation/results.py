"""The result of an evaluation: each fold's predictions, and the scores computed from them."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.base.estimator import Learner
from weka_ordinal.base.external import get_engine
from weka_ordinal.base.routing import supports_sample_weight
from weka_ordinal.base.tags import list_nested_estimators
from weka_ordinal.common.errors import format_count
from weka_ordinal.common.messages import LearnerName, Message
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.training_data import TrainingData
from weka_ordinal.display.report import KeyValueTable, Report, Section, format_number
from weka_ordinal.display.result import Result
from weka_ordinal.evaluation.runner import Fold
from weka_ordinal.metrics.scores import FIT_MEASURES, Score, select_applicable_scores
from weka_ordinal.metrics.scoring_input import ScoringInput


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """The result of `cross_validate` and `evaluate`. Each score is also an attribute.

    As in Weka, a score is computed on the weighted rows of all folds together. With several runs
    it is the mean over the runs, and the per-row attributes are those of the first run.

    Attributes
    ----------
    data : Dataset
        The dataset that the test rows come from.
    protocol : str
        A description of how the rows were split.
    """

    data: Dataset
    encoded_data: TrainingData
    learner: str
    estimator: Any
    protocol: str
    seed: int
    runs: list[list[Fold]]
    seconds: float
    scorers: Mapping[str, Score]
    run_notes: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("scorers", ()) and name in self._scorers:
            return self.score(name)
        raise AttributeError(f"{type(self).__name__} has no attribute or score '{name}'")

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {self.score(name):.4f}" for name in [*self._scorers][:3])
        return f"<Evaluation of {self.learner} on {self.data.name}: {scores}>"

    @property
    def engine(self) -> str:
        return get_engine(self.estimator).value

    @property
    def rows(self) -> np.ndarray:
        """The sorted indices of the tested rows. The per-row attributes refer to these."""
        return np.sort(np.concatenate([fold.rows for fold in self.runs[0]]))

    @property
    def fold_of_row(self) -> np.ndarray:
        """The fold, from 0, that tested each row."""
        rows = [fold.rows for fold in self.runs[0]]
        return np.repeat(range(len(rows)), [*map(len, rows)])[np.concatenate(rows).argsort()]

    @property
    def fit_measures(self) -> pd.DataFrame:
        """One row per fold: its `fit_seconds`, and its `model_size` if it has rules or leaves."""
        measures = {name: [getattr(fold, name) for fold in self._folds] for name in FIT_MEASURES}
        return pd.DataFrame({name: x for name, x in measures.items() if None not in x})

    @property
    def scoring_input(self) -> ScoringInput:
        """The encoded tested rows of the first run, with their predictions."""
        return self._run_inputs[0]

    def score(self, name: str) -> float:
        """Return the score called `name`."""
        score = self._scorers[name]
        values = map(score.compute, self._fold_inputs if score.per_model else self._run_inputs)
        defined = [value for value in values if value == value]
        return float(np.mean(defined)) if defined else np.nan

    @cached_property
    def scores(self) -> dict[str, float]:
        return {name: self.score(name) for name in self._scorers}

    @property
    def baseline_scores(self) -> dict[str, float]:
        """The scores of a constant prediction on the same splits: `consensus_tau` for rankings."""
        return {}

    @cached_property
    def fold_scores(self) -> pd.DataFrame:
        """One row per fold: its repeat, number, sizes, scores and a search's best parameters."""
        return pd.DataFrame(self.get_fold_records())

    def get_fold_records(self) -> list[dict[str, Any]]:
        records = []
        inputs = iter(self._fold_inputs)
        for repeat, run in enumerate(self.runs):
            for k, (fold, fold_input) in enumerate(zip(run, inputs, strict=False)):
                sizes = {"train_rows": fold.train_rows, "test_rows": len(fold.rows)}
                scores = {name: score.compute(fold_input) for name, score in self._scorers.items()}
                chosen = {} if fold.best_params is None else {"chosen": fold.best_params}
                records.append({"repeat": repeat, "fold": k, **sizes, **scores, **chosen})
        return records

    @cached_property
    def notes(self) -> list[str]:
        """The notes on the data, the protocol and the learner's handling of the input."""
        notes = [*self.data.notes, *self.run_notes]
        if missing := int((~self.encoded_data.criteria.get_complete_mask()).sum()):
            estimators = list_nested_estimators(self.estimator)
            rules = [learner.missing_rule for learner in estimators if isinstance(learner, Learner)]
            note = f"A value is missing in {format_count(missing, 'row')}."
            notes.append(" ".join([note, *rules[:1]]))
        if self.data.sample_weight is not None and not supports_sample_weight(self.estimator):
            notes.append("The learner takes no row weights, so they count in the scores only.")
        return notes + self._collect_target_notes()

    def get_json_fields(self) -> dict[str, Any]:
        tested = self.rows
        return {
            "dataset": self.data.name,
            "learner": self.learner,
            "engine": self.engine,
            "target": self.data.target,
            "rows": len(self.data),
            "protocol": self.protocol,
            "folds": len(self.runs[0]),
            "repeats": len(self.runs),
            "seed": self.seed,
            "tested_rows": None if len(tested) == len(self.data) else tested,
            **self.scores,
            **self.baseline_scores,
            "seconds": self.seconds,
        }

    @abstractmethod
    def _collect_target_notes(self) -> list[str]: ...

    def _assemble_report(
        self, title: str, settings: Mapping[str, str], sections: list[Section]
    ) -> Report:
        data = self.data
        overview = {
            "Scheme": Message(LearnerName(self.learner)),
            "Engine": self.engine,
            "Relation": f"{data.name}: {len(data):,} rows, {data.X.shape[1]} columns",
            **settings,
            "Test mode": self.protocol,
            "Time": f"{self.seconds:.2f} s",
        }
        provenance = {"Test mode": self.protocol, f"SHA-256 of {data.name}": data.digest}
        sections = [KeyValueTable("=== Run information ===", overview), *sections]
        return Report(title, sections, notes=self.notes, provenance=provenance)

    def _build_score_table(self, title: str, *excluded: str) -> KeyValueTable:
        names = [name for name in self._scorers if name not in excluded]
        scores = {self._scorers[name].title: format_number(self.scores[name]) for name in names}
        return KeyValueTable(title, scores)

    @cached_property
    def _score_directions(self) -> np.ndarray | None:
        """The directions of the monotonicity scores, for a target type that has those."""
        return None

    @cached_property
    def _folds(self) -> list[Fold]:
        """The folds of all runs."""
        return [fold for run in self.runs for fold in run]

    @cached_property
    def _scorers(self) -> dict[str, Score]:
        return select_applicable_scores(self.scorers, self.runs[0][0].prediction)

    @cached_property
    def _fold_inputs(self) -> list[ScoringInput]:
        data, directions = self.encoded_data, self._score_directions
        return [ScoringInput(data.take_rows(f.rows), f.prediction, directions) for f in self._folds]

    @cached_property
    def _run_inputs(self) -> list[ScoringInput]:
        return [self._pool_folds(run) for run in self.runs]

    def _pool_folds(self, folds: list[Fold]) -> ScoringInput:
        """Concatenate the rows and predictions of `folds`, in file order."""
        rows, data = np.concatenate([fold.rows for fold in folds]), self.encoded_data
        order = np.argsort(rows, kind="stable")
        fields = (
            None if arrays[0] is None else np.concatenate(arrays).take(order, 0)
            for arrays in zip(*(fold.prediction for fold in folds), strict=True)
        )
        if not np.array_equal(rows[order], np.arange(len(data))):
            data = data.take_rows(rows[order])
        return ScoringInput(data, type(folds[0].prediction)(*fields))
