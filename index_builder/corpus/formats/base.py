"""The base class of the format readers, and the record splitting and field lookup that they share.

An entry is one input row in the file's own format, and a record is its document as a line of UTF-8. Fields are an
entry's named values, which can be selected as its id and metadata.
"""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from ...errors import InputError
from ..fields import DEFAULT_ID
from ..options import FieldSelection
from ..records import AnnotatedDocument, BadRecordError, BadRecordHandler, encode_entries
from ..streams import ChunkStream

SAMPLE_BYTES = 1 << 16
"""The length of the prefix from which a file's format is detected."""
MAX_RECORD_BYTES = 32 << 20
RECORD_TOO_LONG = f"the record exceeds the limit of {MAX_RECORD_BYTES >> 20} MiB. Plain text has no such limit."
# LF, or a CR that is known not to be the first half of CRLF.
LINE_END = re.compile(rb"\n|\r(?=[^\n])")


class Reader:
    """Reads a file of one format, or any part of it between two record boundaries.

    Subclasses are frozen dataclasses, so that their repr tells whether two builds read the same records.
    """

    boundary: re.Pattern[bytes] | None = None
    """A record ends wherever this matches. A format without such a pattern must be parsed from its start."""
    text_fraction = 1.0
    """The approximate fraction of the file that is text."""

    def describe_format(self, format_name: str) -> str:
        """Return what the build reports as the file's format."""
        field = getattr(self, "field", None)
        return f"{format_name}, field {field!r}" if field else format_name

    def read_records(self, stream: ChunkStream, handler: BadRecordHandler) -> Iterator[bytes]:
        """Yield the records, several or part of one at a time. `handler` gets line numbers in `stream`, from 1."""
        raise NotImplementedError

    def adapt_to_split(self, count_preceding_lines: Callable[[], int]) -> "Reader":
        """Return the reader for a part of the file, which may start below the header."""
        return self

    def with_selection(self, selection: FieldSelection) -> "Reader":
        """Return a reader that also yields the selected fields."""
        # The required fields are those that the user named. `options_by_field` maps each field to its option's name.
        for name in selection.required_fields:
            option = selection.options_by_field[name]
            raise InputError(f"it is read as lines, which have no field {name!r}. Omit {option}, or change --format.")
        return self


@dataclass(frozen=True)
class RecordReader(Reader):
    """Reads a format whose records have fields."""

    selection: FieldSelection = dataclasses.field(default=FieldSelection(), kw_only=True)

    def with_selection(self, selection: FieldSelection) -> "RecordReader":
        return replace(self, selection=selection)

    def annotate_document(self, document: object, entry: object, default_id: object = None) -> object:
        """Add `default_id` and the selected fields of `entry` to `document`, unless that is None or there are none."""
        if document is None or (default_id is None and not self._field_names):
            return document
        values = {}
        for name in self._field_names:
            with suppress(BadRecordError):  # A field may be sparse, so only the whole build can tell if it is unknown.
                values[name] = get_field(entry, name)
        lacks_field = len(values) < len(self._field_names)
        if default_id is not None:
            # DEFAULT_ID is the reserved key for the format's own id, such as an article's title.
            values[DEFAULT_ID] = default_id
        return AnnotatedDocument(document, values, _list_field_names(entry) if lacks_field else ())

    @cached_property
    def _field_names(self) -> list[str]:
        return list(self.selection.options_by_field)


def _list_field_names(entry: object) -> list[str]:
    """Return the names of the fields of `entry`, with `a.b` for the field `b` inside `a`."""
    names = []
    for name, value in entry.items() if isinstance(entry, dict) else ():
        names += [f"{name}.{inner_name}" for inner_name in value] if isinstance(value, dict) else [name]
    return names


def parse_entries(
    stream: ChunkStream,
    terminator: bytes,
    parse: Callable[[bytes], object],
    handler: BadRecordHandler,
    are_sentences: bool = False,
) -> Iterator[bytes]:
    """Split `stream` after each `terminator`, and encode `parse(entry)` as a record unless it is None.

    With `are_sentences`, a parsed list holds the sentences of one text, rather than tokens.
    """
    for line_numbers, entries in split_entries(stream, terminator):
        if entries == [b""]:
            # This raises InputError or, with --skip-bad, returns an empty record.
            yield handler.handle_error(line_numbers[0], BadRecordError(RECORD_TOO_LONG))
        else:
            yield from encode_entries(zip(line_numbers, entries, strict=True), parse, handler, are_sentences)


def split_entries(stream: ChunkStream, terminator: bytes) -> Iterator[tuple[Sequence[int], list[bytes]]]:
    """Yield (line numbers, entries) for each batch of the entries in `stream`.

    Every entry but the last ends with `terminator`. One that exceeds `MAX_RECORD_BYTES` is the batch `[b""]`.
    """
    boundary = re.compile(re.escape(terminator))
    line = 1
    for chunk in stream:
        *bodies, remainder = chunk.split(terminator)
        if entries := [body + terminator for body in bodies]:
            line_numbers: Sequence[int] = range(line, line + len(entries) + 1)
            if terminator != b"\n":
                line_numbers = list(accumulate((entry.count(b"\n") for entry in entries), initial=line))
            yield line_numbers[:-1], entries
            line = line_numbers[-1]
        # Complete the chunk's last entry: `read_through` yields the stream up to the end of the next terminator.
        stream.unread(remainder)
        first_line = line
        size = 0
        parts = []
        for part in stream.read_through(boundary):
            size += len(part)
            line += part.count(b"\n")
            if size <= MAX_RECORD_BYTES:
                parts.append(part)
            elif size - len(part) <= MAX_RECORD_BYTES:
                yield [first_line], [b""]
        if 0 < size <= MAX_RECORD_BYTES:
            yield [first_line], [b"".join(parts)]


def get_field(entry: object, field: str) -> object:
    """Return a field's value, ignoring case. `a.b` is the field `b` inside `a`, or inside each item of `a`."""
    if isinstance(entry, list):
        return [value for item in entry if (value := get_field(item, field)) != ""]
    fields = entry if isinstance(entry, dict) else {}
    for name, inner_field in ((field, ""), field.partition(".")[::2]):
        matches = (
            [name] if name in fields else [key for key in fields if key.strip().casefold() == name.strip().casefold()]
        )
        if len(matches) == 1:
            value = fields[matches[0]]
            return "" if value is None else get_field(value, inner_field) if inner_field else value
    names = ", ".join(repr(name[:40]) for name in list(fields)[:50]) or "none"
    raise BadRecordError(f"there is no field {field!r}. The fields are: {names}. Select the text with --field.")
