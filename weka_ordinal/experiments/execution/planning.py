"""The tasks of an experiment, planned from its datasets, learners and corruption levels."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from weka_ordinal import __version__
from weka_ordinal.common.errors import InputError, InputWarning
from weka_ordinal.common.progress import track_progress
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.targets import Capability, ClassTarget, RankingTarget
from weka_ordinal.experiments.config.conditions import Condition
from weka_ordinal.experiments.config.datasets import DatasetEntry
from weka_ordinal.experiments.config.learners import LearnerEntry
from weka_ordinal.experiments.config.protocol import Protocol
from weka_ordinal.experiments.config.scores import select_scores
from weka_ordinal.experiments.config.validation import format_with_keys
from weka_ordinal.experiments.execution.fingerprint import Fingerprint
from weka_ordinal.experiments.execution.tasks import Task, format_error
from weka_ordinal.metrics.scores import Score

_KEY_LENGTH = 24
_TARGET_FORMATS = {ClassTarget.noun: "{} classes", RankingTarget.noun: "rankings of {} labels"}
_TARGET_HINT = "rankers need rankings, and classifiers classes."


@dataclass
class TaskPlan:
    """The tasks by key, and the entries of the stored index for each dataset and task."""

    learners: list[LearnerEntry]
    protocol: Protocol
    conditions: list[Condition]
    custom_scores: dict[str, Score]
    score_names: list[str]
    coverage: float | None
    noise_type: str
    stores_predictions: bool
    seed: int
    repeats: int
    tasks: dict[str, Task] = field(default_factory=dict)
    sets: dict[str, dict[str, Any]] = field(default_factory=dict)
    entries: list[dict[str, Any]] = field(default_factory=list)
    fingerprint: Fingerprint = field(default_factory=Fingerprint)

    def add_datasets(self, entries: list[DatasetEntry]) -> None:
        """Load the datasets. The index entries of an unusable one have its error and no key."""
        for entry in track_progress(entries, "Loading datasets"):
            try:
                data = entry.load([learner.estimator for learner in self.learners])
                protocol = entry.get_protocol(data, self.protocol)
                self._add_dataset(entry.name, data, protocol)
            except Exception as error:
                message = format_error(error)
                for learner in self.learners:
                    self._add_failures(entry.name, learner.name, message, is_random=True)
                emit_warning(f"{entry.name} cannot be used: {message}")
        planned = {entry["learner"] for entry in self.entries}
        if unused := [learner.name for learner in self.learners if learner.name not in planned]:
            raise InputError(f"{unused[0]} suits none of the sets: {_TARGET_HINT}")

    def _add_dataset(self, name: str, data: Dataset, protocol: Protocol) -> None:
        description, is_random = protocol.describe_splits(data, self.seed)
        target_type, noun = data.target_type, data.target_type.noun
        learners = [learner for learner in self.learners if learner.supports_target(data)]
        notes = [*data.notes] if learners else [*data.notes, f"Left out: {_TARGET_HINT}"]
        if self.repeats > 1 and not is_random and Condition() in self.conditions:
            notes.append("Its splits are fixed, so with the labels as given it is run only once.")
        has_directions = target_type.has_capability(Capability.DIRECTIONS)
        self.sets[name] = {
            "rows": len(data),
            "target": data.target,
            "target_type": _TARGET_FORMATS.get(noun, noun).format(len(target_type)),
            "directions": data.directions if has_directions else None,
            "protocol": description,
            "sha256": data.digest,
            "notes": [*map(format_with_keys, notes)],
        }
        prepared = {}
        for learner in learners:
            try:
                prepared[learner.name] = learner.prepare_data(data, protocol.test is not None)
            except InputError as error:
                self._add_failures(name, learner.name, format_error(error), is_random)
                emit_warning(f"{learner.name} failed on {name}: {format_error(error)}")
        # Weka's learners also get an ARFF file's unlabeled rows, which changes their folds. With
        # other learners present they use the loaded dataset's folds, since the tests are paired.
        is_mixed = len({len(rows) for _, rows in prepared.values()}) > 1 or protocol.cv is not None
        scores = select_scores(self.custom_scores, noun)
        score_keys = {key: self.fingerprint(score)[:_KEY_LENGTH] for key, score in scores.items()}
        has_ranges = self.coverage is not None and target_type.has_capability(Capability.RANGES)
        ranges: dict[str, Any] = {"coverage": self.coverage} if has_ranges else {}
        options = ranges | {"scores": scores}
        for learner in (learner for learner in learners if learner.name in prepared):
            estimator, rows = prepared[learner.name]
            # Names, paths and scores affect no prediction, so a key omits them.
            key_parts = __version__, rows.digest, rows.directions, rows.X.attrs, ranges
            for condition, repeat in self._iter_runs(is_random):
                seed = self.seed + repeat
                splits = protocol.reindex_splits(data, rows, seed) if is_mixed else protocol
                model = learner.build_estimator(estimator, noun, scores, self.score_names, seed)
                noise = {"noise_type": self.noise_type} if condition.label_noise else {}
                parts = key_parts, splits.get_key_parts(), model, tuple(condition), noise, seed
                key = self.fingerprint(parts)[:_KEY_LENGTH]
                inputs = name, learner.name, rows, model, splits, condition, seed, options | noise
                settings = learner.is_external, score_keys, self.stores_predictions
                self.tasks.setdefault(key, Task(key, *inputs, *settings))
                self._add_entry(name, learner.name, condition, repeat, key=key)

    def _iter_runs(self, is_random: bool) -> Iterator[tuple[Condition, int]]:
        """Yield (condition, repeat). Repeating an identical run would overstate the evidence."""
        for condition in self.conditions:
            for repeat in range(self.repeats if is_random or any(condition) else 1):
                yield condition, repeat

    def _add_failures(self, dataset: str, learner: str, error: str, is_random: bool) -> None:
        for condition, repeat in self._iter_runs(is_random):
            self._add_entry(dataset, learner, condition, repeat, error=error)

    def _add_entry(
        self, dataset: str, learner: str, condition: Condition, repeat: int, **outcome: str
    ) -> None:
        entry = {"dataset": dataset, "learner": learner, **condition._asdict(), "repeat": repeat}
        self.entries.append(entry | {"key": None, "error": None} | outcome)


def emit_warning(message: str) -> None:
    """Warn immediately, since the results may take hours."""
    warnings.warn(message, InputWarning, stacklevel=2)
