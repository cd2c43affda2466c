"""The `Store` and `Segment` implementations for a Lucene index.

Java Palmetto stores each document's length, as its user declared it, in a stored field. It writes the document count
for each length to a histogram file beside the index.
"""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from ...errors import BadIndexError
from ...jit import Int32Array, Int64Array, Int64Matrix
from ..chunks import ReusableBuffer, count_postings
from ..protocol import OK, PackedTerms, PostingsCursor, Store, compute_length_histogram
from .data_input import LuceneFile
from .discovery import find_histogram_file, find_latest_commit
from .histogram import read_histogram
from .postings import PostingsReader
from .segment_infos import SegmentInfo, make_unsupported_error, read_segment_names
from .stored_fields import read_lengths

# Java Palmetto's field names: an indexed field for the tokens, and a stored field for the declared length.
_TEXT_FIELD = "text"
_LENGTH_FIELD = "length"


class LuceneStore(Store):
    """The Lucene index in `directory`, opened read-only: no lock or cache file is written."""

    kind = "lucene"
    segments: list["LuceneSegment"]

    def __init__(self, directory: Path) -> None:
        commit_path = find_latest_commit(directory)
        if commit_path is None:
            raise BadIndexError(f"{directory} is not a Lucene index: it has no segments_N file.")
        commit = LuceneFile.from_path(commit_path)
        self.segments = [LuceneSegment(SegmentInfo(directory, name)) for name in read_segment_names(commit)]
        if not self.segments:
            raise BadIndexError(f"The index {directory} has no documents. Build it again from a non-empty corpus.")
        infos = [segment.info for segment in self.segments]
        field_names = {name for info in infos for name in info.fields}
        if _TEXT_FIELD not in field_names:
            raise make_unsupported_error(directory, f"it has no field {_TEXT_FIELD!r}, only {sorted(field_names)}")
        # Setting `missing_data` makes `has_positions` false, so that only document co-occurrence can be counted.
        if any(segment.postings and not segment.postings.field.has_positions for segment in self.segments):
            self.missing_data = "positions"
        elif any(_LENGTH_FIELD not in info.fields for info in infos):
            self.missing_data = "document lengths"

        histogram_path = find_histogram_file(directory)
        self._histogram_file = LuceneFile.from_path(histogram_path) if histogram_path else None
        mapped_files = [file.mapped_file for file in (commit, self._histogram_file) if file]
        paths = [Path(file.path) for file in mapped_files]
        for info in infos:
            mapped_files += [file.mapped_file for file in info.open_files.values()]
            paths += info.list_files()
        super().__init__(directory, paths, mapped_files)
        # Lucene 4.4 has no data checksums, so hash each file's size and last 4 KiB. That covers the small files whole,
        # including each segment's timestamp, and the totals at the end of each term dictionary.
        tails = b"".join(len(file.data).to_bytes(8) + file.data[-4096:].tobytes() for file in mapped_files)
        self.fingerprint = hashlib.sha256(tails).hexdigest()[:16]

    @cached_property
    def histogram(self) -> Int64Matrix:  # type: ignore[override]
        return read_histogram(self._histogram_file) if self._histogram_file else compute_length_histogram(self.segments)

    def verify(self) -> None:
        self.require_unchanged()
        for segment in self.segments:
            segment.verify()
        file = self._histogram_file
        if file and self.has_positions and not np.array_equal(self.histogram, compute_length_histogram(self.segments)):
            raise BadIndexError(
                f"{file.name} does not match the document lengths in {self.path}: one of them is corrupt, or the "
                "histogram belongs to another index. Copy both again, or remove the histogram to use the lengths."
            )


class LuceneSegment:
    """A `Segment`. Its lengths are decoded on first use, since document counting does not need them."""

    def __init__(self, info: SegmentInfo) -> None:
        self.info = info
        self.document_count = info.document_count
        text_field = info.fields.get(_TEXT_FIELD)
        # The suffix names the field's postings files. It is None if the field has no terms in this segment.
        suffix = text_field and info.get_postings_suffix(text_field)
        self.postings = PostingsReader(info, text_field, suffix) if text_field and suffix else None
        self._stored_fields = info.open_file(".fdt") if _LENGTH_FIELD in info.fields else None

    @cached_property
    def lengths(self) -> Int32Array:
        if self._stored_fields is None:
            raise BadIndexError(f"{self.info.open_file('.fnm').name} has no field {_LENGTH_FIELD!r}.")
        return read_lengths(self._stored_fields, self.info.fields[_LENGTH_FIELD].number, self.document_count)

    def open_cursor(self, terms: PackedTerms, with_positions: bool) -> PostingsCursor:
        if self.postings is None:
            return PostingsCursor(np.zeros(len(terms), np.int64), np.empty((0, 0), np.int64), _decode_empty_segment)
        if with_positions and not self.postings.field.has_positions:
            raise BadIndexError(f"{self.postings.doc_file.name} was indexed without positions.")
        return self.postings.open_cursor(terms, with_positions)

    def iter_terms(self) -> Iterator[PackedTerms]:
        return self.postings.dictionary.iter_terms() if self.postings else iter(())

    def verify(self) -> None:
        """Decode everything and compare with the term dictionary's totals, since Lucene 4.4 has no data checksums."""
        if self._stored_fields:
            _ = self.lengths
        if self.postings is None:
            return
        dictionary = self.postings.dictionary
        has_positions = self.postings.field.has_positions
        buffer = ReusableBuffer()
        sum_doc_freq = posting_count = 0
        for terms in self.iter_terms():
            # Without positions, a term has one posting per document. With them, it has one per occurrence.
            document_frequencies = self.open_cursor(terms, with_positions=False).posting_counts
            if not document_frequencies.all():
                raise dictionary.file.make_corruption_error("the lookup of an enumerated term fails")
            sum_doc_freq += int(document_frequencies.sum())
            posting_count += count_postings(self.open_cursor(terms, has_positions), self.document_count, buffer)
        expected_count = dictionary.sum_total_term_freq if has_positions else dictionary.sum_doc_freq
        if sum_doc_freq != dictionary.sum_doc_freq or posting_count != expected_count:
            raise dictionary.file.make_corruption_error("its term frequencies do not sum to the totals in its summary")


def _decode_empty_segment(
    states: Int64Matrix, first_document: int, stop_document: int, postings: Int64Array, offsets: Int64Array
) -> int:
    """The decoder for a segment without terms, which has no postings files."""
    offsets[:] = 0
    return OK
