"""An experiment's learners compared on one score."""

from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, permutations, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from weka_ordinal.display.plotting import escape_plot_label, get_or_create_axes
from weka_ordinal.display.report import Paragraph, Plot, ReportTable, Section
from weka_ordinal.experiments.statistics.friedman import FriedmanTest, friedman_test
from weka_ordinal.experiments.statistics.paired_tests import (
    DECIMALS,
    bayesian_signed_rank_test,
    corrected_t_test,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OUTCOMES = ("win", "tie", "loss")
MARKERS = "os^vDPX"
# Weka's marks. They precede the number, so that the numbers stay aligned.
_MARKS = {"win": "○ ", "loss": "● "}
CONSENSUS_CAPTION = " Consensus predicts the training rows' consensus ranking for every row."


@dataclass(frozen=True, eq=False, repr=False)
class ScoreComparison:
    """The result of `ExperimentResults.standings`. `folds` are those of the `cells`."""

    score: str
    title: str
    higher_is_better: bool
    cells: pd.DataFrame
    folds: pd.DataFrame
    order: list[str]
    user_baseline: str | None
    alpha: float
    rope: float
    decimals: int

    @cached_property
    def learners(self) -> list[str]:
        present = set(self.cells["learner"])
        return [name for name in self.order if name in present]

    @property
    def baseline(self) -> str:
        return self.user_baseline if self.user_baseline in self.learners else self.learners[0]

    @cached_property
    def means(self) -> pd.DataFrame:
        """Shape (datasets, learners): the mean over repeats, NaN where a task is missing."""
        return self._aggregate_scores(self.cells, "mean")

    @cached_property
    def deviations(self) -> pd.DataFrame:
        """Shape (datasets, learners): the standard deviation over all folds."""
        return self._aggregate_scores(self.folds, "std")

    @cached_property
    def consensus(self) -> pd.Series | None:
        """By dataset, the score of the constant consensus ranking, or None if it is not stored.

        That ranking is complete, so its correctness equals its tau.
        """
        if self.score not in ("tau", "correctness") or "consensus_tau" not in self.cells:
            return None
        means = self.cells.groupby("dataset", sort=False)["consensus_tau"].mean()
        return means if means.notna().all() else None

    @cached_property
    def t_tests(self) -> pd.DataFrame:
        """The corrected t-test of each learner against each `other` on each dataset.

        The test needs at least two splits, so a dataset with one split has no rows here.
        """
        rows = []
        for dataset, folds in self.folds.groupby("dataset", sort=False):
            ratio = folds["test_rows"].sum() / folds["train_rows"].sum()
            scores = {
                name: values.to_numpy()
                for name, values in folds.groupby("learner", sort=False)[self.score]
            }
            for learner, other in permutations(scores, 2):
                test = corrected_t_test(scores[learner], scores[other], ratio)
                if np.isnan(test.p):
                    continue
                better = (test.difference > 0) == self.higher_is_better
                outcome = ("win" if better else "loss") if test.p <= self.alpha else "tie"
                rows.append((dataset, learner, other, *test, outcome))
        columns = ["dataset", "learner", "other", "difference", "t", "p", "outcome"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def wins(self) -> pd.DataFrame:
        """For each pair of learners, the numbers of datasets with a win, a tie and a loss."""
        tests = self.t_tests
        flags = pd.DataFrame({name: tests["outcome"] == name for name in OUTCOMES})
        counts = flags.groupby([tests["learner"], tests["other"]], sort=False).sum()
        return counts.set_axis(["wins", "ties", "losses"], axis="columns")

    @cached_property
    def friedman(self) -> FriedmanTest | None:
        """The test over the datasets with every score. It needs two datasets and two learners."""
        complete = self.means.dropna()
        if min(complete.shape) < 2:
            return None
        return friedman_test(
            complete,
            higher_is_better=self.higher_is_better,
            alpha=self.alpha,
            control=self.baseline,
        )

    @cached_property
    def bayesian(self) -> pd.DataFrame:
        """By learner, the probabilities that it is better than, equal to or worse than `baseline`.

        They are those of the Bayesian signed-rank test over the datasets, which needs two.
        """
        signed = self.means * (1 if self.higher_is_better else -1)
        tests = {
            name: bayesian_signed_rank_test(signed[name], signed[self.baseline], self.rope)
            for name in self.learners
            if name != self.baseline and len(signed[[name, self.baseline]].dropna()) > 1
        }
        columns = ["better", "equivalent", "worse"]
        return pd.DataFrame([*map(tuple, tests.values())], pd.Index(tests, name="learner"), columns)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each learner's score on each dataset."""
        ax, means = get_or_create_axes(ax, self._get_plot_size()), self.means
        rows = np.arange(len(means))
        # Each learner has its own vertical offset, so that equal scores do not overlap.
        offsets = np.linspace(-0.35, 0.35, means.shape[1] + 2)[1:-1]
        for (name, scores), offset, marker in zip(means.items(), offsets, cycle(MARKERS)):
            ax.plot(scores, rows + offset, marker, markersize=5, label=format_learner_label(name))
        if self.consensus is not None:
            ax.plot(self.consensus, rows, "|", color="0.3", markersize=12, label="Consensus")
        for row in rows[::2]:
            ax.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
        ax.set_yticks(rows, map(format_learner_label, means.index))
        ax.set(xlabel=self.title, ylim=(len(means) - 0.5, -0.5))
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
        return ax

    def get_json_fields(self) -> dict[str, Any]:
        return {
            "baseline": self.baseline,
            "means": self.means.to_dict("index"),
            "consensus": None if self.consensus is None else self.consensus.to_dict(),
            "t_tests": self.t_tests.to_dict("records"),
            "wins": self.wins.reset_index().to_dict("records"),
            "bayesian": self.bayesian.reset_index().to_dict("records"),
            "friedman": self.friedman and self.friedman.get_json_fields(),
        }

    def build_sections(self, deviations: bool) -> list[Section]:
        scores, *tests = self.build_tables(deviations).values()
        result: list[Section] = [scores, *self.build_plots().values(), *tests]
        incomplete = self.means.index[self.means.isna().any(axis="columns")]
        if len(incomplete):
            names = ", ".join(incomplete)
            result.append(Paragraph(f"Friedman's test omits datasets that lack a score: {names}."))
        return result

    def build_tables(self, deviations: bool) -> dict[str, ReportTable]:
        """Return the tables that have enough data, keyed by the suffix of their file names."""
        title, test = self.title, self.friedman
        result = {"scores": self._build_scores_table(deviations)}
        if len(self.wins):
            result["wins"] = self._build_wins_table()
        if test is not None:
            result["ranks"] = test.build_rank_table(f"{title}: mean ranks")
            result["control"] = test.build_control_table(f"{title}: Holm's test")
            result["post-hoc"] = test.build_post_hoc_table(f"{title}: post-hoc tests")
        if len(self.bayesian):
            result["bayesian"] = self._build_bayesian_table()
        return result

    def build_plots(self) -> dict[str, Plot]:
        title, test = self.title, self.friedman
        result = {"scores": Plot(f"{title} by dataset", self.plot, self._get_plot_size())}
        if test is not None:
            result["critical-difference"] = test.build_diagram(f"{title}: critical difference")
        return result

    def build_frames(self) -> dict[str, pd.DataFrame]:
        """Return the tables at full precision, keyed by the suffix of their file names."""
        heading = "dataset" if "dataset" not in self.learners else "dataset name"
        frames = {"scores": self.means.reset_index(names=heading)}
        if len(self.wins):
            frames |= {"t-tests": self.t_tests, "wins": self.wins.reset_index()}
        if self.friedman is not None:
            frames["ranks"] = self.friedman.mean_ranks.reset_index(name="mean_rank")
            frames["control"] = self.friedman.against_control
            frames["post-hoc"] = self.friedman.post_hoc
        if len(self.bayesian):
            frames["bayesian"] = self.bayesian.reset_index()
        return frames

    def _build_scores_table(self, deviations: bool) -> ReportTable:
        baseline, tests = self.baseline, self.t_tests
        outcomes = tests[tests["other"] == baseline].set_index(["dataset", "learner"])["outcome"]

        def format_cell(dataset: str, learner: str) -> str:
            mean = self.means.at[dataset, learner]
            if np.isnan(mean):
                return "n/a"
            deviation = self.deviations.at[dataset, learner] if deviations else np.nan
            suffix = "" if np.isnan(deviation) else f" ± {deviation:.{self.decimals}f}"
            mark = _MARKS.get(outcomes.get((dataset, learner)), "")
            return f"{mark}{mean:.{self.decimals}f}{suffix}"

        rows = [[d, *(format_cell(d, name) for name in self.learners)] for d in self.means.index]
        values, caption = self.means.to_numpy(), format_score_direction(self.higher_is_better)
        if len(complete := self.means.dropna()) > 1:
            values = np.vstack([values, complete.mean()])
            over = "" if len(complete) == len(self.means) else f" of {len(complete)} datasets"
            rows.append([f"Mean{over}", *(f"{mean:.{self.decimals}f}" for mean in values[-1])])
        bold = find_best_cells(values, self.higher_is_better)
        if self.friedman is not None:
            ranks = self.friedman.mean_ranks[self.learners].to_numpy()
            bold |= {(len(rows), column) for _, column in find_best_cells(ranks[None], False)}
            rows.append(["Mean rank", *(f"{rank:.2f}" for rank in ranks)])
        if len(tests):
            wins = (self._format_wins(name, baseline) for name in self.learners)
            rows.append(["Wins/ties/losses", *wins])
            caption += (
                f" ○ marks a win over {baseline} and ● a loss, by the "
                f"corrected resampled t-test at level {self.alpha:g}."
            )
        header, summary_rows = ["Dataset", *self.learners], len(rows) - len(self.means)
        if self.consensus is not None:
            taus = [*self.consensus, self.consensus[complete.index].mean()][: len(values)]
            for row, tau in zip_longest(rows, taus):
                row.append("" if tau is None else f"{tau:.{self.decimals}f}")
            header, caption = [*header, "Consensus"], caption + CONSENSUS_CAPTION
        return ReportTable(self.title, header, rows, caption, bold=bold, summary_rows=summary_rows)

    def _build_wins_table(self) -> ReportTable:
        names, totals = self.learners, self.wins.groupby("learner").sum()
        margins = (totals["wins"] - totals["losses"]).reindex(names, fill_value=0)
        rows = [
            [name, *(self._format_wins(name, other) for other in names), f"{margins[name]:+d}"]
            for name in names
        ]
        title = f"{self.title}: wins, ties and losses"
        caption = "Datasets on which the row's learner is significantly better, neither, or worse."
        return ReportTable(title, ["Learner", *names, "Wins less losses"], rows, caption)

    def _build_bayesian_table(self) -> ReportTable:
        rows = [[name, *(f"{p:.2f}" for p in test)] for name, *test in self.bayesian.itertuples()]
        caption = (
            f"Posterior probabilities against {self.baseline}. Scores that differ by at most "
            f"{self.rope:g} are equivalent."
        )
        header = ["Learner", "Better", "Equivalent", "Worse"]
        return ReportTable(f"{self.title}: Bayesian signed-rank test", header, rows, caption)

    def _format_wins(self, learner: str, other: str) -> str:
        if (learner, other) not in self.wins.index:
            return ""
        return "/".join(map(str, self.wins.loc[learner, other]))

    def _get_plot_size(self) -> tuple[float, float]:
        n_datasets, n_learners = self.means.shape
        longest = sum(max(map(len, map(format_learner_label, names))) for names in self.means.axes)
        return 5 + 0.07 * longest, 0.8 + max(0.32 * n_datasets, 0.22 * n_learners)

    def _aggregate_scores(self, rows: pd.DataFrame, function: str) -> pd.DataFrame:
        table = rows.groupby(["dataset", "learner"])[self.score].agg(function).unstack()
        return table.reindex(index=rows["dataset"].unique(), columns=self.learners)


def find_best_cells(values: np.ndarray, higher_is_better: bool) -> set[tuple[int, int]]:
    """Return the (row, column) of each row's best value. Column 0 holds the row names."""
    signed = values.round(DECIMALS) * (1 if higher_is_better else -1)
    is_best = signed == np.fmax.reduce(signed, axis=1, keepdims=True)
    indices = np.argwhere(is_best).tolist() if values.shape[1] > 1 else []
    return {(row, column + 1) for row, column in indices}


def format_score_direction(higher_is_better: bool) -> str:
    return f"{'Higher' if higher_is_better else 'Lower'} is better."


def format_learner_label(name: object) -> str:
    text = str(name)
    return escape_plot_label(text if len(text) <= 40 else f"{text[:24]}…{text[-15:]}")
