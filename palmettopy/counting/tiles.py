"""A tile is a rectangular block of a word-by-word co-occurrence matrix.

A count model defines co-occurrence: within a document, a sliding window, or a context of some positions around a word.
An occurrence is out of range if its position is at or past its document's declared length, which can happen in an
index that Java Palmetto built. Only the context model treats such occurrences differently, as Java Palmetto does.
"""

import numpy as np

from index_builder.jit import Int64Matrix
from index_builder.stores.protocol import Store

from .count_models import CountModel
from .counter import PairCounts
from .interval_join import CountMatrix, ProgressCallback, WordBatches, count_matrix
from .interval_kernels import MARGINAL_COUNT, OUT_OF_RANGE_COUNT, OUT_OF_RANGE_SELF_PAIRS
from .totals import compute_total, count_documents


class Tile:
    """The counts of the words `rows` with the words `columns`, computed on construction.

    If `columns` is the same object as `rows`, the tile is symmetric, which halves the work.

    Attributes:
        row_statistics, column_statistics: One row per word. The columns used here are its marginal count, its number
            of out-of-range occurrences, and their number of pairs with its own in-range occurrences (self pairs).
        out_of_range_pairs: None unless the context model meets out-of-range positions. Then the pairs of each row
            word's out-of-range occurrences with each column word's in-range ones, and the same with the roles swapped.
    """

    def __init__(
        self, store: Store, model: CountModel, rows: WordBatches, columns: WordBatches, on_progress: ProgressCallback
    ) -> None:
        # `WordBatches` is a list of words, split into tasks. The counts have shape (row words, column words).
        self._counts, self.row_statistics, self.column_statistics = count_matrix(
            store, model, rows, columns, on_progress
        )
        self._model = model
        self._total = compute_total(store, model)
        self._document_count = count_documents(store)
        self.is_symmetric = rows is columns
        self.out_of_range_pairs: tuple[CountMatrix, CountMatrix] | None = None
        if self.row_statistics[:, OUT_OF_RANGE_COUNT].any() or self.column_statistics[:, OUT_OF_RANGE_COUNT].any():
            by_row = by_column = count_matrix(store, model, rows, columns, only_out_of_range=True).counts
            if not self.is_symmetric:
                by_column = count_matrix(store, model, columns, rows, only_out_of_range=True).counts
            self.out_of_range_pairs = by_row, by_column

    def get_joint_counts(self, rows: slice, columns: slice) -> Int64Matrix:
        """Return the joint counts of in-range occurrences. A word with itself counts as in a topic that repeats it."""
        if not self.is_symmetric:
            return self._counts[rows, columns]
        # A symmetric tile splits a pair's count between (i, j) and (j, i), and omits each occurrence with itself.
        counts = self._counts[rows, columns] + self._counts[columns, rows].T
        diagonal = np.arange(max(rows.start, columns.start), min(rows.stop, columns.stop, len(self.row_statistics)))
        counts[diagonal - rows.start, diagonal - columns.start] += self.row_statistics[diagonal, MARGINAL_COUNT]
        return counts

    def get_pair_counts(self, rows: slice, columns: slice, column_first: bool = False) -> PairCounts:
        """Return the counts of the topics (row word, column word), or with `column_first` (column word, row word).

        Axis 0 of the result is always the topic's first word.
        """
        first_words = self.row_statistics[rows]
        second_words = self.column_statistics[columns]
        joint_counts = self.get_joint_counts(rows, columns)
        if column_first:
            first_words, second_words = second_words, first_words
            rows, columns = columns, rows
            joint_counts = joint_counts.T
        # The shapes (first words, 1) and (1, second words) broadcast against `joint_counts`.
        first_counts = first_words[:, [MARGINAL_COUNT]]
        second_counts = second_words[:, [MARGINAL_COUNT]].T
        if self.out_of_range_pairs:
            # Java Palmetto credits the out-of-range occurrences of both words to the first.
            first_counts = first_counts + first_words[:, [OUT_OF_RANGE_COUNT]] + second_words[:, OUT_OF_RANGE_COUNT]
            joint_counts = joint_counts + self.out_of_range_pairs[column_first][rows, columns]
            joint_counts += second_words[:, OUT_OF_RANGE_SELF_PAIRS]
        return PairCounts(first_counts, second_counts, joint_counts, self._model, self._total, self._document_count)
