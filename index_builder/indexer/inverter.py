"""Invert blocks of text into one shard, in bounded memory.

This is single-pass in-memory indexing: tokens are buffered as term IDs, and each full buffer is flushed as one section
of the shard, with its own posting lists and term dictionary. A section may end inside a document.

A token's *global position* is its offset in the concatenation of the shard's documents, each of which is padded to a
whole number of cells of `1 << CELL_BITS` positions. A *token stream* is an array of term IDs with LINE_END after each
document.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..analysis import Analysis
from ..corpus.blocks import Block
from ..errors import InputError
from ..jit import Int32Array, Int64Array, kernel
from ..stores.empty_rows import EmptyRowEncoder
from ..stores.native.global_positions import CELL_BITS, MAX_CELLS, compute_cell_offsets, count_cells_for_extent
from ..stores.native.writer import ShardWriter
from .hash_table import LINE_END
from .string_table import StringTable, ensure_capacity, sort_strings
from .term_encoder import TermEncoder

MAX_DOCUMENT_LENGTH = 2**31 - 1
# A buffered token is an int32. Flushing takes the rest of these amounts.
_BYTES_PER_TOKEN = 4 + 3
_BYTES_PER_TERM = 80
_TOKEN_BATCH_SIZE = 1 << 15


def invert_blocks(
    blocks: Iterable[Block],
    analysis: Analysis,
    max_bytes: int,
    path: Path,
    empty_rows: EmptyRowEncoder | None = None,
    on_block: Callable[[Block, bool], None] | None = None,
) -> dict[str, Any]:
    """Write the documents of `blocks` as a shard at `path`, and return the shard's manifest entry.

    A section is flushed once it needs over `max_bytes` of memory. `empty_rows` records the rows without a document.
    `on_block` gets each block once it is inverted, and whether its last document continues in the next block.
    """
    with path.open("w+b") as file, tempfile.SpooledTemporaryFile(1 << 22, dir=str(path.parent)) as lengths_file:
        writer = ShardWriter(file)
        buffer = _SectionBuffer(analysis, empty_rows)
        is_document_open = False
        for block in blocks:
            if buffer.nbytes > max_bytes:
                buffer.flush(writer)
                buffer = _SectionBuffer(analysis, empty_rows, buffer.document_start, buffer.position)
            lengths, is_document_open = buffer.add_block(block, is_document_open)
            lengths_file.write(lengths.tobytes())
            if on_block:
                on_block(block, is_document_open)
        buffer.flush(writer)
        return writer.finish(_read_lengths(lengths_file))


def _read_lengths(lengths_file: IO[bytes]) -> Iterator[Int32Array]:
    lengths_file.seek(0)
    while data := lengths_file.read(1 << 20):
        yield np.frombuffer(data, np.int32)


class _SectionBuffer:
    """The tokens since the last flush.

    `document_start` is the global position of the current document, and `position` is the next position within it.
    """

    def __init__(
        self, analysis: Analysis, empty_rows: EmptyRowEncoder | None, document_start: int = 0, position: int = 0
    ) -> None:
        self.document_start = document_start
        self.position = position
        self._section_start = document_start + position
        self._initial_position = position
        self._terms = StringTable()
        self._encoder = TermEncoder(analysis, self._terms, empty_rows)
        self._token_streams: list[Int32Array] = []
        self._token_count = 0
        self._frequencies = np.empty(0, np.int64)

    @property
    def nbytes(self) -> int:
        """An upper bound on the memory needed until the flush has ended, even if a hash table doubles."""
        table_bytes = self._terms.nbytes + self._encoder.nbytes
        return 2 * table_bytes + _BYTES_PER_TOKEN * self._token_count + _BYTES_PER_TERM * self._terms.string_count

    def add_block(self, block: Block, is_document_open: bool) -> tuple[Int32Array, bool]:
        """Return the lengths of the documents that end in `block`, and whether another document is still open."""
        old_term_count = self._terms.string_count
        # The encoder adds each new term to `_terms`, which assigns consecutive IDs.
        token_stream, is_document_open = self._encoder.encode_block(block, is_document_open)
        self._token_streams.append(token_stream)
        self._token_count += len(token_stream)
        self._frequencies = ensure_capacity(self._frequencies, old_term_count, self._terms.string_count)
        self._frequencies[old_term_count : self._terms.string_count] = 0

        lengths = np.empty(len(token_stream) + 1, np.int64)
        document_count = _count_tokens(token_stream, self._frequencies, self.position, lengths)
        self.position = int(lengths[document_count])
        finished_lengths = lengths[:document_count].astype(np.int32)
        # Each document's first cell, and then the total cell count. None if that exceeds MAX_CELLS, a shard's limit.
        cell_offsets = compute_cell_offsets(finished_lengths)
        if (
            cell_offsets is None
            or lengths[: document_count + 1].max() > MAX_DOCUMENT_LENGTH
            or (self.document_start >> CELL_BITS) + int(cell_offsets[-1]) > MAX_CELLS
        ):
            raise InputError(
                f"A document has more than {MAX_DOCUMENT_LENGTH:,} tokens. Put each document on a line of its own."
            )
        self.document_start += int(cell_offsets[-1]) << CELL_BITS
        return finished_lengths, is_document_open

    def flush(self, writer: ShardWriter) -> None:
        """Write the tokens as one section. The buffer cannot take more blocks afterwards."""
        del self._encoder
        terms = self._terms.get_strings()
        writer.add_section(
            terms,
            sort_strings(terms),
            self._frequencies[: self._terms.string_count],
            range(self._section_start, self.document_start + self.position),
            self._iter_token_batches(),
        )

    def _iter_token_batches(self) -> Iterator[tuple[Int32Array, Int64Array]]:
        """Yield term IDs and their global positions, relative to the section. Each batch overwrites the last."""
        state = np.array([-self._initial_position, self._initial_position], np.int64)
        term_ids = np.empty(_TOKEN_BATCH_SIZE, np.int32)
        global_positions = np.empty(_TOKEN_BATCH_SIZE, np.int64)
        for token_stream in self._token_streams:
            for start in range(0, len(token_stream), _TOKEN_BATCH_SIZE):
                size = _assign_positions(
                    token_stream[start : start + _TOKEN_BATCH_SIZE], state, term_ids, global_positions
                )
                yield term_ids[:size], global_positions[:size]


@kernel
def _count_tokens(token_stream: Int32Array, frequencies: Int64Array, position: int, lengths: Int64Array) -> int:
    """Add each token to `frequencies[term ID]`, and return the number of documents that end in `token_stream`.

    `lengths` receives their lengths, and then that of the open document. The first document starts at `position`.
    """
    document_count = 0
    for term_id in token_stream:
        if term_id == LINE_END:
            lengths[document_count] = position
            document_count += 1
            position = 0
        else:
            frequencies[np.uint64(term_id)] += 1
            position += 1
    lengths[document_count] = position
    return document_count


@kernel
def _assign_positions(
    token_stream: Int32Array, state: Int64Array, term_ids: Int32Array, global_positions: Int64Array
) -> int:
    """Write each token's term ID and global position, dropping the LINE_END markers. Return the number of tokens.

    `state` is (the global position of the current document, the next position within it).
    """
    document_start = state[0]
    position = state[1]
    token_count = 0
    for term_id in token_stream:
        if term_id == LINE_END:
            # The document's length is rounded up to whole cells, and is at least one cell.
            document_start += count_cells_for_extent(position) << CELL_BITS
            position = 0
        else:
            term_ids[np.uint64(token_count)] = term_id
            global_positions[np.uint64(token_count)] = document_start + position
            token_count += 1
            position += 1
    state[0] = document_start
    state[1] = position
    return token_count
