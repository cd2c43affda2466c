"""Encode documents as records, and pack records into blocks.

A record is one line of UTF-8. Readers yield fragments: one or more whole records, or a part of a long record that ends
in white space. A `FieldRecord`, with a record's id and metadata, may precede its first fragment. An entry is a record
in the input's own format, before parsing.
"""

import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from numbers import Real
from typing import Any, NamedTuple

from ..errors import InputError
from .blocks import BLOCK_BYTES, INNER_SPACE, Block, SkippedRecords
from .fields import FieldRecord, encode_fields

WHITESPACE = b" \t\n\r\v\f"
SAMPLE_DOCUMENTS = 32
"""The number of leading documents that decide whether a corpus's lists hold tokens or sentences."""
MAX_TOKEN_BYTES = 16 << 20
_SAMPLE_ITEMS = 8
_WHITESPACE_PATTERN = re.compile(b"[%s]" % WHITESPACE)
# A string with five words, or with several and final punctuation, is a sentence rather than a phrase.
_SENTENCE = re.compile(r"(?:\s*+\S++){5}|.*\w\s++\S*[.!?][\"'”’)]?\s*$|.{4,}[。！？]$", re.DOTALL)
# INNER_SPACE is a placeholder character for white space inside a token, which keeps the token whole.
_INNER_SPACE_TABLE = dict.fromkeys(WHITESPACE, INNER_SPACE)


class BadRecordError(Exception):
    """An invalid record. The error is `line_offset` lines below the record's first line."""

    def __init__(self, message: str, line_offset: int = 0) -> None:
        super().__init__(message)
        self.line_offset = line_offset


class TokenRecord(bytes):
    """Records that were token lists, and so skip the tokenizer."""


class AnnotatedDocument(NamedTuple):
    """A document with its id and metadata. If it lacks a selected field, `source_fields` names those that it has."""

    document: object
    values: Mapping[str, object]
    source_fields: Iterable[str] = ()


@dataclass(frozen=True)
class BadRecordHandler:
    """Raises an InputError for a bad record or, with `skip_bad`, counts it in `skipped`."""

    skip_bad: bool | None
    skipped: SkippedRecords
    location_prefix: str = ""
    """What precedes a line or row number in messages, such as `corpus.txt, line`."""
    count_preceding_lines: Callable[[], int] = lambda: 0
    """Returns the offset of the reader's line numbers. It may be slow, so only a bad record calls it."""

    def with_location(
        self, location_prefix: str, count_preceding_lines: Callable[[], int] = lambda: 0
    ) -> "BadRecordHandler":
        """Return a handler for one input, which counts in the same `skipped`."""
        return BadRecordHandler(self.skip_bad, self.skipped, location_prefix, count_preceding_lines)

    def format_location(self, line: int) -> str:
        return f"{self.location_prefix} {self.count_preceding_lines() + line}"

    def handle_error(self, line: int, error: BadRecordError) -> bytes:
        """Return the empty record that replaces a skipped one, so that later rows keep their numbers."""
        message = f"{self.format_location(line + error.line_offset)}: {error}"
        # `skip_bad` is None if the caller has no such option, so the error does not suggest it.
        if not self.skip_bad:
            hint = "" if self.skip_bad is None else " To skip such records, use --skip-bad (skip_bad=True)."
            raise InputError(message + hint) from None
        self.skipped.add([message])
        return b"\n"


