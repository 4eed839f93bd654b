"""The definition of an experiment: its datasets, learners and evaluation protocol."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Self

from weka_ordinal.common.errors import InputError, check_choice, format_option
from weka_ordinal.common.files import PathLike, expand_home
from weka_ordinal.common.messages import format_message
from weka_ordinal.common.validation import check_counts, check_fractions, check_n_jobs, check_types
from weka_ordinal.evaluation.runner import NOISE_TYPES
from weka_ordinal.experiments.config.conditions import Condition
from weka_ordinal.experiments.config.datasets import DATASET_KEYS, parse_datasets
from weka_ordinal.experiments.config.learners import parse_learners
from weka_ordinal.experiments.config.protocol import Protocol
from weka_ordinal.experiments.config.scores import parse_scores
from weka_ordinal.experiments.config.validation import format_code, to_list
from weka_ordinal.experiments.execution.planning import TaskPlan
from weka_ordinal.experiments.execution.runner import Runner, run_plan
from weka_ordinal.experiments.execution.workers import run_locally
from weka_ordinal.experiments.results.results import ExperimentResults
from weka_ordinal.experiments.statistics.friedman import check_alpha
from weka_ordinal.experiments.statistics.paired_tests import DECIMALS, check_rope
from weka_ordinal.experiments.store import Store
from weka_ordinal.io.text import read_text

_KEYS: dict[str, Any] = {
    "sets": list | PathLike,
    "learners": list | str,
    "folds": int,
    "split": float,
    "cv": Mapping,
    "groups": str,
    "time": str,
    "repeats": int,
    "seed": int,
    "label_noise": float | list,
    "noise_type": str,
    "drop_labels": float | list,
    "coverage": float,
    "scores": list | str | Mapping,
    "baseline": str,
    "alpha": float,
    "rope": float,
    "deviations": bool,
    "decimals": int,
    "timeout": float,
    "name": str,
    "output": PathLike,
}


class Experiment:
    """Evaluates each learner on each dataset that it supports, and compares the learners.

    Parameters
    ----------
    sets : list
        Bundled names, files, description files, directories, globs, what `load` returns, Weka's
        Instances, or dicts of a "path", the options of `load`, and optionally a "name" and a
        "test" set, "folds", "split" or "cv" of its own. KEEL's or ORCA's fold files are one
        dataset.
    learners : list
        Specifications as in `cross_validate`, estimators, or dicts with either under "learner",
        and optionally "name", "parameters", "grid", "tune_for" and "inner_folds".
    folds, split, cv
        As in `cross_validate`, for the datasets that have no predefined splits or test set.
    groups, time : column name, optional
        For the datasets that specify none themselves.
    repeats, seed : int
        Repeat r, from 0, uses `seed + r`.
    label_noise, drop_labels : float or list of float
        As in `cross_validate`. With a list, everything is run and compared at each level.
    noise_type : "uniform" or "adjacent"
        As in `cross_validate`.
    coverage : float, optional
        As in `cross_validate`: classifiers also give ranges, scored by `coverage` and `width`.
    scores : list
        The scores to tabulate and test, by default accuracy, mae, rmse and tau. All are stored.
        It may hold names, "fit_seconds", "model_size", custom functions, "file.py:function", dicts
        of functions by name, or dicts with a "score" and optionally "name", "higher_is_better" and
        "target".
    baseline : str
        The control, which the others are marked and tested against. By default the first learner.
    alpha : float
        The significance level of the tests.
    rope : float
        The largest difference in a score that the Bayesian signed-rank test takes as equivalence.
    decimals : int
        The number of decimals of the scores in the tables.
    deviations : bool
        Show the standard deviation over folds beside each score.
    timeout : float, optional
        The seconds after which a task is stopped, and fails.
    name : str
    output : directory, optional
        Where tasks are stored as they finish. Without one, nothing is stored.
    base : directory
        The directory that relative paths are resolved against.

    References
    ----------
    J. Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets", Journal of
    Machine Learning Research 7, 2006.

    Examples
    --------
    >>> Experiment(["car"], ["olm", "osdl"]).run().table("accuracy").round(3).to_dict("index")
    {'car': {'olm': 0.948, 'osdl': 0.962}}
    """

    def __init__(
        self,
        sets: Sequence[Any],
        learners: Sequence[Any],
        *,
        folds: int | None = None,
        split: float | None = None,
        cv: Any = None,
        groups: str | None = None,
        time: str | None = None,
        repeats: int = 1,
        seed: int = 1,
        label_noise: float | Sequence[float] = 0.0,
        drop_labels: float | Sequence[float] = 0.0,
        noise_type: str = "uniform",
        coverage: float | None = None,
        scores: Any = (),
        baseline: str | None = None,
        alpha: float = 0.05,
        rope: float = 0.01,
        deviations: bool = False,
        decimals: int = 4,
        timeout: float | None = None,
        name: str = "experiment",
        output: PathLike | None = None,
        base: PathLike = ".",
    ) -> None:
        optional = {"coverage": coverage or 0, "timeout": timeout or 0}
        check_types("experiment key", {"seed": seed, "alpha": alpha, **optional}, _KEYS)
        check_counts(1, repeats=repeats)
        check_alpha(alpha)
        check_rope(rope)
        check_choice("noise type", noise_type, NOISE_TYPES)
        if decimals not in range(DECIMALS + 1):
            raise InputError(f"decimals must be an integer from 0 to {DECIMALS}, not {decimals!r}.")
        self.noise_type, self.rope, self.decimals = noise_type, rope, int(decimals)
        self.name, self.alpha, self.deviations = name, alpha, deviations
        self.repeats, self.seed, self.timeout = int(repeats), int(seed), _validate_timeout(timeout)
        if coverage is not None and not 0 < coverage < 1:
            raise InputError(f"coverage must be above 0 and below 1, not {coverage!r}.")
        self.coverage, self.protocol = coverage, Protocol.from_options(folds, split, cv)
        levels = map(_parse_levels, Condition._fields, (label_noise, drop_labels), strict=True)
        self.conditions = [Condition(*fractions) for fractions in product(*levels)]
        self.scores, self.custom_scores = parse_scores(to_list(scores), Path(base))
        self.output = None if output is None else Path(base, expand_home(output))
        shared = {key: value for key, value in {"groups": groups, "time": time}.items() if value}
        self.sets = parse_datasets(to_list(sets), Path(base), shared)
        self.learners = parse_learners(to_list(learners), Path(base), self.custom_scores)
        if not (self.sets and self.learners):
            raise InputError(
                'An experiment needs sets and learners, as in sets = ["car"], learners = ["olm"].'
            )
        if baseline is not None:
            check_choice("learner called", baseline, [learner.name for learner in self.learners])
        self.baseline = baseline

    @classmethod
    def from_toml(cls, path: PathLike, output: PathLike | None = None) -> Self:
        """Read a file whose keys are the parameters above. Paths are relative to its directory.

        `output` overrides the file's own key, whose default is NAME-results beside the file.
        """
        path = expand_home(path)
        try:
            table = tomllib.loads(read_text(path).text)
        except tomllib.TOMLDecodeError as error:
            line = error.doc.split("\n")[error.lineno - 1]
            hint = " Write paths with /." if "\\" in line else ""
            raise InputError(f"{path} is not valid TOML: {error}.{hint}") from None
        try:
            _check_top_level_keys(table)
            check_types("experiment key", table, _KEYS)
            table = {"name": path.stem, "output": f"{path.stem}-results", **table}
            sets, learners = table.pop("sets", []), table.pop("learners", [])
            experiment = cls(sets, learners, **table, base=path.parent)
        except InputError as error:
            message = format_message(error, lambda key, _: f"'{key}'", format_code)
            raise InputError(f"{path}: {message}") from error.__cause__
        if output is not None:
            experiment.output = expand_home(output)
        return experiment

    def run(
        self, n_jobs: int | None = None, scheduler: Any = None, *, timeout: float | None = None
    ) -> ExperimentResults:
        """Compute the tasks that are not stored yet. A task that fails does not stop the others.

        Parameters
        ----------
        n_jobs : int, optional
            How many tasks run at once, each in a worker process; -1 for one per core. By default
            they run one by one, and in a worker only if the learner is not this package's.
        scheduler : address or distributed.Client, optional
            A Dask cluster to run them on.
        timeout : float, optional
            Overrides the experiment's `timeout`.

        Returns
        -------
        ExperimentResults
        """
        check_n_jobs(n_jobs)
        timeout = _validate_timeout(timeout) or self.timeout
        if self.output is not None:
            Store(self.output).check_usable()
        compared = self.learners, self.protocol, self.conditions, self.custom_scores
        options = self.scores, self.coverage, self.noise_type, self.output is not None
        plan = TaskPlan(*compared, *options, self.seed, self.repeats)
        runner: Runner = partial(run_locally, n_jobs=n_jobs, timeout=timeout)
        if scheduler is not None:
            from weka_ordinal.experiments.execution.cluster import run_on_cluster

            modules = plan.fingerprint.user_modules
            runner = partial(
                run_on_cluster, scheduler=scheduler, user_modules=modules, timeout=timeout
            )
        plan.add_datasets(self.sets)
        return run_plan(plan, self._get_settings(), self.output, runner)

    def _get_settings(self) -> dict[str, Any]:
        names = ("name", "repeats", "seed", "scores", "baseline", "alpha", "deviations")
        is_k_fold = self.protocol.split is None and self.protocol.cv is None
        return {
            **{name: getattr(self, name) for name in (*names, "noise_type", "rope", "decimals")},
            "folds": self.protocol.folds or (10 if is_k_fold else None),
            "own_scores": {
                name: {"title": score.title, "higher_is_better": score.higher_is_better}
                for name, score in self.custom_scores.items()
            },
            "learners": {learner.name: learner.description for learner in self.learners},
        }


def _parse_levels(name: str, value: Any) -> list[float]:
    fractions = to_list(value) or [0.0]
    for fraction in fractions:
        check_fractions(**{name: fraction})
    return list(dict.fromkeys(map(float, fractions)))


def _validate_timeout(timeout: float | None) -> float | None:
    if timeout is not None and not 0 < timeout < 1e9:
        option = format_option("timeout")
        raise InputError(t"{option} must be a number of seconds above 0, not {timeout!r}.")
    return timeout


def _check_top_level_keys(table: dict[str, Any]) -> None:
    """Reject a top-level key below [[learners]], which TOML assigns to that learner."""
    for section, keys in {"sets": DATASET_KEYS, "learners": ["name"]}.items():
        entries = [item for item in to_list(table.get(section, [])) if isinstance(item, dict)]
        if misplaced := [key for item in entries for key in item if key in _KEYS.keys() - keys]:
            raise InputError(f"'{misplaced[0]}' is for the whole experiment. Put it at the top.")
