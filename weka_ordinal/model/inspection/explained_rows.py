"""The reasons and changes of a slice of the new rows, as data and as text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any

import numpy as np

from weka_ordinal.base.conditions import format_quantity
from weka_ordinal.common.errors import format_list
from weka_ordinal.data.schema import EncodedRows
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.model.batch import PredictionBatch
from weka_ordinal.model.inspection import main_reasons
from weka_ordinal.model.inspection.formatting import decode_value, format_bound, join_with_and
from weka_ordinal.model.inspection.reasons import Explainer, Reasons
from weka_ordinal.model.record import ModelRecord

_MAX_LISTED_NAMES = _MAX_MAIN_REASONS = 4


@dataclass(frozen=True, eq=False)
class ExplainedRows:
    """The `rows` of `batch`. `costs` are measured against the `typical` rows of `references`."""

    batch: PredictionBatch
    rows: slice
    fixed: tuple[str, ...]
    criteria: EncodedRows
    codes: np.ndarray
    reasons: Reasons
    references: np.ndarray
    typical: np.ndarray
    costs: np.ndarray

    @classmethod
    def from_batch(
        cls, batch: PredictionBatch, rows: slice, explainer: Explainer, fixed: tuple[str, ...]
    ) -> ExplainedRows:
        record, criteria, codes = batch.record, batch.criteria.take_rows(rows), batch.codes[rows]
        reasons = explainer.explain(criteria, codes, np.isin(record.schema.names, fixed))
        references = main_reasons.get_reference_codes(record, codes)
        typical = main_reasons.get_typical_rows(record)[references]
        sides = np.sign(references - codes) * (references >= 0)
        costs = main_reasons.compute_costs(record, criteria, typical, sides)
        return cls(batch, rows, fixed, criteria, codes, reasons, references, typical, costs)

    def build_records(self) -> list[dict[str, Any]]:
        names, classes = self._record.schema.names, [*self._record.target_type.names, None]
        values, reasons = self.criteria.values, self.reasons

        def collect_cells(values: np.ndarray, mask: Any = None) -> list[dict[str, Any]]:
            return [*map(dict, self._map_cells(values, lambda j, x: (names[j], x), mask))]

        (raised, raised_codes), (lowered, lowered_codes) = self._changes
        parts = {
            "row": self.batch.table.row_numbers[self.rows].tolist(),
            "predicted": [classes[code] for code in self.codes],
            "at_least": collect_cells(reasons.at_least),
            "at_most": collect_cells(reasons.at_most),
            "to_rise": [change or None for change in collect_cells(raised)],
            "rises_to": [classes[code] for code in raised_codes],
            "to_fall": [change or None for change in collect_cells(lowered)],
            "falls_to": [classes[code] for code in lowered_codes],
            "main_reasons": self._list_main_reasons(),
            "compared_with": [classes[code] for code in self.references],
            "given": collect_cells(values, np.isnan(values) | self._record.is_unconstrained),
        }
        for (row, name), level in self._unseen_levels.items():
            parts["given"][row][name] = level
        return [dict(zip(parts, row, strict=True)) for row in zip(*parts.values(), strict=True)]

    def build_columns(self) -> dict[str, Any]:
        """Return the cells of each column that `explain` adds to a prediction."""
        phrases = self._format_phrases()
        lower, upper, rise, fall, main = (
            np.array([text or None for text in texts], dtype=object) for texts in phrases
        )
        rises_to, falls_to = (self._record.to_categorical(codes) for _, codes in self._changes)
        return {
            "main_reasons": main,
            "at_least_because": lower,
            "no_higher_because": upper,
            "to_rise": rise,
            "rises_to": rises_to,
            "to_fall": fall,
            "falls_to": falls_to,
            "explanation": np.array(self.format_sentences(phrases), dtype=object),
        }

    def format_sentences(self, phrases: list[list[str]] | None = None) -> list[str]:
        return [" ".join(parts.values()) for parts in self.iter_statements(phrases)]

    def iter_statements(self, phrases: list[list[str]] | None = None) -> Iterator[dict[str, str]]:
        """Yield each row's sentences, by heading."""
        record, values, names = self._record, self.criteria.values, self._record.schema.names
        unconstrained = list(compress(names, record.is_unconstrained))
        # A label with spaces is quoted, so that the surrounding sentence is unambiguous.
        classes = [f"'{x}'" if " " in x else x for x in map(format_value, record.target_type.names)]
        unchanged = [_format_unchanged(unconstrained)] if unconstrained else []
        if not record.is_flat_beyond_training:
            unchanged.append("no value moves out of its training range")
        fixed_clause = f" that leaves {format_list(self.fixed, 3)} alone" if self.fixed else ""
        mask = np.isnan(values) & ~record.is_unconstrained
        missing_names = self._map_cells(values, lambda j, _: names[j], mask)
        codes = np.column_stack([self.codes, self.references, *(c for _, c in self._changes)])
        scope = "criteria with a direction" if unconstrained else "criteria"
        for (code, reference, *new_codes), missing, lower, upper, *changes, main in zip(
            codes.tolist(), missing_names, *(phrases or self._format_phrases()), strict=True
        ):
            if code < 0:
                yield {"Why": "No ordered criterion has a value, so there is no class."}
                continue
            label, is_partial = classes[code], bool(unconstrained or missing)
            criteria = f"known {scope}" if missing else scope
            others = f"the other {criteria}" if is_partial else "else"
            lower = f"since {lower}, whatever {others}" if lower else f"whatever the {criteria}"
            upper = f"since {upper}" if upper else f"whatever the {criteria}"
            is_highest = code == len(classes) - 1
            parts = {
                "Why": f"At least {label}, {lower}." if code else f"{label} is the lowest class.",
                "Why not higher": f"{label} is the highest class."
                if is_highest
                else f"No higher than {label}, {upper}.",
            }
            no_change = f"No change of the {criteria}" if is_partial else "No change"
            sides = ("To rise", "raise", is_highest), ("To fall", "lower", not code)
            for (heading, verb, is_last), change, new in zip(
                sides, changes, new_codes, strict=True
            ):
                if change:
                    parts[heading] = f"It would be {classes[new]} with {change}."
                elif not is_last:
                    parts[heading] = f"{no_change}{fixed_clause} would {verb} it."
            if given := [*unchanged, _format_missing(missing)] if missing else unchanged:
                parts["Given"] = f"This holds while {', and '.join(given)}."
            if main:
                baseline = f"row of class {classes[reference]}"
                baseline = "training row" if record.training.typical_rows is None else baseline
                parts["Main reasons"] = (
                    f"Ranked against a typical {baseline}, with no guarantee: {main}."
                )
            yield parts

    @property
    def _record(self) -> ModelRecord:
        return self.batch.record

    @cached_property
    def _unseen_levels(self) -> dict[tuple[int, str], Any]:
        """The label of each unseen level, by row index and column name."""
        aligned = self.batch.aligned
        return {
            (row, name): aligned.X[name].iloc[self.rows.start + row]
            for name, mask in aligned.unseen_levels.items()
            for row in np.flatnonzero(mask[self.rows]).tolist()
        }

    @property
    def _changes(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each direction, up then down: the changed cells or NaN, and the new codes or -1."""
        reasons, changes = self.reasons, []
        for changed, codes in (
            (reasons.raised, reasons.raised_codes),
            (reasons.lowered, reasons.lowered_codes),
        ):
            cells = np.where(changed != self.criteria.values, changed, np.nan)
            changes.append((cells, np.where(codes != self.codes, codes, -1)))
        return changes

    def _list_main_reasons(self) -> list[list[dict[str, Any]]]:
        columns, results = self._record.schema.columns, []

        def decode_cell(row: int, j: int, value: float) -> Any:
            return self._unseen_levels.get((row, columns[j].name), decode_value(columns[j], value))

        order = np.argsort(-self.costs, axis=1, kind="stable")[:, :_MAX_MAIN_REASONS]
        arrays = self.costs, self.criteria.values, self.typical
        cells = (np.take_along_axis(array, order, axis=1).tolist() for array in arrays)
        for row, ranked in enumerate(zip(order.tolist(), *cells, strict=True)):
            results.append(
                [
                    {
                        "column": columns[j].name,
                        "value": decode_cell(row, j, value),
                        "typical": decode_value(columns[j], typical),
                        "cost": cost,
                    }
                    for j, cost, value, typical in zip(*ranked, strict=True)
                    if cost > 0
                ]
            )
        return results

    def _format_phrases(self) -> list[list[str]]:
        """Return the text of the rows' two reasons, their two changes and their main reasons."""
        record, has_points = self._record, main_reasons.has_points(self._record)
        columns, signs = record.schema.columns, record.guaranteed_directions.tolist()
        is_better, grids = record.has_specified_class_order, record.training.value_grids

        def format_rows(values: np.ndarray, side: int, verb: str) -> list[str]:
            def format_condition(j: int, value: Any) -> str:
                if value in (0, 1) and np.array_equal(grids[j].values, [0, 1]):
                    return f"{columns[j].name} {verb}{format_value(value)}"
                bound = format_bound(columns[j], signs[j], value, side, is_better)
                if len(columns[j].levels or ()) == 2:  # a one-hot change may oppose the direction
                    bound = format_value(value)
                return f"{columns[j].name} {verb}{bound}"

            return [*map(join_with_and, self._map_cells(values, format_condition))]

        format_cell = lru_cache(maxsize=None, typed=True)(format_quantity)

        def format_main_reason(reason: dict[str, Any]) -> str:
            value = "missing" if reason["value"] is None else format_cell(reason["value"])
            points = f", {reason['cost']} point{'s' * (reason['cost'] != 1)}" if has_points else ""
            typical = format_cell(reason["typical"])
            return f"{reason['column']} is {value} (typically {typical}{points})"

        (raised, _), (lowered, _) = self._changes
        return [
            format_rows(self.reasons.at_least, 1, "is "),
            format_rows(self.reasons.at_most, -1, "is "),
            format_rows(raised, 1, ""),
            format_rows(lowered, -1, ""),
            ["; ".join(map(format_main_reason, row)) for row in self._list_main_reasons()],
        ]

    def _map_cells(
        self, values: np.ndarray, func: Callable[[int, Any], Any], mask: np.ndarray | None = None
    ) -> list[list[Any]]:
        """List for each row `func(column, value)` of its masked cells, most important first.

        The default `mask` selects the cells that are not NaN.
        """
        mask = ~np.isnan(values) if mask is None else mask
        items = np.empty(mask.shape, dtype=object)
        for j in np.flatnonzero(mask.any(axis=0)).tolist():
            unique, inverse = np.unique(values[mask[:, j], j], return_inverse=True)
            column = self._record.schema.columns[j]
            results = (func(j, decode_value(column, value)) for value in unique.tolist())
            items[mask[:, j], j] = np.fromiter(results, object)[inverse]
        order = np.argsort([-effect.importance for effect in self._record.effects], kind="stable")
        flat, ends = items[:, order][mask[:, order]].tolist(), np.cumsum(mask.sum(axis=1)).tolist()
        return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _format_unchanged(names: list[str]) -> str:
    if len(names) > _MAX_LISTED_NAMES:
        return f"the {len(names):,} unconstrained columns stay as they are"
    return f"{join_with_and(names)} {'stay as they are' if len(names) > 1 else 'stays as it is'}"


def _format_missing(names: list[str]) -> str:
    text = join_with_and(names) if len(names) <= _MAX_LISTED_NAMES else f"{len(names):,} criteria"
    return f"{text} {'are' if len(names) > 1 else 'is'} missing"