def decode_record(data: bytes, line_offset: int = 0) -> str:
    """Decode UTF-8, or raise BadRecordError. `data` starts `line_offset` lines below its record's first line."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        context = data[max(0, error.start - 30) : error.start].decode(errors="ignore")
        raise BadRecordError(
            f"the bytes after {context!r} cannot be decoded. "
            "Name the file's encoding with --encoding, such as cp1252 (the default is UTF-8).",
            line_offset + data.count(b"\n", 0, error.start),
        ) from None


def normalize_newlines(data: bytes) -> bytes:
    """Replace CRLF and CR by LF."""
    return re.sub(b"\r\n?", b"\n", data) if b"\r" in data else data


def has_sentence_lists(entries: Iterable[Any], parse: Callable[[Any], object]) -> bool:
    """Return whether over a quarter of a corpus's first lists contain sentences. `parse` extracts a document.

    This is decided for the corpus, because a list with one short sentence looks like a token list.
    """
    votes = []
    for entry in islice(entries, SAMPLE_DOCUMENTS):
        with suppress(BadRecordError):  # It is reported when the record is read.
            document = normalize_document(parse(entry))
            if isinstance(document, list) and (items := document[:_SAMPLE_ITEMS]):
                votes.append(all(isinstance(item, str) for item in items) and _are_sentences(items))
    return 4 * sum(votes) > len(votes)


def _are_sentences(items: Sequence[str]) -> bool:
    """Return whether all of several `items` have three words or more, or sentences make up over a quarter of them."""
    has_long_items = len(items) > 1 and all(len(item.split()) > 2 for item in items)
    return has_long_items or sum(map(len, filter(_SENTENCE.match, items))) * 4 > sum(map(len, items))


def normalize_document(document: Any) -> str | list[Any]:
    """Return a text, or a new list of the document's items. A missing value (None, NaN, `pandas.NA`) is empty text."""
    kind = type(document)  # Asking a tomotopy document itself for an attribute that it lacks raises a SystemError.
    if hasattr(kind, "as_py"):  # A pyarrow scalar.
        return normalize_document(document.as_py())
    if isinstance(document, str):
        return document
    if isinstance(document, bytes):
        try:
            return document.decode()
        except UnicodeDecodeError:
            raise BadRecordError(f"the value {reprlib.repr(document)} is not UTF-8 text.") from None
    if document is None or kind.__name__ == "NAType" or (isinstance(document, Real) and document != document):
        return ""
    if hasattr(kind, "tags") and hasattr(kind, "words"):  # gensim's TaggedDocument
        return list(document.words)
    if isinstance(document, Mapping | Set) or not (hasattr(kind, "__iter__") or hasattr(kind, "__getitem__")):
        raise BadRecordError(
            f"expected a text or a list of tokens, not {reprlib.repr(document)} ({kind.__name__}). Select the text: "
            "in a file with --field, such as outer.inner, and in a table by its column."
        )
    is_tomotopy = hasattr(kind, "get_topic_dist")  # It has None in place of each stop word.
    return list(filter(None, document) if is_tomotopy else document)


def encode_document(document: Any, are_sentences: bool = False) -> bytes:
    """Encode a text, a token list or a list of sentences as a record. With `are_sentences`, every list is a text."""
    try:
        if type(document) not in (str, list):
            document = normalize_document(document)
        if isinstance(document, str):
            record = normalize_newlines(document.encode()).replace(b"\n", b" ") + b"\n"
        else:
            record = _encode_list(document, are_sentences)
    except RecursionError:
        raise BadRecordError("its lists are nested too deeply.") from None
    except UnicodeEncodeError as error:
        raise _make_surrogate_error(error) from None
    check_token_length(record)
    return record


def _encode_annotated(annotated: AnnotatedDocument, are_sentences: bool) -> tuple[FieldRecord, bytes]:
    try:
        fields = encode_fields(annotated.values, annotated.source_fields)
    except UnicodeEncodeError as error:
        raise _make_surrogate_error(error) from None
    return fields, encode_document(annotated.document, are_sentences)


def _make_surrogate_error(error: UnicodeEncodeError) -> BadRecordError:
    return BadRecordError(f"it contains {error.object[error.start]!r}, a lone surrogate.")


def encode_entries(
    entries: Iterable[tuple[int, Any]],
    parse: Callable[[Any], object],
    handler: BadRecordHandler,
    are_sentences: bool = False,
) -> Iterator[bytes]:
    """Encode `parse(entry)` as a record, unless it is None, for each (line or row number, entry) in `entries`."""
    for number, entry in entries:
        try:
            document = parse(entry)
            if isinstance(document, AnnotatedDocument):
                yield from _encode_annotated(document, are_sentences)
            elif document is not None:
                yield encode_document(document, are_sentences)
        except BadRecordError as error:
            yield handler.handle_error(number, error)


def _encode_list(tokens: list[Any], are_sentences: bool = False) -> bytes:
    """Encode a list of tokens as a `TokenRecord`, or a list of sentences as one text."""
    try:
        joined = " ".join(tokens).encode()
    except TypeError:
        if all(isinstance(item, list) for item in tokens):  # Each sentence is a list of tokens.
            return _encode_list(list(chain.from_iterable(tokens)))
        if all(isinstance(item, bytes) for item in tokens):
            return _encode_list(list(map(normalize_document, tokens)), are_sentences)
        invalid = next(token for token in tokens if not isinstance(token, str))
        raise BadRecordError(
            f"a token must be a string, not {reprlib.repr(invalid)}. For a bag of words, pass the token lists; "
            "for objects, select their text with --field outer.inner."
        ) from None
    if not are_sentences and _are_single_words(joined, [tokens]):
        return TokenRecord(joined + b"\n")
    if are_sentences or _are_sentences(tokens):
        return encode_document(" ".join(tokens))
    return TokenRecord(" ".join(token.translate(_INNER_SPACE_TABLE) for token in tokens if token).encode() + b"\n")


