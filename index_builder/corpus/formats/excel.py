"""Excel and OpenDocument workbooks: one column of the sheet that contains a table."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...utils.tables import read_workbook
from ...utils.text_files import prefix_errors
from ..fields import encode_fields, find_field_columns, format_value
from ..records import BadRecordHandler, encode_document
from ..sources import CorpusFile
from ..streams import ChunkStream, open_bytes
from .base import RecordReader
from .columns import find_text_column


@dataclass(frozen=True)
class WorkbookReader(RecordReader):
    """Parses `file` in memory. It ignores the decoded text stream, because a workbook is binary."""

    file: CorpusFile
    field: str

    def read_records(self, stream: ChunkStream, handler: BadRecordHandler) -> Iterator[bytes]:
        with open_bytes(self.file) as raw, prefix_errors(self.file.name):
            content = raw.read()
            # `rows` maps the 1-based number of each non-empty row to its cells. If id or metadata fields are selected
            # (`options_by_field`), `format_value` writes dates in ISO form and numbers without an exponent.
            _, rows = (
                read_workbook(content, format_value) if self.selection.options_by_field else read_workbook(content)
            )
            column = find_text_column(rows, self.field)
            field_columns = find_field_columns(self.selection, column.header)
        # `first_line` is the first data row. A row's encoded fields precede its text. Empty rows are kept.
        for line in range(column.first_line, max(rows) + 1):
            if field_columns and line in rows:
                yield encode_fields({name: rows[line][index] for name, index in field_columns.items()})
            yield encode_document(rows[line][column.text_index] if line in rows else "")
