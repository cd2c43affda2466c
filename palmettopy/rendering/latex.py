"""Render a table for the LaTeX package booktabs, with all special characters escaped.

A `MarkedValue` cell is a number with footnote symbols (`marks`), and may be bold.
"""

import itertools
from collections.abc import Sequence

from .table import Cell, MarkedValue, Table, escape_controls, format_cell

# pdfLaTeX rejects Greek in text mode, and the names of models and their parameters often have these letters.
_GREEK_NAMES = "alpha beta gamma delta epsilon eta theta kappa lambda mu nu rho sigma tau phi"
_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # At the start of a row, these would be parsed as arguments of the preceding `\\`.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r'\texttt{"}',
        "±": r"$\pm$",
        "†": r"$\dagger$",
        **{letter: f"$\\{name}$" for letter, name in zip("αβγδεηθκλμνρστφ", _GREEK_NAMES.split(), strict=True)},
    }
)


def render_latex(table: Table, column_groups: Sequence[str], block_sizes: Sequence[int], caption: str) -> str:
    """Return a `table` environment. If the document loads graphicx, a table that is too wide is scaled down.

    Args:
        column_groups: For each column, the name of its group, or "". A header "group:name" loses that prefix.
        block_sizes: The number of rows between consecutive rules.
    """
    alignments = "".join("r" if is_numeric else "l" for _, is_numeric in table.iter_columns())
    header = [name.removeprefix(f"{group}:") for name, group in zip(table.header, column_groups, strict=True)]
    rows = map(_format_row, table.rows)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a table that is too wide is scaled down.",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_escape_text(caption)}}}",
            r"\smallskip\small",
            rf"\sbox0{{\begin{{tabular}}{{{alignments}}}",
            r"\toprule",
            *_format_group_header(column_groups),
            _format_row(header),
            *(line for size in block_sizes for line in (r"\midrule", *itertools.islice(rows, size))),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
            r"\usebox0",
            r"\end{table}",
        ]
    )


def _format_group_header(column_groups: Sequence[str]) -> list[str]:
    """Return the row of group names and the line of their rules, or nothing if no group has a name."""
    cells = []
    rules = []
    offset = 0
    for name, columns in itertools.groupby(column_groups):
        span = len(list(columns))
        cells.append(rf"\multicolumn{{{span}}}{{c}}{{{_escape_text(name)}}}")
        if name:
            rules.append(rf"\cmidrule(lr){{{offset + 1}-{offset + span}}}")
        offset += span
    return [" & ".join(cells) + r" \\", " ".join(rules)] if rules else []


def _format_row(cells: Sequence[Cell]) -> str:
    return " & ".join(map(_format_cell, cells)) + r" \\"


def _format_cell(cell: Cell) -> str:
    if not isinstance(cell, MarkedValue):
        return _escape_text(format_cell(cell))
    # `value` is a float or text such as "0.12 ± 0.01". The text "–" stands for an undefined value.
    number = format_cell(cell.value).replace("±", r"\pm")
    text = "--" if number == "–" else rf"$\mathbf{{{number}}}$" if cell.bold else f"${number}$"
    # The dagger is a superscript and other marks are subscripts, since a small question mark resembles a dagger.
    # `\rlap` gives them zero width, so that the numbers of a column stay aligned.
    marks = r"^\dagger" if "†" in cell.marks else ""
    if other_marks := cell.marks.replace("†", ""):
        marks += f"_{{{other_marks}}}"
    return rf"{text}\rlap{{${marks}$}}" if marks else text


def _escape_text(text: str) -> str:
    # Empty groups keep LaTeX from turning the hyphens of `--top` into a dash.
    return escape_controls(text).translate(_ESCAPES).replace("--", "-{}-{}")
