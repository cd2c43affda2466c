"""Parquet files: a column of texts or of token lists."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ...errors import InputError, import_extra
from ...utils.tables import find_column
from ...utils.text_files import prefix_errors
from ..blocks import BLOCK_BYTES
from ..fields import find_field_columns
from ..records import SAMPLE_DOCUMENTS, AnnotatedDocument, BadRecordError, has_sentence_lists
from ..sources import CorpusFile
from ..streams import open_bytes
from .base import RecordReader, get_field

_MAX_BATCH_ROWS = 256
_BYTES_PER_TOKEN = 6


@dataclass(frozen=True)
class ParquetReader(RecordReader):
    """Has no `read_records`: a `RowRangeSplit` reads the file by row number, through `open_column`."""

    field: str

    @contextmanager
    def open_column(self, file: CorpusFile) -> Iterator["ParquetColumn"]:
        """Open the column named `field` or, if there is none, the column `outer` of the field `outer.inner`."""
        parquet = import_extra("pyarrow.parquet", "parquet")
        from pyarrow import ArrowException

        try:
            with open_bytes(file) as raw:
                table = parquet.ParquetFile(raw, buffer_size=BLOCK_BYTES, pre_buffer=False)
                names = table.schema_arrow.names
                inner_field = "" if self.field in names else self.field.partition(".")[2]
                with prefix_errors(file.name):
                    index = find_column(self.field.removesuffix(f".{inner_field}"), names, "--field")
                    # Each member of a struct is a column, named `outer.inner`.
                    field_names = _flatten_table(table.schema_arrow.empty_table()).column_names
                    # `selection` names the id and metadata fields. The result maps each to its column index.
                    field_columns = find_field_columns(self.selection, field_names)
                fields = {name: field_names[number] for name, number in field_columns.items()}
                yield ParquetColumn(table, names[index], inner_field, fields)
        except (ArrowException, OSError) as error:
            raise InputError(
                f"Cannot read {file.name} as Parquet ({error}). It must be complete, and not compressed again."
            ) from error


@dataclass(frozen=True)
class ParquetColumn:
    """The text column `name` of an open file. `inner_field` is the text's path inside a struct, or is empty."""

    table: Any
    """A `pyarrow.parquet.ParquetFile`."""
    name: str
    inner_field: str
    fields: dict[str, str]
    """The column name of each selected id or metadata field."""

    def has_sentence_lists(self) -> bool:
        """Return whether the column's lists hold sentences rather than tokens, judging by its first rows."""
        return has_sentence_lists(self.iter_rows(range(SAMPLE_DOCUMENTS)), self._extract_document)

    def parse_row(self, row: tuple[Any, ...]) -> object:
        """Return the document in a row of `iter_rows`, with its selected fields."""
        document = self._extract_document(row)
        if not self.fields:
            return document
        return AnnotatedDocument(document, dict(zip(self.fields, map(_convert_field, row[1:]), strict=True)))

    def _extract_document(self, row: tuple[Any, ...]) -> object:
        """Return the row's text or tokens. A null is an empty text."""
        value = _convert_scalar(row[0])
        if value is None:
            return ""
        # `get_field` follows a dotted path through dicts, and through each item of a list.
        return get_field(value, self.inner_field) if self.inner_field else value

    def iter_rows(self, rows: range) -> Iterator[tuple[Any, ...]]:
        """Yield pyarrow scalars for each of `rows`: text, then fields. About `BLOCK_BYTES` are decoded at once."""
        names = list(dict.fromkeys([self.name, *self.fields.values()]))
        group_end = 0
        for group in range(self.table.num_row_groups):
            row_count = self.table.metadata.row_group(group).num_rows
            row = group_end
            group_end += row_count
            if max(row, rows.start) >= min(group_end, rows.stop):
                continue
            batch_size = min(_MAX_BATCH_ROWS, 1 + BLOCK_BYTES * row_count // (1 + self.estimate_text_bytes(group)))
            for batch in self.table.iter_batches(batch_size, [group], names, use_threads=False):
                part = batch[max(0, rows.start - row) : rows.stop - row]
                field_columns = _flatten_table(part).select(list(self.fields.values())).columns if self.fields else ()
                yield from zip(part.column(self.name), *field_columns, strict=True)
                row += len(batch)
                if row >= rows.stop:
                    return

    def estimate_text_bytes(self, group: int) -> int:
        """Return the decoded size of the column in the row group with index `group`."""
        chunks = map(self.table.metadata.row_group(group).column, range(self.table.metadata.num_columns))
        return sum(
            max(chunk.total_uncompressed_size, chunk.num_values * _BYTES_PER_TOKEN)  # Tokens are dictionary-encoded.
            for chunk in chunks
            if f"{chunk.path_in_schema}.".startswith(f"{self.name}.")
        )


def _flatten_table(data: Any) -> Any:
    """Return a pyarrow table or record batch as a table in which each struct is replaced by its members."""
    import pyarrow

    table = pyarrow.table(data)
    while any(map(pyarrow.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _convert_scalar(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except UnicodeDecodeError:
        raise BadRecordError("the text is not valid UTF-8.") from None


def _convert_field(scalar: Any) -> Any:
    """Return a field's value. A 32-bit float stays one, since widening it adds digits."""
    import numpy as np

    value = _convert_scalar(scalar)
    return np.float32(value) if isinstance(value, float) and scalar.type == "float32" else value
