"""Index only the given terms of a corpus, in this process and without writing a file."""

import re
from collections.abc import Collection

import numpy as np

from ..analysis import Analysis
from ..analysis.unspaced import SpacingStatistics
from ..corpus import Corpus
from ..corpus.blocks import SkippedRecords, describe_empty_corpus
from ..errors import InputError
from ..stores.in_memory import MemoryStore
from ..utils.progress import open_progress_bar
from .hash_table import LINE_END
from .string_table import StringTable
from .term_encoder import TermEncoder

_TERM_PATTERN = re.compile(rb"\S+")


def index_in_memory(
    corpus: Corpus, analysis: Analysis, requested_terms: Collection[bytes], progress: bool | None
) -> MemoryStore:
    """Return a store in which `requested_terms` have the same counts as in an index built from `corpus`."""
    # The reducing filters are stop word removal, lemmatization and stemming.
    assert not analysis.has_reducing_filters, "Any word may have a requested stem, so no word could be skipped."
    # A term with white space cannot occur. The others are interned first, so that their IDs are their indices here.
    target_terms = list(filter(_TERM_PATTERN.fullmatch, requested_terms))
    table = StringTable()
    table.intern_text(b" ".join([*target_terms, b""]))
    encoder = TermEncoder(analysis, table)
    # To save time, most other terms of token lists are encoded as one placeholder.
    encoder.token_cache.restrict_to_terms(target_terms)

    # Offsets count through the token stream of the whole corpus, including its LINE_END markers.
    term_ids = []
    token_offsets = []
    document_end_offsets = []
    stream_size = 0
    # Counts the text without spaces between its words. `error_message` is set if that is most of the corpus.
    spacing = SpacingStatistics()
    is_document_open = False
    with open_progress_bar(progress, desc="Reading", unit="B", unit_scale=True, delay=0.5) as advance:
        for block in corpus.iter_blocks():
            spacing = spacing.add_counts(analysis.measure_spacing(block))
            # The stream has term IDs, with LINE_END (-1) after each document, so `offsets` includes the document ends.
            # `is_document_open` says whether the last document continues in the next block.
            token_stream, is_document_open = encoder.encode_block(block, is_document_open)
            offsets = np.flatnonzero(token_stream < len(target_terms))
            is_end = token_stream[offsets] == LINE_END
            term_ids.append(token_stream[offsets[~is_end]])
            token_offsets.append(stream_size + offsets[~is_end])
            document_end_offsets.append(stream_size + offsets[is_end])
            stream_size += len(token_stream)
            advance(len(block.data))
    document_count = sum(map(len, document_end_offsets))
    error_message = (
        spacing.error_message
        if stream_size > document_count
        else describe_empty_corpus(document_count > 0, SkippedRecords())
    )
    if error_message:
        raise InputError(f"{corpus.names[0]}: {error_message}")
    store = MemoryStore(
        [*target_terms, *set(requested_terms).difference(target_terms)],
        np.concatenate(term_ids),
        np.concatenate(token_offsets),
        np.concatenate(document_end_offsets),
    )
    store.analysis = analysis.to_dict()
    return store
