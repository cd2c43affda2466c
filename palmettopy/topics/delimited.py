"""Parsers for files of cells: CSV and its dialects, Markdown tables, printed tables, workbooks and Parquet.

A parser returns None if the file does not have its format. A layout is an arrangement of the topics, such as a row per
topic or a row per word; `TableParser` selects it by each column's `Role`, which is inferred from the column's name. A
grid is a table without a header. `TopicFile.lines` maps line numbers to the non-blank lines, and `TopicFile.format` is
the value of `--topics-format`, if given.
"""

import re
from itertools import islice

from index_builder.errors import InputError
from index_builder.utils.tables import (
    DELIMITERS,
    MAX_TITLE_LINES,
    Table,
    get_format_name,
    matches_column,
    parse_table,
    split_rows,
)

from .collection import Topics
from .tables import COLUMN_OPTION, Role, TableParser, get_role, is_topic_header
from .topic_file import TopicFile
from .words import clean_cells

_DELIMITER = re.compile(f"[{DELIMITERS}]")
# The space within a column name such as `Topic 1` or `Word 2`.
_NUMBERED_NAME = re.compile(r"(?<=topic) (?=\d)|(?<=word) (?=\d)", re.IGNORECASE)
# Column names such as `kw1 kw2` or `A B C`, joined by spaces.
_NUMBERED_SERIES = re.compile(r"^(\D++)(?:0 \1[1]|1 \1[2])\b| (\D++)1 \2[2] \2[3]\b|^(?i:a b c)\b")
# A delimiter between two cells. Neither a thousands separator, nor a mark before a space, as in prose.
_CELL_BOUNDARY = re.compile(r"\t|(?:[;|]|(?<!\d),|,(?!\d{3}(?![\d.])))(?! )")


def parse_known_table(file: TopicFile) -> Topics | None:
    """Parse a table whose header names the columns of a known layout."""
    # `file.is_binary` means a workbook or Parquet. `file.content` is then its bytes, and otherwise its text.
    table = _parse_printed_table(file)
    first_rows = map(_DELIMITER.split, islice(file.lines.values(), MAX_TITLE_LINES + 1))
    header = next((row for row in first_rows if len(row) > 1 and is_topic_header(row)), [])
    if table is None and (file.is_binary or header):
        try:
            # `parse_table` takes as the header the first row that its predicate `is_header` accepts. If there is none,
            # `infer_header` (on by default) also accepts a row by its structure, such as text above numbers.
            table = parse_table(file.content, is_topic_header, infer_header=False)
        except InputError:
            # If only one cell is a known column name and the rows do not fit, that cell is a topic's word.
            # `Role.OTHER` is the role of an unrecognized name.
            if sum(get_role(name) is not Role.OTHER for name in header) != 1:
                raise
    if table is None or not table.has_header:
        return None
    # `TOPIC_ID` is a column of ids, such as `Topic`. `NTH_TOPIC` is one topic's column, such as `Topic 3`.
    if not table.row_count and {Role.TOPIC_ID, Role.NTH_TOPIC} & set(map(get_role, table.header)):
        raise InputError("it has a header, but no topics follow.")
    return TableParser(table).parse()


def parse_other_table(file: TopicFile) -> Topics | None:
    """Parse a matrix of weights, or a grid of words without a header."""
    if not (file.is_binary or file.format or _has_cells(list(file.lines.values()))):
        return None
    try:
        grid = parse_table(file.content, is_header=lambda row: False, infer_header=False)
    except InputError:
        if file.is_binary or file.format:
            raise
        return None  # It is not valid CSV, so its quotation marks are parts of words.
    if not grid.columns:
        return None
    first_row = " ".join(filter(None, (str(column[0]) for column in grid.columns)))
    if not file.format and _NUMBERED_SERIES.search(first_row):
        raise InputError(
            f"its header ({first_row[:40]!r}) may name topics or ranks. Use --topics-format columns or rows."
        )
    # Only numeric columns or row names can show that the first row is a header.
    if any(map(grid.is_numeric, range(len(grid.columns)))) or not grid.columns[0][0]:
        table = parse_table(file.content, is_header=lambda row: False)
        if table.has_header:
            if topics := TableParser(table).parse():
                return topics
            raise InputError(
                f"no name in its header ({', '.join(table.header)[:60]!r}) says where the words are. Select their "
                f"column with {COLUMN_OPTION}, or use --topics-format rows, columns or commas. If each word has a row, "
                "add a column named 'topic'."
            )
    return TableParser(grid).parse_grid()


def parse_transposed_grid(file: TopicFile) -> Topics:
    """Parse a column of words per topic, without a header."""
    table = parse_table(file.content, is_header=lambda row: False, delimiters=DELIMITERS + " ", infer_header=False)
    # `typed` is each topic's words as the user spelled them. `clean_cells` drops padding such as `NA`.
    typed = clean_cells(map(table.get_strings, range(len(table.columns))))
    return Topics(typed, notes=table.notes, read_as=f"{table.format_name}, a topic in each column")


def parse_selected_table(file: TopicFile) -> Topics | None:
    """Parse a table whose orientation (`file.format`) or column of words (`file.column`) the user has selected."""

    def is_header(row: list[str]) -> bool:
        # Without a selected column, any row qualifies, so the first one below the titles is the header.
        return file.column is None or is_topic_header(row) or matches_column(file.column, row)

    parser = TableParser(_parse_printed_table(file) or parse_table(file.content, is_header))
    if file.column is not None:
        return parser.parse_selected_column(file.column)
    return parser.parse_rows() if file.format == "rows" else parser.parse_columns()


def _has_cells(lines: list[str]) -> bool:
    """Return whether most lines have a delimiter, and every line with several words does, except for titles."""
    delimited = list(filter(_CELL_BOUNDARY.search, lines))
    if len(delimited) * 2 <= max(2, len(lines)):
        return False
    return all(" " not in line or _CELL_BOUNDARY.search(line) for line in lines[lines.index(delimited[0]) :])


def _parse_printed_table(file: TopicFile) -> Table | None:
    """Parse a table as pandas and R print it: only known column names, and spaces between the cells."""
    line_number, line = next(iter(file.lines.items()), (0, ""))
    header = _NUMBERED_NAME.sub("_", line).replace('"', "").split()
    if _DELIMITER.search(line) or not is_topic_header(header) or Role.OTHER in map(get_role, header):
        return None
    rows = dict(split_rows(file.text, " ", strict=False)) | {line_number: header}
    _, *body = rows.values()
    # Synthetic words such as `w1 w2 w3` resemble a header on every line.
    if {len(row) - len(header) for row in body} not in ({0}, {1}) or Role.OTHER not in map(get_role, body[0]):
        return None
    return Table.from_rows(get_format_name(" "), rows, is_header=header.__eq__, infer_header=False)
