"""An experiment's tables and figures as files for a paper."""

from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path

import pandas as pd

from weka_ordinal import __version__
from weka_ordinal.common.files import write_atomically
from weka_ordinal.display.markup import format_latex, format_markdown
from weka_ordinal.display.plotting import render_plot
from weka_ordinal.display.report import Plot, ReportTable
from weka_ordinal.experiments.config.conditions import Condition
from weka_ordinal.io.table import convert_frame_to_table
from weka_ordinal.io.writer import write_table

FLAT_TABLES = ("cells", "folds", "failures")
EXPERIMENTER_FILE = "experimenter.arff"

_PARTS = (
    *("scores", "t-tests", "wins", "ranks", "control", "post-hoc", "bayesian"),
    *("critical-difference", "levels"),
)
_SUFFIXES = ("csv", "md", "tex", "pdf")


def write_flat_table(table: pd.DataFrame, path: Path) -> None:
    if len(table):
        if "chosen" in table:
            table = table.assign(chosen=table["chosen"].map(str, na_action="ignore"))
        write_table(convert_frame_to_table(table), path)


def write_comparison_files(
    directory: Path,
    stem: str,
    frames: Mapping[str, pd.DataFrame],
    tables: Mapping[str, ReportTable],
    plots: Mapping[str, Plot],
) -> None:
    """Write CSV at full precision, and Markdown and LaTeX rounded as in the report."""
    for part, frame in frames.items():
        write_table(convert_frame_to_table(frame), _make_path(directory, stem, part, "csv"))
    for part, table in tables.items():
        _write_bytes(_make_path(directory, stem, part, "md"), format_markdown(table).encode())
        latex = format_latex(table, f"tab:{stem}-{part}")
        _write_bytes(_make_path(directory, stem, part, "tex"), latex.encode())
    for part, plot in plots.items():
        _write_bytes(_make_path(directory, stem, part, "pdf"), render_plot(plot, "pdf"))


def remove_files(directory: Path, stems: Iterable[str]) -> None:
    """Remove every file that an export with these `stems` can have written, and no other."""
    names = {f"{stem}-{part}.{end}" for stem, part, end in product(stems, _PARTS, _SUFFIXES)}
    parts = [
        p for sub in ("tables", "figures") for p in directory.glob(f"{sub}/*") if p.name in names
    ]
    flat = [directory / name for name in (EXPERIMENTER_FILE, *(f"{n}.csv" for n in FLAT_TABLES))]
    for path in [*parts, *flat]:
        path.unlink(missing_ok=True)


def _make_path(directory: Path, stem: str, part: str, suffix: str) -> Path:
    parent = directory / ("figures" if suffix == "pdf" else "tables")
    parent.mkdir(exist_ok=True)
    return parent / f"{stem}-{part}.{suffix}"


def _write_bytes(path: Path, content: bytes) -> None:
    with write_atomically(path) as temp_path:
        temp_path.write_bytes(content)


_WEKA_SCORE_NAMES = {
    "kappa": "Kappa_statistic",
    "mcc": "Weighted_avg_matthews_correlation",
    "roc_area": "Weighted_avg_area_under_ROC",
    "prc_area": "Weighted_avg_area_under_PRC",
}


def build_experimenter_frame(
    folds: pd.DataFrame, scores: Iterable[str], descriptions: Mapping[str, str]
) -> pd.DataFrame:
    """One row per fold, under the names by which the Analyse tab finds its keys and sizes.

    Each level of noise counts as a separate dataset. `mae` keeps its name, since it counts classes
    and Weka's Mean_absolute_error does not.
    """
    tags = [Condition.from_record(fold).tag for fold in folds.to_dict("records")]
    columns = {
        "Key_Dataset": _to_nominal(folds["dataset"] + tags),
        "Key_Run": _to_nominal(folds["repeat"] + 1),
        "Key_Fold": _to_nominal(folds["fold"] + 1),
        "Key_Scheme": _to_nominal(folds["learner"]),
        "Key_Scheme_options": _to_nominal(folds["learner"].map(descriptions)),
        "Key_Scheme_version_ID": _to_nominal(pd.Series(__version__, folds.index)),
        "Number_of_training_instances": folds["train_rows"],
        "Number_of_testing_instances": folds["test_rows"],
    }
    if "accuracy" in folds:
        correct = 100 * folds["accuracy"]
        columns |= {"Percent_correct": correct, "Percent_incorrect": 100 - correct}
    others = [score for score in scores if score in folds and score != "accuracy"]
    columns |= {_WEKA_SCORE_NAMES.get(name, name): folds[name] for name in others}
    return pd.DataFrame(columns)


def _to_nominal(cells: pd.Series) -> pd.Categorical:
    return pd.Categorical(cells, cells.unique(), ordered=True)
