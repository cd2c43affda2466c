"""Resolve `--field` to a column of a table."""

from statistics import median, mode
from typing import NamedTuple

from ...errors import InputError
from ...utils.tables import HeaderPredicate, Rows, find_column, find_layout, matches_column, normalize_name

_MAX_COLUMN_NUMBER = 999
_COMMON_COLUMN_NAMES = ("text", "id", "label", "body", "content", "title", "abstract", "review", "tweet", "document")
_MAX_NAME_WORDS = 4


class TextColumn(NamedTuple):
    """The column that holds the documents. Every name in `header` is empty if the table has no header."""

    header: tuple[str, ...]
    text_index: int
    first_line: int
    """The number of the first line below the header, from 1."""


def make_header_predicate(field: str) -> HeaderPredicate:
    """Return a predicate for the header: it names `field` or, if that is a column number, has a common column name."""
    if not field.isdecimal():
        # Names are compared as `normalize_name` returns them: in lower case, with only their letters and digits.
        return lambda row: matches_column(field, row)
    if not 0 < int(field) <= _MAX_COLUMN_NUMBER:
        return lambda row: field in row

    def is_header(row: list[str]) -> bool:
        if all(map(str.isdecimal, row)):
            return len(row) > 1 and field in row
        is_data = any(cell[-1:].isdecimal() or len(cell.split()) > _MAX_NAME_WORDS for cell in row)
        return not is_data and any(normalize_name(cell) in _COMMON_COLUMN_NAMES for cell in row)

    return is_header


def find_text_column(rows: Rows, field: str) -> TextColumn:
    """Find the column `field`, a name or a number from 1, given the first rows of a table, keyed by line number."""
    # `header` is empty if none is found. `first_line` is the first data line, below any header and title lines.
    header, first_line, _ = find_layout(rows, make_header_predicate(field))
    if header:
        return TextColumn(tuple(header), find_column(field, header, "--field"), first_line)
    data_rows = [row for line, row in rows.items() if line >= first_line] or [[]]
    header = [""] * mode(map(len, data_rows)) if field.isdecimal() else data_rows[0]
    index = find_column(field, header, "--field")
    if first_line > min(rows):
        raise InputError(f"line {min(rows)} may be a title or a document. Remove it, or add a header.")
    if _is_possible_header([row for row in data_rows if len(row) == len(header)], index):
        raise InputError(
            f"line {min(rows)} may be a header or a document. For a header, use --field {data_rows[0][index]!r}. "
            "For a document, add a header above it."
        )
    return TextColumn(tuple(header), index, 1)


def _is_possible_header(rows: list[list[str]], index: int) -> bool:
    """Return whether the first row has a short text above longer ones, and no cell that is like data.

    A cell is like data if it ends in a digit, as ids do, or if it recurs in its column, as labels do.
    """
    if len(rows) < 2 or any(name[-1:].isdecimal() or name in cells for name, *cells in zip(*rows, strict=True)):
        return False
    word_count, *word_counts = (len(row[index].split()) for row in rows)
    return 0 < word_count <= _MAX_NAME_WORDS and 2 * word_count <= median(word_counts)
