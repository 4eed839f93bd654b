"""The parser of an ARFF header: the relation and the attribute declarations."""

import math
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

from weka_ordinal.io.arff.dates import DateFormat
from weka_ordinal.io.arff.tokens import TOKEN, ArffSyntaxError, parse_number, unquote
from weka_ordinal.io.table import Attribute

_NUMERIC = re.compile(r"(numeric|real|integer)(\[.*)?")  # KEEL writes real[0.0,1.0]
_MAX_DEPTH = 20


@dataclass(frozen=True)
class Header:
    """A parsed header. The rows begin at offset `end` of the text, on line `last_line`."""

    relation: str
    attributes: tuple[Attribute, ...]
    roles: dict[str, tuple[str, ...]]
    end: int
    last_line: int


class _LineTokenizer:
    """Splits the header into the tokens of each non-empty line, and stops after @data."""

    def __init__(self, text: str) -> None:
        self._tokens = TOKEN.finditer(text)
        self._n_line_feeds, self.number, self.end = 0, 1, 0

    def read_line(self) -> list[str]:
        tokens: list[str] = []
        for match in self._tokens:
            self.end = match.end()
            if match[1] != "\n":
                self.number = self._n_line_feeds + 1
                tokens.append(match[1])
                if _get_keyword(tokens) == "@data":
                    return tokens
            else:
                self._n_line_feeds += 1
                if tokens:
                    return tokens
        raise ArffSyntaxError("the file ends before @data. Is it cut short?")


def read_header(text: str) -> Header:
    """Parse `text`, which must end in a line feed, up to @data."""
    lines = _LineTokenizer(text)
    try:
        if _get_keyword(tokens := lines.read_line()) != "@relation":
            raise ArffSyntaxError(f"an ARFF file starts with @relation, not with {tokens[0][:40]}.")
        relation, roles = " ".join(map(unquote, tokens[1:])), {}
        attributes, tokens = _parse_attributes(lines, depth=0)
        while (role := _get_keyword(tokens).removesuffix("s")) in ("@input", "@output"):
            roles[role] = tuple(map(unquote, tokens[1:]))
            if unknown := set(roles[role]) - {attribute.name for attribute in attributes}:
                raise ArffSyntaxError(f"{tokens[0]} names '{min(unknown)}', an unknown attribute.")
            tokens = lines.read_line()
        if _get_keyword(tokens) != "@data":
            raise ArffSyntaxError(f"expected @attribute or @data, but found {tokens[0][:40]}.")
    except ArffSyntaxError as error:
        error.line = lines.number
        raise
    return Header(relation, attributes, roles, lines.end, lines.number)


def _parse_attributes(lines: _LineTokenizer, depth: int) -> tuple[tuple[Attribute, ...], list[str]]:
    """Return consecutive attribute declarations, and the tokens of the line after them."""
    attributes: dict[str, Attribute] = {}
    while _get_keyword(tokens := lines.read_line()) == "@attribute":
        attribute = _parse_attribute(tokens)
        if attribute.name in attributes:
            raise ArffSyntaxError(f"two columns are called '{attribute.name}'. Rename one.")
        if attribute.kind == "relational":
            attribute = replace(attribute, parts=_parse_parts(attribute.name, lines, depth + 1))
        attributes[attribute.name] = attribute
    if not attributes:
        raise ArffSyntaxError(f"expected @attribute, but found {tokens[0][:40]}.")
    return tuple(attributes.values()), tokens


def _parse_parts(name: str, lines: _LineTokenizer, depth: int) -> tuple[Attribute, ...]:
    if depth > _MAX_DEPTH:
        raise ArffSyntaxError(f"relations may nest only {_MAX_DEPTH} deep.")
    parts, tokens = _parse_attributes(lines, depth)
    if [unquote(token).lower() for token in tokens] != ["@end", name.lower()]:
        raise ArffSyntaxError(f"the relational attribute '{name}' must close with @end {name}.")
    return parts


def _parse_attribute(tokens: list[str]) -> Attribute:
    if len(tokens) < 3 or tokens[1] in ("{", "}"):
        raise ArffSyntaxError("an attribute needs a name and a type, as in: @attribute age numeric")
    name, kind, tail = unquote(tokens[1]), unquote(tokens[2]).lower(), tokens[3:]
    if tokens[2] == "{":
        levels, tail = _parse_levels(name, tokens[2:])
        return Attribute(name, "nominal", levels, weight=_parse_weight(tail))
    if kind == "ranking":
        levels, tail = _parse_levels(name, tail)
        return Attribute(name, "ranking", levels, weight=_parse_weight(tail))
    if kind == "date" and tail and tail[0] != "{":
        pattern = DateFormat(unquote(tail[0])).pattern
        return Attribute(name, "date", date_pattern=pattern, weight=_parse_weight(tail[1:]))
    if _NUMERIC.fullmatch(kind):
        return Attribute(name, "numeric", weight=_parse_weight(tail))
    if kind in ("string", "date", "relational"):
        return Attribute(name, kind, weight=_parse_weight(tail))  # type: ignore[arg-type]
    raise ArffSyntaxError(
        f"'{name}' has the type {tokens[2][:40]}. Use numeric, string, date, relational or "
        "{a,b,c}, and put a name with spaces in quotes."
    )


def _parse_levels(name: str, tokens: list[str]) -> tuple[tuple[str, ...], list[str]]:
    """Return the values between the braces, and the tokens after them."""
    if tokens[:1] != ["{"] or "}" not in tokens or "{" in tokens[1 : tokens.index("}")]:
        raise ArffSyntaxError(f"the values of '{name}' must stand between {{ and }} on one line.")
    close = tokens.index("}")
    levels = tuple(map(unquote, tokens[1:close]))
    if duplicates := [level for level, count in Counter(levels).items() if count > 1]:
        raise ArffSyntaxError(
            f"'{name}' lists '{duplicates[0]}' twice. List it once, and quote a value with spaces."
        )
    return levels, tokens[close + 1 :]


def _parse_weight(tokens: list[str]) -> float:
    """Return the attribute weight. As in Weka, anything else, such as a range, is ignored."""
    if tokens[:1] != ["{"]:
        return 1.0
    with suppress(ValueError, OverflowError):
        if tokens[2:3] == ["}"] and math.isfinite(weight := parse_number(tokens[1])):
            return weight
    raise ArffSyntaxError("an attribute's weight is one number in braces, such as {0.5}.")


def _get_keyword(tokens: list[str]) -> str:
    return unquote(tokens[0]).lower()
