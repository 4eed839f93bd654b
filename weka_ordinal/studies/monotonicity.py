"""The effect of training data monotonicity on ordinal classifiers, after Milian et al."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import cycle, product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from weka_ordinal.base.external import get_engine
from weka_ordinal.bridge import jvm
from weka_ordinal.common.errors import WekaError, check_choice, format_list, format_option
from weka_ordinal.common.files import PathLike, expand_home
from weka_ordinal.common.messages import Message
from weka_ordinal.common.progress import track_progress
from weka_ordinal.common.validation import check_counts
from weka_ordinal.data.loading.classes import load
from weka_ordinal.display.plotting import escape_plot_label, get_or_create_axes
from weka_ordinal.display.report import Paragraph, Plot, Report, Section
from weka_ordinal.display.result import Result
from weka_ordinal.evaluation.cross_validation import cross_validate
from weka_ordinal.measures.monotonicity import monotonicity
from weka_ordinal.registry import PAPER_LEARNERS, get_learner_name, make_learner
from weka_ordinal.studies.monotonicity_datasets import (
    StudyDataset,
    compute_scores_by_seed,
    load_extreme_seeds,
    load_study_datasets,
)
from weka_ordinal.studies.monotonicity_tables import (
    TITLES,
    build_correlations_table,
    build_measures_table,
    build_scores_table,
    format_conclusions,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PUBLISHED_RESULTS = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
OTHER_BASES = ("occ -W weka.classifiers.lazy.IBk", "occ -W weka.classifiers.bayes.NaiveBayes")
# The variants that the paper's tables report, although its text defines the standard measures.
_TABLE_MEASURES = {"om": "om_one_sided", "dgrmon": "dgrmon_ordered"}
_LAST_DIGIT = 1e-4  # of an accuracy printed as 94.85 %, and of a kappa printed as 0.8827
_SETTING = "10 folds, seed 1, direction +1 for every column"


@dataclass(frozen=True, eq=False, repr=False)
class MonotonicityStudy(Result):
    """The result of `study_monotonicity`.

    Attributes
    ----------
    measures : DataFrame
        One row per dataset: its measures, and `published_om` and `published_dgrmon`.
    cells : DataFrame
        One row per dataset and learner: `accuracy`, `kappa`, `mae`, the published accuracy and
        kappa, and `matches`, which is true if both agree within one unit of the last digit. A
        `shuffled` dataset also has each score's range over row orders, as in `lowest_accuracy`
        and `highest_kappa`, and `in_range`, which is true if both published values lie in it.
    orders : int
        The number of row orders in those ranges.
    """

    sets: list[StudyDataset]
    measures: pd.DataFrame
    cells: pd.DataFrame
    orders: int
    notes: list[str]

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Kendall's tau-b over the datasets, between each measure and each learner's scores.

        `tau` and `p` come from this run, `published_tau` and `published_p` from the paper's
        columns, and `printed_p` is the value in its Tables 7 and 8.
        """
        table = self.cells.merge(self.measures, on="dataset")
        records = []
        for (learner, rows), measure, score in product(
            table.groupby("learner", sort=False), _TABLE_MEASURES, ("accuracy", "kappa")
        ):
            measured = _compute_tau_b(rows[_TABLE_MEASURES[measure]], rows[score])
            published = _compute_tau_b(rows[f"published_{measure}"], rows[f"published_{score}"])
            p_values = PUBLISHED_RESULTS["p_values"].get(learner, {})
            printed = p_values.get(f"{measure}_{score}", np.nan)
            records.append((learner, measure, score, *measured, *published, printed))
        statistics = ["tau", "p", "published_tau", "published_p", "printed_p"]
        return pd.DataFrame(records, columns=["learner", "measure", "score", *statistics])

    def plot(self, measure: str = "om", score: str = "accuracy", ax: Axes | None = None) -> Axes:
        """Plot `score` ("accuracy", "kappa" or "mae") against `measure` ("om" or "dgrmon")."""
        check_choice("measure", measure, _TABLE_MEASURES)
        check_choice("score", score, ["accuracy", "kappa", "mae"])
        ax = get_or_create_axes(ax)
        column = _TABLE_MEASURES[measure]
        table = self.cells.merge(self.measures, on="dataset").sort_values(column, kind="stable")
        for marker, learner in zip(cycle("os^vDP"), self.cells["learner"].unique()):
            rows, label = table[table["learner"] == learner], escape_plot_label(learner)
            ax.plot(rows[column], rows[score], marker=marker, alpha=0.8, lw=1, label=label)
        ax.set(xlabel=f"{TITLES[measure]}, as in the paper's tables", ylabel=TITLES[score])
        ax.legend()
        return ax

    def get_json_fields(self) -> dict[str, Any]:
        frames = {"cells": self.cells, "measures": self.measures, "correlations": self.correlations}
        fields = {name: frame.to_dict("records") for name, frame in frames.items()}
        targets = {dataset.name: dataset.data.target for dataset in self.sets}
        return fields | {"targets": targets, "orders": self.orders}

    def build_report(self) -> Report:
        by_learner = self.cells.groupby("learner", sort=False)
        sections: list[Section] = [
            Paragraph(f"After {PUBLISHED_RESULTS['source']}. {_SETTING}."),
            build_measures_table(self.measures),
            *(build_scores_table(str(learner), cells) for learner, cells in by_learner),
            build_correlations_table(self.correlations),
            *map(Paragraph, format_conclusions(self.cells, self.measures, self.orders)),
        ]
        for measure, score in product(_TABLE_MEASURES, ("accuracy", "kappa")):
            title = f"{TITLES[score]} against {TITLES[measure]}"
            sections.append(Plot(title, partial(self.plot, measure, score)))
        hashes = {f"SHA-256 of {dataset.name}": dataset.data.digest for dataset in self.sets}
        title = "Monotonicity and the performance of ordinal classifiers"
        return Report(title, sections, notes=self.notes, provenance={"Setting": _SETTING, **hashes})


