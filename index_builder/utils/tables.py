"""Parse delimited text, workbooks, Parquet, JSON Lines and data frames into a `Table`.

This module finds the delimiter and the header. The meaning of the columns is left to the caller, whose `is_header`
predicate says which column names it knows. A title is a line above the table, such as an export's caption.
"""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from numbers import Number
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import InputError, import_extra
from .text_files import decode_text

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_TITLE_LINES = 20
DELIMITERS = "\t;|,"
NO_DELIMITER = "\0"
"""The delimiter of a table with one column. Decoded text never contains it."""
WHITESPACE = " \t\n\v\f\r"
"""ASCII only, as in Palmetto: a no-break space is part of a word."""
MISSING_VALUES = ("", "na", "n/a", "#n/a", "nan", "null", "none")
NUMBER = r"[-+]?(?:\d++(?:\.\d*+)?|\.\d++)(?:[eE][-+]?\d++)?"
ROW_NUMBER_NAME = re.compile(r"|unnamed\d+|index|(?:index)?level0")
"""The normalized names under which pandas and R save row numbers."""
WORKBOOK_MAGIC = (b"PK\3\4", b"\xd0\xcf\x11\xe0")

_SAMPLE_ROWS = 100
PARQUET_MAGIC = b"PAR1\x15"
# The start of JSON Lines, `{"key":`, or of an array of objects, whose bracket is captured.
_JSON_RECORDS = re.compile(r'\s*+(\[\s*+)?\{\s*+"(?:[^"\\\n]|\\.)*+"\s*+:')
_NUMBER = re.compile(NUMBER)
# A number with thousands separators, such as `1,234.5`.
_GROUPED_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
# A character that starts a spreadsheet formula, also in full width, after any spaces and apostrophes.
_FORMULA_START = r"[ ']*[-=+@\t\r\n＝＋－＠]"
# Leading comments, a Markdown code fence, and the rule under the header of a Markdown table.
_IGNORED_LINES = re.compile(
    r"\A(?:(?:#doc\b.*+|# [^\t\n]*+)?\n)++|^```\w*+$|^ *+\|?(?: *+:?-++:? *+\|)++[ :-]*+$", re.M
)

type Rows = dict[int, list[str]]
"""The rows of a table, keyed by the number of the line on which each starts."""
type HeaderPredicate = Callable[[list[str]], object]


class Layout(NamedTuple):
    """Where the data of a table starts. `header` is empty if there is none; `titles` is keyed by line number."""

    header: list[str]
    first_data_line: int
    titles: dict[int, str]


