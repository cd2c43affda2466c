"""Convert shards to a Whoosh index, one segment per shard. Whoosh itself writes only the table of contents (TOC).

A shard is one file of the native index, with the postings of a range of documents.
"""

import itertools
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ...analysis import Analysis
from ...errors import InputError
from ...jit import UInt8Array
from ..chunks import PostingsChunk, ReusableBuffer, read_chunks
from ..page_checksums import append_checksums
from ..protocol import PackedTerms, Segment
from . import files
from . import postings as codec
from .term_dictionary import TERM_INFO, TermDictionaryWriter

# Whoosh's source triggers SyntaxWarnings when Python first compiles it.
with warnings.catch_warnings(action="ignore"):
    from whoosh.codec.whoosh3 import W3Codec, W3Segment
    from whoosh.fields import TEXT, Schema
    from whoosh.filedb.filestore import FileStorage
    from whoosh.index import TOC
    from whoosh.util.numeric import byte_to_length

# Batch size in postings, or in document lengths.
_BATCH_SIZE = 1 << 19
_MAX_LIST_SIZE = 2**31 - 1
# Whoosh encodes a document length in one byte: the number of these thresholds that it exceeds.
_LENGTH_THRESHOLDS = np.array([byte_to_length(code) for code in range(255)], np.int32)


