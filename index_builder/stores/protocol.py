"""The interfaces that every store implements: a `Store` has `Segment`s, and a segment opens `PostingsCursor`s.

A **posting** is one occurrence of a term, packed into an int64 as `document << 32 | position`. Documents are numbered
from 0 within their segment, and positions are below 2³¹, so postings sort by document and then by position.

A position is **out of range** if it is at or past its document's declared length. Java Palmetto's indexes can have
such positions, because its users declare the lengths themselves.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..errors import BadIndexError
from ..jit import Int32Array, Int64Array, Int64Matrix, UInt8Array
from ..utils.remote_path import IndexPath
from .attachments import Attachment
from .mapped_file import MappedFile, make_closed_error
from .origins import Origin

DOCUMENT_SHIFT = 32
POSITION_MASK = (1 << DOCUMENT_SHIFT) - 1

# Status codes of the stores' kernels, which cannot raise exceptions.
OK = 0
BUFFER_FULL = -1
CORRUPT = -2


@dataclass(frozen=True)
class PackedTerms:
    """Concatenated UTF-8 strings, as kernels take them: term i is `data[offsets[i]:offsets[i + 1]]`."""

    data: UInt8Array
    offsets: Int64Array

    @classmethod
    def from_terms(cls, terms: Iterable[bytes]) -> "PackedTerms":
        terms = list(terms)
        return cls(np.frombuffer(b"".join(terms), np.uint8), np.cumsum([0, *map(len, terms)], dtype=np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> bytes:
        return self.data[self.offsets[index] : self.offsets[index + 1]].tobytes()

    def __iter__(self) -> Iterator[bytes]:
        data = self.data.tobytes()
        return (data[start:stop] for start, stop in pairwise(self.offsets.tolist()))


TermFrequencyBatches = Iterator[tuple[PackedTerms, Int64Array]]
"""Batches of terms in byte order, each with the terms' total frequencies."""

PostingsDecoder = Callable[[Int64Matrix, int, int, Int64Array, Int64Array], int]
"""`decode(states, first_document, stop_document, postings, offsets)`: write the postings of that document range as
`PostingsCursor.read` specifies, update `states`, and return OK or BUFFER_FULL."""


class PostingsCursor:
    """Reads the postings of several terms together, one document range at a time. Not thread-safe.

    Args:
        posting_counts: Each term's number of postings: exact with positions, an upper bound without, and 0 only for
            an absent term.
        states: One row per term, in which `decode` keeps its read position.
        decode: The store's decoder.
        seek: `seek(states, document)` moves new `states` to a document. Only a store that `can_seek` has it.
    """

    def __init__(
        self,
        posting_counts: Int64Array,
        states: Int64Matrix,
        decode: PostingsDecoder,
        seek: Callable[[Int64Matrix, int], None] | None = None,
    ) -> None:
        self._seek = seek
        self.posting_counts = posting_counts
        self.max_posting_counts = posting_counts
        """Upper bounds, for sizing buffers. Reading them never decodes postings, as a subclass's counts may."""
        self._states = states
        self._decode = decode
        self.next_document = 0

    def seek(self, document: int) -> None:
        """Skip the documents before `document`. Call this before the first `read`."""
        assert self._seek
        self._seek(self._states, document)
        self.next_document = document

    def read(self, stop_document: int, postings: Int64Array, offsets: Int64Array) -> bool:
        """Decode the unread postings of the documents before `stop_document`.

        Term i's postings are written in ascending order to `postings[offsets[i]:offsets[i + 1]]`, with `offsets[0]`
        equal to 0. Their documents are always within the requested range: corrupt files raise BadIndexError.

        Return False without advancing the cursor if `postings` lacks capacity. A capacity of
        `max_posting_counts.sum() + 1` always suffices.
        """
        states = self._states.copy()
        if self._decode(states, self.next_document, stop_document, postings, offsets) == BUFFER_FULL:
            return False
        self._states = states
        self.next_document = stop_document
        return True


class Segment(Protocol):
    """A range of consecutive documents with its own term dictionary and postings. Thread-safe."""

    @property
    def document_count(self) -> int: ...

    @property
    def lengths(self) -> Int32Array:
        """Each document's declared length in tokens, never negative. Requires `Store.has_positions`."""

    def open_cursor(self, terms: PackedTerms, with_positions: bool) -> PostingsCursor:
        """Look up `terms`, in any order. Without positions, a term has one posting per document, at position 0."""

    def iter_terms(self) -> Iterator[PackedTerms]:
        """Yield all terms in byte order, in batches of bounded size."""


