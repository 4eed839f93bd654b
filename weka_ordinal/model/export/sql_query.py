"""A builder for one SELECT, whose raw input columns are encoded as `predict` reads them.

Names and levels enter only as sqlglot identifiers and string literals, so they stay text.
"""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import batched
from numbers import Real
from typing import Any, NamedTuple

from sqlglot import exp

from weka_ordinal.data.column import Column
from weka_ordinal.data.loading.spellings import get_code_numbers, list_spellings
from weka_ordinal.data.options import Options
from weka_ordinal.data.schema import Schema
from weka_ordinal.io.parsing.cells import MISSING_MARKERS, format_value, normalize_label

type Sql = Any
"""A sqlglot expression, or a Python value that becomes a literal."""

OBSERVED, INVALID = -1, -2  # the states of a cell that is not missing
_MAX_SUM_TERMS = 200  # SQLite and DuckDB limit an expression's depth to 1,000
_ROW = "input_row"


def make_literal(value: Sql) -> Sql:
    """Convert `value`. A fraction gets an exponent and a cast, or it would be a decimal."""
    if isinstance(value, exp.Expression):
        return value.copy()
    if value is None or isinstance(value, str | bool):
        return exp.convert(value)
    if float(value).is_integer() and abs(value) < 2**53:
        return exp.convert(int(value))
    text = repr(abs(float(value)))
    number = exp.Literal.number(text if "e" in text else f"{text}e0")
    return exp.cast(-number if value < 0 else number, "double")


def make_case(branches: Iterable[tuple[Sql, Sql]], default: Sql = None) -> Sql:
    """Return the value of the first (condition, value) branch that holds, or else `default`."""
    ifs = [exp.If(this=condition, true=make_literal(value)) for condition, value in branches]
    return exp.Case(ifs=ifs, default=make_literal(default)) if ifs else make_literal(default)


def make_lookup(key: Sql, table: Mapping[Any, Any]) -> list[tuple[Sql, Sql]]:
    """Return the branches that map `key` through `table`, one for each distinct value."""
    groups: dict[Any, list[Sql]] = {}
    for entry, value in table.items():
        groups.setdefault(value, []).append(make_literal(entry))
    return [(exp.In(this=key.copy(), expressions=keys), value) for value, keys in groups.items()]


class SqlColumn(NamedTuple):
    """As in `EncodedRows`, `value` is a number or a level's index, and NULL if it is missing.

    `state` is `OBSERVED`, `INVALID`, 0 for an empty cell, or the number of a missing code.
    """

    value: Sql
    state: Sql


