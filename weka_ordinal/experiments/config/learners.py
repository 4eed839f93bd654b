"""An experiment's learners, each with the grid that it is tuned over inside the folds."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from weka_ordinal.base.external import clone_with_seed
from weka_ordinal.base.tags import get_target_name, list_nested_estimators
from weka_ordinal.bridge.classifier import WekaClassifier
from weka_ordinal.bridge.learners import is_weka_classifier
from weka_ordinal.common.errors import InputError, WekaError, check_choice
from weka_ordinal.common.validation import check_counts, check_types
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.targets import TARGET_TYPES
from weka_ordinal.experiments.config.scores import select_scores
from weka_ordinal.experiments.config.tuning import TunedLearner
from weka_ordinal.metrics.scores import Score, get_scores_for_target
from weka_ordinal.registry import (
    check_learner,
    get_learner_name,
    make_learner,
    prepare_learner_and_data,
)

_KEYS: dict[str, Any] = {
    "learner": Any,
    "name": str,
    "parameters": Mapping,
    "grid": Mapping,
    "tune_for": str,
    "inner_folds": int,
}
_PACKAGES = re.compile(r"^(?!weka:)\S+:|\b(?:weka|sklearn)\.(?:[a-z_]+\.)+")


@dataclass(frozen=True)
class LearnerEntry:
    name: str
    estimator: Any
    grid: Mapping[str, list[Any]]
    tune_for: str | None
    inner_folds: int

    @property
    def description(self) -> str:
        """A one-line description of the learner and its tuning."""
        if not self.grid:
            return get_learner_name(self.estimator)
        name, goal = get_learner_name(self.estimator), self.tune_for and f" for {self.tune_for}"
        return f"{name}, tuned{goal or ''} by {self.inner_folds} folds over {self.grid}"

    @cached_property
    def candidates(self) -> list[Any]:
        """The estimator at each point of its grid."""
        return [clone(self.estimator).set_params(**item) for item in ParameterGrid(self.grid)]

    @property
    def is_external(self) -> bool:
        """Whether any nested estimator is defined outside this package."""
        nested = (part for item in self.candidates for part in list_nested_estimators(item))
        return not all(type(part).__module__.startswith("weka_ordinal.") for part in nested)

    def supports_target(self, data: Dataset) -> bool:
        """Return whether the target types match. A learner that declares none matches all."""
        return get_target_name(self.estimator) in (None, data.target_type.noun)

    def prepare_data(self, data: Dataset, whole_file: bool) -> tuple[Any, Dataset]:
        try:
            return prepare_learner_and_data(self.estimator, data, whole_file=whole_file)
        except WekaError:  # Java or a Weka package is missing here, but a worker may have it
            return self.estimator, data

    def build_estimator(
        self,
        estimator: Any,
        noun: str,
        custom_scores: Mapping[str, Score],
        score_names: list[str],
        seed: int,
    ) -> Any:
        """Return `estimator` seeded, and wrapped in a grid search if there is a grid.

        The search's default goal is the first of `score_names` that applies to its predictions.
        """
        estimator = clone_with_seed(estimator, seed)
        if not self.grid:
            return estimator
        scores = get_scores_for_target(noun, custom_scores)
        if self.tune_for:
            check_choice("score to tune for", self.tune_for, scores)
            return TunedLearner(estimator, self.grid, scores[self.tune_for], self.inner_folds, seed)
        names = [*score_names, TARGET_TYPES[noun].default_score]
        goals = [scores[n] for n in names if n in scores and not scores[n].required_field]
        fallback = next(goal for goal in goals if not goal.needs_probabilities)
        return TunedLearner(estimator, self.grid, goals[0], self.inner_folds, seed, fallback)


def parse_learners(
    entries: Iterable[Any], base: Path, custom_scores: Mapping[str, Score]
) -> list[LearnerEntry]:
    """Parse specifications, estimators, or tables that hold either under "learner"."""
    tables = [item if isinstance(item, Mapping) else {"learner": item} for item in entries]
    learners = [_parse_entry(table, base, custom_scores) for table in tables]
    for name, count in Counter(item.name for item in learners).items():
        if count > 1:
            raise InputError(
                f"Two learners are called '{name}'. Give one of them another name, as in "
                '{ name = "tuned", learner = "osdl" }.'
            )
    for candidate in (item for learner in learners for item in learner.candidates):
        with suppress(WekaError):  # without Java here, a cluster may still have it
            check_learner(candidate)
    return learners


def _parse_entry(
    table: Mapping[str, Any], base: Path, custom_scores: Mapping[str, Score]
) -> LearnerEntry:
    check_types("learner key", table, _KEYS)
    if "learner" not in table:
        raise InputError('A learner\'s table needs the key learner, as in learner = "osdl".')
    learner, parameters = table["learner"], table.get("parameters", {})
    estimator = clone(make_learner(learner, base))
    name = table.get("name") or _make_short_name(learner)
    grid = _parse_grid(estimator, table.get("grid", {}), name)
    for key in (*parameters, *grid):
        check_choice(f"{name} parameter", key, estimator.get_params())
    if unused := [key for key in ("tune_for", "inner_folds") if key in table and not grid]:
        raise InputError(f"{name} has '{unused[0]}', but no grid to tune over.")
    tune_for, inner_folds = table.get("tune_for"), table.get("inner_folds", 5)
    if tune_for:
        nouns = [noun for noun in TARGET_TYPES if get_target_name(estimator) in (None, noun)]
        scores = (get_scores_for_target(n, select_scores(custom_scores, n)) for n in nouns)
        check_choice("score to tune for", tune_for, [*chain.from_iterable(scores)])
    check_counts(2, inner_folds=inner_folds)
    return LearnerEntry(name, estimator.set_params(**parameters), grid, tune_for, inner_folds)


def _make_short_name(learner: Any) -> str:
    """Return the learner's specification without package and file prefixes.

    >>> _make_short_name("weka.classifiers.trees.J48 -C 0.1"), _make_short_name("my.py:Near k=3")
    ('J48 -C 0.1', 'Near k=3')
    """
    if not (isinstance(learner, str | WekaClassifier) or is_weka_classifier(learner)):
        return get_learner_name(learner).removesuffix("()")
    return _PACKAGES.sub("", get_learner_name(learner))


def _parse_grid(estimator: Any, grid: Mapping[str, Any], name: str) -> dict[str, list[Any]]:
    """Return values by parameter. A Weka learner's flags become one list of commands."""
    for key, values in grid.items():
        if not isinstance(values, list | tuple | range | np.ndarray) or not len(values):
            raise InputError(f"The grid of {name} needs a list of values for '{key}'.")
    lists = {key: list(values) for key, values in grid.items()}
    if not isinstance(estimator, WekaClassifier):
        return lists
    if flags := {key: lists.pop(key) for key in grid if key.startswith("-")}:
        lists["command"] = [_insert_flags(estimator.command, item) for item in ParameterGrid(flags)]
    return lists


def _insert_flags(command: str, flags: Mapping[str, Any]) -> str:
    """Insert `flags` first, so that `--` cannot pass them to a base learner.

    >>> _insert_flags("J48 -M 5", {"-C": 0.1, "-B": True, "-S": False})
    'J48 -C 0.1 -B -M 5'
    """
    class_name, *rest = command.split(maxsplit=1)
    options = [f if v is True else f"{f} {v}" for f, v in flags.items() if v is not False]
    return " ".join([class_name, *options, *rest])
