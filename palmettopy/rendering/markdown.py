"""Render a table in GitHub's Markdown, with all markup characters escaped."""

import re
from collections.abc import Iterable

from .table import Cell, Table, escape_controls, split_marks

# Matches one markup character. An underscore between two letters or digits is not markup, so `c_v` stays readable.
_MARKUP = re.compile(r"[\\`*|~\[\]<>&$]|(?<![^\W_])_|_(?![^\W_])")


def render_markdown(table: Table, paragraphs: Iterable[str]) -> str:
    """Return `table` with aligned columns, followed by `paragraphs`."""
    columns = []
    for cells, is_numeric in table.iter_columns():
        header, *texts = map(_format_cell, cells)
        width = max(3, len(header), *map(len, texts))
        rule = "-" * (width - 1) + (":" if is_numeric else "-")
        columns.append([text.rjust(width) if is_numeric else text.ljust(width) for text in (header, rule, *texts)])
    lines = (f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))
    return "\n\n".join(["\n".join(lines), *map(_escape_markup, paragraphs)])


def _format_cell(cell: Cell) -> str:
    """Return the cell's value, followed by its footnote symbols (`marks`), which are never bold."""
    text, marks, is_bold = split_marks(cell)
    return f"**{_escape_markup(text)}**{_escape_markup(marks)}" if is_bold else _escape_markup(text + marks)


def _escape_markup(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", escape_controls(text))
