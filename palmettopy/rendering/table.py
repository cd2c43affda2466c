"""Render rows as terminal text, HTML or CSV. Each format escapes users' words."""

import csv
import html
import io
import math
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from index_builder.errors import import_extra
from index_builder.utils.tables import escape_formula

DEFAULT_WIDTH = 100
# Plain text has no bold type, so this mark follows a bold value.
BOLD_MARK = "^"


class MarkedValue(NamedTuple):
    """A displayed number, followed by marks that the table's footer explains."""

    value: float | str
    marks: str
    bold: bool = False


Cell = str | int | float | MarkedValue | None


@dataclass(frozen=True)
class Table:
    """A header and rows. Floats are shown with `decimals`, and the first `key_column_count` columns identify a row."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    decimals: int = 5
    key_column_count: int = 1

    def iter_columns(self) -> Iterator[tuple[Sequence[Cell], bool]]:
        """Yield each column's cells, starting with its header, and whether the column is numeric."""
        for cells in zip(self.header, *self.rows, strict=True):
            yield cells, any(isinstance(cell, int | float | MarkedValue) for cell in cells)

    def to_text(self, width: int | None = None, ansi: bool = False) -> str:
        """Return aligned columns. Those that exceed `width` continue in another block, which repeats the key columns.

        With `ansi`, bold cells get the terminal's escape codes for bold type.
        """
        columns = [self._pad_column(cells, is_numeric, ansi) for cells, is_numeric in self.iter_columns()]
        key_columns = columns[: self.key_column_count]
        blocks: list[list[list[str]]] = [[]]
        for column in columns[self.key_column_count :]:
            header = " ".join(cells[0] for cells in [*key_columns, *blocks[-1], column])
            if width and blocks[-1] and get_display_width(header) > width + 1:
                blocks.append([])
            blocks[-1].append(column)
        return "\n\n".join(
            "\n".join(" ".join(line).rstrip() for line in zip(*key_columns, *block, strict=True)) for block in blocks
        )

    def _pad_column(self, cells: Sequence[Cell], is_numeric: bool, ansi: bool) -> list[str]:
        """Return the cells as text of equal width. Marks replace the first of the two spaces between columns."""
        parts = [split_marks(cell, self.decimals) for cell in cells]
        widths = [get_display_width(text) for text, _, _ in parts]
        marks_width = max(1, *(len(marks) + is_bold for _, marks, is_bold in parts))
        # A text column uses the 99.9th percentile of the widths, so that one URL does not pad a million rows.
        column_width = max(widths) if is_numeric else sorted(widths)[-1 - len(widths) // 1000]
        padded = []
        for (text, marks, is_bold), width in zip(parts, widths, strict=True):
            styled = f"\x1b[1m{text}\x1b[0m" if ansi and is_bold else text
            padding = " " * (column_width - width)
            aligned = padding + styled if is_numeric else styled + padding
            padded.append(aligned + (BOLD_MARK * is_bold + marks).ljust(marks_width))
        return padded

    def to_html(
        self, caption: str = "", notes: Iterable[str] = (), footer: Iterable[str] = (), details: Sequence[str] = ()
    ) -> str:
        """Return the table, then `notes`, then `footer` and `details` in small type, so that warnings stand out."""
        alignments = ["right" if is_numeric else "left" for _, is_numeric in self.iter_columns()]

        def format_row(cells: Sequence[Cell], tag: str = "td") -> str:
            elements = []
            for cell, alignment in zip(cells, alignments, strict=True):
                text, marks, is_bold = split_marks(cell, self.decimals)
                content = ("<b>{}</b>" if is_bold else "{}").format(html.escape(text + marks))
                elements.append(f'<{tag} style="text-align:{alignment}">{content}</{tag}>')
            return f"<tr>{''.join(elements)}</tr>"

        settings_html = f"<details><summary>Settings</summary>{'<br>'.join(map(html.escape, details))}</details>"
        # The classes keep a notebook from parsing $...$ in a word as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore"><table>'
            f'<caption style="caption-side:top;text-align:left">{html.escape(caption)}</caption>'
            f"<thead>{format_row(self.header, 'th')}</thead><tbody>{''.join(map(format_row, self.rows))}</tbody>"
            f"</table>{''.join(f'<p>{html.escape(note)}</p>' for note in notes)}"
            f"<small>{html.escape(' '.join(footer))}{settings_html if details else ''}</small></div>"
        )

    def to_csv(self) -> str:
        """Return CSV with floats at full precision, NaN as an empty cell, and spreadsheet formulas escaped."""
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows(
            map(_format_csv_cell, row) for row in [self.header, *self.rows]
        )
        return buffer.getvalue()

    def to_pandas(self) -> Any:
        """Return a DataFrame that is indexed by the key columns."""
        frame = import_extra("pandas", "pandas").DataFrame(self.rows, columns=self.header)
        return frame.set_index(list(self.header[: self.key_column_count]))


def split_marks(cell: Cell, decimals: int = 5) -> tuple[str, str, bool]:
    """Return the formatted value of `cell`, its marks, and whether it is bold."""
    if isinstance(cell, MarkedValue):
        return format_cell(cell.value, decimals), cell.marks, cell.bold
    return format_cell(cell, decimals), "", False


def format_cell(value: str | float | None, decimals: int = 5) -> str:
    """Round a float, group the digits of an integer, and escape the control characters of a string."""
    if isinstance(value, float):
        return "NaN" if math.isnan(value) else f"{value:.{decimals}f}"
    return f"{value:,}" if isinstance(value, int) else escape_controls(value or "")


def wrap_paragraph(sentences: Iterable[str], width: int = DEFAULT_WIDTH) -> str:
    """Join `sentences` into lines of at most `width` characters. A longer word, such as a path, is not broken."""
    return textwrap.fill(escape_controls(" ".join(sentences)), width, break_long_words=False, break_on_hyphens=False)


def truncate_text(text: str, width: int) -> str:
    """Return `text`, or as many of its first words as fit in `width` columns together with an ellipsis."""
    text = escape_controls(text)
    if get_display_width(text) <= width:
        return text
    prefix = text[:width]
    while get_display_width(prefix) > width - 1:
        prefix = prefix[:-1]
    return f"{prefix.rpartition(' ')[0] or prefix[:-1]} …"


def escape_controls(text: str) -> str:
    """Escape control characters and surrogates, so that a word cannot send escape sequences to the terminal."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs") else char for char in text)


def to_json_number(value: float) -> float | None:
    """Convert NaN and infinity, which JSON lacks, to None."""
    return float(value) if math.isfinite(value) else None


def to_json_data(data: Any) -> Any:
    """Apply `to_json_number` to each float in nested dicts, lists, tuples and arrays. Sequences become lists."""
    if hasattr(data, "tolist"):
        data = data.tolist()
    if isinstance(data, dict):
        return {key: to_json_data(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(to_json_data, data))
    return to_json_number(data) if isinstance(data, float) else data


def get_display_width(text: str) -> int:
    """Return the number of terminal columns that `text` occupies."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def _format_csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return escape_controls(escape_formula(cell))
    return None if isinstance(cell, float) and math.isnan(cell) else cell
