"""A search for monotonicity violations in the predictions of any fitted estimator."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.base.external import get_fitted_attribute
from weka_ordinal.base.external_inputs import reads_missing_codes
from weka_ordinal.common.errors import (
    InputError,
    InputWarning,
    format_count,
    format_list,
    format_option,
)
from weka_ordinal.common.progress import track_progress
from weka_ordinal.common.validation import check_counts
from weka_ordinal.data.dataset import Dataset
from weka_ordinal.data.directions import Directions, parse_directions
from weka_ordinal.data.missing_codes import restore_missing_codes
from weka_ordinal.data.schema import EncodedRows, Order, Schema, encode_table
from weka_ordinal.display.report import KeyValueTable, Report, ReportTable, Section, format_percent
from weka_ordinal.display.result import Result
from weka_ordinal.io.columns import match_labels
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.model.batch import read_new_rows
from weka_ordinal.model.model import Model

_VALUES_PER_ROW, _EXAMPLES_PER_COLUMN, _MAX_REPORTED_EXAMPLES = 24, 10, 10
_MAX_CELLS = 20_000_000
_EXAMPLE_COLUMNS = ("column", "row", "worse", "better", "class_of_worse", "class_of_better")


@dataclass(frozen=True, eq=False, repr=False)
class MonotoneCheck(Result):
    """The result of `check_monotone`.

    Attributes
    ----------
    by_column : DataFrame
        For each column that was searched, its direction, the pairs compared and the violations.
    examples : DataFrame
        Some violations of each column, largest first. Each is the `row` of X at that position, with
        a `worse` and a `better` value in one `column`, and the two predicted classes.
    worse, better : as X
        The two full rows of each example, in the form that the estimator's `predict` takes.
    """

    name: str
    by_column: pd.DataFrame
    examples: pd.DataFrame
    worse: Any
    better: Any

    @property
    def violations(self) -> int:
        """The number of pairs in which the better row got the worse class."""
        return int(self.by_column["violations"].sum())

    @property
    def pairs(self) -> int:
        """The number of pairs compared."""
        return int(self.by_column["pairs"].sum())

    @property
    def rate(self) -> float:
        """The fraction of the pairs that are violations."""
        return self.violations / max(self.pairs, 1)

    @property
    def columns(self) -> list[str]:
        """The columns with violations, in descending order of their count."""
        counts = self.by_column["violations"]
        return counts[counts > 0].sort_values(ascending=False, kind="stable").index.tolist()

    @property
    def notes(self) -> list[str]:
        note = "The search found no violation. That proves nothing: it tried only some rows."
        return [] if self.violations else [note]

    def get_json_fields(self) -> dict[str, Any]:
        return {
            "violations": self.violations,
            "pairs": self.pairs,
            "rate": self.rate,
            "columns": self.columns,
            "by_column": self.by_column.reset_index().to_dict("records"),
            "examples": self.examples.to_dict("records"),
        }

    def build_report(self) -> Report:
        overview = {
            "Searched": f"{self.pairs:,} pairs of rows that differ in one column",
            "Violations": f"{self.violations:,} ({format_percent(self.rate)})",
        }
        sections: list[Section] = [KeyValueTable("", overview)]
        if self.violations:
            header: tuple[str, ...] = ("Column", "Direction", "Violations", "Rate")
            rows = [
                [name, f"{sign:+d}", f"{count:,}", format_percent(count / pairs)]
                for name, sign, pairs, count in self.by_column.loc[self.columns].itertuples()
            ]
            sections.append(ReportTable("Columns with violations", header, rows))
            header = ("Column", "Row", "Worse value", "Better value", "Its class", "Falls to")
            examples = self.examples.head(_MAX_REPORTED_EXAMPLES).itertuples(index=False)
            rows = [[*map(format_value, example)] for example in examples]
            sections.append(ReportTable("Examples", header, rows))
        return Report(f"Is {self.name} monotone?", sections, notes=self.notes)


def check_monotone(
    estimator: Any,
    X: Any,
    directions: Directions = None,
    *,
    order: Order | None = None,
    class_order: Sequence[Any] | None = None,
    cases: int = 200_000,
    seed: int = 0,
) -> MonotoneCheck:
    """Search a fitted estimator for a better row that gets a worse class.

    Rows of X are varied in one column at a time, over the values that X has there, and all pairs
    of variants are compared. A violation disproves monotonicity, but finding none proves nothing.

    Parameters
    ----------
    estimator : fitted classifier, regressor or Model
        Anything with `predict`, from any library.
    X : DataFrame, array or Dataset
        Rows as the estimator takes them. For a Model that may be a path.
    directions : +1, -1 or 0; one for all columns, one each, or a dict of some
        An omitted column has the direction specified with the data, or else the estimator's
        `directions_`. A column with direction 0, or with no direction, is not searched.
    order : dict, optional
        Levels from worst to best, for the columns of text. This package's learners need none.
    class_order : list, optional
        The classes from worst to best. Numbers, and this package's learners, need none.
    cases : int
        The approximate number of rows to predict.
    seed : int

    Returns
    -------
    MonotoneCheck
        With the number of `violations`, their `rate`, the violating `columns` and `examples`.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X = np.array([[1], [2], [3]])
    >>> check = check_monotone(DecisionTreeClassifier().fit(X, [0, 1, 0]), X, directions=1)
    >>> check.columns, check.worse[0], check.better[0]
    (['x0'], array([2]), array([3]))
    """
    check_counts(1, cases=cases)
    is_model = isinstance(estimator, Model)
    class_orders = [class_order, *_list_class_orders(estimator, X)]
    if isinstance(X, Dataset):
        X = X.X_with_codes if is_model or reads_missing_codes(estimator) else X.X
    X, criteria = _prepare_rows(estimator, X, order)
    rng = np.random.default_rng(seed)
    signs = _resolve_signs(estimator, criteria, directions)
    budget = min(cases // int(np.count_nonzero(signs)), _MAX_CELLS // len(signs))
    totals, examples = {}, []
    for j in track_progress(np.flatnonzero(signs), "Searching"):
        name = criteria.schema.names[j]
        rows, donors = _sample_sweeps(signs[j] * criteria.values[:, j], budget, rng)
        if (n_steps := donors.shape[1]) < 2:
            continue
        variants = _build_variants(X, rows.repeat(n_steps), j, donors.ravel())
        with warnings.catch_warnings():
            if is_model:  # Its warnings would describe the variants, and not the user's rows.
                warnings.simplefilter("ignore", InputWarning)
            labels = np.asarray(estimator.predict(variants))
        if labels.size != donors.size:
            raise InputError(
                f"The estimator predicts {format_count(labels.size // donors.size, 'value')} for "
                "each row. Pass one that predicts a class, such as LGBMClassifier, not its Booster."
            )
        labels = labels.reshape(donors.shape)
        ranks = _rank_labels(labels.ravel(), class_orders).reshape(labels.shape)
        violations = sum((ranks[:, :-k] > ranks[:, k:]).sum() for k in range(1, n_steps))
        totals[name] = signs[j], len(rows) * n_steps * (n_steps - 1) // 2, violations
        drops = np.nan_to_num(ranks[:, :-1] - ranks[:, 1:])
        for k in np.argsort(-drops.max(axis=1), kind="stable")[:_EXAMPLES_PER_COLUMN]:
            if drops[k, step := drops[k].argmax()] > 0:
                pair = slice(step, step + 2)
                examples.append((drops[k, step], j, rows[k], *donors[k, pair], *labels[k, pair]))
    examples.sort(key=lambda example: -example[0])
    header = ["direction", "pairs", "violations"]
    by_column = pd.DataFrame.from_dict(totals, "index", columns=header).rename_axis("column")
    tables = _build_examples(X, criteria.schema.names, examples)
    return MonotoneCheck(type(estimator).__name__, by_column, *tables)


def _list_class_orders(estimator: Any, X: Any) -> list[Any]:
    """Return the class orders that the estimator and a Dataset declare. An entry may be None."""
    if isinstance(estimator, Model):
        return [estimator.classes]
    orders = [get_fitted_attribute(estimator, "class_order_")]
    if isinstance(X, Dataset):
        # An estimator that was fitted on the codes 0, 1, 2 does not predict the classes 3, 2, 1.
        classes = get_fitted_attribute(estimator, "classes_")
        if classes is None or (match_labels(list(classes), X.target_type.names) >= 0).all():
            orders.append(X.target_type.names)
    return orders


def _prepare_rows(estimator: Any, X: Any, order: Order | None) -> tuple[Any, EncodedRows]:
    """Return the raw and the encoded rows, using the schema of a native model if it has one.

    The columns keep the order of X, to which a list of directions refers.
    """
    if isinstance(estimator, Model):
        new = read_new_rows(estimator.record, X)
        criteria = new.criteria
        codes = {column.name: column.missing_codes for column in criteria.schema.columns}
        X = restore_missing_codes(new.X, codes, criteria.code_numbers)
        indices = np.argsort([new.table.names.index(new.table.find_column(name)) for name in X])
        return X.iloc[:, indices], _select_columns(criteria, indices).reorder_levels(order)
    X = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    # A pipeline's last step gets transformed columns, so its schema does not apply.
    schema = getattr(getattr(estimator, "best_estimator_", estimator), "schema_", None)
    if not isinstance(schema, Schema) or schema.has_names != isinstance(X, pd.DataFrame):
        return X, encode_table(X, order)
    criteria = schema.encode_rows(X)
    if schema.has_names and set(schema.names) <= set(X):
        X = X.loc[:, X.columns.isin(schema.names)]
        criteria = _select_columns(criteria, [*map(schema.get_column_index, X)])
    return X, criteria.reorder_levels(order)


def _select_columns(criteria: EncodedRows, indices: Any) -> EncodedRows:
    columns = tuple(criteria.schema.columns[j] for j in indices)
    return EncodedRows(replace(criteria.schema, columns=columns), criteria.values[:, indices])


def _resolve_signs(estimator: Any, criteria: EncodedRows, directions: Directions) -> np.ndarray:
    # "auto" in a fitted schema names no sign, so it does not override "*" in `directions`.
    columns = [
        replace(c, direction=None) if c.direction == "auto" else c for c in criteria.schema.columns
    ]
    specified = parse_directions(directions, Schema(tuple(columns)))
    fitted_signs = _get_fitted_directions(estimator, criteria.schema)
    signs = [
        fitted_signs.get(column.name, 0) if sign in (None, "auto") else sign
        for column, sign in zip(criteria.schema.columns, specified, strict=True)
    ]
    if not any(signs):
        example = format_option("directions", {criteria.schema.names[0]: 1})
        raise InputError(t"No column has a direction to check. Specify one, as {example}.")
    for column, sign in zip(criteria.schema.columns, signs, strict=True):
        if sign and not column.ordered:
            raise column.make_missing_order_error()
    return np.array(signs)


def _get_fitted_directions(estimator: Any, schema: Schema) -> dict[str, int]:
    if isinstance(estimator, Model):
        return estimator.directions or {}
    signs = get_fitted_attribute(estimator, "directions_")
    names = get_fitted_attribute(estimator, "feature_names_in_") if schema.has_names else None
    names = schema.names if names is None else names
    return {} if signs is None else dict(zip(names, signs, strict=False))


def _rank_labels(labels: np.ndarray, class_orders: list[Any]) -> np.ndarray:
    """Map `labels` to increasing numbers, by the first of `class_orders` that lists them all."""
    codes, unique_labels = pd.factorize(labels)
    for classes in (classes for classes in class_orders if classes is not None):
        ranks = match_labels(unique_labels.tolist(), list(classes))
        if (ranks >= 0).all():
            return np.append(ranks, np.nan)[codes]
    if labels.dtype.kind not in "biuf" or class_orders[0] is not None:
        raise InputError(
            t"The estimator predicts {format_list(unique_labels)}. List all its classes from "
            t"worst to best, as {format_option('class_order')}."
        )
    return labels.astype(float)


def _sample_sweeps(
    values: np.ndarray, budget: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Sample the rows to vary, and for each the donor rows that supply its ascending values."""
    observed = np.flatnonzero(~np.isnan(values))
    unique_rows = observed[np.unique(values[observed], return_index=True)[1]]
    n_steps = min(len(unique_rows), _VALUES_PER_ROW)
    n_rows = max(budget // max(n_steps, 1), 1)
    if n_steps == len(unique_rows):
        n_rows = min(n_rows, len(values))  # a repeated row would give the same variants
    # Stratified sampling: each row draws one value from each of `n_steps` ranges.
    edges = np.linspace(0, len(unique_rows), n_steps + 1).astype(int)
    drawn = rng.integers(edges[:-1], edges[1:], (n_rows, n_steps))
    return np.resize(rng.permutation(len(values)), n_rows), unique_rows[drawn]


def _build_variants(X: Any, rows: np.ndarray, columns: Any, donors: np.ndarray) -> Any:
    """Return `rows` of X, each with its value in `columns` replaced by that of its donor row."""
    columns = np.broadcast_to(columns, len(rows))
    if isinstance(X, np.ndarray):
        variants = X[rows]
        variants[np.arange(len(rows)), columns] = X[donors, columns]
        return variants
    variants = X.iloc[rows].reset_index(drop=True)
    for j in np.unique(columns):
        variants.isetitem(j, X.iloc[:, j].array.take(np.where(columns == j, donors, rows)))
    return variants


def _build_examples(
    X: Any, names: list[str], examples: list[tuple]
) -> tuple[pd.DataFrame, Any, Any]:
    cells = X.iat if isinstance(X, pd.DataFrame) else X
    records = [
        (names[j], row, cells[worse, j], cells[better, j], *labels)
        for _, j, row, worse, better, *labels in examples
    ]
    columns, rows, *donors = np.array([item[1:5] for item in examples], np.intp).reshape(-1, 4).T
    worse, better = (_build_variants(X, rows, columns, indices) for indices in donors)
    return pd.DataFrame(records, columns=_EXAMPLE_COLUMNS), worse, better
