"""An experiment's stored tasks as flat tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from weka_ordinal.common.errors import InputError, format_list
from weka_ordinal.common.files import PathLike
from weka_ordinal.experiments.config.conditions import Condition
from weka_ordinal.experiments.results.export import build_experimenter_frame
from weka_ordinal.io.arff.writer import write_arff
from weka_ordinal.metrics.scores import FIT_MEASURES, get_all_scores


@dataclass(frozen=True, eq=False, repr=False)
class StoredTasks:
    """`index` is the content of experiment.json, and `records` that of each task's file, by key.

    The tables have a column `label_noise` or `drop_labels` where a level is above 0.
    """

    index: dict[str, Any]
    records: dict[str, dict[str, Any]]

    @cached_property
    def cells(self) -> pd.DataFrame:
        """One row per dataset, learner, level and repeat, with the scores of `cross_validate`."""
        return self._drop_unrequested_times(self._all_cells)

    @cached_property
    def folds(self) -> pd.DataFrame:
        """One row per split of each task. For a tuned learner, `chosen` holds its parameters."""
        return self._drop_unrequested_times(self._all_folds)

    def _drop_unrequested_times(self, table: pd.DataFrame) -> pd.DataFrame:
        """Keep the tables reproducible, unless the experiment lists `fit_seconds` as a score."""
        is_requested = "fit_seconds" in self.index["scores"]
        return table if is_requested else table.drop(columns="fit_seconds", errors="ignore")

    @cached_property
    def _all_cells(self) -> pd.DataFrame:
        columns = ("seed", "engine", "seconds", *self._known_scores, "consensus_tau")
        rows = [ids | {k: task[k] for k in columns if k in task} for ids, task in self._finished]
        return self._build_frame(rows)

    @cached_property
    def _all_folds(self) -> pd.DataFrame:
        rows = [ids | fold for ids, record in self._finished for fold in record["folds"]]
        return self._build_frame(rows)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """One row per task that failed, with its `error`. The next run tries them again."""
        failed = [entry for entry in self.index["cells"] if entry["error"]]
        return pd.DataFrame(failed, columns=[*self._id_columns, "error"])

    @cached_property
    def conditions(self) -> list[Condition]:
        """Each pair of a `label_noise` and a `drop_labels` that was run."""
        return list(dict.fromkeys(map(Condition.from_record, self.index["cells"])))

    @cached_property
    def notes(self) -> list[str]:
        """The notes from loading and fitting, each once, after its datasets and its learners."""
        entries = self.index["sets"].items()
        rows = [(note, name, "") for name, entry in entries for note in entry["notes"]]
        for ids, record in self._finished:
            rows += [(note, ids["dataset"], ids["learner"]) for note in record["notes"]]
        table, notes = pd.DataFrame(rows, columns=["note", "dataset", "learner"]), []
        for note, sources in table.groupby("note", sort=False):
            datasets = ", ".join(sources["dataset"].unique())
            learners = ", ".join(filter(None, sources["learner"].unique()))
            notes.append(f"{datasets} ({learners}): {note}" if learners else f"{datasets}: {note}")
        absent = [name for name in self.index["scores"] if name not in self._all_cells]
        if absent and self._finished:
            notes.append(f"There is no table of {format_list(absent)}, as no finished task has it.")
        return notes

    def to_arff(self, path: PathLike) -> None:
        """Write the folds as a file for the Analyse tab of Weka's Experimenter."""
        if self.folds.empty:
            raise InputError("No task has finished, so there is nothing to write.")
        frame = build_experimenter_frame(self.folds, self._known_scores, self.index["learners"])
        write_arff(frame, path, relation=self.index["name"])

    @cached_property
    def _known_scores(self) -> dict[str, tuple[str, bool]]:
        """Each score's title, and whether higher is better."""
        custom = self.index.get("own_scores", {})
        known = {name: (s.title, s.higher_is_better) for name, s in get_all_scores().items()}
        known |= {name: (title, False) for name, title in FIT_MEASURES.items()}
        return known | {name: (s["title"], s["higher_is_better"]) for name, s in custom.items()}

    @cached_property
    def _level_names(self) -> list[str]:
        return [n for n in Condition._fields if any(getattr(c, n) for c in self.conditions)]

    @cached_property
    def _id_columns(self) -> list[str]:
        return ["dataset", "learner", *self._level_names, "repeat"]

    @cached_property
    def _finished(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        return [
            ({name: entry[name] for name in self._id_columns}, self.records[entry["key"]])
            for entry in self.index["cells"]
            if entry["key"] in self.records and not entry["error"]
        ]

    def _build_frame(self, rows: list[dict[str, Any]]) -> pd.DataFrame:
        table = pd.DataFrame(rows) if rows else pd.DataFrame(columns=self._id_columns)
        scores = (*self._known_scores, "consensus_tau")
        return table.astype({score: float for score in scores if score in table})
