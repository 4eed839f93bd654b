"""The result of `compare`, and its entry for each learner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from weka_ordinal.data.rankings.forms import format_ranking
from weka_ordinal.display.report import Paragraph, Report, ReportTable, Section
from weka_ordinal.display.result import Result
from weka_ordinal.evaluation.results import Evaluation

MAX_ROWS_SHOWN = 10


class PairAgreement(NamedTuple):
    """(Comparable pairs, violating pairs) on each side, among `rows` of the `complete_rows`."""

    rows: int
    complete_rows: int
    native: tuple[int, int]
    weka: tuple[int, int]


@dataclass(frozen=True, eq=False)
class LearnerComparison:
    """One learner's differences from its reference.

    Attributes
    ----------
    mismatches : int
        The number of rows that differ. For a ranker and Weka, the number of models that disagree.
    first, second : Evaluation
        The learner's evaluation and the reference's, also named `native` and `weka`.
    differences : DataFrame
        With those evaluations: the rows that differ and both predictions, indexed like `data.X`.
    largest_gap : float
        For a ranker or naive Bayes: the largest difference in probability that is not explained.
    models : DataFrame
        For a ranker and Weka, one row per fold, member and pair: the largest `gap` in probability,
        and whether a `separable` sample explains it.
    orders : Series
        For a ranker and Weka: the cause of each difference in partial order, by row index.
    """

    name: str
    mismatches: int
    native_seconds: float
    weka_seconds: float
    json_fields: dict[str, Any] = field(repr=False)
    sections: Sequence[Section] = field(repr=False)
    first: Any = None
    second: Any = None
    differences: pd.DataFrame | None = None
    largest_gap: float | None = None
    models: pd.DataFrame | None = None
    orders: pd.Series | None = None

    @classmethod
    def from_evaluations(
        cls,
        name: str,
        first: Evaluation,
        second: Evaluation,
        column_names: tuple[str, str],
        extra_fields: Mapping[str, Any],
    ) -> Self:
        """Compare two evaluations that tested the same rows."""
        predictions = _label_predictions(first), _label_predictions(second)
        table = pd.DataFrame(dict(zip(column_names, predictions, strict=True)))
        if isinstance(actual := first.data.labels, pd.Series):
            table.insert(0, "actual", actual)
        is_unclassified = predictions[0].isna() & predictions[1].isna()
        table = table[(predictions[0] != predictions[1]) & ~is_unclassified]
        indices, count, source = table.index.to_numpy(), len(table), first.data.table
        row_numbers = indices if source is None else source.row_numbers[indices]
        shown = table.set_axis(row_numbers).head(MAX_ROWS_SHOWN)
        header = [word.capitalize() for word in (getattr(source, "row_label", "row"), *table)]
        section = ReportTable(
            f"Where {name} differs",
            header,
            [[str(cell) for cell in row] for row in shown.itertuples()],
            f"And {count - len(shown):,} more." if count > len(shown) else "",
            text_columns=tuple(range(1, len(header))),
        )
        fields = {"name": name, "engine": first.engine, "mismatches": count}
        fields |= {"rows_that_differ": row_numbers, **extra_fields}
        sections = [section] if count else []
        seconds = first.seconds, second.seconds
        return cls(name, count, *seconds, fields, sections, first, second, table)

    @property
    def native(self) -> Evaluation:
        return self.first

    @property
    def weka(self) -> Evaluation:
        return self.second


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """The result of `compare`. `mismatches` and the times are sums over `learners`.

    Attributes
    ----------
    agrees : bool
    learners : list of LearnerComparison
    pairs : PairAgreement or None
        The check of the monotonicity measures, made when classifiers are compared with Weka's.
    against : Evaluation or None
        The reference learner's evaluation, if one was specified.
    """

    data: Any
    learners: list[LearnerComparison]
    agrees: bool
    report: Report
    json_fields: Mapping[str, Any]
    pairs: PairAgreement | None = None
    against: Evaluation | None = None

    def __repr__(self) -> str:
        unit = "rows differ" if self.learners[0].models is None else "models disagree"
        return f"<Comparison on {self.data.name}: {self.mismatches:,} {unit}>"

    @property
    def mismatches(self) -> int:
        return sum(learner.mismatches for learner in self.learners)

    @property
    def native_seconds(self) -> float:
        return sum(learner.native_seconds for learner in self.learners)

    @property
    def weka_seconds(self) -> float:
        return sum(learner.weka_seconds for learner in self.learners)

    @property
    def notes(self) -> Sequence[str]:
        return self.report.notes

    def get_json_fields(self) -> dict[str, Any]:
        return {"dataset": self.data.name, "target": self.data.target, **self.json_fields}

    def build_report(self) -> Report:
        return self.report


def build_weka_comparison(
    data: Any,
    learners: list[LearnerComparison],
    agrees: bool,
    sections: Sequence[Section],
    settings: Mapping[str, str],
    notes: Sequence[str],
) -> Comparison:
    """Add the title, verdict, provenance and JSON keys of every comparison with Weka."""
    report = Report(
        f"Native beside Weka on {data.name} ({len(data):,} rows)",
        [*sections, Paragraph(f"Native and Weka {'agree' if agrees else 'DISAGREE'}.")],
        notes=notes,
        provenance={**settings, f"SHA-256 of {data.name}": data.digest},
    )
    fields = {"agrees": agrees, "learners": [learner.json_fields for learner in learners]}
    return Comparison(data, learners, agrees, report, fields)


def _label_predictions(evaluation: Evaluation) -> pd.Series:
    """Return each test row's predicted class, or its predicted ranking as text."""
    data, predicted = evaluation.data, evaluation.predictions
    if np.ndim(predicted) > 1:
        predicted = [format_ranking(ranking, data.labels) for ranking in predicted]
    return pd.Series(predicted, data.X.index[evaluation.rows])
