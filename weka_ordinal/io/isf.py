"""The reader of jMAF and jRS .isf files, which declare each attribute's preference direction."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.common.errors import InputError, format_count
from weka_ordinal.io.columns import read_levels
from weka_ordinal.io.number_columns import read_numbers
from weka_ordinal.io.table import Table

ISF_START = re.compile(r"\s*\*\*ATTRIBUTES", re.IGNORECASE)
_DECLARATION = re.compile(r"(?P<sign>[-+]?)\s*(?P<name>.+?)\s*:\s*(?P<value>.*)")
_DIRECTIONS = {"gain": 1, "cost": -1, "none": 0}


def parse_isf(text: str, path: Path) -> Table:
    """Parse `text`. "-" attributes are passed through; a cost decision reverses the classes."""
    domains: dict[str, str] = {}
    directions: dict[str, int] = {}
    roles: dict[str, list[str]] = {"+": [], "-": [], "decision": [], "description": []}
    section, rows = "", {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        match, location = _DECLARATION.fullmatch(line), f"{path}, line {number}"
        if line.startswith("**"):
            section = line[2:].upper()
        elif not line or section == "END":
            continue
        elif section == "EXAMPLES":
            rows[number] = re.split(r"\s*,\s*|\s+", line.rstrip(", \t"))
            if len(rows[number]) != len(domains):
                sizes = f"{format_count(len(rows[number]), 'value')} for {len(domains)} attributes"
                raise InputError(f"{location}: the row has {sizes}. Write ? for a missing value.")
        elif match and section == "ATTRIBUTES" and match["sign"] and match["name"] not in domains:
            domains[match["name"]] = match["value"]
            roles[match["sign"]].append(match["name"])
        elif match and match["name"].lower() in roles and match["value"] in domains:
            roles[match["name"].lower()].append(match["value"])
        elif match and match["name"] in domains and match["value"].lower() in _DIRECTIONS:
            directions[match["name"]] = _DIRECTIONS[match["value"].lower()]
        else:
            raise InputError(
                f"{location}: expected a line such as '+ area: (continuous)', 'decision: grade' or "
                f"'area: gain', but found '{line[:60]}'."
            )
    outputs = tuple(roles["decision"])
    inputs = tuple(name for name in roles["+"] if name not in (*outputs, *roles["description"]))
    frame = pd.DataFrame(list(rows.values()), columns=list(domains), dtype=object)
    table = Table(frame, np.array(list(rows)), path=path, inputs=inputs, outputs=outputs)
    table = replace(table, decimal=".", decimal_separators={"*": "."})
    options: dict[str, Any] = {"directions": {n: directions[n] for n in inputs if n in directions}}
    for name, domain in domains.items():
        if enumeration := re.match(r"\[(.*)\]", domain):
            levels = [level.strip() for level in enumeration[1].split(",")]
            is_reversed = name in outputs and directions.get(name) == -1
            hint = "Correct it, or list it in the attribute's domain."
            frame[name] = read_levels(table, name, levels[:: -1 if is_reversed else 1], hint)
        elif name in outputs and directions.get(name) == -1:
            labels = frame[name].set_axis(read_numbers(table, name)).drop_duplicates()
            order = labels[labels.index.notna()].sort_index(ascending=False)
            options["order"] = {name: order.tolist()}
    return replace(table, declared_options=options)
