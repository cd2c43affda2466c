"""Compute the score or the count of every pair of many words. Counting goes tile by tile, so memory is bounded.

A tile is a rectangular part of the matrix that is counted in one pass over the index. It is scored in blocks, and a
strip is one row of blocks. A word (`slots[i]`) is a tuple of terms. Its statistics are a row of counts, with columns
such as `DOCUMENT_FREQUENCY`. An occurrence is out of range if its position is at or past its document's declared
length, which happens only in indexes that Java Palmetto built.
"""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from index_builder.errors import InputError
from index_builder.jit import Int64Matrix
from index_builder.stores.protocol import Store
from index_builder.utils.lowercase import lowercase_like_java
from index_builder.utils.progress import open_progress_bar

from ..coherence import pipeline
from ..coherence.compat_modes import CompatMode
from ..coherence.lookup import get_analysis
from ..coherence.measure import Measure
from ..coherence.notes import describe_double_stemming, describe_invalid_total
from ..coherence.options import Options
from ..coherence.provenance import IndexIdentity
from ..coherence.scoring import build_provenance
from ..counting import counter
from ..counting.count_models import MAX_WORDS, CountModel, Phrase
from ..counting.interval_join import WORKING_BYTES, WordBatches
from ..counting.interval_kernels import DOCUMENT_FREQUENCY, MARGINAL_COUNT, OUT_OF_RANGE_COUNT, STATISTIC_COUNT
from ..counting.posting_lists import require_positions
from ..counting.threads import run_in_parallel
from ..counting.tiles import Tile
from ..counting.totals import compute_total, count_documents
from .axis import WordSource, build_axis, format_examples
from .counts import Counts
from .listing import split_range
from .matrix_files import ArrayOpener, FilePath, allocate_matrix
from .min_count import MinCountMonitor
from .word_matrix import Matrix

MAX_MATRIX_WORDS = 50_000
TILE_WORDS = 10_240
# The side of the square blocks that formulas are applied to: fits the cache and amortizes the Python calls.
BLOCK_WORDS = 240

BlockPair = tuple[NDArray[Any], NDArray[Any]]
"""The matrix entries of a block [rows, columns], and those of its mirror image [columns, rows]."""


def compute_matrix(
    store: Store, words: WordSource, options: Options, as_counts: bool, path: FilePath | None, dtype: DTypeLike | None
) -> Matrix:
    """Return the score of each topic (word i, word j), or with `as_counts` its count. `options` has one measure."""
    provenance = build_provenance(store, options)
    ((label, measure),) = provenance.measures.items()
    # The count model defines co-occurrence: within a window of tokens or, if `window` is None, within a document.
    if (model := measure.count_model).window:
        require_positions(store)
    # The denominator of the probabilities. Under the context model, short documents can make it negative.
    if (total := compute_total(store, model)) <= 0 and not as_counts:
        raise InputError(describe_invalid_total(label, measure, total))
    # With `split_unknown`, `new_york` is read as a phrase if the index lacks that term.
    axis = build_axis(store, words, options, measure.split_unknown)
    dtype = _resolve_dtype(dtype, as_counts)
    working_bytes = _estimate_working_bytes(len(axis.words), dtype)
    settings = {"entries": "counts" if as_counts else label, "total": total, "notes": [], **provenance.to_dict()}
    with allocate_matrix(axis.words, dtype, working_bytes, path, settings) as open_array:
        writer = _MatrixWriter(store, axis.slots, model, open_array, options.progress)
        # Warns if the default minimum count, below which a count becomes 0, affects many of the co-occurring pairs.
        monitor = MinCountMonitor(store, options)
        if as_counts:
            statistics = writer.write_counts()
        else:
            statistics = writer.write_tiles(functools.partial(_score_block, measure, provenance.mode, monitor))
        warnings = monitor.list_warnings()
        if unknown := list(itertools.compress(axis.words, statistics[:, DOCUMENT_FREQUENCY] == 0)):
            is_dropped = provenance.mode.drops_unknown_words and not as_counts
            treatment = "dropped from their pairs" if is_dropped else "counted as 0"
            warnings.append(f"Not in the index, so {treatment}: {format_examples(unknown)}.")
            warnings += describe_double_stemming(store, [unknown], options)
        settings["notes"] = axis.notes + warnings
    options.emit_warnings(warnings)
    return Matrix(open_array() if path is None else np.load(path, "r"), axis.words, provenance, settings["notes"])


