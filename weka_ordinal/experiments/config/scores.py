"""The scores that an experiment tabulates: built-in ones by name, and custom ones."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from weka_ordinal.common.errors import InputError, check_choice
from weka_ordinal.common.imports import import_object
from weka_ordinal.common.validation import check_types
from weka_ordinal.data.targets import TARGET_TYPES
from weka_ordinal.metrics.scores import (
    BUILT_IN_SCORES,
    FIT_MEASURES,
    SCORES,
    Score,
    get_all_scores,
    make_custom_score,
)

_KEYS: dict[str, Any] = {"score": Any, "name": str, "higher_is_better": bool, "target": str}
_EITHER = "either"
_NAME = re.compile(r"\w+")


def parse_scores(entries: Iterable[Any], base: Path) -> tuple[list[str], dict[str, Score]]:
    """Return the names to tabulate, and all the scores that are not built in.

    The latter include the registered scores, since a worker process has its own registry.
    """
    custom = {name: score for name, score in SCORES.items() if name not in BUILT_IN_SCORES}
    names = []
    for entry in entries:
        if isinstance(entry, str) and ":" not in entry:
            check_choice("score", entry, [*get_all_scores(), *FIT_MEASURES, *custom])
            names.append(entry)
            continue
        for table in _to_tables(entry):
            name, score = _parse_custom_score(table, base)
            custom[name] = score
            names.append(name)
    return list(dict.fromkeys(names)), custom


def select_scores(custom: Mapping[str, Score], noun: str) -> dict[str, Score]:
    """Return the custom scores that apply to the target type `noun`."""
    return {
        name: replace(s, target=noun) for name, s in custom.items() if s.target in (noun, _EITHER)
    }


def _to_tables(entry: Any) -> list[Mapping[str, Any]]:
    if not isinstance(entry, Mapping):
        return [{"score": entry}]
    if "score" in entry:
        return [entry]
    return [{"name": name, "score": function} for name, function in entry.items()]


def _parse_custom_score(table: Mapping[str, Any], base: Path) -> tuple[str, Score]:
    check_types("score key", table, _KEYS)
    function, target = table["score"], table.get("target", _EITHER)
    check_choice("target type", target, (*TARGET_TYPES, _EITHER))
    if isinstance(function, str) and ":" in function:
        function = import_object(function, base, "score")
    name = table.get("name") or getattr(function, "__name__", "")
    if not (_NAME.fullmatch(name) and callable(function)):
        raise InputError(
            "A custom score must be a function with a name of letters, digits and _, as in "
            '{ name = "cost", score = "mine.py:cost", higher_is_better = false }.'
        )
    return name, make_custom_score(name, function, target, table.get("higher_is_better", True))
