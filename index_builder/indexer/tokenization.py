"""Tokenize a corpus into lists of words, to train a topic model on."""

import itertools
from collections.abc import Iterable

import numpy as np

from ..analysis import Analysis
from ..analysis.unspaced import SpacingStatistics
from ..corpus.blocks import INNER_SPACE, Block
from ..errors import InputError
from .analysis_cache import AnalysisCache
from .hash_table import LINE_END
from .string_table import StringTable


def tokenize_corpus(blocks: Iterable[Block], analysis: Analysis) -> list[list[str]]:
    """Return each row of a corpus as a list of words, one for each token.

    With a stemmer or lemmatizer, each term is represented by its most frequent word in the corpus. The term itself
    would not do, because stemming a stem can change it again (increase → increas → increa).
    """
    table = StringTable()
    # A cache analyzes each distinct string once, and returns the words' IDs in `table`, with LINE_END after each row.
    text_cache = AnalysisCache(
        table.intern_text, lambda strings: analysis.normalize_tokens(analysis.tokenize_lines(strings))
    )
    token_cache = AnalysisCache(table.intern_text, analysis.normalize_tokens)
    # Counts the text without spaces between its words. `error_message` is set if that is most of the corpus.
    spacing = SpacingStatistics()
    token_streams = [np.empty(0, np.int32)]
    for block in blocks:
        spacing = spacing.add_counts(analysis.measure_spacing(block))
        token_streams.append((token_cache if block.is_tokenized else text_cache).encode_text(block.data)[0])
    if spacing.error_message:
        raise InputError(f"The index cannot tokenize this corpus: {spacing.error_message}")
    word_ids = np.concatenate(token_streams)
    del token_streams

    # Line i is the word with ID i.
    lines = table.join_strings()
    # INNER_SPACE stands for a space inside a token that the user supplied.
    words = np.array(lines.replace(INNER_SPACE, " ").split("\n"), object)
    # The reducing filters remove stop words, lemmatize and stem. `reduce_words` applies them to each line.
    if analysis.has_reducing_filters:
        frequencies = np.bincount(word_ids[word_ids != LINE_END], minlength=len(words))
        terms = analysis.reduce_words(lines).split("\n")
        # A stop word's term is empty, and so is its word from here on.
        word_by_term = {"": ""}
        for word_id in np.argsort(-frequencies, kind="stable").tolist():
            words[word_id] = word_by_term.setdefault(terms[word_id], words[word_id])
        word_ids = word_ids[(words != "")[word_ids] | (word_ids == LINE_END)]
    line_ends = np.flatnonzero(word_ids == LINE_END).tolist()
    return [words[word_ids[previous + 1 : end]].tolist() for previous, end in itertools.pairwise([-1, *line_ends])]