def count_topic(store: Store, words: WordSource, model: CountModel, options: Options) -> Counts:
    """Return the counts of one topic. Up to `MAX_WORDS` words are counted as in scoring, and more in tiles."""
    axis = build_axis(store, words, options, options.resolve_mode(store).should_split_unknown(store))
    if len(axis.words) <= MAX_WORDS:
        # `pairs` has shape (1 topic, words, words), with marginal counts on the diagonal.
        counts = counter.count_cooccurrences(store, [axis.slots], [model])[0][model].pairs[0]
    else:
        dtype = np.dtype(np.int64)
        working_bytes = _estimate_working_bytes(len(axis.words), dtype)
        with allocate_matrix(axis.words, dtype, working_bytes, path=None, settings={}) as open_array:
            _MatrixWriter(store, axis.slots, model, open_array, options.progress).write_counts()
            counts = open_array()
    labels = axis.words if get_analysis(store).keep_case else list(map(lowercase_like_java, axis.words))
    return Counts(labels, counts, compute_total(store, model), model, IndexIdentity.from_store(store))


def _resolve_dtype(dtype: DTypeLike | None, as_counts: bool) -> np.dtype[Any]:
    """Validate `dtype`. The default is int64 for counts, and float64 for scores."""
    allowed = ("int64",) if as_counts else ("float64", "float32", "float16")
    for name in allowed:
        if dtype is None or np.dtype(name) == dtype:
            return np.dtype(name)
    raise InputError(f"The dtype of {'counts' if as_counts else 'scores'} is {' or '.join(allowed)}, not {dtype!r}.")


def _estimate_working_bytes(word_count: int, dtype: np.dtype[Any]) -> int:
    """Return the memory that counting takes. Raise `InputError` if `word_count` exceeds `MAX_MATRIX_WORDS`."""
    if word_count > MAX_MATRIX_WORDS:
        raise InputError(
            f"{word_count:,} words are too many: a matrix takes at most {MAX_MATRIX_WORDS:,}, and this one would need "
            f"{word_count**2 * dtype.itemsize / 1e9:,.0f} GB. Keep the most frequent words, or those of your model."
        )
    # A tile's counts are int32.
    return 4 * _choose_tile_size(word_count) ** 2 + WORKING_BYTES


def _choose_tile_size(word_count: int) -> int:
    """Return the side of the fewest equal tiles of at most `TILE_WORDS` words."""
    return math.ceil(word_count / math.ceil(word_count / TILE_WORDS))


def _score_block(
    measure: Measure, mode: CompatMode, monitor: MinCountMonitor, tile: Tile, rows: slice, columns: slice
) -> BlockPair:
    """Score the two-word topics of one block of `tile`, in both word orders."""
    is_row_known = tile.row_statistics[rows, DOCUMENT_FREQUENCY] > 0
    is_column_known = tile.column_statistics[columns, DOCUMENT_FREQUENCY] > 0

    def score_pairs(has_first: NDArray[np.bool], has_second: NDArray[np.bool], column_first: bool) -> NDArray[Any]:
        # `joint` has shape (first words, second words). The marginal counts `first` and `second` broadcast to it.
        counts = tile.get_pair_counts(rows, columns, column_first)
        monitor.record_counts(counts.joint)
        scores = pipeline.compute_pair_scores(measure, counts)
        if not mode.drops_unknown_words or (has_first.all() and has_second.all()):
            return scores
        # gensim drops unknown words, and scores the one word that may remain.
        marginals = np.where(has_first[:, None], counts.first, counts.second).reshape(-1, 1, 1)
        batch = counter.BatchCounts(counts.model, marginals, counts.total, counts.document_count)
        single_word_scores = pipeline.compute_scores(measure, batch).reshape(scores.shape)
        has_both = np.logical_and.outer(has_first, has_second)
        has_any = np.logical_or.outer(has_first, has_second)
        return np.select([has_both, has_any], [scores, single_word_scores], np.nan)

    scores = score_pairs(is_row_known, is_column_known, column_first=False)
    if pipeline.is_order_invariant(measure):
        return scores, scores.T
    return scores, score_pairs(is_column_known, is_row_known, column_first=True)