def study_monotonicity(
    folder: PathLike | None = None,
    *,
    engine: Literal["native", "weka"] = "native",
    learners: Sequence[Any] = PAPER_LEARNERS,
    more_sets: Sequence[Any] = (),
    orders: int | None = None,
    n_jobs: int | None = None,
) -> MonotonicityStudy:
    """Measure nine datasets, and cross-validate each learner on each with ten folds and seed 1.

    Parameters
    ----------
    folder : path, optional
        A directory with other copies of the datasets, each file named after its dataset.
    engine : "native" or "weka"
        Where the paper's learners run. OrdinalClassClassifier's base runs in Weka either way.
    learners : sequence of names or estimators
    more_sets : sequence of Datasets, or of what `load` takes
    orders : int, optional
        Four bundled datasets hold the paper's rows in another order, so their scores are shown
        with the range over this many row orders. By default the range is over 199, of which only
        the stored extremes are run. 0 omits the ranges.
    n_jobs : int, optional
        The number of folds that run in parallel.

    Returns
    -------
    MonotonicityStudy
        With the tables `measures`, `cells` and `correlations`.

    References
    ----------
    C. Milian, R. Bello, C. Morell and B. De Baets, "A Study on How the Training Data Monotonicity
    Affects the Performance of Ordinal Classifiers".

    Examples
    --------
    >>> cells = study_monotonicity(learners=["osdl"]).cells.set_index("dataset")
    >>> bool(cells.at["car", "matches"]), bool(cells.at["esl", "in_range"])
    (True, True)
    """
    check_counts(0, **{format_option("orders"): orders or 0})
    check_choice("engine", engine, ["native", "weka"])
    directory = None if folder is None else expand_home(folder)
    datasets, notes = load_study_datasets(list(PUBLISHED_RESULTS["sets"]), directory)
    for data in map(load, more_sets):
        is_duplicate = data.name in [dataset.name for dataset in datasets]
        name = f"{data.name} ({len(datasets) + 1})" if is_duplicate else data.name
        datasets.append(StudyDataset(name, data))
    notes += [Message(t"{d.name}: {note}") for d in datasets for note in d.data.notes]
    estimators = {
        get_learner_name(learner): _make_for_engine(learner, engine) for learner in learners
    }
    if engine == "native":
        notes += _drop_unavailable_learners(estimators)
    tasks = track_progress(list(product(datasets, estimators)), "Cross-validating")
    cells = pd.DataFrame([_evaluate_task(d, n, estimators[n], orders, n_jobs) for d, n in tasks])
    orders = load_extreme_seeds()["orders"] if orders is None else orders
    measures = pd.DataFrame(map(_compute_measures, datasets))
    return MonotonicityStudy(datasets, measures, cells, orders, notes)