@dataclass(frozen=True)
class Table:
    """A column-major table. `header` has an empty string for each unnamed column."""

    format_name: str
    header: list[str]
    columns: list[Sequence[Any]]
    line_numbers: Sequence[int]
    """The line of the file on which each data row starts, or its row number in other formats."""
    notes: list[str] = field(default_factory=list)
    row_mask: Sequence[bool] = ()
    """For each row of the file below the header, whether it is data, as opposed to empty or a repeated header."""

    @classmethod
    def from_rows(cls, format_name: str, rows: Rows, is_header: HeaderPredicate, infer_header: bool = True) -> "Table":
        """Build a table without its titles, empty rows and repeated headers. Short rows are padded."""
        all_lines = list(rows)
        rows = {line: row for line, row in rows.items() if len(row) == 1 or any(map(str.strip, row))}
        header, first_data_line, titles = find_layout(rows, is_header, infer_header)
        # In a single column, a cell that equals the header may be a value.
        is_repeated_header = make_header_matcher(header if len(header) > 1 else [])
        rows = {line: row for line, row in rows.items() if line >= first_data_line and not is_repeated_header(row)}
        widths = list(map(len, rows.values()))
        if max(widths, default=0) * len(rows) > 10 * sum(widths) + 10**6:
            raise InputError("its rows differ too much in length to be one table.")
        columns: list[Sequence[Any]] = list(zip_longest(*rows.values(), fillvalue=""))
        while columns and not any(map(str.strip, columns[-1])):
            columns.pop()
        # R's write.table omits the header cell above the row names. In CSV, an unquoted comma looks the same.
        if format_name != "CSV" and 0 < len(header) == len(columns) - 1 and all(columns[-1]):
            header = ["", *header]
        if 0 < len(header) < len(columns):
            line = next(line for line, row in rows.items() if "".join(row[len(header) :]).strip())
            raise InputError(f"line {line} has more cells than the header. Quote cells that contain the delimiter.")
        while len(header) > len(columns) and not header[-1]:
            header = header[:-1]
        columns += [[""] * len(rows)] * (len(header) - len(columns))
        notes = [f"Line {line} ({title[:40]!r}) is read as a title." for line, title in titles.items()]
        row_mask = [line in rows for line in all_lines if line >= first_data_line]
        return cls(format_name, header or [""] * len(columns), columns, list(rows), notes, row_mask)

    @classmethod
    def from_frame(cls, frame: Any) -> "Table":
        """Convert a data frame of any library that narwhals supports.

        A pandas index other than 0, 1, 2, ... is appended, so that the other columns keep their numbers.
        """
        import narwhals

        frame = wrap_frame(frame)
        header = list(map(format_cell, frame.columns))
        columns = [
            series.to_numpy() if series.dtype.is_float() else series.to_list() for series in frame.iter_columns()
        ]
        index = narwhals.maybe_get_index(frame)
        if index is not None and (any(index.names) or list(index) != list(range(len(frame)))):
            header += [format_cell(name) or "index" for name in index.names]
            columns += [list(index.get_level_values(level)) for level in range(index.nlevels)]
        return cls("DataFrame", header, columns, range(1, len(frame) + 1))

    @property
    def has_header(self) -> bool:
        return any(self.header)

    @property
    def row_count(self) -> int:
        return len(self.line_numbers)

    def get_strings(self, index: int) -> list[str]:
        return list(map(format_cell, self.columns[index]))

    def is_numeric(self, index: int) -> bool:
        """Return whether most of the column's values are numbers, so that `get_numbers` should report the others."""
        return _is_mostly_numeric(map(format_cell, self.columns[index][: 10 * _SAMPLE_ROWS]))

    def get_numbers(self, index: int) -> "NDArray[Any]":
        """Parse a column as float64, with NaN for missing values.

        A comma is a decimal or a thousands separator, whichever fits every cell. If both do, that is an error.
        """
        import numpy as np

        try:
            numbers = np.array(self.columns[index], float)
            if numbers.ndim == 1 and not np.isinf(numbers).any():
                return numbers
        except (ValueError, TypeError, OverflowError):
            pass
        cells = self.get_strings(index)
        with_comma = [cell for cell in cells if "," in cell and is_number(cell)]
        is_grouped = all(map(_GROUPED_NUMBER.fullmatch, with_comma))
        is_ambiguous = is_grouped and all(_NUMBER.fullmatch(cell.replace(",", ".")) for cell in with_comma)
        numbers = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            text = cell.replace(",", "" if is_grouped else ".")
            if cell.lower() in MISSING_VALUES:
                continue
            if not (is_number(cell) and _NUMBER.fullmatch(text) and np.isfinite(float(text))):
                raise self.make_cell_error(index, row, "where a number is expected")
            if is_ambiguous and "," in cell:
                raise self.make_cell_error(
                    index, row, f"which may be {text} or {cell.replace(',', '.')}. Write one of those"
                )
            numbers[row] = float(text)
        return numbers

    def make_cell_error(self, index: int, row: int, problem: str) -> InputError:
        """Return an error that names the line, the value and the column of a cell, followed by `problem`."""
        cell = format_cell(self.columns[index][row])
        return InputError(
            f"line {self.line_numbers[row]} has {cell[:40]!r} in {self.describe_column(index)}, {problem}."
        )

    def describe_column(self, index: int) -> str:
        return f"column {self.header[index][:40]!r}" if self.header[index] else f"column {index + 1}"

    def describe_selection(self, index: int) -> str:
        """Return the format and the column, for a result's `read_as`."""
        return "one on each line" if self.header == [""] else f"{self.format_name}, {self.describe_column(index)}"

    def select_column(self, candidates: Sequence[int], content: str, option: str) -> int:
        """Return the only index in `candidates`, or raise an error that asks for `option` to locate `content`."""
        if len(candidates) == 1:
            return candidates[0]
        names = " or ".join(map(self.describe_column, candidates[:8]))
        problem = f"{content} could be in {names}" if candidates else f"no column name says where {content} are"
        raise InputError(f"{problem}. Select a column by name or number with {option}.")


