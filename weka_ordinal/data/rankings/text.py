"""The text form of a ranking, best first (b>a=c>d), and the variants that surveys use.

Unranked labels are omitted, and "|" separates chains. A label that contains an operator is
written in double quotes, with any quote in it doubled.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from weka_ordinal.io.parsing.cells import normalize_label, strip_text

Chains = list[list[tuple[str, int]]]
"""The (label, position) pairs of each chain, with positions from 1."""

_NEEDS_QUOTES = re.compile(r'[<>=|~]|^["\s]|\s$')
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
ORDINAL = rf"\d+(?:st|nd|rd|th)|{'|'.join(_ORDINALS)}"
_POSITION = re.compile(
    rf"(?:rank |#)?(?:(?P<word>{'|'.join(_ORDINALS)})|(?P<number>-?\d+(?:\.\d+)?)"
    r"(?:st|nd|rd|th|er|re|e|ème|[.oa°])?)(?: (?:choice|place|wahl|platz|\(.*\)|- .*))?"
)


@lru_cache(maxsize=1024)
def quote_label(label: str) -> str:
    """Return `label` in double quotes if it needs them in a ranking.

    >>> print(quote_label("tea"), quote_label(">= 50"))
    tea ">= 50"
    """
    return '"{}"'.format(label.replace('"', '""')) if _NEEDS_QUOTES.search(label) else label


def parse_chains(text: str, tie_operators: str = "=") -> Chains:
    """Parse the `text` of a ranking into chains of labels.

    >>> parse_chains('b > "a>1" = c')
    [[('b', 1), ('a>1', 2), ('c', 2)]]
    """
    chains: Chains = [[]]
    operators, position = f">|{tie_operators}", 1
    pattern = rf'\s*(?:"((?:[^"]|"")*)"\s*|([^{operators}]*))([{operators}]|\Z)'
    for match in re.finditer(pattern, text) if text.strip() else ():
        quoted, unquoted, operator = match.groups()
        label = unquoted.strip() if quoted is None else quoted.replace('""', '"')
        chains[-1].append((label, position))
        if not operator:
            break
        position = 1 if operator == "|" else position + (operator == ">")
        chains += [[]] * (operator == "|")
    return chains


def parse_position(cell: Any) -> float:
    """Return the number in a cell such as 2, 2nd, Rank 2, 1 (best) or Second choice, else NaN."""
    if isinstance(cell, Real):
        return float(cell)
    if not (match := _POSITION.fullmatch(normalize_label(cell))):
        return np.nan
    return float(match["number"] or _ORDINALS.index(match["word"]) + 1)


def detect_separator(cells: Sequence[str]) -> str | None:
    """Return the separator with which most `cells` list the same labels in varying orders.

    >>> detect_separator(["a;b;c;", "b;a;c;"]), detect_separator(["a;b", "a;c", "a;b;c"])
    (';', None)
    """
    for separator in (symbol for symbol in ";," if any(symbol in cell for cell in cells)):
        lists = [tuple(filter(None, map(normalize_label, cell.split(separator)))) for cell in cells]
        for labels, count in Counter(map(frozenset, lists)).most_common(1):
            orders = {x for x in lists if set(x) == labels and len(x) == len(labels)}
            if 2 * count > len(cells) and len(orders) > 1:
                return separator
    return None


def build_chain(names: Sequence[str]) -> Chains:
    """Return one chain of the non-empty `names`, which run from best to worst."""
    return [[(strip_text(name), k) for k, name in enumerate(filter(str.strip, names), 1)]]


def parse_survey_chains(
    texts: Sequence[str], labels: Sequence[str] | None
) -> tuple[list[Chains], bool]:
    """Return the chains of each text, and whether adjacent letters were read as a tie."""
    joined = "".join(texts)
    if separator := detect_separator(texts) or (";" in joined and ">" not in joined and ";"):
        return [build_chain(text.split(separator)) for text in texts], False
    arrow = "->" if joined.count("->") == joined.count(">") else ">"
    rows = [parse_chains(text.replace(arrow, ">"), tie_operators="=~") for text in texts]
    ranked = [set(list_labels(row)) for row in rows if len(list_labels(row)) > 1]
    spellings = [sorted("".join(names)) for names in ranked]
    if labels is None:
        single_letters = {name for names in ranked for name in names if len(name) == 1}
        partitions = {frozenset(map(frozenset, names)) for names in ranked}
        is_same = len({*map(tuple, spellings)}) == 1 < len(partitions)
        labels = spellings[0] if is_same else sorted(single_letters)
    # a>bc ties b and c if each letter is a label, and no ranking would then name one twice.
    letters = set(labels) if all(len(label) == 1 for label in labels) else set()
    if not all(len(set(items)) == len(items) and letters.issuperset(items) for items in spellings):
        return rows, False
    split = [[_split_letters(chain, letters) for chain in row] for row in rows]
    return (split, split != rows) if all(map(all, map(list_labels, rows))) else (rows, False)


def _split_letters(chain: list[tuple[str, int]], letters: set[str]) -> list[tuple[str, int]]:
    return [(x, k) for name, k in chain for x in (name if letters >= set(name) else [name])]


def unify_spellings(rows: list[Chains], labels: Sequence[str] | None) -> list[Chains]:
    """Merge "Bus" and "bus " into the known or more common one, unless a ranking has both."""
    row_labels = [*map(list_labels, rows)]
    counts = Counter(name for names in row_labels for name in names).most_common()
    by_priority = [*(strip_text(name) for name, _ in counts[::-1]), *(labels or ())]
    canonical = {normalize_label(name): name for name in by_priority}
    renames = {name: canonical[normalize_label(name)] for name, _ in counts}
    if all(old == new for old, new in renames.items()) or any(
        len({*map(normalize_label, x)}) < len({*x}) for x in (*row_labels, labels or ())
    ):
        return rows
    return [[[(renames[name], k) for name, k in chain] for chain in row] for row in rows]


def list_labels(row: Chains) -> list[str]:
    return [name for chain in row for name, _ in chain]
