"""CSV and TSV: stream one column of a table. `index_builder.utils.tables` detects the delimiter and the header."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from ...errors import InputError, format_count
from ...utils.tables import (
    NO_DELIMITER,
    detect_delimiter,
    get_format_name,
    has_literal_quotes,
    make_header_matcher,
    split_rows,
)
from ..blocks import BLOCK_BYTES
from ..fields import encode_fields, find_field_columns
from ..options import FieldSelection
from ..records import BadRecordError, BadRecordHandler, check_token_length, decode_record
from ..streams import ChunkStream
from .base import LINE_END, MAX_RECORD_BYTES, RECORD_TOO_LONG, SAMPLE_BYTES, RecordReader, split_entries
from .columns import TextColumn, find_text_column, make_header_predicate

_BATCH_BYTES = 1 << 16
_OVERSIZED_LINE = "\ud800"
"""Replaces a line of over `MAX_RECORD_BYTES`. No decoded line contains this surrogate."""


@dataclass(frozen=True)
class DelimitedReader(RecordReader):
    """Yields each row's cell in `column` as one line of UTF-8, after the row's selected id and metadata."""

    delimiter: str
    is_quoted: bool
    is_format_explicit: bool
    """Whether the user gave `--format`. A quoted cell may then contain lines that look like rows."""
    column: TextColumn
    boundary: re.Pattern[bytes] | None
    """Matches where a row certainly ends, so that a worker can start there. None if no such pattern is safe."""

    @classmethod
    def from_head(cls, head: bytes, field: str, format_name: str, is_format_explicit: bool) -> "DelimitedReader":
        """Detect the quoting, the delimiter, the header and the text column in the start of the file."""
        text = re.sub(r"\Asep=.(?=\n)", "", head[:SAMPLE_BYTES].decode(errors="replace"))  # Excel's delimiter line.
        complete_lines = text.rpartition("\n")[0] if len(head) > SAMPLE_BYTES else text
        is_quoted = format_name != "tsv-unquoted" if is_format_explicit else not has_literal_quotes(complete_lines)
        delimiter = detect_delimiter(text, make_header_predicate(field), quoted=is_quoted)
        # NO_DELIMITER denotes a table with one column.
        if text.lstrip().partition("\n")[0].strip('" ').casefold() == field.casefold():
            delimiter = NO_DELIMITER
        column = find_text_column(dict(split_rows(text, delimiter, strict=False, quoted=is_quoted)), field)
        if delimiter == NO_DELIMITER:
            delimiter = "," if format_name == "csv" else "\t"
        boundary = _compile_row_boundary(delimiter, head) if is_quoted else LINE_END
        return cls(delimiter, is_quoted, is_format_explicit, column, boundary)

    def with_selection(self, selection: FieldSelection) -> RecordReader:
        find_field_columns(selection, self.column.header)  # It raises here, where the error gets the file's name.
        return super().with_selection(selection)

    def adapt_to_split(self, count_preceding_lines: Callable[[], int]) -> "DelimitedReader":
        """Return the reader for a part of the file, which skips only the header lines within that part."""
        first_line = max(1, self.column.first_line - count_preceding_lines())
        return replace(self, column=self.column._replace(first_line=first_line))

    def describe_format(self, format_name: str) -> str:
        name = self.column.header[self.column.text_index]
        description = f"{get_format_name(self.delimiter)}, column {repr(name) if name else self.column.text_index + 1}"
        return description if self.column.first_line == 2 else f"{description}, from line {self.column.first_line}"

    def read_records(self, stream: ChunkStream, handler: BadRecordHandler) -> Iterator[bytes]:
        # `first_line` is the 1-based number of the first data line. Without a header, all names in `header` are empty.
        header, text_index, first_line = self.column
        column_count = len(header)
        # Maps each selected id or metadata field to its column index.
        field_columns = find_field_columns(self.selection, header)
        csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
        lines = islice(chain.from_iterable(_decode_lines(stream)), first_line - 1, None)
        quote = '"' if self.is_quoted else None
        rows = csv.reader(lines, delimiter=self.delimiter, quotechar=quote, skipinitialspace=True, strict=True)
        row_start = 0
        # A header in another order is fatal even with --skip-bad, since the wrong column would be indexed below it.
        check_header_order = make_header_matcher(
            header, lambda message: InputError(f"{handler.format_location(first_line + row_start)}: {message}")
        )
        records = bytearray()
        while True:
            try:
                for row in rows:
                    if rows.line_num > row_start + 1 and not self.is_format_explicit:
                        self._check_multiline_row(row)
                    if any(row):
                        # True if the row repeats the header, as in concatenated files.
                        is_header = check_header_order(row)
                        if len(row) != column_count:
                            self._validate_row(row)
                        try:
                            text = row[text_index].replace("\n", " ").encode()
                            if field_columns and not is_header:
                                yield bytes(records)
                                records.clear()
                                yield encode_fields({name: row[index] for name, index in field_columns.items()})
                        except UnicodeEncodeError:
                            self._validate_row(row)
                            raise
                        if len(text) > BLOCK_BYTES:
                            check_token_length(text)
                        records += text
                        records += b"\n"
                    elif len(row) > 1 or column_count == 1:  # A blank line is a row only if it can be an empty cell.
                        records += b"\n"
                    row_start = rows.line_num
                    if len(records) > _BATCH_BYTES:
                        yield bytes(records)
                        records.clear()
                break
            except csv.Error as error:
                # An unclosed quote consumes the following rows, which --skip-bad would all skip.
                bad_record = BadRecordError(
                    f"a cell's quotes do not pair up ({error}, over {format_count(rows.line_num - row_start, 'line')}"
                    "). If quotes are ordinary text in a TSV file, use --format tsv-unquoted."
                )
            except BadRecordError as error:
                bad_record = error
            yield bytes(records)  # With --limit, the consumer may stop before the bad row.
            records.clear()
            # This raises InputError or, with --skip-bad, returns an empty record.
            yield handler.handle_error(first_line + row_start, bad_record)
            row_start = rows.line_num
        yield bytes(records)

    def _check_multiline_row(self, row: list[str]) -> None:
        """Reject a row whose lines would each be a complete row. Commas are common in text, so CSV also needs ids."""
        rows = [line.split(self.delimiter) for line in self.delimiter.join(row).split("\n")]
        has_ids = self.delimiter == "\t" or all(cells[0].isdecimal() for cells in rows)
        if has_ids and all(len(cells) == len(self.column.header) > 1 for cells in rows):
            raise BadRecordError(
                f"a quoted cell spans {len(rows):,} lines that look like rows. If quotes are ordinary text here, use "
                "--format tsv-unquoted or remove them. If these lines are one text, use --format csv."
            )

    def _validate_row(self, row: list[str]) -> None:
        """Raise BadRecordError if `row` is oversized, is not valid UTF-8, or has a wrong number of cells."""
        text = self.delimiter.join(row)
        if _OVERSIZED_LINE in text:
            raise BadRecordError(RECORD_TOO_LONG)
        decode_record(text.encode(errors="surrogateescape"))
        column_count = len(self.column.header)
        if len(row) < column_count or any(row[column_count:]):
            raise BadRecordError(
                f"the row has {format_count(len(row), 'cell')}, but the header or first row has {column_count}. "
                f"A text that contains {self.delimiter!r} or a line break must be in double quotes."
            )


def _decode_lines(stream: ChunkStream) -> Iterator[list[str]]:
    """Yield batches of lines. Invalid bytes become surrogates, so that the parser can finish their row."""
    # Each line keeps its line feed, so only an oversized line is empty.
    for _, lines in split_entries(stream, b"\n"):
        yield [line.decode("utf-8", "surrogateescape") or _OVERSIZED_LINE for line in lines]


def _compile_row_boundary(delimiter: str, head: bytes) -> re.Pattern[bytes] | None:
    """Return a pattern for line ends that cannot be inside a quoted cell, or None if `head` has too few.

    A quotation mark cannot open a cell unless it follows a delimiter, a space, a line end or a byte order mark (whose
    last byte is BF). Any other that is not doubled either closes a cell or is ordinary text. So a line whose last
    quotation mark is of that kind ends outside quotes. A match must be shorter than `MAX_BOUNDARY_BYTES`.
    """
    pattern = re.compile(rb'[^%b" \r\n\xbf]"[^"\r\n]{0,200}+(?:\r?\n|\r(?=[^\n]))' % delimiter.encode())
    return pattern if pattern.search(head, len(head) // 2) else None
