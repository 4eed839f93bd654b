"""Detection and reading of ranking columns: one of text, or several of positions or orderings."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_list, format_option
from weka_ordinal.common.limits import LIMITS
from weka_ordinal.data.inference.columns import mask_codes, read_coded_numbers
from weka_ordinal.data.inference.roles import could_be_class, has_target_name
from weka_ordinal.data.rankings.forms import check_rankings, convert_chains, positions_of
from weka_ordinal.data.rankings.text import (
    ORDINAL,
    Chains,
    build_chain,
    detect_separator,
    list_labels,
    parse_chains,
    parse_position,
    parse_survey_chains,
    unify_spellings,
)
from weka_ordinal.io.columns import FactorizedColumn, is_numeric_column, sample_unique_values
from weka_ordinal.io.parsing.cells import format_value, is_missing, normalize_label
from weka_ordinal.io.table import Table

CodeGetter = Callable[[str], Sequence[Any]]
_GRID_HEADER = re.compile(r".+\[(.+)\]|.*\brank\b.*?: (.+)", re.IGNORECASE)  # a survey's grid
_CHAIN = re.compile(r"[^<>=\s]\s*>\s*[^<>=\s]")  # unlike the level ">50"
_POSITION_NAME = re.compile(
    r"l\d+|(rank|pos|position)([ _.-].+|\d+)|.+[ _.-]rank|.+ \[.+\]|.*\brank\b.*: .+"
)
_CHOICE = "(choice|preference|pref|pick|place|wahl|wunsch|choix)"
_NTH = rf"({ORDINAL}|\d+\.|top|last|best|middle|worst)"
_CHOICE_NAME = re.compile(
    rf"{_NTH}|(.*\W)?({_NTH}[ _.-]?({_CHOICE}|rank|priority|option)|{_CHOICE}[ _.#-]*\d+)(\W.*)?"
)
_SAMPLE_SIZE = 200
_MIN_VALID_FRACTION = 0.9  # a few invalid rows must not hide the layout: they raise an error later


class ParsedRankings(NamedTuple):
    """Parsed rankings. `ranked` is false where text such as "no preference" ranks nothing."""

    Y: np.ndarray
    labels: list[str]
    ranked: np.ndarray
    notes: tuple[str, ...] = ()


def has_positions(table: Table, columns: Sequence[str]) -> bool:
    """Return whether `columns` hold numbers or ordinals such as 2nd, rather than label names."""
    return any(is_numeric_column(table, name) or _has_ordinals(table, name) for name in columns)


def is_grid(columns: Sequence[str]) -> bool:
    """Return whether each name is a survey question and a label, as in Rank these [Price]."""
    return all(map(_GRID_HEADER.fullmatch, columns))


def read_rankings(
    table: Table,
    columns: Sequence[str],
    orderings: bool,
    codes: CodeGetter,
    labels: Sequence[str] | None = None,
) -> ParsedRankings:
    """Parse `columns` as rankings of `labels`, which default to the labels that occur."""
    all_rows = np.ones(len(table), dtype=bool)
    if len(columns) == 1:
        (name,) = columns
        return _read_text_rankings(mask_codes(table, name, codes(name)), name, labels)
    if not has_positions(table, columns):
        if is_grid(columns) and not orderings:
            raise InputError(
                t"'{columns[0]}' and similar columns hold text, but no positions. Use 1 for the "
                t"best, and so on. If they name labels, use {format_option('orderings', True)}."
            )
        texts = [_read_texts(mask_codes(table, name, codes(name)), name) for name in columns]
        rows, unique = pd.factorize(pd.Series(zip(*texts, strict=True)))
        chains = unify_spellings([build_chain(names) for names in unique], labels)
        return ParsedRankings(*convert_chains(chains, rows, labels, table.make_error), all_rows)
    numbers = np.column_stack([_read_positions(table, name, codes(name)) for name in columns])
    if not orderings:
        matches = [_GRID_HEADER.fullmatch(name) for name in columns]
        names = [match[1] or match[2] for match in matches if match]
        names = names if len(set(names)) == len(columns) else list(columns)
        return ParsedRankings(check_rankings(numbers, table.make_error), names, all_rows)
    first = int(labels[0] != "L0") if labels else int(not (numbers == 0).any())
    # Rows may list only the top labels. A higher number that occurs once is treated as a typo.
    values, counts = np.unique(numbers[numbers >= first], return_counts=True)
    highest = int(values[counts > 1].max(initial=0)) + 1 - first
    n_labels = len(labels) if labels else max(len(columns), min(highest, 2 * len(values)))
    numbers = np.pad(numbers, ((0, 0), (0, n_labels - len(columns))), constant_values=np.nan)
    names = [f"L{number + first}" for number in range(n_labels)]
    return ParsedRankings(positions_of(numbers, first, table.make_error), names, all_rows)


def _has_ordinals(table: Table, name: str) -> bool:
    cells = sample_unique_values(table.frame[name])
    return 2 * np.isfinite([*map(parse_position, cells)]).sum() > len(cells)


def _read_positions(table: Table, name: str, codes: Sequence[Any]) -> np.ndarray:
    masked = mask_codes(table, name, codes)
    if is_numeric_column(masked, name) or not _has_ordinals(masked, name):
        return read_coded_numbers(table, name, codes)
    cells = FactorizedColumn(masked, name)
    positions = np.array([*map(parse_position, cells.unique_values)])
    for index in np.flatnonzero(np.isnan(positions)).tolist():
        if not is_missing(cells.unique_values[index]):
            raise cells.make_error(index, "which is not a position. Correct it, or empty the cell.")
    return cells.expand_to_rows(positions, np.nan)


def _read_texts(table: Table, name: str) -> np.ndarray:
    cells = FactorizedColumn(table, name)
    texts = ["" if is_missing(cell) else format_value(cell) for cell in cells.unique_values]
    return cells.expand_to_rows(np.array(texts, dtype=object), "")


def _read_text_rankings(table: Table, name: str, labels: Sequence[str] | None) -> ParsedRankings:
    rows, texts = pd.factorize(_read_texts(table, name))
    declared, notes = table.declared.get(name), []
    if declared and declared.kind == "ranking":
        chains, labels = [parse_chains(text) for text in texts], labels or declared.levels
        is_invalid = np.zeros(len(texts), dtype=bool)
    else:
        chains, has_letter_ties = parse_survey_chains(list(texts), labels)
        chains = unify_spellings(chains, labels)
        notes += [f"In '{name}', adjacent letters, as in a>bc, are tied."] * has_letter_ties
        is_invalid = _find_non_rankings(texts, chains, labels)
        _check_labels(table, name, rows, chains)
    if labels is None and not any(len(list_labels(row)) > 1 for row in chains):
        raise InputError(
            t"'{name}' holds no ranking such as a>b>c. Name the column that does with "
            t"{format_option('target')}, or columns of positions with {format_option('labels')}."
        )
    if is_invalid.any():
        examples = format_list(map(repr, texts[is_invalid]), 5)
        where = table.describe_rows(is_invalid[rows])
        notes.append(f"Left out, since '{name}' holds no ranking but {examples}: {where}.")
    chains = [[[]] if invalid else row for row, invalid in zip(chains, is_invalid, strict=True)]
    Y, labels = convert_chains(chains, rows, labels, table.make_error)
    return ParsedRankings(Y, labels, ~is_invalid[rows], tuple(notes))


def _find_non_rankings(
    texts: Any, chains: list[Chains], labels: Sequence[str] | None
) -> np.ndarray:
    """Return the mask of `texts` that have no preference, and no label that another text ranks."""
    named = [set(list_labels(row)) for row in chains]
    counts = Counter(name for names in named if len(names) > 1 for name in names)
    counts.update(labels or ())
    shared = np.array([any(counts[name] > (len(names) > 1) for name in names) for names in named])
    is_plain = np.array([bool(text.strip()) and ">" not in text for text in texts])
    return is_plain & ~shared & (shared.any() or not is_plain.all() or labels is not None)


def _check_labels(table: Table, name: str, rows: np.ndarray, chains: list[Chains]) -> None:
    """Reject labels such as Bus/Rail or Bus (maybe), unless a row ranks them against Bus."""
    named = [set(list_labels(row)) for row in chains]
    n_texts = Counter(label for names in named for label in names)
    all_labels = set(n_texts)
    for label in sorted(all_labels):
        stem = re.sub(r" \(.*\)$|^[({\[]|[]})]$", "", label)
        is_known = stem in all_labels - {label}
        parts = {stem} if is_known else set(re.split(r"\s*[,/&+]\s*| and | ", stem))
        if n_texts[label] == 1 and len(named) > 3:
            # A single text has "Bus more" where every other text has "Bus".
            parts = {x for x in all_labels if x in label and n_texts[x] == len(named) - 1} or parts
        if label in parts or not parts <= all_labels:
            continue
        has_label = np.array([label in names for names in named])
        if not any(label in names and names & parts for names in named):
            raise table.make_error(
                int(has_label[rows].argmax()),
                f"'{name}' ranks '{label}' as a label of its own, beside "
                f"{format_list(sorted(parts))}. Correct it. A tie is written a=b.",
            )


def has_rankings(
    table: Table, target: Any = None, *, only_text: bool = False, expected: bool = False
) -> bool:
    """Return whether `table` clearly holds rankings or, if they are `expected`, possibly does."""
    names = table.names
    if target is not None:
        return _is_text_ranking(table, table.find_column(target))
    if only_text:
        return any(attribute.kind == "ranking" for attribute in table.declared.values())
    if any(_is_text_ranking(table, name) for name in names):
        return True
    if expected:
        return bool(find_ranking_columns(table, names))
    if any(normalize_label(name) in ("class", "target") for name in names):
        return False
    if not (columns := _find_named_columns(table, names)):  # two columns of 1 and 2 prove nothing
        return len(_find_trailing_columns(table, names, ties=False)) > 2
    # Rank columns may be criteria, if the table also has a class column.
    has_class = any(map(has_target_name, set(names) - set(columns)))
    has_class |= names[-1] not in columns and could_be_class(table, names[-1])
    if not has_class or are_ordering_columns(columns) or columns[0] == "L1":
        return True
    return bool(np.isnan(_sample_positions(table, columns)).all())


def is_ranking_column(table: Table, name: str) -> bool:
    """Return whether column `name` clearly holds rankings as text, or is named as part of them."""
    is_named = name in _find_named_columns(table, table.names) and has_rankings(table)
    return is_named or _is_text_ranking(table, name)


def find_ranking_columns(table: Table, names: list[str]) -> list[str]:
    """Return the columns among `names` that hold the rankings, or an empty list."""
    if len(texts := [name for name in names if _is_text_ranking(table, name)]) > 1:
        option = format_option("target")
        raise InputError(t"{format_list(texts)} all hold rankings. Choose one with {option}.")
    return texts or _find_named_columns(table, names) or _find_trailing_columns(table, names, True)


def are_ordering_columns(names: Sequence[str]) -> bool:
    """Return whether all `names` are like "First choice", so that the columns list labels."""
    return all(_CHOICE_NAME.fullmatch(normalize_label(name)) for name in names)


def sort_ordering_columns(names: Sequence[str]) -> list[str]:
    """Sort ordering columns by the numbers in their `names`, if each has one."""
    pattern = re.compile(rf"{ORDINAL}|\d+")
    positions = {n: [*map(parse_position, pattern.findall(normalize_label(n)))] for n in names}
    return sorted(names, key=positions.__getitem__) if all(positions.values()) else [*names]


def _is_text_ranking(table: Table, name: str) -> bool:
    if name in table.declared and table.declared[name].kind in ("ranking", "numeric", "relational"):
        return table.declared[name].kind == "ranking"
    if table.frame[name].dtype.kind in "biufmM":
        return False
    sample = table.frame[name][:_SAMPLE_SIZE].dropna()
    cells = [format_value(cell) for cell in sample if not is_missing(cell)]
    chains = sum(bool(_CHAIN.search(cell)) for cell in cells)
    return chains > len(cells) / 2 or detect_separator(cells) is not None


def _find_named_columns(table: Table, names: list[str]) -> list[str]:
    """Return the ranking columns named like First choice, L1 (KEBI), rank_a or Rank [a]."""
    for pattern in (_CHOICE_NAME, _POSITION_NAME):
        columns = [name for name in names if pattern.fullmatch(normalize_label(name))]
        if 1 < len(columns) < len(names):
            rows = _sample_positions(table, columns)
            if pattern is _CHOICE_NAME or np.isnan(rows).all():
                is_ranking = _have_shared_labels(table, columns)
            else:
                is_ranking = _are_positions(rows, True, lowest=0)
            if is_ranking:
                return columns
    return []


def _have_shared_labels(table: Table, columns: list[str]) -> bool:
    """Return whether `columns` share a few labels, and most rows name each at most once."""
    cells = table.frame[columns][:_SAMPLE_SIZE].to_numpy(dtype=object)
    rows = [[normalize_label(x) for x in r if not (pd.isna(x) or is_missing(x))] for r in cells]
    labels = {label for row in rows for label in row}
    pairs = {(index, label) for row in rows for index, label in enumerate(row)}
    shared = len(labels) < len(pairs) and len(labels) <= 5 * len(columns)
    return shared and _is_mostly_true(np.array([len(set(row)) == len(row) for row in rows]))


def _find_trailing_columns(table: Table, names: list[str], ties: bool) -> list[str]:
    """Return the longest run of trailing position columns, or else the only run with ties."""
    candidates = names[:0:-1][: LIMITS["labels"]]
    last = takewhile(lambda name: (_sample_positions(table, [name]) % 0.5 == 0).any(), candidates)
    values = _sample_positions(table, trailing := [*last][::-1])
    runs = {m: values[:, -m:] for m in range(len(trailing), 1, -1)}
    strict = [m for m, rows in runs.items() if _are_positions(rows, False)]
    tied = [m for m, rows in runs.items() if ties and _are_positions(rows, True)]
    return trailing[-(strict or tied)[0] :] if strict or len(tied) == 1 else []


def _are_positions(rows: np.ndarray, ties: bool, lowest: int = 1) -> bool:
    """Return whether most `rows` hold each position at most once, or are valid with `ties`."""
    rows, positions = np.sort(rows), np.arange(1, rows.shape[1] + 1)
    is_tied_ranking = ties & (rows[:, 0] > 0) & ~(np.floor(rows) > positions).any(axis=1)
    in_range = ~((rows < lowest) | (rows > len(positions))).any(axis=1)
    return _is_mostly_true(in_range & (is_tied_ranking | ~(np.diff(rows) == 0).any(axis=1)))


def _sample_positions(table: Table, names: list[str]) -> np.ndarray:
    cells = table.frame[names][:_SAMPLE_SIZE].to_numpy(dtype=object)
    return np.array([*map(parse_position, cells.ravel())]).reshape(cells.shape)


def _is_mostly_true(passed: np.ndarray | np.bool_) -> bool:
    return bool(passed.size and passed.mean() >= _MIN_VALID_FRACTION)
