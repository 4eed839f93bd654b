"""Label ranking with partial abstention, after Cheng and Hüllermeier."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from weka_ordinal.base.external import get_engine
from weka_ordinal.base.ranking_data import validate_ranking_data
from weka_ordinal.common.errors import InputError, check_choice, format_option
from weka_ordinal.common.files import PathLike, expand_home
from weka_ordinal.common.messages import Message
from weka_ordinal.common.progress import track_progress
from weka_ordinal.data.dataset import RankingDataset, Split
from weka_ordinal.data.loading.rankings import load_rankings
from weka_ordinal.data.rankings.consensus import compute_consensus
from weka_ordinal.data.rankings.forms import orderings_of, to_pair_signs
from weka_ordinal.display.plotting import get_or_create_axes
from weka_ordinal.display.report import Paragraph, Plot, Report, ReportTable, Section, format_number
from weka_ordinal.display.result import Result
from weka_ordinal.evaluation.comparison.rankers import make_weka_ranker
from weka_ordinal.metrics.ranking import count_pairs
from weka_ordinal.ranking.abstention.curves import compute_rejection_curve, plot_curve
from weka_ordinal.ranking.abstention.ranker import AbstainingRanker
from weka_ordinal.ranking.neighbors.ranker import NeighborsRanker
from weka_ordinal.ranking.pairwise.ranker import PairwiseRanker
from weka_ordinal.ranking.partial_orders import Support, compute_transitive_closure, count_votes
from weka_ordinal.ranking.plackett_luce.ranker import PlackettLuceRanker
from weka_ordinal.splits.plan import plan_splits
from weka_ordinal.studies.monotonicity_datasets import find_dataset_files, format_fallback_notes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PUBLISHED_RESULTS = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
WEKA_RIDGE = 1e-8
_N_FOLDS = 10
_VOTE_THRESHOLDS = PUBLISHED_RESULTS["thresholds"][1:]  # the first entry stands for one model
_THRESHOLDS = (0.5001, 0.51, 0.525, *(np.arange(11, 20) / 20).tolist(), 0.975, 0.99, 0.999, 0.9999)
_PROBABILISTIC_RANKERS = {
    "Mallows neighbours": NeighborsRanker(model="mallows"),
    "Plackett–Luce neighbours": NeighborsRanker(model="plackett-luce"),
    "Linear Plackett–Luce": PlackettLuceRanker(),
}
_MISREAD_CAPTION = (
    "Here each ordering (the labels from best to worst) is scored as if it were the labels' "
    "positions, for the members and the truth alike. That the paper did so is an inference from "
    "its figures. Nothing else in this package scores that way."
)
_SEPARABLE_NOTE = Message(
    t"Some pairs of iris and wine are separable. Weka's solver stops earlier on them than the "
    t"native one, so one model scores higher there than in the paper. "
    t"{format_option('engine', 'weka')} runs Weka's."
)


@dataclass(frozen=True, eq=False, repr=False)
class AbstentionStudy(Result):
    """The result of `study_abstention`.

    Attributes
    ----------
    cells : DataFrame
        One row per dataset and threshold, which is NaN for one model. `correctness`,
        `completeness` and `misread` are means over the folds, and `published` is the paper's
        correctness. Each has a standard deviation, as in `correctness_sd`. `misread` is the
        correctness when every ordering is read as if it were positions. `consensus_tau` is the
        correctness of predicting the consensus of each fold's training rows for every row.
    curves : DataFrame or None
        With `probabilistic`: the `correctness` and `completeness` of each `model` on each
        `dataset` at each `threshold` on its probabilities.
    """

    sets: dict[str, RankingDataset]
    cells: pd.DataFrame
    engine: str
    seed: int
    repeats: int
    curves: pd.DataFrame | None
    notes: list[str]

    @property
    def at_equal_completeness(self) -> pd.DataFrame:
        """The votes' correctness, and that of each model in `curves` at the same completeness."""
        if self.curves is None:
            raise InputError(t"Run the study with {format_option('probabilistic', True)}.")
        votes = self.cells.dropna(subset="threshold")
        table = votes[["dataset", "threshold", "completeness"]].assign(Votes=votes["correctness"])
        curves = self.curves.dropna().groupby(["dataset", "model"], sort=False)
        for (dataset, model), curve in curves:
            mask, points = table["dataset"] == dataset, curve[["completeness", "correctness"]][::-1]
            x, (xp, fp) = table["completeness"][mask], points.to_numpy().T
            table.loc[mask, str(model)] = np.interp(x, xp, fp, left=np.nan)
        return table.reset_index(drop=True)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot each dataset's accuracy-rejection curve."""
        ax = get_or_create_axes(ax)
        for name, curve in self.cells.groupby("dataset", sort=False):
            plot_curve(curve, ax, label=str(name))
        return ax

    def get_json_fields(self) -> dict[str, Any]:
        cells = self.cells
        has_threshold, probabilistic = cells["threshold"].notna(), None
        if self.curves is not None:
            tables = {"curves": self.curves, "at_equal_completeness": self.at_equal_completeness}
            probabilistic = {name: table.to_dict("records") for name, table in tables.items()}
        return {
            "engine": self.engine,
            "seed": self.seed,
            "repeats": self.repeats,
            "cells": cells[has_threshold].to_dict("records"),
            "one_model": cells[~has_threshold].drop(columns="threshold").to_dict("records"),
            "probabilistic": probabilistic,
        }

    def build_report(self) -> Report:
        cells = self.cells
        setting = (
            f"Ten members over logistic regression ({self.engine}, ridge {WEKA_RIDGE:g}); "
            f"{self.repeats} × {_N_FOLDS} folds from seed {self.seed}"
        )
        gaps = cells[["correctness", "misread"]].sub(cells["published"], axis=0).abs().max()
        is_increasing = cells.groupby("dataset")["correctness"].is_monotonic_increasing
        baselines = cells.groupby("dataset", sort=False)["consensus_tau"].first().items()
        source, build_table = PUBLISHED_RESULTS["source"], partial(_build_score_table, cells)
        sections: list[Section] = [
            Paragraph(f"After {source}. {setting}. Cells are mean ± sd over the folds."),
            build_table("Table 2 as published: correctness", "published"),
            build_table("Correctly scored: correctness", "correctness"),
            Paragraph(
                "Baseline: predicting the training rows' consensus ranking for every row has a "
                f"correctness of {', '.join(f'{tau:.3f} on {name}' for name, tau in baselines)}."
            ),
            build_table("Correctly scored: completeness", "completeness"),
            build_table("Orderings read as positions: correctness", "misread", _MISREAD_CAPTION),
            Paragraph(
                f"The published means are up to {gaps['correctness']:.3f} from the correct ones, "
                f"and up to {gaps['misread']:.3f} from the misread ones. Correctness increases "
                f"with the threshold on {is_increasing.sum()} of {len(is_increasing)} datasets."
            ),
            *([Paragraph(_SEPARABLE_NOTE)] if self.engine == "native" else []),
            Plot("Accuracy against rejection, correctly scored", self.plot),
        ]
        if self.curves is not None:
            sections.append(_build_comparison_table(self.at_equal_completeness))
        hashes = {f"SHA-256 of {name}": data.digest for name, data in self.sets.items()}
        title = "Label ranking with partial abstention"
        return Report(title, sections, notes=self.notes, provenance={"Setting": setting, **hashes})


