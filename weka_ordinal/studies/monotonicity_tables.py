"""The report tables of the monotonicity study, with measured and published values."""

from typing import Any

import pandas as pd

from weka_ordinal.common.errors import format_count
from weka_ordinal.display.report import ReportTable, format_number
from weka_ordinal.registry import PAPER_LEARNERS

TITLES = {"om": "OM", "dgrmon": "DgrMon", "accuracy": "Accuracy", "kappa": "Kappa", "mae": "MAE"}


def build_measures_table(measures: pd.DataFrame) -> ReportTable:
    header = ["Dataset", "Rows", "Comparable"]
    header += ["DgrMon", "ordered", "paper", "OM", "one-sided", "paper"]
    rows = []
    for m in measures.itertuples():
        row = [m.dataset, f"{m.rows:,}", format_number(m.comparable_share, ".1%")]
        row += map(format_number, (m.dgrmon, m.dgrmon_ordered))
        row.append(_format_optional(m.published_dgrmon))
        row += [*map(format_number, (m.om, m.om_one_sided)), _format_optional(m.published_om)]
        rows.append(row)
    caption = "The paper defines DgrMon and OM, but tabulates their ordered and one-sided forms."
    return ReportTable("Table 1. Monotonicity (native)", header, rows, caption)


def build_scores_table(learner: str, cells: pd.DataFrame) -> ReportTable:
    rows = [
        [
            cell.dataset + " *" * cell.shuffled,
            *_format_score(cell, "accuracy", 100, ".2f"),
            *_format_score(cell, "kappa", 1, ".4f"),
            format_number(cell.mae, ".3f"),
            _format_agreement(cell),
        ]
        for cell in cells.itertuples()
    ]
    header = ["Dataset", "% correct", "range", "paper", "Kappa", "range", "paper", "MAE", "Same"]
    table = pd.DataFrame(rows, columns=header)
    if cells["in_range"].isna().all():
        table = table.drop(columns="range")
    header, rows = table.columns.tolist(), table.to_numpy().tolist()
    prefix = f"Table {PAPER_LEARNERS.index(learner) + 2}. " if learner in PAPER_LEARNERS else ""
    return ReportTable(f"{prefix}{learner} ({cells['engine'].iloc[0]})", header, rows)


def _format_score(cell: Any, score: str, scale: int, pattern: str) -> list[str]:
    measured, low, high, published = (
        _format_optional(scale * getattr(cell, prefix + score), pattern)
        for prefix in ("", "lowest_", "highest_", "published_")
    )
    return [measured or "undefined", low and f"{low} to {high}", published]


def _format_agreement(cell: Any) -> str:
    if pd.isna(cell.published_kappa) or cell.matches:
        return "yes" * cell.matches
    if pd.isna(cell.in_range):
        return "no"
    return "in range" if cell.in_range else "out of range"


def build_correlations_table(correlations: pd.DataFrame) -> ReportTable:
    rows = []
    for c in correlations.itertuples():
        row = [c.learner, TITLES[c.measure], TITLES[c.score]]
        row += [format_number(value, ".3f") for value in (c.tau, c.p)]
        row += [_format_optional(v, ".3f") for v in (c.published_tau, c.published_p, c.printed_p)]
        rows.append(row)
    header = ["Learner", "Measure", "Score", "Tau-b", "p", "Paper's tau-b", "p", "Printed p"]
    caption = "The paper's tau-b and p are computed from its columns. Its 0.950 misprints 0.095."
    title = "Tables 7 and 8. Rank correlation of measure and score over the datasets"
    return ReportTable(title, header, rows, caption, text_columns=(0, 1, 2))


def format_conclusions(cells: pd.DataFrame, measures: pd.DataFrame, orders: int) -> list[str]:
    published = cells[cells["published_kappa"].notna()]
    in_range = published["in_range"].dropna()
    exact = published[published["in_range"].isna()]
    sentences = [
        f"{exact['matches'].sum()} of {len(exact)} cells{' without a *' * bool(len(in_range))} "
        "have the published accuracy and kappa, within one unit of the last digit."
    ]
    if cells["shuffled"].any():
        sentences.append(
            "* These bundled copies hold the paper's rows in another order. The measures are the "
            "same, but the folds differ, and so do the scores."
        )
    if len(in_range):
        sentences[-1] += (
            f" In {in_range.sum()} of their {len(in_range)} cells, the published accuracy and "
            f"kappa lie in the measured range over {format_count(orders, 'row order')}."
        )
    if not published.loc[published["dataset"] == "balance", "matches"].all():
        balance = measures.set_index("dataset").loc["balance"]
        sentences.append(
            "balance differs because the paper's copy of it must have differed: its DgrMon is "
            f"{balance.published_dgrmon:.4f}, and this copy's {balance.dgrmon_ordered:.4f}."
        )
    return sentences


def _format_optional(value: float, pattern: str = ".4f") -> str:
    return "" if pd.isna(value) else format(value, pattern)