class Store(ABC):
    """An open index. Documents are numbered consecutively across its segments. Thread-safe.

    Args:
        path: The index directory.
        files: All local files of the index.
        mapped_files: The files that stay open until `close`.
    """

    kind: str
    """The name of the format, such as "native"."""
    segments: Sequence[Segment]
    can_seek = False
    """Whether cursors can start at any document, so that several threads can share a segment."""
    attachments: Sequence[Attachment] = ()
    """The files with data other than postings, such as stored texts."""
    conditions: tuple[str, ...] = ()
    """The conditions that selected the documents of a filtered store."""
    analysis: dict[str, Any] | None = None
    """The settings of the `Analysis` that produced the terms, if the index records them."""
    origins: Sequence[Origin] = ()
    """The input of each build that went into the index, if the index records that."""
    empty_rows: Sequence[tuple[int, str]] = ()
    """The input rows that are not documents, encoded as `index_builder.stores.empty_rows` specifies."""
    missing_data: str | None = None
    """Why `has_positions` is false, for messages: "positions" or "document lengths"."""
    histogram: Int64Matrix
    """Rows of (declared length, document count), from which window totals are computed. Requires `has_positions`."""
    fingerprint: str | None = None
    """A short content hash: equal for every copy of this index, on any machine. A temporary index has none."""

    def __init__(self, path: IndexPath, files: Iterable[Path], mapped_files: Sequence[MappedFile]) -> None:
        self.path = path
        self.name = str(path)
        """The index's name in results. A temporary index is named after its corpus instead."""
        self._mapped_files = mapped_files
        self._is_closed = False
        self._sizes_and_mtimes = {file: _get_size_and_mtime(file) for file in map(os.fspath, files)}

    @property
    def has_positions(self) -> bool:
        """Whether windows and phrases can be counted, which requires both positions and document lengths."""
        return not self.missing_data

    @property
    def base(self) -> "Store":
        """The store with all documents of the index: this one, unless it is filtered."""
        return self

    def to_base_documents(self, documents: Int64Array) -> Int64Array:
        """Convert this store's document numbers to those of `base`."""
        return documents

    def list_files(self) -> list[Path]:
        return [Path(file) for file in self._sizes_and_mtimes]

    def count_bytes(self) -> int:
        """Return the total size of the index's files."""
        return sum(file.stat().st_size for file in self.list_files())

    def iter_term_frequencies(self) -> list[TermFrequencyBatches]:
        """Return one iterator per term dictionary. Without positions, the frequencies are document frequencies."""

        def iter_batches(segment: Segment) -> TermFrequencyBatches:
            for terms in segment.iter_terms():
                yield terms, segment.open_cursor(terms, self.has_positions).posting_counts

        return [iter_batches(segment) for segment in self.segments]

    def require_unchanged(self) -> None:
        """Raise BadIndexError if the store is closed, or if a file's size or mtime has changed since it was opened.

        Call this before each query: a page's checksum is verified only on first use, and reading a mapped file that
        has been truncated kills the process with SIGBUS.
        """
        if self._is_closed:
            raise make_closed_error(self.path)
        for file, size_and_mtime in self._sizes_and_mtimes.items():
            if _get_size_and_mtime(file) != size_and_mtime:
                raise BadIndexError(
                    f"The index {self.path} has changed since it was opened: {os.path.basename(file)} was rewritten, "
                    "moved or deleted. Open the index again, or restart the program that has it open."
                )

    def close(self) -> None:
        """Release the files. Later reads raise BadIndexError, including those of a query running in another thread."""
        self._is_closed = True
        for file in self._mapped_files:
            file.close()
        for attachment in self.attachments:
            attachment.close()

    @abstractmethod
    def verify(self) -> None:
        """Read the whole index, and raise BadIndexError if it is corrupt."""


def _get_size_and_mtime(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def compute_length_histogram(segments: Iterable[Segment]) -> Int64Matrix:
    """Return rows of (declared length, document count), sorted by length."""
    return merge_histograms([np.column_stack(np.unique(segment.lengths, return_counts=True)) for segment in segments])


def merge_histograms(histograms: Sequence[Int64Matrix]) -> Int64Matrix:
    """Return the sum of histograms that have rows of (declared length, document count), sorted by length."""
    rows = np.concatenate([np.empty((0, 2), np.int64), *histograms])
    lengths, row_indices = np.unique(rows[:, 0], return_inverse=True)
    histogram = np.zeros((len(lengths), 2), np.int64)
    histogram[:, 0] = lengths
    np.add.at(histogram[:, 1], row_indices, rows[:, 1])
    return histogram
