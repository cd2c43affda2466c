"""Merge consecutive shards into one shard with a single section, and so with a single term dictionary.

The documents are concatenated. So a term's merged posting list is the concatenation of its lists in the source
sections, each shifted by the global position at which its shard now starts.

The term space is cut into ranges of bounded size. For each range, a thread decodes that part of every source
dictionary, sorts the entries by term, and transcodes the lists. The ranges are written in order.
"""

import bisect
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from ..jit import Int64Array, Int64Matrix, UInt8Array, kernel
from ..jit.byte_arrays import compare_bytes
from ..stores.native.elias_fano import transcode_lists
from ..stores.native.section import DictionaryEntries, Section
from ..stores.native.shard import Shard
from ..stores.native.writer import EncodedTerms, ShardWriter, TermStrings, encode_term_range
from ..stores.protocol import CORRUPT, PackedTerms
from .budget import MergeBudget
from .hash_table import PADDING
from .string_table import sort_strings

_MEMORY_PER_DICTIONARY_BYTE = 8
_SAMPLES_PER_RANGE = 2
_POSITION_BATCH_SIZE = 1024


def merge_shards(
    shards: Sequence[Shard], path: Path, budget: MergeBudget, advance: Callable[[int], object]
) -> dict[str, Any]:
    """Write `shards` as one shard at `path`, and return its manifest entry. `advance` receives token counts."""
    sample_bytes = max(1, budget.range_bytes // (_SAMPLES_PER_RANGE * len(shards)))
    sources = []
    span = 0
    for shard in shards:
        sources += [_Source(section, span, shard.position_count, sample_bytes) for section in shard.list_sections()]
        # A global position is an offset in a shard's concatenated, padded documents. A section indexes `span` of them,
        # from `first_position`.
        span += shard.position_count

    def iter_merged_ranges() -> Iterator[EncodedTerms]:
        pending: deque[Future[EncodedTerms]] = deque()
        with ThreadPoolExecutor(budget.thread_count) as executor:
            for first_term, stop_term in _list_term_ranges(sources, budget.range_bytes):
                pending.append(executor.submit(_merge_range, sources, first_term, stop_term, span, advance))
                if len(pending) > budget.thread_count:
                    yield pending.popleft().result()
                    # Syncing each range overlaps with merging the next ones, and leaves little for the final sync.
                    os.fsync(file.fileno())
            while pending:
                yield pending.popleft().result()

    with path.open("w+b") as file:
        writer = ShardWriter(file)
        writer.write_section(range(span), iter_merged_ranges())
        # A document's extent is its last position plus 1. It differs from its length only in a converted index.
        has_extents = any(not np.array_equal(shard.lengths, shard.extents) for shard in shards)
        extents = np.concatenate([shard.extents for shard in shards]) if has_extents else None
        return writer.finish((shard.lengths for shard in shards), extents)


class _Source:
    """A section to merge, whose shard has `shard_span` positions and starts at `shard_start` in the merged shard.

    A sparse index of its dictionary has the first term of a block after about every `sample_bytes`.
    """

    def __init__(self, section: Section, shard_start: int, shard_span: int, sample_bytes: int) -> None:
        self._section = section
        self._start = shard_start + section.first_position
        self._stop = min(self._start + section.span, shard_start + shard_span)
        # The block table has shape (blocks + 1, 2): the byte offset of each block's dictionary entries and the bit
        # offset of its posting lists, and a last row for the end.
        entry_offsets, bit_offsets = section.read_block_table(0, section.block_count).T
        block_starts = (_MEMORY_PER_DICTIONARY_BYTE * entry_offsets + bit_offsets // 8)[:-1]
        self._sampled_blocks = [0, *(np.flatnonzero(np.diff(block_starts // sample_bytes)) + 1).tolist()]
        self.sampled_terms = [section.read_entries(block, block + 1).terms[0] for block in self._sampled_blocks[1:]]
        self.sample_sizes = np.diff(block_starts[self._sampled_blocks]).tolist()
        """The bytes between each sampled term and the previous one."""
        self._sampled_blocks.append(section.block_count)
        section.file.release_pages()

    def read_range(self, first_term: bytes, stop_term: bytes | None) -> DictionaryEntries:
        """Return the entries of the terms in `[first_term, stop_term)`, and verify their posting lists."""
        first_block = self._sampled_blocks[bisect.bisect_right(self.sampled_terms, first_term)]
        stop_block = self._sampled_blocks[1 + _find_stop(self.sampled_terms, stop_term)]
        terms, frequencies, bit_offsets = self._section.read_entries(first_block, stop_block)
        first = bisect.bisect_left(terms, first_term)
        stop = _find_stop(terms, stop_term)
        end_bit = self._section.read_block_table(stop_block, stop_block)[0, 1]
        list_bounds = np.append(bit_offsets, end_bit)
        # `read` verifies the checksums of this byte range.
        self._section.file.read(list_bounds[first] // 8, -(-list_bounds[stop] // 8))
        offsets = terms.offsets[first : stop + 1]
        # Term i of a `PackedTerms` is `data[offsets[i]:offsets[i + 1]]`.
        selected_terms = PackedTerms(terms.data[offsets[0] : offsets[-1]], offsets - offsets[0])
        return DictionaryEntries(selected_terms, frequencies[first:stop], bit_offsets[first:stop])

    def copy_lists(
        self, entries: DictionaryEntries, term_ids: Int64Array, write_cursors: Int64Matrix, output: Int64Array
    ) -> None:
        """Append the posting list of entry i to the merged list of `term_ids[i]`."""
        file = self._section.file
        # This re-encodes each Elias-Fano list into `output`, at the merged positions `[_start, _stop)`. `write_cursors`
        # has shape (term IDs, 2): the write positions of each merged list's lower and upper bits.
        status = transcode_lists(
            file.data,
            self._section.span,
            self._start,
            self._stop,
            entries.frequencies,
            entries.bit_offsets,
            term_ids,
            np.empty(_POSITION_BATCH_SIZE, np.int64),
            write_cursors,
            output,
        )
        if status == CORRUPT:
            raise file.make_corruption_error()
        file.release_pages()


def _find_stop(sorted_terms: list[bytes] | PackedTerms, stop_term: bytes | None) -> int:
    return len(sorted_terms) if stop_term is None else bisect.bisect_left(sorted_terms, stop_term)


def _list_term_ranges(sources: list[_Source], max_range_bytes: int) -> list[tuple[bytes, bytes | None]]:
    """Return pairs of a first term and a stop term that cover all terms. The last stop term is None."""
    samples = (sample for source in sources for sample in zip(source.sampled_terms, source.sample_sizes, strict=True))
    first_terms = [b""]
    range_bytes = 0
    for term, size in sorted(samples):
        range_bytes += size
        if range_bytes >= max_range_bytes and term > first_terms[-1]:
            first_terms.append(term)
            range_bytes = 0
    return list(zip(first_terms, [*first_terms[1:], None], strict=True)) if sources else []


def _merge_range(
    sources: list[_Source], first_term: bytes, stop_term: bytes | None, span: int, advance: Callable[[int], object]
) -> EncodedTerms:
    """Encode the terms in `[first_term, stop_term)` for a section of `span` positions.

    The entries of all sources are numbered consecutively. A merged term's ID is the number of one of its entries.
    """
    entries_by_source = [source.read_range(first_term, stop_term) for source in sources]
    # `sort_strings` reads 8 bytes at a time, so the data needs PADDING.
    data = np.concatenate([*(entries.terms.data for entries in entries_by_source), np.frombuffer(PADDING, np.uint8)])
    sizes = np.concatenate([np.diff(entries.terms.offsets) for entries in entries_by_source])
    strings = TermStrings(data, np.cumsum(sizes) - sizes, sizes)
    frequencies = np.concatenate([entries.frequencies for entries in entries_by_source])
    advance(int(frequencies.sum()))
    sorted_ids = sort_strings(strings)
    term_ids = np.empty_like(sorted_ids)
    term_count = _group_equal_terms(strings.data, strings.starts, strings.sizes, sorted_ids, frequencies, term_ids)

    def write_lists(write_cursors: Int64Matrix, output: Int64Array) -> None:
        first = 0
        for source, entries in zip(sources, entries_by_source, strict=True):
            source.copy_lists(entries, term_ids[first : first + len(entries.terms)], write_cursors, output)
            first += len(entries.terms)

    return encode_term_range(strings, sorted_ids[:term_count], frequencies, span, write_lists)


@kernel
def _group_equal_terms(
    data: UInt8Array,
    starts: Int64Array,
    sizes: Int64Array,
    sorted_ids: Int64Array,
    frequencies: Int64Array,
    term_ids: Int64Array,
) -> int:
    """Deduplicate `sorted_ids` in place, keeping the first entry of each term, and return the number of terms.

    Entry i is `data[starts[i]:starts[i] + sizes[i]]`. `term_ids[i]` receives the entry that is kept for it, and
    `frequencies` of each kept entry becomes the term's total.
    """
    term_count = 0
    kept = -1
    for entry in sorted_ids:
        if kept < 0 or compare_bytes(data, starts[kept], sizes[kept], data, starts[entry], sizes[entry]) != 0:
            kept = sorted_ids[term_count] = entry
            term_count += 1
        else:
            frequencies[kept] += frequencies[entry]
        term_ids[entry] = kept
    return term_count
