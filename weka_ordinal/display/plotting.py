"""Helpers shared by all plots. Matplotlib is imported only when a plot is drawn."""

import io
import warnings
from typing import TYPE_CHECKING, Any, Literal

from weka_ordinal.display.report import Plot, escape_control_characters

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The Okabe-Ito palette, which color-blind readers can distinguish.
_COLORS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
_MARKERS = "os^xD"
PANELS_PER_ROW = 3
MAX_LINE_STYLES = len(_COLORS) * len(_MARKERS)
_STYLE: dict[str, Any] = {
    "axes.formatter.limits": (-9, 15),  # Ticks show the values, with no exponent or offset.
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": f"cycler(color={_COLORS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Publishers reject the default, Type 3.
    "svg.fonttype": "none",  # The browser renders the text, so every writing system works.
    "svg.hashsalt": "weka_ordinal",
}
_ZERO_WIDTH_SPACE = "\u200b"


def get_or_create_axes(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """Return `ax`, or if it is None the axes of a new pyplot figure of `size` inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def compute_grid_shape(panel_count: int) -> tuple[int, int]:
    """Return the rows and columns of a figure's grid of panels.

    >>> compute_grid_shape(2), compute_grid_shape(7)
    ((1, 2), (3, 3))
    """
    return -(-panel_count // PANELS_PER_ROW), min(panel_count, PANELS_PER_ROW)


def distinguish_lines(ax: Axes) -> None:
    """If `ax` has more lines than there are colors, give each its own color and marker."""
    for index, line in enumerate(ax.lines if len(ax.lines) > len(_COLORS) else ()):
        marker, color = divmod(index % MAX_LINE_STYLES, len(_COLORS))
        line.set(color=_COLORS[color], marker=_MARKERS[marker], markersize=4, linewidth=1)
        if line.get_linestyle() == "-":
            line.set_markevery(max(1, len(line.get_path()) // 8))


def escape_plot_label(name: object) -> str:
    r"""Escape `name` so that Matplotlib neither parses it as math nor omits it from a legend.

    >>> print(escape_plot_label("from $5 to $9"))
    from \$5 to \$9
    """
    text = escape_control_characters(str(name)).replace("$", r"\$")
    return _ZERO_WIDTH_SPACE + text if text.startswith("_") else text


def render_plot(plot: Plot, file_format: Literal["svg", "pdf"]) -> bytes:
    """Render `plot` in the report style, without changing pyplot's state or the rcParams."""
    from matplotlib import style
    from matplotlib.figure import Figure

    buffer = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        figure = Figure(plot.size, layout="constrained")
        plot.draw(figure.add_subplot())
        metadata = {"Date" if file_format == "svg" else "CreationDate": None, "Creator": None}
        figure.savefig(buffer, format=file_format, bbox_inches="tight", metadata=metadata)
    return buffer.getvalue()
