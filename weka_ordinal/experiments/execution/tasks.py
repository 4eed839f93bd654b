"""One task of an experiment: its inputs, its execution and its result record."""

import sys
import traceback
import warnings
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from weka_ordinal.common.errors import WekaOrdinalError
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.display.result import to_json_value
from weka_ordinal.evaluation.cross_validation import score_predictions
from weka_ordinal.experiments.config.conditions import Condition
from weka_ordinal.experiments.config.protocol import Protocol
from weka_ordinal.experiments.config.validation import format_with_keys
from weka_ordinal.experiments.execution.fingerprint import is_installed
from weka_ordinal.experiments.execution.predictions import decode_predictions, encode_predictions

_MAX_WARNINGS = 3


class TaskResult(NamedTuple):
    """A task's `record`, or else its `error`. `was_sent` is False if it reached no worker."""

    key: str
    record: dict[str, Any] | None = None
    error: str | None = None
    was_sent: bool = True
    predictions: bytes | None = None


@dataclass(frozen=True, eq=False)
class Task:
    """Holds the data, learner and scores, so that a worker needs none of the user's files.

    `key` identifies the predictions, and `score_keys` the code of each custom score.
    """

    key: str
    dataset: str
    learner: str
    data: Dataset
    estimator: Any
    protocol: Protocol
    condition: Condition
    seed: int
    options: dict[str, Any]
    is_external: bool
    score_keys: dict[str, str]
    stores_predictions: bool

    def run(self) -> TaskResult:
        try:
            return self._evaluate_learner()
        except (Exception, SystemExit) as error:
            return TaskResult(self.key, error=format_error(error))

    def rescore(self, record: dict[str, Any], predictions: bytes) -> TaskResult:
        """Replace the custom scores of a stored `record`, computing them from its `predictions`."""
        try:
            runs, scorers = decode_predictions(predictions), self.options["scores"]
            result = score_predictions(runs, self.data, self.protocol.test, scorers)
            with redirect_stdout(sys.stderr):
                updates = to_json_value([result.scores, *result.get_fold_records()])
        except (Exception, SystemExit) as error:
            return TaskResult(self.key, error=format_error(error))
        record, *folds = [
            {name: value for name, value in stored.items() if name not in record["score_keys"]}
            | {name: value for name, value in update.items() if name in scorers}
            for stored, update in zip([record, *record["folds"]], updates, strict=True)
        ]
        return TaskResult(self.key, record | {"score_keys": self.score_keys, "folds": folds})

    def _evaluate_learner(self) -> TaskResult:
        options = {**self.condition._asdict(), **self.options}
        with warnings.catch_warnings(record=True) as caught, redirect_stdout(sys.stderr):
            warnings.simplefilter("always", UserWarning)
            result = self.protocol.run(self.estimator, self.data, self.seed, **options)
            scores, folds = result.scores | result.baseline_scores, result.get_fold_records()
        measures = result.fit_measures
        for number, fold_measures in enumerate(measures.to_dict("records")):
            del folds[number]["repeat"]
            folds[number] |= {"fold": number, **fold_measures}
        messages = dict.fromkeys(_get_first_line(format_with_keys(w.message)) for w in caught)
        notes = [format_with_keys(note) for note in result.notes if note not in self.data.notes]
        notes += list(messages)[:_MAX_WARNINGS]
        record = {
            "dataset": self.dataset,
            "learner": self.learner,
            **self.condition._asdict(),
            "seed": self.seed,
            "engine": result.engine,
            "seconds": result.seconds,
            **to_json_value(scores | measures.mean().to_dict()),
            "score_keys": self.score_keys,
            "notes": notes,
            "folds": to_json_value(folds),
        }
        predictions = encode_predictions(result.runs) if self.stores_predictions else None
        return TaskResult(self.key, record, predictions=predictions)


def format_error(error: BaseException) -> str:
    """Format `error` in one line, with its location if that is in the user's code."""
    if isinstance(error, WekaOrdinalError):
        return format_with_keys(error)
    # In a worker, a code object may lack its file name, so read the name from its globals.
    frames = traceback.walk_tb(error.__traceback__)
    stack = [(Path(frame.f_globals.get("__file__") or ""), line) for frame, line in frames]
    user = [(file, line) for file, line in stack if file.suffix == ".py" and not is_installed(file)]
    location = f" ({user[-1][0].name}, line {user[-1][1]})" if user else ""
    return f"{type(error).__name__}: {_get_first_line(error)}{location}"


def _get_first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0]
