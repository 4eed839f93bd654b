"""An experiment's learners compared across levels of label corruption, on one score."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import format_count
from weka_ordinal.display.plotting import get_or_create_axes
from weka_ordinal.display.report import Plot, ReportTable, format_number
from weka_ordinal.experiments.config.conditions import Condition
from weka_ordinal.experiments.statistics.score_comparison import (
    CONSENSUS_CAPTION,
    MARKERS,
    ScoreComparison,
    find_best_cells,
    format_learner_label,
    format_score_direction,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FIGURE_SIZE = 7.0, 3.6
_AXIS_LABELS = "Training labels made wrong (%)", "Training labels deleted (%)"


@dataclass(frozen=True, eq=False)
class LevelComparison:
    """`comparisons` holds the learners' comparison at each level."""

    title: str
    higher_is_better: bool
    comparisons: Mapping[Condition, ScoreComparison]

    @cached_property
    def complete(self) -> pd.DataFrame:
        """The datasets that have every score, with columns by level and learner."""
        tables = {level.description: item.means for level, item in self.comparisons.items()}
        return pd.concat(tables, axis="columns").dropna()

    @cached_property
    def means(self) -> pd.DataFrame:
        """Shape (levels, learners): the mean over the `complete` datasets."""
        columns = self.complete.columns
        means = self.complete.mean().unstack().reindex(columns.unique(0), columns=columns.unique(1))
        return means.rename_axis("training rows")

    @cached_property
    def consensus(self) -> pd.Series | None:
        """By level, the mean score of the consensus ranking over the `complete` datasets."""
        by_level = [item.consensus for item in self.comparisons.values()]
        means = [taus[self.complete.index].mean() for taus in by_level if taus is not None]
        return pd.Series(means, self.means.index) if len(means) == len(by_level) else None

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each learner's mean by level. If noise and deletion both vary, levels are named."""
        ax = get_or_create_axes(ax, _FIGURE_SIZE)
        percentages = 100 * np.array(list(self.comparisons))
        if len(varying := np.flatnonzero(np.ptp(percentages, axis=0))) == 1:
            x = percentages[:, varying[0]]
            ax.set(xticks=x, xlabel=_AXIS_LABELS[varying[0]])
        else:
            x = np.arange(len(self.means))
            ax.set_xticks(x, self.means.index, rotation=30, ha="right")
        order = np.argsort(x)
        for (name, means), marker in zip(self.means.items(), cycle(MARKERS), strict=False):
            ax.plot(x[order], means.iloc[order], marker=marker, label=format_learner_label(name))
        if self.consensus is not None:
            ax.plot(x[order], self.consensus.iloc[order], "--", color="0.3", label="Consensus")
        ax.set_ylabel(self.title)
        ax.grid(axis="y", alpha=0.25)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
        return ax

    def build_plot(self) -> Plot:
        return Plot(f"{self.title} against the level", self.plot, _FIGURE_SIZE)

    def build_table(self, decimals: int) -> ReportTable:
        table, count = self.means, format_count(len(self.complete), "dataset")
        caption = f"Means over {count}. {format_score_direction(self.higher_is_better)}"
        if self.consensus is not None:
            table = pd.concat([table, self.consensus.rename("Consensus")], axis="columns")
            caption += CONSENSUS_CAPTION
        rows = [
            [level, *(format_number(mean, f".{decimals}f") for mean in means)]
            for level, *means in table.itertuples()
        ]
        header = ["Training rows", *table.columns]
        bold = find_best_cells(self.means.to_numpy(), self.higher_is_better)
        return ReportTable(f"{self.title} at each level", header, rows, caption, bold=bold)