def format_cell(cell: object) -> str:
    """Convert a cell to a stripped string. None, NaN and pandas' NA become the empty string."""
    if isinstance(cell, str):
        return str.strip(cell, WHITESPACE)
    if isinstance(cell, bytes):
        return decode_text(cell).strip(WHITESPACE)
    is_missing = cell is None or (isinstance(cell, Number) and cell != cell) or type(cell).__name__ == "NAType"
    return "" if is_missing else str(cell)


def escape_formula(cell: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `cell`, or if `unescape_formula` would change it."""
    return f"'{cell}" if re.match(_FORMULA_START, cell) else cell


def unescape_formula(cell: str) -> str:
    """Invert `escape_formula`."""
    return cell.removeprefix("'") if re.match(_FORMULA_START, cell) else cell


def normalize_name(name: object) -> str:
    """Lower-case a column name, and keep only its letters and digits."""
    return re.sub(r"[\W_]+", "", format_cell(name).lower())


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number, possibly with a decimal comma or thousands separators."""
    return bool(_NUMBER.fullmatch(cell.replace(",", ".")) or _GROUPED_NUMBER.fullmatch(cell))


def is_sequential(cells: Sequence[str], starts: Iterable[int] = (0, 1)) -> bool:
    """Return whether `cells` are consecutive integers from one of `starts`."""
    return any(all(cell == str(number) for number, cell in enumerate(cells, start)) for start in starts)


def _is_mostly_numeric(cells: Iterable[str]) -> bool:
    flags = [is_number(cell) for cell in cells if cell.lower() not in MISSING_VALUES]
    return 2 * sum(flags) > len(flags)


def matches_column(choice: str | int | None, row: list[str]) -> bool:
    """Return whether `choice`, the value of a column option, is a name in `row`. pandas names a single column 0."""
    is_name = choice is not None and (not str(choice).isdecimal() or row == ["0"])
    return is_name and normalize_name(choice) in filter(None, map(normalize_name, row))


def find_column(choice: str | int, header: Sequence[str], option: str) -> int:
    """Return the index of the column whose name, or else whose 1-based number, is `choice`."""
    requested = str(choice).strip()
    indices = [index for index, name in enumerate(header) if name == requested]
    indices = indices or [index for index, name in enumerate(header) if name.casefold() == requested.casefold()]
    indices = indices or [index for index in range(len(header)) if str(index + 1) == requested.lstrip("0")]
    if len(indices) > 1:
        raise InputError(f"several columns are named {choice!r}. Give {option} the number of one.")
    if not indices:
        names = ", ".join(repr(name[:40]) if name else str(number) for number, name in enumerate(header[:50], 1))
        raise InputError(f"there is no column {choice!r}. The columns are: {names}. Give {option} a name or number.")
    return indices[0]


def make_header_matcher(
    header: Sequence[str], make_error: Callable[[str], Exception] = InputError
) -> Callable[[list[str]], bool]:
    """Return a predicate for rows that repeat `header`, as in concatenated files. It raises if they reorder it."""

    def normalize_cell(cell: str) -> str:
        return cell.strip('\ufeff" ').casefold()

    names = list(map(normalize_cell, header))
    has_header = any(names)
    is_numbered = "".join(names).isdecimal()

    def is_repeated_header(row: list[str]) -> bool:
        if not has_header or not row or normalize_cell(row[0][:200]) not in names:
            return False
        cells = list(map(normalize_cell, row))
        if cells != names and not is_numbered and sorted(cells) == sorted(names):
            raise make_error(
                f"the header is repeated in another order, as {', '.join(row)[:60]!r}. Reorder the columns."
            )
        return cells == names

    return is_repeated_header


def is_data_frame(source: object) -> bool:
    """Return whether narwhals supports `source` as a data frame, without importing it for ordinary objects."""
    if not hasattr(type(source), "columns"):
        return False
    import narwhals

    return isinstance(narwhals.from_native(source, pass_through=True), narwhals.DataFrame | narwhals.LazyFrame)


def wrap_frame(source: Any) -> Any:
    """Wrap any library's data frame in an eager narwhals `DataFrame`."""
    import narwhals

    try:
        frame = narwhals.from_native(source)
    except narwhals.exceptions.DuplicateError:
        raise InputError("the data frame has duplicate column names. Rename or drop those columns.") from None
    return frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame


def is_binary_table(content: bytes) -> bool:
    """Return whether `content` is a workbook or a Parquet file."""
    return content.startswith((*WORKBOOK_MAGIC, PARQUET_MAGIC))


def parse_table(
    content: bytes | str, is_header: HeaderPredicate, *, delimiters: str = DELIMITERS, infer_header: bool = True
) -> Table:
    """Parse a file's content, choosing the format by its signature.

    Text is split at one of `delimiters`. `is_header` and `infer_header` are those of `find_layout`.

    >>> table = parse_table("My export\\n\\nid;rating\\n1;2,5\\n", lambda row: "rating" in row)
    >>> table.header, table.get_numbers(1).tolist()
    (['id', 'rating'], [2.5])
    """
    if isinstance(content, bytes) and content.startswith(PARQUET_MAGIC):
        return _parse_parquet(content)
    if isinstance(content, bytes) and content.startswith(WORKBOOK_MAGIC):
        format_name, rows = read_workbook(content)
        rows = {line: rows.get(line, []) for line in range(1, max(rows, default=0) + 1)}
        return Table.from_rows(format_name, rows, is_header, infer_header)
    text = decode_text(content)
    if match := _JSON_RECORDS.match(text):
        return _parse_json_records(text, is_array=bool(match[1]))
    quoted = not has_literal_quotes(text)
    delimiter = detect_delimiter(text, is_header, delimiters, quoted)
    rows = dict(split_rows(text, delimiter, quoted=quoted, keep_empty=True))
    return Table.from_rows(get_format_name(delimiter), rows, is_header, infer_header)


def _parse_parquet(content: bytes) -> Table:
    pyarrow = import_extra("pyarrow", "parquet")
    parquet = import_extra("pyarrow.parquet", "parquet")
    try:
        frame = parquet.ParquetFile(pyarrow.BufferReader(content)).read()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"it is a corrupt or truncated Parquet file ({error}). Save it again.") from None
    return replace(Table.from_frame(frame), format_name="Parquet")


