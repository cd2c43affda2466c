"""Encode blocks of a corpus as term IDs, by chaining memoized stages of the analysis.

Each `AnalysisCache` applies its stage once to each distinct string, and passes the result to its first argument for
IDs. The first stage tokenizes and normalizes. The second, "reducing", removes stop words, lemmatizes and stems.
"""

from ..analysis import Analysis
from ..corpus.blocks import Block
from ..jit import Int32Array
from ..stores.empty_rows import EmptyRowEncoder
from .analysis_cache import AnalysisCache
from .string_table import StringTable


class TermEncoder:
    """Analyzes text, and interns the terms in the table `terms`. `empty_rows` records the rows without a document."""

    def __init__(self, analysis: Analysis, terms: StringTable, empty_rows: EmptyRowEncoder | None = None) -> None:
        # Stemming is slow, so the strings `River`, `river,` and `river.` first become one word, which is stemmed once.
        self._word_cache = word_cache = AnalysisCache(terms.intern_text, analysis.reduce_words)
        # `encode_text` returns (term IDs, whether the last document continues).
        intern_words = (
            (lambda words: word_cache.encode_text(words)[0]) if analysis.has_reducing_filters else terms.intern_text
        )
        # A line of text for which `is_blank` is true is not a document. In `token_cache`, every line is one.
        self._text_cache = AnalysisCache(
            intern_words,
            lambda strings: analysis.normalize_tokens(analysis.tokenize_lines(strings)),
            analysis.is_blank,
            empty_rows,
        )
        self.token_cache = AnalysisCache(intern_words, analysis.normalize_tokens, empty_rows=empty_rows)
        """Serves blocks that the user has already tokenized."""

    @property
    def nbytes(self) -> int:
        return self._word_cache.nbytes + self._text_cache.nbytes + self.token_cache.nbytes

    def encode_block(self, block: Block, is_document_open: bool) -> tuple[Int32Array, bool]:
        """Return the term IDs, with LINE_END after each document, and whether the last one continues in the next block.

        `is_document_open` is that flag from the previous block.
        """
        cache = self.token_cache if block.is_tokenized else self._text_cache
        return cache.encode_text(block.data, is_document_open)