def study_abstention(
    folder: PathLike | None = None,
    *,
    engine: Literal["native", "weka"] = "native",
    seed: int = 1,
    repeats: int = 5,
    names: Sequence[str] = tuple(PUBLISHED_RESULTS["sets"]),
    probabilistic: bool = False,
) -> AbstentionStudy:
    """Repeat the paper's Table 2: ten bootstrap rankers over logistic regression, in ten folds.

    Parameters
    ----------
    folder : path, optional
        A directory with other copies of the datasets, each file named after its dataset.
    engine : "native" or "weka"
        Where the logistic regressions run.
    seed, repeats : int
        Run r, from 0, uses `seed + r`.
    names : sequence of str
        Which of the five datasets to run.
    probabilistic : bool
        Also abstain by the probabilities of Mallows and Plackett–Luce models (Cheng et al. 2012).

    Returns
    -------
    AbstentionStudy

    References
    ----------
    W. Cheng and E. Hüllermeier, "Label Ranking with Partial Abstention using Ensemble Learning".

    W. Cheng, E. Hüllermeier, W. Waegeman and V. Welker, "Label Ranking with Partial Abstention
    based on Thresholded Probabilistic Models", NIPS 2012.

    Examples
    --------
    >>> cells = study_abstention(names=["vowel"], repeats=1).cells
    >>> cells.loc[0, ["correctness", "misread", "published"]].astype(float).round(2).tolist()
    [0.65, 0.33, 0.32]
    """
    check_choice("engine", engine, ("native", "weka"))
    for name in names:
        check_choice("dataset of the study", name, PUBLISHED_RESULTS["sets"])
    files = {} if folder is None else find_dataset_files(expand_home(folder), list(names))
    sets = {name: load_rankings(files.get(name, name)) for name in names}
    notes = [note for data in sets.values() for note in data.notes]
    notes += format_fallback_notes(folder, names, files)
    ranker = PairwiseRanker(ridge=WEKA_RIDGE)
    ranker = make_weka_ranker(ranker) if engine == "weka" else ranker
    splits = {
        name: [split for run in plan_splits(data, _N_FOLDS, seed, repeats).runs for split in run]
        for name, data in sets.items()
    }
    cells = [_score_dataset(name, data, splits[name], ranker, seed) for name, data in sets.items()]
    table, curves = pd.concat(cells, ignore_index=True), None
    if probabilistic:
        frames = (_compute_curves(name, data, splits[name]) for name, data in sets.items())
        curves = pd.concat(frames, ignore_index=True)
    return AbstentionStudy(sets, table, get_engine(ranker).value, seed, repeats, curves, notes)