class Query:
    """Intermediate columns in nested subqueries, each of which can read all the earlier ones."""

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self._layers: list[list[Sql]] = []
        self._depths: dict[str, int] = {}
        self._aliases: dict[str, str] = {}

    def define(self, name: str, expression: Sql) -> Sql:
        """Compute `expression` once for each row, and return a reference to it."""
        if (key := expression.sql()) in self._aliases:
            return exp.column(self._aliases[key])
        alias = f"wo{len(self._depths)}_{re.sub('[^a-z0-9]+', '_', name.lower())[:40]}"
        self._aliases[key] = alias
        inputs = [c.name for c in expression.find_all(exp.Column) if not c.table]
        depth = self._depths[alias] = max((self._depths[n] + 1 for n in inputs), default=0)
        self._layers += [[]] * (depth == len(self._layers))
        self._layers[depth].append(exp.alias_(expression, alias, copy=False))
        return exp.column(alias)

    def define_sum(self, name: str, start: Sql, terms: Iterable[Sql]) -> Sql:
        """Add `terms` to `start` from left to right, so that it rounds as in Python."""
        total = make_literal(start)
        for batch in batched(terms, _MAX_SUM_TERMS, strict=False):
            chain = reduce(lambda a, b: exp.Add(this=a, expression=b), batch, total)
            total = self.define(name, chain)
        return total

    def format_select(self, table: Sequence[str], outputs: Mapping[str, Sql]) -> str:
        """Return a SELECT of the columns of `table` ([schema,] name), and then of `outputs`."""
        parts = dict(zip(("table", "db", "catalog"), reversed(table), strict=False))
        source: Sql = exp.table_(**parts, quoted=True, alias=_ROW)
        is_correlated = self.dialect != "duckdb"  # only DuckDB can exclude columns from a star
        inner: Sql = None if is_correlated else source
        for depth, layer in enumerate(self._layers):
            select = exp.select(*layer) if inner is None else exp.select("*", *layer).from_(inner)
            if is_correlated:  # an offset stops the planner from inlining every reference
                select = select.limit(1, copy=False).offset(0, copy=False)
            inner = select.subquery(f"step{depth}", copy=False)
        if is_correlated:
            star = exp.Star()
            outputs = {name: exp.select(e).from_(inner).subquery() for name, e in outputs.items()}
        else:
            star, source = exp.Star(except_=[*map(exp.column, self._depths)]), inner
        columns = [exp.alias_(e, name, quoted=True, copy=False) for name, e in outputs.items()]
        select = exp.select(star, *columns, copy=False).from_(source, copy=False)
        return select.sql(self.dialect, pretty=True, max_text_width=300)

    def read_column(self, schema: Schema, column: Column, options: Options) -> SqlColumn:
        """Encode a column of the table. `options` are the load options of the training data."""
        cell = exp.column(column.name, _ROW, quoted=True)
        if all(isinstance(level, Real) for level in column.levels or ()):
            value, state = self._read_numbers(cell, column, get_code_numbers(column, options))
        else:
            value, state = self._read_text(cell, column, *list_spellings(schema, column, options))
        state = self.define(f"{column.name} state", state)
        value = make_case([(state.eq(OBSERVED), value)])
        return SqlColumn(self.define(column.name, value), state)

    def _read_text(
        self, cell: Sql, column: Column, levels: dict[str, int], missing: dict[str, int]
    ) -> tuple[Sql, Sql]:
        outcomes = levels | {text: -1 - number for text, number in missing.items()}
        folded = {text.strip(" ").lower(): outcome for text, outcome in outcomes.items()}
        text = exp.cast(cell, "text")
        if all(folded[text.strip(" ").lower()] == outcome for text, outcome in outcomes.items()):
            text, outcomes = _fold_text(cell), _fold_keys(outcomes)  # no two levels differ by case
        text = self.define(f"{column.name} text", text)
        branches = [(text.is_(None), -1), *make_lookup(text, outcomes)]
        unseen = None if column.ordered else len(column.levels or ())
        index = self.define(f"{column.name} index", make_case(branches, unseen))
        states = [(index >= 0, OBSERVED), (index < 0, -1 - index)]
        return index, make_case(states, INVALID)

    def _read_numbers(self, cell: Sql, column: Column, codes: dict[Any, int]) -> tuple[Sql, Sql]:
        text = self.define(f"{column.name} text", _fold_text(cell))
        texts = dict.fromkeys([*sorted(MISSING_MARKERS), "-nan"], 0)
        texts |= {normalize_label(c): n for c, n in codes.items() if not isinstance(c, Real)}
        texts = _fold_keys(texts)
        branches = make_lookup(text, dict.fromkeys(texts) | {"false": 0, "true": 1})
        if self.dialect == "sqlite":  # it casts text that is no number to 0, with no error
            numeric = exp.DataType(this=exp.DataType.Type.USERDEFINED, kind="NUMERIC")
            branches.append((cell.eq(exp.cast(cell, numeric)), exp.cast(cell, "double")))
            number = make_case(branches)
        else:  # through text, a 4-byte 0.35 stays 0.35
            number = make_case(branches, exp.cast(text, "double"))
        value = number = self.define(f"{column.name} number", number)
        numbers = {float(code): n for code, n in codes.items() if isinstance(code, Real)}
        states = [(text.is_(None), 0), *make_lookup(text, texts), *make_lookup(number, numbers)]
        is_valid = exp.Abs(this=number.copy()) <= make_literal(sys.float_info.max)
        if column.levels:
            indices = {float(level): index for index, level in enumerate(column.levels)}
            value = make_case(make_lookup(number, indices), len(indices))
            is_valid = value < len(indices) if column.ordered else is_valid
        return value, make_case([*states, (is_valid, OBSERVED)], INVALID)


def _fold_text(cell: Sql) -> Sql:
    return exp.Lower(this=exp.Trim(this=exp.cast(cell, "text")))


def _fold_keys(table: Mapping[Any, int]) -> dict[Any, int]:
    """Fold the keys as `_fold_text` does. Databases differ on the case of non-ASCII letters."""
    texts = {format_value(key).strip(" "): value for key, value in table.items()}
    return {
        text.lower() if text.isascii() else exp.Lower(this=make_literal(text)): value
        for text, value in texts.items()
    }
