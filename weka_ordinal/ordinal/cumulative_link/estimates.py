"""The estimates of a cumulative link model and their statistics, as JSON and as tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import erfc, floor, log10
from typing import Any, Literal

import numpy as np

from weka_ordinal.common.errors import format_count
from weka_ordinal.common.serializable import stored
from weka_ordinal.display.report import KeyValueTable, Paragraph, ReportTable, Section

Z_95 = 1.959963984540054
_MIN_RELIABLE_CLUSTERS = 30
_EFFECTS_CAPTION = (
    "The mean derivative of each class's probability, per unit or ordered level. For an unordered "
    "level or a missing value, it is the mean difference in probability."
)

Record = dict[str, Any]
ErrorType = Literal["model-based", "cluster-robust", "robust", "unknown"]


@stored("cumulative_link.estimates")
@dataclass(frozen=True, eq=False)
class Estimates:
    """`values`, `errors` and `states` have shape (boundaries, terms + 1), with the threshold last.

    A term has the same slope at every boundary, unless it is `partial`. A state is "", or says why
    there is no standard error. `effects` has shape (terms, classes). `brant` has χ², the degrees
    of freedom and p, for all the `brant_terms` together and then for each.
    `likelihood_ratio` has the same for each of the `tested_columns`. `parameter_indices` maps the
    entries of `values` to the rows of `correlations`, with -1 for an excluded term.
    """

    values: np.ndarray
    errors: np.ndarray
    states: list[list[str]]
    partial: np.ndarray
    effects: np.ndarray
    log_likelihood: float
    null_log_likelihood: float
    n_parameters: int
    total_weight: float
    penalty: float
    brant_terms: np.ndarray | None = None
    brant: np.ndarray | None = None
    error_type: ErrorType = "model-based"
    n_clusters: int = 0
    parameter_indices: np.ndarray | None = None
    correlations: np.ndarray | None = None
    tested_columns: np.ndarray | None = None
    likelihood_ratio: np.ndarray | None = None

    def propagate_errors(self, gradients: np.ndarray) -> np.ndarray | None:
        """Return the standard errors of functions by the delta method, or None if undefined.

        `gradients` has shape (functions, boundaries, terms + 1), like `values`.
        """
        if self.correlations is None or self.parameter_indices is None:
            return None
        scaled = gradients * np.nan_to_num(self.errors)
        by_parameter = np.zeros((len(self.correlations), len(gradients)))
        np.add.at(by_parameter, self.parameter_indices, scaled.transpose(1, 2, 0))
        return np.sqrt((by_parameter * (self.correlations @ by_parameter)).sum(axis=0).clip(0))

    def get_json_fields(
        self, link: str, terms: Sequence[str], classes: Sequence[str], columns: Sequence[str]
    ) -> Record:
        labels = [f"{low}|{high}" for low, high in pairwise(classes)]
        is_logit = link == "logit"
        coefficients = [
            self._build_record(f"{name} at {labels[j]}" if partial else name, j, index, is_logit)
            for index, (name, partial) in enumerate(zip(terms, self.partial, strict=True))
            for j in range(len(labels) if partial else 1)
        ]
        rows = zip(terms, self.effects.tolist(), strict=True)
        effects = {term: dict(zip(classes, row, strict=True)) for term, row in rows}
        column_tests = _build_test_records(self.likelihood_ratio, self.tested_columns, columns)
        return {
            "link": link,
            "log_likelihood": self.log_likelihood,
            "null_log_likelihood": self.null_log_likelihood,
            "aic": 2 * self.n_parameters - 2 * self.log_likelihood,
            "standard_errors": self.error_type,
            "coefficients": coefficients,
            "thresholds": [self._build_record(name, j, -1, False) for j, name in enumerate(labels)],
            "marginal_effects": effects,
            "brant": _build_test_records(self.brant, self.brant_terms, terms, "all terms"),
            "likelihood_ratio": column_tests,
        }

    def _build_record(self, name: str, boundary: int, index: int, with_odds: bool) -> Record:
        estimate, error = self.values[boundary, index], self.errors[boundary, index]
        low, high, z = estimate - Z_95 * error, estimate + Z_95 * error, estimate / error
        record = {"term": name, "estimate": estimate, "se": error, "z": z}
        record |= {"p": erfc(abs(z) / np.sqrt(2)), "low": low, "high": high}
        if with_odds:
            odds = np.exp(np.minimum([estimate, low, high], 700))
            record |= dict(zip(("odds_ratio", "odds_low", "odds_high"), odds, strict=True))
        return record | {"note": self.states[boundary][index]}

    def _describe_errors(self) -> str:
        if self.error_type != "cluster-robust":
            return {"robust": "robust, for sampling weights"}.get(self.error_type, self.error_type)
        caveat = ", too few for reliable errors" if self.n_clusters < _MIN_RELIABLE_CLUSTERS else ""
        return f"cluster-robust, over {format_count(self.n_clusters, 'group')}{caveat}"

    def build_sections(
        self, link: str, terms: Sequence[str], classes: Sequence[str], columns: Sequence[str]
    ) -> list[Section]:
        if len(classes) < 2:
            text = f"Every training row has the class {classes[0]}, so nothing is estimated."
            return [Paragraph(text)]
        fields = self.get_json_fields(link, terms, classes, columns)
        overview = {
            "Link": link,
            "Rows, by weight": f"{self.total_weight:,.10g}",
            "Standard errors": self._describe_errors(),
            "Log-likelihood": f"{self.log_likelihood:.3f}",
            "AIC": f"{fields['aic']:.2f}",
            "McFadden's R²": f"{1 - self.log_likelihood / self.null_log_likelihood:.4f}",
        }
        if self.penalty:
            overview["Penalty"] = f"{self.penalty:g}, so the errors are those of a normal posterior"
        caption = "A positive coefficient favours the higher classes. Intervals are Wald's."
        rows = zip(terms, self.effects, strict=True)
        effects = [[term, *(f"{effect:+.3g}" for effect in row)] for term, row in rows]
        tests = [_build_brant_table(fields["brant"])] if fields["brant"] else []
        if records := fields["likelihood_ratio"]:
            method = "Each compares the model with one that lacks the column."
            if self.n_clusters:
                method += " χ² has the Rao–Scott correction for the robust errors."
            tests.insert(0, _build_test_table("Likelihood-ratio tests", records, method))
        return [
            KeyValueTable("Cumulative link model", overview),
            _build_estimate_table("Coefficients", fields["coefficients"], caption),
            _build_estimate_table("Thresholds", fields["thresholds"]),
            ReportTable("Average marginal effects", ["Term", *classes], effects, _EFFECTS_CAPTION),
            *tests,
        ]


def _build_estimate_table(title: str, records: list[Record], caption: str = "") -> ReportTable:
    header = ["Term", "Estimate", "Std. error", "z", "p", "95% interval"]
    header += ["Odds ratio", "95% interval"] * any("odds_ratio" in record for record in records)
    rows = []
    for record in records:
        cells = [record["term"], f"{record['estimate']:.5g}", record["note"]]
        if not record["note"]:
            cells[2:] = f"{record['se']:.4g}", f"{record['z']:.2f}", _format_p_value(record["p"])
            cells.append(f"{record['low']:.4g} to {record['high']:.4g}")
            if "odds_ratio" in record:
                low, high = _format_ratio(record["odds_low"]), _format_ratio(record["odds_high"])
                cells += _format_ratio(record["odds_ratio"]), f"{low} to {high}"
        rows.append(cells + [""] * (len(header) - len(cells)))
    return ReportTable(title, header, rows, caption)


def _build_brant_table(records: list[Record]) -> Section:
    if all(np.isnan(record["chi2"]) for record in records):
        return Paragraph(
            "Brant's test is undefined: the rows at some class boundary are separated, or the rows "
            "or groups are too few. Merging the rarest classes may help."
        )
    caption = "A small p indicates that the slope differs between boundaries: consider `partial`."
    return _build_test_table("Brant's test of proportional odds", records, caption)


def _build_test_records(
    tests: np.ndarray | None, indices: np.ndarray | None, names: Sequence[str], *joint_names: str
) -> list[Record] | None:
    """`tests` has a row for each of `joint_names`, and then for `names` at each of `indices`."""
    if tests is None or indices is None:
        return None
    rows = zip([*joint_names, *(names[index] for index in indices)], tests, strict=True)
    return [{"term": name, "chi2": chi2, "df": int(df), "p": p} for name, (chi2, df, p) in rows]


def _build_test_table(title: str, records: list[Record], caption: str) -> ReportTable:
    rows = []
    for test in records:
        term, chi2, df, p = test["term"], test["chi2"], str(test["df"]), _format_p_value(test["p"])
        rows.append([term, "undefined", df, ""] if np.isnan(chi2) else [term, f"{chi2:.2f}", df, p])
    return ReportTable(title, ["Term", "χ²", "df", "p"], rows, caption)


def _format_ratio(ratio: float) -> str:
    """Format `ratio` with enough digits to distinguish it from 1.

    >>> _format_ratio(2.44621), _format_ratio(1.0000914792)
    ('2.446', '1.0000915')
    """
    return f"{ratio:.{max(4, 3 - floor(log10(abs(ratio - 1) or 1)))}g}"


def _format_p_value(p: float) -> str:
    return "<0.0001" if p < 1e-4 else f"{p:.4f}"