def _parse_json_records(text: str, is_array: bool) -> Table:
    """Parse JSON Lines, or a JSON array of objects. Nested objects become columns with dotted names."""
    records: dict[int, Any] = {}
    line = 1
    try:
        if is_array:
            records = dict(enumerate(json.loads(text), 1))
        else:
            for line, record in enumerate(text.split("\n"), 1):
                if record.strip():
                    records[line] = json.loads(record)
        rows = [dict(_flatten_record(record)) for record in records.values()]
    except json.JSONDecodeError as error:
        raise InputError(f"line {line + error.lineno - 1} is not valid JSON: {error.msg}.") from None
    except (AttributeError, ValueError, RecursionError):
        raise InputError("every JSON record must be an object, with a key for each column.") from None
    header = list(dict.fromkeys(name for row in rows for name in row))
    columns: list[Sequence[Any]] = [[row.get(name) for row in rows] for name in header]
    return Table("JSON" if is_array else "JSON Lines", header, columns, list(records))


def _flatten_record(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _format_workbook_cell(cell: object) -> str:
    """Convert a cell to a string. A workbook stores every number as a float."""
    return str(cell).removesuffix(".0") if type(cell) is float else str(cell)


def read_workbook(content: bytes, format_value: Callable[[object], str] = _format_workbook_cell) -> tuple[str, Rows]:
    """Return the format name and the rows of the one visible table in an Excel or OpenDocument workbook."""
    calamine = import_extra("python_calamine", "excel")
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in names}
    except calamine.CalamineError:
        raise InputError("it is an archive or a corrupt workbook. Unpack it, or save it as CSV.") from None
    sheets = {name: rows for name, rows in sheets.items() if rows}
    # Beside a sheet with several columns, one with a single column holds only remarks.
    sheets = {name: rows for name, rows in sheets.items() if len(rows[0]) > 1} or sheets
    if len(sheets) != 1:
        raise InputError(f"it has {len(sheets)} sheets with tables, {list(sheets)}. Save the one to read as CSV.")
    name, rows = sheets.popitem()
    strings = ([cell if type(cell) is str else format_value(cell) for cell in row] for row in rows)
    return f"sheet {name!r}", {number: row for number, row in enumerate(strings, 1) if "".join(row).strip()}