def encode_token_lists(documents: Sequence[Any]) -> TokenRecord | None:
    """Encode a batch faster than `encode_document` does. Return None unless each is a list of single words."""
    if set(map(type, documents)) != {list}:
        return None
    try:
        joined = b"\n".join(map(str.encode, map(" ".join, documents)))
    except (TypeError, UnicodeEncodeError):
        return None
    is_valid = len(joined) < MAX_TOKEN_BYTES and _are_single_words(joined, documents)
    return TokenRecord(joined + b"\n") if is_valid else None


def _are_single_words(joined: bytes, token_lists: Sequence[list[str]]) -> bool:
    """Return whether no token is a phrase or a sentence. `joined` has one separator between tokens."""
    separator_count = -1
    for tokens in token_lists:
        separator_count += len(tokens) or 1
        # Chinese and Japanese sentences have no spaces.
        if tokens and not (tokens[-1] and (tokens[-1].isascii() or not _SENTENCE.match(tokens[-1]))):
            return False
    return _count_whitespace(joined) == separator_count


def _count_whitespace(data: bytes) -> int:
    if len(data) < 1024:  # On longer data NumPy is ten times as fast, which repays its call overhead.
        return len(data) - len(data.translate(None, WHITESPACE))
    import numpy as np

    codes = np.frombuffer(data, np.uint8)
    # The five bytes from TAB are TAB, LF, VT, FF and CR. Smaller bytes wrap around.
    return int(np.count_nonzero((codes == ord(" ")) | (codes - ord("\t") < 5)))


def check_token_length(data: bytes) -> None:
    """Raise BadRecordError if `data` has more than `MAX_TOKEN_BYTES` in a row without white space."""
    start = 0
    while len(data) - start > MAX_TOKEN_BYTES:
        if not _WHITESPACE_PATTERN.search(data, start, start + MAX_TOKEN_BYTES + 1):
            raise BadRecordError(f"it has over {MAX_TOKEN_BYTES >> 20} MiB without white space. Check that it is text.")
        start = find_last_token_start(data, start, start + MAX_TOKEN_BYTES + 1)


def find_last_token_start(data: bytes, start: int, end: int) -> int:
    """Return the offset after the last ASCII white space in `data[start:end]`, or 0."""
    return max(data.rfind(space, start, end) for space in WHITESPACE) + 1


def pack_blocks(fragments: Iterable[bytes]) -> Iterator[Block]:
    """Join or split `fragments` into blocks of about `BLOCK_BYTES`. No block mixes texts and token lists."""
    parts: list[bytes] = []
    size = 0
    fields: dict[int, bytes] = {}
    field_bytes = 0
    is_tokenized = False
    for fragment in filter(None, fragments):
        if type(fragment) is FieldRecord:
            # `Block.fields` is keyed by the byte offset of each record in the block.
            fields[size] = fragment
            field_bytes += len(fragment)
            continue
        is_token_record = type(fragment) is TokenRecord
        for part in _split_fragment(fragment) if len(fragment) > 2 * BLOCK_BYTES else (fragment,):
            is_full = size + field_bytes + len(part) > BLOCK_BYTES * 5 // 4
            if parts and (is_full or is_token_record != is_tokenized):
                yield Block(b"".join(parts), is_tokenized=is_tokenized, fields=fields)
                parts = []
                size = 0
                fields = {}
                field_bytes = 0
            parts.append(part)
            size += len(part)
            is_tokenized = is_token_record
    if parts:
        yield Block(b"".join(parts), is_tokenized=is_tokenized, fields=fields)


def unpack_block(block: Block) -> Iterator[bytes]:
    """Yield the fragments that `block` contains."""
    record_type = TokenRecord if block.is_tokenized else bytes
    start = 0
    for offset, fields in block.fields.items():
        yield record_type(block.data[start:offset])
        yield fields
        start = offset
    yield record_type(block.data[start:])


def _split_fragment(fragment: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(fragment):
        space = _WHITESPACE_PATTERN.search(fragment, start + BLOCK_BYTES)
        end = space.end() if space else len(fragment)
        yield fragment[start:end]
        start = end