def _make_for_engine(learner: Any, engine: str) -> Any:
    is_paper_learner = isinstance(learner, str) and learner.partition(" ")[0] in PAPER_LEARNERS
    return make_learner(f"weka:{learner}" if is_paper_learner and engine == "weka" else learner)


def _drop_unavailable_learners(learners: dict[str, Any]) -> list[str]:
    weka_names = [name for name, learner in learners.items() if get_engine(learner).uses_weka]
    try:
        if 0 < len(weka_names) < len(learners):
            jvm.start_jvm()
    except WekaError as error:
        for name in weka_names:
            del learners[name]
        return [Message(t"Left out: {format_list(weka_names)}. {error}")]
    return []


def _compute_measures(dataset: StudyDataset) -> dict[str, Any]:
    measures = monotonicity(dataset.data)
    published = PUBLISHED_RESULTS["sets"].get(dataset.name, {})
    return {
        "dataset": dataset.name,
        "rows": len(dataset.data),
        "comparable_share": measures.comparable_share,
        **{name: getattr(measures, name) for name in (*_TABLE_MEASURES, *_TABLE_MEASURES.values())},
        **{f"published_{name}": published.get(name, np.nan) for name in _TABLE_MEASURES},
    }


def _evaluate_task(
    dataset: StudyDataset, name: str, learner: Any, orders: int | None, n_jobs: int | None
) -> dict[str, Any]:
    result = cross_validate(learner, dataset.data, n_jobs=n_jobs)
    published = PUBLISHED_RESULTS["sets"].get(dataset.name, {})
    accuracy = published.get("percent_correct", {}).get(name, np.nan) / 100
    kappa = published.get("kappa", {}).get(name, np.nan)
    gaps = np.abs([result.accuracy - accuracy, result.kappa - kappa])
    seeds: Sequence[int] = []
    if dataset.shuffled and not np.isnan(kappa):
        extremes = load_extreme_seeds()["seeds"]
        seeds = extremes[dataset.name][name] if orders is None else range(1, orders + 1)
    scores = compute_scores_by_seed(learner, dataset.data, seeds).astype(float)
    low, high = scores.min(), scores.max()
    in_range = (low - _LAST_DIGIT <= [accuracy, kappa]) & (high + _LAST_DIGIT >= [accuracy, kappa])
    return {
        "dataset": dataset.name,
        "learner": name,
        "engine": result.engine,
        "accuracy": result.accuracy,
        "kappa": result.kappa,
        "mae": result.mae,
        "published_accuracy": round(accuracy, 4),
        "published_kappa": kappa,
        "matches": bool((gaps <= 1.5 * _LAST_DIGIT).all()),
        "shuffled": dataset.shuffled,
        **low.add_prefix("lowest_"),
        **high.add_prefix("highest_"),
        "in_range": bool(in_range.all()) if seeds else None,
    }


def _compute_tau_b(measure: pd.Series, score: pd.Series) -> tuple[float, float]:
    from scipy.stats import kendalltau

    mask = measure.notna() & score.notna()
    if mask.sum() < 3:
        return np.nan, np.nan
    tau, p = kendalltau(measure[mask], score[mask], method="asymptotic")
    return float(tau), float(p)