def _score_dataset(
    name: str, data: RankingDataset, splits: list[Split], ranker: Any, seed: int
) -> pd.DataFrame:
    if not to_pair_signs(data.Y).all() or data.Y.ndim == 3:
        raise InputError(f"The study needs complete rankings, but this copy of {name} has others.")
    rows, scores, baselines = validate_ranking_data(data.X, data.Y), [], []
    model = AbstainingRanker(ranker, random_state=np.random.default_rng(abs(seed)))
    for train, test in track_progress(splits, data.name):
        model.fit_encoded(rows.take_rows(train))
        X = rows.criteria.take_rows(test)
        rankings = data.Y[test], model.predict_ranking(X), model.committee_.predict_positions(X)
        correct, misread = _count_outcomes(*rankings), _count_outcomes(*map(orderings_of, rankings))
        pairs = zip(correct, misread, strict=True)
        scores.append([(a.correctness, a.completeness, b.correctness) for a, b in pairs])
        consensus = to_pair_signs(compute_consensus(data.Y[train], data.weights[train])[None])
        baselines.append(count_pairs(to_pair_signs(data.Y[test]), consensus).tau)
    by_fold = np.array(scores)  # (folds, thresholds, scores)
    published = PUBLISHED_RESULTS["sets"][name]
    cells = {"dataset": name, "threshold": np.array(PUBLISHED_RESULTS["thresholds"], dtype=float)}
    for score, values in zip(("correctness", "completeness", "misread"), by_fold.T, strict=True):
        cells[score] = np.nanmean(values, axis=1)
        cells[f"{score}_sd"] = np.nanstd(values, axis=1, ddof=1)
    cells |= {"published": published["mean"], "published_sd": published["sd"]}
    return pd.DataFrame(cells).assign(consensus_tau=np.mean(baselines))


def _count_outcomes(true: np.ndarray, one_model: np.ndarray, members: np.ndarray) -> list[Any]:
    """Return the pair counts of one model, then of the `members`' votes at each threshold."""
    support = Support(compute_transitive_closure(count_votes(members), len(members)), len(members))
    predictions = [to_pair_signs(one_model), *map(support.compute_signs, _VOTE_THRESHOLDS)]
    return [count_pairs(to_pair_signs(true), predicted) for predicted in predictions]


def _compute_curves(name: str, data: RankingDataset, splits: list[Split]) -> pd.DataFrame:
    """Return each probabilistic ranker's mean correctness and completeness at each threshold."""
    rows, curves = data.training_data, []
    for train, test in track_progress(splits, f"{name}, by probabilities"):
        training, X = rows.take_rows(train), rows.criteria.take_rows(test)
        for model, ranker in _PROBABILISTIC_RANKERS.items():
            fitted = AbstainingRanker(ranker, method="probabilities").fit_encoded(training)
            signs = to_pair_signs(rows.y[test])
            curve = compute_rejection_curve(fitted.support(X), signs, None, _THRESHOLDS)
            curves.append(curve.assign(dataset=name, model=model))
    groups = pd.concat(curves).groupby(["dataset", "model", "threshold"], sort=False)
    return groups[["correctness", "completeness"]].mean().reset_index()


def _build_score_table(cells: pd.DataFrame, title: str, score: str, note: str = "") -> ReportTable:
    header = ["Dataset", "One model", *(f"t = {t}" for t in _VOTE_THRESHOLDS)]
    rows = [
        [str(name), *(f"{mean:.3f} ± {sd:.3f}" for mean, sd in group.to_numpy())]
        for name, group in cells.groupby("dataset", sort=False)[[score, f"{score}_sd"]]
    ]
    return ReportTable(title, header, rows, note)


def _build_comparison_table(table: pd.DataFrame) -> ReportTable:
    rows = [
        [dataset, f"{threshold:g}", *(format_number(value, ".3f") for value in values)]
        for dataset, threshold, *values in table.itertuples(index=False)
    ]
    caption = (
        "After Cheng, Hüllermeier, Waegeman and Welker, Label Ranking with Partial Abstention "
        "based on Thresholded Probabilistic Models (2012). Each model's correctness is "
        "interpolated at the completeness of the votes."
    )
    header = ["Dataset", "t", "Completeness", *table.columns[3:]]
    return ReportTable("Probabilities in place of votes: correctness", header, rows, caption)