def get_format_name(delimiter: str) -> str:
    return {"\t": "TSV", " ": "space-separated columns", NO_DELIMITER: "lines"}.get(delimiter, "CSV")


def split_rows(
    text: str, delimiter: str, strict: bool = True, quoted: bool = True, keep_empty: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each non-empty row. A quoted empty cell is a row of a single column.

    With `keep_empty`, also yield rows that have only delimiters. With `strict`, an unpaired quote is an error.
    """
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # A cell may hold a whole document.
    markdown_border = "|" if delimiter == "|" and re.search(r"\n\|[ :]*-+[ :]*\|", text) else ""
    if "#" in text or "```" in text or "|" in text:
        text = _IGNORED_LINES.sub(lambda match: "\n" * match[0].count("\n"), text)
    lines = (line.removeprefix(markdown_border).rstrip(" ") + "\n" for line in text.split("\n"))
    quote = '"' if quoted else None
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            if any(map(str.strip, row)) or (row == [""] and delimiter == NO_DELIMITER) or (keep_empty and len(row) > 1):
                yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(f"line {line} has a quotation mark that does not enclose a cell. Correct it.") from None


def has_literal_quotes(text: str) -> bool:
    """Return whether `text` is TSV without quoting: every line is a complete row, but not under CSV's quoting rules."""
    if '"' not in text or "\t" not in text:
        return False
    rows = dict(split_rows(text, "\t", quoted=False))
    if len({len(row) for row in rows.values()}) > 1:
        return False
    try:
        return sum(1 for _ in split_rows(text, "\t")) != len(rows)
    except InputError:
        return True


def detect_delimiter(text: str, is_header: HeaderPredicate, delimiters: str = DELIMITERS, quoted: bool = True) -> str:
    """Return the one of `delimiters` that splits most of the first rows, or else `NO_DELIMITER`.

    Of several, prefer one that gives a known header, then the most uniform row width, then the first. A space is
    the last resort, and only between numbers or after unique ids, because it also occurs inside labels.
    """
    head = "\n".join(text.split("\n", 10 * _SAMPLE_ROWS)[: 10 * _SAMPLE_ROWS])
    ranks: dict[str, tuple[bool, float]] = {}
    for delimiter in filter(head.__contains__, delimiters):
        rows = dict(islice(split_rows(head, delimiter, strict=False, quoted=quoted), _SAMPLE_ROWS))
        body = list(rows.values())[len(rows) // 2 :]  # The first half may be titles.
        has_known_header = len(find_layout(rows, is_header, infer_header=False).header) > 1
        # One long cell can fill the sample, and then only the header shows the delimiter.
        if 2 * sum(len(row) > 1 for row in body) <= len(body) and not (has_known_header and len(rows) == 2):
            continue
        if delimiter == " ":
            has_ids = len({row[0] for row in rows.values()}) == len(rows) and all(
                row[0][-1:].isdecimal() for row in body
            )
            if ranks or not (has_ids or all(map(is_number, body[-1][-2:]))):
                continue
        ranks[delimiter] = (has_known_header, max(Counter(map(len, rows.values())).values()) / len(rows))
    return max(ranks, key=ranks.__getitem__, default=NO_DELIMITER)


def find_layout(rows: Rows, is_header: HeaderPredicate, infer_header: bool = True) -> Layout:
    """Find the header: the first row that `is_header` accepts and that has only titles above it.

    With `infer_header`, a row whose structure differs from the data below also qualifies. A table without a header
    has titles only if an empty line sets them apart.
    """
    sample = {line: list(map(format_cell, row)) for line, row in islice(rows.items(), _SAMPLE_ROWS)}
    lines = list(sample)[: MAX_TITLE_LINES + 1]
    widths = {line: _measure_width(row, sample.get(line + 1, [])) for line, row in sample.items()}
    min_width = min(2, max(widths.values(), default=0))

    def has_structure(line: int) -> bool:
        return _has_header_structure(sample[line], [row for other, row in sample.items() if other > line])

    def is_title(line: int, header_line: int) -> bool:
        """Return whether `line` is narrower than the header, a phrase, short before an empty line, or a group label."""
        if widths[line] < widths[header_line] or (widths[line] == 1 and " " in sample[line][0]):
            return True
        if header_line - 1 not in sample:
            return widths[line] <= 2
        is_group_label = widths[line] > 1 and [line, header_line] == lines[:2] and not any(map(is_number, sample[line]))
        return is_group_label and bool(is_header(sample[header_line])) and has_structure(header_line)

    wide_lines = [line for line in lines if widths[line] >= min_width]
    candidates = [line for line in wide_lines if all(is_title(other, line) for other in lines if other < line)]
    header_lines = [line for line in candidates if is_header(sample[line])]
    if infer_header and not header_lines:
        header_lines = list(filter(has_structure, candidates))
    if header_lines:
        # Above a single column, a title may itself contain a known name.
        start = min(header_lines, key=lambda line: min_width == 1 and " " in sample[line][0])
    else:
        start = wide_lines[0] if wide_lines and wide_lines[0] - 1 not in sample else 1
    titles = {line: " ".join(filter(None, row)) for line, row in sample.items() if line < start}
    return Layout(sample[start], start + 1, titles) if header_lines else Layout([], start, titles)


def _measure_width(row: list[str], next_row: list[str]) -> int:
    """Count the non-empty cells, and the cell above row numbers, which pandas leaves empty and R omits."""
    is_above_row_numbers = (not row[0] and any(row[1:2])) or (
        len(row) == 1 and len(next_row) == 2 and next_row[0] == "1"
    )
    return sum(map(bool, row)) + is_above_row_numbers


def _has_header_structure(row: list[str], rows_below: list[list[str]]) -> bool:
    """Return whether `row` has text above numbers, an empty cell above row names, or pandas' default names."""
    if not rows_below:
        return False
    if not row[0] and any(row) and all(other[0] for other in rows_below):
        return True
    if row == ["0"]:
        return not any(is_number(other[0]) for other in rows_below)
    for start in (0, 1):  # The index may precede the numbered columns.
        names = list(filter(None, row[start:]))
        if len(names) > 1 and is_sequential(names) and not "".join(rows_below[0][start : start + 1]).isdecimal():
            return True
    for name, *cells in zip_longest(row, *rows_below, fillvalue=""):
        is_text = name.lower() not in MISSING_VALUES and not is_number(name)
        if is_text and (is_number(cells[0]) or cells[0].lower() in MISSING_VALUES) and _is_mostly_numeric(cells):
            return True
    return False
