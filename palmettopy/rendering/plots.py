"""Create, lay out and save Matplotlib figures. Matplotlib is imported only when a figure is opened."""

import contextlib
import math
import os
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from index_builder.errors import InputError, MissingFileError, import_extra
from index_builder.utils.atomic_write import write_atomically

from .table import escape_controls

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PlotPath = str | os.PathLike[str] | None
SUFFIXES = (".png", ".svg", ".pdf", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
BLUE = "#2166ac"
RED = "#b2182b"
GREY = "#666666"
MAX_LABEL_LENGTH = 44
_RC_PARAMS: Any = {
    # Labels hold users' words, in which `$` and `\` must stay text.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.axisbelow": True,
    "axes.edgecolor": "#bbbbbb",
    "axes.grid": True,
    "font.size": 8.5,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
}


def check_plot_path(file: PlotPath) -> None:
    """Validate `file` and import Matplotlib. Commands call this before scoring, so that they fail early."""
    if file is not None:
        if Path(file).suffix.lower() not in SUFFIXES:
            raise InputError(f"{file}: the name of a plot must end with its format: {', '.join(SUFFIXES)}.")
        if not Path(file).parent.is_dir():
            raise MissingFileError(f"{file}: there is no directory {str(Path(file).parent)!r} to save the plot in.")
    import_extra("matplotlib", "plot")


@contextlib.contextmanager
def open_figure(file: PlotPath) -> Iterator["Figure"]:
    """Yield an empty figure with the shared style. On exit, save it to `file` unless that is None."""
    check_plot_path(file)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    from .fonts import add_fallback_fonts

    with rc_context(_RC_PARAMS):
        figure = Figure(layout="constrained")
        yield figure
        add_fallback_fonts(figure)
    if file is not None:
        with warnings.catch_warnings(), write_atomically(file) as (temporary_path,):
            # `add_fallback_fonts` has issued one warning for all missing glyphs.
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
            figure.savefig(temporary_path, dpi=150, bbox_inches="tight")


def set_size_and_caption(figure: "Figure", width: float, height: float, caption: str) -> None:
    """Set the size in inches, plus the height of `caption`, which is wrapped below the panels."""
    lines = textwrap.wrap(escape_controls(caption), int(width * 16))
    figure.set_size_inches(width, height + 0.13 * len(lines))
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=7.5, color=GREY)


def create_panels(
    figure: "Figure", titles: Sequence[str], caption: str, *, max_columns: int, height: float, width: float = 2.2
) -> list["Axes"]:
    """Add a grid with a panel of about `width` × `height` inches for each title, and a margin for row labels."""
    row_count = math.ceil(len(titles) / max_columns)
    column_count = math.ceil(len(titles) / row_count)
    set_size_and_caption(figure, max(7.5, 2.5 + column_count * width), row_count * (height + 0.7), caption)
    for position, title in enumerate(titles, 1):
        axes = figure.add_subplot(row_count, column_count, position, title=shorten_label(title, int(width * 12)))
        axes.locator_params(nbins=5)
    return figure.axes


def label_rows(axes: "Axes", labels: Sequence[str]) -> None:
    """Put row 0 at the top of the y axis. Only the first column of a grid shows the `labels`."""
    subplot = axes.get_subplotspec()
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(left=False, labelleft=subplot and subplot.is_first_col())


def mark_undefined(axes: "Axes", values: Sequence[float]) -> None:
    """Write "NaN" in each row whose value cannot be drawn."""
    for row, value in enumerate(values):
        if not math.isfinite(value):
            axes.text(0.03, row, "NaN", transform=axes.get_yaxis_transform(), va="center", color=GREY)


def shorten_label(text: str, max_length: int = MAX_LABEL_LENGTH) -> str:
    """Elide the middle of a long label, since paths and compounds often differ only at the end."""
    text = escape_controls(text)
    return text if len(text) <= max_length else f"{text[: max_length // 2]}…{text[-((max_length - 1) // 2) :]}"
