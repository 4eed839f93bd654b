"""The format-independent layout of a result. Its strings are plain text, which renderers escape."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_LISTED_COLUMNS = 8  # of one direction
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class KeyValueTable:
    """Labeled values, one per line."""

    title: str
    items: Mapping[str, str]


@dataclass(frozen=True)
class ReportTable:
    """A table of formatted cells. The columns in `text_columns` align left, the others right.

    `bold` holds the (row, column) index of each bold cell. The last `summary_rows` rows aggregate
    the others.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: Sequence[int] = (0,)
    bold: Collection[tuple[int, int]] = ()
    summary_rows: int = 0

    def format_cells[Cell](
        self, format_plain: Callable[[str], Cell], format_bold: Callable[[str], Cell]
    ) -> list[list[Cell]]:
        """Return the rows, with each cell passed through `format_bold` or `format_plain`."""
        return [
            [
                (format_bold if (r, c) in self.bold else format_plain)(cell)
                for c, cell in enumerate(row)
            ]
            for r, row in enumerate(self.rows)
        ]


@dataclass(frozen=True)
class Plot:
    """A plot, which only the HTML renderer draws. `size` is in inches."""

    title: str
    draw: Callable[[Axes], object]
    size: tuple[float, float] = (6.4, 4.0)


Section = Paragraph | KeyValueTable | ReportTable | Plot


@dataclass(frozen=True)
class Report:
    """The sections that present one result.

    `notes` go to standard error. `provenance` holds the seeds, settings and data hashes that are
    needed to reproduce the result.
    """

    title: str
    sections: Sequence[Section]
    _: KW_ONLY
    notes: Sequence[str] = ()
    provenance: Mapping[str, str] = field(default_factory=dict)

    def map_text(self, function: Callable[[str], str]) -> Report:
        """Return a copy with `function` applied to notes, paragraphs, values and table captions."""

        def map_section(section: Section) -> Section:
            match section:
                case ReportTable(title=title, caption=caption):
                    return replace(section, title=function(title), caption=function(caption))
                case KeyValueTable(items=items):
                    return replace(section, items={k: function(v) for k, v in items.items()})
            return Paragraph(function(section.text)) if isinstance(section, Paragraph) else section

        sections = [*map(map_section, self.sections)]
        return replace(self, sections=sections, notes=[*map(function, self.notes)])


def escape_control_characters(text: str) -> str:
    """Replace control characters by escape sequences, so that `text` cannot control a terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def format_number(value: float | None, format_spec: str = ".4f") -> str:
    """Format `value`, or return "undefined" if it is None or NaN.

    >>> format_number(0.5, ".1%"), format_number(float("nan"))
    ('50.0%', 'undefined')
    """
    return "undefined" if value is None or value != value else format(value, format_spec)


def format_statistic(value: float) -> str:
    """Format a statistic in the user's unit, with at least five significant digits.

    >>> format_statistic(1234567.8), format_statistic(0.000123456), format_statistic(float("nan"))
    ('1,234,568', '0.00012346', 'undefined')
    """
    return format_number(value, ",.0f" if abs(value) >= 1e4 else ",.5g")


def format_percent(fraction: float) -> str:
    """Format `fraction` as a percentage, with two significant digits if it is below 0.1%.

    >>> format_percent(0.1436), format_percent(0.0000042), format_percent(0)
    ('14.36%', '0.00042%', '0.00%')
    """
    return f"{100 * fraction:.2g}%" if 0 < fraction < 0.001 else format_number(fraction, ".2%")


def format_directions(directions: Mapping[str, int] | str) -> str:
    """Format `directions` on one line, and summarize a direction that many columns have.

    >>> format_directions({"age": 1, "debt": -1, "region": 0})
    'age +1, debt -1, region 0'
    >>> format_directions({"debt": -1} | dict.fromkeys("abcdefghijk", 0))
    'debt -1, and 0 for the other 11 columns'
    """
    if isinstance(directions, str):
        return directions
    if set(directions.values()) == {1}:
        return "+1 for every column"
    labels, counts = {1: "+1", -1: "-1", 0: "0"}, Counter(directions.values())
    majority = next((sign for sign, n in counts.most_common(1) if n > _MAX_LISTED_COLUMNS), None)
    listed = ", ".join(f"{name} {labels[s]}" for name, s in directions.items() if s != majority)
    if majority is None:
        return listed
    others = f"the other {counts[majority]:,} columns" if listed else "every column"
    return f"{listed}, and " * bool(listed) + f"{labels[majority]} for {others}"
