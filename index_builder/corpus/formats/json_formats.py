"""JSON Lines, Wikimedia's CirrusSearch dumps, and files that are one JSON value."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...errors import InputError
from ..records import (
    SAMPLE_DOCUMENTS,
    BadRecordError,
    BadRecordHandler,
    decode_record,
    encode_entries,
    has_sentence_lists,
)
from ..streams import ChunkStream
from .base import LINE_END, RecordReader, get_field, parse_entries

MAX_JSON_BYTES = 128 << 20
_DECODER = json.JSONDecoder(strict=False)  # Not strict: a raw tab in a string is unambiguous.


@dataclass(frozen=True)
class JsonLinesReader(RecordReader):
    """Reads one document from the `field` of each line. `are_sentences` says that lists hold sentences, not tokens."""

    field: str
    are_sentences: bool = False
    # The pattern at which the file can be split among workers.
    boundary = LINE_END

    @classmethod
    def from_head(cls, head: bytes, field: str) -> "JsonLinesReader":
        return cls(field, has_sentence_lists(head.split(b"\n", SAMPLE_DOCUMENTS), cls(field).parse_line))

    def read_records(self, stream: ChunkStream, handler: BadRecordHandler) -> Iterator[bytes]:
        return parse_entries(stream, b"\n", self.parse_line, handler, self.are_sentences)

    def parse_line(self, line: bytes) -> Any:
        """Return the line's text or tokens, or None if it is not a document."""
        if line.isspace():
            return None
        entry = _parse_json(line)
        if not isinstance(entry, dict):
            raise BadRecordError(f"expected a JSON object on each line, not a {type(entry).__name__}.")
        # This attaches the id and metadata fields that the user selected. A document of None stays None.
        return self.annotate_document(self.extract_document(entry), entry, self.get_default_id(entry))

    def get_default_id(self, entry: dict[str, Any]) -> object:
        """Return the id that the entry has without `--id-field`, or None."""
        return None

    def extract_document(self, entry: dict[str, Any]) -> Any:
        """Return the entry's text or tokens, or None if it is not a document."""
        # `get_field` also ignores case and follows dotted paths. It raises BadRecordError if the field is missing.
        return entry.get(self.field) or get_field(entry, self.field)


@dataclass(frozen=True)
class CirrusSearchReader(JsonLinesReader):
    """Reads the articles in a dump of Wikipedia's search index. About half of its bytes are their text."""

    text_fraction = 0.5

    def get_default_id(self, entry: dict[str, Any]) -> object:
        return entry.get("title")

    def extract_document(self, entry: dict[str, Any]) -> Any:
        # Besides the {"index": ...} line before each page, real dumps have stray entries and pages without text.
        if "text" not in entry and self.field not in entry:
            return None
        is_article = entry.get("namespace") in (0, "0", None) and entry.get("page_type") != "redirect"
        return super().extract_document(entry) if is_article else None


@dataclass(frozen=True)
class JsonReader(RecordReader):
    """Parses a whole file in memory: an array of documents or records, records by id, or one record."""

    file_name: str
    field: str

    def read_records(self, stream: ChunkStream, handler: BadRecordHandler) -> Iterator[bytes]:
        try:
            entries = self._read_entries(stream)
        except BadRecordError as error:  # No record can be recovered, so --skip-bad does not apply.
            raise InputError(f"{handler.format_location(1 + error.line_offset)}: {error}") from None
        handler = handler.with_location(f"{self.file_name}, record")
        are_sentences = has_sentence_lists(entries, self._extract_document)
        return encode_entries(enumerate(entries, 1), self._parse_entry, handler, are_sentences)

    def _parse_entry(self, entry: object) -> object:
        return self.annotate_document(self._extract_document(entry), entry if isinstance(entry, dict) else {})

    def _extract_document(self, entry: object) -> object:
        if entry is None:
            return ""
        return get_field(entry, self.field) if isinstance(entry, dict) else entry

    def _read_entries(self, stream: ChunkStream) -> list[Any]:
        data = bytearray()
        for chunk in stream:
            data += chunk
            if len(data) > MAX_JSON_BYTES:
                raise BadRecordError(
                    f"a JSON file is parsed in memory, up to {MAX_JSON_BYTES >> 20} MiB. Save it as JSON Lines, with "
                    "one object on each line, and use --format jsonl."
                )
        root = _parse_json(bytes(data))
        if not isinstance(root, dict):
            return root if isinstance(root, list) else [root]
        for records in [root], list(root.values()):
            with suppress(BadRecordError):
                if all(isinstance(get_field(record, self.field), str) for record in records):
                    return records
        raise BadRecordError(
            f"the JSON object, whose first keys are {list(root)[:10]}, is neither one record nor records by id with a "
            f"string in the field {self.field!r}. Select the text with --field, or save the documents as a JSON array "
            "or as JSON Lines (in pandas, orient='records'). If the object is one list of tokens, use --format jsonl."
        )


def _parse_json(data: bytes) -> Any:
    try:
        return _DECODER.decode(decode_record(data))
    except json.JSONDecodeError as error:
        raise BadRecordError(
            f"invalid JSON at column {error.colno} ({error.msg}). Expected a whole object per line, or one array.",
            error.doc.rstrip().count("\n", 0, error.pos),
        ) from None
    except (RecursionError, ValueError):
        raise BadRecordError("the JSON is nested too deeply, or contains a number of thousands of digits.") from None