def write_whoosh(
    shards: Iterator[Segment], analysis: dict[str, Any], output_directory: Path, replaced_directory: Path
) -> dict[str, Any]:
    """Write the index to `output_directory`, and return its manifest keys.

    Its generation is above any in `replaced_directory`, so its file names differ from those of the index it replaces.
    """
    # Each Whoosh commit adds 1 to the TOC's generation. Ours are multiples of GENERATION_STEP, so that a reader can
    # detect such a commit.
    latest_generation = max(files.list_generations(replaced_directory), default=0)
    generation = (latest_generation // files.GENERATION_STEP + 1) * files.GENERATION_STEP
    entries = []
    segments = []
    for number, shard in enumerate(shards):
        name = files.format_segment_name(generation, number)
        entries.append(_write_segment(shard, output_directory / name))
        segment = W3Segment(W3Codec(), files.INDEX_NAME, shard.document_count, segid=name.partition("_")[2])
        segment._fieldlengths = {files.FIELD_NAME: int(shard.lengths.sum(dtype=np.int64))}
        segments.append(segment)
    schema = Schema(**{files.FIELD_NAME: TEXT(analyzer=Analysis(**analysis).analyzer)})
    TOC(schema, segments, generation).write(FileStorage(str(output_directory)), files.INDEX_NAME)
    checksums = {path.name: files.sync_and_checksum_file(path) for path in sorted(output_directory.iterdir())}
    return {"generation": generation, "segments": entries, "checksums": checksums}


def _write_segment(shard: Segment, base_path: Path) -> dict[str, int]:
    """Write the files named `base_path` plus a suffix, and return the segment's manifest entry."""
    length_batches = np.array_split(shard.lengths, 1 + shard.document_count // _BATCH_SIZE)
    length_bytes = np.concatenate(
        [np.searchsorted(_LENGTH_THRESHOLDS, lengths).astype(np.uint8) for lengths in length_batches]
    )
    base_path.with_suffix(files.LENGTH_BYTES_SUFFIX).write_bytes(length_bytes.data)
    # No document has stored fields, so this column is a size of 0 for each, followed by the sizes' type code.
    base_path.with_suffix(files.STORED_FIELDS_SUFFIX).write_bytes(bytes(shard.document_count) + b"B")
    with (
        base_path.with_suffix(files.POSTINGS_SUFFIX).open("w+b") as postings_file,
        base_path.with_suffix(files.TERMS_SUFFIX).open("w+b") as terms_file,
        tempfile.TemporaryFile(dir=base_path.parent) as spill_file,
    ):
        postings_file.write(shard.lengths.data)
        dictionary = TermDictionaryWriter(terms_file, spill_file)
        buffer = ReusableBuffer()
        for terms in _iter_term_groups(shard):
            dictionary.add_terms(terms, _write_posting_lists(shard, terms, length_bytes, buffer, postings_file))
        append_checksums(postings_file)
        return {"documents": shard.document_count, **dictionary.finish()}


def _iter_term_groups(shard: Segment) -> Iterator[PackedTerms]:
    """Yield all terms in order, in groups that are a single term or have fewer than _BATCH_SIZE postings."""
    for terms in shard.iter_terms():
        batch_numbers = np.cumsum(shard.open_cursor(terms, with_positions=True).posting_counts) // _BATCH_SIZE
        boundary_terms = np.flatnonzero(np.diff(batch_numbers, prepend=0))
        for start, stop in itertools.pairwise(sorted({0, *boundary_terms, *boundary_terms + 1, len(terms)})):
            offsets = terms.offsets[start : stop + 1]
            yield PackedTerms(terms.data[offsets[0] : offsets[-1]], offsets - offsets[0])


def _write_posting_lists(
    shard: Segment, terms: PackedTerms, length_bytes: UInt8Array, buffer: ReusableBuffer, file: BinaryIO
) -> NDArray[Any]:
    """Append the posting lists of `terms` to `file`, and return their TERM_INFO records."""
    cursor = shard.open_cursor(terms, with_positions=True)
    first_offset = file.tell()
    # A row per term, which `encode_postings` updates across chunks. It needs UNWRITTEN_POSTINGS to mark a list's last
    # block, and counts LIST_SIZE in bytes.
    statistics = np.zeros((len(terms), len(codec.STATISTICS_COLUMNS)), np.int64)
    statistics[:, codec.UNWRITTEN_POSTINGS] = cursor.posting_counts

    def write_chunk(chunk: PostingsChunk) -> None:
        # Term i's postings are `chunk.postings[chunk.offsets[i]:chunk.offsets[i + 1]]`, one per occurrence.
        document_count = chunk.stop_document - chunk.first_document
        output = np.empty(codec.compute_max_encoded_size(len(terms), document_count, int(chunk.offsets[-1])), np.uint8)
        scratch = codec.allocate_scratch()
        size = codec.encode_postings(chunk.postings, chunk.offsets, length_bytes, statistics, scratch, output)
        file.write(output[:size].data)

    if len(terms) == 1:
        for chunk in read_chunks(cursor, shard.document_count, buffer, _BATCH_SIZE):
            write_chunk(chunk)
    else:
        # Each list must be contiguous in the file, so a group of terms cannot be split into document ranges.
        postings = buffer.get_array(_BATCH_SIZE)
        offsets = np.empty(len(terms) + 1, np.int64)
        cursor.read(shard.document_count, postings, offsets)
        write_chunk(PostingsChunk(postings, offsets, 0, shard.document_count))

    list_sizes = statistics[:, codec.LIST_SIZE]
    if list_sizes.max() > _MAX_LIST_SIZE:
        raise InputError(
            "A term's posting list in one shard exceeds Whoosh's limit of 2 GB. "
            "Use a smaller --shard-size or --store native."
        )
    infos = np.zeros(len(terms), TERM_INFO)
    infos["weight"] = infos["total_frequency"] = cursor.posting_counts
    infos["document_frequency"] = statistics[:, codec.DOCUMENT_FREQUENCY]
    infos["min_length_byte"] = statistics[:, codec.MIN_LENGTH_BYTE]
    infos["max_length_byte"] = statistics[:, codec.MAX_LENGTH_BYTE]
    infos["max_frequency"] = statistics[:, codec.MAX_FREQUENCY]
    infos["first_document"] = statistics[:, codec.FIRST_DOCUMENT]
    infos["last_document"] = statistics[:, codec.LAST_DOCUMENT]
    infos["postings_offset"] = first_offset + np.cumsum(list_sizes) - list_sizes
    infos["postings_size"] = list_sizes
    return infos
