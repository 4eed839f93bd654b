"""An experiment's learners compared at each level, as a report and as files for a paper."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from weka_ordinal.common.errors import (
    InputError,
    check_choice,
    format_count,
    format_list,
    format_option,
)
from weka_ordinal.common.files import PathLike, expand_home
from weka_ordinal.display.report import KeyValueTable, Report, ReportTable, Section
from weka_ordinal.display.result import Result
from weka_ordinal.experiments.config.conditions import Condition
from weka_ordinal.experiments.results.export import (
    EXPERIMENTER_FILE,
    FLAT_TABLES,
    write_comparison_files,
    write_flat_table,
)
from weka_ordinal.experiments.results.stored_tasks import StoredTasks
from weka_ordinal.experiments.statistics.level_comparison import LevelComparison
from weka_ordinal.experiments.statistics.score_comparison import ScoreComparison
from weka_ordinal.experiments.store import Store

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ADDED_IN_VERSION_3 = {"noise_type": "uniform", "rope": 0.01, "decimals": 4}
_DEFAULT_SCORES = ("accuracy", "mae", "rmse", "tau")
_DESIGN = ("name", "folds", "repeats", "seed", "alpha", "sets", "learners")


def read_experiment(folder: PathLike) -> ExperimentResults:
    """Open the results in an experiment's directory. It may be unfinished, or still running.

    Parameters
    ----------
    folder : path
        The `output` of an `Experiment`, from this or any earlier version.

    Returns
    -------
    ExperimentResults

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from weka_ordinal import Experiment
    >>> with TemporaryDirectory() as folder:
    ...     _ = Experiment(["esl"], ["olm"], folds=2, scores=["mae"], output=folder).run()
    ...     read_experiment(folder)
    <ExperimentResults experiment: 1 of 1 tasks>
    """
    store = Store(expand_home(folder))
    index = store.read_index()
    stored = {cell["key"]: store.read_record(cell["key"]) for cell in index["cells"] if cell["key"]}
    return ExperimentResults(index, {key: r for key, r in stored.items() if r}, store.directory)


@dataclass(frozen=True, eq=False, repr=False)
class ExperimentResults(StoredTasks, Result):
    """The result of `Experiment.run` and `read_experiment`.

    Its flat tables are `cells`, `folds` and `failures`. `computed` counts the tasks that this run
    added.
    """

    folder: Path | None
    computed: int = 0

    def __repr__(self) -> str:
        done = f"{len(self.cells):,} of {len(self.index['cells']):,} tasks"
        return f"<ExperimentResults {self.index['name']}: {done}>"

    @property
    def scores(self) -> list[str]:
        """The scores that the tables show."""
        return [*filter(self._compare_by_level, self.index["scores"] or _DEFAULT_SCORES)]

    @property
    def file_stems(self) -> list[str]:
        """The possible prefixes of the names of exported tables and figures."""
        tags = {"", *(condition.tag for condition in self.conditions)}
        return [score + tag for score in self._known_scores for tag in tags]

    def standings(
        self,
        score: str | None = None,
        *,
        label_noise: float | None = None,
        drop_labels: float | None = None,
    ) -> ScoreComparison:
        """The learners compared on a score, by default the first of `scores`.

        With several levels, `label_noise` and `drop_labels` must select one of them.
        """
        first, *others = self._select_levels(score, label_noise, drop_labels).values()
        if others:
            names = " and ".join(map(format_option, self._level_names))
            raise InputError(f"This experiment has several levels. Choose one with {names}.")
        return first

    def table(
        self,
        score: str | None = None,
        *,
        label_noise: float | None = None,
        drop_labels: float | None = None,
    ) -> pd.DataFrame:
        """Shape (datasets, learners): the mean score over the repeats.

        With several levels and none selected, the index has the level before the dataset.
        """
        comparisons = self._select_levels(score, label_noise, drop_labels)
        if len(comparisons) == 1:
            return next(iter(comparisons.values())).means
        tables = {tuple(level): comparison.means for level, comparison in comparisons.items()}
        unused = [name for name in Condition._fields if name not in self._level_names]
        return pd.concat(tables, names=Condition._fields).droplevel(unused)

    def plot_levels(self, score: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw each learner's mean score against the level of label noise or deletion."""
        score = next(iter(self._select_levels(score, None, None).values())).score
        if (levels := self._compare_levels(score)) is None:
            raise InputError(f"No dataset has '{score}' for every learner at two levels or more.")
        return levels.plot(ax)

    def export(self, folder: PathLike) -> None:
        """Write every table as CSV, Markdown and LaTeX, the diagrams as PDF, and Weka's ARFF."""
        folder = expand_home(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name in FLAT_TABLES:
            write_flat_table(getattr(self, name), folder / f"{name}.csv")
        if len(self.folds):
            self.to_arff(folder / EXPERIMENTER_FILE)
        for stem, comparison in self._by_stem.items():
            tables = comparison.build_tables(self.index["deviations"])
            frames, plots = comparison.build_frames(), comparison.build_plots()
            write_comparison_files(folder, stem, frames, tables, plots)
        for score, levels in self._level_comparisons.items():
            tables = {"levels": levels.build_table(self._settings["decimals"])}
            frames, plots = {"levels": levels.means.reset_index()}, {"levels": levels.build_plot()}
            write_comparison_files(folder, score, frames, tables, plots)

    def get_json_fields(self) -> dict[str, Any]:
        return {
            **{name: self.index[name] for name in _DESIGN},
            "folder": self.folder,
            "computed": self.computed,
            "reused": len(self.records) - self.computed,
            "cells": self.cells.to_dict("records"),
            "failures": self.failures.to_dict("records"),
            "standings": {stem: item.get_json_fields() for stem, item in self._by_stem.items()},
        }

    def build_report(self) -> Report:
        index = self.index
        seeds = format_list(range(index["seed"], index["seed"] + index["repeats"]))
        design = {f"Seed{'s' * (index['repeats'] > 1)}": seeds}
        if len(protocols := set(self._protocols.values())) == 1:
            design = {"Design": protocols.pop(), **design}
        if self._level_names:
            design["Training rows"] = "; ".join(level.description for level in self.conditions)
        if "label_noise" in self._level_names:
            design["Label noise"] = self._settings["noise_type"]
        overview = {**design, "Tasks": self._format_progress()}
        if self.folder is not None:
            overview["Directory"] = str(self.folder)
        sections: list[Section] = [
            KeyValueTable("", overview),
            self._build_datasets_table(),
            self._build_learners_table(),
        ]
        for comparison in self._by_stem.values():
            sections += comparison.build_sections(index["deviations"])
        for levels in self._level_comparisons.values():
            sections += [levels.build_table(self._settings["decimals"]), levels.build_plot()]
        if len(self.failures):
            sections.append(self._build_failures_table())
        hashes = {f"SHA-256 of {name}": entry["sha256"] for name, entry in index["sets"].items()}
        learners = {f"Learner {name}": text for name, text in index["learners"].items()}
        title, provenance = f"Results of {index['name']}", design | learners | hashes
        return Report(title, sections, notes=self.notes, provenance=provenance)

    def _format_progress(self) -> str:
        total, done, failed = len(self.index["cells"]), len(self.cells), len(self.failures)
        description = f"{done:,} of {total:,} done ({self.computed:,} computed in this run)"
        return f"{description}, {failed:,} FAILED" if failed else description

    def _build_datasets_table(self) -> ReportTable:
        entries = self.index["sets"].values()
        columns = {
            "Dataset": [*self.index["sets"]],
            "Rows": [f"{entry['rows']:,}" for entry in entries],
            "Target": [*map(_format_target, entries)],
        }
        if any(entry["directions"] is not None for entry in entries):
            columns["Directions"] = [_format_directions(entry["directions"]) for entry in entries]
        if len(set(self._protocols.values())) > 1:
            columns["Splits"] = [*self._protocols.values()]
        rows = [*zip(*columns.values(), strict=True)]
        return ReportTable("Datasets", [*columns], rows, text_columns=(0, 2, 3, 4))

    def _build_learners_table(self) -> ReportTable:
        rows = [
            [str(name), format_list(cells["engine"].unique()), f"{cells['seconds'].sum():,.2f}"]
            for name, cells in self.cells.groupby("learner", sort=False)
        ]
        return ReportTable("Learners", ["Learner", "Engine", "Seconds"], rows, text_columns=(0, 1))

    def _build_failures_table(self) -> ReportTable:
        rows = [
            [*(format_list(cells[key].unique()) for key in ("dataset", "learner")), str(error)]
            for error, cells in self.failures.groupby("error", sort=False)
        ]
        title = f"Failed: {format_count(len(self.failures), 'task')}"
        caption = "The next run tries these again, and skips the others."
        return ReportTable(title, ["Datasets", "Learners", "Error"], rows, caption, (0, 1, 2))

    @cached_property
    def _level_comparisons(self) -> dict[str, LevelComparison]:
        """The comparison across levels, for each of `scores` that has one."""
        comparisons = {score: self._compare_levels(score) for score in self.scores}
        return {score: levels for score, levels in comparisons.items() if levels}

    def _compare_levels(self, score: str) -> LevelComparison | None:
        levels = LevelComparison(*self._known_scores[score], self._compare_by_level(score))
        return levels if len(levels.comparisons) > 1 and len(levels.complete) else None

    @cached_property
    def _by_stem(self) -> dict[str, ScoreComparison]:
        """The comparisons by file stem: the score's name, and the level's tag if levels vary."""
        return {
            score + condition.tag * (len(self.conditions) > 1): comparison
            for score in self.scores
            for condition, comparison in self._compare_by_level(score).items()
        }

    def _select_levels(
        self, score: str | None, *fractions: float | None
    ) -> dict[Condition, ScoreComparison]:
        score = score or next(iter(self.scores), "accuracy")
        check_choice("finished score", score, [*filter(self._compare_by_level, self._known_scores)])
        levels = self._compare_by_level(score)
        for name, fraction in zip(Condition._fields, fractions, strict=True):
            if fraction is not None:
                check_choice(f"finished {name}", fraction, {getattr(c, name): 0 for c in levels})
                levels = {c: levels[c] for c in levels if getattr(c, name) == fraction}
        return levels

    def _compare_by_level(self, score: str) -> dict[Condition, ScoreComparison]:
        """At each level, compare the learners on the datasets where every repeat has `score`."""
        if score not in self._comparison_cache:
            result = {c: self._compare_at_level(score, c) for c in self.conditions}
            self._comparison_cache[score] = {c: item for c, item in result.items() if item}
        return self._comparison_cache[score]

    def _compare_at_level(self, score: str, condition: Condition) -> ScoreComparison | None:
        tasks = [cell for cell in self.index["cells"] if Condition.from_record(cell) == condition]
        scored_keys = {key for key, record in self.records.items() if score in record}
        scored_keys -= {cell["key"] for cell in tasks if cell["error"]}  # its record is outdated
        incomplete = {(c["dataset"], c["learner"]) for c in tasks if c["key"] not in scored_keys}
        complete = [cell for cell in tasks if (cell["dataset"], cell["learner"]) not in incomplete]
        if not complete:
            return None
        ids, (title, higher) = pd.DataFrame(complete)[self._id_columns], self._known_scores[score]
        title += f" ({condition.description})" if self._level_names else ""
        cells, folds = self._all_cells.merge(ids), self._all_folds.merge(ids)
        settings = (self._settings[name] for name in ("baseline", "alpha", "rope", "decimals"))
        return ScoreComparison(
            score, title, higher, cells, folds, [*self.index["learners"]], *settings
        )

    @property
    def _settings(self) -> dict[str, Any]:
        return _ADDED_IN_VERSION_3 | self.index

    @cached_property
    def _comparison_cache(self) -> dict[str, dict[Condition, ScoreComparison]]:
        return {}

    @property
    def _protocols(self) -> dict[str, str]:
        in_version_1 = f"{self.index['folds']}-fold cross-validation"
        return {name: s.get("protocol", in_version_1) for name, s in self.index["sets"].items()}


def _format_target(entry: dict[str, Any]) -> str:
    in_version_2 = "rankings" if entry["directions"] is None else "classes"
    return f"{entry.get('target_type', in_version_2)} in '{entry['target']}'"


def _format_directions(specified: dict[str, int | str] | str | None) -> str:
    if isinstance(specified, dict) and specified:
        return ", ".join(f"{name} {'+1' if x == 1 else x}" for name, x in specified.items())
    return "n/a" if specified is None else str(specified or "each learner's default")