def _count_block(tile: Tile, rows: slice, columns: slice) -> BlockPair:
    """Return the joint counts of one block of `tile`, with the marginal counts on the matrix's diagonal."""
    counts = tile.get_joint_counts(rows, columns)
    # A tile is symmetric if its rows and its columns are the same words.
    if tile.is_symmetric and rows == columns:
        np.fill_diagonal(counts, tile.row_statistics[rows, MARGINAL_COUNT])
    return counts, counts.T


@dataclass(frozen=True)
class _MatrixWriter:
    """Fills the matrix of the words `slots`. Its methods return each word's statistics."""

    store: Store
    slots: list[Phrase]
    model: CountModel
    open_array: ArrayOpener
    progress: bool | None

    def write_counts(self) -> Int64Matrix:
        """Write the counts that scoring would get for one topic of all the words."""
        # For each word, its pairs with any word's out-of-range occurrences.
        pair_counts = np.zeros(len(self.slots), np.int64)

        def add_out_of_range_pairs(tile: Tile, rows: slice, columns: slice) -> None:
            if tile.out_of_range_pairs:
                # Matrix 0 has a row for each row word's out-of-range occurrences, and matrix 1 for each column word's.
                pair_counts[columns] += tile.out_of_range_pairs[0][:, :].sum(axis=0)
                pair_counts[rows] += 0 if tile.is_symmetric else tile.out_of_range_pairs[1][:, :].sum(axis=0)

        statistics = self.write_tiles(_count_block, add_out_of_range_pairs)
        if out_of_range_count := statistics[:, OUT_OF_RANGE_COUNT].sum():
            # Java Palmetto credits all out-of-range occurrences to a topic's first word.
            pair_counts[0] = out_of_range_count
            matrix = self.open_array()
            matrix[0] += pair_counts
            matrix[1:, 0] += pair_counts[1:]
        return statistics

    def write_tiles(
        self,
        compute_block: Callable[[Tile, slice, slice], BlockPair],
        on_tile: Callable[[Tile, slice, slice], None] = lambda *_: None,
    ) -> Int64Matrix:
        """Count each tile of the upper triangle, and write its blocks and their mirror images.

        `compute_block` gets slices of the tile. `on_tile` gets each finished tile with its slices of the matrix.
        """
        tile_ranges = split_range(len(self.slots), _choose_tile_size(len(self.slots)))
        groups = [(words, WordBatches(self.store, self.slots[words])) for words in tile_ranges]
        tiles = list(itertools.combinations_with_replacement(groups, 2))
        statistics = np.zeros((len(self.slots), STATISTIC_COUNT), np.int64)
        document_count = count_documents(self.store)
        # Counting a tile and writing it take about equally long, so each advances the bar by `document_count`.
        with open_progress_bar(
            self.progress,
            desc="Matrix",
            total=2 * document_count * len(tiles),
            bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
            delay=0.5,
        ) as advance:

            def write_strip(tile: Tile, upper: NDArray[Any], lower: NDArray[Any], rows: slice) -> None:
                for columns in split_range(len(tile.column_statistics), BLOCK_WORDS):
                    if not tile.is_symmetric or columns.start >= rows.start:
                        block, mirrored = compute_block(tile, rows, columns)
                        # On the diagonal both are the same entries, and `block` takes precedence.
                        lower[columns, rows] = mirrored
                        upper[rows, columns] = block
                advance(document_count * (rows.stop - rows.start) // len(tile.row_statistics))

            for (rows, row_words), (columns, column_words) in tiles:
                tile = Tile(self.store, self.model, row_words, column_words, advance)
                matrix = self.open_array()
                write = functools.partial(write_strip, tile, matrix[rows, columns], matrix[columns, rows])
                strips = split_range(len(tile.row_statistics), BLOCK_WORDS)
                run_in_parallel([functools.partial(write, strip) for strip in strips])
                statistics[rows] = tile.row_statistics
                on_tile(tile, rows, columns)
                # Release the tile and the mapped pages before the next ones are allocated.
                del tile, matrix, write
        return statistics
